/* SPDX-License-Identifier: GPL-2.0-or-later */

/* JOBSET: which named sets a job is in. */
#ifndef LANAI_SCHED_JOBSET_H
#define LANAI_SCHED_JOBSET_H

#include "sched/identity.h"

/* A job whose submit host has no address yet may be neither in a set nor out of it. */
enum membership { MEMBER_NO, MEMBER_UNKNOWN, MEMBER_YES };

struct job_sets;

/* `addresses` maps a host's name to its addresses as text. It is borrowed, and may be null. */
struct job_sets *job_sets_create(const struct policy *policy, GHashTable *addresses);
void job_sets_destroy(struct job_sets *sets);

/* Adds to a key all of the submission that any set looks at, beside its credentials. */
void job_sets_add_key(const struct job_sets *sets, const struct submission *submission,
                      struct interner *key);
/* An enum membership for each set. The caller frees it. */
uint8_t *job_sets_match(struct job_sets *sets, const struct identity *identity,
                        const struct submission *submission);
/* The hosts whose addresses a match has lacked. */
GHashTable *job_sets_unresolved(const struct job_sets *sets);

enum membership membership_in(const struct job_sets *sets, const uint8_t *memberships,
                              const char *name);
/* In any of the list's sets, and in none that is marked "!". */
enum membership membership_in_list(const struct job_sets *sets, const uint8_t *memberships,
                                   const struct setting *list);

#endif
