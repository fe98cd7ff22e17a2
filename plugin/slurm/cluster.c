/* SPDX-License-Identifier: GPL-2.0-or-later */

/* Slurm's nodes and partitions, as changes. */
#include "plugin/slurm/adapter.h"

#define NODES_FOREACH(node, index) \
    for (int index = 0; (index) < node_record_count; (index)++) \
        for (node_record_t *node = node_record_table_ptr[index]; \
             (node) && (node)->name && *(node)->name; (node) = nullptr)

enum { MANY_NODES = 500, REST_PER_NODE = 50 /* microseconds */ };

struct nodeset *nodes_of_bitmap(const struct adapter *adapter, bitstr_t *bitmap)
{
    struct nodeset *nodes = nodeset_create(adapter->cluster->n_nodes);
    for (int node = 0; bitmap && node < nodes->size; node++)
        nodeset_put(nodes, node,
                    adapter->slurm_indexes[node] < bit_size(bitmap)
                        && bit_test(bitmap, adapter->slurm_indexes[node]));
    return nodes;
}

bitstr_t *bitmap_of_nodes(const struct adapter *adapter, const struct nodeset *nodes)
{
    bitstr_t *bitmap = bit_alloc(node_record_count);
    NODESET_FOREACH (nodes, node)
        bit_set(bitmap, adapter->slurm_indexes[node]);
    return bitmap;
}

/* Calls back for each kind of generic resource on the node, and for each type of it. */
static void for_each_generic(const node_record_t *node,
                             void (*take)(void *context, const char *name, const char *type,
                                          uint64_t count),
                             void *context)
{
    SLURM_FOREACH (node->gres_list, gres_state_t, gres) {
        const gres_node_state_t *state = gres->gres_data;
        take(context, gres->gres_name, nullptr,
             state->no_consume && state->gres_cnt_avail ? AMOUNT_MAX : state->gres_cnt_avail);
        for (int type = 0; type < state->type_cnt; type++)
            take(context, gres->gres_name, state->type_name[type],
                 state->no_consume ? AMOUNT_MAX : state->type_cnt_avail[type]);
    }
}

static void mix_generic(void *hash, const char *name, const char *type, uint64_t count)
{
    *(uint64_t *)hash = mix(mix_text(mix_text(*(uint64_t *)hash, name), type), count);
}

static uint64_t fingerprint_cluster(const struct adapter *adapter, const GArray *licences)
{
    uint64_t hash = mix(mix(node_record_count, adapter->has_priority_weights), slurm_preempts());
    /* Switches are slow to read, so they are taken to change only with the files. */
    hash = mix(hash, adapter->cluster && adapter->cluster->n_levels ? adapter->readings : 0);
    NODES_FOREACH (node, index) {
        const uint64_t numbers[] = {index,
                                    node->cpus_efctv,
                                    node->tpc,
                                    node->real_memory,
                                    node->mem_spec_limit,
                                    node->tmp_disk,
                                    node->config_ptr->weight};
        MIX_ALL(hash, mix, numbers);
        hash = mix_text(mix_text(hash, node->name), node->features);
        for_each_generic(node, mix_generic, &hash);
    }
    SLURM_FOREACH (part_list, part_record_t, partition) {
        const uint64_t numbers[] = {partition->priority_job_factor, partition->priority_tier,
                                    partition->total_nodes,         partition->max_share,
                                    partition->max_cpus_per_node,   partition->max_time,
                                    partition == default_part_loc};
        MIX_ALL(hash, mix, numbers);
        hash = mix_text(mix_text(hash, partition->name), partition->nodes);
    }
    return mix_licences(hash, licences);
}

uint64_t cluster_tables_fingerprint(void)
{
    uint64_t hash = node_record_count;
    for (int index = 0; index < node_record_count; index++)
        hash += mix(index, (uintptr_t)node_record_table_ptr[index]);
    SLURM_FOREACH (part_list, part_record_t, partition)
        hash = mix_text(hash, partition->name);
    return hash;
}

char *generic_name(const char *name, const char *type)
{
    return g_strconcat(name, type ? ":" : nullptr, type, nullptr);
}

static void note_generic(void *largest, const char *name, const char *type, uint64_t count)
{
    g_autofree char *full_name = generic_name(name, type);
    uint64_t *known = g_tree_lookup(largest, full_name);
    if (known)
        *known = MAX(*known, count);
    else if (count)
        g_tree_insert(largest, g_steal_pointer(&full_name), g_memdup2(&count, sizeof count));
}

