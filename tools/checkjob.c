/* SPDX-License-Identifier: GPL-2.0-or-later */

/* checkjob: one job, and why it waits. */
#include <math.h>
#include <stdlib.h>

#include "tools/command.h"
#include "tools/places.h"

enum { MOST_IDS_SHOWN = 8 };

static void append_jobs(GString *line, json_object *group, const char *one, const char *many)
{
    json_object *ids = get_object(group, "jobs");
    int64_t count = get_integer(group, "count");
    if (count)
        g_string_append_printf(line, "%s%s ", line->len ? "; " : "", count == 1 ? one : many);
    JSON_FOREACH (ids, id)
        if (id_index < MOST_IDS_SHOWN)
            g_string_append_printf(line, "%s%s", id_index ? ", " : "", json_object_get_string(id));
    if (count > MOST_IDS_SHOWN)
        g_string_append_printf(line, " and %" G_GINT64_FORMAT " more", count - MOST_IDS_SHOWN);
}

static void print_alternative(json_object *alternative)
{
    g_autoptr(GString) line = g_string_new(nullptr);
    int64_t procs = get_integer(alternative, "procs"), nodes = get_integer(alternative, "nodes");
    if (procs)
        g_string_append_printf(line, "%" G_GINT64_FORMAT " processor%s", procs,
                               procs > 1 ? "s" : "");
    if (nodes)
        g_string_append_printf(line, " on %" G_GINT64_FORMAT " node%s", nodes,
                               nodes > 1 ? "s" : "");
    if (get_integer(alternative, "memory"))
        g_string_append_printf(line, "%.0fM of memory in all", get_number(alternative, "memory"));
    if (get_integer(alternative, "time_limit"))
        g_string_append_printf(line, "%sa time limit of %s", line->len ? " and " : "",
                               duration_text(get_integer(alternative, "time_limit")).text);
    say_in(COLOUR_GOOD, "it would start now with %s\n", line->str);
}

static void print_blockers(json_object *explanation)
{
    json_object *running = get_object(explanation, "running"),
                *ahead = get_object(explanation, "ahead");
    g_autoptr(GString) line = g_string_new(nullptr);
    append_jobs(line, running, "running job", "running jobs");
    append_jobs(line, ahead, "waiting job", "waiting jobs");
    if (get_flag(running, "has_private") || get_flag(ahead, "has_private"))
        g_string_append_printf(line, "%sother users' jobs", line->len ? "; " : "");
    if (get_text(explanation, "reservation"))
        g_string_append_printf(line, "%sreservation %s", line->len ? "; " : "",
                               get_text(explanation, "reservation"));
    if (line->len)
        say("in its way: %s\n", line->str);
}

static void print_wait(json_object *job, json_object *explanation, seconds_t now)
{
    seconds_t start = get_integer(job, "start"), clears = get_integer(explanation, "clears_at");
    bool is_blocked = g_str_equal(text_or(job, "section", ""), "blocked");
    say("PE:  %.2f  StartPriority:  %.0f\n", get_number(job, "pe"),
        floor(get_number(job, "priority")));
    say_in(is_blocked ? COLOUR_BAD : COLOUR_HEADING, "job %s waits because %s\n",
           text_or(job, "id", ""), text_or(get_object(job, "reason"), "text", ""));
    print_blockers(explanation);
    if (is_blocked && clears)
        say("that is expected to clear in %s, at %s\n", duration_text(MAX(clears - now, 0)).text,
            moment_text(clears).text);
    if (start)
        say("%s to start in %s, at %s, on %s\n",
            get_flag(job, "reserved")
                ? "it has a reservation"
                : "it has no reservation, so later jobs may delay it, but is forecast",
            duration_text(MAX(start - now, 0)).text, moment_text(start).text,
            text_or(job, "hosts", ""));
    if (get_text(job, "overtaken_by"))
        say("it was to start at %s, until job %s overtook it\n",
            moment_text(get_integer(job, "overtaken_from")).text, get_text(job, "overtaken_by"));
    JSON_FOREACH (get_object(explanation, "would_start"), alternative)
        print_alternative(alternative);
}

