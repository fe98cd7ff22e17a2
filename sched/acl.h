/* SPDX-License-Identifier: GPL-2.0-or-later */

/* What each reservation allows a job. */
#ifndef LANAI_SCHED_ACL_H
#define LANAI_SCHED_ACL_H

#include "sched/identity.h"

struct grant {
    tick_t overlap; /* how long the job may overlap it: 0, some seconds, or TICK_NEVER */
    int16_t affinity;
    int16_t binds; /* the job runs only inside this, or another that binds it */
};

/* Jobs to which every reservation allows the same share one. */
struct access {
    bool bound;
    bool has_own_licences; /* its licences come out of a host's reservation */
    const struct nodeset *nodes; /* those that reservations do not close to it for good */
    const struct reservation *closer; /* one that does close some */
    struct grant grants[]; /* by fence */
};

struct option;

/* The option has its identity, affiliation and duration. `name` is the reservation that the job
 * asks for, or null. */
const struct access *access_of(struct site *site, const struct option *option, const char *name);

#endif
