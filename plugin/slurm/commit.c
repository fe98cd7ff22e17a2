/* SPDX-License-Identifier: GPL-2.0-or-later */

/* Starting jobs on the nodes that the plan names. Slurm chooses the cores and devices on them. */
#include "plugin/slurm/adapter.h"

enum {
    SLICE_MICROSECONDS = 10000, /* the locks are given up at least this often */
    PAUSE_MICROSECONDS = 500, /* and for this long, since they favour whoever asks again first */
};

void yield_locks(int64_t *held_since)
{
    if (g_get_monotonic_time() - *held_since < SLICE_MICROSECONDS)
        return;
    unlock_slurmctld(SCHEDULING_LOCKS);
    g_usleep(PAUSE_MICROSECONDS);
    lock_slurmctld(SCHEDULING_LOCKS);
    *held_since = g_get_monotonic_time();
}

/* Every node but the chosen ones. NULL if the table of nodes has changed since the plan was made.
 */
static bitstr_t *other_nodes(const struct adapter *adapter, const struct start *start)
{
    const struct booking *booking = start->booking;
    g_autoptr(nodeset_t) chosen = start->spare_nodes ? nodeset_copy(start->spare_nodes)
                                                     : nodeset_create(adapter->cluster->n_nodes);
    for (int i = 0; i < booking->n_nodes; i++)
        nodeset_put(chosen, booking->nodes[i], true);
    bitstr_t *others = bit_alloc(node_record_count);
    bit_set_all(others);
    NODESET_FOREACH (chosen, node) {
        int index = adapter->slurm_indexes[node];
        if (index >= node_record_count || !node_record_table_ptr[index]
            || xstrcmp(node_record_table_ptr[index]->name, adapter->cluster->nodes[node].name)) {
            FREE_NULL_BITMAP(others);
            break;
        }
        bit_clear(others, index);
    }
    return others;
}

static int is_same(void *item, void *wanted)
{
    return item == wanted;
}

/* Points the record at the partition, reservation and features of the request that was chosen. */
static bool choose_request(job_record_t *job, const struct request *request)
{
    part_record_t *partition = find_part_record(request->class_name);
    if (!partition
        || (job->part_ptr_list ? !list_find_first(job->part_ptr_list, is_same, partition)
                               : partition != job->part_ptr))
        return false;
    job->part_ptr = partition;
    use_features(job, request->is_preferred);
    slurmctld_resv_t *reservation =
        request->reservation ? find_resv_name(request->reservation) : NULL;
    job_queue_rec_t record = {.job_ptr = job, .resv_ptr = reservation};
    if (job->resv_list)
        job_queue_rec_resv_list(&record);
    else if (!job->resv_name && reservation && reservation->flags & RESERVE_FLAG_MAGNETIC)
        job_queue_rec_magnetic_resv(&record);
    return true;
}

/* A limit that the policy gave, or that a deadline calls for. */
static uint32_t time_limit_for(const job_record_t *job, const struct start *start)
{
    const struct booking *booking = start->booking;
    bool is_unlimited = !start->job->submission->requests[booking->request].time_limit;
    seconds_t duration = booking->end - booking->start;
    if (job->deadline && job->deadline != NO_VAL && job->deadline < booking->end)
        return MAX((job->deadline - booking->start) / MINUTE, 1);
    return is_unlimited && duration < YEAR ? (duration + MINUTE - 1) / MINUTE : job->time_limit;
}

static int allocate(job_record_t *job, const struct start *start, bitstr_t *others)
{
    job_details_t *details = job->details;
    bitstr_t *excluded = details->exc_node_bitmap;
    uint32_t min_nodes = details->min_nodes, time_limit = job->time_limit;
    if (excluded)
        bit_or(others, excluded);
    details->exc_node_bitmap = others;
    /* Otherwise Slurm may crowd the tasks onto fewer nodes than were planned. */
    if (!start->spare_nodes)
        details->min_nodes = MAX(min_nodes, (uint32_t)start->booking->n_nodes);
    job->time_limit = time_limit_for(job, start);
    int code = allocate_nodes_to(job, start->backfilled);
    FREE_NULL_BITMAP(details->exc_node_bitmap);
    details->exc_node_bitmap = excluded;
    details->min_nodes = min_nodes;
    if (code != SLURM_SUCCESS)
        job->time_limit = time_limit;
    return code;
}

