/* SPDX-License-Identifier: GPL-2.0-or-later */

/* What licence servers' readings leave for the cluster's jobs. */
#include "engine/engine_private.h"

enum { POLLS_UNTIL_STALE = 3 };

void engine_set_readings(struct engine *engine, GPtrArray *readings)
{
    g_clear_pointer(&engine->readings, g_ptr_array_unref);
    engine->readings = g_ptr_array_ref(readings);
    engine->has_new_readings = true;
}

static bool is_job_host(const struct claim *claim, const char *host)
{
    const struct booking *allocation = claim->job->allocation;
    size_t length = strcspn(host, ".");
    for (int i = 0; i < allocation->n_nodes; i++) {
        const struct node *node = &claim->site->cluster->nodes[allocation->nodes[i]];
        const char *names[] = {node->name, node->host_name};
        for (size_t k = 0; k < G_N_ELEMENTS(names) && names[k]; k++)
            if (strcspn(names[k], ".") == length && !g_ascii_strncasecmp(names[k], host, length))
                return true;
    }
    return false;
}

/* How many of the licences in use are those of running jobs, each up to what it asked for. */
static amount_t match_checkouts(const struct engine *engine, const struct licence_reading *reading,
                                int index)
{
    const GArray *checkouts = reading->checkouts;
    g_autofree amount_t *taken = g_new0(amount_t, checkouts ? checkouts->len + 1 : 1);
    int64_t matched = 0;
    POINTERS_FOREACH (engine->running_entries, const struct entry, entry) {
        const struct job *job = entry->claim->job;
        amount_t left = job->allocation->start <= reading->time
                            ? option_licences(entry->claim->options, index)
                            : 0;
        matched += checkouts ? 0 : left;
        for (guint i = 0; checkouts && left && i < checkouts->len; i++) {
            const struct checkout *checkout = &g_array_index(checkouts, struct checkout, i);
            if (strcmp(checkout->user, job->submission->user) != 0
                || !is_job_host(entry->claim, checkout->host))
                continue;
            amount_t count = MIN(left, checkout->count - taken[i]);
            taken[i] += count;
            left -= count;
            matched += count;
        }
    }
    return (amount_t)MIN(matched, reading->in_use);
}

static const struct licence_reading *reading_for(const struct engine *engine, const char *name,
                                                 bool from_script)
{
    const struct licence_reading *found = nullptr;
    for (guint i = 0; engine->readings && i < engine->readings->len; i++) {
        const struct licence_reading *reading = engine->readings->pdata[i];
        if (reading->name && !g_ascii_strcasecmp(reading->name, name))
            return reading;
        found = !reading->name && from_script ? reading : found;
    }
    return found;
}

static void read_state(const struct engine *engine, int index, const struct licence_state *before,
                       struct licence_state *state)
{
    const struct policy *policy = engine->policy;
    const struct licence *licence = &g_array_index(engine->layout->licences, struct licence, index);
    const struct record *record = policy_find(policy, SCOPE_LICENCE, licence->name);
    bool has_server = record && settings_find(record->settings, KEY_LICENCE_SERVER),
         from_script = !record && policy_has_licence_script(policy);
    const struct licence_reading *reading = reading_for(engine, licence->name, from_script);
    state->issued = licence->count;
    bool must_be_read = has_server || licence->count == UNCOUNTED_LICENCES;
    if (!engine->cluster->is_real
        || !(must_be_read || reading || (from_script && !engine->readings)))
        return;
    double longest = POLLS_UNTIL_STALE * policy_number(policy, KEY_LICENCE_INTERVAL)
                     + policy_number(policy, KEY_LICENCE_TIMEOUT);
    const char *problem = !reading           ? "it has not been read yet"
                          : reading->problem ? reading->problem
                          : (double)(engine->now - reading->time) > longest
                              ? "its last reading is too old"
                              : nullptr;
    if (problem) {
        state->problem =
            g_strdup_printf("licence %s is not known to be free: %s", licence->name, problem);
        return;
    }
    amount_t outside = reading->in_use - match_checkouts(engine, reading, index),
             margin =
                 record ? (amount_t)settings_number(record->settings, KEY_LICENCE_MARGIN, 0) : 0;
    state->issued = reading->issued;
    state->read_at = reading->time;
    state->outside = before && before->read_at ? MIN(before->outside, outside) : outside;
    state->lagging = outside - state->outside;
    state->withheld =
        CLAMP(licence->count - (reading->issued - state->outside - margin), 0, licence->count);
}

void licences_refresh(struct engine *engine, bool has_new_site)
{
    GArray *before = engine->licence_states;
    if (!has_new_site && !engine->policy->uses[KEY_LICENCE_SERVER]
        && !engine->policy->uses[KEY_QUERY_SCRIPT])
        return;
    engine->licence_states = licence_states_create(engine->layout->licences->len);
    for (guint i = 0; i < engine->licence_states->len; i++) {
        struct licence_state *state =
            &g_array_index(engine->licence_states, struct licence_state, i);
        const struct licence_state *old =
            has_new_site ? nullptr : &g_array_index(before, struct licence_state, i);
        read_state(engine, (int)i, engine->has_new_readings ? nullptr : old, state);
        if (old
            && (old->withheld != state->withheld || old->lagging != state->lagging
                || !old->problem != !state->problem))
            engine_upset_plan(engine);
        engine->needs_judging |= old && !old->problem != !state->problem;
    }
    engine->has_new_readings = false;
    g_array_unref(before);
}
