/* SPDX-License-Identifier: GPL-2.0-or-later */

/* What each quota group is guaranteed, uses and wants at one moment. */
#ifndef LANAI_SCHED_QUOTA_H
#define LANAI_SCHED_QUOTA_H

#include "sched/queue.h"

/* Amounts that differ by less are equal. */
constexpr double QUOTA_SLACK = 1e-6;

/* Of a group and all below it. */
struct quota_figures {
    double guarantee, use;
    double reserved, pinned; /* `pinned` is the part of `use` that reclaim cannot take back */
    double waiting, share; /* only after quota_order_queue */
};

/* What a job counts for in a tree. With no booking, the least that a waiting one could. */
double quota_charge(const struct option *option, int tree, const struct booking *booking);

/* `figures` has one for each of the charter's groups. */
void quota_count(struct quota_figures *figures, const struct situation *situation);
/* Only the guarantees, which change with the nodes that are up and the licences' states. */
void quota_guarantee(struct quota_figures *figures, const struct situation *situation);
/* With no booking, it adds what the job is charged as it stands. */
void quota_add(struct quota_figures *figures, const struct option *option,
               const struct booking *booking, bool only_reserved, int sign);

struct quota_question {
    const struct option *option;
    const struct booking *booking; /* may be null */
    bool counts_reserved;
    bool is_wary; /* with no booking, reckon with more than any place could cost */
};

/* Returns the tree in which the job would pass a cap, or -1. `reason` may be null. */
int quota_refusal(const struct quota_figures *figures, struct quota_question question,
                  struct reason *reason);
/* The nodes without which that tree might allow the job. The caller frees it. */
struct nodeset *quota_costly_nodes(const struct option *option, int tree);

/* Among the places of the jobs that count in some tree, puts those within their group's guarantee
 * first, and then those within its share. */
void quota_order_queue(struct quota_figures *figures, const struct situation *situation,
                       uint64_t serial);

#endif
