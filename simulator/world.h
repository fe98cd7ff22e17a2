/* SPDX-License-Identifier: GPL-2.0-or-later */

/* The cluster on which a log is replayed, and the log's jobs as requests for it. */
#ifndef LANAI_SIMULATOR_WORLD_H
#define LANAI_SIMULATOR_WORLD_H

#include "model/job.h"
#include "model/policy.h"
#include "simulator/slurmconf.h"
#include "simulator/workload.h"

struct world {
    struct cluster *cluster;
    GArray *statuses; /* struct node_status */
    char *default_class;
    GArray *floating; /* the licences that the policy counts, those of NODECFG[GLOBAL] among them */
    bool tracks_memory;
    int64_t procs;
};

struct world *world_from_conf(const struct slurmconf *conf, const struct policy *policy,
                              GError **error);
/* One flat pool, in which only processors and licences count. */
struct world *world_from_procs(int procs, const struct policy *policy);
void world_destroy(struct world *world);
typedef struct world world_t;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(world_t, world_destroy)

/* Returns null, and says why, for a job that asks for what the cluster does not have. */
struct submission *world_submit(const struct world *world, const struct logged_job *job,
                                const char **problem);

#endif
