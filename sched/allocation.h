/* SPDX-License-Identifier: GPL-2.0-or-later */

/* Which of the nodes that have room a job should take: affinity, then NODEALLOCATIONPOLICY. */
#ifndef LANAI_SCHED_ALLOCATION_H
#define LANAI_SCHED_ALLOCATION_H

#include "sched/shape.h"

/* `context` is a struct attempt. */
void allocation_rank(void *context, const struct want *want, struct offer *offers, int count,
                     tick_t start);

#endif
