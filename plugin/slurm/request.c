/* SPDX-License-Identifier: GPL-2.0-or-later */

/* What a Slurm job asks for, and what it has been given. */
#include "plugin/slurm/adapter.h"

enum { MAX_CACHED_FILTERS = 10000 };

static uint32_t or_else16(uint16_t value, uint32_t otherwise)
{
    return value && value < NO_VAL16 ? value : otherwise;
}

static int or_else(uint32_t value, int otherwise)
{
    return value && value < NO_VAL ? (int)MIN(value, UNLIMITED_COUNT) : otherwise;
}

static uint64_t divided_up(uint64_t amount, uint64_t among)
{
    return amount / among + (amount % among != 0);
}

static bool tracks_memory(void)
{
    return slurm_conf.select_type_param & CR_MEMORY;
}

void use_features(job_record_t *job, bool prefers)
{
    job_details_t *details = job->details;
    details->features_use = prefers ? details->prefer : details->features;
    details->feature_list_use = prefers ? details->prefer_list : details->feature_list;
}

/* What a node must have, though the job does not use it up. */
struct least {
    uint32_t disk, sockets, cores, threads;
    uint64_t memory;
};

static struct nodeset *find_filter(struct adapter *adapter, job_record_t *job, struct least least)
{
    bitstr_t *bitmap = bit_alloc(node_record_count);
    bool has_alternatives = false;
    bit_set_all(bitmap);
    valid_feature_counts(job, false, bitmap, &has_alternatives);
    if (job->details->exc_node_bitmap)
        bit_and_not(bitmap, job->details->exc_node_bitmap);
    struct nodeset *nodes = nodes_of_bitmap(adapter, bitmap);
    FREE_NULL_BITMAP(bitmap);
    NODESET_FOREACH (nodes, index) {
        const node_record_t *node = node_record_table_ptr[adapter->slurm_indexes[index]];
        nodeset_put(nodes, index,
                    node->tmp_disk >= least.disk && node->real_memory >= least.memory
                        && node->tot_sockets >= least.sockets && node->cores >= least.cores
                        && node->threads >= least.threads);
    }
    return nodes;
}

static struct nodeset *filter_of(struct adapter *adapter, job_record_t *job)
{
    const job_details_t *details = job->details;
    const multi_core_data_t *layout = details->mc_ptr;
    struct least least = {
        or_else(details->pn_min_tmp_disk, 0), layout ? or_else16(layout->sockets_per_node, 0) : 0,
        layout ? or_else16(layout->cores_per_socket, 0) : 0,
        layout ? or_else16(layout->threads_per_core, 0) : 0,
        tracks_memory() || details->pn_min_memory & MEM_PER_CPU ? 0 : details->pn_min_memory};
    if (!details->features_use && !details->exc_node_bitmap
        && !(least.disk | least.sockets | least.cores | least.threads | least.memory))
        return NULL;
    g_autofree char *description = g_strdup_printf(
        "%u %u %u %u %" G_GUINT64_FORMAT " %s %s", least.disk, least.sockets, least.cores,
        least.threads, least.memory, details->exc_nodes ? details->exc_nodes : "",
        details->features_use ? details->features_use : "");
    struct nodeset *nodes = g_hash_table_lookup(adapter->filters, description);
    if (!nodes && g_hash_table_size(adapter->filters) >= MAX_CACHED_FILTERS)
        g_hash_table_remove_all(adapter->filters);
    if (!nodes)
        g_hash_table_insert(adapter->filters, g_steal_pointer(&description),
                            nodes = find_filter(adapter, job, least));
    return nodeset_ref(nodes);
}

