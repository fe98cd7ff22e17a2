/* SPDX-License-Identifier: GPL-2.0-or-later */

#include "sched/cover.h"

struct newcomer {
    int leaf;
    double charge;
};

struct cover {
    const struct charter *charter;
    const struct quota_figures *figures;
    const GPtrArray *tenants;
    GArray *newcomers;
    double *room; /* by group: what is left of its guarantee */
    int **coverers; /* by tree, then tenant: a group, or -1; null until asked for */
};

struct cover *cover_create(const struct charter *charter, const struct quota_figures *figures,
                           const GPtrArray *tenants)
{
    struct cover *cover = g_new(struct cover, 1);
    *cover = (struct cover){charter,
                            figures,
                            tenants,
                            g_array_new(false, false, sizeof(struct newcomer)),
                            g_new(double, charter->n_groups),
                            g_new0(int *, charter->n_trees)};
    return cover;
}

static void forget(struct cover *cover)
{
    for (int tree = 0; tree < cover->charter->n_trees; tree++)
        g_clear_pointer(&cover->coverers[tree], g_free);
}

void cover_destroy(struct cover *cover)
{
    forget(cover);
    g_array_unref(cover->newcomers);
    g_free(cover->coverers);
    g_free(cover->room);
    g_free(cover);
}

struct applicant {
    int group; /* the lowest that has yet to be asked */
    int tenant; /* -1 for a newcomer */
    double charge;
};

/* Those that cannot be evicted come first, so that it is the others who borrow. */
static GArray *list_applicants(const struct cover *cover, int tree)
{
    GArray *all = g_array_sized_new(false, false, sizeof(struct applicant), cover->tenants->len);
    g_autoptr(GArray) pinned = g_array_new(false, false, sizeof(struct applicant));
    struct applicant *next = (struct applicant *)g_array_set_size(all, cover->tenants->len)->data;
    for (guint i = 0; i < cover->tenants->len; i++) {
        const struct contender *tenant = cover->tenants->pdata[i];
        const struct option *option = tenant->claim->options;
        struct applicant applicant = {option->affiliation->groups[tree], (int)i,
                                      option->charges[tree]};
        cover->coverers[tree][i] = -1;
        if (applicant.charge <= 0 || tenant->dossier->past.doom)
            continue;
        if (option->affiliation->is_pinned[tree] && !tenant->dossier->past.could_requeue)
            g_array_append_val(pinned, applicant);
        else
            *next++ = applicant;
    }
    g_array_set_size(all, next - (struct applicant *)all->data);
    g_array_prepend_vals(all, pinned->data, pinned->len);
    for (guint i = 0; i < cover->newcomers->len; i++) {
        const struct newcomer *newcomer = &g_array_index(cover->newcomers, struct newcomer, i);
        if (cover->charter->groups[newcomer->leaf].tree == tree)
            g_array_append_vals(all, &(struct applicant){newcomer->leaf, -1, newcomer->charge}, 1);
    }
    return all;
}

static void take_room(struct cover *cover, int group, double charge)
{
    for (; group >= 0; group = cover->charter->groups[group].parent)
        cover->room[group] -= charge;
}

/* From the deepest groups up, each covers the jobs that still fit in its guarantee, oldest first.
 */
static void find_coverers(struct cover *cover, int tree)
{
    const struct quota_group *groups = cover->charter->groups;
    if (cover->coverers[tree])
        return;
    cover->coverers[tree] = g_new(int, cover->tenants->len + 1);
    int deepest = 0;
    for (int i = 0; i < cover->charter->n_groups; i++) {
        if (groups[i].tree == tree)
            cover->room[i] = cover->figures[i].guarantee + QUOTA_SLACK;
        deepest = MAX(deepest, groups[i].depth);
    }
    g_autoptr(GArray) list = list_applicants(cover, tree);
    struct applicant *applicants = (struct applicant *)list->data;
    for (guint count = list->len, left; count > 0; count = left, deepest--) {
        left = 0;
        for (guint i = 0; i < count; i++) {
            struct applicant applicant = applicants[i];
            bool is_asked = groups[applicant.group].depth == deepest;
            if (is_asked && (!deepest || applicant.charge <= cover->room[applicant.group])) {
                take_room(cover, applicant.group, applicant.charge);
                if (applicant.tenant >= 0)
                    cover->coverers[tree][applicant.tenant] = applicant.group;
                continue;
            }
            applicant.group = is_asked ? groups[applicant.group].parent : applicant.group;
            applicants[left++] = applicant;
        }
    }
}

static int first_with_room(const struct cover *cover, int group, double charge)
{
    const struct quota_group *groups = cover->charter->groups;
    while (groups[group].parent >= 0 && charge > cover->room[group])
        group = groups[group].parent;
    return group;
}

void cover_admit(struct cover *cover, const struct option *option, const struct booking *booking,
                 bool has_victims)
{
    if (has_victims)
        forget(cover);
    for (int tree = 0; tree < cover->charter->n_trees; tree++) {
        struct newcomer newcomer = {option->affiliation->groups[tree],
                                    quota_charge(option, tree, booking)};
        if (newcomer.charge <= 0)
            continue;
        g_array_append_val(cover->newcomers, newcomer);
        if (cover->coverers[tree])
            take_room(cover, first_with_room(cover, newcomer.leaf, newcomer.charge),
                      newcomer.charge);
    }
}

int cover_reclaimer(struct cover *cover, const struct option *option, int tree, double charge)
{
    const struct quota_group *groups = cover->charter->groups;
    if (charge <= 0 || !cover->charter->trees[tree].reclaims)
        return -1;
    find_coverers(cover, tree);
    int leaf = option->affiliation->groups[tree], coverer = first_with_room(cover, leaf, charge);
    for (int below = leaf; below != coverer; below = groups[below].parent)
        if (!groups[below].takes_surplus)
            return -1;
    return groups[coverer].reclaims ? coverer : -1;
}

bool cover_is_above(struct cover *cover, guint tenant, int group)
{
    const struct quota_group *groups = cover->charter->groups;
    find_coverers(cover, groups[group].tree);
    int coverer = cover->coverers[groups[group].tree][tenant];
    while ((group = groups[group].parent) >= 0)
        if (group == coverer)
            return true;
    return false;
}
