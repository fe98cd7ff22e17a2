/* SPDX-License-Identifier: GPL-2.0-or-later */

#include "tools/command.h"

#include <pwd.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "cfgparse/load.h"
#include "model/text.h"
#include "service/socket.h"

enum { DEFAULT_SLURMCTLD_PORT = 6817 };

/* Only the format's own line ends get through. */
static void print_safely(FILE *stream, const char *format, va_list arguments)
{
    g_autofree char *text = g_strdup_vprintf(format, arguments);
    size_t before = strspn(format, "\n"), after = 0, length = strlen(text);
    while (before + after < strlen(format) && format[strlen(format) - after - 1] == '\n')
        after++;
    text[length - after] = '\0';
    g_autofree char *printable = text_printable(text + before);
    fprintf(stream, "%.*s%s%s", (int)before, format, printable, format + strlen(format) - after);
}

void say(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    print_safely(stdout, format, arguments);
    va_end(arguments);
}

static void print_complaint(const char *format, va_list arguments)
{
    fflush(stdout);
    fprintf(stderr, "%s: ", g_get_prgname());
    print_safely(stderr, format, arguments);
    fputc('\n', stderr);
}

int complain(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    print_complaint(format, arguments);
    va_end(arguments);
    return EXIT_FAILURE;
}

int report_error(const GError *error)
{
    return complain("%s", error->message);
}

void usage_error(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    print_complaint(format, arguments);
    va_end(arguments);
    fprintf(stderr, "Try '%s --help'.\n", g_get_prgname());
    exit(EXIT_USAGE);
}

seconds_t duration_option(const char *name, const char *text)
{
    g_autoptr(GError) error = NULL;
    seconds_t duration;
    if (!duration_parse(text, &duration, &error))
        usage_error("%s: %s", name, error->message);
    return duration;
}

char *job_id_from(char *typed)
{
    return g_strchomp(g_strdelimit(g_strdelimit(typed, "[", '_'), "]", ' '));
}

char **parse_options(const struct command *command, char **argv, const GOptionEntry *entries,
                     struct reading_options *reading, int least, int most)
{
    g_autoptr(GOptionContext) context = g_option_context_new(command->operands);
    g_autofree char *examples = g_strconcat("Examples:\n", command->examples, "\n", NULL);
    g_option_context_set_summary(context, command->summary);
    g_option_context_set_description(context, examples);
    if (entries)
        g_option_context_add_main_entries(context, entries, NULL);
    const GOptionEntry common[] = {
        {"json", 0, 0, G_OPTION_ARG_NONE, reading ? &reading->json : NULL, "Print JSON"},
        {"state", 0, 0, G_OPTION_ARG_FILENAME, reading ? &reading->state : NULL,
         "Read a saved state, not the live scheduler", "FILE"},
        {0}};
    if (reading)
        g_option_context_add_main_entries(context, common, NULL);
    if (!g_strcmp0(argv[1], MAN_PAGE_OPTION)) {
        print_command_page(command, entries, reading ? common : NULL);
        exit(EXIT_SUCCESS);
    }
    int argc = (int)g_strv_length(argv);
    g_autoptr(GError) error = NULL;
    if (!g_option_context_parse(context, &argc, &argv, &error))
        usage_error("%s", error->message);
    argv[argc] = NULL;
    char **operands = argv + 1 + (argc > 1 && !strcmp(argv[1], "--"));
    if ((int)g_strv_length(operands) < least)
        usage_error("it needs %s", command->operands);
    if ((int)g_strv_length(operands) > most)
        usage_error("did not expect '%s'", operands[most]);
    return operands;
}

int print_json(json_object *document)
{
    puts(document_text(document));
    return EXIT_SUCCESS;
}

char *policy_path_of(const struct slurmconf *conf)
{
    g_autofree char *path = g_canonicalize_filename(conf->path, NULL),
                    *directory = g_path_get_dirname(path);
    return policy_file_for(directory, slurmconf_get(conf, "schedulerparameters", NULL));
}

char *state_directory_of(const struct slurmconf *conf)
{
    return g_build_filename(slurmconf_get(conf, "statesavelocation", "/var/spool"), "lanai", NULL);
}

void print_findings(const GPtrArray *findings, enum severity least, FILE *stream)
{
    POINTERS_FOREACH (findings, const struct finding, finding) {
        g_autofree char *text = finding_text(finding);
        if (finding->severity >= least)
            fprintf(stream, "%s\n", text);
    }
}

