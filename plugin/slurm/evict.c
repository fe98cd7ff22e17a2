/* SPDX-License-Identifier: GPL-2.0-or-later */

/* Carrying out evictions. Slurm's own preempt call kills what it cannot requeue, so it serves only
 * Slurm's own rules. */
#include "plugin/slurm/adapter.h"

/* It is saved with the job, and so outlasts a crash that undoes a resumption. */
static const char suspension_mark[] = "Lanai: suspended for another job";

static int suspend(job_record_t *job)
{
    int code = suspend_or_resume(job, SUSPEND_JOB);
    if (code == SLURM_SUCCESS) {
        xfree(job->state_desc);
        job->state_desc = xstrdup(suspension_mark);
    }
    return code;
}

bool suspension_is_ours(const job_record_t *job)
{
    return !xstrcmp(job->state_desc, suspension_mark);
}

void suspension_forget_if_over(job_record_t *job)
{
    if (!IS_JOB_SUSPENDED(job) && suspension_is_ours(job))
        xfree(job->state_desc);
}

static int resume(struct adapter *adapter, job_record_t *job, const struct order *order)
{
    struct job_note *note = note_for(adapter, key_of(job));
    if (!order->is_forced && cores_are_taken(adapter, job, note)) {
        if (!order->job->not_before)
            info("lanai: %pJ stays suspended, since JobId=%u is on its cores", job,
                 g_array_index(note->core_wait->holders, uint32_t, 0));
        note->fingerprint = 0;
        return SLURM_SUCCESS;
    }
    int code = suspend_or_resume(job, RESUME_JOB);
    suspension_forget_if_over(job);
    if (code == SLURM_SUCCESS)
        info("lanai: resumed %pJ", job);
    return code;
}

/* Before a requeue. Returns the latest time at which a node may have ended one of its runs: after
 * a step back of the clock, that is this run's start. */
static time_t note_last_run(const job_record_t *job, struct job_note *note)
{
    g_clear_pointer(&note->old_host, g_free);
    /* With no epilog to run, slurmd does not wait for a script that was already ending. */
    if (job_is_active(job) && job->batch_host && !slurm_conf.epilog) {
        size_t size = strlen(job->batch_host) + 1;
        note->old_host = g_malloc0(sizeof(struct old_host) + size);
        memcpy(note->old_host->name, job->batch_host, size);
    }
    return MAX(time(nullptr), job->start_time);
}

bool keep_off_old_host(struct adapter *adapter, job_record_t *job, const struct booking *booking,
                       struct nodeset *offered)
{
    const struct old_host *old = note_for(adapter, key_of(job))->old_host;
    int node =
        old && old->until > time(nullptr) ? cluster_find_node(adapter->cluster, old->name) : -1;
    if (node < 0)
        return true;
    for (int i = 0; i < booking->n_nodes; i++)
        if (booking->nodes[i] == node) {
            job->details->begin_time = old->until;
            return false;
        }
    nodeset_put(offered, node, false);
    return true;
}

static int requeue(job_record_t *job, struct job_note *note, bool preempts, uint32_t flags)
{
    /* Coming back before it has begun to run is then no failed start. */
    note->is_launching = false;
    job->details->requeue = 1;
    time_t latest = note_last_run(job, note);
    int code = job_requeue_internal(0, job, preempts, flags);
    note->evicted_at = code == SLURM_SUCCESS ? latest : 0;
    note->warned_until = 0;
    return code;
}

static int evict(struct adapter *adapter, job_record_t *job, enum eviction_mode mode)
{
    return mode == EVICT_SUSPEND  ? suspend(job)
           : mode == EVICT_CANCEL ? job_signal(job, SIGKILL, 0, 0, true)
                                  : requeue(job, note_for(adapter, key_of(job)), true, 0);
}

void follow_requeue(struct adapter *adapter, job_record_t *job, struct job_note *note)
{
    note->restarts = job->restart_cnt;
    if (adapter->host.only_watches)
        return;
    /* Slurm suspends a job by taking its priority, and a waiting job with none is held. */
    if (IS_JOB_PENDING(job) && !job->priority && suspension_is_ours(job)) {
        set_job_prio(job);
        last_job_update = time(nullptr);
    }
    suspension_forget_if_over(job);
    requeues_note(adapter, job);
}

void follow_eviction(struct adapter *adapter, job_record_t *job, struct job_note *note)
{
    if (adapter->collected_at > note->warned_until)
        note->warned_until = 0;
    /* A script that does not catch the warning dies of it, and must not be lost for that. */
    if (note->warned_until && IS_JOB_FAILED(job)
        && evict(adapter, job, EVICT_REQUEUE) == SLURM_SUCCESS)
        info("lanai: %pJ ended at its warning, and is requeued", job);
    if (!note->evicted_at)
        return;
    /* Slurm keeps a requeued job waiting for two minutes, though the next second is late enough.
     * Any sooner, as after a step back of the clock, and its node would make it fail. */
    note->evicted_at = MAX(note->evicted_at, adapter->collected_at);
    if (!IS_JOB_COMPLETING(job)) {
        if (note->old_host)
            note->old_host->until = job->details->begin_time;
        job->details->begin_time = note->evicted_at + 1 + recovery_delay_of_a_rerun(adapter);
        note->evicted_at = 0;
    }
}

