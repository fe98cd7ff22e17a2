/* SPDX-License-Identifier: GPL-2.0-or-later */

/* What the commands share: options, errors, and how they reach the scheduler. */
#ifndef LANAI_TOOLS_COMMAND_H
#define LANAI_TOOLS_COMMAND_H

#include <stdio.h>
#include <string.h>

#include "cfgparse/findings.h"
#include "service/report.h"
#include "simulator/slurmconf.h"
#include "simulator/workload.h"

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
COMMAND(check);
COMMAND(init);
COMMAND(nodes);
COMMAND(keywords);
COMMAND(simulate);
COMMAND(diagnose);
COMMAND(showq);
COMMAND(checkjob);
COMMAND(showres);
COMMAND(setres);
COMMAND(releaseres);
COMMAND(sethold);
COMMAND(releasehold);
COMMAND(reload);
COMMAND(fairshare);
COMMAND(handback);
COMMAND(manual);

/* Given alone, it makes a command print its man page. */
#define MAN_PAGE_OPTION "--man-page"
/* Either list may be NULL. */
void print_command_page(const struct command *command, const GOptionEntry *own,
                        const GOptionEntry *common);
/* Three columns of the reference. The caller frees each. */
struct keyword;
char *keyword_places(const struct keyword *keyword);
char *keyword_values(const struct keyword *keyword);
char *keyword_fallback(const struct keyword *keyword);

/* Where a reading command gets its report, and how it prints it. */
struct reading_options {
    gboolean json;
    char *state;
};

/* Returns the operands. On a mistake, says so and exits. `reading` may be NULL. */
char **parse_options(const struct command *command, char **argv, const GOptionEntry *entries,
                     struct reading_options *reading, int least, int most);
G_NORETURN void usage_error(const char *format, ...) G_GNUC_PRINTF(1, 2);
seconds_t duration_option(const char *name, const char *text);
/* Turns Maui's 77[1] into Slurm's 77_1, in place. */
char *job_id_from(char *typed);
/* These return EXIT_FAILURE. */
int complain(const char *format, ...) G_GNUC_PRINTF(1, 2);
int report_error(const GError *error);
/* As printf, but users' text cannot steer the terminal. */
void say(const char *format, ...) G_GNUC_PRINTF(1, 2);
int print_json(json_object *document);

/* The policy file of the cluster that slurm.conf describes, or NULL. The caller frees it. */
char *policy_path_of(const struct slurmconf *conf);
/* Where the plugin keeps its state. The caller frees it. */
char *state_directory_of(const struct slurmconf *conf);
/* Prints the findings from `least` up. Returns NULL if there is an error. */
struct policy *load_policy(const char *path, enum severity least);
void print_findings(const GPtrArray *findings, enum severity least, FILE *stream);

void print_quotas(json_object *report);
void print_licences(json_object *report);
void print_rehearsal(json_object *report);

/* Says why records were left out, and returns how many. */
int64_t print_skips(const struct workload *workload);

json_object *request_create(const char *action);
/* The scheduler's reply. One that has an error is returned too, and sets `error`. */
json_object *ask_scheduler(json_object *request, GError **error);
/* From the scheduler or a saved state. It warns of a broken policy file. */
json_object *fetch_report(const struct reading_options *reading, unsigned sections, const char *job,
                          GError **error);
/* The present; of a saved state, the moment at which it was saved. */
seconds_t report_now(const struct reading_options *reading, json_object *report);
/* Keeps the jobs whose `key` has that value, or that have not; NULL keeps them all. */
void keep_jobs(json_object *report, const char *key, const char *value, bool equal);

/* "Sat Jan  2 13:26:45", in local time. */
struct short_text moment_text(seconds_t moment);
/* Text that may be missing. */
const char *text_or(const json_object *object, const char *key, const char *otherwise);

#endif
