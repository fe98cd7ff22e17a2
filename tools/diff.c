/* SPDX-License-Identifier: GPL-2.0-or-later */

/* lanai diff: what another policy would do with the queue as it is. */
#include <stdlib.h>

#include "cfgparse/load.h"
#include "cfgparse/review.h"
#include "partitions/hostrange.h"
#include "tools/command.h"

enum { MOST_LINES = 20 }; /* of each kind, unless all are asked for */

struct outcome {
    struct engine *engine;
    const struct decisions *decisions;
    struct snapshot *snapshot;
    GHashTable *positions; /* job key to its place in the queue, from 1 */
    GHashTable *starts, *evictions; /* job key to struct start, or to struct order */
};

static struct outcome play(struct scene *scene, const struct policy *policy)
{
    struct outcome outcome = {scene_stage(scene, policy),
                              .positions = g_hash_table_new(job_key_hash, g_int64_equal),
                              .starts = g_hash_table_new(job_key_hash, g_int64_equal),
                              .evictions = g_hash_table_new(job_key_hash, g_int64_equal)};
    outcome.decisions = engine_step(outcome.engine, scene->now, STEP_WHOLE_PLAN);
    outcome.snapshot = engine_snapshot(outcome.engine, false);
    for (guint i = 0; i < outcome.snapshot->waiting->len; i++)
        g_hash_table_insert(
            outcome.positions,
            &g_array_index(outcome.snapshot->waiting, struct job_status, i).claim->job->key,
            GUINT_TO_POINTER(i + 1));
    for (guint i = 0; i < outcome.decisions->starts->len; i++) {
        struct start *start = &g_array_index(outcome.decisions->starts, struct start, i);
        g_hash_table_insert(outcome.starts, &start->job->key, start);
    }
    for (guint i = 0; i < outcome.decisions->orders->len; i++) {
        struct order *order = &g_array_index(outcome.decisions->orders, struct order, i);
        if (order->eviction && order->kind != ORDER_RECALL)
            g_hash_table_insert(outcome.evictions, &order->job->key, order);
    }
    return outcome;
}

static void outcome_clear(struct outcome *outcome)
{
    g_hash_table_unref(outcome->positions);
    g_hash_table_unref(outcome->starts);
    g_hash_table_unref(outcome->evictions);
    snapshot_unref(outcome->snapshot);
    engine_destroy(outcome->engine);
}

static json_object *add_change(json_object *changes, const char *kind, const struct job *job)
{
    json_object *change = append_object(get_object(changes, kind));
    put_text(change, "job", job->id);
    put_text(change, "user", job->submission->user);
    return change;
}

static const struct booking *place_in(const struct outcome *outcome,
                                      const struct job_status *status)
{
    const struct start *start = g_hash_table_lookup(outcome->starts, &status->claim->job->key);
    return start ? start->booking : status->booking;
}

static void put_moment(json_object *change, const char *key, const struct booking *booking)
{
    put_object(change, key, booking ? json_object_new_int64(booking->start) : nullptr);
}

static void compare_job(json_object *changes, const struct outcome *old, const struct outcome *new,
                        guint position)
{
    const struct job_status *is =
        &g_array_index(new->snapshot->waiting, struct job_status, position);
    const struct job *job = is->claim->job;
    guint before = GPOINTER_TO_UINT(g_hash_table_lookup(old->positions, &job->key)) - 1;
    const struct job_status *was =
        &g_array_index(old->snapshot->waiting, struct job_status, before);
    const struct booking *from = place_in(old, was), *to = place_in(new, is);
    seconds_t now = new->snapshot->now;
    bool starts = g_hash_table_contains(new->starts, &job->key);
    json_object *change;
    if (before != position) {
        change = add_change(changes, "order", job);
        put_integer(change, "from", before + 1);
        put_integer(change, "to", position + 1);
        put_number(change, "priority_from", was->priority);
        put_number(change, "priority_to", is->priority);
    }
    if (reason_blocks(&was->reason) != reason_blocks(&is->reason)) {
        change = add_change(changes, reason_blocks(&is->reason) ? "blocked" : "unblocked", job);
        put_own_text(change, "reason",
                     reason_sentence(reason_blocks(&is->reason) ? &is->reason : &was->reason, now));
    }
    if (starts && !g_hash_table_contains(old->starts, &job->key))
        change = add_change(changes, "starts", job);
    else if (from && to && from->start != to->start)
        change = add_change(changes, "plan", job);
    else
        return;
    put_moment(change, "from", from);
    put_moment(change, "to", to);
    put_own_text(change, "hosts",
                 hostrange_of_nodes(new->snapshot->site->cluster, to->nodes, to->n_nodes));
}

