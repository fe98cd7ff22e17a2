/* SPDX-License-Identifier: GPL-2.0-or-later */

/* showq: the queue, in Maui's layout. */
#include <math.h>
#include <stdlib.h>

#include "tools/command.h"

struct listing {
    seconds_t now;
    json_object *cluster;
    const struct table *table;
    GPtrArray *active, *idle, *blocked;
};

#define COLUMN(name) table_column(listing->table, name)

static int compare_ends(const void *first, const void *second, void *column)
{
    double a = cell_number(*(row_t *const *)first, *(int *)column),
           b = cell_number(*(row_t *const *)second, *(int *)column);
    return (a > b) - (a < b);
}

static void print_section(const struct listing *listing, const char *heading, const GPtrArray *jobs)
{
    bool active = jobs == listing->active;
    int id = COLUMN("id"), user = COLUMN("user"), state = COLUMN("state"), procs = COLUMN("procs"),
        length = COLUMN(active ? "end" : "time_limit"),
        moment = COLUMN(active ? "start" : "submit");
    say_in(active                  ? COLOUR_GOOD
           : jobs == listing->idle ? COLOUR_HEADING
                                   : COLOUR_BAD,
           "%s\n", heading);
    say("JOBNAME            USERNAME      STATE  PROC %11s %20s\n\n",
        active ? "REMAINING" : "WCLIMIT", active ? "STARTTIME" : "QUEUETIME");
    POINTERS_FOREACH (jobs, row_t, job)
        say("%-18s %8s %10s %5s %11s  %s\n", cell_text(job, id), cell_text(job, user),
            cell_text(job, state), cell_text(job, procs),
            duration_text((seconds_t)cell_number(job, length) - (active ? listing->now : 0)).text,
            moment_text((seconds_t)cell_number(job, moment)).text);
}

