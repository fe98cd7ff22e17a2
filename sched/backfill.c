/* SPDX-License-Identifier: GPL-2.0-or-later */

/* Filling the gaps that reservations leave, with jobs that have none. */
#include "sched/pass_private.h"

struct candidate {
    struct turn *turn;
    double metric;
};

struct sweep {
    struct pass *pass;
    const struct rules *rules;
    struct start_terms terms;
    struct bucket considered; /* against BACKFILLDEPTH */
};

static double metric_of(const struct option *option, enum backfill_metric metric)
{
    double size = metric == METRIC_NODES ? (double)option->nodes
                  : metric >= METRIC_PE  ? option->pe
                                         : (double)option->procs;
    if (metric == METRIC_SECONDS)
        return (double)option->duration;
    return metric == METRIC_PROC_SECONDS || metric == METRIC_PE_SECONDS
               ? size * (double)option->duration
               : size;
}

static bool may_backfill(const struct sweep *sweep, const struct turn *turn)
{
    return turn->standing != STANDING_BLOCKED && !pass_has_placed(sweep->pass, turn)
           && !(turn->option->identity->flags & FLAG_NO_BACKFILL)
           && pass_within_limits(sweep->pass, turn, COLUMN_RUNNING, sweep->terms.soft);
}

static bool is_within_depth(struct sweep *sweep, const struct turn *turn)
{
    const struct nodeset *nodes = turn->option->placement->nodes;
    struct bucket *considered = &sweep->considered;
    if (!considered->full)
        return true;
    if (!nodeset_overlaps_except(nodes, sweep->pass->board->timeline->open, considered->full))
        return false;
    NODESET_FOREACH (nodes, node)
        nodeset_put(considered->full, node,
                    ++considered->counts[node] >= sweep->rules->backfill_depth);
    return true;
}

/* The jobs that would each fit on their own, in order of priority. */
static GArray *find_candidates(struct sweep *sweep)
{
    const struct situation *situation = sweep->pass->situation;
    GArray *candidates = g_array_new(false, false, sizeof(struct candidate));
    for (struct turn *turn = situation->turns; turn < situation->turns + situation->n_turns; turn++)
        if (pass_has_procs_for(sweep->pass, turn) && !pass_has_ruled_out(sweep->pass, turn)
            && may_backfill(sweep, turn) && pass_fits_now(sweep->pass, turn)
            && start_fits(sweep->pass, turn, sweep->rules) && is_within_depth(sweep, turn))
            g_array_append_vals(
                candidates,
                &(struct candidate){turn, metric_of(turn->option, sweep->rules->metric)}, 1);
    return candidates;
}

static void start_candidates(struct sweep *sweep, const GArray *candidates)
{
    for (guint i = 0; i < candidates->len; i++) {
        struct turn *turn = g_array_index(candidates, struct candidate, i).turn;
        if (may_backfill(sweep, turn))
            start_try(sweep->pass, turn, sweep->rules, sweep->terms);
    }
}

static void first_fit(struct sweep *sweep)
{
    struct pass *pass = sweep->pass;
    const struct rules *rules = sweep->rules;
    const struct situation *situation = pass->situation;
    bool chunks =
        rules->chunk_size > 0 && situation->now < situation->last_job_end + rules->chunk_duration;
    g_autoptr(nodeset_t) kept = chunks ? nodeset_copy(pass->frozen) : nullptr;
    g_autoptr(GArray) candidates = rules->backfill_depth ? find_candidates(sweep) : nullptr;
    guint next = 0;
    const struct timeline *timeline = pass->board->timeline;
    for (struct turn *turn = situation->turns, *end = turn + situation->n_turns;
         turn < end && timeline->free_procs > 0; turn++) {
        if ((turn->procs > timeline->free_procs || pass_has_ruled_out(pass, turn)) && !chunks
            && !candidates)
            continue;
        bool listed = !candidates
                      || (next < candidates->len
                          && g_array_index(candidates, struct candidate, next).turn == turn);
        next += listed;
        if (!may_backfill(sweep, turn))
            continue;
        bool is_small = chunks && turn->procs < rules->chunk_size;
        struct start_terms terms = {OUTCOME_BACKFILL, sweep->terms.soft,
                                    is_small ? kept : sweep->terms.excluded};
        if (!(listed && pass_fits_now(pass, turn) && start_try(pass, turn, rules, terms)) && chunks
            && !is_small)
            nodeset_unite(kept, turn->option->placement->nodes);
    }
}

/* A search of the combinations, largest metric first. */
struct greedy {
    struct sweep *sweep;
    const GArray *candidates;
    double *remaining; /* the summed metric from each candidate on */
    GArray *trial, *best;
    double best_metric;
    int steps_left;
};

