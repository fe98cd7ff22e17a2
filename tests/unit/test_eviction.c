/* SPDX-License-Identifier: GPL-2.0-or-later */

/* Random trees, rules and ranks, in combination. */
#include "engine/replan.h"
#include "tests/unit/trial.h"

static const char *const modes[] = {"REQUEUE", "REQUEUE", "REQUEUE,CANCEL", "SUSPEND,REQUEUE",
                                    "SUSPEND"};

#define PICK(dice, list) (list)[between(dice, 0, G_N_ELEMENTS(list) - 1)]

static void add_tree(GString *policy, GRand *dice, const char *prefix, const char *resource)
{
    for (int i = 0; i < N_ACCOUNTS - 1; i++) {
        const char *account = random_accounts[i];
        g_string_append_printf(
            policy, "JOBSET[%s] ACCOUNT=%s\nQUOTACFG[%s%s] JOBS=%s SURPLUS=%d RECLAIM=%d %s QUOTA=",
            account, account, prefix, account, account, !one_in(dice, 6), !one_in(dice, 4),
            strchr(account, '.') ? "" : resource);
        if (one_in(dice, 4))
            g_string_append_printf(policy, "%d\n", between(dice, 0, *prefix ? 2 : 12));
        else
            g_string_append_printf(policy, "%d%%\n", between(dice, 15, 60));
    }
}

static void add_rules(GString *policy, GRand *dice)
{
    static const char *const sides[] = {"u0", "u1", "u2,u3", "!u0", "!u1", "ALL"};
    for (int user = 0; user < 4; user++)
        g_string_append_printf(policy, "JOBSET[u%d] USER=u%d\n", user, user);
    for (int i = between(dice, 1, 3); i > 0; i--)
        g_string_append_printf(
            policy, "PREEMPTCFG[r%d] PREEMPTOR=%s PREEMPTEE=%s MINRUNTIME=%d MODE=%s\n", i,
            PICK(dice, sides), PICK(dice, sides), 100 * between(dice, 0, 2), PICK(dice, modes));
    for (int node = 0; node < 4 && one_in(dice, 2); node++)
        g_string_append_printf(
            policy, "NODECFG[n%d] RANK=u%d:50,u%d:40 RANKPREEMPT=TRUE RETIREMENTTIME=%d\n", node,
            node, (node + 1) % 4, 50 * node);
    if (one_in(dice, 3))
        g_string_append(policy, "USERCFG[u2] JOBFLAGS=PREEMPTOR\nUSERCFG[u3] JOBFLAGS=PREEMPTEE\n");
}

static char *random_policy(int seed, bool has_grace)
{
    g_autoptr(GRand) dice = g_rand_new_with_seed(seed);
    GString *policy = g_string_new(nullptr);
    g_string_printf(policy,
                    "MAXPREEMPTPERMINUTE 1000\nRMPOLLINTERVAL 600\nRESERVATIONDEPTH "
                    "%s\nPREEMPTPOLICY %s\nGRACETIME %d\n",
                    one_in(dice, 2) ? "1" : "ALL", PICK(dice, modes), has_grace ? 30 : 0);
    if (seed % 4 != 0)
        add_tree(policy, dice, "", "");
    if (seed % 4 == 3)
        add_tree(policy, dice, "lic", "RESOURCE=license:solver");
    if (seed % 4 != 1)
        add_rules(policy, dice);
    return g_string_free(policy, false);
}

static bool is_in_group(const struct job *job, const struct quota_group *group)
{
    const char *name = group->name + (g_str_has_prefix(group->name, "lic") ? 3 : 0),
               *account = job->submission->account;
    return g_str_has_prefix(account, name)
           && (!account[strlen(name)] || account[strlen(name)] == '.');
}

static double charge_of(const struct job *job, const struct quota_group *group, bool is_suspended)
{
    const GArray *licences = job->submission->licences;
    int index = licences_find(licences, "solver");
    if (!is_in_group(job, group))
        return 0;
    if (g_str_has_prefix(group->name, "lic"))
        return index < 0 ? 0 : g_array_index(licences, struct licence, index).count;
    return is_suspended ? 0 : (double)booking_total(job->allocation, RESOURCE_PROCS);
}

