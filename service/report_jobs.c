/* SPDX-License-Identifier: GPL-2.0-or-later */

/* The report's jobs, as a table. */
#include <string.h>

#include "model/text.h"
#include "partitions/hostrange.h"
#include "sched/predictive.h"
#include "service/report.h"
#include "service/table.h"

static const char *const component_names[N_COMPONENTS] = {"Cred", "FS", "Serv", "Targ", "Res"};
/* The headings of Maui's diagnose -p. */
static const char *const factor_names[N_FACTORS] = {
    "User", "Group", "Accnt", "Class", "QOS",   "User",  "Group", "Accnt", "Class",
    "QOS",  "Tree",  "QTime", "XFctr", "Bypas", "QTime", "XFctr", "Node",  "Proc",
    "Mem",  "Swap",  "Disk",  "PS",    "PE",    "WTime", "UProc", "UJob"};

/* clang-format off */
#define JOB_COLUMNS(X) \
    X(USER, TEXT, "user") X(GROUP, TEXT, "group") X(ACCOUNT, TEXT, "account") \
    X(CLASS, TEXT, "class") X(QOS, TEXT, "qos") \
    X(ID, TEXT, "id") X(NAME, TEXT, "name") X(STATE, TEXT, "state") X(PART, TEXT, "section") \
    X(PROCS, NUMBER, "procs") X(NODES, NUMBER, "nodes") X(MEMORY, NUMBER, "memory") \
    X(PE, NUMBER, "pe") X(FEATURES, TEXT, "features") X(FLAGS, TEXT, "flags") \
    X(TIME_LIMIT, NUMBER, "time_limit") X(SUBMIT, NUMBER, "submit") X(BYPASS, NUMBER, "bypass") \
    X(STARTS, NUMBER, "starts") \
    X(BACKFILLED, FLAG, "backfilled") X(WAITED_FOR, TEXT, "waited_for") \
    X(CORES_TAKEN_UNTIL, NUMBER, "cores_taken_until") \
    X(PRIORITY, NUMBER, "priority") X(FIXED, FLAG, "fixed_priority") \
    X(OFFSET, NUMBER, "priority_offset") X(NICE, NUMBER, "nice") X(TIER, NUMBER, "tier") \
    X(QUEUED_SINCE, NUMBER, "queued_since") X(IS_RESERVED, FLAG, "reserved") \
    X(REASON_CODE, TEXT, "reason.code") X(REASON_TEXT, TEXT, "reason.text") \
    X(REASON_LINE, TEXT, "reason.line") \
    X(START, NUMBER, "start") X(END, NUMBER, "end") X(HOSTS, TEXT, "hosts") \
    X(SPREAD, TEXT, "spread") X(FIRST_HOST, TEXT, "first_host") X(PARTITION, TEXT, "partition") \
    X(OVERTAKEN_BY, TEXT, "overtaken_by") X(OVERTAKEN_FROM, NUMBER, "overtaken_from") \
    X(PREDICTED_RUN, NUMBER, "prediction.run_time") X(EVIDENCE, NUMBER, "prediction.evidence") \
    X(HAS_PASSED, FLAG, "prediction.passed") X(POINTS, NUMBER, "prediction.points") \
    X(IS_SCOUT, FLAG, "prediction.scout") X(DUE, NUMBER, "prediction.due") \
    X(IS_FIRM, FLAG, "prediction.firm")
/* clang-format on */

/* In groups: credentials by scope; of every job; of running, of waiting and of placed ones;
 * of any job's prediction, and of a waiting one's. */
enum job_column {
#define NAME_COLUMN(constant, type, name) JOB_##constant,
    JOB_COLUMNS(NAME_COLUMN) N_JOB_COLUMNS
};

static const struct heading {
    enum cell_type type;
    const char *name;
} headings[N_JOB_COLUMNS] = {
#define HEAD_COLUMN(constant, type, name) {CELL_##type, name},
    JOB_COLUMNS(HEAD_COLUMN)};

struct writer {
    GString *text;
    const struct snapshot *snapshot;
    const struct report_request *request;
    int n_columns;
    enum job_column columns[N_JOB_COLUMNS];
    int n_values; /* of a breakdown, in the order shown */
    int values[N_COMPONENTS + N_FACTORS];
};

