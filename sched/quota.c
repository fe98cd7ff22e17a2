/* SPDX-License-Identifier: GPL-2.0-or-later */

#include "sched/quota.h"

#include <math.h>

#include "model/licence.h"

static double least_charge(const struct option *option, const struct quota_tree *tree)
{
    if (!option->placement || !option->nodes
        || !nodeset_overlaps(option->placement->nodes, tree->nodes))
        return 0;
    const struct shape_rules *rules = &option->placement->domains->shapes[0]->rules;
    bool whole = rules->keeps_nodes || rules->whole_nodes;
    switch (tree->resource.kind) {
    case QUOTA_PROCS:
        return (double)MAX(option->procs, whole ? option->nodes * tree->smallest : 0);
    case QUOTA_NODES:
        return whole ? (double)option->nodes : (double)option->procs / MAX(tree->largest, 1);
    case QUOTA_GENERIC:
        return (double)request_total(option->request, tree->resource.index);
    default:
        return option_licences(option, tree->resource.index);
    }
}

double quota_charge(const struct option *option, int index, const struct booking *booking)
{
    const struct site *site = option->claim->site;
    const struct quota_tree *tree = &site->charter->trees[index];
    if (tree->resource.index < 0)
        return 0;
    if (!booking)
        return least_charge(option, tree);
    double charge = 0;
    for (int i = 0; i < booking->n_nodes; i++) {
        if (!nodeset_has(tree->nodes, booking->nodes[i]))
            continue;
        if (tree->resource.kind == QUOTA_LICENCE)
            return option_licences(option, tree->resource.index);
        double capacity = machine_capacity(site->machine, booking->nodes[i])[LANE_PROCS],
               amount = booking_amounts(booking, i)[tree->resource.index];
        if (tree->resource.kind != QUOTA_GENERIC && amount > 0
            && (booking->whole_nodes || option->keeps_nodes))
            amount = capacity;
        charge += tree->resource.kind == QUOTA_NODES ? amount / MAX(capacity, 1) : amount;
    }
    /* Parts of nodes are rounded to a grain at which sums are exact, and so can be undone. */
    return rint(charge * 0x1p34) * 0x1p-34;
}

static double capacity_of(const struct quota_tree *tree, const struct situation *situation)
{
    const struct machine *machine = situation->site->machine;
    int index = tree->resource.index;
    if (index < 0)
        return 0;
    if (tree->resource.kind == QUOTA_LICENCE)
        return machine->licences[index]
               - g_array_index(situation->licence_states, struct licence_state, index).withheld;
    double capacity = 0;
    NODESET_FOREACH (tree->nodes, node)
        if (nodeset_has(situation->up, node))
            capacity += tree->resource.kind == QUOTA_NODES
                            ? 1
                            : machine_capacity(machine, node)[LANE_OF(index)];
    return capacity;
}

#define CHILDREN_FOREACH(groups, parent, child) \
    for (int child = (groups)[parent].first_child; (child) >= 0; \
         (child) = (groups)[child].next_sibling)

/* Counts are served first, and fractions from what they leave. Either is shrunk to fit. */
static void divide_guarantee(struct quota_figures *figures, const struct quota_group *groups,
                             int parent)
{
    double whole = figures[parent].guarantee, counts = 0, fractions = 0;
    CHILDREN_FOREACH(groups, parent, child)
    if (groups[child].quota)
        *(groups[child].quota->mark ? &fractions : &counts) += groups[child].quota->number;
    double rest = MAX(whole - counts, 0);
    CHILDREN_FOREACH(groups, parent, child)
    {
        const struct setting *quota = groups[child].quota;
        if (quota)
            figures[child].guarantee = quota->mark      ? rest * quota->number / MAX(fractions, 1)
                                       : counts > whole ? quota->number * whole / counts
                                                        : quota->number;
    }
    figures[groups[parent].leaf].guarantee = rest * MAX(1 - fractions, 0);
}

void quota_guarantee(struct quota_figures *figures, const struct situation *situation)
{
    const struct charter *charter = situation->site->charter;
    for (int tree = 0; tree < charter->n_trees; tree++)
        figures[charter->trees[tree].root].guarantee =
            capacity_of(&charter->trees[tree], situation);
    for (int group = 0; group < charter->n_groups; group++)
        if (charter->groups[group].first_child >= 0)
            divide_guarantee(figures, charter->groups, group);
}

void quota_count(struct quota_figures *figures, const struct situation *situation)
{
    memset(figures, 0, situation->site->charter->n_groups * sizeof *figures);
    quota_guarantee(figures, situation);
    for (int i = 0; i < situation->n_running; i++)
        quota_add(figures, situation->running[i].claim->options, nullptr, false, 1);
}

/* A suspended job is charged already for what it still holds. */
static double added_charge(const struct option *option, int tree, const struct booking *booking)
{
    if (!booking)
        return option->charges[tree];
    return quota_charge(option, tree, booking) - (option->placement ? 0 : option->charges[tree]);
}

