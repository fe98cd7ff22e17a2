/* SPDX-License-Identifier: GPL-2.0-or-later */

/* Asking the server what has changed. It has no call for that, so a look is one of two things. A
 * scan lists every job. Between the scans of a deep queue, a glance asks only after new jobs, those
 * that have come onto or left a node, and those that Lanai has just acted on. */
#include "plugin/torque/adapter.h"

#include "plugin/torque/logfile.h"
#include "plugin/torque/wakeup.h"

/* In microseconds, but for factors and counts. */
enum {
    QUICK_SCAN = 50000, /* one that is no longer needs no rest */
    SCAN_REST_FACTOR = 10,
    LONGEST_SCAN_REST = 30 * G_USEC_PER_SEC,
    LOOK_REST_FACTOR = 2,
    LONGEST_LOOK_REST = G_USEC_PER_SEC / 4,
    FIRST_LOOK_AGAIN = 100000,
    LAST_LOOK_AGAIN = 2 * G_USEC_PER_SEC,
    RETRY_PERIOD = 2 * G_USEC_PER_SEC,
    UNWOKEN_POLL = 5 * G_USEC_PER_SEC, /* at least this often, where no wake-up comes */
    MOST_NEW_JOBS = 200, /* in one glance */
    UNCOMMITTED_JOBS = 8, /* a number is taken a moment before its job can be seen */
};

struct sight {
    struct listing *server, *queues, *nodes;
};

static void sight_clear(struct sight *sight)
{
    g_clear_pointer(&sight->server, listing_destroy);
    g_clear_pointer(&sight->queues, listing_destroy);
    g_clear_pointer(&sight->nodes, listing_destroy);
}
typedef struct sight sight_t;
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(sight_t, sight_clear)

void look_again_soon(struct adapter *adapter)
{
    adapter->look_again_period = FIRST_LOOK_AGAIN;
    adapter->look_again_at = MIN(adapter->look_again_at, g_get_monotonic_time() + FIRST_LOOK_AGAIN);
}

bool look_is_due(struct adapter *adapter)
{
    int64_t now = g_get_monotonic_time();
    if (adapter->options.wakeup_fd >= 0 && wakeup_has_come(adapter->options.wakeup_fd)) {
        logfile_detail("the server sent a wake-up");
        adapter->is_woken = true;
    }
    adapter->is_woken |= g_atomic_int_compare_and_exchange(&adapter->wants_scan, true, false);
    if (now < adapter->look_after)
        return false;
    return adapter->is_woken || adapter->must_scan || now >= adapter->poll_at
           || now >= adapter->look_again_at || (adapter->owes_scan && now >= adapter->scan_after)
           || adapter_has_new_policy(adapter);
}

static bool see_machine(struct adapter *adapter, struct sight *sight, GError **error)
{
    if (!(sight->server = adapter_list(adapter, SUBJECT_SERVER, nullptr, error))
        || !(sight->queues = adapter_list(adapter, SUBJECT_QUEUES, nullptr, error))
        || !(sight->nodes = adapter_list(adapter, SUBJECT_NODES, nullptr, error)))
        return false;
    if (!sight->server->items->len)
        return fail(error, "pbs_server says nothing of itself");
    const struct listed *server = sight->server->items->pdata[0];
    adapter->server_release = (int)listed_number(server, "pbs_version");
    adapter->hides_jobs = !listed_flag(server, "query_other_jobs");
    adapter->keeps_completed = listed_number(server, "keep_completed") > 0;
    POINTERS_FOREACH (sight->queues->items, const struct listed, queue)
        adapter->keeps_completed &= g_strcmp0(listed_text(queue, "keep_completed"), "0") != 0;
    bool was_unwoken = adapter->is_unwoken;
    adapter->is_unwoken = adapter->options.wakeup_fd < 0 || !listed_flag(server, "scheduling");
    if (adapter->is_unwoken && !was_unwoken && adapter->options.wakeup_fd >= 0)
        host_log(&adapter->host, MESSAGE_INFO,
                 "the server's scheduling attribute is false, so it sends no wake-ups and lanaid "
                 "polls; schedctl -s is what stops jobs from starting");
    inventory_note_reports(adapter->reports, sight->nodes);
    g_hash_table_remove_all(adapter->occupants);
    POINTERS_FOREACH (sight->nodes->items, const struct listed, node) {
        g_autofree char **names = node_occupants(node);
        for (char **name = names; *name; name++)
            g_hash_table_add(adapter->occupants, *name);
    }
    return true;
}

