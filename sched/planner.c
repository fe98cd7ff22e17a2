/* SPDX-License-Identifier: GPL-2.0-or-later */

#include "sched/arrangement.h"
#include "sched/planner_private.h"

enum {
    /* What an exact search may take, before setbacks turn it into a rough one. */
    LEAST_PATIENCE = 100000,
    PATIENCE_PER_NODE = 8,
    /* A rough one that has a place stops improving it at this many times as much. */
    ROUGH_PATIENCE = 12,
    FIRST_STRIDE = 15 * MINUTE,
    STRIDE_FACTOR = 4,
    EFFORT_OF_RANKING = 4,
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
    planner->named = nodeset_create(n_nodes);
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
    nodeset_unref(planner->named);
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

/* Leaves to later parts the nodes that they can use. Their number on each node is counted in
 * binary, with a word of 64 nodes for each digit. */
static void spare_for_later_parts(const struct search *search)
{
    enum { PENALTY = 8 };
    const struct want *end = search->query->wants + search->query->n_wants;
    size_t n_digits = g_bit_storage(end - search->want);
    int n_words = search->planner->usable->n_words;
    g_autofree uint64_t *digits = g_new0(uint64_t, n_words *n_digits);
    for (const struct want *later = search->want + 1; later < end; later++)
        for (int word = 0; word < n_words; word++)
            for (uint64_t carry = later->shape->rules.nodes->words[word],
                          *digit = digits + word * n_digits;
                 carry; digit++) {
                *digit ^= carry;
                carry &= ~*digit;
            }
    for (struct offer *offer = search->offers; offer < search->offers + search->count; offer++) {
        const uint64_t *own = digits + offer->node / NODES_PER_WORD * n_digits;
        for (size_t i = 0; i < n_digits; i++)
            offer->affinity -= (PENALTY << i) * (int)(own[i] >> offer->node % NODES_PER_WORD & 1);
    }
    search->planner->effort += (end - search->want) * n_words / 4;
}

static int choose_nodes(struct search *search)
{
    const struct query *query = search->query;
    const struct shape *shape = search->want->shape;
    search->planner->effort += (effort_t)EFFORT_OF_RANKING * search->count;
    for (int i = 0; i < search->count; i++)
        search->offers[i].score = search->time > search->planner->now ? search->offers[i].since : 0;
    if (query->outlook.rank && search->count > 1)
        query->outlook.rank(query->outlook.context, search->want, search->offers, search->count,
                            search->time);
    if (search->needs_all_offers && search->count > 1)
        spare_for_later_parts(search);
    int count = search->count;
    if (shape_is_arranged(shape)) {
        search->planner->effort += arrangement_effort(shape, count);
        count = offers_arrange(search->want, search->planner->machine, search->offers, count);
    }
    return count ? offers_choose(search->want, search->offers, count) : 0;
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

/* One try at placing all the parts. Only GOAL_EARLIEST moves `time`. */
struct bid {
    const struct query *query;
    enum goal goal;
    tick_t time, latest;
    effort_t patience;
    bool is_rough; /* a part that starts later takes those before it along, on the same nodes */
    bool gave_up; /* it found no start before `time`, but there may be one from then on */
    bool is_cut_short; /* by the budget */
    int chosen; /* nodes */
};

/* Notes the nodes that parts name. Returns the first part from which on all have the same nodes. */
static int survey_parts(struct planner *planner, const struct query *query)
{
    int first_alike = 0;
    if (query->n_wants > 1)
        nodeset_clear(planner->named);
    for (int part = 0; query->n_wants > 1 && part < query->n_wants; part++) {
        const struct shape_rules *rules = &query->wants[part].shape->rules;
        if (rules->required)
            nodeset_unite(planner->named, rules->required);
        if (rules->nodes != query->wants[first_alike].shape->rules.nodes)
            first_alike = part;
    }
    return first_alike;
}

static bool take_nodes(struct bid *bid, struct search *search, int part)
{
    struct planner *planner = search->planner;
    int count = choose_nodes(search);
    for (int i = 0; i < count; i++, bid->chosen++) {
        planner->parts[bid->chosen] = part;
        nodeset_put(planner->taken, search->offers[i].node, true);
    }
    return count > 0;
}

static struct search search_at(struct planner *planner, const struct query *query, int part,
                               tick_t time)
{
    return (struct search){planner, query, &query->wants[part], planner->offers, time, time};
}

static bool chosen_nodes_last(struct planner *planner, const struct bid *bid, tick_t time)
{
    planner->effort += bid->chosen / 8;
    for (int i = 0; i < bid->chosen; i++) {
        struct offer *chosen = &planner->offers[i], again;
        if (chosen->until >= time)
            continue;
        struct search search = search_at(planner, bid->query, planner->parts[i], time);
        if (!search_node(&search, chosen->node, &again) || again.tasks < chosen->tasks)
            return false;
        chosen->until = again.until;
    }
    return true;
}

static enum purpose purpose_of(enum goal goal)
{
    return goal == GOAL_EARLIEST ? TO_PLAN : TO_START;
}

static bool give_up(struct bid *bid, tick_t next)
{
    bid->time = next;
    bid->gave_up = bid->goal == GOAL_EARLIEST;
    return false;
}

static bool place(struct planner *planner, struct bid *bid)
{
    const struct query *query = bid->query;
    bool only_tests = bid->goal == GOAL_TEST_NOW && query->n_wants == 1;
    int first_alike = survey_parts(planner, query);
    for (int part = 0; part < query->n_wants;) {
        bid->is_cut_short =
            part > 0 && !purse_can_finish(&query->purse, purpose_of(bid->goal), planner->effort);
        if (bid->is_cut_short)
            return false;
        if (part == 0) {
            bid->time = licences_earliest(planner, query, bid->time);
            bid->chosen = 0;
            if (query->n_wants > 1)
                nodeset_clear(planner->taken);
        }
        struct search search = {
            planner,   query,       &query->wants[part], planner->offers + bid->chosen,
            bid->time, bid->latest, bid->patience,       part < first_alike};
        if (!search_part(&search,
                         bid->goal == GOAL_TEST_NOW && !only_tests ? GOAL_PLACE_NOW : bid->goal)) {
            /* At a later time, the parts before it may have more to choose from. */
            bool is_crowded_out =
                part > 0 && search.time == TICK_NEVER
                && nodeset_overlaps(search.want->shape->rules.nodes, planner->taken);
            return (search.gave_up || is_crowded_out)
                   && give_up(bid, search.gave_up ? search.time : bid->time + 1);
        }
        bool must_repeat =
            search.time > bid->time
            && ((part > 0 && !(bid->is_rough && chosen_nodes_last(planner, bid, search.time)))
                || licences_earliest(planner, query, search.time) > search.time);
        bid->time = search.time;
        if (must_repeat && part > 0 && planner->effort > bid->patience)
            return give_up(bid, bid->time);
        if (!must_repeat && !only_tests && !take_nodes(bid, &search, part))
            return give_up(bid, bid->time + 1);
        part = must_repeat ? 0 : part + 1;
    }
    return true;
}

static struct booking *book(struct planner *planner, struct bid *bid)
{
    const struct machine *machine = planner->machine;
    const struct query *query = bid->query;
    if (!place(planner, bid))
        return nullptr;
    struct booking *booking = booking_create(bid->chosen, machine->n_resources);
    booking->start = planner->timeline->origin + bid->time;
    booking->end = booking->start + query->duration;
    for (int part = 0; part < query->n_wants; part++)
        booking->whole_nodes |= query->wants[part].shape->rules.keeps_nodes;
    for (int i = 0; i < bid->chosen; i++) {
        int32_t amounts[machine->stride];
        booking->nodes[i] = planner->offers[i].node;
        booking->parts[i] = planner->parts[i];
        shape_amounts(query->wants[booking->parts[i]].shape, machine, booking->nodes[i],
                      planner->offers[i].tasks, amounts);
        memcpy(booking_amounts(booking, i), amounts + LANE_PROCS,
               machine->n_resources * sizeof(amount_t));
    }
    planner->effort += (effort_t)EFFORT_OF_RANKING * bid->chosen;
    return booking;
}

/* Goes on from where an exact try gave up: strides ahead until there is room, and then halves the
 * gap. Where room only grows with time, that finds the earliest start too. */
static struct booking *book_roughly(struct planner *planner, const struct bid *exact, tick_t former)
{
    struct booking *best = nullptr;
    tick_t low = exact->time, high = exact->latest,
           time = former >= low && former <= high ? former : low;
    for (int64_t stride = FIRST_STRIDE;
         low <= high && (!best || planner->effort < ROUGH_PATIENCE * exact->patience);
         stride = MIN(stride * STRIDE_FACTOR, TICK_NEVER)) {
        if (!purse_can_finish(&exact->query->purse, TO_PLAN, planner->effort))
            break;
        struct bid bid = {exact->query, GOAL_EARLIEST, time, high, .is_rough = true};
        struct booking *found = book(planner, &bid);
        if (bid.is_cut_short)
            break;
        /* Such a start is often the earliest already, which one more try shows. */
        bool is_likely_best = found && !best && (bid.time > time || time == former);
        if (found) {
            booking_unref(best);
            best = found;
        }
        if (bid.gave_up || (found && bid.time > time))
            low = bid.gave_up ? MAX(bid.time, time + 1) : time + 1;
        if (!bid.gave_up)
            high = (found ? bid.time : time) - 1;
        time = is_likely_best ? high : low + (tick_t)MIN((high - low) / 2, best ? high : stride);
    }
    return best;
}

static struct bid bid_now(const struct planner *planner, const struct query *query, enum goal goal)
{
    return (struct bid){query, goal, planner->now, planner->now};
}

static void charge(struct planner *planner, const struct query *query, enum purpose purpose)
{
    purse_charge(&query->purse, purpose, planner->effort);
    planner->effort = 0;
}

bool planner_fits_now(struct planner *planner, const struct query *query)
{
    struct bid bid = bid_now(planner, query, GOAL_TEST_NOW);
    bool fits = place(planner, &bid);
    charge(planner, query, TO_START);
    return fits;
}

struct nodeset *planner_nodes_with_room(struct planner *planner, const struct query *query)
{
    struct search search = search_at(planner, query, 0, planner->now);
    struct nodeset *nodes = nodeset_create(planner->machine->n_nodes);
    search_part(&search, GOAL_PLACE_NOW);
    for (int i = 0; i < search.count; i++)
        nodeset_put(nodes, search.offers[i].node, true);
    charge(planner, query, TO_START);
    return nodes;
}

bool planner_still_has_room(struct planner *planner, const struct query *query,
                            const struct booking *booking, int index)
{
    const struct machine *machine = planner->machine;
    struct search search = search_at(planner, query, booking->parts[index], planner->now);
    struct offer offer;
    int32_t amounts[machine->stride];
    bool has_room = search_node(&search, booking->nodes[index], &offer);
    if (has_room)
        shape_amounts(search.want->shape, machine, offer.node, offer.tasks, amounts);
    for (int resource = 0; has_room && resource < machine->n_resources; resource++)
        has_room = amounts[LANE_OF(resource)] >= booking_amounts(booking, index)[resource];
    charge(planner, query, TO_START);
    return has_room;
}

struct booking *planner_place_now(struct planner *planner, const struct query *query)
{
    struct bid bid = bid_now(planner, query, GOAL_PLACE_NOW);
    struct booking *booking = book(planner, &bid);
    if (booking && query->success_is_free)
        planner->effort = 0;
    charge(planner, query, TO_START);
    return booking;
}

struct booking *planner_place_earliest(struct planner *planner, const struct query *query,
                                       struct start_range range)
{
    struct bid bid = {query, GOAL_EARLIEST, MAX(range.earliest, planner->now),
                      range.latest ? range.latest : TICK_NEVER - query->duration - 1,
                      LEAST_PATIENCE + (effort_t)PATIENCE_PER_NODE * planner->machine->n_nodes};
    struct booking *booking = book(planner, &bid);
    if (bid.gave_up)
        booking = book_roughly(planner, &bid, range.former);
    charge(planner, query, TO_PLAN);
    return booking;
}
