/* SPDX-License-Identifier: GPL-2.0-or-later */

#include "sched/allocation.h"

#include <stdlib.h>

#include "sched/arrangement.h"
#include "sched/board.h"

/* Tiers of affinity. Nodes that already count towards a MAXNODE come before them all. */
enum {
    TIER_ASLEEP = -3,
    TIER_NEGATIVE = -1,
    TIER_NONE,
    TIER_NEUTRAL,
    TIER_POSITIVE,
    TIER_HELD = 4
};
/* A node's RANK for a job counts for more than any of those. */
enum { TIER_RANK = 32, MAX_RANK = 1 << 24 };

static int affinity_of(const struct attempt *attempt, int node, tick_t start)
{
    const struct site *site = attempt->board->site;
    const GArray *posts = site->posts[node];
    seconds_t begins = attempt->board->timeline->origin + start;
    int tier = TIER_NONE;
    for (guint i = 0; posts && i < posts->len; i++) {
        int fence = g_array_index(posts, struct fence_post, i).fence;
        const struct reservation *reservation = site->fences[fence].reservation;
        const struct grant *grant = &attempt->option->access->grants[fence];
        if (grant->overlap < TICK_NEVER || reservation->end <= begins
            || reservation->start >= begins + attempt->option->duration)
            continue;
        if (grant->affinity < 0)
            return TIER_NEGATIVE;
        tier = MAX(tier, grant->affinity ? TIER_POSITIVE : TIER_NEUTRAL);
    }
    return tier;
}

static double speed_of(const struct board *board, int node)
{
    const struct laid_node *laid = &board->site->layout->nodes[node];
    return laid->speed * MAX(laid->proc_speed, 1);
}

static double term_value(const struct board *board, enum node_term term, const struct offer *offer)
{
    const struct node *node = &board->site->cluster->nodes[offer->node];
    const struct laid_node *laid = &board->site->layout->nodes[offer->node];
    const int32_t *free = board->timeline->rows[offer->node].steps;
    const GArray *occupants = board->occupants[offer->node];
    int jobs = 0;
    for (guint i = 0; term == TERM_JOBS && i < occupants->len; i++)
        jobs += g_array_index(occupants, struct occupant, i).from == 0;
    const double values[] = {
        [TERM_CONSTANT] = 1,
        [TERM_FREE_PROCS] = free[LANE_PROCS],
        [TERM_FREE_MEMORY] = free[LANE_MEMORY],
        [TERM_PROCS] = laid->capacity[RESOURCE_PROCS],
        [TERM_MEMORY] = laid->capacity[RESOURCE_MEMORY],
        [TERM_DISK] = settings_number(laid->settings, KEY_NODE_DISK, (double)node->disk),
        [TERM_SWAP] = settings_number(laid->settings, KEY_NODE_SWAP, (double)node->swap),
        [TERM_JOBS] = jobs,
        [TERM_LOAD] = board->loads[offer->node],
        [TERM_PRIORITY] = settings_number(laid->settings, KEY_PRIORITY, 0),
        [TERM_AFFINITY] = offer->affinity,
        [TERM_SPEED] = laid->speed,
        [TERM_USAGE] = 100 - 100.0 * free[LANE_PROCS] / laid->capacity[RESOURCE_PROCS],
        [TERM_UNKNOWN] = 0};
    return values[term];
}

static double formula_score(const struct board *board, const struct offer *offer)
{
    const struct setting *formula =
        settings_find(board->site->layout->nodes[offer->node].settings, KEY_NODE_FORMULA);
    double score = formula ? 0 : term_value(board, TERM_PRIORITY, offer);
    for (guint i = 0; formula && i < formula->items->len; i++) {
        const struct item *item = &g_array_index(formula->items, struct item, i);
        score += item->number * term_value(board, item->term, offer);
    }
    return score;
}

