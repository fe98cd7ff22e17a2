/* SPDX-License-Identifier: GPL-2.0-or-later */

/* Slurm's job records as changes. A record is looked at closely only when something that bears
 * on it has changed. */
#include "plugin/slurm/adapter.h"

enum { SWEEP_SECONDS = 30 }; /* every waiting job is checked this often, whatever has changed */

enum task_state { TASK_UNKNOWN, TASK_AS_ITS_ARRAY, TASK_THROTTLED };

struct collection {
    struct adapter *adapter;
    struct changes *changes;
    GArray *choices; /* scratch */
    GArray *settling_licences;
    bool checks_all; /* every waiting job's eligibility */
    bool splits_arrays, stages_in;
};

void job_note_free(void *data)
{
    struct job_note *note = data;
    submission_unref(note->submission);
    booking_unref(note->shown_booking);
    g_clear_pointer(&note->tasks, g_byte_array_unref);
    g_free(note->host_reason);
    g_free(note->shown_nodes);
    g_free(note);
}

bool job_is_launching(const job_record_t *job)
{
    return IS_JOB_CONFIGURING(job) || job->details->prolog_running
           || job->state_reason == WAIT_PROLOG;
}

/* All that a submission is made from, but for its choices. */
static uint64_t fingerprint_request(const struct adapter *adapter, const job_record_t *job)
{
    const job_details_t *details = job->details;
    bool priority_counts = adapter->uses_host_priorities || job->direct_set_prio;
    const uint64_t numbers[] = {priority_counts ? job->priority : !job->priority,
                                job->direct_set_prio,
                                job->time_limit,
                                job->qos_id,
                                job->user_id,
                                job->deadline,
                                details->min_nodes,
                                details->max_nodes,
                                details->num_tasks,
                                details->min_cpus,
                                details->pn_min_cpus,
                                details->pn_min_memory,
                                details->pn_min_tmp_disk,
                                details->cpus_per_task,
                                details->ntasks_per_node,
                                details->nice,
                                details->whole_node,
                                details->submit_time,
                                details->requeue,
                                IS_JOB_PENDING(job)};
    const char *texts[] = {job->partition,       job->account,       job->name,
                           job->resv_name,       job->comment,       job->admin_comment,
                           job->licenses,        job->tres_per_job,  job->tres_per_node,
                           job->tres_per_socket, job->tres_per_task, job->mem_per_tres,
                           job->cpus_per_tres,   details->features,  details->prefer,
                           details->req_nodes,   details->exc_nodes, job->wckey};
    uint64_t hash = adapter->cluster_fingerprint;
    MIX_ALL(hash, mix, numbers);
    MIX_ALL(hash, mix_text, texts);
    return hash;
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

bool job_is_as_noted(const struct adapter *adapter, const job_record_t *job)
{
    uint64_t key = key_of(job), array = key_of_array(job->array_job_id);
    const struct job_note *note = g_hash_table_lookup(adapter->notes, &key);
    /* An array's last task gets its own record when the one before it starts. */
    note = note ? note : g_hash_table_lookup(adapter->notes, &array);
    return note && note->request_fingerprint == fingerprint_request(adapter, job);
}

static uint64_t fingerprint_job(const struct adapter *adapter, const job_record_t *job)
{
    if (IS_JOB_FINISHED(job))
        return 1;
    const job_array_struct_t *array = job->array_recs;
    bool waits = IS_JOB_PENDING(job);
    const uint64_t numbers[] = {
        job->job_state,
        waits ? job->details->begin_time > adapter->collected_at ? job->details->begin_time : 0
              : job->end_time,
        waits ? 0 : job->start_time,
        job->node_cnt,
        waits ? 0 : job->total_cpus,
        !waits && job_is_launching(job),
        array ? array->task_cnt : 0,
        array ? array->max_run_tasks : 0,
        array && array->max_run_tasks ? array->tot_run_tasks : 0};
    uint64_t hash = mix_text(fingerprint_request(adapter, job), job->details->dependency);
    MIX_ALL(hash, mix, numbers);
    return hash;
}

static void describe_qos(const job_record_t *job, struct submission *submission)
{
    if (!job->qos_ptr) {
        /* With no slurmdbd, job_submit/lanai keeps the name that Slurm would throw away. */
        submission->qos = comment_value(job->admin_comment, "qos");
        return;
    }
    assoc_mgr_lock_t locks = {.assoc = READ_LOCK, .qos = READ_LOCK};
    assoc_mgr_lock(&locks);
    uint32_t fallback =
        job->assoc_ptr && job->assoc_ptr->def_qos_id != NO_VAL ? job->assoc_ptr->def_qos_id : 0;
    submission->qos = g_strdup(job->qos_ptr->name);
    submission->qos_origin =
        (fallback ? job->qos_id == fallback : !xstrcmp(submission->qos, "normal"))
            ? QOS_HOST_DEFAULT
            : QOS_GRANTED;
    assoc_mgr_unlock(&locks);
}

static char **parent_accounts_of(const job_record_t *job)
{
    if (!job->assoc_ptr)
        return NULL;
    g_autoptr(GStrvBuilder) names = g_strv_builder_new();
    assoc_mgr_lock_t locks = {.assoc = READ_LOCK};
    assoc_mgr_lock(&locks);
    for (const slurmdb_assoc_rec_t *each = job->assoc_ptr; each;
         each = each->usage ? each->usage->parent_assoc_ptr : NULL)
        if (each->acct && !each->user)
            g_strv_builder_add(names, each->acct);
    assoc_mgr_unlock(&locks);
    return g_strv_builder_end(names);
}

static void describe_factors(const priority_factors_t *factors, struct submission *submission)
{
    double tres = 0;
    for (uint32_t i = 0; factors->priority_tres && i < factors->tres_cnt; i++)
        tres += factors->priority_tres[i];
    const double values[MAX_HOST_FACTORS] = {
        factors->priority_age,
        factors->priority_assoc,
        factors->priority_fs,
        factors->priority_js,
        factors->priority_part,
        factors->priority_qos,
        tres,
        factors->priority_site ? (double)factors->priority_site - NICE_OFFSET : 0,
        (double)-submission->nice};
    for (int i = 0; i < MAX_HOST_FACTORS; i++)
        submission->host_factors[i] = (float)values[i];
}

static struct submission *describe_submission(struct adapter *adapter, job_record_t *job,
                                              const GArray *choices)
{
    struct submission *submission = submission_create((int)choices->len);
    for (guint i = 0; i < choices->len; i++)
        request_describe(adapter, job, &g_array_index(choices, struct choice, i),
                         &submission->requests[i]);
    submission->name = g_strdup(job->name);
    submission->account = g_strdup(job->account);
    submission->uid = job->user_id;
    submission->parent_accounts = parent_accounts_of(job);
    submission->host = g_strdup(job->alloc_node);
    /* A star marks the key that a job got by default. */
    submission->wckey = job->wckey ? g_strdup(job->wckey + (*job->wckey == '*')) : NULL;
    submission->comment = g_strdup(job->comment);
    submission->cannot_requeue = !job->batch_flag || !job->details->requeue || job->het_job_id;
    submission->cannot_suspend = job->het_job_id;
    submission->time = job->details->submit_time;
    submission->nice = (int64_t)job->details->nice - NICE_OFFSET;
    submission->fixed_priority = job->direct_set_prio && job->priority;
    submission->shuns_other_users = job->details->whole_node == WHOLE_NODE_USER
                                    || job->part_ptr->flags & PART_FLAG_EXCLUSIVE_USER;
    submission->licences = licences_of_list(job->license_list);
    describe_qos(job, submission);
    if (job->prio_factors)
        describe_factors(job->prio_factors, submission);
    g_array_append_vals(adapter->unnamed,
                        &(struct unnamed){submission_ref(submission), job->group_id}, 1);
    return submission;
}

static char *name_from(GHashTable *names, uint32_t id, char *(*look_up)(uint32_t))
{
    char *name = g_hash_table_lookup(names, GUINT_TO_POINTER(id));
    if (!name)
        g_hash_table_insert(names, GUINT_TO_POINTER(id), name = look_up(id));
    return g_strdup(name);
}

void jobs_name_owners(struct adapter *adapter)
{
    for (guint i = 0; i < adapter->unnamed->len; i++) {
        const struct unnamed *unnamed = &g_array_index(adapter->unnamed, struct unnamed, i);
        unnamed->submission->user =
            name_from(adapter->user_names, unnamed->submission->uid, user_name_of);
        unnamed->submission->group = name_from(adapter->group_names, unnamed->gid, group_name_of);
        submission_unref(unnamed->submission);
    }
    g_array_set_size(adapter->unnamed, 0);
}

/* Returns whether the submission has changed. */
static bool refresh_submission(const struct collection *collection, job_record_t *job,
                               struct job_note *note)
{
    struct adapter *adapter = collection->adapter;
    note->request_fingerprint = fingerprint_request(adapter, job);
    uint64_t verdict = mix(note->request_fingerprint, adapter->partition_fingerprint);
    for (guint i = 0; i < collection->choices->len; i++) {
        const struct choice *choice = &g_array_index(collection->choices, struct choice, i);
        verdict = mix(mix_text(mix_text(verdict, choice->partition->name), choice->reservation),
                      adapter->uses_host_priorities ? choice->priority : 0);
    }
    if (note->submission && verdict == note->verdict)
        return false;
    submission_unref(note->submission);
    note->submission = describe_submission(adapter, job, collection->choices);
    note->verdict = verdict;
    return true;
}

static struct job *announce(const struct collection *collection, const struct job_note *note,
                            uint64_t key)
{
    char id[24];
    g_snprintf(id, sizeof id, (uint32_t)key ? "%u_%u" : "%u", (uint32_t)(key >> 32),
               (uint32_t)key - 1);
    struct job *job = job_create(key, id, note->submission);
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

/* Each task is a job to the engine. Those past the array's %N are blocked. */
static void announce_tasks(const struct collection *collection, const job_record_t *job,
                           struct job_note *note, bool all_changed)
{
    const job_array_struct_t *array = job->array_recs;
    int64_t room =
        array->max_run_tasks ? (int64_t)array->max_run_tasks - array->tot_run_tasks : INT64_MAX;
    uint32_t size = bit_size(array->task_id_bitmap), last = bit_fls(array->task_id_bitmap) + 1;
    bool only_throttled = job->state_reason == WAIT_ARRAY_TASK_LIMIT;
    if (!note->tasks)
        note->tasks = g_byte_array_new_take(g_malloc0(last), last);
    for (uint32_t task = 0; task < note->tasks->len; task++) {
        enum task_state state =
            task >= size || !bit_test(array->task_id_bitmap, task) ? TASK_UNKNOWN
            : room-- > 0 || (note->host_reason && !only_throttled) ? TASK_AS_ITS_ARRAY
                                                                   : TASK_THROTTLED;
        enum task_state before = note->tasks->data[task];
        note->tasks->data[task] = state;
        if (state == TASK_UNKNOWN && before != TASK_UNKNOWN
            && !find_job_array_rec(job->array_job_id, task))
            drop_task(collection, note, task);
        else if (state != TASK_UNKNOWN && (state != before || all_changed))
            announce_waiting(collection, job, note, key_of_task(job->array_job_id, task),
                             state == TASK_THROTTLED ? job_reason_string(WAIT_ARRAY_TASK_LIMIT)
                                                     : note->host_reason);
    }
}

static void collect_waiting(struct collection *collection, job_record_t *job, struct job_note *note,
                            bool fields_changed)
{
    struct adapter *adapter = collection->adapter;
    uint32_t old_reason = job->state_reason;
    bool is_eligible = eligibility_check(job, collection->choices);
    if (!IS_JOB_PENDING(job))
        return;
    g_autofree char *host_reason = is_eligible ? NULL : eligibility_reason(job);
    if (!is_eligible)
        publish_undo(job);
    if (job->state_reason != old_reason)
        last_job_update = adapter->collected_at;
    bool toggles_throttle =
        stands_for_tasks(job)
        && (is_eligible ? !g_strcmp0(note->host_reason, job_reason_string(WAIT_ARRAY_TASK_LIMIT))
                        : !note->host_reason && job->state_reason == WAIT_ARRAY_TASK_LIMIT);
    bool changed = g_strcmp0(host_reason, note->host_reason) != 0 && !toggles_throttle;
    changed |= refresh_submission(collection, job, note)
               || (fields_changed && job->state_reason == WAIT_TIME);
    g_free(note->host_reason);
    note->host_reason = g_steal_pointer(&host_reason);
    note->must_recheck = !is_eligible && eligibility_is_volatile(job);
    if (stands_for_tasks(job))
        announce_tasks(collection, job, note, changed);
    else if (changed)
        announce_waiting(collection, job, note, note->key, note->host_reason);
    if (note->is_launching)
        changes_add_failure(collection->changes, note->key,
                            "its prolog failed, or its nodes did not come up", true);
    note->is_launching = false;
}

static void collect_started(const struct collection *collection, job_record_t *record,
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
        job->state = is_over                    ? JOB_IS_OVER
                     : IS_JOB_SUSPENDED(record) ? JOB_IS_SUSPENDED
                                                : JOB_IS_RUNNING;
        job->allocation = allocation_of(collection->adapter, record);
        job->suspended_at = record->suspend_time;
    }
    note->is_launching = !is_over && job_is_launching(record);
    note->must_recheck = false;
    g_clear_pointer(&note->shown_booking, booking_unref);
    g_clear_pointer(&note->shown_nodes, g_free);
    if (is_over)
        g_clear_pointer(&note->submission, submission_unref);
}

static void collect_job(struct collection *collection, job_record_t *job)
{
    struct adapter *adapter = collection->adapter;
    struct job_note *note = note_for(adapter, key_of(job));
    if (note->was_evicted || note->warned_until)
        follow_eviction(adapter, job, note);
    uint64_t fingerprint = fingerprint_job(adapter, job);
    /* An array that is cancelled whole keeps its list of tasks; they go when its note does. */
    if (!(IS_JOB_FINISHED(job) && note->tasks))
        note->seen_in = adapter->collections;
    bool changed = fingerprint != note->fingerprint;
    if (collection->choices->len)
        g_array_set_size(collection->choices, 0);
    if (IS_JOB_PENDING(job) && (changed || note->must_recheck || collection->checks_all)) {
        collect_waiting(collection, job, note, changed);
        g_array_set_size(collection->choices, 0);
        /* The checks change the record, and can even end the job. */
        fingerprint = fingerprint_job(adapter, job);
        changed = !IS_JOB_PENDING(job);
    }
    if (changed && !IS_JOB_PENDING(job))
        collect_started(collection, job, note);
    note->fingerprint = fingerprint;
    if (IS_JOB_PENDING(job) && job->details->begin_time > adapter->collected_at)
        adapter->next_due = MIN(adapter->next_due, job->details->begin_time);
    collection->splits_arrays |=
        stands_for_tasks(job) && IS_JOB_PENDING(job)
        && (job->burst_buffer || xstrstr(job->details->dependency, "aftercorr"));
    collection->stages_in |= job->burst_buffer && IS_JOB_PENDING(job);
    SLURM_FOREACH (IS_JOB_COMPLETING(job) ? job->license_list : NULL, licenses_t, licence)
        licences_add(collection->settling_licences, licence->name,
                     (amount_t)MIN(licence->total, AMOUNT_MAX));
}

/* Slurm takes a job's licences back only after its last epilog, and gives no sign of it. */
static void announce_settling_licences(const struct collection *collection)
{
    struct adapter *adapter = collection->adapter;
    GArray *licences = collection->settling_licences;
    uint64_t hash = 0;
    for (guint i = 0; i < licences->len; i++) {
        const struct licence *licence = &g_array_index(licences, struct licence, i);
        hash = mix(mix_text(hash, licence->name), licence->count);
        adapter->next_due = MIN(adapter->next_due, adapter->collected_at + 1);
    }
    if (hash != adapter->settling_fingerprint)
        collection->changes->settling_licences = g_array_ref(licences);
    adapter->settling_fingerprint = hash;
}

static gboolean forget_if_gone(void *key G_GNUC_UNUSED, void *value, void *context)
{
    const struct collection *collection = context;
    const struct job_note *note = value;
    if (note->seen_in == collection->adapter->collections)
        return false;
    for (uint32_t task = 0; note->tasks && task < note->tasks->len; task++)
        if (note->tasks->data[task] != TASK_UNKNOWN
            && !g_hash_table_contains(collection->adapter->notes,
                                      &(uint64_t){key_of_task(note->key >> 32, task)}))
            drop_task(collection, note, task);
    if (note->submission)
        g_array_append_val(collection->changes->dropped, note->key);
    return true;
}

/* What a request takes from its partition. */
static uint64_t fingerprint_partitions(uint64_t *with_access)
{
    uint64_t hash = 0;
    SLURM_FOREACH (part_list, part_record_t, partition) {
        const uint64_t numbers[] = {partition->max_time,  partition->default_time,
                                    partition->min_nodes, partition->max_nodes,
                                    partition->max_share, partition->flags};
        MIX_ALL(hash, mix, numbers);
        *with_access = mix(*with_access, partition->state_up);
    }
    *with_access = mix(mix(*with_access, hash), last_part_update);
    return hash;
}

void jobs_collect(struct adapter *adapter, struct changes *changes)
{
    g_autoptr(GArray) choices = g_array_new(false, false, sizeof(struct choice));
    g_autoptr(GArray) settling = licences_create();
    uint64_t epoch = adapter->reservation_fingerprint;
    adapter->partition_fingerprint = fingerprint_partitions(&epoch);
    bool sweeps = adapter->collected_at >= adapter->next_sweep
                  || adapter->next_sweep > adapter->collected_at + SWEEP_SECONDS;
    struct collection collection = {adapter, changes, choices, settling,
                                    sweeps || epoch != adapter->epoch};
    adapter->epoch = epoch;
    adapter->next_sweep = sweeps ? adapter->collected_at + SWEEP_SECONDS : adapter->next_sweep;
    adapter->next_due = adapter->next_sweep;
    adapter->collections++;
    /* Slurm's own queue builder is what gives such arrays' tasks records of their own. */
    if (adapter->must_split_arrays)
        list_destroy(build_job_queue(false, false));
    guint seen = 0;
    SLURM_FOREACH (job_list, job_record_t, job) {
        if (!job->details || !job->part_ptr)
            continue;
        collect_job(&collection, job);
        seen += !(IS_JOB_FINISHED(job) && stands_for_tasks(job));
    }
    if (seen != g_hash_table_size(adapter->notes))
        g_hash_table_foreach_remove(adapter->notes, forget_if_gone, &collection);
    announce_settling_licences(&collection);
    if (collection.splits_arrays && !adapter->must_split_arrays)
        adapter->next_due = adapter->collected_at;
    adapter->must_split_arrays = collection.splits_arrays;
    if (collection.stages_in)
        bb_g_job_try_stage_in();
}
