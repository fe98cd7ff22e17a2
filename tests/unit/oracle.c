/* SPDX-License-Identifier: GPL-2.0-or-later */

#include "tests/unit/oracle.h"

#include <stdlib.h>

/* One job's use of one node, or of one licence. */
struct use {
    uint64_t key;
    seconds_t start, end;
    amount_t amounts[8];
};

struct oracle {
    const struct cluster *cluster;
    const struct nodeset *up;
    GPtrArray *uses; /* an array of struct use for each node, then for each licence */
};

struct oracle *oracle_create(const struct cluster *cluster, const struct nodeset *up)
{
    struct oracle *oracle = g_new(struct oracle, 1);
    *oracle =
        (struct oracle){cluster, up, g_ptr_array_new_with_free_func((GDestroyNotify)g_array_unref)};
    for (guint i = 0; i < cluster->n_nodes + cluster->licences->len; i++)
        g_ptr_array_add(oracle->uses, g_array_new(false, false, sizeof(struct use)));
    return oracle;
}

void oracle_destroy(struct oracle *oracle)
{
    g_ptr_array_unref(oracle->uses);
    g_free(oracle);
}

#define USES_FOREACH(array, each) \
    for (const struct use *(each) = (struct use *)(array)->data; \
         (each) != (struct use *)(array)->data + (array)->len; (each)++)

static int licence_row(const struct oracle *oracle, const struct licence *licence)
{
    return oracle->cluster->n_nodes + licences_find(oracle->cluster->licences, licence->name);
}

void oracle_book(struct oracle *oracle, const struct job *job, const struct booking *booking)
{
    struct use use = {job->key, booking->start, booking->end};
    for (int i = 0; i < booking->n_nodes; i++) {
        memcpy(use.amounts, booking_amounts(booking, i), booking->n_resources * sizeof(amount_t));
        g_array_append_val(oracle->uses->pdata[booking->nodes[i]], use);
    }
    for (guint i = 0; i < job->submission->licences->len; i++) {
        const struct licence *licence =
            &g_array_index(job->submission->licences, struct licence, i);
        use.amounts[0] = licence->count;
        g_array_append_val(oracle->uses->pdata[licence_row(oracle, licence)], use);
    }
}

void oracle_unbook(struct oracle *oracle, uint64_t key)
{
    POINTERS_FOREACH (oracle->uses, GArray, uses)
        for (guint i = uses->len; i-- > 0;)
            if (g_array_index(uses, struct use, i).key == key)
                g_array_remove_index_fast(uses, i);
}

static amount_t peak_use(const struct oracle *oracle, int row, int resource, seconds_t start,
                         seconds_t end)
{
    const GArray *uses = oracle->uses->pdata[row];
    amount_t peak = 0;
    USES_FOREACH(uses, rise)
    {
        if (rise->end <= start || rise->start >= end)
            continue;
        seconds_t time = MAX(rise->start, start);
        amount_t sum = 0;
        USES_FOREACH(uses, use)
        sum += use->start <= time && time < use->end ? use->amounts[resource] : 0;
        peak = MAX(peak, sum);
    }
    return peak;
}

static bool has_licences(const struct oracle *oracle, const struct job *job, seconds_t start,
                         seconds_t end)
{
    const struct cluster *cluster = oracle->cluster;
    for (guint i = 0; i < job->submission->licences->len; i++) {
        const struct licence *need = &g_array_index(job->submission->licences, struct licence, i);
        int row = licence_row(oracle, need);
        if (peak_use(oracle, row, 0, start, end) + need->count
            > g_array_index(cluster->licences, struct licence, row - cluster->n_nodes).count)
            return false;
    }
    return true;
}

static amount_t need_of(const struct part *part, const struct node *node, int tasks, int resource)
{
    amount_t procs = part->per_node[RESOURCE_PROCS] + tasks * part->per_task[RESOURCE_PROCS];
    while (procs % node->grain)
        procs++;
    if (resource == RESOURCE_PROCS)
        return part->whole_nodes ? MAX(procs, node->capacity[resource]) : procs;
    return part->per_node[resource] + tasks * part->per_task[resource]
           + (resource == RESOURCE_MEMORY ? procs * part->memory_per_proc : 0);
}

static int tasks_within(const struct cluster *cluster, const struct part *part, int node,
                        const amount_t *amounts)
{
    for (int tasks = 0; tasks < part->max_tasks_per_node; tasks++)
        for (int resource = 0; resource < cluster->n_resources; resource++)
            if (need_of(part, &cluster->nodes[node], tasks + 1, resource) > amounts[resource])
                return tasks;
    return part->max_tasks_per_node;
}

static void find_free(const struct oracle *oracle, int node, seconds_t start, seconds_t end,
                      amount_t *free)
{
    for (int resource = 0; resource < oracle->cluster->n_resources; resource++)
        free[resource] = oracle->cluster->nodes[node].capacity[resource]
                         - peak_use(oracle, node, resource, start, end);
}

