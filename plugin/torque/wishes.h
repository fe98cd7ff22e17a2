/* SPDX-License-Identifier: GPL-2.0-or-later */

/* What a user asked for with -l, -L and -W x=, read but not yet laid on a cluster. */
#ifndef LANAI_PLUGIN_TORQUE_WISHES_H
#define LANAI_PLUGIN_TORQUE_WISHES_H

#include "plugin/torque/inventory.h"

/* `count` lots of one size: an item of nodes=, a task of -L, or a processor of procs=. */
struct lots {
    int count, procs;
    int most_per_node; /* 0: any number */
    int devices[N_DEVICES]; /* for each lot */
    double memory; /* likewise */
    bool are_nodes; /* it is an item of nodes= */
    bool takes_nodes; /* no other job may share them */
    int node; /* the one that it names, or -1 */
    struct nodeset *among; /* null: any */
    GString *features; /* "a&(b|c)" */
    GArray *generic; /* struct licence: generic resources for each lot */
};

enum sharing_wish { SHARES_FREELY, SHARES_IN_GROUP, SHARES_IN_ACCOUNT, SHARES_IN_CLASS };

struct wishes {
    GArray *lots; /* struct lots; there is at least one */
    struct lots every; /* what holds for all of them; its devices and generic are for each node */
    seconds_t time_limit;
    double memory, swap, disk; /* megabytes, in all */
    double proc_memory, proc_swap;
    unsigned match; /* enum node_match */
    enum node_access access;
    enum sharing_wish sharing;
    GArray *licences; /* struct licence */
    char *qos, *reservation;
    char *problem; /* the first thing that cannot be read or given, or null */
    char *unknown_licence; /* the problem, if that is what it is */
};

void wishes_read(struct wishes *wishes, const struct inventory *inventory,
                 const struct listed *job);
void wishes_clear(struct wishes *wishes);
typedef struct wishes wishes_t;
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(wishes_t, wishes_clear)

/* Does the attribute bear on them? */
bool attribute_is_wish(const struct attribute *attribute);

#endif
