/* SPDX-License-Identifier: GPL-2.0-or-later */

#include "sched/bounds.h"

/* Lengths that time limits often have, so that few jobs are rounded down by much. */
static const tick_t lengths[] = {1,        5 * MINUTE,  15 * MINUTE, 30 * MINUTE, 45 * MINUTE,
                                 HOUR,     90 * MINUTE, 2 * HOUR,    3 * HOUR,    4 * HOUR,
                                 6 * HOUR, 8 * HOUR,    12 * HOUR,   16 * HOUR,   DAY,
                                 2 * DAY,  4 * DAY,     WEEK};

enum { N_LENGTHS = G_N_ELEMENTS(lengths), MAX_LEVELS = 48, STEPS_PER_READING = 32 };

/* A gap is room that ends, and that lasts for at least the table's length. */
struct gaps {
    tick_t first_start[NODES_PER_WORD]; /* TICK_NEVER if there is none */
    tick_t last_end[NODES_PER_WORD];
};

/* Most blocks have none of most lengths, and share this. */
static const struct gaps no_gaps = {.first_start = {[0 ... NODES_PER_WORD - 1] = TICK_NEVER}};

struct bounds_table {
    struct bounds_level *level;
    const struct gaps **gaps; /* by block */
    tick_t *good_from, *first_start, *last_end; /* by block, the least or greatest of its nodes' */
};

struct reading {
    unsigned version : 27; /* of the node's steps, plus one */
    unsigned lengths_with_gap : 5;
};

/* Needs, each rounded down to a power of two. */
struct bounds_level {
    bool whole_node;
    int n_blocks;
    int32_t *need;
    int64_t readings_made;
    tick_t *good_from; /* by node: there is room for ever from here */
    struct reading *readings;
    struct nodeset *loosened; /* its bounds for these no longer hold */
    bool has_loosened;
    struct bounds_table *tables[N_LENGTHS];
};

/* Every level has to read every change, so shapes share levels that leave memory out. A shape gets
 * a finer one once that has cost it as much in misses as the finer one would have in readings. */
struct shape_level {
    struct bounds_level *level;
    int64_t misses;
    bool is_fine;
};

struct bounds {
    const struct timeline *timeline;
    int n_blocks;
    GPtrArray *levels;
    GArray *by_shape;
};

static void free_level(void *data)
{
    struct bounds_level *level = data;
    for (int i = 0; i < N_LENGTHS; i++) {
        if (!level->tables[i])
            continue;
        for (int block = 0; block < level->n_blocks; block++)
            if (level->tables[i]->gaps[block] != &no_gaps)
                g_free((void *)level->tables[i]->gaps[block]);
        g_free(level->tables[i]->gaps);
        g_free(level->tables[i]->good_from);
        g_free(level->tables[i]);
    }
    g_free(level->need);
    g_free(level->good_from);
    g_free(level->readings);
    nodeset_unref(level->loosened);
    g_free(level);
}

struct bounds *bounds_create(const struct timeline *timeline)
{
    struct bounds *bounds = g_new(struct bounds, 1);
    *bounds = (struct bounds){timeline, timeline->open->n_words,
                              g_ptr_array_new_with_free_func(free_level),
                              g_array_new(false, true, sizeof(struct shape_level))};
    return bounds;
}

void bounds_destroy(struct bounds *bounds)
{
    g_ptr_array_unref(bounds->levels);
    g_array_unref(bounds->by_shape);
    g_free(bounds);
}

void bounds_forget(struct bounds *bounds)
{
    if (!bounds->levels->len)
        return;
    g_ptr_array_set_size(bounds->levels, 0);
    g_array_set_size(bounds->by_shape, 0);
}

void bounds_loosen(struct bounds *bounds, const struct nodeset *nodes)
{
    POINTERS_FOREACH (bounds->levels, struct bounds_level, level) {
        nodeset_unite(level->loosened, nodes);
        level->has_loosened = true;
    }
}

/* Their gaps can stay: a bound of 0 has the node read before those count. */
static void reopen_loosened(struct bounds_level *level)
{
    NODESET_FOREACH (level->loosened, node) {
        level->good_from[node] = 0;
        level->readings[node].version = 0;
    }
    for (int i = 0; i < N_LENGTHS; i++)
        for (int block = 0; level->tables[i] && block < level->n_blocks; block++)
            if (level->loosened->words[block])
                level->tables[i]->good_from[block] = 0;
    nodeset_clear(level->loosened);
    level->has_loosened = false;
}

static int32_t round_down(int64_t amount)
{
    return amount > 0 ? 1 << (g_bit_storage(MIN(amount, AMOUNT_MAX)) - 1) : 0;
}

