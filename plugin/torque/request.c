/* SPDX-License-Identifier: GPL-2.0-or-later */

#include "plugin/torque/request.h"

#include <math.h>
#include <string.h>

static amount_t rounded_up(double amount)
{
    return (amount_t)MIN(ceil(amount), AMOUNT_MAX + 1);
}

static void narrow(struct part *part, const struct nodeset *nodes)
{
    if (nodes && part->filter)
        nodeset_intersect(part->filter, nodes);
    else if (nodes)
        part->filter = nodeset_copy(nodes);
}

static void choose_nodes(const struct cluster *cluster, const struct wishes *wishes,
                         const struct lots *lots, struct part *part)
{
    narrow(part, lots->among);
    narrow(part, wishes->every.among);
    if (lots->node >= 0) {
        part->required = nodeset_create(cluster->n_nodes);
        nodeset_put(part->required, lots->node, true);
        narrow(part, part->required);
    }
    if (lots->are_nodes && wishes->match & MATCH_EXACT_PROCS) {
        g_autoptr(nodeset_t) alike = nodeset_create(cluster->n_nodes);
        for (int node = 0; node < cluster->n_nodes; node++)
            nodeset_put(alike, node, cluster->nodes[node].capacity[RESOURCE_PROCS] == lots->procs);
        narrow(part, alike);
    }
    const GString *own = lots->features, *common = wishes->every.features;
    if (own->len || common->len)
        part->features =
            g_strconcat(own->str, own->len && common->len ? "&" : "", common->str, nullptr);
}

static void add_generic(const struct cluster *cluster, const struct lots *lots, amount_t *amounts)
{
    for (int i = 0; i < N_DEVICES; i++)
        if (cluster_find_resource(cluster, devices[i].resource) >= 0)
            amounts[cluster_find_resource(cluster, devices[i].resource)] = lots->devices[i];
    for (guint i = 0; i < lots->generic->len; i++) {
        const struct licence *each = &g_array_index(lots->generic, struct licence, i);
        amount_t *amount = &amounts[cluster_find_resource(cluster, each->name)];
        *amount = MAX(*amount, each->count);
    }
}

static void describe_part(const struct cluster *cluster, const struct wishes *wishes,
                          const struct lots *lots, double all_procs, struct part *part)
{
    bool is_apart = (lots->are_nodes && wishes->match) || wishes->access == ACCESS_SINGLE_TASK;
    int most_per_node = is_apart ? 1 : lots->most_per_node;
    part->tasks = lots->count;
    if (most_per_node) {
        part->max_tasks_per_node = most_per_node;
        part->min_nodes = (lots->count + most_per_node - 1) / most_per_node;
    }
    part->max_nodes = lots->node >= 0 ? part->min_nodes : lots->count;
    part->whole_nodes =
        lots->takes_nodes || wishes->every.takes_nodes || wishes->access >= ACCESS_SINGLE_JOB;
    /* With no processors of its own, a task has all of its node's. */
    part->per_task[RESOURCE_PROCS] = lots->procs;
    int procs = MAX(lots->procs, 1);
    part->per_task[RESOURCE_MEMORY] = rounded_up(
        MAX(lots->memory, MAX(procs * wishes->proc_memory, procs * wishes->memory / all_procs)));
    add_generic(cluster, lots, part->per_task);
    add_generic(cluster, &wishes->every, part->per_node);
    /* gpus=2 may be written both in nodes= and beside it. */
    for (int resource = RESOURCE_FIRST_GENERIC; resource < cluster->n_resources; resource++)
        part->per_node[resource] = MAX(part->per_node[resource] - part->per_task[resource], 0);
    choose_nodes(cluster, wishes, lots, part);
}

static uint32_t company_of(const struct submission *submission, const char *queue,
                           enum sharing_wish sharing)
{
    const char *names[] = {[SHARES_IN_GROUP] = submission->group,
                           [SHARES_IN_ACCOUNT] = submission->account,
                           [SHARES_IN_CLASS] = queue};
    return sharing ? (uint32_t)digest_add(sharing, names[sharing]) | 1 : 0;
}

