/* SPDX-License-Identifier: GPL-2.0-or-later */

#include "sched/reserving.h"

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
                          .latest_starts = g_hash_table_new(nullptr, nullptr)};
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
    else if (overtakes
             && reservation_depth(turn, turn->option->placement->domains) == UNLIMITED_COUNT)
        terms.outcome = OUTCOME_BACKFILL;
    return start_try(pass, turn, nullptr, terms);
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
    struct booking *booking = place_earliest(
        pass->board, option, MAX(start_not_before(pass, turn), pass->situation->now + 1));
    if (booking)
        decide_place(pass, OUTCOME_RESERVATION, turn, booking);
}

static void take_turn(struct pass *pass, struct visit visit)
{
    struct turn *reserver = nullptr;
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
    if (!competes || (reserver && !was_placed && !reserve_in_turn(pass, visit)))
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
    return search_reservation(pass, visit_at(pass, turn), MAX(earliest, pass->situation->now));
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
        if (!start_in_turn(pass, turn, true) && reserve_in_turn(pass, visit_at(pass, turn))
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
    if (start_fits(pass, turn, nullptr))
        return true;
    if (turn->plain_duration && !turn->option->licences.count
        && board_affords(pass->board, turn->option, TO_START))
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
    return nullptr;
}

static void walk(struct pass *pass)
{
    struct turn *turn = pass->situation->turns, *end = turn + pass->situation->n_turns,
                *hopeful = nullptr;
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
        struct booking *booking =
            place_earliest(pass->board, turn->option, start_not_before(pass, turn));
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
    budget_reset(&pass->board->budget, goal->share);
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
