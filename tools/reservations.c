/* SPDX-License-Identifier: GPL-2.0-or-later */

/* setres, releaseres and mrsvctl. */
#include <stdlib.h>
#include <time.h>

#include "model/text.h"
#include "tools/command.h"
#include "tools/places.h"

static void append_attribute(GString *attributes, const char *name, const char *value)
{
    if (value && strpbrk(value, "\"\n"))
        usage_error("'%s' has a quote or a line end in it", value);
    if (value)
        g_string_append_printf(attributes, " %s=\"%s\"", name, value);
}

enum {
    USERS,
    GROUPS,
    ACCOUNTS,
    CLASSES,
    QOS,
    FEATURES,
    PARTITION,
    RESOURCES,
    FLAGS,
    JOB_SETS,
    OWNER,
    HOSTS,
    TASKS,
    N_ATTRIBUTES
};

static struct {
    gboolean json;
    char *name, *start, *end, *duration, *profile;
    char *values[N_ATTRIBUTES];
} given;

static bool is_on_any(json_object *job, GHashTable *hosts)
{
    g_auto(place_t) place = place_of(job);
    for (char **host = place.hosts; *host; host++)
        if (g_hash_table_contains(hosts, *host))
            return true;
    return false;
}

/* A reservation evicts nothing, which one who plans maintenance needs to hear. */
static void warn_of_running_jobs(json_object *reservation)
{
    enum { MOST_NAMED = 10 };
    g_auto(place_t) place = place_of(reservation);
    g_autoptr(GHashTable) hosts = g_hash_table_new(g_str_hash, g_str_equal);
    for (char **host = place.hosts; *host; host++)
        g_hash_table_add(hosts, *host);
    json_object *request = request_show(SECTION_JOBS, nullptr);
    put_text(request, "columns", "section,end,hosts");
    g_autoptr(GError) error = nullptr;
    g_autoptr(table_t) table = nullptr;
    g_autoptr(json_object) report = fetch(&(struct reading_options){}, request, &table, &error);
    if (!report)
        return;
    table_keep(table, "section", "active", true);
    g_autoptr(json_object) jobs = table_to_json(table);
    g_autoptr(GString) ids = g_string_new(nullptr);
    seconds_t last = 0;
    int count = 0;
    JSON_FOREACH (jobs, job) {
        if (end_of(job) <= get_integer(reservation, "start") || !is_on_any(job, hosts))
            continue;
        last = MAX(last, end_of(job));
        if (++count <= MOST_NAMED)
            g_string_append_printf(ids, "%s%s", ids->len ? ", " : "", text_or(job, "id", ""));
    }
    if (count > MOST_NAMED)
        g_string_append_printf(ids, " and %d more", count - MOST_NAMED);
    if (count)
        complain("warning: %s %s will be left running on those nodes, %s%s",
                 count > 1 ? "jobs" : "job", ids->str,
                 last < NEVER ? "at most until " : "with no time limit",
                 last < NEVER ? moment_text(last).text : "");
}

/* Those that setres and mrsvctl spell alike. */
/* clang-format off */
#define SHARED_OPTIONS \
    {"start", 's', 0, G_OPTION_ARG_STRING, &given.start, \
     "HH:MM_MM/DD/YY, 2024-03-14T08:00 or +H:MM:SS; by default now", "TIME"}, \
    {"end", 'e', 0, G_OPTION_ARG_STRING, &given.end, "By default never", "TIME"}, \
    {"duration", 'd', 0, G_OPTION_ARG_STRING, &given.duration, "In place of an end", "H:MM:SS"}, \
    {"features", 'f', 0, G_OPTION_ARG_STRING, &given.values[FEATURES], \
     "Features that its nodes must have", "LIST"}, \
    {"partition", 'p', 0, G_OPTION_ARG_STRING, &given.values[PARTITION], \
     "The partition that it lies in", "NAME"}, \
    {"owner", 'o', 0, G_OPTION_ARG_STRING, &given.values[OWNER], \
     "For the flag OWNERPREEMPT, as in GROUP:chem", "OWNER"}
