/* SPDX-License-Identifier: GPL-2.0-or-later */

/* What has been: the last jobs to end, totals by credential, and each node's time. No decision
 * depends on it. */
#ifndef LANAI_ENGINE_HISTORY_H
#define LANAI_ENGINE_HISTORY_H

#include "sched/queue.h"

enum { FINISHED_JOBS_KEPT = 5000 };

/* Immutable once kept. */
struct finished_job {
    char *id, *name;
    char *credentials[SCOPE_SYSTEM]; /* the account may be null */
    uint32_t uid;
    const char *ending;
    char *hosts; /* null if it never ran */
    char *waited_for; /* its last reason to wait, or null */
    int64_t procs, nodes;
    seconds_t submit, start, end, time_limit;
    int bypassed, starts;
    bool backfilled;
};

/* Over the jobs that have run and ended. Times are in seconds, and work in processor-seconds. */
enum total {
    TOTAL_JOBS,
    TOTAL_SUCCESSFUL,
    TOTAL_REQUESTED,
    TOTAL_DEDICATED,
    TOTAL_WAIT,
    TOTAL_XFACTOR,
    TOTAL_BYPASS,
    TOTAL_ACCURACY, /* run time over time limit */
    MOST_WAIT,
    MOST_XFACTOR,
    MOST_BYPASS,
    N_TOTALS,
};

extern const char *const total_names[N_TOTALS];

struct node_history {
    const char *state; /* as of `counted_until` */
    seconds_t since;
    seconds_t watched, up, busy;
    bool is_drained;
    char *note; /* the host's, on why it is down */
};

struct history {
    seconds_t since, counted_until;
    seconds_t recalled_until; /* jobs that ended by then were counted before a restart */
    double up_work, dedicated_work, evictions;
    GHashTable *totals[N_CREDENTIALS]; /* name to double[N_TOTALS] */
    GQueue finished; /* the oldest first */
    struct cluster *cluster;
    struct node_history *nodes;
};

struct history *history_create(void);
struct history *history_copy(const struct history *history);
void history_destroy(struct history *history);

void history_set_cluster(struct history *history, const struct cluster *cluster);
/* Made on first use. */
double *history_totals(struct history *history, enum scope scope, const char *name);
/* Adds the totals of an earlier run. */
void history_recall(struct history *history, const struct history *earlier, seconds_t until);
void history_pass_time(struct history *history, const struct situation *situation);
/* Returns a record for the caller to fill in and then give to history_keep. */
struct finished_job *finished_job_create(const struct option *option);
void history_keep(struct history *history, struct finished_job *job);

/* Maui's word: Idle, Running, Busy, Draining, Drained or Down. */
const char *node_state_word(bool is_up, bool is_drained, int64_t dedicated, int64_t procs);

#endif
