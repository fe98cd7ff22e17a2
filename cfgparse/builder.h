/* SPDX-License-Identifier: GPL-2.0-or-later */

/* Turns lines into the settings and records of a policy. */
#ifndef LANAI_CFGPARSE_BUILDER_H
#define LANAI_CFGPARSE_BUILDER_H

#include "cfgparse/schema.h"
#include "cfgparse/syntax.h"

struct builder {
    struct policy *policy;
    struct schema *schema;
    GPtrArray *findings;
    struct source source; /* of the line in hand */
    bool compares_with_maui;
    bool maui_skips_line, maui_skips_attribute; /* the ones in hand */
};

/* `as_maui`: the file has one of Maui's and Moab's names, and so their defaults. */
void builder_set_defaults(struct builder *builder, bool as_maui);
void builder_read_line(struct builder *builder, const struct line *line);
/* Gives each reservation what its RSVPROFILE has and it lacks. */
void builder_apply_profiles(struct builder *builder);

#endif