static double use_of(const struct trial *trial, const struct quota_group *group)
{
    double use = 0;
    POINTERS_FOREACH (trial->running, const struct job, job)
        use += charge_of(job, group, false);
    POINTERS_FOREACH (trial->suspended, const struct job, job)
        use += charge_of(job, group, true);
    return use;
}

static void check_quotas(const struct trial *trial, const struct snapshot *snapshot,
                         const struct decisions *decisions)
{
    const struct charter *charter = snapshot->site->charter;
    for (int i = 0; i < charter->n_groups; i++) {
        const struct quota_group *group = &charter->groups[i];
        if (!group->name)
            continue;
        double use = use_of(trial, group), guarantee = snapshot->quotas[i].guarantee + QUOTA_SLACK;
        EXPECT(group->takes_surplus || use <= guarantee, "seed %d: %s is past its cap", trial->seed,
               group->name);
        for (guint k = 0; group->first_child < 0 && use <= guarantee && k < decisions->orders->len;
             k++) {
            const struct order *order = &g_array_index(decisions->orders, struct order, k);
            bool is_chosen_now =
                order->kind == ORDER_WARN || (order->kind == ORDER_EVICT && !group->terms.grace);
            EXPECT(!is_chosen_now || !is_in_group(order->job, group)
                       || !g_str_has_prefix(order->eviction->rule, "QUOTACFG")
                       || g_str_has_prefix(order->eviction->rule, "QUOTACFG[lic")
                              != g_str_has_prefix(group->name, "lic"),
                   "seed %d: job %s is evicted inside the guarantee of %s", trial->seed,
                   order->job->id, group->name);
        }
    }
}

/* With any one victim left running, the job would not fit. That is judged at the moment of choice,
 * and only where no cap may be what needs it gone. */
static void check_victims(const struct trial *trial, const struct snapshot *snapshot,
                          const struct decisions *decisions)
{
    const struct order *orders = (struct order *)decisions->orders->data,
                       *end = orders + decisions->orders->len;
    bool has_one_cause = orders != end && !decisions->starts->len && !trial->suspended->len
                         && !policy_number(snapshot->site->policy, KEY_GRACE_TIME);
    for (const struct order *order = orders; order < end; order++)
        has_one_cause &= order->kind == ORDER_EVICT && order->eviction->mode != EVICT_SUSPEND
                         && g_str_equal(order->eviction->claimant, orders->eviction->claimant);
    for (int i = 0; i < snapshot->site->charter->n_groups; i++)
        has_one_cause &= snapshot->site->charter->groups[i].takes_surplus;
    g_autoptr(GPtrArray) claimants =
        has_one_cause ? engine_jobs_named(trial->engine, orders->eviction->claimant, true)
                      : nullptr;
    if (!claimants || !claimants->len || snapshot->dooms->len != decisions->orders->len)
        return;
    /* Room may be set aside for these too. */
    int rivals = 0;
    for (guint i = 0; i < snapshot->waiting->len; i++) {
        const struct job_status *status = &g_array_index(snapshot->waiting, struct job_status, i);
        rivals +=
            status->claim->job != claimants->pdata[0]
            && (status->reason.code == REASON_EVICTING
                || oracle_earliest(trial->oracle, status->claim->job, trial->now) == trial->now);
    }
    for (const struct order *order = orders; order < end; order++)
        oracle_unbook(trial->oracle, order->job->key);
    EXPECT(oracle_earliest(trial->oracle, claimants->pdata[0], trial->now) == trial->now,
           "seed %d: the victims are too few", trial->seed);
    for (const struct order *order = orders; !rivals && order < end; order++) {
        oracle_book(trial->oracle, order->job, order->job->allocation);
        EXPECT(oracle_earliest(trial->oracle, claimants->pdata[0], trial->now) > trial->now,
               "seed %d: job %s is a needless victim", trial->seed, order->job->id);
        oracle_unbook(trial->oracle, order->job->key);
    }
    for (const struct order *order = orders; order < end; order++)
        oracle_book(trial->oracle, order->job, order->job->allocation);
}

static void inspect(struct trial *trial, const struct decisions *decisions)
{
    g_autoptr(snapshot_t) snapshot = engine_snapshot(trial->engine, true);
    check_quotas(trial, snapshot, decisions);
    check_victims(trial, snapshot, decisions);
}