static struct bounds_level *create_level(struct bounds *bounds, bool whole_node, int32_t *need)
{
    int padded = bounds->n_blocks * NODES_PER_WORD;
    struct bounds_level *level = g_new(struct bounds_level, 1);
    *level = (struct bounds_level){whole_node,
                                   bounds->n_blocks,
                                   need,
                                   .good_from = g_new0(tick_t, padded),
                                   .readings = g_new0(struct reading, padded),
                                   nodeset_create(bounds->timeline->machine->n_nodes)};
    for (int node = bounds->timeline->machine->n_nodes; node < padded; node++)
        level->good_from[node] = TICK_NEVER;
    g_ptr_array_add(bounds->levels, level);
    return level;
}

static struct bounds_level *find_level(struct bounds *bounds, const struct shape *shape,
                                       bool is_fine)
{
    int stride = bounds->timeline->machine->stride;
    bool whole_node = shape->rules.whole_nodes || shape->rules.keeps_nodes;
    g_autofree int32_t *need = g_new0(int32_t, stride);
    /* Past the limit, new levels go by processors alone, of which there are few. */
    int lanes = whole_node ? 0 : bounds->levels->len < MAX_LEVELS ? stride : LANE_PROCS + 1;
    for (int lane = LANE_PROCS; lane < lanes; lane++) {
        int64_t amount = (int64_t)shape->per_node[lane] + shape->per_task[lane];
        if (lane == LANE_MEMORY)
            amount =
                is_fine ? amount + (int64_t)shape->least_procs * shape->rules.memory_per_proc : 0;
        need[lane] = round_down(lane == LANE_PROCS ? shape->least_procs : amount);
    }
    POINTERS_FOREACH (bounds->levels, struct bounds_level, level)
        if (level->whole_node == whole_node && !memcmp(level->need, need, stride * sizeof *need))
            return level;
    return create_level(bounds, whole_node, g_steal_pointer(&need));
}

static struct gaps *own_gaps(struct bounds_table *table, int block)
{
    if (table->gaps[block] == &no_gaps)
        table->gaps[block] = g_memdup2(&no_gaps, sizeof no_gaps);
    return (struct gaps *)table->gaps[block];
}

/* Where a gap of this length is known to be, a shorter table bounds it; else it is read again. */
static struct bounds_table *create_table(const struct bounds *bounds, struct bounds_level *level,
                                         int length)
{
    int n_blocks = bounds->n_blocks;
    const struct bounds_table *shorter = nullptr;
    for (int i = 0; i < length; i++)
        shorter = level->tables[i] ? level->tables[i] : shorter;
    struct bounds_table *table = g_new(struct bounds_table, 1);
    tick_t *summaries = g_new0(tick_t, 3 * (size_t)n_blocks);
    *table = (struct bounds_table){level, g_new(const struct gaps *, n_blocks), summaries,
                                   summaries + n_blocks, summaries + 2 * (size_t)n_blocks};
    for (int block = 0; block < n_blocks; block++) {
        table->gaps[block] = &no_gaps;
        struct reading *readings = level->readings + (size_t)block * NODES_PER_WORD;
        for (int i = 0; i < NODES_PER_WORD; i++) {
            if (readings[i].lengths_with_gap <= length)
                continue;
            struct gaps *gaps = own_gaps(table, block);
            gaps->first_start[i] = shorter ? shorter->gaps[block]->first_start[i] : 0;
            gaps->last_end[i] = TICK_NEVER;
            readings[i].version = 0;
        }
    }
    return table;
}

struct bounds_table *bounds_table(struct bounds *bounds, const struct shape *shape, tick_t duration)
{
    if (bounds->by_shape->len <= (guint)shape->id)
        g_array_set_size(bounds->by_shape, shape->id + 1);
    struct shape_level *own = &g_array_index(bounds->by_shape, struct shape_level, shape->id);
    bool refines = own->level && !own->is_fine && own->misses > own->level->readings_made;
    if (!own->level || refines)
        *own = (struct shape_level){find_level(bounds, shape, refines), .is_fine = refines};
    if (own->level->has_loosened)
        reopen_loosened(own->level);
    int length = N_LENGTHS - 1;
    while (length > 0 && lengths[length] > duration)
        length--;
    struct bounds_table **table = &own->level->tables[length];
    return *table ? *table : (*table = create_table(bounds, own->level, length));
}

void bounds_note_miss(struct bounds *bounds, const struct shape *shape)
{
    g_array_index(bounds->by_shape, struct shape_level, shape->id).misses++;
}

