/* SPDX-License-Identifier: GPL-2.0-or-later */

/* A policy as JSON: the texts that it was read from. */
#ifndef LANAI_SERVICE_POLICY_JSON_H
#define LANAI_SERVICE_POLICY_JSON_H

#include "model/policy.h"
#include "service/store.h"

extern const struct stored_file policy_file;

void policy_put_texts(json_object *object, const struct policy *policy);
/* It loads policy text; see cfgparse/load.h. */
struct policy *policy_from_texts(json_object *object, GError **error);

#endif
