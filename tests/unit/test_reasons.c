/* SPDX-License-Identifier: GPL-2.0-or-later */

/* Each stated reason is true: take its cause away, and the job starts or gets another. */
#include "engine/inquiry.h"
#include "service/scene.h"
#include "tests/unit/trial.h"

static const char *const policies[] = {
    "",
    "RESERVATIONDEPTH 1",
    "BACKFILLPOLICY NONE",
    "RESERVATIONDEPTH 2\nUSERCFG[DEFAULT] MAXJOB=2\nUSERCFG[u1] MAXPROC=6",
    "USERCFG[DEFAULT] MAXIJOB=2\nSYSCFG MAXPROC=30",
    "NODEACCESSPOLICY SINGLEUSER",
    "RESERVATIONDEPTH 3\nSRCFG[lab] STARTTIME=00:00:20 ENDTIME=12:00:00 TASKCOUNT=2 USERLIST=u0",
    "PROCWEIGHT 10\nCLASSCFG[DEFAULT] MAX.WCLIMIT=00:10:00",
};

/* Through text, as a saved state has it. */
static struct scene *copy_scene(const struct trial *trial)
{
    g_autoptr(scene_t) scene = engine_scene(trial->engine);
    g_autoptr(json_object) written = scene_to_json(scene),
                           read = json_tokener_parse(document_text(written));
    g_autoptr(GError) error = nullptr;
    struct scene *copy = scene_from_json(read, &error);
    if (!copy)
        g_error("%s", error->message);
    return copy;
}

static void remove_job(struct scene *scene, uint64_t key)
{
    for (guint i = scene->jobs->len; i-- > 0;)
        if (((struct job *)scene->jobs->pdata[i])->key == key)
            g_ptr_array_remove_index(scene->jobs, i);
}

/* The reason that the job has in the scene. A null policy is the scene's own. */
static char *outcome(struct scene *scene, const struct policy *policy, uint64_t key, bool *starts)
{
    struct engine *engine = scene_stage(scene, policy ? policy : scene->policy);
    const struct decisions *decisions = engine_step(engine, scene->now, STEP_WHOLE_PLAN);
    *starts = false;
    for (guint i = 0; i < decisions->starts->len; i++)
        *starts |= g_array_index(decisions->starts, struct start, i).job->key == key;
    char *reason = engine_reason(engine, key);
    engine_destroy(engine);
    return reason;
}

static struct policy *without_line(const char *text, int line)
{
    g_auto(GStrv) lines = g_strsplit(text, "\n", -1);
    *lines[line - 1] = '\0';
    g_autofree char *rest = g_strjoinv("\n", lines);
    return policy_of(rest);
}

/* Returns the policy to use in its place, or null. */
static struct policy *remove_cause(struct scene *scene, const char *text,
                                   const struct job_status *status,
                                   const struct explanation *explanation)
{
    const struct reason *reason = &status->reason;
    const GPtrArray *lists[] = {explanation->running, explanation->ahead};
    if (reason->setting && reason->setting->source.file)
        return without_line(text, reason->setting->source.line);
    if (reason->code == REASON_RESERVED || reason->code == REASON_NODE_RULE)
        return without_line(text, reason->code == REASON_RESERVED ? 2 : 1);
    for (int node = 0; reason->code == REASON_NODES_DOWN && node < scene->cluster->n_nodes; node++)
        g_array_index(scene->statuses, struct node_status, node).state = NODE_UP;
    for (size_t i = 0; i < G_N_ELEMENTS(lists); i++)
        POINTERS_FOREACH (lists[i], const struct job_status, other)
            remove_job(scene, other->claim->job->key);
    return nullptr;
}

static void check_alternatives(const struct trial *trial, const struct job *job,
                               const GArray *alternatives)
{
    for (guint i = 0; i < alternatives->len; i++) {
        g_autoptr(scene_t) scene = copy_scene(trial);
        bool starts;
        remove_job(scene, job->key);
        g_ptr_array_add(scene->jobs,
                        job_create(job->key, job->id,
                                   g_array_index(alternatives, struct alternative, i).submission));
        g_autofree char *reason = outcome(scene, nullptr, job->key, &starts);
        EXPECT(starts, "seed %d: job %s was to start if it asked for less, but %s", trial->seed,
               job->id, reason);
    }
}

static void check_job(const struct trial *trial, const char *text, struct inquiry *inquiry,
                      const struct job_status *status, int *counts)
{
    const struct job *job = status->claim->job;
    struct explanation explanation = inquiry_explain(inquiry, status);
    g_autofree char *stated = reason_sentence(&status->reason, trial->now);
    g_autoptr(scene_t) same = copy_scene(trial), changed = copy_scene(trial);
    g_autoptr(policy_t) policy = remove_cause(changed, text, status, &explanation);
    /* When those that it names are gone, others of higher priority take their place. */
    for (const struct job_status *other = (void *)inquiry_snapshot(inquiry)->waiting->data;
         status->reason.code == REASON_PRIORITY && explanation.ahead->len && other < status;
         other++)
        remove_job(changed, other->claim->job->key);
    bool starts;
    g_autofree char *again = outcome(same, nullptr, job->key, &starts);
    EXPECT(!starts && g_str_equal(again, stated), "seed %d: job %s, saved, has '%s' for '%s'",
           trial->seed, job->id, again, stated);
    g_autofree char *after = outcome(changed, policy, job->key, &starts);
    /* One that the empty cluster could not hold has no cause to remove. */
    EXPECT(starts || !g_str_equal(after, stated) || status->reason.code == REASON_TOO_BIG,
           "seed %d: with its cause gone, job %s still waits because %s", trial->seed, job->id,
           stated);
    check_alternatives(trial, job, explanation.alternatives);
    counts[status->reason.code]++;
    counts[REASON_NONE] += (int)explanation.alternatives->len;
    explanation_clear(&explanation);
}

static void each_reason_and_each_way_out_is_true(void)
{
    int counts[N_REASONS] = {};
    for (int seed = 0; seed < 160; seed++) {
        const char *text = policies[seed % G_N_ELEMENTS(policies)];
        g_autoptr(trial_t) trial = trial_create(seed, 4 + seed % 7, text);
        for (int round = 0; round < 4; round++) {
            trial_pass_time(trial, 10);
            trial_submit(trial, 5);
            trial_settle(trial, STEP_WHOLE_PLAN);
        }
        g_autoptr(snapshot_t) snapshot = engine_snapshot(trial->engine, true);
        g_autoptr(inquiry_t) inquiry = inquiry_create(snapshot, nullptr);
        for (guint i = 0; i < snapshot->waiting->len; i++)
            check_job(trial, text, inquiry, &g_array_index(snapshot->waiting, struct job_status, i),
                      counts);
    }
    const enum reason_code expected[] = {REASON_NONE,       REASON_RESOURCES, REASON_PRIORITY,
                                         REASON_RESERVED,   REASON_NODE_RULE, REASON_LIMIT,
                                         REASON_IDLE_LIMIT, REASON_NODES_DOWN};
    for (size_t i = 0; i < G_N_ELEMENTS(expected); i++)
        EXPECT(counts[expected[i]] >= 3, "too few cases of %s", reason_word(expected[i]));
}

CU_TestInfo reason_tests[] = {TEST(each_reason_and_each_way_out_is_true), CU_TEST_INFO_NULL};
