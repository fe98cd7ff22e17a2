/* SPDX-License-Identifier: GPL-2.0-or-later */

/* Starting one job now. */
#include "sched/pass_private.h"

struct decision *pass_decide(struct pass *pass, enum outcome outcome, struct turn *turn,
                             struct booking *booking)
{
    const struct option *option = turn->option;
    bool starts = outcome <= OUTCOME_BACKFILL;
    booking->request = (int)(option - option->claim->options);
    /* So a new plan takes memory only for the places that it changes. */
    if (turn->contender->booking && booking_equal(booking, turn->contender->booking)) {
        booking_unref(booking);
        booking = booking_ref(turn->contender->booking);
    }
    board_book(pass->board, option, booking, booking->start,
               booking->end + (starts ? pass->goal->start_slack : 0), nullptr);
    if (pass->site->has_limits)
        usage_add(pass->usage, starts ? COLUMN_RUNNING : COLUMN_RESERVED, option, booking);
    turn->contender->placed_in = pass->serial;
    if (starts)
        turn->contender->started_in = pass->serial;
    g_array_append_vals(pass->decisions, &(struct decision){turn, booking, .outcome = outcome}, 1);
    return &g_array_index(pass->decisions, struct decision, pass->decisions->len - 1);
}

bool pass_within_limits(const struct pass *pass, const struct turn *turn, enum column column,
                        bool soft)
{
    if (turn->standing > (soft ? STANDING_ELIGIBLE : STANDING_OVER_SOFT_LIMIT))
        return false;
    return !pass->site->has_limits
           || usage_allows(pass->usage, (struct usage_question){turn->option, column, soft},
                           nullptr);
}

const struct nodeset *pass_nodes_of(struct pass *pass, const struct booking *booking)
{
    nodeset_clear(pass->own_nodes);
    for (int i = 0; i < booking->n_nodes; i++)
        nodeset_put(pass->own_nodes, booking->nodes[i], true);
    return pass->own_nodes;
}

bool start_fits(struct pass *pass, const struct turn *turn, const struct rules *rules)
{
    for (struct tour tour = {pass->board, turn->option, turn->contender}; tour_next(&tour);) {
        if (rules && tour.domain->rules != rules)
            continue;
        ATTEMPT(attempt, pass->board, turn->option, tour.domain);
        attempt.query.purse = tour.purse;
        if (planner_fits_now(pass->board->planner, &attempt.query))
            return true;
    }
    return false;
}

/* Higher is better. */
static double group_merit(const struct pass *pass, const struct domain *domain)
{
    enum nodeset_priority priority = policy_number(pass->site->policy, KEY_NODESET_PRIORITY);
    if (priority == SET_LEAST_LOSS || priority == SET_FASTEST)
        return priority == SET_FASTEST ? domain->group->speed : -domain->group->spread;
    double free_procs = 0;
    NODESET_FOREACH (domain->nodes, node)
        free_procs += nodeset_has(pass->board->up, node)
                          ? timeline_idle_procs(pass->board->timeline, node)
                          : 0;
    return priority == SET_LARGEST ? free_procs : -free_procs;
}

/* The longest limit, in whole minutes, with which a job that takes a range of them fits now. */
static void stretch(struct attempt *attempt, seconds_t now)
{
    const struct option *option = attempt->option;
    tick_t fits = attempt->query.duration,
           most = (tick_t)option_cut_to_deadline(option, option->duration, now);
    for (tick_t guess = most; fits < most;
         guess = MIN(fits + ((most - fits) / MINUTE / 2 + 1) * MINUTE, most)) {
        attempt->query.duration = guess;
        if (planner_fits_now(attempt->board->planner, &attempt->query))
            fits = guess;
        else
            most = guess - MINUTE;
    }
    attempt->query.duration = fits;
}

static struct booking *place_in(struct pass *pass, const struct turn *turn, const struct tour *tour,
                                struct start_terms terms, struct nodeset **spare_nodes)
{
    const struct booking *planned =
        pass_follows_plan(pass, turn) ? turn->contender->booking : nullptr;
    struct planner *planner = pass->board->planner;
    struct booking *booking = nullptr;
    ATTEMPT(attempt, pass->board, turn->option, tour->domain);
    attempt.query.purse = tour->purse;
    attempt.query.success_is_free = !tour->purse.is_costly;
    attempt.query.excluded = terms.excluded;
    attempt.preferred =
        pass->site->has_node_limits ? usage_nodes_held(pass->usage, turn->option) : nullptr;
    attempt.query.only = terms.only;
    for (int i = 0; terms.force == FORCE_RESERVATIONS && i < attempt.query.n_wants; i++)
        attempt_wants[i].shape = attempt_wants[i].shape->bare;
    if (terms.force == FORCE_RESERVATIONS)
        attempt.query.outlook.narrowed = nullptr;
    stretch(&attempt, pass->situation->now);
    if (terms.force)
        return planner_place_now(planner, &attempt.query);
    if (planned && planned->start <= pass->situation->now && !terms.only) {
        attempt.query.only = pass_nodes_of(pass, planned);
        booking = usage_place_now(pass->usage, &attempt, terms.soft);
    }
    attempt.query.only = terms.only;
    if (!booking)
        booking = usage_place_now(pass->usage, &attempt, terms.soft);
    if (booking && spare_nodes && turn->contender->was_refused && attempt.query.n_wants == 1) {
        nodeset_unref(*spare_nodes);
        *spare_nodes = planner_nodes_with_room(planner, &attempt.query);
    }
    return booking;
}

struct booking *start_place(struct pass *pass, const struct turn *turn, const struct rules *rules,
                            struct start_terms terms, struct nodeset **spare_nodes)
{
    const struct domain *chosen = nullptr;
    struct booking *best = nullptr;
    for (struct tour tour = {pass->board, turn->option, turn->contender}; tour_next(&tour);) {
        const struct domain *domain = tour.domain;
        if (rules && domain->rules != rules)
            continue;
        /* The first that has room wins; but under ONEOF a partition's node sets are compared. */
        if (chosen
            && (!chosen->group || !domain->group || domain->partition != chosen->partition
                || policy_number(pass->site->policy, KEY_NODESET_POLICY) != SETS_ONE_OF))
            break;
        if (chosen && group_merit(pass, domain) <= group_merit(pass, chosen))
            continue;
        struct booking *booking = place_in(pass, turn, &tour, terms, spare_nodes);
        if (!booking)
            continue;
        booking_unref(best);
        best = booking;
        chosen = domain;
    }
    return best;
}

bool start_try(struct pass *pass, struct turn *turn, const struct rules *rules,
               struct start_terms terms)
{
    if (!pass_has_procs_for(pass, turn))
        return false;
    struct nodeset *spare_nodes = nullptr;
    struct booking *booking = start_place(pass, turn, rules, terms, &spare_nodes);
    if (booking)
        pass_decide(pass, terms.outcome, turn, booking)->spare_nodes = spare_nodes;
    return booking != nullptr;
}
