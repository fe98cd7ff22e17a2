/* SPDX-License-Identifier: GPL-2.0-or-later */

#include "sched/rights.h"

#include "model/eviction.h"
#include "sched/acl.h"

struct hearing {
    struct plea *plea;
    const struct charter *charter;
    const struct option *option, *theirs;
    struct contender *tenant;
    const struct booking *allocation;
    guint index;
    struct victim *victim;
};

/* One line's reason to evict. */
struct cause {
    const struct terms *terms;
    struct source source;
    bool is_unbounded; /* something other than the claimant's one round makes it finite */
    bool bars_the_evicted; /* a job that has itself been evicted may not use it */
    bool is_mauis, is_dormant; /* only Maui's own rules can be dormant */
    bool forces_requeue, bars_suspension;
    seconds_t protection;
};

static bool object(const struct hearing *hearing, enum obstacle obstacle,
                   const struct setting *line)
{
    hearing->plea->obstacle = obstacle;
    hearing->plea->obstacle_line = line;
    return false;
}

static bool has_passed(const struct hearing *hearing, seconds_t time, enum obstacle obstacle,
                       const struct setting *line)
{
    if (time <= hearing->plea->situation->now)
        return true;
    hearing->plea->retry_at = MIN(hearing->plea->retry_at, time);
    return object(hearing, obstacle, line);
}

static bool has_run_for(const struct hearing *hearing, const struct setting *time)
{
    return !time
           || has_passed(hearing, hearing->allocation->start + (seconds_t)time->number,
                         OBSTACLE_TOO_SOON, time);
}

static int times_evicted(const struct contender *contender, const char *rule)
{
    int count = 0;
    for (guint i = 0;
         contender->dossier->past.evictions && i < contender->dossier->past.evictions->len; i++)
        count += !rule
                 || !strcmp(
                     ((const struct eviction *)contender->dossier->past.evictions->pdata[i])->rule,
                     rule);
    return count;
}

/* What binds every rule. */
static bool is_exposed(const struct hearing *hearing)
{
    const struct policy *policy = hearing->option->claim->site->policy;
    const struct affiliation *ours = hearing->option->affiliation,
                             *theirs = hearing->theirs->affiliation;
    for (int i = 0; i < hearing->allocation->n_nodes; i++) {
        int index = hearing->charter->ranking_of[hearing->allocation->nodes[i]];
        const struct ranking *ranking = &hearing->charter->rankings[index];
        if (ranking->ranks
            && (ours->ranks[index] < theirs->ranks[index] || theirs->has_unknown_rank))
            return object(hearing, OBSTACLE_RANK, ranking->ranks);
        if (!has_run_for(hearing, ranking->retirement))
            return false;
    }
    const GPtrArray *qos = hearing->theirs->identity->credentials[SCOPE_QOS]->settings;
    const struct setting *latest = settings_find(qos, KEY_MAX_RUN_TIME),
                         *most = policy->globals[KEY_MAX_EVICTIONS];
    if (latest && latest->number > 0
        && (double)(hearing->plea->situation->now - hearing->allocation->start) > latest->number)
        return object(hearing, OBSTACLE_IMMUNE, latest);
    if (most->number > 0 && times_evicted(hearing->tenant, nullptr) >= most->number)
        return object(hearing, OBSTACLE_IMMUNE, most);
    return has_run_for(hearing, settings_find(qos, KEY_MIN_RUN_TIME))
           && has_passed(hearing, hearing->tenant->dossier->past.protected_until,
                         OBSTACLE_PROTECTED, nullptr);
}

