/* SPDX-License-Identifier: GPL-2.0-or-later */

/* showstats, in Maui's layout. */
#include <stdlib.h>

#include "tools/command.h"

static json_object *element_named(json_object *array, const char *type, const char *name)
{
    JSON_FOREACH (array, element)
        if (!g_strcmp0(get_text(element, "type"), type)
            && (!name || !g_strcmp0(get_text(element, "name"), name)))
            return element;
    return nullptr;
}

static double mean(json_object *totals, const char *key)
{
    return get_number(totals, key) / MAX(get_number(totals, "jobs"), 1);
}

static void print_ratio(const char *label, int decimals, double part, double whole)
{
    g_autofree char *second = g_strdup_printf("%.*f", decimals, whole);
    say("%-30s %9.*f/%-9s (%.3f%%)\n", label, decimals, part, second, percent(part, whole));
}

static void print_summary(json_object *report, bool verbose)
{
    json_object *statistics = get_object(report, "statistics"),
                *cluster = get_object(report, "cluster"),
                *all = element_named(get_object(statistics, "completed"), "system", nullptr),
                *procs = get_object(cluster, "procs"), *nodes = get_object(cluster, "nodes"),
                *scheduler = get_object(report, "scheduler");
    seconds_t now = get_integer(report, "now"), since = get_integer(statistics, "since"),
              started = scheduler ? get_integer(scheduler, "started") : since;
    double idle = get_number(statistics, "idle_jobs");
    if (verbose)
        say("\ncurrent scheduler time: %s\n", moment_text(now).text);
    say("\nlanai active for %13s  stats initialized on %s\n", duration_text(now - started).text,
        moment_text(since).text);
    if (verbose)
        say("statistics for iteration %5.0f  scheduler started on %s\n",
            get_number(scheduler, "steps"), moment_text(started).text);
    putchar('\n');
    print_ratio("Eligible/Idle Jobs:", 0, idle, idle + get_number(statistics, "blocked_jobs"));
    say("%-30s %9.0f\n", "Active Jobs:", get_number(statistics, "active_jobs"));
    print_ratio("Successful/Completed Jobs:", 0, get_number(all, "successful"),
                get_number(all, "jobs"));
    if (verbose)
        say("%-30s %9.0f\n", "Preempt Jobs:", get_number(statistics, "evictions"));
    say("%-30s %9.2f/%.2f\n", "Avg/Max QTime (Hours):", mean(all, "wait") / HOUR,
        get_number(all, "most_wait") / HOUR);
    say("%-30s %9.2f/%.2f\n", "Avg/Max XFactor:", mean(all, "xfactor"),
        get_number(all, "most_xfactor"));
    if (verbose)
        say("%-30s %9.2f/%.2f\n", "Avg/Max Bypass:", mean(all, "bypass"),
            get_number(all, "most_bypass"));
    putchar('\n');
    print_ratio("Dedicated/Total ProcHours:", 2, get_number(statistics, "dedicated_work") / HOUR,
                get_number(statistics, "up_work") / HOUR);
    putchar('\n');
    print_ratio("Current Active/Total Procs:", 0, get_number(procs, "dedicated"),
                get_number(procs, "up"));
    if (verbose)
        print_ratio("Current Active/Total Nodes:", 0, get_number(nodes, "dedicated"),
                    get_number(nodes, "up"));
    say("\n%-30s %8.3f%%\n", "Avg WallClock Accuracy:", 100 * mean(all, "accuracy"));
    say("%-30s %9.2f/%.2f\n", "Est/Avg Backlog (Hours):",
        get_number(statistics, "backlog") / HOUR / MAX(get_number(procs, "up"), 1),
        mean(all, "wait") / HOUR);
}

static void print_credential(const char *name, json_object *active, json_object *done,
                             json_object *all)
{
    say("%-9s %4.0f %5.0f %9.2f ", name, get_number(active, "running_jobs"),
        get_number(active, "running_procs"), get_number(active, "remaining_work") / HOUR);
    const char *target = text_or(get_object(active, "attributes"), "FSTARGET", "-----");
    if (!done) {
        say("---- ------ ------ ------ ------ ------ %5s ------ ------ ------ ------ ------\n",
            target);
        return;
    }
    static const char *const shares[] = {"jobs", "requested", "dedicated"};
    for (size_t i = 0; i < G_N_ELEMENTS(shares); i++)
        say(i ? "%6.1f %6.2f " : "%4.0f %6.2f ", get_number(done, shares[i]) / (i ? HOUR : 1),
            percent(get_number(done, shares[i]), get_number(all, shares[i])));
    say("%5s %6.2f %6.2f %6.2f ------ %6.2f\n", target, mean(done, "xfactor"),
        get_number(done, "most_xfactor"), mean(done, "wait") / HOUR, 100 * mean(done, "accuracy"));
}

/* Each name has two slots: its credential, and its totals. */
static void gather(GTree *rows, json_object *array, const char *type, int slot)
{
    JSON_FOREACH (array, element) {
        char *name = (char *)text_or(element, "name", "");
        if (g_strcmp0(get_text(element, "type"), type) != 0)
            continue;
        if (!g_tree_lookup(rows, name))
            g_tree_insert(rows, name, g_new0(json_object *, 2));
        ((json_object **)g_tree_lookup(rows, name))[slot] = element;
    }
}

