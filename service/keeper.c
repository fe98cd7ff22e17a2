/* SPDX-License-Identifier: GPL-2.0-or-later */

#include "service/keeper.h"

#include <string.h>

#include "cfgparse/review.h"
#include "service/policy_json.h"
#include "service/writers.h"

enum { MAX_LOGGED_FINDINGS = 200 };

static struct policy *read_saved(struct keeper *keeper, const struct host *host)
{
    g_autofree char *remark = nullptr;
    g_autoptr(GError) error = nullptr;
    g_autoptr(json_object) document =
        store_read(host->state_directory, &policy_file, &remark, &error);
    if (remark || error)
        host_log(host, MESSAGE_ERROR, "%s", error ? error->message : remark);
    keeper->may_save = !error;
    g_autoptr(policy_t) policy = document ? policy_from_texts(document, nullptr) : nullptr;
    g_autofree char *path = g_build_filename(host->state_directory, policy_file.name, nullptr);
    if (!policy || copy_is_guarded(policy, host->admin_uid, path, &error))
        return g_steal_pointer(&policy);
    host_log(host, MESSAGE_ERROR, "the saved policy is not used: %s", error->message);
    return nullptr;
}

static bool save(const struct keeper *keeper, const struct host *host, const struct policy *policy,
                 GError **error)
{
    g_autoptr(json_object) document = document_create(policy_file.format, policy_file.version);
    policy_put_texts(document, policy);
    return keeper->may_save
               ? store_write(host->state_directory, &policy_file, document, error)
               : fail(error,
                      "the saved policy could not be read, and is left alone; the log says why");
}

void keeper_init(struct keeper *keeper, const struct host *host)
{
    g_autoptr(GPtrArray) findings = findings_create();
    *keeper = (struct keeper){};
    keeper->policy = read_saved(keeper, host);
    keeper->has_good_policy = keeper->policy && keeper->policy->path;
    if (!keeper->policy)
        keeper->policy = policy_load(nullptr, nullptr, findings);
}

void keeper_clear(struct keeper *keeper)
{
    policy_unref(keeper->policy);
    g_free(keeper->problem);
}

static struct policy *load(const struct keeper *keeper, const struct host *host, const char *path,
                           const struct cluster *cluster, GHashTable *texts, GPtrArray *findings)
{
    if (!path && keeper->policy->path) {
        findings_add(
            findings, SEVERITY_ERROR, (struct source){keeper->policy->path, 0},
            "the file has vanished; put it back, or make an empty lanai.cfg for the defaults");
        return nullptr;
    }
    g_autoptr(policy_t) policy = policy_load(path, texts, findings);
    if (!policy)
        return nullptr;
    if (!host->only_watches)
        review_server_mode(policy, findings);
    if (host->hear_policy)
        review_for_torque(findings);
    POINTERS_FOREACH (policy->missing_includes, const struct setting, missing)
        if (g_hash_table_contains(keeper->policy->texts, missing->text))
            findings_add(findings, SEVERITY_ERROR, missing->source,
                         "%s has vanished; put it back, or take this line out", missing->text);
    review_writers(policy, host->admin_uid, 0, findings);
    review_against_cluster(policy, cluster, findings);
    return findings_first(findings, SEVERITY_ERROR) ? nullptr : g_steal_pointer(&policy);
}

static void log_findings(const struct host *host, const GPtrArray *findings)
{
    int logged = 0;
    POINTERS_FOREACH (findings, const struct finding, finding) {
        g_autofree char *text = finding->severity > SEVERITY_NOTE && ++logged <= MAX_LOGGED_FINDINGS
                                    ? finding_text(finding)
                                    : nullptr;
        if (text)
            host_log(host, finding->severity == SEVERITY_ERROR ? MESSAGE_ERROR : MESSAGE_INFO, "%s",
                     text);
    }
    if (logged < (int)findings->len || logged > MAX_LOGGED_FINDINGS)
        host_log(host, MESSAGE_INFO, "lanai check has more to say about the policy");
}

/* Takes over the policy. */
static void put_in_force(struct keeper *keeper, const struct host *host, struct policy *policy)
{
    policy_unref(keeper->policy);
    keeper->policy = policy;
    if (host->hear_policy)
        host->hear_policy(host->context, policy);
}

