/* SPDX-License-Identifier: GPL-2.0-or-later */

/* The engine's memory as a document. */
#ifndef LANAI_SERVICE_STATE_H
#define LANAI_SERVICE_STATE_H

#include "engine/memory.h"
#include "service/store.h"
#include "service/usage_json.h"

extern const struct stored_file state_file;

json_object *state_to_json(const struct memory *memory);
/* It loads policy text; see cfgparse/load.h. */
struct memory *state_from_json(json_object *document, GError **error);

/* Gives a reservation the attributes of an SRCFG line. It loads policy text too. */
bool reservation_define_from_text(struct reservation *reservation, const char *attributes,
                                  GError **error);

void reservation_put_shares(json_object *object, const struct reservation *reservation);
void reservation_read_shares(json_object *object, struct reservation *reservation);

#endif
