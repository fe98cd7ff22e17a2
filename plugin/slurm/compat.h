/* SPDX-License-Identifier: GPL-2.0-or-later */

/* slurmctld's private headers, and all that differs between Slurm's releases. Lanai's code is
 * written for the newest. */
#ifndef LANAI_PLUGIN_SLURM_COMPAT_H
#define LANAI_PLUGIN_SLURM_COMPAT_H

#include "config.h"

#include <slurm/slurm.h>
#include <slurm/slurm_errno.h>

#define SLURM_SINCE(year, month) (SLURM_VERSION_NUMBER >= SLURM_VERSION_NUM(year, month, 0))

#include "src/common/assoc_mgr.h"
#include "src/common/xstring.h"
#if SLURM_SINCE(23, 2)
#include "src/common/job_features.h"
#include "src/interfaces/accounting_storage.h"
#include "src/interfaces/burst_buffer.h"
#include "src/interfaces/gres.h"
#include "src/interfaces/mcs.h"
#include "src/interfaces/preempt.h"
#include "src/interfaces/priority.h"
#include "src/interfaces/select.h"
#include "src/interfaces/topology.h"
#else
#include "src/common/gres.h"
#include "src/common/select.h"
#include "src/common/slurm_mcs.h"
#include "src/common/slurm_priority.h"
#include "src/common/slurm_topology.h"
#include "src/slurmctld/burst_buffer.h"
#include "src/slurmctld/preempt.h"
#endif
#include "src/slurmctld/acct_policy.h"
#include "src/slurmctld/fed_mgr.h"
#include "src/slurmctld/job_scheduler.h"
#include "src/slurmctld/licenses.h"
#include "src/slurmctld/locks.h"
#include "src/slurmctld/node_scheduler.h"
#include "src/slurmctld/proc_req.h"
#include "src/slurmctld/reservation.h"
#include "src/slurmctld/slurmctld.h"
#include "src/slurmctld/state_save.h"
#if !SLURM_SINCE(24, 5)
#include "src/slurmctld/srun_comm.h"
#endif

#define EXPORT __attribute__((visibility("default")))

/* Names. */

#if !SLURM_SINCE(23, 2)
typedef struct job_details job_details_t;
typedef struct xlist list_t;
typedef struct listIterator list_itr_t;
typedef priority_factors_object_t priority_factors_t;
#define cluster_license_list license_list
#define FEATURE_OP_MOR FEATURE_OP_XOR
#endif

#if !SLURM_SINCE(23, 11)
#define topology_g_get_node_addr slurm_topo_get_node_addr
#define job_state_set(job, state) ((job)->job_state = (state))
#define acct_policy_add_job_submit(job, locked) acct_policy_add_job_submit(job)
#define acct_policy_job_begin(job, locked) acct_policy_job_begin(job)
#define acct_policy_job_fini(job, locked) acct_policy_job_fini(job)
#endif

#if !SLURM_SINCE(24, 5)
#define job_state_reason_string job_reason_string
#endif

#if !SLURM_SINCE(24, 11)
#define job_array_post_sched(job, add_to_list) job_array_post_sched(job)
#endif

#if SLURM_SINCE(25, 5)
extern list_t *cluster_license_list; /* still exported, though no header has it */
#endif

#if !SLURM_SINCE(25, 11)
#define SELECT_MEMORY CR_MEMORY
#define SELECT_SOCKET CR_SOCKET
#define SELECT_ONE_TASK_PER_CORE CR_ONE_TASK_PER_CORE
#define job_requeue_internal(uid, job, preempts, flags) \
    job_requeue(uid, (job)->job_id, nullptr, preempts, flags)
#endif

#ifndef PREEMPT_MODE_PRIORITY
#define PREEMPT_MODE_PRIORITY 0
#endif

/* Fields. */

/* `kind` is one of WHOLE_NODE_REQUIRED and WHOLE_NODE_USER. */
static inline bool is_exclusive(const job_record_t *job, uint8_t kind)
{
    uint8_t asked = job->details->whole_node;
    return SLURM_SINCE(24, 5) ? asked != NO_VAL8 && asked & kind : asked == kind;
}

/* The QOS that it may choose among, or null where it has just one. */
static inline list_t *qos_list_of([[maybe_unused]] const job_record_t *job)
{
#if SLURM_SINCE(24, 11)
    return job->qos_list;
#else
    return nullptr;
#endif
}

/* The job's priority for each partition and, within that, each QOS; or null. */
static inline uint32_t *priorities_of(const job_record_t *job)
{
    if (!job->part_ptr_list && !qos_list_of(job))
        return nullptr;
#if HAVE_JOB_RECORD_PRIO_MULT
    return job->prio_mult ? job->prio_mult->priority_array : nullptr;
#elif SLURM_SINCE(24, 5)
    return job->part_prio ? job->part_prio->priority_array : nullptr;
#else
    return job->priority_array;
#endif
}

