/* SPDX-License-Identifier: GPL-2.0-or-later */

/* When jobs are likely to start: the plan once more, with predicted run times in place of limits.
 */
#include "engine/inquiry_private.h"

static seconds_t length_of(const struct run_estimate *run)
{
    return (seconds_t)run->mean + 1;
}

/* A job that has outlived its prediction is taken to be half way to its limit. */
static seconds_t likely_end(const struct job_status *status, seconds_t latest, seconds_t now)
{
    const struct job *job = status->claim->job;
    if (job->state != JOB_IS_RUNNING || !status->prediction)
        return latest;
    seconds_t start = job->allocation->start, end = start + length_of(&status->prediction->run);
    return MIN(end > now ? end : now + (latest - now + 1) / 2, latest);
}

static struct board *create_likely_board(const struct snapshot *snapshot)
{
    struct situation situation = snapshot->situation;
    struct board *board = board_create(situation.site, situation.now);
    g_autofree struct running *running =
        g_memdup2(situation.running, situation.n_running * sizeof *running);
    for (int i = 0; i < situation.n_running; i++) {
        running[i].end = likely_end(&g_array_index(snapshot->running, struct job_status, i),
                                    running[i].end, situation.now);
        board_add_running(board, &running[i]);
    }
    situation.running = running;
    board_begin(board, &situation, true);
    budget_reset(&board->budget, (effort_t)10 * STEP_SHARE);
    return board;
}

static struct booking *place_likely(struct board *board, const struct option *option,
                                    const struct run_estimate *run)
{
    seconds_t length = MIN(length_of(run), option->duration);
    tick_t earliest =
        MAX(timeline_tick(board->timeline, option->claim->job->not_before), board->now + 1);
    struct booking *best = nullptr;
    for (int i = 0; i < option->placement->n_domains; i++) {
        const struct domain *domain = &option->placement->domains[i];
        if (domain->start_only || !board_affords(board, option, TO_PLAN)
            || !domain_holds(domain, option->request))
            continue;
        ATTEMPT(attempt, board, option, domain);
        /* No prediction takes a job across a reservation that its limit would run into. */
        if (!nodeset_overlaps(domain->nodes, board->site->fenced))
            attempt.query.duration = (tick_t)length;
        struct booking *booking =
            planner_place_earliest(board->planner, &attempt.query, (struct start_range){earliest});
        bool is_better = booking && (!best || booking->start < best->start);
        booking_unref(is_better ? best : booking);
        best = is_better ? booking : best;
    }
    if (best)
        board_book(board, option, best, best->start, best->start + length, nullptr);
    return best;
}

/* Places the first `count` jobs, as far as the bound on its work lets it. Returns whether that was
 * all of them. `starts` may be null. */
static bool place_queue(const struct inquiry *inquiry, struct board *board, guint count,
                        seconds_t *starts)
{
    /* A search costs about as much as booking this many nodes. */
    enum { SEARCH_COST = 100 };
    int64_t work = 0;
    for (guint i = 0; i < count; i++) {
        const struct job_status *status = waiting_at(inquiry, i);
        if (!status->booking || !status->prediction)
            continue;
        if ((work += SEARCH_COST + status->booking->n_nodes) > MOST_NODES_BOOKED)
            return false;
        g_autoptr(booking_t) booking = place_likely(
            board, &status->claim->options[status->booking->request], &status->prediction->run);
        if (booking && starts)
            starts[i] =
                MIN(booking->start, MAX(status->booking->start, inquiry->snapshot->now + 1));
    }
    return true;
}

seconds_t inquiry_likely_start(struct inquiry *inquiry, const struct job_status *status)
{
    const struct snapshot *snapshot = inquiry->snapshot;
    if (!status->prediction || !status->booking)
        return 0;
    /* One walk of the queue serves every question to this snapshot. */
    if (!inquiry->likely_starts) {
        struct board *board = create_likely_board(snapshot);
        inquiry->likely_starts = g_new0(seconds_t, snapshot->waiting->len);
        place_queue(inquiry, board, snapshot->waiting->len, inquiry->likely_starts);
        board_destroy(board);
    }
    return inquiry->likely_starts[status - waiting_at(inquiry, 0)];
}

seconds_t likely_start_at(const struct inquiry *inquiry, guint position,
                          const struct option *option, const struct run_estimate *run)
{
    struct board *board = create_likely_board(inquiry->snapshot);
    g_autoptr(booking_t) booking =
        place_queue(inquiry, board, position, nullptr) ? place_likely(board, option, run) : nullptr;
    board_destroy(board);
    return booking ? booking->start : 0;
}
