/* SPDX-License-Identifier: GPL-2.0-or-later */

/* Starting jobs on the nodes that the plan names. Slurm chooses the cores and devices on them. */
#include "partitions/hostrange.h"
#include "plugin/slurm/adapter.h"

enum {
    /* Beside Slurm's own codes. */
    IS_OUT_OF_DATE = -2, /* the plan was made for a job or nodes that have since changed */
    IS_BLOCKED = -3, /* the job now has a reason of Slurm's to wait, which the next cycle sees */
    LACKS_LICENCES = -4,
};

static struct nodeset *nodes_offered(const struct adapter *adapter, const struct start *start,
                                     int part)
{
    const struct booking *booking = start->booking;
    struct nodeset *nodes = start->spare_nodes ? nodeset_copy(start->spare_nodes)
                                               : nodeset_create(adapter->cluster->n_nodes);
    for (int i = 0; i < booking->n_nodes; i++)
        if (booking->parts[i] == part)
            nodeset_put(nodes, booking->nodes[i], true);
    return nodes;
}

static bool nodes_are_as_planned(const struct adapter *adapter, const struct nodeset *nodes)
{
    NODESET_FOREACH (nodes, node) {
        int index = adapter->slurm_indexes[node];
        if (index >= node_record_count || !node_record_table_ptr[index]
            || xstrcmp(node_record_table_ptr[index]->name, adapter->cluster->nodes[node].name)
            || recovery_awaits_node(adapter, node_record_table_ptr[index]))
            return false;
    }
    return true;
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
        request->reservation ? find_resv_name(request->reservation) : nullptr;
    job_queue_rec_t record = {.job_ptr = job, .resv_ptr = reservation};
    if (job->resv_list)
        job_queue_rec_resv_list(&record);
    else if (!job->resv_name && reservation && reservation->flags & RESERVE_FLAG_MAGNETIC)
        job_queue_rec_magnetic_resv(&record);
    return true;
}

static int prepare(job_record_t *job, const struct request *request)
{
    if (!choose_request(job, request))
        return IS_OUT_OF_DATE;
    if (!eligibility_in_general(job) || eligibility_in_partition(job, nullptr) < 0)
        return IS_BLOCKED;
    return license_job_test(job, time(nullptr), true) == SLURM_SUCCESS ? SLURM_SUCCESS
                                                                       : LACKS_LICENCES;
}

/* A limit that the policy gave, or that --time-min or a deadline calls for. */
static uint32_t time_limit_for(const job_record_t *job, const struct request *request,
                               const struct booking *booking)
{
    seconds_t duration = booking->end - booking->start;
    bool is_plans = request->time_limit ? duration < request->time_limit || request->least_time
                                        : duration < YEAR;
    return is_plans ? (duration + MINUTE - 1) / MINUTE : job->time_limit;
}

static int allocate(struct adapter *adapter, job_record_t *job, const struct request *request,
                    const struct start *start, int part)
{
    g_autoptr(nodeset_t) nodes = nodes_offered(adapter, start, part);
    if (!nodes_are_as_planned(adapter, nodes))
        return IS_OUT_OF_DATE;
    if (!keep_off_old_host(adapter, job, start->booking, nodes))
        return IS_BLOCKED;
    if (fed_mgr_job_lock(job))
        return ESLURM_FED_JOB_LOCK;
    job_details_t *details = job->details;
    bitstr_t *excluded = details->exc_node_bitmap, *others = bitmap_of_nodes(adapter, nodes);
    uint32_t min_nodes = details->min_nodes, time_limit = job->time_limit;
    bit_not(others);
    if (excluded)
        bit_or(others, excluded);
    details->exc_node_bitmap = others;
    /* Otherwise Slurm may crowd the tasks onto fewer nodes than were planned. */
    if (!start->spare_nodes && !has_listed_sizes(job))
        details->min_nodes = MAX(min_nodes, (uint32_t)nodeset_count(nodes));
    job->time_limit = time_limit_for(job, request, start->booking);
    int code = allocate_nodes_to(job, start->backfilled);
    FREE_NULL_BITMAP(details->exc_node_bitmap);
    details->exc_node_bitmap = excluded;
    details->min_nodes = min_nodes;
    if (code == SLURM_SUCCESS) {
        fed_mgr_job_start(job, job->start_time);
    } else {
        fed_mgr_job_unlock(job);
        job->time_limit = time_limit;
    }
    return code;
}

static void note_start(struct adapter *adapter, job_record_t *job, const struct start *start)
{
    info("lanai: %s %pJ in %s on %s", start->backfilled ? "backfilled" : "started", job,
         job->part_ptr->name, job->nodes);
    slurmctld_diag_stats.backfilled_jobs += start->backfilled;
    slurmctld_diag_stats.last_backfilled_jobs += start->backfilled;
    slurmctld_diag_stats.backfilled_het_jobs += start->backfilled && job->het_job_id;
    /* A prolog can fail before the next cycle has seen the job start. */
    struct job_note *note = note_for(adapter, key_of(job));
    note->is_launching = job_is_launching(job);
    note->fingerprint = note->verdict = 0;
}

