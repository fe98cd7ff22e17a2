/* SPDX-License-Identifier: GPL-2.0-or-later */

/* What Lanai's commands need of a slurm.conf, read without Slurm's libraries. */
#ifndef LANAI_SIMULATOR_SLURMCONF_H
#define LANAI_SIMULATOR_SLURMCONF_H

#include "model/cluster.h"

struct slurmconf {
    char *path;
    GHashTable *settings; /* by lower-case name */
    GPtrArray *nodes, *partitions, *nodesets; /* a table like that for each line */
    GPtrArray *controllers; /* their addresses, the primary first */
};

/* A null path is the file that Slurm's own commands would use. */
struct slurmconf *slurmconf_read(const char *path, GError **error);
void slurmconf_destroy(struct slurmconf *conf);
typedef struct slurmconf slurmconf_t;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(slurmconf_t, slurmconf_destroy)

const char *slurmconf_get(const struct slurmconf *conf, const char *name, const char *otherwise);
const char *slurmconf_value(GHashTable *line, const char *name, const char *otherwise);
/* The partition marked Default=YES, or null. */
const char *slurmconf_default_class(const struct slurmconf *conf);

/* `more_generic` names further resources that no node has yet; it may be null.
 * `statuses`, if given, gets a struct node_status for each node. */
struct cluster *slurmconf_cluster(const struct slurmconf *conf, const char *const *more_generic,
                                  GArray *statuses, GError **error);

#endif
