/* SPDX-License-Identifier: GPL-2.0-or-later */

#include "cfgparse/print.h"

#include "cfgparse/keywords.h"
#include "cfgparse/syntax.h"

static void print_value(const struct setting *setting, GString *text)
{
    const char *quote = syntax_quote_for(setting->text);
    g_string_append_printf(text, "%s%s%s", quote, setting->text, quote);
}

/* Maui ignores a name in lower case, so a dormant setting reads back as dormant. */
static char *spelling_of(const struct setting *setting)
{
    return setting->is_dormant ? g_ascii_strdown(setting->keyword, -1) : g_strdup(setting->keyword);
}

static void print_attribute(const struct setting *setting, GString *text)
{
    g_autofree char *name = spelling_of(setting);
    g_string_append_printf(text, "%s%s", text->len ? " " : "", name);
    if (setting->resource)
        g_string_append_printf(text, "[%s]", setting->resource);
    if (setting->per != SCOPE_GLOBAL) {
        g_autofree char *noun = g_ascii_strup(scope_noun(setting->per), -1);
        g_string_append_printf(text, "[%s%s%s]", noun, setting->per_name ? ":" : "",
                               setting->per_name ? setting->per_name : "");
    }
    g_string_append_c(text, '=');
    print_value(setting, text);
}

char *record_print_attributes(const struct record *record)
{
    GString *text = g_string_new(nullptr);
    POINTERS_FOREACH (record->settings, const struct setting, setting)
        print_attribute(setting, text);
    return g_string_free(text, false);
}

static void print_record(const struct record *record, GString *text)
{
    if (record->scope == SCOPE_BUCKET) {
        POINTERS_FOREACH (record->settings, const struct setting, setting) {
            g_string_append_printf(text, "%s[%s] ", setting->keyword, record->name);
            print_value(setting, text);
            g_string_append_c(text, '\n');
        }
        return;
    }
    g_string_append(text, record_kind_name(record->scope));
    if (record->scope != SCOPE_SYSTEM)
        g_string_append_printf(text, "[%s]", record->name);
    g_autofree char *attributes = record_print_attributes(record);
    g_string_append_printf(text, "%s%s\n", *attributes ? " " : "", attributes);
}

char *setting_print(const struct setting *setting)
{
    GString *text = g_string_new(nullptr);
    print_attribute(setting, text);
    return g_string_free(text, false);
}

char *record_print(const struct record *record)
{
    GString *text = g_string_new(nullptr);
    print_record(record, text);
    return g_strchomp(g_string_free(text, false));
}

char *policy_print(const struct policy *policy)
{
    GString *text = g_string_new(nullptr);
    for (const struct keyword *keyword = keywords; keyword->name; keyword++) {
        const struct setting *setting =
            keyword->scopes & IN(SCOPE_GLOBAL) ? policy->globals[keyword->key] : nullptr;
        /* A default that depends on the file's name is spelled out. */
        if (!setting || (!setting->source.file && !keyword->maui_fallback))
            continue;
        g_autofree char *name = spelling_of(setting);
        g_string_append_printf(text, "%-25s ", name);
        print_value(setting, text);
        g_string_append_c(text, '\n');
    }
    for (enum scope scope = 0; scope < SCOPE_GLOBAL; scope++) {
        if (policy->records[scope]->len)
            g_string_append_c(text, '\n');
        POINTERS_FOREACH (policy->records[scope], const struct record, record)
            print_record(record, text);
    }
    return g_string_free(text, false);
}
