/* SPDX-License-Identifier: GPL-2.0-or-later */

/* After a restart, what Lanai had not saved of its usage is made up from Slurm's records of the
 * jobs that ended. So while it cannot save, Slurm must not purge those. */
#include "plugin/slurm/adapter.h"

/* In place of MinJobAge. 0 would keep them too, but could be what slurm.conf has come to say. */
enum { KEPT_FOR = 999'999'999 };

uint32_t purge_configured_age(const struct adapter *adapter)
{
    return slurm_conf.min_job_age == KEPT_FOR ? adapter->purge.age : slurm_conf.min_job_age;
}

void purge_apply(struct adapter *adapter)
{
    struct purge *purge = &adapter->purge;
    purge->age = purge_configured_age(adapter);
    slurm_conf.min_job_age = purge->is_put_off ? KEPT_FOR : purge->age;
}

void purge_hear_saving(void *context, bool fails)
{
    struct adapter *adapter = context;
    adapter->purge.cannot_save = fails && !adapter->host.only_watches;
}

/* At MaxJobCount Slurm would refuse jobs, which is worse than to lose a charge. */
void purge_count_room(struct adapter *adapter)
{
    adapter->purge.has_room = (uint32_t)list_count(job_list) < slurm_conf.max_job_cnt / 2;
}

bool purge_must_change(const struct adapter *adapter)
{
    const struct purge *purge = &adapter->purge;
    return purge->is_put_off != (purge->cannot_save && purge->has_room);
}

void purge_follow(struct adapter *adapter)
{
    struct purge *purge = &adapter->purge;
    if (!purge_must_change(adapter))
        return;
    slurmctld_lock_t locks = {.conf = WRITE_LOCK};
    lock_slurmctld(locks);
    purge->is_put_off = !purge->is_put_off;
    purge_apply(adapter);
    unlock_slurmctld(locks);
    if (purge->is_put_off)
        info("lanai: until the state is saved, Slurm keeps ended jobs past MinJobAge");
    else if (purge->cannot_save)
        error("lanai: Slurm has half of MaxJobCount, so it purges ended jobs again; until the "
              "state is saved, a restart loses their usage");
}
