/* SPDX-License-Identifier: GPL-2.0-or-later */

/* What holds through a whole random workload, under any policy. */
#include "engine/replan.h"
#include "tests/unit/trial.h"

static const char *const policies[] = {
    "",
    "RESERVATIONDEPTH 1",
    "RESERVATIONDEPTH 3\nBACKFILLPOLICY BESTFIT",
    "RESERVATIONDEPTH 2\nBACKFILLPOLICY GREEDY",
    "BACKFILLPOLICY NONE",
    "RESERVATIONPOLICY NEVER\nNODEALLOCATIONPOLICY LASTAVAILABLE",
    "RESERVATIONDEPTH 2\nRESERVATIONPOLICY HIGHEST\nXFACTORWEIGHT 100",
    "FSPOLICY DEDICATEDPS\nFSUSERWEIGHT 100\nUSERCFG[DEFAULT] FSTARGET=25",
    "USERCFG[DEFAULT] MAXJOB=2,4 MAXIJOB=5\nRESERVATIONDEPTH 2",
    "NODEACCESSPOLICY SINGLEUSER",
    "USERCFG[u1] QDEF=gold\nQOSCFG[gold] QFLAGS=RESERVEALWAYS\nRESERVATIONDEPTH 1",
};

/* With nothing running, only a job that the cluster cannot hold may still wait. */
static void expect_none_left_behind(struct trial *trial)
{
    trial_step(trial, STEP_WHOLE_PLAN);
    g_autoptr(GPtrArray) waiting = engine_jobs_named(trial->engine, nullptr, true);
    POINTERS_FOREACH (waiting, const struct job, job)
        EXPECT(oracle_earliest(trial->oracle, job, trial->now) == NEVER,
               "seed %d: job %s never started", trial->seed, job->id);
}

static struct trial *run_workload(int seed, const char *policy, enum step_kind kind)
{
    struct trial *trial = trial_create(seed, 3 + seed % 12, policy);
    for (int round = 0; round < 30 || trial->running->len; round++) {
        trial_pass_time(trial, 10);
        trial_submit(trial, round < 30 ? between(trial->dice, 0, 6) : 0);
        trial_settle(trial, kind);
    }
    return trial;
}

static void every_job_runs_and_nothing_is_overbooked(void)
{
    for (int seed = 0; seed < scaled(330); seed++) {
        g_autoptr(trial_t) trial =
            run_workload(seed, policies[seed % G_N_ELEMENTS(policies)], STEP_WHOLE_PLAN);
        EXPECT(trial->n_started > 10, "seed %d: too few starts to show anything", seed);
        expect_none_left_behind(trial);
    }
}

/* The simulator plans only as far as the starts need, and must still do what the cluster would. */
static void a_short_plan_makes_the_same_starts(void)
{
    for (int seed = 0; seed < scaled(330); seed++) {
        const char *policy = policies[seed % G_N_ELEMENTS(policies)];
        g_autoptr(trial_t) whole = run_workload(seed, policy, STEP_WHOLE_PLAN),
                           brief = run_workload(seed, policy, STEP_STARTS_ONLY);
        EXPECT(g_string_equal(whole->history, brief->history),
               "seed %d: the starts differ under '%s'", seed, policy);
    }
}

static void expect_within_limits(const struct trial *trial, int most_jobs, int most_procs)
{
    int64_t jobs[4] = {}, procs[4] = {};
    POINTERS_FOREACH (trial->running, const struct job, job) {
        int user = job->submission->user[1] - '0';
        procs[user] += booking_total(job->allocation, RESOURCE_PROCS);
        jobs[user]++;
        EXPECT(jobs[user] <= most_jobs && procs[user] <= most_procs,
               "seed %d: user %d is past a limit", trial->seed, user);
    }
}

static void hard_limits_are_never_passed(void)
{
    for (int seed = 0; seed < 100; seed++) {
        g_autoptr(trial_t) trial =
            trial_create(seed, 12, "USERCFG[DEFAULT] MAXJOB=2,3 MAXPROC=10,16\nRESERVATIONDEPTH 2");
        for (int round = 0; round < 40; round++) {
            trial_submit(trial, 3);
            trial_settle(trial, STEP_STARTS_ONLY);
            expect_within_limits(trial, 3, 16);
            trial_pass_time(trial, 10);
        }
    }
}

