/* SPDX-License-Identifier: GPL-2.0-or-later */

#include "sched/interner.h"

#include <string.h>

struct entry {
    void *value;
    size_t size;
    uint8_t bytes[];
};

struct interner {
    GHashTable *entries;
    GDestroyNotify free_value;
    struct entry *draft;
    size_t room;
};

static guint hash_entry(const void *data)
{
    const struct entry *entry = data;
    uint64_t hash = entry->size;
    for (size_t at = 0; at < entry->size; at += sizeof hash) {
        uint64_t word;
        memcpy(&word, entry->bytes + at, sizeof word);
        hash = (hash ^ hash >> 32 ^ word) * 0x9e3779b97f4a7c15;
    }
    return (guint)(hash >> 32);
}

static gboolean same_entry(const void *first, const void *second)
{
    const struct entry *a = first, *b = second;
    return a->size == b->size && !memcmp(a->bytes, b->bytes, a->size);
}

struct interner *interner_create(GDestroyNotify free_value)
{
    struct interner *interner = g_new(struct interner, 1);
    *interner = (struct interner){g_hash_table_new_full(hash_entry, same_entry, g_free, nullptr),
                                  free_value, g_new0(struct entry, 1), 0};
    return interner;
}

void interner_destroy(struct interner *interner)
{
    GHashTableIter iterator;
    g_hash_table_iter_init(&iterator, interner->entries);
    for (void *entry; interner->free_value && g_hash_table_iter_next(&iterator, &entry, nullptr);)
        interner->free_value(((struct entry *)entry)->value);
    g_hash_table_unref(interner->entries);
    g_free(interner->draft);
    g_free(interner);
}

guint interner_size(const struct interner *interner)
{
    return g_hash_table_size(interner->entries);
}

void interner_add(struct interner *interner, const void *bytes, size_t size)
{
    size_t needed = interner->draft->size + size + sizeof(uint64_t);
    if (needed > interner->room) {
        interner->room = 2 * needed;
        interner->draft = g_realloc(interner->draft, sizeof(struct entry) + interner->room);
    }
    memcpy(interner->draft->bytes + interner->draft->size, bytes, size);
    interner->draft->size += size;
}

void interner_add_text(struct interner *interner, const char *text)
{
    interner_add(interner, text ? text : "", text ? strlen(text) + 1 : 1);
}

void **interner_slot(struct interner *interner)
{
    struct entry *draft = interner->draft;
    size_t padded = (draft->size + sizeof(uint64_t) - 1) / sizeof(uint64_t) * sizeof(uint64_t);
    memset(draft->bytes + draft->size, 0, padded - draft->size);
    draft->size = padded;
    struct entry *entry = g_hash_table_lookup(interner->entries, draft);
    if (!entry) {
        entry = g_memdup2(draft, sizeof *draft + draft->size);
        g_hash_table_add(interner->entries, entry);
    }
    draft->size = 0;
    return &entry->value;
}
