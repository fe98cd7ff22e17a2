/* SPDX-License-Identifier: GPL-2.0-or-later */

/* Checks on job sets, rules, quotas and licences that span lines. */
#include "cfgparse/review.h"
#include "partitions/hostrange.h"
#include "partitions/pattern.h"
#include "partitions/subnet.h"

#define SAY(severity, where, ...) findings_add(findings, severity, (where)->source, __VA_ARGS__)

static void check_set_name(const struct policy *policy, const struct setting *setting,
                           const char *name, GPtrArray *findings)
{
    if (policy_find(policy, SCOPE_JOB_SET, name) || !g_ascii_strcasecmp(name, "ALL"))
        return;
    struct guess guess = {.word = name};
    POINTERS_FOREACH (policy->records[SCOPE_JOB_SET], const struct record, set)
        guess_consider(&guess, set->name);
    if (guess.best)
        SAY(SEVERITY_ERROR, setting, "%s: there is no JOBSET[%s]; did you mean %s?",
            setting->keyword, name, guess.best);
    else
        SAY(SEVERITY_ERROR, setting,
            "%s: there is no JOBSET[%s]; add a line such as JOBSET[%s] GROUP=...", setting->keyword,
            name, name);
}

static bool has_member_list(const struct policy *policy)
{
    bool found = false;
    POINTERS_FOREACH (policy->records[SCOPE_ACCOUNT], const struct record, account)
        found |= settings_find(account->settings, KEY_MEMBERS) != nullptr;
    return found;
}

static void note_self_service(const struct policy *policy, const struct setting *setting,
                              const char *name, GPtrArray *findings)
{
    const struct record *set = policy_find(policy, SCOPE_JOB_SET, name);
    for (guint i = 0; set && i < set->settings->len; i++) {
        const struct setting *attribute = set->settings->pdata[i];
        if (attribute->key > KEY_SET_HOST
            || (attribute->key == KEY_SET_USER + SCOPE_ACCOUNT && !has_member_list(policy)))
            SAY(SEVERITY_NOTE, setting,
                "JOBSET[%s] gives the right to evict by %s, which users choose themselves%s",
                set->name, attribute->keyword,
                attribute->key > KEY_SET_HOST ? "" : " unless slurmdbd or a MEMBERULIST checks it");
    }
}

void review_set_names(const struct policy *policy, const struct record *record, GPtrArray *findings)
{
    POINTERS_FOREACH (record->settings, const struct setting, setting) {
        enum key key = setting->key;
        bool grants = key == KEY_PREEMPTORS || key == KEY_OWNER
                      || (key == KEY_RANK && policy->uses[KEY_RANK_EVICTS])
                      || (key == KEY_QUOTA_JOBS && policy->uses[KEY_RECLAIM]);
        if (!grants && key != KEY_PREEMPTEES && key != KEY_RANK && key != KEY_QUOTA_JOBS
            && key != KEY_JOB_SET_LIST)
            continue;
        for (guint i = 0; i < setting->items->len; i++) {
            const struct item *item = &g_array_index(setting->items, struct item, i);
            if (key == KEY_OWNER && item->number != SCOPE_JOB_SET)
                continue;
            check_set_name(policy, setting, item->name, findings);
            if (grants)
                note_self_service(policy, setting, item->name, findings);
        }
    }
}

static void review_hosts(const struct setting *hosts, GPtrArray *findings)
{
    g_auto(GStrv) items = split_items(hosts->text);
    for (char **each = items; *each; each++) {
        const char *item = *each + (**each == '!');
        struct subnet subnet;
        if (subnet_parse(item, &subnet) || item_is_regex(item))
            continue;
        if (strchr(item, '/'))
            SAY(SEVERITY_ERROR, hosts,
                "SUBMITHOST: '%s' is not a subnet; write it as in 10.1.2.0/24", item);
        else if (strchr(item, '.'))
            SAY(SEVERITY_WARNING, hosts,
                "SUBMITHOST: Slurm keeps only a host's short name; write '%s' without its domain, "
                "or as a subnet",
                item);
    }
}

static void review_group(const struct policy *policy, const struct record *group,
                         GPtrArray *findings)
{
    const char *dot = strrchr(group->name, '.');
    const struct setting *quota = settings_find(group->settings, KEY_QUOTA);
    if (dot && !quota_parent(policy, group))
        SAY(SEVERITY_ERROR, group, "QUOTACFG[%s] has no parent; add QUOTACFG[%.*s]", group->name,
            (int)(dot - group->name), group->name);
    if (!quota)
        SAY(SEVERITY_ERROR, group,
            "QUOTACFG[%s] has no QUOTA; write a count as in QUOTA=7, or a fraction as in QUOTA=0.5",
            group->name);
    else if (quota->number == 0 && !settings_number(group->settings, KEY_SURPLUS, 0))
        SAY(SEVERITY_WARNING, quota, "with QUOTA=0 and no SURPLUS=TRUE, the jobs of %s never start",
            group->name);
    POINTERS_FOREACH (group->settings, const struct setting, setting) {
        if (dot
            && (setting->key == KEY_RESOURCE || setting->key == KEY_HOST_LIST
                || setting->key == KEY_PARTITION))
            SAY(SEVERITY_ERROR, setting,
                "%s belongs on the top-level group, whose children inherit it", setting->keyword);
        if (setting->key == KEY_RECLAIM && setting->number
            && !settings_find(group->settings, KEY_QUOTA_JOBS) && !has_member_list(policy))
            SAY(SEVERITY_NOTE, setting,
                "account %s gives the right to evict, and users choose it themselves unless "
                "slurmdbd or a MEMBERULIST checks it",
                group->name);
    }
}

