/* SPDX-License-Identifier: GPL-2.0-or-later */

/* Evictions from choice to exit: grace, orders, holds, and the record of them. */
#include "engine/engine_private.h"
#include "sched/victims.h"

enum {
    HOLD_PATIENCE = 5 * MINUTE, /* past the grace time and a poll of the licences */
    MAX_RECORDS_OF_ENDED_JOBS = 1000,
};

static void give_order(struct engine *engine, enum order_kind kind, const struct job *job,
                       const struct eviction *eviction)
{
    const struct doom_memory *doom = entry_find(engine, job->key)->doom;
    struct order order = {kind,
                          job_ref(job),
                          eviction_ref(eviction),
                          eviction ? (int)policy_number(engine->policy, KEY_WARNING_SIGNAL) : 0,
                          doom ? doom->claimant : 0,
                          doom && doom->ordered_at,
                          engine->hands_back_until != 0};
    g_array_append_val(engine->decisions.orders, order);
}

void doom_free(struct doom_memory *doom)
{
    eviction_unref(doom->eviction);
    g_free(doom);
}

static void lift_doom(struct engine *engine, struct entry *entry)
{
    g_ptr_array_remove(engine->doomed, entry);
    g_clear_pointer(&entry->doom, doom_free);
    entry->dossier.past.doom = EVICT_NONE;
}

/* The host ends a job that it has warned by its own rules, whatever happens next. */
static bool is_past_recall(const struct entry *victim)
{
    return victim->doom->ordered_at || eviction_is_hosts(victim->doom->eviction);
}

/* Victims that are still in their grace time are let off. */
static void end_hold(struct engine *engine, struct entry *entry, bool has_started)
{
    for (guint i = engine->doomed->len; i-- > 0;) {
        struct entry *victim = engine->doomed->pdata[i];
        if (victim->doom->claimant != entry->key || is_past_recall(victim))
            continue;
        entry->hold_terms->victims--;
        lift_doom(engine, victim);
    }
    struct past *past = &entry->dossier.past;
    past->rounds += has_started && entry->hold_terms->is_counted;
    past->wasted_holds += !has_started && entry->hold_terms->victims > 0;
    past->protected_until = has_started && entry->hold_terms->protection
                                ? MIN(engine->now + entry->hold_terms->protection, NEVER)
                                : 0;
    g_clear_pointer(&entry->contender.hold, booking_unref);
    g_clear_pointer(&entry->hold_terms, g_free);
    g_ptr_array_remove(engine->holders, entry);
    engine_upset_plan(engine);
}

void evictions_drop_unclaimed(struct engine *engine)
{
    for (guint i = engine->doomed->len; i-- > 0;) {
        struct entry *victim = engine->doomed->pdata[i];
        const struct entry *claimant = entry_find(engine, victim->doom->claimant);
        if (!(claimant && claimant->contender.hold) && !is_past_recall(victim))
            lift_doom(engine, victim);
    }
}

void entry_add_eviction(struct entry *entry, struct eviction *eviction)
{
    struct past *past = &entry->dossier.past;
    if (!past->evictions)
        past->evictions = evictions_create();
    g_ptr_array_add(past->evictions, eviction_ref(eviction));
}

/* The records of jobs that still run or wait bound what may be done to them, and so are kept. */
static void prune_records(struct engine *engine)
{
    if (engine->evictions->len < engine->evictions_kept + 2 * MAX_RECORDS_OF_ENDED_JOBS)
        return;
    GPtrArray *kept = evictions_create();
    for (guint i = 0; i < engine->evictions->len; i++) {
        const struct eviction *eviction = engine->evictions->pdata[i];
        if (engine->evictions->len - i <= MAX_RECORDS_OF_ENDED_JOBS
            || entry_find(engine, eviction->victim_key))
            g_ptr_array_add(kept, eviction_ref(eviction));
    }
    g_ptr_array_unref(engine->evictions);
    engine->evictions = kept;
    engine->evictions_kept = kept->len;
}