void quota_add(struct quota_figures *figures, const struct option *option,
               const struct booking *booking, bool only_reserved, int sign)
{
    const struct charter *charter = option->claim->site->charter;
    for (int tree = 0; tree < charter->n_trees; tree++) {
        double charge = sign * added_charge(option, tree, booking),
               pinned = !only_reserved && option->affiliation->is_pinned[tree] ? charge : 0;
        for (int group = option->affiliation->groups[tree]; group >= 0 && charge != 0;
             group = charter->groups[group].parent) {
            *(only_reserved ? &figures[group].reserved : &figures[group].use) += charge;
            figures[group].pinned += pinned;
        }
    }
}

static bool may_stay_outside(const struct option *option, const struct quota_tree *tree)
{
    const struct nodeset *nodes = option->placement ? option->placement->nodes : nullptr;
    return nodes && tree->nodes != option->claim->site->all_nodes
           && nodeset_overlaps_except(nodes, nodes, tree->nodes);
}

int quota_refusal(const struct quota_figures *figures, struct quota_question question,
                  struct reason *reason)
{
    const struct option *option = question.option;
    const struct charter *charter = option->claim->site->charter;
    for (int tree = 0; tree < charter->n_trees; tree++) {
        bool varies = question.is_wary && charter->trees[tree].resource.kind != QUOTA_LICENCE;
        double need = added_charge(option, tree, question.booking)
                      * (varies ? charter->trees[tree].largest : 1);
        if (need <= 0 || (!question.booking && may_stay_outside(option, &charter->trees[tree])))
            continue;
        for (int index = option->affiliation->groups[tree]; index >= 0;
             index = charter->groups[index].parent) {
            const struct quota_group *group = &charter->groups[index];
            const struct quota_figures *its = &figures[index];
            double use = its->use + (question.counts_reserved ? its->reserved : 0),
                   most = its->guarantee + QUOTA_SLACK;
            bool is_capped = !group->takes_surplus && use + need > most;
            if (!is_capped
                && !(group->is_contested && option->affiliation->is_pinned[tree]
                     && its->pinned + need > most))
                continue;
            if (reason)
                *reason = (struct reason){is_capped ? REASON_QUOTA : REASON_MAY_NOT_BORROW,
                                          .name = group->name,
                                          .setting = group->quota,
                                          .have = is_capped ? use : its->pinned,
                                          .need = need,
                                          .limit = its->guarantee};
            return tree;
        }
    }
    return -1;
}

struct nodeset *quota_costly_nodes(const struct option *option, int index)
{
    const struct site *site = option->claim->site;
    const struct quota_tree *tree = &site->charter->trees[index];
    struct nodeset *costly = nodeset_copy(tree->nodes);
    if (may_stay_outside(option, tree))
        return costly;
    /* A whole node costs least where it is small, and a part of one where it is large. */
    NODESET_FOREACH (tree->nodes, node) {
        amount_t procs = machine_capacity(site->machine, node)[LANE_PROCS];
        nodeset_put(costly, node,
                    tree->resource.kind == QUOTA_NODES
                        ? procs < tree->largest
                        : (double)procs * (double)option->nodes > option->charges[index]
                              && procs > tree->smallest);
    }
    return costly;
}

/* Hands out `rest` to the children that want more, in proportion to their guarantees, or equally
 * to those that have none. Returns what is left. */
static double pour(struct quota_figures *figures, const struct quota_group *groups,
                   const double *demands, int parent, double rest, bool equally)
{
    for (bool has_filled = true; has_filled && rest > QUOTA_SLACK;) {
        double weights = 0, poured = 0;
        CHILDREN_FOREACH(groups, parent, child)
        if (figures[child].share < demands[child])
            weights += equally ? 1 : figures[child].guarantee;
        has_filled = false;
        CHILDREN_FOREACH(groups, parent, child)
        {
            double want = demands[child] - figures[child].share;
            if (want <= 0 || weights <= 0)
                continue;
            double part = rest * (equally ? 1 : figures[child].guarantee) / weights;
            has_filled |= part >= want;
            figures[child].share = part >= want ? demands[child] : figures[child].share + part;
            poured += MIN(part, want);
        }
        rest -= poured;
    }
    return rest;
}

