/* SPDX-License-Identifier: GPL-2.0-or-later */

/* diagnose: which view is wanted, and those that list jobs. */
#include <stdlib.h>

#include "tools/diagnose.h"

bool has_every_job(const struct table *table, char **ids)
{
    int column = table_column(table, "id");
    for (; *ids; ids++) {
        bool is_listed = false;
        POINTERS_FOREACH (table->rows, row_t, job)
            is_listed |= id_names_job(*ids, cell_text(job, column));
        if (!is_listed)
            return !complain("job %s is not among those; checkjob %s shows its state", *ids, *ids);
    }
    return true;
}

static void print_blocked(const struct table *table, seconds_t)
{
    int id = table_column(table, "id"), reason = table_column(table, "reason.text");
    say("Diagnosing blocked jobs (policylevel SOFT  partition ALL)\n\n");
    POINTERS_FOREACH (table->rows, row_t, job)
        say("job %s is blocked: %s\n", cell_text(job, id), cell_text(job, reason));
}

static void print_jobs(const struct table *table, seconds_t now)
{
    enum {
        ID,
        STATE,
        SECTION,
        PARTITION,
        PROCS,
        QOS,
        LIMIT,
        RESERVED,
        USER,
        GROUP,
        ACCOUNT,
        SUBMIT,
        START,
        MEMORY,
        CLASS,
        FEATURES,
        N_NAMES
    };
    static const char *const names[N_NAMES] = {
        "id",   "state", "section", "partition", "procs", "qos",    "time_limit", "reserved",
        "user", "group", "account", "submit",    "start", "memory", "class",      "features"};
    int columns[N_NAMES], active = 0;
    for (int i = 0; i < N_NAMES; i++)
        columns[i] = table_column(table, names[i]);
    say_in(
        COLOUR_HEADING,
        "Name                  State Par Proc QOS     WCLimit R  Min     User    Group  Account  "
        "QueuedTime  Network  Opsys   Arch    Mem   Disk  Procs       Class Features\n\n");
    POINTERS_FOREACH (table->rows, row_t, job) {
#define TEXT(name, otherwise) \
    (*cell_text(job, columns[name]) ? cell_text(job, columns[name]) : (otherwise))
#define NUMBER(name) cell_number(job, columns[name])
        bool is_active = g_str_equal(TEXT(SECTION, ""), "active");
        g_autofree char *memory = g_strdup_printf(">=%.0f", NUMBER(MEMORY) / MAX(NUMBER(PROCS), 1)),
                        *class_name = g_strdup_printf("[%s:1]", TEXT(CLASS, "")),
                        *features = g_strdup_printf("[%s]", TEXT(FEATURES, "NONE"));
        active += is_active;
        say("%-18s %8s %3s %4s %3s %11s %d %4s %8s %8s %8s %11s   [NONE] [NONE] [NONE] %6s    >=0 "
            "   NC0 %11s %s\n",
            TEXT(ID, ""), TEXT(STATE, ""), is_active ? short_default(TEXT(PARTITION, "-")) : "ALL",
            TEXT(PROCS, ""), short_default(TEXT(QOS, "-")),
            duration_text((seconds_t)NUMBER(LIMIT)).text, is_active || NUMBER(RESERVED),
            TEXT(PROCS, ""), TEXT(USER, "-"), TEXT(GROUP, "-"), TEXT(ACCOUNT, "-"),
            duration_text((is_active ? (seconds_t)NUMBER(START) : now) - (seconds_t)NUMBER(SUBMIT))
                .text,
            memory, class_name, features);
    }
    say("\n\nTotal Jobs: %u  Active Jobs: %d\n", table->rows->len, active);
}

static int list_jobs(const struct reading_options *reading, char **ids, const char *section,
                     void (*print)(const struct table *table, seconds_t now))
{
    g_autoptr(GError) error = nullptr;
    g_autoptr(table_t) table = nullptr;
    g_autoptr(json_object) report = fetch(reading, request_show(SECTION_JOBS, ids), &table, &error);
    if (!report)
        return report_error(error);
    table_keep(table, "section", section, true);
    if (!has_every_job(table, ids))
        return EXIT_FAILURE;
    if (reading->json)
        return print_json_with_jobs(report, table);
    print(table, report_now(reading, report));
    return EXIT_SUCCESS;
}

static int diagnose_jobs(const struct reading_options *reading, char **ids)
{
    return list_jobs(reading, ids, nullptr, print_jobs);
}

static int diagnose_blocked(const struct reading_options *reading, char **ids)
{
    return list_jobs(reading, ids, "blocked", print_blocked);
}

