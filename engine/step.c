/* SPDX-License-Identifier: GPL-2.0-or-later */

/* One step: take in the changes, order the queue, run a pass. */
#include "engine/engine_private.h"
#include "sched/admission.h"

enum {
    /* Reservations that a step on a deep queue plans afresh, when the standing plan is out of date.
     */
    HEAD_SEARCHES = 100,
    /* A site is made anew once it has interned this much more than the jobs at hand could need. */
    SITE_SLACK = 100000,
};

void engine_drop_site(struct engine *engine)
{
    g_clear_pointer(&engine->pass, pass_destroy);
    g_clear_pointer(&engine->usage, usage_destroy);
    g_clear_pointer(&engine->board, board_destroy);
    g_clear_pointer(&engine->standing, board_destroy);
    g_clear_pointer(&engine->site, site_unref);
}

static void refresh_ledger(struct engine *engine)
{
    const struct policy *policy = engine->policy;
    seconds_t interval = (seconds_t)policy_number(policy, KEY_FS_INTERVAL);
    int depth = (int)policy_number(policy, KEY_FS_DEPTH);
    if (!engine->ledger)
        engine->ledger =
            ledger_create(interval, depth, policy_number(policy, KEY_FS_DECAY), engine->now);
    /* A policy without fairshare says nothing about windows, so the history keeps its own. */
    else if (policy_number(policy, KEY_FS_POLICY) != FS_OFF)
        ledger_reshape(engine->ledger, interval, depth, policy_number(policy, KEY_FS_DECAY));
}

static guint count_ways(const struct claim *claim)
{
    guint ways = 0;
    for (int i = 0; claim && i < claim->n_options && claim->options[i].placement; i++)
        ways += claim->options[i].placement->n_domains;
    for (int i = 0; claim && claim->components && claim->components[i]; i++)
        ways += count_ways(claim->components[i]);
    return ways;
}

static bool has_outgrown_its_jobs(const struct engine *engine)
{
    return site_size(engine->site)
           > SITE_SLACK + 4 * (g_hash_table_size(engine->entries) + engine->ways);
}

static bool site_is_worn(struct engine *engine)
{
    seconds_t age = engine->now - engine->board->timeline->origin;
    if (has_outgrown_its_jobs(engine)) {
        GHashTableIter iterator;
        g_hash_table_iter_init(&iterator, engine->entries);
        engine->ways = 0;
        for (void *entry; g_hash_table_iter_next(&iterator, nullptr, &entry);)
            engine->ways += count_ways(((const struct entry *)entry)->claim);
    }
    return age < 1 || age > YEAR || has_outgrown_its_jobs(engine);
}

/* Returns whether there is a new one. */
static bool refresh_site(struct engine *engine)
{
    if (engine->needs_layout) {
        layout_unref(engine->layout);
        engine->layout = layout_create(engine->policy, engine->cluster);
        refresh_ledger(engine);
        engine->needs_layout = false;
        engine->needs_site = engine->needs_calendar = true;
    }
    if (engine->hands_back_until && engine->now >= engine->hands_back_until)
        engine_hand_back(engine, 0);
    ledger_advance(engine->ledger, engine->now);
    reservations_refresh(engine);
    if (!engine->needs_site && !site_is_worn(engine))
        return false;
    engine->needs_site = false;
    engine->ways = 0;
    entries_detach_all(engine);
    engine_drop_site(engine);
    g_autoptr(GPtrArray) reservations = reservations_gather(engine);
    struct site_terms terms = {engine->ledger,
                               engine->cluster->is_real ? engine->addresses : nullptr,
                               engine->shares_oddly,
                               engine->hands_back_until ? PREEMPTION_OFF
                               : engine->only_watches   ? PREEMPTION_LOG
                                                        : PREEMPTION_UNSET};
    engine->site = site_create(engine->layout, reservations, terms);
    engine->board = board_create(engine->site, engine->now);
    engine->usage = usage_create(engine->site);
    engine->pass = pass_create(engine->board, engine->usage);
    formula_init(&engine->formula, engine->site);
    return true;
}

struct situation engine_situation(const struct engine *engine)
{
    return (struct situation){engine->site,
                              engine->now,
                              engine->last_job_end,
                              engine->up,
                              engine->settling,
                              engine->settling_licences,
                              engine->loads,
                              (struct running *)engine->running->data,
                              (int)engine->running->len,
                              (struct turn *)engine->turns->data,
                              (int)engine->turns->len,
                              engine->licence_states,
                              engine->n_suspended,
                              engine->asleep,
                              engine->draining,
                              engine->urged->len > 0};
}

