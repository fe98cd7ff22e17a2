/* SPDX-License-Identifier: GPL-2.0-or-later */

#include "tests/unit/trial.h"

struct trial *trial_create(int seed, int n_nodes, const char *policy_text)
{
    g_autoptr(policy_t) policy = policy_of(policy_text);
    g_autoptr(GTimeZone) zone = g_time_zone_new_utc();
    struct trial *trial = g_new0(struct trial, 1);
    trial->seed = seed;
    trial->dice = g_rand_new_with_seed(seed);
    trial->cluster = random_cluster(trial->dice, n_nodes);
    trial->up = nodeset_create(n_nodes);
    trial->engine = engine_create(policy, zone);
    trial->oracle = oracle_create(trial->cluster, trial->up);
    trial->now = MONDAY;
    trial->running = g_ptr_array_new_with_free_func((GDestroyNotify)job_unref);
    trial->history = g_string_new(NULL);
    engine_set_cluster(trial->engine, trial->cluster);
    for (int node = 0; node < n_nodes; node++) {
        bool up = !one_in(trial->dice, 20);
        nodeset_put(trial->up, node, up);
        engine_set_node(trial->engine, node, (struct node_status){up ? NODE_UP : NODE_DOWN});
    }
    return trial;
}

void trial_destroy(struct trial *trial)
{
    g_string_free(trial->history, true);
    g_ptr_array_unref(trial->running);
    oracle_destroy(trial->oracle);
    engine_destroy(trial->engine);
    nodeset_unref(trial->up);
    cluster_unref(trial->cluster);
    g_rand_free(trial->dice);
    g_free(trial);
}

void trial_submit(struct trial *trial, int count)
{
    while (count-- > 0) {
        g_autoptr(lanai_job_t) job =
            random_job(trial->dice, trial->cluster, ++trial->n_submitted, trial->now);
        engine_put_job(trial->engine, job);
    }
}

static void start_job(struct trial *trial, const struct start *start)
{
    const char *objection = oracle_objection(trial->oracle, start->job, start->booking);
    EXPECT(!objection && start->booking->start == trial->now, "seed %d, start of job %s: %s",
           trial->seed, start->job->id, objection ? objection : "it is not for now");
    struct job *job = job_create(start->job->key, start->job->id, start->job->submission);
    job->state = JOB_IS_RUNNING;
    job->allocation = booking_ref(start->booking);
    oracle_book(trial->oracle, job, job->allocation);
    engine_put_job(trial->engine, job);
    g_ptr_array_add(trial->running, job);
    trial->n_started++;
    g_string_append_printf(trial->history, "\n%s at %d on", job->id, (int)(trial->now - MONDAY));
    for (int i = 0; i < job->allocation->n_nodes; i++)
        g_string_append_printf(trial->history, " %d", job->allocation->nodes[i]);
}

const struct decisions *trial_step(struct trial *trial, enum step_kind kind)
{
    const struct decisions *decisions = engine_step(trial->engine, trial->now, kind);
    for (guint i = 0; i < decisions->starts->len; i++)
        start_job(trial, &g_array_index(decisions->starts, struct start, i));
    return decisions;
}

void trial_settle(struct trial *trial, enum step_kind kind)
{
    while (trial_step(trial, kind)->starts->len) {
    }
}

void trial_pass_time(struct trial *trial, int early_odds)
{
    seconds_t next = trial->running->len ? NEVER : trial->now + 1;
    POINTERS_FOREACH (trial->running, const struct job, job)
        next = MIN(next, job->allocation->end);
    trial->now = next;
    for (guint i = trial->running->len; i-- > 0;) {
        const struct job *job = trial->running->pdata[i];
        if (job->allocation->end > next && !one_in(trial->dice, early_odds))
            continue;
        oracle_unbook(trial->oracle, job->key);
        engine_drop_job(trial->engine, job->key);
        g_ptr_array_remove_index(trial->running, i);
    }
}
