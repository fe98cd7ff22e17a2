/* SPDX-License-Identifier: GPL-2.0-or-later */

/* The adapter's life, and its link. */
#include "plugin/torque/adapter.h"

#include <unistd.h>

#include "plugin/torque/logfile.h"
#include "service/report.h"
#include "service/socket.h"

enum {
    /* A server that is told to stop waits for its clients to leave. */
    IDLE_LINK_MICROSECONDS = G_USEC_PER_SEC,
    WATCH_SECONDS = 2 * MINUTE,
};

static const char *const *attributes_of(const struct adapter *adapter, enum subject subject)
{
    /* A server refuses the whole list for one name that it lacks. */
    enum { SINCE_TORQUE_6 = 2 };
    /* clang-format off */
    static const char *const of_jobs[] = {
        "req_information", "request_version",
        "Job_Name", "Job_Owner", "euser", "egroup", "Account_Name", "queue", "job_state",
        "substate", "Hold_Types", "Execution_Time", "Priority", "qtime", "Rerunable", "interactive",
        "Resource_List", "node_exclusive", "x", "comment", "exec_host", "exec_gpus", "exec_mics",
        "start_time", "start_count", "comp_time", "exit_status", "resources_used", nullptr};
    /* clang-format on */
    return subject != SUBJECT_JOBS ? nullptr
                                   : of_jobs + (adapter->server_release < 6) * SINCE_TORQUE_6;
}

static bool open_link(struct adapter *adapter, GError **error)
{
    if (!adapter->link)
        adapter->link = link_open(adapter->options.manager->server, error);
    return adapter->link;
}

static void after_use(struct adapter *adapter, const GError *error)
{
    adapter->used_link_at = g_get_monotonic_time();
    if (!link_is_broken(error))
        return;
    g_clear_pointer(&adapter->link, link_close);
    adapter->must_scan = true;
}

struct listing *adapter_list(struct adapter *adapter, enum subject subject, const char *job,
                             GError **error)
{
    struct listing *listing =
        open_link(adapter, error)
            ? link_list(adapter->link, subject, job, attributes_of(adapter, subject), error)
            : nullptr;
    after_use(adapter, *error);
    return listing;
}

bool adapter_call(struct adapter *adapter, const struct job_call *call, GError **error)
{
    bool is_done = open_link(adapter, error) && link_call(adapter->link, call, error);
    after_use(adapter, *error);
    return is_done;
}

void adapter_watch(struct adapter *adapter, struct job_note *note)
{
    note->watched_until = time(nullptr) + WATCH_SECONDS;
    look_again_soon(adapter);
}

static bool has_same_texts(const struct policy *a, const struct policy *b)
{
    GHashTableIter iterator;
    g_hash_table_iter_init(&iterator, a->texts);
    for (void *name, *text; g_hash_table_iter_next(&iterator, &name, &text);)
        if (g_strcmp0(text, g_hash_table_lookup(b->texts, name)) != 0)
            return false;
    return g_hash_table_size(a->texts) == g_hash_table_size(b->texts);
}

static void say_what_takes_a_restart(const struct adapter *adapter, const struct policy *policy)
{
    const struct manager *used = adapter->options.manager;
    g_auto(manager_t) written = {};
    if (!manager_read(&written, policy, nullptr) || !g_str_equal(written.server, used->server)
        || written.event_port != used->event_port || written.timeout != used->timeout)
        host_log(&adapter->host, MESSAGE_ERROR, "the change to RMCFG takes a restart of lanaid");
    if (policy_number(policy, KEY_SERVER_MODE)
        != policy_number(adapter->options.policy, KEY_SERVER_MODE))
        host_log(&adapter->host, MESSAGE_ERROR,
                 "the change to SERVERMODE takes a restart of lanaid");
}

static void hear_policy(void *context, const struct policy *policy)
{
    struct adapter *adapter = context;
    logfile_follow(policy, adapter->host.only_watches);
    say_what_takes_a_restart(adapter, policy);
    g_autoptr(GMutexLocker) locked = g_mutex_locker_new(&adapter->lock);
    if (has_same_texts(policy, adapter->heard))
        return;
    policy_unref(adapter->heard);
    adapter->heard = policy_ref(policy);
}

bool adapter_has_new_policy(struct adapter *adapter)
{
    g_autoptr(GMutexLocker) locked = g_mutex_locker_new(&adapter->lock);
    return adapter->heard != adapter->policy;
}

