/* SPDX-License-Identifier: GPL-2.0-or-later */

/* The keyword table as a libconfuse schema: it finds a keyword and types its value.
 * libconfuse has process-wide state, so only one thread at a time may have a schema. */
#ifndef LANAI_CFGPARSE_SCHEMA_H
#define LANAI_CFGPARSE_SCHEMA_H

#include "cfgparse/values.h"

struct schema;

struct schema *schema_create(void);
void schema_destroy(struct schema *schema);

const struct keyword *schema_find(struct schema *schema, enum scope scope, const char *name);
/* The value stays the schema's until the same keyword is read again; its fields may be taken. */
struct parsed_value *schema_read(struct schema *schema, enum scope scope,
                                 const struct keyword *keyword, const char *text);

const struct alias *schema_find_alias(enum scope scope, const char *name);
const struct inert_names *schema_find_inert(struct schema *schema, enum scope scope,
                                            const char *name);
/* The known name that `name` is probably a slip for, or null. */
const char *schema_guess(struct schema *schema, enum scope scope, const char *name);

#endif
