/* SPDX-License-Identifier: GPL-2.0-or-later */

/* Hashes of a job's record, by which a change to it is noticed. */
#include "plugin/slurm/adapter.h"

/* What bears on where the job can run. The fields that Slurm's own checks rewrite for each
 * partition are taken as they were submitted. */
uint64_t fingerprint_needs(const struct adapter *adapter, const job_record_t *job)
{
    const job_details_t *details = job->details;
    const uint64_t numbers[] = {job->time_limit,
                                job->time_min,
                                qos_list_of(job) ? 0 : job->qos_id,
                                job->req_switch,
                                job->wait4switch,
                                job->user_id,
                                job->deadline,
                                details->min_nodes,
                                details->max_nodes,
                                details->num_tasks,
                                details->orig_min_cpus,
                                details->orig_pn_min_cpus,
                                details->orig_pn_min_memory,
                                details->pn_min_tmp_disk,
                                details->orig_cpus_per_task,
                                details->ntasks_per_node,
                                details->contiguous,
                                details->core_spec,
                                details->share_res == 1,
                                is_exclusive(job, WHOLE_NODE_REQUIRED),
                                IS_JOB_PENDING(job)};
    const char *texts[] = {job->partition,     job->account,         job->resv_name,
                           job->mcs_label,     job->licenses,        job->tres_per_job,
                           job->tres_per_node, job->tres_per_socket, job->tres_per_task,
                           job->mem_per_tres,  job->cpus_per_tres,   details->features,
                           details->prefer,    details->req_nodes,   details->exc_nodes};
    uint64_t hash = adapter->clusters;
    MIX_ALL(hash, mix, numbers);
    MIX_ALL(hash, mix_text, texts);
    return hash;
}

/* All that a submission is made from, but for its choices. */
uint64_t fingerprint_request(const struct adapter *adapter, const job_record_t *job)
{
    const job_details_t *details = job->details;
    bool priority_counts = adapter->uses_host_priorities || job->direct_set_prio;
    const uint64_t numbers[] = {priority_counts ? job->priority : !job->priority,
                                job->direct_set_prio,
                                details->nice,
                                details->whole_node,
                                details->submit_time,
                                details->requeue};
    const char *texts[] = {job->name, job->comment, job->admin_comment, job->wckey,
                           qos_asked_for(job)};
    uint64_t hash = fingerprint_needs(adapter, job);
    MIX_ALL(hash, mix, numbers);
    MIX_ALL(hash, mix_text, texts);
    SLURM_FOREACH (leads_waiting_components(job) ? job->het_job_list : nullptr, job_record_t, other)
        hash = other == job ? hash : mix(hash, fingerprint_request(adapter, other));
    return hash;
}

bool job_is_as_noted(const struct adapter *adapter, const job_record_t *job)
{
    uint64_t key = key_of(job), array = key_of_array(job->array_job_id);
    const struct job_note *note = g_hash_table_lookup(adapter->notes, &key);
    /* An array's last task gets its own record when the one before it starts. */
    note = note ? note : g_hash_table_lookup(adapter->notes, &array);
    return note && note->request_fingerprint == fingerprint_request(adapter, job);
}

uint64_t fingerprint_job(const struct adapter *adapter, const job_record_t *job)
{
    if (IS_JOB_FINISHED(job))
        return 1;
    const job_array_struct_t *array = job->array_recs;
    bool waits = IS_JOB_PENDING(job);
    const uint64_t numbers[] = {
        job->job_state,
        waits ? job->details->begin_time > adapter->collected_at ? job->details->begin_time : 0
              : job->end_time,
        waits ? 0 : job->start_time,
        job->node_cnt,
        waits ? constraints_relax_at(job) > adapter->collected_at : !job->priority,
        waits && adapter->host.only_watches ? job->state_reason : 0,
        waits ? 0 : job->total_cpus,
        !waits && job_is_launching(job),
        array ? array->task_cnt : 0,
        array ? array->max_run_tasks : 0,
        array && array->max_run_tasks ? array->tot_run_tasks : 0};
    uint64_t hash = mix_text(fingerprint_request(adapter, job), job->details->dependency);
    MIX_ALL(hash, mix, numbers);
    return hash;
}

uint64_t fingerprint_run(const job_record_t *job)
{
    return mix(mix(mix(job->job_state, job->end_time), job->node_cnt), job->start_time) | 1;
}
