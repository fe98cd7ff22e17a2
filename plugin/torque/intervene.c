/* SPDX-License-Identifier: GPL-2.0-or-later */

/* What admins and owners ask Lanai's commands to do to jobs. It runs on the query thread, with a
 * link of its own. */
#include "plugin/torque/adapter.h"

#include <signal.h>

static char *name_of(struct adapter *adapter, const struct job *job)
{
    g_autoptr(GMutexLocker) locked = g_mutex_locker_new(&adapter->lock);
    const struct job_note *note = note_by_key(adapter, job->key);
    return g_strdup(note ? note->name : job->id);
}

/* All of the call but its job. The caller frees its value. */
static struct job_call call_for(const struct intervention *intervention)
{
    g_autofree char *user = user_name_of(intervention->uid);
    switch (intervention->deed) {
    case DEED_CANCEL:
        return (struct job_call){VERB_DELETE,
                                 .value = g_strconcat("Lanai: cancelled by ", user, nullptr)};
    case DEED_SIGNAL:
        return (struct job_call){
            VERB_SIGNAL,
            .value = g_strdup_printf("%d", (int)CLAMP(intervention->amount, 1, NSIG - 1))};
    case DEED_REQUEUE:
        return (struct job_call){VERB_REQUEUE};
    case DEED_SUSPEND:
        return (struct job_call){VERB_SIGNAL, .value = g_strdup("suspend")};
    case DEED_RESUME:
        return (struct job_call){VERB_SIGNAL, .value = g_strdup("resume")};
    case DEED_SET_QOS:
        return (struct job_call){VERB_ALTER, nullptr, g_strdup(intervention->qos), "Resource_List",
                                 "qos"};
    default:
        return (struct job_call){
            VERB_ALTER, nullptr,
            g_strdup_printf("%d", (int)CLAMP(intervention->amount, 1, 10 * YEAR)), "Resource_List",
            "walltime"};
    }
}

static bool applies_to(enum deed deed, const struct job *job)
{
    return deed == DEED_CANCEL || deed >= DEED_SET_QOS || job->state != JOB_IS_WAITING;
}

bool intervene(void *context, const struct intervention *intervention, GError **error)
{
    struct adapter *adapter = context;
    struct job_call call = call_for(intervention);
    g_autofree char *value = (char *)call.value;
    g_autoptr(link_t) link = link_open(adapter->options.manager->server, error);
    bool has_acted = false;
    for (guint i = 0; link && !*error && i < intervention->jobs->len; i++) {
        const struct job *job = intervention->jobs->pdata[i];
        g_autofree char *name = name_of(adapter, job);
        call.job = name;
        if (!applies_to(intervention->deed, job))
            continue;
        has_acted = true;
        if (!link_call(link, &call, error))
            g_prefix_error(error, "Torque refuses that for job %s: ", job->id);
    }
    g_atomic_int_set(&adapter->wants_scan, true);
    return !*error && (has_acted || fail(error, "job %s has not started", intervention->id));
}
