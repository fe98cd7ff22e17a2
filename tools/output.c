/* SPDX-License-Identifier: GPL-2.0-or-later */

/* What the commands print, and how they complain. */
#include <errno.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#include "model/text.h"
#include "tools/command.h"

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

void print_findings(const GPtrArray *findings, enum severity least, FILE *stream)
{
    POINTERS_FOREACH (findings, const struct finding, finding) {
        g_autofree char *text = finding_text(finding);
        if (finding->severity >= least)
            fprintf(stream, "%s\n", text);
    }
}

bool write_file(const char *path, const char *text, int mode, GError **error)
{
    struct stat status;
    if (stat(path, &status) != 0 || S_ISREG(status.st_mode)) {
        char *target = realpath(path, nullptr);
        bool is_written = g_file_set_contents_full(target ? target : path, text, -1,
                                                   G_FILE_SET_CONTENTS_CONSISTENT, mode, error);
        free(target);
        return is_written;
    }
    FILE *stream = fopen(path, "we");
    if (!stream || ((fputs(text, stream) == EOF) | fclose(stream)))
        return fail(error, "%s: %s", path, g_strerror(errno));
    return true;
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
