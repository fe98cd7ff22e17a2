/* SPDX-License-Identifier: GPL-2.0-or-later */

#include "engine/engine_private.h"

static void clear_job_memory(void *data)
{
    struct job_memory *job = data;
    g_free(job->failure);
    eviction_unref(job->doom.eviction);
    booking_unref(job->hold.booking);
    g_strfreev(job->hold.nodes);
}

static void free_job_memory(void *data)
{
    clear_job_memory(data);
    g_free(data);
}

static void clear_spent(void *data)
{
    g_free(((struct spent_reservation *)data)->id);
}

struct memory *memory_create(void)
{
    struct memory *memory = g_new0(struct memory, 1);
    memory->jobs = g_array_new(false, false, sizeof(struct job_memory));
    g_array_set_clear_func(memory->jobs, clear_job_memory);
    memory->reservations = reservations_create();
    memory->evictions = evictions_create();
    memory->spent = g_array_new(false, false, sizeof(struct spent_reservation));
    g_array_set_clear_func(memory->spent, clear_spent);
    return memory;
}

void memory_destroy(struct memory *memory)
{
    if (!memory)
        return;
    ledger_destroy(memory->ledger);
    g_array_unref(memory->jobs);
    g_ptr_array_unref(memory->reservations);
    g_ptr_array_unref(memory->evictions);
    g_array_unref(memory->spent);
    g_free(memory->paused_by);
    history_destroy(memory->history);
    predictor_destroy(memory->predictor);
    g_free(memory);
}

static struct hold_memory remember_hold(const struct engine *engine, const struct entry *entry)
{
    const struct booking *hold = entry->contender.hold;
    if (!hold || entry->hold_terms->cluster_serial != engine->cluster_serial)
        return (struct hold_memory){};
    char **nodes = g_new0(char *, hold->n_nodes + 1);
    for (int i = 0; i < hold->n_nodes; i++)
        nodes[i] = g_strdup(engine->cluster->nodes[hold->nodes[i]].name);
    return (struct hold_memory){booking_ref(hold),          nodes,
                                entry->hold_terms->ends,    entry->hold_terms->protection,
                                entry->hold_terms->victims, entry->hold_terms->is_counted};
}

static void remember_job(struct memory *memory, const struct engine *engine,
                         const struct entry *entry)
{
    const struct contender *contender = &entry->contender;
    const struct past *past = &contender->dossier->past;
    bool has_started = entry->job->state != JOB_IS_WAITING,
         could_requeue =
             has_started && past->could_requeue && entry->job->submission->cannot_requeue,
         backfilled = entry->is_tenant && past->backfilled;
    if (entry->dropped
        || !(past->rounds || past->wasted_holds || past->protected_until || backfilled
             || could_requeue || entry->was_suspended || entry->was_resumed
             || contender->queued_since != entry->job->submission->time || contender->bypassed
             || contender->keeps_reservation || entry->holds || entry->failures || entry->deferrals
             || contender->system_priority || contender->dossier->priority_offset
             || entry->starts > has_started || entry->doom || contender->hold))
        return;
    struct job_memory job = {entry->key,
                             contender->queued_since,
                             entry->wait_until,
                             contender->bypassed,
                             entry->failures,
                             entry->deferrals,
                             entry->holds,
                             contender->keeps_reservation,
                             g_strdup(entry->failure),
                             past->rounds,
                             past->wasted_holds,
                             past->protected_until,
                             backfilled,
                             could_requeue,
                             entry->was_suspended,
                             entry->was_resumed,
                             entry->starts,
                             contender->system_priority,
                             contender->dossier->priority_offset,
                             entry->doom ? *entry->doom : (struct doom_memory){},
                             remember_hold(engine, entry)};
    eviction_ref(job.doom.eviction);
    g_array_append_val(memory->jobs, job);
}

struct memory *engine_remember(const struct engine *engine)
{
    struct memory *memory = memory_create();
    memory->charged_until = engine->charged_until;
    memory->hands_back_until = engine->hands_back_until;
    memory->paused_by = g_strdup(engine->paused_by);
    if (engine->history)
        history_recall(memory->history = history_create(), engine->history, 0);
    memory->predictor = predictor_copy(engine->predictor);
    memory->ledger = engine->ledger ? ledger_copy(engine->ledger) : nullptr;
    GHashTableIter iterator;
    g_hash_table_iter_init(&iterator, engine->entries);
    for (void *entry; g_hash_table_iter_next(&iterator, nullptr, &entry);)
        remember_job(memory, engine, entry);
    evictions_add_all(memory->evictions, engine->evictions);
    g_autoptr(GPtrArray) all = reservations_gather(engine);
    POINTERS_FOREACH (all, const struct reservation, reservation)
        if (reservation->origin == ORIGIN_ADMIN
            || (reservation->definition
                && settings_find(reservation->definition->settings, KEY_TASK_COUNT)))
            g_ptr_array_add(memory->reservations, reservation_ref(reservation));
    g_hash_table_iter_init(&iterator, engine->spent_reservations);
    for (void *id, *end; g_hash_table_iter_next(&iterator, &id, &end);)
        g_array_append_vals(memory->spent,
                            &(struct spent_reservation){g_strdup(id), *(seconds_t *)end}, 1);
    return memory;
}

