/* SPDX-License-Identifier: GPL-2.0-or-later */

#include "partitions/pattern.h"

#include <regex.h>
#include <string.h>

#include "partitions/hostrange.h"
#include "partitions/regex_cost.h"

/* Each range or star has a bit of its own in struct match. */
enum { MAX_RANGES = CHAR_BIT, MAX_ITEM_LENGTH = 65536 };

enum term_kind { TERM_ANY, TERM_GLOB, TERM_FEATURE, TERM_REGEX };

struct term {
    enum term_kind kind;
    bool excludes;
    char *text;
    int ranges; /* and stars, of a glob */
    regex_t *regex;
};

struct pattern {
    enum scope scope;
    bool only_excludes;
    GArray *terms;
};

bool text_is_pattern(const char *text)
{
    return strpbrk(text, ",[]*?!^$|(+ \t\"'") || !g_ascii_strncasecmp(text, "re:", 3)
           || !g_ascii_strncasecmp(text, "feature:", 8) || !strcmp(text, "ALL");
}

bool item_is_regex(const char *item)
{
    return !g_ascii_strncasecmp(item, "re:", 3) || strpbrk(item, "^$|(+") || strstr(item, ".*");
}

static bool check_glob(struct term *term, GError **error)
{
    const char *item = term->text;
    for (const char *at = item; *at;) {
        char character = *at++;
        struct number_range range;
        if (character == ']')
            return fail(error, "'%s' has a ']' with no '['", item);
        if ((character == '[' || character == '*') && ++term->ranges > MAX_RANGES)
            return fail(error, "'%s' has more than the limit of %d ranges and stars", item,
                        MAX_RANGES);
        while (character == '[' && at[-1] != ']')
            if (!number_range_read(&at, &range))
                return fail(error,
                            "'%s' has a bad range; write it as in n[01-10,12], or put re: before a "
                            "regular expression",
                            item);
    }
    return true;
}

static bool compile_regex(struct term *term, const char *text, enum scope scope, GError **error)
{
    if (!regex_is_affordable(text, error))
        return false;
    g_autofree regex_t *regex = g_new(regex_t, 1);
    int code = regcomp(regex, text,
                       REG_EXTENDED | REG_NOSUB | (scope_is_case_blind(scope) ? REG_ICASE : 0));
    if (code) {
        char message[128];
        regerror(code, regex, message, sizeof message);
        return fail(error, "'%s' is read as a regular expression, and is not valid: %s", text,
                    message);
    }
    term->kind = TERM_REGEX;
    term->regex = g_steal_pointer(&regex);
    return true;
}

static bool compile_term(struct term *term, const char *item, enum scope scope, GError **error)
{
    term->excludes = *item == '!';
    item += term->excludes;
    if (!*item || strlen(item) > MAX_ITEM_LENGTH)
        return fail(
            error, "a pattern has an item that is empty, or longer than the limit of %d characters",
            MAX_ITEM_LENGTH);
    if (!strcmp(item, "ALL") || !strcmp(item, "[ALL]")
        || (scope == SCOPE_NODE && !strcmp(item, "all"))) {
        term->kind = TERM_ANY;
        return true;
    }
    if (!g_ascii_strncasecmp(item, "feature:", 8)) {
        if (scope != SCOPE_NODE)
            return fail(error, "'%s': only nodes have features", item);
        term->kind = TERM_FEATURE;
        term->text = g_strdup(item + 8);
        return true;
    }
    if (item_is_regex(item))
        return compile_regex(term, g_ascii_strncasecmp(item, "re:", 3) ? item : item + 3, scope,
                             error);
    term->kind = TERM_GLOB;
    term->text = g_strdup(item);
    return check_glob(term, error);
}

static void clear_term(void *data)
{
    struct term *term = data;
    if (term->regex)
        regfree(term->regex);
    g_free(term->regex);
    g_free(term->text);
}

static struct pattern *compile(const char *text, enum scope scope, bool as_maui, GError **error)
{
    g_auto(GStrv) items = split_items(text);
    g_autoptr(pattern_t) pattern = g_new(struct pattern, 1);
    *pattern = (struct pattern){scope, true, g_array_new(false, true, sizeof(struct term))};
    g_array_set_clear_func(pattern->terms, clear_term);
    g_array_set_size(pattern->terms, g_strv_length(items));
    if (!items[0]) {
        fail(error, "the pattern is empty");
        return nullptr;
    }
    for (guint i = 0; items[i]; i++) {
        struct term *term = &g_array_index(pattern->terms, struct term, i);
        if (!(as_maui ? compile_regex : compile_term)(term, items[i], scope, error))
            return nullptr;
        pattern->only_excludes &= term->excludes;
    }
    return g_steal_pointer(&pattern);
}

