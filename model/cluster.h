/* SPDX-License-Identifier: GPL-2.0-or-later */

/* The machine as its host describes it. Immutable once built; what changes often is node_status. */
#ifndef LANAI_MODEL_CLUSTER_H
#define LANAI_MODEL_CLUSTER_H

#include "model/nodeset.h"
#include "model/policy.h"

/* Generic resources, such as GPUs, follow these two. */
enum { RESOURCE_PROCS, RESOURCE_MEMORY, RESOURCE_FIRST_GENERIC };

struct node {
    char *name;
    char **features;
    char *host_name; /* where that differs from its name; else null */
    amount_t *capacity; /* by resource */
    int grain; /* processors are handed out in multiples of this: a core's threads */
    int64_t swap, disk; /* megabytes; they weigh in priority but are not booked */
    uint32_t weight; /* lighter nodes are used first */
    int extra_jobs; /* the most that any class lets onto a processor, beside the first */
    int *switches; /* above it, by level from the leaf up; null where there are none */
};

enum node_state {
    NODE_UP,
    NODE_SETTLING, /* takes no job this instant, as while an epilog runs */
    NODE_DOWN,
};

struct node_status {
    enum node_state state;
    double load;
    bool is_asleep; /* it is powered up for a job, so others are used first */
    bool is_drained; /* it is down because an admin has closed it */
    bool is_draining; /* it is down for new jobs, but those that it has can go on */
};

/* Caps on running jobs that the host has, but leaves to its scheduler: on all jobs, on each user's,
 * and on each group's. No policy lifts them. One whose number is 0 is not set. */
enum { CAP_ON_ALL, CAP_PER_USER, CAP_PER_GROUP, N_JOB_CAPS };

/* A Slurm partition or a Torque queue. */
struct job_class {
    char *name;
    struct nodeset *nodes;
    int priority;
    int tier; /* see struct request */
    amount_t max_procs_per_node; /* for all its jobs together; 0: no limit */
    seconds_t max_time; /* the host keeps longer jobs out; 0: none */
    bool is_default;
    struct setting job_caps[N_JOB_CAPS];
};

/* A number of licences: all there are, or those that a job needs. */
struct licence {
    char *name;
    amount_t count;
};

/* The count of a licence of which only its server knows how many there are. */
enum { UNCOUNTED_LICENCES = 999999 };

struct cluster {
    int n_nodes, n_resources;
    int n_levels, n_switches;
    struct node *nodes;
    char **resources;
    GArray *classes; /* struct job_class */
    GArray *licences; /* struct licence */
    bool has_priority_weights; /* the host has a priority formula of its own */
    bool preempts; /* it has rules of its own on that; see struct host_rights */
    bool is_pool; /* its one node stands for many, so rules on sharing a node do not apply */
    bool is_real; /* a policy can lower its capacities, but not raise them */
    seconds_t max_overrun; /* stands for JOBMAXOVERRUN where that is not written; 0: none */
    struct setting job_caps[N_JOB_CAPS];
    GHashTable *node_by_name;
};

/* `generic` names the generic resources; it may be null. */
struct cluster *cluster_create(int n_nodes, const char *const *generic);
/* Names a node and returns it for the caller to fill in. */
struct node *cluster_define_node(struct cluster *cluster, int index, const char *name,
                                 const char *features);
/* Takes over `nodes`. `job_factor` is Slurm's PriorityJobFactor, whose default of 1 gives no
 * priority. */
struct job_class *cluster_add_class(struct cluster *cluster, const char *name,
                                    struct nodeset *nodes, int job_factor, int tier);
struct cluster *cluster_ref(const struct cluster *cluster);
void cluster_unref(struct cluster *cluster);
typedef struct cluster cluster_t;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(cluster_t, cluster_unref)

/* These return -1 or null for an unknown name. */
int cluster_find_node(const struct cluster *cluster, const char *name);
int cluster_find_resource(const struct cluster *cluster, const char *name);
const struct job_class *cluster_find_class(const struct cluster *cluster, const char *name);

bool cluster_caps_jobs(const struct cluster *cluster);

GArray *licences_create(void);
void licences_add(GArray *licences, const char *name, amount_t count);
int licences_find(const GArray *licences, const char *name);

#endif
