/* SPDX-License-Identifier: GPL-2.0-or-later */

/* The report's answers to questions that need the planner. */
#include "partitions/hostrange.h"
#include "service/report.h"

enum { MOST_EXPLAINED = 20, MOST_NAMED = 1000, MOST_DURATION = 10 * YEAR };

static void put_blockers(json_object *object, const char *key, const GPtrArray *statuses,
                         const struct report_request *request)
{
    json_object *group = put_object(object, key, json_object_new_object()),
                *ids = put_object(group, "jobs", json_object_new_array());
    int count = 0;
    POINTERS_FOREACH (statuses, const struct job_status, status) {
        const struct job *job = status->claim->job;
        if (!request_hides_job(request, job->submission->uid) && ++count <= MOST_NAMED)
            json_object_array_add(ids, json_text(job->id));
    }
    put_integer(group, "count", count);
    put_flag(group, "has_private", count < (int)statuses->len);
}

static void put_alternative(json_object *object, const struct alternative *alternative)
{
    const struct {
        const char *key;
        int64_t value;
    } figures[] = {{"time_limit", alternative->time_limit},
                   {"procs", alternative->procs},
                   {"nodes", alternative->nodes},
                   {"memory", alternative->memory}};
    for (size_t i = 0; i < G_N_ELEMENTS(figures); i++)
        if (figures[i].value)
            put_integer(object, figures[i].key, figures[i].value);
}

/* Its place among the jobs that compete, and what that would be by priority alone. */
static void put_places(json_object *object, const struct snapshot *snapshot,
                       const struct job_status *status)
{
    int place = 1, by_priority = 1;
    for (guint i = 0; i < snapshot->waiting->len; i++) {
        const struct job_status *other = &g_array_index(snapshot->waiting, struct job_status, i);
        if (reason_blocks(&other->reason))
            continue;
        place += other < status;
        by_priority += other->tier != status->tier ? other->tier > status->tier
                       : other->priority != status->priority
                           ? other->priority > status->priority
                           : other->claim->job->key < status->claim->job->key;
    }
    put_integer(object, "place", place);
    put_integer(object, "place_by_priority", by_priority);
}

static void put_explanations(json_object *report, struct inquiry *inquiry,
                             const struct report_request *request)
{
    json_object *list = put_object(report, "explanations", json_object_new_array());
    g_autoptr(GPtrArray) found = inquiry_find(inquiry, request->jobs);
    POINTERS_FOREACH (found, const struct job_status, status) {
        const struct job *job = status->claim->job;
        if (job->state != JOB_IS_WAITING || request_hides_job(request, job->submission->uid)
            || array_length(list) == MOST_EXPLAINED)
            continue;
        struct explanation explanation = inquiry_explain(inquiry, status);
        json_object *object = append_object(list);
        put_text(object, "id", job->id);
        put_blockers(object, "running", explanation.running, request);
        put_blockers(object, "ahead", explanation.ahead, request);
        if (explanation.reservation)
            put_text(object, "reservation",
                     request->hidden & PRIVATE_RESERVATIONS ? PRIVATE_NAME
                                                            : explanation.reservation);
        if (explanation.clears_at)
            put_integer(object, "clears_at", explanation.clears_at);
        if (status->prediction && !reason_blocks(&status->reason) && !request_hides_usage(request))
            put_places(object, inquiry_snapshot(inquiry), status);
        if (request->sections & SECTION_LIKELY_STARTS && inquiry_likely_start(inquiry, status))
            put_integer(object, "likely_start", inquiry_likely_start(inquiry, status));
        json_object *alternatives = put_object(object, "would_start", json_object_new_array());
        for (guint i = 0; i < explanation.alternatives->len; i++)
            put_alternative(append_object(alternatives),
                            &g_array_index(explanation.alternatives, struct alternative, i));
        explanation_clear(&explanation);
    }
}

static int64_t figure(const json_object *question, const char *key, int64_t most)
{
    return CLAMP(get_integer(question, key), 0, most);
}

static void describe_request(struct request *request, const json_object *question,
                             const struct layout *layout, const struct job_class *job_class)
{
    int partition = get_text(question, "partition")
                        ? layout_find_partition(layout, get_text(question, "partition"))
                        : -1,
        nodes = (int)figure(question, "nodes", AMOUNT_MAX);
    request_init(request, job_class ? job_class->name : DEFAULT_NAME, 1,
                 layout->cluster->n_resources);
    struct part *part = request->parts;
    part->tasks = (int)MAX(figure(question, "procs", AMOUNT_MAX), MAX(nodes, 1));
    part->per_task[RESOURCE_PROCS] = 1;
    part->per_task[RESOURCE_MEMORY] = (amount_t)figure(question, "memory", AMOUNT_MAX);
    part->min_nodes = MAX(nodes, 1);
    part->features = g_strdup(get_text(question, "features"));
    part->filter = partition < 0 ? nullptr : nodeset_ref(layout->partitions[partition].nodes);
    request->has_features = part->features != nullptr;
    request->tier = job_class ? job_class->tier : 1;
    request->nodes = nodes;
    request->time_limit = figure(question, "duration", MOST_DURATION);
    request->longest_limit = job_class ? job_class->max_time : 0;
    request_add_up(request);
}

