/* SPDX-License-Identifier: GPL-2.0-or-later */

/* The engine's record of each job, and its place in the queue or on the board. */
#include "engine/engine_private.h"
#include "partitions/hostrange.h"

enum { OVERRUN_GRACE = 10 }; /* a job past its limit is expected to end within this */

struct entry *entry_find(const struct engine *engine, uint64_t key)
{
    return g_hash_table_lookup(engine->entries, &key);
}

void entry_free(void *data)
{
    struct entry *entry = data;
    booking_unref(entry->contender.booking);
    claim_unref(entry->claim);
    booking_unref(entry->contender.hold);
    g_free(entry->hold_terms);
    g_clear_pointer(&entry->doom, doom_free);
    g_clear_pointer(&entry->dossier.past.evictions, g_ptr_array_unref);
    job_unref(entry->job);
    g_free(entry->dossier.earlier);
    g_free(entry->failure);
    g_free(entry->overtaking);
    g_free(subject_of(entry));
    g_clear_pointer(&entry->waited_for, g_ref_string_release);
    entry_end_urging(entry);
    g_free(entry);
}

void entry_touch(struct engine *engine, struct entry *entry)
{
    if (!entry->changed)
        g_ptr_array_add(engine->changed, entry);
    entry->changed = true;
}

void entry_set_booking(struct entry *entry, struct booking *booking, bool reserved)
{
    struct booking *old = entry->contender.booking;
    entry->contender.booking = booking_ref(booking);
    booking_unref(old);
    entry->reserved = reserved;
    entry->provisional = entry->contender.has_no_place = false;
}

void engine_put_job(struct engine *engine, const struct job *job)
{
    struct entry *entry = entry_find(engine, job->key);
    if (!entry) {
        entry = g_new0(struct entry, 1);
        entry->key = job->key;
        entry->contender.dossier = &entry->dossier;
        entry->running_index = -1;
        entry->contender.queued_since = job->submission->time;
        entry->dossier.past.could_requeue = !job->submission->cannot_requeue;
        g_hash_table_insert(engine->entries, &entry->key, entry);
        memory_recall(engine, entry);
    } else if (entry->cluster_serial != engine->cluster_serial) {
        entry_set_booking(entry, nullptr, false);
    }
    struct job *old = entry->job;
    entry->job = job_ref(job);
    job_unref(old);
    entry->dropped = false;
    entry->cluster_serial = engine->cluster_serial;
    entry_touch(engine, entry);
    if (job->submission->recurs)
        entry->contender.queued_since = MAX(entry->contender.queued_since, job->submission->time);
    if (!engine->shares_oddly && submission_shares_oddly(job->submission))
        engine->shares_oddly = engine->needs_site = true;
}

void engine_drop_job(struct engine *engine, uint64_t key)
{
    struct entry *entry = entry_find(engine, key);
    if (!entry)
        return;
    entry->dropped = true;
    entry_touch(engine, entry);
}

static void charge(struct engine *engine, const struct claim *claim, seconds_t from,
                   seconds_t until)
{
    from = MAX(from, claim->job->allocation->start);
    if (claim->charge_rate <= 0 || from >= until)
        return;
    const struct credential *const *credentials = claim->options[0].identity->credentials;
    for (int scope = 0; scope < N_CREDENTIALS; scope++)
        if (credentials[scope])
            ledger_charge(engine->ledger, credentials[scope]->account, from, until,
                          claim->charge_rate);
}

static uint64_t *stale_word(struct engine *engine, uint64_t serial)
{
    return &engine->stale_serials[serial / 64 % STALE_SERIAL_WORDS];
}

static uint64_t stale_bit(uint64_t serial)
{
    return (uint64_t)1 << serial % 64;
}

static void detach(struct engine *engine, struct entry *entry)
{
    int index = entry->running_index;
    if (entry->is_tenant && engine->tenants->len)
        g_ptr_array_remove(engine->tenants, entry);
    entry->is_tenant = false;
    if (index >= 0) {
        const struct running *running = &g_array_index(engine->running, struct running, index);
        engine->n_suspended -= running->resumes_from != 0;
        board_remove_running(engine->board, running);
        usage_follow(engine->usage, running->claim, -1);
        g_array_remove_index_fast(engine->running, index);
        g_ptr_array_remove_index_fast(engine->running_entries, index);
        if ((guint)index < engine->running->len)
            ((struct entry *)engine->running_entries->pdata[index])->running_index = index;
        entry->running_index = -1;
    } else if (entry->claim) {
        engine->has_stale_turns = true;
        *stale_word(engine, entry->serial) |= stale_bit(entry->serial);
    }
    if (entry->failure)
        g_ptr_array_remove_fast(engine->timed, entry);
    entry->serial = 0;
    entry->dossier.bar = (struct bar){};
    entry->dossier.reason = (struct reason){};
    g_clear_pointer(&entry->dossier.earlier, g_free);
    g_clear_pointer(&entry->claim, claim_unref);
}

