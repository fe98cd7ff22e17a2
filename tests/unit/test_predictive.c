/* SPDX-License-Identifier: GPL-2.0-or-later */

/* BACKFILLPOLICY PREDICTIVE on random clusters, and what its predictor learns. */
#include "engine/replan.h"
#include "sched/predictive.h"
#include "tests/unit/trial.h"

#define PREDICTIVE "BACKFILLPOLICY PREDICTIVE\nWAITTARGET 600\n"

static const char *const policies[] = {
    PREDICTIVE,
    "BACKFILLPOLICY PREDICTIVE",
    PREDICTIVE "USERCFG[u1] PRIORITY=3000\nUSERWEIGHT 1",
    PREDICTIVE "USERCFG[DEFAULT] MAXJOB=2,4 MAXPROC=40",
    PREDICTIVE "NODECFG[n[0-1]] PARTITION=p\nNODEACCESSPOLICY SINGLEUSER",
    PREDICTIVE "SRCFG[s] HOSTLIST=n0,n1 STARTTIME=00:10:00 ENDTIME=00:30:00 USERLIST=u2",
};

struct script {
    int seed, backlog;
    const char *policy;
    enum step_kind kind;
    void (*watch)(struct trial *trial);
};

/* One user's jobs are short, one's fill their limits, and the others' fall anywhere. */
static seconds_t real_end(const struct job *job)
{
    seconds_t limit = job->allocation->end - job->allocation->start;
    char user = job->submission->user[1];
    return job->allocation->start
           + (user == '0'   ? MIN(limit, 3)
              : user == '1' ? limit
                            : 1 + (seconds_t)(job->key * 7919) % limit);
}

static void end_jobs(struct trial *trial)
{
    for (guint i = trial->running->len; i-- > 0;) {
        const struct job *job = trial->running->pdata[i];
        if (real_end(job) > trial->now)
            continue;
        oracle_unbook(trial->oracle, job->key);
        engine_drop_job(trial->engine, job->key);
        g_ptr_array_remove_index(trial->running, i);
    }
}

/* Time moves as a host moves it, so a cluster takes many steps that a simulation does not. */
static struct trial *play(struct script script, int *adopted)
{
    enum { ROUNDS = 40, BETWEEN_ROUNDS = 47 };
    struct trial *trial = trial_create(script.seed, 4 + script.seed % 12, script.policy);
    struct replan *replan = nullptr;
    trial_submit(trial, script.backlog);
    for (int round = 0, step = 0; round < ROUNDS || trial->running->len; step++) {
        end_jobs(trial);
        if (round < ROUNDS && trial->now == MONDAY + (seconds_t)round * BETWEEN_ROUNDS) {
            trial_submit(trial, between(trial->dice, 0, 6));
            round++;
        }
        if (replan && step % 20 == 0) {
            replan_adopt(replan, trial->engine);
            g_clear_pointer(&replan, replan_destroy);
            ++*adopted;
        }
        trial_settle(trial, script.kind);
        if (script.watch)
            script.watch(trial);
        if (script.kind >= STEP_STANDING_PLAN && !replan && replan_is_wanted(trial->engine))
            replan_run(replan = replan_begin(trial->engine), nullptr);
        seconds_t next = round < ROUNDS ? MONDAY + (seconds_t)round * BETWEEN_ROUNDS : NEVER;
        POINTERS_FOREACH (trial->running, const struct job, job)
            next = MIN(next, real_end(job));
        trial->now = MIN(next, MAX(trial->wake_at, trial->now + 1));
    }
    replan_destroy(replan);
    return trial;
}

static void compare_with_a_simulation(int seed, int backlog, enum step_kind kind)
{
    const char *policy = policies[seed % G_N_ELEMENTS(policies)];
    int adopted = 0;
    g_autoptr(trial_t) live = play((struct script){seed, backlog, policy, kind}, &adopted),
                       simulated =
                           play((struct script){seed, backlog, policy, STEP_STARTS_ONLY}, &adopted);
    EXPECT(live->n_started > 10 && (adopted || !backlog), "seed %d shows nothing", seed);
    EXPECT(g_string_equal(live->history, simulated->history),
           "seed %d: the starts differ under '%s'", seed, policy);
}

static void a_cluster_and_a_simulation_make_the_same_starts(void)
{
    for (int seed = 0; seed < scaled(48); seed++)
        compare_with_a_simulation(seed, 0, STEP_STANDING_PLAN);
}

static void so_they_do_on_a_deep_queue(void)
{
    for (int seed = 0; seed < scaled(6); seed++)
        compare_with_a_simulation(seed, 400, seed % 2 ? STEP_STANDING_PLAN : STEP_QUICK);
}

static struct {
    uint64_t key;
    seconds_t start;
    int count;
} promise;

static void check_the_oldest(struct trial *trial)
{
    g_autoptr(snapshot_t) snapshot = engine_snapshot(trial->engine, false);
    const struct job_status *oldest = nullptr;
    for (guint i = 0; i < snapshot->waiting->len; i++) {
        const struct job_status *status = &g_array_index(snapshot->waiting, struct job_status, i);
        if (!reason_blocks(&status->reason)
            && (!oldest || status->claim->job->key < oldest->claim->job->key)
            && oracle_earliest(trial->oracle, status->claim->job, trial->now) < NEVER)
            oldest = status;
    }
    if (!oldest || trial->now - oldest->queued_since < 600)
        return;
    uint64_t key = oldest->claim->job->key;
    seconds_t start = oracle_earliest(trial->oracle, oldest->claim->job, trial->now);
    EXPECT(oldest->reserved && oldest->booking->start == start && start > trial->now
               && (key != promise.key || start <= promise.start),
           "seed %d: job %lu is past the target, and was left waiting or put back", trial->seed,
           key);
    promise.count += key == promise.key;
    promise.key = key;
    promise.start = start;
}