/* A task that may not use a core's other threads takes them all the same. */
static int threads_lost(const job_record_t *job, const part_record_t *partition)
{
    const multi_core_data_t *layout = job->details->mc_ptr;
    int first = partition->node_bitmap ? bit_ffs(partition->node_bitmap) : -1;
    int threads = first < 0 ? 1 : MAX(node_record_table_ptr[first]->tpc, 1);
    bool one_per_core =
        layout && layout->ntasks_per_core == 1 && or_else16(job->details->cpus_per_task, 1) == 1;
    return one_per_core ? threads
                        : MAX(threads
                                  / (int)(layout ? or_else16(layout->threads_per_core, threads)
                                                 : (uint32_t)threads),
                              1);
}

static void describe_tasks(const job_record_t *job, const part_record_t *partition,
                           struct part *part)
{
    const job_details_t *details = job->details;
    int cpus_per_task = (int)or_else16(details->cpus_per_task, 1),
        per_node = (int)or_else16(details->ntasks_per_node, 0);
    int asked_tasks = details->overcommit ? 0 : or_else(details->num_tasks, 0),
        lost = threads_lost(job, partition);
    part->min_nodes = MAX(or_else(details->min_nodes, 1), or_else(partition->min_nodes, 1));
    if (part->required)
        part->min_nodes = MAX(part->min_nodes, nodeset_count(part->required));
    part->max_nodes = MAX(MIN(or_else(details->max_nodes, UNLIMITED_COUNT),
                              or_else(partition->max_nodes, UNLIMITED_COUNT)),
                          part->min_nodes);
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
    part->grows = or_else(details->max_nodes, 0) > part->min_nodes
                  && !(job->bit_flags & (USE_MIN_NODES | JOB_NTASKS_SET));
    /* Slurm wants processors for all of --ntasks-per-node on each node, so more nodes are no help.
     */
    if (!part->grows && (int64_t)part->min_nodes * part->max_tasks_per_node == part->tasks)
        part->max_nodes = part->min_nodes;
    part->per_task[RESOURCE_PROCS] = cpus_per_task * lost;
    part->min_procs_per_node =
        (amount_t)MIN((int64_t)or_else(details->pn_min_cpus, 1) * lost, AMOUNT_MAX);
    part->whole_nodes = details->whole_node == WHOLE_NODE_REQUIRED || partition->max_share == 0
                        || !xstrcmp(slurm_conf.select_type, "select/linear");
}

static void describe_memory(const job_record_t *job, const part_record_t *partition,
                            struct part *part)
{
    uint64_t memory = job->details->pn_min_memory == NO_VAL64 ? 0 : job->details->pn_min_memory;
    amount_t megabytes = (amount_t)MIN(memory & ~MEM_PER_CPU, AMOUNT_MAX + 1);
    if (memory & MEM_PER_CPU)
        part->memory_per_proc = (amount_t)divided_up(megabytes, threads_lost(job, partition));
    else
        part->per_node[RESOURCE_MEMORY] = megabytes;
    part->all_memory = !megabytes && tracks_memory();
}

static void add_amount(amount_t *amount, uint64_t more)
{
    *amount = (amount_t)MIN(*amount + MIN(more, AMOUNT_MAX + 1), AMOUNT_MAX + 1);
}

static amount_t largest_capacity(const struct cluster *cluster, const char *class_name,
                                 int resource)
{
    const struct job_class *job_class = cluster_find_class(cluster, class_name);
    amount_t largest = 1;
    for (int node = 0; job_class && node < cluster->n_nodes; node++)
        if (nodeset_has(job_class->nodes, node))
            largest = MAX(largest, cluster->nodes[node].capacity[resource]);
    return largest;
}

/* A count for the whole job is spread evenly over as few nodes as could hold it. */
static uint64_t spread_over_nodes(const struct adapter *adapter, const char *class_name,
                                  int resource, uint64_t count, struct part *part)
{
    uint64_t needed = divided_up(scaled_amount(adapter, resource, count),
                                 largest_capacity(adapter->cluster, class_name, resource));
    part->min_nodes = part->max_nodes =
        (int)CLAMP(needed, (uint64_t)part->min_nodes, (uint64_t)part->max_nodes);
    part->tasks = MAX(part->tasks, part->min_nodes);
    return divided_up(count, part->min_nodes);
}

