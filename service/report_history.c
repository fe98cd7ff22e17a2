/* SPDX-License-Identifier: GPL-2.0-or-later */

/* The report's finished jobs and statistics. */
#include "service/report.h"
#include "service/state.h"

static void put_finished_job(json_object *object, const struct finished_job *job)
{
    put_text(object, "id", job->id);
    put_text(object, "name", job->name);
    put_text(object, "state", job->ending);
    put_text(object, "section", "finished");
    for (enum scope scope = 0; scope < SCOPE_SYSTEM; scope++)
        put_text(object, scope_noun(scope), job->credentials[scope]);
    put_integer(object, "procs", job->procs);
    put_integer(object, "nodes", job->nodes);
    put_integer(object, "time_limit", job->time_limit);
    put_integer(object, "submit", job->submit);
    put_integer(object, "bypass", job->bypassed);
    put_integer(object, "starts", job->starts);
    put_flag(object, "backfilled", job->backfilled);
    put_text(object, "waited_for", job->waited_for);
    put_integer(object, "end", job->end);
    if (!job->hosts)
        return;
    put_integer(object, "start", job->start);
    put_text(object, "hosts", job->hosts);
}

void report_put_finished(json_object *report, const struct history *history,
                         const struct report_request *request)
{
    json_object *list = put_object(report, "finished", json_object_new_array());
    for (const GList *link = history->finished.head; link; link = link->next) {
        const struct finished_job *job = link->data;
        if (ids_name_job(request->jobs, job->id) && !request_hides_job(request, job->uid))
            put_finished_job(append_object(list), job);
    }
}

void report_put_statistics(json_object *report, const struct snapshot *snapshot,
                           const struct report_request *request)
{
    json_object *statistics = put_object(
        report, "statistics",
        history_to_json(snapshot->history,
                        request_hides_usage(request) || request->hidden & PRIVATE_CREDENTIALS
                            ? request->user
                            : nullptr));
    double counts[2] = {}, backlog = 0, active = 0;
    for (guint i = 0; i < snapshot->waiting->len; i++) {
        const struct job_status *status = &g_array_index(snapshot->waiting, struct job_status, i);
        if (request->hidden && request_hides_job(request, status->claim->job->submission->uid))
            continue;
        counts[reason_blocks(&status->reason)]++;
        if (!reason_blocks(&status->reason))
            backlog += (double)status->option->procs * (double)status->option->duration;
    }
    for (guint i = 0; i < snapshot->running->len; i++)
        active += !request_hides_job(
            request,
            g_array_index(snapshot->running, struct job_status, i).claim->job->submission->uid);
    put_number(statistics, "active_jobs", active);
    put_number(statistics, "idle_jobs", counts[0]);
    put_number(statistics, "blocked_jobs", counts[1]);
    put_number(statistics, "backlog", backlog);
}
