/* SPDX-License-Identifier: GPL-2.0-or-later */

/* lanai nodes: the nodes that a pattern takes. */
#include <stdlib.h>

#include "model/text.h"
#include "partitions/hostrange.h"
#include "tools/command.h"

/* A report's list of nodes, from a slurm.conf and its policy. */
static json_object *nodes_from_conf(const char *conf_path, GError **error)
{
    g_autoptr(slurmconf_t) conf = slurmconf_read(conf_path, error);
    g_autoptr(cluster_t) cluster =
        conf ? slurmconf_cluster(conf, nullptr, nullptr, error) : nullptr;
    if (!cluster)
        return nullptr;
    g_autofree char *path = policy_path_of(conf);
    g_autoptr(policy_t) policy = load_policy(path, SEVERITY_ERROR);
    g_autoptr(policy_t) fallback = policy ? nullptr : load_policy(nullptr, SEVERITY_ERROR);
    g_autoptr(layout_t) layout = layout_create(policy ? policy : fallback, cluster);
    json_object *report = document_create(REPORT_FORMAT, REPORT_VERSION);
    report_put_nodes(report, layout, nullptr, nullptr);
    return report;
}

COMMAND(nodes)
{
    struct reading_options reading = {};
    g_autofree char *conf_path = nullptr;
    const GOptionEntry entries[] = {{"cluster", 0, 0, G_OPTION_ARG_FILENAME, &conf_path,
                                     "Use the nodes of this slurm.conf", "FILE"},
                                    {}};
    char **operands = parse_options(command, argv, entries, &reading, 1, 1);
    g_autoptr(GError) error = nullptr;
    g_autoptr(pattern_t) pattern = pattern_compile(operands[0], SCOPE_NODE, &error);
    if (error)
        return report_error(error);
    g_autoptr(json_object) report =
        conf_path ? nullptr : fetch_report(&reading, SECTION_NODES, nullptr, &error);
    /* It is wanted most while the first policy is being written, with no scheduler running yet. */
    if (!report && !reading.state) {
        g_clear_error(&error);
        report = nodes_from_conf(conf_path, &error);
    }
    if (!report)
        return report_error(error);
    g_autoptr(GPtrArray) names = g_ptr_array_new();
    g_autoptr(json_object) result = json_object_new_object();
    json_object *taken = put_object(result, "nodes", json_object_new_array());
    JSON_FOREACH (get_object(report, "nodes"), node) {
        g_auto(GStrv) features = text_words(text_or(node, "features", ""), ",");
        if (!pattern_matches(pattern, text_or(node, "name", ""), features))
            continue;
        g_ptr_array_add(names, (void *)text_or(node, "name", ""));
        json_object_array_add(taken, json_object_get(node));
    }
    put_own_text(result, "hosts",
                 hostrange_join((const char *const *)names->pdata, (int)names->len));
    if (reading.json)
        print_json(result);
    else if (names->len)
        say("%s\n", get_text(result, "hosts"));
    return names->len ? EXIT_SUCCESS
                      : complain("'%s' matches none of the %zu nodes", operands[0],
                                 array_length(get_object(report, "nodes")));
}
