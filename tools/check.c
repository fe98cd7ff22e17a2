/* SPDX-License-Identifier: GPL-2.0-or-later */

/* lanai check. */
#include <stdlib.h>
#include <unistd.h>

#include "cfgparse/load.h"
#include "cfgparse/print.h"
#include "cfgparse/review.h"
#include "service/rights.h"
#include "service/socket.h"
#include "service/writers.h"
#include "tools/check.h"

static void print_access(const struct policy *policy, const struct slurmconf *conf, bool has_torque)
{
    unsigned port = (unsigned)policy_number(policy, KEY_SERVER_PORT);
    const struct setting *host = has_torque ? policy->globals[KEY_SERVER_HOST] : nullptr;
    const char *address = host                             ? host->text
                          : conf && conf->controllers->len ? conf->controllers->pdata[0]
                                                           : nullptr;
    bool binds_one =
        address
        && socket_binds_one_address(
            address, conf ? slurmconf_get(conf, "communicationparameters", nullptr) : nullptr);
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
    g_autofree char *conf_path = nullptr;
    const GOptionEntry entries[] = {
        {"strict", 0, 0, G_OPTION_ARG_NONE, &strict, "Fail on warnings too"},
        {"print", 0, 0, G_OPTION_ARG_NONE, &prints, "Print the policy as it is understood"},
        {"installed", 0, 0, G_OPTION_ARG_NONE, &installed,
         "Also check that the plugin, slurmctld and slurm.conf fit, as before a restart"},
        {"cluster", 0, 0, G_OPTION_ARG_FILENAME, &conf_path,
         "Check it against the nodes and partitions of this slurm.conf", "FILE"},
        {}};
    char **operands = parse_options(command, argv, entries, nullptr, 0, 1);
    g_autoptr(GError) error = nullptr;
    bool has_torque = !conf_path && !installed && site_has_torque();
    g_autoptr(slurmconf_t) conf = conf_path || installed || !(operands[0] || has_torque)
                                      ? slurmconf_read(conf_path, &error)
                                      : nullptr;
    g_autoptr(cluster_t) cluster =
        conf ? slurmconf_cluster(conf, nullptr, nullptr, &error) : nullptr;
    if (error)
        return report_error(error);
    g_autofree char *path = operands[0] ? g_strdup(operands[0])
                            : conf      ? policy_path_of(conf)
                                        : policy_file_of_lanaid();
    if (!path && !conf)
        return complain("there is no lanai.cfg, maui.cfg or moab.cfg in %s; name the file",
                        POLICY_HOMES_TEXT);
    g_autoptr(GPtrArray) findings = findings_create();
    g_autoptr(policy_t) policy = policy_load(path, nullptr, findings);
    if (has_torque)
        review_for_torque(findings);
    else if (policy)
        review_for_slurm(policy, findings);
    if (policy)
        review_writers(policy, has_torque ? getuid() : slurm_user_of(conf),
                       operands[0] ? getuid() : 0, findings);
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
    if (!prints && !conf && !has_torque)
        say("its nodes and classes are not checked; --cluster slurm.conf does that\n");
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