static void describe_generic(const struct adapter *adapter, const job_record_t *job,
                             const gres_state_t *gres, const char *class_name, struct part *part)
{
    const gres_job_state_t *asked = gres->gres_data;
    g_autofree char *name = generic_name(gres->gres_name, asked->type_name);
    int resources[] = {cluster_find_resource(adapter->cluster, name),
                       asked->type_name ? cluster_find_resource(adapter->cluster, gres->gres_name)
                                        : -1};
    uint64_t per_node =
        asked->gres_per_node
            ? asked->gres_per_node
            : asked->gres_per_socket
                  * or_else16(job->details->mc_ptr ? job->details->mc_ptr->sockets_per_node : 0, 1);
    uint64_t per_task = per_node ? 0 : asked->gres_per_task;
    if (resources[0] < 0) {
        /* No node has it, so no node will do. */
        part->min_procs_per_node =
            per_node || per_task || asked->gres_per_job ? AMOUNT_MAX : part->min_procs_per_node;
        return;
    }
    if (!per_node && !per_task)
        per_node = spread_over_nodes(adapter, class_name, resources[0], asked->gres_per_job, part);
    for (size_t i = 0; i < G_N_ELEMENTS(resources) && resources[i] >= 0; i++) {
        add_amount(&part->per_node[resources[i]], scaled_amount(adapter, resources[i], per_node));
        add_amount(&part->per_task[resources[i]], scaled_amount(adapter, resources[i], per_task));
    }
    uint64_t cpus = asked->cpus_per_gres ? asked->cpus_per_gres : asked->def_cpus_per_gres;
    uint64_t memory = MIN(asked->mem_per_gres            ? asked->mem_per_gres
                          : job->bit_flags & JOB_MEM_SET ? 0
                                                         : asked->def_mem_per_gres,
                          AMOUNT_MAX);
    per_node = MIN(per_node, AMOUNT_MAX);
    per_task = MIN(per_task, AMOUNT_MAX);
    part->min_procs_per_node =
        (amount_t)CLAMP(cpus * per_node, (uint64_t)part->min_procs_per_node, AMOUNT_MAX);
    part->per_task[RESOURCE_PROCS] =
        (amount_t)CLAMP(cpus * per_task, (uint64_t)part->per_task[RESOURCE_PROCS], AMOUNT_MAX);
    if (!memory)
        return;
    part->all_memory = false;
    part->memory_per_proc = 0;
    part->per_node[RESOURCE_MEMORY] = (amount_t)MIN(memory * per_node, AMOUNT_MAX + 1);
    part->per_task[RESOURCE_MEMORY] = (amount_t)MIN(memory * per_task, AMOUNT_MAX + 1);
}

static seconds_t time_limit_of(const job_record_t *job, const part_record_t *partition)
{
    uint32_t minutes = job->time_limit != NO_VAL           ? job->time_limit
                       : partition->default_time != NO_VAL ? partition->default_time
                                                           : partition->max_time;
    return minutes == INFINITE ? 0 : (seconds_t)minutes * MINUTE;
}

void request_describe(struct adapter *adapter, job_record_t *job, const struct choice *choice,
                      struct request *request)
{
    const job_details_t *details = job->details;
    request_init(request, choice->partition->name, 1, adapter->cluster->n_resources);
    request->reservation =
        choice->reservation ? g_strdup(choice->reservation) : comment_value(job->comment, "advres");
    /* As in Slurm, a job in a reservation comes before any tier. */
    request->tier = choice->partition->priority_tier + (choice->reservation ? UINT16_MAX + 1 : 0);
    request->start_only = choice->start_only;
    request->is_preferred = choice->prefers;
    request->has_features = details->features != NULL;
    request->time_limit = time_limit_of(job, choice->partition);
    request->host_priority = choice->priority;