static void print_prediction(json_object *job, json_object *explanation, seconds_t now)
{
    json_object *prediction = get_object(job, "prediction");
    int64_t evidence = get_integer(prediction, "evidence"), due = get_integer(prediction, "due");
    g_autofree char *grounds =
        evidence
            ? g_strdup_printf("its limit and %" G_GINT64_FORMAT " of its user's jobs", evidence)
            : g_strdup("its limit alone");
    say("it %s predicted to run for %s, from %s\n", due ? "is" : "was",
        duration_text(get_integer(prediction, "run_time")).text, grounds);
    if (get_flag(prediction, "passed"))
        say("for that, it was let past another job's reservation\n");
    if (!due)
        return;
    say("that and its width%s are worth %+.0f points beside its priority\n",
        get_flag(prediction, "scout") ? ", and being the first of its kind," : "",
        get_number(prediction, "points"));
    if (get_object(explanation, "place"))
        say("so it is number %.0f in the queue; by priority alone it would be number %.0f\n",
            get_number(explanation, "place"), get_number(explanation, "place_by_priority"));
    say("it %s the wait target at %s%s\n", due > now ? "reaches" : "reached", moment_text(due).text,
        get_flag(prediction, "firm") ? ", and its reservation is firm: no later job can put it back"
        : due > now                  ? ""
                                     : ", and has the firm reservation once it is the oldest job "
                                       "that may run on its nodes");
}

static void print_allocation(json_object *job)
{
    enum { PER_LINE = 4 };
    g_auto(place_t) place = place_of(job);
    say("Allocated Nodes:\n");
    for (int i = 0; place.hosts[i]; i++) {
        say("[%s:%d]", place.hosts[i], place.procs[i]);
        if (i % PER_LINE == PER_LINE - 1 || !place.hosts[i + 1])
            putchar('\n');
    }
}

static bool has_started(json_object *job)
{
    return !get_object(job, "reason") && get_object(job, "start");
}

static void print_job(json_object *job, json_object *explanation, seconds_t now)
{
    bool is_over = g_str_equal(text_or(job, "section", ""), "finished"), ran = has_started(job);
    seconds_t start = get_integer(job, "start"), submit = get_integer(job, "submit"),
              end = get_integer(job, "end"), last = is_over ? end : now,
              queued_until = ran ? start : last;
    g_autofree char *features = bracketed(get_text(job, "features"));
    say("\n\nchecking job %s\n\n", text_or(job, "id", ""));
    say("State: %s\n", text_or(job, "state", ""));
    say("Creds:  user:%s  group:%s%s%s  class:%s  qos:%s\n", text_or(job, "user", ""),
        text_or(job, "group", ""), get_text(job, "account") ? "  account:" : "",
        text_or(job, "account", ""), text_or(job, "class", ""), text_or(job, "qos", ""));
    say("WallTime: %s of %s\n", duration_text(ran ? last - start : 0).text,
        duration_text(get_integer(job, "time_limit")).text);
    say("SubmitTime: %s\n", moment_text(submit).text);
    say("  (Time Queued  Total: %s  Eligible: %s)\n\n", duration_text(queued_until - submit).text,
        duration_text(queued_until - MAX(submit, get_integer(job, "queued_since"))).text);
    if (ran)
        say("StartTime: %s\n", moment_text(start).text);
    if (is_over)
        say("CompletionTime: %s\n", moment_text(end).text);
    say("Total Tasks: %.0f\n\n", get_number(job, "procs"));
    say("Req[0]  TaskCount: %.0f  Partition: %s\n", get_number(job, "procs"),
        text_or(job, "partition", "ALL"));
    if (!is_over)
        say("Opsys: [NONE]  Arch: [NONE]  Features: %s\n", features);
    say("NodeCount: %.0f  Memory: %.0fM  Name: %s\n", get_number(job, "nodes"),
        get_number(job, "memory"), text_or(job, "name", "[NONE]"));
    if (ran)
        print_allocation(job);
    say("\nBypass: %.0f  StartCount: %.0f\n", get_number(job, "bypass"), get_number(job, "starts"));
    if (*text_or(job, "flags", "") || get_flag(job, "backfilled"))
        say("Flags:       %s%s\n", get_flag(job, "backfilled") ? "BACKFILL " : "",
            text_or(job, "flags", ""));
    putchar('\n');
    if (!is_over && (ran || get_flag(job, "reserved")))
        say("Reservation '%s' (%s -> %s  Duration: %s)\n", text_or(job, "id", ""),
            duration_text(start - now).text, duration_text(end - now).text,
            duration_text(end - start).text);
    if (get_object(job, "reason"))
        print_wait(job, explanation, now);
    if (get_object(job, "cores_taken_until"))
        say("job %s stays suspended because other jobs are on its cores, until %s at the latest\n",
            text_or(job, "id", ""), moment_text(get_integer(job, "cores_taken_until")).text);
    if (get_object(job, "prediction"))
        print_prediction(job, explanation, now);
    if (is_over)
        say("job %s has ended\n", text_or(job, "id", ""));
    if (get_text(job, "waited_for"))
        say("it last waited because %s\n", get_text(job, "waited_for"));
}