amount_t scaled_amount(const struct adapter *adapter, int resource, uint64_t count)
{
    uint64_t unit = (uint64_t)1 << adapter->shifts[resource];
    return (amount_t)MIN(count / unit + (count % unit != 0), AMOUNT_MAX + 1);
}

struct filling {
    const struct adapter *adapter;
    struct node *node;
};

static void fill_generic(void *context, const char *name, const char *type, uint64_t count)
{
    const struct filling *filling = context;
    g_autofree char *full_name = generic_name(name, type);
    int resource = cluster_find_resource(filling->adapter->cluster, full_name);
    if (resource >= RESOURCE_FIRST_GENERIC)
        filling->node->capacity[resource] = (amount_t)(count >> filling->adapter->shifts[resource]);
}

static void create_cluster(struct adapter *adapter, int n_nodes)
{
    g_autoptr(GTree) largest =
        g_tree_new_full((GCompareDataFunc)(void (*)(void))strcmp, nullptr, g_free, g_free);
    g_autoptr(GPtrArray) names = g_ptr_array_new_null_terminated(1, nullptr, true);
    NODES_FOREACH (node, index)
        for_each_generic(node, note_generic, largest);
    adapter->shifts = g_new0(int, RESOURCE_FIRST_GENERIC + g_tree_nnodes(largest));
    for (GTreeNode *each = g_tree_node_first(largest); each; each = g_tree_node_next(each)) {
        /* A resource counted in bytes is planned in larger units. */
        int *shift = &adapter->shifts[RESOURCE_FIRST_GENERIC + names->len];
        while (*(uint64_t *)g_tree_node_value(each) >> *shift > AMOUNT_MAX)
            *shift += 10;
        g_ptr_array_add(names, g_tree_node_key(each));
    }
    adapter->cluster = cluster_create(n_nodes, (const char *const *)names->pdata);
    adapter->cluster->is_real = true;
    adapter->cluster->preempts = slurm_preempts();
    adapter->cluster->has_priority_weights = adapter->has_priority_weights;
}

static void describe_node(const struct adapter *adapter, int index, const node_record_t *record)
{
    struct node *node =
        cluster_define_node(adapter->cluster, index, record->name, record->features);
    node->host_name =
        xstrcmp(record->name, record->node_hostname) ? g_strdup(record->node_hostname) : nullptr;
    bool by_socket = slurm_conf.select_type_param & SELECT_SOCKET;
    node->capacity[RESOURCE_PROCS] = record->cpus_efctv;
    node->capacity[RESOURCE_MEMORY] = (amount_t)MIN(
        record->real_memory - MIN(record->mem_spec_limit, record->real_memory), AMOUNT_MAX);
    node->grain =
        MAX(by_socket ? record->cpus_efctv / MAX(record->tot_sockets, 1) : record->tpc, 1);
    node->disk = record->tmp_disk;
    node->weight = record->config_ptr->weight;
    for_each_generic(record, fill_generic, &(struct filling){adapter, node});
}

void cluster_forget(struct adapter *adapter)
{
    g_clear_pointer(&adapter->cluster, cluster_unref);
    g_clear_pointer(&adapter->slurm_indexes, g_free);
    g_clear_pointer(&adapter->own_indexes, g_free);
    g_clear_pointer(&adapter->statuses, g_free);
    g_clear_pointer(&adapter->shifts, g_free);
    g_clear_pointer(&adapter->fabrics, g_ptr_array_unref);
    g_hash_table_remove_all(adapter->filters);
}

void cluster_retract(struct adapter *adapter, struct changes *changes)
{
    cluster_forget(adapter);
    g_clear_pointer(&changes->cluster, cluster_unref);
    g_array_set_size(changes->nodes, 0);
    g_ptr_array_set_size(changes->jobs, 0);
}

static void describe_partition(const struct adapter *adapter, const part_record_t *partition)
{
    struct cluster *cluster = adapter->cluster;
    struct job_class *job_class = cluster_add_class(
        cluster, partition->name, nodes_of_bitmap(adapter, partition->node_bitmap),
        partition->priority_job_factor, partition->priority_tier);
    job_class->max_procs_per_node = or_else(partition->max_cpus_per_node, 0);
    job_class->max_time = (seconds_t)or_else(partition->max_time, 0) * MINUTE;
    job_class->is_default = partition == default_part_loc;
    NODESET_FOREACH (job_class->nodes, node)
        cluster->nodes[node].extra_jobs =
            MAX(cluster->nodes[node].extra_jobs, extra_jobs_in(partition));
}