static tick_t bound(tick_t good_from, tick_t first_start, tick_t last_end, tick_t end)
{
    return MIN(good_from, last_end >= end ? first_start : TICK_NEVER);
}

void bounds_of_blocks(const struct bounds *bounds, const struct bounds_table *table, tick_t end,
                      tick_t *restrict blocks)
{
    for (int i = 0; i < bounds->n_blocks; i++)
        blocks[i] = bound(table->good_from[i], table->first_start[i], table->last_end[i], end);
}

void bounds_of_nodes(const struct bounds_table *table, int block, tick_t end,
                     tick_t *restrict nodes)
{
    const tick_t *good_from = table->level->good_from + (size_t)block * NODES_PER_WORD;
    const struct gaps *gaps = table->gaps[block];
    for (int i = 0; i < NODES_PER_WORD; i++)
        nodes[i] = bound(good_from[i], gaps->first_start[i], gaps->last_end[i], end);
}

tick_t bounds_of_node(const struct bounds_table *table, int node, tick_t end)
{
    const struct gaps *gaps = table->gaps[node / NODES_PER_WORD];
    return bound(table->level->good_from[node], gaps->first_start[node % NODES_PER_WORD],
                 gaps->last_end[node % NODES_PER_WORD], end);
}

void bounds_sum_up(struct bounds_table *table, int block)
{
    const tick_t *each_good_from = table->level->good_from + (size_t)block * NODES_PER_WORD;
    const struct gaps *gaps = table->gaps[block];
    tick_t good_from = TICK_NEVER, first_start = TICK_NEVER, last_end = 0;
    for (int i = 0; i < NODES_PER_WORD; i++) {
        good_from = MIN(good_from, each_good_from[i]);
        first_start = MIN(first_start, gaps->first_start[i]);
        last_end = MAX(last_end, gaps->last_end[i]);
    }
    table->good_from[block] = good_from;
    table->first_start[block] = first_start;
    table->last_end[block] = last_end;
}

/* What a reading finds. */
struct survey {
    tick_t good_from, first_start[N_LENGTHS], last_end[N_LENGTHS];
    int with_gap; /* lengths */
};

static void take_survey(const struct profile *profile, const int32_t *need, tick_t from,
                        struct survey *survey)
{
    survey->with_gap = 0;
    for (int step = profile_find(profile, from);;) {
        step = profile_seek(profile, step, need, true);
        tick_t start = survey->good_from = profile_time(profile, step);
        step = profile_seek(profile, step, need, false);
        if (step == profile->count)
            return;
        tick_t end = profile_time(profile, step);
        for (int length = 0; length < N_LENGTHS && lengths[length] <= end - MAX(start, from);
             length++) {
            if (length == survey->with_gap)
                survey->first_start[survey->with_gap++] = start;
            survey->last_end[length] = end;
        }
    }
}

bool bounds_learn(const struct bounds *bounds, const struct bounds_table *table, int node,
                  tick_t now)
{
    struct bounds_level *level = table->level;
    const struct profile *profile = &bounds->timeline->rows[node];
    struct reading before = level->readings[node], after = {profile->version + 1};
    if (before.version == after.version)
        return false;
    /* Many steps are read whole only now and then. In between, the gaps known are taken to remain.
     */
    unsigned period = profile->count / STEPS_PER_READING + 1;
    bool is_brief =
        period > 1 && before.version && before.version / period == after.version / period;
    int kept = is_brief ? before.lengths_with_gap : 0;
    if (level->whole_node)
        level->need[LANE_PROCS] = machine_capacity(bounds->timeline->machine, node)[LANE_PROCS];
    struct survey survey;
    take_survey(profile, level->need, is_brief ? MAX(level->good_from[node], now) : now, &survey);
    if (level->whole_node)
        level->need[LANE_PROCS] = 0;
    level->good_from[node] = survey.good_from;
    for (int length = 0; length < MAX(survey.with_gap, is_brief ? 0 : before.lengths_with_gap);
         length++) {
        struct bounds_table *each = level->tables[length];
        bool has_gap = length < survey.with_gap;
        if (!each || (!has_gap && each->gaps[node / NODES_PER_WORD] == &no_gaps))
            continue;
        struct gaps *gaps = own_gaps(each, node / NODES_PER_WORD);
        if (length >= kept)
            gaps->first_start[node % NODES_PER_WORD] =
                has_gap ? survey.first_start[length] : TICK_NEVER;
        gaps->last_end[node % NODES_PER_WORD] = has_gap ? survey.last_end[length] : 0;
    }
    after.lengths_with_gap = MAX(survey.with_gap, kept);
    level->readings[node] = after;
    level->readings_made++;
    return true;
}
