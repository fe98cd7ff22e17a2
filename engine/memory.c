/* SPDX-License-Identifier: GPL-2.0-or-later */

#include "engine/engine_private.h"

static void clear_job_memory(void *data)
{
    g_free(((struct job_memory *)data)->failure);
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
    g_free(memory);
}

static void remember_job(struct memory *memory, const struct entry *entry)
{
    const struct contender *contender = &entry->contender;
    const struct past *past = &contender->past;
    bool has_started = entry->job->state != JOB_IS_WAITING,
         could_requeue =
             has_started && past->could_requeue && entry->job->submission->cannot_requeue,
         backfilled = entry->is_tenant && past->backfilled;
    if (entry->dropped
        || !(past->rounds || past->wasted_holds || past->protected_until || backfilled
             || could_requeue || entry->was_suspended
             || contender->queued_since != entry->job->submission->time || contender->bypassed
             || contender->keeps_reservation || entry->holds || entry->failures
             || entry->deferrals))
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
                             entry->was_suspended};
    g_array_append_val(memory->jobs, job);
}

struct memory *engine_remember(const struct engine *engine)
{
    struct memory *memory = memory_create();
    memory->charged_until = engine->charged_until;
    memory->ledger = engine->ledger ? ledger_copy(engine->ledger) : NULL;
    GHashTableIter iterator;
    g_hash_table_iter_init(&iterator, engine->entries);
    for (void *entry; g_hash_table_iter_next(&iterator, NULL, &entry);)
        remember_job(memory, entry);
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
    engine->charged_until = memory->charged_until;
    engine->ledger = g_steal_pointer(&memory->ledger);
    engine->recalled = g_hash_table_new_full(job_key_hash, g_int64_equal, NULL, free_job_memory);
    for (guint i = 0; i < memory->jobs->len; i++) {
        struct job_memory *job =
            g_memdup2(&g_array_index(memory->jobs, struct job_memory, i), sizeof *job);
        job->failure = g_strdup(job->failure ? job->failure : "the cause was not kept");
        g_hash_table_replace(engine->recalled, &job->key, job);
    }
    evictions_add_all(engine->evictions, memory->evictions);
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

void memory_recall(struct engine *engine, struct entry *entry)
{
    struct job_memory *job =
        engine->recalled ? g_hash_table_lookup(engine->recalled, &entry->key) : NULL;
    struct past *past = &entry->contender.past;
    if (!job)
        return;
    past->rounds = job->rounds;
    past->wasted_holds = job->wasted_holds;
    past->protected_until = job->protected_until;
    past->backfilled = job->backfilled;
    past->could_requeue |= job->could_requeue;
    entry->was_suspended = job->was_suspended;
    entry->contender.queued_since = job->queued_since;
    entry->contender.bypassed = job->bypassed;
    entry->contender.keeps_reservation = job->keeps_reservation;
    entry->wait_until = job->wait_until;
    entry->failures = job->failures;
    entry->deferrals = job->deferrals;
    entry->holds = job->holds;
    entry->failure = g_steal_pointer(&job->failure);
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

void memory_finish_recall(struct engine *engine)
{
    if (!engine->recalled)
        return;
    g_clear_pointer(&engine->recalled, g_hash_table_unref);
    POINTERS_FOREACH (engine->evictions, struct eviction, eviction)
        if (entry_find(engine, eviction->victim_key))
            entry_add_eviction(entry_find(engine, eviction->victim_key), eviction);
}
