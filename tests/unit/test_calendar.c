/* SPDX-License-Identifier: GPL-2.0-or-later */

/* Standing reservations keep the hours of the wall clock. */
#include "sched/calendar.h"
#include "tests/unit/random.h"
#include "tests/unit/unit.h"

static void append_time(GString *text, GTimeZone *zone, seconds_t time, const char *format)
{
    g_autoptr(GDateTime) utc = g_date_time_new_from_unix_utc(time),
                         local = g_date_time_to_timezone(utc, zone);
    g_autofree char *written = g_date_time_format(local, format);
    g_string_append(text, written);
}

/* `expected` is how the list of periods begins. */
static void expect_periods(const char *attributes, const char *now, const char *expected)
{
    g_autoptr(GRand) dice = g_rand_new_with_seed(1);
    g_autoptr(GTimeZone) zone = g_time_zone_new_identifier("CET-1CEST,M3.5.0,M10.5.0/3");
    g_autoptr(GDateTime) time = g_date_time_new_from_iso8601(now, zone);
    g_autofree char *line = g_strconcat("SRCFG[it] HOSTLIST=n0 ", attributes, nullptr);
    g_autoptr(policy_t) policy = policy_of(line);
    g_autoptr(cluster_t) cluster = random_cluster(dice, 2);
    g_autoptr(layout_t) layout = layout_create(policy, cluster);
    g_autoptr(nodeset_t) up = nodeset_create_full(2);
    g_autoptr(GPtrArray) none = reservations_create();
    g_autoptr(GHashTable) spent = g_hash_table_new(g_str_hash, g_str_equal);
    struct calendar_inputs inputs = {
        {layout, up, (seconds_t[2]){}, none}, zone, g_date_time_to_unix(time), none, spent};
    seconds_t next_change = NEVER;
    g_autoptr(GPtrArray) periods = calendar_unfold(&inputs, &next_change);
    g_autoptr(GString) text = g_string_new(nullptr);
    POINTERS_FOREACH (periods, const struct reservation, period) {
        append_time(text, zone, period->start, "%d %H:%M");
        g_string_append_printf(text, " %ldh, ", (period->end - period->start) / HOUR);
    }
    EXPECT(g_str_has_prefix(text->str, expected) && next_change > inputs.now, "%s: %s", attributes,
           text->str);
}

static void across_midnight(void)
{
    expect_periods("STARTTIME=22:00 ENDTIME=06:00", "2024-01-10T01:00:00",
                   "09 22:00 8h, 10 22:00 8h, ");
    expect_periods("STARTTIME=22:00 ENDTIME=06:00 DAYS=FRI", "2024-01-13T05:00:00",
                   "12 22:00 8h, ");
}

static void across_changes_of_the_clock(void)
{
    expect_periods("STARTTIME=22:00 ENDTIME=06:00", "2024-03-30T12:00:00",
                   "30 22:00 7h, 31 22:00 8h, ");
    expect_periods("STARTTIME=22:00 ENDTIME=06:00", "2024-10-26T12:00:00",
                   "26 22:00 9h, 27 22:00 8h, ");
    expect_periods("STARTTIME=02:30 ENDTIME=05:00", "2024-03-31T00:00:00",
                   "31 03:00 2h, 01 02:30 2h, ");
    expect_periods("PERIOD=DAY", "2024-03-31T12:00:00", "31 00:00 23h, 01 00:00 24h, ");
}

static void by_the_week(void)
{
    expect_periods("PERIOD=WEEK STARTTIME=5:18:00:00 ENDTIME=1:06:00:00", "2024-01-07T12:00:00",
                   "05 18:00 60h, 12 18:00 60h, ");
    expect_periods("DAYS=MON,WED STARTTIME=8:00 ENDTIME=17:00 DEPTH=9", "2024-01-01T17:00:00",
                   "03 08:00 9h, 08 08:00 9h, ");
}

CU_TestInfo calendar_tests[] = {TEST(across_midnight), TEST(across_changes_of_the_clock),
                                TEST(by_the_week), CU_TEST_INFO_NULL};
