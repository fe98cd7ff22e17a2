/* SPDX-License-Identifier: GPL-2.0-or-later */

#include "cfgparse/review.h"

#include <string.h>

#include "cfgparse/keywords.h"
#include "partitions/hostrange.h"

enum { MAX_PERIODS_AHEAD = 400, MAX_FAIRSHARE_DEPTH = 1000 };

struct review {
    const struct policy *policy;
    GPtrArray *findings;
    bool compares_with_maui;
};

#define WARN(review, where, ...) \
    findings_add((review)->findings, SEVERITY_WARNING, (where)->source, __VA_ARGS__)
#define REFUSE(review, where, ...) \
    findings_add((review)->findings, SEVERITY_ERROR, (where)->source, __VA_ARGS__)

static const struct setting *written(const struct review *review, enum key key)
{
    const struct setting *setting = review->policy->globals[key];
    return setting && setting->source.file ? setting : nullptr;
}

static const struct setting *first_with(const struct review *review, enum scope scope, enum key key)
{
    POINTERS_FOREACH (review->policy->records[scope], const struct record, record)
        if (settings_find(record->settings, key))
            return settings_find(record->settings, key);
    return nullptr;
}

static const char *name_of(enum key key)
{
    return keyword_for_key(key, SCOPE_GLOBAL)->name;
}

static void needs_weight(const struct review *review, const struct setting *setting,
                         enum factor factor)
{
    if (setting && setting->number != 0
        && policy_number(review->policy, KEY_FACTOR_WEIGHTS + factor) == 0)
        WARN(review, setting, "%s changes no priority while %s is 0; add a line such as %s 1",
             setting->keyword, name_of(KEY_FACTOR_WEIGHTS + factor),
             name_of(KEY_FACTOR_WEIGHTS + factor));
}

static void review_priority(const struct review *review)
{
    const struct policy *policy = review->policy;
    for (enum scope scope = 0; scope < SCOPE_SYSTEM; scope++) {
        needs_weight(review, first_with(review, scope, KEY_PRIORITY), FACTOR_USER + scope);
        needs_weight(review, first_with(review, scope, KEY_FS_TARGET), FACTOR_FS_USER + scope);
    }
    needs_weight(review, first_with(review, SCOPE_QOS, KEY_QUEUE_TIME_TARGET),
                 FACTOR_TARGET_QUEUE_TIME);
    needs_weight(review, first_with(review, SCOPE_QOS, KEY_XFACTOR_TARGET), FACTOR_TARGET_XFACTOR);
    for (enum key key = KEY_ACCRUAL;
         key < KEY_PRIORITY && policy_number(policy, KEY_PRIORITY_SOURCE) == SOURCE_HOST; key++)
        if (written(review, key) && key != KEY_ACCRUAL)
            WARN(review, written(review, key), "%s has no effect under PRIORITYSOURCE HOST",
                 name_of(key));
}

static void review_fairshare(const struct review *review)
{
    const struct policy *policy = review->policy;
    bool weighs = policy->records[SCOPE_SHARE]->len > 0;
    const struct setting *user = first_with(review, SCOPE_SHARE, KEY_SHARE_MEMBERS);
    for (enum scope scope = 0; scope < SCOPE_SYSTEM; scope++) {
        weighs |= policy_number(policy, KEY_FACTOR_WEIGHTS + FACTOR_FS_USER + scope) != 0;
        user = user ? user : first_with(review, scope, KEY_FS_TARGET);
        user = user ? user : first_with(review, scope, KEY_FS_CAP);
    }
    const struct setting *weight = written(review, KEY_COMPONENT_WEIGHTS + COMPONENT_FS);
    if (weight && weight->number != 0 && !weighs)
        WARN(review, weight,
             "FSWEIGHT adds nothing without a factor's weight; add a line such as FSUSERWEIGHT 1");
    if (user && policy_number(policy, KEY_FS_POLICY) == FS_OFF)
        WARN(review, user, "%s has no effect while fairshare is off; add FSPOLICY DEDICATEDPS",
             user->keyword);
    double depth = policy_number(policy, KEY_FS_DEPTH);
    if (depth < 1 || depth > MAX_FAIRSHARE_DEPTH)
        REFUSE(review, policy->globals[KEY_FS_DEPTH], "FSDEPTH must be from 1 to %d",
               MAX_FAIRSHARE_DEPTH);
}