static void renew_inventory(struct adapter *adapter, struct inventory_sources *sources,
                            struct changes *changes)
{
    g_mutex_lock(&adapter->lock);
    policy_unref(adapter->policy);
    sources->policy = adapter->policy = policy_ref(adapter->heard);
    g_mutex_unlock(&adapter->lock);
    inventory_destroy(adapter->inventory);
    adapter->inventory = inventory_create(sources);
    adapter->inventory_digest = inventory_digest(sources);
    g_hash_table_remove_all(adapter->uids);
    g_array_set_size(adapter->statuses, 0);
    /* What is there already was made for the nodes as they were. */
    g_array_set_size(changes->nodes, 0);
    g_ptr_array_set_size(changes->jobs, 0);
    cluster_unref(changes->cluster);
    changes->cluster = cluster_ref(adapter->inventory->cluster);
    GHashTableIter iterator;
    g_hash_table_iter_init(&iterator, adapter->notes);
    for (struct job_note *note; g_hash_table_iter_next(&iterator, nullptr, (void **)&note);)
        note->digest = note->submission_digest = 0;
}

static void take_scan(struct adapter *adapter, const struct listing *jobs, int64_t next_number,
                      struct changes *changes)
{
    POINTERS_FOREACH (jobs->items, const struct listed, record)
        jobs_take(adapter, record, changes);
    g_autoptr(GPtrArray) notes = g_ptr_array_new();
    GHashTableIter iterator;
    g_hash_table_iter_init(&iterator, adapter->notes);
    for (struct job_note *note; g_hash_table_iter_next(&iterator, nullptr, (void **)&note);)
        if (note->seen_in != adapter->looks)
            g_ptr_array_add(notes, note);
    POINTERS_FOREACH (notes, struct job_note, gone)
        jobs_forget(adapter, gone, changes);
    adapter->first_unscanned = MAX(next_number - UNCOMMITTED_JOBS, 0);
    if (jobs->items->len) {
        const char *name = ((struct listed *)jobs->items->pdata[jobs->items->len - 1])->name;
        g_free(adapter->id_suffix);
        adapter->id_suffix = g_strdup(name + strcspn(name, "."));
    }
}

static GPtrArray *names_to_glance_at(const struct adapter *adapter, int64_t next_number)
{
    GPtrArray *names = g_ptr_array_new_with_free_func(g_free);
    GHashTableIter iterator;
    g_hash_table_iter_init(&iterator, adapter->notes);
    for (const struct job_note *note; g_hash_table_iter_next(&iterator, nullptr, (void **)&note);)
        if (note->watched_until > adapter->now
            || note_has_processors(note) != g_hash_table_contains(adapter->occupants, note->name))
            g_ptr_array_add(names, g_strdup(note->name));
    g_hash_table_iter_init(&iterator, adapter->occupants);
    for (void *name; g_hash_table_iter_next(&iterator, &name, nullptr);)
        if (!g_hash_table_contains(adapter->notes, name))
            g_ptr_array_add(names, g_strdup(name));
    for (int64_t number = MAX(adapter->first_unscanned, next_number - MOST_NEW_JOBS);
         adapter->id_suffix && number < next_number; number++) {
        g_autofree char *name =
            g_strdup_printf("%" G_GINT64_FORMAT "%s", number, adapter->id_suffix);
        if (g_hash_table_contains(adapter->notes, name))
            continue;
        g_ptr_array_add(names, g_steal_pointer(&name));
        /* An array's name lists the members that the server has made so far. */
        if (number > adapter->newest_array)
            g_ptr_array_add(
                names, g_strdup_printf("%" G_GINT64_FORMAT "[]%s", number, adapter->id_suffix));
    }
    return names;
}

