/* SPDX-License-Identifier: GPL-2.0-or-later */

#include "sched/shape.h"

/* How far back an offer looks for the time at which its room came free. */
enum { MAX_STEPS_BACK = 16 };

static int32_t saturated(int64_t amount)
{
    return (int32_t)MIN(amount, AMOUNT_MAX + 1);
}

void shape_amounts(const struct shape *shape, const struct machine *machine, int node, int tasks,
                   int32_t *amounts)
{
    const struct shape_rules *rules = &shape->rules;
    const int32_t *capacity = machine_capacity(machine, node);
    if (machine->stride < LANES)
        unreachable();
    for (int lane = 0; lane < machine->stride; lane++)
        amounts[lane] = saturated(shape->per_node[lane] + (int64_t)tasks * shape->per_task[lane]);
    int32_t procs = MAX(amounts[LANE_PROCS], rules->min_procs), grain = machine->grains[node];
    if (grain > 1)
        procs = (procs + grain - 1) / grain * grain;
    amounts[LANE_MEMORY] =
        saturated(amounts[LANE_MEMORY] + (int64_t)procs * rules->memory_per_proc);
    amounts[LANE_PROCS] = rules->whole_nodes ? MAX(procs, capacity[LANE_PROCS]) : procs;
    if (rules->all_memory)
        amounts[LANE_MEMORY] = capacity[LANE_MEMORY];
}

void shape_need(const struct shape *shape, const struct machine *machine, int node, int tasks,
                int32_t *need)
{
    shape_amounts(shape, machine, node, tasks, need);
    if (shape->rules.keeps_nodes && !shape->sees_only_empty_nodes)
        need[LANE_PROCS] = MAX(need[LANE_PROCS], machine_capacity(machine, node)[LANE_PROCS]);
}

int shape_tasks_within(const struct shape *shape, const struct machine *machine, int node,
                       const int32_t *free)
{
    int32_t need[machine->stride];
    int low = 0, high = MIN(shape->rules.max_tasks_per_node,
                            free[LANE_PROCS] / MAX(shape->per_task[LANE_PROCS], 1));
    /* Processors are usually what runs out, so the first guess is usually right. */
    for (int guess = high; low < high; guess = high - (high - low) / 2) {
        shape_need(shape, machine, node, guess, need);
        if (amounts_cover(free, need, machine->stride))
            low = guess;
        else
            high = guess - 1;
    }
    return low;
}

/* Counts the tasks that fit throughout, and ends the offer where that count would change. */
static void count_tasks(const struct shape *shape, const struct machine *machine,
                        const struct profile *profile, int first, tick_t duration,
                        struct offer *offer)
{
    int32_t least[machine->stride], need[machine->stride];
    memcpy(least, profile_step(profile, first), sizeof least);
    int end = first + 1;
    for (; profile_time(profile, end) < offer->from + duration && end < profile->count; end++)
        for (int lane = LANE_PROCS; lane < machine->stride; lane++)
            least[lane] = MIN(least[lane], profile_step(profile, end)[lane]);
    offer->tasks = shape_tasks_within(shape, machine, offer->node, least);

    shape_need(shape, machine, offer->node, offer->tasks, need);
    offer->until = profile_time(profile, profile_seek(profile, end, need, false)) - duration;
    if (offer->tasks == shape->rules.max_tasks_per_node)
        return;
    shape_need(shape, machine, offer->node, offer->tasks + 1, need);
    while (end > first + 1 && amounts_cover(profile_step(profile, end - 1), need, machine->stride))
        end--;
    offer->until = MIN(offer->until, profile_time(profile, end) - 1);
}

bool shape_offer(const struct shape *shape, const struct machine *machine, int node,
                 const int32_t *need, const struct profile *profile, tick_t from, tick_t duration,
                 bool exactly, struct offer *offer)
{
    int first = profile_find(profile, from), end;
    if (exactly && !amounts_cover(profile_step(profile, first), need, machine->stride))
        return false;
    tick_t start;
    for (;; first = end) {
        first = profile_seek(profile, first, need, true);
        if (first == profile->count)
            return false;
        start = MAX(from, profile_time(profile, first));
        end = profile_seek(profile, first + 1, need, false);
        if (profile_time(profile, end) - start >= duration)
            break;
        if (exactly)
            return false;
    }
    int back = first;
    while (back > 0 && first - back < MAX_STEPS_BACK
           && amounts_cover(profile_step(profile, back - 1), need, machine->stride))
        back--;
    *offer = (struct offer){.node = node,
                            .tasks = 1,
                            .from = start,
                            .until = profile_time(profile, end) - duration,
                            .since = profile_time(profile, back),
                            .order = node,
                            .required =
                                shape->rules.required && nodeset_has(shape->rules.required, node)};
    if (shape->rules.max_tasks_per_node > 1)
        count_tasks(shape, machine, profile, first, duration, offer);
    return true;
}

/* Like nodes, and the tasks that each holds. */
struct lot {
    int nodes, tasks;
};

static int compare_lots(const void *first, const void *second)
{
    return ((const struct lot *)second)->tasks - ((const struct lot *)first)->tasks;
}

/* What the largest `most` of the nodes hold. */
static int64_t most_tasks_in(const struct shape *shape, const struct machine *machine,
                             const struct nodeset *nodes, int most)
{
    g_autoptr(GArray) lots = g_array_new(false, false, sizeof(struct lot));
    KINDS_FOREACH (machine, nodes, node) {
        struct lot lot = {
            nodeset_count_between(nodes, node, machine->kinds[node]),
            shape_tasks_within(shape, machine, node, machine_capacity(machine, node))};
        g_array_append_val(lots, lot);
    }
    if (most < machine->n_nodes)
        g_array_sort(lots, compare_lots);
    int64_t tasks = 0;
    for (guint i = 0; i < lots->len && most > 0; i++) {
        const struct lot *lot = &g_array_index(lots, struct lot, i);
        tasks += (int64_t)MIN(lot->nodes, most) * lot->tasks;
        most -= lot->nodes;
    }
    return tasks;
}

int64_t shape_capacity(const struct shape *shape, const struct machine *machine,
                       const struct nodeset *among)
{
    const struct shape_rules *rules = &shape->rules;
    g_autoptr(nodeset_t) nodes = nodeset_copy(rules->nodes);
    nodeset_intersect(nodes, among);
    if (nodeset_count(nodes) < rules->min_nodes || shape->n_required > rules->max_nodes)
        return 0;
    if (!rules->required)
        return most_tasks_in(shape, machine, nodes, rules->max_nodes);
    if (nodeset_overlaps_except(rules->required, rules->required, nodes))
        return 0;
    nodeset_subtract(nodes, rules->required);
    return most_tasks_in(shape, machine, rules->required, shape->n_required)
           + most_tasks_in(shape, machine, nodes, rules->max_nodes - shape->n_required);
}
