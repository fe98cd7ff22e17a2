/* SPDX-License-Identifier: GPL-2.0-or-later */

#include "sched/bounds.h"

/* Lengths that time limits often have, so that few jobs are rounded down by much. */
static const tick_t lengths[] = {1,        5 * MINUTE,  15 * MINUTE, 30 * MINUTE, 45 * MINUTE,
                                 HOUR,     90 * MINUTE, 2 * HOUR,    3 * HOUR,    4 * HOUR,
                                 6 * HOUR, 8 * HOUR,    12 * HOUR,   16 * HOUR,   DAY,
                                 2 * DAY,  4 * DAY,     WEEK};

enum { N_LENGTHS = G_N_ELEMENTS(lengths), MAX_LEVELS = 48 };

/* Needs, each rounded down to a power of two. */
struct bounds_level {
    bool whole_node;
    int32_t *need;
    tick_t *good_from;
    struct bounds_table *tables[N_LENGTHS];
};

struct bounds {
    const struct timeline *timeline;
    int n_blocks;
    GPtrArray *levels;
    GPtrArray *by_shape;
};

static int padded_nodes(const struct bounds *bounds)
{
    return bounds->n_blocks * NODES_PER_WORD;
}

static tick_t *create_ticks(const struct bounds *bounds, tick_t unknown, tick_t padding)
{
    tick_t *ticks = g_new(tick_t, padded_nodes(bounds) + bounds->n_blocks);
    for (int i = 0; i < padded_nodes(bounds) + bounds->n_blocks; i++)
        ticks[i] = unknown;
    for (int i = bounds->timeline->machine->n_nodes; i < padded_nodes(bounds); i++)
        ticks[i] = padding;
    return ticks;
}

static void free_level(void *data)
{
    struct bounds_level *level = data;
    for (int i = 0; i < N_LENGTHS; i++) {
        if (!level->tables[i])
            continue;
        g_free(level->tables[i]->first_gap);
        g_free(level->tables[i]->last_gap_end);
        g_free(level->tables[i]);
    }
    g_free(level->need);
    g_free(level->good_from);
    g_free(level);
}

struct bounds *bounds_create(const struct timeline *timeline)
{
    struct bounds *bounds = g_new(struct bounds, 1);
    *bounds = (struct bounds){timeline, timeline->open->n_words,
                              g_ptr_array_new_with_free_func(free_level), g_ptr_array_new()};
    return bounds;
}

void bounds_destroy(struct bounds *bounds)
{
    g_ptr_array_unref(bounds->levels);
    g_ptr_array_unref(bounds->by_shape);
    g_free(bounds);
}

void bounds_forget(struct bounds *bounds)
{
    if (!bounds->levels->len)
        return;
    g_ptr_array_set_size(bounds->levels, 0);
    g_ptr_array_set_size(bounds->by_shape, 0);
}

static int32_t round_down(int64_t amount)
{
    return amount > 0 ? 1 << (g_bit_storage(MIN(amount, AMOUNT_MAX)) - 1) : 0;
}

static struct bounds_level *find_level(struct bounds *bounds, const struct shape *shape)
{
    int stride = bounds->timeline->machine->stride;
    bool whole_node = shape->rules.whole_nodes || shape->rules.keeps_nodes;
    g_autofree int32_t *need = g_new0(int32_t, stride);
    /* Past the limit, new levels go by processors alone, of which there are few. */
    int lanes = whole_node ? 0 : bounds->levels->len < MAX_LEVELS ? stride : LANE_PROCS + 1;
    for (int lane = LANE_PROCS; lane < lanes; lane++) {
        int64_t by_procs =
            lane == LANE_MEMORY ? (int64_t)shape->least_procs * shape->rules.memory_per_proc : 0;
        need[lane] = round_down(lane == LANE_PROCS
                                    ? shape->least_procs
                                    : shape->per_node[lane] + shape->per_task[lane] + by_procs);
    }
    POINTERS_FOREACH (bounds->levels, struct bounds_level, level)
        if (level->whole_node == whole_node && !memcmp(level->need, need, stride * sizeof *need))
            return level;
    struct bounds_level *level = g_new0(struct bounds_level, 1);
    level->whole_node = whole_node;
    level->need = g_steal_pointer(&need);
    level->good_from = create_ticks(bounds, 0, TICK_NEVER);
    g_ptr_array_add(bounds->levels, level);
    return level;
}

