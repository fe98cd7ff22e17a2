/* SPDX-License-Identifier: GPL-2.0-or-later */

#include "sched/arrangement.h"

#include <stdlib.h>

static int node_limit(const struct want *want)
{
    return MIN(want->shape->rules.max_nodes, want->most_tasks);
}

struct candidate {
    int64_t merit;
    struct offer *offer;
};

static int compare_merits(const void *first, const void *second)
{
    const struct candidate *a = first, *b = second;
    return a->merit != b->merit ? (a->merit < b->merit) - (a->merit > b->merit)
                                : (a->offer > b->offer) - (a->offer < b->offer);
}

static int count_quorums(const struct shape *shape)
{
    int count = 0;
    while (shape->rules.quorums && shape->rules.quorums[count].count)
        count++;
    return count;
}

effort_t arrangement_effort(const struct shape *shape, int count)
{
    return (effort_t)count * (2 + count_quorums(shape));
}

/* What the quorum adds to the worth of a node for those before it. */
static int pull_of(const struct quorum *quorum, const struct offer *offer)
{
    return (quorum->is_apart ? -1 : 1) * nodeset_has(quorum->nodes, offer->node);
}

/* Larger offers first, but not those that a later quorum may need. `pulls` has, for each offer, the
 * sum over this quorum and those after it. */
static bool pin_quorum(const struct quorum *quorum, struct offer *offers, int count, int *pulls,
                       struct candidate *candidates)
{
    int missing = quorum->count, found = 0;
    for (int i = 0; i < count; i++) {
        struct offer *offer = &offers[i];
        if (!nodeset_has(quorum->nodes, offer->node))
            continue;
        pulls[i] -= pull_of(quorum, offer);
        missing -= offer->pinned && !quorum->is_apart;
        if (!offer->pinned)
            candidates[found++] = (struct candidate){offer->tasks + pulls[i] * ((int64_t)1 << 32)
                                                         + ((int64_t)offer->required << 48),
                                                     offer};
    }
    if (found < missing)
        return false;
    if (missing > 0)
        qsort(candidates, found, sizeof *candidates, compare_merits);
    for (int i = 0; i < missing; i++)
        candidates[i].offer->pinned = true;
    return true;
}

static bool pin_quorums(const struct quorum *quorums, struct offer *offers, int count)
{
    g_autofree int *pulls = g_new0(int, (guint)count);
    g_autofree struct candidate *candidates = g_new(struct candidate, (guint)count);
    for (const struct quorum *quorum = quorums; quorum->count; quorum++)
        for (int i = 0; i < count; i++)
            pulls[i] += pull_of(quorum, &offers[i]);
    for (const struct quorum *quorum = quorums; quorum->count; quorum++)
        if (!pin_quorum(quorum, offers, count, pulls, candidates))
            return false;
    return true;
}

static bool suffice(const struct want *want, struct offer *offers, int count)
{
    for (int i = 0; i < count; i++)
        offers[i].pinned = false;
    if (want->shape->rules.quorums && !pin_quorums(want->shape->rules.quorums, offers, count))
        return false;
    int fixed = 0;
    for (int i = 0; i < count; i++)
        fixed += offers[i].pinned || offers[i].required;
    return fixed <= node_limit(want) && offers_capacity(want->shape, offers, count) >= want->tasks;
}

/* Offers of neighbouring nodes, which slide along the sorted array. */
struct row {
    const struct want *want;
    const struct offer *offers;
    int count, first, end;
    int64_t tasks;
    int required, unmet; /* nodes, and quorums */
    int *members; /* by quorum */
};

static void count_in_row(struct row *row, const struct offer *offer, int sign)
{
    row->tasks += (int64_t)sign * offer->tasks;
    row->required += sign * offer->required;
    const struct quorum *quorums = row->want->shape->rules.quorums;
    for (int i = 0; quorums && quorums[i].count; i++) {
        row->unmet -= row->members[i] < quorums[i].count;
        row->members[i] += sign * nodeset_has(quorums[i].nodes, offer->node);
        row->unmet += row->members[i] < quorums[i].count;
    }
}

static bool lengthen(struct row *row)
{
    int length = row->end - row->first;
    if (row->end == row->count || length == node_limit(row->want)
        || row->offers[row->end].node != row->offers[row->first].node + length)
        return false;
    count_in_row(row, &row->offers[row->end++], 1);
    return true;
}

static bool is_long_enough(const struct row *row)
{
    const struct shape *shape = row->want->shape;
    return row->tasks >= row->want->tasks && row->required == shape->n_required && !row->unmet
           && row->end - row->first >= shape->rules.min_nodes;
}

/* The first row that is enough. Only quorums that keep apart can make one fail that has the counts,
 * and it may read this many offers in such rows. */
static bool find_row(struct row *row, struct offer *offers)
{
    enum { LEAST_READING = 10000 };
    for (int reading = LEAST_READING + row->count; row->first < row->count && reading > 0;) {
        if (is_long_enough(row)) {
            if (suffice(row->want, offers + row->first, row->end - row->first))
                return true;
            reading -= row->end - row->first;
        }
        if (!lengthen(row))
            count_in_row(row, &offers[row->first++], -1);
    }
    return false;
}

static int arrange_in_a_row(const struct want *want, struct offer *offers, int count)
{
    offers_sort_by_node(offers, count);
    int n_quorums = count_quorums(want->shape);
    g_autofree int *members = g_new0(int, n_quorums);
    struct row row = {want, offers, count, .unmet = n_quorums, .members = members};
    if (!find_row(&row, offers))
        return 0;
    while (row.tasks < want->most_tasks && lengthen(&row))
        continue;
    for (int i = 0; i < row.end - row.first; i++) {
        struct offer held = offers[i];
        offers[i] = offers[row.first + i];
        offers[row.first + i] = held;
        offers[i].pinned = true;
    }
    return row.end - row.first;
}

