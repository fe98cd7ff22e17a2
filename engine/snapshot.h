/* SPDX-License-Identifier: GPL-2.0-or-later */

/* The engine's state as of its last step, to be read at leisure on any thread. */
#ifndef LANAI_ENGINE_SNAPSHOT_H
#define LANAI_ENGINE_SNAPSHOT_H

#include "engine/engine.h"
#include "engine/history.h"
#include "sched/predictor.h"
#include "sched/priority.h"

struct job_status {
    struct claim *claim;
    const struct option *option; /* the one that speaks for the job */
    double priority;
    int tier, lead;
    const struct prediction *prediction; /* null, unless the snapshot has a predictor */
    /* Each component, then each of the formula's factors; null where the host gives priorities. */
    const double *breakdown;
    struct reason reason;
    struct booking *booking; /* where it runs or is to run; may be null */
    bool reserved, keeps_reservation, backfilled, has_system_priority;
    int priority_offset;
    const char *waited_for; /* of a running job, in words; may be null */
    seconds_t queued_since;
    int bypassed, starts;
    unsigned holds;
    /* If a later job has put its reservation back: that job, its owner, and the start before. */
    const char *overtaken_by;
    uint32_t overtaker_uid;
    seconds_t overtaken_from;
};

static inline bool status_is_promised(const struct job_status *status)
{
    return status->prediction && status->prediction->promised && status->reserved;
}

struct snapshot {
    seconds_t now;
    struct site *site;
    struct formula formula;
    struct nodeset *up;
    GArray *waiting; /* struct job_status, in the queue's order */
    int first_turn, n_turns; /* where a slice begins, and the length of the whole queue */
    GArray *running;
    /* Only in a full one. */
    struct situation situation; /* its running jobs are in the same order; it has no turns */
    struct bar bar; /* what keeps every job from starting, if anything does */
    struct history *history; /* null unless the engine keeps one */
    double *breakdowns;
    struct predictor *predictor; /* null unless the site predicts */
    struct prediction *predictions;
    seconds_t wait_target;
    struct ledger *ledger; /* null while fairshare is off */
    struct share_tree *share_tree;
    struct quota_figures *quotas; /* null where there are none */
    GArray *licence_states;
    GPtrArray *evictions, *dooms; /* those made, and those to come */
    GStringChunk *texts;
    seconds_t hands_back_until;
};

/* A brief one has only the waiting jobs. Returns null before the first step. */
struct snapshot *engine_snapshot(const struct engine *engine, bool full);
/* A brief one of so many places in the queue. A job with several options can be in several. */
struct snapshot *engine_slice(const struct engine *engine, int first_turn, int count);
struct snapshot *snapshot_ref(struct snapshot *snapshot);
void snapshot_unref(struct snapshot *snapshot);
typedef struct snapshot snapshot_t;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(snapshot_t, snapshot_unref)

#endif