static void review_share_tree(const struct review *review)
{
    g_autoptr(GHashTable) parents = g_hash_table_new(nullptr, nullptr);
    POINTERS_FOREACH (review->policy->records[SCOPE_SHARE], const struct record, record) {
        const struct setting *members = settings_find(record->settings, KEY_SHARE_MEMBERS);
        for (guint i = 0; members && i < members->items->len; i++) {
            const struct item *item = &g_array_index(members->items, struct item, i);
            const struct record *child = policy_find(review->policy, SCOPE_SHARE, item->name),
                                *above = record;
            if (item->number != SCOPE_SHARE)
                continue;
            while (above && above != child)
                above = g_hash_table_lookup(parents, above);
            if (!child)
                REFUSE(review, members,
                       "there is no FSTREE[%s]; add it, or write user:%s or acct:%s", item->name,
                       item->name, item->name);
            else if (above || g_hash_table_contains(parents, child))
                REFUSE(review, members,
                       "FSTREE[%s] is already in the tree; a branch has one parent", item->name);
            else
                g_hash_table_insert(parents, (void *)child, (void *)record);
        }
    }
}

static void review_prediction(const struct review *review)
{
    bool everywhere = policy_number(review->policy, KEY_BACKFILL_POLICY) == BACKFILL_PREDICTIVE,
         anywhere = everywhere;
    POINTERS_FOREACH (review->policy->records[SCOPE_PARTITION], const struct record, record)
        anywhere |=
            settings_number(record->settings, KEY_BACKFILL_POLICY, 0) == BACKFILL_PREDICTIVE;
    for (enum key key = KEY_WAIT_TARGET; key <= KEY_PREDICTION_WEIGHT && !anywhere; key++)
        if (written(review, key))
            findings_add(review->findings, SEVERITY_NOTE, written(review, key)->source,
                         "%s has no effect here: it works only with BACKFILLPOLICY PREDICTIVE",
                         name_of(key));
    const struct setting *depth = written(review, KEY_RESERVATION_DEPTH),
                         *reserving = written(review, KEY_RESERVATION_POLICY);
    if (everywhere && depth)
        findings_add(review->findings, SEVERITY_NOTE, depth->source,
                     "RESERVATIONDEPTH has no effect under BACKFILLPOLICY PREDICTIVE, which makes "
                     "one firm reservation in each pool, and three others");
    if (everywhere && reserving && reserving->number == RESERVE_HIGHEST)
        findings_add(review->findings, SEVERITY_NOTE, reserving->source,
                     "HIGHEST acts as CURRENTHIGHEST under BACKFILLPOLICY PREDICTIVE, where "
                     "WAITTARGET says when a reservation is firm");
}

