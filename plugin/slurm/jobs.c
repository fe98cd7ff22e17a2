/* SPDX-License-Identifier: GPL-2.0-or-later */

/* Slurm's job records as changes. A record is looked at closely only when something that bears
 * on it has changed. */
#include <sys/wait.h>

#include "plugin/slurm/adapter.h"

enum task_state { TASK_UNKNOWN, TASK_AS_ITS_ARRAY, TASK_THROTTLED };

/* What was last said of a task. */
struct task_note {
    uint32_t task : 30;
    uint32_t state : 2;
};

void job_note_free(void *data)
{
    struct job_note *note = data;
    submission_unref(note->submission);
    g_clear_pointer(&note->tasks, g_array_unref);
    lesson_free(note->lesson);
    g_clear_pointer(&note->core_wait, core_wait_free);
    g_free(note->old_host);
    g_free(note->host_reason);
    g_free(note);
}

bool job_is_launching(const job_record_t *job)
{
    return IS_JOB_CONFIGURING(job) || job->details->prolog_running
           || job->state_reason == WAIT_PROLOG;
}

struct job_note *note_for(struct adapter *adapter, uint64_t key)
{
    struct job_note *note = g_hash_table_lookup(adapter->notes, &key);
    if (!note) {
        note = g_memdup2(&(struct job_note){key}, sizeof *note);
        g_hash_table_insert(adapter->notes, &note->key, note);
    }
    return note;
}

/* Returns whether the submission has changed. */
static bool refresh_submission(struct collection *collection, job_record_t *job,
                               struct job_note *note)
{
    struct adapter *adapter = collection->adapter;
    uint64_t needs = fingerprint_needs(adapter, job);
    if (note->submission && needs != note->needs_fingerprint)
        g_clear_pointer(&note->lesson, lesson_free);
    note->needs_fingerprint = needs;
    note->request_fingerprint = fingerprint_request(adapter, job);
    const uint64_t circumstances[] = {
        adapter->partition_fingerprint,
        adapter->rights_fingerprint,
        job->qos_id,
        constraints_relax_at(job) > adapter->collected_at,
        licence_to_choose(job->license_list),
        job->bit_flags & CRON_JOB && job->details->begin_time <= adapter->collected_at,
        lesson_refresh(adapter, job, note->lesson, collection->causes.sweeps)};
    uint64_t verdict = note->request_fingerprint;
    MIX_ALL(verdict, mix, circumstances);
    for (guint i = 0; i < collection->choices->len; i++) {
        const struct choice *choice = &g_array_index(collection->choices, struct choice, i);
        verdict = mix(mix_text(mix_text(verdict, choice->partition->name), choice->reservation),
                      2 * (uint64_t)(adapter->uses_host_priorities ? choice->priority : 0)
                          + choice->start_only);
    }
    if (note->submission && verdict == note->verdict)
        return false;
    submission_unref(note->submission);
    note->submission = submission_describe(adapter, job, collection->choices, note->lesson);
    note->verdict = verdict;
    collection->has_described = true;
    return true;
}

static struct job *announce(const struct collection *collection, const struct job_note *note,
                            uint64_t key)
{
    struct job *job = job_create(key, slurm_job_id(key).text, note->submission);
    g_ptr_array_add(collection->changes->jobs, job);
    return job;
}

static void announce_waiting(const struct collection *collection, const job_record_t *record,
                             const struct job_note *note, uint64_t key, const char *host_reason)
{
    struct job *job = announce(collection, note, key);
    job->host_reason = g_strdup(host_reason);
    job->host_held = !record->priority;
    job->not_before =
        host_reason && record->state_reason == WAIT_TIME ? record->details->begin_time : 0;
}

static void drop_task(const struct collection *collection, const struct job_note *array,
                      uint32_t task)
{
    uint64_t key = key_of_task(array->key >> 32, task);
    g_array_append_val(collection->changes->dropped, key);
}

/* A few tasks can have numbers in the millions, so empty stretches are passed over. */
static GArray *list_tasks(bitstr_t *bitmap)
{
    enum { STRETCH = 1024 };
    GArray *tasks = g_array_new(false, false, sizeof(struct task_note));
    for (int32_t first = 0, end = (int32_t)bit_fls(bitmap) + 1; first < end; first += STRETCH) {
        int32_t next = MIN(first + STRETCH, end);
        for (int32_t task = bit_set_count_range(bitmap, first, next) ? first : next; task < next;
             task++)
            if (bit_test(bitmap, task))
                g_array_append_vals(tasks, &(struct task_note){task, TASK_UNKNOWN}, 1);
    }
    return tasks;
}