    struct part *part = request->parts;
    if (IS_JOB_PENDING(job)) {
        use_features(job, choice->prefers);
        part->filter = filter_of(adapter, job);
        part->required =
            details->req_node_bitmap ? nodes_of_bitmap(adapter, details->req_node_bitmap) : NULL;
    }
    describe_tasks(job, choice->partition, part);
    describe_memory(job, choice->partition, part);
    SLURM_FOREACH (job->gres_list_req, gres_state_t, gres)
        describe_generic(adapter, job, gres, request->class_name, part);
    request_add_up(request);
    request->nodes = details->max_nodes || details->min_nodes > 1 ? part->min_nodes : 0;
    request->disk = (int64_t)or_else(details->pn_min_tmp_disk, 0) * part->min_nodes;
    if (!tracks_memory())
        part->memory_per_proc = part->per_node[RESOURCE_MEMORY] = part->per_task[RESOURCE_MEMORY] =
            0;
}

static void add_generic_allocation(const struct adapter *adapter, const gres_state_t *gres,
                                   int position, amount_t *amounts)
{
    const gres_job_state_t *given = gres->gres_data;
    if (!given->gres_cnt_node_alloc || (uint32_t)position >= given->node_cnt
        || given->gres_cnt_node_alloc[position] >= NO_CONSUME_VAL64)
        return;
    g_autofree char *typed =
        given->type_name ? generic_name(gres->gres_name, given->type_name) : NULL;
    int resources[] = {cluster_find_resource(adapter->cluster, gres->gres_name),
                       typed ? cluster_find_resource(adapter->cluster, typed) : -1};
    for (size_t i = 0; i < G_N_ELEMENTS(resources); i++)
        if (resources[i] >= RESOURCE_FIRST_GENERIC)
            add_amount(&amounts[resources[i]],
                       scaled_amount(adapter, resources[i], given->gres_cnt_node_alloc[position]));
}

static void read_share(const struct adapter *adapter, const job_record_t *job, int node,
                       int position, amount_t *amounts)
{
    const job_resources_t *resources = job->job_resrcs;
    const node_record_t *record = node_record_table_ptr[adapter->slurm_indexes[node]];
    amount_t capacity = adapter->cluster->nodes[node].capacity[RESOURCE_PROCS];
    /* A core is the job's with all its threads, whether or not it uses them. */
    int cores = resources->core_bitmap
                    ? count_job_resources_node((job_resources_t *)resources, position)
                    : 0;
    bool whole = job->details->whole_node == WHOLE_NODE_REQUIRED;
    amounts[RESOURCE_PROCS] =
        whole ? capacity : MIN(MAX(cores * record->tpc, resources->cpus[position]), capacity);
    amounts[RESOURCE_MEMORY] =
        tracks_memory() && resources->memory_allocated
            ? (amount_t)MIN(resources->memory_allocated[position], AMOUNT_MAX)
            : 0;
    SLURM_FOREACH (job->gres_list_alloc, gres_state_t, gres)
        add_generic_allocation(adapter, gres, position, amounts);
}

struct booking *allocation_of(const struct adapter *adapter, const job_record_t *job)
{
    const job_resources_t *resources = job->job_resrcs;
    /* A job that is over can still have the bitmap of an earlier table of nodes. */
    bool has_nodes = resources && resources->cpus && resources->node_bitmap
                     && bit_size(resources->node_bitmap) == node_record_count;
    bitstr_t *bitmap = has_nodes ? resources->node_bitmap : NULL;
    struct booking *booking =
        booking_create(bitmap ? MIN(bit_set_count(bitmap), (int)resources->nhosts) : 0,
                       adapter->cluster->n_resources);
    booking->start = job->start_time;
    booking->end = job->end_time;
    if (!bitmap)
        return booking;
    for (int index = (int)bit_ffs(bitmap), position = 0; position < booking->n_nodes; index++) {
        if (!bit_test(bitmap, index))
            continue;
        booking->nodes[position] = adapter->own_indexes[index];
        read_share(adapter, job, booking->nodes[position], position,
                   booking_amounts(booking, position));
        position++;
    }
    return booking;
}
