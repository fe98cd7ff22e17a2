/* SPDX-License-Identifier: GPL-2.0-or-later */

/* Torque's server, queues and nodes as a cluster. Torque lists no licences and no generic resources
 * but GPUs and MICs, so the policy gives those. */
#ifndef LANAI_PLUGIN_TORQUE_INVENTORY_H
#define LANAI_PLUGIN_TORQUE_INVENTORY_H

#include "partitions/layout.h"
#include "plugin/torque/listing.h"

/* What the server hands out by number, beside processors. */
enum { N_DEVICES = 2 };
extern const struct device {
    const char *resource; /* Lanai's name */
    const char *word; /* of a node's attribute, and in a request */
    const char *given; /* the attribute of a job that lists those it has */
} devices[N_DEVICES];

struct inventory_sources {
    const struct listed *server;
    const struct listing *queues, *nodes;
    const struct policy *policy;
    GHashTable *reports; /* see inventory_note_reports */
    GHashTable *script_licences; /* names that only a licence script can vouch for */
};

struct inventory {
    struct cluster *cluster;
    struct layout *layout;
    int device_resources[N_DEVICES]; /* -1 where no node of Torque's has any */
    GHashTable *closed_queues; /* a name, to why its jobs do not start */
    GHashTable *short_names; /* of nodes, to their index */
    GHashTable *traits; /* "arch=x86_64" or "opsys=linux", to a set of nodes */
    char **site_resources; /* the server's extra_resc, which ask nothing of a scheduler */
};

/* A node that is down, or has yet to report to a restarted server, has no status. `reports` maps
 * each node's name to the lasting part of its latest one. */
void inventory_note_reports(GHashTable *reports, const struct listing *nodes);
/* Of all that an inventory is made from, but the policy. */
uint64_t inventory_digest(const struct inventory_sources *sources);
struct inventory *inventory_create(const struct inventory_sources *sources);
void inventory_destroy(struct inventory *inventory);

/* By its whole name or its short one; -1 if there is none. */
int inventory_find_node(const struct inventory *inventory, const char *name);
struct node_status node_status_of(const struct listed *node);
/* Whether its mom is heard from, and whether that says it has the job. */
bool node_reports(const struct listed *node);
bool node_reports_job(const struct listed *node, const char *job);
/* The whole ids of the jobs that have its processors. The caller frees them. */
char **node_occupants(const struct listed *node);

#endif
