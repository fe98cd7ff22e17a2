/* SPDX-License-Identifier: GPL-2.0-or-later */

/* What a Slurm job asks for. */
#include "plugin/slurm/adapter.h"

/* Where a rule depends on a node's threads or sockets, this node stands for the partition. */
static const node_record_t *typical_node(const struct adapter *adapter, const struct nodeset *nodes,
                                         const struct part *part)
{
    const struct nodeset *wanted = part->required ? part->required : part->filter;
    NODESET_FOREACH (nodes, node)
        if (!wanted || nodeset_has(wanted, node))
            return node_record_table_ptr[adapter->slurm_indexes[node]];
    return nullptr;
}

/* A task that may not use a core's other threads takes them all the same. */
static int threads_lost(const job_record_t *job, const node_record_t *node)
{
    const multi_core_data_t *layout = job->details->mc_ptr;
    uint32_t threads = node ? MAX(node->tpc, 1) : 1;
    uint32_t per_core = or_else16(layout ? layout->ntasks_per_core : 0,
                                  slurm_conf.select_type_param & SELECT_ONE_TASK_PER_CORE ? 1 : 0);
    uint32_t usable = layout ? or_else16(layout->threads_per_core, threads) : threads;
    if (per_core && or_else16(job->details->cpus_per_task, 1) == 1)
        usable = MIN(usable, per_core);
    return (int)MAX(threads / usable, 1);
}

/* The processors that --core-spec or --thread-spec takes from the job's nodes. */
static int procs_set_aside(const job_record_t *job, const node_record_t *node)
{
    uint16_t asked = job->details->core_spec;
    if (!node || asked == NO_VAL16)
        return 0;
    int procs = asked & CORE_SPEC_THREAD ? asked & ~CORE_SPEC_THREAD : asked * node->tpc;
    return MAX(procs - (node->cpus - node->cpus_efctv), 0);
}

static void describe_node_counts(job_record_t *job, part_record_t *partition, struct part *part)
{
    const job_details_t *details = job->details;
    uint32_t qos_flags = job->qos_ptr ? job->qos_ptr->flags : 0, unused_reason;
    int least = qos_flags & QOS_FLAG_PART_MIN_NODE ? 1 : or_else(partition->min_nodes, 1),
        most = qos_flags & QOS_FLAG_PART_MAX_NODE ? UNLIMITED_COUNT
                                                  : or_else(partition->max_nodes, UNLIMITED_COUNT);
    part->min_nodes = MAX(MAX(or_else(details->min_nodes, 1), least), part->min_nodes);
    if (part->required)
        part->min_nodes = MAX(part->min_nodes, nodeset_count(part->required));
    if (accounting_enforce && details->max_nodes > details->min_nodes)
        most = MIN(most, or_else(acct_policy_get_max_nodes(job, &unused_reason), UNLIMITED_COUNT));
    part->max_nodes = MAX(MIN(or_else(details->max_nodes, UNLIMITED_COUNT), most), part->min_nodes);
}

static void describe_tasks(const job_record_t *job, const part_record_t *partition,
                           const node_record_t *node, struct part *part)
{
    const job_details_t *details = job->details;
    int cpus_per_task = (int)or_else16(details->cpus_per_task, 1),
        per_node = (int)or_else16(details->ntasks_per_node, 0);
    int asked_tasks = details->overcommit ? 0 : or_else(details->num_tasks, 0),
        lost = threads_lost(job, node);
    if (per_node && !details->overcommit) {
        part->max_tasks_per_node = per_node;
        part->min_nodes = MAX(part->min_nodes, (int)divided_up(asked_tasks, per_node));
        part->tasks = asked_tasks ? asked_tasks
                                  : (int)MIN((int64_t)part->min_nodes * per_node, UNLIMITED_COUNT);
    } else {
        part->tasks = asked_tasks           ? asked_tasks
                      : details->overcommit ? 1
                                            : or_else(details->min_cpus, 1) / cpus_per_task;
    }
    part->tasks = MAX(part->tasks, part->min_nodes);
    part->grows = or_else(details->max_nodes, 0) > part->min_nodes && !part->quorums
                  && !(job->bit_flags & (USE_MIN_NODES | JOB_NTASKS_SET));
    /* Slurm wants processors for all of --ntasks-per-node on each node, so more nodes are no help.
     */
    if (!part->grows && (int64_t)part->min_nodes * part->max_tasks_per_node == part->tasks)
        part->max_nodes = part->min_nodes;
    part->per_task[RESOURCE_PROCS] = cpus_per_task * lost;
    part->per_node[RESOURCE_PROCS] = procs_set_aside(job, node);
    part->min_procs_per_node =
        (amount_t)MIN((int64_t)or_else(details->pn_min_cpus, 1) * lost, AMOUNT_MAX);
    part->whole_nodes = is_exclusive(job, WHOLE_NODE_REQUIRED) || partition->max_share == 0
                        || !xstrcmp(slurm_conf.select_type, "select/linear");
    int per_socket = details->mc_ptr ? (int)or_else16(details->mc_ptr->ntasks_per_socket, 0) : 0;
    int most = MIN(node && per_socket ? per_socket * node->tot_sockets : UNLIMITED_COUNT,
                   or_else(partition->max_cpus_per_node, UNLIMITED_COUNT) / cpus_per_task);
    if (node && most < node->cpus)
        part->max_tasks_per_node = CLAMP(most, 1, part->max_tasks_per_node);
}

