/* SPDX-License-Identifier: GPL-2.0-or-later */

/* What the files that answer inquiries share. */
#ifndef LANAI_ENGINE_INQUIRY_PRIVATE_H
#define LANAI_ENGINE_INQUIRY_PRIVATE_H

#include "engine/inquiry.h"
#include "sched/usage.h"

/* For one forecast: nodes, summed over the bookings ahead of it. It is about a second's work. */
enum { MOST_NODES_BOOKED = 3'000'000 };

/* Enough of a waiting job that a sweep of the queue reads nothing else. */
struct sketch {
    guint id_hash;
    bool is_reserved, is_hastened;
    seconds_t start, end; /* NEVER: it is not planned */
};

struct inquiry {
    struct snapshot *snapshot;
    GMutex *engine_lock;
    /* Made on first use. */
    struct sketch *sketches;
    seconds_t *likely_starts; /* by position; 0: not known */
    struct board *board; /* has the running jobs */
    struct usage *usage;
    struct nodeset *open; /* up, with a processor free */
    /* From inquiry_stand to inquiry_leave. */
    guint position;
    const struct job_status *own;
    struct nodeset *waited; /* made on first use: the nodes that jobs ahead wait for */
};

static inline const struct job_status *waiting_at(const struct inquiry *inquiry, guint position)
{
    return &g_array_index(inquiry->snapshot->waiting, struct job_status, position);
}

/* inquiry.c */
void inquiry_prepare(struct inquiry *inquiry);
/* Lays out the board as the job at `position` finds it: for starts now, of jobs up to `longest`.
 * `own`, which may be null, is left off it. */
void inquiry_stand(struct inquiry *inquiry, guint position, const struct job_status *own,
                   seconds_t longest);
void inquiry_leave(struct inquiry *inquiry);
/* Where it would start at once, or null. */
struct booking *inquiry_try(struct inquiry *inquiry, const struct submission *submission);

/* likely.c. For a job that would join the queue at `position`; 0 if it is not known. */
seconds_t likely_start_at(const struct inquiry *inquiry, guint position,
                          const struct option *option, const struct run_estimate *run);

/* alternatives.c */
void alternatives_find(struct inquiry *inquiry, const struct job_status *status,
                       GArray *alternatives);

/* explanation.c. Adds the running jobs that count against it to `counted`, unless that is null. */
seconds_t limit_clears_at(struct inquiry *inquiry, const struct option *option,
                          const struct reason *reason, GPtrArray *counted);

#endif