/* With no slurmdbd, the name that --qos gave; null where Slurm throws it away. */
static inline const char *qos_asked_for([[maybe_unused]] const job_record_t *job)
{
#if SLURM_SINCE(24, 11)
    return job->details->qos_req;
#else
    return nullptr;
#endif
}

/* Does it ask for one of a list of node counts, as in -N2-8:2? */
static inline bool has_listed_sizes([[maybe_unused]] const job_record_t *job)
{
#if SLURM_SINCE(23, 2)
    return job->details->job_size_bitmap != nullptr;
#else
    return false;
#endif
}

static inline bool licence_is_alternative([[maybe_unused]] const licenses_t *licence)
{
#if SLURM_SINCE(25, 5)
    return licence->op_or;
#else
    return false;
#endif
}

/* A hierarchical resource is listed among the licences, but belongs to some nodes. */
static inline bool licence_is_of_nodes([[maybe_unused]] const licenses_t *licence)
{
#if SLURM_SINCE(25, 5)
    return licence->id.hres_id != NO_VAL16;
#else
    return false;
#endif
}

static inline const char *preempt_parameters(void)
{
#if SLURM_SINCE(23, 2)
    return slurm_conf.preempt_params;
#else
    return nullptr;
#endif
}

/* Calls. */

static inline int allocate_nodes_to(job_record_t *job, bool backfilled)
{
    uint32_t scheduler = backfilled ? SLURMDB_JOB_FLAG_BACKFILL : SLURMDB_JOB_FLAG_SCHED;
#if SLURM_SINCE(24, 11)
    return select_nodes(&(job_node_select_t){.job_ptr = job}, false, false, scheduler);
#else
    return select_nodes(job, false, nullptr, nullptr, false, scheduler);
#endif
}

/* Leaves in `nodes` those of them on which the job would start first, as Slurm sees it. */
static inline int narrow_to_first_fit(job_record_t *job, bitstr_t *nodes, uint32_t least,
                                      uint32_t most)
{
#if SLURM_SINCE(24, 11)
    return select_g_job_test(job, nodes, least, most, least, SELECT_MODE_WILL_RUN, nullptr, nullptr,
                             &(resv_exc_t){}, nullptr);
#elif SLURM_SINCE(23, 11)
    return select_g_job_test(job, nodes, least, most, least, SELECT_MODE_WILL_RUN, nullptr, nullptr,
                             &(resv_exc_t){});
#else
    return select_g_job_test(job, nodes, least, most, least, SELECT_MODE_WILL_RUN, nullptr, nullptr,
                             nullptr);
#endif
}

static inline int suspend_or_resume(const job_record_t *job, uint16_t operation)
{
#if SLURM_SINCE(25, 11)
    suspend_msg_t message = {.op = operation, .step_id = job->step_id};
    message.step_id.job_id = job->job_id;
#else
    suspend_msg_t message = {.op = operation, .job_id = job->job_id};
#endif
#if SLURM_SINCE(24, 11)
    return job_suspend(nullptr, &message, 0, true, NO_VAL16);
#else
    return job_suspend(&message, 0, -1, true, NO_VAL16);
#endif
}

static inline bool partition_allows_qos(job_record_t *job)
{
#if SLURM_SINCE(23, 2)
    return part_policy_valid_qos(job->part_ptr, job->qos_ptr, job->user_id, job) == SLURM_SUCCESS;
#else
    return part_policy_valid_qos(job->part_ptr, job->qos_ptr, job) == SLURM_SUCCESS;
#endif
}

/* Entry points. */

#if SLURM_SINCE(25, 11)
typedef void fini_result_t;
#define FINI_RESULT
#else
typedef int fini_result_t;
#define FINI_RESULT SLURM_SUCCESS
#endif

#if SLURM_SINCE(23, 2)
#define JOB_MODIFY_MESSAGE , char **
#else
#define JOB_MODIFY_MESSAGE
#endif

static inline void end_iteration(list_itr_t **iterator)
{
    if (*iterator)
        list_iterator_destroy(*iterator);
}

/* The list may be null. It is safe to leave the loop early. */
#define SLURM_FOREACH(list, type, each) \
    for (list_itr_t * each##_iterator [[gnu::cleanup(end_iteration)]] = \
             (list) ? list_iterator_create(list) : nullptr, \
                                      *each##_once = each##_iterator; \
         each##_once; each##_once = nullptr) \
        for (type * each; ((each) = list_next(each##_iterator));)

#endif