void evictions_take_change(struct engine *engine, struct entry *entry, bool is_over)
{
    const struct job *job = entry->job;
    bool runs = !is_over && job->state == JOB_IS_RUNNING;
    if (entry->doom && entry->doom->is_recalled && !entry->dropped)
        give_order(engine, ORDER_RECALL, job, entry->doom->eviction);
    if (entry->doom)
        entry->doom->is_recalled = false;
    if (entry->doom && !(runs && job->allocation->start == entry->doom->run)) {
        /* It may have gone back to the queue at its warning. */
        if (is_past_recall(entry) || (!is_over && job->state == JOB_IS_WAITING)) {
            struct eviction *made =
                eviction_at(entry->doom->eviction, MIN(entry->doom->eviction->time, engine->now));
            g_ptr_array_add(engine->evictions, made);
            if (engine->history)
                engine->history->evictions++;
            entry_add_eviction(entry, made);
            prune_records(engine);
        }
        lift_doom(engine, entry);
    }
    bool suspends_again = engine->recalled && runs && entry->was_suspended && !entry->doom;
    if (suspends_again)
        give_order(engine, ORDER_RECALL, job, nullptr);
    entry->was_resumed &= runs ? !suspends_again : job->is_ours_to_resume && !job->not_before;
    entry->was_suspended |= job->is_ours_to_resume;
    if (!entry->doom && (is_over || job->state != JOB_IS_SUSPENDED))
        entry->was_suspended = false;
    if (!is_over && job->state == JOB_IS_WAITING) {
        entry->dossier.past.could_requeue = !job->submission->cannot_requeue;
        entry->dossier.past.is_immune = false;
    }
    const struct booking *hold = entry->contender.hold;
    if (hold
        && (is_over || job->state != JOB_IS_WAITING
            || entry->hold_terms->cluster_serial != engine->cluster_serial
            || hold->request >= job->submission->n_requests))
        end_hold(engine, entry, runs);
}

static void review_holds(struct engine *engine, bool evicts)
{
    for (guint i = engine->holders->len; i-- > 0;) {
        struct entry *entry = engine->holders->pdata[i];
        enum reason_code bar = entry->dossier.bar.code;
        bool is_void =
            entry->dossier.hold_is_void && engine->now >= entry->hold_terms->trusted_until;
        if (evicts && !is_void && engine->now < entry->hold_terms->ends
            && (!bar || bar == REASON_REFUSED))
            continue;
        end_hold(engine, entry, false);
        engine->next_eviction = engine->now + 1;
    }
    /* A job that the host will not stop is not chosen again. */
    for (guint i = engine->doomed->len; i-- > 0;) {
        struct entry *entry = engine->doomed->pdata[i];
        entry->dossier.past.is_immune = engine->now >= entry->doom->eviction->time + HOLD_PATIENCE;
        if (entry->dossier.past.is_immune || (!evicts && !is_past_recall(entry)))
            lift_doom(engine, entry);
    }
}

static struct eviction *describe(const struct engine *engine, const struct victim *victim,
                                 const struct job *claimant)
{
    const struct job *job = victim->tenant->claim->job;
    const char *file = victim->source.file ? victim->source.file : "";
    struct eviction *eviction = eviction_create();
    *eviction = (struct eviction){
        engine->now + victim->grace,
        victim->mode,
        job->key,
        g_strdup(job->id),
        g_strdup(claimant->id),
        job->submission->uid,
        claimant->submission->uid,
        g_strdup(victim->terms->name),
        victim->source.line ? g_strdup_printf("%s:%d", file, victim->source.line) : g_strdup(file)};
    return eviction;
}

static void log_ouster(struct engine *engine, const struct ouster *ouster)
{
    for (guint i = 0; i < ouster->victims->len; i++) {
        const struct victim *victim = &g_array_index(ouster->victims, struct victim, i);
        struct eviction *eviction = describe(engine, victim, ouster->turn->option->claim->job);
        give_order(engine, ORDER_LOG, victim->tenant->claim->job, eviction);
        eviction_unref(eviction);
    }
    ouster->turn->contender->dossier->past.was_logged = true;
}

static void begin_hold(struct engine *engine, const struct ouster *ouster)
{
    struct entry *entry = entry_of(ouster->turn);
    seconds_t grace = 0;
    entry->dossier.hold_is_void = false;
    entry->hold_terms = g_new0(struct hold_terms, 1);
    for (guint i = 0; i < ouster->victims->len; i++) {
        const struct victim *victim = &g_array_index(ouster->victims, struct victim, i);
        struct entry *doomed = (struct entry *)victim->tenant;
        doomed->doom = g_new(struct doom_memory, 1);
        *doomed->doom = (struct doom_memory){describe(engine, victim, entry->claim->job),
                                             entry->key, doomed->claim->job->allocation->start};
        g_ptr_array_add(engine->doomed, doomed);
        if (!eviction_is_hosts(doomed->doom->eviction))
            g_array_append_val(engine->eviction_times, engine->now);
        if (victim->grace)
            give_order(engine, ORDER_WARN, doomed->claim->job, doomed->doom->eviction);
        grace = MAX(grace, victim->grace);
        entry->hold_terms->is_counted |= victim->is_counted;
        entry->hold_terms->protection = MAX(entry->hold_terms->protection, victim->protection);
    }
    entry->contender.hold = booking_copy(ouster->booking);
    entry->contender.hold->end += grace;
    entry->hold_terms->victims = (int)ouster->victims->len;
    entry->hold_terms->cluster_serial = engine->cluster_serial;
    entry->hold_terms->ends = engine->now + grace + HOLD_PATIENCE
                              + (seconds_t)policy_number(engine->policy, KEY_LICENCE_INTERVAL);
    g_ptr_array_add(engine->holders, entry);
    engine_upset_plan(engine);
}

