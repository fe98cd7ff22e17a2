/* SPDX-License-Identifier: GPL-2.0-or-later */

#include "partitions/layout.h"

#include <string.h>

static void merge_record(GPtrArray *settings, const struct record *record, GPtrArray *features)
{
    if (!record)
        return;
    POINTERS_FOREACH (record->settings, const struct setting, setting) {
        settings_put(settings, setting);
        /* Features add up, so that a later line can name what an earlier one gave. */
        for (guint i = 0; features && setting->key == KEY_FEATURES && i < setting->items->len;
             i++) {
            const struct item *item = &g_array_index(setting->items, struct item, i);
            guint position;
            bool present =
                g_ptr_array_find_with_equal_func(features, item->name, g_str_equal, &position);
            if (present && item->excludes)
                g_ptr_array_remove_index(features, position);
            else if (!present && !item->excludes)
                g_ptr_array_add(features, item->name);
        }
    }
}

static GPtrArray *merge_records(const struct layout *layout, enum scope scope, const char *name,
                                GPtrArray *features)
{
    const struct policy *policy = layout->policy;
    GPtrArray *settings = g_ptr_array_new();
    merge_record(settings, policy_find(policy, scope, DEFAULT_NAME), features);
    for (guint i = 0; i < layout->patterns[scope]->len; i++)
        if (pattern_matches(layout->patterns[scope]->pdata[i], name,
                            features ? (char **)features->pdata : nullptr))
            merge_record(settings, policy->patterns[scope]->pdata[i], features);
    if (scope == SCOPE_NODE && strchr(name, '.')) {
        g_autofree char *short_name = g_strndup(name, strcspn(name, "."));
        merge_record(settings, policy_find(policy, scope, short_name), features);
    }
    merge_record(settings, policy_find(policy, scope, name), features);
    return settings;
}

GPtrArray *layout_settings(const struct layout *layout, enum scope scope, const char *name)
{
    return merge_records(layout, scope, name, nullptr);
}

/* What follows the header in the first feature that starts with it. */
static const char *feature_after(char *const *features, const struct setting *header)
{
    for (; header && *features; features++)
        if (g_str_has_prefix(*features, header->text) && (*features)[strlen(header->text)])
            return *features + strlen(header->text);
    return nullptr;
}

static amount_t adjusted(const struct cluster *cluster, amount_t reported, double written)
{
    return (amount_t)MIN(written, cluster->is_real ? reported : AMOUNT_MAX);
}

static void lay_capacity(struct layout *layout, const struct node *node, struct laid_node *laid)
{
    const struct cluster *cluster = layout->cluster;
    amount_t *capacity = g_memdup2(node->capacity, cluster->n_resources * sizeof(amount_t));
    double max_procs = settings_number(laid->settings, KEY_LIMIT(STAGE_RUNNING, MEASURE_PROCS), 0);
    if (max_procs > 0 && max_procs < capacity[RESOURCE_PROCS])
        capacity[RESOURCE_PROCS] = (amount_t)max_procs / node->grain * node->grain;
    capacity[RESOURCE_MEMORY] =
        adjusted(cluster, capacity[RESOURCE_MEMORY],
                 settings_number(laid->settings, KEY_NODE_MEMORY, capacity[RESOURCE_MEMORY]));
    const struct setting *generic = settings_find(laid->settings, KEY_GENERIC_RESOURCES);
    for (guint i = 0; generic && i < generic->items->len; i++) {
        const struct item *item = &g_array_index(generic->items, struct item, i);
        int resource = cluster_find_resource(cluster, item->name);
        if (resource >= RESOURCE_FIRST_GENERIC)
            capacity[resource] = adjusted(cluster, capacity[resource], item->number);
    }
    laid->capacity = capacity;
    layout->total_procs += capacity[RESOURCE_PROCS];
    layout->total_memory += capacity[RESOURCE_MEMORY];
    layout->total_swap +=
        (int64_t)settings_number(laid->settings, KEY_NODE_SWAP, (double)node->swap);
    layout->total_disk +=
        (int64_t)settings_number(laid->settings, KEY_NODE_DISK, (double)node->disk);
}

