/* SPDX-License-Identifier: GPL-2.0-or-later */

/* What the readers of values share. */
#ifndef LANAI_CFGPARSE_READING_H
#define LANAI_CFGPARSE_READING_H

#include "cfgparse/values.h"

struct reading {
    const struct keyword *keyword;
    struct parsed_value *value;
    struct setting *setting;
    GError **error;
};

#define REMARK(list, ...) g_ptr_array_add(list, g_strdup_printf(__VA_ARGS__))

struct item *add_item(struct setting *setting, const char *name);
/* Takes "!" from either end of an entry, and "*" and an affinity from its end. */
void strip_marks(struct item *item);
bool check_name(const struct reading *reading, const char *name);
bool read_seconds(const char *text, double *number, GError **error);
const struct word *find_word(const struct word *words, const char *name);
/* One of the keyword's words. If it is none, the error offers the nearest. */
const struct word *read_word(const struct reading *reading, const char *name);

/* lists.c */
bool read_flags(const struct reading *reading, const char *text);
bool read_excesses(const struct reading *reading, const char *text);
bool read_names(const struct reading *reading, const char *text);
bool read_access_list(const struct reading *reading, const char *text);
bool read_acl(const struct reading *reading, const char *text);
bool read_members(const struct reading *reading, const char *text);
bool read_counts(const struct reading *reading, const char *text);
bool read_pattern(const struct reading *reading, const char *text);
bool read_modes(const struct reading *reading, const char *text);

#endif