static void compare_evictions(json_object *changes, const char *kind, const struct outcome *own,
                              const struct outcome *other)
{
    for (guint i = 0; i < own->decisions->orders->len; i++) {
        const struct order *order = &g_array_index(own->decisions->orders, struct order, i),
                           *rival = g_hash_table_lookup(other->evictions, &order->job->key);
        if (g_hash_table_lookup(own->evictions, &order->job->key) != order
            || (rival && (rival->kind == ORDER_LOG) == (order->kind == ORDER_LOG)))
            continue;
        json_object *change = add_change(changes, kind, order->job);
        put_text(change, "for", order->eviction->claimant);
        put_text(change, "outcome", eviction_mode_word(order->eviction->mode));
        put_text(change, "rule", order->eviction->rule);
        put_text(change, "line", order->eviction->line);
        put_flag(change, "only_logged", order->kind == ORDER_LOG);
    }
}

static void compare_partitions(json_object *moves, const struct layout *old,
                               const struct layout *new)
{
    for (const struct partition *from = old->partitions; from < old->partitions + old->n_partitions;
         from++)
        for (const struct partition *to = new->partitions; to < new->partitions + new->n_partitions;
             to++) {
            if (g_str_equal(from->name, to->name) || !nodeset_overlaps(from->nodes, to->nodes))
                continue;
            g_autoptr(nodeset_t) moved = nodeset_copy(from->nodes);
            nodeset_intersect(moved, to->nodes);
            json_object *move = append_object(moves);
            put_own_text(move, "hosts", hostrange_of_set(new->cluster, moved));
            put_text(move, "from", from->name);
            put_text(move, "to", to->name);
        }
}

static void print_move(json_object *move)
{
    say("  %s: from %s to %s\n", get_text(move, "hosts"), get_text(move, "from"),
        get_text(move, "to"));
}

static void print_eviction(json_object *change)
{
    say("  job %s of %s: %s for job %s, under %s (%s)%s\n", get_text(change, "job"),
        get_text(change, "user"), get_text(change, "outcome"), get_text(change, "for"),
        get_text(change, "rule"), get_text(change, "line"),
        get_flag(change, "only_logged") ? "; only logged" : "");
}

static void print_start(json_object *change)
{
    say("  job %s of %s: at %s on %s, in place of %s\n", get_text(change, "job"),
        get_text(change, "user"), moment_text(get_integer(change, "to")).text,
        get_text(change, "hosts"),
        get_object(change, "from") ? moment_text(get_integer(change, "from")).text
                                   : "no planned time");
}

static void print_reason(json_object *change)
{
    say("  job %s of %s: %s\n", get_text(change, "job"), get_text(change, "user"),
        get_text(change, "reason"));
}

static void print_place(json_object *change)
{
    say("  job %s of %s: from place %s to %s, priority %.0f to %.0f\n", get_text(change, "job"),
        get_text(change, "user"), get_text(change, "from"), get_text(change, "to"),
        get_number(change, "priority_from"), get_number(change, "priority_to"));
}

