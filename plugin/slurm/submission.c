/* SPDX-License-Identifier: GPL-2.0-or-later */

/* A Slurm job as a submission: whose it is, and each way in which it could run. */
#include "plugin/slurm/adapter.h"

char *comment_with_qos(const char *comment, const char *qos)
{
    static const char tag[] = "qos:";
    const char *rest = comment ? comment : "";
    if (g_str_has_prefix(rest, tag))
        rest += strcspn(rest, " ");
    rest += strspn(rest, " ");
    return *qos ? xstrdup_printf("%s%s%s%s", tag, qos, *rest ? " " : "", rest) : xstrdup(rest);
}

static void describe_qos(const job_record_t *job, struct submission *submission)
{
    if (!job->qos_ptr) {
        /* With no slurmdbd, job_submit/lanai keeps the name that Slurm would throw away. */
        submission->qos = comment_value(job->admin_comment, "qos");
        submission->qos = submission->qos ? submission->qos : g_strdup(qos_asked_for(job));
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
        return nullptr;
    g_autoptr(GStrvBuilder) names = g_strv_builder_new();
    assoc_mgr_lock_t locks = {.assoc = READ_LOCK};
    assoc_mgr_lock(&locks);
    for (const slurmdb_assoc_rec_t *each = job->assoc_ptr; each;
         each = each->usage ? each->usage->parent_assoc_ptr : nullptr)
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

static seconds_t overtime_of(const job_record_t *job)
{
    uint16_t minutes = job->part_ptr->over_time_limit != NO_VAL16 ? job->part_ptr->over_time_limit
                                                                  : slurm_conf.over_time_limit;
    return minutes == INFINITE16 ? YEAR : (seconds_t)minutes * MINUTE;
}

static struct submission *describe_owner(struct adapter *adapter, job_record_t *job, int n_requests)
{
    struct submission *submission = submission_create(n_requests);
    submission->name = g_strdup(job->name);
    submission->account = g_strdup(job->account);
    submission->uid = job->user_id;
    submission->parent_accounts = parent_accounts_of(job);
    submission->host = g_strdup(job->alloc_node);
    /* A star marks the key that a job got by default. */
    submission->wckey = job->wckey ? g_strdup(job->wckey + (*job->wckey == '*')) : nullptr;
    submission->comment = g_strdup(job->comment);
    submission->cannot_requeue = !job->batch_flag || !job->details->requeue || job->het_job_id;
    submission->cannot_suspend = job->het_job_id;
    submission->recurs = job->bit_flags & CRON_JOB;
    submission->time = submission->recurs && job->details->begin_time <= adapter->collected_at
                           ? MAX(job->details->submit_time, job->details->begin_time)
                           : job->details->submit_time;
    submission->overtime = overtime_of(job);
    submission->nice = (int64_t)job->details->nice - NICE_OFFSET;
    submission->fixed_priority = job->direct_set_prio && job->priority;
    submission->licences = licences_of_list(job->license_list);
    submission->constraint = g_strdup(job->details->features);
    describe_qos(job, submission);
    if (job->prio_factors)
        describe_factors(job->prio_factors, submission);
    return submission;
}

static struct submission *finish(struct adapter *adapter, const job_record_t *job,
                                 struct submission *loose)
{
    struct submission *packed = submission_pack(loose, adapter->cluster->n_resources);
    g_array_append_vals(adapter->unnamed, &(struct unnamed){submission_ref(packed), job->group_id},
                        1);
    return packed;
}

static struct submission *describe_choices(struct adapter *adapter, job_record_t *job,
                                           const struct choice *choices, int count,
                                           const struct lesson *lesson)
{
    struct submission *submission = describe_owner(adapter, job, count);
    part_record_t *own = job->part_ptr;
    for (int i = 0; i < count; i++) {
        struct request *request = &submission->requests[i];
        /* This writes the partition's default memory into the record. */
        if (job->part_ptr_list && IS_JOB_PENDING(job) && !adapter->host.only_watches) {
            job->part_ptr = choices[i].partition;
            job_limits_check(&job, true);
        }
        request_begin(adapter, job, &choices[i], 1, request);
        request->islands = part_describe(adapter, job, &choices[i], request->parts);
        request_finish(job, request);
        lesson_apply(lesson, adapter->cluster, request);
    }
    job->part_ptr = own;
    return finish(adapter, job, submission);
}

static void add_component(struct submission *whole, const struct submission *component)
{
    struct request *request = whole->requests;
    const struct request *own = component->requests;
    g_ptr_array_add(whole->components, (void *)component);
    request->time_limit =
        request->time_limit && own->time_limit ? MAX(request->time_limit, own->time_limit) : 0;
    for (guint i = 0; component->licences && i < component->licences->len; i++) {
        const struct licence *licence = &g_array_index(component->licences, struct licence, i);
        licences_add(whole->licences, licence->name, licence->count);
    }
}

/* `choices` has one for each component. */
static struct submission *describe_components(struct adapter *adapter, job_record_t *leader,
                                              const GArray *choices, const struct lesson *lesson)
{
    struct submission *whole = describe_owner(adapter, leader, 1);
    const struct choice *choice = (const struct choice *)choices->data;
    g_clear_pointer(&whole->licences, g_array_unref);
    whole->licences = licences_create();
    whole->components = g_ptr_array_new_with_free_func((GDestroyNotify)submission_unref);
    request_begin(adapter, leader, choice, (int)choices->len, whole->requests);
    struct part *part = whole->requests->parts;
    int64_t memory = 0;
    SLURM_FOREACH (leader->het_job_list, job_record_t, job) {
        const struct submission *component = describe_choices(adapter, job, choice++, 1, nullptr);
        add_component(whole, component);
        part_copy(part++, component->requests->parts, adapter->cluster->n_resources);
        memory += component->requests->memory;
    }
    request_finish(leader, whole->requests);
    /* Where Slurm books no memory, the parts have none, but it still weighs in priority. */
    whole->requests->memory = memory;
    lesson_apply(lesson, adapter->cluster, whole->requests);
    return finish(adapter, leader, whole);
}

struct submission *submission_describe(struct adapter *adapter, job_record_t *job,
                                       const GArray *choices, const struct lesson *lesson)
{
    return leads_waiting_components(job)
               ? describe_components(adapter, job, choices, lesson)
               : describe_choices(adapter, job, (const struct choice *)choices->data,
                                  (int)choices->len, lesson);
}

static char *name_from(GHashTable *names, uint32_t id, char *(*look_up)(uint32_t))
{
    char *name = g_hash_table_lookup(names, GUINT_TO_POINTER(id));
    if (!name) {
        g_autofree char *found = look_up(id);
        /* Submissions outlive the table, and there are only so many names. */
        name = (char *)g_intern_string(found);
        g_hash_table_insert(names, GUINT_TO_POINTER(id), name);
    }
    return name;
}

void submissions_name_owners(struct adapter *adapter)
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
