/* SPDX-License-Identifier: GPL-2.0-or-later */

/* Learns how long each user's jobs run, and how long jobs have had to wait. It is told only what
 * has already happened. */
#ifndef LANAI_SCHED_PREDICTOR_H
#define LANAI_SCHED_PREDICTOR_H

#include "model/job.h"
#include "sched/prediction.h"

enum {
    RUNS_KEPT = 16, /* for each user */
    WAIT_PERIOD = 30 * DAY,
    WAIT_PERIODS_KEPT = 13,
    /* Between a user's starts and ends, estimates change only at multiples of this. */
    PREDICTION_TICK = 30 * MINUTE,
};

/* What a job asked for. A limit of 0 is none. */
struct demand {
    int32_t procs, limit;
};

struct past_run {
    struct demand demand;
    int32_t length;
};

struct habits {
    char *user;
    seconds_t last_event; /* a start or an end */
    int n_runs;
    struct past_run runs[RUNS_KEPT]; /* the latest first */
    GArray *running; /* in order of start */
    uint64_t version;
    int n_kinds;
};

/* The waiting and running jobs of one user that ask for the same. */
struct job_kind {
    struct habits *habits;
    struct demand demand;
    int waiting, running;
    /* For the caller's use. */
    uint64_t counted_in, first_key;
    int ready;
    /* The last estimate, and what it was made from. */
    struct run_estimate estimate;
    uint64_t version;
    seconds_t as_of;
};

/* The predictor's hold on one job. All zero until it is followed. */
struct followed_job {
    struct job_kind *kind;
    seconds_t start; /* 0 while it waits */
};

struct predictor {
    GHashTable *users; /* name to struct habits */
    GHashTable *kinds;
    int64_t period; /* the latest in which a job started, counted from the epoch */
    seconds_t longest_waits[WAIT_PERIODS_KEPT]; /* in that one, and in those before it */
};

struct predictor *predictor_create(void);
/* Has all that was learned, and follows no job. */
struct predictor *predictor_copy(const struct predictor *predictor);
void predictor_destroy(struct predictor *predictor);

struct habits *predictor_habits(struct predictor *predictor, const char *user);

/* Call it again whenever the job has changed. */
void predictor_follow(struct predictor *predictor, struct followed_job *subject,
                      const struct job *job);
void predictor_let_go(struct predictor *predictor, struct followed_job *subject, uint64_t key);
/* Before the job is let go. */
void predictor_note_run(struct predictor *predictor, const struct followed_job *subject,
                        const struct job *job, seconds_t end);
void predictor_note_wait(struct predictor *predictor, seconds_t wait, seconds_t now);

const struct run_estimate *kind_estimate(struct job_kind *kind, seconds_t now);
/* For a job that is not followed. */
struct run_estimate predictor_estimate(const struct predictor *predictor,
                                       const struct submission *submission, seconds_t now);
/* Of the last year. */
seconds_t predictor_longest_wait(const struct predictor *predictor, seconds_t now);

#endif