GPtrArray *keeper_reload(struct keeper *keeper, const struct host *host,
                         const struct host_settings *settings, const struct cluster *cluster)
{
    GPtrArray *findings = findings_create();
    g_autoptr(GHashTable) texts = policy_texts_create();
    g_autofree char *path = policy_file_for(settings->policy_directory, settings->parameters);
    const char *overrides = g_hash_table_lookup(keeper->policy->texts, OVERRIDES_NAME);
    if (overrides)
        g_hash_table_insert(texts, g_strdup(OVERRIDES_NAME), g_strdup(overrides));
    struct policy *policy = load(keeper, host, path, cluster, texts, findings);
    if (policy && overrides)
        findings_add(findings, SEVERITY_WARNING, (struct source){OVERRIDES_NAME},
                     "these lines override the file; changeparam --list shows them, and --clear "
                     "ALL ends them");
    log_findings(host, findings);
    g_clear_pointer(&keeper->problem, g_free);
    if (!policy) {
        keeper->problem = finding_text(findings_first(findings, SEVERITY_ERROR));
        host_log(host, MESSAGE_ERROR, "%s; mend the policy file, then run lanai reload",
                 keeper->has_good_policy ? "the last good policy stays in force"
                                         : "there is no good policy, so no job starts");
        return findings;
    }
    put_in_force(keeper, host, policy);
    keeper->has_good_policy = true;
    g_autoptr(GError) error = nullptr;
    if (path && keeper->may_save && !save(keeper, host, policy, &error))
        host_log(host, MESSAGE_ERROR, "cannot save a copy of the policy: %s", error->message);
    host_log(host, MESSAGE_INFO, "the policy is %s",
             path ? path : "the default one: there is no lanai.cfg, maui.cfg or moab.cfg");
    return findings;
}

static bool names_a_file(const struct policy *policy)
{
    POINTERS_FOREACH (policy->settings, const struct setting, setting)
        if (!g_strcmp0(setting->source.file, OVERRIDES_NAME)
            && (setting->key == KEY_LMUTIL || setting->key == KEY_QUERY_SCRIPT
                || setting->key == KEY_MANAGER_RESOURCE || setting->key == KEY_TOOLS_DIRECTORY
                || setting->key == KEY_LOG_FILE || setting->key == KEY_LOG_DIRECTORY))
            return true;
    return false;
}

static void copy_text(void *name, void *text, void *texts)
{
    if (!g_str_equal(name, OVERRIDES_NAME))
        g_hash_table_insert(texts, g_strdup(name), g_strdup(text));
}

/* The first finding on the overrides that shows them not to do what was meant. */
static const struct finding *objection(const GPtrArray *findings, int new_line)
{
    POINTERS_FOREACH (findings, const struct finding, finding)
        if (finding->severity == SEVERITY_ERROR
            || (finding->line == new_line && !g_strcmp0(finding->file, OVERRIDES_NAME)
                && strstr(finding->text, "has no effect")))
            return finding;
    return nullptr;
}

bool keeper_override(struct keeper *keeper, const struct host *host, const struct cluster *cluster,
                     char **lines, bool adds, GError **error)
{
    if (!keeper->has_good_policy)
        return fail(error,
                    "there is no good policy to change; mend the file, and run lanai reload");
    g_autoptr(GHashTable) texts = policy_texts_create();
    g_autoptr(GPtrArray) findings = findings_create();
    g_hash_table_foreach(keeper->policy->texts, copy_text, texts);
    if (*lines)
        g_hash_table_insert(texts, g_strdup(OVERRIDES_NAME), g_strjoinv("\n", lines));
    g_autoptr(policy_t) policy = policy_load_texts(keeper->policy->path, texts, findings);
    if (policy && !host->only_watches)
        review_server_mode(policy, findings);
    if (policy && !host->hear_policy)
        review_for_slurm(policy, findings);
    if (policy)
        review_against_cluster(policy, cluster, findings);
    const struct finding *finding = objection(findings, adds ? (int)g_strv_length(lines) : -1);
    if (finding || !policy)
        return fail(error, "%s; nothing is changed", finding ? finding->text : "it does not load");
    /* It would be run or written as the scheduler's own user, which an admin need not be. */
    if (names_a_file(policy))
        return fail(error, "only the policy file can name a program or a log");
    if (!save(keeper, host, policy, error))
        return false;
    put_in_force(keeper, host, g_steal_pointer(&policy));
    return true;
}
