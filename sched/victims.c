/* SPDX-License-Identifier: GPL-2.0-or-later */

#include "sched/selection.h"

/* After this many of a kind of job have found no victims, the rest are not tried in this step. */
enum { MAX_FAILURES = 16, MAX_WASTED_HOLDS = 3 };

/* No full pass makes up for a search for victims that is cut short, so it has a larger budget. */
enum { SHARES_TO_EVICT = 5 };

/* What a step has learnt of the jobs that have one affiliation. */
struct kind {
    int failures;
    const struct turn *last_failure;
    bool knows_of_victims, has_victims;
    /* By node: when the first job is to start there that is ahead of these and not their prey. */
    seconds_t *promised;
    const struct turn *promises_end;
};

static void free_kind(void *kind)
{
    g_free(((struct kind *)kind)->promised);
    g_free(kind);
}

/* A change to the usage, to be undone at the end. */
struct admitted {
    const struct option *option;
    struct booking *booking;
};

static void admit(struct court *court, const struct option *option, struct booking *booking,
                  bool has_victims)
{
    board_book(court->board, option, booking, booking->start, booking->end, nullptr);
    usage_promise(court->search->usage, option, booking, 1);
    cover_admit(court->cover, option, booking, has_victims);
    g_array_append_vals(court->admitted, &(struct admitted){option, booking_ref(booking)}, 1);
}

static void find_reclaimers(struct court *court, struct plea *plea)
{
    const struct option *option = plea->turn->option;
    const struct charter *charter = plea->situation->site->charter;
    for (int tree = 0; tree < charter->n_trees; tree++) {
        plea->reclaimers[tree] = cover_reclaimer(court->cover, option, tree, option->charges[tree]);
    }
}

/* A licence tree evicts only for its own licence or its own caps. */
static void drop_idle_reclaimers(const struct court *court, struct plea *plea)
{
    const struct option *option = plea->turn->option;
    const struct charter *charter = plea->situation->site->charter;
    for (int tree = 0; tree < charter->n_trees; tree++) {
        struct resource resource = charter->trees[tree].resource;
        if (plea->reclaimers[tree] >= 0 && resource.kind == QUOTA_LICENCE
            && !court_lacks_licence(court, option, resource.index)
            && quota_refusal(usage_quotas(court->search->usage), (struct quota_question){option},
                             nullptr)
                   != tree)
            plea->reclaimers[tree] = -1;
    }
}

/* The place found may cost more than the least that the job could have been charged. */
static bool is_still_covered(struct court *court, const struct plea *plea,
                             const struct booking *booking)
{
    const struct option *option = plea->turn->option;
    for (int tree = 0; tree < plea->situation->site->charter->n_trees; tree++)
        if (plea->reclaimers[tree] >= 0
            && quota_charge(option, tree, booking) > option->charges[tree] + QUOTA_SLACK
            && cover_reclaimer(court->cover, option, tree, quota_charge(option, tree, booking))
                   != plea->reclaimers[tree])
            return false;
    return true;
}

static void note_obstacle(struct contender *contender, enum obstacle obstacle,
                          const struct setting *line)
{
    contender->dossier->reason.obstacle = obstacle;
    contender->dossier->reason.obstacle_line = line;
}

/* The cap per minute is the policy's, and does not bind the host's own rules. */
static int count_capped(const struct court *court, const GArray *victims)
{
    int count = 0;
    for (guint i = 0; i < victims->len; i++)
        count += g_array_index(victims, struct victim, i).terms
                 != &court->board->site->charter->host_terms;
    return count;
}

static bool oust(struct court *court, struct plea *plea, struct turn *turn)
{
    struct victim_search *search = court->search;
    const struct policy *policy = plea->situation->site->policy;
    struct selection selection = select_victims(court, plea);
    if (!selection.booking && plea->has_dormant && !turn->contender->dossier->past.was_logged) {
        plea->hears_dormant = true;
        selection_clear(&selection);
        selection = select_victims(court, plea);
    }
    search->retry_at = MIN(search->retry_at, plea->retry_at);
    int capped = count_capped(court, selection.victims);
    bool is_found = selection.booking && selection.victims->len
                    && is_still_covered(court, plea, selection.booking),
         is_allowed =
             plea->hears_dormant || capped <= MAX(search->allowance, 0) || search->minute_is_empty;
    if (plea->has_dormant && (plea->hears_dormant ? is_found : !is_found))
        note_obstacle(turn->contender, OBSTACLE_ONLY_LOGGED, policy->globals[KEY_PREEMPTION]);
    else if (is_found && !is_allowed)
        note_obstacle(turn->contender, OBSTACLE_RATE, policy->globals[KEY_EVICTION_RATE]);
    else if (!is_found)
        note_obstacle(turn->contender, plea->obstacle, plea->obstacle_line);
    if (!is_found || !is_allowed) {
        selection_clear(&selection);
        return false;
    }
    g_array_append_vals(
        court->ousters,
        &(struct ouster){turn, selection.booking, selection.victims, plea->hears_dormant}, 1);
    if (plea->hears_dormant)
        return true;
    for (guint i = 0; i < selection.victims->len; i++)
        g_array_index(selection.victims, struct victim, i).tenant->dossier->past.doom =
            g_array_index(selection.victims, struct victim, i).mode;
    court_lift_all(court, selection.victims, true);
    admit(court, turn->option, selection.booking, true);
    search->allowance -= capped;
    search->minute_is_empty &= !capped;
    return true;
}

