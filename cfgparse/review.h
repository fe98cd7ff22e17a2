/* SPDX-License-Identifier: GPL-2.0-or-later */

/* Finds lines that are each valid, but do not do what was meant when taken together. */
#ifndef LANAI_CFGPARSE_REVIEW_H
#define LANAI_CFGPARSE_REVIEW_H

#include "cfgparse/findings.h"
#include "partitions/layout.h"

void review_policy(const struct policy *policy, bool compares_with_maui, GPtrArray *findings);
/* What only the cluster can show: patterns that match nothing, classes that are not there. */
void review_against_cluster(const struct policy *policy, const struct cluster *cluster,
                            GPtrArray *findings);
/* Parts of those. */
void review_evictions(const struct policy *policy, GPtrArray *findings);
void review_licences(const struct policy *policy, const struct cluster *cluster,
                     GPtrArray *findings);
/* Checks the job sets that a record names, which need not be the policy's own record. */
void review_set_names(const struct policy *policy, const struct record *record,
                      GPtrArray *findings);

/* Points out the lines that only lanaid heeds. */
void review_for_slurm(const struct policy *policy, GPtrArray *findings);
/* Makes a bad value in such a line an error. */
void review_for_torque(GPtrArray *findings);
/* For where Lanai is the scheduler. */
void review_server_mode(const struct policy *policy, GPtrArray *findings);

#endif