/* Returns the name of the node's partition. */
static const char *lay_node(struct layout *layout, int index)
{
    const struct node *node = &layout->cluster->nodes[index];
    const struct setting *const *globals = layout->policy->globals;
    struct laid_node *laid = &layout->nodes[index];
    g_autoptr(GPtrArray) features = g_ptr_array_new_null_terminated(1, nullptr, true);
    for (char **feature = node->features; *feature; feature++)
        g_ptr_array_add(features, *feature);
    laid->settings = merge_records(layout, SCOPE_NODE, node->name, features);
    laid->features = g_strdupv((char **)features->pdata);
    lay_capacity(layout, node, laid);

    const char *megahertz = feature_after(laid->features, globals[KEY_PROC_SPEED_HEADER]);
    laid->proc_speed = settings_number(laid->settings, KEY_PROC_SPEED,
                                       megahertz ? g_ascii_strtod(megahertz, nullptr) : 0);
    laid->speed = settings_number(laid->settings, KEY_SPEED, 1);

    laid->placed_by = settings_find(laid->settings, KEY_PARTITION);
    if (laid->placed_by)
        return laid->placed_by->text;
    const char *partition = feature_after(laid->features, globals[KEY_PARTITION_HEADER]);
    laid->placed_by = partition ? globals[KEY_PARTITION_HEADER] : nullptr;
    return partition ? partition : DEFAULT_NAME;
}

static int add_partition(struct layout *layout, const char *name)
{
    layout->partitions[layout->n_partitions] =
        (struct partition){g_strdup(name), nodeset_create(layout->cluster->n_nodes)};
    return layout->n_partitions++;
}

static void set_licence_count(struct layout *layout, const char *name, double count)
{
    licences_add(layout->licences, name, 0);
    struct licence *licence =
        &g_array_index(layout->licences, struct licence, licences_find(layout->licences, name));
    licence->count = adjusted(layout->cluster, licence->count, count);
}

static void lay_licences(struct layout *layout)
{
    const struct cluster *cluster = layout->cluster;
    layout->licences = licences_create();
    for (guint i = 0; i < cluster->licences->len; i++) {
        const struct licence *licence = &g_array_index(cluster->licences, struct licence, i);
        licences_add(layout->licences, licence->name, licence->count);
    }
    const struct record *global = policy_find(layout->policy, SCOPE_NODE, GLOBAL_NODE);
    const struct setting *floating =
        global ? settings_find(global->settings, KEY_GENERIC_RESOURCES) : nullptr;
    for (guint i = 0; floating && i < floating->items->len; i++) {
        const struct item *item = &g_array_index(floating->items, struct item, i);
        set_licence_count(layout, item->name, item->number);
    }
    POINTERS_FOREACH (layout->policy->records[SCOPE_LICENCE], const struct record, record)
        if (settings_find(record->settings, KEY_LICENCE_COUNT))
            set_licence_count(layout, record->name,
                              settings_number(record->settings, KEY_LICENCE_COUNT, 0));
}

struct layout *layout_create(const struct policy *policy, const struct cluster *cluster)
{
    struct layout *layout = g_atomic_rc_box_new0(struct layout);
    layout->policy = policy_ref(policy);
    layout->cluster = cluster_ref(cluster);
    for (enum scope scope = 0; scope < N_SCOPES; scope++) {
        layout->patterns[scope] = g_ptr_array_new_with_free_func((GDestroyNotify)pattern_destroy);
        POINTERS_FOREACH (policy->patterns[scope], const struct record, record)
            g_ptr_array_add(layout->patterns[scope], pattern_compile(record->name, scope, nullptr));
    }
    layout->nodes = g_new0(struct laid_node, cluster->n_nodes);
    layout->partitions = g_new(struct partition, cluster->n_nodes + 1);
    add_partition(layout, DEFAULT_NAME);
    for (int node = 0; node < cluster->n_nodes; node++) {
        const char *name = lay_node(layout, node);
        int partition = layout_find_partition(layout, name);
        layout->nodes[node].partition = partition < 0 ? add_partition(layout, name) : partition;
        nodeset_put(layout->partitions[layout->nodes[node].partition].nodes, node, true);
    }
    lay_licences(layout);
    return layout;
}

