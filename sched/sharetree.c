/* SPDX-License-Identifier: GPL-2.0-or-later */

#include "sched/sharetree.h"

#include <math.h>

struct share_tree {
    const struct policy *policy;
    GPtrArray *branches;
    GHashTable *members; /* account to its deepest branch */
};

static struct branch *add_branch(struct share_tree *tree, struct branch *parent, const char *name)
{
    const struct record *record = policy_find(tree->policy, SCOPE_SHARE, name);
    struct branch *branch = g_new(struct branch, 1);
    *branch = (struct branch){name, parent, parent ? parent->depth + 1 : 0,
                              record ? settings_number(record->settings, KEY_SHARES, 1) : 1};
    g_ptr_array_add(tree->branches, branch);
    return branch;
}

static const GArray *members_of(const struct record *record)
{
    const struct setting *members =
        record ? settings_find(record->settings, KEY_SHARE_MEMBERS) : nullptr;
    return members ? members->items : nullptr;
}

static void add_members(struct share_tree *tree, struct branch *parent, struct ledger *ledger)
{
    const GArray *members = members_of(policy_find(tree->policy, SCOPE_SHARE, parent->name));
    for (guint i = 0; members && i < members->len; i++) {
        const struct item *item = &g_array_index(members, struct item, i);
        struct branch *branch = add_branch(tree, parent, item->name);
        if (item->number == SCOPE_SHARE)
            continue;
        branch->account = ledger_account(ledger, (enum scope)item->number, item->name);
        const struct branch *known = g_hash_table_lookup(tree->members, branch->account);
        if (!known || known->depth < branch->depth)
            g_hash_table_insert(tree->members, branch->account, branch);
    }
}

/* A record that a list names, as a branch or to give a member its shares, is not at the top. */
static GHashTable *listed_records(const struct policy *policy)
{
    GHashTable *listed = g_hash_table_new(nullptr, nullptr);
    POINTERS_FOREACH (policy->records[SCOPE_SHARE], const struct record, record) {
        const GArray *members = members_of(record);
        for (guint i = 0; members && i < members->len; i++) {
            const struct item *item = &g_array_index(members, struct item, i);
            const struct record *named = policy_find(policy, SCOPE_SHARE, item->name);
            if (item->number == SCOPE_SHARE || !members_of(named))
                g_hash_table_add(listed, (void *)named);
        }
    }
    return listed;
}

struct share_tree *share_tree_create(const struct policy *policy, struct ledger *ledger)
{
    struct share_tree *tree = g_new(struct share_tree, 1);
    *tree = (struct share_tree){policy, g_ptr_array_new_with_free_func(g_free),
                                g_hash_table_new(nullptr, nullptr)};
    g_autoptr(GHashTable) listed = listed_records(policy);
    struct branch *root = add_branch(tree, nullptr, "");
    POINTERS_FOREACH (policy->records[SCOPE_SHARE], const struct record, record)
        if (!g_hash_table_contains(listed, record))
            add_branch(tree, root, record->name);
    /* A single top branch is the root itself. */
    if (tree->branches->len == 2)
        ((struct branch *)tree->branches->pdata[1])->depth = 0;
    for (guint i = 1; i < tree->branches->len; i++)
        if (!((struct branch *)tree->branches->pdata[i])->account)
            add_members(tree, tree->branches->pdata[i], ledger);
    return tree;
}

void share_tree_destroy(struct share_tree *tree)
{
    g_ptr_array_unref(tree->branches);
    g_hash_table_unref(tree->members);
    g_free(tree);
}

double fairshare_gap(const struct policy *policy, double target, double percent)
{
    if (!((int)policy_number(policy, KEY_FS_POLICY) & FS_RELATIVE))
        return target - percent;
    return target > 0 ? 1 - percent / target : 0;
}

void share_tree_update(struct share_tree *tree)
{
    double multiplier = policy_number(tree->policy, KEY_FS_TIER_MULTIPLIER);
    POINTERS_FOREACH (tree->branches, struct branch, branch) {
        branch->usage = branch->account ? account_usage(branch->account) : 0;
        branch->sibling_shares = 0;
    }
    for (guint i = tree->branches->len - 1; i > 0; i--) {
        const struct branch *branch = tree->branches->pdata[i];
        branch->parent->usage += branch->usage;
        branch->parent->sibling_shares += branch->shares;
    }
    for (guint i = 1; i < tree->branches->len; i++) {
        struct branch *branch = tree->branches->pdata[i], *parent = branch->parent;
        branch->target =
            parent->sibling_shares > 0 ? 100 * branch->shares / parent->sibling_shares : 0;
        branch->percent = parent->usage > 0 ? 100 * branch->usage / parent->usage : 0;
        double gap =
            parent->usage > 0 ? fairshare_gap(tree->policy, branch->target, branch->percent) : 0;
        branch->factor = parent->factor + gap * pow(multiplier, branch->depth - 1);
    }
}

const struct branch *share_tree_find(const struct share_tree *tree,
                                     struct usage_account *const accounts[N_CREDENTIALS])
{
    const struct branch *deepest = nullptr;
    for (int scope = 0; scope < N_CREDENTIALS; scope++) {
        const struct branch *branch = g_hash_table_lookup(tree->members, accounts[scope]);
        if (branch && (!deepest || branch->depth > deepest->depth))
            deepest = branch;
    }
    return deepest;
}

const GPtrArray *share_tree_branches(const struct share_tree *tree)
{
    return tree->branches;
}