static void launch(job_record_t *job)
{
    if (!job->batch_flag)
        srun_allocate(job);
    else if (!IS_JOB_CONFIGURING(job))
        launch_job(job);
}

static int start_job(struct adapter *adapter, job_record_t *job, const struct start *start)
{
    const struct request *request = &start->job->submission->requests[start->booking->request];
    int code = prepare(job, request);
    code = code ? code : allocate(adapter, job, request, start, 0);
    if (code == SLURM_SUCCESS && job->node_bitmap) {
        note_start(adapter, job, start);
        launch(job);
    }
    return code;
}

static const struct request *request_of_component(const struct start *start, int part)
{
    return ((const struct submission *)start->job->submission->components->pdata[part])->requests;
}

static int start_components(struct adapter *adapter, job_record_t *leader,
                            const struct start *start)
{
    int code = SLURM_SUCCESS, part = 0;
    SLURM_FOREACH (leader->het_job_list, job_record_t, job)
        code = code                   ? code
               : !IS_JOB_PENDING(job) ? IS_OUT_OF_DATE
                                      : prepare(job, request_of_component(start, part++));
    part = 0;
    SLURM_FOREACH (leader->het_job_list, job_record_t, job) {
        code = code ? code : allocate(adapter, job, request_of_component(start, part), start, part);
        part++;
    }
    SLURM_FOREACH (leader->het_job_list, job_record_t, job) {
        if (code == SLURM_SUCCESS)
            note_start(adapter, job, start);
        else if (IS_JOB_RUNNING(job))
            het_take_back(job);
    }
    if (code == SLURM_SUCCESS)
        launch(leader);
    return code;
}

static void commit_start(struct adapter *adapter, const struct start *start,
                         struct changes *changes)
{
    uint64_t key = start->job->key;
    job_record_t *job = find_by_key(key);
    /* It may have been cancelled, or changed, since it was last looked at. */
    if (job)
        scan_watch(adapter, job);
    else
        g_atomic_int_set(&adapter->wants_scan, true);
    if (!job || !IS_JOB_PENDING(job) || !job->details)
        return;
    int code = job_is_as_noted(adapter, job) ? SLURM_SUCCESS : IS_OUT_OF_DATE;
    if (!code && stands_for_tasks(job)) {
        /* Tasks that limits block must not each get a record for it. */
        code = prepare(job, &start->job->submission->requests[start->booking->request]);
        job_resv_clear_magnetic_flag(job);
    }
    if (!code && stands_for_tasks(job)) {
        /* The record becomes this task's, and a new one stands for the rest. */
        job->array_task_id = (uint32_t)key - 1;
        job_array_post_sched(job, true);
        scan_watch(adapter, job);
    }
    if (!code)
        code = (start->job->submission->components ? start_components : start_job)(adapter, job,
                                                                                   start);
    if (!code)
        return;
    job_resv_clear_magnetic_flag(job);
    /* A refusal leaves a reason that is seldom true, since Slurm saw only some of the nodes. */
    struct job_note *note = note_for(adapter, key_of(job));
    note->must_recheck = true;
    if (code == IS_BLOCKED)
        return;
    const char *why = code == IS_OUT_OF_DATE   ? "the job or its nodes changed"
                      : code == LACKS_LICENCES ? "its licences are in use or reserved"
                                               : slurm_strerror(code);
    if (code >= SLURM_ERROR) {
        g_autofree char *nodes =
            hostrange_of_nodes(adapter->cluster, start->booking->nodes, start->booking->n_nodes);
        info("lanai: Slurm refused to start %pJ on %s%s: %s", job, nodes,
             start->spare_nodes ? " or any other free node" : "", why);
        lesson_note_refusal(note, job, code);
    }
    changes_add_failure(changes, key, why, false);
}

static void carry_out_some(struct adapter *adapter, const GArray *orders, bool resumptions)
{
    for (guint i = 0; i < orders->len && !slurmctld_config.shutdown_time; i++) {
        const struct order *order = &g_array_index(orders, struct order, i);
        if ((order->kind == ORDER_RESUME) != resumptions)
            continue;
        carry_out(adapter, order);
        locks_yield(adapter);
    }
}

void commit(void *context, const struct decisions *decisions, struct changes *changes)
{
    locks_take(context);
    /* Resumptions come first, or a start could be given their cores. */
    carry_out_some(context, decisions->orders, true);
    for (guint i = 0; i < decisions->starts->len && !slurmctld_config.shutdown_time; i++) {
        commit_start(context, &g_array_index(decisions->starts, struct start, i), changes);
        last_job_update = time(nullptr);
        locks_yield(context);
    }
    carry_out_some(context, decisions->orders, false);
    POINTERS_FOREACH (decisions->overruns, const struct job, overrun) {
        job_record_t *job = find_by_key(overrun->key);
        if (!job || !IS_JOB_RUNNING(job) || job->end_time > overrun->allocation->end)
            continue;
        info("lanai: cancelling %pJ, which is past its time limit by more than JOBMAXOVERRUN", job);
        job_signal(job, SIGKILL, 0, 0, false);
    }
    locks_release(context);
    schedule_job_save();
    schedule_node_save();
}
