/* SPDX-License-Identifier: GPL-2.0-or-later */

/* showstart and showbf: when a job will start, and what could start now. */
#include <pwd.h>
#include <stdlib.h>
#include <unistd.h>

#include "model/text.h"
#include "service/host.h"
#include "tools/command.h"
#include "tools/places.h"

/* The job that is asked about, as far as options describe it. */
static struct {
    char *user, *group, *account, *class_name, *qos, *partition, *features, *memory;
    int nodes;
} wish;

static const GOptionEntry wish_entries[] = {
    {"user", 'u', 0, G_OPTION_ARG_STRING, &wish.user, "For this user; by default you", "USER"},
    {"group", 'g', 0, G_OPTION_ARG_STRING, &wish.group, "For this group; by default the user's",
     "GROUP"},
    {"account", 'a', 0, G_OPTION_ARG_STRING, &wish.account, "For this account", "ACCOUNT"},
    {"class", 'c', 0, G_OPTION_ARG_STRING, &wish.class_name, "In this class: a Slurm partition",
     "CLASS"},
    {"qos", 'q', 0, G_OPTION_ARG_STRING, &wish.qos, "With this QOS", "QOS"},
    {"partition", 'p', 0, G_OPTION_ARG_STRING, &wish.partition, "In this partition of the policy",
     "NAME"},
    {"features", 'f', 0, G_OPTION_ARG_STRING, &wish.features, "On nodes with these features",
     "LIST"},
    {"memory", 'm', 0, G_OPTION_ARG_STRING, &wish.memory, "With this much for each processor",
     "MB"},
    {"nodes", 'n', 0, G_OPTION_ARG_INT, &wish.nodes, "On at least this many nodes", "N"},
    {}};

static char *group_of(const char *user)
{
    const struct passwd *entry = getpwnam(user);
    return !wish.user ? group_name_of(getgid())
           : entry    ? group_name_of(entry->pw_gid)
                      : g_strdup("nogroup");
}

static json_object *ask(const struct reading_options *reading, int64_t procs, seconds_t duration,
                        bool windows, GError **error)
{
    json_object *request = request_show(windows ? SECTION_NODES : 0, nullptr),
                *question = put_object(request, "question", json_object_new_object());
    double memory = 0;
    g_autoptr(GError) mistake = nullptr;
    if (wish.memory && !megabytes_parse(wish.memory + strspn(wish.memory, ">="), &memory, &mistake))
        usage_error("-m: %s", mistake->message);
    if (wish.nodes < 0)
        usage_error("-n takes a count of nodes");
    put_own_text(question, "user", wish.user ? g_strdup(wish.user) : user_name_of(getuid()));
    put_own_text(question, "group",
                 wish.group ? g_strdup(wish.group) : group_of(get_text(question, "user")));
    put_text(question, "account", wish.account);
    put_text(question, "class", wish.class_name);
    put_text(question, "qos", wish.qos);
    put_text(question, "partition", g_strcmp0(wish.partition, "ALL") ? wish.partition : nullptr);
    put_text(question, "features",
             wish.features ? g_strdelimit(wish.features, ",:", '&') : nullptr);
    put_integer(question, "memory", (int64_t)MIN(memory, AMOUNT_MAX));
    put_integer(question, "nodes", wish.nodes);
    put_integer(question, "procs", procs);
    put_integer(question, "duration", duration);
    put_flag(question, "windows", windows);
    json_object_get(question);
    json_object *report = fetch(reading, request, nullptr, error);
    if (report)
        put_object(report, "question", question);
    else
        json_object_put(question);
    return report;
}

/* "reservation", "forecast", "started"; or "blocked" or "unplanned", which have no time. */
static const char *kind_of_start(json_object *job)
{
    if (get_object(job, "start"))
        return get_text(job, "id") && !get_object(job, "reason") ? "started"
               : get_flag(job, "reserved")                       ? "reservation"
                                                                 : "forecast";
    return g_str_equal(text_or(job, "section", "blocked"), "idle") || !get_object(job, "reason")
               ? "unplanned"
               : "blocked";
}