struct promise {
    uint64_t key;
    seconds_t start;
};

static void check_first_in_line(const struct trial *trial, struct promise *promise)
{
    g_autoptr(snapshot_t) snapshot = engine_snapshot(trial->engine, false);
    for (guint i = 0; i < snapshot->waiting->len; i++) {
        const struct job_status *status = &g_array_index(snapshot->waiting, struct job_status, i);
        uint64_t key = status->claim->job->key;
        seconds_t start = oracle_earliest(trial->oracle, status->claim->job, trial->now);
        if (start == NEVER)
            continue;
        EXPECT(start > trial->now && (key != promise->key || start <= promise->start),
               "seed %d: job %lu, first in line, was left waiting or put back", trial->seed, key);
        *promise = (struct promise){key, start};
        return;
    }
}

static void the_first_in_line_is_never_put_back(void)
{
    for (int seed = 0; seed < scaled(200); seed++) {
        g_autoptr(trial_t) trial = trial_create(seed, 4 + seed % 9, policies[seed % 5]);
        struct promise promise = {};
        for (int round = 0; round < 40; round++) {
            trial_submit(trial, 3);
            trial_settle(trial, STEP_WHOLE_PLAN);
            check_first_in_line(trial, &promise);
            trial_pass_time(trial, 10);
        }
    }
}

/* The full pass is begun, and adopted some events later, as when another thread runs it. */
static void run_deep_queue(int seed)
{
    g_autoptr(trial_t) trial = trial_create(seed, 20 + 10 * (seed % 7), policies[seed % 2]);
    struct replan *replan = nullptr;
    struct promise promise = {};
    int adopted = 0;
    trial_submit(trial, 700);
    for (int round = 0; round < 100 || trial->running->len || replan; round++) {
        trial_pass_time(trial, 30);
        trial_submit(trial, round < 100 ? between(trial->dice, 0, 3) : 0);
        if (replan && (one_in(trial->dice, 3) || !trial->running->len)) {
            replan_adopt(replan, trial->engine);
            g_clear_pointer(&replan, replan_destroy);
            adopted++;
        }
        trial_settle(trial, seed / 2 % 2 && round % 7 ? STEP_QUICK : STEP_STANDING_PLAN);
        check_first_in_line(trial, &promise);
        if (!replan && replan_is_wanted(trial->engine))
            replan_run(replan = replan_begin(trial->engine), nullptr);
    }
    EXPECT(adopted > 10, "seed %d: the queue was never deep", seed);
    expect_none_left_behind(trial);
}

static void a_deep_queue_runs_by_its_standing_plan(void)
{
    for (int seed = 0; seed < scaled(8); seed++)
        run_deep_queue(seed);
}

static void plan_afresh(const struct trial *trial)
{
    struct replan *replan = replan_begin(trial->engine);
    replan_run(replan, nullptr);
    replan_adopt(replan, trial->engine);
    replan_destroy(replan);
}

/* On a busy cluster there is never a moment at which every start has been heard of. */
static void a_plan_leaves_room_for_starts_under_way(void)
{
    for (int seed = 0; seed < 6; seed++) {
        g_autoptr(trial_t) trial = trial_create(seed, 200, "");
        trial_submit(trial, 800);
        trial_step(trial, STEP_STANDING_PLAN);
        plan_afresh(trial);
        g_autoptr(snapshot_t) snapshot = engine_snapshot(trial->engine, false);
        int planned = 0;
        for (guint i = 0; i < snapshot->waiting->len; i++) {
            const struct job_status *each = &g_array_index(snapshot->waiting, struct job_status, i);
            if (!each->booking
                || !EXPECT(!oracle_objection(trial->oracle, each->claim->job, each->booking),
                           "seed %d: job %s has no room", seed, each->claim->job->id))
                continue;
            oracle_book(trial->oracle, each->claim->job, each->booking);
            planned++;
        }
        CU_ASSERT(trial->n_started > 10 && planned > 300 && planned + trial->n_started <= 800);
    }
}