static bool grant(const struct hearing *hearing, struct cause cause)
{
    struct plea *plea = hearing->plea;
    const struct contender *claimant = plea->turn->contender;
    const struct submission *submission = hearing->theirs->claim->job->submission;
    const struct terms *terms = cause.terms;
    if ((!cause.is_unbounded && claimant->dossier->past.rounds)
        || (cause.bars_the_evicted && times_evicted(claimant, nullptr)))
        return object(hearing, OBSTACLE_SPENT, nullptr);
    bool can_requeue = !submission->cannot_requeue
                       || (cause.forces_requeue && hearing->tenant->dossier->past.could_requeue);
    enum eviction_mode gentlest =
                           terms_mode_for(terms, can_requeue,
                                          !submission->cannot_suspend && !cause.bars_suspension),
                       ending = terms_mode_for(terms, can_requeue, false);
    if (!gentlest)
        return object(hearing, OBSTACLE_MODE, terms->modes);
    if (!has_run_for(hearing, terms->min_run) || !is_exposed(hearing))
        return false;
    enum preemption preemption = plea->situation->site->preemption;
    bool only_logs = preemption == PREEMPTION_LOG
                     || (preemption != PREEMPTION_ON && cause.is_mauis
                         && (cause.is_dormant || terms->modes->is_dormant));
    plea->has_dormant |= only_logs;
    *hearing->victim = (struct victim){hearing->tenant,
                                       ending ? ending : gentlest,
                                       gentlest,
                                       terms,
                                       cause.source.file ? cause.source : terms->source,
                                       terms->grace,
                                       cause.protection,
                                       !cause.is_unbounded};
    return !only_logs || plea->hears_dormant;
}

static bool runs_on(const struct hearing *hearing, const struct nodeset *nodes)
{
    for (int i = 0; i < hearing->allocation->n_nodes; i++)
        if (nodeset_has(nodes, hearing->allocation->nodes[i]))
            return true;
    return false;
}

static bool by_quota(const struct hearing *hearing)
{
    const struct charter *charter = hearing->charter;
    for (int tree = 0; tree < charter->n_trees; tree++) {
        int group = hearing->plea->reclaimers[tree];
        /* A borrower that has turned requeueing off since its start is requeued all the same. */
        if (group >= 0 && cover_is_above(hearing->plea->cover, hearing->index, group)
            && grant(hearing, (struct cause){&charter->groups[group].terms,
                                             .is_unbounded = tree == charter->free_tree,
                                             .forces_requeue = true,
                                             .bars_suspension =
                                                 !suspension_frees(charter->trees[tree].resource)}))
            return true;
    }
    return false;
}

static bool by_rule(const struct hearing *hearing)
{
    const struct charter *charter = hearing->charter;
    const struct affiliation *ours = hearing->option->affiliation,
                             *theirs = hearing->theirs->affiliation;
    bool is_mutual = false;
    for (int i = 0; i < charter->n_rules; i++)
        is_mutual |= theirs->may_evict[i] && ours->may_be_evicted[i];
    for (int i = 0; i < charter->n_rules; i++) {
        const struct rule *rule = &charter->rules[i];
        if (!ours->may_evict[i] || !theirs->may_be_evicted[i] || !runs_on(hearing, rule->nodes)
            || (rule->licence >= 0
                && !(option_licences(hearing->option, rule->licence)
                     && option_licences(hearing->theirs, rule->licence))))
            continue;
        /* Of two rules that point at each other, the one that waits takes a job only once. */
        double wait = is_mutual && rule->terms.min_run ? rule->terms.min_run->number : 0,
               most = settings_number(rule->settings, KEY_MAX_PER_JOB, wait > 0);
        if (most > 0 && times_evicted(hearing->tenant, rule->terms.name) >= most)
            object(hearing, OBSTACLE_IMMUNE, settings_find(rule->settings, KEY_MAX_PER_JOB));
        else if (grant(hearing, (struct cause){&rule->terms, .is_unbounded = most > 0,
                                               .bars_the_evicted = is_mutual && most <= 0,
                                               .protection = (seconds_t)settings_number(
                                                   rule->settings, KEY_PROTECT_TIME, wait)}))
            return true;
    }
    return false;
}

