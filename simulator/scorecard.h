/* SPDX-License-Identifier: GPL-2.0-or-later */

/* How a schedule treated its jobs: in all, and by width, user and class. */
#ifndef LANAI_SIMULATOR_SCORECARD_H
#define LANAI_SIMULATOR_SCORECARD_H

#include "simulator/replay.h"

struct score {
    int64_t jobs;
    double waits, slowdowns, work; /* sums */
    seconds_t max_wait;
};

enum { N_WAIT_MARKS = 8 };
extern const seconds_t wait_marks[N_WAIT_MARKS];

struct scorecard {
    struct score all;
    int64_t within[N_WAIT_MARKS]; /* jobs that waited no longer than each mark */
    GHashTable *widths; /* a count of processors to struct score */
    GHashTable *users, *classes; /* a name to struct score */
    seconds_t first_submit, last_end;
};

struct scorecard *scorecard_create(void);
void scorecard_destroy(struct scorecard *card);

void scorecard_add_run(struct scorecard *card, const struct run *run);
/* What really happened to those of the log's jobs that fit the world, where the log says. */
void scorecard_add_log(struct scorecard *card, struct workload *workload,
                       const struct world *world);

/* Of the jobs with from `least` to `most` processors. */
struct score scorecard_of_widths(const struct scorecard *card, int64_t least, int64_t most);
/* The least width in the widest tenth of the jobs. */
int64_t scorecard_widest_tenth(const struct scorecard *card);

#endif
