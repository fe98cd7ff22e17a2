/* SPDX-License-Identifier: GPL-2.0-or-later */

/* What the engine knows and its host does not: all that has to outlive a restart. */
#ifndef LANAI_ENGINE_MEMORY_H
#define LANAI_ENGINE_MEMORY_H

#include "engine/engine.h"
#include "engine/history.h"
#include "sched/ledger.h"
#include "sched/predictor.h"

/* An eviction that is under way, as its victim has it. */
struct doom_memory {
    struct eviction *eviction; /* its time is when the grace ends; null: there is none */
    uint64_t claimant;
    seconds_t run, ordered_at; /* the start of that run; when the host was last told */
    bool is_recalled; /* since the last step */
};

/* The same, as the job has it that the victims make way for. */
struct hold_memory {
    struct booking *booking; /* null: there is none */
    char **nodes; /* the booking's, by name */
    seconds_t ends, protection;
    int victims;
    bool is_counted;
};

struct job_memory {
    uint64_t key;
    seconds_t queued_since, wait_until;
    int bypassed, failures, deferrals;
    unsigned holds;
    bool keeps_reservation;
    char *failure;
    int rounds, wasted_holds;
    seconds_t protected_until;
    bool backfilled, could_requeue, was_suspended, was_resumed;
    int starts;
    int system_priority, priority_offset;
    struct doom_memory doom;
    struct hold_memory hold;
};

struct spent_reservation {
    char *id;
    seconds_t end;
};

struct memory {
    seconds_t charged_until, hands_back_until;
    struct ledger *ledger; /* may be null */
    GArray *jobs; /* struct job_memory; only those with something to remember */
    GPtrArray *reservations; /* admins', and standing ones for the sake of their nodes */
    GArray *spent; /* struct spent_reservation */
    GPtrArray *evictions;
    char *paused_by;
    struct history *history; /* only its totals are kept; may be null */
    struct predictor *predictor; /* may be null */
};

struct memory *memory_create(void);
void memory_destroy(struct memory *memory);
typedef struct memory memory_t;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(memory_t, memory_destroy)

struct memory *engine_remember(const struct engine *engine);
/* Only before any job is put. It takes what it needs out of `memory`. */
void engine_recall(struct engine *engine, struct memory *memory);
/* Merges usage from elsewhere into the engine's; see ledger_merge. */
bool engine_import_usage(struct engine *engine, struct ledger *ledger, GError **error);

#endif