char *report_reason(const struct reason *reason, seconds_t now, uint32_t uid,
                    const struct report_request *request)
{
    struct reason shown = *reason;
    shown.is_private =
        request_hides_usage(request) && !(uid == request->uid && reason_is_users_own(reason));
    if (request->hidden & PRIVATE_RESERVATIONS && reason->code == REASON_RESERVED)
        shown.name = PRIVATE_NAME;
    return reason_sentence(&shown, now);
}

char *report_spread(const struct booking *booking)
{
    GString *text = g_string_new(nullptr);
    for (int first = 0, end = 0; first < booking->n_nodes; first = end) {
        amount_t procs = booking_amounts(booking, first)[RESOURCE_PROCS];
        while (end < booking->n_nodes && booking_amounts(booking, end)[RESOURCE_PROCS] == procs)
            end++;
        g_string_append_printf(text, end - first > 1 ? "%s%dx%d" : "%s%d", first ? "," : "", procs,
                               end - first);
    }
    return g_string_free(text, false);
}

static const char *state_of(const struct job_status *status)
{
    const struct job *job = status->claim->job;
    if (job->state != JOB_IS_WAITING)
        return job->state == JOB_IS_RUNNING ? "Running" : "Suspended";
    if (status->reason.code == REASON_HOLD)
        return status->holds & HOLD_BATCH    ? "BatchHold"
               : status->holds & HOLD_SYSTEM ? "SystemHold"
                                             : "UserHold";
    return status->reason.code == REASON_DEFERRED ? "Deferred" : job->host_held ? "Hold" : "Idle";
}

static char *flags_of(const struct option *option)
{
    unsigned flags = option->identity->flags & ~option->identity->dormant_flags;
    return g_strchomp(
        g_strconcat(option->claim->job->submission->cannot_requeue ? "" : "RESTARTABLE ",
                    flags & FLAG_PREEMPTEE ? "PREEMPTEE " : "",
                    flags & FLAG_PREEMPTOR ? "PREEMPTOR " : "", nullptr));
}

static void put_own(GString *text, char *value)
{
    table_put_text(text, value);
    g_free(value);
}

static void put_word(const struct writer *writer, const struct job_status *status,
                     enum job_column column)
{
    GString *text = writer->text;
    const struct job *job = status->claim->job;
    const struct layout *layout = writer->snapshot->site->layout;
    const struct booking *booking = status->booking;
    const struct setting *line = status->reason.setting;
    const struct credential *credential;
    switch (column) {
    case JOB_ID:
        return table_put_text(text, job->id);
    case JOB_NAME:
        return table_put_text(text, job->submission->name);
    case JOB_STATE:
        return table_put_text(text, state_of(status));
    case JOB_PART:
        return table_put_text(text, job->state != JOB_IS_WAITING     ? "active"
                                    : reason_blocks(&status->reason) ? "blocked"
                                                                     : "idle");
    case JOB_FEATURES:
        return table_put_text(text, job->submission->constraint);
    case JOB_FLAGS:
        return put_own(text, flags_of(status->option));
    case JOB_WAITED_FOR:
        return table_put_text(text, status->waited_for);
    case JOB_REASON_CODE:
        return table_put_text(text, reason_word(status->reason.code));
    case JOB_REASON_TEXT:
        return put_own(text, report_reason(&status->reason, writer->snapshot->now,
                                           job->submission->uid, writer->request));
    case JOB_REASON_LINE:
        return put_own(text, line && line->source.file
                                 ? g_strdup_printf("%s:%d", line->source.file, line->source.line)
                                 : nullptr);
    case JOB_HOSTS:
        return put_own(text, hostrange_of_nodes(layout->cluster, booking->nodes, booking->n_nodes));
    case JOB_SPREAD:
        return put_own(text, report_spread(booking));
    case JOB_FIRST_HOST:
        return table_put_text(text, layout->cluster->nodes[booking->nodes[0]].name);
    case JOB_PARTITION:
        return table_put_text(text,
                              layout->partitions[layout->nodes[booking->nodes[0]].partition].name);
    case JOB_OVERTAKEN_BY:
        return table_put_text(text, status->overtaken_by);
    default:
        credential = status->option->identity->credentials[column];
        table_put_text(text, credential ? credential->name : nullptr);
    }
}

