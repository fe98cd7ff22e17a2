/* SPDX-License-Identifier: GPL-2.0-or-later */

/* One keyword's value, from its text. */
#ifndef LANAI_CFGPARSE_VALUES_H
#define LANAI_CFGPARSE_VALUES_H

#include "cfgparse/keywords.h"

struct parsed_value {
    struct setting setting; /* only what a value gives: its text, numbers, mark and items */
    GError *error;
    GPtrArray *remarks; /* things to say about a value that is good */
    GPtrArray *differences; /* and how Maui reads it, where that differs */
};

struct parsed_value *value_parse(const struct keyword *keyword, const char *text);
void parsed_value_destroy(void *parsed);

/* Are values of this type lists, which "+=" can add to? */
bool value_is_list(enum value_type type);
/* What the reference page calls the type. */
const char *value_type_name(enum value_type type);

#endif