void entries_detach_all(struct engine *engine)
{
    g_ptr_array_set_size(engine->tenants, 0);
    GHashTableIter iterator;
    g_hash_table_iter_init(&iterator, engine->entries);
    for (struct entry *entry; g_hash_table_iter_next(&iterator, nullptr, (void **)&entry);) {
        detach(engine, entry);
        entry_touch(engine, entry);
    }
    g_array_set_size(engine->turns, 0);
    engine_upset_plan(engine);
}

struct bar engine_bar(const struct engine *engine)
{
    if (engine->halted)
        return (struct bar){REASON_NO_POLICY, .name = engine->halted};
    return (struct bar){engine->paused_by ? REASON_PAUSED : REASON_NONE, .name = engine->paused_by};
}

static struct bar bar_of(const struct engine *engine, const struct entry *entry)
{
    static const char *const hold_names[] = {"user", "system", "batch"};
    unsigned holds = entry->holds & ~HOLD_DEFER;
    if (entry->job->host_reason)
        return (struct bar){REASON_HOST, .name = entry->job->host_reason};
    if (engine->halted || engine->paused_by)
        return engine_bar(engine);
    if (holds)
        return (struct bar){REASON_HOLD, .name = hold_names[g_bit_nth_msf(holds, -1)]};
    if (entry->wait_until > engine->now)
        return (struct bar){entry->holds & HOLD_DEFER ? REASON_DEFERRED : REASON_REFUSED,
                            .name = entry->failure, .until = entry->wait_until};
    return (struct bar){};
}

static void attach_waiting(struct engine *engine, struct entry *entry)
{
    struct contender *contender = &entry->contender;
    if (entry->wait_until > engine->now)
        g_ptr_array_add(engine->timed, entry);
    else
        entry->holds &= ~HOLD_DEFER;
    contender->claim = entry->claim;
    contender->dossier->bar = bar_of(engine, entry);
    contender->dossier->reason = reason_of_bar(contender->dossier->bar);
    if (contender->booking
        && (contender->booking->request >= entry->claim->n_options
            || (contender->dossier->bar.code && !entry->job->not_before))) {
        entry_set_booking(entry, nullptr, false);
        contender->keeps_reservation = false;
    }
    entry->serial = ++engine->serial;
    for (int i = 0; i < entry->claim->n_options; i++) {
        struct turn turn;
        turn_init(&turn, contender, &entry->claim->options[i]);
        turn.serial = entry->serial;
        g_array_append_val(engine->turns, turn);
    }
}

static seconds_t expected_end(const struct claim *claim, seconds_t now)
{
    const struct job *job = claim->job;
    seconds_t end = job->allocation->end;
    if (job->state == JOB_IS_SUSPENDED)
        return now + MAX(job_time_left(job), OVERRUN_GRACE);
    if (end > now)
        return end;
    /* With no end to its overtime, it is taken to go on for as long again. */
    seconds_t overtime =
        job->submission->overtime >= YEAR ? 2 * (now - end) : job->submission->overtime;
    return MAX(end + MIN(overtime, claim->options->identity->max_overrun), now + OVERRUN_GRACE);
}

static void attach_running(struct engine *engine, struct entry *entry)
{
    const struct job *job = entry->job;
    struct running running = {entry->claim, expected_end(entry->claim, engine->now)};
    if (job->state == JOB_IS_SUSPENDED && entry->was_suspended)
        running.resumes_from =
            MAX(job->suspended_at + (seconds_t)policy_number(engine->policy, KEY_MIN_SUSPENSION),
                job->not_before);
    /* If the host has forgotten its resumption, it runs all the same. */
    if (job->state == JOB_IS_SUSPENDED && entry->was_resumed && engine->site->ledger)
        entry->claim->charge_rate = option_charge_rate(entry->claim->options);
    engine->n_suspended += running.resumes_from != 0;
    entry->contender.claim = entry->claim;
    entry->dossier.past.held_until = running.end;
    evictions_add_tenant(engine, entry);
    entry->running_index = (int)engine->running->len;
    g_array_append_val(engine->running, running);
    g_ptr_array_add(engine->running_entries, entry);
    board_add_running(engine->board, &running);
    usage_follow(engine->usage, running.claim, 1);
    engine->earliest_end = MIN(engine->earliest_end, running.end);
    entry->refusals = 0;
    entry->starts = MAX(entry->starts, 1);
    entry->contender.was_refused = entry->contender.keeps_reservation = false;
    entry_set_booking(entry, nullptr, false);
}