static void describe_cluster(struct adapter *adapter)
{
    adapter->clusters++;
    adapter->slurm_indexes = g_new(int, node_record_count);
    adapter->own_indexes = g_new0(int, node_record_count);
    adapter->statuses = g_new0(struct status_note, node_record_count);
    int n_nodes = 0;
    NODES_FOREACH (node, index) {
        adapter->slurm_indexes[n_nodes] = index;
        adapter->own_indexes[index] = n_nodes++;
    }
    create_cluster(adapter, n_nodes);
    NODES_FOREACH (node, index)
        describe_node(adapter, adapter->own_indexes[index], node);
    SLURM_FOREACH (part_list, part_record_t, partition)
        describe_partition(adapter, partition);
    topology_describe(adapter);
    g_array_unref(adapter->cluster->licences);
    adapter->cluster->licences = licences_of_cluster();
}

static enum node_state state_of(const struct adapter *adapter, const node_record_t *node, int index)
{
    /* One that is powering down will be back by itself. */
    if (!bit_test(avail_node_bitmap, index))
        return IS_NODE_POWERING_DOWN(node) && !IS_NODE_DOWN(node) && !IS_NODE_DRAIN(node)
                   ? NODE_SETTLING
                   : NODE_DOWN;
    return adapter->recovers_until || bit_test(cg_node_bitmap, index)
                   || bit_test(rs_node_bitmap, index)
               ? NODE_SETTLING
               : NODE_UP;
}

static void collect_status(struct adapter *adapter, int own, struct changes *changes)
{
    int index = adapter->slurm_indexes[own];
    const node_record_t *node = node_record_table_ptr[index];
    struct node_status status = {
        state_of(adapter, node, index), node->cpu_load == NO_VAL ? 0 : node->cpu_load / 100.0,
        IS_NODE_POWERED_DOWN(node), IS_NODE_DRAIN(node) && !IS_NODE_DOWN(node),
        (IS_NODE_DRAIN(node) || IS_NODE_FAIL(node)) && !IS_NODE_DOWN(node)
            && !IS_NODE_NO_RESPOND(node) && !adapter->recovers_until};
    uint64_t fingerprint =
        mix_text(mix(node->cpu_load, status.state << 3 | status.is_draining << 2
                                         | status.is_asleep << 1 | status.is_drained),
                 node->reason);
    if (fingerprint != adapter->statuses[own].fingerprint)
        g_array_append_vals(changes->nodes,
                            &(struct node_change){own, status, g_strdup(node->reason)}, 1);
    adapter->statuses[own].fingerprint = fingerprint;
}

void cluster_collect_statuses(struct adapter *adapter, bool reads_all, struct changes *changes)
{
    for (int own = 0; own < adapter->cluster->n_nodes; own++) {
        int index = adapter->slurm_indexes[own];
        unsigned bits = bit_test(avail_node_bitmap, index) << 2
                        | bit_test(cg_node_bitmap, index) << 1 | bit_test(rs_node_bitmap, index);
        if (reads_all || bits != adapter->statuses[own].bits)
            collect_status(adapter, own, changes);
        adapter->statuses[own].bits = bits;
    }
}

/* Reading every node's record takes long on a large cluster. So between readings, Slurm's bitmaps
 * alone say which nodes can take a job. */
void cluster_collect(struct adapter *adapter, struct changes *changes)
{
    int64_t began = g_get_monotonic_time();
    uint64_t tables = mix(mix(cluster_tables_fingerprint(), adapter->readings), last_part_update);
    bool reads_all =
        !adapter->cluster || tables != adapter->tables_fingerprint || began >= adapter->nodes_due;
    adapter->tables_fingerprint = tables;
    adapter->owes_nodes = !reads_all && last_node_update >= adapter->nodes_read_at;
    g_autoptr(GArray) licences = reads_all ? licences_of_cluster() : nullptr;
    bool is_new =
        !adapter->cluster
        || (licences && fingerprint_cluster(adapter, licences) != adapter->cluster_fingerprint);
    if (is_new) {
        cluster_retract(adapter, changes);
        describe_cluster(adapter);
        adapter->cluster_fingerprint = fingerprint_cluster(adapter, adapter->cluster->licences);
        changes->cluster = cluster_ref(adapter->cluster);
    }
    cluster_collect_statuses(adapter, reads_all, changes);
    host_reservations_collect(adapter, changes);
    if (!reads_all)
        return;
    adapter->nodes_read_at = adapter->collected_at;
    adapter->nodes_due = adapter->cluster->n_nodes < MANY_NODES
                             ? 0
                             : began + (int64_t)adapter->cluster->n_nodes * REST_PER_NODE;
}