static bool by_rank(const struct hearing *hearing)
{
    for (int i = 0; hearing->option->affiliation->has_rank && i < hearing->allocation->n_nodes;
         i++) {
        int node = hearing->allocation->nodes[i], index = hearing->charter->ranking_of[node];
        const struct ranking *ranking = &hearing->charter->rankings[index];
        if (ranking->evicts && nodeset_has(hearing->option->placement->nodes, node)
            && hearing->option->affiliation->ranks[index]
                   > hearing->theirs->affiliation->ranks[index])
            return grant(hearing, (struct cause){&ranking->terms, .bars_the_evicted = true});
    }
    return false;
}

static bool owns(const struct option *option, const struct reservation *reservation)
{
    const struct setting *owners = settings_find(reservation->definition->settings, KEY_OWNER);
    for (guint i = 0; owners && i < owners->items->len; i++) {
        const struct item *owner = &g_array_index(owners->items, struct item, i);
        enum scope scope = owner->number;
        if (scope == SCOPE_JOB_SET ? membership_in(option->claim->site->charter->sets,
                                                   option->affiliation->memberships, owner->name)
                                         == MEMBER_YES
                                   : identity_has(option->identity, scope, owner->name))
            return true;
    }
    return false;
}

static bool is_owners_now(const struct plea *plea, const struct reservation *reservation)
{
    seconds_t now = plea->situation->now;
    return reservation->flags & RESERVATION_OWNER_EVICTS && reservation->start <= now
           && now < reservation->end && owns(plea->turn->option, reservation);
}

static bool by_ownership(const struct hearing *hearing)
{
    const struct site *site = hearing->option->claim->site;
    const struct identity *theirs = hearing->theirs->identity;
    for (int i = 0; theirs->flags & FLAG_PREEMPTEE && i < site->n_fences; i++) {
        const struct reservation *reservation = site->fences[i].reservation;
        if (!is_owners_now(hearing->plea, reservation) || owns(hearing->theirs, reservation)
            || !runs_on(hearing, site->fences[i].nodes))
            continue;
        const struct setting *flags =
            settings_find(reservation->definition->settings, KEY_RESERVATION_FLAGS);
        return grant(hearing,
                     (struct cause){&hearing->charter->owner_terms, flags->source, .is_mauis = true,
                                    .is_dormant = flags->is_dormant
                                                  || theirs->dormant_flags & FLAG_PREEMPTEE});
    }
    return false;
}

/* A running job's queue time stands still at its start. */
static double priority_of_tenant(const struct hearing *hearing)
{
    const struct plea *plea = hearing->plea;
    struct contender frozen = *hearing->tenant;
    frozen.queued_since += plea->situation->now - hearing->allocation->start;
    return priority_of(plea->formula, &(struct turn){&frozen, hearing->theirs}, plea->usage,
                       plea->situation->now, nullptr);
}

static bool by_flags(const struct hearing *hearing)
{
    const struct identity *ours = hearing->option->identity, *theirs = hearing->theirs->identity;
    unsigned flag = theirs->flags & FLAG_PREEMPTEE ? FLAG_PREEMPTEE
                    : theirs->flags & FLAG_PREEMPTEE_OVER_SOFT_LIMIT
                            && usage_is_past_soft_limit(hearing->plea->usage, theirs)
                        ? FLAG_PREEMPTEE_OVER_SOFT_LIMIT
                        : 0;
    return ours->flags & FLAG_PREEMPTOR && flag
           && priority_of_tenant(hearing) < hearing->plea->turn->priority
           && grant(hearing, (struct cause){&hearing->charter->flag_terms, ours->preemptor_line,
                                            .is_mauis = true,
                                            .is_dormant = ours->dormant_flags & FLAG_PREEMPTOR
                                                          || theirs->dormant_flags & flag});
}

bool option_preys_on(const struct option *option, const struct option *other)
{
    const struct host_rights *ours = option->request->rights, *theirs = other->request->rights;
    for (guint i = 0; ours && theirs && theirs->mode && i < ours->prey->len; i++)
        if (g_array_index(ours->prey, uint32_t, i) == theirs->caste)
            return true;
    return false;
}