/* clang-format on */

static int reserve(void)
{
    static const char *const attributes[N_ATTRIBUTES] = {
        "USERLIST",     "GROUPLIST", "ACCOUNTLIST", "CLASSLIST", "QOSLIST",
        "NODEFEATURES", "PARTITION", "RESOURCES",   "FLAGS",     "JOBSETLIST",
        "OWNER",        "HOSTLIST",  "TASKCOUNT"};
    if (given.end && given.duration)
        usage_error("give -e or -d, not both");
    g_autoptr(GString) text = g_string_new(nullptr);
    for (int i = 0; i < N_ATTRIBUTES; i++)
        append_attribute(text, attributes[i], given.values[i]);
    seconds_t start = given.start ? moment_option("-s", given.start, time(nullptr)) : time(nullptr);
    g_autoptr(GError) error = nullptr;
    g_autoptr(json_object) request = request_create("setres");
    put_text(request, "name", given.name ? given.name : given.profile ? given.profile : "SYSTEM");
    put_text(request, "profile", given.profile);
    put_text(request, "attributes", text->str);
    put_integer(request, "start", start);
    put_integer(request, "end",
                given.end        ? moment_option("-e", given.end, start)
                : given.duration ? start + duration_option("-d", given.duration)
                                 : NEVER);
    g_autoptr(json_object) reply = ask_scheduler(request, &error);
    if (error)
        return report_error(error);
    if (given.json)
        return print_json(reply);
    json_object *made = get_object(reply, "reservation");
    say("reservation '%s' created on %.0f node%s (%.0f tasks)\n", text_or(made, "id", ""),
        get_number(made, "nodes"), get_integer(made, "nodes") == 1 ? "" : "s",
        get_number(made, "procs"));
    say("%s from %s\n", text_or(made, "hosts", ""), moment_text(get_integer(made, "start")).text);
    /* One that takes parts of nodes can lie beside their jobs. */
    if (!given.values[RESOURCES])
        warn_of_running_jobs(made);
    return EXIT_SUCCESS;
}

static int release(char **names, bool json)
{
    int status = EXIT_SUCCESS;
    for (; *names; names++) {
        json_object *request = request_create("releaseres");
        g_autofree char *done = g_strdup_printf("released User reservation '%s'", *names);
        put_text(request, "name", *names);
        status |= act(request, json, done);
    }
    return status;
}

COMMAND(setres)
{
    const GOptionEntry entries[] = {
        {"name", 'n', 0, G_OPTION_ARG_STRING, &given.name,
         "Its name, which jobs give as --comment=advres:NAME", "NAME"},
        SHARED_OPTIONS,
        {"profile", 'R', 0, G_OPTION_ARG_STRING, &given.profile, "Start from this RSVPROFILE",
         "NAME"},
        {"users", 'u', 0, G_OPTION_ARG_STRING, &given.values[USERS], "Users that it admits",
         "LIST"},
        {"groups", 'g', 0, G_OPTION_ARG_STRING, &given.values[GROUPS], "Groups that it admits",
         "LIST"},
        {"accounts", 'a', 0, G_OPTION_ARG_STRING, &given.values[ACCOUNTS],
         "Accounts that it admits", "LIST"},
        {"classes", 'c', 0, G_OPTION_ARG_STRING, &given.values[CLASSES], "Classes that it admits",
         "LIST"},
        {"qos", 'q', 0, G_OPTION_ARG_STRING, &given.values[QOS], "QOS that it admits", "LIST"},
        {"resources", 'r', 0, G_OPTION_ARG_STRING, &given.values[RESOURCES],
         "The size of a task, as in PROCS=2,MEM=512; by default a node", "LIST"},
        {"flags", 'x', 0, G_OPTION_ARG_STRING, &given.values[FLAGS], "As SRCFG's FLAGS", "LIST"},
        {"jobsets", 'j', 0, G_OPTION_ARG_STRING, &given.values[JOB_SETS], "Job sets that it admits",
         "LIST"},
        {}};
    char *where = parse_action_options(command, argv, entries, &given.json, 0, 1)[0];
    if (!where && !given.profile)
        usage_error("it needs a pattern of nodes, such as ALL, or TASKS==N");
    if (where && !g_ascii_strncasecmp(where, "TASKS", 5) && where[5] && strchr(">=", where[5]))
        given.values[TASKS] = where + 5 + strspn(where + 5, ">=");
    else
        given.values[HOSTS] = where;
    return reserve();
}

