/* SPDX-License-Identifier: GPL-2.0-or-later */

/* When it is safe to begin. slurmctld saves its jobs up to 5 s late, so after a crash it has some
 * as waiting that still run. It ends those once their nodes have reported. To start one before that
 * would run it twice at once, or have its node drained for a duplicate job. */
#include <fcntl.h>

#include "plugin/slurm/adapter.h"

/* slurmctld asks the nodes after up to 4 s, and they take about as long to end a job. */
enum { NODES_REPORT_WITHIN = 10 };

/* A step that ended with no controller there lasts until it tries again, a minute later. */
enum { STEPS_LINGER = 65 };

/* It is there from the first cycle until a clean shutdown. It speaks of Slurm's state, so it is
 * beside Lanai's directory and not in it, which may be unwritable while Slurm runs on. */
static char *mark_path(const struct adapter *adapter)
{
    return g_strconcat(adapter->host.state_directory, ".running", nullptr);
}

/* The plugin is loaded before the jobs' dependencies, MCS labels and federation are, and before the
 * priority plugin. The thread that saves the state is made after all of those. */
bool slurm_has_state(void)
{
    return job_list && part_list && avail_node_bitmap && cg_node_bitmap
           && slurmctld_config.thread_id_save && !slurmctld_config.shutdown_time;
}

static bool begin(struct adapter *adapter)
{
    slurmctld_lock_t locks = {.conf = READ_LOCK};
    lock_slurmctld(locks);
    bool has_state = slurm_has_state();
    unlock_slurmctld(locks);
    if (!has_state || adapter->host.only_watches)
        return has_state;
    requeues_read(adapter);
    g_autofree char *path = mark_path(adapter);
    if (access(path, F_OK) == 0) {
        info("lanai: slurmctld did not shut down cleanly, so no job starts for %d s, while the "
             "nodes report what they run",
             NODES_REPORT_WITHIN);
        int64_t now = g_get_monotonic_time();
        adapter->recovers_until = now + (int64_t)NODES_REPORT_WITHIN * G_USEC_PER_SEC;
        adapter->steps_linger_until = now + (int64_t)STEPS_LINGER * G_USEC_PER_SEC;
    }
    return true;
}

/* If it fails, so does Slurm's saving of its state, which says why. */
static bool leave_mark(const struct adapter *adapter)
{
    g_autofree char *path = mark_path(adapter);
    int fd = open(path, O_WRONLY | O_CREAT | O_CLOEXEC, 0600);
    return fd >= 0 && close(fd) == 0;
}

/* A node fails a job whose start is dated before the order that ended its forgotten run. */
static void wait_out_a_step_back(struct adapter *adapter)
{
    int64_t now = g_get_monotonic_time(), lead = g_get_real_time() - now,
            step = adapter->clock_lead - lead;
    adapter->clock_lead = lead;
    if (step < G_USEC_PER_SEC || now >= adapter->steps_linger_until)
        return;
    adapter->recovers_until =
        MIN(MAX(adapter->recovers_until, now) + step, adapter->steps_linger_until);
    adapter->nodes_due = 0;
    info("lanai: the clock has stepped back soon after a crash, so no job starts for %d s",
         (int)((adapter->recovers_until - now) / G_USEC_PER_SEC));
}

bool recovery_proceed(struct adapter *adapter)
{
    if (!adapter->readings && !begin(adapter))
        return false;
    if (!adapter->has_left_mark && !adapter->host.only_watches)
        adapter->has_left_mark = leave_mark(adapter);
    wait_out_a_step_back(adapter);
    if (recovery_is_ending(adapter))
        adapter->recovers_until = adapter->nodes_due = 0;
    return true;
}

bool recovery_is_ending(const struct adapter *adapter)
{
    return adapter->recovers_until && g_get_monotonic_time() >= adapter->recovers_until;
}

time_t recovery_delay_of_a_rerun(const struct adapter *adapter)
{
    return MAX(adapter->steps_linger_until - g_get_monotonic_time(), 0) / G_USEC_PER_SEC;
}

/* Slurm answers a node that reports a forgotten run with an order to end that job, which fails any
 * start of it in the same second, or which the start may overtake. */
bool recovery_awaits_node(const struct adapter *adapter, const node_record_t *node)
{
    time_t registered_at = node->boot_time + node->up_time;
    return g_get_monotonic_time() < adapter->steps_linger_until
           && time(nullptr) < registered_at + 2;
}

void recovery_note_shutdown(const struct adapter *adapter)
{
    g_autofree char *path = mark_path(adapter);
    if (adapter->has_left_mark && !adapter->recovers_until)
        unlink(path);
}
