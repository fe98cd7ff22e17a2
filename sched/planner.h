/* SPDX-License-Identifier: GPL-2.0-or-later */

/* Finds where and when a request fits on a timeline. It books nothing.
 *
 * For a request of one part, the time is the earliest there is. Parts take different nodes, in
 * order; where they compete for the same ones, a start can come out later than need be. A long
 * search for several parts, or for nodes that must be arranged, can also pass over a gap. */
#ifndef LANAI_SCHED_PLANNER_H
#define LANAI_SCHED_PLANNER_H

#include "sched/budget.h"
#include "sched/shape.h"
#include "sched/timeline.h"

/* How one job sees the nodes. Any member may be null. */
struct outlook {
    const struct nodeset *narrowed; /* where it can use less than is free */
    void (*narrow)(void *context, int part, int node, struct profile *profile);
    /* Quick: once narrowed, the node has no room for a start from `from` until this. */
    tick_t (*opens_at)(void *context, int part, int node, tick_t from, tick_t duration);
    /* Sets the preference of each offer. */
    void (*rank)(void *context, const struct want *want, struct offer *offers, int count,
                 tick_t start);
    void *context;
};

struct query {
    int n_wants;
    const struct want *wants;
    struct licence_needs licences;
    tick_t duration;
    const struct nodeset *only, *excluded; /* either may be null */
    struct outlook outlook;
    struct purse purse; /* it can cut short a rough search, or one for several parts */
    bool success_is_free; /* there are only so many real starts */
};

/* The starts that are of interest. Any member may be 0. */
struct start_range {
    tick_t earliest, latest;
    tick_t former; /* the job's last: it is never passed over, so a reservation does not slip */
};

struct planner;

struct planner *planner_create(const struct timeline *timeline);
void planner_destroy(struct planner *planner);

/* Call it whenever anything has been given back to the timeline. `up` is borrowed. */
void planner_restart(struct planner *planner, tick_t now, const struct nodeset *up);
/* Frees most of what it has learned. */
void planner_shrink(struct planner *planner);
/* Time has passed, and nothing has been given back. */
void planner_advance(struct planner *planner, tick_t now);

bool planner_fits_now(struct planner *planner, const struct query *query);
/* Every node on which a task of the first part could start now. */
struct nodeset *planner_nodes_with_room(struct planner *planner, const struct query *query);
/* Has that node of a booking that was made for the query, to start now, still got room for it? */
bool planner_still_has_room(struct planner *planner, const struct query *query,
                            const struct booking *booking, int index);
/* These return null where there is no room. */
struct booking *planner_place_now(struct planner *planner, const struct query *query);
struct booking *planner_place_earliest(struct planner *planner, const struct query *query,
                                       struct start_range range);

#endif
