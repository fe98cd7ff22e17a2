/* SPDX-License-Identifier: GPL-2.0-or-later */

/* checkjob: one job, and why it waits. */
#include <math.h>
#include <stdlib.h>

#include "tools/command.h"

/* A job that was submitted a moment ago may not have reached the scheduler. */
enum { NEW_JOB_PATIENCE_MICROSECONDS = 300000 };

static void print_wait(json_object *job, seconds_t now)
{
    seconds_t start = get_integer(job, "start");
    say("PE:  %.2f  StartPriority:  %.0f\n", get_number(job, "pe"),
        floor(get_number(job, "priority")));
    say("job %s waits because %s\n", text_or(job, "id", ""),
        text_or(get_object(job, "reason"), "text", ""));
    if (!start)
        return;
    say("%s to start in %s, at %s, on %s\n",
        get_flag(job, "reserved")
            ? "it has a reservation"
            : "it has no reservation, so later jobs may delay it, but is forecast",
        duration_text(MAX(start - now, 0)).text, moment_text(start).text,
        text_or(job, "hosts", ""));
    if (get_text(job, "overtaken_by"))
        say("it was to start at %s, until job %s overtook it\n",
            moment_text(get_integer(job, "overtaken_from")).text, get_text(job, "overtaken_by"));
}

static void print_job(json_object *job, seconds_t now)
{
    bool is_active = !strcmp(text_or(job, "section", ""), "active");
    seconds_t start = get_integer(job, "start"), submit = get_integer(job, "submit"),
              queued_until = is_active ? start : now;
    say("\n\nchecking job %s\n\n", text_or(job, "id", ""));
    say("State: %s\n", text_or(job, "state", ""));
    say("Creds:  user:%s  group:%s%s%s  class:%s  qos:%s\n", text_or(job, "user", ""),
        text_or(job, "group", ""), get_text(job, "account") ? "  account:" : "",
        text_or(job, "account", ""), text_or(job, "class", ""), text_or(job, "qos", ""));
    say("WallTime: %s of %s\n", duration_text(is_active ? now - start : 0).text,
        duration_text(get_integer(job, "time_limit")).text);
    say("SubmitTime: %s\n", moment_text(submit).text);
    say("  (Time Queued  Total: %s  Eligible: %s)\n\n", duration_text(queued_until - submit).text,
        duration_text(queued_until - (is_active ? submit : get_integer(job, "queued_since"))).text);
    if (is_active)
        say("StartTime: %s\n", moment_text(start).text);
    say("Total Tasks: %.0f\n\n", get_number(job, "procs"));
    say("Req[0]  TaskCount: %.0f  Partition: %s\n", get_number(job, "procs"),
        text_or(job, "partition", "ALL"));
    say("NodeCount: %.0f  Memory: %.0fM  Name: %s\n", get_number(job, "nodes"),
        get_number(job, "memory"), text_or(job, "name", "[NONE]"));
    if (is_active) {
        say("Allocated Nodes:\n");
        say("%s\n", text_or(job, "hosts", ""));
    }
    say("\nBypass: %.0f  StartCount: %.0f\n\n", get_number(job, "bypass"),
        get_number(job, "starts"));
    if (is_active || get_flag(job, "reserved"))
        say("Reservation '%s' (%s -> %s  Duration: %s)\n", text_or(job, "id", ""),
            duration_text(start - now).text, duration_text(get_integer(job, "end") - now).text,
            duration_text(get_integer(job, "end") - start).text);
    if (!is_active)
        print_wait(job, now);
}

static json_object *keep_evictions(json_object *report, const char *id)
{
    json_object *kept = json_object_new_array();
    JSON_FOREACH (get_object(report, "evictions"), eviction)
        if (id_names_job(id, text_or(eviction, "job", ""))
            || id_names_job(id, text_or(eviction, "for", "")))
            json_object_array_add(kept, json_object_get(eviction));
    json_object_object_add(report, "evictions", kept);
    return kept;
}

static void print_evictions(json_object *evictions)
{
    if (array_length(evictions))
        say("\n");
    JSON_FOREACH (evictions, eviction)
        say("job %s %s %s at %s for job %s, under %s (%s)\n", text_or(eviction, "job", "(private)"),
            get_flag(eviction, "done") ? "was" : "is to be", text_or(eviction, "outcome", ""),
            moment_text(get_integer(eviction, "time")).text, text_or(eviction, "for", "(private)"),
            text_or(eviction, "rule", ""), text_or(eviction, "line", ""));
}

COMMAND(checkjob)
{
    struct reading_options reading = {0};
    gboolean verbose = false;
    const GOptionEntry entries[] = {
        {"verbose", 'v', 0, G_OPTION_ARG_NONE, &verbose,
         "Of an array, show every task and not only the first that waits"},
        {0}};
    const char *id = job_id_from(parse_options(command, argv, entries, &reading, 1, 1)[0]);
    unsigned sections = SECTION_JOBS | SECTION_FACTORS | SECTION_EVICTIONS;
    g_autoptr(GError) error = NULL;
    g_autoptr(json_object) report = fetch_report(&reading, sections, id, &error);
    if (report && !reading.state && !array_length(get_object(report, "jobs"))) {
        g_usleep(NEW_JOB_PATIENCE_MICROSECONDS);
        json_object_put(report);
        report = fetch_report(&reading, sections, id, &error);
    }
    if (!report)
        return report_error(error);
    json_object *jobs = get_object(report, "jobs"), *evictions = keep_evictions(report, id);
    if (!array_length(jobs) && !array_length(evictions))
        return complain("cannot locate job '%s'; showq lists the jobs that run or wait, and sacct "
                        "those that have ended",
                        id);
    if (reading.json)
        return print_json(report);
    JSON_FOREACH (jobs, job) {
        bool is_last =
            !verbose && (get_object(job, "reason") || job_index + 1 == array_length(jobs));
        if (verbose || is_last)
            print_job(job, report_now(&reading, report));
        if (is_last)
            break;
    }
    if (!array_length(jobs))
        say("job %s has ended\n", id);
    print_evictions(evictions);
    if (!verbose && array_length(jobs) > 1)
        say("\nthe array has %zu tasks that run or wait; -v shows them all\n", array_length(jobs));
    return EXIT_SUCCESS;
}
