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

/* The plan knows a reservation by its nodes, and not what else it has. */
static bool reservation_is_ready(job_record_t *job)
{
    const slurmctld_resv_t *own = job->resv_list ? nullptr : job->resv_ptr;
    time_t now = time(nullptr);
    if (!own || !job->resv_name || own->flags & RESERVE_FLAG_FLEX)
        return true;
    if (own->start_time > now)
        return !(own->flags & RESERVE_FLAG_ANY_NODES) || refuse(job, WAIT_RESERVATION, nullptr);
    return !own->license_list || license_job_test(job, now, true) == SLURM_SUCCESS
           || refuse(job, WAIT_LICENSES, "Licenses of its reservation");
}

bool eligibility_in_general(job_record_t *job)
{
    /* One component can end at its deadline while the others wait. */
    if (!IS_JOB_PENDING(job) || IS_JOB_COMPLETING(job) || IS_JOB_REVOKED(job))
        return false;
    if (job->details->prolog_running || (job->step_list && list_count(job->step_list)))
        return refuse(job, WAIT_CLEANING, nullptr);
    set_job_failed_assoc_qos_ptr(job);
    acct_policy_handle_accrue_time(job, false);
    /* A job that was released by giving it a priority still has the reason of its hold. */
    if (job->priority && (job->state_reason == WAIT_HELD || job->state_reason == WAIT_HELD_USER))
        refuse(job, WAIT_NO_REASON, nullptr);
    bool is_independent = job_independent(job);
    if (!job->priority)
        return !is_hold(job->state_reason) && refuse(job, WAIT_HELD, nullptr);
    if (!is_independent || (job->deadline && job->deadline != NO_VAL && !deadline_ok(job, "lanai"))
        || !reservation_is_ready(job))
        return false;
    if (constraints_count_bracketed(job) > MAX_BRACKETED_TERMS)
        return refuse(job, FAIL_BAD_CONSTRAINTS,
                      "More than " G_STRINGIFY(MAX_BRACKETED_TERMS) " terms in brackets");
    /* Slurm starts this clock when it first looks for nodes. */
    if (job->req_switch && !job->wait4switch_start)
        job->wait4switch_start = time(nullptr);
    return !assoc_mgr_validate_assoc_id(acct_db_conn, job->assoc_id, accounting_enforce)
           || refuse(job, FAIL_ACCOUNT, nullptr);
}

static bool has_room_within_limits(job_record_t *job, const struct lesson *lesson)
{
    if (!job->tres_req_cnt)
        return true;
    uint64_t counts[slurmctld_tres_cnt];
    memcpy(counts, job->tres_req_cnt, sizeof counts);
    if (lesson && lesson->counts_lapse > time(nullptr)) {
        counts[TRES_ARRAY_CPU] = MAX(counts[TRES_ARRAY_CPU], lesson->procs);
        counts[TRES_ARRAY_NODE] = MAX(counts[TRES_ARRAY_NODE], lesson->node_count);
    }
    return acct_policy_job_runnable_post_select(job, counts, true);
}

static bool is_within_accounting_limits(job_record_t *job, const struct lesson *lesson)
{
    if (!slurm_with_slurmdbd())
        return true;
    assoc_mgr_lock_t locks = {.assoc = READ_LOCK, .qos = WRITE_LOCK, .tres = READ_LOCK};
    if (!acct_policy_job_runnable_pre_select(job, false))
        return false;
    assoc_mgr_lock(&locks);
    const slurmdb_assoc_usage_t *usage = job->assoc_ptr ? job->assoc_ptr->usage : nullptr;
    bool has_lost_qos = job->qos_id && usage && accounting_enforce & ACCOUNTING_ENFORCE_QOS
                        && !job->limit_set.qos
                        && (job->qos_id >= g_qos_count || !usage->valid_qos
                            || !bit_test(usage->valid_qos, job->qos_id));
    bool is_allowed = !has_lost_qos && partition_allows_qos(job)
                      && part_policy_valid_acct(
                             job->part_ptr, job->assoc_ptr ? job->assoc_ptr->acct : nullptr, job)
                             == SLURM_SUCCESS
                      && has_room_within_limits(job, lesson);
    assoc_mgr_unlock(&locks);
    if (has_lost_qos)
        job_fail_qos(job, "lanai", false);
    return is_allowed;
}

static bool is_eligible_as_set(job_record_t *job, const struct lesson *lesson)
{
    int reason = job_limits_check(&job, true);
    return reason == WAIT_NO_REASON ? is_within_accounting_limits(job, lesson)
                                    : refuse(job, reason, nullptr);
}

int eligibility_in_partition(job_record_t *job, const struct lesson *lesson)
{
    if (!qos_list_of(job))
        return is_eligible_as_set(job, lesson) ? 0 : -1;
    int position = 0;
    SLURM_FOREACH (qos_list_of(job), slurmdb_qos_rec_t, qos) {
        job->qos_ptr = qos;
        job->qos_id = qos->id;
        if (is_eligible_as_set(job, lesson))
            return position;
        position++;
    }
    return -1;
}

