/* SPDX-License-Identifier: GPL-2.0-or-later */

/* The engine's memory as a document. */
#ifndef LANAI_SERVICE_STATE_H
#define LANAI_SERVICE_STATE_H

#include "engine/memory.h"
#include "service/store.h"

extern const struct stored_file state_file;

json_object *state_to_json(const struct memory *memory);
/* It loads policy text; see cfgparse/load.h. */
struct memory *state_from_json(json_object *document, GError **error);

json_object *ledger_to_json(const struct ledger *ledger);
struct ledger *ledger_from_json(json_object *object, GError **error);

/* Gives a reservation the attributes of an SRCFG line. It loads policy text too. */
bool reservation_define_from_text(struct reservation *reservation, const char *attributes,
                                  GError **error);

#endif
