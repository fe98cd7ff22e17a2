/* SPDX-License-Identifier: GPL-2.0-or-later */

/* A job as a site sees it. Immutable once built, and valid for as long as that site. */
#ifndef LANAI_SCHED_CLAIM_H
#define LANAI_SCHED_CLAIM_H

#include "sched/charter.h"
#include "sched/placement.h"

/* One of the job's requests. */
struct option {
    const struct claim *claim;
    const struct request *request;
    const struct identity *identity;
    const struct affiliation *affiliation; /* null where the site has no charter */
    const struct access *access;
    const struct placement *placement; /* null unless the job waits */
    const struct reason *refusal; /* why it can never start under this site, or null */
    seconds_t duration, least_duration;
    int64_t procs, nodes; /* the least that it takes, or what it has */
    double pe;
    struct licence_needs licences;
    bool keeps_nodes, shuns_others;
    double *measures; /* by slot; null where there are no limits */
    double *charges; /* by quota tree: the least that it takes, or what it has */
};

struct claim {
    struct job *job;
    struct site *site;
    struct booking
        *holding; /* once started: its allocation, less its processors while it is suspended */
    double charge_rate; /* fairshare usage per second, once started */
    struct claim **components; /* by part, where its submission has such; else null */
    gatomicrefcount references;
    int n_options : 31; /* one, once started */
    bool is_costly : 1; /* its searches can be long or many; see budget.h */
    struct option options[];
};

/* Whose rules one part follows. */
static inline const struct option *option_of_part(const struct option *option, int part)
{
    return option->claim->components ? option->claim->components[part]->options : option;
}

/* A job that has a deadline and no shorter limit runs until the deadline. */
static inline seconds_t option_cut_to_deadline(const struct option *option, seconds_t duration,
                                               seconds_t start)
{
    seconds_t deadline = option->request->deadline;
    return deadline ? MIN(duration, MAX((deadline - start) / MINUTE, 1) * MINUTE) : duration;
}

static inline amount_t option_licences(const struct option *option, int index)
{
    for (int i = 0; i < option->licences.count; i++)
        if (option->licences.each[i].index == index)
            return option->licences.each[i].count;
    return 0;
}

/* A class's limits bind each component that is in it, and not their sum. */
static inline bool option_is_under(const struct option *option, const struct limit *limit)
{
    return !option->claim->components
           || (limit->credential->scope != SCOPE_CLASS && limit->setting->per != SCOPE_CLASS);
}

struct claim *claim_create(struct site *site, const struct job *job);
struct claim *claim_ref(const struct claim *claim);
void claim_unref(struct claim *claim);

/* The sets of nodes in any one of which the policy lets the job lie as its host sees fit. */
GPtrArray *option_regions(const struct option *option);

/* What the request would be charged for each second. */
double option_charge_rate(const struct option *option);

#endif
