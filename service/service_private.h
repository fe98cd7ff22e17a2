/* SPDX-License-Identifier: GPL-2.0-or-later */

/* What the service's threads share. */
#ifndef LANAI_SERVICE_SERVICE_PRIVATE_H
#define LANAI_SERVICE_SERVICE_PRIVATE_H

#include "engine/replan.h"
#include "service/keeper.h"
#include "service/rehearsal.h"
#include "service/service.h"

/* What the query thread keeps between calls; it needs no lock. */
struct views {
    struct inquiry *inquiry;
    uint64_t steps; /* as of its snapshot */
    int64_t expires; /* until then, it serves even after later steps */
    char *last_request;
    GBytes *last_reply;
};

struct service {
    const struct host *host;
    GThread *scheduling, *planning, *saving, *answering, *polling, *resolving;
    int stopping; /* atomic */
    int stop_fd;
    int answerer_wanted; /* an eventfd */
    seconds_t started;
    struct views views;

    /* Held to load policy text, and for the keeper. It is taken before `lock`. */
    GMutex load_lock;
    struct keeper keeper;
    /* Held from taking the state to having written it. It is taken before `lock`. */
    GMutex save_lock;
    bool fails_to_save;

    GMutex lock; /* for all that follows */
    GCond scheduler_wanted, planner_wanted, saver_wanted, probes_wanted, step_done;
    struct engine *engine;
    struct rehearsal *rehearsal; /* null unless the host only watches */
    struct host_settings *settings;
    struct cluster *cluster;
    struct policy *policy;
    bool has_good_policy;
    char *policy_problem;
    char *state_problem; /* the saved state cannot be read, and so must not be written */
    bool wants_step, wants_save;
    bool owes_review; /* the last step was a quick one */
    uint64_t steps, plans;
    int64_t step_microseconds, plan_microseconds; /* in all */
    struct replan *replan; /* from being begun until it is adopted */
    bool replan_is_done;
    int64_t replan_microseconds;
    GHashTable *hosts_asked;
    GQueue hosts_to_resolve;
};

static inline bool service_is_stopping(struct service *service)
{
    return g_atomic_int_get(&service->stopping);
}

/* None of these is called with a lock held. */
GPtrArray *service_reload(struct service *service);
bool service_save(struct service *service, GError **error);
/* Waits, for a few seconds at most, until a step has taken in every change made so far. */
void service_await_step(struct service *service);

/* With `load_lock` held: puts the keeper's policy in force. */
void service_take_policy(struct service *service);

/* With `lock` held: asks for the addresses that the engine lacks. */
void resolving_ask(struct service *service);

/* The bodies of threads. */
void *run_scheduling(void *service);
void *run_answering(void *service);
void *run_polling(void *service);
void *run_resolving(void *service);

#endif
