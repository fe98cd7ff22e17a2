/* SPDX-License-Identifier: GPL-2.0-or-later */

/* Maui's formula: a weighted sum of components, each a weighted sum of factors. */
#ifndef LANAI_SCHED_PRIORITY_H
#define LANAI_SCHED_PRIORITY_H

#include "sched/usage.h"

struct formula {
    bool from_host;
    bool allows_negative, rejects_negative;
    bool needs_usage;
    bool keeps_order; /* time alone never changes the order of two jobs */
    double xfactor_min_limit;
    double component_weights[N_COMPONENTS], component_caps[N_COMPONENTS];
    double weights[N_FACTORS], caps[N_FACTORS];
    int n_factors; /* those that have any weight */
    enum factor factors[N_FACTORS];
};

/* What each part adds to a priority. */
struct breakdown {
    double components[N_COMPONENTS];
    double factors[N_FACTORS];
};

void formula_init(struct formula *formula, const struct site *site);
enum component component_of(enum factor factor);

/* `breakdown` may be null. */
double priority_of(const struct formula *formula, const struct turn *turn,
                   const struct usage *usage, seconds_t now, struct breakdown *breakdown);
double expansion_factor(const struct turn *turn, seconds_t now, double min_limit);

void turn_init(struct turn *turn, struct contender *contender, const struct option *option);
/* Quick when the queue is nearly in order already. Returns whether any turn moved. */
bool queue_sort(struct turn *turns, int count);
/* The same, where the first `sorted` are in order already. */
void queue_merge(struct turn *turns, int sorted, int count);

#endif
