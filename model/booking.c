/* SPDX-License-Identifier: GPL-2.0-or-later */

#include "model/booking.h"

#include <string.h>

static size_t array_bytes(int n_nodes, int n_resources)
{
    return n_nodes * (2 * sizeof(int) + n_resources * sizeof(amount_t));
}

struct booking *booking_create(int n_nodes, int n_resources)
{
    struct booking *booking = g_malloc0(sizeof *booking + array_bytes(n_nodes, n_resources));
    g_atomic_ref_count_init(&booking->references);
    booking->n_nodes = n_nodes;
    booking->n_resources = n_resources;
    booking->parts = booking->nodes + n_nodes;
    booking->amounts = booking->parts + n_nodes;
    return booking;
}

struct booking *booking_copy(const struct booking *booking)
{
    struct booking *copy = booking_create(booking->n_nodes, booking->n_resources);
    copy->start = booking->start;
    copy->end = booking->end;
    copy->request = booking->request;
    copy->whole_nodes = booking->whole_nodes;
    memcpy(copy->nodes, booking->nodes, array_bytes(booking->n_nodes, booking->n_resources));
    return copy;
}

struct booking *booking_with_only(const struct booking *booking, int resource, bool keeps_it)
{
    struct booking *copy = booking_copy(booking);
    for (int i = 0; i < copy->n_nodes; i++)
        for (int each = 0; each < copy->n_resources; each++)
            booking_amounts(copy, i)[each] *= (each == resource) == keeps_it;
    copy->whole_nodes = false;
    return copy;
}

struct booking *booking_ref(const struct booking *booking)
{
    struct booking *shared = (struct booking *)booking;
    if (shared)
        g_atomic_ref_count_inc(&shared->references);
    return shared;
}

void booking_unref(struct booking *booking)
{
    if (booking && g_atomic_ref_count_dec(&booking->references))
        g_free(booking);
}

int64_t booking_total(const struct booking *booking, int resource)
{
    int64_t total = 0;
    for (int i = 0; i < booking->n_nodes; i++)
        total += booking_amounts(booking, i)[resource];
    return total;
}

bool booking_equal(const struct booking *first, const struct booking *second)
{
    return first->start == second->start && first->end == second->end
           && first->request == second->request && first->whole_nodes == second->whole_nodes
           && first->n_nodes == second->n_nodes && first->n_resources == second->n_resources
           && !memcmp(first->nodes, second->nodes, array_bytes(first->n_nodes, first->n_resources));
}

/* Bookings list their nodes in ascending order, part by part. */
bool booking_covers(const struct booking *outer, const struct booking *inner, seconds_t slack)
{
    if (inner->end > outer->end + slack || inner->n_nodes != outer->n_nodes)
        return false;
    for (int i = 0; i < inner->n_nodes; i++) {
        if (inner->nodes[i] != outer->nodes[i])
            return false;
        for (int r = 0; r < inner->n_resources && !outer->whole_nodes; r++)
            if (booking_amounts(inner, i)[r] > booking_amounts(outer, i)[r])
                return false;
    }
    return true;
}