struct bounds_table *bounds_table(struct bounds *bounds, const struct shape *shape, tick_t duration)
{
    if (bounds->by_shape->len <= (guint)shape->id)
        g_ptr_array_set_size(bounds->by_shape, shape->id + 1);
    if (!bounds->by_shape->pdata[shape->id])
        bounds->by_shape->pdata[shape->id] = find_level(bounds, shape);
    struct bounds_level *level = bounds->by_shape->pdata[shape->id];
    int length = N_LENGTHS - 1;
    while (length > 0 && lengths[length] > duration)
        length--;
    if (!level->tables[length]) {
        level->tables[length] = g_new(struct bounds_table, 1);
        *level->tables[length] = (struct bounds_table){level, lengths[length], level->good_from,
                                                       create_ticks(bounds, 0, TICK_NEVER),
                                                       create_ticks(bounds, TICK_NEVER, 0)};
    }
    return level->tables[length];
}

static void bound_range(const struct bounds_table *table, int first, int count, tick_t end,
                        tick_t *restrict result)
{
    const tick_t *good_from = table->good_from + first, *first_gap = table->first_gap + first;
    const tick_t *last_gap_end = table->last_gap_end + first;
    for (int i = 0; i < count; i++) {
        tick_t gap = first_gap[i], good = good_from[i];
        result[i] = last_gap_end[i] >= end ? gap : good;
    }
}

void bounds_of_blocks(const struct bounds *bounds, const struct bounds_table *table, tick_t end,
                      tick_t *blocks)
{
    bound_range(table, padded_nodes(bounds), bounds->n_blocks, end, blocks);
}

void bounds_of_nodes(const struct bounds *bounds, struct bounds_table *table, int block, tick_t end,
                     tick_t *nodes)
{
    int first = block * NODES_PER_WORD, summary = padded_nodes(bounds) + block;
    bound_range(table, first, NODES_PER_WORD, end, nodes);
    tick_t good_from = TICK_NEVER, first_gap = TICK_NEVER, last_gap_end = 0;
    for (int node = first; node < first + NODES_PER_WORD; node++) {
        good_from = MIN(good_from, table->good_from[node]);
        first_gap = MIN(first_gap, table->first_gap[node]);
        last_gap_end = MAX(last_gap_end, table->last_gap_end[node]);
    }
    table->good_from[summary] = good_from;
    table->first_gap[summary] = first_gap;
    table->last_gap_end[summary] = last_gap_end;
}

void bounds_learn(const struct bounds *bounds, const struct bounds_table *table, int node,
                  tick_t now)
{
    struct bounds_level *level = table->level;
    const struct profile *profile = &bounds->timeline->rows[node];
    if (level->whole_node)
        level->need[LANE_PROCS] = machine_capacity(bounds->timeline->machine, node)[LANE_PROCS];
    tick_t first_gap[N_LENGTHS], last_gap_end[N_LENGTHS], start;
    int with_gap = 0;
    for (int step = profile_find(profile, now);;) {
        step = profile_seek(profile, step, level->need, true);
        start = profile_time(profile, step);
        step = profile_seek(profile, step, level->need, false);
        if (step == profile->count)
            break;
        tick_t end = profile_time(profile, step);
        for (int length = 0; length < N_LENGTHS && lengths[length] <= end - MAX(start, now);
             length++) {
            if (length == with_gap)
                first_gap[with_gap++] = start;
            last_gap_end[length] = end;
        }
    }
    if (level->whole_node)
        level->need[LANE_PROCS] = 0;
    level->good_from[node] = start;
    for (int length = 0; length < N_LENGTHS; length++) {
        if (!level->tables[length])
            continue;
        level->tables[length]->first_gap[node] = length < with_gap ? first_gap[length] : start;
        level->tables[length]->last_gap_end[node] = length < with_gap ? last_gap_end[length] : 0;
    }
}
