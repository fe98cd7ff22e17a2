/* SPDX-License-Identifier: GPL-2.0-or-later */

#include "sched/site.h"

#include "sched/charter.h"
#include "sched/predictive.h"

#include <stdlib.h>

const struct nodeset *site_nodeset(struct site *site, const struct nodeset *nodes)
{
    struct nodeset *known = nodes ? g_hash_table_lookup(site->nodesets, nodes) : nullptr;
    if (nodes && !known)
        g_hash_table_add(site->nodesets, known = nodeset_copy(nodes));
    return known;
}

/* `partition` is -1 for the global settings. */
static double rule(const struct site *site, int partition, enum key key)
{
    return partition < 0 ? policy_number(site->policy, key)
                         : layout_partition_setting(site->layout, partition, key)->number;
}

static const struct rules *make_rules(struct site *site, int partition)
{
    g_autofree struct rules *rules = g_new0(struct rules, 1);
    rules->backfill = rule(site, partition, KEY_BACKFILL_POLICY);
    rules->metric = rule(site, partition, KEY_BACKFILL_METRIC);
    rules->backfill_depth = (int)rule(site, partition, KEY_BACKFILL_DEPTH);
    rules->max_schedules = (int)rule(site, partition, KEY_BACKFILL_MAX_SCHEDULES);
    rules->chunk_size = (int)rule(site, partition, KEY_CHUNK_SIZE);
    rules->chunk_duration = (seconds_t)rule(site, partition, KEY_CHUNK_DURATION);
    rules->reserving = rules->backfill == BACKFILL_NONE || rules->backfill == BACKFILL_PREEMPT
                           ? RESERVE_NEVER
                           : rule(site, partition, KEY_RESERVATION_POLICY);
    rules->reservation_depth = (int)rule(site, partition, KEY_RESERVATION_DEPTH);
    if (rules->backfill == BACKFILL_PREDICTIVE) {
        rules->reservation_depth = PREDICTIVE_DEPTH;
        if (rules->reserving == RESERVE_HIGHEST)
            rules->reserving = RESERVE_CURRENT_HIGHEST;
        rules->chunk_size = 0;
    }
    rules->threshold = rule(site, partition, KEY_THRESHOLD_TYPE);
    rules->threshold_value = rule(site, partition, KEY_THRESHOLD_VALUE);
    rules->allocation = rule(site, partition, KEY_NODE_ALLOCATION);
    rules->access = site->cluster->is_pool ? ACCESS_SHARED : rule(site, partition, KEY_NODE_ACCESS);
    POINTERS_FOREACH (site->distinct_rules, const struct rules, known)
        if (!memcmp(known, rules, sizeof *rules)) /* NOLINT: the padding is zeroed */
            return known;
    site->has_node_rules |= rules->access == ACCESS_SINGLE_USER;
    site->tracks_occupants |= rules->allocation == ALLOCATE_BY_FORMULA;
    site->orders_starts |= rules->backfill == BACKFILL_NONE;
    site->predicts |= rules->backfill == BACKFILL_PREDICTIVE;
    site->reserves_early |= rules->reserving == RESERVE_HIGHEST;
    g_ptr_array_add(site->distinct_rules, rules);
    return g_steal_pointer(&rules);
}

static int compare_posts(const void *first, const void *second)
{
    const struct fence_post *a = first, *b = second;
    return (a->start > b->start) - (a->start < b->start);
}

static void make_fences(struct site *site, const GPtrArray *reservations)
{
    site->reservations = reservations_create();
    site->n_fences = (int)reservations->len;
    site->fences = g_new(struct fence, site->n_fences);
    site->posts = g_new0(GArray *, site->cluster->n_nodes);
    site->fenced = nodeset_create(site->cluster->n_nodes);
    for (int i = 0; i < site->n_fences; i++) {
        struct reservation *reservation = reservation_ref(reservations->pdata[i]);
        g_ptr_array_add(site->reservations, reservation);
        site->fences[i] = (struct fence){reservation, nodeset_create(site->cluster->n_nodes)};
        for (guint s = 0; s < reservation->shares->len; s++) {
            const struct share *share = &g_array_index(reservation->shares, struct share, s);
            int node = cluster_find_node(site->cluster, share->node);
            if (node < 0)
                continue;
            if (!site->posts[node])
                site->posts[node] = g_array_new(false, false, sizeof(struct fence_post));
            g_array_append_vals(site->posts[node],
                                &(struct fence_post){i, share->procs, share->memory,
                                                     reservation->start, reservation->end},
                                1);
            nodeset_put(site->fences[i].nodes, node, true);
            site->tracks_occupants |= share->procs != 0;
        }
        nodeset_unite(site->fenced, site->fences[i].nodes);
    }
    NODESET_FOREACH (site->fenced, node)
        g_array_sort(site->posts[node], compare_posts);
}