static void print_start(json_object *job, const char *name, seconds_t clears, seconds_t now)
{
    const char *kind = get_text(job, "start_is"),
               *reason = get_text(get_object(job, "reason"), "text");
    int64_t procs = get_integer(job, "procs");
    seconds_t start = get_integer(job, "start"), end = get_integer(job, "end"),
              late = g_str_equal(kind, "started") ? 0 : MAX(now - start, 0);
    /* A job that still waits was not able to start. */
    late += get_text(job, "id") && reason && start + late <= now;
    say("job %s requires %" G_GINT64_FORMAT " proc%s for %s\n", name, procs, procs == 1 ? "" : "s",
        duration_text(get_integer(job, "time_limit")).text);
    if (!start) {
        say_in(COLOUR_BAD, "It has no start time, because %s\n",
               g_str_equal(text_or(job, "section", ""), "finished") ? "it ended without one"
               : reason
                   ? reason
                   : "no place was found for it in the plan, or the queue is too deep to tell");
        if (clears)
            say("That is expected to clear in %s, at %s\n",
                duration_text(MAX(clears - now, 0)).text, moment_text(clears).text);
        return;
    }
    say("Earliest start in %16s on %s\n", duration_text(start + late - now).text,
        moment_text(start + late).text);
    say("Earliest completion in %11s on %s\n", duration_text(end + late - now).text,
        moment_text(end + late).text);
    seconds_t likely = CLAMP(get_integer(job, "likely_start"), now, start + late);
    if (get_object(job, "likely_start"))
        say("Likely start in %18s on %s\n", duration_text(likely - now).text,
            moment_text(likely).text);
    say("Best Partition: %s\n", text_or(job, "partition", DEFAULT_NAME));
    say("%s\n", g_str_equal(kind, "started") ? "It has started."
                : get_flag(get_object(job, "prediction"), "firm")
                    ? "That is a firm reservation, and so the latest that it will start."
                : get_object(job, "prediction") && g_str_equal(kind, "reservation")
                    ? "That is a reservation, but shorter or older jobs may put it back."
                : g_str_equal(kind, "reservation")
                    ? "That is a reservation: only a job of higher priority can put it back."
                    : "That is a forecast, not a reservation: other jobs may put it back.");
    if (get_object(job, "likely_start"))
        say("It takes every job to run to its limit; the likely start goes by predicted run "
            "times.\n");
}

COMMAND(showstart)
{
    struct reading_options reading = {};
    char *name = parse_options(command, argv, wish_entries, &reading, 1, 1)[0],
         *at = strchr(name, '@');
    g_autofree char *count = at ? g_strndup(name, at - name) : nullptr;
    guint64 procs = 0;
    if (at && !g_ascii_string_to_unsigned(count, 10, 1, AMOUNT_MAX, &procs, nullptr))
        usage_error("write a job, or processors and a time limit, as in 64@2:00:00");
    seconds_t duration = at ? MAX(duration_option(name, at + 1), 1) : 0;
    g_autoptr(GError) error = nullptr;
    g_autoptr(json_object) report =
        at ? ask(&reading, (int64_t)procs, duration, false, &error)
           : fetch_job(&reading, SECTION_LIKELY_STARTS, job_id_from(name), &error);
    if (!report)
        return report_error(error);
    json_object *job = at ? get_object(report, "prospect") : job_to_show(report);
    if (!job)
        return complain_of_job(name);
    if (at) {
        put_integer(job, "procs", (int64_t)procs);
        put_integer(job, "time_limit", duration);
    }
    json_object *likely = get_object(get_object(job, "explanation"), "likely_start");
    if (likely)
        put_object(job, "likely_start", json_object_get(likely));
    put_text(job, "start_is", kind_of_start(job));
    if (reading.json)
        print_json(report);
    else
        print_start(job, text_or(job, "id", name),
                    get_integer(at ? job : get_object(job, "explanation"), "clears_at"),
                    report_now(&reading, report));
    return get_object(job, "start") ? EXIT_SUCCESS : EXIT_FAILURE;
}

static struct short_text length_of(json_object *window)
{
    return duration_text(end_of(window) - get_integer(window, "start"));
}

