/* SPDX-License-Identifier: GPL-2.0-or-later */

/* showq: the queue, in Maui's layout. */
#include <math.h>
#include <stdlib.h>

#include "tools/command.h"

struct listing {
    seconds_t now;
    json_object *cluster;
    GPtrArray *active, *idle, *blocked;
};

static int compare_ends(const void *first, const void *second)
{
    int64_t a = get_integer(*(json_object *const *)first, "end"),
            b = get_integer(*(json_object *const *)second, "end");
    return (a > b) - (a < b);
}

static void print_section(const struct listing *listing, const char *heading, const GPtrArray *jobs)
{
    bool active = jobs == listing->active;
    say("%s\n", heading);
    say("JOBNAME            USERNAME      STATE  PROC %11s %20s\n\n",
        active ? "REMAINING" : "WCLIMIT", active ? "STARTTIME" : "QUEUETIME");
    POINTERS_FOREACH (jobs, json_object, job)
        say("%-18s %8s %10s %5.0f %11s  %s\n", text_or(job, "id", ""), text_or(job, "user", ""),
            text_or(job, "state", ""), get_number(job, "procs"),
            duration_text(active ? get_integer(job, "end") - listing->now
                                 : get_integer(job, "time_limit"))
                .text,
            moment_text(get_integer(job, active ? "start" : "submit")).text);
}

static void print_activity(const struct listing *listing, const char *kind, const char *format)
{
    json_object *load = get_object(listing->cluster, kind);
    double dedicated = get_number(load, "dedicated"), up = get_number(load, "up");
    say(" %4.0f of %4.0f %s (%.2f%%)\n", dedicated, up, format, 100 * dedicated / MAX(up, 1));
}

static void print_all(const struct listing *listing)
{
    print_section(listing, "ACTIVE JOBS--------------------", listing->active);
    say("\n%6u Active Job%s   ", listing->active->len, listing->active->len == 1 ? " " : "s");
    print_activity(listing, "procs", "Processors Active");
    say("%21s", "");
    print_activity(listing, "nodes", "Nodes Active     ");
    putchar('\n');
    print_section(listing, "IDLE JOBS----------------------", listing->idle);
    say("\n%u Idle Job%s\n\n", listing->idle->len, listing->idle->len == 1 ? " " : "s");
    print_section(listing, "BLOCKED JOBS----------------", listing->blocked);
    say("\nTotal Jobs: %u   Active Jobs: %u   Idle Jobs: %u   Blocked Jobs: %u\n",
        listing->active->len + listing->idle->len + listing->blocked->len, listing->active->len,
        listing->idle->len, listing->blocked->len);
}

static double expansion(json_object *job, seconds_t waited)
{
    return 1 + (double)waited / MAX(get_number(job, "time_limit"), 1);
}

static void print_running(const struct listing *listing)
{
    say("           JobName  S Par  Effic  XFactor  Q      User    Group    MHost Procs   "
        "Remaining            StartTime\n\n");
    POINTERS_FOREACH (listing->active, json_object, job)
        say("%18s%c %.1s %3s %6s %8.1f %2s %9s %8s %8s %5.0f %11s  %s\n", text_or(job, "id", ""),
            get_flag(job, "backfilled") ? '+' : ' ', text_or(job, "state", ""),
            text_or(job, "partition", "-"), "------",
            expansion(job, get_integer(job, "start") - get_integer(job, "submit")),
            text_or(job, "qos", ""), text_or(job, "user", ""), text_or(job, "group", ""),
            text_or(job, "first_host", "-"), get_number(job, "procs"),
            duration_text(get_integer(job, "end") - listing->now).text,
            moment_text(get_integer(job, "start")).text);
    say("\n%3u Jobs   ", listing->active->len);
    print_activity(listing, "procs", "Processors Active");
}

