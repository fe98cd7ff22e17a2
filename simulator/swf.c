/* SPDX-License-Identifier: GPL-2.0-or-later */

/* The Standard Workload Format of the Parallel Workloads Archive. */
#include <string.h>

#include "model/text.h"
#include "simulator/formats.h"

enum field {
    ID,
    SUBMIT,
    WAIT,
    RUN_TIME,
    PROCS_GIVEN,
    CPU_TIME,
    MEMORY_USED,
    PROCS,
    TIME_LIMIT,
    MEMORY,
    STATUS,
    USER,
    GROUP,
    PROGRAM,
    QUEUE,
    PARTITION,
    PRECEDING_JOB,
    THINK_TIME,
    N_FIELDS,
};

static bool recognises(struct log_state *state, const char *line, GError **)
{
    g_auto(GStrv) fields = text_words(line, " \t");
    double number;
    return state->has_time_zero = fields[0]
                                  && (fields[0][0] == ';'
                                      || (g_strv_length(fields) >= N_FIELDS
                                          && number_parse(fields[0], &number, nullptr)));
}

/* "; Note: users 1=alice 2=bob; groups 1=phys" names the numbers. */
static void read_names(struct log_state *state, char **words)
{
    const char *kind = nullptr;
    for (; *words; words++) {
        char *equals = strchr(*words, '=');
        if (!equals)
            kind = !strcmp(*words, "users")    ? "user"
                   : !strcmp(*words, "groups") ? "group"
                                               : nullptr;
        else if (kind)
            g_hash_table_insert(state->names,
                                g_strdup_printf("%s %.*s", kind, (int)(equals - *words), *words),
                                g_strdup(equals + 1));
    }
}

/* GLib would take a path, or a table in the zones' folder, for a zone, and read that file. */
static GTimeZone *zone_named(const char *name)
{
    return g_ascii_islower(*name) || *name == '/' || strchr(name, '.')
               ? nullptr
               : g_time_zone_new_identifier(name);
}

/* Only lines before the first job count, so that a job is the same in each reading of the log. */
static const char *read_header(struct log_state *state, const char *line)
{
    struct workload_facts *facts = &state->facts;
    g_auto(GStrv) words = text_words(line, ";: \t");
    if (!words[0] || !words[1])
        return not_a_record;
    if (state->is_past_header)
        return g_ascii_strcasecmp(words[0], "UnixStartTime")
                   ? not_a_record
                   : "it is a UnixStartTime after the first job, and moves no job's time";
    GTimeZone *zone =
        g_ascii_strcasecmp(words[0], "TimeZoneString") ? nullptr : zone_named(words[1]);
    if (zone) {
        g_time_zone_unref(facts->zone);
        facts->zone = zone;
    } else if (!g_ascii_strcasecmp(words[0], "MaxProcs")) {
        facts->max_procs = g_ascii_strtoll(words[1], nullptr, 10);
    } else if (!g_ascii_strcasecmp(words[0], "UnixStartTime")) {
        facts->time_zero = CLAMP(g_ascii_strtoll(words[1], nullptr, 10), 0, UINT32_MAX);
    } else if (!g_ascii_strcasecmp(words[0], "Queue") && words[2]) {
        g_hash_table_insert(state->names, g_strconcat("queue ", words[1], nullptr),
                            g_strdup(words[2]));
    } else if (!g_ascii_strcasecmp(words[0], "Note")) {
        read_names(state, words + 1);
    }
    return not_a_record;
}

static const char *name_of(const struct log_state *state, const char *kind, const char *number)
{
    if (*number == '-')
        return nullptr;
    if (!g_hash_table_size(state->names))
        return number;
    const char *name = g_hash_table_lookup(
        state->names, g_string_append(g_string_assign(state->scratch, kind), number)->str);
    return name ? name : number;
}

/* Nearly every field is a short whole number, and a log has millions of them. */
static bool read_number(const char *text, double *number)
{
    const char *digit = text + (*text == '-');
    int64_t whole = 0;
    for (int count = 0; g_ascii_isdigit(*digit) && count < 12; count++)
        whole = 10 * whole + (*digit++ - '0');
    *number = (double)(*text == '-' ? -whole : whole);
    return (!*digit && g_ascii_isdigit(digit[-1])) || number_parse(text, number, nullptr);
}

static const char *read_job(struct log_state *state, char *line, struct logged_job *job)
{
    char *fields[N_FIELDS], *at = line + strspn(line, " \t");
    double numbers[N_FIELDS];
    if (*at == ';')
        return read_header(state, at);
    for (int field = 0; field < N_FIELDS; field++) {
        for (fields[field] = at; *at > ' ';)
            at++;
        while (*at == ' ' || *at == '\t')
            *at++ = '\0';
        if (!*fields[field] || (field <= MEMORY && !read_number(fields[field], &numbers[field])))
            return "it does not have the 18 numbers of an SWF record";
    }
    state->is_past_header = true;
    job->id = fields[ID];
    job->user = name_of(state, "user ", fields[USER]);
    job->group = name_of(state, "group ", fields[GROUP]);
    job->class_name = name_of(state, "queue ", fields[QUEUE]);
    job->submit = numbers[SUBMIT] < 0 ? -1 : state->facts.time_zero + (seconds_t)numbers[SUBMIT];
    job->has_start = numbers[WAIT] >= 0;
    job->start = job->has_start ? job->submit + (seconds_t)MIN(numbers[WAIT], NEVER) : 0;
    job->run_time = (seconds_t)numbers[RUN_TIME];
    job->time_limit = (seconds_t)numbers[TIME_LIMIT];
    job->procs_given = (int64_t)numbers[PROCS_GIVEN];
    job->procs = numbers[PROCS] > 0 ? (int64_t)numbers[PROCS] : job->procs_given;
    job->memory = MAX(numbers[MEMORY], 0) * (double)job->procs / 1024;
    job->cpu_seconds = numbers[CPU_TIME] * (double)job->procs;
    return job->time_limit > 0 ? nullptr : "it has no time limit";
}

const struct format swf_format = {recognises, read_job};