static void launch(struct adapter *adapter, job_record_t *job, const struct start *start)
{
    info("lanai: %s %pJ in %s on %s", start->backfilled ? "backfilled" : "started", job,
         job->part_ptr->name, job->nodes);
    if (!job->batch_flag)
        srun_allocate(job);
    else if (!IS_JOB_CONFIGURING(job))
        launch_job(job);
    slurmctld_diag_stats.backfilled_jobs += start->backfilled;
    slurmctld_diag_stats.last_backfilled_jobs += start->backfilled;
    /* A prolog can fail before the next cycle has seen the job start. */
    struct job_note *note = note_for(adapter, key_of(job));
    note->is_launching = job_is_launching(job);
    note->fingerprint = note->verdict = 0;
}

/* Returns NULL, or why Slurm would not start it. */
static const char *start_job(struct adapter *adapter, job_record_t *job, const struct start *start)
{
    if (!choose_request(job, &start->job->submission->requests[start->booking->request]))
        return "its partition has changed";
    if (!eligibility_in_general(job) || !eligibility_in_partition(job))
        return job_reason_string(job->state_reason);
    if (license_job_test(job, time(NULL), true) != SLURM_SUCCESS)
        return "its licences are in use or reserved";
    bitstr_t *others = other_nodes(adapter, start);
    if (!others)
        return "the nodes have changed";
    int code = allocate(job, start, others);
    if (code != SLURM_SUCCESS)
        return slurm_strerror(code);
    if (job->node_bitmap)
        launch(adapter, job, start);
    return NULL;
}

static void commit_start(struct adapter *adapter, const struct start *start,
                         struct changes *changes)
{
    uint64_t key = start->job->key;
    job_record_t *job = find_by_key(key);
    if (!job || !IS_JOB_PENDING(job) || !job->details)
        return;
    const char *refusal = job_is_as_noted(adapter, job) ? NULL : "the job has changed";
    if (!refusal && stands_for_tasks(job)) {
        /* The record becomes this task's, and a new one stands for the rest. */
        job->array_task_id = (uint32_t)key - 1;
        job_array_post_sched(job);
    }
    if (!refusal)
        refusal = start_job(adapter, job, start);
    if (!refusal)
        return;
    job_resv_clear_magnetic_flag(job);
    /* A refusal leaves a reason that is seldom true, since Slurm saw only some of the nodes. */
    note_for(adapter, key_of(job))->must_recheck = true;
    debug("lanai: %pJ was not started: %s", job, refusal);
    changes_add_failure(changes, key, refusal, false);
}

void commit(void *context, const struct decisions *decisions, struct changes *changes)
{
    lock_slurmctld(SCHEDULING_LOCKS);
    int64_t held_since = g_get_monotonic_time();
    for (guint i = 0; i < decisions->starts->len && !slurmctld_config.shutdown_time; i++) {
        commit_start(context, &g_array_index(decisions->starts, struct start, i), changes);
        last_job_update = time(NULL);
        yield_locks(&held_since);
    }
    for (guint i = 0; i < decisions->orders->len && !slurmctld_config.shutdown_time; i++) {
        carry_out(context, &g_array_index(decisions->orders, struct order, i));
        yield_locks(&held_since);
    }
    POINTERS_FOREACH (decisions->overruns, const struct job, overrun) {
        job_record_t *job = find_by_key(overrun->key);
        if (!job || !IS_JOB_RUNNING(job) || job->end_time > overrun->allocation->end)
            continue;
        info("lanai: cancelling %pJ, which is past its time limit by more than JOBMAXOVERRUN", job);
        job_signal(job, SIGKILL, 0, 0, false);
    }
    unlock_slurmctld(SCHEDULING_LOCKS);
    schedule_job_save();
    schedule_node_save();
}
