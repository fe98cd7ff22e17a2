/* SPDX-License-Identifier: GPL-2.0-or-later */

/* A policy, a cluster and its reservations, worked into the form that a pass reads.
 *
 * Its interners grow as jobs arrive, on one thread. What they hand out never changes, so a pass
 * on another thread can use that, and the site's other members, at the same time. */
#ifndef LANAI_SCHED_SITE_H
#define LANAI_SCHED_SITE_H

#include "model/reservation.h"
#include "sched/interner.h"
#include "sched/machine.h"
#include "sched/sharetree.h"

/* The settings that a partition can have of its own. Partitions that agree share one. */
struct rules {
    enum backfill_policy backfill;
    enum backfill_metric metric;
    int backfill_depth, max_schedules, chunk_size;
    seconds_t chunk_duration;
    enum reservation_policy reserving;
    int reservation_depth; /* of the default bucket */
    enum threshold threshold;
    double threshold_value;
    enum node_allocation allocation;
    enum node_access access;
};

/* The nodes that reservation number `fence` holds, and what it holds of one of them. */
struct fence {
    const struct reservation *reservation;
    struct nodeset *nodes;
};

struct fence_post {
    int fence;
    amount_t procs, memory; /* no procs: the whole node */
    seconds_t start, end; /* the reservation's, here so that a search need not read that */
};

struct node_group {
    const struct nodeset *nodes;
    double speed, spread;
};

struct site {
    struct layout *layout;
    const struct policy *policy;
    const struct cluster *cluster;
    struct machine *machine;
    const struct nodeset *all_nodes;

    GPtrArray *distinct_rules;
    const struct rules **rules; /* by partition */
    const struct rules *global_rules;
    int n_buckets; /* the first is the default one */
    GArray *node_groups; /* struct node_group: the node sets of NODESETPOLICY */

    GPtrArray *reservations;
    int n_fences;
    struct fence *fences;
    GArray **posts; /* by node: struct fence_post in order of start, or null */
    struct nodeset *fenced;
    bool fences_ask_about_size; /* of a job */

    struct ledger *ledger; /* borrowed; null while fairshare is off */
    struct share_tree *share_tree;
    struct charter *charter; /* null where nothing is said of job sets, quotas or eviction */
    enum preemption preemption;

    bool has_limits; /* of credentials or of quota groups */
    bool has_credential_limits, has_idle_limits, has_node_limits;
    bool has_node_rules; /* what a job may have of a node depends on whose it is */
    bool watches_load;
    bool tracks_occupants;
    bool orders_starts; /* some jobs may not be backfilled */
    bool reserves_early; /* some jobs reserve before their turn */
    bool predicts; /* some partition has BACKFILLPOLICY PREDICTIVE */
    int64_t procs;

    struct interner *credentials, *tallies, *identities, *reaches, *accesses, *applicants, *shapes,
        *placements, *quorums;
    GHashTable *nodesets;
};

struct site_terms {
    struct ledger *ledger;
    GHashTable *addresses; /* see job_sets_create */
    bool shares_oddly; /* some job does; see submission_shares_oddly */
    enum preemption restraint; /* unless it is unset, it overrides the policy's PREEMPTION */
};

struct site *site_create(const struct layout *layout, const GPtrArray *reservations,
                         struct site_terms terms);
struct site *site_ref(const struct site *site);
void site_unref(struct site *site);

/* The site's own set with these members. */
const struct nodeset *site_nodeset(struct site *site, const struct nodeset *nodes);
/* How much it has interned, which is freed only with the site. */
guint site_size(const struct site *site);

#endif
