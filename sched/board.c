/* SPDX-License-Identifier: GPL-2.0-or-later */

#include "sched/board.h"

#include <math.h>

#include "sched/allocation.h"
#include "sched/outlook.h"

static void take_licences(struct board *board, const GArray *licences, seconds_t from, seconds_t to)
{
    for (guint i = 0; licences && i < licences->len; i++) {
        const struct licence *licence = &g_array_index(licences, struct licence, i);
        struct licence_need need = {licences_find(board->site->layout->licences, licence->name),
                                    licence->count};
        struct tenancy tenancy = {.licences = {need.index >= 0, &need},
                                  .from = timeline_tick(board->timeline, from),
                                  .to = timeline_tick(board->timeline, to)};
        timeline_take(board->timeline, &tenancy, nullptr);
    }
}

struct board *board_create(const struct site *site, seconds_t now)
{
    int n_nodes = site->cluster->n_nodes;
    struct board *board = g_new0(struct board, 1);
    board->site = site_ref(site);
    board->timeline = timeline_create(site->machine, now);
    board->planner = planner_create(board->timeline);
    board->up = nodeset_create(n_nodes);
    board->asleep = nodeset_create(n_nodes);
    board->loads = g_new0(double, n_nodes);
    board->withheld = g_new0(amount_t, n_nodes);
    board->narrowed =
        nodeset_copy(site->has_node_rules || site->watches_load ? site->all_nodes : site->fenced);
    board->occupants = site->tracks_occupants ? g_new(GArray *, n_nodes) : nullptr;
    for (int node = 0; board->occupants && node < n_nodes; node++)
        board->occupants[node] = g_array_new(false, false, sizeof(struct occupant));
    for (int i = 0; i < site->n_fences; i++) {
        const struct reservation *reservation = site->fences[i].reservation;
        take_licences(board, reservation->licences, reservation->start, reservation->end);
    }
    return board;
}

void board_destroy(struct board *board)
{
    if (!board)
        return;
    for (int node = 0; board->occupants && node < board->up->size; node++)
        g_array_unref(board->occupants[node]);
    g_free(board->occupants);
    g_free(board->loads);
    g_free(board->withheld);
    budget_reset(&board->budget, 0);
    profile_clear(&board->allowance);
    nodeset_unref(board->narrowed);
    nodeset_unref(board->up);
    nodeset_unref(board->asleep);
    planner_destroy(board->planner);
    timeline_destroy(board->timeline);
    site_unref(board->site);
    g_free(board);
}

static struct tenancy running_tenancy(const struct board *board, const struct running *running)
{
    const struct option *option = running->claim->options;
    return (struct tenancy){running->claim->holding, option->keeps_nodes, option->licences, 0,
                            timeline_tick(board->timeline, running->end)};
}

void board_add_running(struct board *board, const struct running *running)
{
    struct tenancy tenancy = running_tenancy(board, running);
    timeline_take(board->timeline, &tenancy, nullptr);
}

void board_remove_running(struct board *board, const struct running *running)
{
    struct tenancy tenancy = running_tenancy(board, running);
    timeline_give_back(board->timeline, &tenancy);
}

static void add_occupants(struct board *board, const struct option *whole,
                          const struct tenancy *tenancy)
{
    const struct booking *booking = tenancy->booking;
    for (int i = 0; board->occupants && i < booking->n_nodes; i++) {
        const struct site *site = board->site;
        const struct option *option = option_of_part(whole, booking->parts[i]);
        const amount_t *amounts = booking_amounts(booking, i);
        bool shuns = option->shuns_others
                     || site->rules[site->layout->nodes[booking->nodes[i]].partition]->access
                            == ACCESS_SINGLE_USER;
        struct occupant occupant = {tenancy->from,
                                    tenancy->to,
                                    amounts[RESOURCE_PROCS],
                                    amounts[RESOURCE_MEMORY],
                                    option->identity,
                                    option->access,
                                    shuns,
                                    option->request->sharing.company,
                                    whole->claim};
        g_array_append_val(board->occupants[booking->nodes[i]], occupant);
    }
}

static amount_t withheld_by_load(const struct board *board, int node)
{
    const struct policy *policy = board->site->policy;
    double load = board->loads[node], free = timeline_idle_procs(board->timeline, node),
           offered = free;
    double max_load = settings_number(board->site->layout->nodes[node].settings, KEY_MAX_LOAD,
                                      policy_number(policy, KEY_MAX_LOAD));
    if (policy_number(policy, KEY_NODE_AVAILABILITY) == TRUST_LOAD_TOO)
        offered =
            MIN(offered, round(machine_capacity(board->site->machine, node)[LANE_PROCS] - load));
    if (max_load > 0 && policy_number(policy, KEY_NODE_LOAD_POLICY) == LOAD_ADJUSTS_PROCS)
        offered = MIN(offered, round(max_load - load));
    else if (max_load > 0 && load >= max_load)
        offered = 0;
    return (amount_t)MAX(free - MAX(offered, 0), 0);
}

