/* SPDX-License-Identifier: GPL-2.0-or-later */

#include "simulator/world.h"

#include <string.h>

#include "model/text.h"

static struct world *create_world(const struct policy *policy, GStrvBuilder *node_resources)
{
    struct world *world = g_new0(struct world, 1);
    world->statuses = g_array_new(false, true, sizeof(struct node_status));
    world->floating = licences_create();
    POINTERS_FOREACH (policy->records[SCOPE_NODE], const struct record, record) {
        const struct setting *generic = settings_find(record->settings, KEY_GENERIC_RESOURCES);
        world->tracks_memory |= node_resources && settings_find(record->settings, KEY_NODE_MEMORY);
        for (guint i = 0; generic && i < generic->items->len; i++) {
            const char *name = g_array_index(generic->items, struct item, i).name;
            if (!g_ascii_strcasecmp(record->name, GLOBAL_NODE))
                licences_add(world->floating, name, 0);
            else if (node_resources)
                g_strv_builder_add(node_resources, name);
        }
    }
    POINTERS_FOREACH (policy->records[SCOPE_LICENCE], const struct record, record)
        if (settings_find(record->settings, KEY_LICENCE_COUNT))
            licences_add(world->floating, record->name, 0);
    return world;
}

struct world *world_from_conf(const struct slurmconf *conf, const struct policy *policy,
                              GError **error)
{
    g_autoptr(GStrvBuilder) builder = g_strv_builder_new();
    g_autoptr(world_t) world = create_world(policy, builder);
    g_auto(GStrv) node_resources = g_strv_builder_end(builder);
    if (!(world->cluster =
              slurmconf_cluster(conf, (const char *const *)node_resources, world->statuses, error)))
        return nullptr;
    world->default_class = g_strdup(slurmconf_default_class(conf));
    for (int node = 0; node < world->cluster->n_nodes; node++) {
        world->tracks_memory |= world->cluster->nodes[node].capacity[RESOURCE_MEMORY] > 0;
        world->procs += world->cluster->nodes[node].capacity[RESOURCE_PROCS];
    }
    return g_steal_pointer(&world);
}

struct world *world_from_procs(int procs, const struct policy *policy)
{
    struct world *world = create_world(policy, nullptr);
    world->cluster = cluster_create(1, nullptr);
    world->cluster->is_pool = true;
    world->procs =
        cluster_define_node(world->cluster, 0, "pool", nullptr)->capacity[RESOURCE_PROCS] = procs;
    g_array_set_size(world->statuses, 1);
    return world;
}

void world_destroy(struct world *world)
{
    if (!world)
        return;
    cluster_unref(world->cluster);
    g_array_unref(world->statuses);
    g_array_unref(world->floating);
    g_free(world->default_class);
    g_free(world);
}

/* Returns false if the job needs a generic resource that no node has. */
static bool describe_part(const struct world *world, const struct logged_job *job,
                          struct part *part)
{
    part->tasks = (int)job->procs;
    part->per_task[RESOURCE_PROCS] = 1;
    if (world->cluster->is_pool) {
        part->max_nodes = 1;
        return true;
    }
    part->features = g_strdup(job->features);
    if (job->nodes)
        part->min_nodes = part->max_nodes = (int)MIN(job->nodes, job->procs);
    if (world->tracks_memory)
        (job->nodes ? part->per_node : part->per_task)[RESOURCE_MEMORY] = (amount_t)MIN(
            job->memory / (double)(job->nodes ? part->min_nodes : job->procs), AMOUNT_MAX);
    for (guint i = 0; i < job->generic->len; i++) {
        const struct licence *asked = &g_array_index(job->generic, struct licence, i);
        g_autofree char *untyped = g_strndup(asked->name, strcspn(asked->name, ":"));
        int resource = cluster_find_resource(world->cluster, asked->name),
            kind = cluster_find_resource(world->cluster, untyped);
        if (licences_find(world->floating, asked->name) >= 0)
            continue;
        if (resource < 0)
            return false;
        /* With no count of nodes, its devices are all on one. */
        part->max_nodes = part->min_nodes;
        part->per_node[resource] =
            MAX(part->per_node[resource], (asked->count + part->min_nodes - 1) / part->min_nodes);
        if (kind >= 0)
            part->per_node[kind] = MAX(part->per_node[kind], part->per_node[resource]);
    }
    return true;
}

static void add_licences(const struct world *world, const GArray *asked, bool only_floating,
                         struct submission *submission)
{
    for (guint i = 0; i < asked->len; i++) {
        const struct licence *licence = &g_array_index(asked, struct licence, i);
        if (only_floating && licences_find(world->floating, licence->name) < 0)
            continue;
        if (!submission->licences)
            submission->licences = licences_create();
        licences_add(submission->licences, licence->name, licence->count);
    }
}

static bool describe_request(const struct world *world, const struct logged_job *job,
                             const char *class_name, struct request *request)
{
    const struct job_class *job_class = cluster_find_class(world->cluster, class_name);
    request_init(request, class_name, 1, world->cluster->n_resources);
    request->reservation =
        job->reservation ? g_strdup(job->reservation) : comment_value(job->comment, "advres");
    request->tier = job_class ? job_class->tier : 1;
    request->has_features = job->features != nullptr;
    request->time_limit = job->time_limit;
    request->procs = job->procs;
    request->nodes = job->nodes;
    request->memory = (int64_t)MIN(job->memory, 1e15);
    request->swap = (int64_t)MIN(job->swap, 1e15);
    request->disk = (int64_t)MIN(job->disk, 1e15);
    return describe_part(world, job, request->parts);
}

struct submission *world_submit(const struct world *world, const struct logged_job *job,
                                const char **problem)
{
    const char *class_name = job->class_name        ? job->class_name
                             : world->default_class ? world->default_class
                                                    : DEFAULT_NAME;
    g_auto(GStrv) classes = class_name[strspn(class_name, ",")] && strchr(class_name, ',')
                                ? text_words(class_name, ",")
                                : nullptr;
    g_autoptr(submission_t) submission =
        submission_create(classes ? (int)g_strv_length(classes) : 1);
    *problem =
        MAX(job->procs, job->procs_given) > world->procs ? "it is wider than the machine" : nullptr;
    for (int i = 0; i < submission->n_requests; i++)
        if (!describe_request(world, job, classes ? classes[i] : class_name,
                              &submission->requests[i]))
            *problem = "it needs a generic resource that the cluster does not have";
    submission->name = g_strdup(job->name);
    submission->user = g_strdup(job->user ? job->user : "nobody");
    submission->group = g_strdup(job->group ? job->group : "nogroup");
    submission->account = g_strdup(job->account);
    submission->qos = g_strdup(job->qos);
    submission->host = g_strdup(job->host);
    submission->wckey = g_strdup(job->wckey);
    submission->comment = g_strdup(job->comment);
    submission->constraint = g_strdup(job->features);
    submission->cannot_requeue = job->cannot_requeue;
    submission->cannot_suspend = job->cannot_suspend;
    /* The job ran, so its QOS was allowed; "normal" is the one that slurmdbd gives unasked. */
    submission->qos_origin = !g_strcmp0(job->qos, "normal") ? QOS_HOST_DEFAULT : QOS_GRANTED;
    submission->time = job->submit;
    if (job->cpu_seconds >= 0)
        submission->efficiency = job->cpu_seconds / (double)job->procs / (double)job->run_time;
    add_licences(world, job->licences, world->cluster->is_pool, submission);
    add_licences(world, job->generic, true, submission);
    return *problem ? nullptr : g_steal_pointer(&submission);
}