COMMAND(releaseres)
{
    char **names = parse_action_options(command, argv, nullptr, &given.json, 1, INT_MAX);
    return release(names, given.json);
}

/* Moab's "USER==ann:bob,GROUP==chem"; a name alone is of the type before it. */
static void read_access_list(const char *text)
{
    g_auto(GStrv) entries = text_words(text, ",");
    enum scope scope = SCOPE_GLOBAL;
    for (char **entry = entries; *entry; entry++) {
        char *names = *entry + strcspn(*entry, "=");
        if (*names) {
            *names++ = '\0';
            scope = scope_from_noun(*entry);
        } else {
            names = *entry;
        }
        if (scope >= SCOPE_SYSTEM)
            usage_error("-a takes USER, GROUP, ACCT, CLASS or QOS, as in USER==ann");
        char *before = given.values[USERS + scope];
        given.values[USERS + scope] = g_strconcat(before ? before : "", before ? "," : "",
                                                  names + strspn(names, "="), nullptr);
        g_free(before);
    }
}

COMMAND(mrsvctl)
{
    gboolean creates = false, releases = false, lists = false, queries = false;
    g_auto(GStrv) lists_given = nullptr;
    const GOptionEntry entries[] = {
        {"create", 'c', 0, G_OPTION_ARG_NONE, &creates, "Make a reservation"},
        {"release", 'r', 0, G_OPTION_ARG_NONE, &releases, "Remove those that are named"},
        {"list", 'l', 0, G_OPTION_ARG_NONE, &lists, "List them all, or one"},
        {"query", 'q', 0, G_OPTION_ARG_NONE, &queries, "The same, with nodes and attributes"},
        {"profile", 'P', 0, G_OPTION_ARG_STRING, &given.profile, "Start from this RSVPROFILE",
         "NAME"},
        {"name", 'n', 0, G_OPTION_ARG_STRING, &given.name, "Its name", "NAME"},
        SHARED_OPTIONS,
        {"acl", 'a', 0, G_OPTION_ARG_STRING_ARRAY, &lists_given, "Whom it admits, as in USER==ann",
         "ACL"},
        {"hosts", 'h', 0, G_OPTION_ARG_STRING, &given.values[HOSTS], "Its nodes", "PATTERN"},
        {"tasks", 't', 0, G_OPTION_ARG_STRING, &given.values[TASKS], "How many tasks it has", "N"},
        {"resources", 'R', 0, G_OPTION_ARG_STRING, &given.values[RESOURCES],
         "The size of a task, as in PROCS=2; by default a node", "LIST"},
        {"flags", 'F', 0, G_OPTION_ARG_STRING, &given.values[FLAGS], "As SRCFG's FLAGS", "LIST"},
        {}};
    char **names = parse_action_options(command, argv, entries, &given.json, 0, INT_MAX);
    if (creates + releases + lists + queries != 1)
        usage_error("give one of -c, -r, -l and -q");
    if (releases && !*names)
        usage_error("-r needs a reservation; mrsvctl -l lists them");
    if (releases)
        return release(names, given.json);
    if (*names && (creates || names[1]))
        usage_error("did not expect '%s'", names[!creates]);
    if (!creates)
        return show_reservations(&(struct reading_options){given.json},
                                 g_strcmp0(*names, "ALL") ? *names : nullptr, false, queries);
    if (!given.profile && !given.values[HOSTS] && !given.values[TASKS])
        usage_error("-c needs nodes (-h), a count of tasks (-t) or a profile (-P)");
    for (char **list = lists_given; list && *list; list++)
        read_access_list(*list);
    return reserve();
}
