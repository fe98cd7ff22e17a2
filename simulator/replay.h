/* SPDX-License-Identifier: GPL-2.0-or-later */

/* The engine's third host: a job log, in simulated time. */
#ifndef LANAI_SIMULATOR_REPLAY_H
#define LANAI_SIMULATOR_REPLAY_H

#include "engine/scene.h"
#include "engine/snapshot.h"
#include "simulator/world.h"

struct run {
    const struct job *job;
    seconds_t start, end;
    const char *outcome;
    double work; /* processor-seconds */
    bool is_last;
    /* The job's, so far. */
    seconds_t waited;
    double slowdown;
};

static inline double bounded_slowdown(seconds_t wait, seconds_t run_time)
{
    return MAX(1, (double)(wait + run_time) / (double)MAX(run_time, SLOWDOWN_FLOOR));
}

struct replay_options {
    seconds_t until; /* since time 0; NEVER to run to the end */
    seconds_t fail_from, fail_until; /* every start in this span fails */
    bool wants_snapshot;
    /* Either may be null. */
    void (*on_run)(void *context, const struct run *run);
    void (*on_progress)(void *context, int64_t jobs_read);
    void *context;
};

struct replay_result {
    int64_t jobs; /* that started */
    int64_t waiting; /* at `until` */
    int64_t evictions, logged_evictions;
    double mean_wait, mean_bounded_slowdown, utilization;
    seconds_t max_wait;
    struct snapshot *snapshot;
    struct scene *scene; /* if a snapshot was wanted */
};

/* Jobs that could not run are added to the workload's skips. */
struct replay_result replay(struct workload *workload, const struct world *world,
                            const struct policy *policy, const struct replay_options *options);

/* What the log's jobs were really charged, as of `now`; or null if the policy has fairshare off. */
struct ledger *replay_usage(struct workload *workload, const struct world *world,
                            const struct policy *policy, seconds_t now);

#endif
