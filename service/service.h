/* SPDX-License-Identifier: GPL-2.0-or-later */

/* The engine as a running service: its threads, its state on disk, and its socket. */
#ifndef LANAI_SERVICE_SERVICE_H
#define LANAI_SERVICE_SERVICE_H

#include "service/host.h"

struct service;

/* Returns at once; all the work is on the service's own threads, whose names begin with "lanai".
 * The host and its strings must outlast the service. */
struct service *service_start(const struct host *host);
/* Saves the state, and waits for the threads. */
void service_stop(struct service *service);

#endif