static bool glance(struct adapter *adapter, int64_t next_number, struct changes *changes,
                   GError **error)
{
    g_autoptr(GPtrArray) names = names_to_glance_at(adapter, next_number);
    POINTERS_FOREACH (names, const char, name) {
        g_autoptr(listing_t) listing = adapter_list(adapter, SUBJECT_JOBS, name, error);
        if (listing) {
            POINTERS_FOREACH (listing->items, const struct listed, record)
                jobs_take(adapter, record, changes);
            continue;
        }
        if (!g_error_matches(*error, LANAI_ERROR, LINK_NO_SUCH_JOB))
            return false;
        g_clear_error(error);
        if (g_hash_table_contains(adapter->notes, name))
            jobs_forget(adapter, g_hash_table_lookup(adapter->notes, name), changes);
    }
    return true;
}

static void tell_status(struct adapter *adapter, int node, struct node_status status,
                        const char *note, struct changes *changes)
{
    bool is_new = (guint)node >= adapter->statuses->len;
    if (is_new)
        g_array_set_size(adapter->statuses, node + 1);
    struct node_change *told = &g_array_index(adapter->statuses, struct node_change, node);
    if (!is_new && told->status.state == status.state && told->status.load == status.load
        && told->status.is_drained == status.is_drained
        && told->status.is_draining == status.is_draining && !g_strcmp0(told->note, note))
        return;
    char *kept = g_strdup(note);
    g_free(told->note);
    *told = (struct node_change){node, status, kept};
    g_array_append_vals(changes->nodes, &(struct node_change){node, status, g_strdup(kept)}, 1);
}

/* The nodes were listed before the jobs, so a job may have left one since. */
static void take_nodes(struct adapter *adapter, const struct listing *nodes,
                       struct changes *changes)
{
    for (guint i = 0; i < nodes->items->len; i++) {
        const struct listed *node = nodes->items->pdata[i];
        struct node_status status = node_status_of(node);
        g_auto(GStrv) names = node_occupants(node);
        for (char **name = names; *name && status.state == NODE_UP; name++)
            if (!note_has_processors(g_hash_table_lookup(adapter->notes, *name))) {
                status.state = NODE_SETTLING;
                adapter->is_unsettled = true;
            }
        tell_status(adapter, (int)i, status,
                    status.state == NODE_DOWN ? listed_text(node, "note") : nullptr, changes);
    }
}

static bool look_once(struct adapter *adapter, struct changes *changes, GError **error)
{
    int64_t began = g_get_monotonic_time();
    g_auto(sight_t) sight = {};
    adapter->looks++;
    adapter->now = time(nullptr);
    adapter->is_unsettled = false;
    if (!see_machine(adapter, &sight, error))
        return false;
    struct inventory_sources sources = {sight.server->items->pdata[0], sight.queues, sight.nodes,
                                        .reports = adapter->reports, adapter->script_licences};
    int64_t next_number = listed_number(sources.server, "next_job_number");
    bool renews = adapter_has_new_policy(adapter)
                  || inventory_digest(&sources) != adapter->inventory_digest,
         scans = renews || adapter->must_scan || !adapter->has_deep_queue
                 || (adapter->owes_scan && began >= adapter->scan_after);
    int64_t scan_began = g_get_monotonic_time();
    g_autoptr(listing_t) jobs =
        scans ? adapter_list(adapter, SUBJECT_JOBS, nullptr, error) : nullptr;
    if (scans && !jobs)
        return false;
    const struct listing *nodes = sight.nodes;
    g_clear_pointer(&adapter->nodes, listing_destroy);
    adapter->nodes = g_steal_pointer(&sight.nodes);
    if (!scans && !glance(adapter, next_number, changes, error))
        return false;
    if (renews)
        renew_inventory(adapter, &sources, changes);
    if (scans) {
        adapter->owes_scan = adapter->must_scan = false;
        adapter->scanned_in = adapter->looks;
        take_scan(adapter, jobs, next_number, changes);
    }
    take_nodes(adapter, nodes, changes);
    int64_t ended = g_get_monotonic_time();
    if (scans) {
        adapter->has_deep_queue = ended - scan_began > QUICK_SCAN;
        adapter->scan_after =
            ended + MIN(SCAN_REST_FACTOR * (ended - scan_began), LONGEST_SCAN_REST);
    }
    logfile_detail("a %s at %u nodes and %u jobs took %.1f ms", scans ? "full look" : "glance",
                   nodes->items->len, g_hash_table_size(adapter->notes),
                   (double)(ended - began) / 1000);
    return true;
}

