/* SPDX-License-Identifier: GPL-2.0-or-later */

/* Making Lanai the only thing that starts jobs or sets their priority, and undoing that. */
#include "plugin/slurm/adapter.h"
#include "service/report.h"
#include "service/socket.h"

#define CONFIGURATION_LOCKS \
    ((slurmctld_lock_t){ \
        .conf = WRITE_LOCK, .job = WRITE_LOCK, .node = READ_LOCK, .part = READ_LOCK})

void takeover_stop_other_schedulers(void)
{
    /* The flag stops the main scheduler, and "defer" the start at submission. */
    slurmctld_config.scheduling_disabled = true;
    /* defer_batch would switch that off for srun, so it is cut down to "defer". */
    for (char *word; (word = xstrcasestr(slurm_conf.sched_params, "defer_batch"));)
        memmove(word + strlen("defer"), word + strlen("defer_batch"),
                strlen(word + strlen("defer_batch")) + 1);
    if (!xstrcasestr(slurm_conf.sched_params, "defer"))
        xstrfmtcat(slurm_conf.sched_params, "%sdefer",
                   slurm_conf.sched_params && *slurm_conf.sched_params ? "," : "");
}

static bool runs_multifactor(void)
{
    return !xstrcmp(slurm_conf.priority_type, "priority/multifactor");
}

static void swap_weights(struct priority_weights *weights)
{
    uint32_t *factors[] = {&slurm_conf.priority_weight_age,  &slurm_conf.priority_weight_assoc,
                           &slurm_conf.priority_weight_fs,   &slurm_conf.priority_weight_js,
                           &slurm_conf.priority_weight_part, &slurm_conf.priority_weight_qos};
    struct priority_weights other = {.tres = slurm_conf.priority_weight_tres};
    for (size_t i = 0; i < G_N_ELEMENTS(factors); i++) {
        other.factors[i] = *factors[i];
        *factors[i] = weights->factors[i];
    }
    slurm_conf.priority_weight_tres = weights->tres;
    *weights = other;
}

/* multifactor stays loaded, for its usage accounting, and rewrites priorities on its own timer.
 * With no weights it writes only the site factor, which is where Lanai's priority goes. */
static void set_weights_aside(struct adapter *adapter, bool aside)
{
    if (aside == adapter->has_set_weights_aside || !adapter->has_priority_weights)
        return;
    if (aside)
        adapter->weights = (struct priority_weights){.tres = xstrdup("")};
    swap_weights(&adapter->weights);
    if (!aside)
        xfree(adapter->weights.tres);
    adapter->has_set_weights_aside = aside;
    priority_g_reconfig(false);
}

static void read_weights(struct adapter *adapter)
{
    /* The empty list of TRES weights is Lanai's mark; reading slurm.conf again replaces it. */
    if (adapter->has_set_weights_aside && slurm_conf.priority_weight_tres
        && !*slurm_conf.priority_weight_tres)
        return;
    xfree(adapter->weights.tres);
    adapter->has_set_weights_aside = false;
    adapter->has_priority_weights =
        runs_multifactor()
        && (slurm_conf.priority_weight_age || slurm_conf.priority_weight_assoc
            || slurm_conf.priority_weight_fs || slurm_conf.priority_weight_js
            || slurm_conf.priority_weight_part || slurm_conf.priority_weight_qos
            || slurm_conf.priority_weight_tres);
    set_weights_aside(adapter, !adapter->uses_host_priorities);
}

void takeover_log_limits(struct adapter *adapter)
{
    /* A cluster joins its federation only after it has read its state. */
    if (adapter->collections && adapter->is_federated == (fed_mgr_fed_rec != nullptr))
        return;
    adapter->is_federated = fed_mgr_fed_rec != nullptr;
    g_auto(GStrv) limits = slurm_limits(&(struct slurm_features){
        adapter->is_federated, slurm_conf.sched_params, slurm_conf.topology_plugin});
    if (adapter->host.only_watches)
        info("lanai: TEST mode: %s schedules, and Lanai changes nothing", slurm_conf.schedtype);
    for (char **limit = limits; *limit; limit++)
        host_log(&adapter->host, MESSAGE_INFO, "%s", *limit);
}

static unsigned read_privacy(void)
{
    static const unsigned kinds[][2] = {
        {PRIVATE_DATA_JOBS, PRIVATE_JOBS},
        {PRIVATE_DATA_USAGE, PRIVATE_USAGE},
        {PRIVATE_DATA_RESERVATIONS, PRIVATE_RESERVATIONS},
        {PRIVATE_DATA_NODES, PRIVATE_NODES},
        {PRIVATE_DATA_PARTITIONS, PRIVATE_PARTITIONS},
        {PRIVATE_DATA_USERS | PRIVATE_DATA_ACCOUNTS, PRIVATE_CREDENTIALS}};
    unsigned privacy = 0;
    for (size_t i = 0; i < G_N_ELEMENTS(kinds); i++)
        privacy |= slurm_conf.private_data & kinds[i][0] ? kinds[i][1] : 0;
    return privacy;
}

struct host_settings *takeover_read_settings(struct adapter *adapter)
{
    lock_slurmctld(CONFIGURATION_LOCKS);
    read_weights(adapter);
    g_autofree char *conf_path = g_canonicalize_filename(slurm_conf.slurm_conf, nullptr);
    const char *address = slurm_conf.control_addr[MAX(backup_inx, 0)];
    struct host_settings *settings = g_new(struct host_settings, 1);
    *settings = (struct host_settings){
        g_path_get_dirname(conf_path),
        g_strdup(slurm_conf.sched_params),
        read_privacy(),
        socket_binds_one_address(address, slurm_conf.comm_params) ? g_strdup(address) : nullptr,
        munge_socket_in(slurm_conf.authinfo),
        .keeps_ended_jobs_for = purge_configured_age(adapter)};
    adapter->privacy = settings->privacy;
    unlock_slurmctld(CONFIGURATION_LOCKS);
    g_hash_table_remove_all(adapter->user_names);
    g_hash_table_remove_all(adapter->group_names);
    adapter->next_sweep = 0;
    adapter->readings++;
    return settings;
}

static void give_priorities_back(struct adapter *adapter, bool only_priority)
{
    set_weights_aside(adapter, false);
    SLURM_FOREACH (job_list, job_record_t, job) {
        if (!adapter->uses_host_priorities)
            job->site_factor = NICE_OFFSET;
        if (!IS_JOB_PENDING(job))
            continue;
        if (!adapter->uses_host_priorities && runs_multifactor() && job->priority
            && !job->direct_set_prio)
            set_job_prio(job);
        if (!only_priority)
            publish_undo(job);
    }
    last_job_update = time(nullptr);
}

void takeover_choose_priorities(struct adapter *adapter, bool uses_host_priorities)
{
    if (uses_host_priorities == adapter->uses_host_priorities)
        return;
    lock_slurmctld(CONFIGURATION_LOCKS);
    if (uses_host_priorities)
        give_priorities_back(adapter, true);
    else
        set_weights_aside(adapter, true);
    unlock_slurmctld(CONFIGURATION_LOCKS);
    adapter->uses_host_priorities = uses_host_priorities;
}

/* The next slurmctld may run another scheduler, so the saved jobs keep nothing of Lanai's. */
void takeover_hand_back(struct adapter *adapter)
{
    if (!adapter->collections)
        return;
    lock_slurmctld(CONFIGURATION_LOCKS);
    give_priorities_back(adapter, false);
    unlock_slurmctld(CONFIGURATION_LOCKS);
    /* Only Slurm's own thread may write the file, and it does so once more before it ends. */
    schedule_job_save();
}
