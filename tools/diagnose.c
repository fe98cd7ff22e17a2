/* SPDX-License-Identifier: GPL-2.0-or-later */

/* diagnose: priorities, partitions, fairshare and blocked jobs, in Maui's layout. */
#include <math.h>
#include <stdlib.h>

#include "tools/command.h"

/* Five characters, as in Maui, but never cut short. */
static void append_value(GString *line, double value)
{
    g_string_append_printf(line, fabs(value) < 999.95 && value > -99.95 ? "%5.1f" : "%5.0f",
                           value + 0.0);
}

enum row { ROW_HEADINGS, ROW_WEIGHTS, ROW_JOB };

static double sum_of_sizes(json_object *components)
{
    double sum = 0;
    MEMBERS_FOREACH (components, name)
        sum += fabs(get_number(get_object(components, name), "value"));
    return sum;
}

/* A component's cell is its percent of the job's priority; a factor's is what it adds to that. */
static char *priority_cells(json_object *weights, enum row row, json_object *components)
{
    GString *line = g_string_new(NULL);
    double whole = MAX(sum_of_sizes(components), 1e-9);
    MEMBERS_FOREACH (weights, name) {
        json_object *weight = get_object(weights, name), *own = get_object(components, name);
        const char *separator = "(";
        if (row == ROW_JOB)
            g_string_append_printf(line, " %5.1f", 100 * fabs(get_number(own, "value")) / whole);
        else
            g_string_append_printf(line, " %5s",
                                   row == ROW_HEADINGS ? name : text_or(weight, "weight", "-"));
        MEMBERS_FOREACH (get_object(weight, "factors"), factor) {
            g_string_append(line, separator);
            if (row == ROW_JOB)
                append_value(line, get_number(get_object(own, "factors"), factor));
            else
                g_string_append_printf(line, "%5s",
                                       row == ROW_HEADINGS
                                           ? factor
                                           : text_or(get_object(weight, "factors"), factor, "-"));
            separator = ":";
        }
        g_string_append_c(line, ')');
    }
    return g_string_free(line, false);
}

/* Each part's share of all priority, in the form of one job's components. */
static json_object *contributions(json_object *report)
{
    json_object *shares = json_object_new_object();
    double whole = 1e-9;
    JSON_FOREACH (get_object(report, "jobs"), job)
        whole += sum_of_sizes(get_object(job, "components"));
    json_object *weights = get_object(report, "weights");
    MEMBERS_FOREACH (weights, name) {
        json_object *share = put_object(shares, name, json_object_new_object()),
                    *factors = put_object(share, "factors", json_object_new_object());
        double sum = 0;
        JSON_FOREACH (get_object(report, "jobs"), job)
            sum += fabs(get_number(get_object(get_object(job, "components"), name), "value"));
        put_number(share, "value", sum);
        MEMBERS_FOREACH (get_object(get_object(weights, name), "factors"), factor) {
            sum = 0;
            JSON_FOREACH (get_object(report, "jobs"), job)
                sum += fabs(get_number(
                    get_object(get_object(get_object(job, "components"), name), "factors"),
                    factor));
            put_number(factors, factor, 100 * sum / whole);
        }
    }
    return shares;
}

static void print_priorities(json_object *report)
{
    json_object *weights = get_object(report, "weights"), *jobs = get_object(report, "jobs");
    g_autofree char *headings = priority_cells(weights, ROW_HEADINGS, NULL),
                    *weight_cells = priority_cells(weights, ROW_WEIGHTS, NULL);
    say("diagnosing job priority information (partition: ALL)\n\n");
    say("%-20s %11s %s\n", "Job", "PRIORITY*", headings);
    say("%20s %10s  %s\n\n", "Weights", "--------", weight_cells);
    bool has_tiers = false;
    JSON_FOREACH (jobs, job) {
        g_autofree char *cells = priority_cells(weights, ROW_JOB, get_object(job, "components"));
        say("%-20s %10.0f%c %s\n", text_or(job, "id", ""), floor(get_number(job, "priority")),
            get_flag(job, "fixed_priority") ? '*' : ' ', cells);
        has_tiers |=
            get_integer(job, "tier") != get_integer(json_object_array_get_idx(jobs, 0), "tier");
    }
    g_autoptr(json_object) shares = contributions(report);
    g_autofree char *share_cells = priority_cells(weights, ROW_JOB, shares);
    say("\n%-20s %10s  %s\n\n", "Percent Contribution", "--------", share_cells);
    say("* indicates system prio set on job\n");
    if (has_tiers)
        say("Jobs in a Slurm reservation, with NTR, or in a higher PriorityTier go first, whatever "
            "their priority.\n");
}

static int compare_priorities(const void *first, const void *second)
{
    double a = get_number(*(json_object *const *)first, "priority"),
           b = get_number(*(json_object *const *)second, "priority");
    return (a < b) - (a > b);
}