static double figure_of_prediction(const struct snapshot *snapshot, const struct job_status *status,
                                   enum job_column column)
{
    const struct prediction *prediction = status->prediction;
    switch (column) {
    case JOB_PREDICTED_RUN:
        return (double)(seconds_t)(prediction->run.typical + 0.5F);
    case JOB_EVIDENCE:
        return prediction->run.evidence;
    case JOB_HAS_PASSED:
        return prediction->has_passed;
    case JOB_POINTS:
        return status->lead;
    case JOB_IS_SCOUT:
        return prediction->is_scout;
    case JOB_DUE:
        return (double)(status->queued_since + snapshot->wait_target);
    default:
        return status_is_promised(status);
    }
}

static double figure_of(const struct job_status *status, enum job_column column, seconds_t now)
{
    const struct option *option = status->option;
    const struct job *job = status->claim->job;
    const struct booking *booking = status->booking;
    switch (column) {
    case JOB_PROCS:
        return (double)option->procs;
    case JOB_NODES:
        return (double)option->nodes;
    case JOB_MEMORY:
        return (double)option->request->memory;
    case JOB_PE:
        return option->pe;
    case JOB_TIME_LIMIT:
        return (double)option->duration;
    case JOB_SUBMIT:
        return (double)job->submission->time;
    case JOB_BYPASS:
        return status->bypassed;
    case JOB_STARTS:
        return status->starts;
    case JOB_BACKFILLED:
        return status->backfilled;
    case JOB_CORES_TAKEN_UNTIL:
        return (double)job->not_before;
    case JOB_PRIORITY:
        return status->priority;
    case JOB_FIXED:
        return job->submission->fixed_priority || status->has_system_priority;
    case JOB_OFFSET:
        return status->priority_offset;
    case JOB_NICE:
        return (double)job->submission->nice;
    case JOB_TIER:
        return status->tier;
    case JOB_QUEUED_SINCE:
        return (double)status->queued_since;
    case JOB_IS_RESERVED:
        return status->reserved;
    case JOB_OVERTAKEN_FROM:
        return (double)status->overtaken_from;
    default:
        return (double)((column == JOB_START ? booking->start : booking->end)
                        + (job->state == JOB_IS_WAITING ? MAX(now - booking->start, 0) : 0));
    }
}

static bool has_cell(const struct writer *writer, const struct job_status *status,
                     enum job_column column)
{
    if (column < JOB_BACKFILLED)
        return true;
    if (column >= JOB_PREDICTED_RUN)
        return status->prediction
               && !request_hides_prediction(writer->request, status->claim->job->submission->uid)
               && (status->claim->job->state == JOB_IS_WAITING
                       ? option_is_predictive(status->option)
                       : column < JOB_POINTS);
    if (column == JOB_CORES_TAKEN_UNTIL)
        return status->claim->job->state == JOB_IS_SUSPENDED && status->claim->job->not_before;
    if (column < JOB_START)
        return (status->claim->job->state == JOB_IS_WAITING) == (column >= JOB_PRIORITY);
    return column < JOB_OVERTAKEN_BY
               ? status->booking && status->booking->n_nodes
               : status->overtaken_by && !request_hides_job(writer->request, status->overtaker_uid);
}

static bool is_on(const struct booking *booking, int node)
{
    for (int i = 0; booking && i < booking->n_nodes; i++)
        if (booking->nodes[i] == node)
            return true;
    return false;
}

static void put_row(const struct writer *writer, const struct job_status *status)
{
    const struct job *job = status->claim->job;
    const struct report_request *request = writer->request;
    if ((request->hidden && request_hides_job(request, job->submission->uid))
        || (request->node
            && !is_on(status->booking,
                      cluster_find_node(writer->snapshot->site->cluster, request->node))))
        return;
    for (int i = 0; i < writer->n_columns; table_end_cell(writer->text), i++) {
        enum job_column column = writer->columns[i];
        if (!has_cell(writer, status, column))
            continue;
        if (headings[column].type == CELL_TEXT)
            put_word(writer, status, column);
        else if (column >= JOB_PREDICTED_RUN)
            table_put_number(writer->text, figure_of_prediction(writer->snapshot, status, column));
        else
            table_put_number(writer->text, figure_of(status, column, writer->snapshot->now));
    }
    for (int i = 0; i < writer->n_values; table_end_cell(writer->text), i++)
        if (job->state == JOB_IS_WAITING)
            table_put_number(writer->text, status->breakdown ? status->breakdown[writer->values[i]]
                                           : i               ? job->submission->host_factors[i - 1]
                                                             : status->priority);
    table_end_row(writer->text);
}

