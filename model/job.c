/* SPDX-License-Identifier: GPL-2.0-or-later */

#include "model/job.h"

#include <string.h>

const char *const host_factor_names[MAX_HOST_FACTORS] = {"Age", "Assoc", "FShare", "Size", "Part",
                                                         "QOS", "TRES",  "Site",   "Nice"};

struct submission *submission_create(int n_requests)
{
    struct submission *submission =
        g_malloc0(sizeof *submission + n_requests * sizeof(struct request));
    g_atomic_ref_count_init(&submission->references);
    submission->n_requests = n_requests;
    submission->efficiency = 1;
    return submission;
}

static size_t part_bytes(int n_resources)
{
    return sizeof(struct part) + 2 * sizeof(amount_t) * n_resources;
}

/* They follow the parts. */
static void point_at_amounts(struct request *request, int n_resources)
{
    amount_t *amounts = (amount_t *)(request->parts + request->n_parts);
    for (int i = 0; i < request->n_parts; i++, amounts += 2 * (size_t)n_resources) {
        request->parts[i].per_task = amounts;
        request->parts[i].per_node = amounts + n_resources;
    }
}

void request_init(struct request *request, const char *class_name, int n_parts, int n_resources)
{
    request->class_name = g_strdup(class_name);
    request->n_parts = n_parts;
    request->parts = g_malloc0_n(n_parts, part_bytes(n_resources));
    for (int i = 0; i < n_parts; i++)
        request->parts[i] = (struct part){
            .tasks = 1,
            .min_nodes = 1,
            .max_nodes = UNLIMITED_COUNT,
            .max_tasks_per_node = UNLIMITED_COUNT,
        };
    point_at_amounts(request, n_resources);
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
}

/* But for its user and group. */
#define TEXTS_OF(submission) \
    {&(submission)->name,  &(submission)->account, &(submission)->qos,       &(submission)->host, \
     &(submission)->wckey, &(submission)->comment, &(submission)->constraint}

/* What a packed one has in its own block. */
static void free_loose_pieces(struct submission *submission)
{
    char **texts[] = TEXTS_OF(submission);
    for (size_t i = 0; i < G_N_ELEMENTS(texts); i++)
        g_free(*texts[i]);
    g_free(submission->user);
    g_free(submission->group);
    g_strfreev(submission->parent_accounts);
    for (int i = 0; i < submission->n_requests; i++) {
        g_free(submission->requests[i].parts);
        g_free(submission->requests[i].class_name);
        g_free(submission->requests[i].reservation);
    }
}

/* With no block, it only counts the bytes. */
struct packer {
    char *block;
    size_t used;
};

static void *pack_bytes(struct packer *packer, void *data, size_t bytes)
{
    packer->used += bytes;
    return packer->block && data ? memcpy(packer->block + packer->used - bytes, data, bytes) : data;
}

static void pack_text(struct packer *packer, char **text)
{
    *text = pack_bytes(packer, *text, *text ? strlen(*text) + 1 : 0);
}

/* Texts come last, so that all else is aligned. */
static struct submission *pack(struct packer *packer, struct submission *loose, int n_resources)
{
    struct submission *packed =
        pack_bytes(packer, loose, sizeof *loose + loose->n_requests * sizeof(struct request));
    guint n_parents = loose->parent_accounts ? g_strv_length(loose->parent_accounts) : 0;
    if (loose->parent_accounts)
        packed->parent_accounts =
            pack_bytes(packer, loose->parent_accounts, (n_parents + 1) * sizeof(char *));
    struct request *end = packed->requests + packed->n_requests;
    for (struct request *request = packed->requests; request < end; request++) {
        request->parts =
            pack_bytes(packer, request->parts, request->n_parts * part_bytes(n_resources));
        point_at_amounts(request, n_resources);
    }
    for (struct request *request = packed->requests; request < end; request++) {
        pack_text(packer, &request->class_name);
        pack_text(packer, &request->reservation);
    }
    for (guint i = 0; i < n_parents; i++)
        pack_text(packer, &packed->parent_accounts[i]);
    char **texts[] = TEXTS_OF(packed);
    for (size_t i = 0; i < G_N_ELEMENTS(texts); i++)
        pack_text(packer, texts[i]);
    return packed;
}

struct submission *submission_pack(struct submission *loose, int n_resources)
{
    struct packer counter = {};
    pack(&counter, loose, n_resources);
    struct submission *packed = pack(&(struct packer){g_malloc(counter.used)}, loose, n_resources);
    packed->is_packed = true;
    packed->user = packed->group = nullptr;
    free_loose_pieces(loose);
    g_free(loose);
    return packed;
}

static struct nodeset *share_set(const struct nodeset *set)
{
    return set ? nodeset_ref(set) : nullptr;
}

void part_copy(struct part *copy, const struct part *part, int n_resources)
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
    /* Other threads may be counting references to it. */
    memcpy(copy, submission, offsetof(struct submission, components));
    copy->user = g_strdup(submission->user);
    copy->group = g_strdup(submission->group);
    char **texts[] = TEXTS_OF(copy);
    for (size_t i = 0; i < G_N_ELEMENTS(texts); i++)
        *texts[i] = g_strdup(*texts[i]);
    copy->parent_accounts = g_strdupv(submission->parent_accounts);
    copy->licences = submission->licences ? g_array_ref(submission->licences) : nullptr;
    for (int i = 0; i < submission->n_requests; i++) {
        const struct request *request = &submission->requests[i];
        requests[i] = *request;
        request_init(&requests[i], request->class_name, request->n_parts, n_resources);
        requests[i].reservation = g_strdup(request->reservation);
        requests[i].rights = nullptr;
        requests[i].islands = request->islands ? g_ptr_array_ref(request->islands) : nullptr;
        for (int part = 0; part < request->n_parts; part++)
            part_copy(&requests[i].parts[part], &request->parts[part], n_resources);
    }
    return copy;
}

struct submission *submission_ref(const struct submission *submission)
{
    struct submission *shared = (struct submission *)submission;
    g_atomic_ref_count_inc(&shared->references);
    return shared;
}

void submission_unref(struct submission *submission)
{
    if (!submission || !g_atomic_ref_count_dec(&submission->references))
        return;
    for (int i = 0; i < submission->n_requests; i++)
        clear_request(&submission->requests[i]);
    g_clear_pointer(&submission->components, g_ptr_array_unref);
    g_clear_pointer(&submission->licences, g_array_unref);
    if (!submission->is_packed)
        free_loose_pieces(submission);
    g_free(submission);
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
    return nullptr;
}

struct job *job_create(uint64_t key, const char *id, const struct submission *submission)
{
    size_t id_bytes = strlen(id) + 1;
    struct job *job = g_malloc0(MAX(offsetof(struct job, id) + id_bytes, sizeof *job));
    g_atomic_ref_count_init(&job->references);
    job->key = key;
    memcpy(job->id, id, id_bytes);
    job->submission = submission_ref(submission);
    return job;
}

struct job *job_ref(const struct job *job)
{
    struct job *shared = (struct job *)job;
    g_atomic_ref_count_inc(&shared->references);
    return shared;
}

void job_unref(struct job *job)
{
    if (!job || !g_atomic_ref_count_dec(&job->references))
        return;
    submission_unref(job->submission);
    booking_unref(job->allocation);
    g_free(job->host_reason);
    g_free(job);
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
