/* SPDX-License-Identifier: GPL-2.0-or-later */

#include "sched/planner.h"

#include "sched/arrangement.h"
#include "sched/bounds.h"
#include "sched/memo.h"

/* A search that has found enough nodes looks at this many more, in case they fit more tightly. */
enum { EXTRA_OFFERS = 64 };

struct planner {
    const struct timeline *timeline;
    const struct machine *machine;
    const struct nodeset *up;
    tick_t now;
    struct bounds *bounds;
    struct memo *memo;
    /* Scratch. */
    struct profile narrowed;
    int32_t *need; /* of one task, on a node of the search's `kind` */
    struct nodeset *usable, *taken;
    struct offer *offers; /* those chosen for earlier parts come first */
    int *parts;
    tick_t *node_due, *block_due; /* when a search next has to look at each */
    bool *block_open;
};

/* The search for one part. */
struct search {
    struct planner *planner;
    const struct query *query;
    const struct want *want;
    struct bounds_table *table;
    tick_t time;
    struct offer *offers; /* those that hold at `time` */
    int count;
    int64_t tasks, fresh_tasks; /* in them all, and in those whose room comes free just at `time` */
    int64_t next_test; /* the count at which to ask again whether they are enough */
    tick_t next_change;
    int kind; /* of node, plus one */
};

struct planner *planner_create(const struct timeline *timeline)
{
    int n_nodes = timeline->machine->n_nodes, n_blocks = timeline->open->n_words;
    struct planner *planner = g_new0(struct planner, 1);
    planner->timeline = timeline;
    planner->machine = timeline->machine;
    planner->bounds = bounds_create(timeline);
    planner->memo = memo_create();
    planner->usable = nodeset_create(n_nodes);
    planner->taken = nodeset_create(n_nodes);
    planner->offers = g_new(struct offer, n_nodes + 1);
    planner->need = g_new(int32_t, timeline->machine->stride);
    planner->parts = g_new(int, n_nodes);
    planner->node_due = g_new(tick_t, (size_t)n_blocks * NODES_PER_WORD);
    planner->block_due = g_new(tick_t, n_blocks + NODES_PER_WORD);
    for (int padding = n_blocks; padding < n_blocks + NODES_PER_WORD; padding++)
        planner->block_due[padding] = TICK_NEVER;
    planner->block_open = g_new(bool, n_blocks);
    return planner;
}

void planner_destroy(struct planner *planner)
{
    bounds_destroy(planner->bounds);
    memo_destroy(planner->memo);
    profile_clear(&planner->narrowed);
    nodeset_unref(planner->usable);
    nodeset_unref(planner->taken);
    g_free(planner->offers);
    g_free(planner->parts);
    g_free(planner->need);
    g_free(planner->node_due);
    g_free(planner->block_due);
    g_free(planner->block_open);
    g_free(planner);
}

void planner_restart(struct planner *planner, tick_t now, const struct nodeset *up)
{
    if (now < planner->now)
        bounds_forget(planner->bounds);
    planner->now = now;
    planner->up = up;
    bounds_loosen(planner->bounds, planner->timeline->loosened);
    nodeset_clear(planner->timeline->loosened);
    memo_forget(planner->memo);
}

void planner_shrink(struct planner *planner)
{
    bounds_forget(planner->bounds);
}

void planner_advance(struct planner *planner, tick_t now)
{
    planner->now = MAX(planner->now, now);
}

/* Returns whether the part may use all of its shape's nodes, so that the memo may learn from it. */
static bool find_usable(struct planner *planner, const struct query *query, int part)
{
    const struct nodeset *nodes = query->wants[part].shape->rules.nodes;
    uint64_t lost = 0;
    for (int i = 0; i < nodes->n_words; i++) {
        uint64_t all = nodes->words[i] & planner->up->words[i], word = all;
        word &= query->only ? query->only->words[i] : UINT64_MAX;
        word &= query->excluded ? ~query->excluded->words[i] : UINT64_MAX;
        word &= part ? ~planner->taken->words[i] : UINT64_MAX;
        planner->usable->words[i] = word;
        lost |= all ^ word;
    }
    return !lost;
}

static bool is_narrowed(const struct search *search, int node)
{
    const struct nodeset *narrowed = search->query->outlook.narrowed;
    return narrowed && nodeset_has(narrowed, node);
}

static tick_t opens_at(const struct search *search, int node)
{
    const struct query *query = search->query;
    return is_narrowed(search, node)
               ? query->outlook.opens_at(query->outlook.context, (int)(search->want - query->wants),
                                         node, search->time, query->duration)
               : 0;
}

