/* SPDX-License-Identifier: GPL-2.0-or-later */

/* RESOURCELIMITPOLICY: what befalls a running job that uses more than it asked for. It is for a
 * host that measures its jobs and does not confine them. */
#ifndef LANAI_SCHED_EXCESS_H
#define LANAI_SCHED_EXCESS_H

#include "model/job.h"
#include "model/policy.h"

enum { N_WATCHED_RESOURCES = 3 };

/* What a job has used so far, on all its nodes. */
struct consumption {
    seconds_t cpu_time, wall_time;
    double memory, swap; /* megabytes */
};

/* Since when a job has been over, for each resource; 0 while it is not. */
struct excess {
    seconds_t since[N_WATCHED_RESOURCES];
};

/* Updates `excess`, and returns what to do now. Unless that is EVICT_NONE, `why` is set to a
 * sentence, which the caller frees. */
enum eviction_mode excess_judge(const struct policy *policy, const struct request *request,
                                const struct consumption *used, seconds_t now,
                                struct excess *excess, char **why);

#endif
