/* SPDX-License-Identifier: GPL-2.0-or-later */

#include "model/job.h"

#include <string.h>

const char *const host_factor_names[MAX_HOST_FACTORS] = {"Age", "Assoc", "FShare", "Size", "Part",
                                                         "QOS", "TRES",  "Site",   "Nice"};

struct submission *submission_create(int n_requests)
{
    struct submission *submission =
        g_atomic_rc_box_alloc0(sizeof *submission + n_requests * sizeof(struct request));
    submission->n_requests = n_requests;
    submission->requests = (struct request *)(submission + 1);
    submission->efficiency = 1;
    return submission;
}

void request_init(struct request *request, const char *class_name, int n_parts, int n_resources)
{
    request->class_name = g_strdup(class_name);
    request->n_parts = n_parts;
    request->parts = g_malloc0_n(n_parts, sizeof(struct part) + 2 * sizeof(amount_t) * n_resources);
    amount_t *amounts = (amount_t *)(request->parts + n_parts);
    for (int i = 0; i < n_parts; i++, amounts += 2 * (size_t)n_resources)
        request->parts[i] = (struct part){
            .tasks = 1,
            .min_nodes = 1,
            .max_nodes = UNLIMITED_COUNT,
            .max_tasks_per_node = UNLIMITED_COUNT,
            .per_task = amounts,
            .per_node = amounts + n_resources,
        };
}

static int64_t part_total(const struct part *part, int resource)
{
    return (int64_t)part->tasks * part->per_task[resource]
           + (int64_t)part->min_nodes * part->per_node[resource];
}

int64_t request_total(const struct request *request, int resource)
{
    int64_t total = 0;
    for (int i = 0; i < request->n_parts; i++) {
        const struct part *part = &request->parts[i];
        int64_t procs = MAX(part_total(part, RESOURCE_PROCS),
                            (int64_t)part->min_nodes * part->min_procs_per_node);
        total += resource == RESOURCE_PROCS ? procs : part_total(part, resource);
        if (resource == RESOURCE_MEMORY)
            total += MIN(procs, AMOUNT_MAX) * part->memory_per_proc;
    }
    return total;
}

void request_add_up(struct request *request)
{
    request->procs = request_total(request, RESOURCE_PROCS);
    request->memory = request_total(request, RESOURCE_MEMORY);
}

bool submission_shares_oddly(const struct submission *submission)
{
    bool is_odd = false;
    for (int i = 0; i < submission->n_requests; i++)
        is_odd |= submission->requests[i].sharing.company
                  || submission->requests[i].sharing.shuns_other_users;
    for (guint i = 0; submission->components && i < submission->components->len; i++)
        is_odd |= submission_shares_oddly(submission->components->pdata[i]);
    return is_odd;
}

void part_clear(struct part *part)
{
    g_clear_pointer(&part->filter, nodeset_unref);
    g_clear_pointer(&part->required, nodeset_unref);
    for (const struct quorum *quorum = part->quorums; quorum && quorum->count; quorum++)
        nodeset_unref(quorum->nodes);
    g_clear_pointer(&part->quorums, g_free);
    g_clear_pointer(&part->features, g_free);
}

static void clear_request(struct request *request)
{
    for (int i = 0; i < request->n_parts; i++)
        part_clear(&request->parts[i]);
    if (request->rights)
        g_array_unref(request->rights->prey);
    g_free(request->rights);
    g_clear_pointer(&request->islands, g_ptr_array_unref);
    g_free(request->parts);
    g_free(request->class_name);
    g_free(request->reservation);
}

static void clear_submission(void *data)
{
    struct submission *submission = data;
    for (int i = 0; i < submission->n_requests; i++)
        clear_request(&submission->requests[i]);
    g_free(submission->name);
    g_free(submission->user);
    g_free(submission->group);
    g_free(submission->account);
    g_free(submission->qos);
    g_free(submission->host);
    g_free(submission->wckey);
    g_free(submission->comment);
    g_free(submission->constraint);
    g_strfreev(submission->parent_accounts);
    g_clear_pointer(&submission->components, g_ptr_array_unref);
    g_clear_pointer(&submission->licences, g_array_unref);
}

static struct nodeset *share_set(const struct nodeset *set)
{
    return set ? nodeset_ref(set) : NULL;
}

static void copy_part(struct part *copy, const struct part *part, int n_resources)
{
    amount_t *per_task = memcpy(copy->per_task, part->per_task, n_resources * sizeof(amount_t)),
             *per_node = memcpy(copy->per_node, part->per_node, n_resources * sizeof(amount_t));
    *copy = *part;
    copy->per_task = per_task;
    copy->per_node = per_node;
    copy->filter = share_set(part->filter);
    copy->required = share_set(part->required);
    copy->features = g_strdup(part->features);
    size_t n_quorums = 0;
    for (; part->quorums && part->quorums[n_quorums].count; n_quorums++)
        nodeset_ref(part->quorums[n_quorums].nodes);
    copy->quorums = g_memdup2(part->quorums, (n_quorums + 1) * sizeof(struct quorum));
}

