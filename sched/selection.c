/* SPDX-License-Identifier: GPL-2.0-or-later */

#include "sched/selection.h"

enum { EFFORT_OF_A_TENANT = 20 };

void court_lift(struct court *court, const struct contender *tenant, enum eviction_mode mode,
                bool lifted)
{
    struct running running = {tenant->claim, tenant->dossier->past.held_until};
    board_lift(court->board, &running, mode == EVICT_SUSPEND, lifted);
    usage_lift(court->search->usage, &running, court->search->situation->now, mode == EVICT_SUSPEND,
               lifted ? -1 : 1);
}

void court_lift_all(struct court *court, const GArray *victims, bool lifted)
{
    for (guint i = 0; i < victims->len; i++)
        court_lift(court, g_array_index(victims, struct victim, i).tenant,
                   g_array_index(victims, struct victim, i).mode, lifted);
}

bool court_is_in_a_hurry(const struct court *court, const struct option *option)
{
    struct purse purse = board_purse(court->board, option);
    return purse_is_half_spent(&purse, TO_START);
}

struct booking *court_place(struct court *court, const struct option *option,
                            const struct contender *holder)
{
    struct board *board = court->board;
    const struct booking *hold = holder ? holder->hold : nullptr;
    if (option->procs > board->timeline->free_procs)
        return nullptr;
    planner_restart(board->planner, board->now, board->up);
    g_autoptr(nodeset_t) only = hold ? nodeset_create(board->up->size) : nullptr;
    for (int i = 0; hold && i < hold->n_nodes; i++)
        nodeset_put(only, hold->nodes[i], true);
    for (struct tour tour = {board, option, holder}; tour_next(&tour);) {
        ATTEMPT(attempt, board, option, tour.domain);
        attempt.query.purse = tour.purse;
        attempt.query.only = only;
        attempt.query.excluded = court->excluded;
        /* Nobody is evicted so that a job can grow. */
        for (int part = 0; part < attempt.query.n_wants; part++)
            attempt_wants[part].most_tasks = attempt_wants[part].tasks;
        struct booking *booking = usage_place_now(court->search->usage, &attempt, true);
        if (booking) {
            booking->request = (int)(option - option->claim->options);
            return booking;
        }
    }
    return nullptr;
}

static bool shares_a_licence(const struct option *option, const struct contender *tenant)
{
    for (int i = 0; i < option->licences.count; i++)
        if (option_licences(tenant->claim->options, option->licences.each[i].index))
            return true;
    return false;
}

bool court_lacks_licence(const struct court *court, const struct option *option, int index)
{
    const struct board *board = court->board;
    return profile_earliest(timeline_licence(board->timeline, index),
                            option_licences(option, index), board->now, (tick_t)option->duration)
           > board->now;
}

static bool is_on(const struct contender *tenant, const struct nodeset *nodes)
{
    const struct booking *allocation = tenant->claim->job->allocation;
    for (int i = 0; i < allocation->n_nodes; i++)
        if (nodeset_has(nodes, allocation->nodes[i]))
            return true;
    return false;
}

bool could_help(const struct turn *turn, const struct contender *tenant)
{
    return turn->is_at_quota || is_on(tenant, turn->option->placement->nodes)
           || shares_a_licence(turn->option, tenant);
}

static double work_lost(const struct contender *tenant, seconds_t now)
{
    return (double)MAX(now - tenant->claim->job->allocation->start, 1)
           * (double)tenant->claim->options->procs;
}

static bool may_stay(struct court *court, const struct option *option,
                     const struct selection *selection, const struct contender *tenant)
{
    const struct booking *allocation = tenant->claim->job->allocation;
    ATTEMPT(attempt, court->board, option, selection->domain);
    for (int i = 0; i < allocation->n_nodes; i++) {
        int index = selection->places[allocation->nodes[i]] - 1;
        if (index >= 0
            && !planner_still_has_room(court->board->planner, &attempt.query, selection->booking,
                                       index))
            return false;
    }
    for (int i = 0; i < option->licences.count; i++)
        if (court_lacks_licence(court, option, option->licences.each[i].index))
            return false;
    return usage_allows(court->search->usage,
                        (struct usage_question){option, COLUMN_RUNNING, true, selection->booking},
                        nullptr);
}

/* A place beside a tenant that has been given something back, or null. */
static struct booking *place_beside(struct court *court, const struct option *option,
                                    struct selection *selection, const struct contender *tenant)
{
    struct booking *booking =
        court_is_in_a_hurry(court, option) ? nullptr : court_place(court, option, nullptr);
    if (booking || !court_is_in_a_hurry(court, option))
        return booking;
    if (!selection->places) {
        selection->domain = placement_domain_of(option->placement, selection->booking);
        selection->places = g_new0(int, court->waited->size);
        for (int i = 0; i < selection->booking->n_nodes; i++)
            selection->places[selection->booking->nodes[i]] = i + 1;
    }
    return may_stay(court, option, selection, tenant) ? booking_ref(selection->booking) : nullptr;
}

