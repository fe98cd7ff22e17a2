/* SPDX-License-Identifier: GPL-2.0-or-later */

#include "sched/predictive.h"

#include <math.h>

#include "sched/pass_private.h"

/* docs/predictive.md has the rule, and says how these were chosen. */
constexpr double TARGET_SHARE = 0.9; /* of the longest wait */
constexpr double SENIORITY = 0.5; /* of the target */
constexpr double WIDTH_POWER = 0.25;
constexpr double WIDE_AGEING = 20;
constexpr double HARM_SHARE = 0.5;

enum {
    LEAST_TARGET = 10 * HOUR,
    MOST_TARGET = 4 * DAY,
    LEAST_GAIN = 5 * MINUTE,
    MOST_LEAD = (1 << 28) - 1,
    /* Each reads the rest of the queue, and a queue can have as many pools as jobs. */
    MOST_SWEEPS = 100,
};

seconds_t predictive_target(const struct policy *policy, const struct predictor *predictor,
                            seconds_t now)
{
    seconds_t set = (seconds_t)policy_number(policy, KEY_WAIT_TARGET),
              learned = (seconds_t)(TARGET_SHARE * (double)predictor_longest_wait(predictor, now));
    return set ? set : CLAMP(learned, LEAST_TARGET, MOST_TARGET);
}

seconds_t predictive_seniority(seconds_t target)
{
    return (seconds_t)(SENIORITY * (double)target);
}

static bool is_placed_by_hand(const struct turn *turn)
{
    return turn->contender->system_priority || turn->option->claim->job->submission->fixed_priority;
}

int predictive_lead(const struct turn *turn, int followers, seconds_t target, seconds_t now)
{
    const struct contender *contender = turn->contender;
    const struct site *site = turn->option->claim->site;
    if (is_placed_by_hand(turn))
        return 0;
    double procs = MAX(turn->procs, 1),
           halvings = log2((double)HOUR / MAX(contender->prediction->run.typical, SLOWDOWN_FLOOR))
                      - WIDTH_POWER * log2(procs);
    if (contender->prediction->is_scout)
        halvings += log2(2.0 * followers);
    /* The wider a job, the fewer its chances, so the sooner it has to be given them. */
    double waited = (double)contender_queue_time(contender, now - now % PREDICTION_TICK);
    halvings += WIDE_AGEING * waited / (double)target * procs / (double)site->procs;
    return (int)CLAMP(halvings * policy_number(site->policy, KEY_PREDICTION_WEIGHT), -MOST_LEAD,
                      MOST_LEAD);
}

static bool is_older(const struct turn *a, const struct turn *b)
{
    const struct contender *first = a->contender, *second = b->contender;
    return first->prediction->due != second->prediction->due
               ? first->prediction->due < second->prediction->due
           : first != second ? first->claim->job->key < second->claim->job->key
                             : a < b;
}

/* A heap has its oldest turn first. */
static void sift_down(GPtrArray *heap, guint place)
{
    void **turns = heap->pdata, *sinking = turns[place];
    for (guint child; (child = 2 * place + 1) < heap->len; place = child) {
        child += child + 1 < heap->len && is_older(turns[child + 1], turns[child]);
        if (!is_older(turns[child], sinking))
            break;
        turns[place] = turns[child];
    }
    turns[place] = sinking;
}

static struct turn *take_oldest(GPtrArray *heap)
{
    struct turn *oldest = g_ptr_array_steal_index_fast(heap, 0);
    if (heap->len)
        sift_down(heap, 0);
    return oldest;
}

/* Those that no waiting job of a higher tier competes with. It adds their nodes to `wanted`. */
static GPtrArray *find_seniors(const struct pass *pass, struct nodeset *wanted)
{
    const struct situation *situation = pass->situation;
    GPtrArray *heap = g_ptr_array_new();
    g_autoptr(nodeset_t) above = nodeset_create(wanted->size);
    const struct nodeset *last = nullptr;
    for (struct turn *turn = situation->turns, *tier = turn;
         turn < situation->turns + situation->n_turns; turn++) {
        for (; tier->tier != turn->tier; tier++)
            if (tier->standing == STANDING_ELIGIBLE)
                nodeset_unite(above, tier->placement->nodes);
        turn->contender->prediction->promised = turn->contender->prediction->hastened = 0;
        if (!turn->contender->prediction->due || turn->standing != STANDING_ELIGIBLE
            || !option_is_predictive(turn->option)
            || (tier != situation->turns && nodeset_overlaps(turn->placement->nodes, above)))
            continue;
        g_ptr_array_add(heap, turn);
        if (last != turn->placement->nodes)
            nodeset_unite(wanted, last = turn->placement->nodes);
    }
    for (guint place = heap->len / 2; place-- > 0;)
        sift_down(heap, place);
    return heap;
}

