/* SPDX-License-Identifier: GPL-2.0-or-later */

#include "engine/snapshot.h"

#include "engine/engine_private.h"
#include "sched/predictive.h"

static void clear_status(void *data)
{
    struct job_status *status = data;
    claim_unref(status->claim);
    booking_unref(status->booking);
}

static GArray *statuses_create(guint count)
{
    GArray *statuses = g_array_sized_new(false, false, sizeof(struct job_status), count);
    g_array_set_clear_func(statuses, clear_status);
    return statuses;
}

static struct job_status status_of(const struct entry *entry, const struct option *option,
                                   const struct booking *booking)
{
    const struct contender *contender = &entry->contender;
    return (struct job_status){claim_ref(entry->claim),
                               option,
                               .reason = contender->dossier->reason,
                               .booking = booking_ref(booking),
                               .reserved = booking && entry->reserved,
                               .keeps_reservation = contender->keeps_reservation,
                               .has_system_priority = contender->system_priority,
                               .priority_offset = contender->dossier->priority_offset,
                               .backfilled = contender->dossier->past.backfilled,
                               .queued_since = contender->queued_since,
                               .bypassed = contender->bypassed,
                               .starts = entry->starts,
                               .holds = entry->holds};
}

static const double *break_down(struct snapshot *snapshot, const struct engine *engine,
                                const struct turn *turn)
{
    const struct formula *formula = &engine->formula;
    struct breakdown breakdown = {};
    double *values =
        snapshot->breakdowns + (size_t)snapshot->waiting->len * (N_COMPONENTS + formula->n_factors);
    priority_of(formula, turn, engine->usage, engine->now, &breakdown);
    memcpy(values, breakdown.components, sizeof breakdown.components);
    for (int i = 0; i < formula->n_factors; i++)
        values[N_COMPONENTS + i] = breakdown.factors[formula->factors[i]];
    return values;
}

static void add_waiting(struct snapshot *snapshot, const struct engine *engine,
                        const struct turn *turn)
{
    const struct entry *entry = entry_of(turn);
    bool can_start = !reason_blocks(&entry->dossier.reason) || entry->dossier.reason.soft
                     || entry->claim->job->not_before > engine->now;
    struct job_status status = status_of(
        entry, turn->option, can_start && !entry->provisional ? entry->contender.booking : nullptr);
    status.priority = turn->priority;
    status.tier = turn->tier;
    status.lead = turn->lead;
    if (reason_is_fleeting(&status.reason))
        status.reason.name = g_string_chunk_insert_const(snapshot->texts, status.reason.name);
    if (entry->overtaking && status.booking && status.booking->start > entry->overtaking->from) {
        status.overtaken_by = g_string_chunk_insert_const(snapshot->texts, entry->overtaking->id);
        status.overtaker_uid = entry->overtaking->uid;
        status.overtaken_from = entry->overtaking->from;
    }
    if (snapshot->breakdowns)
        status.breakdown = break_down(snapshot, engine, turn);
    g_array_append_val(snapshot->waiting, status);
}

static void add_predictions(struct snapshot *snapshot, const struct engine *engine)
{
    snapshot->predictor = predictor_copy(engine->predictor);
    snapshot->wait_target = predictive_target(engine->policy, engine->predictor, engine->now);
    GArray *lists[] = {snapshot->waiting, snapshot->running};
    struct prediction *next = snapshot->predictions =
        g_new(struct prediction, lists[0]->len + lists[1]->len);
    for (size_t list = 0; list < G_N_ELEMENTS(lists); list++)
        for (guint i = 0; i < lists[list]->len; i++) {
            struct job_status *status = &g_array_index(lists[list], struct job_status, i);
            *next = *entry_find(engine, status->claim->job->key)->contender.prediction;
            status->prediction = next++;
        }
}

static void add_quotas_and_evictions(struct snapshot *snapshot, const struct engine *engine)
{
    evictions_add_all(snapshot->evictions, engine->evictions);
    POINTERS_FOREACH (engine->doomed, const struct entry, entry)
        g_ptr_array_add(snapshot->dooms, eviction_ref(entry->doom->eviction));
    const struct quota_figures *counted = usage_quotas(engine->usage);
    if (!counted)
        return;
    /* The pass has added its starts and holds to the use, so that is counted afresh. */
    struct situation situation = engine_situation(engine);
    snapshot->quotas = g_new(struct quota_figures, engine->site->charter->n_groups);
    quota_count(snapshot->quotas, &situation);
    for (int i = 0; i < engine->site->charter->n_groups; i++) {
        snapshot->quotas[i].waiting = counted[i].waiting;
        snapshot->quotas[i].share = counted[i].share;
    }
}