/* The positions of the formula's factors. Maui shows the QOS before the class. */
static void order_factors(const struct formula *formula, int order[N_FACTORS])
{
    for (int i = 0; i < formula->n_factors; i++) {
        enum factor factor = formula->factors[i];
        bool swaps = i && formula->factors[i - 1] == factor - 1
                     && (factor == FACTOR_QOS || factor == FACTOR_FS_QOS);
        order[i] = i - swaps;
        order[i - swaps] = i;
    }
}

static void head_value(struct writer *writer, const char *component, const char *factor, int value)
{
    g_autofree char *name =
        g_strconcat("components.", component, factor ? ".factors." : ".value", factor, nullptr);
    table_put_heading(writer->text, CELL_NUMBER, name);
    writer->values[writer->n_values++] = value;
}

static void head_breakdown(struct writer *writer, const struct formula *formula)
{
    int order[N_FACTORS];
    order_factors(formula, order);
    for (int i = 0; formula->from_host && i <= MAX_HOST_FACTORS; i++)
        head_value(writer, "Host", i ? host_factor_names[i - 1] : nullptr, i);
    for (int i = 0; i < formula->n_factors; i++) {
        enum component component = component_of(formula->factors[i]);
        if (!i || component_of(formula->factors[i - 1]) != component)
            head_value(writer, component_names[component], nullptr, (int)component);
        head_value(writer, component_names[component], factor_names[formula->factors[order[i]]],
                   N_COMPONENTS + order[i]);
    }
}

void report_put_formula(json_object *report, const struct formula *formula)
{
    put_text(report, "priority_source", formula->from_host ? "HOST" : "LANAI");
    json_object *weights = put_object(report, "weights", json_object_new_object());
    int order[N_FACTORS];
    order_factors(formula, order);
    for (int i = 0; i < (formula->from_host ? MAX_HOST_FACTORS : formula->n_factors); i++) {
        enum factor factor = formula->from_host ? 0 : formula->factors[order[i]];
        const char *name = formula->from_host ? "Host" : component_names[component_of(factor)];
        json_object *component = get_object(weights, name);
        if (!component) {
            component = put_object(weights, name, json_object_new_object());
            if (!formula->from_host)
                put_number(component, "weight", formula->component_weights[component_of(factor)]);
            put_object(component, "factors", json_object_new_object());
        }
        put_object(get_object(component, "factors"),
                   formula->from_host ? host_factor_names[i] : factor_names[factor],
                   formula->from_host ? nullptr : json_number(formula->weights[factor]));
    }
}

void report_put_jobs(json_object *report, struct inquiry *inquiry,
                     const struct report_request *request, GString *table)
{
    const struct snapshot *snapshot = inquiry_snapshot(inquiry);
    struct writer writer = {table, snapshot, request};
    g_auto(GStrv) wanted = request->columns ? text_words(request->columns, ",") : nullptr;
    /* The id comes first, for those who read the JSON. */
    for (int i = 0; i < (snapshot->predictor ? N_JOB_COLUMNS : JOB_PREDICTED_RUN); i++) {
        enum job_column column = i == 0 ? JOB_ID : i <= JOB_ID ? i - 1 : i;
        if (i && wanted && !g_strv_contains((const char *const *)wanted, headings[column].name))
            continue;
        writer.columns[writer.n_columns++] = column;
        table_put_heading(table, headings[column].type, headings[column].name);
    }
    if (request->sections & SECTION_FACTORS)
        head_breakdown(&writer, &snapshot->formula);
    table_end_row(table);
    put_flag(report, "jobs_are_private", request->hidden & PRIVATE_JOBS);
    if (request->jobs) {
        g_autoptr(GPtrArray) found = inquiry_find(inquiry, request->jobs);
        POINTERS_FOREACH (found, const struct job_status, status)
            put_row(&writer, status);
        return;
    }
    const GArray *lists[] = {snapshot->running, snapshot->waiting};
    for (size_t list = 0; list < G_N_ELEMENTS(lists); list++)
        for (guint i = 0; i < lists[list]->len; i++)
            put_row(&writer, &g_array_index(lists[list], struct job_status, i));
}