void serve_seniors(struct pass *pass)
{
    pass->sweeps_left = MOST_SWEEPS;
    if (!pass->goal->whole_plan && !pass->goal->follows_plan
        && !pass_next_that_fits(pass, pass->situation->turns))
        return;
    const struct nodeset *up = pass->board->up;
    g_autoptr(nodeset_t) wanted = nodeset_create(up->size), served = nodeset_create(up->size);
    g_autoptr(GPtrArray) seniors = find_seniors(pass, wanted);
    while (seniors->len && nodeset_overlaps_except(wanted, up, served)) {
        struct turn *turn = take_oldest(seniors);
        struct prediction *prediction = turn->contender->prediction;
        if (pass_has_placed(pass, turn)
            || !nodeset_overlaps_except(turn->placement->nodes, up, served)
            || !pass_within_limits(pass, turn, COLUMN_RUNNING, true))
            continue;
        /* Until it is due, the firm reservation keeps out only what would make it late. */
        prediction->promised = pass_start_or_reserve(pass, turn, prediction->due);
        if (prediction->promised)
            nodeset_unite(served, turn->placement->nodes);
    }
}

/* Would it gain more slowdown by starting now, than it is expected to cost the job that could start
 * after `gap`? Priority counts as it does in the queue. */
static bool is_worth_passing(const struct turn *turn, const struct turn *ahead, double gap,
                             double weight)
{
    const struct run_estimate *own = &turn->contender->prediction->run;
    double overrun = own->mean * (1 - gap / (double)turn->option->duration),
           gain = own->urgency * (gap + LEAST_GAIN),
           harm = HARM_SHARE * ahead->contender->prediction->run.urgency * overrun;
    return overrun <= 0 || harm * exp2((ahead->priority - turn->priority) / weight) <= gain;
}

static bool may_be_passed(struct pass *pass, const struct turn *turn)
{
    return pass->board->timeline->free_procs > 0 && !is_placed_by_hand(turn)
           && pass->sweeps_left-- > 0;
}

static void start_those_worth_it(struct pass *pass, const struct turn *ahead, seconds_t gap)
{
    double weight = MAX(policy_number(pass->site->policy, KEY_PREDICTION_WEIGHT), 1e-9);
    struct start_terms terms = {OUTCOME_BACKFILL, true, pass->frozen};
    for (struct turn *turn = (struct turn *)ahead + 1;
         (turn = pass_next_that_fits(pass, turn)) && turn->tier == ahead->tier; turn++)
        if (turn->contender != ahead->contender && option_is_predictive(turn->option)
            && !pass_has_placed(pass, turn) && !(turn->option->identity->flags & FLAG_NO_BACKFILL)
            && is_worth_passing(turn, ahead, (double)gap, weight)
            && nodeset_overlaps(turn->placement->nodes, ahead->placement->nodes)
            && pass_within_limits(pass, turn, COLUMN_RUNNING, true)
            && start_try(pass, turn, ahead->placement->domains->rules, terms))
            turn->contender->prediction->has_passed = turn->option->duration > gap;
}

void let_short_jobs_pass(struct pass *pass, const struct turn *ahead)
{
    seconds_t now = pass->situation->now;
    g_autoptr(booking_t) booking =
        may_be_passed(pass, ahead) ? place_earliest(pass->board, ahead->option, now) : nullptr;
    if (booking)
        start_those_worth_it(pass, ahead, booking->start - now);
}

/* The earliest place that lasts until the firm reservation takes over, or null if none is sooner.
 */
static struct booking *place_sooner(struct board *board, const struct turn *turn)
{
    tick_t promised = timeline_tick(board->timeline, turn->contender->prediction->promised);
    ATTEMPT(attempt, board, turn->option, turn->placement->domains);
    tick_t duration = attempt.query.duration;
    attempt.query.duration = 1;
    g_autoptr(booking_t) first = board_affords(board, turn->option, TO_PLAN)
                                         && domain_holds(attempt.domain, turn->option->request)
                                     ? planner_place_earliest(board->planner, &attempt.query,
                                                              (struct start_range){board->now + 1})
                                     : nullptr;
    tick_t start = first ? timeline_tick(board->timeline, first->start) : promised;
    if (start >= promised)
        return nullptr;
    attempt.query.duration = MIN(duration, promised - start);
    g_autoptr(booking_t) booking =
        planner_place_earliest(board->planner, &attempt.query, (struct start_range){start});
    return booking && timeline_tick(board->timeline, booking->start) < promised
               ? g_steal_pointer(&booking)
               : nullptr;
}

bool may_hasten(const struct pass *pass, const struct turn *turn)
{
    const struct prediction *prediction = turn->contender->prediction;
    return prediction->promised && prediction->due > pass->situation->now && !prediction->hastened
           && turn->standing == STANDING_ELIGIBLE && option_is_predictive(turn->option)
           && pass_has_placed(pass, turn) && !pass_has_started(pass, turn);
}

bool hasten(struct pass *pass, const struct turn *turn)
{
    struct prediction *prediction = turn->contender->prediction;
    seconds_t now = pass->situation->now;
    g_autoptr(booking_t) first = place_sooner(pass->board, turn);
    if (first && may_be_passed(pass, turn))
        start_those_worth_it(pass, turn, first->start - now);
    g_autoptr(booking_t) booking = first ? place_sooner(pass->board, turn) : nullptr;
    if (!booking)
        return false;
    board_book(pass->board, turn->option, booking, booking->start,
               MIN(booking->end, prediction->promised), nullptr);
    prediction->hastened = booking->start;
    return true;
}
