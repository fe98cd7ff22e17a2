/* SPDX-License-Identifier: GPL-2.0-or-later */

/* Which waiting jobs may reserve, and where they do. */
#ifndef LANAI_SCHED_RESERVING_H
#define LANAI_SCHED_RESERVING_H

#include "sched/pass_private.h"

/* The turns of one job that stand next to each other in the queue. */
struct visit {
    struct turn *first, *end;
};

#define DOMAINS_FOREACH(option, each) \
    for (const struct domain *(each) = (option)->placement->domains; \
         (each) < (option)->placement->domains + (option)->placement->n_domains; (each)++)

bool reserves_always(const struct turn *turn);
/* RESERVEALWAYS is bounded only by a bucket that names the job's QOS. */
int reservation_depth(const struct turn *turn, const struct domain *domain);
bool may_reserve_in(const struct pass *pass, const struct turn *turn, const struct domain *domain);
/* Reservations count towards limits, so that nodes are not kept for jobs that could not all start.
 */
bool may_reserve(const struct pass *pass, const struct turn *turn);
/* It counts once on each node, however many of its domains have that. */
void count_reservation(struct pass *pass, const struct turn *turn);
/* A job that may not be backfilled starts no sooner than those ahead of it on its nodes. */
seconds_t start_not_before(const struct pass *pass, const struct turn *turn);
struct decision *decide_place(struct pass *pass, enum outcome outcome, struct turn *turn,
                              struct booking *booking);
/* Returns the start of the reservation, or 0 if there is none. */
seconds_t search_reservation(struct pass *pass, struct visit visit, seconds_t earliest);
bool reserve_in_turn(struct pass *pass, struct visit visit);

#endif
