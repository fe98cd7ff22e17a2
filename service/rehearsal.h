/* SPDX-License-Identifier: GPL-2.0-or-later */

/* TEST mode: what Lanai would have done, beside what another scheduler does. */
#ifndef LANAI_SERVICE_REHEARSAL_H
#define LANAI_SERVICE_REHEARSAL_H

#include "service/host.h"
#include "service/report.h"

struct rehearsal;

struct rehearsal *rehearsal_create(const struct host *host);
void rehearsal_destroy(struct rehearsal *rehearsal);

/* Applies the changes. A job that the host has just started is first put to the engine as if it
 * still waited, to see what the engine makes of it. */
void rehearsal_apply(struct rehearsal *rehearsal, struct engine *engine, struct changes *changes,
                     seconds_t now);
/* Records and logs the decisions, in place of carrying them out. */
void rehearsal_note(struct rehearsal *rehearsal, const struct cluster *cluster,
                    const struct decisions *decisions, seconds_t now);
json_object *rehearsal_report(const struct rehearsal *rehearsal,
                              const struct report_request *request);

#endif
