/* SPDX-License-Identifier: GPL-2.0-or-later */

/* What the readers of job logs share: the machine to replay on, skipped records, and progress. */
#ifndef LANAI_TOOLS_REPLAYING_H
#define LANAI_TOOLS_REPLAYING_H

#include "simulator/world.h"

struct machine_choice {
    char *cluster;
    int procs;
};

#define PROCS_UNSET G_MININT

/* clang-format off */
#define MACHINE_OPTIONS(choice) \
    {"cluster", 0, 0, G_OPTION_ARG_FILENAME, &(choice).cluster, \
     "Use the nodes, partitions and licences of this slurm.conf", "FILE"}, \
    {"procs", 0, 0, G_OPTION_ARG_INT, &(choice).procs, \
     "Use one flat pool; by default, of the SWF header's MaxProcs", "N"}
/* clang-format on */

/* On a mistake, it says so and exits. */
void check_machine_choice(const struct machine_choice *choice);
/* Prints what is amiss between the policy and the cluster. */
struct world *create_world(const struct machine_choice *choice, const struct workload *workload,
                           const struct policy *policy, GError **error);

/* Says why records were left out, and returns how many. */
int64_t print_skips(const struct workload *workload);

/* These write to standard error, if that is a terminal. */
void show_progress(int64_t done, int64_t total);
void clear_progress(void);

#endif
