/* SPDX-License-Identifier: GPL-2.0-or-later */

/* lanai metrics: the scheduler's state in Prometheus's text format. */
#include <stdlib.h>

#include "model/text.h"
#include "tools/command.h"

/* Adds to the sample that has these labels, which are names and values up to a null. */
static void G_GNUC_NULL_TERMINATED add(json_object *families, const char *name, const char *help,
                                       double value, ...)
{
    if (!get_object(families, name)) {
        json_object *family = put_object(families, name, json_object_new_object());
        put_text(family, "help", help);
        put_object(family, "samples", json_object_new_object());
    }
    g_autoptr(GString) labels = g_string_new(nullptr);
    va_list arguments;
    va_start(arguments, value);
    for (const char *label; (label = va_arg(arguments, const char *));) {
        g_autofree char *printable = text_printable(va_arg(arguments, const char *));
        g_autoptr(GString) quoted = g_string_new(printable);
        g_string_replace(quoted, "\\", "\\\\", 0);
        g_string_replace(quoted, "\"", "\\\"", 0);
        g_string_append_printf(labels, "%c%s=\"%s\"", labels->len ? ',' : '{', label, quoted->str);
    }
    va_end(arguments);
    g_string_append(labels, labels->len ? "}" : "");
    json_object *samples = get_object(get_object(families, name), "samples");
    json_object_object_add(samples, labels->str,
                           json_number(get_number(samples, labels->str) + value));
}

static void add_jobs(json_object *families, const struct table *table, seconds_t now)
{
    int section = table_column(table, "section"), class_name = table_column(table, "class"),
        procs = table_column(table, "procs"), reason = table_column(table, "reason.code"),
        since = table_column(table, "queued_since");
    double longest = 0;
    /* Most jobs are like the one before, so a run of them is added at once. */
    row_t **rows = (row_t **)table->rows->pdata;
    for (guint first = 0, end = 0; first < table->rows->len; first = end) {
        const char *state = cell_text(rows[first], section),
                   *name = cell_text(rows[first], class_name),
                   *code = cell_text(rows[first], reason);
        double sum = 0;
        for (; end < table->rows->len && g_str_equal(cell_text(rows[end], section), state)
               && g_str_equal(cell_text(rows[end], class_name), name)
               && g_str_equal(cell_text(rows[end], reason), code);
             end++) {
            sum += cell_number(rows[end], procs);
            if (g_str_equal(state, "idle"))
                longest = MAX(longest, (double)now - cell_number(rows[end], since));
        }
        add(families, "lanai_jobs", "Jobs that are active, idle or blocked.", end - first, "state",
            state, "class", name, nullptr);
        add(families, "lanai_job_processors", "Processors that those jobs have or ask for.", sum,
            "state", state, "class", name, nullptr);
        if (*code)
            add(families, "lanai_waiting_jobs", "Waiting jobs, by their reason.", end - first,
                "reason", code, nullptr);
    }
    add(families, "lanai_longest_wait_seconds", "Queue time of the oldest idle job.", longest,
        nullptr);
}

static void add_partitions(json_object *families, json_object *report)
{
    JSON_FOREACH (get_object(report, "partitions"), partition)
        MEMBERS_FOREACH (get_object(partition, "procs"), state) {
            const char *name = text_or(partition, "name", "");
            add(families, "lanai_processors", "Processors that are configured, up or dedicated.",
                get_number(get_object(partition, "procs"), state), "partition", name, "state",
                state, nullptr);
            add(families, "lanai_nodes", "Nodes that are configured, up or dedicated.",
                get_number(get_object(partition, "nodes"), state), "partition", name, "state",
                state, nullptr);
        }
}

