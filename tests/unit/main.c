/* SPDX-License-Identifier: GPL-2.0-or-later */

#include <CUnit/Basic.h>

#include "cfgparse/load.h"
#include "tests/unit/unit.h"

bool unit_fail(const char *file, int line, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *message = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    CU_assertImplementation(false, line, message, file, "", false);
    return false;
}

int scaled(int count)
{
    return g_getenv("LANAI_FEWER_SEEDS") ? count / 3 : count;
}

struct policy *policy_of(const char *text)
{
    g_autoptr(GPtrArray) findings = findings_create();
    struct policy *policy = policy_parse("lanai.cfg", text, findings);
    if (!policy)
        g_error("%s", finding_text(findings_first(findings, SEVERITY_ERROR)));
    return policy;
}

char *data_path(const char *name)
{
    return g_build_filename(TEST_DATA, name, nullptr);
}

/* An argument names the one suite to run. */
int main(int argc, char **argv)
{
    CU_SuiteInfo suites[] = {
        {"units", .pTests = units_tests},
        {"patterns", .pTests = pattern_tests},
        {"ledger", .pTests = ledger_tests},
        {"calendar", .pTests = calendar_tests},
        {"priority", .pTests = priority_tests},
        {"planner", .pTests = planner_tests},
        {"arrangement", .pTests = arrangement_tests},
        {"costly", .pTests = costly_tests},
        {"engine", .pTests = engine_tests},
        {"predictive", .pTests = predictive_tests},
        {"eviction", .pTests = eviction_tests},
        {"reasons", .pTests = reason_tests},
        {"lmstat", .pTests = lmstat_tests},
        {"socket", .pTests = socket_tests},
        {"state", .pTests = state_tests},
        CU_SUITE_INFO_NULL,
    };
    g_log_set_always_fatal(G_LOG_LEVEL_CRITICAL | G_LOG_LEVEL_WARNING);
    if (CU_initialize_registry() != CUE_SUCCESS || CU_register_suites(suites) != CUE_SUCCESS)
        return 1;
    CU_basic_set_mode(CU_BRM_VERBOSE);
    bool passed =
        (argc > 1 ? CU_basic_run_suite(CU_get_suite(argv[1])) : CU_basic_run_tests()) == CUE_SUCCESS
        && CU_get_number_of_failures() == 0;
    CU_cleanup_registry();
    return !passed;
}