static const struct view {
    const char *name;
    char letter;
    const char *help;
    unsigned sections;
    void (*print)(json_object *report);
    const char *array, *type; /* whose elements an operand names */
    int (*run)(const struct reading_options *reading, char **ids);
} views[] = {
    {"priority", 'p', "Each waiting job's priority, in its parts; of two jobs, why one is ahead",
     .run = diagnose_priorities},
    {"blocked", 'q', "Why each blocked job is blocked", .run = diagnose_blocked},
    {"jobs", 'j', "Every job, a line each", .run = diagnose_jobs},
    {"fairshare", 'f', "Usage against targets", SECTION_FAIRSHARE, print_fairshare},
    {"nodes", 'n', "Every node, a line each", SECTION_NODES, print_node_table, "nodes"},
    {"reservations", 'r', "Reservations, with their access lists",
     SECTION_JOBS | SECTION_RESERVATIONS, print_reservation_details, "reservations"},
    {"standing", 's', "Standing reservations, and their periods",
     SECTION_SETTINGS | SECTION_RESERVATIONS, print_standing_reservations, "reservations"},
    {"partitions", 't', "Each partition's nodes and classes, and the lines that put them there",
     SECTION_PARTITIONS, print_partitions, "partitions"},
    {"users", 'u', "Each user's priority, rights and limits", SECTION_CREDENTIALS,
     print_credentials, "credentials", "user"},
    {"groups", 'g', "The same for groups", SECTION_CREDENTIALS, print_credentials, "credentials",
     "group"},
    {"accounts", 'a', "The same for accounts", SECTION_CREDENTIALS, print_credentials,
     "credentials", "account"},
    {"classes", 'c', "The same for classes", SECTION_CREDENTIALS, print_classes, "credentials",
     "class"},
    {"qos", 'Q', "The same for each QOS", SECTION_CREDENTIALS, print_qos, "credentials", "qos"},
    {"scheduler", 'S', "The scheduler itself", SECTION_SETTINGS, print_scheduler},
    {"quotas", 0, "Each quota group's guarantee, use and demand", SECTION_QUOTAS, print_quotas},
    {"licenses", 0, "Each licence: issued, ours, outside and free", SECTION_LICENCES,
     print_licences},
    {"test", 0, "In TEST mode, what Lanai would have done beside what Slurm did", SECTION_REHEARSAL,
     print_rehearsal},
};

/* Returns whether anything has the name. */
static bool narrow(json_object *report, const struct view *view, const char *name)
{
    if (view->type) {
        put_text(report, "type", view->type);
        put_object(report, "others", json_object_get(get_object(report, view->array)));
        keep_elements(report, view->array, "type", view->type, true);
    }
    if (view->letter == 'r')
        return select_reservations(report, name) || !name;
    if (view->letter == 's' && name) {
        json_object *records =
            keep_elements(get_object(report, "settings"), "records", "name", name, true);
        keep_elements(report, view->array, "name", name, true);
        return array_length(records);
    }
    return !name || array_length(keep_elements(report, view->array, "name", name, true));
}

static int show(const struct view *view, const struct reading_options *reading, char **names)
{
    if (*names && (!view->array || names[1]))
        usage_error("did not expect '%s'", names[view->array != nullptr]);
    g_autoptr(GError) error = nullptr;
    g_autoptr(json_object) report = fetch_report(reading, view->sections, nullptr, &error);
    if (!report)
        return report_error(error);
    if (view->sections == SECTION_REHEARSAL && !get_object(report, "test"))
        return complain("Lanai is not in TEST mode; it is with JobSubmitPlugins=lanai beside "
                        "sched/backfill");
    if (!narrow(report, view, g_strcmp0(*names, "ALL") ? *names : nullptr))
        return complain("cannot locate '%s'; diagnose -%c alone lists them", *names, view->letter);
    if (reading->json) {
        json_object_object_del(report, "others");
        return print_json(report);
    }
    put_integer(report, "now", report_now(reading, report));
    view->print(report);
    return EXIT_SUCCESS;
}

COMMAND(diagnose)
{
    struct reading_options reading = {};
    gboolean chosen[G_N_ELEMENTS(views)] = {}, verbose = false;
    g_autofree char *level = nullptr;
    GOptionEntry entries[G_N_ELEMENTS(views) + 3] = {
        {"verbose", 'v', G_OPTION_FLAG_HIDDEN, G_OPTION_ARG_NONE, &verbose},
        {"level", 'l', G_OPTION_FLAG_HIDDEN, G_OPTION_ARG_STRING, &level}};
    for (size_t i = 0; i < G_N_ELEMENTS(views); i++)
        entries[i + 2] = (GOptionEntry){views[i].name,     views[i].letter, 0,
                                        G_OPTION_ARG_NONE, &chosen[i],      views[i].help};
    char **names = parse_options(command, argv, entries, &reading, 0, INT_MAX);
    const struct view *view = nullptr;
    int count = 0;
    for (size_t i = 0; i < G_N_ELEMENTS(views); i++) {
        view = chosen[i] ? &views[i] : view;
        count += chosen[i];
    }
    if (!view || count != 1)
        usage_error("give one of -p, -q, -j, -f, -n, -r, -s, -t, -u, -g, -a, -c, -Q, -S, --quotas, "
                    "--licenses and --test");
    for (char **id = names; view->run && *id; id++)
        job_id_from(*id);
    return view->run ? view->run(&reading, names) : show(view, &reading, names);
}
