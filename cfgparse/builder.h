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
    size_t values; /* that have been kept */
    guint findings_seen, complaints;
    bool has_given_up;
};

/* `as_maui`: the file has one of Maui's and Moab's names, and so their defaults. */
void builder_set_defaults(struct builder *builder, bool as_maui);
void builder_read_line(struct builder *builder, const struct line *line);
/* Gives up, with an error, once the policy is past a limit. */
bool builder_has_room(struct builder *builder);
void builder_give_up(struct builder *builder, struct source source, const char *format, ...)
    G_GNUC_PRINTF(3, 4);
/* Gives each reservation what its RSVPROFILE has and it lacks. */
void builder_apply_profiles(struct builder *builder);

#endif
