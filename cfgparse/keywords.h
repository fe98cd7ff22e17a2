/* SPDX-License-Identifier: GPL-2.0-or-later */

/* The one table of what a policy file can say. It drives reading, checking, printing and the
 * reference page. */
#ifndef LANAI_CFGPARSE_KEYWORDS_H
#define LANAI_CFGPARSE_KEYWORDS_H

#include "model/policy.h"

#define IN(scope) (1U << (scope))
#define IN_CREDENTIALS (IN(N_CREDENTIALS) - 1)
#define IN_RESERVATIONS (IN(SCOPE_STANDING) | IN(SCOPE_PROFILE))
#define IN_ANY_RECORD (IN(SCOPE_GLOBAL) - 1)

enum value_type {
    TYPE_COUNT,
    TYPE_DEPTH,
    TYPE_NUMBER,
    TYPE_POSITIVE,
    TYPE_AMOUNT,
    TYPE_FRACTION,
    TYPE_SIZE,
    TYPE_DURATION,
    TYPE_INTERVAL,
    TYPE_TIME_OF_DAY,
    TYPE_CHOICE,
    TYPE_FLAGS,
    TYPE_FS_POLICY,
    TYPE_AVAILABILITY,
    TYPE_NAME,
    TYPE_NAMES,
    TYPE_ACCESS_LIST,
    TYPE_ACL,
    TYPE_MEMBERS,
    TYPE_COUNTS,
    TYPE_FORMULA,
    TYPE_PATTERN,
    TYPE_LIMIT,
    TYPE_FS_TARGET,
    TYPE_COMPARISON,
    TYPE_MODES,
    TYPE_EXCESSES,
    TYPE_QUOTA,
    TYPE_RESOURCE,
    TYPE_TEXT,
    N_TYPES,
};

/* One choice or flag. Lists end with an empty one. */
struct word {
    const char *name;
    unsigned value;
    const char *no_effect; /* why it changes nothing here */
    const char *in_maui; /* what Maui 3.3.1 does with it, if that differs */
};

struct keyword {
    const char *name;
    enum key key;
    unsigned scopes;
    enum value_type type;
    const char *help;
    const char *fallback; /* the default */
    const struct word *words;
    const char *in_maui;
    const char *maui_fallback; /* the default in a file named maui.cfg or moab.cfg */
    const char *section; /* it opens this section of the reference page */
    const char *in_slurm; /* why it has no effect there, if only lanaid heeds it */
};

/* Ends with an empty one. */
extern const struct keyword keywords[];

/* Another spelling of a keyword: from a manual, from real files, or an old indexed form. */
struct alias {
    const char *name;
    unsigned scopes;
    const char *target; /* may have brackets */
    const char *in_maui;
    const char *record; /* the line stands for an attribute of this kind of record */
    const char *index; /* and of this one, rather than the one in its own brackets */
    bool soft; /* it sets only the soft limit */
};

extern const struct alias aliases[];

/* Settings of Maui and Moab that mean nothing here. Their values are not checked. */
struct inert_names {
    unsigned scopes;
    const char *why;
    const char *names; /* separated by blanks */
    bool misleads; /* admins tend to expect something else of it */
};

extern const struct inert_names inert_names[];

/* The lines that open a record, such as USERCFG. */
struct record_kind {
    const char *name;
    enum scope scope;
    const char *help;
};

extern const struct record_kind record_kinds[];

const struct record_kind *record_kind_named(const char *name);
const char *record_kind_name(enum scope scope);
/* The first keyword for the key in this scope, or null. */
const struct keyword *keyword_for_key(enum key key, enum scope scope);

#endif