static void log_eviction(const char *lead, const struct eviction *eviction)
{
    g_autofree char *text = eviction_sentence(eviction, lead);
    info("lanai: %s", text);
}

/* The first call begins the grace time, if there is one; a call after it ends the job. */
static bool preempt_as_slurm(struct adapter *adapter, job_record_t *job, const struct order *order)
{
    job_record_t *leader = job->het_job_id ? find_job_record(job->het_job_id) : job,
                 *claimant = find_by_key(order->claimant);
    if (!leader || !job_is_active(leader) || !claimant)
        return false;
    struct job_note *note = note_for(adapter, key_of(job));
    time_t latest = note_last_run(job, note);
    if (slurm_job_preempt(leader, claimant, slurm_job_preempt_mode(leader), true))
        return false;
    note->is_launching = false;
    note->evicted_at = IS_JOB_PENDING(job) ? latest : 0;
    return true;
}

static bool is_slurms_to_end(const struct eviction *eviction)
{
    return eviction_is_hosts(eviction) && eviction->mode != EVICT_SUSPEND;
}

static void watch_for_its_end(struct job_note *note, const struct eviction *eviction)
{
    if (eviction->mode == EVICT_REQUEUE && !is_slurms_to_end(eviction))
        note->warned_until = MAX(eviction->time, time(nullptr)) + MINUTE;
}

static int warn(struct adapter *adapter, job_record_t *job, const struct order *order)
{
    log_eviction("is warned that it will be", order->eviction);
    if (is_slurms_to_end(order->eviction)) {
        preempt_as_slurm(adapter, job, order);
        return SLURM_SUCCESS;
    }
    /* A job that is still starting has nothing to signal, and one to be suspended must live. */
    if (!order->signal || job_is_launching(job) || order->eviction->mode == EVICT_SUSPEND)
        return SLURM_SUCCESS;
    watch_for_its_end(note_for(adapter, key_of(job)), order->eviction);
    return job_signal(job, (uint16_t)order->signal, KILL_FULL_JOB, 0, false);
}

/* Slurm may have forgotten a suspension that its nodes have not. Once they agree, the engine
 * resumes the job as it would have. */
static void suspend_again(job_record_t *job)
{
    if (IS_JOB_RUNNING(job) && suspend(job) == SLURM_SUCCESS)
        info("lanai: %pJ was suspended before the restart, and is so again", job);
    last_job_update = time(nullptr);
}

void requeue_again(struct adapter *adapter, job_record_t *job, bool holds)
{
    if (!IS_JOB_PENDING(job)
        && requeue(job, note_for(adapter, key_of(job)), false, holds ? JOB_REQUEUE_HOLD : 0)
               == SLURM_SUCCESS)
        info("lanai: %pJ was requeued before the restart, and is so again", job);
    last_job_update = time(nullptr);
}

static void recall(struct adapter *adapter, job_record_t *job, const struct order *order)
{
    struct job_note *note = note_for(adapter, key_of(job));
    if (!order->eviction)
        suspend_again(job);
    else if (IS_JOB_PENDING(job))
        note->evicted_at = MAX(order->eviction->time, time(nullptr));
    else if (order->was_made && order->eviction->mode == EVICT_REQUEUE
             && job->start_time <= order->eviction->time
             && (job_is_active(job) || IS_JOB_FAILED(job)))
        requeue_again(adapter, job, false);
    else if (order->signal)
        watch_for_its_end(note, order->eviction);
    adapter->next_due = 0;
}

void carry_out(struct adapter *adapter, const struct order *order)
{
    job_record_t *job = find_by_key(order->job->key);
    if (job)
        scan_watch(adapter, job);
    if (job && job->details && order->kind == ORDER_RECALL) {
        recall(adapter, job, order);
        return;
    }
    if (!job || !job->details || job->start_time != order->job->allocation->start
        || !(order->kind == ORDER_RESUME ? IS_JOB_SUSPENDED(job) : job_is_active(job)))
        return;
    int code = SLURM_SUCCESS;
    if (order->kind == ORDER_LOG) {
        log_eviction("would, with PREEMPTION ON, be", order->eviction);
    } else if (order->kind == ORDER_WARN) {
        code = warn(adapter, job, order);
    } else if (order->kind == ORDER_RESUME) {
        code = resume(adapter, job, order);
    } else if (is_slurms_to_end(order->eviction)
                   ? preempt_as_slurm(adapter, job, order)
                   : (code = evict(adapter, job, order->eviction->mode)) == SLURM_SUCCESS) {
        log_eviction("is", order->eviction);
    }
    if (code != SLURM_SUCCESS)
        error("lanai: cannot %s %pJ: %s", order->kind == ORDER_RESUME ? "resume" : "evict", job,
              slurm_strerror(code));
    last_job_update = time(nullptr);
}
