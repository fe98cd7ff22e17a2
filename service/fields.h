/* SPDX-License-Identifier: GPL-2.0-or-later */

/* The plain members of a struct, listed once for both writing and reading JSON. */
#ifndef LANAI_SERVICE_FIELDS_H
#define LANAI_SERVICE_FIELDS_H

#include "service/json.h"

enum field_type { FIELD_TEXT, FIELD_WORDS, FIELD_FLAG, FIELD_WHOLE, FIELD_REAL };

/* A list ends with an empty one. */
struct field {
    const char *key;
    enum field_type type;
    size_t offset, size;
    int64_t least, most; /* of a whole number; what is read is kept within them */
};

#define FIELD(owner, member, kind, ...) \
    {#member, FIELD_##kind, offsetof(struct owner, member), \
     sizeof(typeof(((struct owner *)0)->member)), __VA_ARGS__}

/* What is 0 or null is left out. Returns the object. */
json_object *fields_write(json_object *object, const struct field *fields, const void *source);
/* Texts and words are newly allocated, in place of any that were there. */
void fields_read(const json_object *object, const struct field *fields, void *target);

#endif
