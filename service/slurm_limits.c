/* SPDX-License-Identifier: GPL-2.0-or-later */

#include "service/slurm_limits.h"

#include <string.h>

#include "model/text.h"

/* Those of Slurm's parameters that say which jobs its own schedulers take up. */
static char *policy_parameters(const char *parameters)
{
    g_auto(GStrv) words = text_words(parameters ? parameters : "", ", ");
    g_autoptr(GPtrArray) found = g_ptr_array_new_null_terminated(1, nullptr, true);
    for (char **word = words; *word; word++)
        if (g_regex_match_simple(
                "^(bf_max_job_(user|part|assoc)|bf_min_|bf_job_part|bf_hetjob_prio|"
                "assoc_limit_stop|partition_job_depth|time_min_as_soft)",
                *word, G_REGEX_CASELESS, 0))
            g_ptr_array_add(found, *word);
    return found->len ? g_strjoinv(",", (char **)found->pdata) : nullptr;
}

char **slurm_limits(const struct slurm_features *features)
{
    GPtrArray *limits = g_ptr_array_new();
    g_autofree char *ignored = policy_parameters(features->scheduler_parameters);
    const char *topology = features->topology_plugin;
    if (features->is_federated)
        g_ptr_array_add(limits,
                        g_strdup("this cluster is in a federation, which Lanai does not support: "
                                 "Slurm's own scheduler can then start jobs against the policy"));
    g_ptr_array_add(limits, g_strdup("under sched/lanai, srun and salloc fail with a bare "
                                     "--immediate; give it a time, as in --immediate=5"));
    if (ignored)
        g_ptr_array_add(limits, g_strdup_printf("SchedulerParameters=%s has no effect under "
                                                "sched/lanai; the policy file takes its place",
                                                ignored));
    if (topology
        && !g_regex_match_simple("(tree|none|default|flat)$", topology, G_REGEX_CASELESS, 0))
        g_ptr_array_add(limits,
                        g_strdup_printf("the plan knows the rules of topology/tree only; under %s, "
                                        "a job that Slurm refuses waits for nodes that Slurm names",
                                        topology));
    g_ptr_array_add(limits, nullptr);
    return (char **)g_ptr_array_free(limits, false);
}