static void take_what_is_not_free(struct board *board, const struct situation *situation)
{
    for (guint i = 0; i < situation->licence_states->len; i++) {
        const struct licence_state *state =
            &g_array_index(situation->licence_states, struct licence_state, i);
        struct licence_need withheld = {(int)i, state->withheld},
                            lagging = {(int)i, situation->settling ? state->lagging : 0};
        if (withheld.count)
            timeline_take(board->timeline,
                          &(struct tenancy){.licences = {1, &withheld}, .to = TICK_NEVER}, nullptr);
        if (lagging.count)
            timeline_take(board->timeline,
                          &(struct tenancy){.licences = {1, &lagging}, .to = board->now + 1},
                          nullptr);
    }
    if (!situation->settling)
        return;
    NODESET_FOREACH (situation->settling, node)
        timeline_take_node(board->timeline, node, 0, board->now + 1);
    take_licences(board, situation->settling_licences, board->timeline->origin, situation->now + 1);
}

void board_begin(struct board *board, const struct situation *situation, bool lasting)
{
    const struct site *site = board->site;
    int n_nodes = site->cluster->n_nodes;
    board->now = timeline_tick(board->timeline, situation->now);
    board->timeline->journaling = !lasting;
    memcpy(board->up->words, situation->up->words, board->up->n_words * sizeof(uint64_t));
    memcpy(board->asleep->words, situation->asleep->words, board->up->n_words * sizeof(uint64_t));
    for (int node = 0; node < n_nodes; node++)
        board->loads[node] = situation->loads[node];
    planner_restart(board->planner, board->now, board->up);
    for (int node = 0; site->watches_load && node < n_nodes; node++)
        board->withheld[node] = withheld_by_load(board, node);
    take_what_is_not_free(board, situation);
    for (int node = 0; board->occupants && node < n_nodes; node++)
        g_array_set_size(board->occupants[node], 0);
    for (int i = 0; board->occupants && i < situation->n_running; i++) {
        struct tenancy tenancy = running_tenancy(board, &situation->running[i]);
        add_occupants(board, situation->running[i].claim->options, &tenancy);
    }
}

void board_end(struct board *board)
{
    timeline_undo(board->timeline, 0);
    board->timeline->journaling = false;
}

void board_lift(struct board *board, const struct running *running, bool only_procs, bool lifts)
{
    struct tenancy tenancy = running_tenancy(board, running);
    const struct booking *holding = tenancy.booking;
    g_autoptr(booking_t) procs =
        only_procs ? booking_with_only(holding, RESOURCE_PROCS, true) : nullptr;
    if (procs)
        tenancy =
            (struct tenancy){procs, tenancy.whole_nodes, .to = tenancy.to, .is_partial = true};
    if (lifts)
        timeline_give_back(board->timeline, &tenancy);
    else
        timeline_take(board->timeline, &tenancy, nullptr);
    for (int i = 0; board->occupants && i < holding->n_nodes; i++) {
        GArray *occupants = board->occupants[holding->nodes[i]];
        for (guint k = 0; k < occupants->len; k++) {
            struct occupant *occupant = &g_array_index(occupants, struct occupant, k);
            if (occupant->claim != running->claim)
                continue;
            occupant->procs = lifts ? 0 : booking_amounts(holding, i)[RESOURCE_PROCS];
            occupant->to = lifts && !only_procs ? 0 : tenancy.to;
        }
    }
}

static const struct booking *due_place(const struct board *board, const struct contender *contender)
{
    if (contender->hold || !contender->booking)
        return contender->hold;
    return timeline_tick(board->timeline, contender->booking->start) <= board->now
               ? contender->booking
               : nullptr;
}

bool tour_next(struct tour *tour)
{
    struct board *board = tour->board;
    const struct option *option = tour->option;
    if (!tour->next) {
        tour->purse = board_purse(board, option);
        tour->refusals = board->budget.refusals;
    }
    if (tour->next < option->placement->n_domains && board_affords(board, option, TO_START)) {
        tour->domain = &option->placement->domains[tour->next++];
        return true;
    }
    const struct booking *due = tour->contender && board->budget.refusals != tour->refusals
                                    ? due_place(board, tour->contender)
                                    : nullptr;
    if (!due || due->request != option - option->claim->options)
        return false;
    tour->contender = nullptr;
    tour->next = option->placement->n_domains;
    tour->purse.budget = nullptr;
    tour->domain = placement_domain_of(option->placement, due);
    return tour->domain != nullptr;
}

void attempt_init(struct attempt *attempt, struct board *board, const struct option *option,
                  const struct domain *domain, struct want *wants)
{
    domain_wants(domain, option->request, wants);
    seconds_t duration = option_cut_to_deadline(option, option->least_duration,
                                                board->timeline->origin + board->now);
    *attempt = (struct attempt){
        {option->request->n_parts, wants, option->licences, (tick_t)duration,
         .outlook = {board->narrowed, outlook_narrow, outlook_opens_at, allocation_rank, attempt},
         board_purse(board, option)},
        board,
        option,
        domain};
}

void board_book(struct board *board, const struct option *option, const struct booking *booking,
                seconds_t start, seconds_t end, const struct nodeset *only)
{
    tick_t from = timeline_tick(board->timeline, start);
    struct tenancy tenancy = {booking, booking->whole_nodes, option->licences,
                              from > board->now ? from : 0, timeline_tick(board->timeline, end)};
    timeline_take(board->timeline, &tenancy, only);
    add_occupants(board, option, &tenancy);
}
