/* SPDX-License-Identifier: GPL-2.0-or-later */

/* job_submit/lanai: what slurmctld loads for JobSubmitPlugins=lanai.
 *
 * Beside another scheduler, it runs Lanai in TEST mode. Beside sched/lanai, it keeps the name that
 * --qos gave, which Slurm before 24.11 throws away where there is no slurmdbd: as a word "qos:NAME"
 * in the job's AdminComment, which users cannot write. */
#include "plugin/slurm/adapter.h"

EXPORT const char plugin_name[] = "Lanai's TEST mode, and keeper of --qos";
EXPORT const char plugin_type[] = "job_submit/lanai";
EXPORT const uint32_t plugin_version = SLURM_VERSION_NUMBER;

EXPORT int init(void);
EXPORT fini_result_t fini(void);
EXPORT int job_submit(job_desc_msg_t *request, uint32_t uid, char **message);
EXPORT int job_modify(job_desc_msg_t *request, job_record_t *job, uint32_t uid JOB_MODIFY_MESSAGE);

enum { WATCH_PERIOD = 100000 }; /* microseconds */

static int is_wanted; /* atomic: this plugin is loaded, and another one schedules */

/* A job_submit plugin is loaded on a standby controller too, and is told of no reconfigure,
 * take-over or shutdown. It can be unloaded with all locks held, so this thread is never waited
 * for. */
static void *watch(void *)
{
    slurmctld_lock_t locks = {.conf = READ_LOCK, .job = READ_LOCK, .node = READ_LOCK};
    struct adapter *adapter = nullptr;
    for (time_t configured_at = 0;; g_usleep(WATCH_PERIOD)) {
        lock_slurmctld(locks);
        bool runs = g_atomic_int_get(&is_wanted) && slurm_has_state();
        if (runs && !adapter)
            adapter = adapter_start(true);
        else if (runs && slurm_conf.last_update != configured_at)
            g_atomic_int_set(&adapter->is_reconfigured, true);
        configured_at = slurm_conf.last_update;
        unlock_slurmctld(locks);
        if (!runs)
            g_clear_pointer(&adapter, adapter_stop);
    }
    return nullptr;
}

int init(void)
{
    static GThread *watcher;
    bool watches = xstrcmp(slurm_conf.schedtype, "sched/lanai") != 0;
    g_atomic_int_set(&is_wanted, watches);
    if (watches && !watcher)
        watcher = g_thread_new("lanai-watch", watch, nullptr);
    return SLURM_SUCCESS;
}

fini_result_t fini(void)
{
    g_atomic_int_set(&is_wanted, false);
    return FINI_RESULT;
}

static bool must_keep(const char *qos)
{
    return qos && !slurm_with_slurmdbd() && !g_atomic_int_get(&is_wanted);
}

static int keep_qos(char **comment, const char *qos)
{
    if (qos[strspn(qos, "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-.")])
        return ESLURM_INVALID_QOS;
    char *kept = comment_with_qos(*comment, qos);
    xfree(*comment);
    *comment = kept;
    return SLURM_SUCCESS;
}

int job_submit(job_desc_msg_t *request, uint32_t, char **)
{
    return must_keep(request->qos) ? keep_qos(&request->admin_comment, request->qos)
                                   : SLURM_SUCCESS;
}

int job_modify(job_desc_msg_t *request, job_record_t *job, uint32_t uid JOB_MODIFY_MESSAGE)
{
    if (!must_keep(request->qos))
        return SLURM_SUCCESS;
    /* This writes the record itself, so it cannot leave the checks to Slurm. */
    if (uid != job->user_id && !validate_operator(uid))
        return ESLURM_USER_ID_MISSING;
    if (!IS_JOB_PENDING(job))
        return ESLURM_JOB_NOT_PENDING;
    int code = keep_qos(&job->admin_comment, request->qos);
    xfree(request->qos);
    last_job_update = time(nullptr);
    return code;
}
