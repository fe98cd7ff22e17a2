/* SPDX-License-Identifier: GPL-2.0-or-later */

#include "cfgparse/findings.h"

#include <string.h>

#include "model/text.h"

static void free_finding(void *data)
{
    struct finding *finding = data;
    g_free(finding->file);
    g_free(finding->text);
    g_free(finding);
}

GPtrArray *findings_create(void)
{
    return g_ptr_array_new_with_free_func(free_finding);
}

void findings_add(GPtrArray *findings, enum severity severity, struct source source,
                  const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    struct finding *finding = g_new(struct finding, 1);
    *finding = (struct finding){severity, g_strdup(source.file ? source.file : "policy"),
                                source.line, g_strdup_vprintf(format, arguments)};
    va_end(arguments);
    g_ptr_array_add(findings, finding);
}

static int compare_places(const void *a, const void *b)
{
    const struct finding *first = *(struct finding *const *)a,
                         *second = *(struct finding *const *)b;
    int order = strcmp(first->file, second->file);
    return order ? order : first->line - second->line;
}

void findings_sort(GPtrArray *findings)
{
    g_ptr_array_sort(findings, compare_places);
}

const struct finding *findings_first(const GPtrArray *findings, enum severity severity)
{
    POINTERS_FOREACH (findings, const struct finding, finding)
        if (finding->severity >= severity)
            return finding;
    return nullptr;
}

char *finding_text(const struct finding *finding)
{
    static const char *const severities[] = {"note", "warning", "error"};
    g_autoptr(GString) text = g_string_new(finding->file);
    if (finding->line)
        g_string_append_printf(text, ":%d", finding->line);
    g_string_append_printf(text, ": %s: %s", severities[finding->severity], finding->text);
    return text_printable(text->str);
}

enum { LONGEST_GUESS = 40 };

/* Edits, counting a swap of neighbours as one. */
static int edit_distance(const char *a, int a_length, const char *b, int b_length)
{
    int cost[LONGEST_GUESS + 1][LONGEST_GUESS + 1];
    for (int i = 0; i <= a_length; i++) {
        for (int j = 0; j <= b_length; j++) {
            cost[i][j] = i + j;
            if (!i || !j)
                continue;
            int replace =
                cost[i - 1][j - 1] + (g_ascii_toupper(a[i - 1]) != g_ascii_toupper(b[j - 1]));
            cost[i][j] = MIN(replace, MIN(cost[i - 1][j], cost[i][j - 1]) + 1);
            if (i > 1 && j > 1 && g_ascii_toupper(a[i - 1]) == g_ascii_toupper(b[j - 2])
                && g_ascii_toupper(a[i - 2]) == g_ascii_toupper(b[j - 1]))
                cost[i][j] = MIN(cost[i][j], cost[i - 2][j - 2] + 1);
        }
    }
    return cost[a_length][b_length];
}

void guess_consider(struct guess *guess, const char *known)
{
    int length = (int)strlen(guess->word), known_length = (int)strlen(known);
    int allowed = known_length >= 7 ? 2 : 1;
    if (MAX(length, known_length) > LONGEST_GUESS || ABS(length - known_length) > allowed)
        return;
    int distance = edit_distance(guess->word, length, known, known_length);
    if (distance <= allowed && (!guess->best || distance < guess->distance)) {
        guess->best = known;
        guess->distance = distance;
    }
}
