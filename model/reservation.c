/* SPDX-License-Identifier: GPL-2.0-or-later */

#include "model/reservation.h"

#include <string.h>

static void clear_share(void *data)
{
    g_free(((struct share *)data)->node);
}

struct reservation *reservation_create(const char *id, const char *name,
                                       enum reservation_origin origin)
{
    struct reservation *reservation = g_atomic_rc_box_new0(struct reservation);
    reservation->id = g_strdup(id);
    reservation->name = g_strdup(name);
    reservation->origin = origin;
    reservation->confines = true;
    reservation->shares = g_array_new(false, false, sizeof(struct share));
    g_array_set_clear_func(reservation->shares, clear_share);
    return reservation;
}

void reservation_define(struct reservation *reservation, const struct policy *owner,
                        const struct record *definition)
{
    reservation->owner = policy_ref(owner);
    reservation->definition = definition;
    reservation->flags =
        (unsigned)settings_number(definition->settings, KEY_RESERVATION_FLAGS, 0)
        | (unsigned)settings_number(definition->settings, KEY_RESERVATION_ACCESS, 0);
}

void reservation_add_share(struct reservation *reservation, const char *node, amount_t procs,
                           amount_t memory)
{
    struct share share = {g_strdup(node), procs, memory};
    g_array_append_val(reservation->shares, share);
}

static void clear_reservation(void *data)
{
    struct reservation *reservation = data;
    g_free(reservation->id);
    g_free(reservation->name);
    g_array_unref(reservation->shares);
    g_clear_pointer(&reservation->licences, g_array_unref);
    policy_unref(reservation->owner);
}

struct reservation *reservation_ref(const struct reservation *reservation)
{
    return g_atomic_rc_box_acquire((void *)reservation);
}

void reservation_unref(struct reservation *reservation)
{
    if (reservation)
        g_atomic_rc_box_release_full(reservation, clear_reservation);
}

GPtrArray *reservations_create(void)
{
    return g_ptr_array_new_with_free_func((GDestroyNotify)reservation_unref);
}

bool reservation_answers_to(const struct reservation *reservation, const char *name)
{
    return !strcmp(reservation->id, name) || !strcmp(reservation->name, name);
}