static bool ask_node(struct search *search, int node, bool exactly, struct offer *offer)
{
    struct planner *planner = search->planner;
    const struct outlook *outlook = &search->query->outlook;
    const struct profile *profile = &planner->timeline->rows[node];
    if (is_narrowed(search, node)) {
        profile_assign(&planner->narrowed, profile);
        outlook->narrow(outlook->context, (int)(search->want - search->query->wants), node,
                        &planner->narrowed);
        profile = &planner->narrowed;
    }
    if (search->kind != planner->machine->kinds[node] + 1)
        shape_need(search->want->shape, planner->machine, node, 1, planner->need);
    search->kind = planner->machine->kinds[node] + 1;
    return shape_offer(search->want->shape, planner->machine, node, planner->need, profile,
                       search->time, search->query->duration, exactly, offer);
}

static bool has_enough(struct search *search)
{
    const struct want *want = search->want;
    if (search->tasks < want->tasks)
        return false;
    return shape_is_arranged(want->shape)
               ? offers_arrange(want, search->planner->machine, search->offers, search->count) > 0
               : offers_capacity(want->shape, search->offers, search->count) >= want->tasks;
}

/* The same, for asking after each new offer. The full test is not free, so it is spaced out. */
static bool has_enough_yet(struct search *search)
{
    if (search->tasks < search->want->tasks || search->count < search->next_test)
        return false;
    search->next_test = 2 * (int64_t)search->count;
    return has_enough(search);
}

static bool gather_now(struct search *search, bool all)
{
    struct nodeset *usable = search->planner->usable;
    nodeset_intersect(usable, search->planner->timeline->open);
    for (int block = 0; block < usable->n_words; block++) {
        for (uint64_t word = usable->words[block]; word; word &= word - 1) {
            int node = block * NODES_PER_WORD + __builtin_ctzll(word);
            if (opens_at(search, node) > search->time
                || !ask_node(search, node, true, &search->offers[search->count]))
                continue;
            search->tasks += search->offers[search->count++].tasks;
            if (!all && has_enough_yet(search))
                return true;
        }
    }
    return has_enough(search);
}

static tick_t earliest_of(const tick_t *ticks, int count)
{
    tick_t earliest = TICK_NEVER;
    for (int i = 0; i < count; i++)
        earliest = MIN(earliest, ticks[i]);
    return earliest;
}

/* Of 64 nodes or blocks. */
static uint64_t those_due(const tick_t *due, tick_t time)
{
    uint8_t flags[NODES_PER_WORD];
    for (int i = 0; i < NODES_PER_WORD; i++)
        flags[i] = due[i] <= time;
    uint64_t nodes = 0;
    for (int i = 0; i < NODES_PER_WORD; i += 8) {
        uint64_t eight;
        memcpy(&eight, flags + i, sizeof eight);
        /* The product gathers the low bit of each byte in its top byte. */
        nodes |= (GUINT64_FROM_LE(eight) * 0x0102040810204080 >> 56) << i;
    }
    return nodes;
}

static void open_block(struct search *search, int block)
{
    struct planner *planner = search->planner;
    tick_t *due = planner->node_due + (size_t)block * NODES_PER_WORD;
    if (search->table)
        bounds_of_nodes(search->table, block, search->time + search->query->duration, due);
    else
        memset(due, 0, NODES_PER_WORD * sizeof *due);
    for (uint64_t word = ~planner->usable->words[block]; word; word &= word - 1)
        due[__builtin_ctzll(word)] = TICK_NEVER;
    planner->block_open[block] = true;
}

/* Returns true once no other node could make a much better choice. */
static bool visit_node(struct search *search, int node)
{
    struct planner *planner = search->planner;
    struct offer *offer = &search->offers[search->count];
    if (search->table && bounds_learn(planner->bounds, search->table, node, planner->now)) {
        planner->node_due[node] =
            bounds_of_node(search->table, node, search->time + search->query->duration);
        if (planner->node_due[node] > search->time)
            return false;
    }
    planner->node_due[node] = opens_at(search, node);
    if (planner->node_due[node] > search->time)
        return false;
    bool offered = ask_node(search, node, false, offer);
    if (!offered || offer->from > search->time) {
        planner->node_due[node] = offered ? offer->from : TICK_NEVER;
        if (search->table)
            bounds_note_miss(planner->bounds, search->want->shape);
        return false;
    }
    planner->node_due[node] = TICK_NEVER;
    search->count++;
    search->tasks += offer->tasks;
    search->fresh_tasks += offer->since == search->time ? offer->tasks : 0;
    search->next_change = MIN(search->next_change, offer->until + 1);
    int64_t most = search->want->most_tasks;
    bool good =
        search->fresh_tasks >= most || (search->tasks >= 2 * most && search->count > EXTRA_OFFERS);
    return good && search->query->n_wants == 1 && has_enough_yet(search);
}