/* One leads to the same combinations as the other. */
static bool are_alike(const struct option *a, const struct option *b)
{
    return a->placement == b->placement && a->identity == b->identity && a->duration == b->duration
           && a->least_duration == b->least_duration && a->procs == b->procs && a->nodes == b->nodes
           && a->request->n_parts == 1
           && a->request->parts->max_nodes == b->request->parts->max_nodes && !a->licences.count
           && !b->licences.count;
}

static void extend(struct greedy *greedy, guint first, double metric)
{
    enum { MAX_COMBINATION = 256 };
    struct pass *pass = greedy->sweep->pass;
    struct board *board = pass->board;
    if (metric > greedy->best_metric) {
        greedy->best_metric = metric;
        g_array_append_vals(g_array_set_size(greedy->best, 0), greedy->trial->data,
                            greedy->trial->len);
    }
    double room = greedy->sweep->rules->metric == METRIC_PROCS ? (double)board->timeline->free_procs
                                                               : G_MAXDOUBLE;
    for (guint i = first; i < greedy->candidates->len && greedy->steps_left > 0
                          && greedy->trial->len < MAX_COMBINATION;
         i++) {
        const struct candidate *candidate = &g_array_index(greedy->candidates, struct candidate, i);
        if (metric + MIN(greedy->remaining[i], room) <= greedy->best_metric)
            return;
        if (!pass_has_procs_for(pass, candidate->turn)
            || (i > first && are_alike(candidate[-1].turn->option, candidate->turn->option)))
            continue;
        greedy->steps_left--;
        g_autoptr(booking_t) booking =
            start_place(pass, candidate->turn, greedy->sweep->rules, greedy->sweep->terms, nullptr);
        if (!booking)
            continue;
        guint mark = timeline_mark(board->timeline);
        struct tenancy tenancy = {booking, booking->whole_nodes, candidate->turn->option->licences,
                                  0, timeline_tick(board->timeline, booking->end)};
        timeline_take(board->timeline, &tenancy, nullptr);
        g_array_append_vals(greedy->trial, candidate, 1);
        extend(greedy, i + 1, metric + candidate->metric);
        g_array_set_size(greedy->trial, greedy->trial->len - 1);
        timeline_undo(board->timeline, mark);
        planner_restart(board->planner, board->now, board->up);
    }
}

static void start_best_combination(struct sweep *sweep, const GArray *candidates)
{
    g_autoptr(GArray) trial = g_array_new(false, false, sizeof(struct candidate));
    g_autoptr(GArray) best = g_array_new(false, false, sizeof(struct candidate));
    g_autofree double *remaining = g_new0(double, candidates->len + 1);
    for (guint i = candidates->len; i > 0; i--)
        remaining[i - 1] = remaining[i] + g_array_index(candidates, struct candidate, i - 1).metric;
    struct timeline *timeline = sweep->pass->board->timeline;
    bool was_journaling = timeline->journaling;
    timeline->journaling = true;
    extend(
        &(struct greedy){sweep, candidates, remaining, trial, best, 0, sweep->rules->max_schedules},
        0, 0);
    timeline->journaling = was_journaling;
    start_candidates(sweep, best);
}

static int compare_metrics(const void *first, const void *second)
{
    const struct candidate *a = first, *b = second;
    return (a->metric < b->metric) - (a->metric > b->metric);
}

static void best_fit(struct sweep *sweep)
{
    g_autoptr(GArray) candidates = find_candidates(sweep);
    bool shortest_first =
        policy_number(sweep->pass->site->policy, KEY_BACKFILL_ORDER) == BACKFILL_SHORTEST_FIRST;
    for (guint i = 0; sweep->rules->backfill == BACKFILL_PREEMPT && i < candidates->len; i++) {
        struct candidate *candidate = &g_array_index(candidates, struct candidate, i);
        candidate->metric = shortest_first ? -(double)candidate->turn->option->duration : 0;
    }
    g_array_sort(candidates, compare_metrics); /* stable, so ties go by priority */
    if (sweep->rules->backfill == BACKFILL_GREEDY && candidates->len > 1)
        start_best_combination(sweep, candidates);
    start_candidates(sweep, candidates);
}

void backfill(struct pass *pass, const struct rules *rules, bool soft)
{
    if (rules->backfill == BACKFILL_NONE || pass->board->timeline->free_procs <= 0)
        return;
    g_autoptr(nodeset_t) full =
        rules->backfill_depth ? nodeset_create(pass->frozen->size) : nullptr;
    g_autofree int *counts = full ? g_new0(int, full->size) : nullptr;
    struct sweep sweep = {
        pass, rules, {OUTCOME_BACKFILL, soft, pass->frozen}, {true, full, counts}};
    bool goes_in_order =
        rules->backfill == BACKFILL_FIRST_FIT || rules->backfill == BACKFILL_PREDICTIVE;
    (goes_in_order ? first_fit : best_fit)(&sweep);
}