static bool may_use(const struct oracle *oracle, const struct request *request,
                    const struct part *part, int node)
{
    return nodeset_has(oracle->up, node)
           && nodeset_has(cluster_find_class(oracle->cluster, request->class_name)->nodes, node)
           && (!part->filter || nodeset_has(part->filter, node));
}

static int descending(const void *a, const void *b)
{
    return *(const int *)b - *(const int *)a;
}

static bool part_fits(const struct oracle *oracle, const struct request *request,
                      const struct part *part, seconds_t start)
{
    int optional[oracle->cluster->n_nodes], n_optional = 0, nodes = 0, tasks = 0;
    for (int node = 0; node < oracle->cluster->n_nodes; node++) {
        amount_t free[oracle->cluster->n_resources];
        int room = 0;
        if (may_use(oracle, request, part, node)) {
            find_free(oracle, node, start, start + request->time_limit, free);
            room = tasks_within(oracle->cluster, part, node, free);
        }
        if (part->required && nodeset_has(part->required, node)) {
            if (!room)
                return false;
            nodes++;
            tasks += room;
        } else if (room) {
            optional[n_optional++] = room;
        }
    }
    qsort(optional, n_optional, sizeof *optional, descending);
    for (int i = 0; i < n_optional && nodes < part->max_nodes; i++, nodes++)
        tasks += optional[i];
    return nodes >= part->min_nodes && tasks >= part->tasks;
}

static int ascending_time(const void *a, const void *b)
{
    return (int)(*(const seconds_t *)a - *(const seconds_t *)b);
}

seconds_t oracle_earliest(const struct oracle *oracle, const struct job *job, seconds_t now)
{
    const struct request *request = job->submission->requests;
    g_autoptr(GArray) times = g_array_new(false, false, sizeof(seconds_t));
    g_array_append_val(times, now);
    POINTERS_FOREACH (oracle->uses, const GArray, uses)
        USES_FOREACH(uses, use)
    g_array_append_val(times, use->end);
    g_array_sort(times, ascending_time);
    for (guint i = 0; i < times->len; i++) {
        seconds_t start = g_array_index(times, seconds_t, i);
        bool fits = start >= now && (!i || start != g_array_index(times, seconds_t, i - 1))
                    && has_licences(oracle, job, start, start + request->time_limit);
        for (int part = 0; fits && part < request->n_parts; part++)
            fits = part_fits(oracle, request, &request->parts[part], start);
        if (fits)
            return start;
    }
    return NEVER;
}

static const char *objection_to_part(const struct oracle *oracle, const struct request *request,
                                     int index, const struct booking *booking)
{
    const struct part *part = &request->parts[index];
    int nodes = 0, tasks = 0, required = 0;
    for (int i = 0; i < booking->n_nodes; i++) {
        int node = booking->nodes[i];
        if (booking->parts[i] != index)
            continue;
        int room = tasks_within(oracle->cluster, part, node, booking_amounts(booking, i));
        if (!room || !may_use(oracle, request, part, node))
            return "it has a node that it cannot use";
        nodes++;
        tasks += room;
        required += part->required && nodeset_has(part->required, node);
    }
    if (nodes < part->min_nodes || nodes > part->max_nodes)
        return "it has the wrong number of nodes";
    if (part->required && required != nodeset_count(part->required))
        return "it lacks a required node";
    return tasks < part->tasks ? "it has room for too few tasks" : nullptr;
}

bool oracle_has_room(const struct oracle *oracle, const struct booking *booking)
{
    for (int i = 0; i < booking->n_nodes; i++) {
        amount_t free[oracle->cluster->n_resources];
        find_free(oracle, booking->nodes[i], booking->start, booking->end, free);
        for (int resource = 0; resource < oracle->cluster->n_resources; resource++)
            if (booking_amounts(booking, i)[resource] > free[resource])
                return false;
    }
    return true;
}

const char *oracle_objection(const struct oracle *oracle, const struct job *job,
                             const struct booking *booking)
{
    const struct request *request = job->submission->requests;
    if (booking->end - booking->start != request->time_limit)
        return "it has the wrong length";
    if (!has_licences(oracle, job, booking->start, booking->end))
        return "it overbooks a licence";
    if (!oracle_has_room(oracle, booking))
        return "it overbooks a node";
    g_autoptr(nodeset_t) seen = nodeset_create(oracle->cluster->n_nodes);
    for (int i = 0; i < booking->n_nodes; i++) {
        if (nodeset_has(seen, booking->nodes[i]))
            return "it has a node twice";
        nodeset_put(seen, booking->nodes[i], true);
    }
    const char *objection = nullptr;
    for (int part = 0; !objection && part < request->n_parts; part++)
        objection = objection_to_part(oracle, request, part, booking);
    return objection;
}
