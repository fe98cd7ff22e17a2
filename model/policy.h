/* SPDX-License-Identifier: GPL-2.0-or-later */

/* A policy file, read and typed. Immutable once built. */
#ifndef LANAI_MODEL_POLICY_H
#define LANAI_MODEL_POLICY_H

#include "model/keys.h"
#include "model/units.h"

/* Where a setting was written. A default has no file. */
struct source {
    const char *file;
    int line;
};

/* A name in a list, with its number ("gpu:2", "2*LOAD") or its marks ("!bob", "bob*") if it has
 * any. */
struct item {
    char *name;
    double number;
    bool excludes, required;
    int affinity; /* 1, 0 or -1 */
    enum node_term term; /* of a PRIORITYF */
    enum eviction_mode action; /* of a RESOURCELIMITPOLICY, after `number` seconds */
};

struct setting {
    enum key key;
    const char *keyword; /* its proper spelling */
    struct source source;
    char *text; /* the value, spelled so that it reads back the same */
    double number; /* a number, duration, choice or set of flags; of a limit, the hard one */
    double soft;
    char mark; /* the suffix of a list or a target, or a comparison: & ^ + - % < > = */
    bool is_dormant; /* it can end jobs, and Maui ignored it as written */
    GArray *items; /* struct item; null unless the value is a list */
    /* The brackets of MAXGRES[gpu] and MAXPROC[USER:bob]. */
    char *resource;
    enum scope per; /* SCOPE_GLOBAL: none */
    char *per_name;
};

/* The settings of one NAMECFG[index], in the order written. */
struct record {
    enum scope scope;
    char *name;
    bool is_pattern;
    struct source source;
    GPtrArray *settings;
};

struct policy {
    char *path; /* null: there was no file */
    const struct setting *defaults[N_KEYS];
    const struct setting *globals[N_KEYS]; /* as written, or else the default */
    GPtrArray *records[N_SCOPES]; /* in the order written */
    GPtrArray *patterns[N_SCOPES]; /* those of them whose index is a pattern */
    GHashTable *by_name[N_SCOPES]; /* the others, by folded name */
    bool uses[N_KEYS]; /* is the key written anywhere? */
    GPtrArray *missing_includes; /* settings whose text is the path */
    GPtrArray *settings; /* owns them all */
    GHashTable *files; /* the set of those that were read */
    GHashTable *texts; /* that it was read from; see policy_texts_create */
};

#define DEFAULT_NAME "DEFAULT"
#define GLOBAL_NODE "GLOBAL"
#define DEFAULT_BUCKET "0"

struct policy *policy_create(void);
struct policy *policy_ref(const struct policy *policy);
void policy_unref(struct policy *policy);
typedef struct policy policy_t;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(policy_t, policy_unref)

/* For whoever builds the policy. A name's record is made once; each pattern line has its own. */
struct setting *policy_add_setting(struct policy *policy);
struct record *policy_add_record(struct policy *policy, enum scope scope, const char *name,
                                 bool is_pattern, struct source source);
GArray *items_create(void);

const struct record *policy_find(const struct policy *policy, enum scope scope, const char *name);

static inline double policy_number(const struct policy *policy, enum key key)
{
    return policy->globals[key] ? policy->globals[key]->number : 0;
}

/* The setting with this key and no brackets, or null. */
const struct setting *settings_find(const GPtrArray *settings, enum key key);
double settings_number(const GPtrArray *settings, enum key key, double otherwise);
/* Adds a setting, in place of the one that has the same key and brackets. Returns that one. */
const struct setting *settings_put(GPtrArray *settings, const struct setting *setting);
bool setting_has_item(const struct setting *setting, const char *name, bool case_blind);

/* Is it one of Maui's own settings that take part in evictions? */
bool setting_evicts_in_maui(const struct setting *setting);
/* The group that a QUOTACFG's name puts it under, or null. */
const struct record *quota_parent(const struct policy *policy, const struct record *group);
/* The path of an RMCFG's licence script, or null. */
const char *record_licence_script(const struct record *record);
bool policy_has_licence_script(const struct policy *policy);

/* Slurm folds account and QOS names, and host names have no case. */
bool scope_is_case_blind(enum scope scope);
/* The form in which two spellings of one name are equal. The caller frees it. */
char *scope_fold_name(enum scope scope, const char *name);
/* "user", "group" and so on. */
const char *scope_noun(enum scope scope);
/* The credential that a word such as "USER" or "acct" names, or SCOPE_GLOBAL. */
enum scope scope_from_noun(const char *noun);

#endif