struct leaf {
    int first, count; /* of its offers, once they are in order of leaf */
    int64_t tasks;
    bool is_required;
};

static int compare_leaf_sizes(const void *first, const void *second)
{
    const struct leaf *a = first, *b = second;
    return a->is_required != b->is_required ? b->is_required - a->is_required
                                            : (a->tasks < b->tasks) - (a->tasks > b->tasks);
}

static GArray *group_by_leaf(const struct machine *machine, struct offer *offers, int count)
{
    offers_sort_by_node(offers, count);
    offers_sort_by_key(offers, count, machine->leaves);
    GArray *leaves = g_array_new(false, false, sizeof(struct leaf));
    for (int i = 0; i < count; i++) {
        if (i == 0 || machine->leaves[offers[i].node] != machine->leaves[offers[i - 1].node])
            g_array_append_vals(leaves, &(struct leaf){i}, 1);
        struct leaf *leaf = &g_array_index(leaves, struct leaf, leaves->len - 1);
        leaf->count++;
        leaf->tasks += offers[i].tasks;
        leaf->is_required |= offers[i].required;
    }
    g_array_sort(leaves, compare_leaf_sizes);
    return leaves;
}

/* The smallest leaf that is enough alone; or else the largest ones, as many as it may have. */
static int arrange_under_few_leaves(const struct want *want, const struct machine *machine,
                                    struct offer *offers, int count)
{
    g_autoptr(GArray) leaves = group_by_leaf(machine, offers, count);
    for (guint i = leaves->len; i-- > 0;) {
        struct leaf *leaf = &g_array_index(leaves, struct leaf, i);
        if (leaf->tasks < want->most_tasks || !suffice(want, offers + leaf->first, leaf->count))
            continue;
        struct leaf alone = *leaf;
        g_array_prepend_val(g_array_remove_index(leaves, i), alone);
        break;
    }
    g_autofree struct offer *grouped = g_memdup2(offers, count * sizeof *offers);
    int placed = 0, usable = 0, most = MIN(want->shape->rules.max_leaves, (int)leaves->len);
    int64_t tasks = 0;
    bool is_enough = false;
    for (int i = 0; i < (int)leaves->len; i++) {
        const struct leaf *leaf = &g_array_index(leaves, struct leaf, i);
        memcpy(offers + placed, grouped + leaf->first, leaf->count * sizeof *offers);
        placed += leaf->count;
        tasks += leaf->tasks;
        /* A test reads every offer so far, so after a failure the next waits for twice as many. */
        bool is_due = tasks >= want->tasks && want->most_tasks == want->tasks
                      && placed >= MAX(2 * usable, want->shape->rules.min_nodes);
        if (i >= most || is_enough || (!is_due && i < most - 1))
            continue;
        usable = placed;
        is_enough = suffice(want, offers, usable);
    }
    return is_enough ? usable : 0;
}

int offers_arrange(const struct want *want, const struct machine *machine, struct offer *offers,
                   int count)
{
    const struct shape_rules *rules = &want->shape->rules;
    if (rules->contiguous)
        return arrange_in_a_row(want, offers, count);
    if (rules->max_leaves && count)
        return arrange_under_few_leaves(want, machine, offers, count);
    return suffice(want, offers, count) ? count : 0;
}

static int compare_grades(const struct offer *a, const struct offer *b, const void *cluster)
{
    const struct node *nodes = ((const struct cluster *)cluster)->nodes;
    uint32_t a_weight = nodes[a->node].weight, b_weight = nodes[b->node].weight;
    if (a->required != b->required)
        return b->required - a->required;
    return a->affinity != b->affinity ? b->affinity - a->affinity
                                      : (a_weight > b_weight) - (a_weight < b_weight);
}

struct room {
    int64_t tasks;
    int nodes, required;
};

void offers_prefer_near(const struct want *want, const struct cluster *cluster,
                        struct offer *offers, int count)
{
    /* Nearness decides only among the offers that are as good as those that the job needs. */
    struct quantity needed = {want->most_tasks, want->shape->rules.min_nodes};
    int good = offers_bring_best(offers, count, needed, compare_grades, cluster), best = -1,
        level = 0;
    g_autofree struct room *rooms = g_new0(struct room, cluster->n_switches);
    for (; level < cluster->n_levels && best < 0; level++) {
        for (const struct offer *offer = offers; offer < offers + good; offer++) {
            struct room *room = &rooms[cluster->nodes[offer->node].switches[level]];
            *room = (struct room){room->tasks + offer->tasks, room->nodes + 1,
                                  room->required + offer->required};
        }
        for (const struct offer *offer = offers; offer < offers + good; offer++) {
            int index = cluster->nodes[offer->node].switches[level];
            const struct room *room = &rooms[index];
            if (room->tasks >= want->most_tasks && room->nodes >= want->shape->rules.min_nodes
                && room->required == want->shape->n_required
                && (best < 0 || room->tasks < rooms[best].tasks
                    || (room->tasks == rooms[best].tasks && index < best)))
                best = index;
        }
    }
    /* Under that switch, whole leaves are taken, the largest first. */
    for (struct offer *offer = offers; offer < offers + count; offer++) {
        const int *switches = cluster->nodes[offer->node].switches;
        bool is_under = offer < offers + good && (best < 0 || switches[level - 1] == best);
        offer->score =
            is_under ? (double)((rooms[switches[0]].tasks + 1) * cluster->n_switches - switches[0])
                           + offer->tasks / (offer->tasks + 1.0)
                     : -(double)cluster->nodes[offer->node].weight;
    }
}
