/* SPDX-License-Identifier: GPL-2.0-or-later */

/* A scene's jobs as JSON. One with no "submission" has that of the job before it. */
#include "service/fields.h"
#include "service/scene.h"

static const struct field job_fields[] = {FIELD(job, state, WHOLE, 0, JOB_IS_SUSPENDED),
                                          FIELD(job, host_reason, TEXT),
                                          FIELD(job, host_held, FLAG),
                                          FIELD(job, not_before, WHOLE, 0, NEVER),
                                          FIELD(job, suspended_at, WHOLE, 0, NEVER),
                                          {}};
static const struct field submission_fields[] = {
    FIELD(submission, name, TEXT),
    FIELD(submission, user, TEXT),
    FIELD(submission, group, TEXT),
    FIELD(submission, account, TEXT),
    FIELD(submission, qos, TEXT),
    FIELD(submission, qos_origin, WHOLE, 0, QOS_HOST_DEFAULT),
    FIELD(submission, host, TEXT),
    FIELD(submission, wckey, TEXT),
    FIELD(submission, comment, TEXT),
    FIELD(submission, constraint, TEXT),
    FIELD(submission, parent_accounts, WORDS),
    FIELD(submission, cannot_requeue, FLAG),
    FIELD(submission, cannot_suspend, FLAG),
    FIELD(submission, uid, WHOLE, 0, UINT32_MAX),
    FIELD(submission, time, WHOLE, 0, NEVER),
    FIELD(submission, nice, WHOLE, -NEVER, NEVER),
    FIELD(submission, fixed_priority, FLAG),
    FIELD(submission, recurs, FLAG),
    FIELD(submission, overtime, WHOLE, 0, NEVER),
    FIELD(submission, efficiency, REAL),
    {}};
static const struct field request_fields[] = {
    FIELD(request, reservation, TEXT),
    FIELD(request, tier, WHOLE, 0, AMOUNT_MAX),
    FIELD(request, start_only, FLAG),
    FIELD(request, is_preferred, FLAG),
    FIELD(request, has_features, FLAG),
    FIELD(request, time_limit, WHOLE, 0, NEVER),
    FIELD(request, least_time, WHOLE, 0, NEVER),
    FIELD(request, deadline, WHOLE, 0, NEVER),
    FIELD(request, host_priority, REAL),
    FIELD(request, sharing.company, WHOLE, 0, UINT32_MAX),
    FIELD(request, sharing.extra_jobs, WHOLE, 0, UINT16_MAX),
    FIELD(request, sharing.shuns_other_users, WHOLE, 0, 1),
    FIELD(request, procs, WHOLE, 1, NEVER),
    FIELD(request, nodes, WHOLE, 0, NEVER),
    FIELD(request, memory, WHOLE, 0, INT64_MAX),
    FIELD(request, swap, WHOLE, 0, INT64_MAX),
    FIELD(request, disk, WHOLE, 0, INT64_MAX),
    {}};
static const struct field rights_fields[] = {FIELD(host_rights, caste, WHOLE, 0, UINT32_MAX),
                                             FIELD(host_rights, needs_higher_priority, FLAG),
                                             FIELD(host_rights, mode, WHOLE, 0, EVICT_CANCEL),
                                             FIELD(host_rights, rank, WHOLE, 0, UINT32_MAX),
                                             FIELD(host_rights, grace, WHOLE, 0, NEVER),
                                             FIELD(host_rights, min_run, WHOLE, 0, NEVER),
                                             FIELD(host_rights, notice, WHOLE, 0, NEVER),
                                             {}};
static const struct field part_fields[] = {
    FIELD(part, tasks, WHOLE, 1, UNLIMITED_COUNT),
    FIELD(part, min_nodes, WHOLE, 1, UNLIMITED_COUNT),
    FIELD(part, max_nodes, WHOLE, 1, UNLIMITED_COUNT),
    FIELD(part, max_tasks_per_node, WHOLE, 1, UNLIMITED_COUNT),
    FIELD(part, grows, FLAG),
    FIELD(part, whole_nodes, FLAG),
    FIELD(part, all_memory, FLAG),
    FIELD(part, needs_empty_nodes, FLAG),
    FIELD(part, contiguous, FLAG),
    FIELD(part, max_leaves, WHOLE, 0, UNLIMITED_COUNT),
    FIELD(part, min_procs_per_node, WHOLE, 0, AMOUNT_MAX + 1),
    FIELD(part, memory_per_proc, WHOLE, 0, AMOUNT_MAX + 1),
    FIELD(part, features, TEXT),
    {}};