static struct snapshot *show_waiting(const struct engine *engine, guint first, guint end, bool full)
{
    if (!engine->site || engine->up->size != engine->site->cluster->n_nodes)
        return nullptr;
    struct snapshot *snapshot = g_atomic_rc_box_new0(struct snapshot);
    *snapshot = (struct snapshot){engine->now,
                                  site_ref(engine->site),
                                  engine->formula,
                                  nodeset_copy(engine->up),
                                  statuses_create(end - first),
                                  (int)first,
                                  (int)engine->turns->len,
                                  statuses_create(0),
                                  .licence_states = g_array_ref(engine->licence_states),
                                  .evictions = evictions_create(),
                                  .dooms = evictions_create(),
                                  .texts = g_string_chunk_new(256),
                                  .hands_back_until = engine->hands_back_until};
    if (full && !engine->formula.from_host)
        snapshot->breakdowns =
            g_new(double, (size_t)engine->turns->len *(N_COMPONENTS + engine->formula.n_factors));
    g_autoptr(GHashTable) seen = g_hash_table_new(nullptr, nullptr);
    for (guint i = first; i < end; i++) {
        const struct turn *turn = &g_array_index(engine->turns, struct turn, i);
        queue_prefetch(turn, turn + (end - i));
        if (turn->contender->claim->n_options == 1 || g_hash_table_add(seen, turn->contender))
            add_waiting(snapshot, engine, turn);
    }
    return snapshot;
}

struct snapshot *engine_slice(const struct engine *engine, int first_turn, int count)
{
    guint first = MIN((guint)first_turn, engine->turns->len);
    return show_waiting(engine, first, MIN(first + count, engine->turns->len), false);
}

struct snapshot *engine_snapshot(const struct engine *engine, bool full)
{
    struct snapshot *snapshot = show_waiting(engine, 0, engine->turns->len, full);
    if (!snapshot || !full)
        return snapshot;
    for (guint i = 0; i < engine->running_entries->len; i++) {
        const struct entry *entry = engine->running_entries->pdata[i];
        struct job_status status = status_of(entry, entry->claim->options, entry->claim->holding);
        if (entry->waited_for)
            status.waited_for = g_string_chunk_insert(snapshot->texts, entry->waited_for);
        g_array_append_val(snapshot->running, status);
    }
    struct situation live = engine_situation(engine);
    snapshot->situation = situation_keep(&live);
    snapshot->bar = engine_bar(engine);
    if (snapshot->bar.code)
        snapshot->bar.name = g_string_chunk_insert_const(snapshot->texts, snapshot->bar.name);
    snapshot->history = engine->history ? history_copy(engine->history) : nullptr;
    add_quotas_and_evictions(snapshot, engine);
    if (engine->site->predicts)
        add_predictions(snapshot, engine);
    if (engine->site->ledger) {
        snapshot->ledger = ledger_copy(engine->ledger);
        snapshot->share_tree = share_tree_create(engine->site->policy, snapshot->ledger);
        share_tree_update(snapshot->share_tree);
    }
    return snapshot;
}

static void clear_snapshot(void *data)
{
    struct snapshot *snapshot = data;
    g_array_unref(snapshot->waiting);
    g_array_unref(snapshot->running);
    g_free(snapshot->quotas);
    g_array_unref(snapshot->licence_states);
    g_ptr_array_unref(snapshot->evictions);
    g_ptr_array_unref(snapshot->dooms);
    g_free(snapshot->breakdowns);
    predictor_destroy(snapshot->predictor);
    g_free(snapshot->predictions);
    situation_release(&snapshot->situation);
    history_destroy(snapshot->history);
    g_clear_pointer(&snapshot->share_tree, share_tree_destroy);
    ledger_destroy(snapshot->ledger);
    g_string_chunk_free(snapshot->texts);
    nodeset_unref(snapshot->up);
    site_unref(snapshot->site);
}

struct snapshot *snapshot_ref(struct snapshot *snapshot)
{
    return snapshot ? g_atomic_rc_box_acquire(snapshot) : nullptr;
}

void snapshot_unref(struct snapshot *snapshot)
{
    if (snapshot)
        g_atomic_rc_box_release_full(snapshot, clear_snapshot);
}
