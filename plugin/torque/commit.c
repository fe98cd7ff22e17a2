/* SPDX-License-Identifier: GPL-2.0-or-later */

/* Carrying out the plan: starts, evictions and overruns. */
#include "plugin/torque/adapter.h"

#include <signal.h>

#include "plugin/torque/allocation.h"
#include "plugin/torque/request.h"

enum { REPEAT_ORDER_SECONDS = 30 };

static bool ask_for_job(struct adapter *adapter, struct job_note *note, struct listing **listing,
                        struct changes *changes, GError **error)
{
    *listing = adapter_list(adapter, SUBJECT_JOBS, note->name, error);
    if (g_error_matches(*error, LANAI_ERROR, LINK_NO_SUCH_JOB))
        jobs_forget(adapter, note, changes);
    else if (*listing && (*listing)->items->len == 1)
        jobs_take(adapter, (*listing)->items->pdata[0], changes);
    else if (*listing)
        fail(error, "the server does not list it");
    return !*error;
}

/* One that the policy gave. The mom enforces only what the job's record has. */
static bool set_time_limit(struct adapter *adapter, const struct job_note *note,
                           const struct booking *booking, GError **error)
{
    seconds_t duration = booking->end - booking->start;
    if (note->job->submission->requests->time_limit || duration >= YEAR)
        return true;
    g_autofree char *seconds = g_strdup_printf("%d", (int)duration);
    return adapter_call(
        adapter, &(struct job_call){VERB_ALTER, note->name, seconds, "Resource_List", "walltime"},
        error);
}

/* The server starts whatever it is told to, so the job is looked at once more. */
static bool start_job(struct adapter *adapter, const struct start *start, struct changes *changes,
                      GError **error)
{
    struct job_note *note = note_by_key(adapter, start->job->key);
    g_autoptr(listing_t) listing = nullptr;
    /* After a call that got no answer, only a scan shows what has started. */
    if (adapter->must_scan || adapter_has_new_policy(adapter))
        return fail(error, "the server or the policy has to be read again");
    if (!note || !ask_for_job(adapter, note, &listing, changes, error))
        return !note || g_error_matches(*error, LANAI_ERROR, LINK_NO_SUCH_JOB);
    /* The service is about to hear what has become of it. */
    if (!note->job || note->job->state != JOB_IS_WAITING || note->job->host_reason
        || note->job->submission != start->job->submission)
        return true;
    const struct listed *record = listing->items->pdata[0];
    g_autofree char *hosts =
        host_list_of(adapter->inventory, start->job->submission->requests, start->booking);
    if (!set_time_limit(adapter, note, start->booking, error)
        || !adapter_call(adapter, &(struct job_call){VERB_RUN, note->name, hosts}, error)) {
        host_log(&adapter->host, MESSAGE_ERROR, "cannot start job %s on %.200s: %s", note->id,
                 hosts, (*error)->message);
        adapter_watch(adapter, note);
        return false;
    }
    host_log(&adapter->host, MESSAGE_INFO, "%s job %s in %s on %.200s",
             start->backfilled ? "backfilled" : "started", note->id,
             start->job->submission->requests->class_name, hosts);
    jobs_launch(adapter, note, record, start->booking, changes);
    comment_on_start(adapter, note);
    return true;
}

/* The server takes a while to obey, and the order comes again each second meanwhile. */
void order_eviction(struct adapter *adapter, struct job_note *note, enum eviction_mode mode,
                    const char *sentence)
{
    seconds_t now = time(nullptr);
    if (note->ordered_at && now < note->ordered_at + REPEAT_ORDER_SECONDS)
        return;
    host_log(&adapter->host, MESSAGE_INFO, "%s", sentence);
    /* The owner gets it by mail. It does not begin as any of the server's own options do. */
    g_autofree char *message = g_strconcat(COMMENT_PREFIX, sentence, nullptr);
    if (mode == EVICT_REQUEUE)
        errands_add(adapter->errands, &(struct job_call){VERB_REQUEUE, note->name}, "requeue");
    else if (mode == EVICT_SUSPEND)
        errands_add(adapter->errands, &(struct job_call){VERB_SIGNAL, note->name, "suspend"},
                    "suspend");
    else
        errands_add(adapter->errands, &(struct job_call){VERB_DELETE, note->name, message},
                    "cancel");
    note->ordered_at = now;
    adapter_watch(adapter, note);
}

