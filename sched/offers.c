/* SPDX-License-Identifier: GPL-2.0-or-later */

#include "sched/offers.h"

#include <stdlib.h>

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

static int compare_size(const struct offer *a, const struct offer *b, const void *)
{
    return is_fixed(a) != is_fixed(b) ? is_fixed(b) - is_fixed(a) : b->tasks - a->tasks;
}

static int compare_size_then_preference(const void *a, const void *b)
{
    int order = compare_size(a, b, nullptr);
    return order ? order : compare_preference(a, b);
}

static int compare_node(const void *a, const void *b)
{
    return ((const struct offer *)a)->node - ((const struct offer *)b)->node;
}

static void swap(struct offer *a, struct offer *b)
{
    struct offer held = *a;
    *a = *b;
    *b = held;
}

static int key_of(const struct offer *offer, const int *keys)
{
    return keys ? keys[offer->node] : offer->node;
}

void offers_sort_by_key(struct offer *offers, int count, const int *keys)
{
    int most = 0;
    for (int i = 0; i < count; i++)
        most = MAX(most, key_of(&offers[i], keys));
    g_autofree int *places = g_new0(int, most + 2);
    g_autofree struct offer *unsorted = g_memdup2(offers, count * sizeof *offers);
    for (int i = 0; i < count; i++)
        places[key_of(&offers[i], keys) + 1]++;
    for (int key = 0; key < most; key++)
        places[key + 1] += places[key];
    for (int i = 0; i < count; i++)
        offers[places[key_of(&unsorted[i], keys)]++] = unsorted[i];
}

void offers_sort_by_node(struct offer *offers, int count)
{
    enum { FEW = 200 };
    if (count > FEW)
        offers_sort_by_key(offers, count, nullptr);
    else if (count > 1)
        qsort(offers, count, sizeof *offers, compare_node);
}

/* A quickselect: those before `low` are taken, and those from `high` on are not. */
int offers_bring_best(struct offer *offers, int count, struct quantity wanted,
                      offer_order_t *compare, const void *context)
{
    int low = 0;
    for (int high = count; low < high && (wanted.tasks > 0 || wanted.nodes > 0);) {
        struct offer pivot = offers[low + (high - low) / 2];
        int equal = low, worse = high;
        int64_t better_tasks = 0, equal_tasks = 0;
        for (int i = low; i < worse;) {
            int order = compare(&offers[i], &pivot, context);
            if (order > 0) {
                swap(&offers[i], &offers[--worse]);
            } else if (order < 0) {
                better_tasks += offers[i].tasks;
                swap(&offers[i++], &offers[equal++]);
            } else {
                equal_tasks += offers[i++].tasks;
            }
        }
        if (better_tasks >= wanted.tasks && equal - low >= wanted.nodes) {
            high = equal;
            continue;
        }
        wanted.tasks -= better_tasks + equal_tasks;
        wanted.nodes -= worse - low;
        low = worse;
    }
    return low;
}

int64_t offers_capacity(const struct shape *shape, struct offer *offers, int count)
{
    const struct shape_rules *rules = &shape->rules;
    if (count > rules->max_nodes)
        offers_bring_best(offers, count, (struct quantity){.nodes = rules->max_nodes}, compare_size,
                          nullptr);
    int64_t tasks = 0;
    int required = 0;
    for (int i = 0; i < MIN(count, rules->max_nodes); i++) {
        tasks += offers[i].tasks;
        required += offers[i].required;
    }
    return count >= rules->min_nodes && required == shape->n_required ? tasks : 0;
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
        count = offers_bring_best(offers, count,
                                  (struct quantity){.nodes = want->shape->rules.max_nodes},
                                  compare_size, nullptr);
        qsort(offers, count, sizeof *offers, compare_size_then_preference);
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
