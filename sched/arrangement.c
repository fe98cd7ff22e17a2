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

/* Larger offers first, but not those that a later quorum may need. */
static void pin_best(const struct quorum *quorum, int wanted, struct offer *offers, int count)
{
    g_autofree struct candidate *candidates = g_new(struct candidate, count);
    int found = 0;
    for (struct offer *offer = offers; offer < offers + count; offer++) {
        if (offer->pinned || !nodeset_has(quorum->nodes, offer->node))
            continue;
        int64_t merit = offer->tasks + ((int64_t)offer->required << 48);
        for (const struct quorum *later = quorum + 1; later->count; later++)
            merit += (later->is_apart ? -1 : 1) * ((int64_t)1 << 32)
                     * nodeset_has(later->nodes, offer->node);
        candidates[found++] = (struct candidate){merit, offer};
    }
    qsort(candidates, found, sizeof *candidates, compare_merits);
    for (int i = 0; i < MIN(wanted, found); i++)
        candidates[i].offer->pinned = true;
}

static bool pin_quorum(const struct quorum *quorum, struct offer *offers, int count)
{
    int missing = quorum->count, candidates = 0;
    for (const struct offer *offer = offers; offer < offers + count; offer++) {
        bool is_member = nodeset_has(quorum->nodes, offer->node);
        missing -= is_member && offer->pinned && !quorum->is_apart;
        candidates += is_member && !offer->pinned;
    }
    if (candidates < missing)
        return false;
    if (missing > 0)
        pin_best(quorum, missing, offers, count);
    return true;
}

static bool suffice(const struct want *want, struct offer *offers, int count)
{
    for (int i = 0; i < count; i++)
        offers[i].pinned = false;
    for (const struct quorum *quorum = want->shape->rules.quorums; quorum && quorum->count;
         quorum++)
        if (!pin_quorum(quorum, offers, count))
            return false;
    int fixed = 0;
    for (int i = 0; i < count; i++)
        fixed += offers[i].pinned || offers[i].required;
    return fixed <= node_limit(want) && offers_capacity(want->shape, offers, count) >= want->tasks;
}

/* The end of the shortest row from `first` that is enough, grown if the job grows; or 0. */
static int end_of_row(const struct want *want, struct offer *offers, int first, int count)
{
    const struct shape *shape = want->shape;
    int64_t tasks = 0;
    int found = 0, required = 0;
    for (int end = first; end < count && end - first < node_limit(want)
                          && offers[end].node == offers[first].node + end - first;) {
        tasks += offers[end].tasks;
        required += offers[end++].required;
        if (tasks < want->tasks || required < shape->n_required
            || !suffice(want, offers + first, end - first))
            continue;
        found = end;
        if (tasks >= want->most_tasks)
            break;
    }
    return found;
}

static int arrange_in_a_row(const struct want *want, struct offer *offers, int count)
{
    offers_sort_by_node(offers, count);
    for (int first = 0; first < count; first++) {
        int end = end_of_row(want, offers, first, count);
        if (!end)
            continue;
        for (int i = 0; i < end - first; i++) {
            struct offer held = offers[i];
            offers[i] = offers[first + i];
            offers[first + i] = held;
            offers[i].pinned = true;
        }
        return end - first;
    }
    return 0;
}

struct leaf {
    int first, count; /* of its offers, once they are in order of leaf */
    int64_t tasks;
    bool is_required;
};

static int compare_leaves_of(const void *first, const void *second, void *machine)
{
    const int *leaves = ((const struct machine *)machine)->leaves;
    const struct offer *a = first, *b = second;
    return leaves[a->node] != leaves[b->node] ? leaves[a->node] - leaves[b->node]
                                              : a->node - b->node;
}

static int compare_leaf_sizes(const void *first, const void *second)
{
    const struct leaf *a = first, *b = second;
    return a->is_required != b->is_required ? b->is_required - a->is_required
                                            : (a->tasks < b->tasks) - (a->tasks > b->tasks);
}

static GArray *group_by_leaf(const struct machine *machine, struct offer *offers, int count)
{
    qsort_r(offers, count, sizeof *offers, compare_leaves_of, (void *)machine);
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
    int placed = 0, usable = 0;
    bool is_enough = false;
    for (guint i = 0; i < leaves->len; i++) {
        const struct leaf *leaf = &g_array_index(leaves, struct leaf, i);
        memcpy(offers + placed, grouped + leaf->first, leaf->count * sizeof *offers);
        placed += leaf->count;
        if ((int)i >= want->shape->rules.max_leaves
            || (is_enough && want->most_tasks == want->tasks))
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

static int compare_grades(const void *first, const void *second, void *cluster)
{
    const struct node *nodes = ((const struct cluster *)cluster)->nodes;
    const struct offer *a = first, *b = second;
    uint32_t a_weight = nodes[a->node].weight, b_weight = nodes[b->node].weight;
    if (a->required != b->required)
        return b->required - a->required;
    return a->affinity != b->affinity ? b->affinity - a->affinity
                                      : (a_weight > b_weight) - (a_weight < b_weight);
}

/* Nearness decides only among the offers that are as good as those that the job needs. */
static int count_good_offers(const struct want *want, const struct cluster *cluster,
                             struct offer *offers, int count)
{
    qsort_r(offers, count, sizeof *offers, compare_grades, (void *)cluster);
    int good = 0;
    for (int64_t tasks = 0;
         good < count
         && (tasks < want->most_tasks || good < want->shape->rules.min_nodes
             || !compare_grades(&offers[good - 1], &offers[good], (void *)cluster));)
        tasks += offers[good++].tasks;
    return good;
}

struct room {
    int64_t tasks;
    int nodes, required;
};

void offers_prefer_near(const struct want *want, const struct cluster *cluster,
                        struct offer *offers, int count)
{
    int good = count_good_offers(want, cluster, offers, count), best = -1, level = 0;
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