static void find_shares(struct quota_figures *figures, const struct charter *charter)
{
    const struct quota_group *groups = charter->groups;
    g_autofree double *demands = g_new0(double, charter->n_groups);
    for (int i = charter->n_groups - 1; i >= 0; i--) {
        if (groups[i].first_child < 0)
            demands[i] = figures[i].use + figures[i].waiting;
        if (!groups[i].takes_surplus)
            demands[i] = MIN(demands[i], figures[i].guarantee);
        figures[i].share = MIN(demands[i], figures[i].guarantee);
        if (groups[i].parent < 0)
            continue;
        demands[groups[i].parent] += demands[i];
        figures[groups[i].parent].waiting += figures[i].waiting;
    }
    for (int i = 0; i < charter->n_groups; i++) {
        double rest = groups[i].first_child < 0 ? 0 : figures[i].share;
        CHILDREN_FOREACH(groups, i, child)
        rest -= figures[child].share;
        if (rest > QUOTA_SLACK)
            pour(figures, groups, demands, i, pour(figures, groups, demands, i, rest, false), true);
    }
}

static bool is_demand(const struct turn *turn, int n_trees)
{
    bool counts = false;
    for (int tree = 0; tree < n_trees; tree++)
        counts |= turn->option->charges[tree] > 0;
    return counts && (turn->standing != STANDING_BLOCKED || turn->is_at_quota);
}

/* A job across the edge of its share is later by the part of it that lies outside. */
enum { WITHIN_GUARANTEE, WITHIN_SHARE, ACROSS_EDGE, PAST_ANCESTOR, BEYOND_SHARE };

static double lateness(const struct option *option, const struct quota_figures *figures,
                       double *ahead)
{
    double worst = WITHIN_GUARANTEE;
    for (int tree = 0; tree < option->claim->site->charter->n_trees; tree++) {
        int leaf = option->affiliation->groups[tree];
        double need = option->charges[tree],
               after = figures[leaf].use + (ahead[leaf] += need) - QUOTA_SLACK;
        double outside = after - figures[leaf].share;
        if (need > 0 && after > figures[leaf].guarantee)
            worst = MAX(worst, outside <= 0                       ? WITHIN_SHARE
                               : outside < need - 2 * QUOTA_SLACK ? ACROSS_EDGE + outside / need
                                                                  : BEYOND_SHARE);
    }
    return worst;
}

static int compare_lateness(const void *first, const void *second)
{
    const struct turn *a = first, *b = second;
    double late = a->contender->dossier->lateness - b->contender->dossier->lateness;
    return a->tier != b->tier ? b->tier - a->tier : (late > QUOTA_SLACK) - (late < -QUOTA_SLACK);
}

/* Of the jobs across the edge of a share, those whose ancestors have room for them go first.
 * Returns whether it made any later. */
static bool settle_edges(const GArray *turns, const struct quota_figures *figures,
                         const struct charter *charter)
{
    g_autofree double *ahead = g_new0(double, charter->n_groups);
    bool has_changed = false;
    for (guint i = 0; i < turns->len; i++) {
        const struct turn *turn = &g_array_index(turns, struct turn, i);
        double *late = &turn->contender->dossier->lateness;
        for (int tree = 0; *late < BEYOND_SHARE && tree < charter->n_trees; tree++) {
            double need = turn->option->charges[tree];
            for (int group = charter->groups[turn->option->affiliation->groups[tree]].parent;
                 group >= 0 && need > 0; group = charter->groups[group].parent)
                if (figures[group].use + (ahead[group] += need) > figures[group].share + QUOTA_SLACK
                    && *late > WITHIN_SHARE && *late < PAST_ANCESTOR
                    && charter->groups[group].parent >= 0) {
                    *late = PAST_ANCESTOR;
                    has_changed = true;
                }
        }
    }
    return has_changed;
}

void quota_order_queue(struct quota_figures *figures, const struct situation *situation,
                       uint64_t serial)
{
    const struct charter *charter = situation->site->charter;
    g_autoptr(GArray) turns = g_array_new(false, false, sizeof(struct turn)),
                      places = g_array_new(false, false, sizeof(int));
    g_autoptr(GPtrArray) firsts = g_ptr_array_new();
    for (int i = 0; i < situation->n_turns; i++) {
        struct turn *turn = &situation->turns[i];
        if (!is_demand(turn, charter->n_trees))
            continue;
        g_array_append_val(turns, *turn);
        g_array_append_val(places, i);
        if (turn->contender->dossier->seen_in == serial)
            continue;
        turn->contender->dossier->seen_in = serial;
        g_ptr_array_add(firsts, turn);
        for (int tree = 0; tree < charter->n_trees; tree++)
            figures[turn->option->affiliation->groups[tree]].waiting += turn->option->charges[tree];
    }
    find_shares(figures, charter);
    g_autofree double *ahead = g_new0(double, charter->n_groups);
    POINTERS_FOREACH (firsts, const struct turn, turn)
        turn->contender->dossier->lateness = lateness(turn->option, figures, ahead);
    g_array_sort(turns, compare_lateness); /* stable, so priority decides the rest */
    if (settle_edges(turns, figures, charter))
        g_array_sort(turns, compare_lateness);
    for (guint i = 0; i < turns->len; i++)
        situation->turns[g_array_index(places, int, i)] = g_array_index(turns, struct turn, i);
}