static void review_sums(const struct policy *policy, GPtrArray *findings)
{
    g_autoptr(GHashTable) sums = g_hash_table_new_full(nullptr, nullptr, nullptr, g_free);
    POINTERS_FOREACH (policy->records[SCOPE_QUOTA], const struct record, group) {
        const struct record *parent = quota_parent(policy, group);
        const struct setting *quota = settings_find(group->settings, KEY_QUOTA),
                             *above = parent ? settings_find(parent->settings, KEY_QUOTA) : nullptr;
        if (!quota || !above || (!quota->mark && above->mark))
            continue;
        double *sum = g_hash_table_lookup(sums, parent),
               most = (quota->mark ? 1 : above->number) + 1e-6;
        if (!sum)
            g_hash_table_insert(sums, (void *)parent, sum = g_new0(double, 2));
        sum += quota->mark != 0;
        if (*sum <= most && *sum + quota->number > most)
            SAY(SEVERITY_WARNING, quota,
                "the quotas under %s add up to more than it has, so each is shrunk in proportion",
                parent->name);
        *sum += quota->number;
    }
}

static void review_rule(const struct record *rule, GPtrArray *findings)
{
    const struct setting *resource = settings_find(rule->settings, KEY_RESOURCE);
    if (!settings_find(rule->settings, KEY_PREEMPTORS)
        || !settings_find(rule->settings, KEY_PREEMPTEES))
        SAY(SEVERITY_ERROR, rule,
            "PREEMPTCFG[%s] needs both PREEMPTOR= and PREEMPTEE=, each a list of job sets or ALL",
            rule->name);
    if (resource && resource->number != QUOTA_LICENCE)
        SAY(SEVERITY_ERROR, resource,
            "a rule's RESOURCE is a licence, as in RESOURCE=license:matlab");
}

static void review_licence_lines(const struct policy *policy, GPtrArray *findings)
{
    POINTERS_FOREACH (policy->records[SCOPE_LICENCE], const struct record, licence)
        POINTERS_FOREACH (licence->settings, const struct setting, setting)
            if (setting->key != KEY_LICENCE_COUNT
                && !settings_find(licence->settings, KEY_LICENCE_SERVER))
                SAY(SEVERITY_WARNING, setting, "%s has no effect without SERVER=port@host",
                    setting->keyword);
    POINTERS_FOREACH (policy->records[SCOPE_MANAGER], const struct record, manager) {
        const struct setting *url = settings_find(manager->settings, KEY_QUERY_SCRIPT);
        if (url && !record_licence_script(manager))
            SAY(SEVERITY_NOTE, url,
                "CLUSTERQUERYURL has no effect here: Lanai runs only an exec:// script that has "
                "RESOURCETYPE=LICENSE");
    }
}

void review_evictions(const struct policy *policy, GPtrArray *findings)
{
    for (enum scope scope = SCOPE_NODE; scope < SCOPE_BUCKET; scope++)
        POINTERS_FOREACH (policy->records[scope], const struct record, record)
            if (scope != SCOPE_PROFILE)
                review_set_names(policy, record, findings);
    POINTERS_FOREACH (policy->records[SCOPE_RULE], const struct record, rule)
        review_rule(rule, findings);
    POINTERS_FOREACH (policy->records[SCOPE_QUOTA], const struct record, group)
        review_group(policy, group, findings);
    review_sums(policy, findings);
    review_licence_lines(policy, findings);
    POINTERS_FOREACH (policy->settings, const struct setting, setting) {
        if (setting->key == KEY_SET_HOST)
            review_hosts(setting, findings);
        if (setting->is_dormant && policy_number(policy, KEY_PREEMPTION) == PREEMPTION_UNSET)
            SAY(SEVERITY_WARNING, setting,
                "Maui ignored this %s, so Maui's rules end no job by it until PREEMPTION ON is "
                "written",
                setting->keyword);
    }
}

void review_licences(const struct policy *policy, const struct cluster *cluster,
                     GPtrArray *findings)
{
    POINTERS_FOREACH (policy->records[SCOPE_LICENCE], const struct record, record) {
        int index = licences_find(cluster->licences, record->name);
        double count = settings_number(record->settings, KEY_LICENCE_COUNT, 0);
        if (index >= 0 && count <= g_array_index(cluster->licences, struct licence, index).count)
            continue;
        g_autofree char *number = count ? g_strdup_printf("%.0f", count)
                                        : g_strdup("N, with N the most that its jobs may hold");
        SAY(SEVERITY_WARNING, record,
            "Slurm takes -L only for what it lists; slurm.conf needs Licenses=%s:%s", record->name,
            number);
    }
}