/* Each task is a job to the engine. Those past the array's %N are blocked. */
static void announce_tasks(const struct collection *collection, const job_record_t *job,
                           struct job_note *note, bool all_changed)
{
    const job_array_struct_t *array = job->array_recs;
    int64_t room =
        array->max_run_tasks ? (int64_t)array->max_run_tasks - array->tot_run_tasks : INT64_MAX;
    uint32_t size = bit_size(array->task_id_bitmap);
    bool only_throttled = job->state_reason == WAIT_ARRAY_TASK_LIMIT;
    if (!note->tasks)
        note->tasks = list_tasks(array->task_id_bitmap);
    for (guint i = 0; i < note->tasks->len; i++) {
        struct task_note *said = &g_array_index(note->tasks, struct task_note, i);
        uint32_t task = said->task;
        enum task_state state =
            task >= size || !bit_test(array->task_id_bitmap, task) ? TASK_UNKNOWN
            : room-- > 0 || (note->host_reason && !only_throttled) ? TASK_AS_ITS_ARRAY
                                                                   : TASK_THROTTLED;
        enum task_state before = said->state;
        said->state = state;
        if (state == TASK_UNKNOWN && before != TASK_UNKNOWN
            && !find_job_array_rec(job->array_job_id, task))
            drop_task(collection, note, task);
        else if (state != TASK_UNKNOWN && (state != before || all_changed))
            announce_waiting(collection, job, note, key_of_task(job->array_job_id, task),
                             state == TASK_THROTTLED
                                 ? job_state_reason_string(WAIT_ARRAY_TASK_LIMIT)
                                 : note->host_reason);
    }
}

static void collect_waiting(struct collection *collection, job_record_t *job, struct job_note *note,
                            bool fields_changed)
{
    struct adapter *adapter = collection->adapter;
    uint32_t old_reason = job->state_reason;
    note->shown = 0;
    const job_record_t *blocked = leads_waiting_components(job)
                                      ? het_check(adapter, job, collection->choices)
                                  : eligibility_check(adapter, job, collection->choices) ? nullptr
                                                                                         : job;
    bool is_eligible = !blocked;
    if (!IS_JOB_PENDING(job))
        return;
    g_autofree char *host_reason = is_eligible ? nullptr : eligibility_reason(blocked);
    if (!is_eligible && !adapter->host.only_watches)
        publish_undo(job);
    if (job->state_reason != old_reason)
        last_job_update = adapter->collected_at;
    bool toggles_throttle =
        stands_for_tasks(job)
        && (is_eligible
                ? !g_strcmp0(note->host_reason, job_state_reason_string(WAIT_ARRAY_TASK_LIMIT))
                : !note->host_reason && job->state_reason == WAIT_ARRAY_TASK_LIMIT);
    bool changed = g_strcmp0(host_reason, note->host_reason) != 0 && !toggles_throttle;
    changed |= refresh_submission(collection, job, note)
               || (fields_changed && job->state_reason == WAIT_TIME);
    g_free(note->host_reason);
    note->host_reason = g_steal_pointer(&host_reason);
    note->must_recheck = (blocked && (blocked != job || eligibility_is_volatile(job)))
                         || (note->lesson && note->lesson->wants_answer)
                         || licence_to_choose(job->license_list) >= 0;
    if (stands_for_tasks(job))
        announce_tasks(collection, job, note, changed);
    else if (changed)
        announce_waiting(collection, job, note, note->key, note->host_reason);
    if (note->is_launching)
        changes_add_failure(collection->changes, note->key,
                            "its prolog failed, or its nodes did not come up", true);
    note->is_launching = false;
}

static const char *ending_of(const job_record_t *record)
{
    switch (record->job_state & JOB_STATE_BASE) {
    case JOB_COMPLETE:
        return JOB_COMPLETED;
    case JOB_CANCELLED:
        return "Removed";
    case JOB_TIMEOUT:
    case JOB_DEADLINE:
        return "Timeout";
    case JOB_PREEMPTED:
        return "Preempted";
    default:
        return "Failed";
    }
}

/* A stopped script cannot exit. Slurm dates such an end at the suspension, and counts the rest as
 * time suspended. */
static void note_outrun_suspension(struct job *job, const job_record_t *record)
{
    job->outran_suspension = record->batch_flag && record->end_time == record->suspend_time
                             && (IS_JOB_COMPLETE(record) || IS_JOB_FAILED(record))
                             && WIFEXITED(record->exit_code);
    if (job->outran_suspension)
        job->allocation->end = record->start_time + record->pre_sus_time + record->tot_sus_time;
}

