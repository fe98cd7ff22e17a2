/* SPDX-License-Identifier: GPL-2.0-or-later */

/* How much long searching there may be: each user has a share, and the costly jobs of all users
 * have a few shares. It is counted, and not timed, so that one queue always gives one plan. */
#ifndef LANAI_SCHED_BUDGET_H
#define LANAI_SCHED_BUDGET_H

#include "model/units.h"

/* One is about what it takes to look at a node. */
typedef int64_t effort_t;

enum { STEP_SHARE = 2'000'000, FULL_PASS_SHARE = 50 * STEP_SHARE };

/* Each has its own shares, so that planning for some jobs cannot keep others from starting. */
enum purpose { TO_START, TO_PLAN, N_PURPOSES };

struct budget {
    effort_t share; /* 0: there is no limit */
    effort_t spent[N_PURPOSES]; /* of each user, no more than a share counts */
    unsigned refusals;
    GHashTable *by_user;
};

/* Who pays for a job's searches. */
struct purse {
    struct budget *budget; /* null: nobody */
    const void *user;
    bool is_costly; /* otherwise it pays only for what a search takes beyond the usual */
};

/* `budget` is zeroed or has been used before. */
void budget_reset(struct budget *budget, effort_t share);
/* Would shares of that size have been enough? */
bool budget_is_within(const struct budget *budget, effort_t share);

/* These two count a refusal. A search that has taken `effort` may go half a share over. */
bool purse_affords(const struct purse *purse, enum purpose purpose);
bool purse_can_finish(const struct purse *purse, enum purpose purpose, effort_t effort);
bool purse_is_half_spent(const struct purse *purse, enum purpose purpose);
void purse_charge(const struct purse *purse, enum purpose purpose, effort_t effort);

#endif
