/* SPDX-License-Identifier: GPL-2.0-or-later */

/* Gathering the nodes' offers for one part of a request, until they are enough. */
#include "sched/arrangement.h"
#include "sched/planner_private.h"

/* A search that has found enough nodes looks at this many more, in case they fit more tightly. */
enum { EXTRA_OFFERS = 64 };

enum { EFFORT_OF_ASKING = 2, EFFORT_OF_NARROWING = 8, EFFORT_OF_A_BLOCK = 3 };

/* Returns whether the part may use all of its shape's nodes, so that the memo may learn from it. */
static bool find_usable(const struct search *search)
{
    struct planner *planner = search->planner;
    const struct query *query = search->query;
    const struct nodeset *nodes = search->want->shape->rules.nodes,
                         *required = search->want->shape->rules.required;
    planner->effort += 1 + nodes->n_words / 4;
    uint64_t lost = 0;
    for (int i = 0; i < nodes->n_words; i++) {
        uint64_t all = nodes->words[i] & planner->up->words[i], word = all;
        word &= query->only ? query->only->words[i] : UINT64_MAX;
        word &= query->excluded ? ~query->excluded->words[i] : UINT64_MAX;
        if (query->n_wants > 1)
            word &= ~planner->taken->words[i]
                    & (~planner->named->words[i] | (required ? required->words[i] : 0));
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
    planner->effort += EFFORT_OF_ASKING + profile->count / 8;
    if (is_narrowed(search, node)) {
        planner->effort += EFFORT_OF_NARROWING + profile->count;
        profile_assign(&planner->narrowed, profile);
        outlook->narrow(outlook->context, (int)(search->want - search->query->wants), node,
                        &planner->narrowed);
        profile = &planner->narrowed;
    }
    if (search->kind != planner->machine->kinds[node])
        shape_need(search->want->shape, planner->machine, node, 1, planner->need);
    search->kind = planner->machine->kinds[node];
    return shape_offer(search->want->shape, planner->machine, node, planner->need, profile,
                       search->time, search->query->duration, exactly, offer);
}

bool search_node(struct search *search, int node, struct offer *offer)
{
    return opens_at(search, node) <= search->time && ask_node(search, node, true, offer);
}

static int64_t above_level(const struct search *search, const struct offer *offer)
{
    return offer->required ? offer->tasks - search->level : MAX(offer->tasks - search->level, 0);
}

/* `sign` is 1 for an offer that has come, and -1 for one that has lapsed. */
static void tally(struct search *search, const struct offer *offer, int sign)
{
    search->count += sign;
    search->tasks += (int64_t)sign * offer->tasks;
    search->required += sign * offer->required;
    search->above_level += sign * above_level(search, offer);
}

static bool may_have_enough(const struct search *search)
{
    const struct shape *shape = search->want->shape;
    return search->tasks >= search->want->tasks && search->count >= shape->rules.min_nodes
           && search->required == shape->n_required
           && (int64_t)search->level * shape->rules.max_nodes + search->above_level
                  >= search->want->tasks;
}

static bool has_enough(struct search *search)
{
    const struct want *want = search->want;
    if (!may_have_enough(search))
        return false;
    if (shape_is_arranged(want->shape)) {
        search->planner->effort += arrangement_effort(want->shape, search->count);
        bool is_arranged =
            offers_arrange(want, search->planner->machine, search->offers, search->count) > 0;
        search->was_not_arranged |= !is_arranged;
        return is_arranged;
    }
    if (search->count <= want->shape->rules.max_nodes)
        return true;
    search->planner->effort += search->count;
    if (offers_capacity(want->shape, search->offers, search->count) >= want->tasks)
        return true;
    /* At this level the bound is exact, so the next test waits for offers that are better. */
    search->level = search->offers[want->shape->rules.max_nodes - 1].tasks;
    search->above_level = 0;
    for (int i = 0; i < search->count; i++)
        search->above_level += above_level(search, &search->offers[i]);
    return false;
}

/* The same, for asking after each new offer. The full test is not free, so it is spaced out. */
static bool has_enough_yet(struct search *search)
{
    if (!may_have_enough(search) || search->count < search->next_test)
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
            if (!search_node(search, node, &search->offers[search->count]))
                continue;
            tally(search, &search->offers[search->count], 1);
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
    tally(search, offer, 1);
    search->fresh_tasks += offer->since == search->time ? offer->tasks : 0;
    search->next_change = MIN(search->next_change, offer->until + 1);
    int64_t most = search->want->most_tasks;
    bool good =
        search->fresh_tasks >= most || (search->tasks >= 2 * most && search->count > EXTRA_OFFERS);
    return good && !search->needs_all_offers && has_enough_yet(search);
}

static bool visit_block(struct search *search, int block)
{
    struct planner *planner = search->planner;
    const tick_t *due = planner->node_due + (size_t)block * NODES_PER_WORD;
    planner->effort += EFFORT_OF_A_BLOCK;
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
    search->planner->effort += search->count / 8;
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
        tally(search, offer, -1);
        *offer = search->offers[search->count];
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
        if (search->time > search->latest)
            return false;
        search->gave_up = search->was_not_arranged && planner->effort > search->patience;
        if (search->gave_up)
            return false;
        planner->effort += 1 + n_blocks / 32;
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

bool search_part(struct search *search, enum goal goal)
{
    struct planner *planner = search->planner;
    tick_t duration = search->query->duration,
           known = MAX(memo_recall(planner->memo, search->want, duration), planner->now);
    bool starts_at_the_bound = search->time <= known;
    search->time = MAX(search->time, known);
    if (search->time > search->latest)
        return false;
    bool unhindered = find_usable(search) && starts_at_the_bound;
    bool found = goal == GOAL_EARLIEST ? gather_earliest(search)
                                       : gather_now(search, goal == GOAL_PLACE_NOW);
    tick_t bound = search->time + (!found && goal != GOAL_EARLIEST);
    if (unhindered && bound > known)
        memo_note(planner->memo, search->want, duration, bound);
    return found;
}
