/* SPDX-License-Identifier: GPL-2.0-or-later */

/* lanai check, and lanai reload. */
#include <stdlib.h>

#include "cfgparse/load.h"
#include "cfgparse/print.h"
#include "cfgparse/review.h"
#include "model/text.h"
#include "service/rights.h"
#include "service/slurm_limits.h"
#include "service/socket.h"
#include "tools/check.h"

char *output_of(const struct slurmconf *conf, const char *program, ...)
{
    g_autoptr(GPtrArray) argv = g_ptr_array_new_null_terminated(8, NULL, true);
    va_list arguments;
    va_start(arguments, program);
    for (const char *word = program; word; word = va_arg(arguments, const char *))
        g_ptr_array_add(argv, (char *)word);
    va_end(arguments);
    g_autofree char *output = NULL;
    g_auto(GStrv) environment = g_environ_setenv(g_get_environ(), "SLURM_CONF", conf->path, true);
    int status = 1;
    g_spawn_sync(NULL, (char **)argv->pdata, environment,
                 G_SPAWN_SEARCH_PATH | G_SPAWN_STDERR_TO_DEV_NULL, NULL, NULL, &output, NULL,
                 &status, NULL);
    return status == 0 ? g_steal_pointer(&output) : NULL;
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
                        slurmconf_get(conf, "clustername", ""), "format=federation", NULL)
            : NULL;
    return name && *g_strstrip(name);
}

/* Once the switch is made, only what does harm is worth saying again. */
static void review_limits(const struct slurmconf *conf, GPtrArray *findings)
{
    struct slurm_features features = {is_federated(conf),
                                      slurmconf_get(conf, "schedulerparameters", NULL),
                                      slurmconf_get(conf, "topologyplugin", NULL)};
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
                                        "qos", "format=name", NULL);
    if (!output) {
        findings_add(findings, SEVERITY_NOTE, (struct source){policy->path},
                     "sacctmgr does not answer, so QOS names are not checked against slurmdbd");
        return;
    }
    g_autoptr(GHashTable) known = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    g_auto(GStrv) names = text_words(output, "\n");
    for (char **name = names; *name; name++)
        g_hash_table_add(known, scope_fold_name(SCOPE_QOS, *name));
    POINTERS_FOREACH (policy->settings, const struct setting, setting)
        for (guint i = 0; setting->key == KEY_QOS_LIST && i < setting->items->len; i++)
            review_qos_name(g_array_index(setting->items, struct item, i).name, setting->source,
                            known, findings);
}

/* What slurm.conf must say for the policy to have its effect. */
static void review_slurm_settings(const struct policy *policy, const struct slurmconf *conf,
                                  GPtrArray *findings)
{
    if (!slurmconf_get(conf, "clustername", NULL))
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
            && !slurmconf_get(conf, "overtimelimit", NULL))
            findings_add(findings, SEVERITY_NOTE, setting->source,
                         "Slurm ends a job at its time limit first, unless slurm.conf has a longer "
                         "OverTimeLimit");
    }
    findings_sort(findings);
}

static void print_access(const struct policy *policy, const struct slurmconf *conf, bool has_torque)
{
    unsigned port = (unsigned)policy_number(policy, KEY_SERVER_PORT);
    const struct setting *host = has_torque ? policy->globals[KEY_SERVER_HOST] : NULL;
    const char *address = host                             ? host->text
                          : conf && conf->controllers->len ? conf->controllers->pdata[0]
                                                           : NULL;
    bool binds_one =
        address
        && socket_binds_one_address(
            address, conf ? slurmconf_get(conf, "communicationparameters", NULL) : NULL);
    if (port)
        say("commands: on the controller, and with MUNGE on TCP port %u of %s\n", port,
            binds_one            ? address
            : conf || has_torque ? "every address"
                                 : "the addresses that slurmctld listens on");
    else
        say("commands: on the controller only; with no SERVERPORT, nothing listens on TCP\n");
    say("rights: root and %s may do everything; an owner may hold and cancel a job\n",
        has_torque ? "lanaid's own user" : "the SlurmUser");
    g_auto(GStrv) levels = rights_describe(policy);
    for (char **level = levels; *level; level++)
        say("rights: %s\n", *level);
}

COMMAND(check)
{
    gboolean strict = false, prints = false, installed = false;
    g_autofree char *conf_path = NULL;
    const GOptionEntry entries[] = {
        {"strict", 0, 0, G_OPTION_ARG_NONE, &strict, "Fail on warnings too"},
        {"print", 0, 0, G_OPTION_ARG_NONE, &prints, "Print the policy as it is understood"},
        {"installed", 0, 0, G_OPTION_ARG_NONE, &installed,
         "Also check that the plugin, slurmctld and slurm.conf fit, as before a restart"},
        {"cluster", 0, 0, G_OPTION_ARG_FILENAME, &conf_path,
         "Check it against the nodes and partitions of this slurm.conf", "FILE"},
        {0}};
    char **operands = parse_options(command, argv, entries, NULL, 0, 1);
    g_autoptr(GError) error = NULL;
    bool has_torque = !conf_path && !installed && site_has_torque();
    g_autoptr(slurmconf_t) conf = conf_path || installed || !(operands[0] || has_torque)
                                      ? slurmconf_read(conf_path, &error)
                                      : NULL;
    g_autoptr(cluster_t) cluster = conf ? slurmconf_cluster(conf, NULL, NULL, &error) : NULL;
    if (error)
        return report_error(error);
    g_autofree char *path = operands[0] ? g_strdup(operands[0])
                            : conf      ? policy_path_of(conf)
                                        : policy_file_of_lanaid();
    if (!path && !conf)
        return complain("there is no lanai.cfg, maui.cfg or moab.cfg in %s; name the file",
                        POLICY_HOMES_TEXT);
    g_autoptr(GPtrArray) findings = findings_create();
    g_autoptr(policy_t) policy = policy_load(path, NULL, findings);
    if (has_torque)
        review_for_torque(findings);
    else if (policy)
        review_for_slurm(policy, findings);
    if (policy && cluster) {
        review_against_cluster(policy, cluster, findings);
        review_slurm_settings(policy, conf, findings);
    }
    if (installed)
        check_installation(conf, findings);
    print_findings(findings, SEVERITY_NOTE, prints ? stderr : stdout);
    if (!policy || findings_first(findings, strict ? SEVERITY_WARNING : SEVERITY_ERROR))
        return EXIT_FAILURE;
    g_autofree char *text = policy_print(policy);
    if (!prints)
        print_access(policy, conf, has_torque);
    if (prints)
        fputs(text, stdout);
    else if (path || !conf)
        say("%s loads\n", path);
    else
        say("there is no policy file beside %s, so the defaults apply; lanai init prints one to "
            "start from\n",
            conf->path);
    return EXIT_SUCCESS;
}

int reload_policy(bool json)
{
    g_autoptr(GError) error = NULL;
    g_autoptr(json_object) request = request_create("reload"),
                           reply = ask_scheduler(request, &error);
    JSON_FOREACH (get_object(reply, "findings"), finding)
        fprintf(stderr, "%s\n", json_object_get_string(finding));
    if (json && reply)
        print_json(reply);
    else if (!error)
        say("%s is in force\n", text_or(reply, "policy", "the default policy"));
    return error ? report_error(error) : EXIT_SUCCESS;
}

COMMAND(reload)
{
    gboolean json = false;
    parse_action_options(command, argv, NULL, &json, 0, 0);
    return reload_policy(json);
}
