/* SPDX-License-Identifier: GPL-2.0-or-later */

#include <errno.h>
#include <stdio.h>
#include <string.h>

#include "model/job.h"
#include "simulator/formats.h"
#include "simulator/lines.h"

enum { MAX_LINES_BEFORE_HEADER = 20 };

const char not_a_record[] = "";

struct place {
    seconds_t submit;
    off_t offset;
};

struct workload {
    FILE *file;
    const struct format *format;
    struct log_state state;
    off_t first_offset;
    int64_t first_line;
    struct line_buffer line;
    GError *problem; /* with reading a line */
    struct logged_job job;
    GArray *order; /* struct place; only for a log that is not in order already */
    guint next;
    GPtrArray *skips;
    GHashTable *skip_by_cause;
};

static void free_skip(void *data)
{
    struct skip *skip = data;
    g_free(skip->why);
    g_free(skip->example);
    g_free(skip);
}

void workload_skip(struct workload *workload, const char *why, const char *kind,
                   const char *example)
{
    struct skip *skip = g_hash_table_lookup(workload->skip_by_cause, why);
    if (!skip) {
        skip = g_memdup2(&(struct skip){g_strdup(why), g_strconcat(kind, " ", example, nullptr)},
                         sizeof *skip);
        g_ptr_array_add(workload->skips, skip);
        g_hash_table_insert(workload->skip_by_cause, skip->why, skip);
    }
    skip->count++;
}

const GPtrArray *workload_skips(const struct workload *workload)
{
    return workload->skips;
}

int64_t workload_count_skips(const struct workload *workload)
{
    int64_t count = 0;
    POINTERS_FOREACH (workload->skips, const struct skip, skip)
        count += skip->count;
    return count;
}

const struct workload_facts *workload_facts(const struct workload *workload)
{
    return &workload->state.facts;
}

/* The log is read more than once, so a pipe goes to a temporary file first. */
static FILE *open_seekable(const char *path, GError **error)
{
    FILE *source = fopen(strcmp(path, "-") ? path : "/dev/stdin", "rbe");
    if (source && fseeko(source, 0, SEEK_CUR) == 0)
        return source;
    FILE *copy = source ? tmpfile() : nullptr;
    char block[1 << 16];
    for (size_t length; copy && (length = fread(block, 1, sizeof block, source)) > 0;)
        fwrite(block, 1, length, copy);
    if (!copy || ferror(source) || fflush(copy) != 0 || fseeko(copy, 0, SEEK_SET) != 0) {
        fail(error, "%s", g_strerror(errno));
        g_clear_pointer(&copy, fclose);
    }
    g_clear_pointer(&source, fclose);
    return copy;
}

static bool find_format(struct workload *workload, GError **error)
{
    const struct format *formats[] = {&torque_format, &sacct_format, &swf_format};
    for (int seen = 0; seen < MAX_LINES_BEFORE_HEADER; workload->first_line++) {
        workload->first_offset = ftello(workload->file);
        const char *line = line_read(workload->file, &workload->line, &workload->problem);
        if (!line)
            break;
        if (strchr(line, '\r'))
            return fail(error, "its lines end in CR alone; pipe it through tr '\\r' '\\n'");
        for (size_t i = 0; *line && i < G_N_ELEMENTS(formats); i++) {
            GError *problem = nullptr;
            workload->format = formats[i];
            if (formats[i]->recognises(&workload->state, line, &problem))
                return true;
            if (problem) {
                g_propagate_error(error, problem);
                return false;
            }
        }
        seen += *line != '\0';
    }
    if (workload->problem)
        return fail(error, "%s", workload->problem->message);
    return fail(
        error,
        "it is not SWF, sacct --parsable2 output with its header line, or a Torque accounting log; "
        "it must be UTF-8 text, so pipe a compressed log through xzcat or zcat");
}

static const char *check_job(const struct logged_job *job)
{
    if (job->procs <= 0 || job->procs > AMOUNT_MAX || job->nodes > AMOUNT_MAX)
        return "it has no processor count";
    if (job->submit < 0 || job->submit > 500 * (seconds_t)YEAR)
        return "it has no submit time";
    if (job->generic->len + job->licences->len > MAX_NAMED_RESOURCES)
        return "it is past the limit of " G_STRINGIFY(MAX_NAMED_RESOURCES) " kinds of resource";
    return job->run_time > 0 ? nullptr : "it has no run time";
}

