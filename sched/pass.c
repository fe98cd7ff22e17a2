/* SPDX-License-Identifier: GPL-2.0-or-later */

#include "sched/pass_private.h"
#include "sched/priority.h"

/* The turns of one job that stand next to each other in the queue. */
struct visit {
    struct turn *first, *end;
};

#define DOMAINS_FOREACH(option, each) \
    for (const struct domain *(each) = (option)->placement->domains; \
         (each) < (option)->placement->domains + (option)->placement->n_domains; (each)++)

static void clear_decision(void *data)
{
    struct decision *decision = data;
    booking_unref(decision->booking);
    nodeset_unref(decision->spare_nodes);
}

struct pass *pass_create(struct board *board, struct usage *usage)
{
    int n_nodes = board->site->cluster->n_nodes;
    struct pass *pass = g_new0(struct pass, 1);
    *pass = (struct pass){board,
                          usage,
                          board->site,
                          .decisions = g_array_new(false, false, sizeof(struct decision)),
                          .resumed = g_ptr_array_new(),
                          .buckets = g_new0(struct bucket, board->site->n_buckets),
                          .waited = nodeset_create(n_nodes),
                          .closed = nodeset_create(n_nodes),
                          .frozen = nodeset_create(n_nodes),
                          .own_nodes = nodeset_create(n_nodes),
                          .latest_starts = g_hash_table_new(NULL, NULL)};
    g_array_set_clear_func(pass->decisions, clear_decision);
    for (int i = 0; i < pass->site->n_buckets; i++)
        pass->buckets[i] = (struct bucket){false, nodeset_create(n_nodes), g_new0(int, n_nodes)};
    return pass;
}

void pass_destroy(struct pass *pass)
{
    struct nodeset *sets[] = {pass->waited, pass->closed, pass->frozen, pass->own_nodes};
    for (size_t i = 0; i < G_N_ELEMENTS(sets); i++)
        nodeset_unref(sets[i]);
    for (int i = 0; i < pass->site->n_buckets; i++) {
        nodeset_unref(pass->buckets[i].full);
        g_free(pass->buckets[i].counts);
    }
    g_free(pass->buckets);
    g_array_unref(pass->decisions);
    g_ptr_array_unref(pass->resumed);
    g_hash_table_unref(pass->latest_starts);
    g_free(pass);
}

static bool is_cancelled(const struct pass *pass)
{
    return pass->goal->cancelled && g_atomic_int_get(pass->goal->cancelled);
}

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

static bool reserves_always(const struct turn *turn)
{
    return turn->option->identity->flags & FLAG_RESERVE_ALWAYS;
}

/* RESERVEALWAYS is bounded only by a bucket that names the job's QOS. */
static int depth_for(const struct turn *turn, const struct domain *domain)
{
    const struct identity *identity = turn->option->identity;
    if (reserves_always(turn) && !identity->bucket_names_qos)
        return UNLIMITED_COUNT;
    return identity->bucket < 0         ? 0
           : identity->bucket_depth < 0 ? domain->rules->reservation_depth
                                        : identity->bucket_depth;
}

static bool may_reserve_in(const struct pass *pass, const struct turn *turn,
                           const struct domain *domain)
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
    int depth = depth_for(turn, domain);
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
                  && depth_for(&turn, domain) == UNLIMITED_COUNT;
    return always;
}

/* Reservations count towards limits, so that nodes are not kept for jobs that could not all start.
 */
static bool may_reserve(const struct pass *pass, const struct turn *turn)
{
    DOMAINS_FOREACH (turn->option, domain)
        if (may_reserve_in(pass, turn, domain))
            return pass_within_limits(pass, turn, COLUMN_RESERVED, true);
    return false;
}

