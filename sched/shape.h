/* SPDX-License-Identifier: GPL-2.0-or-later */

/* What one part of a request takes on a node, and where it may lie: everything about it but its
 * number of tasks and its length. Jobs with the same shape share what the planner learns. */
#ifndef LANAI_SCHED_SHAPE_H
#define LANAI_SCHED_SHAPE_H

#include "model/job.h"
#include "sched/machine.h"

struct shape_rules {
    const struct nodeset *nodes, *required;
    int min_nodes, max_nodes;
    int max_tasks_per_node; /* 1 where every node gets the same: a "task" is then a node's share */
    amount_t min_procs, memory_per_proc;
    const struct quorum *quorums;
    struct sharing sharing; /* only so that jobs that share differently have different shapes */
    int max_leaves;
    bool contiguous, whole_nodes, all_memory;
    bool keeps_nodes; /* the policy keeps other jobs off the rest of its nodes */
};

struct shape {
    int id; /* counts from 0 */
    int family; /* the id of the same shape without its `memory` */
    amount_t memory; /* that it needs on a node, however many tasks it has there */
    struct shape_rules rules;
    int tasks_folded; /* how many of the request's tasks make one of the shape's; 0 if uneven */
    bool may_grow;
    bool sees_only_empty_nodes; /* its outlook sees to keeps_nodes, before it applies its caps */
    int n_required;
    int most_tasks_on_a_node;
    int64_t capacity; /* the most tasks that the empty machine holds */
    amount_t least_procs; /* on any one node */
    const struct shape *bare; /* the same, for a job that no reservation or node rule hinders */
    int32_t *per_task, *per_node; /* in the layout of a step */
};

struct want {
    const struct shape *shape;
    int tasks;
    int most_tasks; /* more than `tasks` for a job that grows into what is free */
};

/* What a node can give a shape, for any start in [from, until]. */
struct offer {
    int node, tasks;
    tick_t from, until;
    tick_t since; /* when the room came free */
    /* Preference, most significant first. */
    bool required;
    bool pinned; /* see arrangement.h */
    int affinity;
    double score;
    int order; /* the last tie-break; lower goes first */
};

/* What the tasks are given. */
void shape_amounts(const struct shape *shape, const struct machine *machine, int node, int tasks,
                   int32_t *amounts);
/* What must be free for them. */
void shape_need(const struct shape *shape, const struct machine *machine, int node, int tasks,
                int32_t *need);
int shape_tasks_within(const struct shape *shape, const struct machine *machine, int node,
                       const int32_t *free);

/* The node's first offer for a start at or after `from`; with `exactly`, only at `from`.
 * `need` is that of one task. */
bool shape_offer(const struct shape *shape, const struct machine *machine, int node,
                 const int32_t *need, const struct profile *profile, tick_t from, tick_t duration,
                 bool exactly, struct offer *offer);

/* The most tasks that the empty nodes in `among` hold together. */
int64_t shape_capacity(const struct shape *shape, const struct machine *machine,
                       const struct nodeset *among);

#endif