void engine_recall(struct engine *engine, struct memory *memory)
{
    engine->charged_until = engine->recalled_until = memory->charged_until;
    engine->hands_back_until = memory->hands_back_until;
    engine->ledger = g_steal_pointer(&memory->ledger);
    if (memory->predictor) {
        predictor_destroy(engine->predictor);
        engine->predictor = g_steal_pointer(&memory->predictor);
    }
    engine->paused_by = g_steal_pointer(&memory->paused_by);
    if (engine->history && memory->history)
        history_recall(engine->history, memory->history, memory->charged_until);
    engine->recalled = g_hash_table_new_full(job_key_hash, g_int64_equal, nullptr, free_job_memory);
    for (guint i = 0; i < memory->jobs->len; i++) {
        struct job_memory *saved = &g_array_index(memory->jobs, struct job_memory, i),
                          *job = g_memdup2(saved, sizeof *job);
        *saved = (struct job_memory){};
        job->failure = job->failure ? job->failure : g_strdup("the cause was not kept");
        g_hash_table_replace(engine->recalled, &job->key, job);
    }
    evictions_add_all(engine->evictions, memory->evictions);
    POINTERS_FOREACH (engine->evictions, const struct eviction, eviction)
        if (eviction->time + MINUTE > memory->charged_until && !eviction_is_hosts(eviction))
            g_array_append_val(engine->eviction_times, eviction->time);
    POINTERS_FOREACH (memory->reservations, const struct reservation, reservation)
        g_ptr_array_add(reservation->origin == ORIGIN_ADMIN ? engine->admin_reservations
                                                            : engine->standing_reservations,
                        reservation_ref(reservation));
    for (guint i = 0; i < memory->spent->len; i++) {
        const struct spent_reservation *spent =
            &g_array_index(memory->spent, struct spent_reservation, i);
        g_hash_table_insert(engine->spent_reservations, g_strdup(spent->id),
                            g_memdup2(&spent->end, sizeof spent->end));
    }
}

/* null where the cluster has no longer those nodes or resources. */
static struct booking *hold_on(const struct cluster *cluster, const struct hold_memory *saved)
{
    if (!saved->booking || saved->booking->n_resources != cluster->n_resources)
        return nullptr;
    g_autoptr(booking_t) hold = booking_copy(saved->booking);
    for (int i = 0; i < hold->n_nodes; i++)
        if ((hold->nodes[i] = cluster_find_node(cluster, saved->nodes[i])) < 0)
            return nullptr;
    return g_steal_pointer(&hold);
}

void memory_carry_holds_over(struct engine *engine, const struct cluster *cluster)
{
    POINTERS_FOREACH (engine->holders, struct entry, entry) {
        struct job_memory job = {.hold = remember_hold(engine, entry)};
        struct booking *moved = hold_on(cluster, &job.hold);
        clear_job_memory(&job);
        if (!moved)
            continue;
        booking_unref(entry->contender.hold);
        entry->contender.hold = moved;
        entry->hold_terms->cluster_serial++;
    }
}

static void recall_hold(struct engine *engine, struct entry *entry, const struct hold_memory *saved)
{
    enum { NODES_REPORT_WITHIN = 30 };
    if (!(entry->contender.hold = hold_on(engine->cluster, saved)))
        return;
    entry->hold_terms = g_new(struct hold_terms, 1);
    *entry->hold_terms = (struct hold_terms){saved->ends,
                                             saved->protection,
                                             engine->charged_until + NODES_REPORT_WITHIN,
                                             engine->cluster_serial,
                                             saved->victims,
                                             saved->is_counted};
    g_ptr_array_add(engine->holders, entry);
}

static void recall_doom(struct engine *engine, struct entry *entry, const struct doom_memory *saved)
{
    if (!saved->eviction)
        return;
    entry->doom = g_new(struct doom_memory, 1);
    *entry->doom = *saved;
    eviction_ref(saved->eviction);
    entry->doom->is_recalled = true;
    entry->dossier.past.doom = saved->eviction->mode;
    g_ptr_array_add(engine->doomed, entry);
}

void memory_recall(struct engine *engine, struct entry *entry)
{
    struct job_memory *job =
        engine->recalled ? g_hash_table_lookup(engine->recalled, &entry->key) : nullptr;
    struct past *past = &entry->dossier.past;
    if (!job)
        return;
    past->rounds = job->rounds;
    past->wasted_holds = CLAMP(job->wasted_holds, 0, INT16_MAX);
    past->protected_until = job->protected_until;
    past->backfilled = job->backfilled;
    past->could_requeue |= job->could_requeue;
    entry->was_suspended = job->was_suspended;
    entry->was_resumed = job->was_resumed;
    entry->contender.queued_since = job->queued_since;
    entry->contender.bypassed = job->bypassed;
    entry->contender.keeps_reservation = job->keeps_reservation;
    entry->wait_until = job->wait_until;
    entry->failures = job->failures;
    entry->deferrals = job->deferrals;
    entry->holds = job->holds;
    entry->failure = g_steal_pointer(&job->failure);
    entry->starts = job->starts;
    entry->contender.system_priority = job->system_priority;
    entry->dossier.priority_offset = job->priority_offset;
    recall_hold(engine, entry, &job->hold);
    recall_doom(engine, entry, &job->doom);
}

bool engine_import_usage(struct engine *engine, struct ledger *ledger, GError **error)
{
    if (!engine->site || !engine->site->ledger)
        return fail(
            error,
            "fairshare is off; add FSPOLICY DEDICATEDPS to the policy, and run lanai reload");
    if (ledger->window_start > engine->now)
        return fail(error, "the usage is from the future; check the clock and the files");
    ledger_merge(engine->ledger, ledger);
    return true;
}

void memory_begin_recall(struct engine *engine)
{
    if (!engine->recalled)
        return;
    POINTERS_FOREACH (engine->evictions, struct eviction, eviction)
        if (entry_find(engine, eviction->victim_key))
            entry_add_eviction(entry_find(engine, eviction->victim_key), eviction);
}

void memory_finish_recall(struct engine *engine)
{
    if (!engine->recalled)
        return;
    g_clear_pointer(&engine->recalled, g_hash_table_unref);
    evictions_drop_unclaimed(engine);
}
