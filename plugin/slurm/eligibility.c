/* SPDX-License-Identifier: GPL-2.0-or-later */

/* Whether Slurm itself lets a job start: holds, dependencies, partitions and accounting limits.
 * select_nodes checks only some of these, so they are asked here, and again at the start. */
#include "plugin/slurm/adapter.h"

static bool refuse(job_record_t *job, enum job_state_reason reason, const char *text)
{
    job->state_reason = reason;
    xfree(job->state_desc);
    job->state_desc = xstrdup(text);
    return false;
}

static bool is_hold(uint32_t reason)
{
    return reason == WAIT_HELD || reason == WAIT_HELD_USER || reason == WAIT_MAX_REQUEUE
           || reason == WAIT_RESV_DELETED || reason == FAIL_BAD_CONSTRAINTS
           || reason == FAIL_BURST_BUFFER_OP;
}

bool eligibility_in_general(job_record_t *job)
{
    if (IS_JOB_COMPLETING(job) || IS_JOB_REVOKED(job))
        return false;
    if (job->details->prolog_running || (job->step_list && list_count(job->step_list)))
        return refuse(job, WAIT_CLEANING, NULL);
    set_job_failed_assoc_qos_ptr(job);
    acct_policy_handle_accrue_time(job, false);
    /* A job that was released by giving it a priority still has the reason of its hold. */
    if (job->priority && (job->state_reason == WAIT_HELD || job->state_reason == WAIT_HELD_USER))
        refuse(job, WAIT_NO_REASON, NULL);
    bool is_independent = job_independent(job);
    if (!job->priority)
        return !is_hold(job->state_reason) && refuse(job, WAIT_HELD, NULL);
    if (!is_independent || (job->deadline && job->deadline != NO_VAL && !deadline_ok(job, "lanai")))
        return false;
    if (job->het_job_id)
        return refuse(job, WAIT_RESOURCES, "Heterogeneous jobs need SchedulerType=sched/backfill");
    return !assoc_mgr_validate_assoc_id(acct_db_conn, job->assoc_id, accounting_enforce)
           || refuse(job, FAIL_ACCOUNT, NULL);
}

static bool is_within_accounting_limits(job_record_t *job)
{
    if (!accounting_enforce)
        return true;
    assoc_mgr_lock_t locks = {.assoc = READ_LOCK, .qos = READ_LOCK, .tres = READ_LOCK};
    if (!acct_policy_job_runnable_pre_select(job, false))
        return false;
    assoc_mgr_lock(&locks);
    const slurmdb_assoc_usage_t *usage = job->assoc_ptr ? job->assoc_ptr->usage : NULL;
    bool has_lost_qos = job->qos_id && usage && accounting_enforce & ACCOUNTING_ENFORCE_QOS
                        && !job->limit_set.qos
                        && (job->qos_id >= g_qos_count || !usage->valid_qos
                            || !bit_test(usage->valid_qos, job->qos_id));
    bool is_allowed =
        !has_lost_qos && part_policy_valid_qos(job->part_ptr, job->qos_ptr, job) == SLURM_SUCCESS
        && part_policy_valid_acct(job->part_ptr, job->assoc_ptr ? job->assoc_ptr->acct : NULL, job)
               == SLURM_SUCCESS
        && (!job->tres_req_cnt
            || acct_policy_job_runnable_post_select(job, job->tres_req_cnt, true));
    assoc_mgr_unlock(&locks);
    if (has_lost_qos)
        job_fail_qos(job, "lanai", false);
    return is_allowed;
}

bool eligibility_in_partition(job_record_t *job)
{
    int reason = job_limits_check(&job, false);
    return reason == WAIT_NO_REASON ? is_within_accounting_limits(job) : refuse(job, reason, NULL);
}

static void add_choice(GArray *choices, const job_record_t *job, struct choice choice)
{
    if (job->details->prefer && IS_JOB_PENDING(job))
        g_array_append_vals(
            choices,
            &(struct choice){choice.partition, choice.reservation, choice.priority, true, true}, 1);
    g_array_append_val(choices, choice);
}

/* A magnetic reservation draws in jobs that do not name it. */
static void add_magnetic_choices(GArray *choices, job_record_t *job, struct choice choice)
{
    job_queue_req_t request = {.job_ptr = job,
                               .job_queue = list_create(xfree_ptr),
                               .part_ptr = choice.partition,
                               .prio = choice.priority};
    job_resv_append_magnetic(&request);
    SLURM_FOREACH (request.job_queue, job_queue_rec_t, record)
        g_array_append_vals(choices,
                            &(struct choice){choice.partition, record->resv_ptr->name,
                                             choice.priority, record->use_prefer, true},
                            1);
    FREE_NULL_LIST(request.job_queue);
}

static void add_partition(GArray *choices, job_record_t *job, part_record_t *partition,
                          uint32_t priority)
{
    SLURM_FOREACH (job->resv_list, slurmctld_resv_t, reservation)
        add_choice(choices, job, (struct choice){partition, reservation->name, priority});
    if (job->resv_list)
        return;
    add_choice(choices, job, (struct choice){partition, job->resv_name, priority});
    if (!job->resv_name && get_magnetic_resv_count())
        add_magnetic_choices(choices, job, (struct choice){partition, NULL, priority});
}

bool eligibility_check(job_record_t *job, GArray *choices)
{
    if (job->resv_list)
        job->resv_ptr = NULL;
    part_record_t *own = job->part_ptr;
    bool in_general = eligibility_in_general(job);
    int position = 0;
    SLURM_FOREACH (in_general ? job->part_ptr_list : NULL, part_record_t, partition) {
        job->part_ptr = partition;
        if (eligibility_in_partition(job))
            add_partition(choices, job, partition,
                          partition_priorities(job) && !job->direct_set_prio
                              ? partition_priorities(job)[position]
                              : job->priority);
        position++;
    }
    job->part_ptr = own;
    if (in_general && !job->part_ptr_list && eligibility_in_partition(job))
        add_partition(choices, job, own, job->priority);
    if (choices->len) {
        /* Whatever Slurm last said no longer holds; publish says what does. */
        if (!job_reason_is_ours(job))
            refuse(job, WAIT_NO_REASON, NULL);
        return true;
    }
    g_array_append_vals(
        choices, &(struct choice){own, job->resv_list ? NULL : job->resv_name, job->priority}, 1);
    return false;
}

bool eligibility_is_volatile(const job_record_t *job)
{
    uint32_t reason = job->state_reason;
    bool is_partitions_doing = reason == WAIT_PART_DOWN || reason == WAIT_PART_INACTIVE
                               || reason == WAIT_PART_TIME_LIMIT || reason == WAIT_PART_NODE_LIMIT;
    return job->priority && !is_partitions_doing && reason != WAIT_TIME
           && reason != WAIT_DEP_INVALID;
}

char *eligibility_reason(const job_record_t *job)
{
    if (IS_JOB_COMPLETING(job))
        return g_strdup("Cleaning");
    return g_strdup(job->state_desc && !job_reason_is_ours(job)
                        ? job->state_desc
                        : job_reason_string(job->state_reason));
}
