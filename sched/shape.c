/* SPDX-License-Identifier: GPL-2.0-or-later */

#include "sched/shape.h"

#include <stdlib.h>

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
        __builtin_unreachable();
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

static bool is_fixed(const struct offer *offer)
{
    return offer->required | offer->pinned;
}

static int compare_preference(const struct offer *a, const struct offer *b)
{
    if (is_fixed(a) != is_fixed(b))
        return is_fixed(b) - is_fixed(a);
    if (a->affinity != b->affinity)
        return b->affinity - a->affinity;
    if (a->score != b->score)
        return a->score > b->score ? -1 : 1;
    /* The tighter fit in time leaves the longer gap for another job. */
    return a->until != b->until ? a->until - b->until : a->order - b->order;
}

static int compare_size(const void *first, const void *second)
{
    const struct offer *a = first, *b = second;
    return is_fixed(a) == is_fixed(b) && a->tasks != b->tasks ? b->tasks - a->tasks
                                                              : compare_preference(a, b);
}

static int compare_node(const void *a, const void *b)
{
    return ((const struct offer *)a)->node - ((const struct offer *)b)->node;
}

void offers_sort_by_node(struct offer *offers, int count)
{
    if (count > 1)
        qsort(offers, count, sizeof *offers, compare_node);
}

int64_t offers_capacity(const struct shape *shape, struct offer *offers, int count)
{
    const struct shape_rules *rules = &shape->rules;
    if (count > rules->max_nodes)
        qsort(offers, count, sizeof *offers, compare_size);
    int64_t tasks = 0;
    int required = 0;
    for (int i = 0; i < MIN(count, rules->max_nodes); i++) {
        tasks += offers[i].tasks;
        required += offers[i].required;
    }
    return count >= rules->min_nodes && required == shape->n_required ? tasks : 0;
}

int64_t shape_capacity(const struct shape *shape, const struct machine *machine,
                       const struct nodeset *among)
{
    const struct shape_rules *rules = &shape->rules;
    bool takes_all = rules->max_nodes >= machine->n_nodes && !rules->required;
    g_autofree struct offer *offers = takes_all ? NULL : g_new(struct offer, machine->n_nodes);
    int count = 0, kind = -1, tasks = 0;
    int64_t total = 0;
    NODESET_FOREACH (rules->nodes, node) {
        if (!nodeset_has(among, node))
            continue;
        if (kind != machine->kinds[node])
            tasks = shape_tasks_within(shape, machine, node, machine_capacity(machine, node));
        kind = machine->kinds[node];
        if (offers)
            offers[count] = (struct offer){
                node, tasks, .required = rules->required && nodeset_has(rules->required, node)};
        total += tasks;
        count++;
    }
    if (!offers)
        return count >= rules->min_nodes ? total : 0;
    return offers_capacity(shape, offers, count);
}

static void swap(struct offer *a, struct offer *b)
{
    struct offer held = *a;
    *a = *b;
    *b = held;
}

/* The heap grows downwards from `top`, so that what is taken from it gathers at the array's front.
 */
static void sift(struct offer *top, int size, int index)
{
    for (int child; (child = 2 * index + 1) < size; index = child) {
        child += child + 1 < size && compare_preference(top - child - 1, top - child) < 0;
        if (compare_preference(top - child, top - index) >= 0)
            return;
        swap(top - child, top - index);
    }
}

static bool wants(const struct want *want, const struct offer *next, int chosen, int64_t tasks)
{
    const struct shape_rules *rules = &want->shape->rules;
    return (tasks < want->most_tasks || chosen < rules->min_nodes || is_fixed(next))
           && chosen < rules->max_nodes;
}

int offers_choose(const struct want *want, struct offer *offers, int count)
{
    struct offer *top = offers + count - 1;
    for (int index = count / 2 - 1; index >= 0; index--)
        sift(top, count, index);
    int chosen = 0;
    int64_t tasks = 0;
    for (; chosen < count && wants(want, top, chosen, tasks); tasks += offers[chosen++].tasks) {
        swap(top, &offers[chosen]);
        sift(top, count - chosen - 1, 0);
    }
    if (tasks < want->tasks) {
        /* The preferred nodes are too small for the number of nodes allowed. */
        qsort(offers, count, sizeof *offers, compare_size);
        for (chosen = 0, tasks = 0; chosen < count && wants(want, &offers[chosen], chosen, tasks);
             chosen++)
            tasks += offers[chosen].tasks;
    }
    int64_t spare = MIN(tasks, want->most_tasks) - chosen;
    for (int i = 0; i < chosen; i++) {
        offers[i].tasks = 1 + (int)CLAMP(spare, 0, offers[i].tasks - 1);
        spare -= offers[i].tasks - 1;
    }
    offers_sort_by_node(offers, chosen);
    return chosen;
}
