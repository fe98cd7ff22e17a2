/* SPDX-License-Identifier: GPL-2.0-or-later */

#include "service/lmstat.h"
#include "tests/unit/unit.h"

static const char report[] =
    "lmutil - a banner\r\n\r\n"
    "lic1: Cannot connect to license server system.\n"
    "Users of SOLVERBATCH:  (Total of 9 licenses issued;  Total of 9 licenses in use)\n"
    "    zed far far (v1) (lic2/27000 1), start Mon 1/1 9:00, 9 licenses\n"
    "Users of SOLVER:  (Total of 13 licenses issued;  Total of 8 licenses in use)\n"
    "  \"SOLVER\" v1, vendor: V\n  floating license\n\n"
    "\t2 RESERVATIONs for GROUP LAB (lic2/27000)\n"
    "    ann n1 (v1) (lic2/27000 2), start Mon 1/1 9:00\n"
    "    bob n2.example.org \"a [b]\" (v1) (lic2/27000 3), start Mon 1/1 19:05, 4 licenses "
    "(linger: 1 / 2), PID: 77\n"
    "    Cy Young desk desk (v1) (lic2/27000 4), start Sun 12/31 9:00, PID: 5\n"
    "    dee n3 n3 (v1) (lic2/27000 5) queued for 3 licenses\n"
    "Users of ONE:  (Total of 1 license issued;  Total of 1 license in use)\n"
    "Users of FREE:  (Uncounted, node-locked)\n"
    "Users of BAD:  (Error: 1 licenses, unsupported by licensed server)\n";

static char *read_as_text(const char *output, const char *feature)
{
    g_autoptr(GPtrArray) readings = licence_readings_create();
    struct licence_reading *reading = licence_readings_add(readings, feature, 1);
    lmstat_read(output, feature, reading);
    GString *text = g_string_new(reading->problem);
    if (!reading->problem)
        g_string_printf(text, "%d/%d", reading->in_use, MIN(reading->issued, 9999));
    for (guint i = 0; i < reading->checkouts->len; i++) {
        const struct checkout *checkout = &g_array_index(reading->checkouts, struct checkout, i);
        g_string_append_printf(text, " %s@%s:%d", checkout->user, checkout->host, checkout->count);
    }
    return g_string_free(text, false);
}

static void each_form_of_feature(void)
{
    const char *const cases[][3] = {
        {report, "SOLVER", "8/13 ann@n1:1 bob@n2.example.org:4 Cy@Young:1"},
        {report, "ONE", "1/1"},
        {report, "FREE", "0/9999"},
        {report, "BAD",
         "lmstat says 'Users of BAD:  (Error: 1 licenses, unsupported by licensed server)'"},
        {report, "solver", "lmstat lists no feature solver"},
        {"Error getting status: no server\n", "ONE",
         "lmstat says 'Error getting status: no server'"},
        {"", "ONE", "lmstat lists no feature ONE"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autofree char *text = read_as_text(cases[i][0], cases[i][1]);
        EXPECT(g_str_equal(text, cases[i][2]), "%s: %s", cases[i][1], text);
    }
}

static void a_moab_script(void)
{
    g_autoptr(GPtrArray) readings = licence_readings_create();
    CU_ASSERT_EQUAL_FATAL(
        script_output_read("GLOBAL UPDATETIME=1;STATE=idle;ARES=a:5;CRES=a:13,b:2\n", 1, readings),
        2);
    const struct licence_reading *a = readings->pdata[0], *b = readings->pdata[1];
    CU_ASSERT(a->issued == 13 && a->in_use == 8 && !a->problem && b->problem);
}

CU_TestInfo lmstat_tests[] = {TEST(each_form_of_feature), TEST(a_moab_script), CU_TEST_INFO_NULL};
