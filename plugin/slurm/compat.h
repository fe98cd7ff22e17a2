/* SPDX-License-Identifier: GPL-2.0-or-later */

/* slurmctld's private headers, and the calls whose form differs between Slurm's releases. */
#ifndef LANAI_PLUGIN_SLURM_COMPAT_H
#define LANAI_PLUGIN_SLURM_COMPAT_H

#include "config.h"

#include <slurm/slurm.h>
#include <slurm/slurm_errno.h>

#include "src/common/assoc_mgr.h"
#include "src/common/gres.h"
#include "src/common/slurm_priority.h"
#include "src/common/xstring.h"
#include "src/slurmctld/acct_policy.h"
#include "src/slurmctld/burst_buffer.h"
#include "src/slurmctld/job_scheduler.h"
#include "src/slurmctld/licenses.h"
#include "src/slurmctld/locks.h"
#include "src/slurmctld/node_scheduler.h"
#include "src/slurmctld/reservation.h"
#include "src/slurmctld/slurmctld.h"
#include "src/slurmctld/srun_comm.h"
#include "src/slurmctld/state_save.h"

#if SLURM_VERSION_MAJOR(SLURM_VERSION_NUMBER) != 22
#error "Lanai builds against Slurm 22.05; point --with-slurm-source at that release"
#endif

typedef struct job_details job_details_t;
typedef struct xlist list_t;
typedef priority_factors_object_t priority_factors_t;

#define EXPORT __attribute__((visibility("default")))

static inline int allocate_nodes_to(job_record_t *job, bool backfilled)
{
    return select_nodes(job, false, NULL, NULL, false,
                        backfilled ? SLURMDB_JOB_FLAG_BACKFILL : SLURMDB_JOB_FLAG_SCHED);
}

static inline int suspend_or_resume(const job_record_t *job, uint16_t operation)
{
    suspend_msg_t message = {.op = operation, .job_id = job->job_id};
    return job_suspend(&message, 0, -1, true, NO_VAL16);
}

/* The job's priority in each of its partitions, or NULL. */
static inline uint32_t *partition_priorities(const job_record_t *job)
{
    return job->part_ptr_list ? job->priority_array : NULL;
}

static inline void end_iteration(ListIterator *iterator)
{
    if (*iterator)
        list_iterator_destroy(*iterator);
}

/* The list may be NULL. It is safe to leave the loop early. */
#define SLURM_FOREACH(list, type, each) \
    for (ListIterator each##_iterator \
         __attribute__((cleanup(end_iteration))) = (list) ? list_iterator_create(list) : NULL, \
         each##_once = each##_iterator; \
         each##_once; each##_once = NULL) \
        for (type * each; ((each) = list_next(each##_iterator));)

#endif
