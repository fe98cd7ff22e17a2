/* SPDX-License-Identifier: GPL-2.0-or-later */

#include <math.h>

#include "sched/ledger.h"
#include "tests/unit/random.h"
#include "tests/unit/unit.h"

static void usage_decays_and_then_drops_out(void)
{
    struct ledger *ledger = ledger_create(DAY, 3, 0.5, MONDAY + HOUR);
    struct usage_account *ann = ledger_account(ledger, SCOPE_USER, "ann");
    ledger_charge(ledger, ann, MONDAY - 100, MONDAY + 300, 2);
    const double expected[] = {600 + 200 * 0.5, 600 * 0.5 + 200 * 0.25, 600 * 0.25, 0};
    for (int day = 0; day < 4; day++) {
        ledger_advance(ledger, MONDAY + (seconds_t)day * DAY);
        EXPECT(account_usage(ann) == expected[day], "day %d: %g", day, account_usage(ann));
    }
    ledger_destroy(ledger);
}

static void new_windows_and_merging_keep_the_total(void)
{
    g_autoptr(GRand) dice = g_rand_new_with_seed(1);
    for (int round = 0; round < 200; round++) {
        struct ledger *ledger =
            ledger_create((seconds_t)HOUR * between(dice, 1, 12), 100, 1, MONDAY);
        struct usage_account *ann = ledger_account(ledger, SCOPE_USER, "ann");
        double charged = 0;
        for (seconds_t now = MONDAY, step; now < MONDAY + (seconds_t)2 * DAY; now += step) {
            step = between(dice, 1, 20000);
            ledger_advance(ledger, now + step);
            ledger_charge(ledger, ann, now, now + step, 3);
            charged += 3 * (double)step;
        }
        ledger_reshape(ledger, (seconds_t)HOUR * between(dice, 1, 30), 200, 1);
        struct ledger *copy = ledger_copy(ledger);
        ledger_merge(ledger, copy);
        EXPECT(fabs(account_usage(ann) - charged) < 1e-3, "round %d: %g, not %g", round,
               account_usage(ann), charged);
        ledger_destroy(copy);
        ledger_destroy(ledger);
    }
}

CU_TestInfo ledger_tests[] = {TEST(usage_decays_and_then_drops_out),
                              TEST(new_windows_and_merging_keep_the_total), CU_TEST_INFO_NULL};