static bool is_prey(const struct hearing *hearing)
{
    const struct host_rights *ours = hearing->option->request->rights,
                             *theirs = hearing->theirs->request->rights;
    return option_preys_on(hearing->option, hearing->theirs)
           && (!(ours->needs_higher_priority || ours->caste == theirs->caste)
               || priority_of_tenant(hearing) < hearing->plea->turn->priority);
}

static bool borrows_our_reservation(const struct hearing *hearing)
{
    const struct site *site = hearing->option->claim->site;
    for (int i = 0; i < site->n_fences; i++) {
        const struct fence *fence = &site->fences[i];
        if (fence->reservation->lends_for && hearing->option->access->grants[i].binds
            && hearing->theirs->access->grants[i].affinity < 0 && runs_on(hearing, fence->nodes))
            return true;
    }
    return false;
}

/* The host's rules are a strict order, and so need no bound of Lanai's. */
static bool by_host(const struct hearing *hearing)
{
    const struct host_rights *theirs = hearing->theirs->request->rights;
    if (!theirs || !theirs->mode || !option_has_prey(hearing->option))
        return false;
    bool borrows = borrows_our_reservation(hearing);
    if ((!borrows && !is_prey(hearing))
        || !has_passed(hearing, hearing->allocation->start + theirs->min_run, OBSTACLE_EXEMPT,
                       nullptr)
        || !is_exposed(hearing))
        return false;
    const struct terms *terms = &hearing->charter->host_terms;
    bool only_logs = hearing->option->claim->site->preemption == PREEMPTION_LOG;
    hearing->plea->has_dormant |= only_logs;
    *hearing->victim =
        (struct victim){hearing->tenant, theirs->mode,  theirs->mode,
                        terms,           terms->source, borrows ? theirs->notice : theirs->grace};
    return !only_logs || hearing->plea->hears_dormant;
}

static bool backfill_yields(const struct plea *plea)
{
    return plea->is_first
           && plea->turn->option->placement->domains->rules->backfill == BACKFILL_PREEMPT;
}

static bool by_backfill(const struct hearing *hearing)
{
    const struct site *site = hearing->option->claim->site;
    if (!hearing->tenant->dossier->past.backfilled || !backfill_yields(hearing->plea))
        return false;
    const struct setting *line = layout_partition_setting(
        site->layout, hearing->option->placement->domains->partition, KEY_BACKFILL_POLICY);
    return grant(hearing, (struct cause){&hearing->charter->backfill_terms, line->source,
                                         .is_mauis = true, .is_dormant = line->is_dormant});
}

bool plea_has_grounds(const struct plea *plea)
{
    const struct site *site = plea->situation->site;
    const struct option *option = plea->turn->option;
    bool found = option->affiliation->has_rule || option->affiliation->has_rank
                 || option->identity->flags & FLAG_PREEMPTOR || backfill_yields(plea)
                 || option_has_prey(option);
    for (int tree = 0; tree < site->charter->n_trees; tree++)
        found |= plea->reclaimers[tree] >= 0;
    for (int i = 0; !found && i < site->n_fences; i++)
        found = is_owners_now(plea, site->fences[i].reservation);
    return found;
}

bool plea_hear(struct plea *plea, guint index, struct victim *victim)
{
    struct contender *tenant = plea->tenants->pdata[index];
    const struct job *job = tenant->claim->job;
    struct hearing hearing = {plea,
                              plea->situation->site->charter,
                              plea->turn->option,
                              tenant->claim->options,
                              tenant,
                              job->allocation,
                              index,
                              victim};
    if (job->state != JOB_IS_RUNNING || tenant->dossier->past.doom
        || tenant->dossier->past.is_immune)
        return false;
    return by_host(&hearing) || by_quota(&hearing) || by_rule(&hearing) || by_rank(&hearing)
           || by_ownership(&hearing) || by_flags(&hearing) || by_backfill(&hearing);
}
