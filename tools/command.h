/* SPDX-License-Identifier: GPL-2.0-or-later */

/* What the commands share: options, errors and output. */
#ifndef LANAI_TOOLS_COMMAND_H
#define LANAI_TOOLS_COMMAND_H

#include <stdio.h>
#include <string.h>

#include "cfgparse/findings.h"
#include "tools/client.h"

enum { EXIT_USAGE = 2 };

struct command {
    const char *name;
    int (*run)(const struct command *command, char **argv);
    const char *operands;
    const char *summary;
    const char *examples;
};

extern const struct command commands[];

#define COMMAND(name) int command_##name(const struct command *command, char **argv)
COMMAND(canceljob);
COMMAND(changeparam);
COMMAND(check);
COMMAND(checkjob);
COMMAND(checknode);
COMMAND(compare);
COMMAND(diagnose);
COMMAND(diff);
COMMAND(fairshare);
COMMAND(handback);
COMMAND(init);
COMMAND(keywords);
COMMAND(manual);
COMMAND(metrics);
COMMAND(mjobctl);
COMMAND(mrsvctl);
COMMAND(nodes);
COMMAND(releasehold);
COMMAND(releaseres);
COMMAND(reload);
COMMAND(report);
COMMAND(runjob);
COMMAND(schedctl);
COMMAND(sethold);
COMMAND(setqos);
COMMAND(setres);
COMMAND(setspri);
COMMAND(showbf);
COMMAND(showconfig);
COMMAND(showq);
COMMAND(showres);
COMMAND(showstart);
COMMAND(showstate);
COMMAND(showstats);
COMMAND(simulate);
COMMAND(state);

/* Given alone, it makes a command print its man page. */
#define MAN_PAGE_OPTION "--man-page"
/* Either list may be null. */
void print_command_page(const struct command *command, const GOptionEntry *own,
                        const GOptionEntry *common);
/* Three columns of the reference. The caller frees each. */
struct keyword;
char *keyword_places(const struct keyword *keyword);
char *keyword_values(const struct keyword *keyword);
char *keyword_fallback(const struct keyword *keyword);

/* These return the operands. On a mistake, they say so and exit. With `reading`, the command has
 * --json and --state; with that or `json`, it has --host and --port. */
char **parse_options(const struct command *command, char **argv, const GOptionEntry *entries,
                     struct reading_options *reading, int least, int most);
char **parse_action_options(const struct command *command, char **argv, const GOptionEntry *entries,
                            gboolean *json, int least, int most);
G_NORETURN void usage_error(const char *format, ...) G_GNUC_PRINTF(1, 2);
seconds_t duration_option(const char *name, const char *text);
/* A time of day is the first one from `after` on. A duration with "+" counts from now. */
seconds_t moment_option(const char *option, const char *text, seconds_t after);
/* Turns Maui's 77[1] into Slurm's 77_1, in place. */
char *job_id_from(char *typed);
/* These return EXIT_FAILURE. */
int complain(const char *format, ...) G_GNUC_PRINTF(1, 2);
int report_error(const GError *error);
/* As printf, but users' text cannot steer the terminal. */
void say(const char *format, ...) G_GNUC_PRINTF(1, 2);
enum colour { COLOUR_NONE, COLOUR_HEADING, COLOUR_GOOD, COLOUR_BAD };
/* The same, in colour if the output is a terminal that wants it. */
void say_in(enum colour colour, const char *format, ...) G_GNUC_PRINTF(2, 3);
int print_json(json_object *document);
int print_json_with_jobs(json_object *report, const struct table *jobs);
/* Replaces a file whole, or a link's target. A device or pipe is written to. */
bool write_file(const char *path, const char *text, int mode, GError **error);
/* Puts the data in the place of @DATA@. A null path is standard output. */
int write_page(const char *page, json_object *data, const char *path);

/* Sends the request, which it frees, and says how that went. */
int act(json_object *request, bool json, const char *done);
int show_reservations(const struct reading_options *reading, const char *name, bool by_node,
                      bool verbose);
/* A report with the job, or an array's tasks, each with its explanation; even if it has ended. */
json_object *fetch_job(const struct reading_options *reading, unsigned sections, const char *id,
                       GError **error);
/* Of those, the first that waits, or else the last; null if there is none. */
json_object *job_to_show(json_object *report);
int complain_of_job(const char *id);

/* Where the plugin keeps its state. The caller frees it. */
char *state_directory_of(const struct slurmconf *conf);
/* Prints the findings from `least` up. Returns null if there is an error. */
struct policy *load_policy(const char *path, enum severity least);
void print_findings(const GPtrArray *findings, enum severity least, FILE *stream);

/* "Sat Jan  2 13:26:45", in local time. */
struct short_text moment_text(seconds_t moment);
/* Text that may be missing. */
const char *text_or(const json_object *object, const char *key, const char *otherwise);
/* NEVER for what has no end. */
seconds_t end_of(const json_object *object);

static inline double percent(double part, double whole)
{
    return whole > 0 ? 100 * part / whole : 0;
}

/* Maui cuts names to three letters. Only this one is still clear so. */
static inline const char *short_default(const char *name)
{
    return g_str_equal(name, DEFAULT_NAME) ? "DEF" : name;
}

#endif