static void review_backfill(const struct review *review)
{
    const struct policy *policy = review->policy;
    const struct setting *chunk = written(review, KEY_CHUNK_DURATION),
                         *mode = written(review, KEY_SERVER_MODE);
    if (chunk && chunk->number > 0
        && policy_number(policy, KEY_BACKFILL_POLICY) != BACKFILL_FIRST_FIT)
        findings_add(
            review->findings, SEVERITY_NOTE, chunk->source,
            "BFCHUNKDURATION has no effect here: it works only with BACKFILLPOLICY FIRSTFIT");
    if (written(review, KEY_BACKFILL_ORDER)
        && policy_number(policy, KEY_BACKFILL_POLICY) != BACKFILL_PREEMPT
        && !first_with(review, SCOPE_PARTITION, KEY_BACKFILL_POLICY))
        findings_add(
            review->findings, SEVERITY_NOTE, written(review, KEY_BACKFILL_ORDER)->source,
            "BFPRIORITYPOLICY has no effect here: it works only with BACKFILLPOLICY PREEMPT");
    POINTERS_FOREACH (policy->settings, const struct setting, port)
        if ((port->key == KEY_SERVER_PORT || port->key == KEY_MANAGER_PORT
             || port->key == KEY_MANAGER_EVENT_PORT)
            && port->number > UINT16_MAX)
            REFUSE(review, port, "%s: a port is at most %d", port->keyword, UINT16_MAX);
    if (mode && mode->number == MODE_TEST)
        findings_add(review->findings, SEVERITY_NOTE, mode->source,
                     "SERVERMODE %s is for lanaid beside Maui, or JobSubmitPlugins=lanai beside "
                     "sched/backfill; under sched/lanai it is an error",
                     mode->text);
    else if (mode && mode->number != MODE_NORMAL)
        WARN(review, mode,
             "for sched/lanai and for lanaid, SERVERMODE %s is an error; write NORMAL, and use "
             "lanai simulate "
             "for trials",
             mode->text);
    POINTERS_FOREACH (policy->records[SCOPE_BUCKET], const struct record, bucket) {
        if (!settings_find(bucket->settings, KEY_RESERVATION_DEPTH))
            WARN(review, bucket,
                 "the jobs of bucket %s get no reservation; add RESERVATIONDEPTH[%s] 1",
                 bucket->name, bucket->name);
        if (!settings_find(bucket->settings, KEY_RESERVATION_QOS_LIST)
            && !written(review, KEY_RESERVATION_QOS_LIST))
            WARN(review, bucket,
                 "no job belongs to bucket %s; add RESERVATIONQOSLIST[%s], or use PARCFG[%s] for a "
                 "partition",
                 bucket->name, bucket->name, bucket->name);
    }
    const struct setting *formula = first_with(review, SCOPE_NODE, KEY_NODE_FORMULA);
    if (formula && policy_number(policy, KEY_NODE_ALLOCATION) != ALLOCATE_BY_FORMULA
        && !first_with(review, SCOPE_PARTITION, KEY_NODE_ALLOCATION))
        WARN(review, formula, "PRIORITYF has no effect without NODEALLOCATIONPOLICY PRIORITY");
}

/* In a regular expression "[0-13]" is the digits 0, 1 and 3. */
static void review_pattern(const struct review *review, const char *pattern, struct source source)
{
    g_auto(GStrv) items = split_items(pattern);
    for (char **item = items; *item; item++)
        if (item_is_regex(*item + (**item == '!'))
            && g_regex_match_simple("\\[(\\d+-\\d\\d+|\\d\\d+-\\d+)\\]", *item, 0, 0))
            findings_add(review->findings, SEVERITY_WARNING, source,
                         "'%s' is a regular expression, where brackets list single digits; for a "
                         "range of numbers, write it without ^ $ and the like, as in n[0-13]",
                         *item);
}

