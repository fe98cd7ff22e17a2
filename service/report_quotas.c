/* SPDX-License-Identifier: GPL-2.0-or-later */

/* The report's quotas, licences and evictions. */
#include "partitions/hostrange.h"
#include "service/report.h"

static void put_group(json_object *rows, const struct snapshot *snapshot, int index)
{
    const struct charter *charter = snapshot->site->charter;
    const struct quota_group *group = &charter->groups[index];
    const struct quota_figures *figures = &snapshot->quotas[index];
    bool is_own_leaf = !group->name && group->parent >= 0;
    if (is_own_leaf && figures->guarantee + figures->use + figures->waiting < QUOTA_SLACK)
        return;
    json_object *row = append_object(rows);
    put_text(row, "name", group->name ? group->name : is_own_leaf ? "(other)" : "(all)");
    put_integer(row, "depth", group->depth);
    put_text(row, "configured", group->quota ? group->quota->text : nullptr);
    put_number(row, "guarantee", figures->guarantee);
    put_number(row, "share", figures->share);
    put_number(row, "use", figures->use);
    put_number(row, "borrowed", group->parent < 0 ? 0 : MAX(figures->use - figures->guarantee, 0));
    put_number(row, "waiting", figures->waiting);
    put_flag(row, "surplus", group->takes_surplus);
    put_flag(row, "reclaim", group->reclaims);
    put_flag(row, "shrunk",
             group->quota && !group->quota->mark
                 && figures->guarantee + QUOTA_SLACK < group->quota->number);
    for (int child = group->first_child; child >= 0; child = charter->groups[child].next_sibling)
        put_group(rows, snapshot, child);
}

void report_put_quotas(json_object *report, const struct snapshot *snapshot,
                       const struct report_request *request)
{
    json_object *trees = put_object(report, "quotas", json_object_new_array());
    const struct site *site = snapshot->site;
    put_flag(report, "usage_is_private", request_hides_usage(request));
    for (int i = 0; snapshot->quotas && !request_hides_usage(request) && i < site->charter->n_trees;
         i++) {
        const struct quota_tree *tree = &site->charter->trees[i];
        json_object *object = append_object(trees);
        put_text(object, "resource", tree->resource_name);
        put_own_text(object, "hosts",
                     tree->nodes == site->all_nodes ? nullptr
                                                    : hostrange_of_set(site->cluster, tree->nodes));
        put_group(put_object(object, "groups", json_object_new_array()), snapshot, tree->root);
    }
}

void report_put_licences(json_object *report, const struct snapshot *snapshot)
{
    json_object *rows = put_object(report, "licenses", json_object_new_array());
    const GArray *licences = snapshot->site->layout->licences;
    for (guint i = 0; i < licences->len; i++) {
        const struct licence *licence = &g_array_index(licences, struct licence, i);
        const struct licence_state *state =
            &g_array_index(snapshot->licence_states, struct licence_state, i);
        int64_t ours = 0;
        for (guint job = 0; job < snapshot->running->len; job++)
            ours += option_licences(g_array_index(snapshot->running, struct job_status, job).option,
                                    (int)i);
        json_object *row = append_object(rows);
        put_text(row, "name", licence->name);
        put_integer(row, "issued", state->issued);
        put_integer(row, "allowed", licence->count);
        put_integer(row, "ours", ours);
        put_integer(row, "outside", state->outside + state->lagging);
        put_integer(
            row, "free",
            state->problem ? 0 : MAX(licence->count - state->withheld - state->lagging - ours, 0));
        put_integer(row, "read_at", state->read_at);
        put_text(row, "problem", state->problem);
    }
}

static void put_evictions(json_object *rows, const GPtrArray *evictions, bool are_done,
                          const struct report_request *request)
{
    POINTERS_FOREACH (evictions, const struct eviction, eviction) {
        bool shows_victim = !request_hides_job(request, eviction->victim_uid),
             shows_claimant = !request_hides_job(request, eviction->claimant_uid);
        if (!(shows_victim && ids_name_job(request->jobs, eviction->victim))
            && !(shows_claimant && ids_name_job(request->jobs, eviction->claimant)))
            continue;
        json_object *row = append_object(rows);
        put_integer(row, "time", eviction->time);
        put_flag(row, "done", are_done);
        put_text(row, "job", shows_victim ? eviction->victim : nullptr);
        put_text(row, "for", shows_claimant ? eviction->claimant : nullptr);
        put_text(row, "outcome", eviction_mode_word(eviction->mode));
        put_text(row, "rule", eviction->rule);
        put_text(row, "line", eviction->line);
    }
}

void report_put_evictions(json_object *report, const struct snapshot *snapshot,
                          const struct report_request *request)
{
    json_object *rows = put_object(report, "evictions", json_object_new_array());
    put_evictions(rows, snapshot->evictions, true, request);
    put_evictions(rows, snapshot->dooms, false, request);
}
