/* SPDX-License-Identifier: GPL-2.0-or-later */

/* Questions that need the planner, put to a snapshot. They change nothing, and their work is
 * bounded. One thread at a time may ask. */
#ifndef LANAI_ENGINE_INQUIRY_H
#define LANAI_ENGINE_INQUIRY_H

#include "engine/snapshot.h"

struct inquiry;

/* The snapshot is a full one. Asking interns into its site, which its engine may still be using:
 * `engine_lock`, unless it is null, is taken for those moments. */
struct inquiry *inquiry_create(struct snapshot *snapshot, GMutex *engine_lock);
void inquiry_destroy(struct inquiry *inquiry);
typedef struct inquiry inquiry_t;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(inquiry_t, inquiry_destroy)

const struct snapshot *inquiry_snapshot(const struct inquiry *inquiry);
/* The statuses of the jobs, or arrays, with these ids: running ones, then the queue's order. */
GPtrArray *inquiry_find(struct inquiry *inquiry, char *const *ids);

/* A changed request with which a job would start at once. What is 0 stays as it is. */
struct alternative {
    seconds_t time_limit;
    int64_t procs, nodes, memory;
    struct submission *submission;
};

struct explanation {
    GPtrArray *running, *ahead; /* the statuses of the jobs in its way */
    seconds_t clears_at; /* when its reason is expected to end; 0 if that is not known */
    GArray *alternatives;
    const char *reservation; /* the id of one whose end it is planned to wait for, or null */
};

struct explanation inquiry_explain(struct inquiry *inquiry, const struct job_status *status);
void explanation_clear(struct explanation *explanation);

/* Of a waiting job, by predicted run times; 0 where there are none, or the queue is too deep. */
seconds_t inquiry_likely_start(struct inquiry *inquiry, const struct job_status *status);

/* What would become of a job that was submitted now. */
struct prospect {
    struct claim *claim; /* keeps the reason's strings */
    struct reason reason; /* if it blocks, there is no booking */
    seconds_t clears_at;
    struct booking *booking; /* null where none was found */
    seconds_t likely_start; /* as inquiry_likely_start */
};

struct prospect inquiry_prospect(struct inquiry *inquiry, const struct submission *submission);
void prospect_clear(struct prospect *prospect);

/* For a submission of one-processor tasks: the bookings of the widest job that would start at once
 * for at least its time limit, then of the widest that could run for longer, and so on. One with
 * no end lasts a year. */
GPtrArray *inquiry_windows(struct inquiry *inquiry, const struct submission *submission);

#endif
