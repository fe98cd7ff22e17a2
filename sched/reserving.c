/* SPDX-License-Identifier: GPL-2.0-or-later */

#include "sched/reserving.h"

#include "sched/priority.h"

static bool passes_threshold(const struct pass *pass, const struct turn *turn,
                             const struct rules *rules)
{
    seconds_t now = pass->situation->now;
    switch (rules->threshold) {
    case THRESHOLD_BYPASS:
        return turn->contender->bypassed > rules->threshold_value;
    case THRESHOLD_QUEUE_TIME:
        return (double)contender_queue_time(turn->contender, now) > rules->threshold_value;
    case THRESHOLD_XFACTOR:
        return expansion_factor(turn, now, policy_number(pass->site->policy, KEY_XFACTOR_MIN_LIMIT))
               > rules->threshold_value;
    default:
        return true;
    }
}

bool reserves_always(const struct turn *turn)
{
    return turn->option->identity->flags & FLAG_RESERVE_ALWAYS;
}

int reservation_depth(const struct turn *turn, const struct domain *domain)
{
    const struct identity *identity = turn->option->identity;
    if (reserves_always(turn) && !identity->bucket_names_qos)
        return UNLIMITED_COUNT;
    return identity->bucket < 0         ? 0
           : identity->bucket_depth < 0 ? domain->rules->reservation_depth
                                        : identity->bucket_depth;
}

bool may_reserve_in(const struct pass *pass, const struct turn *turn, const struct domain *domain)
{
    const struct identity *identity = turn->option->identity;
    if (domain->start_only || turn->option->request->start_only
        || identity->flags & FLAG_NO_RESERVATION)
        return false;
    if (turn->contender->keeps_reservation && domain->rules->reserving == RESERVE_HIGHEST)
        return true;
    if (!reserves_always(turn)
        && (domain->rules->reserving == RESERVE_NEVER
            || !passes_threshold(pass, turn, domain->rules)))
        return false;
    int depth = reservation_depth(turn, domain);
    return depth == UNLIMITED_COUNT
           || (depth > 0
               && nodeset_overlaps_except(domain->nodes, pass->board->up,
                                          pass->buckets[identity->bucket].full));
}

bool option_always_reserves(const struct option *option)
{
    const struct turn turn = {.option = option};
    bool always = option->claim->n_options == 1 && !option->claim->job->not_before
                  && !option->claim->site->reserves_early && !option->claim->site->predicts
                  && !(option->identity->flags & FLAG_NO_RESERVATION);
    DOMAINS_FOREACH (option, domain)
        always &= domain->rules->reserving == RESERVE_CURRENT_HIGHEST && !domain->rules->threshold
                  && reservation_depth(&turn, domain) == UNLIMITED_COUNT;
    return always;
}

bool may_reserve(const struct pass *pass, const struct turn *turn)
{
    DOMAINS_FOREACH (turn->option, domain)
        if (may_reserve_in(pass, turn, domain))
            return pass_within_limits(pass, turn, COLUMN_RESERVED, true);
    return false;
}

void count_reservation(struct pass *pass, const struct turn *turn)
{
    g_autoptr(nodeset_t) counted = nullptr;
    DOMAINS_FOREACH (turn->option, domain) {
        int depth = reservation_depth(turn, domain);
        if (depth == 0 || depth == UNLIMITED_COUNT || domain->start_only)
            continue;
        struct bucket *bucket = &pass->buckets[turn->option->identity->bucket];
        bucket->used = true;
        if (depth == 1) {
            nodeset_unite(bucket->full, domain->nodes);
            continue;
        }
        g_autoptr(nodeset_t) nodes = nodeset_copy(domain->nodes);
        counted = counted ? counted : nodeset_create(nodes->size);
        nodeset_subtract(nodes, counted);
        nodeset_unite(counted, nodes);
        NODESET_FOREACH (nodes, node)
            if (++bucket->counts[node] >= depth)
                nodeset_put(bucket->full, node, true);
    }
}

static bool keeps_its_place(const struct turn *turn)
{
    bool keeps = turn->option->identity->flags & FLAG_NO_BACKFILL;
    DOMAINS_FOREACH (turn->option, domain)
        keeps |= domain->rules->backfill == BACKFILL_NONE;
    return keeps;
}

seconds_t start_not_before(const struct pass *pass, const struct turn *turn)
{
    tick_t latest = pass->board->now;
    GHashTableIter iterator;
    g_hash_table_iter_init(&iterator, pass->latest_starts);
    for (void *nodes, *start;
         keeps_its_place(turn) && g_hash_table_iter_next(&iterator, &nodes, &start);)
        if (nodeset_overlaps(nodes, turn->option->placement->nodes))
            latest = MAX(latest, GPOINTER_TO_INT(start));
    return MAX(pass->board->timeline->origin + latest, turn->option->claim->job->not_before);
}

struct decision *decide_place(struct pass *pass, enum outcome outcome, struct turn *turn,
                              struct booking *booking)
{
    void *nodes = (void *)turn->option->placement->nodes;
    tick_t start = timeline_tick(pass->board->timeline, booking->start);
    if (pass->site->orders_starts
        && start > GPOINTER_TO_INT(g_hash_table_lookup(pass->latest_starts, nodes)))
        g_hash_table_insert(pass->latest_starts, nodes, GINT_TO_POINTER(start));
    return pass_decide(pass, outcome, turn, booking);
}

