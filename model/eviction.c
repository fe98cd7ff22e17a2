/* SPDX-License-Identifier: GPL-2.0-or-later */

#include "model/eviction.h"

static const char *const mode_words[] = {"left", "requeued", "suspended", "cancelled"};

struct eviction *eviction_create(void)
{
    return g_atomic_rc_box_new0(struct eviction);
}

struct eviction *eviction_at(const struct eviction *eviction, seconds_t time)
{
    struct eviction *copy = g_atomic_rc_box_dup(sizeof *copy, (struct eviction *)eviction);
    copy->time = time;
    char **texts[] = {&copy->victim, &copy->claimant, &copy->rule, &copy->line};
    for (size_t i = 0; i < G_N_ELEMENTS(texts); i++)
        *texts[i] = g_strdup(*texts[i]);
    return copy;
}

struct eviction *eviction_ref(const struct eviction *eviction)
{
    return eviction ? g_atomic_rc_box_acquire((void *)eviction) : nullptr;
}

static void clear_eviction(void *data)
{
    struct eviction *eviction = data;
    g_free(eviction->victim);
    g_free(eviction->claimant);
    g_free(eviction->rule);
    g_free(eviction->line);
}

void eviction_unref(struct eviction *eviction)
{
    if (eviction)
        g_atomic_rc_box_release_full(eviction, clear_eviction);
}

GPtrArray *evictions_create(void)
{
    return g_ptr_array_new_with_free_func((GDestroyNotify)eviction_unref);
}

void evictions_add_all(GPtrArray *evictions, const GPtrArray *more)
{
    POINTERS_FOREACH (more, const struct eviction, eviction)
        g_ptr_array_add(evictions, eviction_ref(eviction));
}

const char *eviction_mode_word(enum eviction_mode mode)
{
    return mode_words[mode];
}

enum eviction_mode eviction_mode_named(const char *word)
{
    for (size_t mode = 0; mode < G_N_ELEMENTS(mode_words); mode++)
        if (!g_strcmp0(word, mode_words[mode]))
            return mode;
    return EVICT_NONE;
}

bool eviction_is_hosts(const struct eviction *eviction)
{
    return g_str_equal(eviction->rule, HOST_RULE);
}

char *eviction_sentence(const struct eviction *eviction, const char *lead)
{
    return g_strdup_printf("job %s %s %s for job %s, under %s (%s)", eviction->victim, lead,
                           eviction_mode_word(eviction->mode), eviction->claimant, eviction->rule,
                           eviction->line);
}
