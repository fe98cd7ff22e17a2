/* SPDX-License-Identifier: GPL-2.0-or-later */

/* What a licence server says, and what that leaves for the cluster. */
#ifndef LANAI_MODEL_LICENCE_H
#define LANAI_MODEL_LICENCE_H

#include "model/units.h"

struct checkout {
    char *user, *host;
    amount_t count;
};

struct licence_reading {
    char *name; /* null: it stands for every licence that a script may report */
    seconds_t time;
    char *problem; /* if not null, there are no counts */
    amount_t issued, in_use;
    GArray *checkouts; /* struct checkout; null where the source does not list them */
};

/* Adds one to an array from licence_readings_create, and returns it. */
struct licence_reading *licence_readings_add(GPtrArray *readings, const char *name, seconds_t time);
GPtrArray *licence_readings_create(void);
GArray *checkouts_create(void);

struct licence_state {
    amount_t issued, outside;
    amount_t withheld; /* of the cluster's count, what it cannot have */
    amount_t lagging; /* shown as out, to jobs that have ended since the reading */
    seconds_t read_at; /* 0: it is not polled, or has no counts */
    char *problem;
};

GArray *licence_states_create(guint count);

#endif
