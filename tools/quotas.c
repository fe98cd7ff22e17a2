/* SPDX-License-Identifier: GPL-2.0-or-later */

/* diagnose --quotas and --licenses. */
#include "tools/diagnose.h"

static void print_group(const json_object *group)
{
    g_autofree char *name = g_strdup_printf("%*s%s", 2 * (int)get_integer(group, "depth"), "",
                                            text_or(group, "name", ""));
    say("%-24s %10s", name, text_or(group, "configured", "-"));
    const char *const figures[] = {"guarantee", "share", "use", "borrowed", "waiting"};
    for (size_t i = 0; i < G_N_ELEMENTS(figures); i++)
        say(" %9.10g", (double)(int64_t)(100 * get_number(group, figures[i]) + 0.5) / 100);
    bool is_named = get_text(group, "configured");
    say("%s%s%s%s\n", is_named && get_flag(group, "surplus") ? "  surplus" : "",
        is_named && get_flag(group, "reclaim") ? "  reclaim" : "",
        get_flag(group, "shrunk") ? "  (shrunk to fit its parent)" : "",
        is_named && !get_number(group, "guarantee") && !get_flag(group, "surplus")
            ? "  (can run nothing)"
            : "");
}

void print_quotas(json_object *report)
{
    if (!array_length(get_object(report, "quotas")))
        say("%s\n", get_flag(report, "usage_is_private")
                        ? "Slurm's PrivateData keeps usage from you"
                        : "the policy has no QUOTACFG lines");
    JSON_FOREACH (get_object(report, "quotas"), tree) {
        if (tree_index)
            say("\n");
        say("Quotas of %s%s%s\n\n", text_or(tree, "resource", ""),
            get_text(tree, "hosts") ? " on " : "", text_or(tree, "hosts", ""));
        say("%-24s %10s %9s %9s %9s %9s %9s\n", "Group", "Configured", "Guarantee", "Share", "Use",
            "Borrowed", "Waiting");
        JSON_FOREACH (get_object(tree, "groups"), group)
            print_group(group);
    }
}

void print_licences(json_object *report)
{
    say("%-24s %8s %8s %8s %8s %8s  %s\n", "License", "Issued", "Allowed", "Ours", "Outside",
        "Free", "Read");
    JSON_FOREACH (get_object(report, "licenses"), licence) {
        say("%-24s", text_or(licence, "name", ""));
        const char *const figures[] = {"issued", "allowed", "ours", "outside", "free"};
        for (size_t i = 0; i < G_N_ELEMENTS(figures); i++)
            say(" %8.0f", get_number(licence, figures[i]));
        seconds_t read_at = get_integer(licence, "read_at");
        say("  %s\n",
            text_or(licence, "problem", read_at ? moment_text(read_at).text : "not polled"));
    }
}
