/* SPDX-License-Identifier: GPL-2.0-or-later */

#include "tools/command.h"

#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#include "cfgparse/load.h"
#include "model/text.h"

/* Only the format's own line ends get through. */
static void print_safely(FILE *stream, const char *format, va_list arguments)
{
    g_autofree char *text = g_strdup_vprintf(format, arguments);
    size_t format_length = strlen(format), before = strspn(format, "\n"), after = 0;
    while (before + after < format_length && format[format_length - after - 1] == '\n')
        after++;
    text[strlen(text) - after] = '\0';
    g_autofree char *printable = text_printable(text + before);
    fwrite(format, 1, before, stream);
    fputs(printable, stream);
    fputs(format + format_length - after, stream);
}

void say_in(enum colour colour, const char *format, ...)
{
    static const char *const codes[] = {"", "\033[1m", "\033[1;32m", "\033[1;31m"};
    bool paints = colour && isatty(STDOUT_FILENO)
                  && !(g_getenv("NO_COLOR") && *g_getenv("NO_COLOR"))
                  && g_strcmp0(g_getenv("TERM"), "dumb") != 0;
    va_list arguments;
    va_start(arguments, format);
    fputs(codes[paints ? colour : 0], stdout);
    print_safely(stdout, format, arguments);
    fputs(paints ? "\033[0m" : "", stdout);
    va_end(arguments);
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
    seconds_t duration = 0;
    if (!duration_parse(text, &duration, &error))
        usage_error("%s: %s", name, error->message);
    return duration;
}

char *job_id_from(char *typed)
{
    typed[strcspn(typed, "]")] = '\0';
    return g_strdelimit(typed, "[", '_');
}

/* A negative number is an operand, or an option's value, and no option. */
static void mask_negative_numbers(char **argv, char from, char to)
{
    for (; *argv; argv++)
        if (**argv == from && g_ascii_isdigit((*argv)[1]))
            **argv = to;
}

static char **parse(const struct command *command, char **argv, const GOptionEntry *entries,
                    gboolean *json, char **state, int least, int most)
{
    g_autoptr(GOptionContext) context = g_option_context_new(command->operands);
    g_autofree char *examples = g_strconcat("Examples:\n", command->examples, "\n", NULL);
    g_option_context_set_summary(context, command->summary);
    g_option_context_set_description(context, examples);
    if (entries)
        g_option_context_add_main_entries(context, entries, NULL);
    const GOptionEntry shared[] = {
        {"state", 0, 0, G_OPTION_ARG_FILENAME, state, "Read a saved state, not the live scheduler",
         "FILE"},
        {"json", 0, 0, G_OPTION_ARG_NONE, json, "Print JSON"},
        {"host", 0, 0, G_OPTION_ARG_STRING, &server_choice.host, "Ask this controller, over TCP",
         "HOST"},
        {"port", 0, 0, G_OPTION_ARG_INT, &server_choice.port, "Ask at this SERVERPORT", "PORT"},
        {0}};
    const GOptionEntry *common = json ? shared + !state : NULL;
    if (common)
        g_option_context_add_main_entries(context, common, NULL);
    if (!g_strcmp0(argv[1], MAN_PAGE_OPTION)) {
        print_command_page(command, entries, common);
        exit(EXIT_SUCCESS);
    }
    bool takes_numbers =
        g_str_equal(command->name, "setspri") || g_str_equal(command->name, "changeparam");
    if (takes_numbers)
        mask_negative_numbers(argv, '-', '\1');
    int argc = (int)g_strv_length(argv);
    g_autoptr(GError) error = NULL;
    if (!g_option_context_parse(context, &argc, &argv, &error))
        usage_error("%s", error->message);
    argv[argc] = NULL;
    if (takes_numbers)
        mask_negative_numbers(argv, '\1', '-');
    char **operands = argv + 1 + (argc > 1 && !strcmp(argv[1], "--"));
    if ((int)g_strv_length(operands) < least)
        usage_error("it needs %s", command->operands);
    if ((int)g_strv_length(operands) > most)
        usage_error("did not expect '%s'", operands[most]);
    return operands;
}

char **parse_options(const struct command *command, char **argv, const GOptionEntry *entries,
                     struct reading_options *reading, int least, int most)
{
    return parse(command, argv, entries, reading ? &reading->json : NULL,
                 reading ? &reading->state : NULL, least, most);
}

char **parse_action_options(const struct command *command, char **argv, const GOptionEntry *entries,
                            gboolean *json, int least, int most)
{
    return parse(command, argv, entries, json, NULL, least, most);
}

int print_json_with_jobs(json_object *report, const struct table *jobs)
{
    put_object(report, "jobs", table_to_stream(jobs));
    return print_json(report);
}

int print_json(json_object *document)
{
    puts(document_text(document));
    return EXIT_SUCCESS;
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

int act(json_object *request, bool json, const char *done)
{
    g_autoptr(GError) error = NULL;
    g_autoptr(json_object) reply = ask_scheduler(request, &error);
    json_object_put(request);
    if (json && reply)
        print_json(reply);
    else if (!error)
        say("%s\n", done);
    return error ? report_error(error) : EXIT_SUCCESS;
}

seconds_t end_of(const json_object *object)
{
    return get_object(object, "end") ? CLAMP(get_integer(object, "end"), 0, NEVER) : NEVER;
}

struct short_text moment_text(seconds_t moment)
{
    /* In a long list, many follow one with the same time. */
    static struct short_text result = {"-"};
    static seconds_t last;
    struct tm fields;
    if (moment == last)
        return result;
    last = moment;
    result = (struct short_text){"-"};
    if (moment && localtime_r(&(time_t){moment}, &fields))
        strftime(result.text, sizeof result.text, "%a %b %e %H:%M:%S", &fields);
    return result;
}

const char *text_or(const json_object *object, const char *key, const char *otherwise)
{
    const char *text = get_text(object, key);
    return text ? text : otherwise;
}