/* The lightest node; then the fullest that takes all the tasks, or else the one that takes most. */
static double packing_score(const struct board *board, const struct want *want,
                            const struct offer *offer)
{
    enum { RANGE = 1 << 19 };
    int free = MIN(board->timeline->rows[offer->node].steps[LANE_PROCS], RANGE - 1);
    bool splits = want->shape->rules.max_tasks_per_node > 1 && offer->tasks < want->tasks;
    return -2.0 * RANGE * board->site->cluster->nodes[offer->node].weight
           - (splits ? 2 * RANGE - MIN(offer->tasks, RANGE) : free);
}

static double score_of(const struct attempt *attempt, const struct want *want,
                       const struct offer *offer)
{
    const struct board *board = attempt->board;
    const int32_t *capacity = machine_capacity(board->site->machine, offer->node);
    switch (attempt->domain->rules->allocation) {
    case ALLOCATE_PACKED:
        return packing_score(board, want, offer);
    case ALLOCATE_MIN_RESOURCE:
        return -capacity[LANE_MEMORY];
    case ALLOCATE_LEAST_LOADED:
        return MIN(board->timeline->rows[offer->node].steps[LANE_PROCS],
                   capacity[LANE_PROCS] - board->loads[offer->node]);
    case ALLOCATE_BY_FORMULA:
        return formula_score(board, offer);
    case ALLOCATE_FASTEST:
    case ALLOCATE_BALANCED:
        return speed_of(board, offer->node);
    case ALLOCATE_CONTIGUOUS:
        return -offer->node;
    default:
        return 0;
    }
}

static int compare_scores(const void *first, const void *second)
{
    const struct offer *a = first, *b = second;
    return a->score != b->score ? (a->score < b->score) - (a->score > b->score) : a->node - b->node;
}

/* Of the runs of offers that are enough, prefers the one whose scores lie closest together. */
static void prefer_closest_run(const struct want *want, struct offer *offers, int count)
{
    qsort(offers, count, sizeof *offers, compare_scores);
    int best_first = 0, best_end = 0;
    double best_spread = G_MAXDOUBLE;
    int64_t tasks = 0;
    for (int first = 0, end = 0; first < count; tasks -= offers[first++].tasks) {
        while (end < count && (tasks < want->tasks || end - first < want->shape->rules.min_nodes))
            tasks += offers[end++].tasks;
        if (tasks < want->tasks || end - first < want->shape->rules.min_nodes
            || offers[first].score - offers[end - 1].score >= best_spread)
            continue;
        best_spread = offers[first].score - offers[end - 1].score;
        best_first = first;
        best_end = end;
    }
    for (int i = 0; i < count; i++)
        offers[i].score = i >= best_first && i < best_end;
}

void allocation_rank(void *context, const struct want *want, struct offer *offers, int count,
                     tick_t start)
{
    const struct attempt *attempt = context;
    enum node_allocation policy = attempt->domain->rules->allocation;
    bool is_now = start == attempt->board->now;
    const struct affiliation *affiliation = attempt->option->affiliation;
    for (struct offer *offer = offers; offer < offers + count; offer++) {
        offer->affinity = affinity_of(attempt, offer->node, start);
        if (affiliation && affiliation->has_rank)
            offer->affinity +=
                TIER_RANK
                * (int)MIN(
                    affiliation->ranks[attempt->board->site->charter->ranking_of[offer->node]],
                    MAX_RANK);
        if (policy == ALLOCATE_LAST || policy == ALLOCATE_MIN_RESOURCE)
            offer->order = -offer->node;
        if (is_now)
            offer->score = score_of(attempt, want, offer);
        if (attempt->preferred && nodeset_has(attempt->preferred, offer->node))
            offer->affinity += TIER_HELD;
        if (nodeset_has(attempt->board->asleep, offer->node))
            offer->affinity += TIER_ASLEEP;
    }
    const struct cluster *cluster = attempt->board->site->cluster;
    if (cluster->n_levels && policy == ALLOCATE_PACKED
        && (want->most_tasks > want->shape->most_tasks_on_a_node
            || want->shape->rules.min_nodes > 1))
        offers_prefer_near(want, cluster, offers, count);
    if (is_now && (policy == ALLOCATE_BALANCED || policy == ALLOCATE_CONTIGUOUS))
        prefer_closest_run(want, offers, count);
}
