/* SPDX-License-Identifier: GPL-2.0-or-later */

/* checknode, diagnose -n and showstate: the nodes, in Maui's layouts. */
#include <stdlib.h>

#include "tools/diagnose.h"
#include "tools/places.h"

static double amount(json_object *node, const char *resource, const char *kind)
{
    return get_number(get_object(get_object(node, "resources"), resource), kind);
}

static bool is_down(json_object *node)
{
    return *text_or(node, "state", "") == 'D';
}

void print_node_table(json_object *report)
{
    static const char *const resources[] = {"procs", "mem"};
    json_object *nodes = get_object(report, "nodes");
    double totals[2][2] = {};
    int active = 0, down = 0;
    say("diagnosing node table (%zu slots)\n", array_length(nodes));
    say_in(COLOUR_HEADING,
           "Name                    State  Procs     Memory         Disk          Swap      Speed  "
           "Opsys   Arch Par   Load Res Classes                        Network                    "
           "    Features\n\n");
    JSON_FOREACH (nodes, node) {
        double own[2][2];
        for (int i = 0; i < 2; i++) {
            totals[i][1] += own[i][1] = amount(node, resources[i], "configured");
            own[i][0] = MAX(own[i][1] - amount(node, resources[i], "dedicated"), 0);
            totals[i][0] += own[i][0] = is_down(node) && !i ? 0 : own[i][0];
        }
        g_autofree char *classes = bracketed(get_text(node, "classes")),
                        *features = bracketed(get_text(node, "features"));
        double disk = get_number(node, "disk"), swap = get_number(node, "swap");
        say_in(
            is_down(node) ? COLOUR_BAD : COLOUR_NONE,
            "%-20s %8s %3.0f:%-3.0f %6.0f:%-6.0f %6.0f:%-6.0f %6.0f:%-6.0f %5.2f  linux [NONE] %3s "
            "%6.2f %03.0f %-30s %-30s %s\n",
            text_or(node, "name", ""), text_or(node, "state", "-"), own[0][0], own[0][1], own[1][0],
            own[1][1], disk, disk, swap, swap, get_number(node, "speed"),
            short_default(text_or(node, "partition", "-")), get_number(node, "load"),
            get_number(node, "reservations"), classes, "[DEFAULT]", features);
        if (get_text(node, "note"))
            say("NOTE:  node '%s': %s\n", text_or(node, "name", ""), get_text(node, "note"));
        down += is_down(node);
        active += !is_down(node) && amount(node, "procs", "dedicated") > 0;
    }
    say("-----                     --- %3.0f:%-3.0f %6.0f:%-6.0f\n", totals[0][0], totals[0][1],
        totals[1][0], totals[1][1]);
    say("\nTotal Nodes: %zu  (Active: %d  Idle: %d  Down: %d)\n", array_length(nodes), active,
        (int)array_length(nodes) - active - down, down);
}

static void print_resources(json_object *node, const char *label, const char *kind)
{
    g_autoptr(GString) line = g_string_new(nullptr);
    MEMBERS_FOREACH (get_object(node, "resources"), name) {
        g_autofree char *capitals = g_ascii_strup(name, -1);
        if (amount(node, name, kind) > 0)
            g_string_append_printf(line, "%s%s: %.0f%s", line->len ? "  " : "", capitals,
                                   amount(node, name, kind), g_str_equal(name, "mem") ? "M" : "");
    }
    say("%s Resources: %s\n", label, line->len ? line->str : "[NONE]");
}

/* Gives each element that has the node its "procs_here", and drops the others. */
static json_object *keep_those_on(json_object *report, const char *array, const char *node)
{
    json_object *kept = json_object_new_array();
    JSON_FOREACH (get_object(report, array), element) {
        g_auto(place_t) place = place_of(element);
        int procs = place_procs_on(&place, node);
        if (procs < 0 || (get_object(element, "reason") && !get_flag(element, "reserved")))
            continue;
        put_integer(element, "procs_here", procs);
        json_object_array_add(kept, json_object_get(element));
    }
    json_object_object_add(report, array, kept);
    return kept;
}

static void print_bookings(json_object *list, const char *type, seconds_t now)
{
    JSON_FOREACH (list, entry) {
        seconds_t start = get_integer(entry, "start"), end = end_of(entry);
        say("  %s '%s'(x%.0f)  %s -> %s (%s)\n", type, text_or(entry, "id", ""),
            get_number(entry, "procs_here"), start ? duration_text(start - now).text : "-INFINITY",
            duration_text(end - now).text, duration_text(end - start).text);
    }
}