static bool in_group(const struct site *site, int node, const char *value)
{
    const struct laid_node *laid = &site->layout->nodes[node];
    double number = g_ascii_strtod(value, nullptr);
    switch ((enum nodeset_attribute)policy_number(site->policy, KEY_NODESET_ATTRIBUTE)) {
    case SETS_BY_MEMORY:
        return laid->capacity[RESOURCE_MEMORY] == number;
    case SETS_BY_PROC_SPEED:
        return laid->proc_speed >= number
               && laid->proc_speed
                      <= number * (1 + policy_number(site->policy, KEY_NODESET_TOLERANCE));
    default:
        return g_strv_contains((const char *const *)laid->features, value);
    }
}

static void add_node_group(struct site *site, const char *value, GHashTable *seen)
{
    if (!g_hash_table_add(seen, g_strdup(value)))
        return;
    g_autoptr(nodeset_t) nodes = nodeset_create(site->cluster->n_nodes);
    double slowest = G_MAXDOUBLE, fastest = 0;
    for (int node = 0; node < nodes->size; node++) {
        const struct laid_node *laid = &site->layout->nodes[node];
        if (!in_group(site, node, value))
            continue;
        nodeset_put(nodes, node, true);
        slowest = MIN(slowest, laid->speed * MAX(laid->proc_speed, 1));
        fastest = MAX(fastest, laid->speed * MAX(laid->proc_speed, 1));
    }
    if (fastest > 0)
        g_array_append_vals(
            site->node_groups,
            &(struct node_group){site_nodeset(site, nodes), slowest, fastest / slowest - 1}, 1);
}

static void make_node_groups(struct site *site)
{
    site->node_groups = g_array_new(false, false, sizeof(struct node_group));
    if (policy_number(site->policy, KEY_NODESET_POLICY) == SETS_NONE)
        return;
    g_autoptr(GHashTable) seen = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, nullptr);
    const struct setting *list = site->policy->globals[KEY_NODESET_LIST];
    enum nodeset_attribute attribute = policy_number(site->policy, KEY_NODESET_ATTRIBUTE);
    for (guint i = 0; list && i < list->items->len; i++)
        add_node_group(site, g_array_index(list->items, struct item, i).name, seen);
    for (int node = 0; !list && node < site->cluster->n_nodes; node++) {
        const struct laid_node *laid = &site->layout->nodes[node];
        char number[G_ASCII_DTOSTR_BUF_SIZE];
        if (attribute != SETS_BY_FEATURE)
            add_node_group(site,
                           g_ascii_dtostr(number, sizeof number,
                                          attribute == SETS_BY_MEMORY
                                              ? laid->capacity[RESOURCE_MEMORY]
                                              : laid->proc_speed),
                           seen);
        for (char **feature = laid->features; attribute == SETS_BY_FEATURE && *feature; feature++)
            add_node_group(site, *feature, seen);
    }
}

static void note_setting(struct site *site, enum scope scope, const struct setting *setting)
{
    if (setting->key >= KEY_LIMITS && scope == SCOPE_NODE) {
        site->has_node_rules |=
            setting->per != SCOPE_GLOBAL || setting->key == KEY_LIMIT(STAGE_ONE_JOB, MEASURE_PE);
    } else if (setting->key >= KEY_LIMITS) {
        site->has_credential_limits = true;
        site->has_idle_limits |= (setting->key - KEY_LIMITS) / N_MEASURES % N_STAGES == STAGE_IDLE;
        site->has_node_limits |= (setting->key - KEY_LIMITS) % N_MEASURES == MEASURE_NODES;
    }
    site->has_node_rules |=
        setting->key == KEY_MAX_PROCS_PER_NODE
        || (setting->key == KEY_NODE_ACCESS && setting->number == ACCESS_SINGLE_USER);
    unsigned flags = setting->key == KEY_JOB_FLAGS || setting->key == KEY_QOS_FLAGS
                         ? (unsigned)setting->number
                         : 0;
    site->reserves_early |= (flags & FLAG_RESERVE_ALWAYS) != 0;
    site->orders_starts |= (flags & FLAG_NO_BACKFILL) != 0;
}

