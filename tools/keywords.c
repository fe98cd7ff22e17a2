/* SPDX-License-Identifier: GPL-2.0-or-later */

/* lanai keywords: the reference page, made from the keyword table. */
#include <stdlib.h>

#include "cfgparse/values.h"
#include "tools/command.h"

static void append_listed(GString *list, const char *item)
{
    g_string_append_printf(list, "%s%s", list->len ? ", " : "", item);
}

char *keyword_places(const struct keyword *keyword)
{
    GString *places = g_string_new(keyword->scopes & IN(SCOPE_GLOBAL) ? "own line" : "");
    unsigned scopes = keyword->scopes;
    if ((scopes & IN_CREDENTIALS) == IN_CREDENTIALS) {
        append_listed(places, "any credential");
        scopes &= ~IN_CREDENTIALS;
    }
    for (enum scope scope = 0; scope < SCOPE_BUCKET; scope++)
        if (scopes & IN(scope))
            append_listed(places, record_kind_name(scope));
    return g_string_free(places, false);
}

/* Of choices, the first spelling of each that has an effect. */
char *keyword_values(const struct keyword *keyword)
{
    GString *values = g_string_new(keyword->words ? "" : value_type_name(keyword->type));
    for (const struct word *word = keyword->words; word && word->name; word++) {
        const struct word *first = keyword->words;
        while (first->value != word->value || (first->no_effect && first != word))
            first++;
        if (first == word && !word->no_effect)
            append_listed(values, word->name);
    }
    return g_string_free(values, false);
}

char *keyword_fallback(const struct keyword *keyword)
{
    return g_strconcat(keyword->fallback ? keyword->fallback : "",
                       keyword->maui_fallback ? "; in maui.cfg or moab.cfg, " : nullptr,
                       keyword->maui_fallback, nullptr);
}

static void print_keyword(const struct keyword *keyword)
{
    if (keyword->section)
        printf(
            "\n## %s\n\n| Setting | Where | Value | Default | Meaning |\n|---|---|---|---|---|\n",
            keyword->section);
    g_autofree char *places = keyword_places(keyword), *values = keyword_values(keyword),
                    *fallback = keyword_fallback(keyword);
    printf("| `%s` | %s | %s | %s | %s |\n", keyword->name, places, values, fallback,
           keyword->help);
}

static void print_reference(void)
{
    puts("# Parameter reference\n\n"
         "`lanai keywords` prints this page. [Policy files](policy.md) explains the syntax and the "
         "values.\n\n"
         "| Line | Sets the attributes of |\n|---|---|");
    for (const struct record_kind *kind = record_kinds; kind->help; kind++)
        printf("| `%s[name]` | %s |\n", kind->name, kind->help);
    for (const struct keyword *keyword = keywords; keyword->name; keyword++)
        print_keyword(keyword);
    puts("\n## Other spellings\n\n| Spelling | Stands for |\n|---|---|");
    for (const struct alias *alias = aliases; alias->name; alias++) {
        printf("| `%s` | `", alias->name);
        if (alias->record)
            printf("%s[%s] ", alias->record, alias->index ? alias->index : "name");
        printf("%s`%s |\n", alias->target, alias->soft ? ", soft" : "");
    }
    puts("\n## Settings that have no effect\n\n`lanai check` reports each, and does not check its "
         "value.\n\n| Why | Settings |\n|---|---|");
    for (const struct inert_names *group = inert_names; group->names; group++)
        printf("| %s | %s |\n", group->why, group->names);
}

COMMAND(keywords)
{
    gboolean json = false;
    const GOptionEntry entries[] = {
        {"json", 0, 0, G_OPTION_ARG_NONE, &json, "Print JSON, not Markdown"}, {}};
    parse_options(command, argv, entries, nullptr, 0, 0);
    if (!json) {
        print_reference();
        return EXIT_SUCCESS;
    }
    g_autoptr(json_object) list = json_object_new_array();
    for (const struct keyword *keyword = keywords; keyword->name; keyword++) {
        json_object *object = append_object(list), *choices = json_object_new_array();
        put_text(object, "name", keyword->name);
        put_text(object, "type", value_type_name(keyword->type));
        put_text(object, "default", keyword->fallback);
        put_text(object, "meaning", keyword->help);
        put_object(object, "choices", choices);
        for (const struct word *word = keyword->words; word && word->name; word++) {
            json_object *choice = append_object(choices);
            put_text(choice, "name", word->name);
            put_integer(choice, "value", word->value);
            put_text(choice, "no_effect", word->no_effect);
        }
    }
    return print_json(list);
}
