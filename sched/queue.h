/* SPDX-License-Identifier: GPL-2.0-or-later */

/* What a pass is given: the state of the nodes, the running jobs, and the queue in order. */
#ifndef LANAI_SCHED_QUEUE_H
#define LANAI_SCHED_QUEUE_H

#include "sched/claim.h"

struct running {
    const struct claim *claim;
    seconds_t end; /* always in the future, even for a job that is past its limit */
};

/* A waiting job. */
struct contender {
    const struct claim *claim;
    seconds_t queued_since;
    int bypassed;
    struct booking *booking; /* its place in the standing plan, or NULL */
    bool keeps_reservation; /* under RESERVATIONPOLICY HIGHEST */
    bool was_refused; /* by the host, on the nodes last named */
    struct reason bar; /* a hold or the like, which only the engine knows of */
    struct reason reason; /* why it waits */
    /* For the pass in hand. */
    uint64_t seen_in, started_in, placed_in;
};

enum standing { STANDING_ELIGIBLE, STANDING_OVER_SOFT_LIMIT, STANDING_BLOCKED };

/* A place in the queue: one for each of a waiting job's options. */
struct turn {
    struct contender *contender;
    const struct option *option;
    double priority;
    int tier;
    int procs; /* of the option, here so that a sweep of the queue reads nothing else */
    seconds_t submitted;
    uint64_t serial; /* which version of the job it stands for */
    enum standing standing;
};

struct situation {
    const struct site *site;
    seconds_t now;
    seconds_t last_job_end;
    const struct nodeset *up; /* includes the settling ones */
    const struct nodeset *settling;
    GArray *settling_licences; /* struct licence */
    const double *loads;
    const struct running *running;
    int n_running;
    struct turn *turns;
    int n_turns;
};

static inline seconds_t contender_queue_time(const struct contender *contender, seconds_t now)
{
    return MAX(now - contender->queued_since, 0);
}

#endif