struct pattern *pattern_compile(const char *text, enum scope scope, GError **error)
{
    return compile(text, scope, false, error);
}

struct pattern *pattern_compile_as_maui(const char *text)
{
    return compile(text, SCOPE_NODE, true, nullptr);
}

void pattern_destroy(struct pattern *pattern)
{
    if (pattern)
        g_array_unref(pattern->terms);
    g_free(pattern);
}

/* A user chooses a job's name, so no name may make backtracking slow. */
struct match {
    const char *name;
    bool case_blind;
    uint8_t *tried; /* for each place in the name, the ranges and stars that were tried there */
};

static bool is_new_try(const struct match *match, const char *at, unsigned bit)
{
    if (!match->tried)
        return true;
    bool is_new = !(match->tried[at - match->name] & bit);
    match->tried[at - match->name] |= bit;
    return is_new;
}

static bool glob_matches(const struct match *match, const char *glob, const char *name,
                         unsigned bit);

/* `ranges` points just inside a bracket. A number matches only with the padding that the range
 * shows. */
static bool ranges_match(const struct match *match, const char *ranges, const char *name,
                         unsigned bit)
{
    const char *rest = strchr(ranges, ']') + 1;
    struct number_range range;
    while (ranges < rest && number_range_read(&ranges, &range)) {
        guint64 number = 0;
        for (int digits = 1; g_ascii_isdigit(name[digits - 1]) && number <= range.high; digits++) {
            number = 10 * number + (name[digits - 1] - '0');
            bool padded_alike = digits == range.width || (digits > range.width && name[0] != '0');
            if (padded_alike && number >= range.low && number <= range.high
                && glob_matches(match, rest, name + digits, bit << 1))
                return true;
        }
    }
    return false;
}

/* `bit` stands for the next range or star. */
static bool glob_matches(const struct match *match, const char *glob, const char *name,
                         unsigned bit)
{
    for (; *glob; glob++, name++) {
        if (*glob == '[')
            return is_new_try(match, name, bit) && ranges_match(match, glob + 1, name, bit);
        if (*glob == '*') {
            for (; is_new_try(match, name, bit); name++)
                if (glob_matches(match, glob + 1, name, bit << 1))
                    return true;
                else if (!*name)
                    break;
            return false;
        }
        bool same =
            match->case_blind ? g_ascii_tolower(*glob) == g_ascii_tolower(*name) : *glob == *name;
        if (!*name || (!same && *glob != '?'))
            return false;
    }
    return !*name;
}

static bool term_matches_glob(const struct term *term, enum scope scope, const char *name)
{
    g_autofree uint8_t *tried = term->ranges > 1 ? g_malloc0(strlen(name) + 1) : nullptr;
    return glob_matches(&(struct match){name, scope_is_case_blind(scope), tried}, term->text, name,
                        1);
}

static bool term_matches(const struct term *term, enum scope scope, const char *name,
                         char *const *features)
{
    switch (term->kind) {
    case TERM_GLOB:
        return term_matches_glob(term, scope, name);
    case TERM_FEATURE:
        return features && g_strv_contains((const char *const *)features, term->text);
    case TERM_REGEX:
        return regexec(term->regex, name, 0, nullptr, 0) == 0;
    case TERM_ANY:
        break;
    }
    return true;
}

bool pattern_matches(const struct pattern *pattern, const char *name, char *const *features)
{
    const char *dot = pattern->scope == SCOPE_NODE ? strchr(name, '.') : nullptr;
    g_autofree char *short_name = dot ? g_strndup(name, dot - name) : nullptr;
    bool taken = pattern->only_excludes;
    for (guint i = 0; i < pattern->terms->len; i++) {
        const struct term *term = &g_array_index(pattern->terms, struct term, i);
        if (taken && !term->excludes)
            continue;
        if (term_matches(term, pattern->scope, name, features)
            || (short_name && term_matches(term, pattern->scope, short_name, features))) {
            if (term->excludes)
                return false;
            taken = true;
        }
    }
    return taken;
}
