/* SPDX-License-Identifier: GPL-2.0-or-later */

/* Which limits bind an identity, and in which tallies its jobs count. */
#include "sched/identity.h"

int count_slots(const struct site *site)
{
    return MEASURE_NAMED + site->machine->n_resources + site->machine->n_licences;
}

int named_slot(const struct site *site, const char *name)
{
    int resource = cluster_find_resource(site->cluster, name),
        licence = licences_find(site->layout->licences, name);
    return resource >= 0  ? MEASURE_NAMED + resource
           : licence >= 0 ? MEASURE_NAMED + site->machine->n_resources + licence
                          : -1;
}

static int join_tally(struct site *site, struct identity *identity, const struct credential *owner,
                      const struct credential *other)
{
    const struct credential *pair[] = {owner, other};
    INTERNER_ADD(site->tallies, pair);
    int next = (int)interner_size(site->tallies);
    void **slot = interner_slot(site->tallies);
    int tally = *(int *)(*slot ? *slot : (*slot = g_memdup2(&next, sizeof next)));
    for (guint i = 0; i < identity->tallies->len; i++)
        if (g_array_index(identity->tallies, int, i) == tally)
            return tally;
    g_array_append_val(identity->tallies, tally);
    return tally;
}

static bool is_lifted(unsigned flags, enum scope scope, const struct setting *setting,
                      enum stage stage, enum measure measure)
{
    static const unsigned for_users[N_STAGES][N_MEASURES] = {
        [STAGE_RUNNING] = {[MEASURE_JOBS] = FLAG_IGNORE_USER_JOBS,
                           [MEASURE_PROCS] = FLAG_IGNORE_USER_PROCS,
                           [MEASURE_NODES] = FLAG_IGNORE_USER_NODES,
                           [MEASURE_PROC_SECONDS] = FLAG_IGNORE_USER_PROC_SECONDS},
        [STAGE_IDLE] = {[MEASURE_JOBS] = FLAG_IGNORE_USER_IDLE_JOBS}};
    static const unsigned for_system[N_MEASURES] = {[MEASURE_PROCS] = FLAG_IGNORE_SYSTEM_PROCS,
                                                    [MEASURE_PROC_SECONDS] =
                                                        FLAG_IGNORE_SYSTEM_PROC_SECONDS,
                                                    [MEASURE_WALL_TIME] = FLAG_IGNORE_SYSTEM_TIME};
    unsigned lifting = FLAG_IGNORE_CREDENTIAL << scope;
    if (setting->per != SCOPE_GLOBAL)
        lifting |= FLAG_IGNORE_CREDENTIAL << setting->per;
    if (scope == SCOPE_USER || setting->per == SCOPE_USER)
        lifting |= for_users[stage][measure];
    if (scope == SCOPE_SYSTEM)
        lifting |= for_system[measure];
    if (stage == STAGE_RUNNING && measure == MEASURE_JOBS)
        lifting |= FLAG_IGNORE_JOBS;
    return flags & lifting;
}

/* MAXPROC[USER:bob] takes the place of MAXPROC[USER] for bob. */
static bool applies(const struct credential *owner, const struct setting *setting,
                    const struct credential *other)
{
    if (setting->per == SCOPE_GLOBAL)
        return true;
    if (!other || setting->per_name)
        return other && !strcmp(setting->per_name, other->name);
    POINTERS_FOREACH (owner->settings, const struct setting, rival)
        if (rival->key == setting->key && rival->per == setting->per
            && !g_strcmp0(rival->resource, setting->resource)
            && !g_strcmp0(rival->per_name, other->name))
            return false;
    return true;
}

static struct limit limit_from(const struct site *site, const struct credential *owner,
                               const struct setting *setting)
{
    int offset = (int)setting->key - KEY_LIMITS;
    return (struct limit){setting, owner, offset / N_MEASURES % N_STAGES, 0,
                          setting->resource ? named_slot(site, setting->resource)
                                            : offset % N_MEASURES};
}

/* An override replaces that limit wherever the job has one, and else limits its user. */
static void apply_override(const struct site *site, struct identity *identity,
                           const struct setting *override)
{
    struct limit own = limit_from(site, identity->credentials[SCOPE_USER], override);
    own.tally = g_array_index(identity->tallies, int, 0);
    bool replaced = false;
    for (guint i = 0; i < identity->limits->len; i++) {
        struct limit *limit = &g_array_index(identity->limits, struct limit, i);
        if (limit->stage == own.stage && limit->slot == own.slot) {
            limit->setting = override;
            replaced = true;
        }
    }
    if (!replaced && own.slot >= 0)
        g_array_append_val(identity->limits, own);
}

static void add_host_caps(struct site *site, struct identity *identity, enum scope scope,
                          const struct setting *caps)
{
    const struct credential *owner = identity->credentials[scope];
    for (const struct setting *cap = caps; cap < caps + N_JOB_CAPS; cap++) {
        if (!cap->number)
            continue;
        struct limit limit = limit_from(site, owner, cap);
        limit.tally =
            join_tally(site, identity, owner,
                       cap->per == SCOPE_GLOBAL ? nullptr : identity->credentials[cap->per]);
        g_array_append_val(identity->limits, limit);
    }
}

void identity_gather_limits(struct site *site, struct identity *identity)
{
    for (enum scope scope = 0; scope < N_CREDENTIALS; scope++) {
        const struct credential *owner = identity->credentials[scope];
        if (!owner)
            continue;
        if (scope == SCOPE_USER)
            join_tally(site, identity, owner, nullptr);
        POINTERS_FOREACH (owner->settings, const struct setting, setting) {
            const struct credential *other =
                setting->per == SCOPE_GLOBAL ? nullptr : identity->credentials[setting->per];
            if (setting->key < KEY_LIMITS || setting->key >= KEY_OVERRIDES
                || !applies(owner, setting, other))
                continue;
            struct limit limit = limit_from(site, owner, setting);
            limit.tally = join_tally(site, identity, owner, other);
            if (limit.slot >= 0
                && !is_lifted(identity->flags, scope, setting, limit.stage,
                              MIN(limit.slot, MEASURE_NAMED)))
                g_array_append_val(identity->limits, limit);
        }
    }
    POINTERS_FOREACH (identity->credentials[SCOPE_QOS]->settings, const struct setting, setting)
        if (setting->key >= KEY_OVERRIDES)
            apply_override(site, identity, setting);
    const struct job_class *job_class =
        cluster_find_class(site->cluster, identity->credentials[SCOPE_CLASS]->name);
    if (job_class)
        add_host_caps(site, identity, SCOPE_CLASS, job_class->job_caps);
    add_host_caps(site, identity, SCOPE_SYSTEM, site->cluster->job_caps);
}