static bool visit_block(struct search *search, int block)
{
    struct planner *planner = search->planner;
    const tick_t *due = planner->node_due + (size_t)block * NODES_PER_WORD;
    if (!planner->block_open[block])
        open_block(search, block);
    uint64_t nodes = those_due(due, search->time);
    /* Their steps lie all over memory, so they are sent for together. */
    for (uint64_t word = nodes & (nodes - 1); word; word &= word - 1)
        __builtin_prefetch(
            planner->timeline->rows[block * NODES_PER_WORD + __builtin_ctzll(word)].steps);
    bool is_done = false;
    for (; nodes && !is_done; nodes &= nodes - 1)
        is_done = visit_node(search, block * NODES_PER_WORD + __builtin_ctzll(nodes));
    planner->block_due[block] = earliest_of(due, NODES_PER_WORD);
    if (search->table)
        bounds_sum_up(search->table, block);
    return is_done;
}

static bool visit_due_nodes(struct search *search)
{
    const tick_t *due = search->planner->block_due;
    for (int first = 0; first < search->planner->usable->n_words; first += NODES_PER_WORD)
        for (uint64_t word = those_due(due + first, search->time); word; word &= word - 1)
            if (visit_block(search, first + __builtin_ctzll(word)))
                return true;
    return has_enough(search);
}

static void drop_lapsed_offers(struct search *search)
{
    search->next_change = TICK_NEVER;
    for (int i = 0; i < search->count;) {
        struct offer *offer = &search->offers[i];
        if (offer->until >= search->time) {
            search->next_change = MIN(search->next_change, offer->until + 1);
            i++;
            continue;
        }
        search->planner->node_due[offer->node] = search->time;
        search->planner->block_due[offer->node / NODES_PER_WORD] = search->time;
        search->tasks -= offer->tasks;
        *offer = search->offers[--search->count];
    }
}

/* Moves `time` on from one node's bound to the next, until enough nodes have room at once. */
WIDE_VECTORS static bool gather_earliest(struct search *search)
{
    struct planner *planner = search->planner;
    int n_blocks = planner->usable->n_words;
    tick_t duration = search->query->duration;
    bool counts_vary = search->want->shape->rules.max_tasks_per_node > 1;
    if (n_blocks > 1) {
        search->table = bounds_table(planner->bounds, search->want->shape, duration);
        bounds_of_blocks(planner->bounds, search->table, search->time + duration,
                         planner->block_due);
    }
    for (int block = 0; block < n_blocks; block++) {
        planner->block_open[block] = false;
        if (!planner->usable->words[block] || !search->table)
            planner->block_due[block] = planner->usable->words[block] ? 0 : TICK_NEVER;
    }
    search->next_change = TICK_NEVER;
    while (search->time < TICK_NEVER - duration) {
        if (search->next_change <= search->time)
            drop_lapsed_offers(search);
        search->fresh_tasks = 0;
        search->next_test = 0;
        if (visit_due_nodes(search))
            return true;
        search->time = earliest_of(planner->block_due, n_blocks);
        if (counts_vary)
            search->time = MIN(search->time, search->next_change);
    }
    search->time = TICK_NEVER;
    return false;
}

enum goal { GOAL_TEST_NOW, GOAL_PLACE_NOW, GOAL_EARLIEST };

/* Leaves the part's first possible time in `search->time`. */
static bool search_part(struct search *search, int part, enum goal goal)
{
    struct planner *planner = search->planner;
    tick_t duration = search->query->duration,
           known = MAX(memo_recall(planner->memo, search->want, duration), planner->now);
    if (goal != GOAL_EARLIEST && known > planner->now)
        return false;
    bool unhindered = find_usable(planner, search->query, part) && search->time <= known;
    search->time = MAX(search->time, known);
    bool found = goal == GOAL_EARLIEST ? gather_earliest(search)
                                       : gather_now(search, goal == GOAL_PLACE_NOW);
    tick_t bound = search->time + (!found && goal != GOAL_EARLIEST);
    if (unhindered && bound > known)
        memo_note(planner->memo, search->want, duration, bound);
    return found;
}

