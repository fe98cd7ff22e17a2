/* SPDX-License-Identifier: GPL-2.0-or-later */

#include "service/lmstat.h"

#include "model/cluster.h"
#include "model/text.h"

/* Of a line that is matched, and of the licences that a script reports. */
enum { LONGEST_CHECKOUT = 4096, MAX_LICENCES = 10000 };

static amount_t count_in(const GMatchInfo *match, int group, amount_t otherwise)
{
    g_autofree char *text = g_match_info_fetch(match, group);
    return text && *text ? (amount_t)MIN(g_ascii_strtoull(text, nullptr, 10), AMOUNT_MAX)
                         : otherwise;
}

/* A user name with blanks in it is misread, but no job has such a user, so it counts as outside. */
static void read_checkout(const GRegex *form, const char *line, GArray *checkouts)
{
    g_autoptr(GMatchInfo) match = nullptr;
    if (strlen(line) <= LONGEST_CHECKOUT && g_regex_match(form, line, 0, &match)
        && !strstr(line, " queued for "))
        g_array_append_vals(checkouts,
                            &(struct checkout){g_match_info_fetch(match, 1),
                                               g_match_info_fetch(match, 2), count_in(match, 3, 1)},
                            1);
}

void lmstat_read(const char *output, const char *feature, struct licence_reading *reading)
{
    g_autoptr(GRegex)
        totals = g_regex_new("Total of (\\d+) licenses? issued; +Total of (\\d+) (?:floating "
                             ")?(?:non-reserved )?licenses? in use",
                             G_REGEX_RAW, 0, nullptr),
        checkout = g_regex_new(
            "^(\\S+) (\\S+) .*\\), start \\S+ \\d+/\\d+ \\d+:\\d+(?:.*?, (\\d+) licenses?)?",
            G_REGEX_RAW, 0, nullptr);
    g_autofree char *heading = g_strdup_printf("Users of %s:", feature);
    g_auto(GStrv) lines = text_words(output, "\r\n");
    const char *complaint = nullptr;
    bool is_inside = false, has_counts = false;
    reading->checkouts = checkouts_create();
    for (char **each = lines; *each; each++) {
        const char *line = g_strstrip(*each);
        g_autoptr(GMatchInfo) match = nullptr;
        if (g_str_has_prefix(line, "Error getting status"))
            complaint = line;
        if (!g_str_has_prefix(line, "Users of ")) {
            if (is_inside)
                read_checkout(checkout, line, reading->checkouts);
            continue;
        }
        /* A feature that is listed twice has the same pool under both headings. */
        is_inside = g_str_has_prefix(line, heading) && !has_counts;
        if (!is_inside)
            continue;
        bool is_uncounted = strstr(line, "(Uncounted");
        has_counts = g_regex_match(totals, line, 0, &match) || is_uncounted;
        complaint = line;
        reading->issued = is_uncounted ? AMOUNT_MAX : has_counts ? count_in(match, 1, 0) : 0;
        reading->in_use = has_counts && !is_uncounted ? count_in(match, 2, 0) : 0;
    }
    if (!has_counts)
        reading->problem = complaint ? g_strdup_printf("lmstat says '%.200s'", complaint)
                                     : g_strdup_printf("lmstat lists no feature %s", feature);
}

static void read_counts(const char *list, GArray *counts)
{
    g_auto(GStrv) items = text_words(list, ",");
    for (char **item = items; *item && counts->len <= MAX_LICENCES; item++) {
        char *colon = strrchr(*item, ':');
        double count;
        if (!colon || !number_parse(colon + 1, &count, nullptr))
            continue;
        *colon = '\0';
        licences_add(counts, *item, (amount_t)CLAMP(count, 0, AMOUNT_MAX));
    }
}

int script_output_read(const char *output, seconds_t time, GPtrArray *readings)
{
    g_autoptr(GArray) configured = licences_create(), available = licences_create();
    g_auto(GStrv) words = text_words(output, "; \t\r\n");
    for (char **word = words; *word; word++)
        if (!g_ascii_strncasecmp(*word + 1, "RES=", 4) && strchr("CcAa", **word))
            read_counts(*word + 5, g_ascii_toupper(**word) == 'C' ? configured : available);
    if (MAX(configured->len, available->len) > MAX_LICENCES) {
        licence_readings_add(readings, nullptr, time)->problem =
            g_strdup_printf("the script lists more than the limit of %d licences", MAX_LICENCES);
        return 1;
    }
    for (guint i = 0; i < configured->len; i++) {
        const struct licence *licence = &g_array_index(configured, struct licence, i);
        struct licence_reading *reading = licence_readings_add(readings, licence->name, time);
        int index = licences_find(available, licence->name);
        reading->issued = licence->count;
        if (index < 0)
            reading->problem = g_strdup("the script gives no ARES for it");
        else
            reading->in_use =
                MAX(licence->count - g_array_index(available, struct licence, index).count, 0);
    }
    return (int)configured->len;
}