static void print_load(json_object *report, const char *kind, const char *heading)
{
    say("%s----------------------------------------------------------------------------\n",
        heading);
    JSON_FOREACH (get_object(report, "partitions"), partition) {
        json_object *load = get_object(partition, kind);
        double configured = get_number(load, "configured"), up = get_number(load, "up"),
               dedicated = get_number(load, "dedicated");
        say("%-12s %10.0f %10.0f %6.2f%% %10.0f %6.2f%%\n", text_or(partition, "name", ""),
            configured, up, 100 * up / MAX(configured, 1), dedicated, 100 * dedicated / MAX(up, 1));
    }
}

static void print_partitions(json_object *report)
{
    say("Displaying Partition Status\n\n");
    say("%-20s %8s\n\n", "Name", "Procs");
    JSON_FOREACH (get_object(report, "partitions"), partition)
        say("%-20s %8.0f\n", text_or(partition, "name", ""),
            get_number(get_object(partition, "procs"), "configured"));
    say("\nPartition    Configured         Up     U/C  Dedicated     D/U\n\n");
    print_load(report, "nodes", "NODE");
    print_load(report, "procs", "PROC");
    JSON_FOREACH (get_object(report, "partitions"), partition) {
        say("\nPartition %s\n", text_or(partition, "name", ""));
        JSON_FOREACH (get_object(partition, "lines"), line)
            say("  nodes %-24s %s\n", text_or(line, "hosts", ""),
                text_or(line, "source", "no line puts them elsewhere"));
        JSON_FOREACH (get_object(partition, "classes"), job_class)
            say("  class %-24s %s\n", text_or(job_class, "name", ""),
                text_or(job_class, "source", "no line confines it"));
    }
}

static void print_usage_row(json_object *credential, json_object *total, int windows)
{
    g_autoptr(GString) cells = g_string_new(NULL);
    for (int window = 0; window < windows; window++) {
        double own = json_object_get_double(
            json_object_array_get_idx(get_object(credential, "windows"), window));
        double all = json_object_get_double(json_object_array_get_idx(total, window));
        g_string_append_printf(cells, own > 0 && all > 0 ? " %7.2f" : " -------", 100 * own / all);
    }
    say("%-14s %7.2f %7s%s%s%s\n", text_or(credential, "name", ""),
        get_number(credential, "percent"), text_or(credential, "target", "-------"), cells->str,
        get_text(credential, "cap") ? "  cap " : "", text_or(credential, "cap", ""));
}

static void print_usage(json_object *fairshare)
{
    static const char *const headings[SCOPE_SYSTEM] = {"USER", "GROUP", "ACCT", "CLASS", "QOS"};
    json_object *credentials = get_object(fairshare, "credentials");
    json_object *total = array_length(credentials)
                             ? get_object(json_object_array_get_idx(credentials, 0), "windows")
                             : NULL;
    int windows = (int)array_length(total);
    while (windows > 1
           && json_object_get_double(json_object_array_get_idx(total, windows - 1)) == 0)
        windows--;
    printf("FSInterval        %%     Target");
    for (int window = 0; window < windows; window++)
        printf(" %7d", window);
    printf("\nFSWeight       ------- -------");
    for (int window = 0; window < windows; window++)
        printf(" %7.4f", pow(get_number(fairshare, "decay"), window));
    printf("\nTotalUsage      100.00 -------");
    for (int window = 0; window < windows; window++)
        printf(" %7.1f", json_object_get_double(json_object_array_get_idx(total, window)) / HOUR);
    putchar('\n');
    for (enum scope scope = 0; scope < SCOPE_SYSTEM; scope++) {
        int rows = 0;
        JSON_FOREACH (credentials, credential) {
            if (strcmp(text_or(credential, "type", ""), scope_noun(scope)) != 0
                || array_length(get_object(credential, "windows")) < (size_t)windows)
                continue;
            if (!rows++)
                printf("\n%s\n-------------\n", headings[scope]);
            print_usage_row(credential, total, windows);
        }
    }
}

static void print_fairshare(json_object *report)
{
    json_object *fairshare = get_object(report, "fairshare");
    say("FairShare Information\n\n");
    if (!get_object(fairshare, "credentials")) {
        say("FS Policy: NONE; a line such as FSPOLICY DEDICATEDPS turns fairshare on\n");
        return;
    }
    say("Depth: %.0f intervals   Interval Length: %s   Decay Rate: %.2f\n\n",
        get_number(fairshare, "depth"), duration_text(get_integer(fairshare, "interval")).text,
        get_number(fairshare, "decay"));
    say("FS Policy: %s\n\n", text_or(fairshare, "policy", ""));
    print_usage(fairshare);
    if (array_length(get_object(fairshare, "tree")))
        printf("\nFSTREE         Parent          Shares  Target       %%  Factor\n-------------\n");
    JSON_FOREACH (get_object(fairshare, "tree"), branch)
        say("%-14s %-14s %7g %7.2f %7.2f %7.2f\n", text_or(branch, "name", ""),
            text_or(branch, "parent", "-"), get_number(branch, "shares"),
            get_number(branch, "target"), get_number(branch, "percent"),
            get_number(branch, "factor"));
}