static int compare_ages(const void *first, const void *second)
{
    const struct entry *a = *(struct entry *const *)first, *b = *(struct entry *const *)second;
    seconds_t a_start = a->claim->job->allocation->start,
              b_start = b->claim->job->allocation->start;
    return a_start != b_start ? (a_start > b_start) - (a_start < b_start)
                              : (a->key > b->key) - (a->key < b->key);
}

void evictions_add_tenant(struct engine *engine, struct entry *entry)
{
    GPtrArray *tenants = engine->tenants;
    if (!engine->site->charter || !engine->site->charter->evicts)
        return;
    g_ptr_array_add(tenants, entry);
    entry->is_tenant = true;
    engine->tenants_need_sorting |=
        tenants->len > 1 && compare_ages(&tenants->pdata[tenants->len - 2], &entry) > 0;
}

static void choose(struct engine *engine, const struct situation *situation)
{
    GArray *times = engine->eviction_times;
    guint lapsed = 0;
    while (lapsed < times->len && g_array_index(times, seconds_t, lapsed) + MINUTE <= engine->now)
        lapsed++;
    if (lapsed)
        g_array_remove_range(times, 0, lapsed);
    if (engine->tenants_need_sorting)
        g_ptr_array_sort(engine->tenants, compare_ages);
    engine->tenants_need_sorting = false;
    struct victim_search search = {
        situation,
        &engine->formula,
        engine->board,
        engine->usage,
        engine->tenants,
        engine->doomed,
        (int)MIN(policy_number(engine->policy, KEY_EVICTION_RATE), INT_MAX) - (int)times->len,
        !times->len,
        NEVER};
    g_autoptr(GArray) ousters = victims_choose(&search);
    for (guint i = 0; i < ousters->len; i++) {
        const struct ouster *ouster = &g_array_index(ousters, struct ouster, i);
        (ouster->only_logs ? log_ouster : begin_hold)(engine, ouster);
    }
    search.retry_at = MIN(search.retry_at, engine->next_eviction);
    engine->next_eviction =
        MIN(search.retry_at, times->len ? g_array_index(times, seconds_t, 0) + MINUTE : NEVER);
}

void evictions_decide(struct engine *engine, const struct situation *situation)
{
    bool evicts = engine->site->charter && engine->site->charter->evicts;
    engine->next_eviction = NEVER;
    if (evicts && situation->n_turns) {
        review_holds(engine, true);
        board_end(engine->board);
        choose(engine, situation);
        board_begin(engine->board, situation, false);
    }
    review_holds(engine, evicts && engine->site->preemption != PREEMPTION_LOG);
    POINTERS_FOREACH (engine->holders, struct entry, entry) {
        entry->dossier.reason =
            (struct reason){REASON_EVICTING, .need = entry->hold_terms->victims};
        engine->next_eviction = MIN(engine->next_eviction, entry->hold_terms->ends);
    }
    POINTERS_FOREACH (engine->doomed, struct entry, entry) {
        if (entry->doom->eviction->time <= engine->now && entry->doom->ordered_at < engine->now) {
            give_order(engine, ORDER_EVICT, entry->claim->job, entry->doom->eviction);
            entry->doom->ordered_at = engine->now;
            entry->was_suspended = entry->doom->eviction->mode == EVICT_SUSPEND;
            entry->was_resumed = false;
        }
        engine->next_eviction =
            MIN(engine->next_eviction, MAX(entry->doom->eviction->time, engine->now + 1));
    }
}

static void resume(struct engine *engine, const struct claim *claim)
{
    give_order(engine, ORDER_RESUME, claim->job, nullptr);
    entry_find(engine, claim->job->key)->was_resumed = true;
}

void evictions_resume(struct engine *engine, const struct situation *situation)
{
    POINTERS_FOREACH (pass_resumed(engine->pass), const struct claim, claim)
        if (!engine->hands_back_until)
            resume(engine, claim);
    for (int i = 0; situation->n_suspended && i < situation->n_running; i++) {
        const struct running *running = &situation->running[i];
        if (running->resumes_from && engine->hands_back_until)
            resume(engine, running->claim);
        else if (running->resumes_from > engine->now)
            engine->next_eviction = MIN(engine->next_eviction, running->resumes_from);
    }
}
