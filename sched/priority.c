/* SPDX-License-Identifier: GPL-2.0-or-later */

#include "sched/priority.h"

#include <math.h>
#include <stdlib.h>

constexpr double MAX_PRIORITY = 1e9;

enum { NEXT_TO_RUN_TIER = 1 << 24, SYSTEM_PRIORITY_TIER = 1 << 30 };

enum component component_of(enum factor factor)
{
    if (factor < FACTOR_QUEUE_TIME)
        return factor < FACTOR_FS_USER ? COMPONENT_CRED : COMPONENT_FS;
    if (factor < FACTOR_NODES)
        return factor < FACTOR_TARGET_QUEUE_TIME ? COMPONENT_SERVICE : COMPONENT_TARGET;
    return COMPONENT_RES;
}

static bool changes_formula(const struct policy *policy)
{
    for (enum key key = KEY_ACCRUAL; key < KEY_PRIORITY; key++)
        if (policy_number(policy, key) != policy->defaults[key]->number)
            return true;
    return policy->uses[KEY_QUEUE_TIME_WEIGHT] || policy->uses[KEY_XFACTOR_WEIGHT]
           || policy->records[SCOPE_SHARE]->len;
}

static bool has_weight(const struct site *site, enum factor factor)
{
    if (factor == FACTOR_FS_TREE && !site->share_tree)
        return false;
    return policy_number(site->policy, KEY_FACTOR_WEIGHTS + factor) != 0
           || (factor == FACTOR_QUEUE_TIME && site->policy->uses[KEY_QUEUE_TIME_WEIGHT])
           || (factor == FACTOR_XFACTOR && site->policy->uses[KEY_XFACTOR_WEIGHT]);
}

static double cap_of(const struct policy *policy, enum key key)
{
    return policy_number(policy, key) > 0 ? policy_number(policy, key) : INFINITY;
}

void formula_init(struct formula *formula, const struct site *site)
{
    const struct policy *policy = site->policy;
    enum priority_source source = policy_number(policy, KEY_PRIORITY_SOURCE);
    *formula = (struct formula){
        .from_host = source == SOURCE_UNSET
                         ? site->cluster->has_priority_weights && !changes_formula(policy)
                         : source == SOURCE_HOST,
        .rejects_negative = policy_number(policy, KEY_REJECT_NEGATIVE),
        .allows_negative = policy_number(policy, KEY_NEGATIVE_PRIORITY)
                           || policy_number(policy, KEY_REJECT_NEGATIVE),
        .xfactor_min_limit = policy_number(policy, KEY_XFACTOR_MIN_LIMIT),
    };
    formula->keeps_order = formula->from_host || !changes_formula(policy);
    for (enum component component = 0; component < N_COMPONENTS; component++) {
        formula->component_weights[component] =
            policy_number(policy, KEY_COMPONENT_WEIGHTS + component);
        formula->component_caps[component] = cap_of(policy, KEY_COMPONENT_CAPS + component);
    }
    for (enum factor factor = 0; factor < N_FACTORS && !formula->from_host; factor++) {
        formula->weights[factor] = policy_number(policy, KEY_FACTOR_WEIGHTS + factor);
        formula->caps[factor] = cap_of(policy, KEY_FACTOR_CAPS + factor);
        if (!has_weight(site, factor) || formula->component_weights[component_of(factor)] == 0)
            continue;
        formula->factors[formula->n_factors++] = factor;
        formula->needs_usage |= factor == FACTOR_USER_PROCS || factor == FACTOR_USER_JOBS;
    }
}

double expansion_factor(const struct turn *turn, seconds_t now, double min_limit)
{
    double duration = (double)turn->option->duration;
    return ((double)contender_queue_time(turn->contender, now) + duration)
           / MAX(duration, min_limit);
}

static double fairshare_factor(const struct site *site, const struct credential *credential)
{
    const struct setting *target = credential ? credential->target : nullptr;
    if (!target || target->number <= 0 || !site->ledger || account_usage(site->ledger->total) <= 0)
        return 0;
    double gap = fairshare_gap(site->policy, target->number,
                               ledger_percent(site->ledger, credential->account));
    return target->mark == '+' ? MAX(gap, 0) : target->mark == '-' ? MIN(gap, 0) : gap;
}

static double nearness(double target, double value)
{
    double left = MAX(target - value, 1e-4);
    return target > 0 ? 1 / (left * left) : 0;
}

static double factor_value(const struct formula *formula, enum factor factor,
                           const struct turn *turn, const struct usage *usage, seconds_t now)
{
    const struct option *option = turn->option;
    switch (factor) {
    case FACTOR_QUEUE_TIME:
        return (double)contender_queue_time(turn->contender, now) / MINUTE;
    case FACTOR_XFACTOR:
        return expansion_factor(turn, now, formula->xfactor_min_limit);
    case FACTOR_BYPASS:
        return turn->contender->bypassed;
    case FACTOR_TARGET_QUEUE_TIME:
        return nearness(option->identity->queue_time_target,
                        (double)contender_queue_time(turn->contender, now));
    case FACTOR_TARGET_XFACTOR:
        return nearness(option->identity->xfactor_target,
                        expansion_factor(turn, now, formula->xfactor_min_limit));
    case FACTOR_FS_TREE:
        return option->identity->branch ? option->identity->branch->factor : 0;
    case FACTOR_NODES:
        return (double)option->request->nodes;
    case FACTOR_PROCS:
        return (double)option->procs;
    case FACTOR_MEMORY:
        return (double)option->request->memory;
    case FACTOR_SWAP:
        return (double)option->request->swap;
    case FACTOR_DISK:
        return (double)option->request->disk;
    case FACTOR_PROC_SECONDS:
        return (double)option->procs * (double)option->duration;
    case FACTOR_PE:
        return option->pe;
    case FACTOR_WALL_TIME:
        return (double)option->duration;
    case FACTOR_USER_PROCS:
        return usage_of_user(usage, option->identity, MEASURE_PROCS);
    case FACTOR_USER_JOBS:
        return usage_of_user(usage, option->identity, MEASURE_JOBS);
    default:
        if (factor >= FACTOR_FS_USER)
            return fairshare_factor(option->claim->site,
                                    option->identity->credentials[factor - FACTOR_FS_USER]);
        return option->identity->credentials[factor]
                   ? option->identity->credentials[factor]->priority
                   : 0;
    }
}