static bool stalls(enum accrual accrual, const struct reason *reason)
{
    bool at_limit = (reason->code == REASON_LIMIT || reason->code == REASON_IDLE_LIMIT
                     || reason->code == REASON_JOB_LIMIT)
                    && !reason->soft;
    if (accrual == ACCRUE_ALWAYS || accrual == ACCRUE_WITHIN_LIMITS)
        return accrual == ACCRUE_WITHIN_LIMITS && at_limit;
    /* What is no fault of the job's does not cost it its place. */
    return at_limit || reason->code == REASON_HOST || reason->code == REASON_HOLD
           || reason->code == REASON_FAIRSHARE_CAP;
}

static void stall(const struct engine *engine, struct entry *entry)
{
    seconds_t *since = &entry->contender.queued_since;
    bool pauses = policy_number(engine->policy, KEY_ACCRUAL) == ACCRUE_WITH_PAUSES;
    *since =
        pauses ? MIN(*since + MAX(engine->now - engine->ranked_at, 0), engine->now) : engine->now;
    entry->stalled = false;
}

static void rate_from(struct engine *engine, const struct situation *situation, int first)
{
    for (struct turn *turn = situation->turns + first, *end = situation->turns + situation->n_turns;
         turn < end; turn++) {
        queue_prefetch(turn, end);
        if (entry_of(turn)->stalled)
            stall(engine, entry_of(turn));
        turn->priority = priority_of(&engine->formula, turn, engine->usage, engine->now, nullptr);
    }
}

/* Returns whether any turn from `first` on has moved. */
static bool rank_from(struct engine *engine, const struct situation *situation, int first)
{
    rate_from(engine, situation, first);
    if (engine->site->predicts)
        predictions_refresh(engine, situation);
    return queue_sort(situation->turns + first, situation->n_turns - first);
}

/* Arrivals are at the end of the queue, until it is ranked. */
static int first_arrival(const struct situation *situation, uint64_t last_serial)
{
    int first = situation->n_turns;
    while (first > 0 && situation->turns[first - 1].serial > last_serial)
        first--;
    return first;
}

static void rank(struct engine *engine, const struct situation *situation, enum step_kind kind)
{
    if (kind == STEP_QUICK) {
        int first = first_arrival(situation, engine->last_serial);
        rate_from(engine, situation, first);
        queue_merge(situation->turns, first, situation->n_turns);
        return;
    }
    if (engine->site->share_tree)
        share_tree_update(engine->site->share_tree);
    /* Where time changes no order and nobody sees the numbers, only arrivals need ranking, against
     * the job that was last before them. */
    bool only_arrivals = kind == STEP_STARTS_ONLY && engine->formula.keeps_order
                         && !engine->was_judged && !engine->site->predicts;
    int first = only_arrivals ? MAX(first_arrival(situation, engine->last_serial) - 1, 0) : 0;
    bool moved = rank_from(engine, situation, first);
    if (moved && first > 0)
        rank_from(engine, situation, 0);
    engine->version += moved && !usage_quotas(engine->usage);
    engine->ranked_at = engine->now;
}

static void order_by_quotas(struct engine *engine, const struct situation *situation)
{
    if (!usage_quotas(engine->usage))
        return;
    quota_order_queue(usage_quotas(engine->usage), situation, ++engine->serial);
    /* Ranking undoes this order at every step, so only a change in the result counts. */
    uint64_t fingerprint = 0;
    for (int i = 0; i < situation->n_turns; i++)
        fingerprint =
            (fingerprint ^ fingerprint >> 32 ^ situation->turns[i].serial) * 0x9e3779b97f4a7c15;
    engine->version += fingerprint != engine->order_fingerprint;
    engine->order_fingerprint = fingerprint;
}

static void judge(struct engine *engine, const struct situation *situation, enum step_kind kind)
{
    enum accrual accrual = policy_number(engine->policy, KEY_ACCRUAL);
    bool has_conditions = admission_is_needed(engine->site, &engine->formula);
    bool is_needed = kind != STEP_STARTS_ONLY || accrual > ACCRUE_ALWAYS || has_conditions
                     || !nodeset_equal(engine->up, engine->site->all_nodes);
    struct admission admission = {situation,
                                  &engine->formula,
                                  engine->board,
                                  engine->usage,
                                  ++engine->serial,
                                  kind != STEP_STARTS_ONLY,
                                  .explained_serial = kind == STEP_QUICK ? engine->last_serial : 0,
                                  .trusts_explained = kind == STEP_QUICK && !has_conditions};
    if (is_needed || engine->was_judged) {
        admission_judge(&admission);
        for (const struct turn *turn = situation->turns, *end = turn + situation->n_turns;
             turn < end; turn++)
            if (!admission.trusts_explained || turn->serial > engine->last_serial)
                entry_of(turn)->stalled = turn->standing != STANDING_ELIGIBLE
                                          && stalls(accrual, &turn->contender->dossier->reason);
    }
    engine->was_judged = is_needed;
    engine->needs_judging = false;
}

