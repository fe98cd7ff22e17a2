/* SPDX-License-Identifier: GPL-2.0-or-later */

/* sched/lanai: what slurmctld loads. */
#include <dlfcn.h>
#include <link.h>

#include "plugin/slurm/adapter.h"
#include "service/service.h"
#include "service/socket.h"

enum {
    SHORTEST_LOOK_AGAIN = 20000, /* microseconds */
    LOOK_AGAIN_FACTOR = 50, /* times as long as the last look took */
};

EXPORT const char plugin_name[] = "Lanai scheduler " PACKAGE_VERSION;
EXPORT const char plugin_type[] = "sched/lanai";
EXPORT const uint32_t plugin_version = SLURM_VERSION_NUMBER;

EXPORT int init(void);
EXPORT int fini(void);
EXPORT int sched_p_reconfig(void);

static struct adapter *the_adapter;
static struct service *the_service;

static int find_auth_plugin(struct dl_phdr_info *library, size_t size G_GNUC_UNUSED, void *path)
{
    *(const char **)path = library->dlpi_name;
    return strstr(library->dlpi_name, "/auth_") != NULL;
}

/* slurmctld refuses a plugin of another release before init(), without saying what to do about it.
 * Its own release is that of any plugin that it has accepted. */
__attribute__((constructor)) static void explain_wrong_release(void)
{
    const char *path = NULL;
    void *accepted =
        dl_iterate_phdr(find_auth_plugin, &path) ? dlopen(path, RTLD_LAZY | RTLD_NOLOAD) : NULL;
    if (!accepted)
        return;
    const uint32_t *running = dlsym(accepted, "plugin_version");
    uint32_t built = *(const volatile uint32_t *)&plugin_version;
    if (running && *running != built)
        error("lanai: sched_lanai.so was built for Slurm %u.%02u.%u, but this is %u.%02u.%u. "
              "Rebuild it against this release's source "
              "(scripts/build, or configure --with-slurm-source=DIR) and install it again; until "
              "then, set SchedulerType=sched/backfill",
              SLURM_VERSION_MAJOR(built), SLURM_VERSION_MINOR(built), SLURM_VERSION_MICRO(built),
              SLURM_VERSION_MAJOR(*running), SLURM_VERSION_MINOR(*running),
              SLURM_VERSION_MICRO(*running));
    dlclose(accepted);
}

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
    slurmctld_lock_t locks = {.node = READ_LOCK};
    lock_slurmctld(locks);
    uint64_t pulse = take_pulse();
    /* Slurm's timestamps count whole seconds, so a second change within one does not show. */
    time_t last_update =
        MAX(MAX(last_job_update, last_node_update), MAX(last_part_update, last_resv_update));
    unlock_slurmctld(locks);
    time_t now = time(NULL);
    bool may_have_missed =
        last_update >= adapter->collected_at
        && (now > adapter->collected_at || g_get_monotonic_time() >= adapter->look_again_at);
    return pulse != adapter->pulse || may_have_missed
           || now >= MIN(adapter->next_sweep, adapter->next_due)
           || g_atomic_int_get(&adapter->is_reconfigured);
}

static void collect(void *context, struct changes *changes)
{
    struct adapter *adapter = context;
    if (g_atomic_int_compare_and_exchange(&adapter->is_reconfigured, true, false))
        changes->settings = takeover_read_settings(adapter);
    lock_slurmctld(SCHEDULING_LOCKS);
    int64_t began = g_get_monotonic_time();
    adapter->collected_at = time(NULL);
    cluster_collect(adapter, changes);
    jobs_collect(adapter, changes);
    adapter->pulse = take_pulse();
    unlock_slurmctld(SCHEDULING_LOCKS);
    adapter->look_again_at =
        began + MAX(SHORTEST_LOOK_AGAIN, LOOK_AGAIN_FACTOR * (g_get_monotonic_time() - began));
    jobs_name_owners(adapter);
}

/* It can be called with all of slurmctld's locks held, so it waits for nothing. */
int init(void)
{
    takeover_stop_other_schedulers();
    struct adapter *adapter = the_adapter = g_new0(struct adapter, 1);
    adapter->host = (struct host){adapter,
                                  g_build_filename(slurm_conf.state_save_location, "lanai", NULL),
                                  socket_name(slurm_conf.cluster_name, slurm_conf.slurmctld_port),
                                  slurm_conf.slurm_user_id,
                                  has_news,
                                  collect,
                                  commit,
                                  publish,
                                  count_cycle,
                                  write_log};
    adapter->is_reconfigured = true;
    adapter->uses_host_priorities = true;
    adapter->filters =
        g_hash_table_new_full(g_str_hash, g_str_equal, g_free, (GDestroyNotify)nodeset_unref);
    adapter->notes = g_hash_table_new_full(job_key_hash, g_int64_equal, NULL, job_note_free);
    adapter->unnamed = g_array_new(false, false, sizeof(struct unnamed));
    adapter->user_names = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    adapter->group_names = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    the_service = service_start(&adapter->host);
    return SLURM_SUCCESS;
}

int fini(void)
{
    struct adapter *adapter = g_steal_pointer(&the_adapter);
    if (!adapter)
        return SLURM_SUCCESS;
    g_clear_pointer(&the_service, service_stop);
    takeover_hand_back(adapter);
    cluster_forget(adapter);
    GHashTable *tables[] = {adapter->filters, adapter->notes, adapter->user_names,
                            adapter->group_names};
    for (size_t i = 0; i < G_N_ELEMENTS(tables); i++)
        g_hash_table_unref(tables[i]);
    g_array_unref(adapter->unnamed);
    g_free((char *)adapter->host.state_directory);
    g_free((char *)adapter->host.socket_name);
    g_free(adapter);
    return SLURM_SUCCESS;
}

int sched_p_reconfig(void)
{
    takeover_stop_other_schedulers();
    if (the_adapter)
        g_atomic_int_set(&the_adapter->is_reconfigured, true);
    return SLURM_SUCCESS;
}
