/* SPDX-License-Identifier: GPL-2.0-or-later */

/* showres, setres and releaseres. */
#include <stdlib.h>
#include <time.h>

#include "tools/command.h"

static void print_row(json_object *entry, const char *type, char state, seconds_t now)
{
    seconds_t start = get_integer(entry, "start"),
              end = get_object(entry, "end") ? get_integer(entry, "end") : NEVER;
    say("%-18s %5s %c %11s %11s %11s %4.0f/%-4.0f %s\n", text_or(entry, "id", ""), type, state,
        start ? duration_text(start - now).text : "-INFINITY", duration_text(end - now).text,
        duration_text(end - start).text, get_number(entry, "nodes"), get_number(entry, "procs"),
        start ? moment_text(start).text : "-");
}

static void select_reservations(json_object *report, const char *name)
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
}

COMMAND(showres)
{
    struct reading_options reading = {0};
    gboolean shows_nodes = false;
    const GOptionEntry entries[] = {
        {"nodes", 'n', 0, G_OPTION_ARG_NONE, &shows_nodes, "Show the nodes and attributes of each"},
        {0}};
    const char *name = parse_options(command, argv, entries, &reading, 0, 1)[0];
    g_autoptr(GError) error = NULL;
    g_autoptr(json_object) report =
        fetch_report(&reading, SECTION_JOBS | SECTION_RESERVATIONS, NULL, &error);
    if (!report)
        return report_error(error);
    select_reservations(report, name);
    json_object *lists[] = {get_object(report, "jobs"), get_object(report, "reservations")};
    size_t count = array_length(lists[0]) + array_length(lists[1]);
    if (name && !count)
        return complain("cannot locate reservation '%s'; showres alone lists them", name);
    if (reading.json)
        return print_json(report);
    say("Reservations\n\n");
    say("ReservationID       Type S       Start         End    Duration    N/P    StartTime\n\n");
    for (size_t list = 0; list < G_N_ELEMENTS(lists); list++) {
        JSON_FOREACH (lists[list], entry) {
            const char *type = !list                                           ? "Job"
                               : !strcmp(text_or(entry, "origin", ""), "host") ? "Slurm"
                                                                               : "User";
            print_row(entry, type, (char)(list ? '-' : *text_or(entry, "state", "-")),
                      report_now(&reading, report));
            if (shows_nodes)
                say("    %s  %s\n", text_or(entry, "hosts", ""), text_or(entry, "attributes", ""));
        }
    }
    say("\n%zu reservation%s located\n", count, count == 1 ? "" : "s");
    return EXIT_SUCCESS;
}

/* HH[:MM[:SS]][_MM[/DD[/YY]]]. What is left out is the next that fits. */
static GDateTime *read_maui_date(const char *text, GDateTime *now)
{
    g_autoptr(GRegex) form = g_regex_new("^(\\d\\d?)(?::(\\d\\d)(?::(\\d\\d))?)?(?:_(\\d\\d?)(?:/"
                                         "(\\d\\d?)(?:/(\\d\\d|\\d{4}))?)?)?$",
                                         0, 0, NULL);
    g_autoptr(GMatchInfo) match = NULL;
    if (!g_regex_match(form, text, 0, &match))
        return NULL;
    enum { HOURS = 1, MINUTES, SECONDS, MONTH, DAY_OF_MONTH, YEARS, N_FIELDS };
    int fields[N_FIELDS] = {[MONTH] = g_date_time_get_month(now),
                            [DAY_OF_MONTH] = g_date_time_get_day_of_month(now),
                            [YEARS] = g_date_time_get_year(now)};
    int given = g_match_info_get_match_count(match);
    for (int i = HOURS; i < given; i++) {
        g_autofree char *digits = g_match_info_fetch(match, i);
        fields[i] = (int)g_ascii_strtoll(digits, NULL, 10);
    }
    g_autoptr(GDateTime) date =
        g_date_time_new_local(fields[YEARS] + (fields[YEARS] < 100 ? 2000 : 0), fields[MONTH],
                              given == DAY_OF_MONTH ? 1 : fields[DAY_OF_MONTH], fields[HOURS],
                              fields[MINUTES], fields[SECONDS]);
    if (!date || given == N_FIELDS || g_date_time_compare(date, now) >= 0)
        return g_steal_pointer(&date);
    if (given <= MONTH)
        return g_date_time_add_days(date, 1);
    return g_date_time_difference(now, date) < G_TIME_SPAN_DAY ? g_steal_pointer(&date)
                                                               : g_date_time_add_years(date, 1);
}

/* `after` is what a time of day, or a duration with "+", is counted from. */
static seconds_t read_moment(const char *option, const char *text, seconds_t after)
{
    if (*text == '+')
        return MIN(time(NULL) + duration_option(option, text + 1), NEVER);
    if (!g_ascii_strcasecmp(text, "NOW"))
        return time(NULL);
    g_autoptr(GTimeZone) zone = g_time_zone_new_local();
    g_autoptr(GDateTime) base = g_date_time_new_from_unix_local(after);
    g_autofree char *with_seconds =
        g_strconcat(text, strlen(text) == strlen("2024-03-14T08:00") ? ":00" : "", NULL);
    g_autoptr(GDateTime) date = strchr(text, '-') ? g_date_time_new_from_iso8601(with_seconds, zone)
                                : base            ? read_maui_date(text, base)
                                                  : NULL;
    if (!date)
        usage_error("%s: '%s' is not a time; write HH:MM_MM/DD/YY, 2024-03-14T08:00 or +H:MM:SS",
                    option, text);
    return g_date_time_to_unix(date);
}

