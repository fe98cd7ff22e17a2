/* SPDX-License-Identifier: GPL-2.0-or-later */

#include "model/cluster.h"

#include <string.h>

static void clear_class(void *data)
{
    struct job_class *job_class = data;
    g_free(job_class->name);
    nodeset_unref(job_class->nodes);
}

static void clear_licence(void *data)
{
    g_free(((struct licence *)data)->name);
}

GArray *licences_create(void)
{
    GArray *licences = g_array_new(false, false, sizeof(struct licence));
    g_array_set_clear_func(licences, clear_licence);
    return licences;
}

int licences_find(const GArray *licences, const char *name)
{
    for (guint i = 0; i < licences->len; i++)
        if (!g_ascii_strcasecmp(g_array_index(licences, struct licence, i).name, name))
            return (int)i;
    return -1;
}

void licences_add(GArray *licences, const char *name, amount_t count)
{
    int index = licences_find(licences, name);
    if (index < 0) {
        index = (int)licences->len;
        g_array_append_vals(licences, &(struct licence){g_strdup(name), 0}, 1);
    }
    struct licence *licence = &g_array_index(licences, struct licence, index);
    licence->count = (amount_t)MIN((int64_t)licence->count + count, AMOUNT_MAX);
}

static void init_job_caps(struct setting *caps)
{
    enum key key = KEY_LIMIT(STAGE_RUNNING, MEASURE_JOBS);
    caps[CAP_ON_ALL] = (struct setting){key, "max_running", .per = SCOPE_GLOBAL};
    caps[CAP_PER_USER] = (struct setting){key, "max_user_run", .per = SCOPE_USER};
    caps[CAP_PER_GROUP] = (struct setting){key, "max_group_run", .per = SCOPE_GROUP};
}

static bool has_a_cap(const struct setting *caps)
{
    return caps[CAP_ON_ALL].number || caps[CAP_PER_USER].number || caps[CAP_PER_GROUP].number;
}

bool cluster_caps_jobs(const struct cluster *cluster)
{
    bool found = has_a_cap(cluster->job_caps);
    for (guint i = 0; i < cluster->classes->len; i++)
        found |= has_a_cap(g_array_index(cluster->classes, struct job_class, i).job_caps);
    return found;
}

struct cluster *cluster_create(int n_nodes, const char *const *generic)
{
    struct cluster *cluster = g_atomic_rc_box_new0(struct cluster);
    g_autoptr(GStrvBuilder) names = g_strv_builder_new();
    g_strv_builder_add_many(names, "procs", "mem", nullptr);
    if (generic)
        g_strv_builder_addv(names, (const char **)generic);
    cluster->resources = g_strv_builder_end(names);
    cluster->n_resources = (int)g_strv_length(cluster->resources);
    cluster->n_nodes = n_nodes;
    cluster->nodes = g_new0(struct node, n_nodes);
    cluster->classes = g_array_new(false, false, sizeof(struct job_class));
    g_array_set_clear_func(cluster->classes, clear_class);
    cluster->licences = licences_create();
    init_job_caps(cluster->job_caps);
    cluster->node_by_name = g_hash_table_new(g_str_hash, g_str_equal);
    return cluster;
}

struct node *cluster_define_node(struct cluster *cluster, int index, const char *name,
                                 const char *features)
{
    struct node *node = &cluster->nodes[index];
    node->name = g_strdup(name);
    node->features = g_strsplit(features ? features : "", ",", -1);
    node->capacity = g_new0(amount_t, cluster->n_resources);
    node->grain = 1;
    g_hash_table_insert(cluster->node_by_name, node->name, node);
    return node;
}

struct job_class *cluster_add_class(struct cluster *cluster, const char *name,
                                    struct nodeset *nodes, int job_factor, int tier)
{
    struct job_class job_class = {g_strdup(name), nodes, job_factor == 1 ? 0 : job_factor, tier};
    init_job_caps(job_class.job_caps);
    g_array_append_val(cluster->classes, job_class);
    return &g_array_index(cluster->classes, struct job_class, cluster->classes->len - 1);
}

static void clear_cluster(void *data)
{
    struct cluster *cluster = data;
    for (int i = 0; i < cluster->n_nodes; i++) {
        g_free(cluster->nodes[i].name);
        g_free(cluster->nodes[i].host_name);
        g_strfreev(cluster->nodes[i].features);
        g_free(cluster->nodes[i].capacity);
        g_free(cluster->nodes[i].switches);
    }
    g_free(cluster->nodes);
    g_strfreev(cluster->resources);
    g_array_unref(cluster->classes);
    g_array_unref(cluster->licences);
    g_hash_table_unref(cluster->node_by_name);
}

struct cluster *cluster_ref(const struct cluster *cluster)
{
    return cluster ? g_atomic_rc_box_acquire((void *)cluster) : nullptr;
}

void cluster_unref(struct cluster *cluster)
{
    if (cluster)
        g_atomic_rc_box_release_full(cluster, clear_cluster);
}

int cluster_find_node(const struct cluster *cluster, const char *name)
{
    const struct node *node = g_hash_table_lookup(cluster->node_by_name, name);
    return node ? (int)(node - cluster->nodes) : -1;
}

int cluster_find_resource(const struct cluster *cluster, const char *name)
{
    for (int i = 0; i < cluster->n_resources; i++)
        if (!g_ascii_strcasecmp(cluster->resources[i], name))
            return i;
    return -1;
}

const struct job_class *cluster_find_class(const struct cluster *cluster, const char *name)
{
    for (guint i = 0; i < cluster->classes->len; i++) {
        const struct job_class *job_class = &g_array_index(cluster->classes, struct job_class, i);
        if (!strcmp(job_class->name, name))
            return job_class;
    }
    return nullptr;
}
