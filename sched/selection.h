/* SPDX-License-Identifier: GPL-2.0-or-later */

/* The victims for one job. */
#ifndef LANAI_SCHED_SELECTION_H
#define LANAI_SCHED_SELECTION_H

#include "sched/victims.h"

/* The search works on the cluster as it will be once all that is on its way out has gone. */
struct court {
    struct victim_search *search;
    struct board *board;
    struct cover *cover;
    GHashTable *kinds;
    GArray *ousters, *admitted;
    struct nodeset *waited;
    const struct nodeset *excluded; /* for the job in hand; may be null */
    GArray *by_host_rank; /* the tenants' indexes, made on first use */
};

struct selection {
    GArray *victims;
    struct booking *booking; /* null: they are not enough */
    double loss;
    /* In a hurry, the booking stays. */
    const struct domain *domain;
    int *places; /* by node: its index in the booking, plus one */
};

void court_lift(struct court *court, const struct contender *tenant, enum eviction_mode mode,
                bool lifted);
void court_lift_all(struct court *court, const GArray *victims, bool lifted);
bool court_is_in_a_hurry(const struct court *court, const struct option *option);
/* For a holder, only on the nodes of its hold. */
struct booking *court_place(struct court *court, const struct option *option,
                            const struct contender *holder);
bool court_lacks_licence(const struct court *court, const struct option *option, int index);
bool could_help(const struct turn *turn, const struct contender *tenant);
void selection_clear(struct selection *selection);
/* The newest lose least for each processor, but a small older job can lose less in all. */
struct selection select_victims(struct court *court, struct plea *plea);

#endif
