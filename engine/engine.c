/* SPDX-License-Identifier: GPL-2.0-or-later */

#include "engine/engine_private.h"

static void clear_start(void *data)
{
    struct start *start = data;
    job_unref(start->job);
    booking_unref(start->booking);
    nodeset_unref(start->spare_nodes);
}

static void clear_order(void *data)
{
    struct order *order = data;
    job_unref(order->job);
    eviction_unref(order->eviction);
}

struct engine *engine_create(const struct policy *policy, GTimeZone *zone)
{
    struct engine *engine = g_new0(struct engine, 1);
    engine->zone = g_time_zone_ref(zone);
    engine->host_reservations = reservations_create();
    engine->admin_reservations = reservations_create();
    engine->standing_reservations = reservations_create();
    engine->spent_reservations = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
    engine->entries = g_hash_table_new_full(job_key_hash, g_int64_equal, nullptr, entry_free);
    engine->changed = g_ptr_array_new();
    engine->retired = g_ptr_array_new_with_free_func(entry_free);
    engine->timed = g_ptr_array_new();
    engine->turns = g_array_new(false, false, sizeof(struct turn));
    engine->running = g_array_new(false, false, sizeof(struct running));
    engine->running_entries = g_ptr_array_new();
    engine->decisions.starts = g_array_new(false, false, sizeof(struct start));
    g_array_set_clear_func(engine->decisions.starts, clear_start);
    engine->decisions.overruns = g_ptr_array_new_with_free_func((GDestroyNotify)job_unref);
    engine->decisions.orders = g_array_new(false, false, sizeof(struct order));
    g_array_set_clear_func(engine->decisions.orders, clear_order);
    engine->tenants = g_ptr_array_new();
    engine->urged = g_array_new(false, false, sizeof(uint64_t));
    engine->doomed = g_ptr_array_new();
    engine->holders = g_ptr_array_new();
    engine->evictions = evictions_create();
    engine->eviction_times = g_array_new(false, false, sizeof(seconds_t));
    engine->licence_states = licence_states_create(0);
    engine->addresses =
        g_hash_table_new_full(g_str_hash, g_str_equal, g_free, (GDestroyNotify)g_strfreev);
    engine->settling_licences = licences_create();
    engine->predictor = predictor_create();
    engine->earliest_end = NEVER;
    engine->last_job_end = -NEVER;
    g_autoptr(cluster_t) empty = cluster_create(0, nullptr);
    engine_set_cluster(engine, empty);
    engine_set_policy(engine, policy);
    return engine;
}

void engine_destroy(struct engine *engine)
{
    if (!engine)
        return;
    engine_drop_site(engine);
    GPtrArray *arrays[] = {engine->host_reservations,
                           engine->admin_reservations,
                           engine->standing_reservations,
                           engine->changed,
                           engine->retired,
                           engine->timed,
                           engine->running_entries,
                           engine->decisions.overruns,
                           engine->tenants,
                           engine->doomed,
                           engine->holders,
                           engine->evictions};
    for (size_t i = 0; i < G_N_ELEMENTS(arrays); i++)
        g_ptr_array_unref(arrays[i]);
    g_hash_table_unref(engine->entries);
    g_hash_table_unref(engine->spent_reservations);
    g_clear_pointer(&engine->recalled, g_hash_table_unref);
    g_array_unref(engine->settling_licences);
    g_clear_pointer(&engine->readings, g_ptr_array_unref);
    g_hash_table_unref(engine->addresses);
    g_array_unref(engine->licence_states);
    g_array_unref(engine->eviction_times);
    g_array_unref(engine->decisions.orders);
    g_array_unref(engine->turns);
    g_array_unref(engine->running);
    g_array_unref(engine->decisions.starts);
    ledger_destroy(engine->ledger);
    predictor_destroy(engine->predictor);
    layout_unref(engine->layout);
    nodeset_unref(engine->up);
    nodeset_unref(engine->settling);
    nodeset_unref(engine->asleep);
    nodeset_unref(engine->draining);
    cluster_unref(engine->cluster);
    policy_unref(engine->policy);
    g_time_zone_unref(engine->zone);
    g_free(engine->loads);
    g_free(engine->halted);
    g_free(engine->paused_by);
    g_array_unref(engine->urged);
    history_destroy(engine->history);
    g_clear_pointer(&engine->last_wait, g_ref_string_release);
    g_free(engine);
}

void engine_set_policy(struct engine *engine, const struct policy *policy)
{
    struct policy *old = engine->policy;
    engine->policy = policy_ref(policy);
    engine->needs_layout = true;
    policy_unref(old);
}