static void print_node(json_object *report, json_object *node, seconds_t now)
{
    g_autofree char *features = bracketed(get_text(node, "features")),
                    *classes = bracketed(get_text(node, "classes"));
    seconds_t watched = get_integer(node, "watched_seconds"), up = get_integer(node, "up_seconds"),
              busy = get_integer(node, "busy_seconds");
    say("\n\nchecking node %s\n\n", text_or(node, "name", ""));
    say_in(is_down(node) ? COLOUR_BAD : COLOUR_NONE, "State: %9s  (in current state for %s)\n",
           text_or(node, "state", "-"),
           duration_text(MAX(now - get_integer(node, "since"), 0)).text);
    print_resources(node, "Configured", "configured");
    print_resources(node, "Dedicated ", "dedicated");
    say("Speed: %9.2f  Load: %11.3f\n", get_number(node, "speed"), get_number(node, "load"));
    say("Partition:  %s\n", text_or(node, "partition", ""));
    say("Features:   %s\n", features);
    say("Classes:    %s\n", classes);
    if (get_text(node, "note"))
        say("Note:       %s\n", get_text(node, "note"));
    say("\nTotal Time: %s  Up: %s (%.2f%%)  Active: %s (%.2f%%)\n", duration_text(watched).text,
        duration_text(up).text, percent((double)up, (double)watched), duration_text(busy).text,
        percent((double)busy, (double)watched));
    say("\nReservations:\n");
    print_bookings(get_object(report, "jobs"), "Job", now);
    print_bookings(get_object(report, "reservations"), "User", now);
    g_autoptr(GString) ids = g_string_new(nullptr);
    JSON_FOREACH (get_object(report, "jobs"), job)
        if (!get_object(job, "reason"))
            g_string_append_printf(ids, "%s%s", ids->len ? "," : "", text_or(job, "id", ""));
    if (ids->len)
        say("JobList:  %s\n", ids->str);
}

COMMAND(checknode)
{
    struct reading_options reading = {};
    gboolean verbose = false;
    const GOptionEntry entries[] = {
        {"verbose", 'v', G_OPTION_FLAG_HIDDEN, G_OPTION_ARG_NONE, &verbose}, {}};
    const char *name = parse_options(command, argv, entries, &reading, 1, 1)[0];
    json_object *request =
        request_show(SECTION_NODES | SECTION_JOBS | SECTION_RESERVATIONS, nullptr);
    put_text(request, "node", name);
    g_autoptr(GError) error = nullptr;
    g_autoptr(json_object) report = fetch(&reading, request, nullptr, &error);
    if (!report)
        return report_error(error);
    if (!array_length(get_object(report, "nodes")))
        return complain("cannot locate node '%s'; diagnose -n lists them", name);
    keep_those_on(report, "jobs", name);
    keep_those_on(report, "reservations", name);
    if (reading.json)
        return print_json(report);
    print_node(report, json_object_array_get_idx(get_object(report, "nodes"), 0),
               report_now(&reading, report));
    return EXIT_SUCCESS;
}

static char mark_of(json_object *node, const char *letter)
{
    bool is_used = amount(node, "procs", "dedicated") > 0;
    if (g_str_equal(text_or(node, "state", ""), "Down"))
        return is_used ? '*' : '#';
    return (char)(letter ? *letter : is_used ? '@' : is_down(node) ? '!' : ' ');
}

static void print_frames(json_object *nodes, GHashTable *letters)
{
    enum { FRAME_WIDTH = 16 };
    g_autoptr(GString) line = g_string_new(nullptr);
    JSON_FOREACH (nodes, node) {
        g_string_append_printf(
            line, "[%c]", mark_of(node, g_hash_table_lookup(letters, text_or(node, "name", ""))));
        if ((node_index + 1) % FRAME_WIDTH && node_index + 1 < array_length(nodes))
            continue;
        say("Frame   %5.2zu: %-48s  from %s\n", node_index / FRAME_WIDTH + 1, line->str,
            text_or(json_object_array_get_idx(nodes, node_index - node_index % FRAME_WIDTH), "name",
                    ""));
        g_string_truncate(line, 0);
    }
    say("\nKey:  [*]:Down w/Job [#]:Down [ ]:Idle [@] Busy w/No Job [!] Drained [+] Several Jobs "
        "[=] Unlettered Job\n");
}

COMMAND(showstate)
{
    static const char alphabet[] =
        "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789=";
    struct reading_options reading = {};
    parse_options(command, argv, nullptr, &reading, 0, 0);
    g_autoptr(GError) error = nullptr;
    g_autoptr(table_t) table = nullptr;
    json_object *request = request_show(SECTION_JOBS | SECTION_NODES, nullptr);
    put_text(request, "columns", "section,state,user,group,procs,start,end,hosts");
    g_autoptr(json_object) report = fetch(&reading, request, &table, &error);
    if (!report)
        return report_error(error);
    table_keep(table, "section", "active", true);
    json_object *jobs = put_object(report, "jobs", table_to_json(table));
    if (reading.json)
        return print_json(report);
    seconds_t now = report_now(&reading, report);
    g_autoptr(GHashTable) letters = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, nullptr);
    say("cluster state summary for %s\n\n\n", moment_text(now).text);
    say("    JobName            S      User    Group Procs   Remaining            StartTime\n");
    say("    ------------------ - --------- -------- ----- -----------  -------------------\n\n");
    JSON_FOREACH (jobs, job) {
        const char *letter = &alphabet[MIN(job_index, sizeof alphabet - 2)];
        g_auto(place_t) place = place_of(job);
        say("(%c) %-18s %.1s %9s %8s %5.0f %11s  %s\n", *letter, text_or(job, "id", ""),
            text_or(job, "state", ""), text_or(job, "user", ""), text_or(job, "group", ""),
            get_number(job, "procs"), duration_text(get_integer(job, "end") - now).text,
            moment_text(get_integer(job, "start")).text);
        for (char **host = place.hosts; *host; host++)
            g_hash_table_insert(letters, g_strdup(*host),
                                (char *)(g_hash_table_contains(letters, *host) ? "+" : letter));
    }
    say("\nusage summary:  %zu active jobs  %u active nodes\n\n", array_length(jobs),
        g_hash_table_size(letters));
    print_frames(get_object(report, "nodes"), letters);
    return EXIT_SUCCESS;
}
