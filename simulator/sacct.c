/* SPDX-License-Identifier: GPL-2.0-or-later */

/* The output of sacct --parsable2, whose columns go by the names in its header. */
#include <string.h>

#include "model/text.h"
#include "simulator/formats.h"

enum column {
    ID,
    SUBMIT,
    ELAPSED,
    PROCS, /* these must be there */
    TIME_LIMIT,
    NODES,
    START,
    NAME,
    USER,
    GROUP,
    ACCOUNT,
    PARTITION,
    QOS,
    TRES,
    FEATURES,
    RESERVATION,
    COMMENT,
    CPU_TIME,
    HOST,
    WCKEY,
    FLAGS,
    N_COLUMNS,
};

/* Each with the column that can stand in for it. */
static const char *const headings[N_COLUMNS][2] = {{"JobID", "JobIDRaw"},
                                                   {"Submit"},
                                                   {"Elapsed", "ElapsedRaw"},
                                                   {"NCPUS", "AllocCPUS"},
                                                   {"Timelimit"},
                                                   {"NNodes", "AllocNodes"},
                                                   {"Start"},
                                                   {"JobName"},
                                                   {"User", "UID"},
                                                   {"Group", "GID"},
                                                   {"Account"},
                                                   {"Partition"},
                                                   {"QOS"},
                                                   {"ReqTRES", "AllocTRES"},
                                                   {"Constraints"},
                                                   {"Reservation"},
                                                   {"Comment"},
                                                   {"TotalCPU"},
                                                   {"SubmitHost"},
                                                   {"WCKey"},
                                                   {"Flags"}};

static int find_heading(char **names, const char *heading)
{
    for (int i = 0; heading && names[i]; i++)
        if (!g_ascii_strcasecmp(g_strstrip(names[i]), heading))
            return i;
    return -1;
}

static bool recognises(struct log_state *state, const char *line, GError **error)
{
    g_auto(GStrv) names = g_strsplit(line, "|", -1);
    int columns[N_COLUMNS], found = 0;
    for (int column = 0; column < N_COLUMNS; column++) {
        columns[column] = find_heading(names, headings[column][0]);
        columns[column] =
            columns[column] < 0 ? find_heading(names, headings[column][1]) : columns[column];
        found += columns[column] >= 0;
    }
    if (found < 2)
        return g_regex_match_simple("^\\W*JobID\\W.*Submit", line, G_REGEX_CASELESS | G_REGEX_RAW,
                                    0)
               && fail(error, "its columns are not parted by '|'; run sacct with --parsable2");
    for (int column = 0; column <= PROCS; column++)
        if (columns[column] < 0)
            return fail(error, "it has no %s column; add that to sacct's --format",
                        headings[column][0]);
    state->columns = g_memdup2(columns, sizeof columns);
    state->n_columns = (int)g_strv_length(names);
    return true;
}

/* [D-][HH:]MM:SS[.mmm], or plain seconds. Anything else is -1. */
static seconds_t read_duration(const char *text)
{
    seconds_t total = 0, days = 0;
    for (char *end; text && g_ascii_isdigit(*text); text = end + 1) {
        seconds_t field = (seconds_t)MIN(g_ascii_strtoull(text, &end, 10), UINT32_MAX);
        if (*end == '-')
            days = field;
        else
            total = MIN(60 * total + field, NEVER);
        if (!*end || *end == '.')
            return MIN(days * DAY + total, NEVER);
        if (*end != '-' && *end != ':')
            break;
    }
    return -1;
}

static seconds_t read_time(const char *text, GTimeZone *zone)
{
    double seconds;
    if (!text || number_parse(text, &seconds, nullptr))
        return text ? (seconds_t)seconds : -1;
    g_autoptr(GDateTime) time = g_date_time_new_from_iso8601(text, zone);
    return time ? g_date_time_to_unix(time) : -1;
}

/* sacct writes 1024 as "1K". */
static int64_t read_count(const char *text)
{
    char *end = nullptr;
    double count = text ? g_ascii_strtod(text, &end) : 0;
    if (end && *end)
        count *= !strcmp(end, "K") ? 1024 : !strcmp(end, "M") ? 1024 * 1024 : -1;
    return count >= 0 && count < 1e15 ? (int64_t)count : -1;
}

