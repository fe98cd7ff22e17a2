/* SPDX-License-Identifier: GPL-2.0-or-later */

/* A pattern, host list or subnet, and then a name to try on it. */
#include "partitions/hostrange.h"
#include "partitions/pattern.h"
#include "partitions/subnet.h"
#include "tests/fuzz/fuzz.h"

enum { MOST_NAMES_COMPARED = 200 };

static bool is_plain(const char *name)
{
    return !text_is_pattern(name) && !strpbrk(name, "{})\n\v\f\r");
}

/* A list takes each of its own names, and reads back the same once it has been joined. */
static void check_host_list(const char *text, const struct pattern *pattern)
{
    int count = hostrange_count(text, nullptr);
    if (count <= 0 || count > MOST_NAMES_COMPARED)
        return;
    g_auto(GStrv) names = hostrange_expand(text, nullptr);
    REQUIRE((int)g_strv_length(names) == count, "%s does not have %d names", text, count);
    for (char **name = names; *name; name++)
        if (!is_plain(*name))
            return;
    for (char **name = names; pattern && *name; name++)
        REQUIRE(pattern_matches(pattern, *name, nullptr), "%s does not take %s", text, *name);
    g_autofree char *joined = hostrange_join((const char *const *)names, count);
    g_auto(GStrv) again = hostrange_expand(joined, nullptr);
    REQUIRE(again && g_strv_equal((const char *const *)names, (const char *const *)again),
            "%s is joined as %s", text, joined);
}

void fuzz_patterns(const char *input, size_t)
{
    g_auto(GStrv) texts = g_strsplit(*input ? input : " ", SEPARATOR, 2);
    const char *name = texts[1] ? texts[1] : "gpu007.example.org";
    char *features[] = {"ib", "gpu", nullptr};
    g_autoptr(pattern_t) nodes = pattern_compile(texts[0], SCOPE_NODE, nullptr),
                         accounts = pattern_compile(texts[0], SCOPE_ACCOUNT, nullptr),
                         as_maui = pattern_compile_as_maui(texts[0]);
    const struct pattern *patterns[] = {nodes, accounts, as_maui};
    for (size_t i = 0; i < G_N_ELEMENTS(patterns); i++)
        if (patterns[i])
            pattern_matches(patterns[i], name, features);
    check_host_list(texts[0], nodes);
    struct subnet subnet, address;
    if (subnet_parse(texts[0], &subnet) && subnet_parse(name, &address))
        subnet_holds(&subnet, &address);
}
