/* SPDX-License-Identifier: GPL-2.0-or-later */

#include "service/keeper.h"

#include "cfgparse/review.h"
#include "service/store.h"

enum { MAX_LOGGED_FINDINGS = 200 };

static const struct stored_file policy_file = {"policy.json", "lanai-policy", 1};

static struct policy *read_saved(struct keeper *keeper, const struct host *host)
{
    g_autofree char *remark = NULL;
    g_autoptr(GError) error = NULL;
    g_autoptr(json_object) document =
        store_read(host->state_directory, &policy_file, &remark, &error);
    if (remark || error)
        host_log(host, MESSAGE_ERROR, "%s", error ? error->message : remark);
    keeper->may_save = !error;
    GHashTable *texts = keeper->texts;
    g_autoptr(GPtrArray) findings = findings_create();
    JSON_FOREACH (get_object(document, "files"), file)
        if (get_text(file, "path") && get_text(file, "text"))
            g_hash_table_insert(texts, g_strdup(get_text(file, "path")),
                                g_strdup(get_text(file, "text")));
    return get_text(document, "path")
               ? policy_load_texts(get_text(document, "path"), texts, findings)
               : NULL;
}

static void save(const struct host *host, const char *path, GHashTable *texts)
{
    g_autoptr(json_object) document = document_create(policy_file.format, policy_file.version);
    put_text(document, "path", path);
    json_object *files = put_object(document, "files", json_object_new_array());
    GHashTableIter iterator;
    g_hash_table_iter_init(&iterator, texts);
    for (void *name, *text; g_hash_table_iter_next(&iterator, &name, &text);) {
        json_object *file = append_object(files);
        put_text(file, "path", name);
        put_text(file, "text", text);
    }
    g_autoptr(GError) error = NULL;
    if (!store_write(host->state_directory, &policy_file, document, &error))
        host_log(host, MESSAGE_ERROR, "cannot save a copy of the policy: %s", error->message);
}

void keeper_init(struct keeper *keeper, const struct host *host)
{
    g_autoptr(GPtrArray) findings = findings_create();
    *keeper = (struct keeper){.texts = policy_texts_create()};
    keeper->policy = read_saved(keeper, host);
    keeper->has_good_policy = keeper->policy != NULL;
    if (!keeper->policy)
        keeper->policy = policy_load(NULL, NULL, findings);
}

void keeper_clear(struct keeper *keeper)
{
    policy_unref(keeper->policy);
    g_clear_pointer(&keeper->texts, g_hash_table_unref);
    g_free(keeper->problem);
}

static struct policy *load(const struct keeper *keeper, const struct host *host, const char *path,
                           const struct cluster *cluster, GHashTable *texts, GPtrArray *findings)
{
    if (!path && keeper->policy->path) {
        findings_add(
            findings, SEVERITY_ERROR, (struct source){keeper->policy->path, 0},
            "the file has vanished; put it back, or make an empty lanai.cfg for the defaults");
        return NULL;
    }
    g_autoptr(policy_t) policy = policy_load(path, texts, findings);
    if (!policy)
        return NULL;
    if (!host->only_watches)
        review_server_mode(policy, findings);
    POINTERS_FOREACH (policy->missing_includes, const struct setting, missing)
        if (g_hash_table_contains(keeper->texts, missing->text))
            findings_add(findings, SEVERITY_ERROR, missing->source,
                         "%s has vanished; put it back, or take this line out", missing->text);
    review_against_cluster(policy, cluster, findings);
    return findings_first(findings, SEVERITY_ERROR) ? NULL : g_steal_pointer(&policy);
}

static void log_findings(const struct host *host, const GPtrArray *findings)
{
    int logged = 0;
    POINTERS_FOREACH (findings, const struct finding, finding) {
        g_autofree char *text = finding->severity > SEVERITY_NOTE && ++logged <= MAX_LOGGED_FINDINGS
                                    ? finding_text(finding)
                                    : NULL;
        if (text)
            host_log(host, finding->severity == SEVERITY_ERROR ? MESSAGE_ERROR : MESSAGE_INFO, "%s",
                     text);
    }
    if (logged < (int)findings->len || logged > MAX_LOGGED_FINDINGS)
        host_log(host, MESSAGE_INFO, "lanai check has more to say about the policy");
}

GPtrArray *keeper_reload(struct keeper *keeper, const struct host *host,
                         const struct host_settings *settings, const struct cluster *cluster)
{
    GPtrArray *findings = findings_create();
    g_autoptr(GHashTable) texts = policy_texts_create();
    g_autofree char *path = policy_file_for(settings->policy_directory, settings->parameters);
    struct policy *policy = load(keeper, host, path, cluster, texts, findings);
    log_findings(host, findings);
    g_clear_pointer(&keeper->problem, g_free);
    if (!policy) {
        keeper->problem = finding_text(findings_first(findings, SEVERITY_ERROR));
        host_log(host, MESSAGE_ERROR, "%s; mend the policy file, then run lanai reload",
                 keeper->has_good_policy ? "the last good policy stays in force"
                                         : "there is no good policy, so no job starts");
        return findings;
    }
    policy_unref(keeper->policy);
    keeper->policy = policy;
    keeper->has_good_policy = true;
    g_hash_table_unref(keeper->texts);
    keeper->texts = g_hash_table_ref(texts);
    if (path && keeper->may_save)
        save(host, path, texts);
    host_log(host, MESSAGE_INFO, "the policy is %s",
             path ? path : "the default one: there is no lanai.cfg, maui.cfg or moab.cfg");
    return findings;
}
