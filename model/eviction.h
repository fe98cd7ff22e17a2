/* SPDX-License-Identifier: GPL-2.0-or-later */

/* One job put out for another. Immutable once shared. */
#ifndef LANAI_MODEL_EVICTION_H
#define LANAI_MODEL_EVICTION_H

#include "model/policy.h"

/* The rule of an eviction that the host's own configuration calls for. */
#define HOST_RULE "PreemptType"

struct eviction {
    seconds_t time;
    enum eviction_mode mode;
    uint64_t victim_key;
    char *victim, *claimant; /* their ids */
    uint32_t victim_uid, claimant_uid;
    char *rule; /* "PREEMPTCFG[owners]", or HOST_RULE */
    char *line; /* "file:line" */
};

struct eviction *eviction_create(void);
/* A copy with another time. */
struct eviction *eviction_at(const struct eviction *eviction, seconds_t time);
struct eviction *eviction_ref(const struct eviction *eviction);
void eviction_unref(struct eviction *eviction);
/* An array that owns its evictions. */
GPtrArray *evictions_create(void);
void evictions_add_all(GPtrArray *evictions, const GPtrArray *more);

bool eviction_is_hosts(const struct eviction *eviction);
/* One sentence, with `lead` before the mode: "is". The caller frees it. */
char *eviction_sentence(const struct eviction *eviction, const char *lead);

/* "requeued", "suspended" or "cancelled". */
const char *eviction_mode_word(enum eviction_mode mode);
/* EVICT_NONE for any other word. */
enum eviction_mode eviction_mode_named(const char *word);

#endif
