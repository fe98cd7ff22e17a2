/* SPDX-License-Identifier: GPL-2.0-or-later */

#include "engine/replan.h"

#include "engine/engine_private.h"

enum {
    DEEP_QUEUE = 300, /* a shorter one is planned whole at every step */
    MAX_ARRIVALS = 1000, /* placed in one step; the rest wait for the full pass */
};

/* One that the last step decided on, and that is not yet among the running jobs. */
struct made_start {
    const struct claim *claim; /* a contender has the reference */
    struct booking *booking;
};

struct replan {
    struct situation situation;
    struct contender *contenders; /* one for each turn, of which a job's first is used */
    struct prediction *predictions; /* likewise, where the site predicts */
    struct dossier blank;
    uint64_t version, upsets, cluster_serial, serial;
    GArray *starts; /* struct made_start */
    struct board *board;
    struct usage *usage;
    struct pass *pass;
    GArray *decisions;
};

bool queue_is_deep(const struct engine *engine)
{
    return engine->turns->len > DEEP_QUEUE || (engine->is_laborious && engine->turns->len);
}

void plan_clear(struct engine *engine)
{
    for (guint i = 0; engine->has_bookings && i < engine->turns->len; i++) {
        struct entry *entry = entry_of(&g_array_index(engine->turns, struct turn, i));
        entry_set_booking(entry, nullptr, false);
        entry->contender.keeps_reservation = false;
    }
    engine->has_bookings = false;
}

/* The nearest job ahead that came later, and that now has some of its nodes at the promised time.
 */
static const struct job *find_overtaker(const struct decision *decisions, guint position,
                                        const struct booking *promised)
{
    enum { MAX_LOOK_BACK = 100 };
    const struct turn *turn = decisions[position].turn;
    for (guint i = position; i-- > 0 && position - i <= MAX_LOOK_BACK;) {
        const struct booking *booking = decisions[i].booking;
        if (decisions[i].turn->submitted >= turn->submitted && booking->end > promised->start
            && booking->start < promised->end
            && decisions[i].turn->option->claim->job->key > turn->option->claim->job->key
            && nodeset_has(turn->option->placement->nodes, booking->nodes[0]))
            return decisions[i].turn->option->claim->job;
    }
    return nullptr;
}

void plan_note_overtaking(struct engine *engine, const GArray *decisions)
{
    for (guint i = 0; engine->has_bookings && i < decisions->len; i++) {
        const struct decision *decision = &g_array_index(decisions, struct decision, i);
        struct entry *entry = entry_find(engine, decision->turn->option->claim->job->key);
        const struct booking *promised =
            entry && entry->reserved ? entry->contender.booking : nullptr;
        const struct job *overtaker =
            promised && decision->booking->start > promised->start
                ? find_overtaker((struct decision *)decisions->data, i, promised)
                : nullptr;
        if (!overtaker)
            continue;
        size_t id_bytes = strlen(overtaker->id) + 1;
        entry->overtaking = g_realloc(entry->overtaking, sizeof *entry->overtaking + id_bytes);
        entry->overtaking->from = promised->start;
        entry->overtaking->uid = overtaker->submission->uid;
        memcpy(entry->overtaking->id, overtaker->id, id_bytes);
    }
}

void plan_place_arrivals(struct engine *engine)
{
    struct board *board = engine->standing;
    if (!board || engine->version == engine->planned_version)
        return;
    board->now = MAX(board->now, timeline_tick(board->timeline, engine->now));
    planner_advance(board->planner, board->now);
    budget_reset(&board->budget, STEP_SHARE);
    /* A job's place is shown only if the full pass would have given it the same. */
    guint last_planned = engine->turns->len - 1;
    while (last_planned
           && !g_array_index(engine->turns, struct turn, last_planned).contender->booking)
        last_planned--;
    int placed = 0;
    uint64_t reserved = 0;
    for (guint i = 0; i < engine->turns->len && placed < MAX_ARRIVALS; i++) {
        const struct turn *turn = &g_array_index(engine->turns, struct turn, i);
        if (turn->serial <= engine->planned_serial || turn->standing != STANDING_ELIGIBLE
            || turn->contender->booking || turn->option->request->start_only
            || (turn->contender->has_no_place && turn->contender->claim->n_options == 1))
            continue;
        g_autoptr(booking_t) booking = place_earliest(board, turn->option, engine->now);
        placed++;
        turn->contender->has_no_place = !booking;
        if (!booking)
            continue;
        board_book(board, turn->option, booking, booking->start,
                   booking->end + (booking->start <= engine->now ? PLAN_START_SLACK : 0), nullptr);
        engine->upsets += i < last_planned;
        bool is_provisional = engine->upsets != engine->planned_upsets || engine->site->has_limits
                              || engine->site->orders_starts || board->budget.refusals,
             is_reserved = !is_provisional && option_always_reserves(turn->option);
        entry_set_booking(entry_of(turn), booking, is_reserved);
        entry_of(turn)->provisional = is_provisional;
        reserved += is_reserved && turn->serial > engine->last_serial;
    }
    /* If nothing else has happened, the full pass would only make the same plan again. */
    if (reserved == engine->arrivals && engine->version == engine->planned_version + reserved) {
        engine->planned_version = engine->version;
        engine->planned_serial = engine->serial;
    }
}

bool replan_is_wanted(const struct engine *engine)
{
    return engine->site && queue_is_deep(engine)
           && (!engine->standing || engine->version != engine->planned_version);
}

/* Its nodes are chosen already, so the plan must not give it others. */
static GArray *gather_starts(const struct engine *engine)
{
    GArray *starts = g_array_new(false, false, sizeof(struct made_start));
    for (guint i = 0; !engine->only_watches && i < engine->decisions.starts->len; i++) {
        const struct start *start = &g_array_index(engine->decisions.starts, struct start, i);
        struct made_start made = {entry_find(engine, start->job->key)->claim,
                                  booking_ref(start->booking)};
        g_array_append_val(starts, made);
    }
    return starts;
}

