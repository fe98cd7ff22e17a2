/* SPDX-License-Identifier: GPL-2.0-or-later */

/* Jobs whose search is long, or hopeless: they get the right place, and hold nobody else up. */
#include "engine/replan.h"
#include "tests/unit/trial.h"

enum { PROCS = 4, LEAF = 16 };

/* An engine on nodes that are all alike. Nothing that it starts is reported back to it. */
struct rig {
    struct engine *engine;
    GRand *dice;
    int n_nodes, last_key;
    seconds_t now;
    const struct decisions *decisions;
    struct snapshot *snapshot;
};

static void rig_clear(struct rig *rig)
{
    snapshot_unref(rig->snapshot);
    engine_destroy(rig->engine);
    g_rand_free(rig->dice);
}

typedef struct rig rig_t;
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(rig_t, rig_clear)

static struct rig rig_of(int seed, int n_nodes, const char *policy_text)
{
    g_autoptr(policy_t) policy = policy_of(policy_text);
    g_autoptr(GTimeZone) zone = g_time_zone_new_utc();
    g_autoptr(cluster_t) cluster = cluster_create(n_nodes, nullptr);
    cluster->n_levels = 1;
    cluster->n_switches = n_nodes / LEAF + 1;
    for (int index = 0; index < n_nodes; index++) {
        g_autofree char *name = g_strdup_printf("n%d", index);
        struct node *node = cluster_define_node(cluster, index, name, nullptr);
        node->capacity[RESOURCE_PROCS] = PROCS;
        node->switches = g_memdup2(&(int){index / LEAF}, sizeof(int));
    }
    struct rig rig = {engine_create(policy, zone), g_rand_new_with_seed(seed), n_nodes,
                      .now = MONDAY};
    engine_set_cluster(rig.engine, cluster);
    return rig;
}

/* For an hour, and each part on that many whole nodes. */
static struct submission *ask(const struct rig *rig, const char *user, int n_parts, int nodes)
{
    struct submission *submission = submission_create(1);
    request_init(submission->requests, "batch", n_parts, RESOURCE_FIRST_GENERIC);
    submission->requests->time_limit = HOUR;
    for (int i = 0; i < n_parts; i++) {
        struct part *part = &submission->requests->parts[i];
        part->tasks = part->min_nodes = part->max_nodes = nodes;
        part->per_task[RESOURCE_PROCS] = PROCS;
    }
    submission->user = g_strdup(user);
    submission->group = g_strdup("staff");
    submission->time = rig->now;
    return submission;
}

static struct submission *ask_for_a_row(const struct rig *rig, const char *user, int nodes)
{
    struct submission *submission = ask(rig, user, 1, nodes);
    submission->requests->parts->contiguous = true;
    return submission;
}

/* Takes over both. Returns the job's key. */
static uint64_t put(struct rig *rig, struct submission *submission, struct booking *allocation)
{
    request_add_up(submission->requests);
    g_autofree char *id = g_strdup_printf("%d", ++rig->last_key);
    g_autoptr(lanai_job_t) job = job_create(rig->last_key, id, submission);
    job->state = allocation ? JOB_IS_RUNNING : JOB_IS_WAITING;
    job->allocation = allocation;
    engine_put_job(rig->engine, job);
    submission_unref(submission);
    return job->key;
}

static void occupy(struct rig *rig, int node, amount_t procs, seconds_t length)
{
    struct booking *allocation = booking_create(1, RESOURCE_FIRST_GENERIC);
    allocation->nodes[0] = node;
    allocation->start = rig->now - DAY;
    allocation->end = rig->now + length;
    booking_amounts(allocation, 0)[RESOURCE_PROCS] = procs;
    put(rig, ask(rig, "tenant", 1, 1), allocation);
}

static struct nodeset *nodes_from(const struct rig *rig, int first, int end)
{
    struct nodeset *nodes = nodeset_create(rig->n_nodes);
    for (int node = first; node < end; node++)
        nodeset_put(nodes, node, true);
    return nodes;
}

static void step(struct rig *rig, enum step_kind kind)
{
    rig->decisions = engine_step(rig->engine, rig->now, kind);
    snapshot_unref(rig->snapshot);
    rig->snapshot = engine_snapshot(rig->engine, false);
}

static void full_pass(struct rig *rig)
{
    CU_ASSERT(replan_is_wanted(rig->engine));
    struct replan *replan = replan_begin(rig->engine);
    replan_run(replan, nullptr);
    replan_adopt(replan, rig->engine);
    replan_destroy(replan);
    step(rig, STEP_STANDING_PLAN);
}

static const struct job_status *status_of(const struct rig *rig, uint64_t key)
{
    const struct job_status *status = (struct job_status *)rig->snapshot->waiting->data;
    while (status->claim->job->key != key)
        status++;
    return status;
}

