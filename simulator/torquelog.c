/* SPDX-License-Identifier: GPL-2.0-or-later */

/* Torque's accounting log. Only the E record of a job, written as it ends, has all that is needed.
 */
#include <string.h>

#include "model/text.h"
#include "simulator/formats.h"

static bool recognises(struct log_state *, const char *line, GError **)
{
    return g_regex_match_simple("^\\d+/\\d+/\\d+ [\\d:]+;[A-Z];", line, G_REGEX_RAW, 0);
}

static int64_t count_of(const char *text)
{
    return CLAMP(g_ascii_strtoll(text, nullptr, 10), 0, AMOUNT_MAX);
}

static seconds_t duration_of(const char *text)
{
    seconds_t duration = 0;
    return duration_parse(text, &duration, nullptr) ? duration : 0;
}

/* A size with no unit is bytes. */
static double megabytes_of(const char *text)
{
    double size = 0;
    return megabytes_parse(text, &size, nullptr) && g_ascii_isdigit(text[strlen(text) - 1])
               ? size / (1 << 20)
               : size;
}

/* "2:ppn=4:fast+node07:gpus=1". The parts are added up, and the features are those of the first. */
static void read_nodes(struct log_state *state, char *request, struct logged_job *job)
{
    GString *features = g_string_truncate(state->scratch, 0);
    for (char *part; (part = strsep(&request, "+"));) {
        const char *head = strsep(&part, ":");
        int64_t nodes = g_ascii_isdigit(*head) ? count_of(head) : 1, procs = 1;
        for (const char *property; (property = strsep(&part, ":"));) {
            if (g_str_has_prefix(property, "ppn="))
                procs = count_of(property + 4);
            else if (g_str_has_prefix(property, "gpus="))
                licences_add(job->generic, "gpu",
                             (amount_t)MIN(nodes * count_of(property + 5), AMOUNT_MAX));
            else if (!job->nodes && !strchr(property, '=')
                     && !strstr("default exclusive_process exclusive_thread shared", property))
                g_string_append_printf(features, "%s%s", features->len ? "&" : "", property);
        }
        job->nodes += nodes;
        job->procs = MIN(job->procs + nodes * procs, (int64_t)AMOUNT_MAX + 1);
    }
    job->features = features->len ? features->str : nullptr;
}

enum attribute {
    USER,
    GROUP,
    ACCOUNT,
    NAME,
    QUEUE,
    OWNER,
    CREATED,
    QUEUED,
    START,
    END,
    CPU_TIME,
    WALL_TIME,
    NODES,
    NODE_COUNT,
    PROCS,
    CPUS,
    MEMORY,
    PROC_MEMORY,
    QOS,
    FEATURE,
    RESERVATION,
    SOFTWARE,
    N_ATTRIBUTES,
};

static void find_attributes(char *text, char **values)
{
    static const char *const names[N_ATTRIBUTES] = {"user",
                                                    "group",
                                                    "account",
                                                    "jobname",
                                                    "queue",
                                                    "owner",
                                                    "ctime",
                                                    "qtime",
                                                    "start",
                                                    "end",
                                                    "resources_used.cput",
                                                    "walltime",
                                                    "nodes",
                                                    "nodect",
                                                    "procs",
                                                    "ncpus",
                                                    "mem",
                                                    "pmem",
                                                    "qos",
                                                    "feature",
                                                    "advres",
                                                    "software"};
    static const char requested[] = "Resource_List.";
    for (char *value; (value = strsep(&text, " \t"));) {
        const char *name = strsep(&value, "=");
        bool is_request = !g_ascii_strncasecmp(name, requested, strlen(requested));
        for (int i = is_request ? WALL_TIME : 0;
             value && *value && i < (is_request ? N_ATTRIBUTES : WALL_TIME); i++)
            if (!g_ascii_strcasecmp(name + (is_request ? strlen(requested) : 0), names[i]))
                values[i] = value;
    }
}

static const char *read_job(struct log_state *state, char *line, struct logged_job *job)
{
    char *values[N_ATTRIBUTES] = {};
    strsep(&line, ";");
    const char *type = strsep(&line, ";");
    char *id = strsep(&line, ";");
    if (!line)
        return "it is not a record such as DATE;E;JOB;ATTRIBUTES";
    if (strcmp(type, "E") != 0)
        return not_a_record;
    find_attributes(line, values);
    const char *submit = values[QUEUED] ? values[QUEUED] : values[CREATED];
    if (!submit || !values[START] || !values[END])
        return "it lacks its qtime, start or end";
    *job = (struct logged_job){
        strsep(&id, "."),
        values[NAME],
        values[USER],
        values[GROUP],
        values[ACCOUNT],
        values[QUEUE],
        values[QOS],
        .reservation = values[RESERVATION],
        .submit = g_ascii_strtoll(submit, nullptr, 10),
        .start = CLAMP(g_ascii_strtoll(values[START], nullptr, 10), 0, NEVER),
        .time_limit = values[WALL_TIME] ? duration_of(values[WALL_TIME]) : 0,
        .cpu_seconds = values[CPU_TIME] ? (double)duration_of(values[CPU_TIME]) : -1,
        .generic = job->generic,
        .licences = job->licences};
    char *host = values[OWNER] ? strchr(values[OWNER], '@') : nullptr;
    job->host = host ? strsep(&(char *){host + 1}, ".") : nullptr;
    job->run_time =
        job->start ? CLAMP(g_ascii_strtoll(values[END], nullptr, 10), 0, NEVER) - job->start : 0;
    if (values[NODES] || (values[NODE_COUNT] && !values[PROCS] && !values[CPUS])) {
        read_nodes(state, values[NODES] ? values[NODES] : values[NODE_COUNT], job);
    } else {
        job->procs = values[PROCS] || values[CPUS]
                         ? count_of(values[PROCS] ? values[PROCS] : values[CPUS])
                         : 1;
        job->nodes = values[PROCS] ? 0 : values[NODE_COUNT] ? count_of(values[NODE_COUNT]) : 1;
    }
    if (values[FEATURE])
        job->features = g_strdelimit(values[FEATURE], ":", '&');
    job->memory = values[MEMORY]        ? megabytes_of(values[MEMORY])
                  : values[PROC_MEMORY] ? megabytes_of(values[PROC_MEMORY]) * (double)job->procs
                                        : 0;
    const char *licence = strsep(&values[SOFTWARE], "+");
    if (licence)
        licences_add(job->licences, licence,
                     values[SOFTWARE] ? (amount_t)count_of(values[SOFTWARE]) : 1);
    return nullptr;
}

const struct format torque_format = {recognises, read_job};
