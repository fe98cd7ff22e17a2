/* SPDX-License-Identifier: GPL-2.0-or-later */

/* What jobs have used, as JSON: fairshare's windows, the totals, and the learned run times. */
#ifndef LANAI_SERVICE_USAGE_JSON_H
#define LANAI_SERVICE_USAGE_JSON_H

#include "engine/memory.h"
#include "service/json.h"

json_object *ledger_to_json(const struct ledger *ledger);
struct ledger *ledger_from_json(json_object *object, GError **error);

/* With `only_user`, it has no other credential's totals. */
json_object *history_to_json(const struct history *history, const char *only_user);
struct history *history_from_json(json_object *object);

json_object *predictor_to_json(const struct predictor *predictor);
struct predictor *predictor_from_json(json_object *object);

#endif
