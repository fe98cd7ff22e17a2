/* SPDX-License-Identifier: GPL-2.0-or-later */

/* What each credential has running, reserved and waiting, against its limits; and each quota group.
 */
#ifndef LANAI_SCHED_USAGE_H
#define LANAI_SCHED_USAGE_H

#include "sched/board.h"
#include "sched/quota.h"

enum column { COLUMN_RUNNING, COLUMN_RESERVED, COLUMN_IDLE, N_COLUMNS };

struct usage;

struct usage *usage_create(const struct site *site);
void usage_destroy(struct usage *usage);

/* Starts again from the running jobs. */
void usage_count(struct usage *usage, const struct situation *situation);
/* The same, quickly, for one that is told of each running job as it comes (1) and goes (-1).
 * Without `needs_tallies`, it leaves the credentials uncounted. */
void usage_follow(struct usage *usage, const struct claim *running, int sign);
void usage_resume(struct usage *usage, const struct situation *situation, bool needs_tallies);
/* `booking` is what the job is given; it may be null. */
void usage_add(struct usage *usage, enum column column, const struct option *option,
               const struct booking *booking);
/* Counts a job as running that is yet to start; with a sign of -1, undoes that. */
void usage_promise(struct usage *usage, const struct option *option, const struct booking *booking,
                   int sign);
/* With a sign of -1, counts a running job, or just its processors, as gone; with 1, undoes that. */
void usage_lift(struct usage *usage, const struct running *running, seconds_t now, bool only_procs,
                int sign);
/* null where there are no quotas. */
struct quota_figures *usage_quotas(const struct usage *usage);
bool usage_is_past_soft_limit(const struct usage *usage, const struct identity *identity);

/* Jobs or processors that the identity's user has running. */
double usage_of_user(const struct usage *usage, const struct identity *identity,
                     enum measure measure);

struct usage_question {
    const struct option *option;
    enum column column; /* for COLUMN_RESERVED, what is running counts too */
    bool soft;
    const struct booking *booking; /* null: judge by the least that the job could take */
};

/* `reason`, if given, is set when the answer is no. */
bool usage_allows(const struct usage *usage, struct usage_question question, struct reason *reason);
/* The nodes that count already towards the job's MAXNODE, or null. */
const struct nodeset *usage_nodes_held(const struct usage *usage, const struct option *option);
/* Where the attempt could start now within its limits and quotas, or null. It may narrow the
 * attempt's wants. */
struct booking *usage_place_now(const struct usage *usage, struct attempt *attempt, bool soft);

#endif
