/* SPDX-License-Identifier: GPL-2.0-or-later */

/* Maui's access lists: which partitions, and which QOS, a job's credentials allow. */
#ifndef LANAI_PARTITIONS_ACCESS_H
#define LANAI_PARTITIONS_ACCESS_H

#include "partitions/layout.h"

/* The settings of each of a job's credentials; null for one that it lacks. */
struct credential_settings {
    const GPtrArray *of[N_CREDENTIALS];
};

/* Returns null if the partition is allowed, or else the line that keeps the job out. */
const struct setting *access_denies_partition(const struct credential_settings *job,
                                              const char *partition);
/* The partition to try first, or null. */
const char *access_default_partition(const struct credential_settings *job);

/* `granted`: the host's accounting allows it, so only a written QLIST can refuse. */
bool access_allows_qos(const struct credential_settings *job, const char *qos, bool granted);
/* The QOS of a job that asked for none, or null where the policy names none. */
const char *access_default_qos(const struct credential_settings *job);

#endif