/* The service says so only once, and the server may not obey at once. */
void cancel_overrun(struct adapter *adapter, struct job_note *note)
{
    g_autofree char *sentence = g_strdup_printf(
        "job %s is cancelled: it is past its time limit by more than JOBMAXOVERRUN", note->id);
    note->overran_end = note->job->allocation->end;
    order_eviction(adapter, note, EVICT_CANCEL, sentence);
}

static void log_eviction(const struct adapter *adapter, const char *lead,
                         const struct eviction *eviction)
{
    g_autofree char *text = eviction_sentence(eviction, lead);
    host_log(&adapter->host, MESSAGE_INFO, "%s", text);
}

static void watch_for_its_end(struct adapter *adapter, struct job_note *note,
                              const struct eviction *eviction)
{
    if (eviction->mode != EVICT_REQUEUE)
        return;
    note->warned_until = MAX(eviction->time, time(nullptr)) + MINUTE;
    adapter_watch(adapter, note);
}

static void warn(struct adapter *adapter, struct job_note *note, const struct order *order)
{
    enum eviction_mode mode = order->eviction->mode;
    log_eviction(adapter, "is warned that it will be", order->eviction);
    /* One to be suspended must live. So must one to be requeued, unless the server would keep it.
     */
    if (!order->signal || note->launched_at || mode == EVICT_SUSPEND
        || (mode == EVICT_REQUEUE && !adapter->keeps_completed))
        return;
    g_autofree char *signal = g_strconcat("SIG", sigabbrev_np(order->signal), nullptr);
    errands_add(adapter->errands, &(struct job_call){VERB_SIGNAL, note->name, signal}, "warn");
    note->warned_at = time(nullptr);
    watch_for_its_end(adapter, note, order->eviction);
}

/* The server does not check that the processors are free, so nothing else may come between. */
static void resume(struct adapter *adapter, struct job_note *note, struct changes *changes)
{
    g_autoptr(GError) error = nullptr;
    g_autoptr(listing_t) listing = nullptr;
    if (!adapter_call(adapter, &(struct job_call){VERB_SIGNAL, note->name, "resume"}, &error)) {
        host_log(&adapter->host, MESSAGE_ERROR, "cannot resume job %s: %s", note->id,
                 error->message);
        return;
    }
    host_log(&adapter->host, MESSAGE_INFO, "resumed job %s", note->id);
    adapter->must_scan |= !ask_for_job(adapter, note, &listing, changes, &error);
}

static void carry_out(struct adapter *adapter, const struct order *order, struct changes *changes)
{
    struct job_note *note = note_by_key(adapter, order->job->key);
    if (!note || !note->job || !note->job->allocation || adapter->outage)
        return;
    if (order->kind == ORDER_RESUME) {
        if (note->job->state == JOB_IS_SUSPENDED && !adapter->must_scan)
            resume(adapter, note, changes);
    } else if (order->kind == ORDER_RECALL) {
        if (order->signal)
            watch_for_its_end(adapter, note, order->eviction);
    } else if (order->kind == ORDER_LOG) {
        log_eviction(adapter, "would, with PREEMPTION ON, be", order->eviction);
    } else if (order->kind == ORDER_WARN) {
        warn(adapter, note, order);
    } else if (!note->launched_at) {
        g_autofree char *sentence = eviction_sentence(order->eviction, "is");
        order_eviction(adapter, note, order->eviction->mode, sentence);
    }
}

void commit(void *context, const struct decisions *decisions, struct changes *changes)
{
    struct adapter *adapter = context;
    adapter->now = time(nullptr);
    for (guint i = 0; i < decisions->starts->len; i++) {
        const struct start *start = &g_array_index(decisions->starts, struct start, i);
        g_autoptr(GError) error = nullptr;
        if (!start_job(adapter, start, changes, &error))
            changes_add_failure(changes, start->job->key, error->message, false);
    }
    for (guint i = 0; i < decisions->orders->len; i++)
        carry_out(adapter, &g_array_index(decisions->orders, struct order, i), changes);
    POINTERS_FOREACH (decisions->overruns, const struct job, overrun) {
        struct job_note *note = note_by_key(adapter, overrun->key);
        if (note_has_processors(note))
            cancel_overrun(adapter, note);
    }
}