/* 0 if it starts, and NEVER if it has no place. */
static seconds_t wait_of(const struct rig *rig, uint64_t key)
{
    for (guint i = 0; i < rig->decisions->starts->len; i++)
        if (g_array_index(rig->decisions->starts, struct start, i).job->key == key)
            return 0;
    const struct booking *booking = status_of(rig, key)->booking;
    return booking ? MAX(booking->start - rig->now, 1) : NEVER;
}

static int ascending(const void *a, const void *b)
{
    return *(const int *)a - *(const int *)b;
}

/* Of the rows of that many nodes that begin at a multiple of `stride`, when the first is free. */
static int first_free_row(const int *ends, int count, int length, int stride)
{
    int first = INT_MAX;
    for (int from = 0; from + length <= count; from += stride) {
        int last = 0;
        for (int node = from; node < from + length; node++)
            last = MAX(last, ends[node]);
        first = MIN(first, last);
    }
    return first;
}

/* Each of these would fail its test at a thousand times, one for each job that ends. */
static void a_rough_search_is_exact_where_room_only_grows(void)
{
    enum { NODES = 2048, PARTS = 128 };
    for (int seed = 0; seed < 4; seed++) {
        g_auto(rig_t) rig = rig_of(seed, NODES, "");
        int ends[NODES], length = between(rig.dice, 20, 600), each = between(rig.dice, 5, 15);
        for (int node = 0; node < NODES; node++)
            occupy(&rig, node, PROCS, ends[node] = between(rig.dice, MINUTE, 2 * DAY));
        struct submission *jobs[] = {ask_for_a_row(&rig, "u", length), ask(&rig, "u", 1, LEAF),
                                     ask(&rig, "u", PARTS, each), ask(&rig, "u", NODES, 1)};
        for (int node = 0; node < NODES; node++)
            jobs[3]->requests->parts[node].required = nodes_from(&rig, node, node + 1);
        jobs[1]->requests->parts->max_leaves = 1;
        int expected[] = {first_free_row(ends, NODES, length, 1),
                          first_free_row(ends, NODES, LEAF, LEAF), 0, 0};
        qsort(ends, NODES, sizeof *ends, ascending);
        expected[2] = ends[PARTS * each - 1];
        expected[3] = ends[NODES - 1];
        for (size_t i = 0; i < G_N_ELEMENTS(jobs); i++) {
            uint64_t key = put(&rig, jobs[i], nullptr);
            for (int round = 0; round < 2; round++) {
                step(&rig, STEP_WHOLE_PLAN);
                EXPECT(wait_of(&rig, key) == expected[i], "seed %d, kind %zu: %ld and not %d", seed,
                       i, wait_of(&rig, key), expected[i]);
            }
            engine_drop_job(rig.engine, key);
        }
    }
}

static void submit_rival_parts(struct trial *trial, int n_parts)
{
    g_autoptr(submission_t) submission = submission_create(1);
    struct request *request = submission->requests;
    request_init(request, g_array_index(trial->cluster->classes, struct job_class, 0).name, n_parts,
                 trial->cluster->n_resources);
    for (struct part *part = request->parts; part < request->parts + n_parts; part++) {
        part->min_nodes = part->max_nodes = between(trial->dice, 1, 3);
        part->tasks = part->min_nodes + between(trial->dice, 0, 2);
        part->per_task[RESOURCE_PROCS] = 1;
        part->whole_nodes = one_in(trial->dice, 3);
    }
    request_add_up(request);
    request->time_limit = between(trial->dice, 100, 2000);
    submission->licences = licences_create();
    licences_add(submission->licences, "solver", 1);
    submission->user = g_strdup("rival");
    submission->group = g_strdup("staff");
    submission->time = trial->now;
    g_autofree char *id = g_strdup_printf("%d", ++trial->n_submitted);
    g_autoptr(lanai_job_t) job = job_create(trial->n_submitted, id, submission);
    engine_put_job(trial->engine, job);
}

static void many_parts_among_gaps_overbook_nothing(void)
{
    for (int seed = 0; seed < 4; seed++) {
        g_autoptr(trial_t) trial = trial_create(seed, 300, "");
        trial_submit(trial, 300);
        trial_settle(trial, STEP_WHOLE_PLAN);
        for (int round = 0; round < 5; round++) {
            submit_rival_parts(trial, 90);
            trial_submit(trial, 20);
        }
        trial_settle(trial, STEP_WHOLE_PLAN);
        g_autoptr(snapshot_t) snapshot = engine_snapshot(trial->engine, false);
        int placed = 0;
        for (guint i = 0; i < snapshot->waiting->len; i++) {
            const struct job_status *each = &g_array_index(snapshot->waiting, struct job_status, i);
            if (!each->booking)
                continue;
            const char *objection =
                oracle_objection(trial->oracle, each->claim->job, each->booking);
            EXPECT(!objection, "seed %d, job %s: %s", seed, each->claim->job->id, objection);
            oracle_book(trial->oracle, each->claim->job, each->booking);
            placed += !strcmp(each->claim->job->submission->user, "rival");
        }
        CU_ASSERT_EQUAL(placed, 5);
    }
}