static bool holds_resources(const struct entry *entry)
{
    return !entry->dropped
           && (entry->job->state == JOB_IS_RUNNING || entry->job->state == JOB_IS_SUSPENDED);
}

/* A start that the standing plan foresaw leaves that plan as good as it was. */
static void note_effect_on_plan(struct engine *engine, const struct entry *entry)
{
    const struct job *job = entry->job;
    const struct booking *planned = entry->contender.booking;
    if (!holds_resources(entry)) {
        bool had_no_say = !entry->claim || (entry->dossier.bar.code && !planned),
             competes = !entry->dropped && job->state == JOB_IS_WAITING
                        && (!job->host_reason || job->not_before);
        engine->version += !had_no_say || competes;
        engine->arrivals += !entry->claim && competes;
        return;
    }
    if (!planned || planned->start > engine->now
        || !booking_covers(planned, job->allocation, PLAN_START_SLACK))
        engine_upset_plan(engine);
}

/* Accounts for a run that has ended, even one that began since the last step. */
static void settle_run(struct engine *engine, struct entry *entry)
{
    const struct job *job = entry->job;
    bool is_unseen = entry->running_index < 0;
    if (is_unseen && (!job->allocation || entry->cluster_serial != engine->cluster_serial))
        return;
    engine->last_job_end = engine->now;
    entry->cancelled = false;
    if (!engine->site->ledger && !engine->site->n_fences)
        return;
    bool ran_uncharged = job->outran_suspension && !is_unseen && entry->claim->charge_rate <= 0;
    struct claim *claim =
        is_unseen || ran_uncharged ? claim_create(engine->site, job) : claim_ref(entry->claim);
    seconds_t end =
        job->state == JOB_IS_OVER ? MIN(job->allocation->end, engine->now) : engine->now;
    charge(engine, claim,
           ran_uncharged ? MAX(job->suspended_at, engine->recalled_until) : engine->charged_until,
           end);
    reservations_note_job_end(engine, claim, end);
    claim_unref(claim);
}

static void note_wait(struct engine *engine, struct entry *entry, bool is_over)
{
    const struct contender *contender = &entry->contender;
    if (!entry->claim || entry->claim->job->state != JOB_IS_WAITING)
        return;
    bool has_started = entry->job->state != JOB_IS_WAITING;
    if (has_started && !contender->dossier->earlier && !entry->has_waited)
        return;
    struct reason reason = has_started && contender->dossier->earlier ? *contender->dossier->earlier
                           : has_started || is_over ? contender->dossier->reason
                                                    : reason_of_bar(contender->dossier->bar);
    if (!reason.code || reason_is_fleeting(&reason))
        return;
    /* Nobody knows yet who will read it. */
    reason.is_private = !reason_is_users_own(&reason);
    reason.name = reason.code == REASON_RESERVED ? PRIVATE_NAME : reason.name;
    g_autofree char *sentence = reason_sentence(&reason, engine->now);
    g_clear_pointer(&entry->waited_for, g_ref_string_release);
    /* A whole queue is often let go at once, from the same wait. */
    if (g_strcmp0(sentence, engine->last_wait) != 0) {
        g_clear_pointer(&engine->last_wait, g_ref_string_release);
        engine->last_wait = g_ref_string_new(sentence);
    }
    entry->waited_for = g_ref_string_acquire(engine->last_wait);
}

