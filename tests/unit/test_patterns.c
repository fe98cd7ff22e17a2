/* SPDX-License-Identifier: GPL-2.0-or-later */

#include "partitions/hostrange.h"
#include "partitions/pattern.h"
#include "tests/unit/random.h"
#include "tests/unit/unit.h"

static void expect_match(const char *text, const char *names, bool expected)
{
    g_autoptr(pattern_t) pattern = pattern_compile(text, SCOPE_NODE, nullptr);
    g_auto(GStrv) each = g_strsplit(names, " ", -1);
    for (char **name = each; *name; name++) {
        char *features[] = {g_str_has_prefix(*name, "ib") ? "ib" : "eth", nullptr};
        EXPECT(pattern && pattern_matches(pattern, *name, features) == expected, "'%s' and %s",
               text, *name);
    }
}

static void each_kind_of_item(void)
{
    const char *const cases[][3] = {
        {"n1", "n1 N1", "n10 an1"},
        {"node[001-100,205]", "node001 node100 node205", "node1 node101 node0001"},
        {"n[8-12]", "n8 n10", "n08 n13 n1"},
        {"r[1-4]n[01-32]", "r1n01 r4n32", "r5n01 r1n1"},
        {"gpu*,big?", "gpu gpu12 big1", "agpu big12"},
        {"n[1-9],!n[4-5]", "n3 n6", "n4 n10"},
        {"!login*", "n1", "login1"},
        {"feature:ib", "ib1", "n1"},
        {"re:pu", "gpu1", "n1"},
        {"^n(1|2)$", "n1 n2", "n12"},
        {"n0.*", "n01 an0", "n1"},
        {"*a*b*", "ab xaxbx bab", "ba a b"},
        {"*[5,0050]0*", "0050 50", "005"},
        {"^(n|gpu)[[:digit:]]{1,3}(-ib)?$", "n1 gpu100-ib", "n1000 n"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        expect_match(cases[i][0], cases[i][1], true);
        expect_match(cases[i][0], cases[i][2], false);
    }
}

static void a_broken_pattern_is_an_error(void)
{
    const char *const cases[] = {"n[1-", "n[9-1]", "re:(", ""};
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autoptr(GError) error = nullptr;
        g_autoptr(pattern_t) pattern = pattern_compile(cases[i], SCOPE_NODE, &error);
        EXPECT(!pattern && error, "'%s'", cases[i]);
    }
    CU_ASSERT_PTR_NULL(hostrange_expand("n[1-999999999]", nullptr));
}

/* Each would take years if a try were ever repeated. */
static void no_name_makes_matching_slow(void)
{
    g_autofree char *ones = g_strnfill(1000, '1'), *longer = g_strconcat(ones, "x", nullptr);
    const char *const cases[] = {"*1*1*1*1*1*1*1*x",
                                 "*[1-999999999999999999]*[1-999999999999999999]*"
                                 "[1-999999999999999999]*[1,1,1,1,1,1,1,1]x"};
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        expect_match(cases[i], ones, false);
        expect_match(cases[i], longer, true);
    }
}

static void a_host_list_names_just_its_hosts(void)
{
    g_autoptr(GRand) dice = g_rand_new_with_seed(1);
    for (int round = 0; round < 300; round++) {
        g_autoptr(GPtrArray) names = g_ptr_array_new_with_free_func(g_free);
        int width = between(dice, 1, 3), number = between(dice, 0, 100);
        for (int count = between(dice, 1, 30); count > 0;
             count--, number += one_in(dice, 4) ? 2 : 1)
            g_ptr_array_add(names, g_strdup_printf("%s%0*d", one_in(dice, 9) ? "r2n" : "n",
                                                   width + one_in(dice, 20), number));
        g_autofree char *list = hostrange_join((const char **)names->pdata, (int)names->len),
                        *next = g_strdup_printf("n%0*d", width, number);
        g_ptr_array_add(names, nullptr);
        g_auto(GStrv) expanded = hostrange_expand(list, nullptr);
        g_autofree char *all = g_strjoinv(" ", (char **)names->pdata);
        EXPECT(expanded && g_strv_equal((const char **)expanded, (const char **)names->pdata),
               "%s is not %s", list, all);
        expect_match(list, all, true);
        expect_match(list, next, false);
    }
}

CU_TestInfo pattern_tests[] = {TEST(each_kind_of_item), TEST(a_broken_pattern_is_an_error),
                               TEST(no_name_makes_matching_slow),
                               TEST(a_host_list_names_just_its_hosts), CU_TEST_INFO_NULL};