static void print_credentials_of(json_object *report, enum scope scope)
{
    json_object *statistics = get_object(report, "statistics"),
                *completed = get_object(statistics, "completed");
    g_autoptr(GTree) rows =
        g_tree_new_full((GCompareDataFunc)(void (*)(void))strcmp, nullptr, nullptr, g_free);
    gather(rows, get_object(report, "credentials"), scope_noun(scope), 0);
    gather(rows, completed, scope_noun(scope), 1);
    say("statistics initialized %s\n\n", moment_text(get_integer(statistics, "since")).text);
    say("         |------ Active ------|--------------------------------- Completed "
        "-----------------------------------|\n");
    say_in(
        COLOUR_HEADING,
        "%-9s Jobs Procs ProcHours Jobs    %%    PHReq    %%    PHDed    %%   FSTgt  AvgXF  MaxXF  "
        "AvgQH  Effic  WCAcc\n",
        scope == SCOPE_ACCOUNT ? "acct" : scope_noun(scope));
    json_object *all = element_named(completed, "system", nullptr);
    for (GTreeNode *each = g_tree_node_first(rows); each; each = g_tree_node_next(each)) {
        json_object **pair = g_tree_node_value(each);
        if (pair[1] || get_number(pair[0], "running_jobs"))
            print_credential(g_tree_node_key(each), pair[0], pair[1], all ? all : pair[1]);
    }
}

static void print_nodes(json_object *report)
{
    double watched = 0, up = 0, busy = 0;
    json_object *load = get_object(get_object(report, "cluster"), "nodes");
    say("Node Statistics\n\n");
    say_in(COLOUR_HEADING, "            NodeName Available      Busy NodeState\n");
    JSON_FOREACH (get_object(report, "nodes"), node) {
        double own = get_number(node, "watched_seconds");
        say("%20s %8.2f%% %8.2f%% %9s\n", text_or(node, "name", ""),
            percent(get_number(node, "up_seconds"), own),
            percent(get_number(node, "busy_seconds"), own), text_or(node, "state", ""));
        watched += own;
        up += get_number(node, "up_seconds");
        busy += get_number(node, "busy_seconds");
    }
    double count = get_number(load, "configured");
    say("\nSystem Summary: %4.0f Nodes %7.2f%% Avail %7.2f%% Busy  (Current: %6.2f%% Avail %7.2f%% "
        "Busy)\n",
        count, percent(up, watched), percent(busy, watched), percent(get_number(load, "up"), count),
        percent(get_number(load, "dedicated"), count));
}

COMMAND(showstats)
{
    struct reading_options reading = {};
    gboolean by[SCOPE_SYSTEM] = {}, nodes = false, summary = false, verbose = false;
    const GOptionEntry entries[] = {
        {"users", 'u', 0, G_OPTION_ARG_NONE, &by[SCOPE_USER], "By user"},
        {"groups", 'g', 0, G_OPTION_ARG_NONE, &by[SCOPE_GROUP], "By group"},
        {"accounts", 'a', 0, G_OPTION_ARG_NONE, &by[SCOPE_ACCOUNT], "By account"},
        {"classes", 'c', 0, G_OPTION_ARG_NONE, &by[SCOPE_CLASS], "By class"},
        {"qos", 'q', 0, G_OPTION_ARG_NONE, &by[SCOPE_QOS], "By QOS"},
        {"nodes", 'n', 0, G_OPTION_ARG_NONE, &nodes, "By node, since the scheduler started"},
        {"summary", 's', 0, G_OPTION_ARG_NONE, &summary, "For the whole cluster; the default"},
        {"verbose", 'v', 0, G_OPTION_ARG_NONE, &verbose, "With more figures"},
        {}};
    const char *name = parse_options(command, argv, entries, &reading, 0, 1)[0];
    enum scope scope = 0;
    while (scope < SCOPE_SYSTEM && !by[scope])
        scope++;
    if (name && scope == SCOPE_SYSTEM)
        usage_error("a name goes with -u, -g, -a, -c or -q");
    g_autoptr(GError) error = nullptr;
    g_autoptr(json_object) report =
        fetch_report(&reading,
                     nodes ? SECTION_NODES
                           : SECTION_STATISTICS | (scope < SCOPE_SYSTEM ? SECTION_CREDENTIALS : 0),
                     nullptr, &error);
    if (!report)
        return report_error(error);
    if (reading.json)
        return print_json(report);
    put_integer(report, "now", report_now(&reading, report));
    if (name) {
        json_object *statistics = get_object(report, "statistics");
        g_autoptr(json_object) all =
            json_object_get(element_named(get_object(statistics, "completed"), "system", nullptr));
        keep_elements(report, "credentials", "name", name, true);
        if (statistics)
            json_object_array_add(keep_elements(statistics, "completed", "name", name, true),
                                  g_steal_pointer(&all));
    }
    if (nodes)
        print_nodes(report);
    else if (scope < SCOPE_SYSTEM)
        print_credentials_of(report, scope);
    else
        print_summary(report, verbose);
    return EXIT_SUCCESS;
}
