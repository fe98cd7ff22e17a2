/* SPDX-License-Identifier: GPL-2.0-or-later */

/* What every unit test uses. */
#ifndef LANAI_TESTS_UNIT_UNIT_H
#define LANAI_TESTS_UNIT_UNIT_H

#include <CUnit/CUnit.h>

#include "model/policy.h"

/* 2024-01-01 00:00 UTC. */
constexpr seconds_t MONDAY = 1704067200;

#define TEST(function) {#function, function}
/* Returns whether the condition holds. The message says which case it was. */
#define EXPECT(condition, ...) \
    ((condition) ? CU_assertImplementation(true, 0, "", "", "", false) \
                 : unit_fail(__FILE__, __LINE__, __VA_ARGS__))

bool unit_fail(const char *file, int line, const char *format, ...) G_GNUC_PRINTF(3, 4);
/* A count of seeds, or of what they must show. A third of it, where LANAI_FEWER_SEEDS is set. */
int scaled(int count);
/* Ends the program if the text has an error. */
struct policy *policy_of(const char *text);
/* A path under tests/data. The caller frees it. */
char *data_path(const char *name);

extern CU_TestInfo calendar_tests[], costly_tests[], engine_tests[], eviction_tests[],
    lmstat_tests[], ledger_tests[], pattern_tests[], planner_tests[], arrangement_tests[],
    priority_tests[], predictive_tests[], reason_tests[], socket_tests[], state_tests[],
    units_tests[];

#endif
