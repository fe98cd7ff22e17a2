/* SPDX-License-Identifier: GPL-2.0-or-later */

#include "sched/predictive.h"

#include <math.h>

#include "sched/pass_private.h"

/* docs/predictive.md has the rule, and says how these were chosen. */
#define TARGET_SHARE 0.8 /* of the longest wait */
#define SENIORITY 0.4 /* of the target */
#define WIDTH_POWER 0.3
#define SCOUT_POWER 0.5
#define WIDE_AGEING 7.0
#define HARM_SHARE 0.4

enum {
    LEAST_TARGET = 10 * HOUR,
    MOST_TARGET = 2 * WEEK,
    LEAST_GAIN = 10 * MINUTE,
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

int predictive_lead(const struct turn *turn, int followers, seconds_t target, seconds_t now)
{
    const struct contender *contender = turn->contender;
    const struct site *site = turn->option->claim->site;
    if (contender->system_priority || turn->option->claim->job->submission->fixed_priority)
        return 0;
    double procs = MAX(turn->procs, 1),
           halvings = log2((double)HOUR / MAX(contender->prediction.run.typical, SLOWDOWN_FLOOR))
                      - WIDTH_POWER * log2(procs);
    if (contender->prediction.is_scout)
        halvings += SCOUT_POWER * log2(2.0 * followers);
    /* The wider a job, the fewer its chances, so the sooner it has to be given them. */
    double waited = (double)contender_queue_time(contender, now - now % PREDICTION_TICK);
    halvings += WIDE_AGEING * waited / (double)target * procs / (double)site->procs;
    return (int)CLAMP(halvings * policy_number(site->policy, KEY_PREDICTION_WEIGHT), -MOST_LEAD,
                      MOST_LEAD);
}

static bool is_older(const struct turn *a, const struct turn *b)
{
    const struct contender *first = a->contender, *second = b->contender;
    return first->prediction.due != second->prediction.due
               ? first->prediction.due < second->prediction.due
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
    const struct nodeset *last = NULL;
    for (struct turn *turn = situation->turns, *tier = turn;
         turn < situation->turns + situation->n_turns; turn++) {
        for (; tier->tier != turn->tier; tier++)
            if (tier->standing == STANDING_ELIGIBLE)
                nodeset_unite(above, tier->placement->nodes);
        turn->contender->prediction.is_firm = false;
        if (!turn->contender->prediction.due || turn->standing != STANDING_ELIGIBLE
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
        struct prediction *prediction = &turn->contender->prediction;
        if (pass_has_placed(pass, turn)
            || !nodeset_overlaps_except(turn->placement->nodes, up, served)
            || !pass_within_limits(pass, turn, COLUMN_RUNNING, true))
            continue;
        /* Until it is due, the firm reservation keeps out only what would make it late. */
        prediction->is_firm = pass_start_or_reserve(pass, turn, prediction->due);
        if (prediction->is_firm)
            nodeset_unite(served, turn->placement->nodes);
    }
}

/* Would it gain more slowdown by starting now, than it is expected to cost the job that could start
 * after `gap`? Priority counts as it does in the queue. */
static bool is_worth_passing(const struct turn *turn, const struct turn *ahead, double gap,
                             double weight)
{
    const struct run_estimate *own = &turn->contender->prediction.run;
    double overrun = own->mean * (1 - gap / (double)turn->option->duration),
           gain = own->urgency * (gap + LEAST_GAIN),
           harm = HARM_SHARE * ahead->contender->prediction.run.urgency * overrun;
    return overrun <= 0 || harm * exp2((ahead->priority - turn->priority) / weight) <= gain;
}

void let_short_jobs_pass(struct pass *pass, const struct turn *ahead)
{
    const struct situation *situation = pass->situation;
    const struct rules *rules = ahead->placement->domains->rules;
    if (pass->sweeps_left-- <= 0 || pass->board->timeline->free_procs <= 0
        || ahead->contender->system_priority
        || ahead->option->claim->job->submission->fixed_priority)
        return;
    g_autoptr(booking_t) booking = place_earliest(pass->board, ahead->option, situation->now);
    double weight = MAX(policy_number(pass->site->policy, KEY_PREDICTION_WEIGHT), 1e-9);
    struct start_terms terms = {OUTCOME_BACKFILL, true, pass->frozen};
    for (struct turn *turn = (struct turn *)ahead + 1;
         booking && (turn = pass_next_that_fits(pass, turn)) && turn->tier == ahead->tier; turn++) {
        seconds_t gap = booking->start - situation->now;
        if (turn->contender != ahead->contender && option_is_predictive(turn->option)
            && !pass_has_placed(pass, turn) && !(turn->option->identity->flags & FLAG_NO_BACKFILL)
            && is_worth_passing(turn, ahead, (double)gap, weight)
            && nodeset_overlaps(turn->placement->nodes, ahead->placement->nodes)
            && pass_within_limits(pass, turn, COLUMN_RUNNING, true)
            && start_try(pass, turn, rules, terms))
            turn->contender->prediction.has_passed = turn->option->duration > gap;
    }
}
