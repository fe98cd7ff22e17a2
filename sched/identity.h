/* SPDX-License-Identifier: GPL-2.0-or-later */

/* Who a job is to the policy: its credentials, and all that follows from them alone. */
#ifndef LANAI_SCHED_IDENTITY_H
#define LANAI_SCHED_IDENTITY_H

#include "model/job.h"
#include "model/reason.h"
#include "sched/site.h"

struct credential {
    enum scope scope;
    char *name;
    GPtrArray *settings;
    double priority;
    const struct setting *target, *cap;
    struct usage_account *account; /* null while fairshare is off */
};

/* A tally counts the jobs of one credential, or those that two credentials have in common. */
struct limit {
    const struct setting *setting;
    const struct credential *credential;
    enum stage stage;
    int tally;
    int slot; /* an enum measure; from MEASURE_NAMED on, the resources and then the licences */
};

/* Where an identity's jobs may run. */
struct reach {
    const struct nodeset *nodes;
    const struct setting *default_features;
    const struct setting *denial; /* a line that keeps it out of some partition */
    enum node_access access;
    amount_t max_procs_per_node; /* the host's limit on its class; 0: none */
    bool spans;
    int n_partitions;
    int partitions[]; /* in the order to try them */
};

struct identity {
    const struct credential *credentials[N_CREDENTIALS]; /* the account may be null */
    struct reason refusal;
    unsigned flags; /* enum job_flag */
    unsigned dormant_flags; /* those that only dormant settings give */
    struct source preemptor_line;
    const char *reservation; /* USERESERVED's own */
    const struct reach *reach;
    int bucket; /* -1: none */
    int bucket_depth; /* -1: the partition's */
    bool bucket_names_qos;
    seconds_t default_time_limit, max_overrun;
    double queue_time_weight, xfactor_weight, queue_time_target, xfactor_target;
    double usage_factor;
    const struct branch *branch;
    GArray *limits; /* struct limit */
    GArray *tallies; /* int: those that its jobs count in; the first is its user's */
};

const struct identity *identity_of(struct site *site, const struct submission *submission,
                                   const char *class_name);
bool identity_has(const struct identity *identity, enum scope scope, const char *name);

/* limits.c */
/* Once it has its credentials and flags. */
void identity_gather_limits(struct site *site, struct identity *identity);
/* The slot of a generic resource or licence, or -1. */
int named_slot(const struct site *site, const char *name);
int count_slots(const struct site *site);

#endif
