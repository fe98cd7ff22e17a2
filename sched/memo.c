/* SPDX-License-Identifier: GPL-2.0-or-later */

#include "sched/memo.h"

enum { MAX_FACTS = 512 };

/* No fact follows from another. Separate arrays, so that the compiler can vectorise the look-up. */
struct facts {
    unsigned generation;
    int count, room;
    int32_t *tasks, *durations, *memories, *bounds;
};

struct memo {
    unsigned generation;
    GArray *by_family;
};

static void clear_facts(void *data)
{
    struct facts *facts = data;
    g_free(facts->tasks);
    g_free(facts->durations);
    g_free(facts->memories);
    g_free(facts->bounds);
}

struct memo *memo_create(void)
{
    struct memo *memo = g_new(struct memo, 1);
    *memo = (struct memo){1, g_array_new(false, true, sizeof(struct facts))};
    g_array_set_clear_func(memo->by_family, clear_facts);
    return memo;
}

void memo_destroy(struct memo *memo)
{
    g_array_unref(memo->by_family);
    g_free(memo);
}

void memo_forget(struct memo *memo)
{
    if (++memo->generation == 0)
        g_array_set_size(memo->by_family, 0);
}

tick_t memo_recall(const struct memo *memo, const struct want *want, tick_t duration)
{
    if ((guint)want->shape->family >= memo->by_family->len)
        return 0;
    const struct facts *facts = &g_array_index(memo->by_family, struct facts, want->shape->family);
    int count = facts->generation == memo->generation ? facts->count : 0;
    tick_t best = 0;
    amount_t memory = want->shape->memory;
    for (int i = 0; i < count; i++) {
        tick_t bound = facts->bounds[i]
                       & -((facts->tasks[i] <= want->tasks) & (facts->durations[i] <= duration)
                           & (facts->memories[i] <= memory));
        best = MAX(best, bound);
    }
    return best;
}

void memo_note(struct memo *memo, const struct want *want, tick_t duration, tick_t not_before)
{
    if ((guint)want->shape->family >= memo->by_family->len)
        g_array_set_size(memo->by_family, want->shape->family + 1);
    struct facts *facts = &g_array_index(memo->by_family, struct facts, want->shape->family);
    int count = facts->generation == memo->generation ? facts->count : 0, kept = 0;
    for (int i = count == MAX_FACTS; i < count; i++) {
        facts->tasks[kept] = facts->tasks[i];
        facts->durations[kept] = facts->durations[i];
        facts->memories[kept] = facts->memories[i];
        facts->bounds[kept] = facts->bounds[i];
        kept += (facts->tasks[i] < want->tasks) | (facts->durations[i] < duration)
                | (facts->memories[i] < want->shape->memory) | (facts->bounds[i] > not_before);
    }
    if (kept == facts->room) {
        facts->room = 2 * kept + 4;
        facts->tasks = g_renew(int32_t, facts->tasks, facts->room);
        facts->durations = g_renew(int32_t, facts->durations, facts->room);
        facts->memories = g_renew(int32_t, facts->memories, facts->room);
        facts->bounds = g_renew(int32_t, facts->bounds, facts->room);
    }
    facts->tasks[kept] = want->tasks;
    facts->durations[kept] = duration;
    facts->memories[kept] = want->shape->memory;
    facts->bounds[kept] = not_before;
    facts->count = kept + 1;
    facts->generation = memo->generation;
}
