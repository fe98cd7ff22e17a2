/* SPDX-License-Identifier: GPL-2.0-or-later */

/* A suspended job's own cores. The plan counts processors, but a job whose tasks are bound can
 * resume only on the cores that it had, and Slurm would let it though another job has them. */
#include "plugin/slurm/adapter.h"

enum { LOOK_AGAIN_SECONDS = 10 }; /* at a holder that is past its end */

void core_wait_free(struct core_wait *wait)
{
    g_array_unref(wait->holders);
    g_free(wait);
}

static bool is_tied_to_cores(const job_record_t *job)
{
    return (xstrstr(slurm_conf.task_plugin, "affinity")
            || xstrstr(slurm_conf.task_plugin, "cgroup"))
           && !extra_jobs_in(job->part_ptr);
}

static bitstr_t *cores_on(const job_record_t *job, int node)
{
    int position = node ? bit_set_count_range(job->job_resrcs->node_bitmap, 0, node) : 0;
    return copy_job_resources_node(job->job_resrcs, (uint32_t)position);
}

static int count_shared_cores(const job_record_t *job, const job_record_t *other)
{
    bitstr_t *ours = nodes_given_to(job), *theirs = nodes_given_to(other);
    if (!ours || !theirs || !job->job_resrcs->core_bitmap || !other->job_resrcs->core_bitmap
        || !bit_overlap_any(ours, theirs))
        return 0;
    int shared = 0;
    for (int node = (int)bit_ffs(ours), last = (int)bit_fls(ours); node <= last; node++) {
        if (!bit_test(ours, node) || !bit_test(theirs, node))
            continue;
        bitstr_t *our_cores = cores_on(job, node), *their_cores = cores_on(other, node);
        if (our_cores && their_cores && bit_size(our_cores) == bit_size(their_cores))
            shared += bit_overlap(our_cores, their_cores);
        FREE_NULL_BITMAP(our_cores);
        FREE_NULL_BITMAP(their_cores);
    }
    return shared;
}

static uint64_t fingerprint_holders(const GArray *holders)
{
    uint64_t hash = 0;
    for (guint i = 0; i < holders->len; i++) {
        const job_record_t *holder = find_job_record(g_array_index(holders, uint32_t, i));
        hash = mix(hash, holder ? fingerprint_run(holder) : 0);
    }
    return hash;
}

bool cores_are_taken(struct adapter *adapter, const job_record_t *job, struct job_note *note)
{
    g_clear_pointer(&note->core_wait, core_wait_free);
    if (!is_tied_to_cores(job))
        return false;
    g_autoptr(GArray) holders = g_array_new(false, false, sizeof(uint32_t));
    time_t until = time(nullptr) + LOOK_AGAIN_SECONDS;
    int taken = 0;
    GHashTableIter iterator;
    g_hash_table_iter_init(&iterator, adapter->scan.watched);
    for (void *id; g_hash_table_iter_next(&iterator, &id, nullptr);) {
        const job_record_t *other = find_job_record(GPOINTER_TO_UINT(id));
        int shared = other && job_is_active(other) ? count_shared_cores(job, other) : 0;
        if (!shared)
            continue;
        taken += shared;
        until = MAX(until, other->end_time);
        g_array_append_val(holders, other->job_id);
    }
    if (!taken)
        return false;
    note->core_wait = g_new(struct core_wait, 1);
    *note->core_wait = (struct core_wait){g_array_ref(holders), fingerprint_holders(holders), until,
                                          taken < bit_set_count(job->job_resrcs->core_bitmap)};
    return true;
}

bool core_wait_refresh(struct collection *collection, const job_record_t *job,
                       struct job_note *note)
{
    if (!IS_JOB_SUSPENDED(job) || !suspension_is_ours(job)) {
        g_clear_pointer(&note->core_wait, core_wait_free);
        return true;
    }
    if (note->core_wait->fingerprint == fingerprint_holders(note->core_wait->holders))
        return false;
    cores_are_taken(collection->adapter, job, note);
    return collection->has_described = true;
}