struct submission *submission_copy(const struct submission *submission, int n_resources)
{
    struct submission *copy = submission_create(submission->n_requests);
    struct request *requests = copy->requests;
    *copy = *submission;
    copy->requests = requests;
    copy->components = NULL;
    char **texts[] = {&copy->name, &copy->user,  &copy->group,   &copy->account,   &copy->qos,
                      &copy->host, &copy->wckey, &copy->comment, &copy->constraint};
    for (size_t i = 0; i < G_N_ELEMENTS(texts); i++)
        *texts[i] = g_strdup(*texts[i]);
    copy->parent_accounts = g_strdupv(submission->parent_accounts);
    copy->licences = submission->licences ? g_array_ref(submission->licences) : NULL;
    for (int i = 0; i < submission->n_requests; i++) {
        const struct request *request = &submission->requests[i];
        requests[i] = *request;
        request_init(&requests[i], request->class_name, request->n_parts, n_resources);
        requests[i].reservation = g_strdup(request->reservation);
        requests[i].rights = NULL;
        requests[i].islands = request->islands ? g_ptr_array_ref(request->islands) : NULL;
        for (int part = 0; part < request->n_parts; part++)
            copy_part(&requests[i].parts[part], &request->parts[part], n_resources);
    }
    return copy;
}

struct submission *submission_ref(const struct submission *submission)
{
    return g_atomic_rc_box_acquire((void *)submission);
}

void submission_unref(struct submission *submission)
{
    if (submission)
        g_atomic_rc_box_release_full(submission, clear_submission);
}

char *comment_value(const char *comment, const char *tag)
{
    static const char separators[] = " \t,;";
    size_t tag_length = strlen(tag);
    for (const char *word = comment; word && *word; word += strspn(word, separators)) {
        size_t length = strcspn(word, separators);
        if (length > tag_length + 1 && !g_ascii_strncasecmp(word, tag, tag_length)
            && strchr(":=", word[tag_length]))
            return g_strndup(word + tag_length + 1, length - tag_length - 1);
        word += length;
    }
    return NULL;
}

struct job *job_create(uint64_t key, const char *id, const struct submission *submission)
{
    size_t id_bytes = strlen(id) + 1;
    struct job *job = g_atomic_rc_box_alloc0(sizeof *job + id_bytes);
    job->key = key;
    job->id = memcpy(job + 1, id, id_bytes);
    job->submission = submission_ref(submission);
    return job;
}

static void clear_job(void *data)
{
    struct job *job = data;
    submission_unref(job->submission);
    booking_unref(job->allocation);
    g_free(job->host_reason);
}

struct job *job_ref(const struct job *job)
{
    return g_atomic_rc_box_acquire((void *)job);
}

void job_unref(struct job *job)
{
    if (job)
        g_atomic_rc_box_release_full(job, clear_job);
}

/* Torque's ids end in their server's name. What Slurm puts there names one step of a job. */
static bool names_a_step(const char *id)
{
    const char *suffix = strchr(id, '.');
    return suffix
           && (!g_ascii_isalpha(suffix[1]) || !strcmp(suffix, ".batch")
               || !strcmp(suffix, ".extern"));
}

bool id_names_job(const char *id, const char *job_id)
{
    size_t stem = strcspn(id, "_[.");
    if (strncmp(id, job_id, stem) != 0 || !strchr("_[.", job_id[stem]))
        return false;
    if (names_a_step(id) || job_id[stem] == '.')
        return !strcmp(id, job_id);
    if (!id[stem] || id[stem] == '.')
        return true;
    const char *task = id + stem + 1, *own = job_id + stem + 1;
    size_t length = strcspn(task, "] .");
    return job_id[stem] && (!length || (!strncmp(task, own, length) && strchr("]", own[length])));
}

bool ids_name_job(char *const *ids, const char *job_id)
{
    while (ids && *ids && !id_names_job(*ids, job_id))
        ids++;
    return !ids || *ids;
}

int job_compare_keys(const void *first, const void *second)
{
    uint64_t a = (*(struct job *const *)first)->key, b = (*(struct job *const *)second)->key;
    return (a > b) - (a < b);
}

guint job_key_hash(const void *key)
{
    return (guint)(*(const uint64_t *)key * 0x9e3779b97f4a7c15 >> 32);
}