/* A job that a rule lets evict does not wait behind a reservation while nodes stand idle. */
static bool may_go_first(struct plea *plea, struct kind *kind)
{
    struct victim victim;
    const struct option *option = plea->turn->option;
    if (!(option->affiliation->has_rule || option_has_prey(option)) || kind->failures)
        return false;
    for (guint i = plea->tenants->len; !kind->knows_of_victims && !kind->has_victims && i-- > 0;)
        kind->has_victims =
            could_help(plea->turn, plea->tenants->pdata[i]) && plea_hear(plea, i, &victim);
    kind->knows_of_victims = true;
    return kind->has_victims;
}

static bool would_fail_too(const struct turn *turn, const struct turn *failed)
{
    const struct option *a = turn->option, *b = failed ? failed->option : nullptr;
    const struct past *past = failed ? &failed->contender->dossier->past : nullptr;
    return b && a->placement == b->placement && a->procs == b->procs && a->nodes == b->nodes
           && a->least_duration >= b->least_duration && !b->licences.count && !past->rounds
           && !past->evictions;
}

/* The host's own preemption, unlike the policy's, delays no job that is ahead. Returns the nodes on
 * which it would, or null. */
static struct nodeset *promised_to_others(const struct court *court, struct kind *kind,
                                          const struct turn *turn)
{
    const struct situation *situation = court->search->situation;
    const struct option *option = turn->option;
    if (!option_has_prey(option) || !option->request->rights->prey->len
        || option->affiliation->has_rule)
        return nullptr;
    if (!kind->promised) {
        kind->promised = g_new0(seconds_t, situation->up->size);
        kind->promises_end = situation->turns;
    }
    for (; kind->promises_end < turn; kind->promises_end++) {
        const struct turn *ahead = kind->promises_end;
        const struct booking *booking = ahead->contender->booking;
        if (!booking || ahead->standing != STANDING_ELIGIBLE || ahead->contender == turn->contender
            || ahead->contender->hold || ahead->contender->dossier->is_provided_for
            || (option_preys_on(option, ahead->option) && !option_preys_on(ahead->option, option)))
            continue;
        for (int i = 0; i < booking->n_nodes; i++) {
            seconds_t *promised = &kind->promised[booking->nodes[i]];
            *promised = *promised ? MIN(*promised, booking->start) : booking->start;
        }
    }
    struct nodeset *nodes = nullptr;
    NODESET_FOREACH (option->placement->nodes, node) {
        if (!kind->promised[node]
            || kind->promised[node] >= situation->now + option->least_duration)
            continue;
        nodes = nodes ? nodes : nodeset_create(situation->up->size);
        nodeset_put(nodes, node, true);
    }
    return nodes;
}

static void try_to_provide(struct court *court, struct plea *plea, struct turn *turn,
                           struct kind *kind)
{
    g_autoptr(booking_t) booking = court_place(court, turn->option, nullptr);
    if (booking) {
        turn->contender->goes_first = !court->excluded && may_go_first(plea, kind);
        /* Room is set aside only for a job that the pass is sure to start. */
        turn->contender->dossier->is_provided_for = plea->is_first || turn->contender->goes_first;
        if (turn->contender->dossier->is_provided_for)
            admit(court, turn->option, booking, false);
        return;
    }
    drop_idle_reclaimers(court, plea);
    if (oust(court, plea, turn)) {
        turn->contender->dossier->is_provided_for = true;
        return;
    }
    kind->failures++;
    kind->last_failure = turn;
}

