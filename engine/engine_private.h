/* SPDX-License-Identifier: GPL-2.0-or-later */

/* The engine's memory, shared by the files that each keep one part of it. */
#ifndef LANAI_ENGINE_ENGINE_PRIVATE_H
#define LANAI_ENGINE_ENGINE_PRIVATE_H

#include "engine/engine.h"
#include "engine/memory.h"
#include "engine/replan.h"
#include "sched/pass.h"
#include "sched/priority.h"

/* Of the job that victims make way for. */
struct hold_terms {
    seconds_t ends, protection;
    seconds_t trusted_until; /* after a restart, its nodes seem down until they report */
    uint64_t cluster_serial;
    int victims;
    bool is_counted;
};

/* The start that a job was last promised, before the job with this id went ahead of it. */
struct overtaking {
    seconds_t from;
    uint32_t uid;
    char id[];
};

/* A job that the predictor follows. */
struct subject {
    struct prediction prediction; /* first, so that a contender leads to it */
    struct followed_job followed;
    seconds_t competes_since; /* with nothing but other jobs in its way */
};

/* There is one for each job, so what few jobs need is behind a pointer. */
struct entry {
    struct contender contender; /* first, so that a turn leads to its entry */
    struct dossier dossier;
    uint64_t key;
    struct job *job; /* as last put */
    struct claim *claim; /* as of the last step */
    uint64_t serial; /* of its turns in the queue */
    uint64_t cluster_serial;
    seconds_t wait_until; /* after a refusal or a failure */
    char *failure;
    GRefString *waited_for; /* its last reason to wait that is worth keeping, in words; or null */
    struct doom_memory *doom; /* may be null */
    struct hold_terms *hold_terms; /* while it has a hold */
    struct overtaking *overtaking; /* may be null */
    int running_index; /* -1 unless it holds resources */
    int refusals, failures, deferrals, starts;
    unsigned holds : 8;
    bool dropped : 1, changed : 1, cancelled : 1, is_tenant : 1, was_suspended : 1;
    bool was_resumed : 1; /* by Lanai, since its last suspension */
    bool stalled : 1; /* its queue time is not counting */
    bool reserved : 1; /* its booking is protected, and not only a forecast */
    bool provisional : 1; /* its booking is on a plan that no longer holds, and so is not shown */
    bool has_waited : 1; /* it was in the queue before the step that started it */
};

/* null unless the site predicts. */
static inline struct subject *subject_of(const struct entry *entry)
{
    return (struct subject *)entry->contender.prediction;
}

static inline struct entry *entry_of(const struct turn *turn)
{
    return (struct entry *)turn->contender;
}

enum { STALE_SERIAL_WORDS = 16 };

struct engine {
    GTimeZone *zone;
    struct policy *policy;
    struct cluster *cluster;
    char *halted, *paused_by;
    struct history *history; /* null unless it is kept */
    GRefString *last_wait; /* the newest of the entries' `waited_for`; may be null */
    GArray *urged; /* keys */
    bool only_watches;
    seconds_t hands_back_until; /* 0: it does not */
    struct nodeset *up, *settling, *asleep, *draining;
    GArray *settling_licences;
    double *loads;
    uint64_t cluster_serial;

    /* Made from those at a step, when they have changed. */
    struct layout *layout;
    struct site *site;
    guint ways; /* the domains of all waiting jobs, when the site last seemed too large */
    struct formula formula;
    struct board *board;
    struct usage *usage;
    struct pass *pass;
    bool needs_layout, needs_site, needs_calendar;
    bool shares_oddly;

    GPtrArray *host_reservations, *admin_reservations, *standing_reservations;
    GHashTable *spent_reservations; /* id to the time after which it can be forgotten */
    seconds_t calendar_expires;

    struct ledger *ledger;
    seconds_t charged_until;
    seconds_t recalled_until; /* what charged_until was in the saved state */
    struct predictor *predictor;
    seconds_t next_prediction; /* when time alone next changes one */

