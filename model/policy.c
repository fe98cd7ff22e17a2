/* SPDX-License-Identifier: GPL-2.0-or-later */

#include "model/policy.h"

#include <string.h>

static void free_setting(void *data)
{
    struct setting *setting = data;
    g_free(setting->text);
    g_free(setting->resource);
    g_free(setting->per_name);
    g_clear_pointer(&setting->items, g_array_unref);
    g_free(setting);
}

static void free_record(void *data)
{
    struct record *record = data;
    g_free(record->name);
    g_ptr_array_unref(record->settings);
    g_free(record);
}

static void clear_item(void *data)
{
    g_free(((struct item *)data)->name);
}

GArray *items_create(void)
{
    GArray *items = g_array_new(false, false, sizeof(struct item));
    g_array_set_clear_func(items, clear_item);
    return items;
}

struct policy *policy_create(void)
{
    struct policy *policy = g_atomic_rc_box_new0(struct policy);
    for (int scope = 0; scope < N_SCOPES; scope++) {
        policy->records[scope] = g_ptr_array_new_with_free_func(free_record);
        policy->patterns[scope] = g_ptr_array_new();
        policy->by_name[scope] = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, nullptr);
    }
    policy->settings = g_ptr_array_new_with_free_func(free_setting);
    policy->missing_includes = g_ptr_array_new();
    policy->files = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, nullptr);
    return policy;
}

static void clear_policy(void *data)
{
    struct policy *policy = data;
    for (int scope = 0; scope < N_SCOPES; scope++) {
        g_ptr_array_unref(policy->records[scope]);
        g_ptr_array_unref(policy->patterns[scope]);
        g_hash_table_unref(policy->by_name[scope]);
    }
    g_ptr_array_unref(policy->settings);
    g_ptr_array_unref(policy->missing_includes);
    g_hash_table_unref(policy->files);
    g_clear_pointer(&policy->texts, g_hash_table_unref);
    g_free(policy->path);
}

struct policy *policy_ref(const struct policy *policy)
{
    return policy ? g_atomic_rc_box_acquire((void *)policy) : nullptr;
}

void policy_unref(struct policy *policy)
{
    if (policy)
        g_atomic_rc_box_release_full(policy, clear_policy);
}

struct setting *policy_add_setting(struct policy *policy)
{
    struct setting *setting = g_new0(struct setting, 1);
    setting->per = SCOPE_GLOBAL;
    g_ptr_array_add(policy->settings, setting);
    return setting;
}

struct record *policy_add_record(struct policy *policy, enum scope scope, const char *name,
                                 bool is_pattern, struct source source)
{
    struct record *record =
        is_pattern ? nullptr : (struct record *)policy_find(policy, scope, name);
    if (record)
        return record;
    record = g_new(struct record, 1);
    *record = (struct record){scope, g_strdup(name), is_pattern, source, g_ptr_array_new()};
    g_ptr_array_add(policy->records[scope], record);
    if (is_pattern)
        g_ptr_array_add(policy->patterns[scope], record);
    else
        g_hash_table_insert(policy->by_name[scope], scope_fold_name(scope, name), record);
    return record;
}

const struct record *policy_find(const struct policy *policy, enum scope scope, const char *name)
{
    if (!policy->records[scope]->len)
        return nullptr;
    g_autofree char *folded = scope_fold_name(scope, name);
    return g_hash_table_lookup(policy->by_name[scope], folded);
}

const struct setting *settings_find(const GPtrArray *settings, enum key key)
{
    POINTERS_FOREACH (settings, const struct setting, setting)
        if (setting->key == key && setting->per == SCOPE_GLOBAL && !setting->resource)
            return setting;
    return nullptr;
}

double settings_number(const GPtrArray *settings, enum key key, double otherwise)
{
    const struct setting *setting = settings_find(settings, key);
    return setting ? setting->number : otherwise;
}

const struct setting *settings_put(GPtrArray *settings, const struct setting *setting)
{
    for (guint i = 0; i < settings->len; i++) {
        const struct setting *old = settings->pdata[i];
        if (old->key == setting->key && old->per == setting->per
            && !g_strcmp0(old->resource, setting->resource)
            && !g_strcmp0(old->per_name, setting->per_name)) {
            settings->pdata[i] = (void *)setting;
            return old;
        }
    }
    g_ptr_array_add(settings, (void *)setting);
    return nullptr;
}

bool setting_has_item(const struct setting *setting, const char *name, bool case_blind)
{
    for (guint i = 0; setting && setting->items && i < setting->items->len; i++) {
        const char *item = g_array_index(setting->items, struct item, i).name;
        if (case_blind ? !g_ascii_strcasecmp(item, name) : !strcmp(item, name))
            return true;
    }
    return false;
}

bool setting_evicts_in_maui(const struct setting *setting)
{
    unsigned value = (unsigned)CLAMP(setting->number, 0, UINT32_MAX);
    if (setting->key == KEY_JOB_FLAGS || setting->key == KEY_QOS_FLAGS)
        return value & (FLAG_PREEMPTOR | FLAG_PREEMPTEE | FLAG_PREEMPTEE_OVER_SOFT_LIMIT);
    return setting->key == KEY_RESERVATION_FLAGS
               ? value & RESERVATION_OWNER_EVICTS
               : setting->key == KEY_BACKFILL_POLICY && value == BACKFILL_PREEMPT;
}

const struct record *quota_parent(const struct policy *policy, const struct record *group)
{
    const char *dot = strrchr(group->name, '.');
    g_autofree char *name = dot ? g_strndup(group->name, dot - group->name) : nullptr;
    return name ? policy_find(policy, SCOPE_QUOTA, name) : nullptr;
}

const char *record_licence_script(const struct record *record)
{
    static const char scheme[] = "exec://";
    const struct setting *url = settings_find(record->settings, KEY_QUERY_SCRIPT),
                         *type = settings_find(record->settings, KEY_MANAGER_RESOURCE);
    return url && type && !g_ascii_strcasecmp(type->text, "LICENSE")
                   && !g_ascii_strncasecmp(url->text, scheme, strlen(scheme))
               ? url->text + strlen(scheme)
               : nullptr;
}

bool policy_has_licence_script(const struct policy *policy)
{
    POINTERS_FOREACH (policy->records[SCOPE_MANAGER], const struct record, record)
        if (record_licence_script(record))
            return true;
    return false;
}

bool scope_is_case_blind(enum scope scope)
{
    return scope != SCOPE_USER && scope != SCOPE_GROUP && scope != SCOPE_CLASS;
}

char *scope_fold_name(enum scope scope, const char *name)
{
    if (!scope_is_case_blind(scope))
        return g_strdup(name);
    return g_ascii_strcasecmp(name, DEFAULT_NAME) ? g_ascii_strdown(name, -1)
                                                  : g_strdup(DEFAULT_NAME);
}

const char *scope_noun(enum scope scope)
{
    static const char *const nouns[N_SCOPES] = {
        "user",      "group",       "account", "class",  "qos",    "system", "node",
        "partition", "reservation", "profile", "share",  "jobset", "rule",   "quota",
        "licence",   "manager",     "admin",   "bucket", "global", "service"};
    return nouns[scope];
}

enum scope scope_from_noun(const char *noun)
{
    for (enum scope scope = 0; scope < SCOPE_SYSTEM; scope++)
        if (!g_ascii_strcasecmp(noun, scope_noun(scope)))
            return scope;
    return g_ascii_strcasecmp(noun, "acct") ? SCOPE_GLOBAL : SCOPE_ACCOUNT;
}
