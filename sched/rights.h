/* SPDX-License-Identifier: GPL-2.0-or-later */

/* Whether one waiting job may evict one running job, and on what terms. */
#ifndef LANAI_SCHED_RIGHTS_H
#define LANAI_SCHED_RIGHTS_H

#include "sched/cover.h"
#include "sched/priority.h"

/* A waiting job's case, at one moment. */
struct plea {
    const struct situation *situation;
    const struct formula *formula;
    const struct usage *usage;
    const GPtrArray *tenants;
    struct cover *cover;
    const struct turn *turn;
    int *reclaimers; /* by tree: the group that reclaims for it, or -1 */
    bool is_first; /* no job ahead of it waits for any of its nodes */
    bool hears_dormant; /* rules that only log count too */
    /* What hearings have found. */
    bool has_dormant;
    enum obstacle obstacle;
    const struct setting *obstacle_line;
    seconds_t retry_at;
};

struct victim {
    struct contender *tenant;
    enum eviction_mode mode;
    enum eviction_mode gentlest; /* what the terms prefer, if that frees enough */
    const struct terms *terms;
    struct source source;
    seconds_t grace;
    seconds_t protection; /* for the job that takes its place */
    bool is_counted; /* against that job's one round of evictions */
};

static inline bool option_has_prey(const struct option *option)
{
    const struct host_rights *rights = option->request->rights;
    return rights && (rights->prey->len || option->access->bound);
}

/* Whatever their priorities, does the host let the one evict the other's kind? */
bool option_preys_on(const struct option *option, const struct option *other);

/* Could the job have the right to evict anybody? It is quick. */
bool plea_has_grounds(const struct plea *plea);
bool plea_hear(struct plea *plea, guint tenant, struct victim *victim);

#endif