static void review_reservation(const struct review *review, const struct record *record)
{
    const GPtrArray *settings = record->settings;
    const struct setting *hosts = settings_find(settings, KEY_HOST_LIST),
                         *ahead = settings_find(settings, KEY_PERIODS_AHEAD);
    const struct setting *start = settings_find(settings, KEY_START_TIME),
                         *end = settings_find(settings, KEY_END_TIME);
    enum period period = settings_number(settings, KEY_PERIOD, PERIOD_DAY);
    if (hosts)
        review_pattern(review, hosts->text, hosts->source);
    if (!hosts && !settings_find(settings, KEY_TASK_COUNT)
        && !settings_find(settings, KEY_NODE_FEATURES) && !settings_find(settings, KEY_PARTITION))
        WARN(review, record, "SRCFG[%s] reserves nothing; give it a HOSTLIST or a TASKCOUNT",
             record->name);
    if (ahead && (ahead->number < 1 || ahead->number > MAX_PERIODS_AHEAD))
        REFUSE(review, ahead, "DEPTH must be from 1 to %d", MAX_PERIODS_AHEAD);
    if (period == PERIOD_DAY && start && start->number >= DAY)
        REFUSE(review, start,
               "a daily reservation starts before 24:00; for a day of the week, use DAYS or "
               "PERIOD=WEEK");
    if (period != PERIOD_DAY && settings_find(settings, KEY_DAYS))
        WARN(review, settings_find(settings, KEY_DAYS), "DAYS has no effect unless PERIOD is DAY");
    if (period == PERIOD_FOREVER && start)
        WARN(review, start, "STARTTIME has no effect with PERIOD=INFINITY");
    if (review->compares_with_maui && start && end
        && (period == PERIOD_WEEK || end->number < start->number))
        findings_add(review->findings, SEVERITY_NOTE, end->source,
                     "ENDTIME differs from Maui 3.3.1: %s",
                     period == PERIOD_WEEK ? "Maui ignores it in a weekly reservation"
                                           : "Maui makes no reservation across midnight");
}

static GHashTable *partitions_named(const struct policy *policy)
{
    GHashTable *names = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, nullptr);
    g_hash_table_add(names, g_strdup(DEFAULT_NAME));
    g_hash_table_add(names, g_strdup("all"));
    POINTERS_FOREACH (policy->records[SCOPE_NODE], const struct record, record)
        if (settings_find(record->settings, KEY_PARTITION))
            g_hash_table_add(names,
                             scope_fold_name(SCOPE_PARTITION,
                                             settings_find(record->settings, KEY_PARTITION)->text));
    return names;
}

static void check_partition(const struct review *review, GHashTable *known, const char *name,
                            struct source source)
{
    g_autofree char *folded = scope_fold_name(SCOPE_PARTITION, name);
    if (review->policy->uses[KEY_PARTITION_HEADER] || g_hash_table_contains(known, folded))
        return;
    struct guess guess = {.word = name};
    GHashTableIter iterator;
    g_hash_table_iter_init(&iterator, known);
    for (void *each; g_hash_table_iter_next(&iterator, &each, nullptr);)
        guess_consider(&guess, each);
    findings_add(review->findings, SEVERITY_WARNING, source,
                 "no NODECFG line puts a node in partition %s%s%s%s", name,
                 guess.best ? "; did you mean " : "", guess.best ? guess.best : "",
                 guess.best ? "?" : "");
}

static void review_credential(const struct review *review, GHashTable *partitions,
                              const struct record *record)
{
    POINTERS_FOREACH (record->settings, const struct setting, setting) {
        if (setting->key == KEY_PARTITION_DEFAULT)
            check_partition(review, partitions, setting->text, setting->source);
        for (guint i = 0; (setting->key == KEY_PARTITION || setting->key == KEY_PARTITION_LIST)
                          && i < setting->items->len;
             i++)
            check_partition(review, partitions, g_array_index(setting->items, struct item, i).name,
                            setting->source);
        const char *in_maui = nullptr;
        if (setting->key == KEY_PARTITION_LIST && !setting->mark
            && !first_with(review, SCOPE_SYSTEM, KEY_PARTITION_LIST))
            in_maui = "in Maui a plain list confines nothing";
        if (setting->key == KEY_PRIORITY && setting->number == 0 && record->scope < SCOPE_CLASS)
            in_maui = "Maui reads 0 as unset";
        if (setting->key >= KEY_LIMITS && setting->key < KEY_LIMIT(STAGE_ONE_JOB, 0)
            && record->scope == SCOPE_SYSTEM)
            in_maui = "Maui ignores it on SYSCFG";
        if (in_maui && review->compares_with_maui)
            findings_add(review->findings, SEVERITY_NOTE, setting->source,
                         "%s differs from Maui 3.3.1: %s", setting->keyword, in_maui);
    }
}

