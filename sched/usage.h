/* SPDX-License-Identifier: GPL-2.0-or-later */

/* What each credential has running, reserved and waiting, against its limits. */
#ifndef LANAI_SCHED_USAGE_H
#define LANAI_SCHED_USAGE_H

#include "sched/queue.h"

enum column { COLUMN_RUNNING, COLUMN_RESERVED, COLUMN_IDLE, N_COLUMNS };

struct usage;

struct usage *usage_create(const struct site *site);
void usage_destroy(struct usage *usage);

/* Starts again from the running jobs. */
void usage_count(struct usage *usage, const struct situation *situation);
/* `booking` is what the job is given; it may be NULL. */
void usage_add(struct usage *usage, enum column column, const struct option *option,
               const struct booking *booking);
/* Jobs or processors that the identity's user has running. */
double usage_of_user(const struct usage *usage, const struct identity *identity,
                     enum measure measure);

struct usage_question {
    const struct option *option;
    enum column column; /* for COLUMN_RESERVED, what is running counts too */
    bool soft;
    const struct booking *booking; /* NULL: judge by the least that the job could take */
};

/* `reason`, if given, is set when the answer is no. */
bool usage_allows(const struct usage *usage, struct usage_question question, struct reason *reason);
/* The nodes that count already towards the job's MAXNODE, or NULL. */
const struct nodeset *usage_nodes_held(const struct usage *usage, const struct option *option);

#endif
