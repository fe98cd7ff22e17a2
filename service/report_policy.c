/* SPDX-License-Identifier: GPL-2.0-or-later */

/* The report's settings and credentials. */
#include <string.h>

#include "cfgparse/keywords.h"
#include "cfgparse/load.h"
#include "cfgparse/print.h"
#include "service/report.h"

static bool is_override(const struct setting *setting)
{
    return !g_strcmp0(setting->source.file, OVERRIDES_NAME);
}

static bool hides_policy(const struct report_request *request)
{
    return request->hidden & PRIVATE_CREDENTIALS;
}

static bool hides_record(const struct record *record, const struct report_request *request)
{
    if (record->scope == SCOPE_STANDING || record->scope == SCOPE_PROFILE)
        return hides_policy(request) || request->hidden & PRIVATE_RESERVATIONS;
    return hides_policy(request) || (record->scope == SCOPE_NODE && request->hidden & PRIVATE_NODES)
           || ((record->scope == SCOPE_CLASS || record->scope == SCOPE_PARTITION)
               && request->hidden & PRIVATE_PARTITIONS);
}

static void put_record(json_object *object, const struct record *record)
{
    put_text(object, "type",
             record->scope == SCOPE_BUCKET ? nullptr : record_kind_name(record->scope));
    put_text(object, "name", record->name);
    put_own_text(object, "text", record_print(record));
    put_own_text(object, "source",
                 g_strdup_printf("%s:%d", record->source.file, record->source.line));
    GString *overrides = g_string_new(nullptr);
    POINTERS_FOREACH (record->settings, const struct setting, setting)
        if (is_override(setting))
            g_string_append_printf(overrides, "%s%s", overrides->len ? "," : "", setting->keyword);
    put_text(object, "overrides", overrides->len ? overrides->str : nullptr);
    g_string_free(overrides, true);
}

void report_put_settings(json_object *report, const struct policy *policy,
                         const struct report_request *request)
{
    json_object *settings = put_object(report, "settings", json_object_new_object()),
                *list = put_object(settings, "parameters", json_object_new_array());
    for (const struct keyword *keyword = keywords; keyword->name; keyword++) {
        const struct setting *setting = policy->globals[keyword->key];
        if (!(keyword->scopes & IN(SCOPE_GLOBAL))
            || (hides_policy(request) && keyword->key >= KEY_ADMIN1 && keyword->key <= KEY_ADMIN3))
            continue;
        json_object *object = append_object(list);
        put_text(object, "name", keyword->name);
        put_text(object, "value", setting ? setting->text : nullptr);
        report_put_source(object, "source", setting);
        put_flag(object, "override", setting && is_override(setting));
        /* Maui prints these with the index of its first partition. */
        put_flag(object, "indexed",
                 keyword->scopes & (IN(SCOPE_PARTITION) | IN(SCOPE_BUCKET))
                     || (keyword->key >= KEY_COMPONENT_WEIGHTS && keyword->key < KEY_PRIORITY));
    }
    list = put_object(settings, "records", json_object_new_array());
    for (enum scope scope = 0; scope < SCOPE_GLOBAL; scope++)
        POINTERS_FOREACH (policy->records[scope], const struct record, record)
            if (!hides_record(record, request))
                put_record(append_object(list), record);
    if (!hides_policy(request))
        put_text(settings, "overrides", g_hash_table_lookup(policy->texts, OVERRIDES_NAME));
}

struct activity {
    double jobs, procs, proc_seconds, waiting;
};

static struct activity *activity_of(GTree *named, const char *name)
{
    struct activity *activity = g_tree_lookup(named, name);
    if (!activity)
        g_tree_insert(named, g_strdup(name), activity = g_new0(struct activity, 1));
    return activity;
}

static void count_jobs(GTree *named, enum scope scope, const struct snapshot *snapshot,
                       const struct report_request *request)
{
    g_autoptr(GHashTable) known = g_hash_table_new(nullptr, nullptr);
    const GArray *lists[] = {snapshot->running, snapshot->waiting};
    for (size_t list = 0; list < G_N_ELEMENTS(lists); list++)
        for (guint i = 0; i < lists[list]->len; i++) {
            const struct job_status *status = &g_array_index(lists[list], struct job_status, i);
            const struct credential *credential = status->option->identity->credentials[scope];
            if (!credential
                || (request_hides_usage(request)
                    && status->claim->job->submission->uid != request->uid))
                continue;
            struct activity *activity = g_hash_table_lookup(known, credential);
            if (!activity)
                g_hash_table_insert(known, (void *)credential,
                                    activity = activity_of(named, credential->name));
            activity->waiting += (double)list;
            if (list)
                continue;
            activity->jobs++;
            activity->procs += (double)status->option->procs;
            activity->proc_seconds += (double)status->option->procs
                                      * (double)MAX(status->booking->end - snapshot->now, 0);
        }
}

static void put_credential(json_object *object, const struct layout *layout, enum scope scope,
                           const char *name, const struct activity *activity)
{
    g_autoptr(GPtrArray) settings = layout_settings(layout, scope, name);
    const struct job_class *job_class =
        scope == SCOPE_CLASS ? cluster_find_class(layout->cluster, name) : nullptr;
    put_text(object, "type", scope_noun(scope));
    put_text(object, "name", name);
    put_number(object, "priority",
               settings_number(settings, KEY_PRIORITY, job_class ? job_class->priority : 0));
    json_object *attributes = put_object(object, "attributes", json_object_new_object());
    g_autoptr(GString) limits = g_string_new(nullptr);
    POINTERS_FOREACH (settings, const struct setting, setting) {
        g_autofree char *text = setting->key >= KEY_LIMITS ? setting_print(setting) : nullptr;
        if (text)
            g_string_append_printf(limits, "%s%s", limits->len ? " " : "", text);
        else
            put_text(attributes, setting->keyword, setting->text);
    }
    put_text(object, "limits", limits->len ? limits->str : nullptr);
    put_number(object, "running_jobs", activity->jobs);
    put_number(object, "running_procs", activity->procs);
    put_number(object, "remaining_work", activity->proc_seconds);
    put_number(object, "waiting_jobs", activity->waiting);
}

void report_put_credentials(json_object *report, const struct snapshot *snapshot,
                            const struct report_request *request)
{
    const struct layout *layout = snapshot->site->layout;
    json_object *list = put_object(report, "credentials", json_object_new_array());
    for (enum scope scope = 0; scope < SCOPE_SYSTEM; scope++) {
        g_autoptr(GTree) named =
            g_tree_new_full((GCompareDataFunc)(void (*)(void))strcmp, nullptr, g_free, g_free);
        bool lists_all = scope == SCOPE_CLASS ? !(request->hidden & PRIVATE_PARTITIONS)
                                              : scope == SCOPE_QOS || !hides_policy(request);
        count_jobs(named, scope, snapshot, request);
        POINTERS_FOREACH (layout->policy->records[scope], const struct record, record) {
            g_autofree char *name = scope_fold_name(scope, record->name);
            if (!record->is_pattern
                && (lists_all || (scope == SCOPE_USER && g_str_equal(name, request->user))))
                activity_of(named, name);
        }
        for (guint i = 0; lists_all && scope == SCOPE_CLASS && i < layout->cluster->classes->len;
             i++)
            activity_of(named, g_array_index(layout->cluster->classes, struct job_class, i).name);
        for (GTreeNode *each = g_tree_node_first(named); each; each = g_tree_node_next(each))
            put_credential(append_object(list), layout, scope, g_tree_node_key(each),
                           g_tree_node_value(each));
    }
}
