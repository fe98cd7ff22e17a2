/* SPDX-License-Identifier: GPL-2.0-or-later */

#include "sched/excess.h"

/* CPU time and wall time are whole seconds, and are not read at the same instant. */
enum { CLOCK_SLACK_SECONDS = 2, CPU_SLACK_PERCENT = 5 };

static const struct item *rule_for(const struct setting *rules, const char *resource)
{
    for (guint i = rules ? rules->items->len : 0; i-- > 0;)
        if (g_str_equal(g_array_index(rules->items, struct item, i).name, resource))
            return &g_array_index(rules->items, struct item, i);
    return nullptr;
}

enum eviction_mode excess_judge(const struct policy *policy, const struct request *request,
                                const struct consumption *used, seconds_t now,
                                struct excess *excess, char **why)
{
    const struct setting *rules = policy->globals[KEY_EXCESS_POLICY];
    if (rules && rules->is_dormant && policy_number(policy, KEY_PREEMPTION) != PREEMPTION_ON)
        return EVICT_NONE;
    const struct {
        const char *name, *unit;
        double asked, used, slack_percent;
    } resources[N_WATCHED_RESOURCES] = {
        {"PROC", "processors", (double)request->procs,
         (double)used->cpu_time / (double)(used->wall_time + CLOCK_SLACK_SECONDS),
         CPU_SLACK_PERCENT},
        {"MEM", "MB of memory", (double)request->memory, used->memory},
        {"SWAP", "MB of virtual memory", (double)request->swap, used->swap}};
    for (int i = 0; i < N_WATCHED_RESOURCES; i++) {
        const struct item *rule = rule_for(rules, resources[i].name);
        double allowed = resources[i].asked * (1 + resources[i].slack_percent / 100);
        bool is_over = rule && allowed > 0 && resources[i].used > allowed;
        excess->since[i] = !is_over ? 0 : excess->since[i] ? excess->since[i] : now;
        if (!is_over || (double)(now - excess->since[i]) < rule->number)
            continue;
        *why = g_strdup_printf("it uses %.1f %s, and asked for %.0f (RESOURCELIMITPOLICY, %s:%d)",
                               resources[i].used, resources[i].unit, resources[i].asked,
                               rules->source.file, rules->source.line);
        return rule->action;
    }
    return EVICT_NONE;
}