static int run_to_the_end(int seed, bool has_grace)
{
    enum { ARRIVAL_ROUNDS = 25, MAX_ROUNDS = 5000 };
    g_autofree char *policy = random_policy(seed, has_grace);
    g_autoptr(trial_t) trial = trial_create(seed, 4 + seed % 7, policy);
    trial->inspect = inspect;
    int round = 0;
    for (; round < MAX_ROUNDS
           && (round < ARRIVAL_ROUNDS || trial->running->len || trial->suspended->len);
         round++) {
        trial_pass_time(trial, 1000);
        trial_submit(trial, round < ARRIVAL_ROUNDS ? between(trial->dice, 0, 5) : 0);
        trial_settle(trial, seed % 3 ? STEP_STARTS_ONLY : STEP_WHOLE_PLAN);
    }
    EXPECT(round < MAX_ROUNDS, "seed %d: it never ends", seed);
    trial_step(trial, STEP_WHOLE_PLAN);
    g_autoptr(snapshot_t) snapshot = engine_snapshot(trial->engine, false);
    for (guint i = 0; i < snapshot->waiting->len; i++) {
        const struct job_status *status = &g_array_index(snapshot->waiting, struct job_status, i);
        g_autofree char *why = reason_sentence(&status->reason, trial->now);
        EXPECT(oracle_earliest(trial->oracle, status->claim->job, trial->now) == NEVER
                   || status->reason.code == REASON_QUOTA
                   || status->reason.code == REASON_MAY_NOT_BORROW,
               "seed %d: job %s never started: %s", seed, status->claim->job->id, why);
    }
    return trial->n_evicted;
}

static void every_job_finishes_within_the_rules(void)
{
    int evictions = 0;
    for (int seed = 0; seed < scaled(800); seed++)
        evictions += run_to_the_end(seed, seed >= scaled(600));
    EXPECT(evictions > scaled(3000), "only %d evictions", evictions);
}

static void a_deep_queue_evicts_beside_its_full_pass(void)
{
    int evictions = 0;
    for (int seed = 0; seed < scaled(12); seed++) {
        g_autofree char *policy = random_policy(seed, seed % 3);
        g_autoptr(trial_t) trial = trial_create(seed, 12, policy);
        trial->inspect = inspect;
        trial_submit(trial, 400);
        for (int round = 0; round < 60; round++) {
            trial_settle(trial, STEP_STANDING_PLAN);
            struct replan *replan = replan_begin(trial->engine);
            replan_run(replan, nullptr);
            trial_pass_time(trial, 1000);
            trial_submit(trial, 3);
            replan_adopt(replan, trial->engine);
            replan_destroy(replan);
        }
        evictions += trial->n_evicted;
    }
    EXPECT(evictions > scaled(100), "only %d evictions", evictions);
}

static void a_stale_reading_starts_nothing(void)
{
    g_autoptr(trial_t) trial =
        trial_create(1, 40, "LICENSECFG[solver] SERVER=1@lic\nLICENSECFG[mesher] SERVER=1@lic");
    trial->cluster->is_real = true;
    g_autoptr(GPtrArray) readings = licence_readings_create();
    licence_readings_add(readings, "solver", trial->now - 111)->issued = 9;
    licence_readings_add(readings, "mesher", trial->now - 110)->issued = 9;
    engine_set_readings(trial->engine, readings);
    trial_submit(trial, 100);
    trial_settle(trial, STEP_WHOLE_PLAN);
    int meshers = 0;
    POINTERS_FOREACH (trial->running, const struct job, job) {
        CU_ASSERT(licences_find(job->submission->licences, "solver") < 0);
        meshers += licences_find(job->submission->licences, "mesher") >= 0;
    }
    g_autoptr(snapshot_t) snapshot = engine_snapshot(trial->engine, true);
    const char *problem = g_array_index(snapshot->licence_states, struct licence_state, 0).problem;
    CU_ASSERT(meshers > 0 && problem && strstr(problem, "too old"));
}

CU_TestInfo eviction_tests[] = {TEST(every_job_finishes_within_the_rules),
                                TEST(a_deep_queue_evicts_beside_its_full_pass),
                                TEST(a_stale_reading_starts_nothing), CU_TEST_INFO_NULL};