static void clear_layout(void *data)
{
    struct layout *layout = data;
    for (int i = 0; i < layout->cluster->n_nodes; i++) {
        g_ptr_array_unref(layout->nodes[i].settings);
        g_strfreev(layout->nodes[i].features);
        g_free(layout->nodes[i].capacity);
    }
    for (int i = 0; i < layout->n_partitions; i++) {
        g_free(layout->partitions[i].name);
        nodeset_unref(layout->partitions[i].nodes);
    }
    for (int scope = 0; scope < N_SCOPES; scope++)
        g_ptr_array_unref(layout->patterns[scope]);
    g_free(layout->nodes);
    g_free(layout->partitions);
    g_array_unref(layout->licences);
    policy_unref(layout->policy);
    cluster_unref(layout->cluster);
}

struct layout *layout_ref(const struct layout *layout)
{
    return g_atomic_rc_box_acquire((void *)layout);
}

void layout_unref(struct layout *layout)
{
    if (layout)
        g_atomic_rc_box_release_full(layout, clear_layout);
}

const struct setting *layout_partition_setting(const struct layout *layout, int partition,
                                               enum key key)
{
    g_autoptr(GPtrArray) settings =
        layout_settings(layout, SCOPE_PARTITION, layout->partitions[partition].name);
    const struct setting *own = settings_find(settings, key);
    return own ? own : layout->policy->globals[key];
}

int layout_find_partition(const struct layout *layout, const char *name)
{
    for (int i = layout->n_partitions - 1; i >= 0; i--)
        if (!g_ascii_strcasecmp(layout->partitions[i].name, name))
            return i;
    return -1;
}

struct nodeset *layout_match(const struct layout *layout, const struct pattern *pattern)
{
    struct nodeset *nodes = nodeset_create(layout->cluster->n_nodes);
    for (int i = 0; i < nodes->size; i++)
        nodeset_put(
            nodes, i,
            pattern_matches(pattern, layout->cluster->nodes[i].name, layout->nodes[i].features));
    return nodes;
}

static bool has_feature(const struct layout *layout, int node, const char *feature)
{
    return g_strv_contains((const char *const *)layout->nodes[node].features, feature);
}

/* Reads up to the end of the text or of the enclosing bracket. Counts, as in "a*2", are dropped. */
static struct nodeset *match_group(const struct layout *layout, const char **cursor, int depth)
{
    enum { MAX_DEPTH = 8 };
    struct nodeset *nodes = nodeset_create_full(layout->cluster->n_nodes);
    for (char join = '&'; join && join != ')' && join != ']';) {
        g_autoptr(nodeset_t) operand = nullptr;
        if ((**cursor == '(' || **cursor == '[') && depth < MAX_DEPTH) {
            ++*cursor;
            operand = match_group(layout, cursor, depth + 1);
        } else {
            g_autofree char *feature = g_strndup(*cursor, strcspn(*cursor, "&|,)]*"));
            operand = nodeset_create(nodes->size);
            for (int i = 0; i < nodes->size; i++)
                nodeset_put(operand, i, has_feature(layout, i, feature));
        }
        (join == '|' ? nodeset_unite : nodeset_intersect)(nodes, operand);
        *cursor += strcspn(*cursor, "&|,)]");
        join = **cursor;
        *cursor += join != '\0';
    }
    return nodes;
}

struct nodeset *layout_match_features(const struct layout *layout, const char *expression)
{
    return match_group(layout, &expression, 0);
}

void layout_require_features(const struct layout *layout, const struct setting *features,
                             struct nodeset *nodes)
{
    for (guint i = 0; features && i < features->items->len; i++)
        NODESET_FOREACH (nodes, node)
            nodeset_put(
                nodes, node,
                has_feature(layout, node, g_array_index(features->items, struct item, i).name));
}