static int choose_nodes(struct search *search, int part)
{
    const struct query *query = search->query;
    for (int i = 0; i < search->count; i++)
        search->offers[i].score = search->time > search->planner->now ? search->offers[i].since : 0;
    if (query->outlook.rank && search->count > 1)
        query->outlook.rank(query->outlook.context, search->want, search->offers, search->count,
                            search->time);
    /* Leave to later parts the nodes that they can use. */
    for (int later = part + 1; later < query->n_wants; later++)
        for (int i = 0; i < search->count; i++)
            search->offers[i].affinity -=
                8 * nodeset_has(query->wants[later].shape->rules.nodes, search->offers[i].node);
    int count =
        shape_is_arranged(search->want->shape)
            ? offers_arrange(search->want, search->planner->machine, search->offers, search->count)
            : search->count;
    return offers_choose(search->want, search->offers, count);
}

static tick_t licences_earliest(const struct planner *planner, const struct query *query,
                                tick_t time)
{
    for (int i = 0; i < query->licences.count && time < TICK_NEVER;) {
        const struct licence_need *need = &query->licences.each[i];
        tick_t start = profile_earliest(timeline_licence(planner->timeline, need->index),
                                        need->count, time, query->duration);
        i = start > time && i > 0 ? 0 : i + 1;
        time = start;
    }
    return time;
}

/* Returns the number of nodes chosen for all parts, or -1. Only GOAL_EARLIEST moves `time`. */
static int place(struct planner *planner, const struct query *query, enum goal goal, tick_t *time)
{
    bool only_tests = goal == GOAL_TEST_NOW && query->n_wants == 1;
    int chosen = 0;
    for (int part = 0; part < query->n_wants;) {
        if (part == 0) {
            *time = licences_earliest(planner, query, *time);
            chosen = 0;
            if (goal != GOAL_EARLIEST && *time > planner->now)
                return -1;
            if (query->n_wants > 1)
                nodeset_clear(planner->taken);
        }
        struct search search = {planner, query, &query->wants[part], .time = *time,
                                .offers = planner->offers + chosen};
        if (!search_part(&search, part,
                         goal == GOAL_TEST_NOW && !only_tests ? GOAL_PLACE_NOW : goal))
            return -1;
        bool must_repeat =
            search.time > *time
            && (part > 0 || licences_earliest(planner, query, search.time) > search.time);
        *time = search.time;
        if (must_repeat) {
            part = 0;
            continue;
        }
        for (int count = only_tests ? 0 : choose_nodes(&search, part); count > 0;
             count--, chosen++) {
            planner->parts[chosen] = part;
            nodeset_put(planner->taken, planner->offers[chosen].node, true);
        }
        part++;
    }
    return chosen;
}

static struct booking *book(struct planner *planner, const struct query *query, enum goal goal,
                            tick_t time)
{
    const struct machine *machine = planner->machine;
    int count = place(planner, query, goal, &time);
    if (count < 0)
        return NULL;
    struct booking *booking = booking_create(count, machine->n_resources);
    booking->start = planner->timeline->origin + time;
    booking->end = booking->start + query->duration;
    for (int part = 0; part < query->n_wants; part++)
        booking->whole_nodes |= query->wants[part].shape->rules.keeps_nodes;
    for (int i = 0; i < count; i++) {
        int32_t amounts[machine->stride];
        booking->nodes[i] = planner->offers[i].node;
        booking->parts[i] = planner->parts[i];
        shape_amounts(query->wants[booking->parts[i]].shape, machine, booking->nodes[i],
                      planner->offers[i].tasks, amounts);
        memcpy(booking_amounts(booking, i), amounts + LANE_PROCS,
               machine->n_resources * sizeof(amount_t));
    }
    return booking;
}

bool planner_fits_now(struct planner *planner, const struct query *query)
{
    tick_t time = planner->now;
    return place(planner, query, GOAL_TEST_NOW, &time) >= 0;
}

struct nodeset *planner_nodes_with_room(struct planner *planner, const struct query *query)
{
    struct search search = {planner, query, query->wants, .time = planner->now,
                            .offers = planner->offers};
    struct nodeset *nodes = nodeset_create(planner->machine->n_nodes);
    search_part(&search, 0, GOAL_PLACE_NOW);
    for (int i = 0; i < search.count; i++)
        nodeset_put(nodes, search.offers[i].node, true);
    return nodes;
}

struct booking *planner_place_now(struct planner *planner, const struct query *query)
{
    return book(planner, query, GOAL_PLACE_NOW, planner->now);
}

struct booking *planner_place_earliest(struct planner *planner, const struct query *query,
                                       tick_t not_before)
{
    return book(planner, query, GOAL_EARLIEST, MAX(not_before, planner->now));
}
