/* SPDX-License-Identifier: GPL-2.0-or-later */

/* A policy laid over a cluster: which lines apply to each node and credential, and which
 * partition each node is in. Immutable once built. */
#ifndef LANAI_PARTITIONS_LAYOUT_H
#define LANAI_PARTITIONS_LAYOUT_H

#include "model/cluster.h"
#include "partitions/pattern.h"

struct laid_node {
    GPtrArray *settings; /* from every NODECFG line that takes it */
    char **features; /* the host's and the policy's */
    amount_t *capacity;
    int partition;
    const struct setting *placed_by; /* null in the DEFAULT partition */
    double speed, proc_speed;
};

struct partition {
    char *name;
    struct nodeset *nodes;
};

struct layout {
    struct policy *policy;
    struct cluster *cluster;
    struct laid_node *nodes;
    int n_partitions; /* the first is DEFAULT, and may be empty */
    struct partition *partitions;
    GArray *licences; /* the host's, LICENSECFG's, and the GRES of NODECFG[GLOBAL] */
    int64_t total_procs, total_memory, total_swap, total_disk;
    GPtrArray *patterns[N_SCOPES]; /* policy->patterns, compiled */
};

struct layout *layout_create(const struct policy *policy, const struct cluster *cluster);
struct layout *layout_ref(const struct layout *layout);
void layout_unref(struct layout *layout);
typedef struct layout layout_t;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(layout_t, layout_unref)

/* The settings for a name: DEFAULT's, then each pattern's, then its own. The caller frees the
 * array. */
GPtrArray *layout_settings(const struct layout *layout, enum scope scope, const char *name);
/* A partition's own setting, or else the global one. */
const struct setting *layout_partition_setting(const struct layout *layout, int partition,
                                               enum key key);
int layout_find_partition(const struct layout *layout, const char *name);

struct nodeset *layout_match(const struct layout *layout, const struct pattern *pattern);
/* The nodes that satisfy features joined by "&" and "|", read from left to right as Slurm does. */
struct nodeset *layout_match_features(const struct layout *layout, const char *expression);
/* Drops from `nodes` those that lack any feature in the list. */
void layout_require_features(const struct layout *layout, const struct setting *features,
                             struct nodeset *nodes);

#endif
