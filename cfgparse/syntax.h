/* SPDX-License-Identifier: GPL-2.0-or-later */

/* The shape of a policy file: lines, comments, continuations, names, brackets and values. */
#ifndef LANAI_CFGPARSE_SYNTAX_H
#define LANAI_CFGPARSE_SYNTAX_H

#include "cfgparse/findings.h"

enum { MAX_LINE_BYTES = 1 << 20 };

struct line {
    int number; /* where it begins */
    char *text; /* without its comment, joined to its continuations; of an include, the path */
    bool is_include, indented;
};

/* The lines that say something, as an array of struct line. */
GArray *syntax_lines(const char *text, const char *file, GPtrArray *findings);

/* NAME[index][index] = value, of which all but the name may be missing. */
struct assignment {
    char *name;
    char *indexes[2];
    char operation; /* '=', '+' or '-'; 0 if there was no "=" */
    bool spaced; /* blanks stood around the "=" */
    char *value;
};

void assignment_clear(struct assignment *assignment);
typedef struct assignment assignment_t;
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(assignment_t, assignment_clear)

/* Reads a line, whose value is all the rest of it. */
bool syntax_read_parameter(const char *text, struct assignment *assignment, GError **error);
/* Reads one ATTRIBUTE=value and moves on to the next. The value may have blanks in it. */
bool syntax_read_attribute(const char **cursor, struct assignment *assignment, GError **error);

/* What to put at each end of a value so that it reads back the same: "", a quote, or null if
 * nothing would do. */
const char *syntax_quote_for(const char *value);

#endif