struct policy *load_policy(const char *path, enum severity least)
{
    g_autoptr(GPtrArray) findings = findings_create();
    struct policy *policy = policy_load(path, NULL, findings);
    print_findings(findings, least, stderr);
    return policy;
}

json_object *request_create(const char *action)
{
    json_object *request = document_create(REQUEST_FORMAT, REQUEST_VERSION);
    put_text(request, "action", action);
    return request;
}

json_object *ask_scheduler(json_object *request, GError **error)
{
    g_autoptr(slurmconf_t) conf = slurmconf_read(NULL, error);
    if (!conf)
        return NULL;
    const struct passwd *slurm_user = getpwnam(slurmconf_get(conf, "slurmuser", "root"));
    unsigned port = g_ascii_strtoull(slurmconf_get(conf, "slurmctldport", "0"), NULL, 10);
    g_autofree char *name =
        socket_name(slurmconf_get(conf, "clustername", ""), port ? port : DEFAULT_SLURMCTLD_PORT);
    g_autofree char *text =
        socket_call(name, slurm_user ? slurm_user->pw_uid : 0, document_text(request), error);
    json_object *reply = text ? document_parse(text, REPORT_FORMAT, REPORT_VERSION, error) : NULL;
    if (text && !reply)
        g_prefix_error(error, "the scheduler's reply cannot be read: ");
    if (get_text(reply, "error"))
        fail(error, "%s", get_text(reply, "error"));
    return reply;
}

static json_object *read_saved_report(const char *path, GError **error)
{
    g_autofree char *text = NULL;
    json_object *report = g_file_get_contents(path, &text, NULL, error)
                              ? document_parse(text, REPORT_FORMAT, REPORT_VERSION, error)
                              : NULL;
    if (text && !report)
        g_prefix_error(error, "%s: ", path);
    /* Times are shown as the simulated cluster's clocks had them. */
    if (get_text(report, "zone"))
        g_setenv("TZ", get_text(report, "zone"), true);
    return report;
}

static void filter_jobs(json_object *report, bool (*matches)(const char *value, const char *field),
                        const char *key, const char *value, bool wanted)
{
    json_object *kept = json_object_new_array();
    JSON_FOREACH (get_object(report, "jobs"), job)
        if (matches(value, text_or(job, key, "")) == wanted)
            json_object_array_add(kept, json_object_get(job));
    json_object_object_add(report, "jobs", kept);
}

static bool is_same(const char *a, const char *b)
{
    return !strcmp(a, b);
}

void keep_jobs(json_object *report, const char *key, const char *value, bool equal)
{
    if (value)
        filter_jobs(report, is_same, key, value, equal);
}

json_object *fetch_report(const struct reading_options *reading, unsigned sections, const char *job,
                          GError **error)
{
    g_autoptr(json_object) request = request_create("show");
    put_integer(request, "sections", sections);
    put_text(request, "job", job);
    g_autoptr(json_object) report =
        reading->state ? read_saved_report(reading->state, error) : ask_scheduler(request, error);
    if (*error)
        return NULL;
    if (reading->state)
        report_keep_sections(report, sections);
    if (job)
        filter_jobs(report, id_names_job, "id", job, true);
    if (get_text(report, "policy_problem"))
        complain("warning: %s", get_text(report, "policy_problem"));
    if (!g_strcmp0(get_text(report, "mode"), "TEST"))
        complain("note: Lanai is in TEST mode, and another scheduler starts the jobs");
    if (get_integer(report, "hands_back_until"))
        complain("warning: evictions are off until %s, or lanai handback --undo",
                 moment_text(get_integer(report, "hands_back_until")).text);
    return g_steal_pointer(&report);
}

seconds_t report_now(const struct reading_options *reading, json_object *report)
{
    return reading->state ? get_integer(report, "now") : time(NULL);
}

struct short_text moment_text(seconds_t moment)
{
    struct short_text result = {"-"};
    struct tm fields;
    if (localtime_r(&(time_t){moment}, &fields))
        strftime(result.text, sizeof result.text, "%a %b %e %H:%M:%S", &fields);
    return result;
}

const char *text_or(const json_object *object, const char *key, const char *otherwise)
{
    const char *text = get_text(object, key);
    return text ? text : otherwise;
}
