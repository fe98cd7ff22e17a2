/* SPDX-License-Identifier: GPL-2.0-or-later */

/* What the Slurm plugin and the commands must agree on. It needs none of Slurm's headers. */
#ifndef LANAI_SERVICE_SLURM_LIMITS_H
#define LANAI_SERVICE_SLURM_LIMITS_H

#include "model/units.h"

/* In each plugin's file, this is followed by "VERSION for Slurm RELEASE". */
#define PLUGIN_STAMP "@(#) Lanai plugin "

/* As Slurm's commands write it: "12", or for an array's task "12_7". */
static inline struct short_text slurm_job_id(uint64_t key)
{
    struct short_text id;
    g_snprintf(id.text, sizeof id.text, (uint32_t)key ? "%u_%u" : "%u", (uint32_t)(key >> 32),
               (uint32_t)key - 1);
    return id;
}

struct slurm_features {
    bool is_federated;
    const char *scheduler_parameters, *topology_plugin; /* either may be null */
};

/* What Lanai cannot serve there, a sentence each; that of a federation comes first. */
char **slurm_limits(const struct slurm_features *features);

#endif