static bool has_news(void *context)
{
    struct adapter *adapter = context;
    if (adapter->link && g_get_monotonic_time() > adapter->used_link_at + IDLE_LINK_MICROSECONDS)
        g_clear_pointer(&adapter->link, link_close);
    return look_is_due(adapter) || (adapter->inventory && g_atomic_int_get(&adapter->wants_reload));
}

static void collect(void *context, struct changes *changes)
{
    struct adapter *adapter = context;
    bool hid_jobs = adapter->hides_jobs;
    look(adapter, changes);
    jobs_strike_dropped(adapter, changes);
    /* The service reads the policy only once it has a cluster to check it against. */
    if (!adapter->inventory
        || !(g_atomic_int_compare_and_exchange(&adapter->wants_reload, true, false)
             || hid_jobs != adapter->hides_jobs))
        return;
    const char *path = adapter->options.policy_path;
    g_autofree char *name = g_path_get_basename(path);
    struct host_settings settings = {g_path_get_dirname(path),
                                     g_strconcat("lanai_config=", name, nullptr),
                                     adapter->hides_jobs ? PRIVATE_JOBS : 0,
                                     g_strdup(adapter->options.address),
                                     g_strdup(g_getenv(MUNGE_SOCKET_VARIABLE)),
                                     .leaves_port = adapter->host.only_watches};
    host_settings_destroy(changes->settings);
    changes->settings = g_memdup2(&settings, sizeof settings);
}

static void count_cycle(void *, const struct cycle_figures *figures)
{
    logfile_detail("%s of %d waiting jobs took %.1f ms",
                   figures->is_whole_plan ? "a plan" : "a step", figures->jobs,
                   (double)figures->microseconds / 1000);
}

static void clear_status(void *data)
{
    g_free(((struct node_change *)data)->note);
}

static GHashTable *table_of_texts(GDestroyNotify free_value)
{
    return g_hash_table_new_full(g_str_hash, g_str_equal, g_free, free_value);
}

struct adapter *adapter_create(const struct adapter_options *options)
{
    struct adapter *adapter = g_new0(struct adapter, 1);
    adapter->host = (struct host){.context = adapter,
                                  .state_directory = options->state_directory,
                                  .socket_name = socket_name_of_lanaid(),
                                  .admin_uid = getuid(),
                                  .only_watches = options->only_watches,
                                  .has_news = has_news,
                                  .collect = collect,
                                  .commit = commit,
                                  .publish = publish,
                                  .count_cycle = count_cycle,
                                  .intervene = intervene,
                                  .log = logfile_write,
                                  .hear_policy = hear_policy};
    adapter->options = *options;
    adapter->wants_reload = adapter->must_scan = true;
    adapter->heard = policy_ref(options->policy);
    adapter->notes = g_hash_table_new_full(g_str_hash, g_str_equal, nullptr, job_note_free);
    adapter->notes_by_key = g_hash_table_new(job_key_hash, g_int64_equal);
    adapter->reports = table_of_texts(g_free);
    adapter->script_licences = table_of_texts(nullptr);
    adapter->occupants = table_of_texts(nullptr);
    adapter->uids = table_of_texts(nullptr);
    adapter->statuses = g_array_new(false, true, sizeof(struct node_change));
    g_array_set_clear_func(adapter->statuses, clear_status);
    adapter->errands = errands_start(&adapter->host, options->manager->server);
    return adapter;
}

void adapter_reload(struct adapter *adapter)
{
    g_atomic_int_set(&adapter->wants_reload, true);
}

void adapter_destroy(struct adapter *adapter)
{
    errands_stop(adapter->errands);
    g_clear_pointer(&adapter->link, link_close);
    GHashTable *tables[] = {adapter->notes_by_key,    adapter->notes,     adapter->reports,
                            adapter->script_licences, adapter->occupants, adapter->uids};
    for (size_t i = 0; i < G_N_ELEMENTS(tables); i++)
        g_hash_table_unref(tables[i]);
    g_array_unref(adapter->statuses);
    g_clear_pointer(&adapter->nodes, listing_destroy);
    inventory_destroy(adapter->inventory);
    policy_unref(adapter->policy);
    policy_unref(adapter->heard);
    g_free(adapter->outage);
    g_free(adapter->id_suffix);
    g_free((char *)adapter->host.socket_name);
    g_free(adapter);
}
