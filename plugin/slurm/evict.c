/* SPDX-License-Identifier: GPL-2.0-or-later */

/* Carrying out evictions. Slurm's own preempt call kills what it cannot requeue, so it is not used.
 */
#include "plugin/slurm/adapter.h"

static int evict(struct adapter *adapter, job_record_t *job, enum eviction_mode mode)
{
    struct job_note *note = note_for(adapter, key_of(job));
    if (mode == EVICT_SUSPEND)
        return suspend_or_resume(job, SUSPEND_JOB);
    /* Coming back before it has begun to run is then no failed start. */
    note->is_launching = false;
    if (mode == EVICT_CANCEL)
        return job_signal(job, SIGKILL, 0, 0, true);
    job->details->requeue = 1;
    int code = job_requeue(0, job->job_id, NULL, true, 0);
    note->was_evicted = code == SLURM_SUCCESS;
    note->warned_until = 0;
    return code;
}

void follow_eviction(struct adapter *adapter, job_record_t *job, struct job_note *note)
{
    if (adapter->collected_at > note->warned_until)
        note->warned_until = 0;
    /* A script that does not catch the warning dies of it, and must not be lost for that. */
    if (note->warned_until && IS_JOB_FAILED(job)
        && evict(adapter, job, EVICT_REQUEUE) == SLURM_SUCCESS)
        info("lanai: %pJ ended at its warning, and is requeued", job);
    /* Slurm keeps a requeued job waiting for two minutes, though the next second is late enough. */
    if (note->was_evicted && !IS_JOB_COMPLETING(job)) {
        job->details->begin_time = MIN(job->details->begin_time, adapter->collected_at + 1);
        note->was_evicted = false;
    }
}

static void log_eviction(const char *lead, const struct eviction *eviction)
{
    g_autofree char *text = g_strdup_printf(
        "job %s %s %s for job %s, under %s (%s)", eviction->victim, lead,
        eviction_mode_word(eviction->mode), eviction->claimant, eviction->rule, eviction->line);
    info("lanai: %s", text);
}

void carry_out(struct adapter *adapter, const struct order *order)
{
    job_record_t *job = find_by_key(order->job->key);
    if (!job || !job->details || job->start_time != order->job->allocation->start
        || !(order->kind == ORDER_RESUME ? IS_JOB_SUSPENDED(job) : IS_JOB_RUNNING(job)))
        return;
    int code = SLURM_SUCCESS;
    switch (order->kind) {
    case ORDER_LOG:
        log_eviction("would, with PREEMPTION ON, be", order->eviction);
        return;
    case ORDER_WARN:
        log_eviction("is warned that it will be", order->eviction);
        /* A job that is still starting has nothing to signal, and one to be suspended must live. */
        if (!order->signal || job_is_launching(job) || order->eviction->mode == EVICT_SUSPEND)
            break;
        code = job_signal(job, (uint16_t)order->signal, KILL_FULL_JOB, 0, false);
        if (order->eviction->mode == EVICT_REQUEUE)
            note_for(adapter, key_of(job))->warned_until = order->eviction->time + MINUTE;
        break;
    case ORDER_EVICT:
        code = evict(adapter, job, order->eviction->mode);
        if (code == SLURM_SUCCESS)
            log_eviction("is", order->eviction);
        break;
    case ORDER_RESUME:
        code = suspend_or_resume(job, RESUME_JOB);
        if (code == SLURM_SUCCESS)
            info("lanai: resumed %pJ", job);
    }
    if (code != SLURM_SUCCESS)
        error("lanai: cannot %s %pJ: %s", order->kind == ORDER_RESUME ? "resume" : "evict", job,
              slurm_strerror(code));
    last_job_update = time(NULL);
}