/* The resolver would drop the high bits, and so listen on another port. */
static void review_ports(const struct review *review)
{
    POINTERS_FOREACH (review->policy->settings, const struct setting, setting) {
        bool is_lanaids =
            setting->key == KEY_MANAGER_PORT || setting->key == KEY_MANAGER_EVENT_PORT;
        if ((!is_lanaids && setting->key != KEY_SERVER_PORT) || setting->number <= UINT16_MAX)
            continue;
        findings_add(review->findings, is_lanaids ? SEVERITY_WARNING : SEVERITY_ERROR,
                     setting->source, "%s is not a port; write a number up to %d", setting->text,
                     UINT16_MAX);
        findings_last(review->findings)->stops_lanaid = true;
    }
}

void review_policy(const struct policy *policy, bool compares_with_maui, GPtrArray *findings)
{
    struct review review = {policy, findings, compares_with_maui};
    g_autoptr(GHashTable) partitions = partitions_named(policy);
    review_ports(&review);
    review_priority(&review);
    review_fairshare(&review);
    review_share_tree(&review);
    review_backfill(&review);
    review_prediction(&review);
    review_evictions(policy, findings);
    POINTERS_FOREACH (policy->records[SCOPE_STANDING], const struct record, record)
        review_reservation(&review, record);
    POINTERS_FOREACH (policy->patterns[SCOPE_NODE], const struct record, record)
        review_pattern(&review, record->name, record->source);
    POINTERS_FOREACH (policy->records[SCOPE_PARTITION], const struct record, record)
        if (!record->is_pattern)
            check_partition(&review, partitions, record->name, record->source);
    for (enum scope scope = SCOPE_RULE; scope <= SCOPE_QUOTA; scope++) {
        POINTERS_FOREACH (policy->records[scope], const struct record, record) {
            const struct setting *partition = settings_find(record->settings, KEY_PARTITION);
            if (partition)
                check_partition(&review, partitions, partition->text, partition->source);
        }
    }
    for (enum scope scope = 0; scope < N_CREDENTIALS; scope++)
        POINTERS_FOREACH (policy->records[scope], const struct record, record)
            review_credential(&review, partitions, record);
}

static bool takes_a_node(const struct layout *layout, const struct pattern *pattern)
{
    for (int i = 0; pattern && i < layout->cluster->n_nodes; i++)
        if (pattern_matches(pattern, layout->cluster->nodes[i].name, layout->nodes[i].features))
            return true;
    return false;
}

static void review_host_list(const struct review *review, const struct layout *layout,
                             const struct setting *hosts)
{
    g_auto(GStrv) items = split_items(hosts->text);
    for (char **item = items; *item; item++) {
        g_autoptr(pattern_t) ours = pattern_compile(*item + (**item == '!'), SCOPE_NODE, nullptr);
        if (takes_a_node(layout, ours))
            continue;
        g_autoptr(pattern_t) mauis = pattern_compile_as_maui(*item);
        if (takes_a_node(layout, mauis))
            REFUSE(review, hosts,
                   "%s: '%s' names no node, but Maui read it as a regular expression that "
                   "does; write re:%s for that",
                   hosts->keyword, *item, *item);
        else
            WARN(review, hosts, "%s: '%s' matches no node", hosts->keyword, *item);
    }
}