static bool read_resources(char *list, struct logged_job *job)
{
    for (char *value; list && (value = strsep(&list, ","));) {
        const char *name = strsep(&value, "=");
        double *size = !strcmp(name, "mem")       ? &job->memory
                       : !strcmp(name, "vmem")    ? &job->swap
                       : !strcmp(name, "fs/disk") ? &job->disk
                                                  : nullptr;
        GArray *counts = g_str_has_prefix(name, "gres/")      ? job->generic
                         : g_str_has_prefix(name, "license/") ? job->licences
                                                              : nullptr;
        int64_t count = counts ? read_count(value) : 0;
        if (!value || count < 0 || (size && !megabytes_parse(value, size, nullptr)))
            return false;
        if (count && counts->len <= MAX_NAMED_RESOURCES)
            licences_add(counts, strchr(name, '/') + 1, (amount_t)MIN(count, AMOUNT_MAX));
    }
    return true;
}

/* Slurm does not quote a "|" in the text that users write, so any spare ones are taken to be there.
 */
static bool split_row(const struct log_state *state, char *line, char **cells)
{
    int spare = 1 - state->n_columns;
    for (const char *at = line; (at = strchr(at, '|')); at++)
        spare++;
    const int *columns = state->columns;
    int elastic = columns[FEATURES] >= 0 ? columns[FEATURES]
                  : columns[NAME] >= 0   ? columns[NAME]
                                         : columns[COMMENT];
    if (spare < 0 || (spare > 0 && elastic < 0))
        return false;
    for (int position = 0; position < state->n_columns; position++) {
        char *cell = strsep(&line, "|");
        for (; position == elastic && spare > 0; spare--) {
            line[-1] = '|';
            strsep(&line, "|");
        }
        for (int column = 0; column < N_COLUMNS; column++)
            if (columns[column] == position)
                cells[column] = *g_strstrip(cell) ? cell : nullptr;
    }
    return true;
}

static const char *read_job(struct log_state *state, char *line, struct logged_job *job)
{
    char *cells[N_COLUMNS] = {};
    if (!line[strspn(line, "| \t")])
        return not_a_record;
    if (!split_row(state, line, cells) || !cells[ID])
        return "it does not have the header's columns";
    if (!g_ascii_strncasecmp(cells[ID], "JobID", 5))
        return not_a_record;
    if (strchr(cells[ID], '.'))
        return "it is a step of a job; sacct -X leaves those out";
    *job = (struct logged_job){
        cells[ID],
        cells[NAME],
        cells[USER],
        cells[GROUP],
        cells[ACCOUNT],
        cells[PARTITION],
        cells[QOS],
        cells[FEATURES],
        cells[RESERVATION],
        cells[COMMENT],
        read_time(cells[SUBMIT], state->facts.zone),
        MAX(read_time(cells[START], state->facts.zone), 0),
        read_duration(cells[ELAPSED]),
        read_duration(cells[TIME_LIMIT]),
        read_count(cells[PROCS]),
        read_count(cells[NODES]),
        .cpu_seconds = (double)read_duration(cells[CPU_TIME]),
        .generic = job->generic,
        .licences = job->licences,
        .host = cells[HOST],
        .wckey = cells[WCKEY] ? cells[WCKEY] + (*cells[WCKEY] == '*') : nullptr,
        .cannot_requeue = cells[FLAGS] && strcasestr(cells[FLAGS], "NoRequeue"),
        .cannot_suspend = cells[FLAGS] && strcasestr(cells[FLAGS], "NoSuspend")};
    if (job->submit < 0)
        return "its Submit is not a time such as 2024-01-31T12:00:00";
    if (job->time_limit < 0 && cells[TIME_LIMIT] && !g_ascii_isalpha(*cells[TIME_LIMIT]))
        return "its Timelimit is not a duration such as 1-12:00:00";
    job->time_limit = MAX(job->time_limit, 0);
    if (job->nodes < 0)
        return "its NNodes is not a count";
    return read_resources(cells[TRES], job) ? nullptr
                                            : "its ReqTRES is not a list such as mem=4G,gres/gpu=1";
}

const struct format sacct_format = {recognises, read_job};