static void arrivals_at_the_end_need_no_full_pass(void)
{
    int extended = 0;
    for (int seed = 0; seed < 6; seed++) {
        g_autoptr(trial_t) trial =
            trial_create(seed, 30, seed ? "QUEUETIMEWEIGHT 0" : "RESERVATIONDEPTH 2");
        trial_submit(trial, 600);
        for (int round = 0; round < 12; round++) {
            int started = trial->n_started;
            trial_settle(trial, STEP_STANDING_PLAN);
            /* Beside a job that has started, a new plan may choose other nodes. */
            bool is_wanted = replan_is_wanted(trial->engine) || trial->n_started > started;
            g_autoptr(snapshot_t) before = engine_snapshot(trial->engine, false);
            plan_afresh(trial);
            g_autoptr(snapshot_t) after = engine_snapshot(trial->engine, false);
            for (guint i = 0; !is_wanted && i < after->waiting->len; i++) {
                const struct job_status *a = &g_array_index(before->waiting, struct job_status, i),
                                        *b = &g_array_index(after->waiting, struct job_status, i);
                EXPECT(a->reserved == b->reserved
                           && (a->booking ? a->booking->start : 0)
                                  == (b->booking ? b->booking->start : 0),
                       "seed %d: the full pass gives job %s another place", seed,
                       a->claim->job->id);
            }
            extended += !is_wanted;
            trial_submit(trial, 2);
        }
    }
    CU_ASSERT(extended > 20);
}

static void expect_same_queue(const struct trial *one, const struct trial *other)
{
    g_autoptr(snapshot_t) ours = engine_snapshot(one->engine, false),
                          theirs = engine_snapshot(other->engine, false);
    CU_ASSERT_EQUAL_FATAL(ours->waiting->len, theirs->waiting->len);
    for (guint i = 0; i < ours->waiting->len; i++) {
        const struct job_status *a = &g_array_index(ours->waiting, struct job_status, i),
                                *b = &g_array_index(theirs->waiting, struct job_status, i);
        if (!EXPECT(a->claim->job->key == b->claim->job->key && a->reason.code
                        && reason_blocks(&a->reason) == reason_blocks(&b->reason),
                    "seed %d: the queues differ at place %u", one->seed, i))
            return;
    }
}

/* Where time changes no priority, ranking only the arrivals loses nothing. */
static void quick_steps_make_the_same_starts(void)
{
    static const char *const timeless[] = {
        "QUEUETIMEWEIGHT 0\nPROCWEIGHT 1",
        "QUEUETIMEWEIGHT 0\nWALLTIMEWEIGHT 1\nRESERVATIONDEPTH 2",
        "QUEUETIMEWEIGHT 0\nPROCWEIGHT 1\nUSERCFG[DEFAULT] MAXJOB=4,6"};
    for (int seed = 0; seed < 6; seed++) {
        const char *policy = timeless[seed % G_N_ELEMENTS(timeless)];
        g_autoptr(trial_t) quick = trial_create(seed, 20, policy),
                           whole = trial_create(seed, 20, policy);
        for (int round = 0; round < 40; round++) {
            struct trial *both[] = {quick, whole};
            for (size_t i = 0; i < G_N_ELEMENTS(both); i++) {
                trial_pass_time(both[i], 10);
                trial_submit(both[i], round ? 5 : 600);
                trial_settle(both[i], i ? STEP_STANDING_PLAN : STEP_QUICK);
            }
            expect_same_queue(quick, whole);
        }
        CU_ASSERT(trial_step(quick, STEP_QUICK)->was_quick && quick->n_started > 30);
        EXPECT(g_string_equal(quick->history, whole->history), "seed %d: the starts differ", seed);
    }
}

CU_TestInfo engine_tests[] = {TEST(every_job_runs_and_nothing_is_overbooked),
                              TEST(a_short_plan_makes_the_same_starts),
                              TEST(hard_limits_are_never_passed),
                              TEST(the_first_in_line_is_never_put_back),
                              TEST(a_deep_queue_runs_by_its_standing_plan),
                              TEST(a_plan_leaves_room_for_starts_under_way),
                              TEST(arrivals_at_the_end_need_no_full_pass),
                              TEST(quick_steps_make_the_same_starts),
                              CU_TEST_INFO_NULL};