static void collect_started(struct collection *collection, job_record_t *record,
                            struct job_note *note)
{
    bool is_over = IS_JOB_FINISHED(record);
    if (is_over && (!record->job_resrcs || !record->start_time || stands_for_tasks(record))) {
        g_array_append_val(collection->changes->dropped, note->key);
    } else {
        g_array_append_vals(collection->choices,
                            &(struct choice){record->part_ptr, record->resv_name, record->priority},
                            1);
        refresh_submission(collection, record, note);
        struct job *job = announce(collection, note, note->key);
        job->state = is_over                 ? JOB_IS_OVER
                     : job_is_active(record) ? JOB_IS_RUNNING
                                             : JOB_IS_SUSPENDED;
        job->allocation = allocation_of(collection->adapter, record);
        job->ending = is_over ? ending_of(record) : nullptr;
        if (job->state == JOB_IS_RUNNING && IS_JOB_SUSPENDED(record))
            job->allocation->end += collection->adapter->collected_at - record->suspend_time;
        collection->has_seen_a_start |= !is_over;
        job->suspended_at = record->suspend_time;
        note_outrun_suspension(job, record);
        if (!collection->adapter->host.only_watches)
            suspension_forget_if_over(record);
        job->is_ours_to_resume = suspension_is_ours(record);
        job->not_before = note->core_wait ? note->core_wait->until : 0;
        job->has_free_cores = note->core_wait && note->core_wait->has_free_cores;
    }
    note->is_launching = !is_over && job_is_launching(record);
    note->must_recheck = false;
    if (is_over)
        g_clear_pointer(&note->submission, submission_unref);
}

/* While it waits, its leader speaks for it. */
static void collect_component(const struct collection *collection, struct job_note *note)
{
    note->seen_in = collection->adapter->collections;
    if (note->submission)
        g_array_append_val(collection->changes->dropped, note->key);
    g_clear_pointer(&note->submission, submission_unref);
    note->fingerprint = 0;
}

void job_collect(struct collection *collection, job_record_t *job, struct job_note *note)
{
    struct adapter *adapter = collection->adapter;
    if (note->evicted_at || note->warned_until)
        follow_eviction(adapter, job, note);
    if (job->restart_cnt != note->restarts)
        follow_requeue(adapter, job, note);
    if (IS_JOB_PENDING(job) && job->het_job_id && !job->het_job_list) {
        collect_component(collection, note);
        return;
    }
    uint64_t fingerprint = fingerprint_job(adapter, job);
    /* An array that is cancelled whole keeps its list of tasks; they go when its note does. */
    if (!(IS_JOB_FINISHED(job) && note->tasks))
        note->seen_in = adapter->collections;
    bool changed = fingerprint != note->fingerprint;
    changed |= note->core_wait && core_wait_refresh(collection, job, note);
    if (collection->choices->len)
        g_array_set_size(collection->choices, 0);
    if (IS_JOB_PENDING(job) && (changed || note->must_recheck || collection->causes.checks_all)) {
        collect_waiting(collection, job, note, changed);
        g_array_set_size(collection->choices, 0);
        /* The checks change the record, and can even end the job. */
        fingerprint = fingerprint_job(adapter, job);
        changed = !IS_JOB_PENDING(job);
    }
    if (!IS_JOB_PENDING(job)
        && (changed || (collection->causes.has_new_rights && !IS_JOB_FINISHED(job))))
        collect_started(collection, job, note);
    note->fingerprint = fingerprint;
    collection->splits_arrays |=
        stands_for_tasks(job) && IS_JOB_PENDING(job)
        && (job->burst_buffer || xstrstr(job->details->dependency, "aftercorr"));
    collection->stages_in |= job->burst_buffer && IS_JOB_PENDING(job);
    SLURM_FOREACH (IS_JOB_COMPLETING(job) ? job->license_list : nullptr, licenses_t, licence)
        licences_add(collection->settling_licences, licence->name,
                     (amount_t)MIN(licence->total, AMOUNT_MAX));
}

/* Slurm takes a job's licences back only after its last epilog, and gives no sign of it. */
void jobs_announce_settling_licences(const struct collection *collection)
{
    struct adapter *adapter = collection->adapter;
    GArray *licences = collection->settling_licences;
    uint64_t hash = mix_licences(0, licences);
    if (licences->len)
        adapter->next_due = MIN(adapter->next_due, adapter->collected_at + 1);
    if (hash != adapter->settling_fingerprint)
        collection->changes->settling_licences = g_array_ref(licences);
    adapter->settling_fingerprint = hash;
}

static gboolean forget_if_gone(void *, void *value, void *context)
{
    const struct collection *collection = context;
    const struct job_note *note = value;
    if (note->seen_in >= collection->adapter->scan.began_in)
        return false;
    for (guint i = 0; note->tasks && i < note->tasks->len; i++) {
        const struct task_note *said = &g_array_index(note->tasks, struct task_note, i);
        if (said->state != TASK_UNKNOWN
            && !g_hash_table_contains(collection->adapter->notes,
                                      &(uint64_t){key_of_task(note->key >> 32, said->task)}))
            drop_task(collection, note, said->task);
    }
    if (note->submission)
        g_array_append_val(collection->changes->dropped, note->key);
    return true;
}

void jobs_forget_unseen(struct adapter *adapter, struct changes *changes)
{
    g_hash_table_foreach_remove(adapter->notes, forget_if_gone,
                                &(struct collection){adapter, changes});
}
