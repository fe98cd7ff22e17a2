/* SPDX-License-Identifier: GPL-2.0-or-later */

#include "cfgparse/schema.h"

#include <confuse.h>
#include <string.h>

#include "cfgparse/findings.h"

struct schema {
    cfg_t *scopes[N_SCOPES];
    GPtrArray *inert; /* for each of inert_names, its names */
};

/* A scope's options are its keywords, in the table's order. */
static const struct keyword *keyword_of(const cfg_t *cfg, const cfg_opt_t *option)
{
    return keywords + cfg->opts[option - cfg->opts].def.number;
}

/* Never fails: libconfuse would lose the message, so the value carries it. */
static int parse_option(cfg_t *cfg, cfg_opt_t *option, const char *text, void *result)
{
    *(struct parsed_value **)result = value_parse(keyword_of(cfg, option), text);
    return CFG_SUCCESS;
}

static void ignore_error(cfg_t *, const char *, va_list)
{
}

static cfg_t *create_scope(enum scope scope)
{
    g_autoptr(GArray) options = g_array_new(true, true, sizeof(cfg_opt_t));
    for (const struct keyword *keyword = keywords; keyword->name; keyword++) {
        cfg_opt_t option =
            CFG_PTR_CB(keyword->name, nullptr, CFGF_NODEFAULT, parse_option, parsed_value_destroy);
        option.def.number = keyword - keywords;
        if (keyword->scopes & IN(scope))
            g_array_append_val(options, option);
    }
    cfg_t *cfg = cfg_init((cfg_opt_t *)options->data, CFGF_NOCASE);
    cfg_set_error_function(cfg, ignore_error);
    return cfg;
}

struct schema *schema_create(void)
{
    struct schema *schema = g_new(struct schema, 1);
    for (enum scope scope = 0; scope < N_SCOPES; scope++)
        schema->scopes[scope] = create_scope(scope);
    schema->inert = g_ptr_array_new_with_free_func((GDestroyNotify)g_strfreev);
    for (const struct inert_names *group = inert_names; group->names; group++)
        g_ptr_array_add(schema->inert, g_strsplit(group->names, " ", -1));
    return schema;
}

void schema_destroy(struct schema *schema)
{
    for (int scope = 0; scope < N_SCOPES; scope++)
        cfg_free(schema->scopes[scope]);
    g_ptr_array_unref(schema->inert);
    g_free(schema);
}

const struct keyword *schema_find(struct schema *schema, enum scope scope, const char *name)
{
    const cfg_opt_t *option = cfg_getopt(schema->scopes[scope], name);
    return option ? keyword_of(schema->scopes[scope], option) : nullptr;
}

struct parsed_value *schema_read(struct schema *schema, enum scope scope,
                                 const struct keyword *keyword, const char *text)
{
    cfg_t *cfg = schema->scopes[scope];
    return cfg_setopt(cfg, cfg_getopt(cfg, keyword->name), text)->ptr;
}

const struct alias *schema_find_alias(enum scope scope, const char *name)
{
    for (const struct alias *alias = aliases; alias->name; alias++)
        if (alias->scopes & IN(scope) && !g_ascii_strcasecmp(alias->name, name))
            return alias;
    return nullptr;
}

const struct inert_names *schema_find_inert(struct schema *schema, enum scope scope,
                                            const char *name)
{
    for (guint i = 0; i < schema->inert->len; i++)
        for (char **known = schema->inert->pdata[i]; *known && inert_names[i].scopes & IN(scope);
             known++)
            if (!g_ascii_strcasecmp(*known, name))
                return &inert_names[i];
    return nullptr;
}

const char *schema_guess(struct schema *schema, enum scope scope, const char *name)
{
    struct guess guess = {.word = name};
    for (const struct keyword *keyword = keywords; keyword->name; keyword++)
        if (keyword->scopes & IN(scope))
            guess_consider(&guess, keyword->name);
    for (const struct record_kind *kind = record_kinds; kind->name && scope == SCOPE_GLOBAL; kind++)
        guess_consider(&guess, kind->name);
    for (const struct alias *alias = aliases; alias->name; alias++)
        if (alias->scopes & IN(scope))
            guess_consider(&guess, alias->name);
    for (guint i = 0; i < schema->inert->len; i++)
        for (char **known = schema->inert->pdata[i]; *known && inert_names[i].scopes & IN(scope);
             known++)
            guess_consider(&guess, *known);
    return guess.best;
}
