/* SPDX-License-Identifier: GPL-2.0-or-later */

/* The cluster that a slurm.conf describes. */
#include <string.h>

#include "partitions/hostrange.h"
#include "simulator/slurmconf.h"

enum { MAX_KINDS = 1000 }; /* of generic resource; every node has a count of each */

/* Once `*error` is set, further calls leave it alone. */
static double get_number(GHashTable *line, const char *name, double otherwise, GError **error)
{
    double number;
    const char *text = slurmconf_value(line, name, nullptr);
    if (!text)
        return otherwise;
    if (number_parse(text, &number, nullptr) && number >= 0)
        return MIN(number, AMOUNT_MAX);
    if (!*error)
        fail(error, "%s=%s is not a number", name, text);
    return otherwise;
}

/* "gpu:a100:2,fpga" gives gpu 2, gpu:a100 2 and fpga 1. Licences are written the same way. */
static GArray *read_counts(const char *text)
{
    GArray *counts = licences_create();
    g_auto(GStrv) entries = split_items(text);
    for (char **entry = entries; *entry; entry++) {
        (*entry)[strcspn(*entry, "(")] = '\0';
        g_auto(GStrv) fields = g_strsplit(*entry, ":", -1);
        guint n_fields = g_strv_length(fields);
        bool has_count = n_fields > 1 && g_ascii_isdigit(fields[n_fields - 1][0]);
        amount_t count =
            has_count ? (amount_t)MIN(g_ascii_strtod(fields[n_fields - 1], nullptr), AMOUNT_MAX)
                      : 1;
        g_autofree char *typed =
            n_fields - has_count > 1 ? g_strconcat(fields[0], ":", fields[1], nullptr) : nullptr;
        if (n_fields)
            licences_add(counts, fields[0], count);
        if (typed)
            licences_add(counts, typed, count);
    }
    return counts;
}

static struct node_status describe_node(struct cluster *cluster, int index, const char *name,
                                        GHashTable *line, GError **error)
{
    struct node *node = cluster_define_node(
        cluster, index, name,
        slurmconf_value(line, "features", slurmconf_value(line, "feature", nullptr)));
    double sockets = get_number(line, "sockets",
                                get_number(line, "boards", 1, error)
                                    * get_number(line, "socketsperboard", 1, error),
                                error);
    double threads = sockets * get_number(line, "corespersocket", 1, error)
                     * get_number(line, "threadspercore", 1, error);
    node->capacity[RESOURCE_PROCS] = (amount_t)get_number(
        line, "cpus", get_number(line, "procs", MIN(threads, AMOUNT_MAX), error), error);
    node->capacity[RESOURCE_MEMORY] = (amount_t)get_number(line, "realmemory", 0, error);
    node->disk = (int64_t)get_number(line, "tmpdisk", 0, error);
    node->weight = (uint32_t)get_number(line, "weight", 1, error);
    g_autoptr(GArray) generic = read_counts(slurmconf_value(line, "gres", ""));
    for (guint i = 0; i < generic->len; i++) {
        const struct licence *count = &g_array_index(generic, struct licence, i);
        node->capacity[cluster_find_resource(cluster, count->name)] = count->count;
    }
    const char *state = slurmconf_value(line, "state", "");
    bool is_down = !g_ascii_strcasecmp(state, "DOWN") || !g_ascii_strcasecmp(state, "DRAIN");
    return (struct node_status){is_down ? NODE_DOWN : NODE_UP,
                                get_number(line, "cpuload", 0, error)};
}

static bool add_listed(const struct slurmconf *conf, const struct cluster *cluster,
                       const char *list, struct nodeset *nodes, GError **error)
{
    g_auto(GStrv) names = hostrange_expand(list, error);
    for (char **name = names; name && *name; name++) {
        GHashTable *set = nullptr;
        for (guint i = 0; conf && i < conf->nodesets->len; i++)
            set = strcmp(slurmconf_value(conf->nodesets->pdata[i], "nodeset", ""), *name)
                      ? set
                      : conf->nodesets->pdata[i];
        int node = cluster_find_node(cluster, *name);
        bool all = !g_ascii_strcasecmp(*name, "ALL");
        for (int i = 0; (all || set) && i < cluster->n_nodes; i++)
            if (all
                || g_strv_contains((const char *const *)cluster->nodes[i].features,
                                   slurmconf_value(set, "feature", "")))
                nodeset_put(nodes, i, true);
        if (node >= 0)
            nodeset_put(nodes, node, true);
        else if (set ? !add_listed(nullptr, cluster, slurmconf_value(set, "nodes", ""), nodes,
                                   error)
                     : !all)
            return set ? false
                       : fail(error, "%s is in a partition, but on no NodeName line", *name);
    }
    return names != nullptr;
}