/* With no class named, a job goes to the default one, and a window may be any class's. */
static GPtrArray *classes_for(const json_object *question, const struct cluster *cluster)
{
    const char *name = get_text(question, "class");
    GPtrArray *classes = g_ptr_array_new();
    for (int round = 0; round < 2 && !classes->len; round++)
        for (guint i = 0; i < cluster->classes->len; i++) {
            struct job_class *job_class = &g_array_index(cluster->classes, struct job_class, i);
            if (name ? g_str_equal(name, job_class->name)
                     : round || get_flag(question, "windows") || job_class->is_default)
                g_ptr_array_add(classes, job_class);
        }
    return classes;
}

static struct submission *submission_for(const struct report_request *request,
                                         const struct snapshot *snapshot, GError **error)
{
    const json_object *question = request->question;
    const struct layout *layout = snapshot->site->layout;
    const char *user = get_text(question, "user"), *partition = get_text(question, "partition");
    g_autoptr(GPtrArray) classes = classes_for(question, layout->cluster);
    if (!user || !get_text(question, "group"))
        fail(error, "the question names no user or group");
    else if (request_hides_usage(request) && !g_str_equal(user, request->user))
        fail(error, "Slurm's PrivateData lets you ask only about yourself");
    else if (get_text(question, "class") && !classes->len && layout->cluster->classes->len)
        fail(error, "there is no class %s; diagnose -c lists them", get_text(question, "class"));
    else if (partition && layout_find_partition(layout, partition) < 0)
        fail(error, "there is no partition %s; diagnose -t lists them, and -c takes one of Slurm's",
             partition);
    if (*error)
        return nullptr;
    struct submission *submission = submission_create((int)MAX(classes->len, 1));
    for (int i = 0; i < submission->n_requests; i++)
        describe_request(&submission->requests[i], question, layout,
                         classes->len ? classes->pdata[i] : nullptr);
    submission->user = g_strdup(user);
    submission->group = g_strdup(get_text(question, "group"));
    submission->account = g_strdup(get_text(question, "account"));
    submission->qos = g_strdup(get_text(question, "qos"));
    submission->qos_origin = QOS_GRANTED;
    submission->uid = request->uid;
    submission->time = snapshot->now;
    return submission;
}

static void put_place(json_object *object, const struct layout *layout,
                      const struct submission *submission, const struct booking *booking,
                      const struct report_request *request)
{
    put_integer(object, "start", booking->start);
    put_integer(object, "end", booking->end);
    put_integer(object, "procs", booking_total(booking, RESOURCE_PROCS));
    put_integer(object, "nodes", booking->n_nodes);
    put_text(object, "class", submission->requests[booking->request].class_name);
    put_text(object, "partition",
             layout->partitions[layout->nodes[booking->nodes[0]].partition].name);
    if (request->hidden & PRIVATE_NODES)
        return;
    put_own_text(object, "hosts",
                 hostrange_of_nodes(layout->cluster, booking->nodes, booking->n_nodes));
    put_own_text(object, "spread", report_spread(booking));
}

static void put_prospect(json_object *object, struct inquiry *inquiry,
                         const struct submission *submission, const struct report_request *request)
{
    const struct snapshot *snapshot = inquiry_snapshot(inquiry);
    struct prospect prospect = inquiry_prospect(inquiry, submission);
    if (prospect.booking)
        put_place(object, snapshot->site->layout, submission, prospect.booking, request);
    if (prospect.likely_start)
        put_integer(object, "likely_start", prospect.likely_start);
    if (prospect.clears_at)
        put_integer(object, "clears_at", prospect.clears_at);
    if (reason_blocks(&prospect.reason)) {
        json_object *reason = put_object(object, "reason", json_object_new_object());
        put_text(reason, "code", reason_word(prospect.reason.code));
        put_own_text(reason, "text",
                     report_reason(&prospect.reason, snapshot->now, request->uid, request));
    }
    prospect_clear(&prospect);
}

void report_put_answers(json_object *report, struct inquiry *inquiry,
                        const struct report_request *request)
{
    const struct snapshot *snapshot = inquiry_snapshot(inquiry);
    if (request->sections & SECTION_EXPLANATIONS && request->jobs)
        put_explanations(report, inquiry, request);
    g_autoptr(GError) error = nullptr;
    g_autoptr(submission_t) submission =
        request->question ? submission_for(request, snapshot, &error) : nullptr;
    if (error)
        put_text(report, "error", error->message);
    if (!submission)
        return;
    if (!get_flag(request->question, "windows")) {
        put_prospect(put_object(report, "prospect", json_object_new_object()), inquiry, submission,
                     request);
        return;
    }
    g_autoptr(GPtrArray) bookings = inquiry_windows(inquiry, submission);
    json_object *windows = put_object(report, "windows", json_object_new_array());
    POINTERS_FOREACH (bookings, const struct booking, booking) {
        json_object *window = append_object(windows);
        put_place(window, snapshot->site->layout, submission, booking, request);
        if (booking->end - booking->start >= YEAR)
            put_object(window, "end", nullptr);
    }
}
