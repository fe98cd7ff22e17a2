/* SPDX-License-Identifier: GPL-2.0-or-later */

/* The adapter's life, and the start of each cycle. */
#include "plugin/slurm/adapter.h"

#include "service/socket.h"

enum {
    SHORTEST_LOOK_AGAIN = 20000, /* microseconds */
    LOOK_AGAIN_FACTOR = 50, /* times as long as the last look took */
    REST_FACTOR = 15, /* likewise; it bounds the share of time for which clients are locked out */
    LONGEST_REST = G_USEC_PER_SEC / 2,
};

/* lanai check --installed reads this out of the file. */
[[gnu::used]] static const char stamp[] = PLUGIN_STAMP PACKAGE_VERSION " for Slurm " SLURM_RELEASE;

static void write_log(enum message_kind level, const char *message)
{
    if (level == MESSAGE_ERROR)
        error("lanai: %s", message);
    else
        info("lanai: %s", message);
}

/* No plugin is told when a job ends or a node changes, but either moves one of these. */
static uint64_t take_pulse(void)
{
    const diag_stats_t *stats = &slurmctld_diag_stats;
    const uint64_t signs[] = {stats->jobs_submitted,
                              stats->jobs_completed,
                              stats->jobs_canceled,
                              stats->jobs_failed,
                              bit_set_count(cg_node_bitmap),
                              bit_set_count(avail_node_bitmap),
                              last_job_update,
                              last_node_update,
                              last_part_update,
                              last_resv_update};
    uint64_t pulse = 0;
    MIX_ALL(pulse, mix, signs);
    return pulse;
}

static bool has_news(void *context)
{
    struct adapter *adapter = context;
    if (g_get_monotonic_time() < adapter->rests_until)
        return false;
    slurmctld_lock_t locks = {.conf = READ_LOCK, .node = READ_LOCK};
    lock_slurmctld(locks);
    uint64_t pulse = slurm_has_state() ? take_pulse() : adapter->pulse;
    /* Slurm's timestamps count whole seconds, so a second change within one does not show. */
    time_t last_update =
        MAX(MAX(last_job_update, last_node_update), MAX(last_part_update, last_resv_update));
    unlock_slurmctld(locks);
    time_t now = time(nullptr);
    bool may_have_missed =
        last_update >= adapter->collected_at
        && (now > adapter->collected_at || g_get_monotonic_time() >= adapter->look_again_at);
    return pulse != adapter->pulse || may_have_missed || scan_is_due(adapter)
           || recovery_is_ending(adapter) || purge_must_change(adapter)
           || (adapter->owes_nodes && g_get_monotonic_time() >= adapter->nodes_due)
           || now >= MIN(adapter->next_sweep, adapter->next_due)
           || g_atomic_int_get(&adapter->is_reconfigured) || g_atomic_int_get(&adapter->wants_scan);
}

static void collect(void *context, struct changes *changes)
{
    struct adapter *adapter = context;
    if (!recovery_proceed(adapter))
        return;
    if (g_atomic_int_compare_and_exchange(&adapter->is_reconfigured, true, false))
        changes->settings = takeover_read_settings(adapter);
    int64_t locked_before = adapter->host.locked_microseconds;
    locks_take(adapter);
    adapter->collected_at = time(nullptr);
    /* The code for federations writes the flag too. */
    if (!adapter->host.only_watches)
        slurmctld_config.scheduling_disabled = true;
    if (slurm_has_state()) {
        takeover_log_limits(adapter);
        requeues_make_again(adapter);
        purge_count_room(adapter);
        cluster_collect(adapter, changes);
        adapter->pulse = take_pulse();
        scan_jobs(adapter, changes);
    }
    locks_release(adapter);
    int64_t held = adapter->host.locked_microseconds - locked_before, now = g_get_monotonic_time();
    adapter->look_again_at = now + MAX(SHORTEST_LOOK_AGAIN, LOOK_AGAIN_FACTOR * held);
    adapter->rests_until = now + MIN(REST_FACTOR * held, LONGEST_REST);
    requeues_save(adapter);
    purge_follow(adapter);
    scan_finish(adapter, changes);
    submissions_name_owners(adapter);
}

struct adapter *adapter_start(bool only_watches)
{
    struct adapter *adapter = g_new0(struct adapter, 1);
    adapter->host =
        (struct host){adapter,
                      g_build_filename(slurm_conf.state_save_location, "lanai", nullptr),
                      socket_name(slurm_conf.cluster_name, slurm_conf.slurmctld_port),
                      slurm_conf.slurm_user_id,
                      only_watches,
                      has_news,
                      collect,
                      commit,
                      publish,
                      count_cycle,
                      intervene,
                      write_log,
                      .hear_saving = purge_hear_saving};
    adapter->is_reconfigured = true;
    adapter->uses_host_priorities = true;
    adapter->filters =
        g_hash_table_new_full(g_str_hash, g_str_equal, g_free, (GDestroyNotify)nodeset_unref);
    adapter->notes = g_hash_table_new_full(job_key_hash, g_int64_equal, nullptr, job_note_free);
    scan_init(&adapter->scan);
    requeues_init(&adapter->requeues);
    adapter->unnamed = g_array_new(false, false, sizeof(struct unnamed));
    adapter->user_names = g_hash_table_new(nullptr, nullptr);
    adapter->group_names = g_hash_table_new(nullptr, nullptr);
    adapter->service = service_start(&adapter->host);
    return adapter;
}

void adapter_stop(struct adapter *adapter)
{
    service_stop(adapter->service);
    if (!adapter->host.only_watches)
        takeover_hand_back(adapter);
    purge_hear_saving(adapter, false);
    purge_follow(adapter);
    recovery_note_shutdown(adapter);
    cluster_forget(adapter);
    GHashTable *tables[] = {adapter->filters, adapter->notes, adapter->user_names,
                            adapter->group_names};
    for (size_t i = 0; i < G_N_ELEMENTS(tables); i++)
        g_hash_table_unref(tables[i]);
    g_array_unref(adapter->unnamed);
    scan_clear(&adapter->scan);
    requeues_clear(&adapter->requeues);
    g_free((char *)adapter->host.state_directory);
    g_free((char *)adapter->host.socket_name);
    g_free(adapter);
}
