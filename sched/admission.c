/* SPDX-License-Identifier: GPL-2.0-or-later */

#include "sched/admission.h"

enum { REMEMBERED_PLACEMENTS = 512 };

struct judge {
    const struct admission *admission;
    const struct site *site;
    bool all_up;
    struct nodeset *waited; /* nodes for which a job so far waits */
    const struct placement **waiting; /* some whose nodes are among those */
    /* Made on first use. */
    GHashTable *capacities; /* shape to the tasks that the nodes that are up could hold */
    GHashTable *free_procs; /* set of nodes to the processors free on them */
};

bool admission_is_needed(const struct site *site, const struct formula *formula)
{
    return site->has_limits || formula->rejects_negative || (site->charter && site->charter->evicts)
           || (site->ledger && site->policy->uses[KEY_FS_CAP]);
}

static int64_t *cached(GHashTable **table, const void *key, bool *known)
{
    if (!*table)
        *table = g_hash_table_new_full(nullptr, nullptr, nullptr, g_free);
    int64_t *value = g_hash_table_lookup(*table, key);
    *known = value != nullptr;
    if (!value)
        g_hash_table_insert(*table, (void *)key, value = g_new0(int64_t, 1));
    return value;
}

/* Past the budget, it is taken to have them. */
static bool has_nodes_up(struct judge *judge, const struct option *option)
{
    struct want wants[option->request->n_parts];
    struct purse purse = board_purse(judge->admission->board, option);
    for (int d = 0; d < option->placement->n_domains; d++) {
        if (!purse_affords(&purse, TO_PLAN))
            return true;
        bool enough = true, known;
        domain_wants(&option->placement->domains[d], option->request, wants);
        for (int i = 0; i < option->request->n_parts; i++) {
            int64_t *capacity = cached(&judge->capacities, wants[i].shape->bare, &known);
            if (!known)
                *capacity = shape_capacity(wants[i].shape, judge->site->machine,
                                           judge->admission->situation->up);
            purse_charge(&purse, TO_PLAN, known ? 1 : 1 + judge->site->machine->n_nodes / 16);
            enough &= *capacity >= wants[i].tasks;
        }
        if (enough)
            return true;
    }
    return false;
}

static bool is_under_caps(const struct site *site, const struct option *option,
                          struct reason *reason)
{
    for (enum scope scope = 0; scope < SCOPE_SYSTEM; scope++) {
        const struct credential *credential = option->identity->credentials[scope];
        if (!credential || !credential->cap)
            continue;
        double have = account_usage(credential->account),
               asked = option_charge_rate(option) * (double)option->duration;
        double with_job = have + asked, total = account_usage(site->ledger->total);
        if (credential->cap->mark == '%') {
            /* With no usage of its own yet, any job would be all of the usage; and none could ever
             * start. */
            with_job = have > 0 ? 100 * with_job / (total + asked) : 0;
            have = ledger_percent(site->ledger, credential->account);
        }
        if (with_job <= credential->cap->number)
            continue;
        *reason =
            (struct reason){REASON_FAIRSHARE_CAP,       scope,        .name = credential->name,
                            .setting = credential->cap, .have = have, .need = with_job};
        return false;
    }
    return true;
}

/* Where it would start now but for its limits and quotas; null if they allow some place. */
static struct booking *place_past_limits(const struct admission *admission,
                                         const struct option *option, bool soft)
{
    g_autoptr(booking_t) costly = nullptr;
    for (struct tour tour = {admission->board, option}; tour_next(&tour);) {
        ATTEMPT(attempt, admission->board, option, tour.domain);
        g_autoptr(booking_t) allowed = usage_place_now(admission->usage, &attempt, soft);
        if (allowed)
            return nullptr;
        costly = costly ? costly : planner_place_now(admission->board->planner, &attempt.query);
    }
    return g_steal_pointer(&costly);
}

/* Whole nodes and whole cores can take a job past a cap that its own size would not. */
static bool fits_only_past_a_cap(const struct admission *admission, const struct option *option,
                                 struct reason *reason)
{
    const struct quota_figures *quotas = usage_quotas(admission->usage);
    if (!quotas || option->procs > admission->board->timeline->free_procs
        || quota_refusal(quotas, (struct quota_question){option, .is_wary = true}, nullptr) < 0)
        return false;
    g_autoptr(booking_t) costly = place_past_limits(admission, option, false);
    return costly && quota_refusal(quotas, (struct quota_question){option, costly}, reason) >= 0;
}

static enum standing weigh_limits(const struct admission *admission, const struct option *option,
                                  struct reason *reason)
{
    const struct usage *usage = admission->usage;
    struct usage_question running = {option, COLUMN_RUNNING}, idle = {option, COLUMN_IDLE};
    if (!usage_allows(usage, running, reason) || !usage_allows(usage, idle, reason)
        || fits_only_past_a_cap(admission, option, reason))
        return STANDING_BLOCKED;
    running.soft = idle.soft = true;
    return usage_allows(usage, running, reason) && usage_allows(usage, idle, reason)
               ? STANDING_ELIGIBLE
               : STANDING_OVER_SOFT_LIMIT;
}

