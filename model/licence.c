/* SPDX-License-Identifier: GPL-2.0-or-later */

#include "model/licence.h"

static void free_reading(void *data)
{
    struct licence_reading *reading = data;
    g_free(reading->name);
    g_free(reading->problem);
    g_clear_pointer(&reading->checkouts, g_array_unref);
    g_free(reading);
}

GPtrArray *licence_readings_create(void)
{
    return g_ptr_array_new_with_free_func(free_reading);
}

struct licence_reading *licence_readings_add(GPtrArray *readings, const char *name, seconds_t time)
{
    struct licence_reading *reading =
        g_memdup2(&(struct licence_reading){g_strdup(name), time}, sizeof *reading);
    g_ptr_array_add(readings, reading);
    return reading;
}

static void clear_checkout(void *data)
{
    struct checkout *checkout = data;
    g_free(checkout->user);
    g_free(checkout->host);
}

GArray *checkouts_create(void)
{
    GArray *checkouts = g_array_new(false, false, sizeof(struct checkout));
    g_array_set_clear_func(checkouts, clear_checkout);
    return checkouts;
}

static void clear_state(void *data)
{
    g_free(((struct licence_state *)data)->problem);
}

GArray *licence_states_create(guint count)
{
    GArray *states = g_array_new(false, true, sizeof(struct licence_state));
    g_array_set_clear_func(states, clear_state);
    return g_array_set_size(states, count);
}
