/* SPDX-License-Identifier: GPL-2.0-or-later */

/* Ordering the nodes' offers, and choosing among them. */
#ifndef LANAI_SCHED_OFFERS_H
#define LANAI_SCHED_OFFERS_H

#include "sched/shape.h"

void offers_sort_by_node(struct offer *offers, int count);
/* Stably, by a small number that `keys` has for each node. */
void offers_sort_by_key(struct offer *offers, int count, const int *keys);

struct quantity {
    int64_t tasks;
    int nodes;
};

typedef int offer_order_t(const struct offer *a, const struct offer *b, const void *context);

/* Moves to the front the best offers that come to `wanted`, with the worst of those last, and then
 * all that are as good. Returns how many it moved. */
int offers_bring_best(struct offer *offers, int count, struct quantity wanted,
                      offer_order_t *compare, const void *context);

/* The most tasks that the offers hold together. Where they are more than the shape may have, those
 * that count are moved to the front, with the smallest last. */
int64_t offers_capacity(const struct shape *shape, struct offer *offers, int count);

/* Moves the best of enough offers to the front, in order of node, and gives each its tasks.
 * Returns how many it chose. */
int offers_choose(const struct want *want, struct offer *offers, int count);

#endif