/* What the service knows is growing old, so no node may take a job. They are not called down, which
 * would move reservations. */
static void note_outage(struct adapter *adapter, const GError *error, struct changes *changes)
{
    if (g_strcmp0(adapter->outage, error->message) != 0)
        host_log(&adapter->host, MESSAGE_ERROR, "%s; no job starts until it answers",
                 error->message);
    g_free(adapter->outage);
    adapter->outage = g_strdup(error->message);
    adapter->must_scan = true;
    adapter->look_after = g_get_monotonic_time() + RETRY_PERIOD;
    /* A start that the server loses is no failure of the job's. */
    GHashTableIter iterator;
    g_hash_table_iter_init(&iterator, adapter->notes);
    for (struct job_note *note; g_hash_table_iter_next(&iterator, nullptr, (void **)&note);)
        note->launched_at = 0;
    for (guint i = 0; i < adapter->statuses->len; i++) {
        struct node_status status = g_array_index(adapter->statuses, struct node_change, i).status;
        if (status.state != NODE_UP)
            continue;
        status.state = NODE_SETTLING;
        tell_status(adapter, (int)i, status, nullptr, changes);
    }
}

static void plan_next_looks(struct adapter *adapter, int64_t began)
{
    int64_t now = g_get_monotonic_time();
    adapter->look_after = now + MIN(LOOK_REST_FACTOR * (now - began), LONGEST_LOOK_REST);
    adapter->look_again_period = adapter->is_unsettled ? CLAMP(adapter->look_again_period * 3 / 2,
                                                               FIRST_LOOK_AGAIN, LAST_LOOK_AGAIN)
                                                       : 0;
    adapter->look_again_at = adapter->is_unsettled ? now + adapter->look_again_period : INT64_MAX;
    int64_t period =
        (int64_t)MIN(policy_number(adapter->policy, KEY_POLL_INTERVAL), DAY) * G_USEC_PER_SEC;
    period = adapter->is_unwoken ? MIN(period, UNWOKEN_POLL) : period;
    if (adapter->scanned_in == adapter->looks || began >= adapter->poll_at)
        adapter->poll_at = now + period;
}

/* The service also calls this when nothing is due, as for a command that cannot find its job. */
void look(struct adapter *adapter, struct changes *changes)
{
    int64_t began = g_get_monotonic_time();
    bool cannot_wait = !adapter->outage && (adapter->must_scan || adapter_has_new_policy(adapter));
    if (began < adapter->look_after && !cannot_wait)
        return;
    look_is_due(adapter);
    adapter->owes_scan |= adapter->is_woken || began >= adapter->poll_at;
    adapter->is_woken = false;
    g_autoptr(GError) error = nullptr;
    if (!look_once(adapter, changes, &error)) {
        note_outage(adapter, error, changes);
        return;
    }
    if (adapter->outage || adapter->looks == 1)
        host_log(&adapter->host, MESSAGE_INFO, "pbs_server answers, with %d nodes and %u jobs",
                 adapter->inventory->cluster->n_nodes, g_hash_table_size(adapter->notes));
    g_clear_pointer(&adapter->outage, g_free);
    plan_next_looks(adapter, began);
}