static const struct field quorum_fields[] = {
    FIELD(quorum, count, WHOLE, 1, UNLIMITED_COUNT), FIELD(quorum, is_apart, FLAG), {}};
static const struct field booking_fields[] = {FIELD(booking, start, WHOLE, 0, NEVER),
                                              FIELD(booking, end, WHOLE, 0, NEVER),
                                              FIELD(booking, request, WHOLE, 0, AMOUNT_MAX),
                                              FIELD(booking, whole_nodes, FLAG),
                                              {}};

static void put_if_any(json_object *object, const char *key, json_object *value)
{
    if (value)
        put_object(object, key, value);
}

static void put_part(json_object *object, const struct part *part, int n_resources)
{
    fields_write(object, part_fields, part);
    put_object(object, "per_task", amounts_to_json(part->per_task, n_resources));
    put_object(object, "per_node", amounts_to_json(part->per_node, n_resources));
    put_if_any(object, "filter", nodes_to_json(part->filter));
    put_if_any(object, "required", nodes_to_json(part->required));
    json_object *quorums =
        part->quorums ? put_object(object, "quorums", json_object_new_array()) : nullptr;
    for (const struct quorum *quorum = part->quorums; quorum && quorum->count; quorum++)
        put_object(fields_write(append_object(quorums), quorum_fields, quorum), "nodes",
                   nodes_to_json(quorum->nodes));
}

static void read_part(const struct scene_codec *codec, json_object *object, struct part *part)
{
    fields_read(object, part_fields, part);
    amounts_from_json(get_object(object, "per_task"), part->per_task, codec->cluster->n_resources);
    amounts_from_json(get_object(object, "per_node"), part->per_node, codec->cluster->n_resources);
    part->filter = nodes_from_json(codec, get_object(object, "filter"));
    part->required = nodes_from_json(codec, get_object(object, "required"));
    json_object *quorums = get_object(object, "quorums");
    struct quorum *quorum = part->quorums =
        quorums ? g_new0(struct quorum, array_length(quorums) + 1) : nullptr;
    JSON_FOREACH (quorums, entry)
        if ((quorum->nodes = nodes_from_json(codec, get_object(entry, "nodes"))))
            fields_read(entry, quorum_fields, quorum++);
}

static void put_request(json_object *object, const struct request *request, int n_resources)
{
    put_text(fields_write(object, request_fields, request), "class", request->class_name);
    json_object *list = put_object(object, "parts", json_object_new_array());
    for (int i = 0; i < request->n_parts; i++)
        put_part(append_object(list), &request->parts[i], n_resources);
    list = request->islands ? put_object(object, "islands", json_object_new_array()) : nullptr;
    for (guint i = 0; list && i < request->islands->len; i++)
        json_object_array_add(list, nodes_to_json(request->islands->pdata[i]));
    if (!request->rights)
        return;
    json_object *rights = put_object(object, "rights", json_object_new_object());
    list = put_object(fields_write(rights, rights_fields, request->rights), "prey",
                      json_object_new_array());
    for (guint i = 0; i < request->rights->prey->len; i++)
        json_object_array_add(
            list, json_object_new_int64(g_array_index(request->rights->prey, uint32_t, i)));
}

static bool read_request(const struct scene_codec *codec, json_object *object,
                         struct request *request)
{
    json_object *parts = get_object(object, "parts"), *rights = get_object(object, "rights");
    if (!get_text(object, "class") || !array_length(parts))
        return false;
    request_init(request, get_text(object, "class"), (int)array_length(parts),
                 codec->cluster->n_resources);
    fields_read(object, request_fields, request);
    JSON_FOREACH (parts, part)
        read_part(codec, part, &request->parts[part_index]);
    request->islands = get_object(object, "islands") ? nodesets_create() : nullptr;
    JSON_FOREACH (get_object(object, "islands"), island)
        if (island)
            g_ptr_array_add(request->islands, nodes_from_json(codec, island));
    if (!rights)
        return true;
    fields_read(rights, rights_fields, request->rights = g_new0(struct host_rights, 1));
    request->rights->prey = g_array_new(false, false, sizeof(uint32_t));
    JSON_FOREACH (get_object(rights, "prey"), caste)
        g_array_append_vals(request->rights->prey,
                            &(uint32_t){(uint32_t)json_object_get_int64(caste)}, 1);
    return true;
}

