/* SPDX-License-Identifier: GPL-2.0-or-later */

/* The plan for a whole queue equals a brute-force search, job by job. */
#include "tests/unit/trial.h"

static int compare_plan(struct trial *trial)
{
    const struct decisions *decisions = engine_step(trial->engine, trial->now, STEP_WHOLE_PLAN);
    g_autoptr(snapshot_t) snapshot = engine_snapshot(trial->engine, false);
    int later = 0;
    for (guint i = 0; i < snapshot->waiting->len; i++) {
        const struct job_status *status = &g_array_index(snapshot->waiting, struct job_status, i);
        const struct job *job = status->claim->job;
        const struct booking *booking = status->booking;
        for (guint k = 0; k < decisions->starts->len; k++)
            if (g_array_index(decisions->starts, struct start, k).job->key == job->key)
                booking = g_array_index(decisions->starts, struct start, k).booking;
        seconds_t expected = oracle_earliest(trial->oracle, job, trial->now),
                  planned = booking ? booking->start : NEVER;
        const char *objection = booking ? oracle_objection(trial->oracle, job, booking) : nullptr;
        if (!EXPECT(planned == expected && !objection,
                    "seed %d, job %s: planned at %ld, fits at %ld; %s", trial->seed, job->id,
                    planned - trial->now, expected - trial->now, objection ? objection : ""))
            break;
        if (booking)
            oracle_book(trial->oracle, job, booking);
        later += booking && planned > trial->now;
    }
    return later;
}

/* Returns how many jobs had to be placed in the future. */
static int compare_on(int seed, int n_nodes, int n_jobs)
{
    g_autoptr(trial_t) trial = trial_create(seed, n_nodes, "");
    trial_submit(trial, n_jobs / 2);
    for (int round = 0; round < seed % 4; round++) {
        trial_settle(trial, STEP_WHOLE_PLAN);
        trial_pass_time(trial, 10);
    }
    trial_submit(trial, n_jobs / 2);
    return compare_plan(trial);
}

static void small_clusters(void)
{
    int later = 0;
    for (int seed = 1; seed <= scaled(600); seed++)
        later += compare_on(seed, 2 + seed % 15, 60);
    CU_ASSERT(later > scaled(10000));
}

/* Past 64 nodes the planner keeps bounds by block. */
static void clusters_of_several_blocks(void)
{
    int later = 0;
    for (int seed = 1000; seed < 1000 + scaled(30); seed++)
        later += compare_on(seed, 64 + 5 * (seed - 1000), 300);
    CU_ASSERT(later > scaled(3000));
}

/* Wide jobs leave gaps of every length, which a block's bounds must not hide from shorter jobs. */
static void gaps_between_wide_jobs(void)
{
    static const seconds_t lengths[] = {5 * MINUTE, 30 * MINUTE, HOUR, 4 * HOUR, DAY};
    for (int seed = 0; seed < scaled(3); seed++) {
        g_autoptr(trial_t) trial = trial_create(seed, 130, "");
        for (int number = 1; number <= 400; number++) {
            g_autoptr(submission_t) submission = submission_create(1);
            struct request *request = submission->requests;
            request_init(request, g_array_index(trial->cluster->classes, struct job_class, 0).name,
                         1, trial->cluster->n_resources);
            struct part *part = request->parts;
            part->tasks = part->min_nodes = part->max_nodes = 1 << between(trial->dice, 0, 6);
            part->per_task[RESOURCE_PROCS] = part->whole_nodes = true;
            request_add_up(request);
            request->time_limit = lengths[between(trial->dice, 0, G_N_ELEMENTS(lengths) - 1)];
            submission->licences = licences_create();
            submission->user = g_strdup("u0");
            submission->group = g_strdup("staff");
            submission->time = trial->now;
            g_autofree char *id = g_strdup_printf("%d", number);
            g_autoptr(lanai_job_t) job = job_create(number, id, submission);
            engine_put_job(trial->engine, job);
        }
        CU_ASSERT(compare_plan(trial) > 200);
    }
}

static void the_oracle_sees_overbooking(void)
{
    g_autoptr(trial_t) trial = trial_create(7, 4, "");
    trial_submit(trial, 20);
    trial_settle(trial, STEP_WHOLE_PLAN);
    CU_ASSERT_FATAL(trial->running->len > 0);
    const struct job *job = trial->running->pdata[0];
    for (int copy = 0; copy < 16; copy++)
        oracle_book(trial->oracle, job, job->allocation);
    CU_ASSERT_PTR_NOT_NULL(oracle_objection(trial->oracle, job, job->allocation));
}

CU_TestInfo planner_tests[] = {TEST(small_clusters), TEST(clusters_of_several_blocks),
                               TEST(gaps_between_wide_jobs), TEST(the_oracle_sees_overbooking),
                               CU_TEST_INFO_NULL};