static void add_shares(json_object *families, json_object *report)
{
    static const char *const quota_figures[] = {"guarantee", "share", "use", "waiting"},
                             *const licence_figures[] = {"issued", "ours", "outside", "free"};
    JSON_FOREACH (get_object(get_object(report, "fairshare"), "credentials"), each) {
        const char *type = text_or(each, "type", ""), *name = text_or(each, "name", "");
        if (g_str_equal(type, "system"))
            continue;
        add(families, "lanai_fairshare_usage_ratio", "A credential's part of all decayed usage.",
            get_number(each, "percent") / 100, "type", type, "name", name, nullptr);
        if (get_text(each, "target"))
            add(families, "lanai_fairshare_target_ratio", "Its FSTARGET.",
                g_ascii_strtod(get_text(each, "target"), nullptr) / 100, "type", type, "name", name,
                nullptr);
    }
    JSON_FOREACH (get_object(report, "quotas"), tree)
        JSON_FOREACH (get_object(tree, "groups"), group)
            for (size_t i = 0; get_text(group, "configured") && i < G_N_ELEMENTS(quota_figures);
                 i++)
                add(families, "lanai_quota", "A quota group's guarantee, share, use and demand.",
                    get_number(group, quota_figures[i]), "resource", text_or(tree, "resource", ""),
                    "group", text_or(group, "name", ""), "figure", quota_figures[i], nullptr);
    JSON_FOREACH (get_object(report, "licenses"), licence)
        for (size_t i = 0; i < G_N_ELEMENTS(licence_figures); i++)
            add(families, "lanai_licenses", "Licences that are issued, ours, outside or free.",
                get_number(licence, licence_figures[i]), "name", text_or(licence, "name", ""),
                "state", licence_figures[i], nullptr);
}

static void add_scheduler(json_object *families, json_object *report)
{
    static const char *const counters[][4] = {
        {"lanai_steps_total", "Scheduling steps.", "scheduler", "steps"},
        {"lanai_step_seconds_total", "Time spent in them.", "scheduler", "step_seconds"},
        {"lanai_lock_seconds_total", "Time for which it held Slurm's locks.", "scheduler",
         "lock_seconds"},
        {"lanai_plans_total", "Whole plans made in the background.", "scheduler", "plans"},
        {"lanai_plan_seconds_total", "Time spent on them.", "scheduler", "plan_seconds"},
        {"lanai_evictions_total", "Jobs that were evicted.", "statistics", "evictions"},
        {"lanai_dedicated_processor_seconds_total", "Processor time given to jobs.", "statistics",
         "dedicated_work"},
        {"lanai_up_processor_seconds_total", "Processor time that was to be had.", "statistics",
         "up_work"}};
    for (size_t i = 0; i < G_N_ELEMENTS(counters); i++)
        add(families, counters[i][0], counters[i][1],
            get_number(get_object(report, counters[i][2]), counters[i][3]), nullptr);
    JSON_FOREACH (get_object(get_object(report, "statistics"), "completed"), totals)
        if (g_str_equal(text_or(totals, "type", ""), "class")) {
            add(families, "lanai_ended_jobs_total", "Jobs that have run and ended.",
                get_number(totals, "jobs"), "class", text_or(totals, "name", ""), nullptr);
            add(families, "lanai_wait_seconds_total", "Time for which those jobs waited.",
                get_number(totals, "wait"), "class", text_or(totals, "name", ""), nullptr);
        }
    add(families, "lanai_policy_problem", "1 if the policy file or the saved state cannot be read.",
        get_text(report, "policy_problem") != nullptr, nullptr);
    add(families, "lanai_paused", "1 if an admin has paused scheduling.",
        get_text(report, "paused_by") != nullptr, nullptr);
}

COMMAND(metrics)
{
    struct reading_options reading = {};
    parse_options(command, argv, nullptr, &reading, 0, 0);
    json_object *request =
        request_show(SECTION_JOBS | SECTION_PARTITIONS | SECTION_FAIRSHARE | SECTION_QUOTAS
                         | SECTION_LICENCES | SECTION_STATISTICS,
                     nullptr);
    put_text(request, "columns", "section,class,procs,reason.code,queued_since");
    g_autoptr(GError) error = nullptr;
    g_autoptr(table_t) table = nullptr;
    g_autoptr(json_object) report = fetch(&reading, request, &table, &error),
                           families = json_object_new_object();
    if (!report)
        return report_error(error);
    add_jobs(families, table, report_now(&reading, report));
    add_partitions(families, report);
    add_shares(families, report);
    add_scheduler(families, report);
    if (reading.json)
        return print_json(families);
    MEMBERS_FOREACH (families, name) {
        json_object *family = get_object(families, name), *samples = get_object(family, "samples");
        printf("# HELP %s %s\n# TYPE %s %s\n", name, get_text(family, "help"), name,
               g_str_has_suffix(name, "_total") ? "counter" : "gauge");
        MEMBERS_FOREACH (samples, labels)
            printf("%s%s %s\n", name, labels, text_or(samples, labels, "NaN"));
    }
    return EXIT_SUCCESS;
}
