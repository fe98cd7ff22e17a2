/* SPDX-License-Identifier: GPL-2.0-or-later */

/* The report's nodes and partitions. */
#include "partitions/access.h"
#include "partitions/hostrange.h"
#include "service/report.h"

/* Nodes and processors: configured, up, and given to jobs. */
void report_put_load(json_object *object, const struct snapshot *snapshot,
                     const struct nodeset *nodes, const int64_t *dedicated)
{
    int64_t counts[2][3] = {};
    NODESET_FOREACH (nodes, node) {
        int64_t busy = dedicated[(size_t)node * snapshot->site->cluster->n_resources],
                procs = snapshot->site->layout->nodes[node].capacity[RESOURCE_PROCS],
                up = nodeset_has(snapshot->up, node) || busy;
        const int64_t own[2][3] = {{1, up, busy > 0}, {procs, up * procs, busy}};
        for (int i = 0; i < 6; i++)
            counts[i / 3][i % 3] += own[i / 3][i % 3];
    }
    for (int kind = 0; kind < 2; kind++) {
        json_object *load = put_object(object, kind ? "procs" : "nodes", json_object_new_object());
        put_integer(load, "configured", counts[kind][0]);
        put_integer(load, "up", counts[kind][1]);
        put_integer(load, "dedicated", counts[kind][2]);
    }
}

static void put_partition_lines(json_object *object, const struct layout *layout,
                                const struct nodeset *nodes)
{
    json_object *lines = put_object(object, "lines", json_object_new_array());
    g_autoptr(nodeset_t) left = nodeset_copy(nodes);
    NODESET_FOREACH (left, first) {
        g_autoptr(nodeset_t) placed = nodeset_create(nodes->size);
        NODESET_FOREACH (left, node)
            nodeset_put(placed, node,
                        layout->nodes[node].placed_by == layout->nodes[first].placed_by);
        nodeset_subtract(left, placed);
        json_object *line = append_object(lines);
        put_own_text(line, "hosts", hostrange_of_set(layout->cluster, placed));
        report_put_source(line, "source", layout->nodes[first].placed_by);
    }
}

static void put_partition_classes(json_object *object, const struct layout *layout,
                                  const struct partition *partition)
{
    json_object *classes = put_object(object, "classes", json_object_new_array());
    g_autoptr(GPtrArray) system = layout_settings(layout, SCOPE_SYSTEM, DEFAULT_NAME);
    for (guint i = 0; i < layout->cluster->classes->len; i++) {
        const struct job_class *job_class =
            &g_array_index(layout->cluster->classes, struct job_class, i);
        g_autoptr(GPtrArray) own = layout_settings(layout, SCOPE_CLASS, job_class->name);
        const struct setting *line = settings_find(own, KEY_PARTITION)
                                         ? settings_find(own, KEY_PARTITION)
                                         : settings_find(own, KEY_PARTITION_LIST);
        struct credential_settings settings = {
            .of = {[SCOPE_CLASS] = own, [SCOPE_SYSTEM] = system}};
        /* A class with no line of its own can still be let in by its users' lists. */
        if (!nodeset_overlaps(job_class->nodes, partition->nodes)
            || (line && access_denies_partition(&settings, partition->name)))
            continue;
        json_object *entry = append_object(classes);
        put_text(entry, "name", job_class->name);
        report_put_source(entry, "source", line);
    }
}

void report_put_partitions(json_object *report, const struct snapshot *snapshot)
{
    g_autofree int64_t *dedicated = situation_dedicated(&snapshot->situation);
    const struct layout *layout = snapshot->site->layout;
    json_object *partitions = put_object(report, "partitions", json_object_new_array());
    for (const struct partition *partition = layout->partitions;
         partition < layout->partitions + layout->n_partitions; partition++) {
        if (nodeset_next(partition->nodes, 0) < 0)
            continue;
        json_object *object = append_object(partitions);
        put_text(object, "name", partition->name);
        put_own_text(object, "hosts", hostrange_of_set(layout->cluster, partition->nodes));
        report_put_load(object, snapshot, partition->nodes, dedicated);
        put_partition_lines(object, layout, partition->nodes);
        put_partition_classes(object, layout, partition);
    }
}

static void put_resources(json_object *object, const struct layout *layout, int node,
                          const int64_t *dedicated)
{
    json_object *resources = put_object(object, "resources", json_object_new_object());
    for (int resource = 0; resource < layout->cluster->n_resources; resource++) {
        if (resource >= RESOURCE_FIRST_GENERIC && !layout->nodes[node].capacity[resource])
            continue;
        json_object *pair = json_object_new_object();
        put_integer(pair, "configured", layout->nodes[node].capacity[resource]);
        put_integer(pair, "dedicated", dedicated[resource]);
        json_object_object_add(resources, layout->cluster->resources[resource], pair);
    }
}

static void put_condition(json_object *object, const struct snapshot *snapshot, int node,
                          const int64_t *dedicated)
{
    const struct layout *layout = snapshot->site->layout;
    const struct cluster *cluster = layout->cluster;
    const struct node_history *past = &snapshot->history->nodes[node];
    const char *state =
        node_state_word(nodeset_has(snapshot->up, node), past->is_drained,
                        dedicated[RESOURCE_PROCS], layout->nodes[node].capacity[RESOURCE_PROCS]);
    put_text(object, "state", state);
    put_integer(object, "since", g_strcmp0(state, past->state) ? snapshot->now : past->since);
    put_text(object, "note", past->note);
    put_resources(object, layout, node, dedicated);
    put_integer(object, "disk", cluster->nodes[node].disk);
    put_integer(object, "swap", cluster->nodes[node].swap);
    put_number(object, "load", snapshot->situation.loads[node]);
    put_number(object, "speed", layout->nodes[node].speed);
    put_integer(object, "watched_seconds", past->watched);
    put_integer(object, "up_seconds", past->up);
    put_integer(object, "busy_seconds", past->busy);
    put_integer(object, "reservations",
                snapshot->site->posts[node] ? snapshot->site->posts[node]->len : 0);
    g_autoptr(GString) classes = g_string_new(nullptr);
    for (guint i = 0; i < cluster->classes->len; i++) {
        const struct job_class *job_class = &g_array_index(cluster->classes, struct job_class, i);
        if (nodeset_has(job_class->nodes, node))
            g_string_append(g_string_append(classes, classes->len ? "," : ""), job_class->name);
    }
    put_text(object, "classes", classes->str);
}

void report_put_nodes(json_object *report, const struct layout *layout,
                      const struct snapshot *snapshot, const char *only)
{
    json_object *nodes = put_object(report, "nodes", json_object_new_array());
    g_autofree int64_t *dedicated = snapshot ? situation_dedicated(&snapshot->situation) : nullptr;
    for (int node = 0; node < layout->cluster->n_nodes; node++) {
        if (only && !g_str_equal(only, layout->cluster->nodes[node].name))
            continue;
        json_object *object = append_object(nodes);
        put_text(object, "name", layout->cluster->nodes[node].name);
        put_own_text(object, "features", g_strjoinv(",", layout->nodes[node].features));
        put_text(object, "partition", layout->partitions[layout->nodes[node].partition].name);
        if (snapshot)
            put_condition(object, snapshot, node,
                          dedicated + (size_t)node * layout->cluster->n_resources);
    }
}
