/* SPDX-License-Identifier: GPL-2.0-or-later */

/* An engine on a random cluster, with a host that checks every start against the oracle. */
#ifndef LANAI_TESTS_UNIT_TRIAL_H
#define LANAI_TESTS_UNIT_TRIAL_H

#include "engine/snapshot.h"
#include "tests/unit/oracle.h"
#include "tests/unit/random.h"
#include "tests/unit/unit.h"

struct trial {
    int seed;
    GRand *dice;
    struct cluster *cluster;
    struct nodeset *up;
    struct engine *engine;
    struct oracle *oracle; /* has the running jobs */
    seconds_t now, wake_at;
    int n_submitted, n_started;
    GPtrArray *running, *suspended;
    int n_evicted;
    /* If set, it is called before the orders of each step are obeyed. */
    void (*inspect)(struct trial *trial, const struct decisions *decisions);
    GString *history; /* every start, with its time and nodes */
};

struct trial *trial_create(int seed, int n_nodes, const char *policy);
void trial_destroy(struct trial *trial);
typedef struct trial trial_t;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(trial_t, trial_destroy)

void trial_submit(struct trial *trial, int count);
/* One step, with its starts and evictions. */
const struct decisions *trial_step(struct trial *trial, enum step_kind kind);
/* Steps until no more can start. */
void trial_settle(struct trial *trial, enum step_kind kind);
/* Moves on to the next end of a job, and ends one in `early_odds` of the others too. */
void trial_pass_time(struct trial *trial, int early_odds);

#endif
