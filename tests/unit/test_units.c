/* SPDX-License-Identifier: GPL-2.0-or-later */

#include "plugin/slurm/mix.h"
#include "tests/unit/random.h"
#include "tests/unit/unit.h"

enum { REFUSED = -1 };

static void durations(void)
{
    const struct {
        const char *text;
        seconds_t duration, time_of_day;
    } cases[] = {{"90", 90, 90},
                 {"010", 10, 10},
                 {"00:01:30", 90, 90},
                 {"8:30", REFUSED, 30600},
                 {"1:02:00:00", 93600, 93600},
                 {"168:00:00", WEEK, WEEK},
                 {"infinity", NEVER, REFUSED},
                 {"", REFUSED, REFUSED},
                 {"1h", REFUSED, REFUSED},
                 {"1::2", REFUSED, REFUSED},
                 {"1:2:3:4:5", REFUSED, REFUSED},
                 {"99999999999999999999", REFUSED, REFUSED}};
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        seconds_t duration = REFUSED, time_of_day = REFUSED;
        duration_parse(cases[i].text, &duration, nullptr);
        time_of_day_parse(cases[i].text, &time_of_day, nullptr);
        EXPECT(duration == cases[i].duration && time_of_day == cases[i].time_of_day, "'%s'",
               cases[i].text);
    }
}

static void a_printed_duration_reads_back(void)
{
    g_autoptr(GRand) dice = g_rand_new_with_seed(1);
    for (int i = 0; i < 1000; i++) {
        seconds_t duration = between(dice, 0, 1 << between(dice, 1, 28)), read = REFUSED;
        duration_parse(duration_text(duration).text, &read, nullptr);
        EXPECT(read == duration, "%s", duration_text(duration).text);
    }
}

static void sizes_and_numbers(void)
{
    const struct {
        const char *text;
        double megabytes, number;
    } cases[] = {{"512", 512, 512},          {"0.5", 0.5, 0.5},         {"4GB", 4096, REFUSED},
                 {"2t", 2097152, REFUSED},   {"512K", 0.5, REFUSED},    {"1,5", REFUSED, REFUSED},
                 {"0x10", REFUSED, REFUSED}, {"nan", REFUSED, REFUSED}, {"4GBs", REFUSED, REFUSED}};
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        double megabytes, number;
        EXPECT((megabytes_parse(cases[i].text, &megabytes, nullptr) ? megabytes : REFUSED)
                       == cases[i].megabytes
                   && (number_parse(cases[i].text, &number, nullptr) ? number : REFUSED)
                          == cases[i].number,
               "'%s'", cases[i].text);
    }
}

/* A node's load and its state change together when it comes back. */
static void two_changes_do_not_cancel_in_a_fingerprint(void)
{
    enum { LOADS = 2000, STATES = 16 };
    g_autoptr(GHashTable) seen =
        g_hash_table_new_full(g_int64_hash, g_int64_equal, g_free, nullptr);
    for (int load = 0; load < LOADS; load++)
        for (int state = 0; state < STATES; state++)
            g_hash_table_add(seen, g_memdup2(&(uint64_t){mix(load, state)}, sizeof(uint64_t)));
    CU_ASSERT_EQUAL(g_hash_table_size(seen), LOADS * STATES);
}

CU_TestInfo units_tests[] = {TEST(two_changes_do_not_cancel_in_a_fingerprint), TEST(durations),
                             TEST(a_printed_duration_reads_back), TEST(sizes_and_numbers),
                             CU_TEST_INFO_NULL};
