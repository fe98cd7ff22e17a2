/* SPDX-License-Identifier: GPL-2.0-or-later */

/* Slurm's own PreemptType, as each job's rights. */
#include "plugin/slurm/adapter.h"

static bool preempts_by(const char *type)
{
    return slurm_conf.preempt_mode != PREEMPT_MODE_OFF && !xstrcmp(slurm_conf.preempt_type, type);
}

bool slurm_preempts(void)
{
    return preempts_by("preempt/qos") || preempts_by("preempt/partition_prio");
}

static int has_mode(void *qos, void *hash)
{
    const slurmdb_qos_rec_t *record = qos;
    const uint64_t numbers[] = {record->id, record->preempt_mode, record->grace_time,
                                record->priority, record->preempt_exempt_time};
    MIX_ALL(*(uint64_t *)hash, mix, numbers);
    for (int id = 0; record->preempt_bitstr && id < bit_size(record->preempt_bitstr); id++)
        *(uint64_t *)hash = mix(*(uint64_t *)hash, bit_test(record->preempt_bitstr, id));
    return 0;
}

uint64_t rights_fingerprint(void)
{
    if (!slurm_preempts())
        return 0;
    uint64_t hash = mix_text(mix(slurm_conf.preempt_mode, slurm_conf.preempt_exempt_time),
                             slurm_conf.preempt_type);
    SLURM_FOREACH (part_list, part_record_t, partition)
        hash = mix(mix(hash, partition->preempt_mode), partition->grace_time);
    assoc_mgr_lock_t locks = {.qos = READ_LOCK};
    assoc_mgr_lock(&locks);
    if (assoc_mgr_qos_list)
        list_for_each(assoc_mgr_qos_list, has_mode, &hash);
    assoc_mgr_unlock(&locks);
    return hash;
}

static void describe_by_qos(const slurmdb_qos_rec_t *qos, struct host_rights *rights)
{
    uint16_t modes =
        slurm_conf.preempt_mode | (qos->preempt_mode == NO_VAL16 ? 0 : qos->preempt_mode);
    rights->caste = qos->id;
    rights->rank = qos->priority;
    rights->grace = qos->grace_time;
    rights->needs_higher_priority = modes & PREEMPT_MODE_PRIORITY;
    for (uint32_t id = 0; qos->preempt_bitstr && id < bit_size(qos->preempt_bitstr); id++)
        if (id != qos->id && bit_test(qos->preempt_bitstr, id))
            g_array_append_val(rights->prey, id);
    if (modes & PREEMPT_MODE_WITHIN)
        g_array_append_val(rights->prey, rights->caste);
}

static void describe_by_tier(const part_record_t *partition, struct host_rights *rights)
{
    uint16_t own = partition->preempt_mode == NO_VAL16 ? 0 : partition->preempt_mode;
    rights->caste = rights->rank = partition->priority_tier;
    rights->grace = partition->grace_time;
    rights->needs_higher_priority = (slurm_conf.preempt_mode | own) & PREEMPT_MODE_PRIORITY;
    SLURM_FOREACH (part_list, part_record_t, other)
        if (other->priority_tier < partition->priority_tier)
            g_array_append_vals(rights->prey, &(uint32_t){other->priority_tier}, 1);
}

static bool is_exempt_by_priority(const job_record_t *job)
{
    static const char key[] = "min_exempt_priority=";
    const char *setting = xstrcasestr(preempt_parameters(), key);
    return setting && job->priority > g_ascii_strtoull(setting + strlen(key), nullptr, 10);
}

static enum eviction_mode mode_of(job_record_t *job)
{
    job_record_t *leader = job->het_job_id ? find_job_record(job->het_job_id) : job;
    if (!leader || is_exempt_by_priority(job))
        return EVICT_NONE;
    switch (slurm_job_preempt_mode(leader)) {
    case PREEMPT_MODE_SUSPEND:
        return job->het_job_id ? EVICT_NONE : EVICT_SUSPEND;
    case PREEMPT_MODE_REQUEUE:
        return leader->batch_flag && leader->details->requeue ? EVICT_REQUEUE : EVICT_CANCEL;
    case PREEMPT_MODE_CANCEL:
        return EVICT_CANCEL;
    default:
        return EVICT_NONE;
    }
}

struct host_rights *rights_of(job_record_t *job, part_record_t *partition)
{
    struct host_rights *rights = g_new0(struct host_rights, 1);
    part_record_t *own = job->part_ptr;
    job->part_ptr = partition;
    rights->prey = g_array_new(false, false, sizeof(uint32_t));
    rights->mode = mode_of(job);
    assoc_mgr_lock_t locks = {.qos = READ_LOCK};
    assoc_mgr_lock(&locks);
    if (!preempts_by("preempt/qos"))
        describe_by_tier(partition, rights);
    else if (job->qos_ptr)
        describe_by_qos(job->qos_ptr, rights);
    rights->min_run = acct_policy_get_preemptable_time(job) - job->start_time;
    assoc_mgr_unlock(&locks);
    job->part_ptr = own;
    bool ends = rights->mode == EVICT_REQUEUE || rights->mode == EVICT_CANCEL;
    rights->notice = ends && job->warn_flags & KILL_JOB_RESV ? job->warn_time : NEVER;
    /* As in Slurm, a job that is only to be suspended gets neither. */
    if (!ends)
        rights->grace = rights->min_run = 0;
    return rights;
}
