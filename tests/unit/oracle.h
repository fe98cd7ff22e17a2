/* SPDX-License-Identifier: GPL-2.0-or-later */

/* A brute-force planner that shares no code with the real one. */
#ifndef LANAI_TESTS_UNIT_ORACLE_H
#define LANAI_TESTS_UNIT_ORACLE_H

#include "model/job.h"

struct oracle;

/* `up` is borrowed. */
struct oracle *oracle_create(const struct cluster *cluster, const struct nodeset *up);
void oracle_destroy(struct oracle *oracle);
typedef struct oracle oracle_t;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(oracle_t, oracle_destroy)

void oracle_book(struct oracle *oracle, const struct job *job, const struct booking *booking);
void oracle_unbook(struct oracle *oracle, uint64_t key);

/* The first time from `now` on at which the job fits around what is booked, or NEVER. */
seconds_t oracle_earliest(const struct oracle *oracle, const struct job *job, seconds_t now);
/* Do its nodes have what it takes of them? */
bool oracle_has_room(const struct oracle *oracle, const struct booking *booking);
/* null if the booking is what the job asked for and overbooks nothing; else what is wrong. */
const char *oracle_objection(const struct oracle *oracle, const struct job *job,
                             const struct booking *booking);

#endif
