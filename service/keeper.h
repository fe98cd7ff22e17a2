/* SPDX-License-Identifier: GPL-2.0-or-later */

/* Keeps a policy in force: the file's if that is good, and otherwise the last one that was,
 * across restarts too. */
#ifndef LANAI_SERVICE_KEEPER_H
#define LANAI_SERVICE_KEEPER_H

#include "cfgparse/load.h"
#include "service/host.h"

struct keeper {
    struct policy *policy; /* the defaults, while there is no good one */
    bool has_good_policy;
    char *problem; /* what is wrong with the file now, or null */
    bool may_save; /* false if the saved policy is from a newer Lanai, or cannot be read */
};

/* These load policy text; see cfgparse/load.h. */
void keeper_init(struct keeper *keeper, const struct host *host);
/* Logs the findings, and returns them. */
GPtrArray *keeper_reload(struct keeper *keeper, const struct host *host,
                         const struct host_settings *settings, const struct cluster *cluster);
/* Replaces the lines that override the files, which are not read again. If it `adds` a last line,
 * that must have an effect. */
bool keeper_override(struct keeper *keeper, const struct host *host, const struct cluster *cluster,
                     char **lines, bool adds, GError **error);
void keeper_clear(struct keeper *keeper);

#endif