/* The search for a job's earliest place. */
struct quest {
    struct board *board;
    seconds_t earliest;
    const struct booking *former; /* may be null */
    struct booking *best;
};

/* Keeps in `best` whichever starts sooner, and returns whether that is the new one. */
static bool improve(struct quest *quest, const struct option *option, const struct domain *domain,
                    const struct nodeset *only)
{
    struct board *board = quest->board;
    const struct timeline *timeline = board->timeline;
    if (!board_affords(board, option, TO_PLAN) || !domain_holds(domain, option->request))
        return false;
    ATTEMPT(attempt, board, option, domain);
    attempt.query.only = only;
    struct start_range range = {timeline_tick(timeline, quest->earliest),
                                quest->best ? timeline_tick(timeline, quest->best->start) - 1 : 0,
                                quest->former && option->claim->is_costly
                                    ? timeline_tick(timeline, quest->former->start)
                                    : 0};
    struct booking *booking = planner_place_earliest(board->planner, &attempt.query, range);
    const struct request *request = option->request;
    /* Nodes are not kept for a job that would get them too late. */
    if (booking && request->deadline
        && booking->start + (request->least_time ? request->least_time : request->time_limit)
               >= request->deadline)
        g_clear_pointer(&booking, booking_unref);
    bool better = booking && (!quest->best || booking->start < quest->best->start);
    booking_unref(better ? quest->best : booking);
    if (better) {
        booking->request = (int)(option - option->claim->options);
        quest->best = booking;
    }
    return better;
}

struct booking *place_earliest(struct board *board, const struct option *option,
                               seconds_t not_before)
{
    struct quest quest = {board, not_before};
    DOMAINS_FOREACH (option, domain)
        if (!domain->start_only)
            improve(&quest, option, domain, nullptr);
    return quest.best;
}

/* Only nodes with a free processor can take a job in this pass, so only those are booked. Returns
 * whether the job keeps any from others. */
static bool follow_standing_plan(struct pass *pass, struct turn *turn)
{
    struct contender *contender = turn->contender;
    const struct booking *booking = contender->booking;
    if (!booking) {
        /* No plan may ever have a place for these. */
        if (contender->has_no_place || contender->claim->is_costly
            || !board_affords(pass->board, turn->option, TO_PLAN))
            return false;
        nodeset_unite(pass->frozen, turn->option->placement->nodes);
        return true;
    }
    seconds_t start = MAX(booking->start, pass->situation->now + 1);
    board_book(pass->board, turn->option, booking, start, start + booking->end - booking->start,
               pass->board->timeline->open);
    if (pass->site->has_limits)
        usage_add(pass->usage, COLUMN_RESERVED, turn->option, booking);
    contender->placed_in = pass->serial;
    return true;
}

seconds_t search_reservation(struct pass *pass, struct visit visit, seconds_t earliest)
{
    /* A kept reservation moves only to start sooner, so that it seldom gets in another's way. */
    struct contender *contender = visit.first->contender;
    const struct nodeset *kept = contender->keeps_reservation && contender->booking
                                     ? pass_nodes_of(pass, contender->booking)
                                     : nullptr;
    struct quest quest = {pass->board, .former = contender->booking};
    unsigned refusals = pass->board->budget.refusals;
    struct turn *chosen = nullptr;
    bool is_kept = false;
    for (struct turn *turn = visit.first; turn < visit.end; turn++) {
        if (turn->standing != STANDING_ELIGIBLE)
            continue;
        quest.earliest = MAX(earliest, start_not_before(pass, turn));
        DOMAINS_FOREACH (turn->option, domain) {
            if (refusals != pass->board->budget.refusals || !may_reserve_in(pass, turn, domain))
                continue;
            bool on_old_nodes = kept && improve(&quest, turn->option, domain, kept);
            if (improve(&quest, turn->option, domain, nullptr) || on_old_nodes) {
                chosen = turn;
                is_kept = domain->rules->reserving == RESERVE_HIGHEST;
            }
        }
    }
    g_autoptr(booking_t) best = quest.best;
    if (refusals != pass->board->budget.refusals && !pass->goal->is_full_pass && quest.former
        && (!best || quest.former->start < best->start)) {
        follow_standing_plan(pass, visit.first);
        return MAX(quest.former->start, pass->situation->now + 1);
    }
    /* The nodes found can cost more than the least that the job could have been charged. */
    contender->has_no_place =
        !chosen
        || (pass->site->has_limits
            && !usage_allows(pass->usage,
                             (struct usage_question){chosen->option, COLUMN_RESERVED, true, best},
                             nullptr));
    if (contender->has_no_place)
        return 0;
    /* It has just failed to start, for a reason that the timeline does not show. */
    if (best->start <= pass->situation->now)
        return search_reservation(pass, visit, pass->situation->now + 1);
    decide_place(pass, OUTCOME_RESERVATION, chosen, booking_ref(best))->is_kept = is_kept;
    return best->start;
}

bool reserve_in_turn(struct pass *pass, struct visit visit)
{
    if (option_is_predictive(visit.first->option))
        let_short_jobs_pass(pass, visit.first);
    else if (pass->searches_left == 0
             || (!pass->goal->is_full_pass
                 && !board_affords(pass->board, visit.first->option, TO_PLAN)))
        return follow_standing_plan(pass, visit.first);
    else
        pass->searches_left--;
    return search_reservation(pass, visit, pass->situation->now) != 0;
}
