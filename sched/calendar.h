/* SPDX-License-Identifier: GPL-2.0-or-later */

/* Standing and admin reservations: when each falls, and on which nodes. */
#ifndef LANAI_SCHED_CALENDAR_H
#define LANAI_SCHED_CALENDAR_H

#include "model/reservation.h"
#include "partitions/layout.h"

/* What the choice of nodes goes by. */
struct ground {
    const struct layout *layout;
    const struct nodeset *up;
    const seconds_t *busy_until; /* by node */
    const GPtrArray *others; /* reservations that are there already */
};

/* Gives a reservation that has its definition and times its shares. With TIMEFLEX, an admin's
 * moves to when its nodes are free. Returns false if it got less than it asked for. */
bool reservation_place(struct reservation *reservation, const struct ground *ground);

struct calendar_inputs {
    struct ground ground;
    GTimeZone *zone;
    seconds_t now;
    const GPtrArray *previous; /* those that counted tasks keep their nodes */
    GHashTable *spent; /* ids of SINGLEUSE reservations that have been used */
    int least_periods; /* to unfold, whatever each one's DEPTH */
};

/* Every period of every SRCFG that planning should see. `next_change` is when to ask again. */
GPtrArray *calendar_unfold(const struct calendar_inputs *inputs, seconds_t *next_change);

#endif
