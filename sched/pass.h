/* SPDX-License-Identifier: GPL-2.0-or-later */

/* One pass over the queue: start what fits, reserve for the jobs ahead, backfill, forecast. */
#ifndef LANAI_SCHED_PASS_H
#define LANAI_SCHED_PASS_H

#include "sched/board.h"
#include "sched/usage.h"

enum outcome { OUTCOME_START, OUTCOME_BACKFILL, OUTCOME_RESERVATION, OUTCOME_FORECAST };

struct decision {
    struct turn *turn;
    struct booking *booking;
    struct nodeset *spare_nodes; /* for a start that was refused before: all that have room */
    enum outcome outcome;
    bool is_kept; /* the reservation stays the job's even if it is overtaken */
};

struct pass_goal {
    /* Place every job. Otherwise the pass ends as soon as no more can start. */
    bool whole_plan;
    /* Reservations that it may search for. After those it trusts the standing plan, and starts
     * nothing on the nodes of a job that is not in it. */
    int searches;
    effort_t share; /* of the budget; 0: there is no limit */
    bool is_full_pass; /* it makes the standing plan, and so never falls back on that */
    bool follows_plan; /* a job starts on the nodes that the standing plan gives it, if it can */
    seconds_t start_slack; /* how late the starts may really be made */
    const int *cancelled; /* if given, it is read atomically now and then */
};

struct pass;

struct pass *pass_create(struct board *board, struct usage *usage);
void pass_destroy(struct pass *pass);

/* The board has begun, and the usage is counted. `serial` differs from every earlier pass's.
 * Returns an array of struct decision, which lasts until the next run. */
GArray *pass_run(struct pass *pass, const struct situation *situation, const struct pass_goal *goal,
                 uint64_t serial);

/* The claims of the suspended jobs that the last run resumed. */
const GPtrArray *pass_resumed(const struct pass *pass);

/* In its turn and within its limits, does it reserve that earliest place, whatever is ahead? */
bool option_always_reserves(const struct option *option);

/* The earliest place for an option on a board as it stands, or null. */
struct booking *place_earliest(struct board *board, const struct option *option,
                               seconds_t not_before);

#endif