static void print_idle(const struct listing *listing)
{
    double backlog = 0;
    say("           JobName    Priority  XFactor  Q      User    Group  Procs     WCLimit     "
        "Class      SystemQueueTime\n\n");
    POINTERS_FOREACH (listing->idle, json_object, job) {
        say("%18s%c %10.0f %8.1f %2s %9s %8s %6.0f %11s %9s  %s\n", text_or(job, "id", ""),
            get_flag(job, "reserved") ? '*' : ' ', floor(get_number(job, "priority")),
            expansion(job, listing->now - get_integer(job, "queued_since")),
            strcmp(text_or(job, "qos", ""), DEFAULT_NAME) ? text_or(job, "qos", "") : "-",
            text_or(job, "user", ""), text_or(job, "group", ""), get_number(job, "procs"),
            duration_text(get_integer(job, "time_limit")).text, text_or(job, "class", ""),
            moment_text(get_integer(job, "queued_since")).text);
        backlog += get_number(job, "procs") * get_number(job, "time_limit") / HOUR;
    }
    say("\nJobs: %u  Total Backlog:  %.2f ProcHours  (%.2f Hours)\n", listing->idle->len, backlog,
        backlog / MAX(get_number(get_object(listing->cluster, "procs"), "up"), 1));
}

static void print_blocked(const struct listing *listing)
{
    say("           JobName      User               Reason\n\n");
    POINTERS_FOREACH (listing->blocked, json_object, job)
        say("%18s %9s %s\n", text_or(job, "id", ""), text_or(job, "user", ""),
            text_or(get_object(job, "reason"), "text", ""));
}

COMMAND(showq)
{
    struct reading_options reading = {0};
    gboolean running = false, idle = false, blocked = false, verbose = false;
    g_autofree char *user = NULL, *partition = NULL;
    const GOptionEntry entries[] = {
        {"running", 'r', 0, G_OPTION_ARG_NONE, &running,
         "Only running jobs; + marks a backfilled one"},
        {"idle", 'i', 0, G_OPTION_ARG_NONE, &idle,
         "Only idle jobs; * marks one that has a reservation"},
        {"blocked", 'b', 0, G_OPTION_ARG_NONE, &blocked, "Only blocked jobs, with the reasons"},
        {"user", 'u', 0, G_OPTION_ARG_STRING, &user, "Only this user's jobs", "USER"},
        {"partition", 'p', 0, G_OPTION_ARG_STRING, &partition,
         "Only jobs that run, or are planned, in this partition", "NAME"},
        {"verbose", 'v', G_OPTION_FLAG_HIDDEN, G_OPTION_ARG_NONE, &verbose},
        {0}};
    parse_options(command, argv, entries, &reading, 0, 0);
    if (running + idle + blocked > 1)
        usage_error("give only one of -r, -i and -b");
    g_autoptr(GError) error = NULL;
    g_autoptr(json_object) report = fetch_report(&reading, SECTION_JOBS, NULL, &error);
    if (!report)
        return report_error(error);
    keep_jobs(report, "user", user, true);
    keep_jobs(report, "partition", partition, true);
    keep_jobs(report, "section",
              running   ? "active"
              : idle    ? "idle"
              : blocked ? "blocked"
                        : NULL,
              true);
    if (reading.json)
        return print_json(report);
    g_autoptr(GPtrArray) active_jobs = g_ptr_array_new(), idle_jobs = g_ptr_array_new(),
                         blocked_jobs = g_ptr_array_new();
    JSON_FOREACH (get_object(report, "jobs"), job) {
        const char *section = text_or(job, "section", "");
        g_ptr_array_add(!strcmp(section, "active") ? active_jobs
                        : !strcmp(section, "idle") ? idle_jobs
                                                   : blocked_jobs,
                        job);
    }
    g_ptr_array_sort(active_jobs, compare_ends);
    struct listing listing = {report_now(&reading, report), get_object(report, "cluster"),
                              active_jobs, idle_jobs, blocked_jobs};
    (running ? print_running : idle ? print_idle : blocked ? print_blocked : print_all)(&listing);
    return EXIT_SUCCESS;
}
