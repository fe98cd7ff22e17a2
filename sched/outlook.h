/* SPDX-License-Identifier: GPL-2.0-or-later */

/* What one job may use of a node's free resources: reservations, load and rules on sharing. */
#ifndef LANAI_SCHED_OUTLOOK_H
#define LANAI_SCHED_OUTLOOK_H

#include "sched/profile.h"

/* `context` is a struct attempt. */
void outlook_narrow(void *context, int part, int node, struct profile *profile);
tick_t outlook_opens_at(void *context, int part, int node, tick_t from, tick_t duration);

#endif
