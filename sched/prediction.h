/* SPDX-License-Identifier: GPL-2.0-or-later */

/* What is expected of one job under BACKFILLPOLICY PREDICTIVE, and what came of that. */
#ifndef LANAI_SCHED_PREDICTION_H
#define LANAI_SCHED_PREDICTION_H

#include "model/units.h"

/* Shorter runs count as this long, wherever a wait is set against a run. */
enum { SLOWDOWN_FLOOR = 10 };

struct run_estimate {
    float mean; /* seconds; 0: there is no estimate */
    float urgency; /* the mean of 1 / run: the slowdown that a second of waiting adds */
    float typical; /* the geometric mean, which is the prediction that users see */
    int evidence; /* the ended and running jobs that it rests on */
};

struct prediction {
    struct run_estimate run;
    seconds_t due; /* when it reaches the wait target, once it is half way there; else 0 */
    seconds_t promised; /* the start of its firm reservation; else 0 */
    seconds_t hastened; /* a sooner one, which short jobs may pass; else 0 */
    bool is_scout; /* it is the first of its kind, and none of those runs */
    bool has_passed; /* it started across another job's reservation */
};

#endif