/* Gives back to each victim all that the job can do without. */
static bool spare(struct court *court, const struct plea *plea, struct selection *selection,
                  struct victim *victim, const struct nodeset *used)
{
    const struct option *option = plea->turn->option;
    court_lift(court, victim->tenant, victim->mode, false);
    if (used && !is_on(victim->tenant, used) && !shares_a_licence(option, victim->tenant)
        && usage_allows(court->search->usage,
                        (struct usage_question){option, COLUMN_RUNNING, true, selection->booking},
                        nullptr))
        return true;
    struct booking *without =
        used ? nullptr : place_beside(court, option, selection, victim->tenant);
    bool is_spared = without != nullptr;
    if (!used && !without && victim->gentlest != victim->mode) {
        court_lift(court, victim->tenant, victim->gentlest, true);
        without = place_beside(court, option, selection, victim->tenant);
        court_lift(court, victim->tenant, victim->gentlest, false);
        victim->mode = without ? victim->gentlest : victim->mode;
    }
    if (without) {
        booking_unref(selection->booking);
        selection->booking = without;
    }
    if (!is_spared)
        court_lift(court, victim->tenant, victim->mode, true);
    return is_spared;
}

/* First those that have nothing to do with the place found, which is quick; then the others, by
 * searching again. The last chosen, which have most to lose, go first. */
static void spare_the_needless(struct court *court, const struct plea *plea,
                               struct selection *selection)
{
    g_autoptr(nodeset_t) used = nodeset_create(court->waited->size);
    for (int i = 0; i < selection->booking->n_nodes; i++)
        nodeset_put(used, selection->booking->nodes[i], true);
    GArray *victims = selection->victims;
    for (int round = 0; round < 2; round++)
        for (guint i = victims->len; i-- > 0;)
            if (spare(court, plea, selection, &g_array_index(victims, struct victim, i),
                      round ? nullptr : used))
                g_array_remove_index(victims, i);
    g_clear_pointer(&selection->places, g_free);
    for (guint i = 0; i < victims->len; i++)
        selection->loss +=
            work_lost(g_array_index(victims, struct victim, i).tenant, plea->situation->now);
}

/* Takes tenants in the order given, or else newest first, until the job fits. It leaves the board
 * as it was. */
static struct selection select_in_order(struct court *court, struct plea *plea, const GArray *order)
{
    struct selection selection = {g_array_new(false, false, sizeof(struct victim))};
    guint count = order ? order->len : plea->tenants->len, untested = 0;
    struct purse purse = board_purse(court->board, plea->turn->option);
    purse_charge(&purse, TO_START, purse.is_costly ? (effort_t)EFFORT_OF_A_TENANT * count : 0);
    for (guint i = 0; i < count && !selection.booking; i++) {
        guint index = order ? g_array_index(order, guint, i) : count - 1 - i;
        struct victim victim;
        if (!could_help(plea->turn, plea->tenants->pdata[index])
            || !plea_hear(plea, index, &victim))
            continue;
        court_lift(court, victim.tenant, victim.mode, true);
        g_array_append_val(selection.victims, victim);
        /* A long search is tested ever more seldom; what is taken in excess is spared again. */
        if (++untested
            > selection.victims->len / (court_is_in_a_hurry(court, plea->turn->option) ? 2 : 16)) {
            selection.booking = court_place(court, plea->turn->option, nullptr);
            untested = 0;
        }
    }
    if (untested)
        selection.booking = court_place(court, plea->turn->option, nullptr);
    if (selection.booking)
        spare_the_needless(court, plea, &selection);
    court_lift_all(court, selection.victims, false);
    return selection;
}

static int compare_losses(const void *first, const void *second, void *context)
{
    const struct plea *plea = context;
    double a = work_lost(plea->tenants->pdata[*(const guint *)first], plea->situation->now),
           b = work_lost(plea->tenants->pdata[*(const guint *)second], plea->situation->now);
    return (a > b) - (a < b);
}

void selection_clear(struct selection *selection)
{
    g_array_unref(selection->victims);
    booking_unref(selection->booking);
}

static uint32_t host_rank(const struct contender *tenant)
{
    const struct host_rights *rights = tenant->claim->options->request->rights;
    return rights ? rights->rank : 0;
}

static int compare_host_ranks(const void *first, const void *second, void *context)
{
    const GPtrArray *tenants = context;
    uint32_t a = host_rank(tenants->pdata[*(const guint *)first]),
             b = host_rank(tenants->pdata[*(const guint *)second]);
    return (a > b) - (a < b);
}

/* The host's lowest first, and among those the newest. */
static const GArray *hosts_order(struct court *court)
{
    const GPtrArray *tenants = court->search->tenants;
    if (court->by_host_rank)
        return court->by_host_rank;
    court->by_host_rank = g_array_sized_new(false, false, sizeof(guint), tenants->len);
    for (guint i = tenants->len; i-- > 0;)
        g_array_append_val(court->by_host_rank, i);
    g_array_sort_with_data(court->by_host_rank, compare_host_ranks, (void *)tenants);
    return court->by_host_rank;
}

struct selection select_victims(struct court *court, struct plea *plea)
{
    if (option_has_prey(plea->turn->option) && plea->turn->option->request->rights->prey->len)
        return select_in_order(court, plea, hosts_order(court));
    struct selection newest = select_in_order(court, plea, nullptr);
    seconds_t now = plea->situation->now;
    g_autoptr(GArray) cheaper = g_array_new(false, false, sizeof(guint));
    for (guint i = newest.booking ? plea->tenants->len : 0; i-- > 0;) {
        const struct contender *tenant = plea->tenants->pdata[i];
        if ((double)MAX(now - tenant->claim->job->allocation->start, 1) >= newest.loss)
            break;
        if (work_lost(tenant, now) < newest.loss)
            g_array_append_val(cheaper, i);
    }
    g_array_sort_with_data(cheaper, compare_losses, plea);
    struct selection cheapest = select_in_order(court, plea, cheaper);
    bool is_better = cheapest.booking && cheapest.loss < newest.loss;
    selection_clear(is_better ? &newest : &cheapest);
    return is_better ? cheapest : newest;
}
