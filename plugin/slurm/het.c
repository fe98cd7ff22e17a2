/* SPDX-License-Identifier: GPL-2.0-or-later */

/* Heterogeneous jobs. One that waits is a single job to the engine, with a part for each component;
 * once started, each component is a job of its own. */
#include "plugin/slurm/adapter.h"

static const uint16_t het_requests[] = {REQUEST_HET_JOB_ALLOCATION, REQUEST_SUBMIT_BATCH_HET_JOB};
static void (*slurms_handlers[G_N_ELEMENTS(het_requests)])(slurm_msg_t *message);

static void name_scheduler(const char *name)
{
    slurmctld_lock_t locks = {.conf = WRITE_LOCK};
    lock_slurmctld(locks);
    xfree(slurm_conf.schedtype);
    slurm_conf.schedtype = xstrdup(name);
    unlock_slurmctld(locks);
}

/* Slurm refuses these jobs unless SchedulerType reads sched/backfill, but looks only once. So it
 * reads so while the first of them is taken in. */
static void take_in(slurm_msg_t *message)
{
    static GMutex lock;
    static bool has_looked;
    void (*handler)(slurm_msg_t *) = slurms_handlers[message->msg_type == het_requests[1]];
    g_mutex_lock(&lock);
    if (has_looked) {
        g_mutex_unlock(&lock);
        handler(message);
        return;
    }
    /* Others are turned down before Slurm has looked. */
    has_looked =
        message->data && list_count(message->data) && !slurmctld_config.submissions_disabled;
    name_scheduler("sched/backfill");
    handler(message);
    name_scheduler("sched/lanai");
    g_mutex_unlock(&lock);
}

void het_allow_submission(void)
{
    for (slurmctld_rpc_t *rpc = slurmctld_rpcs; rpc->msg_type; rpc++)
        for (size_t i = 0; i < G_N_ELEMENTS(het_requests); i++)
            if (rpc->msg_type == het_requests[i] && rpc->func != take_in) {
                slurms_handlers[i] = rpc->func;
                rpc->func = take_in;
            }
}

/* What the accounting of a job that is only supposed to run changes in its record. */
struct pretence {
    job_record_t *job;
    uint64_t *allocated;
};

static struct pretence pretend_to_start(job_record_t *job)
{
    struct pretence pretence = {job, job->tres_alloc_cnt};
    job->tres_alloc_cnt = xcalloc(slurmctld_tres_cnt, sizeof(uint64_t));
    memcpy(job->tres_alloc_cnt, job->tres_req_cnt, slurmctld_tres_cnt * sizeof(uint64_t));
    acct_policy_job_begin(job, false);
    return pretence;
}

/* It ends as a job would that had run for no time. */
static void stop_pretending(void *data)
{
    const struct pretence *pretence = data;
    job_record_t *job = pretence->job;
    const time_t end = job->end_time, expected_end = job->end_time_exp;
    const uint32_t state = job->job_state;
    job->end_time = job->start_time;
    job->end_time_exp = time(nullptr);
    job_state_set(job, JOB_COMPLETE | JOB_COMPLETING);
    acct_policy_job_fini(job, false);
    job_state_set(job, state);
    job->end_time = end;
    job->end_time_exp = expected_end;
    xfree(job->tres_alloc_cnt);
    job->tres_alloc_cnt = pretence->allocated;
}

/* A component runs in the partition that Slurm chose for it at submission, if it may. */
static struct choice plainest(const job_record_t *job, const GArray *choices)
{
    const struct choice *best = &g_array_index(choices, struct choice, 0);
    for (guint i = 0; i < choices->len; i++) {
        const struct choice *choice = &g_array_index(choices, struct choice, i);
        if (!choice->is_optional && (best->is_optional || choice->partition == job->part_ptr))
            best = choice;
    }
    return *best;
}

static job_record_t *check_each(const struct adapter *adapter, job_record_t *leader,
                                GArray *choices)
{
    job_record_t *blocked = nullptr;
    g_autoptr(GArray) own = g_array_new(false, false, sizeof(struct choice));
    g_autoptr(GArray) pretences = g_array_new(false, false, sizeof(struct pretence));
    g_array_set_clear_func(pretences, stop_pretending);
    SLURM_FOREACH (leader->het_job_list, job_record_t, component) {
        bool is_eligible = eligibility_check(adapter, component, g_array_set_size(own, 0));
        struct choice choice = plainest(component, own);
        g_array_append_val(choices, choice);
        blocked = blocked || is_eligible ? blocked : component;
        /* The limits must hold for all of them together. */
        if (!blocked && accounting_enforce & ACCOUNTING_ENFORCE_LIMITS && component->tres_req_cnt
            && !adapter->host.only_watches) {
            struct pretence pretence = pretend_to_start(component);
            g_array_append_val(pretences, pretence);
        }
    }
    return blocked;
}

/* Slurm ends only the component that has missed its deadline. The rest could never start, and
 * scancel refuses them. */
static void end_with_the_late(job_record_t *leader)
{
    bool is_late = false;
    SLURM_FOREACH (leader->het_job_list, job_record_t, component)
        is_late |= (component->job_state & JOB_STATE_BASE) == JOB_DEADLINE;
    SLURM_FOREACH (is_late ? leader->het_job_list : nullptr, job_record_t, component) {
        if (!IS_JOB_PENDING(component))
            continue;
        info("lanai: cancelling %pJ, since another component has missed its deadline", component);
        job_signal(component, SIGKILL, 0, 0, false);
    }
}

job_record_t *het_check(const struct adapter *adapter, job_record_t *leader, GArray *choices)
{
    job_record_t *blocked = check_each(adapter, leader, choices);
    if (blocked && !adapter->host.only_watches)
        end_with_the_late(leader);
    return blocked;
}

void het_take_back(job_record_t *component)
{
    component->end_time = time(nullptr);
    component->details->begin_time = component->end_time + 1;
    job_state_set(component, JOB_PENDING | JOB_COMPLETING);
    build_cg_bitmap(component);
    job_completion_logger(component, false);
    deallocate_nodes(component, false, false, false);
    /* The flag keeps it from being charged anew against the limit on accrual. */
    uint64_t flags = component->bit_flags;
    component->bit_flags |= JOB_KILL_HURRY;
    acct_policy_add_job_submit(component, false);
    component->bit_flags = flags;
    if (!component->node_bitmap_cg || bit_ffs(component->node_bitmap_cg) < 0)
        batch_requeue_fini(component);
}
