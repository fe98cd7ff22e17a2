/* SPDX-License-Identifier: GPL-2.0-or-later */

#include "partitions/access.h"

struct list_keys {
    enum key list, fallback;
};

static const struct list_keys partition_keys = {KEY_PARTITION_LIST, KEY_PARTITION_DEFAULT};
static const struct list_keys qos_keys = {KEY_QOS_LIST, KEY_QOS_DEFAULT};

static const struct setting *find(const struct credential_settings *job, enum scope scope,
                                  enum key key)
{
    return job->of[scope] ? settings_find(job->of[scope], key) : nullptr;
}

/* A credential's default is on its list without being written there. */
static bool is_listed(const struct credential_settings *job, enum scope scope,
                      const struct list_keys *keys, const char *name)
{
    const struct setting *list = find(job, scope, keys->list),
                         *fallback = find(job, scope, keys->fallback);
    return setting_has_item(list, name, true) || setting_has_item(list, "ALL", false)
           || (fallback && !g_ascii_strcasecmp(fallback->text, name));
}

/* Lists marked "^" or "&" set the plain ones aside. Returns whether there is one; `denial`
 * is then the line that refuses the name, or null. */
static bool marked_lists_decide(const struct credential_settings *job, const struct list_keys *keys,
                                const char *name, const struct setting **denial)
{
    bool decided = false;
    *denial = nullptr;
    for (enum scope scope = 0; scope < N_CREDENTIALS; scope++) {
        const struct setting *list = find(job, scope, keys->list);
        if (!list || !list->mark)
            continue;
        bool listed = is_listed(job, scope, keys, name);
        if (list->mark == '^') {
            *denial = listed ? nullptr : list;
            return true;
        }
        decided = true;
        if (!listed)
            *denial = list;
    }
    return decided;
}

static bool any_lists(const struct credential_settings *job, const struct list_keys *keys,
                      const char *name)
{
    for (enum scope scope = 0; scope < N_CREDENTIALS; scope++)
        if (is_listed(job, scope, keys, name))
            return true;
    return false;
}

const struct setting *access_denies_partition(const struct credential_settings *job,
                                              const char *partition)
{
    const struct setting *denial = find(job, SCOPE_CLASS, KEY_PARTITION);
    if (denial && !setting_has_item(denial, partition, true))
        return denial;
    bool class_allows = denial != nullptr;
    if (marked_lists_decide(job, &partition_keys, partition, &denial))
        return denial;
    const struct setting *system = find(job, SCOPE_SYSTEM, KEY_PARTITION_LIST);
    if (system)
        return class_allows || any_lists(job, &partition_keys, partition) ? nullptr : system;
    for (enum scope scope = 0; scope < SCOPE_SYSTEM; scope++) {
        const struct setting *list = find(job, scope, KEY_PARTITION_LIST);
        if (list && !is_listed(job, scope, &partition_keys, partition))
            return list;
    }
    return nullptr;
}

const char *access_default_partition(const struct credential_settings *job)
{
    for (enum scope scope = 0; scope < N_CREDENTIALS; scope++) {
        const struct setting *fallback = find(job, scope, KEY_PARTITION_DEFAULT);
        if (fallback && !access_denies_partition(job, fallback->text))
            return fallback->text;
    }
    return nullptr;
}

bool access_allows_qos(const struct credential_settings *job, const char *qos, bool granted)
{
    const struct setting *denial;
    if (marked_lists_decide(job, &qos_keys, qos, &denial))
        return !denial;
    if (any_lists(job, &qos_keys, qos) || !g_ascii_strcasecmp(qos, DEFAULT_NAME))
        return true;
    for (enum scope scope = 0; scope < N_CREDENTIALS; scope++)
        granted &= !find(job, scope, KEY_QOS_LIST);
    return granted;
}

const char *access_default_qos(const struct credential_settings *job)
{
    for (enum scope scope = 0; scope < N_CREDENTIALS; scope++) {
        const struct setting *fallback = find(job, scope, KEY_QOS_DEFAULT);
        if (fallback && access_allows_qos(job, fallback->text, false))
            return fallback->text;
    }
    if (access_allows_qos(job, DEFAULT_NAME, false))
        return nullptr;
    for (enum scope scope = 0; scope < N_CREDENTIALS; scope++) {
        const struct setting *list = find(job, scope, KEY_QOS_LIST);
        for (guint i = 0; list && i < list->items->len; i++)
            if (access_allows_qos(job, g_array_index(list->items, struct item, i).name, false))
                return g_array_index(list->items, struct item, i).name;
    }
    return nullptr;
}
