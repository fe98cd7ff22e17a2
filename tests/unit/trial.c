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
    trial->suspended = g_ptr_array_new_with_free_func((GDestroyNotify)job_unref);
    trial->history = g_string_new(nullptr);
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
    g_ptr_array_unref(trial->suspended);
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

static void obey(struct trial *trial, const struct order *order)
{
    if (order->kind != ORDER_EVICT && order->kind != ORDER_RESUME)
        return;
    bool resumes = order->kind == ORDER_RESUME;
    enum eviction_mode mode = resumes ? EVICT_NONE : order->eviction->mode;
    const struct job *before = order->job;
    EXPECT(g_ptr_array_remove(resumes ? trial->suspended : trial->running, (void *)before),
           "seed %d: job %s cannot obey", trial->seed, before->id);
    oracle_unbook(trial->oracle, before->key);
    trial->n_evicted += !resumes;
    g_autoptr(lanai_job_t) job = job_create(before->key, before->id, before->submission);
    if (mode == EVICT_CANCEL) {
        engine_drop_job(trial->engine, job->key);
        return;
    }
    if (mode != EVICT_REQUEUE) {
        job->state = resumes ? JOB_IS_RUNNING : JOB_IS_SUSPENDED;
        job->suspended_at = trial->now;
        job->allocation = booking_copy(before->allocation);
        job->allocation->end += resumes ? trial->now - before->suspended_at : 0;
        g_autoptr(booking_t) held = resumes
                                        ? booking_copy(job->allocation)
                                        : booking_with_only(job->allocation, RESOURCE_PROCS, false);
        held->start = trial->now;
        held->end = resumes ? held->end : NEVER;
        EXPECT(oracle_has_room(trial->oracle, held), "seed %d: job %s resumes on busy processors",
               trial->seed, job->id);
        oracle_book(trial->oracle, job, held);
        g_ptr_array_add(resumes ? trial->running : trial->suspended, job_ref(job));
    }
    engine_put_job(trial->engine, job);
}

const struct decisions *trial_step(struct trial *trial, enum step_kind kind)
{
    const struct decisions *decisions = engine_step(trial->engine, trial->now, kind);
    if (trial->inspect)
        trial->inspect(trial, decisions);
    for (guint i = 0; i < decisions->starts->len; i++)
        start_job(trial, &g_array_index(decisions->starts, struct start, i));
    for (guint i = 0; i < decisions->orders->len; i++)
        obey(trial, &g_array_index(decisions->orders, struct order, i));
    trial->wake_at = decisions->wake_at;
    return decisions;
}

void trial_settle(struct trial *trial, enum step_kind kind)
{
    enum { MAX_STEPS = 1000 };
    int steps = 0;
    for (const struct decisions *decisions; steps < MAX_STEPS; steps++) {
        decisions = trial_step(trial, kind);
        if (!decisions->starts->len && !decisions->orders->len)
            break;
    }
    EXPECT(steps < MAX_STEPS, "seed %d: it does not settle", trial->seed);
}

void trial_pass_time(struct trial *trial, int early_odds)
{
    seconds_t next = trial->inspect && trial->wake_at < NEVER ? MAX(trial->wake_at, trial->now + 1)
                     : trial->running->len                    ? NEVER
                                                              : trial->now + 1;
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