static void describe_memory(const job_record_t *job, const node_record_t *node, struct part *part)
{
    uint64_t memory = job->details->pn_min_memory == NO_VAL64 ? 0 : job->details->pn_min_memory;
    amount_t megabytes = (amount_t)MIN(memory & ~MEM_PER_CPU, AMOUNT_MAX + 1);
    if (memory & MEM_PER_CPU)
        part->memory_per_proc = (amount_t)divided_up(megabytes, threads_lost(job, node));
    else
        part->per_node[RESOURCE_MEMORY] = megabytes;
    part->all_memory = !megabytes && tracks_memory();
}

int extra_jobs_in(const part_record_t *partition)
{
    return MAX((partition->max_share & ~SHARED_FORCE) - 1, 0);
}

/* Slurm keeps jobs that share processors off the nodes of jobs that do not. */
static struct sharing sharing_of(job_record_t *job, const part_record_t *partition)
{
    bool shares = partition->max_share & SHARED_FORCE || job->details->share_res == 1;
    int extra_jobs = shares ? extra_jobs_in(partition) : 0;
    const char *label = job->mcs_label && slurm_mcs_get_select(job) ? job->mcs_label : nullptr;
    /* Users can make up labels without end, so they are hashed, and not kept. */
    uint64_t hash = mix_text(mix_text(0, extra_jobs ? partition->name : nullptr), label);
    return (struct sharing){
        extra_jobs || label ? (uint32_t)(hash >> 32) | 1 : 0, (uint16_t)extra_jobs,
        is_exclusive(job, WHOLE_NODE_USER) || partition->flags & PART_FLAG_EXCLUSIVE_USER};
}

static void describe_times(const job_record_t *job, const part_record_t *partition,
                           struct request *request)
{
    uint32_t minutes = job->time_limit != NO_VAL           ? job->time_limit
                       : partition->default_time != NO_VAL ? partition->default_time
                                                           : partition->max_time;
    bool is_flexible = IS_JOB_PENDING(job) && or_else(job->time_min, 0);
    if (is_flexible && !(job->qos_ptr && job->qos_ptr->flags & QOS_FLAG_PART_TIME_LIMIT))
        minutes = MIN(minutes, MAX(partition->max_time, job->time_min));
    request->time_limit = minutes == INFINITE ? 0 : (seconds_t)minutes * MINUTE;
    request->least_time = is_flexible && !job->het_job_id ? (seconds_t)job->time_min * MINUTE : 0;
    request->deadline = job->deadline == NO_VAL ? 0 : job->deadline;
    /* The partition's limit was not the job's own word, so the deadline takes its place. */
    if (request->deadline && job->time_limit == NO_VAL && !is_flexible
        && request->time_limit > request->deadline - time(nullptr))
        request->time_limit = 0;
}

GPtrArray *part_describe(struct adapter *adapter, job_record_t *job, const struct choice *choice,
                         struct part *part)
{
    const struct nodeset *nodes =
        cluster_find_class(adapter->cluster, choice->partition->name)->nodes;
    GPtrArray *islands = IS_JOB_PENDING(job) || adapter->host.only_watches
                             ? constraints_describe(adapter, job, choice->prefers, part)
                             : nullptr;
    const node_record_t *node = typical_node(adapter, nodes, part);
    describe_node_counts(job, choice->partition, part);
    describe_tasks(job, choice->partition, node, part);
    describe_memory(job, node, part);
    devices_describe(adapter, job, nodes, part);
    return islands;
}

void request_finish(const job_record_t *job, struct request *request)
{
    const job_details_t *details = job->details;
    request_add_up(request);
    for (struct part *part = request->parts; part < request->parts + request->n_parts; part++) {
        if (details->max_nodes || details->min_nodes > 1 || request->n_parts > 1)
            request->nodes += part->min_nodes;
        request->disk += (int64_t)or_else(details->pn_min_tmp_disk, 0) * part->min_nodes;
        if (!tracks_memory())
            part->memory_per_proc = part->per_node[RESOURCE_MEMORY] =
                part->per_task[RESOURCE_MEMORY] = 0;
    }
}

void request_begin(const struct adapter *adapter, job_record_t *job, const struct choice *choice,
                   int n_parts, struct request *request)
{
    request_init(request, choice->partition->name, n_parts, adapter->cluster->n_resources);
    request->reservation =
        choice->reservation ? g_strdup(choice->reservation) : comment_value(job->comment, "advres");
    /* As in Slurm, a job in a reservation comes before any tier. */
    request->tier = choice->partition->priority_tier + (choice->reservation ? UINT16_MAX + 1 : 0);
    request->start_only = choice->start_only;
    request->is_preferred = choice->prefers;
    request->has_features = job->details->features != nullptr;
    request->host_priority = choice->priority;
    request->sharing = sharing_of(job, choice->partition);
    request->rights = adapter->cluster->preempts ? rights_of(job, choice->partition) : nullptr;
    describe_times(job, choice->partition, request);
}