static void count_reservation(struct pass *pass, const struct turn *turn)
{
    DOMAINS_FOREACH (turn->option, domain) {
        int depth = depth_for(turn, domain);
        if (depth == 0 || depth == UNLIMITED_COUNT || domain->start_only)
            continue;
        struct bucket *bucket = &pass->buckets[turn->option->identity->bucket];
        bucket->used = true;
        if (depth == 1) {
            nodeset_unite(bucket->full, domain->nodes);
            continue;
        }
        NODESET_FOREACH (domain->nodes, node)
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

/* A job that may not be backfilled starts no sooner than those ahead of it on its nodes. */
static seconds_t not_before(const struct pass *pass, const struct turn *turn)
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

static struct decision *decide_place(struct pass *pass, enum outcome outcome, struct turn *turn,
                                     struct booking *booking)
{
    void *nodes = (void *)turn->option->placement->nodes;
    tick_t start = timeline_tick(pass->board->timeline, booking->start);
    if (pass->site->orders_starts
        && start > GPOINTER_TO_INT(g_hash_table_lookup(pass->latest_starts, nodes)))
        g_hash_table_insert(pass->latest_starts, nodes, GINT_TO_POINTER(start));
    return pass_decide(pass, outcome, turn, booking);
}

/* Keeps in `best` whichever starts sooner, and returns whether that is the new one. */
static bool improve(struct board *board, const struct option *option, const struct domain *domain,
                    seconds_t earliest, const struct nodeset *only, struct booking **best)
{
    if (!domain_holds(domain, option->request))
        return false;
    ATTEMPT(attempt, board, option, domain);
    attempt.query.only = only;
    struct booking *booking = planner_place_earliest(board->planner, &attempt.query,
                                                     timeline_tick(board->timeline, earliest));
    const struct request *request = option->request;
    /* Nodes are not kept for a job that would get them too late. */
    if (booking && request->deadline
        && booking->start + (request->least_time ? request->least_time : request->time_limit)
               >= request->deadline)
        g_clear_pointer(&booking, booking_unref);
    bool better = booking && (!*best || booking->start < (*best)->start);
    booking_unref(better ? *best : booking);
    if (better) {
        booking->request = (int)(option - option->claim->options);
        *best = booking;
    }
    return better;
}

struct booking *place_earliest(struct board *board, const struct option *option,
                               seconds_t not_before)
{
    struct booking *best = NULL;
    DOMAINS_FOREACH (option, domain)
        if (!domain->start_only)
            improve(board, option, domain, not_before, NULL, &best);
    return best;
}

static struct decision *search_reservation(struct pass *pass, struct visit visit,
                                           seconds_t earliest)
{
    /* A kept reservation moves only to start sooner, so that it seldom gets in another's way. */
    const struct contender *contender = visit.first->contender;
    const struct nodeset *kept = contender->keeps_reservation && contender->booking
                                     ? pass_nodes_of(pass, contender->booking)
                                     : NULL;
    struct booking *best = NULL;
    struct turn *chosen = NULL;
    bool is_kept = false;
    for (struct turn *turn = visit.first; turn < visit.end; turn++) {
        if (turn->standing != STANDING_ELIGIBLE)
            continue;
        seconds_t from = MAX(earliest, not_before(pass, turn));
        DOMAINS_FOREACH (turn->option, domain) {
            if (!may_reserve_in(pass, turn, domain))
                continue;
            bool on_old_nodes =
                kept && improve(pass->board, turn->option, domain, from, kept, &best);
            if (improve(pass->board, turn->option, domain, from, NULL, &best) || on_old_nodes) {
                chosen = turn;
                is_kept = domain->rules->reserving == RESERVE_HIGHEST;
            }
        }
    }
    /* The nodes found can cost more than the least that the job could have been charged. */
    if (chosen && pass->site->has_limits
        && !usage_allows(pass->usage,
                         (struct usage_question){chosen->option, COLUMN_RESERVED, true, best},
                         NULL))
        g_clear_pointer(&best, booking_unref);
    if (!best)
        return NULL;
    /* It has just failed to start, for a reason that the timeline does not show. */
    if (best->start <= pass->situation->now) {
        booking_unref(best);
        return search_reservation(pass, visit, pass->situation->now + 1);
    }
    struct decision *decision = decide_place(pass, OUTCOME_RESERVATION, chosen, best);
    decision->is_kept = is_kept;
    return decision;
}

/* Only nodes with a free processor can take a job in this pass, so only those are booked. */
static void follow_standing_plan(struct pass *pass, struct turn *turn)
{
    const struct booking *booking = turn->contender->booking;
    if (!booking) {
        nodeset_unite(pass->frozen, turn->option->placement->nodes);
        return;
    }
    seconds_t start = MAX(booking->start, pass->situation->now + 1);
    board_book(pass->board, turn->option, booking, start, start + booking->end - booking->start,
               pass->board->timeline->open);
    if (pass->site->has_limits)
        usage_add(pass->usage, COLUMN_RESERVED, turn->option, booking);
    turn->contender->placed_in = pass->serial;
}

static bool reserve(struct pass *pass, struct visit visit)
{
    if (option_is_predictive(visit.first->option)) {
        let_short_jobs_pass(pass, visit.first);
    } else if (pass->searches_left == 0) {
        follow_standing_plan(pass, visit.first);
        return true;
    } else {
        pass->searches_left--;
    }
    return search_reservation(pass, visit, pass->situation->now) != NULL;
}

static bool start_in_turn(struct pass *pass, struct turn *turn, bool reserves)
{
    if (!pass_has_procs_for(pass, turn))
        return false;
    bool overtakes = nodeset_overlaps(turn->option->placement->nodes, pass->waited);
    struct start_terms terms = {OUTCOME_START, true, pass->frozen};
    if (turn->option->identity->flags & FLAG_NO_BACKFILL)
        terms.excluded = pass->waited;
    else if (!reserves)
        terms.excluded = pass->closed;
    /* Where every job reserves there is no sweep afterwards, and this is the backfill. */
    else if (overtakes && depth_for(turn, turn->option->placement->domains) == UNLIMITED_COUNT)
        terms.outcome = OUTCOME_BACKFILL;
    return start_try(pass, turn, NULL, terms);
}

/* Without backfill, the first job in a pool needs no reservation to keep its nodes. Its licences,
 * though, could go to other pools. */
static void protect_licences(struct pass *pass, struct turn *turn)
{
    const struct option *option = turn->option;
    if (!option->licences.count || pass_has_placed(pass, turn)
        || option->placement->domains->rules->backfill != BACKFILL_NONE
        || !nodeset_overlaps_except(option->placement->nodes, pass->board->up, pass->closed))
        return;
    struct booking *booking =
        place_earliest(pass->board, option, MAX(not_before(pass, turn), pass->situation->now + 1));
    if (booking)
        decide_place(pass, OUTCOME_RESERVATION, turn, booking);
}

static void take_turn(struct pass *pass, struct visit visit)
{
    struct turn *reserver = NULL;
    bool competes = false;
    for (struct turn *turn = visit.first; turn < visit.end; turn++) {
        if (!pass_within_limits(pass, turn, COLUMN_RUNNING, true)) {
            pass->has_leftovers |= turn->standing != STANDING_BLOCKED;
            continue;
        }
        bool reserves = may_reserve(pass, turn);
        if (start_in_turn(pass, turn, reserves))
            return;
        competes = true;
        reserver = reserver || !reserves ? reserver : turn;
    }
    bool was_placed = pass_has_placed(pass, visit.first);
    if (!competes || (reserver && !was_placed && !reserve(pass, visit)))
        return;
    if (reserver && !was_placed)
        count_reservation(pass, reserver);
    for (struct turn *turn = visit.first; turn < visit.end; turn++) {
        const struct option *option = turn->option;
        /* A job that waits for its own reservation to open holds up nobody else. */
        if (turn->standing != STANDING_ELIGIBLE || option->request->start_only
            || (option->access->bound && !reserver))
            continue;
        nodeset_unite(pass->waited, option->placement->nodes);
        if (reserver || was_placed)
            continue;
        protect_licences(pass, turn);
        nodeset_unite(pass->closed, option->placement->nodes);
    }
    pass->has_leftovers |= !reserver && !was_placed;
    nodeset_unite(pass->closed, pass->frozen);
}

static struct visit visit_at(const struct pass *pass, struct turn *turn)
{
    const struct turn *last = pass->situation->turns + pass->situation->n_turns;
    struct visit visit = {turn, turn + 1};
    while (visit.end < last && visit.end->contender == turn->contender)
        visit.end++;
    return visit;
}

seconds_t pass_start_or_reserve(struct pass *pass, struct turn *turn, seconds_t earliest)
{
    if (!may_reserve(pass, turn) || start_in_turn(pass, turn, true))
        return 0;
    const struct decision *decision =
        search_reservation(pass, visit_at(pass, turn), MAX(earliest, pass->situation->now));
    return decision ? decision->booking->start : 0;
}

static int compare_old_starts(const void *first, const void *second)
{
    const struct booking *a = (*(struct turn *const *)first)->contender->booking,
                         *b = (*(struct turn *const *)second)->contender->booking;
    return (a->start > b->start) - (a->start < b->start);
}

/* Kept reservations go first, in their order in time; then those of RESERVEALWAYS. */
static void reserve_early(struct pass *pass)
{
    const struct situation *situation = pass->situation;
    g_autoptr(GPtrArray) early = g_ptr_array_new();
    for (struct turn *turn = situation->turns; turn < situation->turns + situation->n_turns; turn++)
        if (turn->standing == STANDING_ELIGIBLE && turn->contender->keeps_reservation
            && turn->contender->booking)
            g_ptr_array_add(early, turn);
    g_ptr_array_sort(early, compare_old_starts);
    for (struct turn *turn = situation->turns; turn < situation->turns + situation->n_turns; turn++)
        if (turn->standing == STANDING_ELIGIBLE && reserves_always(turn))
            g_ptr_array_add(early, turn);
    POINTERS_FOREACH (early, struct turn, turn) {
        if (pass_has_placed(pass, turn) || is_cancelled(pass) || !may_reserve(pass, turn))
            continue;
        if (!start_in_turn(pass, turn, true) && reserve(pass, visit_at(pass, turn))
            && !turn->contender->keeps_reservation)
            count_reservation(pass, turn);
    }
}

/* Can no later job start in its turn or reserve? */
static bool is_all_closed(const struct pass *pass)
{
    const struct nodeset *up = pass->board->up;
    if (nodeset_overlaps_except(up, up, pass->closed))
        return false;
    bool any_reserves = false;
    POINTERS_FOREACH (pass->site->distinct_rules, const struct rules, rules)
        any_reserves |= rules->reserving != RESERVE_NEVER;
    for (int i = 0; any_reserves && i < pass->site->n_buckets; i++)
        if (nodeset_overlaps_except(up, up, pass->buckets[i].full))
            return false;
    return true;
}

bool pass_fits_now(struct pass *pass, const struct turn *turn)
{
    if (pass_has_ruled_out(pass, turn) || pass_has_started(pass, turn))
        return false;
    if (start_fits(pass, turn, NULL))
        return true;
    if (turn->plain_duration && !turn->option->licences.count)
        *pass_misfit(pass, turn) =
            (struct misfit){turn->placement, pass->serial, turn->plain_duration};
    return false;
}

struct turn *pass_next_that_fits(struct pass *pass, struct turn *turn)
{
    struct turn *end = pass->situation->turns + pass->situation->n_turns;
    int64_t free_procs = pass->board->timeline->free_procs;
    for (; turn < end && free_procs > 0; turn++)
        if (turn->procs <= free_procs && turn->standing != STANDING_BLOCKED
            && pass_fits_now(pass, turn))
            return turn;
    return NULL;
}

static void walk(struct pass *pass)
{
    struct turn *turn = pass->situation->turns, *end = turn + pass->situation->n_turns,
                *hopeful = NULL;
    bool is_lazy = !pass->goal->whole_plan && !pass->site->reserves_early;
    guint tested_at = 0;
    while (turn < end && !is_cancelled(pass)) {
        /* Bookings only add, so what does not fit now never will in this pass. */
        guint mark = timeline_mark(pass->board->timeline);
        if (is_lazy && !pass->has_leftovers && (!hopeful || hopeful < turn || mark != tested_at)
            && !(hopeful = pass_next_that_fits(pass, hopeful ? MAX(hopeful, turn) : turn)))
            return;
        tested_at = mark;
        queue_prefetch(turn, end);
        struct visit visit = visit_at(pass, turn);
        if (turn->contender->keeps_reservation && pass_has_placed(pass, turn)
            && !pass_has_started(pass, turn))
            count_reservation(pass, turn);
        if (pass->site->predicts && may_hasten(pass, turn)
            && may_reserve_in(pass, turn, turn->placement->domains) && hasten(pass, turn))
            count_reservation(pass, turn);
        if (!pass_has_started(pass, turn)
            && !(pass_has_placed(pass, turn) && turn->option->claim->n_options == 1))
            take_turn(pass, visit);
        else if (!pass_has_started(pass, turn))
            nodeset_unite(pass->waited, turn->option->placement->nodes);
        if (pass->has_leftovers && is_all_closed(pass))
            return;
        turn = visit.end;
    }
}

static bool deserves_forecast(const struct pass *pass, const struct turn *turn)
{
    const struct option *option = turn->option;
    if (pass_has_placed(pass, turn) || option->request->start_only || option->refusal)
        return false;
    if (turn->standing == STANDING_BLOCKED)
        return option->claim->job->not_before > pass->situation->now;
    return pass_within_limits(pass, turn, COLUMN_RESERVED, false);
}

static void forecast(struct pass *pass)
{
    const struct situation *situation = pass->situation;
    for (struct turn *turn = situation->turns;
         turn < situation->turns + situation->n_turns && !is_cancelled(pass); turn++) {
        if (!deserves_forecast(pass, turn))
            continue;
        struct booking *booking = place_earliest(pass->board, turn->option, not_before(pass, turn));
        if (booking && booking->start <= situation->now) {
            booking_unref(booking);
            booking = place_earliest(pass->board, turn->option, situation->now + 1);
        }
        if (booking)
            decide_place(pass, OUTCOME_FORECAST, turn, booking);
    }
}

static void reset(struct pass *pass)
{
    if (pass->decisions->len)
        g_array_set_size(pass->decisions, 0);
    if (g_hash_table_size(pass->latest_starts))
        g_hash_table_remove_all(pass->latest_starts);
    if (pass->resumed->len)
        g_ptr_array_set_size(pass->resumed, 0);
    nodeset_clear(pass->waited);
    nodeset_clear(pass->closed);
    nodeset_clear(pass->frozen);
    pass->has_leftovers = false;
    for (struct bucket *bucket = pass->buckets; bucket < pass->buckets + pass->site->n_buckets;
         bucket++) {
        if (!bucket->used)
            continue;
        bucket->used = false;
        nodeset_clear(bucket->full);
        memset(bucket->counts, 0, bucket->full->size * sizeof(int));
    }
}

GArray *pass_run(struct pass *pass, const struct situation *situation, const struct pass_goal *goal,
                 uint64_t serial)
{
    reset(pass);
    pass->situation = situation;
    pass->goal = goal;
    pass->serial = serial;
    pass->searches_left = goal->searches;
    serve_holds(pass);
    if (pass->site->predicts)
        serve_seniors(pass);
    if (pass->site->reserves_early)
        reserve_early(pass);
    walk(pass);
    /* Soft limits are tried for everyone before hard ones. */
    for (int round = 0; pass->has_leftovers && round <= pass->site->has_limits; round++)
        POINTERS_FOREACH (pass->site->distinct_rules, const struct rules, rules)
            backfill(pass, rules, round == 0);
    if (goal->whole_plan)
        forecast(pass);
    return pass->decisions;
}
