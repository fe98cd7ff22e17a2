/* SPDX-License-Identifier: GPL-2.0-or-later */

/* Which nodes a Slurm job can use, and how they must lie. */
#include "plugin/slurm/adapter.h"

enum { MAX_CACHED_FILTERS = 10000 };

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

/* The table takes over the set, which is returned. */
static struct nodeset *remember(const struct adapter *adapter, const char *description,
                                struct nodeset *nodes)
{
    if (g_hash_table_size(adapter->filters) >= MAX_CACHED_FILTERS)
        g_hash_table_remove_all(adapter->filters);
    g_hash_table_insert(adapter->filters, g_strdup(description), nodes);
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
        return nullptr;
    g_autofree char *description = g_strdup_printf(
        "%u %u %u %u %" G_GUINT64_FORMAT " %s %s", least.disk, least.sockets, least.cores,
        least.threads, least.memory, details->exc_nodes ? details->exc_nodes : "",
        details->features_use ? details->features_use : "");
    struct nodeset *nodes = g_hash_table_lookup(adapter->filters, description);
    return nodeset_ref(nodes ? nodes
                             : remember(adapter, description, find_filter(adapter, job, least)));
}

/* A job can name one hundreds of times, for each partition or component. The set is borrowed. */
static const struct nodeset *nodes_with(const struct adapter *adapter, const job_feature_t *feature)
{
    g_autofree char *description = g_strconcat("=", feature->name, nullptr);
    struct nodeset *nodes = g_hash_table_lookup(adapter->filters, description);
    return nodes ? nodes
                 : remember(adapter, description,
                            nodes_of_bitmap(adapter, feature->node_bitmap_avail));
}

/* What brackets and counts say, which Slurm's own filter leaves out. */
struct terms_read {
    GPtrArray *alternatives; /* of [a|b] */
    GArray *quorums;
    struct nodeset *bracketed;
};

static bool is_within_brackets(int joint)
{
    return joint == FEATURE_OP_MOR || joint == FEATURE_OP_XAND;
}

static int count_bracketed_terms(list_t *features)
{
    int count = 0, before = FEATURE_OP_AND;
    SLURM_FOREACH (features, job_feature_t, feature) {
        if (feature->paren)
            continue;
        count += is_within_brackets(before) || is_within_brackets(feature->op_code);
        before = feature->op_code;
    }
    return count;
}

int constraints_count_bracketed(const job_record_t *job)
{
    return MAX(count_bracketed_terms(job->details->feature_list),
               count_bracketed_terms(job->details->prefer_list));
}

bool constraints_have_too_many_ways(const job_record_t *job, int n_choices)
{
    const job_record_t *leader = job->het_job_id ? find_job_record(job->het_job_id) : nullptr;
    int64_t times = leader && leader->het_job_list ? list_count(leader->het_job_list) : n_choices;
    return times > MAX_WAYS / MAX_BRACKETED_TERMS
           && times * constraints_count_bracketed(job) > MAX_WAYS;
}

static void take_term(struct terms_read *read, const struct nodeset *nodes, int count, int before,
                      int after)
{
    bool is_alternative = before == FEATURE_OP_MOR || after == FEATURE_OP_MOR,
         is_apart = before == FEATURE_OP_XAND || after == FEATURE_OP_XAND;
    if (is_alternative)
        g_ptr_array_add(read->alternatives, nodeset_ref(nodes));
    else if (count)
        g_array_append_vals(read->quorums, &(struct quorum){nodeset_ref(nodes), count, is_apart},
                            1);
    if (is_apart)
        nodeset_unite(read->bracketed, nodes);
}

/* A term is one feature, or several in parentheses; its last has the count and the operator. */
static void read_terms(const struct adapter *adapter, list_t *features, struct terms_read *read)
{
    g_autoptr(nodeset_t) term = nullptr;
    int before = FEATURE_OP_AND, within = FEATURE_OP_AND;
    find_feature_nodes(features, true);
    SLURM_FOREACH (features, job_feature_t, feature) {
        const struct nodeset *nodes = nodes_with(adapter, feature);
        if (term)
            (within == FEATURE_OP_OR ? nodeset_unite : nodeset_intersect)(term, nodes);
        else
            term = nodeset_copy(nodes);
        within = feature->op_code;
        if (feature->paren)
            continue;
        take_term(read, term, feature->count, before, feature->op_code);
        g_clear_pointer(&term, nodeset_unref);
        before = feature->op_code;
    }
}

/* Either list may be null, which leaves the other as it is. */
static GPtrArray *cross(GPtrArray *some, GPtrArray *others)
{
    if (!some || !others)
        return some || others ? g_ptr_array_ref(some ? some : others) : nullptr;
    GPtrArray *both = nodesets_create();
    POINTERS_FOREACH (some, const struct nodeset, one)
        POINTERS_FOREACH (others, const struct nodeset, other) {
            g_ptr_array_add(both, nodeset_copy(one));
            nodeset_intersect(both->pdata[both->len - 1], other);
        }
    return both;
}

static GPtrArray *describe_expression(const struct adapter *adapter, const job_record_t *job,
                                      struct part *part)
{
    const job_details_t *details = job->details;
    if (!details->feature_list_use || !strpbrk(details->features_use, "[*")
        || constraints_have_too_many_ways(job, 1))
        return nullptr;
    g_autoptr(GPtrArray) alternatives = nodesets_create();
    g_autoptr(nodeset_t) bracketed = nodeset_create(adapter->cluster->n_nodes);
    struct terms_read read = {alternatives, g_array_new(true, true, sizeof(struct quorum)),
                              bracketed};
    read_terms(adapter, details->feature_list_use, &read);
    int apart = 0;
    for (guint i = 0; i < read.quorums->len; i++) {
        const struct quorum *quorum = &g_array_index(read.quorums, struct quorum, i);
        apart += quorum->is_apart ? quorum->count : 0;
        part->min_nodes = MAX(part->min_nodes, MAX(apart, quorum->count));
    }
    part->quorums = (struct quorum *)g_array_free(read.quorums, !read.quorums->len);
    if (apart)
        g_ptr_array_add(alternatives, nodeset_ref(bracketed));
    return alternatives->len ? g_steal_pointer(&alternatives) : nullptr;
}

time_t constraints_relax_at(const job_record_t *job)
{
    return job->req_switch && job->wait4switch_start ? job->wait4switch_start + job->wait4switch
                                                     : 0;
}

GPtrArray *constraints_describe(struct adapter *adapter, job_record_t *job, bool prefers,
                                struct part *part)
{
    job_details_t *details = job->details;
    char *features_in_use = details->features_use;
    list_t *list_in_use = details->feature_list_use;
    use_features(job, prefers);
    part->filter = filter_of(adapter, job);
    g_autoptr(GPtrArray) alternatives = describe_expression(adapter, job, part);
    details->features_use = features_in_use;
    details->feature_list_use = list_in_use;
    part->required =
        details->req_node_bitmap ? nodes_of_bitmap(adapter, details->req_node_bitmap) : nullptr;
    part->contiguous = details->contiguous && details->contiguous != NO_VAL16;
    part->needs_empty_nodes = job->reboot;
    if (constraints_relax_at(job) > adapter->collected_at)
        part->max_leaves = or_else(job->req_switch, 0);
    bool spans_fabrics =
        details->max_nodes == 1
        || (!job->req_switch && xstrcasestr(slurm_conf.topology_param, "TopoOptional"));
    return cross(alternatives, spans_fabrics ? nullptr : adapter->fabrics);
}
