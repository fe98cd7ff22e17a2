/* SPDX-License-Identifier: GPL-2.0-or-later */

#include "model/text.h"

#include <math.h>

char *text_printable(const char *text)
{
    size_t plain = 0;
    while (text[plain] >= ' ' && text[plain] <= '~')
        plain++;
    if (!text[plain])
        return g_memdup2(text, plain + 1);
    g_autofree char *valid = g_utf8_make_valid(text, -1);
    GString *printable = g_string_new(nullptr);
    for (const char *at = valid; *at; at = g_utf8_next_char(at)) {
        gunichar character = g_utf8_get_char(at);
        g_string_append_unichar(printable, g_unichar_isprint(character) ? character : '?');
    }
    return g_string_free(printable, false);
}

void text_append_fixed(GString *text, double value, int width, int decimals)
{
    static const double scales[] = {1, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6};
    double scaled = fabs(value) * scales[decimals];
    if (!(scaled < 9e18)) {
        g_string_append_printf(text, "%*.0f", width, value);
        return;
    }
    char digits[24], *end = digits + sizeof digits, *first = end;
    uint64_t rest = (uint64_t)rint(scaled);
    bool is_negative = value < 0 && rest;
    for (int place = 0; rest || place <= decimals; place++, rest /= 10) {
        if (place && place == decimals)
            *--first = '.';
        *--first = (char)('0' + rest % 10);
    }
    if (is_negative)
        *--first = '-';
    for (; width > end - first; width--)
        g_string_append_c(text, ' ');
    g_string_append_len(text, first, end - first);
}

const char *text_after_mark(const char *text)
{
    return g_str_has_prefix(text, "\xef\xbb\xbf") ? text + 3 : text;
}

char **text_words(const char *text, const char *separators)
{
    char **words = g_strsplit_set(text, separators, -1), **kept = words;
    for (char **word = words; *word; word++) {
        if (**word)
            *kept++ = *word;
        else
            g_free(*word);
    }
    *kept = nullptr;
    return words;
}
