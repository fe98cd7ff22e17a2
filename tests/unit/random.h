/* SPDX-License-Identifier: GPL-2.0-or-later */

/* Seeded clusters and jobs, with every kind of request that a host can make. */
#ifndef LANAI_TESTS_UNIT_RANDOM_H
#define LANAI_TESTS_UNIT_RANDOM_H

#include "model/job.h"

enum { RESOURCE_GPUS = RESOURCE_FIRST_GENERIC, N_RESOURCES };

/* Each but the last can name a quota group, and comes after its parent. */
enum { N_ACCOUNTS = 9 };
extern const char *const random_accounts[N_ACCOUNTS];

static inline int between(GRand *dice, int low, int high)
{
    return g_rand_int_range(dice, low, high + 1);
}

static inline bool one_in(GRand *dice, int odds)
{
    return between(dice, 1, odds) == 1;
}

/* Its classes are "all", "low" and "high"; the last two share no node. */
struct cluster *random_cluster(GRand *dice, int n_nodes);
/* Its user is one of u0 to u3. Its parts, if it has several, want different nodes. */
struct job *random_job(GRand *dice, const struct cluster *cluster, int number, seconds_t submitted);

#endif
