/* SPDX-License-Identifier: GPL-2.0-or-later */

#include "model/nodeset.h"

#include <string.h>

static size_t bytes_for(int n_words)
{
    return sizeof(struct nodeset) + n_words * sizeof(uint64_t);
}

struct nodeset *nodeset_create(int size)
{
    int n_words = (size + NODES_PER_WORD - 1) / NODES_PER_WORD;
    struct nodeset *set = g_atomic_rc_box_alloc0(bytes_for(n_words));
    set->size = size;
    set->n_words = n_words;
    return set;
}

struct nodeset *nodeset_create_full(int size)
{
    struct nodeset *set = nodeset_create(size);
    memset(set->words, 0xff, set->n_words * sizeof(uint64_t));
    if (size % NODES_PER_WORD)
        set->words[set->n_words - 1] = ((uint64_t)1 << (size % NODES_PER_WORD)) - 1;
    return set;
}

struct nodeset *nodeset_copy(const struct nodeset *set)
{
    return g_atomic_rc_box_dup(bytes_for(set->n_words), (void *)set);
}

struct nodeset *nodeset_ref(const struct nodeset *set)
{
    return set ? g_atomic_rc_box_acquire((void *)set) : nullptr;
}

void nodeset_unref(struct nodeset *set)
{
    if (set)
        g_atomic_rc_box_release(set);
}

void nodeset_clear(struct nodeset *set)
{
    memset(set->words, 0, set->n_words * sizeof(uint64_t));
}

void nodeset_unite(struct nodeset *set, const struct nodeset *other)
{
    for (int i = 0; i < set->n_words; i++)
        set->words[i] |= other->words[i];
}

void nodeset_intersect(struct nodeset *set, const struct nodeset *other)
{
    for (int i = 0; i < set->n_words; i++)
        set->words[i] &= other->words[i];
}

void nodeset_subtract(struct nodeset *set, const struct nodeset *other)
{
    for (int i = 0; i < set->n_words; i++)
        set->words[i] &= ~other->words[i];
}

int nodeset_count(const struct nodeset *set)
{
    int count = 0;
    for (int i = 0; i < set->n_words; i++)
        count += __builtin_popcountll(set->words[i]);
    return count;
}

int nodeset_count_between(const struct nodeset *set, int first, int end)
{
    int count = 0;
    uint64_t mask = UINT64_MAX << (first % NODES_PER_WORD);
    for (int i = first / NODES_PER_WORD; i * NODES_PER_WORD < end; i++, mask = UINT64_MAX) {
        if (end / NODES_PER_WORD == i)
            mask &= ~(UINT64_MAX << (end % NODES_PER_WORD));
        count += __builtin_popcountll(set->words[i] & mask);
    }
    return count;
}

bool nodeset_overlaps(const struct nodeset *a, const struct nodeset *b)
{
    for (int i = 0; i < a->n_words; i++)
        if (a->words[i] & b->words[i])
            return true;
    return false;
}

bool nodeset_overlaps_except(const struct nodeset *a, const struct nodeset *b,
                             const struct nodeset *except)
{
    for (int i = 0; i < a->n_words; i++)
        if (a->words[i] & b->words[i] & ~except->words[i])
            return true;
    return false;
}

int nodeset_next(const struct nodeset *set, int from)
{
    uint64_t mask = UINT64_MAX << (from % NODES_PER_WORD);
    for (int i = from / NODES_PER_WORD; i < set->n_words; i++, mask = UINT64_MAX)
        if (set->words[i] & mask)
            return i * NODES_PER_WORD + __builtin_ctzll(set->words[i] & mask);
    return -1;
}

guint nodeset_hash(const void *set)
{
    const struct nodeset *nodes = set;
    uint64_t hash = 0;
    for (int i = 0; i < nodes->n_words; i++)
        hash = (hash ^ hash >> 32 ^ nodes->words[i]) * 0x9e3779b97f4a7c15 + 1;
    return (guint)(hash >> 32);
}

gboolean nodeset_equal(const void *a, const void *b)
{
    const struct nodeset *first = a, *second = b;
    return first->size == second->size && !memcmp(first, second, bytes_for(first->n_words));
}

GPtrArray *nodesets_create(void)
{
    return g_ptr_array_new_with_free_func((GDestroyNotify)nodeset_unref);
}
