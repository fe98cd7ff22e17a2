/* SPDX-License-Identifier: GPL-2.0-or-later */

/* diagnose -f, in Maui's layout. */
#include <math.h>

#include "tools/diagnose.h"

static void print_usage_row(json_object *credential, json_object *total, int windows)
{
    g_autoptr(GString) cells = g_string_new(nullptr);
    for (int window = 0; window < windows; window++) {
        double own = json_object_get_double(
            json_object_array_get_idx(get_object(credential, "windows"), window));
        double all = json_object_get_double(json_object_array_get_idx(total, window));
        g_string_append_printf(cells, own > 0 && all > 0 ? " %7.2f" : " -------", 100 * own / all);
    }
    say("%-14s %7.2f %7s%s%s%s\n", text_or(credential, "name", ""),
        get_number(credential, "percent"), text_or(credential, "target", "-------"), cells->str,
        get_text(credential, "cap") ? "  cap " : "", text_or(credential, "cap", ""));
}

static void print_usage(json_object *fairshare)
{
    static const char *const headings[SCOPE_SYSTEM] = {"USER", "GROUP", "ACCT", "CLASS", "QOS"};
    json_object *credentials = get_object(fairshare, "credentials");
    json_object *total = array_length(credentials)
                             ? get_object(json_object_array_get_idx(credentials, 0), "windows")
                             : nullptr;
    int windows = (int)array_length(total);
    while (windows > 1
           && json_object_get_double(json_object_array_get_idx(total, windows - 1)) == 0)
        windows--;
    printf("FSInterval        %%     Target");
    for (int window = 0; window < windows; window++)
        printf(" %7d", window);
    printf("\nFSWeight       ------- -------");
    for (int window = 0; window < windows; window++)
        printf(" %7.4f", pow(get_number(fairshare, "decay"), window));
    printf("\nTotalUsage      100.00 -------");
    for (int window = 0; window < windows; window++)
        printf(" %7.1f", json_object_get_double(json_object_array_get_idx(total, window)) / HOUR);
    putchar('\n');
    for (enum scope scope = 0; scope < SCOPE_SYSTEM; scope++) {
        int rows = 0;
        JSON_FOREACH (credentials, credential) {
            if (strcmp(text_or(credential, "type", ""), scope_noun(scope)) != 0
                || array_length(get_object(credential, "windows")) < (size_t)windows)
                continue;
            if (!rows++)
                printf("\n%s\n-------------\n", headings[scope]);
            print_usage_row(credential, total, windows);
        }
    }
}

void print_fairshare(json_object *report)
{
    json_object *fairshare = get_object(report, "fairshare");
    say("FairShare Information\n\n");
    if (!get_object(fairshare, "credentials")) {
        say("FS Policy: NONE; a line such as FSPOLICY DEDICATEDPS turns fairshare on\n");
        return;
    }
    say("Depth: %.0f intervals   Interval Length: %s   Decay Rate: %.2f\n\n",
        get_number(fairshare, "depth"), duration_text(get_integer(fairshare, "interval")).text,
        get_number(fairshare, "decay"));
    say("FS Policy: %s\n\n", text_or(fairshare, "policy", ""));
    print_usage(fairshare);
    if (array_length(get_object(fairshare, "tree")))
        printf("\nFSTREE         Parent          Shares  Target       %%  Factor\n-------------\n");
    JSON_FOREACH (get_object(fairshare, "tree"), branch)
        say("%-14s %-14s %7g %7.2f %7.2f %7.2f\n", text_or(branch, "name", ""),
            text_or(branch, "parent", "-"), get_number(branch, "shares"),
            get_number(branch, "target"), get_number(branch, "percent"),
            get_number(branch, "factor"));
}
