/* SPDX-License-Identifier: GPL-2.0-or-later */

/* lanai simulate. */
#include <errno.h>
#include <stdlib.h>

#include "model/text.h"
#include "partitions/hostrange.h"
#include "simulator/replay.h"
#include "tools/command.h"
#include "tools/replaying.h"

struct arguments {
    char *config, *until, *save_state, *runs, *failing;
    struct machine_choice machine;
    gboolean json;
};

struct watcher {
    FILE *runs;
    const struct cluster *cluster;
    const struct workload_facts *facts;
};

/* A spreadsheet must not take a cell for a formula. */
static void write_cell(FILE *file, const char *text)
{
    g_autofree char *printable = text_printable(text);
    g_autoptr(GString) cell = g_string_new(*printable && strchr("=+-@", *printable) ? "'" : "");
    g_string_replace(g_string_append(cell, printable), "\"", "\"\"", 0);
    fprintf(file, strpbrk(cell->str, ",\"") ? "\"%s\"," : "%s,", cell->str);
}

static void write_run(void *context, const struct run *run)
{
    const struct watcher *watcher = context;
    const struct booking *allocation = run->job->allocation;
    long long zero = watcher->facts->time_zero;
    g_autofree char *nodes =
        hostrange_of_nodes(watcher->cluster, allocation->nodes, allocation->n_nodes);
    write_cell(watcher->runs, run->job->id);
    fprintf(watcher->runs, "%lld,%lld,%lld,", run->job->submission->time - zero, run->start - zero,
            run->end - zero);
    write_cell(watcher->runs, nodes);
    fprintf(watcher->runs, "%s\n", run->outcome);
}

static void note_progress(void *context, int64_t jobs_read)
{
    show_progress(jobs_read, ((const struct watcher *)context)->facts->records);
}

static struct replay_options replay_options_of(const struct arguments *arguments)
{
    struct replay_options options = {arguments->until ? duration_option("--until", arguments->until)
                                                      : NEVER,
                                     .wants_snapshot = arguments->save_state};
    g_auto(GStrv) span = arguments->failing ? g_strsplit(arguments->failing, "-", 2) : nullptr;
    if (span && g_strv_length(span) != 2)
        usage_error("--fail-starts takes two times, as in 0-120");
    if (span) {
        options.fail_from = duration_option("--fail-starts", span[0]);
        options.fail_until = duration_option("--fail-starts", span[1]);
    }
    return options;
}

static int print_result(const struct replay_result *result, const struct workload *workload,
                        bool as_json)
{
    int64_t skipped = print_skips(workload);
    if (!as_json) {
        printf("Jobs run               %lld\nSkipped                %lld\n",
               (long long)result->jobs, (long long)skipped);
        if (result->waiting)
            printf("Still waiting          %lld\n", (long long)result->waiting);
        if (result->evictions)
            printf("Evictions              %lld\n", (long long)result->evictions);
        if (result->logged_evictions)
            printf("Evictions only logged  %lld\n", (long long)result->logged_evictions);
        printf("Mean wait              %s\nLongest wait           %s\n",
               duration_text((seconds_t)(result->mean_wait + 0.5)).text,
               duration_text(result->max_wait).text);
        printf("Mean bounded slowdown  %.2f\nUtilization            %.1f%%\n",
               result->mean_bounded_slowdown, 100 * result->utilization);
        return EXIT_SUCCESS;
    }
    g_autoptr(json_object) document = json_object_new_object();
    put_integer(document, "jobs", result->jobs);
    put_integer(document, "skipped", skipped);
    put_integer(document, "waiting", result->waiting);
    put_integer(document, "evictions", result->evictions);
    put_integer(document, "logged_evictions", result->logged_evictions);
    put_number(document, "mean_wait", result->mean_wait);
    put_integer(document, "max_wait", result->max_wait);
    put_number(document, "mean_bounded_slowdown", result->mean_bounded_slowdown);
    put_number(document, "utilization", result->utilization);
    json_object *causes = put_object(document, "skips", json_object_new_array());
    POINTERS_FOREACH (workload_skips(workload), const struct skip, skip) {
        json_object *cause = append_object(causes);
        put_text(cause, "why", skip->why);
        put_integer(cause, "count", skip->count);
        put_text(cause, "first", skip->example);
    }
    return print_json(document);
}

static int simulate(const struct arguments *arguments, const char *path)
{
    struct replay_options options = replay_options_of(arguments);
    g_autoptr(policy_t) policy = load_policy(arguments->config, SEVERITY_WARNING);
    if (!policy)
        return EXIT_FAILURE;
    g_autoptr(GError) error = nullptr;
    g_autoptr(GTimeZone) zone = g_time_zone_new_local();
    g_autoptr(workload_t) workload = workload_open(path, zone, &error);
    g_autoptr(world_t) world =
        workload ? create_world(&arguments->machine, workload, policy, &error) : nullptr;
    if (!world)
        return report_error(error);
    struct watcher watcher = {arguments->runs ? fopen(arguments->runs, "we") : nullptr,
                              world->cluster, workload_facts(workload)};
    if (arguments->runs && !watcher.runs)
        return complain("%s: %s", arguments->runs, g_strerror(errno));
    if (watcher.runs)
        fputs("job,submit,start,end,nodes,outcome\n", watcher.runs);
    options.on_run = watcher.runs ? write_run : nullptr;
    options.on_progress = note_progress;
    options.context = &watcher;
    struct replay_result result = replay(workload, world, policy, &options);
    g_autoptr(snapshot_t) snapshot = result.snapshot;
    g_autoptr(scene_t) scene = result.scene;
    clear_progress();
    if (watcher.runs && (ferror(watcher.runs) | fclose(watcher.runs)))
        return complain("%s: %s", arguments->runs, g_strerror(errno));
    if (arguments->save_state && !save_snapshot(arguments->save_state, snapshot, scene, &error))
        return report_error(error);
    return print_result(&result, workload, arguments->json);
}

COMMAND(simulate)
{
    static struct arguments arguments = {.machine.procs = PROCS_UNSET};
    const GOptionEntry entries[] = {
        {"config", 0, 0, G_OPTION_ARG_FILENAME, &arguments.config, "The policy", "FILE"},
        MACHINE_OPTIONS(arguments.machine),
        {"until", 0, 0, G_OPTION_ARG_STRING, &arguments.until, "Stop this long after time 0",
         "SECONDS"},
        {"save-state", 0, 0, G_OPTION_ARG_FILENAME, &arguments.save_state,
         "Save the last state, for the commands' --state", "FILE"},
        {"runs", 0, 0, G_OPTION_ARG_FILENAME, &arguments.runs, "Write each run of a job as CSV",
         "FILE"},
        {"fail-starts", 0, 0, G_OPTION_ARG_STRING, &arguments.failing,
         "Make every start in this span fail", "FROM-UNTIL"},
        {"json", 0, 0, G_OPTION_ARG_NONE, &arguments.json, "Print JSON"},
        {}};
    char **operands = parse_options(command, argv, entries, nullptr, 1, 1);
    if (!arguments.config)
        usage_error("it needs --config FILE; an empty file gives the defaults");
    check_machine_choice(&arguments.machine);
    return simulate(&arguments, operands[0]);
}