static void print_blocked(json_object *report)
{
    say("Diagnosing blocked jobs (policylevel SOFT  partition ALL)\n\n");
    JSON_FOREACH (get_object(report, "jobs"), job)
        say("job %s is blocked: %s\n", text_or(job, "id", ""),
            text_or(get_object(job, "reason"), "text", ""));
}

static void keep_listed_jobs(json_object *report, char **ids)
{
    g_autoptr(GPtrArray) kept = g_ptr_array_new();
    JSON_FOREACH (get_object(report, "jobs"), job) {
        bool is_listed = !*ids;
        for (char **id = ids; *id; id++)
            is_listed |= id_names_job(*id, text_or(job, "id", ""));
        if (is_listed)
            g_ptr_array_add(kept, json_object_get(job));
    }
    g_ptr_array_sort(kept, compare_priorities); /* stable, so ties keep the queue's order */
    json_object *jobs = json_object_new_array();
    POINTERS_FOREACH (kept, json_object, job)
        json_object_array_add(jobs, job);
    json_object_object_add(report, "jobs", jobs);
}

COMMAND(diagnose)
{
    struct reading_options reading = {0};
    gboolean priority = false, partitions = false, fairshare = false, blocked = false,
             quotas = false, licences = false, rehearsal = false, verbose = false;
    const GOptionEntry entries[] = {
        {"priority", 'p', 0, G_OPTION_ARG_NONE, &priority,
         "Each waiting job's priority, split into its parts"},
        {"partitions", 't', 0, G_OPTION_ARG_NONE, &partitions,
         "Each partition's nodes and classes, and the lines that put them there"},
        {"fairshare", 'f', 0, G_OPTION_ARG_NONE, &fairshare, "Usage against targets"},
        {"blocked", 'q', 0, G_OPTION_ARG_NONE, &blocked, "Why each blocked job is blocked"},
        {"quotas", 0, 0, G_OPTION_ARG_NONE, &quotas,
         "Each quota group's guarantee, use and demand"},
        {"licenses", 0, 0, G_OPTION_ARG_NONE, &licences,
         "Each licence: issued, ours, outside and free"},
        {"test", 0, 0, G_OPTION_ARG_NONE, &rehearsal,
         "In TEST mode, what Lanai would have done beside what Slurm did"},
        {"verbose", 'v', G_OPTION_FLAG_HIDDEN, G_OPTION_ARG_NONE, &verbose},
        {0}};
    char **ids = parse_options(command, argv, entries, &reading, 0, INT_MAX);
    if (priority + partitions + fairshare + blocked + quotas + licences + rehearsal != 1)
        usage_error("give one of -p, -t, -f, -q, --quotas, --licenses and --test");
    if (*ids && !priority && !blocked)
        usage_error("did not expect '%s'", *ids);
    g_autoptr(GError) error = NULL;
    unsigned sections = priority     ? SECTION_JOBS | SECTION_FACTORS
                        : partitions ? SECTION_PARTITIONS
                        : fairshare  ? SECTION_FAIRSHARE
                        : quotas     ? SECTION_QUOTAS
                        : licences   ? SECTION_LICENCES
                        : rehearsal  ? SECTION_REHEARSAL
                                     : SECTION_JOBS;
    g_autoptr(json_object) report = fetch_report(&reading, sections, NULL, &error);
    if (!report)
        return report_error(error);
    if (rehearsal && !get_object(report, "test"))
        return complain("Lanai is not in TEST mode; it is with JobSubmitPlugins=lanai beside "
                        "sched/backfill");
    if (sections & SECTION_JOBS) {
        keep_jobs(report, "section", blocked ? "blocked" : "active", blocked);
        keep_jobs(report, "state", priority ? "Hold" : NULL, false);
        keep_listed_jobs(report, ids);
    }
    if (*ids && !array_length(get_object(report, "jobs")))
        return complain("job %s is not among those; checkjob %s shows its state", *ids, *ids);
    if (reading.json)
        return print_json(report);
    (priority     ? print_priorities
     : partitions ? print_partitions
     : fairshare  ? print_fairshare
     : quotas     ? print_quotas
     : licences   ? print_licences
     : rehearsal  ? print_rehearsal
                  : print_blocked)(report);
    return EXIT_SUCCESS;
}
