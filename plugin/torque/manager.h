/* SPDX-License-Identifier: GPL-2.0-or-later */

/* Where the policy's RMCFG says that pbs_server is. */
#ifndef LANAI_PLUGIN_TORQUE_MANAGER_H
#define LANAI_PLUGIN_TORQUE_MANAGER_H

#include "model/policy.h"

struct manager {
    char *server; /* as link_open takes it */
    unsigned event_port; /* 0: none */
    seconds_t timeout;
};

/* Fails if the policy is for another kind of resource manager, or for two servers. */
bool manager_read(struct manager *manager, const struct policy *policy, GError **error);
void manager_clear(struct manager *manager);
typedef struct manager manager_t;
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(manager_t, manager_clear)

#endif