/* Each job that waits for the nodes that a job behind it was backfilled on is bypassed once. */
static void count_bypasses(const struct situation *situation, const struct decision *decision,
                           uint64_t serial)
{
    int node = decision->booking->nodes[0];
    for (const struct turn *turn = situation->turns; turn < decision->turn; turn++)
        turn->contender->bypassed += turn->standing != STANDING_BLOCKED
                                     && turn->contender->started_in != serial
                                     && turn->option == turn->contender->claim->options
                                     && nodeset_has(turn->option->placement->nodes, node);
}

static void take_start(struct engine *engine, struct decision *decision)
{
    struct entry *entry = entry_of(decision->turn);
    struct start start = {job_ref(entry->claim->job), booking_ref(decision->booking),
                          g_steal_pointer(&decision->spare_nodes),
                          decision->outcome == OUTCOME_BACKFILL};
    g_array_append_val(engine->decisions.starts, start);
    if (engine->only_watches) {
        entry_set_booking(entry, start.booking, true);
        entry->dossier.reason = (struct reason){REASON_ONLY_TRYING};
        engine->has_bookings = true;
        return;
    }
    entry->dossier.past.backfilled = start.backfilled;
    entry->has_waited = entry->serial <= engine->last_serial;
    entry->starts++;
}

static void take_decisions(struct engine *engine, const struct situation *situation,
                           GArray *decisions, enum step_kind kind, bool is_whole)
{
    bool counts_bypasses = kind != STEP_STARTS_ONLY
                           || engine->policy->uses[KEY_FACTOR_WEIGHTS + FACTOR_BYPASS]
                           || engine->policy->uses[KEY_THRESHOLD_TYPE];
    if (is_whole && kind != STEP_STARTS_ONLY)
        plan_note_overtaking(engine, decisions);
    if (is_whole)
        plan_clear(engine);
    for (guint i = 0; i < decisions->len; i++) {
        struct decision *decision = &g_array_index(decisions, struct decision, i);
        struct entry *entry = entry_of(decision->turn);
        if (decision->outcome <= OUTCOME_BACKFILL) {
            take_start(engine, decision);
        } else if (decision->is_kept || (is_whole && kind != STEP_STARTS_ONLY)) {
            entry_set_booking(entry, decision->booking, decision->outcome == OUTCOME_RESERVATION);
            entry->contender.keeps_reservation = decision->is_kept;
            engine->has_bookings = true;
        }
        if (decision->outcome == OUTCOME_BACKFILL && counts_bypasses && !engine->only_watches)
            count_bypasses(situation, decision, engine->serial);
    }
}

/* Can the mere passing of time, between events, let a job start? */
static bool time_matters(const struct engine *engine)
{
    const struct site *site = engine->site;
    const struct policy *policy = engine->policy;
    return !engine->formula.keeps_order || site->has_credential_limits || site->ledger
           || site->n_fences || policy->uses[KEY_THRESHOLD_TYPE]
           || policy->uses[KEY_CHUNK_DURATION];
}

static seconds_t next_wake(const struct engine *engine, enum step_kind kind)
{
    seconds_t wake = MIN(reservations_next_edge(engine), engine->next_eviction);
    const struct charter *charter = engine->site->charter;
    bool evicts = charter && charter->evicts;
    /* A waiting job's priority can grow past that of a running one. */
    bool may_start =
        (evicts && charter->has_mauis_rules)
        || ((evicts || engine->board->timeline->free_procs > 0) && time_matters(engine));
    POINTERS_FOREACH (engine->timed, const struct entry, entry)
        wake = MIN(wake, entry->wait_until);
    if (engine->site->predicts && engine->turns->len)
        wake = MIN(wake, engine->next_prediction);
    if (kind >= STEP_STANDING_PLAN)
        wake = MIN(wake, engine->earliest_end);
    if (kind >= STEP_STANDING_PLAN || (engine->turns->len && may_start))
        wake = MIN(wake, engine->now + (seconds_t)policy_number(engine->policy, KEY_POLL_INTERVAL));
    return wake;
}