static const char *licence_problem(const struct situation *situation, const struct option *option)
{
    const char *problem = nullptr;
    for (int i = 0; !problem && i < option->licences.count; i++)
        problem = g_array_index(situation->licence_states, struct licence_state,
                                option->licences.each[i].index)
                      .problem;
    return problem;
}

static enum standing weigh(struct judge *judge, const struct turn *turn, struct reason *reason)
{
    const struct site *site = judge->site;
    const struct option *option = turn->option;
    if (turn->contender->dossier->bar.code)
        *reason = reason_of_bar(turn->contender->dossier->bar);
    else if (option->refusal)
        *reason = *option->refusal;
    else if (licence_problem(judge->admission->situation, option))
        *reason = (struct reason){REASON_LICENCE_UNKNOWN,
                                  .name = licence_problem(judge->admission->situation, option)};
    else if (judge->admission->formula->rejects_negative && turn->priority < 0)
        *reason = (struct reason){REASON_NEGATIVE_PRIORITY,
                                  .setting = site->policy->globals[KEY_REJECT_NEGATIVE],
                                  .have = turn->priority};
    else if (!judge->all_up && !has_nodes_up(judge, option))
        reason->code = REASON_NODES_DOWN;
    else if (!site->ledger || is_under_caps(site, option, reason))
        return site->has_limits ? weigh_limits(judge->admission, option, reason)
                                : STANDING_ELIGIBLE;
    return STANDING_BLOCKED;
}

static double free_procs_on(struct judge *judge, const struct nodeset *nodes)
{
    const struct board *board = judge->admission->board;
    bool known;
    int64_t *procs = cached(&judge->free_procs, nodes, &known);
    for (int i = 0; !known && i < nodes->n_words; i++)
        for (uint64_t word =
                 nodes->words[i] & board->up->words[i] & board->timeline->open->words[i];
             word; word &= word - 1)
            *procs +=
                timeline_idle_procs(board->timeline, i * NODES_PER_WORD + __builtin_ctzll(word));
    return (double)*procs;
}

static bool lacks_licence(const struct board *board, const struct option *option,
                          struct reason *reason)
{
    for (int i = 0; i < option->licences.count; i++) {
        const struct licence_need *need = &option->licences.each[i];
        const struct profile *profile = timeline_licence(board->timeline, need->index);
        int32_t least = AMOUNT_MAX;
        for (int step = profile_find(profile, board->now);
             profile_time(profile, step) < board->now + option->least_duration; step++)
            least = MIN(least, profile_step(profile, step)[LANE_PROCS]);
        if (least >= need->count)
            continue;
        *reason = (struct reason){
            REASON_LICENCE,
            .name = g_array_index(board->site->layout->licences, struct licence, need->index).name,
            .have = MAX(least, 0), .need = need->count};
        return true;
    }
    return false;
}

/* `bare`: as if there were no reservations or rules on sharing. */
static bool fits_somewhere(struct board *board, const struct option *option, bool bare)
{
    for (struct tour tour = {board, option}; tour_next(&tour);) {
        ATTEMPT(attempt, board, option, tour.domain);
        for (int i = 0; bare && i < option->request->n_parts; i++)
            attempt_wants[i].shape = attempt_wants[i].shape->bare;
        /* Load narrows a node for every job alike, so there the shapes are the same. */
        if (bare && !board->site->watches_load)
            attempt.query.outlook.narrowed = nullptr;
        if (planner_fits_now(board->planner, &attempt.query))
            return true;
    }
    return false;
}

static const char *reservation_in_the_way(const struct judge *judge, const struct option *option)
{
    seconds_t now = judge->admission->situation->now;
    for (int i = 0; i < judge->site->n_fences; i++) {
        const struct fence *fence = &judge->site->fences[i];
        const struct grant *grant = &option->access->grants[i];
        bool crossed = grant->overlap < TICK_NEVER
                       && fence->reservation->start < now + option->least_duration
                       && fence->reservation->end > now;
        if ((crossed || grant->binds) && nodeset_overlaps(fence->nodes, option->placement->nodes))
            return fence->reservation->id;
    }
    return nullptr;
}

static bool is_loaded(const struct board *board, const struct nodeset *nodes)
{
    for (int node = 0; board->site->watches_load && node < nodes->size; node++)
        if (board->withheld[node] && nodeset_has(nodes, node))
            return true;
    return false;
}

/* Whole nodes and whole cores can take a job past a limit that its own size would not. */
static bool costs_too_much(const struct admission *admission, const struct option *option,
                           struct reason *reason)
{
    const struct part *part = option->request->parts;
    const struct site *site = admission->situation->site;
    if (!site->has_credential_limits
        || !(part->whole_nodes || part->all_memory || site->machine->has_grains))
        return false;
    g_autoptr(booking_t) costly = place_past_limits(admission, option, true);
    return costly
           && !usage_allows(admission->usage,
                            (struct usage_question){option, COLUMN_RUNNING, true, costly}, reason);
}

