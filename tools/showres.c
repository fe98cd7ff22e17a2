/* SPDX-License-Identifier: GPL-2.0-or-later */

/* showres, diagnose -r and diagnose -s, in Maui's layouts. */
#include <stdlib.h>

#include "tools/diagnose.h"
#include "tools/places.h"

static const char *type_of(json_object *entry)
{
    return !get_text(entry, "origin")                       ? "Job"
           : g_str_equal(get_text(entry, "origin"), "host") ? "Slurm"
                                                            : "User";
}

size_t select_reservations(json_object *report, const char *name)
{
    json_object *jobs = json_object_new_array(), *others = json_object_new_array();
    JSON_FOREACH (get_object(report, "jobs"), job)
        if (get_object(job, "start") && (get_flag(job, "reserved") || !get_object(job, "reason"))
            && (!name || id_names_job(name, text_or(job, "id", ""))))
            json_object_array_add(jobs, json_object_get(job));
    JSON_FOREACH (get_object(report, "reservations"), reservation)
        if (!name || !strcmp(name, text_or(reservation, "id", ""))
            || !strcmp(name, text_or(reservation, "name", "")))
            json_object_array_add(others, json_object_get(reservation));
    json_object_object_add(report, "jobs", jobs);
    json_object_object_add(report, "reservations", others);
    return array_length(jobs) + array_length(others);
}

/* Jobs' reservations, then the others. */
static GPtrArray *entries_of(json_object *report)
{
    GPtrArray *entries = g_ptr_array_new();
    JSON_FOREACH (get_object(report, "jobs"), job)
        g_ptr_array_add(entries, job);
    JSON_FOREACH (get_object(report, "reservations"), reservation)
        g_ptr_array_add(entries, reservation);
    return entries;
}

struct span {
    struct short_text start, end, duration, moment;
};

static struct span span_of(json_object *entry, seconds_t now)
{
    seconds_t start = get_integer(entry, "start"), end = end_of(entry);
    return (struct span){start ? duration_text(start - now) : (struct short_text){"-INFINITY"},
                         duration_text(end - now), duration_text(end - start), moment_text(start)};
}

static void print_list(const GPtrArray *entries, seconds_t now, bool verbose)
{
    say("Reservations\n\n");
    say_in(
        COLOUR_HEADING,
        "ReservationID       Type S       Start         End    Duration    N/P    StartTime\n\n");
    POINTERS_FOREACH (entries, json_object, entry) {
        struct span span = span_of(entry, now);
        say("%-18s %5s %.1s %11s %11s %11s %4.0f/%-4.0f %s\n", text_or(entry, "id", ""),
            type_of(entry), text_or(entry, "state", "-"), span.start.text, span.end.text,
            span.duration.text, get_number(entry, "nodes"), get_number(entry, "procs"),
            span.moment.text);
        if (verbose)
            say("    %s  %s\n", text_or(entry, "hosts", ""), text_or(entry, "attributes", ""));
    }
    say("\n%u reservation%s located\n", entries->len, entries->len == 1 ? "" : "s");
}

struct stay {
    char *host;
    int procs;
    json_object *entry;
};

static int compare_hosts(const void *first, const void *second)
{
    return strverscmp(((const struct stay *)first)->host, ((const struct stay *)second)->host);
}

static void print_by_node(const GPtrArray *entries, seconds_t now)
{
    g_autoptr(GArray) stays = g_array_new(false, false, sizeof(struct stay));
    g_autoptr(GStringChunk) names = g_string_chunk_new(4096);
    POINTERS_FOREACH (entries, json_object, entry) {
        g_auto(place_t) place = place_of(entry);
        for (int i = 0; place.hosts[i]; i++)
            g_array_append_vals(stays,
                                &(struct stay){g_string_chunk_insert_const(names, place.hosts[i]),
                                               place.procs[i], entry},
                                1);
    }
    g_array_sort(stays, compare_hosts);
    say("reservations on %s\n\n", moment_text(now).text);
    say_in(COLOUR_HEADING,
           "            NodeName       Type      ReservationID   JobState Task       "
           "Start    Duration            StartTime\n\n");
    for (guint i = 0; i < stays->len; i++) {
        const struct stay *stay = &g_array_index(stays, struct stay, i);
        struct span span = span_of(stay->entry, now);
        say("%20s %10s %18s %10s %4d %11s %11s  %s\n", stay->host, type_of(stay->entry),
            text_or(stay->entry, "id", ""), text_or(stay->entry, "state", "N/A"), stay->procs,
            span.start.text, span.duration.text, span.moment.text);
    }
    say("%u nodes reserved\n", stays->len);
}

