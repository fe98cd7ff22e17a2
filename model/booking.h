/* SPDX-License-Identifier: GPL-2.0-or-later */

/* Resources on named nodes for a span of time: what a running job has, or a waiting one will get.
 */
#ifndef LANAI_MODEL_BOOKING_H
#define LANAI_MODEL_BOOKING_H

#include "model/cluster.h"

struct booking {
    seconds_t start, end;
    int *parts; /* for each node, the part of the request that it serves */
    amount_t *amounts; /* n_resources for each node */
    gatomicrefcount references;
    int request; /* which of the job's requests it serves */
    int n_nodes;
    uint16_t n_resources;
    bool whole_nodes; /* no other job may use what is left of them */
    int nodes[];
};

struct booking *booking_create(int n_nodes, int n_resources);
struct booking *booking_copy(const struct booking *booking);
/* A copy that has only this resource, or all but this one. */
struct booking *booking_with_only(const struct booking *booking, int resource, bool keeps_it);
struct booking *booking_ref(const struct booking *booking);
void booking_unref(struct booking *booking);
typedef struct booking booking_t;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(booking_t, booking_unref)

static inline amount_t *booking_amounts(const struct booking *booking, int position)
{
    return booking->amounts + (size_t)position * booking->n_resources;
}

int64_t booking_total(const struct booking *booking, int resource);
bool booking_equal(const struct booking *first, const struct booking *second);
/* Does `inner` take no more, on any node, than `outer`, and end at most `slack` later? */
bool booking_covers(const struct booking *outer, const struct booking *inner, seconds_t slack);

#endif
