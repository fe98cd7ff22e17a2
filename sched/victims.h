/* SPDX-License-Identifier: GPL-2.0-or-later */

/* Choosing whom to evict: for each waiting job, a complete set of victims or none. */
#ifndef LANAI_SCHED_VICTIMS_H
#define LANAI_SCHED_VICTIMS_H

#include "sched/board.h"
#include "sched/rights.h"

struct ouster {
    struct turn *turn;
    struct booking *booking; /* what to hold for it */
    GArray *victims; /* struct victim */
    bool only_logs;
};

struct victim_search {
    const struct situation *situation;
    const struct formula *formula;
    struct board *board; /* not begun */
    struct usage *usage; /* counted; it is left as it was */
    const GPtrArray *tenants; /* the running jobs as struct contender, oldest first */
    const GPtrArray *doomed; /* those of them that have been chosen before */
    int allowance; /* victims that the cap per minute still allows */
    bool minute_is_empty;
    seconds_t retry_at; /* set to when some obstacle lapses */
};

/* Returns an array of struct ouster. It sets each victim's doom, and a waiting job's obstacle,
 * `goes_first` and `hold_is_void`. */
GArray *victims_choose(struct victim_search *search);

#endif
