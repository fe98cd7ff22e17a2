/* SPDX-License-Identifier: GPL-2.0-or-later */

/* What a Slurm job has been given. */
#include "plugin/slurm/adapter.h"

static void add_generic_allocation(const struct adapter *adapter, const gres_state_t *gres,
                                   int position, amount_t *amounts)
{
    const gres_job_state_t *given = gres->gres_data;
    if (!given->gres_cnt_node_alloc || (uint32_t)position >= given->node_cnt
        || given->gres_cnt_node_alloc[position] >= NO_CONSUME_VAL64)
        return;
    g_autofree char *typed =
        given->type_name ? generic_name(gres->gres_name, given->type_name) : nullptr;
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
    bool whole = is_exclusive(job, WHOLE_NODE_REQUIRED);
    amounts[RESOURCE_PROCS] =
        whole ? capacity : MIN(MAX(cores * record->tpc, resources->cpus[position]), capacity);
    amounts[RESOURCE_MEMORY] =
        tracks_memory() && resources->memory_allocated
            ? (amount_t)MIN(resources->memory_allocated[position], AMOUNT_MAX)
            : 0;
    SLURM_FOREACH (job->gres_list_alloc, gres_state_t, gres)
        add_generic_allocation(adapter, gres, position, amounts);
}

bitstr_t *nodes_given_to(const job_record_t *job)
{
    const job_resources_t *resources = job->job_resrcs;
    /* A job that is over can still have the bitmap of an earlier table of nodes. */
    bool has_nodes = resources && resources->cpus && resources->node_bitmap
                     && bit_size(resources->node_bitmap) == node_record_count;
    return has_nodes ? resources->node_bitmap : nullptr;
}

struct booking *allocation_of(const struct adapter *adapter, const job_record_t *job)
{
    const job_resources_t *resources = job->job_resrcs;
    bitstr_t *bitmap = nodes_given_to(job);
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
