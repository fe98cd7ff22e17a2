/* SPDX-License-Identifier: GPL-2.0-or-later */

/* What the search for one part and the placing of a whole request share. */
#ifndef LANAI_SCHED_PLANNER_PRIVATE_H
#define LANAI_SCHED_PLANNER_PRIVATE_H

#include "sched/bounds.h"
#include "sched/memo.h"
#include "sched/planner.h"

struct planner {
    const struct timeline *timeline;
    const struct machine *machine;
    const struct nodeset *up;
    tick_t now;
    struct bounds *bounds;
    struct memo *memo;
    effort_t effort; /* on the query in hand */
    /* Scratch. */
    struct profile narrowed;
    int32_t *need; /* of one task, on a node of the search's `kind` */
    struct nodeset *usable, *taken;
    struct nodeset *named; /* required by some part */
    struct offer *offers; /* those chosen for earlier parts come first */
    int *parts;
    tick_t *node_due, *block_due; /* when a search next has to look at each */
    bool *block_open;
};

enum goal { GOAL_TEST_NOW, GOAL_PLACE_NOW, GOAL_EARLIEST };

/* The search for one part. */
struct search {
    struct planner *planner;
    const struct query *query;
    const struct want *want;
    struct offer *offers; /* those that hold at `time` */
    tick_t time, latest;
    effort_t patience; /* past it, the search gives up when its offers cannot be arranged */
    bool needs_all_offers; /* so that later parts can be left the nodes that they need */
    bool gave_up;
    int count;
    /* The rest is its own. */
    struct bounds_table *table;
    int64_t tasks, fresh_tasks; /* in them all, and in those whose room comes free just at `time` */
    int required;
    /* `max_nodes` offers hold no more than `level` tasks each, and `above_level` beside. */
    int level;
    int64_t above_level;
    bool was_not_arranged;
    int64_t next_test; /* the count at which to ask again whether they are enough */
    tick_t next_change;
    int kind; /* of node */
};

/* Leaves in `time` the part's first possible time, or one before which there is none. */
bool search_part(struct search *search, enum goal goal);
/* The node's offer for a start just at `time`. */
bool search_node(struct search *search, int node, struct offer *offer);

#endif
