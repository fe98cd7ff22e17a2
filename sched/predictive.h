/* SPDX-License-Identifier: GPL-2.0-or-later */

/* BACKFILLPOLICY PREDICTIVE: what a prediction is worth, and how long is too long to wait. */
#ifndef LANAI_SCHED_PREDICTIVE_H
#define LANAI_SCHED_PREDICTIVE_H

#include "sched/predictor.h"
#include "sched/queue.h"

/* Reservations in each pool, beside the firm one. */
enum { PREDICTIVE_DEPTH = 3 };

static inline bool option_is_predictive(const struct option *option)
{
    return option->claim->site->predicts && option->placement && option->placement->n_domains
           && option->placement->domains->rules->backfill == BACKFILL_PREDICTIVE;
}

/* WAITTARGET, or else one that suits the waits that the predictor has seen. */
seconds_t predictive_target(const struct policy *policy, const struct predictor *predictor,
                            seconds_t now);
/* How long a job waits before it may take the firm reservation. */
seconds_t predictive_seniority(seconds_t target);

/* The points that are added to the priority of a turn whose job has its prediction. A scout stands
 * for `followers` jobs, itself among them. */
int predictive_lead(const struct turn *turn, int followers, seconds_t target, seconds_t now);

#endif