/* For each node that is free, the longest window that has it. */
static GHashTable *windows_by_node(json_object *windows, GHashTable *procs)
{
    GHashTable *longest = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, nullptr);
    JSON_FOREACH (windows, window) {
        g_auto(place_t) place = place_of(window);
        for (int i = 0; place.hosts[i]; i++) {
            if (GPOINTER_TO_INT(g_hash_table_lookup(procs, place.hosts[i])) > place.procs[i])
                continue;
            g_hash_table_insert(longest, g_strdup(place.hosts[i]), window);
            g_hash_table_insert(procs, g_strdup(place.hosts[i]), GINT_TO_POINTER(place.procs[i]));
        }
    }
    return longest;
}

static void print_free_nodes(json_object *report, bool as_table)
{
    g_autoptr(GHashTable) procs = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, nullptr);
    g_autoptr(GHashTable) longest = windows_by_node(get_object(report, "windows"), procs);
    if (as_table) {
        say("            HostName Procs Memory    Disk    Swap   Time Available\n");
        say("          ---------- ----- ------ ------- -------   --------------\n\n");
    }
    JSON_FOREACH (get_object(report, "nodes"), node) {
        const char *name = text_or(node, "name", "");
        json_object *window = g_hash_table_lookup(longest, name),
                    *memory = get_object(get_object(node, "resources"), "mem");
        if (as_table && window)
            say("%20s %5d %6.0f %7.0f %7.0f %16s\n", name,
                GPOINTER_TO_INT(g_hash_table_lookup(procs, name)),
                get_number(memory, "configured") - get_number(memory, "dedicated"),
                get_number(node, "disk"), get_number(node, "swap"), length_of(window).text);
        else if (!as_table && !window)
            say("node %s is unavailable (state '%s')\n", name, text_or(node, "state", ""));
        else if (!as_table && get_object(window, "end"))
            say("node %s is blocked in %s\n", name, length_of(window).text);
    }
}

static void print_windows(json_object *report, seconds_t now)
{
    json_object *question = get_object(report, "question"),
                *windows = get_object(report, "windows");
    say("backfill window (user: '%s' group: '%s' partition: %s) %s\n\n",
        text_or(question, "user", ""), text_or(question, "group", ""),
        text_or(question, "partition", "ALL"), moment_text(now).text);
    JSON_FOREACH (windows, window) {
        int64_t procs = get_integer(window, "procs");
        say("%3" G_GINT64_FORMAT " proc%s available ", procs, procs == 1 ? "" : "s");
        if (get_object(window, "end"))
            say("for %13s\n", length_of(window).text);
        else
            say("with no timelimit\n");
    }
    say(array_length(windows) ? "\n" : "no procs available\n\n");
}

COMMAND(showbf)
{
    struct reading_options reading = {};
    gboolean anyone = false, by_node = false, verbose = false;
    g_autofree char *duration = nullptr;
    int procs = 1;
    GOptionEntry entries[5 + G_N_ELEMENTS(wish_entries)] = {
        {"duration", 'd', 0, G_OPTION_ARG_STRING, &duration, "Only windows this long", "H:MM:SS"},
        {"procs", 'r', 0, G_OPTION_ARG_INT, &procs, "Only windows of this many processors", "N"},
        {"anyone", 'A', 0, G_OPTION_ARG_NONE, &anyone, "For a user whom the policy does not name"},
        {"by-node", 'S', 0, G_OPTION_ARG_NONE, &by_node, "List the free nodes"},
        {"verbose", 'v', 0, G_OPTION_ARG_NONE, &verbose, "Also say what closes each node"}};
    memcpy(entries + 5, wish_entries, sizeof wish_entries);
    parse_options(command, argv, entries, &reading, 0, 0);
    if (anyone)
        wish.user = wish.group = "[ALL]";
    g_autoptr(GError) error = nullptr;
    g_autoptr(json_object) report =
        ask(&reading, procs, duration ? duration_option("-d", duration) : 0, true, &error);
    if (!report)
        return report_error(error);
    if (reading.json) {
        json_object_object_del(report, "nodes");
        return print_json(report);
    }
    if (!by_node)
        print_windows(report, report_now(&reading, report));
    if (by_node || verbose)
        print_free_nodes(report, by_node);
    return EXIT_SUCCESS;
}