int show_reservations(const struct reading_options *reading, const char *name, bool by_node,
                      bool verbose)
{
    g_autoptr(GError) error = nullptr;
    json_object *request = request_show(SECTION_JOBS | SECTION_RESERVATIONS, nullptr);
    if (!reading->json)
        put_text(request, "columns",
                 "state,reserved,reason.code,start,end,nodes,procs,hosts,spread");
    g_autoptr(json_object) report = fetch(reading, request, nullptr, &error);
    if (!report)
        return report_error(error);
    if (!select_reservations(report, name) && name)
        return complain("cannot locate reservation '%s'; showres alone lists them", name);
    if (reading->json)
        return print_json(report);
    g_autoptr(GPtrArray) entries = entries_of(report);
    if (by_node)
        print_by_node(entries, report_now(reading, report));
    else
        print_list(entries, report_now(reading, report), verbose);
    return EXIT_SUCCESS;
}

COMMAND(showres)
{
    struct reading_options reading = {};
    gboolean by_node = false, verbose = false, greps = false;
    const GOptionEntry entries[] = {
        {"nodes", 'n', 0, G_OPTION_ARG_NONE, &by_node, "A line for each node of each"},
        {"verbose", 'v', 0, G_OPTION_ARG_NONE, &verbose, "With the nodes and attributes of each"},
        {"grep", 'g', G_OPTION_FLAG_HIDDEN, G_OPTION_ARG_NONE, &greps},
        {}};
    const char *name = parse_options(command, argv, entries, &reading, 0, 1)[0];
    return show_reservations(&reading, name, by_node, verbose);
}

void print_reservation_details(json_object *report)
{
    g_autoptr(GPtrArray) entries = entries_of(report);
    say("Diagnosing Reservations\n");
    say("ResID                      Type Par   StartTime     EndTime     Duration Node Task "
        "Proc\n");
    say("-----                      ---- ---   ---------     -------     -------- ---- ---- "
        "----\n");
    POINTERS_FOREACH (entries, json_object, entry) {
        struct span span = span_of(entry, get_integer(report, "now"));
        const char *id = text_or(entry, "id", ""), *origin = get_text(entry, "origin");
        say("%-25s %5s %3s %11s %11s %12s %4.0f %4.0f %4.0f\n", id, type_of(entry),
            short_default(text_or(entry, "partition", "ALL")), span.start.text, span.end.text,
            span.duration.text, get_number(entry, "nodes"),
            get_number(entry, origin ? "nodes" : "procs"), get_number(entry, "procs"));
        if (!g_strcmp0(origin, "standing"))
            say("    Flags: STANDINGRES\n");
        if (origin) {
            say("    ACL: %s\n",
                text_or(entry, "attributes", "Slurm's own; see scontrol show res"));
        } else {
            say("    ACL: JOB==%s=\n", id);
            say("    CL:  JOB==%s USER==%s GROUP==%s CLASS==%s QOS==%s DURATION==%s PROC==%.0f\n",
                id, text_or(entry, "user", ""), text_or(entry, "group", ""),
                text_or(entry, "class", ""), text_or(entry, "qos", ""), span.duration.text,
                get_number(entry, "procs"));
        }
        say("    Attributes (HostList='%s')\n", text_or(entry, "hosts", ""));
    }
    say("\nActive Reserved Processors: %.0f\n",
        get_number(get_object(get_object(report, "cluster"), "procs"), "dedicated"));
}

void print_standing_reservations(json_object *report)
{
    say("Diagnosing Standing Reservations\n");
    JSON_FOREACH (get_object(get_object(report, "settings"), "records"), record) {
        if (g_strcmp0(get_text(record, "type"), "SRCFG") != 0)
            continue;
        int periods = 0;
        say_in(COLOUR_HEADING, "\n%s  # %s\n", text_or(record, "text", ""),
               text_or(record, "source", ""));
        JSON_FOREACH (get_object(report, "reservations"), period) {
            if (g_strcmp0(get_text(period, "name"), get_text(record, "name")) != 0
                || g_strcmp0(get_text(period, "origin"), "standing") != 0)
                continue;
            struct span span = span_of(period, get_integer(report, "now"));
            say("    %-24s %11s -> %11s  %s  %s\n", text_or(period, "id", ""), span.start.text,
                span.end.text, span.moment.text, text_or(period, "hosts", ""));
            periods++;
        }
        if (!periods)
            say("    no period of it is at hand, or it finds no nodes\n");
    }
}
