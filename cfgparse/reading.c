/* SPDX-License-Identifier: GPL-2.0-or-later */

#include "cfgparse/reading.h"

#include <string.h>

#include "cfgparse/findings.h"

struct item *add_item(struct setting *setting, const char *name)
{
    if (!setting->items)
        setting->items = items_create();
    g_array_append_vals(setting->items,
                        &(struct item){.name = g_strdup(name), .number = 1, .affinity = 1}, 1);
    return &g_array_index(setting->items, struct item, setting->items->len - 1);
}

bool check_name(const struct reading *reading, const char *name)
{
    for (const char *at = name; *at; at = g_utf8_next_char(at))
        if (!g_unichar_isalnum(g_utf8_get_char(at)) && !strchr("_-.@$/+:", *at))
            return fail(reading->error,
                        "'%s' is not a name; it may have letters, digits and _ - . @ only", name);
    return *name || fail(reading->error, "a name is missing");
}

bool read_seconds(const char *text, double *number, GError **error)
{
    seconds_t duration = 0;
    bool valid = duration_parse(text, &duration, error);
    *number = (double)duration;
    return valid;
}

const struct word *find_word(const struct word *words, const char *name)
{
    for (; words->name; words++)
        if (!g_ascii_strcasecmp(words->name, name))
            return words;
    return nullptr;
}

const struct word *read_word(const struct reading *reading, const char *name)
{
    const struct word *word = find_word(reading->keyword->words, name);
    if (word && word->no_effect)
        REMARK(reading->value->remarks, "%s has no effect here: %s", word->name, word->no_effect);
    if (word && word->in_maui)
        REMARK(reading->value->differences, "%s: %s", word->name, word->in_maui);
    if (word)
        return word;
    struct guess guess = {.word = name};
    g_autoptr(GString) choices = g_string_new(nullptr);
    for (word = reading->keyword->words; word->name; word++) {
        guess_consider(&guess, word->name);
        if (!word->no_effect && choices->len < 120)
            g_string_append_printf(choices, "%s%s", choices->len ? ", " : "", word->name);
    }
    if (guess.best)
        fail(reading->error, "'%s' is not known; did you mean %s?", name, guess.best);
    else
        fail(reading->error, "'%s' is not known; try one of %s", name, choices->str);
    return nullptr;
}

void strip_marks(struct item *item)
{
    char *name = item->name;
    if (*name == '!') {
        item->excludes = true;
        memmove(name, name + 1, strlen(name));
    }
    for (size_t length = strlen(name); length && strchr("!*+=-", name[length - 1]);
         name[--length] = '\0') {
        char mark = name[length - 1];
        item->excludes |= mark == '!';
        item->required |= mark == '*';
        if (mark == '=' || mark == '-')
            item->affinity = mark == '-' ? -1 : 0;
    }
}
