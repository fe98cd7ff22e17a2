/* SPDX-License-Identifier: GPL-2.0-or-later */

/* What lanai check asks of the Slurm around it. */
#ifndef LANAI_TOOLS_CHECK_H
#define LANAI_TOOLS_CHECK_H

#include "tools/command.h"

/* What a program prints, or null if it fails. The caller frees it. */
char *output_of(const struct slurmconf *conf, const char *program, ...) G_GNUC_NULL_TERMINATED;
bool lanai_schedules(const struct slurmconf *conf);
bool has_job_submit_plugin(const struct slurmconf *conf);

/* What slurm.conf must say for the policy to have its effect. */
void review_slurm_settings(const struct policy *policy, const struct slurmconf *conf,
                           GPtrArray *findings);
void check_installation(const struct slurmconf *conf, GPtrArray *findings);

#endif
