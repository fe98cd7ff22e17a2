/* SPDX-License-Identifier: GPL-2.0-or-later */

/* Lower bounds on when each node has room, so that a search reads few nodes' steps.
 * They are learned as searches go, and a node's stay true for as long as bookings are only added to
 * it. */
#ifndef LANAI_SCHED_BOUNDS_H
#define LANAI_SCHED_BOUNDS_H

#include "sched/shape.h"
#include "sched/timeline.h"

struct bounds;

/* The bounds for one size and one length of job. */
struct bounds_table;

struct bounds *bounds_create(const struct timeline *timeline);
void bounds_destroy(struct bounds *bounds);
void bounds_forget(struct bounds *bounds);
/* Something has been given back to these nodes. */
void bounds_loosen(struct bounds *bounds, const struct nodeset *nodes);

struct bounds_table *bounds_table(struct bounds *bounds, const struct shape *shape,
                                  tick_t duration);

/* For a job that cannot end before `end`: a bound for each block, and for each node of a block. */
void bounds_of_blocks(const struct bounds *bounds, const struct bounds_table *table, tick_t end,
                      tick_t *blocks);
void bounds_of_nodes(const struct bounds_table *table, int block, tick_t end, tick_t *nodes);

/* Reads the node's steps, if they have changed since it last did. Returns whether they had. */
bool bounds_learn(const struct bounds *bounds, const struct bounds_table *table, int node,
                  tick_t now);
tick_t bounds_of_node(const struct bounds_table *table, int node, tick_t end);
/* Tightens a block's bound, after its nodes' bounds have been learned. */
void bounds_sum_up(struct bounds_table *table, int block);
/* A bound that was up to date has proved too low for the shape. */
void bounds_note_miss(struct bounds *bounds, const struct shape *shape);

#endif
