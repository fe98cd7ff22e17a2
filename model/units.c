/* SPDX-License-Identifier: GPL-2.0-or-later */

#include "model/units.h"

#include <math.h>
#include <string.h>

bool fail(GError **error, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *message = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    g_set_error_literal(error, LANAI_ERROR, 0, message);
    return false;
}

bool number_parse(const char *text, double *number, GError **error)
{
    char *end;
    *number = g_ascii_strtod(text, &end);
    if (end == text || *end || strpbrk(text, "xX") || !isfinite(*number))
        return fail(error, "'%s' is not a number%s", text,
                    strchr(text, ',') ? "; write it without commas, and a fraction as 0.5" : "");
    if (fabs(*number) > 1e15)
        return fail(error, "%s is too large", text);
    return true;
}

/* Returns how many colon-separated whole numbers the text has, or 0. */
static int read_fields(const char *text, seconds_t fields[4])
{
    for (int count = 0; count < 4 && g_ascii_isdigit(*text);) {
        char *end;
        guint64 field = g_ascii_strtoull(text, &end, 10);
        if (field > UINT32_MAX)
            return 0;
        fields[count++] = (seconds_t)field;
        if (*end != ':')
            return *end ? 0 : count;
        text = end + 1;
    }
    return 0;
}

static seconds_t add_fields(const seconds_t *fields, int count)
{
    static const seconds_t units[] = {1, MINUTE, HOUR, DAY};
    seconds_t total = 0;
    for (int i = 0; i < count; i++)
        total += fields[count - 1 - i] * units[i];
    return MIN(total, NEVER);
}

bool duration_parse(const char *text, seconds_t *duration, GError **error)
{
    if (!g_ascii_strcasecmp(text, "INFINITY") || !g_ascii_strcasecmp(text, "INFINITE")
        || !strcmp(text, "-1")) {
        *duration = NEVER;
        return true;
    }
    seconds_t fields[4];
    int count = read_fields(text, fields);
    if (count == 2)
        return fail(error,
                    "'%s' is hours to Maui and minutes to its manual; write %s:00 for hours or "
                    "00:%s for minutes",
                    text, text, text);
    if (!count)
        return fail(error, "'%s' is not a duration; write seconds, HH:MM:SS or D:HH:MM:SS", text);
    *duration = add_fields(fields, count);
    return true;
}

bool time_of_day_parse(const char *text, seconds_t *since_midnight, GError **error)
{
    seconds_t fields[4] = {};
    int count = read_fields(text, fields);
    if (!count)
        return fail(error, "'%s' is not a time; write HH:MM, HH:MM:SS or D:HH:MM:SS", text);
    *since_midnight = add_fields(fields, count == 2 ? 3 : count);
    return true;
}

bool megabytes_parse(const char *text, double *megabytes, GError **error)
{
    static const char units[] = "BKMGTP";
    size_t digits = strspn(text, "0123456789.");
    g_autofree char *number = g_strndup(text, digits);
    const char *suffix = text + digits + strspn(text + digits, " ");
    const char *unit = strchr(units, *suffix ? g_ascii_toupper(*suffix) : 'M');
    bool ends = !*suffix || !suffix[1] || !g_ascii_strcasecmp(suffix + 1, "B");
    if (!unit || !ends || !number_parse(number, megabytes, nullptr))
        return fail(error, "'%s' is not a size; write megabytes, or a unit as in 4GB", text);
    *megabytes = ldexp(*megabytes, 10 * (int)(unit - units - 2));
    return true;
}

struct short_text duration_text(seconds_t duration)
{
    struct short_text result = {"INFINITY"};
    if (duration >= NEVER / 2)
        return result;
    const char *sign = duration < 0 ? "-" : "";
    seconds_t span = ABS(duration);
    int days = (int)(span / DAY), hours = (int)(span % DAY / HOUR);
    int minutes = (int)(span % HOUR / MINUTE), seconds = (int)(span % MINUTE);
    if (days)
        g_snprintf(result.text, sizeof result.text, "%s%d:%02d:%02d:%02d", sign, days, hours,
                   minutes, seconds);
    else
        g_snprintf(result.text, sizeof result.text, "%s%0*d:%02d:%02d", sign, hours ? 1 : 2, hours,
                   minutes, seconds);
    return result;
}