static bool may_reserve(job_record_t *job, uint32_t priority)
{
    return !job->qos_ptr
           || (!(job->qos_ptr->flags & QOS_FLAG_NO_RESERVE)
               && priority >= acct_policy_get_prio_thresh(job, false));
}

static void add_choice(GArray *choices, const job_record_t *job, struct choice choice)
{
    struct choice preferred = choice;
    preferred.prefers = preferred.start_only = preferred.is_optional = true;
    if (job->details->prefer)
        g_array_append_val(choices, preferred);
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
    choice.start_only = choice.is_optional = true;
    SLURM_FOREACH (request.job_queue, job_queue_rec_t, record) {
        choice.reservation = record->resv_ptr->name;
        choice.prefers = record->use_prefer;
        g_array_append_val(choices, choice);
    }
    FREE_NULL_LIST(request.job_queue);
}

static void add_partition(GArray *choices, job_record_t *job, uint32_t priority)
{
    struct choice choice = {job->part_ptr, job->resv_name, priority,
                            .start_only = !may_reserve(job, priority)};
    /* A user can name one hundreds of times. */
    g_autoptr(GHashTable) seen = job->resv_list ? g_hash_table_new(nullptr, nullptr) : nullptr;
    SLURM_FOREACH (job->resv_list, slurmctld_resv_t, reservation) {
        choice.reservation = reservation->name;
        if (g_hash_table_add(seen, reservation))
            add_choice(choices, job, choice);
    }
    if (job->resv_list)
        return;
    add_choice(choices, job, choice);
    if (!job->resv_name && get_magnetic_resv_count())
        add_magnetic_choices(choices, job, choice);
}

/* With another scheduler at work, its verdict is read, since asking would change the record. */
static bool seems_eligible(const job_record_t *job)
{
    static const uint32_t turns[] = {WAIT_NO_REASON, WAIT_PRIORITY,       WAIT_RESOURCES,
                                     WAIT_LICENSES,  WAIT_NODE_NOT_AVAIL, WAIT_RESERVATION};
    bool waits_its_turn = false;
    for (size_t i = 0; i < G_N_ELEMENTS(turns); i++)
        waits_its_turn |= job->state_reason == turns[i];
    return waits_its_turn && job->priority && !IS_JOB_COMPLETING(job)
           && job->details->begin_time <= time(nullptr)
           && !(job->details->depend_list && list_count(job->details->depend_list));
}

static void try_partition(const struct adapter *adapter, job_record_t *job, int position,
                          GArray *choices)
{
    uint64_t key = key_of(job);
    const struct job_note *note = g_hash_table_lookup(adapter->notes, &key);
    int qos = !adapter->host.only_watches
                  ? eligibility_in_partition(job, note ? note->lesson : nullptr)
              : job->part_ptr->state_up & PARTITION_SCHED ? 0
                                                          : -1;
    const uint32_t *priorities = job->direct_set_prio ? nullptr : priorities_of(job);
    int n_qos = qos_list_of(job) ? list_count(qos_list_of(job)) : 1;
    size_t index = (size_t)position * n_qos + qos;
    /* A priority plugin may not yet have caught up with a change to the job's lists. */
    bool has_own = priorities && index < xsize((void *)priorities) / sizeof *priorities;
    if (qos >= 0)
        add_partition(choices, job, has_own ? priorities[index] : job->priority);
}

bool eligibility_check(const struct adapter *adapter, job_record_t *job, GArray *choices)
{
    bool only_watches = adapter->host.only_watches;
    if (job->resv_list && !only_watches)
        job->resv_ptr = nullptr;
    part_record_t *own = job->part_ptr;
    bool in_general = only_watches ? seems_eligible(job) : eligibility_in_general(job);
    int position = 0;
    SLURM_FOREACH (in_general ? job->part_ptr_list : nullptr, part_record_t, partition) {
        job->part_ptr = partition;
        try_partition(adapter, job, position++, choices);
    }
    job->part_ptr = own;
    if (in_general && !job->part_ptr_list)
        try_partition(adapter, job, 0, choices);
    if (choices->len && constraints_have_too_many_ways(job, (int)choices->len)) {
        g_array_set_size(choices, 0);
        if (!only_watches)
            refuse(job, FAIL_BAD_CONSTRAINTS,
                   "More than " G_STRINGIFY(
                       MAX_WAYS) " terms in brackets, over all its partitions or components");
    }
    if (choices->len) {
        /* Whatever Slurm last said no longer holds; publish says what does. */
        if (!only_watches && !job_reason_is_ours(job))
            refuse(job, WAIT_NO_REASON, nullptr);
        return true;
    }
    g_array_append_vals(
        choices, &(struct choice){own, job->resv_list ? nullptr : job->resv_name, job->priority},
        1);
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
                        : job_state_reason_string(job->state_reason));
}