static void describe_request(const struct cluster *cluster, const struct listed *job,
                             const struct wishes *wishes, struct submission *submission)
{
    struct request *request = submission->requests;
    const struct lots *lots = (const struct lots *)wishes->lots->data;
    const char *queue = listed_text(job, "queue") ? listed_text(job, "queue") : "";
    const struct job_class *job_class = cluster_find_class(cluster, queue);
    request_init(request, queue, (int)wishes->lots->len, cluster->n_resources);
    double procs = 0;
    for (int i = 0; i < request->n_parts; i++)
        procs += (double)lots[i].count * MAX(lots[i].procs, 1);
    for (int i = 0; i < request->n_parts; i++) {
        describe_part(cluster, wishes, &lots[i], procs, &request->parts[i]);
        request->nodes += lots[i].are_nodes ? lots[i].count : 0;
        request->has_features |= request->parts[i].features != nullptr;
    }
    request_add_up(request);
    request->procs = MAX(request->procs, (int64_t)MIN(procs, NEVER));
    request->swap = rounded_up(MAX(wishes->swap, wishes->proc_swap * procs));
    request->disk = rounded_up(wishes->disk);
    request->time_limit = wishes->time_limit;
    request->reservation = g_strdup(wishes->reservation);
    request->host_priority =
        (double)listed_number(job, "Priority") + (job_class ? job_class->priority : 0);
    request->sharing = (struct sharing){company_of(submission, queue, wishes->sharing), 0,
                                        wishes->access == ACCESS_SINGLE_USER};
}

const char *admins_comment(const struct listed *job)
{
    /* Those that Lanai, the server and other schedulers write. */
    static const char *const prefixes[] = {COMMENT_PREFIX, "Job started on", "Not Running",
                                           "job cannot be started", "cannot start job"};
    const char *comment = listed_text(job, "comment");
    for (size_t i = 0; comment && i < G_N_ELEMENTS(prefixes); i++)
        if (!*comment || g_str_has_prefix(comment, prefixes[i]))
            return nullptr;
    return comment;
}

uint64_t submission_digest(const struct listed *job)
{
    static const char *const names[] = {"Job_Name", "Job_Owner",    "euser",     "egroup",
                                        "queue",    "Account_Name", "Rerunable", "interactive",
                                        "qtime",    "Priority",     nullptr};
    uint64_t digest = digest_add(1, admins_comment(job));
    ATTRIBUTES_FOREACH(job, each)
    if (g_strv_contains(names, each->name)
        || (attribute_is_wish(each) && !g_str_has_prefix(each->resource, "task_usage")))
        digest =
            digest_add(digest_add(digest_add(digest, each->name), each->resource), each->value);
    return digest;
}

/* The server writes Job_Owner from the connection. submit_host is only the client's own word. */
static void describe_owner(const struct listed *job, struct submission *submission)
{
    const char *owner = listed_text(job, "Job_Owner"), *user = listed_text(job, "euser"),
               *group = listed_text(job, "egroup"), *account = listed_text(job, "Account_Name");
    owner = owner ? owner : "";
    const char *host = strchr(owner, '@');
    submission->user = user ? g_strdup(user) : g_strndup(owner, strcspn(owner, "@"));
    submission->group = g_strdup(group ? group : "nogroup");
    submission->account = account && *account ? g_strdup(account) : nullptr;
    if (host++)
        submission->host =
            g_strndup(host, g_hostname_is_ip_address(host) ? strlen(host) : strcspn(host, "."));
}

struct submission *submission_describe(const struct inventory *inventory, const struct listed *job,
                                       const struct wishes *wishes)
{
    struct submission *submission = submission_create(1);
    const char *name = listed_text(job, "Job_Name"), *interactive = listed_text(job, "interactive");
    describe_owner(job, submission);
    submission->name = g_strdup(name ? name : "");
    submission->comment = g_strdup(admins_comment(job));
    submission->qos = g_strdup(wishes->qos);
    submission->time = MAX(listed_number(job, "qtime"), 0);
    /* Anyone may write qsub -p 1023, so it only ever lowers a job. */
    submission->nice = MAX(-listed_number(job, "Priority"), 0);
    submission->cannot_suspend = interactive && !strchr("Ff0", *interactive);
    submission->cannot_requeue = !listed_flag(job, "Rerunable") || submission->cannot_suspend;
    submission->licences = wishes->licences->len ? g_array_ref(wishes->licences) : nullptr;
    describe_request(inventory->cluster, job, wishes, submission);
    submission->constraint = g_strdup(submission->requests->parts->features);
    return submission;
}
