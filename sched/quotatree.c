/* SPDX-License-Identifier: GPL-2.0-or-later */

/* QUOTACFG lines as trees. */
#include "sched/charter.h"

struct nursery {
    struct site *site;
    GArray *trees, *groups;
    GArray *last_children; /* by group */
    GHashTable *indexes; /* a record to its group */
    GHashTable *inherited; /* a record to its settings, with those of its ancestors */
};

#define GROUP(nursery, index) (&g_array_index((nursery)->groups, struct quota_group, index))

static int add_group(struct nursery *nursery, struct quota_group group)
{
    int index = group.leaf = (int)nursery->groups->len;
    group.first_child = group.next_sibling = -1;
    if (group.parent >= 0) {
        struct quota_group *parent = GROUP(nursery, group.parent);
        int *last = &g_array_index(nursery->last_children, int, group.parent);
        group.tree = parent->tree;
        group.depth = parent->depth + 1;
        *(parent->first_child < 0 ? &parent->first_child : &GROUP(nursery, *last)->next_sibling) =
            index;
        parent->leaf = *last = index;
    }
    g_array_append_val(nursery->groups, group);
    g_array_append_val(nursery->last_children, index);
    return index;
}

static int root_for(struct nursery *nursery, const GPtrArray *settings)
{
    struct site *site = nursery->site;
    const struct setting *resource = settings_find(settings, KEY_RESOURCE);
    struct quota_tree tree = {resource_named_by(site, settings),
                              resource ? resource->text : "procs", nodes_named_by(site, settings),
                              AMOUNT_MAX};
    for (guint i = 0; i < nursery->trees->len; i++) {
        const struct quota_tree *known = &g_array_index(nursery->trees, struct quota_tree, i);
        if (known->nodes == tree.nodes && known->resource.kind == tree.resource.kind
            && known->resource.index == tree.resource.index)
            return known->root;
    }
    NODESET_FOREACH (tree.nodes, node) {
        amount_t procs = machine_capacity(site->machine, node)[LANE_PROCS];
        tree.smallest = MIN(tree.smallest, procs);
        tree.largest = MAX(tree.largest, procs);
    }
    tree.root = add_group(nursery, (struct quota_group){.tree = (int)nursery->trees->len,
                                                        .parent = -1,
                                                        .takes_surplus = true});
    g_array_append_val(nursery->trees, tree);
    return tree.root;
}

static int plant(struct nursery *nursery, const struct record *record)
{
    const struct policy *policy = nursery->site->policy;
    void *known;
    if (g_hash_table_lookup_extended(nursery->indexes, record, nullptr, &known))
        return GPOINTER_TO_INT(known);
    const struct record *above = quota_parent(policy, record);
    int parent = above ? plant(nursery, above) : root_for(nursery, record->settings);
    GPtrArray *settings =
        above ? g_ptr_array_copy(g_hash_table_lookup(nursery->inherited, above), nullptr, nullptr)
              : g_ptr_array_new();
    POINTERS_FOREACH (record->settings, const struct setting, setting)
        settings_put(settings, setting);
    g_hash_table_insert(nursery->inherited, (void *)record, settings);
    int index = add_group(
        nursery,
        (struct quota_group){
            record->name, .parent = parent, .quota = settings_find(record->settings, KEY_QUOTA),
            .jobs = settings_find(record->settings, KEY_QUOTA_JOBS), .source = record->source,
            .takes_surplus = settings_number(record->settings, KEY_SURPLUS, 0),
            .reclaims = settings_number(settings, KEY_RECLAIM, 0),
            .terms = terms_from(policy, settings, g_strdup_printf("QUOTACFG[%s]", record->name),
                                record->source)});
    g_hash_table_insert(nursery->indexes, (void *)record, GINT_TO_POINTER(index));
    return index;
}

/* The jobs of an inner group itself act as one more child, which always takes surplus. */
static void add_own_leaves(struct nursery *nursery)
{
    for (int i = 0, count = (int)nursery->groups->len; i < count; i++) {
        const struct quota_group *group = GROUP(nursery, i);
        if (group->first_child < 0)
            continue;
        struct quota_group own = {.parent = i,
                                  .source = group->source,
                                  .takes_surplus = true,
                                  .reclaims = group->reclaims,
                                  .terms = group->terms};
        own.terms.name = g_strdup(own.terms.name);
        add_group(nursery, own);
    }
}

static void find_reclaimers(struct charter *charter)
{
    g_autofree int *reclaimers = g_new0(int, charter->n_groups + 1); /* in each subtree */
    for (int i = charter->n_groups - 1; i >= 0; i--) {
        const struct quota_group *group = &charter->groups[i];
        reclaimers[i] += group->reclaims;
        if (group->parent >= 0)
            reclaimers[group->parent] += reclaimers[i];
    }
    for (int i = 0; i < charter->n_groups; i++) {
        struct quota_group *group = &charter->groups[i];
        group->is_contested =
            group->parent >= 0
            && reclaimers[group->parent] - charter->groups[group->parent].reclaims > reclaimers[i];
    }
    for (int tree = charter->n_trees - 1; tree >= 0; tree--) {
        charter->trees[tree].reclaims = reclaimers[charter->trees[tree].root] > 0;
        charter->free_tree = charter->trees[tree].reclaims ? tree : charter->free_tree;
        charter->evicts |= charter->trees[tree].reclaims;
    }
}

void charter_plant_trees(struct charter *charter, struct site *site)
{
    g_autoptr(GArray) last_children = g_array_new(false, false, sizeof(int));
    g_autoptr(GHashTable) indexes = g_hash_table_new(nullptr, nullptr),
                          inherited = g_hash_table_new_full(nullptr, nullptr, nullptr,
                                                            (GDestroyNotify)g_ptr_array_unref);
    struct nursery nursery = {site,
                              g_array_new(false, false, sizeof(struct quota_tree)),
                              g_array_new(false, false, sizeof(struct quota_group)),
                              last_children,
                              indexes,
                              inherited};
    POINTERS_FOREACH (site->policy->records[SCOPE_QUOTA], const struct record, record)
        plant(&nursery, record);
    add_own_leaves(&nursery);
    charter->n_trees = (int)nursery.trees->len;
    charter->n_groups = (int)nursery.groups->len;
    charter->trees = (struct quota_tree *)g_array_free(nursery.trees, false);
    charter->groups = (struct quota_group *)g_array_free(nursery.groups, false);
    find_reclaimers(charter);
}
