/* SPDX-License-Identifier: GPL-2.0-or-later */

/* FSTREE: shares and usage, compared among siblings at each level. */
#ifndef LANAI_SCHED_SHARETREE_H
#define LANAI_SCHED_SHARETREE_H

#include "sched/ledger.h"

struct branch {
    const char *name;
    struct branch *parent; /* null for the root above the tree's own top branches */
    int depth;
    double shares;
    struct usage_account *account; /* of a member; null for a branch that has members */
    /* Set by share_tree_update. */
    double usage, sibling_shares;
    double target, percent; /* among its siblings */
    double factor; /* summed from the top down to here */
};

struct share_tree;

struct share_tree *share_tree_create(const struct policy *policy, struct ledger *ledger);
void share_tree_destroy(struct share_tree *tree);
void share_tree_update(struct share_tree *tree);

/* The deepest member among these accounts, of which any may be null; or null. */
const struct branch *share_tree_find(const struct share_tree *tree,
                                     struct usage_account *const accounts[N_CREDENTIALS]);
/* Parents come before their children. */
const GPtrArray *share_tree_branches(const struct share_tree *tree);

/* What a target and a usage, both in percent, add to a priority. */
double fairshare_gap(const struct policy *policy, double target, double percent);

#endif
