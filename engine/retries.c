/* SPDX-License-Identifier: GPL-2.0-or-later */

/* When a job that did not start is tried again, deferred, or held. */
#include "engine/engine_private.h"

enum { MAX_RETRY_DOUBLINGS = 6 };

static void wait_after_failure(struct engine *engine, struct entry *entry, const char *why,
                               seconds_t until)
{
    entry->dossier.bar = (struct bar){};
    entry->dossier.reason = (struct reason){};
    g_free(entry->failure);
    entry->failure = g_strdup(why);
    entry->wait_until = until;
    entry_touch(engine, entry);
    engine_upset_plan(engine);
}

static seconds_t retry_delay(int tries)
{
    return (seconds_t)1 << MIN(tries, MAX_RETRY_DOUBLINGS);
}

void engine_start_refused(struct engine *engine, uint64_t key, const char *why, seconds_t now)
{
    struct entry *entry = entry_find(engine, key);
    if (!entry)
        return;
    /* The first is often a race with some change that the next cycle sees. */
    entry->contender.was_refused = true;
    entry->refusals++;
    wait_after_failure(engine, entry, why,
                       entry->refusals > 2 ? now + retry_delay(entry->refusals - 3) : 0);
}

void engine_start_failed(struct engine *engine, uint64_t key, const char *why, seconds_t now)
{
    struct entry *entry = entry_find(engine, key);
    if (!entry)
        return;
    seconds_t defer_time = (seconds_t)policy_number(engine->policy, KEY_DEFER_TIME);
    double most_deferrals = policy_number(engine->policy, KEY_DEFER_COUNT);
    if (++entry->failures < policy_number(engine->policy, KEY_DEFER_START_COUNT) || !defer_time) {
        wait_after_failure(engine, entry, why, now + retry_delay(entry->failures - 1));
        return;
    }
    entry->failures = 0;
    bool gives_up = ++entry->deferrals > most_deferrals && most_deferrals > 0;
    entry->holds |= gives_up ? HOLD_BATCH : HOLD_DEFER;
    wait_after_failure(engine, entry, why, gives_up ? 0 : MIN(now + defer_time, NEVER));
}
