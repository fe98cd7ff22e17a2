/* SPDX-License-Identifier: GPL-2.0-or-later */

/* Every node's capacity, in the layout of a profile's steps. Immutable once built. */
#ifndef LANAI_SCHED_MACHINE_H
#define LANAI_SCHED_MACHINE_H

#include "partitions/layout.h"
#include "sched/profile.h"

struct machine {
    int n_nodes, n_resources;
    int stride;
    int job_lane; /* counts jobs, where a node has a MAXJOB; else 0 */
    int32_t *capacities;
    int *grains;
    int *kinds; /* by node: the end of its row of neighbours with the same capacity and grain */
    amount_t most_procs; /* on any node */
    bool has_grains; /* of more than one processor */
    int *leaves; /* by node: its leaf switch */
    amount_t *surplus; /* by node: processors that the timeline has beyond the real ones */
    int n_licences;
    amount_t *licences;
};

struct machine *machine_create(const struct layout *layout);
void machine_destroy(struct machine *machine);

static inline const int32_t *machine_capacity(const struct machine *machine, int node)
{
    return machine->capacities + (size_t)node * machine->stride;
}

/* The first member of the set in each row of like nodes. */
#define KINDS_FOREACH(machine, set, node) \
    for (int node = nodeset_next(set, 0); (node) >= 0; \
         (node) = nodeset_next(set, (machine)->kinds[node]))

/* How much of a node's surplus is not for a job that lets this many others share its processors. */
static inline amount_t machine_barred(const struct machine *machine, int node, int extra_jobs)
{
    return (amount_t)MAX(machine->surplus[node]
                             - (int64_t)extra_jobs * machine_capacity(machine, node)[LANE_PROCS],
                         0);
}

/* Licences by their index in the layout. */
struct licence_need {
    int index;
    amount_t count;
};

struct licence_needs {
    int count;
    struct licence_need *each;
};

#endif