double priority_of(const struct formula *formula, const struct turn *turn,
                   const struct usage *usage, seconds_t now, struct breakdown *breakdown)
{
    const struct submission *submission = turn->option->claim->job->submission;
    const struct identity *identity = turn->option->identity;
    double offset = turn->contender->dossier->priority_offset;
    if (turn->contender->system_priority)
        return MAX_PRIORITY + turn->contender->system_priority;
    if (formula->from_host || submission->fixed_priority)
        return turn->option->request->host_priority + offset;
    double total = offset - (double)submission->nice, sum = 0;
    for (int i = 0; i < formula->n_factors; i++) {
        enum factor factor = formula->factors[i];
        enum component component = component_of(factor);
        double weight = formula->weights[factor]
                        + (factor == FACTOR_QUEUE_TIME ? identity->queue_time_weight
                           : factor == FACTOR_XFACTOR  ? identity->xfactor_weight
                                                       : 0);
        double value = factor_value(formula, factor, turn, usage, now);
        value = weight * MIN(value, formula->caps[factor]);
        sum += value;
        if (breakdown)
            breakdown->factors[factor] = formula->component_weights[component] * value;
        if (i + 1 < formula->n_factors && component_of(formula->factors[i + 1]) == component)
            continue;
        value =
            formula->component_weights[component] * MIN(sum, formula->component_caps[component]);
        total += value;
        sum = 0;
        if (breakdown)
            breakdown->components[component] = value;
    }
    return CLAMP(total, formula->allows_negative ? -MAX_PRIORITY : 1, MAX_PRIORITY);
}

void turn_init(struct turn *turn, struct contender *contender, const struct option *option)
{
    *turn = (struct turn){
        contender, option,
        .tier = contender->system_priority
                    ? SYSTEM_PRIORITY_TIER
                    : option->request->tier
                          + (option->identity->flags & FLAG_NEXT_TO_RUN ? NEXT_TO_RUN_TIER : 0),
        .procs = (int)MIN(option->procs, INT32_MAX), .placement = option->placement,
        .plain_duration = option->request->deadline || option->request->n_parts > 1
                              ? 0
                              : (tick_t)option->least_duration,
        /* A host may give a requeued job a new submit time. */
        .submitted = MIN(option->claim->job->submission->time, contender->queued_since),
        .standing =
            option->refusal || contender->dossier->bar.code ? STANDING_BLOCKED : STANDING_ELIGIBLE};
}

#define ORDER_BY(first, second) \
    if ((first) != (second)) \
    return (first) < (second) ? -1 : 1

static int compare_turns(const void *first, const void *second)
{
    const struct turn *a = first, *b = second;
    ORDER_BY(b->tier, a->tier);
    ORDER_BY(b->priority + b->lead, a->priority + a->lead);
    /* Nice still counts where the floor of 1 has levelled two priorities. */
    const struct job *a_job = a->option->claim->job, *b_job = b->option->claim->job;
    ORDER_BY(a_job->submission->nice, b_job->submission->nice);
    ORDER_BY(a->submitted, b->submitted);
    ORDER_BY(a_job->key, b_job->key);
    ORDER_BY(a->option, b->option);
    return 0;
}

bool queue_sort(struct turn *turns, int count)
{
    int64_t moves_left = 8 * (int64_t)count;
    for (int i = 1; i < count; i++) {
        if (compare_turns(&turns[i - 1], &turns[i]) <= 0)
            continue;
        struct turn turn = turns[i];
        int place = i;
        for (; place > 0 && compare_turns(&turns[place - 1], &turn) > 0; place--)
            turns[place] = turns[place - 1];
        turns[place] = turn;
        if ((moves_left -= i - place) < 0) {
            qsort(turns, count, sizeof *turns, compare_turns);
            break;
        }
    }
    return moves_left < 8 * (int64_t)count;
}

void queue_merge(struct turn *turns, int sorted, int count)
{
    queue_sort(turns + sorted, count - sorted);
    if (!sorted || sorted == count || compare_turns(&turns[sorted - 1], &turns[sorted]) <= 0)
        return;
    g_autofree struct turn *arrivals = g_memdup2(turns + sorted, (count - sorted) * sizeof *turns);
    for (int left = count - sorted; left > 0; left--) {
        int place = 0;
        for (int end = sorted; place < end;) {
            int middle = place + (end - place) / 2;
            if (compare_turns(&turns[middle], &arrivals[left - 1]) <= 0)
                place = middle + 1;
            else
                end = middle;
        }
        memmove(turns + place + left, turns + place, (sorted - place) * sizeof *turns);
        turns[place + left - 1] = arrivals[left - 1];
        sorted = place;
    }
}