static json_object *submission_to_json(const struct submission *submission, int n_resources)
{
    json_object *object = fields_write(json_object_new_object(), submission_fields, submission),
                *list = put_object(object, "requests", json_object_new_array());
    put_if_any(object, "licences", licences_to_json(submission->licences));
    for (int i = 0; i < submission->n_requests; i++)
        put_request(append_object(list), &submission->requests[i], n_resources);
    list = submission->components ? put_object(object, "components", json_object_new_array())
                                  : nullptr;
    for (guint i = 0; list && i < submission->components->len; i++)
        json_object_array_add(list,
                              submission_to_json(submission->components->pdata[i], n_resources));
    return object;
}

static struct submission *read_submission(const struct scene_codec *codec, json_object *object)
{
    json_object *requests = get_object(object, "requests"),
                *components = get_object(object, "components");
    g_autoptr(submission_t) submission = submission_create((int)array_length(requests));
    fields_read(object, submission_fields, submission);
    bool is_whole = submission->user && submission->group && submission->n_requests;
    if (get_object(object, "licences"))
        submission->licences = licences_from_json(get_object(object, "licences"));
    JSON_FOREACH (requests, request)
        is_whole =
            is_whole && read_request(codec, request, &submission->requests[request_index])
            && (!components
                || array_length(components) == (size_t)submission->requests[request_index].n_parts);
    submission->components =
        components ? g_ptr_array_new_with_free_func((GDestroyNotify)submission_unref) : nullptr;
    JSON_FOREACH (components, entry) {
        struct submission *component = read_submission(codec, entry);
        is_whole &= component != nullptr;
        g_ptr_array_add(submission->components, component);
    }
    return is_whole ? g_steal_pointer(&submission) : nullptr;
}

static json_object *make_job(void *context, guint index)
{
    const struct scene *scene = context;
    const struct job *job = scene->jobs->pdata[index],
                     *before = index ? scene->jobs->pdata[index - 1] : nullptr;
    const struct booking *booking = job->allocation;
    json_object *object = fields_write(json_object_new_object(), job_fields, job);
    put_object(object, "key", json_object_new_uint64(job->key));
    put_text(object, "id", job->id);
    if (!before || before->submission != job->submission)
        put_object(object, "submission",
                   submission_to_json(job->submission, scene->cluster->n_resources));
    if (!booking)
        return object;
    json_object *allocation = put_object(object, "allocation", json_object_new_object());
    fields_write(allocation, booking_fields, booking);
    put_object(allocation, "nodes", amounts_to_json(booking->nodes, booking->n_nodes));
    put_object(allocation, "amounts",
               amounts_to_json(booking->amounts, booking->n_nodes * booking->n_resources));
    return object;
}

json_object *jobs_to_json(const struct scene *scene)
{
    return json_stream(scene->jobs->len, make_job, (void *)scene);
}

static bool read_allocation(const struct cluster *cluster, json_object *object, struct job *job)
{
    struct booking *booking = job->allocation =
        booking_create((int)array_length(get_object(object, "nodes")), cluster->n_resources);
    fields_read(object, booking_fields, booking);
    amounts_from_json(get_object(object, "nodes"), booking->nodes, booking->n_nodes);
    amounts_from_json(get_object(object, "amounts"), booking->amounts,
                      booking->n_nodes * booking->n_resources);
    bool fits = booking->request < job->submission->n_requests;
    for (int i = 0; i < booking->n_nodes; i++)
        fits &= booking->nodes[i] < cluster->n_nodes;
    return fits;
}

bool jobs_from_json(const struct scene_codec *codec, json_object *array, GPtrArray *jobs,
                    GError **error)
{
    g_autoptr(submission_t) submission = nullptr;
    JSON_FOREACH (array, object) {
        if (get_object(object, "submission")) {
            submission_unref(submission);
            submission = read_submission(codec, get_object(object, "submission"));
        }
        struct job *job = submission && get_text(object, "id")
                              ? job_create(json_object_get_uint64(get_object(object, "key")),
                                           get_text(object, "id"), submission)
                              : nullptr;
        if (job) {
            g_ptr_array_add(jobs, job);
            fields_read(object, job_fields, job);
        }
        if (!job
            || (job->state != JOB_IS_WAITING
                && !read_allocation(codec->cluster, get_object(object, "allocation"), job)))
            return fail(error, "its job number %zu is damaged", object_index + 1);
    }
    return true;
}
