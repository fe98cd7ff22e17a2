/* SPDX-License-Identifier: GPL-2.0-or-later */

/* An engine for the benchmarks, on nodes that are all alike. */
#ifndef LANAI_BENCH_PLAIN_ENGINE_H
#define LANAI_BENCH_PLAIN_ENGINE_H

#include "cfgparse/load.h"
#include "engine/engine.h"

/* null if the policy has an error. The file's name decides the defaults. */
static inline struct engine *plain_engine_create(const char *file, const char *text, int n_nodes,
                                                 amount_t procs)
{
    g_autoptr(GPtrArray) findings = findings_create();
    g_autoptr(policy_t) policy = policy_parse(file, text, findings);
    if (!policy)
        return nullptr;
    g_autoptr(GTimeZone) zone = g_time_zone_new_utc();
    g_autoptr(cluster_t) cluster = cluster_create(n_nodes, nullptr);
    for (int node = 0; node < n_nodes; node++) {
        g_autofree char *name = g_strdup_printf("n%d", node);
        cluster_define_node(cluster, node, name, nullptr)->capacity[RESOURCE_PROCS] = procs;
    }
    struct engine *engine = engine_create(policy, zone);
    engine_set_cluster(engine, cluster);
    return engine;
}

#endif