static void review_class(const struct review *review, const struct cluster *cluster,
                         const struct record *record)
{
    g_autoptr(pattern_t) pattern = pattern_compile(record->name, SCOPE_CLASS, nullptr);
    struct guess guess = {.word = record->name};
    for (guint i = 0; i < cluster->classes->len; i++) {
        const char *name = g_array_index(cluster->classes, struct job_class, i).name;
        if (pattern_matches(pattern, name, nullptr))
            return;
        guess_consider(&guess, name);
    }
    WARN(review, record, "CLASSCFG[%s] matches none of the cluster's classes%s%s%s", record->name,
         guess.best ? "; did you mean " : "", guess.best ? guess.best : "", guess.best ? "?" : "");
}

static void review_resource(const struct review *review, const struct layout *layout,
                            const struct setting *setting, const char *name)
{
    const struct cluster *cluster = layout->cluster;
    if (cluster_find_resource(cluster, name) < 0 && licences_find(cluster->licences, name) < 0
        && !policy_find(layout->policy, SCOPE_LICENCE, name))
        WARN(review, setting,
             "%s: the cluster has no generic resource or licence named %s; a job can ask only for "
             "what the resource manager lists",
             setting->keyword, name);
}

void review_against_cluster(const struct policy *policy, const struct cluster *cluster,
                            GPtrArray *findings)
{
    struct review review = {policy, findings, false};
    g_autoptr(layout_t) layout = layout_create(policy, cluster);
    POINTERS_FOREACH (policy->records[SCOPE_NODE], const struct record, record) {
        if (!strcmp(record->name, DEFAULT_NAME) || !g_ascii_strcasecmp(record->name, GLOBAL_NODE)
            || cluster_find_node(cluster, record->name) >= 0)
            continue;
        g_autoptr(pattern_t) pattern = pattern_compile(record->name, SCOPE_NODE, nullptr);
        if (!takes_a_node(layout, pattern))
            WARN(&review, record,
                 "NODECFG[%s] matches no node; lanai nodes PATTERN shows what a pattern takes",
                 record->name);
    }
    POINTERS_FOREACH (policy->records[SCOPE_CLASS], const struct record, record)
        if (strcmp(record->name, DEFAULT_NAME) != 0 && cluster->classes->len)
            review_class(&review, cluster, record);
    POINTERS_FOREACH (policy->settings, const struct setting, setting) {
        if (setting->key == KEY_HOST_LIST)
            review_host_list(&review, layout, setting);
        if (setting->resource && setting->keyword)
            review_resource(&review, layout, setting, setting->resource);
        for (guint i = 0; (setting->key == KEY_GENERIC_RESOURCES || setting->key == KEY_FS_CHARGE
                           || (setting->key == KEY_RESOURCE && setting->items))
                          && i < setting->items->len;
             i++)
            review_resource(&review, layout, setting,
                            g_array_index(setting->items, struct item, i).name);
    }
    review_licences(policy, cluster, findings);
    findings_sort(findings);
}

void review_server_mode(const struct policy *policy, GPtrArray *findings)
{
    const struct setting *mode = policy->globals[KEY_SERVER_MODE];
    if (mode->number != MODE_NORMAL)
        findings_add(findings, SEVERITY_ERROR, mode->source,
                     "SERVERMODE %s would leave the cluster with no scheduler; write NORMAL",
                     mode->text);
}

void review_for_slurm(const struct policy *policy, GPtrArray *findings)
{
    POINTERS_FOREACH (policy->settings, const struct setting, setting) {
        const struct keyword *keyword = keyword_for_key(setting->key, SCOPE_GLOBAL);
        keyword = keyword ? keyword : keyword_for_key(setting->key, SCOPE_MANAGER);
        if (setting->source.file && keyword && keyword->in_slurm)
            findings_add(findings, SEVERITY_NOTE, setting->source,
                         "%s has no effect here: %s; it is for Torque", keyword->name,
                         keyword->in_slurm);
    }
    findings_sort(findings);
}

void review_for_torque(GPtrArray *findings)
{
    POINTERS_FOREACH (findings, struct finding, finding)
        if (finding->stops_lanaid)
            finding->severity = SEVERITY_ERROR;
}
