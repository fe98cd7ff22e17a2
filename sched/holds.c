/* SPDX-License-Identifier: GPL-2.0-or-later */

/* What comes before the queue: jobs for which others were evicted, those that an admin wants
 * started, and those that were suspended. */
#include "sched/pass_private.h"

static void serve_hold(struct pass *pass, struct turn *turn)
{
    const struct booking *hold = turn->contender->hold;
    g_autoptr(nodeset_t) nodes = nodeset_copy(pass_nodes_of(pass, hold));
    if (!turn->contender->dossier->bar.code
        && start_try(pass, turn, nullptr,
                     (struct start_terms){OUTCOME_START, false, .only = nodes}))
        return;
    struct booking *booking = booking_copy(hold);
    booking->start = pass->situation->now;
    booking->end = MAX(hold->end, booking->start + turn->option->least_duration);
    usage_promise(pass->usage, turn->option,
                  pass_decide(pass, OUTCOME_RESERVATION, turn, booking)->booking, 1);
}

/* A node that is draining counts, or it would never be drained. */
static tick_t when_free(const struct pass *pass, const struct option *option, tick_t time,
                        tick_t duration)
{
    const struct board *board = pass->board;
    const struct booking *allocation = option->claim->job->allocation;
    for (int i = 0; i < allocation->n_nodes && time < TICK_NEVER;) {
        int node = allocation->nodes[i];
        amount_t procs =
            booking_amounts(allocation, i)[RESOURCE_PROCS]
            + machine_barred(board->site->machine, node, option->request->sharing.extra_jobs);
        tick_t start = nodeset_has(board->up, node) || nodeset_has(pass->situation->draining, node)
                           ? profile_earliest(&board->timeline->rows[node], procs, time, duration)
                           : TICK_NEVER;
        i = start > time && i > 0 ? 0 : i + 1;
        time = start;
    }
    return time;
}

/* It resumes on its own nodes, or reserves them. Returns for when. */
static tick_t serve_suspended(struct pass *pass, const struct running *running)
{
    struct board *board = pass->board;
    const struct job *job = running->claim->job;
    const struct option *option = running->claim->options;
    struct quota_figures *quotas = usage_quotas(pass->usage);
    if (quotas
        && quota_refusal(quotas, (struct quota_question){option, job->allocation}, nullptr) >= 0)
        return TICK_NEVER;
    tick_t duration = (tick_t)job_time_left(job),
           start = when_free(pass, option,
                             MAX(timeline_tick(board->timeline, running->resumes_from), board->now),
                             duration);
    if (start >= TICK_NEVER - duration)
        return TICK_NEVER;
    g_autoptr(booking_t) procs = booking_with_only(job->allocation, RESOURCE_PROCS, true);
    timeline_take(board->timeline,
                  &(struct tenancy){procs, .from = start > board->now ? start : 0,
                                    .to = start + duration, .is_partial = true},
                  nullptr);
    if (start > board->now)
        return start;
    g_ptr_array_add(pass->resumed, (void *)running->claim);
    if (quotas)
        quota_add(quotas, option, job->allocation, false, 1);
    return start;
}

/* Any job that starts on a node may be given the free cores of one that is suspended there. So none
 * may last past its resumption, or it could wait for ever. */
static void serve_all_suspended(struct pass *pass)
{
    const struct situation *situation = pass->situation;
    struct gate {
        const struct booking *nodes;
        tick_t time;
    };
    g_autoptr(GArray) gates = g_array_new(false, false, sizeof(struct gate));
    for (int i = 0; i < situation->n_running; i++) {
        if (!situation->running[i].resumes_from)
            continue;
        const struct job *job = situation->running[i].claim->job;
        struct gate gate = {job->allocation, serve_suspended(pass, &situation->running[i])};
        if (job->has_free_cores && gate.time > pass->board->now && gate.time < TICK_NEVER)
            g_array_append_val(gates, gate);
    }
    for (guint i = 0; i < gates->len; i++) {
        const struct gate *gate = &g_array_index(gates, struct gate, i);
        for (int n = 0; n < gate->nodes->n_nodes; n++)
            timeline_take_node(pass->board->timeline, gate->nodes->nodes[n], gate->time,
                               gate->time + 1);
    }
}

static void serve_urged(struct pass *pass, struct turn *turn)
{
    const struct urging *urging = turn->contender->dossier->urging;
    const struct nodeset *nodes = urging->nodes;
    /* An admin has asked for it, so no budget applies. */
    effort_t share = pass->board->budget.share;
    pass->board->budget.share = 0;
    if (!turn->contender->dossier->bar.code && !pass_has_placed(pass, turn)
        && (urging->force || turn->standing != STANDING_BLOCKED)
        && (!turn->option->refusal || turn->option->refusal->code == REASON_JOB_LIMIT)
        && (!nodes || nodes->size == pass->board->up->size))
        start_try(pass, turn, nullptr,
                  (struct start_terms){OUTCOME_START, .only = nodes, .force = urging->force});
    pass->board->budget.share = share;
}

void serve_holds(struct pass *pass)
{
    const struct situation *situation = pass->situation;
    struct turn *end =
        situation->turns
        + (pass->site->charter && pass->site->charter->evicts ? situation->n_turns : 0);
    for (struct turn *turn = situation->turns; turn < end; turn++)
        if (turn_has_hold(turn))
            serve_hold(pass, turn);
    for (int i = 0; situation->has_urged && i < situation->n_turns; i++)
        if (situation->turns[i].contender->dossier->urging)
            serve_urged(pass, &situation->turns[i]);
    for (struct turn *turn = situation->turns; turn < end; turn++)
        if (turn->contender->goes_first && !pass_has_placed(pass, turn)
            && pass_within_limits(pass, turn, COLUMN_RUNNING, true))
            start_try(pass, turn, nullptr, (struct start_terms){OUTCOME_START, true});
    if (situation->n_suspended)
        serve_all_suspended(pass);
}

const GPtrArray *pass_resumed(const struct pass *pass)
{
    return pass->resumed;
}
