/* SPDX-License-Identifier: GPL-2.0-or-later */

/* The port on which pbs_server says that something has happened. */
#ifndef LANAI_PLUGIN_TORQUE_WAKEUP_H
#define LANAI_PLUGIN_TORQUE_WAKEUP_H

#include "model/units.h"

/* Returns the socket, or -1. A null address is every one. An error's code is errno. */
int wakeup_listen(const char *address, unsigned port, GError **error);
/* Whether any has come since the last call. It does not wait. */
bool wakeup_has_come(int listener);

#endif