static const struct kind {
    const char *key, *heading;
    void (*print)(json_object *change);
} kinds[] = {
    {"nodes", "Nodes that would move partition", print_move},
    {"evictions", "Jobs that would be evicted", print_eviction},
    {"spared", "Jobs that would no longer be evicted", print_eviction},
    {"starts", "Jobs that would start now", print_start},
    {"blocked", "Jobs that would be blocked", print_reason},
    {"unblocked", "Jobs that would no longer be blocked", print_reason},
    {"order", "Jobs that would change place in the queue's order", print_place},
    {"plan", "Jobs that would be planned for another time", print_start},
};

static json_object *compare(const struct outcome *old, const struct outcome *new)
{
    json_object *changes = json_object_new_object();
    for (size_t i = 0; i < G_N_ELEMENTS(kinds); i++)
        put_object(changes, kinds[i].key, json_object_new_array());
    compare_partitions(get_object(changes, "nodes"), old->snapshot->site->layout,
                       new->snapshot->site->layout);
    compare_evictions(changes, "evictions", new, old);
    compare_evictions(changes, "spared", old, new);
    for (guint i = 0; i < new->snapshot->waiting->len; i++)
        compare_job(changes, old, new, i);
    if (new->snapshot->formula.from_host && !old->snapshot->formula.from_host)
        complain("note: Slurm would compute its priorities afresh, so the order may differ");
    return changes;
}

static void print_changes(json_object *changes, bool all)
{
    size_t total = 0;
    for (const struct kind *kind = kinds; kind < kinds + G_N_ELEMENTS(kinds); kind++) {
        size_t count = array_length(get_object(changes, kind->key));
        if (count)
            say_in(COLOUR_HEADING, total ? "\n%s: %zu\n" : "%s: %zu\n", kind->heading, count);
        JSON_FOREACH (get_object(changes, kind->key), change)
            if (all || change_index < MOST_LINES)
                kind->print(change);
        if (!all && count > MOST_LINES)
            say("  and %zu more; -v shows them\n", count - MOST_LINES);
        total += count;
    }
    if (!total)
        say("Nothing would change for the jobs and nodes as they are now.\n");
}

static struct policy *load_candidate(const char *path, const struct scene *scene)
{
    g_autoptr(GHashTable) texts = policy_texts_create();
    g_autoptr(GPtrArray) findings = findings_create();
    const char *overrides = g_hash_table_lookup(scene->policy->texts, OVERRIDES_NAME);
    if (overrides) {
        g_hash_table_insert(texts, g_strdup(OVERRIDES_NAME), g_strdup(overrides));
        complain("note: changeparam's overrides would stay in force, and so apply to both");
    }
    g_autoptr(policy_t) policy = policy_load(path, texts, findings);
    if (policy)
        review_against_cluster(policy, scene->cluster, findings);
    print_findings(findings, SEVERITY_WARNING, stderr);
    return findings_first(findings, SEVERITY_ERROR) ? nullptr : g_steal_pointer(&policy);
}

COMMAND(diff)
{
    struct reading_options reading = {};
    gboolean all = false;
    const GOptionEntry entries[] = {{"verbose", 'v', 0, G_OPTION_ARG_NONE, &all,
                                     "Show every change, not the first of each kind"},
                                    {}};
    const char *path = parse_options(command, argv, entries, &reading, 1, 1)[0];
    g_autoptr(GError) error = nullptr;
    g_autoptr(json_object) report = fetch_report(&reading, SECTION_SCENE, nullptr, &error);
    g_autoptr(scene_t) before = report ? scene_of_report(report, &error) : nullptr,
                       after = before ? scene_of_report(report, &error) : nullptr;
    if (!after)
        return report_error(error);
    g_autoptr(policy_t) policy = load_candidate(path, after);
    if (!policy)
        return EXIT_FAILURE;
    struct outcome old = play(before, before->policy), new = play(after, policy);
    g_autoptr(json_object) changes = compare(&old, &new);
    outcome_clear(&old);
    outcome_clear(&new);
    if (reading.json)
        return print_json(changes);
    print_changes(changes, all);
    return EXIT_SUCCESS;
}