static char **generic_names(const struct slurmconf *conf, const char *const *more, GError **error)
{
    g_autoptr(GArray) all = licences_create();
    POINTERS_FOREACH (conf->nodes, GHashTable, line) {
        g_autoptr(GArray) counts = read_counts(slurmconf_value(line, "gres", ""));
        for (guint i = 0; i < counts->len; i++)
            licences_add(all, g_array_index(counts, struct licence, i).name, 0);
        if (all->len > MAX_KINDS) {
            fail(error, "it has more than the limit of %d kinds of Gres", MAX_KINDS);
            return nullptr;
        }
    }
    for (; more && *more; more++)
        licences_add(all, *more, 0);
    char **names = g_new0(char *, all->len + 1);
    for (guint i = 0; i < all->len; i++)
        names[i] = g_strdup(g_array_index(all, struct licence, i).name);
    return names;
}

static int count_nodes(const struct slurmconf *conf, GError **error)
{
    int total = 0;
    POINTERS_FOREACH (conf->nodes, GHashTable, line) {
        int count = hostrange_count(slurmconf_value(line, "nodename", ""), error);
        if (count < 0)
            return -1;
        if ((total += count) > MAX_EXPANDED_NAMES) {
            fail(error, "it has more than the limit of %d nodes", MAX_EXPANDED_NAMES);
            return -1;
        }
    }
    return total;
}

static struct cluster *build_cluster(const struct slurmconf *conf, const char *const *more_generic,
                                     GArray *statuses, GError **error)
{
    int n_nodes = count_nodes(conf, error);
    g_auto(GStrv) generic = n_nodes < 0 ? nullptr : generic_names(conf, more_generic, error);
    if (!generic)
        return nullptr;
    struct cluster *cluster = cluster_create(n_nodes, (const char *const *)generic);
    for (guint line = 0, index = 0; line < conf->nodes->len; line++) {
        g_auto(GStrv) names =
            hostrange_expand(slurmconf_value(conf->nodes->pdata[line], "nodename", ""), nullptr);
        for (char **name = names; *name; name++) {
            if (cluster_find_node(cluster, *name) >= 0 && !*error)
                fail(error, "%s is on two NodeName lines", *name);
            struct node_status status =
                describe_node(cluster, (int)index++, *name, conf->nodes->pdata[line], error);
            if (statuses)
                g_array_append_val(statuses, status);
        }
    }
    POINTERS_FOREACH (conf->partitions, GHashTable, line) {
        struct nodeset *nodes = nodeset_create(n_nodes);
        double both = get_number(line, "priority", 1, error);
        struct job_class *job_class =
            cluster_add_class(cluster, slurmconf_value(line, "partitionname", ""), nodes,
                              (int)get_number(line, "priorityjobfactor", both, error),
                              (int)get_number(line, "prioritytier", both, error));
        job_class->is_default = !g_strcmp0(job_class->name, slurmconf_default_class(conf));
        if (!*error)
            add_listed(conf, cluster, slurmconf_value(line, "nodes", ""), nodes, error);
    }
    g_array_unref(cluster->licences);
    cluster->licences = read_counts(slurmconf_get(conf, "licenses", ""));
    if (!n_nodes && !*error)
        fail(error, "it has no NodeName line");
    return cluster;
}

struct cluster *slurmconf_cluster(const struct slurmconf *conf, const char *const *more_generic,
                                  GArray *statuses, GError **error)
{
    GError *problem = nullptr;
    g_autoptr(cluster_t) cluster = build_cluster(conf, more_generic, statuses, &problem);
    if (problem)
        g_propagate_prefixed_error(error, problem, "%s: ", conf->path);
    return problem ? nullptr : g_steal_pointer(&cluster);
}