static void a_part_leaves_later_ones_the_nodes_that_they_need(void)
{
    g_auto(rig_t) rig = rig_of(0, 3, "");
    struct submission *names_one = ask(&rig, "u", 2, 1), *has_one = ask(&rig, "u", 2, 1);
    struct part *second = &names_one->requests->parts[1];
    second->tasks = second->min_nodes = second->max_nodes = 2;
    second->required = nodes_from(&rig, 0, 1);
    uint64_t key = put(&rig, names_one, nullptr);
    step(&rig, STEP_WHOLE_PLAN);
    CU_ASSERT_EQUAL(wait_of(&rig, key), 0);
    engine_drop_job(rig.engine, key);

    /* The only node for its second part is the first that is free. */
    for (int node = 0; node < 3; node++)
        occupy(&rig, node, PROCS, 100 + 5000 * node);
    has_one->requests->parts[1].filter = nodes_from(&rig, 0, 1);
    key = put(&rig, has_one, nullptr);
    step(&rig, STEP_WHOLE_PLAN);
    CU_ASSERT_EQUAL(wait_of(&rig, key), 5100);
}

/* Every other node of the first 8,000 is busy, so only the last few make a row. */
static void fill_the_queue_with_rows(struct rig *rig)
{
    for (int node = 0; node < 8000; node += 2)
        occupy(rig, node, PROCS, between(rig->dice, DAY, 2 * DAY));
    for (int i = 0; i < 250; i++) {
        struct submission *submission = ask_for_a_row(rig, "hog", 100);
        submission->requests->parts->filter = nodes_from(rig, i, 8000);
        put(rig, submission, nullptr);
    }
}

static void one_user_cannot_spend_the_budget_of_others(void)
{
    g_auto(rig_t) rig = rig_of(0, 8020, "");
    fill_the_queue_with_rows(&rig);
    uint64_t plain = put(&rig, ask(&rig, "other", 1, 1), nullptr),
             starts = put(&rig, ask_for_a_row(&rig, "other", 10), nullptr),
             waits = put(&rig, ask_for_a_row(&rig, "other", 30), nullptr);
    step(&rig, STEP_STANDING_PLAN);
    CU_ASSERT_EQUAL(wait_of(&rig, plain), 0);
    CU_ASSERT_EQUAL(wait_of(&rig, starts), 0);
    CU_ASSERT(wait_of(&rig, waits) > 0 && wait_of(&rig, waits) < NEVER);
    CU_ASSERT_EQUAL(wait_of(&rig, plain - 1), NEVER);
}

static void a_job_that_is_put_off_starts_by_the_full_pass(void)
{
    g_auto(rig_t) rig = rig_of(0, 8020, "RESERVATIONDEPTH 3");
    fill_the_queue_with_rows(&rig);
    uint64_t key = put(&rig, ask_for_a_row(&rig, "hog", 10), nullptr);
    step(&rig, STEP_STANDING_PLAN);
    CU_ASSERT_EQUAL(wait_of(&rig, key), NEVER);
    CU_ASSERT_EQUAL(status_of(&rig, key)->reason.code, REASON_PUT_OFF);
    full_pass(&rig);
    CU_ASSERT_EQUAL(wait_of(&rig, key), 0);

    /* Once they have gone, each step makes the whole plan again. */
    for (uint64_t gone = key - 250; gone < key; gone++)
        engine_drop_job(rig.engine, gone);
    step(&rig, STEP_STANDING_PLAN);
    full_pass(&rig);
    CU_ASSERT(rig.decisions->is_whole_plan);
}