/* Maui's one line for scripts. A name that could forge a field has no place in it. */
static void print_attributes(json_object *job)
{
    static const char *const fields[][2] = {{"NAME", "id"},
                                            {"STATE", "state"},
                                            {"UNAME", "user"},
                                            {"GNAME", "group"},
                                            {"ACCOUNT", "account"},
                                            {"RCLASS", "class"},
                                            {"WCLIMIT", "time_limit"},
                                            {"QUEUETIME", "submit"},
                                            {"STARTTIME", "start"},
                                            {"TASKS", "procs"},
                                            {"NODES", "nodes"},
                                            {"RFEATURES", "features"},
                                            {"FLAGS", "flags"}};
    for (size_t i = 0; i < G_N_ELEMENTS(fields); i++) {
        const char *key = fields[i][1];
        g_autofree char *value =
            g_str_equal(key, "features") ? bracketed(get_text(job, key))
            : g_str_equal(key, "start") && !has_started(job)
                ? g_strdup("0")
                : g_strdup(*text_or(job, key, "") ? get_text(job, key) : "[NONE]");
        say("%s=%s;", fields[i][0], g_strdelimit(value, "; ", ','));
    }
    putchar('\n');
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

/* Each job gets its own. */
static void hand_out_explanations(json_object *report)
{
    JSON_FOREACH (get_object(report, "explanations"), explanation)
        JSON_FOREACH (get_object(report, "jobs"), job)
            if (!g_strcmp0(get_text(job, "id"), get_text(explanation, "id"))) {
                put_object(job, "explanation", json_object_get(explanation));
                break;
            }
    json_object_object_del(report, "explanations");
}

json_object *fetch_job(const struct reading_options *reading, unsigned sections, const char *id,
                       GError **error)
{
    /* A job that was submitted a moment ago may not have reached the scheduler. */
    enum { PAUSE_MICROSECONDS = 300000, TRIES = 2, TRIES_ON_A_DEEP_QUEUE = 12 };
    sections |= SECTION_JOBS | SECTION_FINISHED | SECTION_EXPLANATIONS;
    json_object *report = nullptr;
    for (int try = 0; try < (reading->state                ? 1
                             : get_flag(report, "may_lag") ? TRIES_ON_A_DEEP_QUEUE
                                                           : TRIES);
         try++) {
        if (try)
            g_usleep(PAUSE_MICROSECONDS);
        json_object_put(report);
        if (!(report = fetch_report(reading, sections, id, error)))
            return nullptr;
        json_object *finished = get_object(report, "finished");
        if (!array_length(get_object(report, "jobs")) && array_length(finished))
            json_object_object_add(report, "jobs", json_object_get(finished));
        if (array_length(get_object(report, "jobs")))
            break;
    }
    json_object_object_del(report, "finished");
    hand_out_explanations(report);
    return report;
}

json_object *job_to_show(json_object *report)
{
    json_object *jobs = get_object(report, "jobs");
    JSON_FOREACH (jobs, job)
        if (get_object(job, "reason") || job_index + 1 == array_length(jobs))
            return job;
    return nullptr;
}

int complain_of_job(const char *id)
{
    return complain("cannot locate job '%s'; showq lists the jobs that run or wait, and sacct "
                    "those that ended long ago",
                    id);
}

COMMAND(checkjob)
{
    struct reading_options reading = {};
    gboolean verbose = false, terse = false;
    g_autofree char *level = nullptr;
    const GOptionEntry entries[] = {
        {"verbose", 'v', 0, G_OPTION_ARG_NONE, &verbose,
         "Of an array, show every task and not only the first that waits"},
        {"attributes", 'A', 0, G_OPTION_ARG_NONE, &terse, "Print one line of NAME=value; pairs"},
        {"level", 'l', G_OPTION_FLAG_HIDDEN, G_OPTION_ARG_STRING, &level},
        {}};
    const char *id = job_id_from(parse_options(command, argv, entries, &reading, 1, 1)[0]);
    g_autoptr(GError) error = nullptr;
    g_autoptr(json_object) report =
        fetch_job(&reading, SECTION_FACTORS | SECTION_EVICTIONS, id, &error);
    if (!report)
        return report_error(error);
    json_object *jobs = get_object(report, "jobs"), *evictions = keep_evictions(report, id),
                *chosen = job_to_show(report);
    if (!chosen && !array_length(evictions))
        return complain_of_job(id);
    if (reading.json)
        return print_json(report);
    JSON_FOREACH (jobs, job)
        if (terse && (verbose || job == chosen))
            print_attributes(job);
        else if (verbose || job == chosen)
            print_job(job, get_object(job, "explanation"), report_now(&reading, report));
    if (terse)
        return EXIT_SUCCESS;
    if (!chosen)
        say("job %s has ended\n", id);
    print_evictions(evictions);
    if (!verbose && array_length(jobs) > 1)
        say("\nthe array has %zu such tasks; -v shows them all\n", array_length(jobs));
    return EXIT_SUCCESS;
}
