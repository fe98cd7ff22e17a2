/* SPDX-License-Identifier: GPL-2.0-or-later */

/* What admins and owners ask Lanai's commands to do to jobs. It runs on the query thread, so it
 * touches nothing of the adapter's but an atomic flag. */
#include "plugin/slurm/adapter.h"

static int act_on_record(enum deed deed, job_record_t *job)
{
    if (deed == DEED_REQUEUE)
        return job_requeue_internal(0, job, false, 0);
    return suspend_or_resume(job, deed == DEED_SUSPEND ? SUSPEND_JOB : RESUME_JOB);
}

static int act_on_records(const struct intervention *intervention)
{
    int code = intervention->deed == DEED_RESUME ? ESLURM_JOB_NOT_SUSPENDED : ESLURM_JOB_PENDING;
    POINTERS_FOREACH (intervention->jobs, const struct job, each) {
        job_record_t *job = each->state == JOB_IS_WAITING ? nullptr : find_by_key(each->key);
        if (job && (code = act_on_record(intervention->deed, job)) != SLURM_SUCCESS)
            break;
    }
    return code;
}

/* The owner's own id goes to Slurm, so that sacct says who cancelled. */
static int signal_jobs(const struct intervention *intervention)
{
    const struct job *job = intervention->jobs->pdata[0];
    g_autofree char *id = g_strdup(intervention->id);
    bool cancels = intervention->deed == DEED_CANCEL;
    return job_str_signal(
        id, cancels ? SIGKILL : (uint16_t)CLAMP(intervention->amount, 1, NSIG - 1),
        cancels ? 0 : KILL_FULL_JOB,
        job->submission->uid == intervention->uid ? intervention->uid : slurm_conf.slurm_user_id,
        false);
}

static char *new_comment(const struct intervention *intervention)
{
    slurmctld_lock_t locks = {.conf = READ_LOCK, .job = READ_LOCK};
    lock_slurmctld(locks);
    const job_record_t *job = find_by_key(((struct job *)intervention->jobs->pdata[0])->key);
    char *comment = comment_with_qos(job ? job->admin_comment : nullptr, intervention->qos);
    unlock_slurmctld(locks);
    return comment;
}

/* As a client would: the way in is the same in every release, and makes all of Slurm's checks. */
static int update_jobs(const struct intervention *intervention)
{
    g_autofree char *id = g_strdup(intervention->id);
    job_desc_msg_t change;
    slurm_init_job_desc_msg(&change);
    change.job_id_str = id;
    if (intervention->deed == DEED_SET_TIME_LIMIT)
        change.time_limit =
            intervention->amount >= NEVER
                ? INFINITE
                : (uint32_t)CLAMP((intervention->amount + MINUTE - 1) / MINUTE, 1, INT32_MAX);
    else if (slurm_with_slurmdbd())
        change.qos = (char *)intervention->qos;
    else
        change.admin_comment = new_comment(intervention);
    job_array_resp_msg_t *outcomes = nullptr;
    int code = slurm_update_job2(&change, &outcomes) == SLURM_SUCCESS ? SLURM_SUCCESS : errno;
    for (uint32_t i = 0; outcomes && i < outcomes->job_array_count; i++)
        code = code ? code : (int)outcomes->error_code[i];
    slurm_free_job_array_resp(outcomes);
    xfree(change.admin_comment);
    return code;
}

bool intervene(void *adapter, const struct intervention *intervention, GError **error)
{
    int code;
    if (intervention->deed >= DEED_SET_QOS) {
        code = update_jobs(intervention);
    } else {
        lock_slurmctld(SCHEDULING_LOCKS);
        code = !slurm_has_state()                  ? EAGAIN
               : intervention->deed <= DEED_SIGNAL ? signal_jobs(intervention)
                                                   : act_on_records(intervention);
        last_job_update = time(nullptr);
        unlock_slurmctld(SCHEDULING_LOCKS);
        schedule_job_save();
    }
    g_atomic_int_set(&((struct adapter *)adapter)->wants_scan, true);
    return code == SLURM_SUCCESS
           || fail(error, "Slurm refuses that for job %s: %s", intervention->id,
                   slurm_strerror(code));
}
