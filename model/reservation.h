/* SPDX-License-Identifier: GPL-2.0-or-later */

/* Nodes set aside for a span of time, for the jobs that an access list admits. Immutable once
 * shared. */
#ifndef LANAI_MODEL_RESERVATION_H
#define LANAI_MODEL_RESERVATION_H

#include "model/cluster.h"
#include "model/policy.h"

/* What a reservation holds of one node. Nodes go by name, so that it outlives a change of cluster.
 */
struct share {
    char *node;
    amount_t procs; /* 0: the whole node */
    amount_t memory;
};

enum reservation_origin { ORIGIN_STANDING, ORIGIN_ADMIN, ORIGIN_HOST };

struct reservation {
    char *id; /* unique: "debug.3" */
    char *name; /* what jobs bind to: "debug" */
    enum reservation_origin origin;
    seconds_t start, end;
    GArray *shares; /* struct share */
    unsigned flags; /* enum reservation_flag */
    /* Its access list. The host's own have none: they admit the jobs that name them. */
    const struct record *definition;
    struct policy *owner; /* keeps the definition alive */
    guint fingerprint; /* of the definition that its nodes were chosen for */
    /* These only for the host's own. */
    seconds_t lends_for; /* jobs that give way within this time may use it; 0: none may */
    bool is_maintenance; /* only the jobs of another such may cross it */
    GArray *licences;
    bool overlaps; /* its jobs may also cross other reservations */
    bool confines; /* its jobs stay inside its nodes and times */
};

struct reservation *reservation_create(const char *id, const char *name,
                                       enum reservation_origin origin);
/* Gives it the access list and flags of an SRCFG or RSVPROFILE record. */
void reservation_define(struct reservation *reservation, const struct policy *owner,
                        const struct record *definition);
void reservation_add_share(struct reservation *reservation, const char *node, amount_t procs,
                           amount_t memory);
struct reservation *reservation_ref(const struct reservation *reservation);
void reservation_unref(struct reservation *reservation);
typedef struct reservation reservation_t;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(reservation_t, reservation_unref)

/* An array that owns its reservations. */
GPtrArray *reservations_create(void);
bool reservation_answers_to(const struct reservation *reservation, const char *name);

#endif
