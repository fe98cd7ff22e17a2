/* SPDX-License-Identifier: GPL-2.0-or-later */

/* What a pass is given: the state of the nodes, the running jobs, and the queue in order. */
#ifndef LANAI_SCHED_QUEUE_H
#define LANAI_SCHED_QUEUE_H

#include "model/licence.h"
#include "sched/claim.h"
#include "sched/prediction.h"

struct running {
    const struct claim *claim;
    seconds_t end; /* always in the future, even for a job that is past its limit */
    seconds_t resumes_from; /* 0, unless Lanai has suspended it */
};

/* What a job has done and suffered that bears on evictions. */
struct past {
    GPtrArray *evictions; /* that it has suffered; may be null */
    seconds_t protected_until;
    seconds_t held_until; /* its running `end` */
    int rounds; /* starts by eviction that count against its one */
    int wasted_holds : 16; /* rounds that ended in no start */
    enum eviction_mode doom : 8; /* it has been chosen, and has yet to go */
    bool backfilled : 1;
    bool could_requeue : 1; /* when it started */
    bool is_immune : 1; /* the host did not evict it when told to */
    bool was_logged : 1; /* it would have evicted */
};

/* What a start that an admin asks for passes over, beside the jobs ahead. */
enum force { FORCE_NOTHING, FORCE_LIMITS, FORCE_RESERVATIONS };

struct urging {
    enum force force;
    struct nodeset *nodes; /* null: any */
};

/* A hold or the like, which only the engine knows of: the little that such a reason has. */
struct bar {
    enum reason_code code : 8;
    seconds_t until : 56;
    const char *name;
};

static inline struct reason reason_of_bar(struct bar bar)
{
    return (struct reason){bar.code, .name = bar.name, .have = (double)bar.until};
}

/* What admission and eviction keep of a job. */
struct dossier {
    struct reason reason; /* why it waits */
    struct bar bar;
    struct past past;
    struct reason *earlier; /* if it has just come to fit, the reason before; else null */
    struct urging *urging; /* for one pass; else null */
    int priority_offset; /* as an admin set it */
    /* For the pass in hand. */
    bool hold_is_void, is_provided_for;
    uint64_t seen_in;
    double lateness; /* in its quota group */
};

/* A job: one that waits, or a running one as eviction sees it. It has only what planning needs,
 * since the full pass works on a copy of each. */
struct contender {
    const struct claim *claim;
    seconds_t queued_since;
    struct booking *booking; /* its place in the standing plan, or null */
    struct booking *hold; /* what others are being evicted from for it, or null */
    struct dossier *dossier; /* the copies share a blank one */
    struct prediction *prediction; /* null unless the site predicts */
    int bypassed;
    int system_priority; /* as an admin set it; 0: none */
    bool keeps_reservation; /* under RESERVATIONPOLICY HIGHEST */
    bool has_no_place; /* the last search for one found none */
    bool was_refused; /* by the host, on the nodes last named */
    /* For the pass in hand. */
    bool goes_first;
    uint64_t started_in, placed_in;
};

enum standing { STANDING_ELIGIBLE, STANDING_OVER_SOFT_LIMIT, STANDING_BLOCKED };

/* A place in the queue: one for each of a waiting job's options. */
struct turn {
    struct contender *contender;
    const struct option *option;
    double priority;
    seconds_t submitted;
    uint64_t serial; /* which version of the job it stands for */
    int tier;
    /* Of the option, here so that a sweep of the queue reads nothing else. */
    int procs;
    const struct placement *placement;
    tick_t plain_duration; /* 0, unless this and the placement decide if nodes have room */
    int lead : 29; /* what its prediction adds to its priority, for the order alone */
    enum standing standing : 2;
    bool is_at_quota : 1; /* nothing but a quota's cap blocks it */
};

/* A sweep of a deep queue would otherwise spend its time waiting for memory. */
static inline void queue_prefetch(const struct turn *turn, const struct turn *end)
{
    enum { FAR = 12, NEAR = 6, LINE = 64 };
    if (end - turn <= FAR)
        return;
    /* The engine keeps the dossier next to it. */
    for (size_t offset = 0; offset < sizeof(struct contender) + sizeof(struct dossier);
         offset += LINE)
        __builtin_prefetch((const char *)turn[FAR].contender + offset);
    for (size_t offset = 0; offset < sizeof(struct option); offset += LINE)
        __builtin_prefetch((const char *)turn[FAR].option + offset);
    __builtin_prefetch(turn[NEAR].option->request);
    __builtin_prefetch(turn[NEAR].contender->booking);
}

static inline bool turn_has_hold(const struct turn *turn)
{
    const struct booking *hold = turn->contender->hold;
    return hold && turn->option == turn->contender->claim->options + hold->request;
}

struct situation {
    const struct site *site;
    seconds_t now;
    seconds_t last_job_end;
    const struct nodeset *up; /* includes the settling ones */
    const struct nodeset *settling; /* null: plan as if all that is leaving had left */
    GArray *settling_licences; /* struct licence */
    const double *loads;
    const struct running *running;
    int n_running;
    struct turn *turns;
    int n_turns;
    GArray *licence_states; /* struct licence_state, in the layout's order */
    int n_suspended; /* by Lanai; it may be too many */
    const struct nodeset *asleep, *draining;
    bool has_urged;
};

/* A copy that any thread may read, with no turns. */
struct situation situation_keep(const struct situation *live);
void situation_release(struct situation *situation);
/* What the running jobs hold, by node and then resource. The caller frees it. */
int64_t *situation_dedicated(const struct situation *situation);

static inline seconds_t contender_queue_time(const struct contender *contender, seconds_t now)
{
    return MAX(now - contender->queued_since, 0);
}

#endif