static void note_end(struct engine *engine, struct entry *entry)
{
    const struct job *job = entry->job;
    if (entry->cluster_serial != engine->cluster_serial)
        return;
    struct claim *claim = entry->claim && !job->allocation ? claim_ref(entry->claim)
                                                           : claim_create(engine->site, job);
    struct finished_job *finished = finished_job_create(claim->options);
    claim_unref(claim);
    finished->ending = job->ending                                ? job->ending
                       : !job->allocation                         ? "Removed"
                       : entry->dossier.past.doom == EVICT_CANCEL ? "Preempted"
                                                                  : JOB_COMPLETED;
    finished->waited_for = g_strdup(entry->waited_for);
    finished->bypassed = entry->contender.bypassed;
    finished->starts = MAX(entry->starts, job->allocation != nullptr);
    finished->backfilled = entry->dossier.past.backfilled;
    finished->end = job->allocation ? MIN(job->allocation->end, engine->now) : engine->now;
    if (job->allocation) {
        finished->start = job->allocation->start;
        finished->hosts =
            hostrange_of_nodes(engine->cluster, job->allocation->nodes, job->allocation->n_nodes);
    }
    history_keep(engine->history, finished);
}

static void take_change(struct engine *engine, struct entry *entry)
{
    const struct job *job = entry->job;
    entry->dropped |= entry->cluster_serial != engine->cluster_serial;
    bool is_over = entry->dropped || job->state == JOB_IS_OVER;
    entry->changed = false;
    note_effect_on_plan(engine, entry);
    if (engine->history)
        note_wait(engine, entry, is_over);
    if (engine->history && is_over)
        note_end(engine, entry);
    if (!holds_resources(entry))
        settle_run(engine, entry);
    predictions_take_change(engine, entry, is_over);
    evictions_take_change(engine, entry, is_over);
    if (entry->running_index >= 0 && !is_over && job->state == JOB_IS_SUSPENDED
        && !entry->was_resumed)
        charge(engine, entry->claim, engine->charged_until, engine->now);
    detach(engine, entry);
    if (is_over) {
        g_hash_table_steal(engine->entries, &entry->key);
        g_ptr_array_add(engine->retired, entry);
        return;
    }
    entry->claim = claim_create(engine->site, job);
    (job->state == JOB_IS_WAITING ? attach_waiting : attach_running)(engine, entry);
}

static void drop_stale_turns(struct engine *engine)
{
    struct turn *turns = (struct turn *)engine->turns->data;
    guint kept = 0;
    for (guint i = 0; i < engine->turns->len; i++)
        if (!(*stale_word(engine, turns[i].serial) & stale_bit(turns[i].serial))
            || turns[i].serial == entry_of(&turns[i])->serial)
            turns[kept++] = turns[i];
    g_array_set_size(engine->turns, kept);
    engine->has_stale_turns = false;
    memset(engine->stale_serials, 0, sizeof engine->stale_serials);
}

void entries_take_changes(struct engine *engine)
{
    memory_begin_recall(engine);
    POINTERS_FOREACH (engine->timed, struct entry, entry)
        if (entry->wait_until <= engine->now)
            entry_touch(engine, entry);
    POINTERS_FOREACH (engine->changed, struct entry, entry)
        take_change(engine, entry);
    if (engine->changed->len)
        g_ptr_array_set_size(engine->changed, 0);
    if (engine->has_stale_turns)
        drop_stale_turns(engine);
    if (engine->retired->len)
        g_ptr_array_set_size(engine->retired, 0);
    memory_finish_recall(engine);
}

static void extend_overrun(struct engine *engine, struct running *running, struct entry *entry)
{
    const struct job *job = running->claim->job;
    board_remove_running(engine->board, running);
    running->end = entry->dossier.past.held_until = expected_end(running->claim, engine->now);
    board_add_running(engine->board, running);
    engine_upset_plan(engine);
    if (job->state == JOB_IS_RUNNING && !entry->cancelled
        && engine->now >= job->allocation->end + running->claim->options[0].identity->max_overrun) {
        g_ptr_array_add(engine->decisions.overruns, job_ref(job));
        entry->cancelled = true;
    }
}

void entries_pass_time(struct engine *engine)
{
    struct running *running = (struct running *)engine->running->data;
    for (guint i = 0;
         engine->site->ledger && engine->now > engine->charged_until && i < engine->running->len;
         i++)
        charge(engine, running[i].claim, engine->charged_until, engine->now);
    engine->charged_until = MAX(engine->charged_until, engine->now);
    if (engine->now < engine->earliest_end)
        return;
    engine->earliest_end = NEVER;
    for (guint i = 0; i < engine->running->len; i++) {
        if (running[i].end <= engine->now)
            extend_overrun(engine, &running[i], engine->running_entries->pdata[i]);
        engine->earliest_end = MIN(engine->earliest_end, running[i].end);
    }
}