static void append_attribute(GString *attributes, const char *name, const char *value)
{
    if (value && strpbrk(value, "\"\n"))
        usage_error("'%s' has a quote or a line end in it", value);
    if (value)
        g_string_append_printf(attributes, " %s=\"%s\"", name, value);
}

COMMAND(setres)
{
    static struct {
        char *name, *start, *end, *duration, *profile;
        char *values[11];
    } given;
    static const char *const attributes[] = {"USERLIST", "GROUPLIST",    "ACCOUNTLIST", "CLASSLIST",
                                             "QOSLIST",  "NODEFEATURES", "PARTITION",   "RESOURCES",
                                             "FLAGS",    "JOBSETLIST",   "OWNER"};
    const GOptionEntry entries[] = {
        {"name", 'n', 0, G_OPTION_ARG_STRING, &given.name,
         "Its name, which jobs give as --comment=advres:NAME", "NAME"},
        {"start", 's', 0, G_OPTION_ARG_STRING, &given.start,
         "HH:MM_MM/DD/YY, 2024-03-14T08:00 or +H:MM:SS; by default now", "TIME"},
        {"end", 'e', 0, G_OPTION_ARG_STRING, &given.end, "By default never", "TIME"},
        {"duration", 'd', 0, G_OPTION_ARG_STRING, &given.duration, "In place of an end", "H:MM:SS"},
        {"profile", 'R', 0, G_OPTION_ARG_STRING, &given.profile, "Start from this RSVPROFILE",
         "NAME"},
        {"users", 'u', 0, G_OPTION_ARG_STRING, &given.values[0], "Users that it admits", "LIST"},
        {"groups", 'g', 0, G_OPTION_ARG_STRING, &given.values[1], "Groups that it admits", "LIST"},
        {"accounts", 'a', 0, G_OPTION_ARG_STRING, &given.values[2], "Accounts that it admits",
         "LIST"},
        {"classes", 'c', 0, G_OPTION_ARG_STRING, &given.values[3], "Classes that it admits",
         "LIST"},
        {"qos", 'q', 0, G_OPTION_ARG_STRING, &given.values[4], "QOS that it admits", "LIST"},
        {"features", 'f', 0, G_OPTION_ARG_STRING, &given.values[5],
         "Features that its nodes must have", "LIST"},
        {"partition", 'p', 0, G_OPTION_ARG_STRING, &given.values[6],
         "The partition that it lies in", "NAME"},
        {"resources", 'r', 0, G_OPTION_ARG_STRING, &given.values[7],
         "The size of a task, as in PROCS=2,MEM=512; by default a node", "LIST"},
        {"flags", 'x', 0, G_OPTION_ARG_STRING, &given.values[8], "As SRCFG's FLAGS", "LIST"},
        {"jobsets", 'j', 0, G_OPTION_ARG_STRING, &given.values[9], "Job sets that it admits",
         "LIST"},
        {"owner", 'o', 0, G_OPTION_ARG_STRING, &given.values[10],
         "For -x OWNERPREEMPT, as in GROUP:chem", "OWNER"},
        {0}};
    const char *where = parse_options(command, argv, entries, NULL, 0, 1)[0];
    if ((!where && !given.profile) || (given.end && given.duration))
        usage_error(given.end && given.duration
                        ? "give -e or -d, not both"
                        : "it needs a pattern of nodes, such as ALL, or TASKS==N");
    g_autoptr(GString) text = g_string_new(NULL);
    for (size_t i = 0; i < G_N_ELEMENTS(attributes); i++)
        append_attribute(text, attributes[i], given.values[i]);
    bool counts =
        where && !g_ascii_strncasecmp(where, "TASKS", 5) && where[5] && strchr(">=", where[5]);
    append_attribute(text, counts ? "TASKCOUNT" : "HOSTLIST",
                     counts ? where + 5 + strspn(where + 5, ">=") : where);
    seconds_t start = given.start ? read_moment("-s", given.start, time(NULL)) : time(NULL);
    g_autoptr(GError) error = NULL;
    g_autoptr(json_object) request = request_create("setres");
    put_text(request, "name", given.name ? given.name : given.profile ? given.profile : "SYSTEM");
    put_text(request, "profile", given.profile);
    put_text(request, "attributes", text->str);
    put_integer(request, "start", start);
    put_integer(request, "end",
                given.end        ? read_moment("-e", given.end, start)
                : given.duration ? start + duration_option("-d", given.duration)
                                 : NEVER);
    g_autoptr(json_object) reply = ask_scheduler(request, &error);
    if (error)
        return report_error(error);
    json_object *made = get_object(reply, "reservation");
    say("reservation '%s' created on %.0f node%s (%.0f tasks)\n", text_or(made, "id", ""),
        get_number(made, "nodes"), get_integer(made, "nodes") == 1 ? "" : "s",
        get_number(made, "procs"));
    say("%s from %s\n", text_or(made, "hosts", ""), moment_text(get_integer(made, "start")).text);
    return EXIT_SUCCESS;
}

COMMAND(releaseres)
{
    int status = EXIT_SUCCESS;
    for (char **name = parse_options(command, argv, NULL, NULL, 1, INT_MAX); *name; name++) {
        g_autoptr(GError) error = NULL;
        g_autoptr(json_object) request = request_create("releaseres");
        put_text(request, "name", *name);
        json_object_put(ask_scheduler(request, &error));
        if (error)
            status = report_error(error);
        else
            say("released User reservation '%s'\n", *name);
    }
    return status;
}
