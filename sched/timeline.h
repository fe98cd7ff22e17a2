/* SPDX-License-Identifier: GPL-2.0-or-later */

/* What is free on every node, and of every licence, from now on. */
#ifndef LANAI_SCHED_TIMELINE_H
#define LANAI_SCHED_TIMELINE_H

#include "model/booking.h"
#include "sched/machine.h"

struct timeline {
    const struct machine *machine;
    seconds_t origin;
    struct profile *rows; /* the nodes, then the licences */
    struct nodeset *open; /* nodes with a processor free at present */
    struct nodeset
        *loosened; /* nodes to which something has been given back; its planner clears it */
    int64_t free_procs; /* at present, on all nodes */
    bool journaling;
    GArray *journal;
};

struct timeline *timeline_create(const struct machine *machine, seconds_t now);
void timeline_destroy(struct timeline *timeline);

static inline tick_t timeline_tick(const struct timeline *timeline, seconds_t time)
{
    return (tick_t)CLAMP(time - timeline->origin, 0, TICK_NEVER);
}

static inline const struct profile *timeline_licence(const struct timeline *timeline, int index)
{
    return &timeline->rows[timeline->machine->n_nodes + index];
}

/* The processors of a node that no job has at present. */
static inline amount_t timeline_idle_procs(const struct timeline *timeline, int node)
{
    return MAX(timeline->rows[node].steps[LANE_PROCS] - timeline->machine->surplus[node], 0);
}

/* What a job holds and when. Whatever has begun is held from tick 0, so the past leaves no steps.
 */
struct tenancy {
    const struct booking *booking;
    bool whole_nodes;
    struct licence_needs licences;
    tick_t from, to;
    bool is_partial; /* the job itself is counted by another tenancy */
};

/* With `only`, nodes outside it are left as they are. */
void timeline_take(struct timeline *timeline, const struct tenancy *tenancy,
                   const struct nodeset *only);
void timeline_give_back(struct timeline *timeline, const struct tenancy *tenancy);
void timeline_take_node(struct timeline *timeline, int node, tick_t from, tick_t to);

/* Changes made while `journaling` can be undone, back to any mark. */
static inline guint timeline_mark(const struct timeline *timeline)
{
    return timeline->journal->len;
}

void timeline_undo(struct timeline *timeline, guint mark);

#endif