void engine_halt(struct engine *engine, const char *why)
{
    if (!g_strcmp0(why, engine->halted))
        return;
    /* Jobs' reasons point at the old text until the next step. */
    entries_detach_all(engine);
    g_free(engine->halted);
    engine->halted = g_strdup(why);
}

void engine_only_watch(struct engine *engine)
{
    engine->only_watches = engine->needs_site = true;
}

void engine_keep_history(struct engine *engine)
{
    engine->history = history_create();
    history_set_cluster(engine->history, engine->cluster);
}

void engine_hand_back(struct engine *engine, seconds_t until)
{
    engine->hands_back_until = until;
    engine->needs_site = true;
}

void engine_set_cluster(struct engine *engine, const struct cluster *cluster)
{
    struct cluster *old = engine->cluster;
    memory_carry_holds_over(engine, cluster);
    engine->cluster = cluster_ref(cluster);
    cluster_unref(old);
    if (engine->history)
        history_set_cluster(engine->history, cluster);
    nodeset_unref(engine->up);
    nodeset_unref(engine->settling);
    nodeset_unref(engine->asleep);
    nodeset_unref(engine->draining);
    g_free(engine->loads);
    engine->asleep = nodeset_create(cluster->n_nodes);
    engine->draining = nodeset_create(cluster->n_nodes);
    engine->up = nodeset_create_full(cluster->n_nodes);
    engine->settling = nodeset_create(cluster->n_nodes);
    engine->loads = g_new0(double, cluster->n_nodes + 1);
    engine->cluster_serial++;
    engine->needs_layout = true;
}

void engine_set_node(struct engine *engine, int node, struct node_status status)
{
    bool up = status.state != NODE_DOWN, settling = status.state == NODE_SETTLING;
    if (up != nodeset_has(engine->up, node)) {
        engine_upset_plan(engine);
        engine->needs_judging = true;
        engine->needs_calendar |=
            engine->policy->uses[KEY_TASK_COUNT] || engine->admin_reservations->len;
    }
    engine->version +=
        settling != nodeset_has(engine->settling, node)
        || status.is_draining != nodeset_has(engine->draining, node)
        || (status.load != engine->loads[node] && engine->site && engine->site->watches_load);
    nodeset_put(engine->up, node, up);
    nodeset_put(engine->settling, node, settling);
    nodeset_put(engine->asleep, node, status.is_asleep);
    nodeset_put(engine->draining, node, status.is_draining);
    engine->loads[node] = status.load;
    if (engine->history)
        engine->history->nodes[node].is_drained = status.is_drained;
}

void engine_set_node_note(struct engine *engine, int node, const char *note)
{
    if (!engine->history)
        return;
    g_free(engine->history->nodes[node].note);
    engine->history->nodes[node].note = g_strdup(note);
}

void engine_set_settling_licences(struct engine *engine, GArray *licences)
{
    g_array_ref(licences);
    g_array_unref(engine->settling_licences);
    engine->settling_licences = licences;
    engine->version++;
}

void engine_set_addresses(struct engine *engine, const char *host, char **addresses)
{
    g_hash_table_insert(engine->addresses, g_strdup(host), g_strdupv(addresses));
    engine->needs_site = true;
}

GHashTable *engine_unresolved_hosts(const struct engine *engine)
{
    return engine->site && engine->site->charter ? job_sets_unresolved(engine->site->charter->sets)
                                                 : nullptr;
}

bool engine_uses_host_priorities(const struct engine *engine)
{
    return engine->formula.from_host;
}

char *engine_refusal(const struct engine *engine, uint64_t key)
{
    const struct entry *entry = entry_find(engine, key);
    const struct claim *claim = entry ? entry->claim : nullptr;
    if (!claim || claim->job->state != JOB_IS_WAITING)
        return nullptr;
    for (int i = 0; i < claim->n_options; i++)
        if (!claim->options[i].refusal || claim->options[i].refusal->code == REASON_NO_RESERVATION)
            return nullptr;
    return reason_sentence(claim->options[0].refusal, engine->now);
}

char *engine_reason(const struct engine *engine, uint64_t key)
{
    const struct entry *entry = entry_find(engine, key);
    return entry && entry->claim && entry->claim->job->state == JOB_IS_WAITING
               ? reason_sentence(&entry->dossier.reason, engine->now)
               : nullptr;
}

bool engine_job_has_started(const struct engine *engine, uint64_t key)
{
    const struct entry *entry = entry_find(engine, key);
    return entry && entry->job->state != JOB_IS_WAITING;
}
