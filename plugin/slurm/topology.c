/* SPDX-License-Identifier: GPL-2.0-or-later */

/* Slurm's switches. Only a node's address, such as "top.rack3.n17", is to be had in every release.
 */
#include "partitions/hostrange.h"
#include "plugin/slurm/adapter.h"

/* The switches above the node, from the top down; each is a host list, or is empty. */
static char **path_of(const char *node)
{
    char *address = nullptr, *pattern = nullptr;
    topology_g_get_node_addr((char *)node, &address, &pattern);
    int n_levels = 0;
    for (const char *dot = pattern; dot && (dot = strchr(dot, '.')); dot++)
        n_levels++;
    char **path = g_strsplit(n_levels ? address : "", ".", n_levels + 1);
    if (g_strv_length(path) > (guint)n_levels)
        g_clear_pointer(&path[n_levels], g_free);
    /* A job can span blocks, but not trees. */
    if (path[0] && !g_str_has_prefix(pattern, "switch")) {
        char **under_one_top = g_new0(char *, n_levels + 2);
        under_one_top[0] = g_strdup("all");
        memcpy(under_one_top + 1, path, g_strv_length(path) * sizeof *path);
        g_free(path);
        path = under_one_top;
    }
    xfree(address);
    xfree(pattern);
    return path;
}

static int number_of(GHashTable *numbers, int level, const char *name)
{
    g_autofree char *key = g_strdup_printf("%d %s", level, name);
    if (!g_hash_table_contains(numbers, key))
        g_hash_table_insert(numbers, g_strdup(key), GUINT_TO_POINTER(g_hash_table_size(numbers)));
    return GPOINTER_TO_INT(g_hash_table_lookup(numbers, key));
}

static void join_tops(GHashTable *tops, const char *names, int node, int n_nodes)
{
    g_auto(GStrv) each = hostrange_expand(*names ? names : "none", nullptr);
    for (char **name = each; name && *name; name++) {
        struct nodeset *nodes = g_hash_table_lookup(tops, *name);
        if (!nodes)
            g_hash_table_insert(tops, g_strdup(*name), nodes = nodeset_create(n_nodes));
        nodeset_put(nodes, node, true);
    }
}

static int compare_first_nodes(const void *a, const void *b)
{
    return nodeset_next(*(struct nodeset *const *)a, 0)
           - nodeset_next(*(struct nodeset *const *)b, 0);
}

/* The nodes of each top switch, each set once; null if one has them all. */
static GPtrArray *fabrics_of(GHashTable *tops)
{
    g_autoptr(GPtrArray) fabrics = nodesets_create();
    GHashTableIter iterator;
    g_hash_table_iter_init(&iterator, tops);
    for (struct nodeset *nodes; g_hash_table_iter_next(&iterator, nullptr, (void **)&nodes);) {
        if (nodeset_count(nodes) == nodes->size)
            return nullptr;
        if (!g_ptr_array_find_with_equal_func(fabrics, nodes, nodeset_equal, nullptr))
            g_ptr_array_add(fabrics, nodeset_ref(nodes));
    }
    g_ptr_array_sort(fabrics, compare_first_nodes);
    return fabrics->len ? g_steal_pointer(&fabrics) : nullptr;
}

void topology_describe(struct adapter *adapter)
{
    struct cluster *cluster = adapter->cluster;
    g_autoptr(GPtrArray) paths = g_ptr_array_new_with_free_func((GDestroyNotify)g_strfreev);
    for (int node = 0; node < cluster->n_nodes; node++) {
        g_ptr_array_add(paths, path_of(cluster->nodes[node].name));
        cluster->n_levels = MAX(cluster->n_levels, (int)g_strv_length(paths->pdata[node]));
    }
    g_autoptr(GHashTable) numbers = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, nullptr);
    g_autoptr(GHashTable) tops =
        g_hash_table_new_full(g_str_hash, g_str_equal, g_free, (GDestroyNotify)nodeset_unref);
    for (int node = 0; cluster->n_levels && node < cluster->n_nodes; node++) {
        char **path = paths->pdata[node];
        int length = (int)g_strv_length(path);
        const char *name = "";
        cluster->nodes[node].switches = g_new(int, cluster->n_levels);
        for (int level = 0; level < cluster->n_levels; level++) {
            /* A lower tree's top stands in for the levels that it lacks. */
            name = level < length && *path[length - 1 - level] ? path[length - 1 - level] : name;
            cluster->nodes[node].switches[level] = number_of(numbers, level, name);
        }
        join_tops(tops, name, node, cluster->n_nodes);
    }
    cluster->n_switches = (int)g_hash_table_size(numbers);
    adapter->fabrics = fabrics_of(tops);
}