static void nothing_passes_the_oldest_job_once_it_is_past_the_target(void)
{
    for (int seed = 0; seed < 40; seed++) {
        promise.key = 0;
        trial_destroy(play(
            (struct script){seed, 40, policies[seed % 2 * 2], STEP_WHOLE_PLAN, check_the_oldest},
            nullptr));
    }
    EXPECT(promise.count > 1000, "only %d promises were checked", promise.count);
}

static struct job *job_of(uint64_t key, const char *user, seconds_t limit, seconds_t start)
{
    g_autoptr(submission_t) submission = submission_create(1);
    request_init(submission->requests, DEFAULT_NAME, 1, 2);
    submission->user = g_strdup(user);
    submission->requests->time_limit = limit;
    struct job *job = job_create(key, "1", submission);
    job->state = JOB_IS_RUNNING;
    job->allocation = booking_create(0, 2);
    job->allocation->start = start;
    return job;
}

static void learn(struct predictor *predictor, const char *user, seconds_t limit, seconds_t length)
{
    g_autoptr(lanai_job_t) job = job_of(1, user, limit, MONDAY - length);
    predictor_note_run(predictor, &(struct followed_job){}, job, MONDAY);
}

static double predicted(const struct predictor *predictor, const char *user, seconds_t limit,
                        seconds_t now)
{
    g_autoptr(lanai_job_t) job = job_of(2, user, limit, 0);
    return predictor_estimate(predictor, job->submission, now).typical;
}

static void a_prediction_follows_the_users_like_jobs_and_stays_within_the_limit(void)
{
    struct predictor *predictor = predictor_create();
    for (int i = 0; i < 40; i++)
        learn(predictor, "ann", i % 2 ? DAY : 10 * HOUR, i % 2 ? MINUTE : 5 * HOUR);
    CU_ASSERT(predicted(predictor, "ann", DAY, MONDAY) < 5 * MINUTE);
    CU_ASSERT(predicted(predictor, "ann", 10 * HOUR, MONDAY) > HOUR);
    CU_ASSERT(predicted(predictor, "ann", 30, MONDAY) <= 30.01);
    CU_ASSERT(predicted(predictor, "bob", DAY, MONDAY) > 4 * HOUR);
    predictor_destroy(predictor);
}

static void a_job_that_runs_on_tells_against_a_short_history(void)
{
    struct predictor *predictor = predictor_create();
    for (int i = 0; i < RUNS_KEPT; i++)
        learn(predictor, "ann", DAY, MINUTE);
    double before = predicted(predictor, "ann", DAY, MONDAY);
    struct followed_job subject = {};
    g_autoptr(lanai_job_t) job = job_of(3, "ann", DAY, MONDAY);
    predictor_follow(predictor, &subject, job);
    CU_ASSERT_EQUAL(predicted(predictor, "ann", DAY, MONDAY), before);
    CU_ASSERT(predicted(predictor, "ann", DAY, MONDAY + HOUR) > 2 * before);
    predictor_let_go(predictor, &subject, job->key);
    CU_ASSERT_EQUAL(predicted(predictor, "ann", DAY, MONDAY + HOUR), before);
    CU_ASSERT_EQUAL(g_hash_table_size(predictor->kinds), 0);
    predictor_destroy(predictor);
}

static void the_target_follows_the_last_years_longest_wait(void)
{
    g_autoptr(policy_t) automatic = policy_of(""), fixed = policy_of("WAITTARGET 1:00:00");
    struct predictor *predictor = predictor_create();
    seconds_t least = predictive_target(automatic, predictor, MONDAY);
    learn(predictor, "ann", DAY, MINUTE);
    predictor_note_wait(predictor, 5 * DAY, MONDAY);
    predictor_note_wait(predictor, 2 * DAY, MONDAY + YEAR / 2);
    seconds_t first = predictive_target(automatic, predictor, MONDAY + YEAR - WEEK),
              second = predictive_target(automatic, predictor, MONDAY + YEAR + 8 * WEEK);
    CU_ASSERT(first > 2 * DAY && first < 5 * DAY && second > least && second < 2 * DAY);
    CU_ASSERT_EQUAL(predictive_target(automatic, predictor, MONDAY + 2 * YEAR), least);
    CU_ASSERT_EQUAL(predictive_target(fixed, predictor, MONDAY), HOUR);
    CU_ASSERT_EQUAL(g_hash_table_size(predictor->users), 1);
    predictor_note_wait(predictor, 0, MONDAY + 2 * YEAR);
    CU_ASSERT_EQUAL(g_hash_table_size(predictor->users), 0);
    predictor_destroy(predictor);
}

CU_TestInfo predictive_tests[] = {
    TEST(a_cluster_and_a_simulation_make_the_same_starts),
    TEST(so_they_do_on_a_deep_queue),
    TEST(nothing_passes_the_oldest_job_once_it_is_past_the_target),
    TEST(a_prediction_follows_the_users_like_jobs_and_stays_within_the_limit),
    TEST(a_job_that_runs_on_tells_against_a_short_history),
    TEST(the_target_follows_the_last_years_longest_wait),
    CU_TEST_INFO_NULL};
