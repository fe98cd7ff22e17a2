/* SPDX-License-Identifier: GPL-2.0-or-later */

#include "tools/replaying.h"

#include <unistd.h>

#include "cfgparse/review.h"
#include "tools/command.h"

enum { BAR_WIDTH = 40, MAX_CAUSES_SHOWN = 20 };

void check_machine_choice(const struct machine_choice *choice)
{
    if (choice->cluster && choice->procs != PROCS_UNSET)
        usage_error("give --cluster or --procs, not both");
}

struct world *create_world(const struct machine_choice *choice, const struct workload *workload,
                           const struct policy *policy, GError **error)
{
    if (choice->cluster) {
        g_autoptr(slurmconf_t) conf = slurmconf_read(choice->cluster, error);
        g_autoptr(world_t) world = conf ? world_from_conf(conf, policy, error) : nullptr;
        g_autoptr(GPtrArray) findings = findings_create();
        if (world)
            review_against_cluster(policy, world->cluster, findings);
        print_findings(findings, SEVERITY_WARNING, stderr);
        if (findings_first(findings, SEVERITY_ERROR))
            fail(error, "the policy does not fit the cluster");
        return *error ? nullptr : g_steal_pointer(&world);
    }
    int64_t procs =
        choice->procs != PROCS_UNSET ? choice->procs : workload_facts(workload)->max_procs;
    if (procs > 0 && procs <= AMOUNT_MAX)
        return world_from_procs((int)procs, policy);
    fail(error,
         "the log does not say how large the machine is; give --cluster slurm.conf, or --procs "
         "with a count from 1 to %d",
         AMOUNT_MAX);
    return nullptr;
}

int64_t print_skips(const struct workload *workload)
{
    int64_t shown = 0;
    POINTERS_FOREACH (workload_skips(workload), const struct skip, skip) {
        if (++shown <= MAX_CAUSES_SHOWN)
            complain("skipped %lld (%s %s): %s", (long long)skip->count,
                     skip->count > 1 ? "first" : "only", skip->example, skip->why);
    }
    if (shown > MAX_CAUSES_SHOWN)
        complain("skipped more, for %lld other causes", (long long)shown - MAX_CAUSES_SHOWN);
    return workload_count_skips(workload);
}

void show_progress(int64_t done, int64_t total)
{
    static const char bar[BAR_WIDTH + 1] = "########################################";
    if (isatty(STDERR_FILENO))
        fprintf(stderr, "\r[%-*.*s] %lld of %lld jobs", BAR_WIDTH, (int)(BAR_WIDTH * done / total),
                bar, (long long)done, (long long)total);
}

void clear_progress(void)
{
    if (isatty(STDERR_FILENO))
        fputs("\r\033[K", stderr);
}