struct replan *replan_begin(const struct engine *engine)
{
    struct replan *replan = g_new(struct replan, 1);
    struct situation live = engine_situation(engine), *copy = &replan->situation;
    *replan = (struct replan){situation_keep(&live),
                              g_new0(struct contender, live.n_turns),
                              g_new(struct prediction, live.site->predicts ? live.n_turns : 0),
                              .version = engine->version,
                              engine->upsets,
                              engine->cluster_serial,
                              engine->serial,
                              gather_starts(engine)};
    copy->turns = g_memdup2(live.turns, live.n_turns * sizeof(struct turn));
    copy->n_turns = live.n_turns;
    g_autoptr(GHashTable) copies = g_hash_table_new(nullptr, nullptr);
    for (int i = 0; i < live.n_turns; i++) {
        queue_prefetch(live.turns + i, live.turns + live.n_turns);
        const struct contender *original = live.turns[i].contender;
        struct contender *contender =
            original->claim->n_options > 1 ? g_hash_table_lookup(copies, original) : nullptr;
        if (!contender) {
            contender = &replan->contenders[i];
            *contender = (struct contender){claim_ref(original->claim),
                                            original->queued_since,
                                            booking_ref(original->booking),
                                            booking_ref(original->hold),
                                            &replan->blank,
                                            replan->predictions ? memcpy(&replan->predictions[i],
                                                                         original->prediction,
                                                                         sizeof(struct prediction))
                                                                : nullptr,
                                            original->bypassed,
                                            original->system_priority,
                                            original->keeps_reservation};
        }
        if (original->claim->n_options > 1)
            g_hash_table_insert(copies, (void *)original, contender);
        copy->turns[i].contender = contender;
        if (replan->starts->len && original->started_in == engine->serial)
            copy->turns[i].standing = STANDING_BLOCKED;
    }
    return replan;
}

void replan_run(struct replan *replan, const int *cancelled)
{
    const struct situation *situation = &replan->situation;
    replan->board = board_create(situation->site, situation->now);
    replan->usage = usage_create(situation->site);
    replan->pass = pass_create(replan->board, replan->usage);
    for (int i = 0; i < situation->n_running; i++)
        board_add_running(replan->board, &situation->running[i]);
    if (situation->site->has_limits)
        usage_count(replan->usage, situation);
    board_begin(replan->board, situation, true);
    for (guint i = 0; i < replan->starts->len; i++) {
        const struct made_start *made = &g_array_index(replan->starts, struct made_start, i);
        board_book(replan->board, &made->claim->options[made->booking->request], made->booking,
                   made->booking->start, made->booking->end + PLAN_START_SLACK, nullptr);
    }
    struct pass_goal goal = {.whole_plan = true,
                             .searches = INT_MAX,
                             FULL_PASS_SHARE,
                             .is_full_pass = true,
                             .start_slack = PLAN_START_SLACK,
                             .cancelled = cancelled};
    replan->decisions = pass_run(replan->pass, situation, &goal, 1);
    /* The few arrivals that will be placed on this board need little of what it has learned. */
    planner_shrink(replan->board->planner);
}

void replan_adopt(struct replan *replan, struct engine *engine)
{
    if (replan->cluster_serial != engine->cluster_serial || !queue_is_deep(engine))
        return;
    plan_note_overtaking(engine, replan->decisions);
    plan_clear(engine);
    for (guint i = 0; i < replan->decisions->len; i++) {
        const struct decision *decision = &g_array_index(replan->decisions, struct decision, i);
        struct entry *entry = entry_find(engine, decision->turn->option->claim->job->key);
        if (!entry || !entry->serial || decision->booking->request >= entry->claim->n_options
            || (entry->dossier.bar.code && !entry->claim->job->not_before))
            continue;
        entry_set_booking(entry, decision->booking, decision->outcome != OUTCOME_FORECAST);
        entry->contender.keeps_reservation = decision->is_kept;
    }
    for (int i = 0; i < replan->situation.n_turns; i++) {
        const struct contender *copy = &replan->contenders[i];
        struct entry *entry =
            copy->has_no_place ? entry_find(engine, copy->claim->job->key) : nullptr;
        if (entry && entry->claim == copy->claim)
            entry->contender.has_no_place = true;
    }
    engine->is_laborious = !budget_is_within(&replan->board->budget, STEP_SHARE / 2);
    engine->has_bookings = true;
    engine->planned_at = replan->situation.now;
    engine->planned_version = replan->version;
    engine->planned_upsets = replan->upsets;
    engine->planned_serial = replan->serial;
    board_destroy(engine->standing);
    engine->standing =
        replan->situation.site == engine->site ? g_steal_pointer(&replan->board) : nullptr;
}

void replan_destroy(struct replan *replan)
{
    if (!replan)
        return;
    struct situation *situation = &replan->situation;
    g_clear_pointer(&replan->pass, pass_destroy);
    g_clear_pointer(&replan->usage, usage_destroy);
    board_destroy(replan->board);
    for (int i = 0; i < situation->n_turns; i++) {
        claim_unref((struct claim *)replan->contenders[i].claim);
        booking_unref(replan->contenders[i].booking);
        booking_unref(replan->contenders[i].hold);
    }
    for (guint i = 0; i < replan->starts->len; i++)
        booking_unref(g_array_index(replan->starts, struct made_start, i).booking);
    g_array_unref(replan->starts);
    situation_release(situation);
    g_free(situation->turns);
    g_free(replan->contenders);
    g_free(replan->predictions);
    g_free(replan);
}