/* A host that cannot wait for a step has a standing plan to fall back on. */
static effort_t share_for(enum step_kind kind)
{
    return kind >= STEP_STANDING_PLAN ? STEP_SHARE : 0;
}

static void decide(struct engine *engine, const struct situation *situation, enum step_kind kind)
{
    bool is_deep = kind >= STEP_STANDING_PLAN && queue_is_deep(engine);
    struct pass_goal goal = {.whole_plan = kind != STEP_STARTS_ONLY && !is_deep,
                             .searches = INT_MAX,
                             share_for(kind),
                             .follows_plan = is_deep};
    if (is_deep) {
        engine->version += time_matters(engine)
                           && engine->now - engine->planned_at
                                  >= (seconds_t)policy_number(engine->policy, KEY_POLL_INTERVAL);
        plan_place_arrivals(engine);
        goal.searches = engine->version == engine->planned_version ? 0 : HEAD_SEARCHES;
    } else if (engine->standing) {
        g_clear_pointer(&engine->standing, board_destroy);
    }
    engine->decisions.is_whole_plan = goal.whole_plan;
    take_decisions(engine, situation, pass_run(engine->pass, situation, &goal, ++engine->serial),
                   kind, !is_deep);
    engine->is_laborious |= engine->board->budget.refusals > 0;
}

/* Not where a start or an end can reorder the queue, or change who may compete at all. */
static bool may_be_quick(const struct engine *engine, bool has_new_site)
{
    return queue_is_deep(engine) && !has_new_site && !engine->needs_judging
           && !engine->formula.needs_usage && !usage_quotas(engine->usage)
           && !engine->site->predicts;
}

/* Otherwise nothing would be charged, and the calendar would be a later day's, until the clock had
 * caught up. */
static void follow_clock_back(struct engine *engine)
{
    engine->charged_until = engine->now;
    engine->needs_calendar = true;
    if (engine->ledger)
        ledger_rewind(engine->ledger, engine->now);
}

const struct decisions *engine_step(struct engine *engine, seconds_t now, enum step_kind kind)
{
    struct decisions *decisions = &engine->decisions;
    engine->last_serial = engine->serial;
    engine->now = now;
    engine->arrivals = 0;
    if (decisions->starts->len)
        g_array_set_size(decisions->starts, 0);
    if (decisions->overruns->len)
        g_ptr_array_set_size(decisions->overruns, 0);
    if (decisions->orders->len)
        g_array_set_size(decisions->orders, 0);
    if (now < engine->charged_until)
        follow_clock_back(engine);
    /* The time since the last step was spent as that step left things. */
    if (engine->history && engine->site && !engine->needs_layout) {
        struct situation before = engine_situation(engine);
        history_pass_time(engine->history, &before);
    }
    /* A job's end can spend a reservation, and so call for a new site. */
    bool has_new_site = false;
    do {
        has_new_site |= refresh_site(engine);
        entries_take_changes(engine);
    } while (engine->needs_site);
    entries_pass_time(engine);
    licences_refresh(engine, has_new_site);

    struct situation situation = engine_situation(engine);
    if (engine->site->has_limits || engine->formula.needs_usage)
        usage_resume(engine->usage, &situation,
                     engine->site->has_credential_limits || engine->formula.needs_usage);
    if (kind == STEP_QUICK && !may_be_quick(engine, has_new_site))
        kind = STEP_STANDING_PLAN;
    decisions->was_quick = kind == STEP_QUICK;
    rank(engine, &situation, kind);
    board_begin(engine->board, &situation, false);
    budget_reset(&engine->board->budget, share_for(kind));
    judge(engine, &situation, kind);
    order_by_quotas(engine, &situation);
    evictions_decide(engine, &situation);
    decide(engine, &situation, kind);
    evictions_resume(engine, &situation);
    board_end(engine->board);
    for (; engine->urged->len; g_array_remove_index_fast(engine->urged, 0))
        entry_end_urging(entry_find(engine, g_array_index(engine->urged, uint64_t, 0)));
    if (engine->history && !engine->history->counted_until)
        history_pass_time(engine->history, &situation);

    decisions->step_again =
        decisions->starts->len && !engine->only_watches
        && (kind != STEP_STARTS_ONLY || engine->site->has_limits || engine->site->charter
            || engine->formula.needs_usage || engine->site->predicts);
    decisions->wake_at = next_wake(engine, kind);
    decisions->considered = situation.n_turns;
    return decisions;
}
