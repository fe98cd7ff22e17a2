/* SPDX-License-Identifier: GPL-2.0-or-later */

/* Rules on a set of nodes as a whole: how many have a feature, and how near each other they lie. */
#ifndef LANAI_SCHED_ARRANGEMENT_H
#define LANAI_SCHED_ARRANGEMENT_H

#include "sched/budget.h"
#include "sched/offers.h"

static inline bool shape_is_arranged(const struct shape *shape)
{
    return shape->rules.quorums || shape->rules.contiguous || shape->rules.max_leaves;
}

/* Moves to the front the offers to choose from, and pins those that must be chosen. Returns how
 * many it moved; 0 if no set of the offers meets the rules. */
int offers_arrange(const struct want *want, const struct machine *machine, struct offer *offers,
                   int count);

/* About what that takes. */
effort_t arrangement_effort(const struct shape *shape, int count);

/* Scores the offers so that the job lies under the lowest switch that can hold it. */
void offers_prefer_near(const struct want *want, const struct cluster *cluster,
                        struct offer *offers, int count);

#endif
