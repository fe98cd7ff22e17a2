/* SPDX-License-Identifier: GPL-2.0-or-later */

/* What the host must be told, if Lanai's holds and reservations are to outlast it. */
#ifndef LANAI_SERVICE_HANDBACK_H
#define LANAI_SERVICE_HANDBACK_H

#include "engine/memory.h"
#include "service/json.h"

/* Evictions stay off for this long, in case the switch is never made. */
enum { HANDBACK_SECONDS = DAY };

/* Adds "suspended", "holds" and "reservations". The engine has made a step. */
void handback_describe(json_object *document, const struct engine *engine,
                       const struct memory *memory, seconds_t now);

#endif