/* Its nodes could hold it, but they do not lie in a row; or it would miss its deadline. */
static void a_job_with_no_place_holds_nobody_up(void)
{
    for (int has_deadline = 0; has_deadline < 2; has_deadline++) {
        g_auto(rig_t) rig = rig_of(0, 4, "");
        for (int node = 0; node < 3; node++)
            occupy(&rig, node, PROCS, DAY);
        for (int i = 0; i < 400; i++)
            put(&rig, ask(&rig, "u", 1, 4), nullptr);
        struct submission *hopeless = ask(&rig, "u", 1, 3);
        struct part *part = hopeless->requests->parts;
        part->filter = nodes_from(&rig, 0, 4);
        nodeset_put(part->filter, 1, false);
        part->contiguous = !has_deadline;
        hopeless->requests->deadline = has_deadline ? rig.now + 2 * HOUR : 0;
        uint64_t key = put(&rig, hopeless, nullptr);
        step(&rig, STEP_STANDING_PLAN);
        full_pass(&rig);
        uint64_t small = put(&rig, ask(&rig, "u", 1, 1), nullptr);
        step(&rig, STEP_STANDING_PLAN);
        CU_ASSERT_EQUAL(wait_of(&rig, key), NEVER);
        CU_ASSERT_EQUAL(wait_of(&rig, small), 0);
    }
}

/* Each node has two tenants and one must go. To search again for each would take minutes. */
static void a_wide_job_evicts_no_more_than_it_needs(void)
{
    enum { NODES = 4000 };
    g_auto(rig_t) rig = rig_of(0, NODES,
                               "JOBSET[high] USER=u\nJOBSET[low] USER=tenant\n"
                               "PREEMPTCFG[a] PREEMPTOR=high PREEMPTEE=low MODE=REQUEUE\n");
    for (int i = 0; i < 2 * NODES; i++)
        occupy(&rig, i / 2, PROCS / 2, DAY);
    struct submission *wide = ask(&rig, "u", 1, NODES - 1);
    wide->requests->parts->per_task[RESOURCE_PROCS] = PROCS / 2;
    put(&rig, wide, nullptr);
    step(&rig, STEP_STANDING_PLAN);
    g_autoptr(nodeset_t) freed = nodeset_create(NODES);
    int evicted = 0;
    for (guint i = 0; i < rig.decisions->orders->len; i++) {
        const struct order *order = &g_array_index(rig.decisions->orders, struct order, i);
        if (order->kind == ORDER_EVICT)
            nodeset_put(freed, order->job->allocation->nodes[0], true);
        evicted += order->kind == ORDER_EVICT;
    }
    CU_ASSERT_EQUAL(evicted, NODES - 1);
    CU_ASSERT_EQUAL(nodeset_count(freed), NODES - 1);
}

static struct submission *ask_with_alternatives(struct rig *rig, int count, int nodes)
{
    struct submission *submission = ask(rig, "u", 1, nodes);
    submission->requests->islands = nodesets_create();
    for (int i = 0; i < count; i++) {
        struct nodeset *island = nodeset_create_full(rig->n_nodes);
        island->words[0] = (uint64_t)g_rand_int(rig->dice) << 32 | g_rand_int(rig->dice);
        g_ptr_array_add(submission->requests->islands, island);
    }
    return submission;
}

static void many_alternatives_do_not_wear_out_the_site(void)
{
    g_auto(rig_t) rig = rig_of(0, 64, "");
    step(&rig, STEP_STANDING_PLAN);
    g_autoptr(snapshot_t) before = snapshot_ref(rig.snapshot);
    for (int i = 0; i < 120; i++)
        put(&rig, ask_with_alternatives(&rig, 1000, 60), nullptr);
    step(&rig, STEP_STANDING_PLAN);
    CU_ASSERT(site_size(before->site) > 110000);
    rig.now++;
    step(&rig, STEP_STANDING_PLAN);
    CU_ASSERT_PTR_EQUAL(before->site, rig.snapshot->site);
}

static void a_job_with_alternatives_is_one_reservation(void)
{
    g_auto(rig_t) rig = rig_of(0, 64, "RESERVATIONDEPTH 2");
    for (int node = 0; node < 64; node++)
        occupy(&rig, node, PROCS, DAY);
    put(&rig, ask_with_alternatives(&rig, 40, 2), nullptr);
    uint64_t second = put(&rig, ask(&rig, "u", 1, 2), nullptr),
             third = put(&rig, ask(&rig, "u", 1, 2), nullptr);
    step(&rig, STEP_WHOLE_PLAN);
    CU_ASSERT(status_of(&rig, second)->reserved && !status_of(&rig, third)->reserved);
}

CU_TestInfo costly_tests[] = {TEST(a_rough_search_is_exact_where_room_only_grows),
                              TEST(many_parts_among_gaps_overbook_nothing),
                              TEST(a_part_leaves_later_ones_the_nodes_that_they_need),
                              TEST(one_user_cannot_spend_the_budget_of_others),
                              TEST(a_job_that_is_put_off_starts_by_the_full_pass),
                              TEST(a_job_with_no_place_holds_nobody_up),
                              TEST(a_wide_job_evicts_no_more_than_it_needs),
                              TEST(many_alternatives_do_not_wear_out_the_site),
                              TEST(a_job_with_alternatives_is_one_reservation),
                              CU_TEST_INFO_NULL};