static void explain(struct judge *judge, const struct option *option, struct reason *reason)
{
    struct board *board = judge->admission->board;
    const struct nodeset *nodes = option->placement->nodes;
    unsigned refusals = board->budget.refusals;
    if (lacks_licence(board, option, reason))
        return;
    *reason = (struct reason){REASON_RESOURCES, .have = free_procs_on(judge, nodes),
                              .need = (double)option->procs};
    if (reason->have >= reason->need) {
        if (fits_somewhere(board, option, false)) {
            /* At its limit of nodes, a job fits only on those that it already holds. */
            if ((!judge->site->has_node_limits
                 || usage_allows(judge->admission->usage,
                                 (struct usage_question){option, COLUMN_RESERVED}, reason))
                && !costs_too_much(judge->admission, option, reason))
                *reason = (struct reason){REASON_PRIORITY, .need = option->licences.count};
        } else if (refusals != board->budget.refusals) {
            reason->code = REASON_PUT_OFF;
        } else if (fits_somewhere(board, option, true)) {
            reason->name = reservation_in_the_way(judge, option);
            reason->code = reason->name ? REASON_RESERVED : REASON_NODE_RULE;
        } else if (is_loaded(board, nodes)) {
            reason->code = REASON_NODE_RULE;
        }
    }
}

/* Returns whether a job ahead waits for some of the same nodes. */
static bool join_the_wait(struct judge *judge, const struct placement *placement)
{
    const struct placement **slot =
        &judge->waiting[placement_hash(placement) % REMEMBERED_PLACEMENTS];
    if (*slot == placement)
        return true;
    *slot = placement;
    bool is_behind = nodeset_overlaps(judge->waited, placement->nodes);
    nodeset_unite(judge->waited, placement->nodes);
    return is_behind;
}

/* By the step that starts a job, its reason is only that it is about to. */
static void keep_earlier_reason(struct contender *contender, const struct reason *next)
{
    const struct reason *last = &contender->dossier->reason;
    if (!last->code || reason_is_fleeting(last))
        return;
    g_clear_pointer(&contender->dossier->earlier, g_free);
    if (next->code == REASON_PRIORITY && last->code != REASON_PRIORITY)
        contender->dossier->earlier = g_memdup2(last, sizeof *last);
}

static void judge_turn(struct judge *judge, struct turn *turn)
{
    const struct admission *admission = judge->admission;
    struct contender *contender = turn->contender;
    struct reason reason = {};
    turn->standing = weigh(judge, turn, &reason);
    turn->is_at_quota = reason.code == REASON_QUOTA;
    /* Of a job's several options, the first that is not blocked speaks for it. */
    if (contender->dossier->seen_in == admission->serial
        && (reason_blocks(&reason) || !reason_blocks(&contender->dossier->reason)))
        return;
    if (turn->standing != STANDING_BLOCKED && judge->site->has_idle_limits
        && !admission->is_rehearsal)
        usage_add(admission->usage, COLUMN_IDLE, turn->option, nullptr);
    if (turn->standing == STANDING_ELIGIBLE && admission->explains) {
        if (turn->serial && turn->serial <= admission->explained_serial
            && contender->dossier->reason.code && contender->dossier->reason.code < REASON_EVICTING)
            reason = contender->dossier->reason;
        else
            explain(judge, turn->option, &reason);
        if (reason.code != REASON_LICENCE)
            reason.behind = join_the_wait(judge, turn->placement);
    }
    if (admission->explains && !admission->is_rehearsal
        && contender->dossier->seen_in != admission->serial)
        keep_earlier_reason(contender, &reason);
    contender->dossier->reason = reason;
    contender->dossier->seen_in = admission->serial;
}

void admission_judge(const struct admission *admission)
{
    const struct situation *situation = admission->situation;
    g_autoptr(nodeset_t) waited =
        admission->explains ? nodeset_create(situation->up->size) : nullptr;
    g_autofree const struct placement **waiting =
        waited ? g_new0(const struct placement *, REMEMBERED_PLACEMENTS) : nullptr;
    struct judge judge = {admission, situation->site,
                          nodeset_equal(situation->up, situation->site->all_nodes), waited,
                          waiting};
    for (struct turn *turn = situation->turns, *end = turn + situation->n_turns; turn < end;
         turn++) {
        if (!admission->trusts_explained || turn->serial > admission->explained_serial) {
            queue_prefetch(turn, end);
            judge_turn(&judge, turn);
        } else if (turn->standing == STANDING_ELIGIBLE && waited) {
            join_the_wait(&judge, turn->placement);
        }
    }
    g_clear_pointer(&judge.capacities, g_hash_table_unref);
    g_clear_pointer(&judge.free_procs, g_hash_table_unref);
}
