/* SPDX-License-Identifier: GPL-2.0-or-later */

/* What the priority walk and backfill share. */
#ifndef LANAI_SCHED_PASS_PRIVATE_H
#define LANAI_SCHED_PASS_PRIVATE_H

#include "sched/pass.h"
#include "sched/predictive.h"

/* Reservations are counted by node, which comes to the same as by pool. */
struct bucket {
    bool used;
    struct nodeset *full;
    int *counts;
};

struct pass {
    struct board *board;
    struct usage *usage;
    const struct site *site;
    const struct situation *situation;
    const struct pass_goal *goal;
    uint64_t serial;
    int searches_left, sweeps_left;
    GArray *decisions;
    GPtrArray *resumed; /* struct claim */
    struct bucket *buckets;
    struct nodeset *waited; /* a job so far waits for these */
    struct nodeset *closed; /* and has no reservation, so later jobs come in only by backfill */
    struct nodeset *frozen; /* and has no place yet, so nothing starts */
    struct nodeset *own_nodes; /* scratch */
    GHashTable *latest_starts; /* a set of nodes to the last tick at which a job for it is placed */
    bool has_leftovers; /* backfill has something to look at */
};

struct start_terms {
    enum outcome outcome;
    bool soft; /* under soft limits, rather than hard ones */
    const struct nodeset *excluded, *only; /* either may be null */
    enum force force;
};

static inline bool pass_has_started(const struct pass *pass, const struct turn *turn)
{
    return turn->contender->started_in == pass->serial;
}

static inline bool pass_has_placed(const struct pass *pass, const struct turn *turn)
{
    return turn->contender->placed_in == pass->serial;
}

static inline bool pass_has_procs_for(const struct pass *pass, const struct turn *turn)
{
    return turn->procs <= pass->board->timeline->free_procs;
}

/* A predictive pass makes so few reservations that it can always make them afresh. */
static inline bool pass_follows_plan(const struct pass *pass, const struct turn *turn)
{
    return pass->goal->follows_plan && !option_is_predictive(turn->option);
}

/* The first turn from here on that fits now, on the timeline as it stands. */
struct turn *pass_next_that_fits(struct pass *pass, struct turn *turn);
/* Out of turn, if the job may reserve at all. Returns the start of its reservation, which is no
 * sooner than `earliest`; or 0 if it has none. */
seconds_t pass_start_or_reserve(struct pass *pass, struct turn *turn, seconds_t earliest);

static inline struct misfit *pass_misfit(const struct pass *pass, const struct turn *turn)
{
    return &pass->board->misfits[placement_hash(turn->placement) % N_MISFITS];
}

/* Has a job like it failed pass_fits_now? So a deep queue is swept without reading each job. */
static inline bool pass_has_ruled_out(const struct pass *pass, const struct turn *turn)
{
    const struct misfit *misfit = pass_misfit(pass, turn);
    return misfit->serial == pass->serial && misfit->placement == turn->placement
           && misfit->duration <= turn->plain_duration;
}

bool pass_fits_now(struct pass *pass, const struct turn *turn);
/* It consumes the booking; the decision may have an equal one. */
struct decision *pass_decide(struct pass *pass, enum outcome outcome, struct turn *turn,
                             struct booking *booking);
bool pass_within_limits(const struct pass *pass, const struct turn *turn, enum column column,
                        bool soft);

/* The nodes of a booking, in the pass's scratch set. */
const struct nodeset *pass_nodes_of(struct pass *pass, const struct booking *booking);

/* `rules` picks the domains to try; null tries them all. */
bool start_fits(struct pass *pass, const struct turn *turn, const struct rules *rules);
bool start_try(struct pass *pass, struct turn *turn, const struct rules *rules,
               struct start_terms terms);
/* Where it would start, booking nothing. */
struct booking *start_place(struct pass *pass, const struct turn *turn, const struct rules *rules,
                            struct start_terms terms, struct nodeset **spare_nodes);

void serve_holds(struct pass *pass);
/* predictive.c. The first comes before the walk, and the second before a job reserves in it. */
void serve_seniors(struct pass *pass);
void let_short_jobs_pass(struct pass *pass, const struct turn *ahead);
/* In its turn, a job whose firm reservation is not yet due may take a sooner one as well. */
bool may_hasten(const struct pass *pass, const struct turn *turn);
bool hasten(struct pass *pass, const struct turn *turn);
void backfill(struct pass *pass, const struct rules *rules, bool soft);

#endif