static bool host_has_node_rules(const struct cluster *cluster)
{
    bool found = false;
    for (int node = 0; node < cluster->n_nodes; node++)
        found |= cluster->nodes[node].extra_jobs > 0;
    for (guint i = 0; i < cluster->classes->len; i++)
        found |= g_array_index(cluster->classes, struct job_class, i).max_procs_per_node > 0;
    return found;
}

struct site *site_create(const struct layout *layout, const GPtrArray *reservations,
                         struct site_terms terms)
{
    struct site *site = g_atomic_rc_box_new0(struct site);
    const struct policy *policy = layout->policy;
    site->layout = layout_ref(layout);
    site->policy = policy;
    site->cluster = layout->cluster;
    site->machine = machine_create(layout);
    site->nodesets =
        g_hash_table_new_full(nodeset_hash, nodeset_equal, (GDestroyNotify)nodeset_unref, nullptr);
    g_autoptr(nodeset_t) all = nodeset_create_full(site->cluster->n_nodes);
    site->all_nodes = site_nodeset(site, all);

    site->distinct_rules = g_ptr_array_new_with_free_func(g_free);
    site->global_rules = make_rules(site, -1);
    site->rules = g_new(const struct rules *, layout->n_partitions);
    for (int partition = 0; partition < layout->n_partitions; partition++)
        site->rules[partition] = make_rules(site, partition);
    site->n_buckets = 1 + (int)policy->records[SCOPE_BUCKET]->len;
    make_fences(site, reservations);
    make_node_groups(site);

    for (enum scope scope = 0; scope <= SCOPE_NODE; scope++)
        POINTERS_FOREACH (policy->records[scope], const struct record, record)
            POINTERS_FOREACH (record->settings, const struct setting, setting)
                note_setting(site, scope, setting);
    site->has_credential_limits |= cluster_caps_jobs(site->cluster);
    for (int node = 0; node < site->cluster->n_nodes; node++)
        site->procs += machine_capacity(site->machine, node)[LANE_PROCS];
    site->preemption = policy_number(policy, KEY_PREEMPTION);
    if (terms.restraint && site->preemption != PREEMPTION_OFF)
        site->preemption = terms.restraint;
    site->charter = charter_create(site, terms.addresses);
    site->has_limits = site->has_credential_limits || (site->charter && site->charter->n_trees);
    site->has_node_rules |= terms.shares_oddly || host_has_node_rules(site->cluster);
    site->tracks_occupants |= site->has_node_rules;
    site->watches_load = policy->uses[KEY_MAX_LOAD]
                         || policy_number(policy, KEY_NODE_AVAILABILITY) != TRUST_REQUESTS;

    site->ledger = policy_number(policy, KEY_FS_POLICY) == FS_OFF ? nullptr : terms.ledger;
    if (site->ledger && policy->records[SCOPE_SHARE]->len)
        site->share_tree = share_tree_create(policy, site->ledger);
    return site;
}

static void clear_site(void *data)
{
    struct site *site = data;
    struct interner *interners[] = {site->credentials, site->tallies,    site->identities,
                                    site->reaches,     site->accesses,   site->applicants,
                                    site->shapes,      site->placements, site->quorums};
    for (size_t i = 0; i < G_N_ELEMENTS(interners); i++)
        g_clear_pointer(&interners[i], interner_destroy);
    for (int i = 0; i < site->n_fences; i++)
        nodeset_unref(site->fences[i].nodes);
    for (int node = 0; node < site->cluster->n_nodes; node++)
        g_clear_pointer(&site->posts[node], g_array_unref);
    g_free(site->fences);
    g_free(site->posts);
    nodeset_unref(site->fenced);
    g_ptr_array_unref(site->reservations);
    g_clear_pointer(&site->share_tree, share_tree_destroy);
    g_clear_pointer(&site->charter, charter_destroy);
    g_array_unref(site->node_groups);
    g_ptr_array_unref(site->distinct_rules);
    g_free(site->rules);
    g_hash_table_unref(site->nodesets);
    machine_destroy(site->machine);
    layout_unref(site->layout);
}

struct site *site_ref(const struct site *site)
{
    return g_atomic_rc_box_acquire((void *)site);
}

void site_unref(struct site *site)
{
    if (site)
        g_atomic_rc_box_release_full(site, clear_site);
}

guint site_size(const struct site *site)
{
    return g_hash_table_size(site->nodesets)
           + (site->applicants ? interner_size(site->applicants) : 0)
           + (site->charter && site->charter->affiliations
                  ? interner_size(site->charter->affiliations)
                  : 0)
           + (site->placements ? interner_size(site->placements) + interner_size(site->identities)
                               : 0);
}
