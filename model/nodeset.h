/* SPDX-License-Identifier: GPL-2.0-or-later */

/* A set of nodes by their index in the cluster. Once shared it is never changed. */
#ifndef LANAI_MODEL_NODESET_H
#define LANAI_MODEL_NODESET_H

#include "model/units.h"

enum { NODES_PER_WORD = 64 };

struct nodeset {
    int size; /* nodes in the cluster */
    int n_words;
    uint64_t words[];
};

struct nodeset *nodeset_create(int size);
struct nodeset *nodeset_create_full(int size);
struct nodeset *nodeset_copy(const struct nodeset *set);
struct nodeset *nodeset_ref(const struct nodeset *set);
void nodeset_unref(struct nodeset *set);
typedef struct nodeset nodeset_t;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(nodeset_t, nodeset_unref)

static inline bool nodeset_has(const struct nodeset *set, int node)
{
    return set->words[node / NODES_PER_WORD] >> (node % NODES_PER_WORD) & 1;
}

static inline void nodeset_put(struct nodeset *set, int node, bool member)
{
    uint64_t bit = (uint64_t)1 << (node % NODES_PER_WORD);
    uint64_t *word = &set->words[node / NODES_PER_WORD];
    *word = member ? *word | bit : *word & ~bit;
}

void nodeset_clear(struct nodeset *set);
void nodeset_unite(struct nodeset *set, const struct nodeset *other);
void nodeset_intersect(struct nodeset *set, const struct nodeset *other);
void nodeset_subtract(struct nodeset *set, const struct nodeset *other);

int nodeset_count(const struct nodeset *set);
/* Of the nodes from `first` up to `end`. */
int nodeset_count_between(const struct nodeset *set, int first, int end);
bool nodeset_overlaps(const struct nodeset *a, const struct nodeset *b);
/* Is there a node in both `a` and `b` that is not in `except`? */
bool nodeset_overlaps_except(const struct nodeset *a, const struct nodeset *b,
                             const struct nodeset *except);
/* The first member at or after `from`, or -1. */
int nodeset_next(const struct nodeset *set, int from);

#define NODESET_FOREACH(set, node) \
    for (int node = nodeset_next(set, 0); (node) >= 0; (node) = nodeset_next(set, (node) + 1))

/* An array that owns its sets. */
GPtrArray *nodesets_create(void);

guint nodeset_hash(const void *set);
gboolean nodeset_equal(const void *a, const void *b);

#endif