/* Reads the next line into workload->job. Returns false at the end. */
static bool read_record(struct workload *workload, const char **problem)
{
    struct logged_job *job = &workload->job;
    char *line = workload->problem ? nullptr
                                   : line_read(workload->file, &workload->line, &workload->problem);
    if (!line)
        return false;
    if (job->generic->len || job->licences->len) {
        g_array_set_size(job->generic, 0);
        g_array_set_size(job->licences, 0);
    }
    *job =
        (struct logged_job){.cpu_seconds = -1, .generic = job->generic, .licences = job->licences};
    *problem = *line ? workload->format->read(&workload->state, line, job) : not_a_record;
    job->has_start |= job->start != 0;
    if (!*problem)
        *problem = check_job(job);
    return true;
}

/* Counts the records, and returns whether they are in order. With `order`, it only lists them. */
static bool survey(struct workload *workload, GArray *order)
{
    struct workload_facts *facts = &workload->state.facts;
    off_t offset = workload->first_offset;
    seconds_t latest = 0, earliest = NEVER;
    bool in_order = true;
    const char *problem;
    fseeko(workload->file, offset, SEEK_SET);
    for (int64_t line = workload->first_line + 1; read_record(workload, &problem);
         line++, offset = order ? ftello(workload->file) : 0) {
        if (problem && problem != not_a_record && !order) {
            char number[24];
            g_snprintf(number, sizeof number, "%" G_GINT64_FORMAT, line);
            workload_skip(workload, problem, "line", number);
        }
        if (problem)
            continue;
        in_order &= workload->job.submit >= latest;
        latest = workload->job.submit;
        earliest = MIN(earliest, latest);
        facts->records += !order;
        if (order)
            g_array_append_vals(order, &(struct place){latest, offset}, 1);
    }
    if (!workload->state.has_time_zero)
        facts->time_zero = facts->records ? earliest : 0;
    fseeko(workload->file, workload->first_offset, SEEK_SET);
    return in_order;
}

static int compare_places(const void *first, const void *second)
{
    const struct place *a = first, *b = second;
    return (a->submit > b->submit) - (a->submit < b->submit);
}

struct workload *workload_open(const char *path, GTimeZone *zone, GError **error)
{
    g_autoptr(workload_t) workload = g_new0(struct workload, 1);
    workload->state =
        (struct log_state){.facts.zone = g_time_zone_ref(zone),
                           .scratch = g_string_new(nullptr),
                           .names = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free)};
    workload->job =
        (struct logged_job){.generic = licences_create(), .licences = licences_create()};
    workload->skips = g_ptr_array_new_with_free_func(free_skip);
    workload->skip_by_cause = g_hash_table_new(g_str_hash, g_str_equal);
    if (!(workload->file = open_seekable(path, error)) || !find_format(workload, error)) {
        g_prefix_error(error, "%s: ", path);
        return nullptr;
    }
    bool is_in_order = survey(workload, nullptr);
    if (workload->problem) {
        fail(error, "%s: %s", path, workload->problem->message);
        return nullptr;
    }
    if (!is_in_order) {
        workload->order = g_array_new(false, false, sizeof(struct place));
        survey(workload, workload->order);
        g_array_sort(workload->order, compare_places); /* stable, so ties keep the file's order */
    }
    return g_steal_pointer(&workload);
}

struct workload *workload_reopen(const struct workload *workload, GError **error)
{
    /* Unlike a duplicate of the descriptor, this has a position of its own. */
    g_autofree char *path = g_strdup_printf("/proc/self/fd/%d", fileno(workload->file));
    return workload_open(path, workload->state.facts.zone, error);
}

void workload_close(struct workload *workload)
{
    if (!workload)
        return;
    g_clear_pointer(&workload->file, fclose);
    g_clear_pointer(&workload->order, g_array_unref);
    g_time_zone_unref(workload->state.facts.zone);
    g_hash_table_unref(workload->state.names);
    g_string_free(workload->state.scratch, true);
    g_free(workload->state.columns);
    g_array_unref(workload->job.generic);
    g_array_unref(workload->job.licences);
    g_hash_table_unref(workload->skip_by_cause);
    g_ptr_array_unref(workload->skips);
    g_clear_error(&workload->problem);
    line_buffer_clear(&workload->line);
    g_free(workload);
}

const struct logged_job *workload_next(struct workload *workload)
{
    if (workload->order
        && (workload->next == workload->order->len
            || fseeko(workload->file,
                      g_array_index(workload->order, struct place, workload->next++).offset,
                      SEEK_SET)
                   != 0))
        return nullptr;
    const char *problem;
    while (read_record(workload, &problem))
        if (!problem)
            return &workload->job;
    return nullptr;
}
