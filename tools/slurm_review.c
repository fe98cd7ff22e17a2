/* SPDX-License-Identifier: GPL-2.0-or-later */

/* lanai check: the policy against slurm.conf and slurmdbd. */
#include "cfgparse/review.h"
#include "model/text.h"
#include "service/slurm_limits.h"
#include "tools/check.h"

char *output_of(const struct slurmconf *conf, const char *program, ...)
{
    g_autoptr(GPtrArray) argv = g_ptr_array_new_null_terminated(8, nullptr, true);
    va_list arguments;
    va_start(arguments, program);
    for (const char *word = program; word; word = va_arg(arguments, const char *))
        g_ptr_array_add(argv, (char *)word);
    va_end(arguments);
    g_autofree char *output = nullptr;
    g_auto(GStrv) environment = g_environ_setenv(g_get_environ(), "SLURM_CONF", conf->path, true);
    int status = 1;
    g_spawn_sync(nullptr, (char **)argv->pdata, environment,
                 G_SPAWN_SEARCH_PATH | G_SPAWN_STDERR_TO_DEV_NULL, nullptr, nullptr, &output,
                 nullptr, &status, nullptr);
    return status == 0 ? g_steal_pointer(&output) : nullptr;
}

bool lanai_schedules(const struct slurmconf *conf)
{
    return g_str_equal(slurmconf_get(conf, "schedulertype", ""), "sched/lanai");
}

bool has_job_submit_plugin(const struct slurmconf *conf)
{
    return g_regex_match_simple("(^|[,/])lanai(,|$)", slurmconf_get(conf, "jobsubmitplugins", ""),
                                0, 0);
}

static bool has_accounting(const struct slurmconf *conf)
{
    return strstr(slurmconf_get(conf, "accountingstoragetype", ""), "slurmdbd");
}

static bool is_federated(const struct slurmconf *conf)
{
    g_autofree char *name =
        has_accounting(conf)
            ? output_of(conf, "sacctmgr", "--noheader", "--parsable2", "show", "cluster",
                        slurmconf_get(conf, "clustername", ""), "format=federation", nullptr)
            : nullptr;
    return name && *g_strstrip(name);
}

/* Once the switch is made, only what does harm is worth saying again. */
static void review_limits(const struct slurmconf *conf, GPtrArray *findings)
{
    struct slurm_features features = {is_federated(conf),
                                      slurmconf_get(conf, "schedulerparameters", nullptr),
                                      slurmconf_get(conf, "topologyplugin", nullptr)};
    g_auto(GStrv) limits = slurm_limits(&features);
    for (char **limit = limits; *limit; limit++) {
        bool does_harm = features.is_federated && limit == limits;
        if (does_harm || !lanai_schedules(conf))
            findings_add(findings, does_harm ? SEVERITY_WARNING : SEVERITY_NOTE,
                         (struct source){conf->path}, "%s", *limit);
    }
}

static void review_qos_name(const char *name, struct source source, GHashTable *known,
                            GPtrArray *findings)
{
    g_autofree char *folded = scope_fold_name(SCOPE_QOS, name);
    if (strcmp(folded, DEFAULT_NAME) != 0 && g_hash_table_add(known, g_strdup(folded)))
        findings_add(
            findings, SEVERITY_WARNING, source,
            "slurmdbd has no QOS %s, so it refuses --qos=%s; sacctmgr add qos %s mends that", name,
            name, folded);
}

/* A QOS that only QDEF gives is Lanai's own affair. One that users ask for must pass slurmdbd. */
static void review_qos_lists(const struct policy *policy, const struct slurmconf *conf,
                             GPtrArray *findings)
{
    if (!policy->uses[KEY_QOS_LIST])
        return;
    g_autofree char *output = output_of(conf, "sacctmgr", "--noheader", "--parsable2", "show",
                                        "qos", "format=name", nullptr);
    if (!output) {
        findings_add(findings, SEVERITY_NOTE, (struct source){policy->path},
                     "sacctmgr does not answer, so QOS names are not checked against slurmdbd");
        return;
    }
    g_autoptr(GHashTable) known = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, nullptr);
    g_auto(GStrv) names = text_words(output, "\n");
    for (char **name = names; *name; name++)
        g_hash_table_add(known, scope_fold_name(SCOPE_QOS, *name));
    POINTERS_FOREACH (policy->settings, const struct setting, setting)
        for (guint i = 0; setting->key == KEY_QOS_LIST && i < setting->items->len; i++)
            review_qos_name(g_array_index(setting->items, struct item, i).name, setting->source,
                            known, findings);
}

void review_slurm_settings(const struct policy *policy, const struct slurmconf *conf,
                           GPtrArray *findings)
{
    if (!slurmconf_get(conf, "clustername", nullptr))
        return;
    review_limits(conf, findings);
    if (lanai_schedules(conf))
        review_server_mode(policy, findings);
    if (has_accounting(conf))
        review_qos_lists(policy, conf, findings);
    bool has_warned = false;
    POINTERS_FOREACH (policy->settings, const struct setting, setting) {
        if (setting->key == KEY_QOS_LIST && !has_warned && !has_accounting(conf)
            && !has_job_submit_plugin(conf)) {
            findings_add(findings, SEVERITY_WARNING, setting->source,
                         "with no slurmdbd, Slurm before 24.11 drops --qos; add "
                         "JobSubmitPlugins=lanai to slurm.conf");
            has_warned = true;
        }
        if (setting->key == KEY_FS_POLICY
            && ((int)setting->number & ~FS_RELATIVE) == FS_USED_SECONDS)
            findings_add(
                findings, SEVERITY_WARNING, setting->source,
                "slurmctld does not learn a job's CPU time, so there %s counts as DEDICATEDPS",
                setting->text);
        if (setting->key == KEY_MAX_OVERRUN && setting->number > 0
            && !slurmconf_get(conf, "overtimelimit", nullptr))
            findings_add(findings, SEVERITY_NOTE, setting->source,
                         "Slurm ends a job at its time limit first, unless slurm.conf has a longer "
                         "OverTimeLimit");
    }
    findings_sort(findings);
}
