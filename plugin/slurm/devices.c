/* SPDX-License-Identifier: GPL-2.0-or-later */

/* What a Slurm job asks for of GPUs and other generic resources. */
#include "plugin/slurm/adapter.h"

/* One --gres or --gpus item. */
struct device {
    int resources[2]; /* of its type, and of its kind; -1 where there is none such */
    amount_t procs, memory; /* that come with each */
};

static amount_t product(uint64_t a, uint64_t b)
{
    return (amount_t)MIN(MIN(a, AMOUNT_MAX + 1) * MIN(b, AMOUNT_MAX + 1), AMOUNT_MAX + 1);
}

static struct device device_of(const struct adapter *adapter, const job_record_t *job,
                               const gres_state_t *gres)
{
    const gres_job_state_t *asked = gres->gres_data;
    g_autofree char *name = generic_name(gres->gres_name, asked->type_name);
    uint64_t tasks = or_else16(asked->ntasks_per_gres, 0);
    return (struct device){
        {cluster_find_resource(adapter->cluster, name),
         asked->type_name ? cluster_find_resource(adapter->cluster, gres->gres_name) : -1},
        MAX(product(tasks, or_else16(job->details->cpus_per_task, 1)),
            asked->cpus_per_gres ? asked->cpus_per_gres : asked->def_cpus_per_gres),
        product(1, asked->mem_per_gres            ? asked->mem_per_gres
                   : job->bit_flags & JOB_MEM_SET ? 0
                                                  : asked->def_mem_per_gres)};
}

static void add_device(const struct adapter *adapter, struct device device, uint64_t per_node,
                       uint64_t per_task, struct part *part)
{
    for (size_t i = 0; i < G_N_ELEMENTS(device.resources) && device.resources[i] >= 0; i++) {
        int resource = device.resources[i];
        add_amount(&part->per_node[resource], scaled_amount(adapter, resource, per_node));
        add_amount(&part->per_task[resource], scaled_amount(adapter, resource, per_task));
    }
    part->min_procs_per_node = MAX(part->min_procs_per_node, product(device.procs, per_node));
    part->per_task[RESOURCE_PROCS] =
        MAX(part->per_task[RESOURCE_PROCS], product(device.procs, per_task));
    if (!device.memory)
        return;
    part->all_memory = false;
    part->memory_per_proc = 0;
    part->per_node[RESOURCE_MEMORY] = product(device.memory, per_node);
    part->per_task[RESOURCE_MEMORY] = product(device.memory, per_task);
}

/* The fewest nodes that the job's processors and that many of the resource could be on. */
static int fewest_nodes(const struct adapter *adapter, const struct nodeset *nodes, int resource,
                        uint64_t count, const struct part *part)
{
    amount_t most = 1, most_procs = 1;
    NODESET_FOREACH (nodes, node) {
        const amount_t *capacity = adapter->cluster->nodes[node].capacity;
        if (!capacity[resource] || (part->filter && !nodeset_has(part->filter, node)))
            continue;
        most = MAX(most, capacity[resource]);
        most_procs = MAX(most_procs, capacity[RESOURCE_PROCS]);
    }
    uint64_t for_tasks =
        divided_up(part->tasks, MAX(most_procs / MAX(part->per_task[RESOURCE_PROCS], 1), 1));
    return (int)CLAMP(MAX(divided_up(scaled_amount(adapter, resource, count), most), for_tasks),
                      (uint64_t)part->min_nodes, (uint64_t)part->max_nodes);
}

/* A count for the whole job can lie unevenly, with at least one on each node. So each device
 * becomes a task, and every node is given the real tasks of the fullest. */
static void count_in_devices(const struct adapter *adapter, const job_record_t *job,
                             struct device device, uint64_t count, struct part *part)
{
    uint64_t tasks = divided_up(part->tasks, part->min_nodes);
    part->min_procs_per_node =
        MAX(part->min_procs_per_node,
            device.procs ? 1 : product(tasks, part->per_task[RESOURCE_PROCS]));
    part->per_task[RESOURCE_PROCS] = 0;
    for (int resource = RESOURCE_MEMORY; resource < adapter->cluster->n_resources; resource++)
        add_amount(&part->per_node[resource], product(tasks, (uint64_t)part->per_task[resource]));
    memset(part->per_task, 0, adapter->cluster->n_resources * sizeof(amount_t));
    if (job->bit_flags & JOB_NTASKS_SET)
        part->max_nodes = MIN(part->max_nodes, part->tasks);
    part->tasks = MAX((int)MIN(count, UNLIMITED_COUNT), part->min_nodes);
    part->max_tasks_per_node = UNLIMITED_COUNT;
    add_device(adapter, device, 0, 1, part);
}

void devices_describe(const struct adapter *adapter, const job_record_t *job,
                      const struct nodeset *nodes, struct part *part)
{
    struct device spread = {};
    uint64_t spread_count = 0;
    const multi_core_data_t *layout = job->details->mc_ptr;
    SLURM_FOREACH (job->gres_list_req, gres_state_t, gres) {
        const gres_job_state_t *asked = gres->gres_data;
        struct device device = device_of(adapter, job, gres);
        uint64_t per_node =
            asked->gres_per_node
                ? asked->gres_per_node
                : asked->gres_per_socket * or_else16(layout ? layout->sockets_per_node : 0, 1);
        uint64_t per_task = per_node ? 0 : asked->gres_per_task;
        if (!per_node && !per_task && !asked->gres_per_job)
            continue;
        if (device.resources[0] < 0) {
            /* No node has it, so no node will do. */
            part->min_procs_per_node = AMOUNT_MAX;
        } else if (per_node || per_task) {
            add_device(adapter, device, per_node, per_task, part);
        } else {
            part->grows = false;
            part->min_nodes =
                fewest_nodes(adapter, nodes, device.resources[0], asked->gres_per_job, part);
            part->tasks = MAX(part->tasks, part->min_nodes);
            if (spread_count || part->max_nodes == 1 || adapter->shifts[device.resources[0]]) {
                add_device(adapter, device, divided_up(asked->gres_per_job, part->min_nodes), 0,
                           part);
                continue;
            }
            spread = device;
            spread_count = asked->gres_per_job;
        }
    }
    if (spread_count)
        count_in_devices(adapter, job, spread, spread_count, part);
}
