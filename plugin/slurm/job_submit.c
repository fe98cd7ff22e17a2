/* SPDX-License-Identifier: GPL-2.0-or-later */

/* job_submit/lanai. With no slurmdbd, Slurm 22.05 accepts --qos and throws the name away. This
 * keeps it as a word "qos:NAME" in the job's AdminComment, which users cannot write. */
#include "plugin/slurm/compat.h"

EXPORT const char plugin_name[] = "Lanai's keeper of --qos";
EXPORT const char plugin_type[] = "job_submit/lanai";
EXPORT const uint32_t plugin_version = SLURM_VERSION_NUMBER;

EXPORT int job_submit(job_desc_msg_t *request, uint32_t uid, char **message);
EXPORT int job_modify(job_desc_msg_t *request, job_record_t *job, uint32_t uid);

static const char tag[] = "qos:";

/* An empty name takes the word away. */
static int keep_qos(char **comment, const char *qos)
{
    if (!qos || slurm_with_slurmdbd())
        return SLURM_SUCCESS;
    if (qos[strspn(qos, "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-.")])
        return ESLURM_INVALID_QOS;
    const char *rest = *comment ? *comment : "";
    if (!strncmp(rest, tag, strlen(tag)))
        rest += strcspn(rest, " ");
    rest += strspn(rest, " ");
    char *kept =
        *qos ? xstrdup_printf("%s%s%s%s", tag, qos, *rest ? " " : "", rest) : xstrdup(rest);
    xfree(*comment);
    *comment = kept;
    return SLURM_SUCCESS;
}

int job_submit(job_desc_msg_t *request, uint32_t uid __attribute__((unused)),
               char **message __attribute__((unused)))
{
    return keep_qos(&request->admin_comment, request->qos);
}

int job_modify(job_desc_msg_t *request, job_record_t *job, uint32_t uid)
{
    if (!request->qos || slurm_with_slurmdbd())
        return SLURM_SUCCESS;
    /* This writes the record itself, so it cannot leave the checks to Slurm. */
    if (uid != job->user_id && !validate_operator(uid))
        return ESLURM_USER_ID_MISSING;
    if (!IS_JOB_PENDING(job))
        return ESLURM_JOB_NOT_PENDING;
    int code = keep_qos(&job->admin_comment, request->qos);
    xfree(request->qos);
    last_job_update = time(NULL);
    return code;
}