    GHashTable *entries; /* by key */
    GHashTable *recalled; /* key to struct job_memory, until the first step */
    GPtrArray *changed, *retired, *timed; /* entries */
    GArray *turns, *running;
    GPtrArray *running_entries;
    bool has_stale_turns, was_judged, has_bookings;
    bool needs_judging; /* a node or a licence server has come or gone */
    uint64_t stale_serials[STALE_SERIAL_WORDS]; /* a bit for each, by its remainder */
    seconds_t earliest_end; /* no running job ends before it */
    seconds_t now, last_job_end, ranked_at;
    uint64_t serial;
    uint64_t last_serial; /* as the step began; a turn with a higher one has just arrived */
    struct decisions decisions;

    GPtrArray *readings; /* null until the first */
    bool has_new_readings;
    GArray *licence_states;
    GHashTable *addresses;

    GPtrArray *tenants, *doomed, *holders; /* entries; tenants are the running ones, oldest first */
    bool tenants_need_sorting;
    int n_suspended;
    GPtrArray *evictions; /* those that have been made, in order */
    guint evictions_kept; /* at the last pruning */
    GArray *eviction_times; /* of the last minute */
    seconds_t next_eviction; /* when one may come due */
    uint64_t order_fingerprint; /* of the queue, where quotas order it */

    /* The standing plan of a deep queue. */
    struct board *standing;
    bool is_laborious; /* its jobs need more than a step's budget, however few they are */
    seconds_t planned_at;
    uint64_t planned_serial; /* a turn with a higher one came after it */
    uint64_t version, planned_version; /* count every change that bears on the plan */
    uint64_t arrivals; /* since the last step, those of the changes that are only a new job */
    uint64_t upsets, planned_upsets; /* count those that may have made it impossible */
};

static inline void engine_upset_plan(struct engine *engine)
{
    engine->version++;
    engine->upsets++;
}

/* admin.c. The entry may be null. */
void entry_end_urging(struct entry *entry);

/* entries.c */
/* What keeps every job from starting, if anything does. */
struct bar engine_bar(const struct engine *engine);
struct entry *entry_find(const struct engine *engine, uint64_t key);
void entry_free(void *entry);
void entry_touch(struct engine *engine, struct entry *entry);
void entry_set_booking(struct entry *entry, struct booking *booking, bool reserved);
/* Takes every job off the site, before it is replaced. */
void entries_detach_all(struct engine *engine);
void entries_take_changes(struct engine *engine);
/* Charges the running jobs, and deals with those that are past their limit. */
void entries_pass_time(struct engine *engine);

/* reservations.c */
GPtrArray *reservations_gather(const struct engine *engine);
void reservations_refresh(struct engine *engine);
void reservations_note_job_end(struct engine *engine, const struct claim *claim, seconds_t end);
seconds_t reservations_next_edge(const struct engine *engine);

/* evictions.c */
void doom_free(struct doom_memory *doom);
void entry_add_eviction(struct entry *entry, struct eviction *eviction);
void evictions_take_change(struct engine *engine, struct entry *entry, bool is_over);
/* Lets off the victims whose claimant went while the engine was not running. */
void evictions_drop_unclaimed(struct engine *engine);
void evictions_add_tenant(struct engine *engine, struct entry *entry);
/* Before the pass, once the queue is judged; and after it. */
void evictions_decide(struct engine *engine, const struct situation *situation);
void evictions_resume(struct engine *engine, const struct situation *situation);

/* licences.c */
void licences_refresh(struct engine *engine, bool has_new_site);

/* predictions.c */
void predictions_take_change(struct engine *engine, struct entry *entry, bool is_over);
/* Before the queue is ranked, where the site predicts. */
void predictions_refresh(struct engine *engine, const struct situation *situation);

/* step.c */
struct situation engine_situation(const struct engine *engine);
void engine_drop_site(struct engine *engine);

/* replan.c */
bool queue_is_deep(const struct engine *engine);
void plan_place_arrivals(struct engine *engine);
/* Before a whole plan replaces the last: notes who has pushed a reserved job back. */
void plan_note_overtaking(struct engine *engine, const GArray *decisions);
void plan_clear(struct engine *engine);

/* memory.c */
void memory_recall(struct engine *engine, struct entry *entry);
/* Before the cluster is replaced: the holds stay on the nodes that have the same names. */
void memory_carry_holds_over(struct engine *engine, const struct cluster *cluster);
/* Once every job has been put. */
/* These come before and after the first changes are taken. */
void memory_begin_recall(struct engine *engine);
void memory_finish_recall(struct engine *engine);

#endif
