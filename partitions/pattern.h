/* SPDX-License-Identifier: GPL-2.0-or-later */

/* The one language for naming nodes and credentials: names, ranges, globs, features and
 * regular expressions, each of which can be excluded with "!". */
#ifndef LANAI_PARTITIONS_PATTERN_H
#define LANAI_PARTITIONS_PATTERN_H

#include "model/policy.h"

struct pattern;

/* Is this anything more than one plain name? */
bool text_is_pattern(const char *text);
/* Is one item of a pattern read as a regular expression? */
bool item_is_regex(const char *item);

struct pattern *pattern_compile(const char *text, enum scope scope, GError **error);
/* Reads every item as Maui reads a HOSTLIST: as a regular expression. */
struct pattern *pattern_compile_as_maui(const char *text);
void pattern_destroy(struct pattern *pattern);
typedef struct pattern pattern_t;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(pattern_t, pattern_destroy)

/* `features` may be null. */
bool pattern_matches(const struct pattern *pattern, const char *name, char *const *features);

#endif