static void print_activity(const struct listing *listing, const char *kind, const char *format)
{
    json_object *load = get_object(listing->cluster, kind);
    double dedicated = get_number(load, "dedicated"), up = get_number(load, "up");
    say(" %4.0f of %4.0f %s (%.2f%%)\n", dedicated, up, format, percent(dedicated, up));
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

static void print_running(const struct listing *listing)
{
    int id = COLUMN("id"), backfilled = COLUMN("backfilled"), state = COLUMN("state"),
        partition = COLUMN("partition"), start = COLUMN("start"), submit = COLUMN("submit"),
        limit = COLUMN("time_limit"), qos = COLUMN("qos"), user = COLUMN("user"),
        group = COLUMN("group"), host = COLUMN("first_host"), procs = COLUMN("procs"),
        end = COLUMN("end");
    say_in(COLOUR_HEADING,
           "           JobName  S Par  Effic  XFactor  Q      User    Group    MHost Procs   "
           "Remaining            StartTime\n\n");
    POINTERS_FOREACH (listing->active, row_t, job)
        say("%18s%c %.1s %3s %6s %8.1f %2s %9s %8s %8s %5s %11s  %s\n", cell_text(job, id),
            cell_number(job, backfilled) ? '+' : ' ', cell_text(job, state),
            cell_text(job, partition), "------",
            1
                + (cell_number(job, start) - cell_number(job, submit))
                      / MAX(cell_number(job, limit), 1),
            cell_text(job, qos), cell_text(job, user), cell_text(job, group), cell_text(job, host),
            cell_text(job, procs),
            duration_text((seconds_t)cell_number(job, end) - listing->now).text,
            moment_text((seconds_t)cell_number(job, start)).text);
    say("\n%3u Jobs   ", listing->active->len);
    print_activity(listing, "procs", "Processors Active");
}

static void print_idle(const struct listing *listing)
{
    int id = COLUMN("id"), reserved = COLUMN("reserved"), priority = COLUMN("priority"),
        since = COLUMN("queued_since"), limit = COLUMN("time_limit"), qos = COLUMN("qos"),
        user = COLUMN("user"), group = COLUMN("group"), procs = COLUMN("procs"),
        class_name = COLUMN("class");
    double backlog = 0;
    say_in(COLOUR_HEADING,
           "           JobName    Priority  XFactor  Q      User    Group  Procs     WCLimit     "
           "Class      SystemQueueTime\n\n");
    POINTERS_FOREACH (listing->idle, row_t, job) {
        double seconds = cell_number(job, limit);
        say("%18s%c %10.0f %8.1f %2s %9s %8s %6s %11s %9s  %s\n", cell_text(job, id),
            cell_number(job, reserved) ? '*' : ' ', floor(cell_number(job, priority)),
            1 + ((double)listing->now - cell_number(job, since)) / MAX(seconds, 1),
            strcmp(cell_text(job, qos), DEFAULT_NAME) ? cell_text(job, qos) : "-",
            cell_text(job, user), cell_text(job, group), cell_text(job, procs),
            duration_text((seconds_t)seconds).text, cell_text(job, class_name),
            moment_text((seconds_t)cell_number(job, since)).text);
        backlog += cell_number(job, procs) * seconds / HOUR;
    }
    say("\nJobs: %u  Total Backlog:  %.2f ProcHours  (%.2f Hours)\n", listing->idle->len, backlog,
        backlog / MAX(get_number(get_object(listing->cluster, "procs"), "up"), 1));
}

static void print_blocked(const struct listing *listing)
{
    int id = COLUMN("id"), user = COLUMN("user"), reason = COLUMN("reason.text");
    say_in(COLOUR_HEADING, "           JobName      User               Reason\n\n");
    POINTERS_FOREACH (listing->blocked, row_t, job)
        say("%18s %9s %s\n", cell_text(job, id), cell_text(job, user), cell_text(job, reason));
}

static const struct view {
    const char *section, *columns;
    void (*print)(const struct listing *listing);
} views[] = {
    {nullptr, "state,procs,time_limit,submit,start,end", print_all},
    {"active", "backfilled,state,start,end,submit,time_limit,qos,group,first_host,procs",
     print_running},
    {"idle", "reserved,priority,queued_since,time_limit,qos,group,procs,class", print_idle},
    {"blocked", "reason.text", print_blocked},
};

COMMAND(showq)
{
    struct reading_options reading = {};
    gboolean running = false, idle = false, blocked = false, verbose = false;
    g_autofree char *user = nullptr, *partition = nullptr;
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
        {}};
    parse_options(command, argv, entries, &reading, 0, 0);
    if (running + idle + blocked > 1)
        usage_error("give only one of -r, -i and -b");
    const struct view *view = &views[running + 2 * idle + 3 * blocked];
    json_object *request = request_show(SECTION_JOBS, nullptr);
    if (!reading.json)
        put_own_text(request, "columns",
                     g_strconcat(view->columns, ",user,section",
                                 partition || running ? ",partition" : "", nullptr));
    g_autoptr(GError) error = nullptr;
    g_autoptr(table_t) table = nullptr;
    g_autoptr(json_object) report = fetch(&reading, request, &table, &error);
    if (!report)
        return report_error(error);
    table_keep(table, "user", user, true);
    table_keep(table, "partition", partition, true);
    table_keep(table, "section", view->section, true);
    if (reading.json)
        return print_json_with_jobs(report, table);
    g_autoptr(GPtrArray) active_jobs = g_ptr_array_new(), idle_jobs = g_ptr_array_new(),
                         blocked_jobs = g_ptr_array_new();
    int section = table_column(table, "section"), end = table_column(table, "end");
    POINTERS_FOREACH (table->rows, row_t, job)
        g_ptr_array_add(*cell_text(job, section) == 'a'   ? active_jobs
                        : *cell_text(job, section) == 'i' ? idle_jobs
                                                          : blocked_jobs,
                        job);
    g_ptr_array_sort_with_data(active_jobs, compare_ends, &end);
    view->print(&(struct listing){report_now(&reading, report), get_object(report, "cluster"),
                                  table, active_jobs, idle_jobs, blocked_jobs});
    return EXIT_SUCCESS;
}
