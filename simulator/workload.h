/* SPDX-License-Identifier: GPL-2.0-or-later */

/* A job log, read one job at a time in order of submission: SWF, sacct output or a Torque
 * accounting log. */
#ifndef LANAI_SIMULATOR_WORKLOAD_H
#define LANAI_SIMULATOR_WORKLOAD_H

#include "model/cluster.h"

/* Its strings last until the next job is read, and any of them may be null. */
struct logged_job {
    const char *id, *name, *user, *group, *account, *class_name, *qos;
    const char *features, *reservation, *comment;
    seconds_t submit;
    seconds_t start; /* when it really did; 0 if the log does not say */
    seconds_t run_time, time_limit; /* no limit: 0 */
    int64_t procs, nodes; /* no count of nodes: 0 */
    int64_t procs_given; /* where the log has that as well */
    double memory, swap, disk; /* megabytes in all */
    double cpu_seconds; /* negative if unknown */
    GArray *generic, *licences; /* struct licence: counts in all */
    const char *host, *wckey;
    bool cannot_requeue, cannot_suspend;
    bool has_start; /* in SWF, 0 is a time as well */
};

struct workload_facts {
    seconds_t time_zero;
    int64_t max_procs; /* 0 if the log does not say */
    GTimeZone *zone;
    int64_t records;
};

struct workload;

/* "-" is standard input. `zone` is that of times that name none. */
struct workload *workload_open(const char *path, GTimeZone *zone, GError **error);
/* The same log from its beginning, for another thread to read. */
struct workload *workload_reopen(const struct workload *workload, GError **error);
void workload_close(struct workload *workload);
typedef struct workload workload_t;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(workload_t, workload_close)

const struct workload_facts *workload_facts(const struct workload *workload);
/* null at the end. */
const struct logged_job *workload_next(struct workload *workload);

/* Records that are left out, by cause. */
struct skip {
    char *why;
    char *example; /* "line 12" or "job 7" */
    int64_t count;
};

void workload_skip(struct workload *workload, const char *why, const char *kind,
                   const char *example);
const GPtrArray *workload_skips(const struct workload *workload);
int64_t workload_count_skips(const struct workload *workload);

#endif