static void hear(struct court *court, struct turn *turn, bool is_first)
{
    struct victim_search *search = court->search;
    int reclaimers[search->situation->site->charter->n_trees + 1];
    struct plea plea = {search->situation, search->formula, search->usage,
                        search->tenants,   court->cover,    turn,
                        reclaimers,        is_first,        .retry_at = NEVER};
    find_reclaimers(court, &plea);
    if (!plea_has_grounds(&plea))
        return;
    struct kind *kind = g_hash_table_lookup(court->kinds, turn->option->affiliation);
    if (!kind)
        g_hash_table_insert(court->kinds, (void *)turn->option->affiliation,
                            kind = g_new0(struct kind, 1));
    if (kind->failures >= MAX_FAILURES || would_fail_too(turn, kind->last_failure)) {
        const struct reason *alike = &kind->last_failure->contender->dossier->reason;
        note_obstacle(turn->contender, alike->obstacle, alike->obstacle_line);
        return;
    }
    if (court_is_in_a_hurry(court, turn->option))
        return;
    g_autoptr(nodeset_t) promised = promised_to_others(court, kind, turn);
    court->excluded = promised;
    try_to_provide(court, &plea, turn, kind);
    court->excluded = nullptr;
}

static void keep_hold(struct court *court, struct turn *turn)
{
    struct contender *contender = turn->contender;
    g_autoptr(booking_t) booking =
        turn->option->refusal ? nullptr : court_place(court, turn->option, contender);
    contender->dossier->hold_is_void = !booking;
    if (booking)
        admit(court, turn->option, booking, false);
}

static void clear_ouster(void *data)
{
    struct ouster *ouster = data;
    booking_unref(ouster->booking);
    g_array_unref(ouster->victims);
}

static void hear_all(struct court *court)
{
    const struct situation *situation = court->search->situation;
    struct turn *end = situation->turns + situation->n_turns;
    for (struct turn *turn = situation->turns; turn < end; turn++) {
        turn->contender->goes_first = turn->contender->dossier->is_provided_for = false;
        if (turn_has_hold(turn))
            keep_hold(court, turn);
    }
    for (struct turn *turn = situation->turns; turn < end; turn++) {
        const struct contender *contender = turn->contender;
        if (turn->standing != STANDING_ELIGIBLE && !turn->is_at_quota)
            continue;
        const struct nodeset *nodes = turn->option->placement->nodes;
        if (!contender->hold && !contender->dossier->is_provided_for
            && !turn->option->request->start_only
            && contender->dossier->past.wasted_holds < MAX_WASTED_HOLDS)
            hear(court, turn, !nodeset_overlaps(nodes, court->waited));
        if (!contender->hold && !contender->dossier->is_provided_for)
            nodeset_unite(court->waited, nodes);
    }
}

static void undo_usage(struct court *court)
{
    for (guint i = 0; i < court->admitted->len; i++) {
        const struct admitted *admitted = &g_array_index(court->admitted, struct admitted, i);
        usage_promise(court->search->usage, admitted->option, admitted->booking, -1);
        booking_unref(admitted->booking);
    }
    POINTERS_FOREACH (court->search->doomed, const struct contender, tenant)
        court_lift(court, tenant, tenant->dossier->past.doom, false);
    for (guint i = 0; i < court->ousters->len; i++)
        if (!g_array_index(court->ousters, struct ouster, i).only_logs)
            court_lift_all(court, g_array_index(court->ousters, struct ouster, i).victims, false);
}

GArray *victims_choose(struct victim_search *search)
{
    const struct situation *situation = search->situation;
    g_autoptr(GHashTable) kinds = g_hash_table_new_full(nullptr, nullptr, nullptr, free_kind);
    g_autoptr(GArray) admitted = g_array_new(false, false, sizeof(struct admitted));
    g_autoptr(nodeset_t) waited = nodeset_create(situation->up->size);
    struct court court = {
        search,
        search->board,
        cover_create(situation->site->charter, usage_quotas(search->usage), search->tenants),
        kinds,
        g_array_new(false, false, sizeof(struct ouster)),
        admitted,
        waited};
    g_array_set_clear_func(court.ousters, clear_ouster);
    struct situation settled = *situation;
    settled.settling = nullptr;
    board_begin(search->board, &settled, false);
    budget_reset(&search->board->budget, SHARES_TO_EVICT * search->board->budget.share);
    POINTERS_FOREACH (search->doomed, const struct contender, tenant)
        court_lift(&court, tenant, tenant->dossier->past.doom, true);
    hear_all(&court);
    undo_usage(&court);
    board_end(search->board);
    cover_destroy(court.cover);
    g_clear_pointer(&court.by_host_rank, g_array_unref);
    return court.ousters;
}
