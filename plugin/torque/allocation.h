/* SPDX-License-Identifier: GPL-2.0-or-later */

/* Bookings to Torque's host lists, and back. */
#ifndef LANAI_PLUGIN_TORQUE_ALLOCATION_H
#define LANAI_PLUGIN_TORQUE_ALLOCATION_H

#include "model/job.h"
#include "plugin/torque/inventory.h"

/* "n1:ppn=4:gpus=2+n2:ppn=4", to start the job with. The server gives just what this says,
 * whatever the job asked for. The caller frees it. */
char *host_list_of(const struct inventory *inventory, const struct request *request,
                   const struct booking *booking);
/* What a job has been given, but for its times. The server keeps no count of memory or generic
 * resources, so those follow from the request. */
struct booking *allocation_of(const struct inventory *inventory, const struct request *request,
                              const struct listed *job);

#endif
