/* SPDX-License-Identifier: GPL-2.0-or-later */

/* Time and size units, and the error domain that every folder shares. */
#ifndef LANAI_MODEL_UNITS_H
#define LANAI_MODEL_UNITS_H

#include <glib.h>
#include <stdint.h>

/* A moment (seconds since the epoch) or a duration. */
typedef int64_t seconds_t;
/* How much of one resource: processors, megabytes, devices or licences. */
typedef int32_t amount_t;

enum { MINUTE = 60, HOUR = 60 * MINUTE, DAY = 24 * HOUR, WEEK = 7 * DAY, YEAR = 365 * DAY };

/* Later than any moment, yet safe to add durations to. */
constexpr seconds_t NEVER = (seconds_t)1 << 40;
constexpr amount_t AMOUNT_MAX = INT32_MAX / 4;

#define LANAI_ERROR g_quark_from_static_string("lanai")

/* Walks a GPtrArray that has no null in it. */
#define POINTERS_FOREACH(array, type, each) \
    for (type * each, **each##_at = (type **)(array)->pdata; \
         each##_at != (type **)(array)->pdata + (array)->len && ((each) = *each##_at); \
         each##_at++)

/* Sets the error and returns false, so that a check can end in one line. */
bool fail(GError **error, const char *format, ...) G_GNUC_PRINTF(2, 3);

/* A decimal number that fills the text. Hexadecimal, "nan" and "inf" are refused. */
bool number_parse(const char *text, double *number, GError **error);

/* Seconds, H:M:S, D:H:M:S or INFINITY. Two fields are ambiguous, and so an error. */
bool duration_parse(const char *text, seconds_t *duration, GError **error);
/* The same, but two fields are hours and minutes. */
bool time_of_day_parse(const char *text, seconds_t *since_midnight, GError **error);
/* Megabytes, or a number with a unit from K to T. */
bool megabytes_parse(const char *text, double *megabytes, GError **error);

/* Returned by value, so that it can stand in a printf argument list. */
struct short_text {
    char text[40];
};

/* [D:]HH:MM:SS, as Maui prints it. */
struct short_text duration_text(seconds_t duration);

#endif
