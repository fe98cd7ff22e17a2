/* SPDX-License-Identifier: GPL-2.0-or-later */

/* Who is owed what, and who may evict whom: the policy's quota trees, rules and node ranks.
 * Immutable once built, but for its interner. */
#ifndef LANAI_SCHED_CHARTER_H
#define LANAI_SCHED_CHARTER_H

#include "sched/jobset.h"

/* How a rule evicts. */
struct terms {
    char *name; /* "PREEMPTCFG[owners]" */
    struct source source;
    const struct setting *modes, *min_run; /* `min_run` may be null */
    seconds_t grace;
};

struct resource {
    enum quota_resource kind;
    int index; /* of a generic resource or a licence; -1 if the cluster has none such */
};

struct rule {
    struct terms terms;
    const GPtrArray *settings;
    const struct nodeset *nodes;
    int licence; /* the only one that it evicts for; -1: it is not so limited */
};

/* The nodes that have the same RANK, RANKPREEMPT and terms. */
struct ranking {
    struct terms terms;
    const struct setting *ranks, *evicts, *retirement; /* any may be null */
};

struct quota_tree {
    struct resource resource;
    const char *resource_name;
    const struct nodeset *nodes;
    amount_t smallest, largest; /* of its nodes, in processors */
    int root;
    bool reclaims;
};

struct quota_group {
    const char *name; /* null for a root, and for the jobs of an inner group itself */
    int tree, depth;
    int parent, first_child, next_sibling; /* -1: none */
    int leaf; /* where its own jobs count: itself, or else its last child */
    const struct setting *quota, *jobs; /* either may be null */
    struct source source;
    bool takes_surplus, reclaims;
    bool is_contested; /* a group beside it can reclaim what it borrows */
    struct terms terms;
};

struct charter {
    struct job_sets *sets;
    int n_rules, n_rankings, n_trees, n_groups;
    struct rule *rules;
    struct ranking *rankings;
    int *ranking_of; /* by node */
    struct quota_tree *trees;
    struct quota_group *groups; /* parents come first */
    int free_tree; /* the one tree whose reclaims are not counted; two could undo each other */
    struct terms flag_terms, owner_terms, backfill_terms, host_terms;
    bool evicts; /* some line could */
    bool has_mauis_rules;
    struct interner *affiliations;
};

/* Jobs that are alike to the charter share one. */
struct affiliation {
    uint8_t *memberships; /* by job set */
    bool *may_evict, *may_be_evicted; /* by rule */
    double *ranks; /* by ranking */
    int *groups; /* by tree: a leaf */
    bool *is_pinned; /* by tree: some group that reclaims has no mode that takes it */
    bool has_rule, has_rank, has_unknown_rank;
};

/* null for a policy that has none of this. */
struct charter *charter_create(struct site *site, GHashTable *addresses);
void charter_destroy(struct charter *charter);

const struct affiliation *affiliation_of(struct site *site, const struct identity *identity,
                                         const struct submission *submission);
/* The first of the terms' modes that the job can take. */
enum eviction_mode terms_mode_for(const struct terms *terms, bool can_requeue, bool can_suspend);

/* What charter.c and quotatree.c share. */
void charter_plant_trees(struct charter *charter, struct site *site);
struct terms terms_from(const struct policy *policy, const GPtrArray *settings, char *name,
                        struct source source);
const struct nodeset *nodes_named_by(struct site *site, const GPtrArray *settings);
struct resource resource_named_by(const struct site *site, const GPtrArray *settings);

/* Suspension frees only processors. */
static inline bool suspension_frees(struct resource resource)
{
    return resource.kind == QUOTA_PROCS || resource.kind == QUOTA_NODES;
}

#endif
