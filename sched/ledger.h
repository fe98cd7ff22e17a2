/* SPDX-License-Identifier: GPL-2.0-or-later */

/* Fairshare usage, by credential and window. */
#ifndef LANAI_SCHED_LEDGER_H
#define LANAI_SCHED_LEDGER_H

#include "model/policy.h"

struct usage_account {
    enum scope scope; /* SCOPE_SYSTEM has everyone's */
    char *name;
    double *windows; /* the current one first */
    double earlier; /* the others, decayed and summed */
};

struct ledger {
    seconds_t interval;
    int depth;
    double decay;
    seconds_t window_start; /* of the current one */
    GPtrArray *accounts;
    GHashTable *by_name[N_CREDENTIALS];
    struct usage_account *total;
};

struct ledger *ledger_create(seconds_t interval, int depth, double decay, seconds_t now);
struct ledger *ledger_copy(const struct ledger *ledger);
void ledger_destroy(struct ledger *ledger);

/* Usage is kept; where the windows differ it is spread evenly over the new ones. */
void ledger_reshape(struct ledger *ledger, seconds_t interval, int depth, double decay);
void ledger_advance(struct ledger *ledger, seconds_t now);
/* After a step back of the clock: the present window becomes that of `now`. */
void ledger_rewind(struct ledger *ledger, seconds_t now);

/* Made on first use. It lives as long as the ledger. */
struct usage_account *ledger_account(struct ledger *ledger, enum scope scope, const char *name);
void ledger_charge(const struct ledger *ledger, struct usage_account *account, seconds_t from,
                   seconds_t to, double rate);
/* A window past the ledger's depth is left out. */
void ledger_set(const struct ledger *ledger, struct usage_account *account, int window,
                double usage);
/* Each window keeps the larger of the two amounts, so that merging twice counts nothing twice. */
void ledger_merge(struct ledger *ledger, struct ledger *other);

static inline double account_usage(const struct usage_account *account)
{
    return account->windows[0] + account->earlier;
}

/* The account's part of all usage, in percent. */
double ledger_percent(const struct ledger *ledger, const struct usage_account *account);

#endif
