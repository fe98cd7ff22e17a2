/* SPDX-License-Identifier: GPL-2.0-or-later */

/* The priorities that Maui 3.3.1 computed, in tests/data/priority. */
#include <math.h>
#include <stdlib.h>

#include "cfgparse/load.h"
#include "engine/memory.h"
#include "engine/snapshot.h"
#include "tests/unit/unit.h"

constexpr seconds_t OBSERVED = MONDAY + HOUR;

enum { NODE_NAME, NODE_PROCS, NODE_MEMORY, NODE_SWAP, NODE_DISK };
enum { USAGE_WINDOW, USAGE_TYPE, USAGE_NAME, USAGE_AMOUNT };
enum {
    JOB_ID,
    JOB_STATE,
    JOB_USER,
    JOB_GROUP,
    JOB_ACCOUNT,
    JOB_CLASS,
    JOB_QOS,
    JOB_SUBMIT,
    JOB_START,
    JOB_LIMIT,
    JOB_NODES,
    JOB_PROCS,
    JOB_MEMORY,
    JOB_SWAP,
    JOB_DISK,
    JOB_BYPASS
};

typedef char *cell_t;

static int number(const char *text)
{
    return (int)strtol(text, nullptr, 10);
}

/* The rows after the header; none if the case has no such file. */
static GPtrArray *read_table(const char *folder, const char *name)
{
    g_autofree char *path = g_build_filename(folder, name, nullptr), *text = nullptr;
    g_auto(GStrv) lines =
        g_strsplit(g_file_get_contents(path, &text, nullptr, nullptr) ? text : "header", "\n", -1);
    GPtrArray *rows = g_ptr_array_new_with_free_func((GDestroyNotify)g_strfreev);
    for (char **line = lines + 1; *line && **line; line++)
        g_ptr_array_add(rows, g_strsplit(*line, "\t", -1));
    return rows;
}

static struct cluster *read_cluster(const char *folder)
{
    g_autoptr(GPtrArray) rows = read_table(folder, "nodes.tsv");
    struct cluster *cluster = cluster_create((int)rows->len, nullptr);
    for (int i = 0; i < cluster->n_nodes; i++) {
        char **row = rows->pdata[i];
        struct node *node = cluster_define_node(cluster, i, row[NODE_NAME], nullptr);
        node->capacity[RESOURCE_PROCS] = number(row[NODE_PROCS]);
        node->capacity[RESOURCE_MEMORY] = number(row[NODE_MEMORY]);
        node->swap = number(row[NODE_SWAP]);
        node->disk = number(row[NODE_DISK]);
    }
    return cluster;
}

static struct memory *read_memory(const char *folder, const struct policy *policy,
                                  const GPtrArray *jobs)
{
    g_autoptr(GPtrArray) usage = read_table(folder, "usage.tsv");
    struct memory *memory = memory_create();
    struct ledger *ledger = memory->ledger = ledger_create(
        (seconds_t)policy_number(policy, KEY_FS_INTERVAL), (int)policy_number(policy, KEY_FS_DEPTH),
        policy_number(policy, KEY_FS_DECAY), OBSERVED);
    POINTERS_FOREACH (usage, cell_t, row) {
        enum scope scope = scope_from_noun(row[USAGE_TYPE]);
        ledger_set(ledger,
                   scope == SCOPE_GLOBAL ? ledger->total
                                         : ledger_account(ledger, scope, row[USAGE_NAME]),
                   number(row[USAGE_WINDOW]), number(row[USAGE_AMOUNT]));
    }
    POINTERS_FOREACH (jobs, cell_t, row) {
        struct job_memory job = {number(row[JOB_ID]), MONDAY + number(row[JOB_SUBMIT]),
                                 .bypassed = number(row[JOB_BYPASS])};
        g_array_append_val(memory->jobs, job);
    }
    return memory;
}

static struct submission *submission_of(char **row)
{
    struct submission *submission = submission_create(1);
    struct request *request = submission->requests;
    request_init(request, row[JOB_CLASS], 1, RESOURCE_FIRST_GENERIC);
    request->parts->tasks = number(row[JOB_PROCS]);
    request->parts->per_task[RESOURCE_PROCS] = 1;
    request->parts->per_task[RESOURCE_MEMORY] = number(row[JOB_MEMORY]);
    request_add_up(request);
    request->nodes = number(row[JOB_NODES]);
    request->swap = request->procs * number(row[JOB_SWAP]);
    request->disk = request->procs * number(row[JOB_DISK]);
    request->time_limit = number(row[JOB_LIMIT]);
    submission->user = g_strdup(row[JOB_USER]);
    submission->group = g_strdup(row[JOB_GROUP]);
    submission->account = g_str_equal(row[JOB_ACCOUNT], "-") ? nullptr : g_strdup(row[JOB_ACCOUNT]);
    submission->qos = g_str_equal(row[JOB_QOS], DEFAULT_NAME) ? nullptr : g_strdup(row[JOB_QOS]);
    submission->time = MONDAY + number(row[JOB_SUBMIT]);
    return submission;
}

/* Running jobs fill whole nodes, from the last one down, which has the most memory. */
static struct booking *allocation_of(char **row, const struct cluster *cluster, int *nodes_left)
{
    int per_node = cluster->nodes->capacity[RESOURCE_PROCS];
    struct booking *booking =
        booking_create(number(row[JOB_PROCS]) / per_node, cluster->n_resources);
    booking->start = MONDAY + number(row[JOB_START]);
    booking->end = booking->start + number(row[JOB_LIMIT]);
    *nodes_left -= booking->n_nodes;
    for (int i = 0; i < booking->n_nodes; i++) {
        booking->nodes[i] = MAX(*nodes_left, 0) + i;
        booking_amounts(booking, i)[RESOURCE_PROCS] = per_node;
        booking_amounts(booking, i)[RESOURCE_MEMORY] = per_node * number(row[JOB_MEMORY]);
    }
    return booking;
}

static struct snapshot *observe(const char *folder)
{
    g_autofree char *path = g_build_filename(folder, "maui.cfg", nullptr);
    g_autoptr(GPtrArray) findings = findings_create(), jobs = read_table(folder, "jobs.tsv");
    g_autoptr(policy_t) policy = policy_load(path, nullptr, findings);
    g_autoptr(cluster_t) cluster = read_cluster(folder);
    g_autoptr(memory_t) memory = read_memory(folder, policy, jobs);
    g_autoptr(GTimeZone) zone = g_time_zone_new_utc();
    struct engine *engine = engine_create(policy, zone);
    engine_recall(engine, memory);
    engine_set_cluster(engine, cluster);
    int nodes_left = cluster->n_nodes;
    POINTERS_FOREACH (jobs, cell_t, row) {
        g_autoptr(submission_t) submission = submission_of(row);
        g_autoptr(lanai_job_t) job = job_create(number(row[JOB_ID]), row[JOB_ID], submission);
        if (g_str_equal(row[JOB_STATE], "Running")) {
            job->state = JOB_IS_RUNNING;
            job->allocation = allocation_of(row, cluster, &nodes_left);
        }
        engine_put_job(engine, job);
    }
    engine_step(engine, OBSERVED, STEP_WHOLE_PLAN);
    struct snapshot *snapshot = engine_snapshot(engine, true);
    engine_destroy(engine);
    return snapshot;
}

/* Where Maui's own answer is a fault. */
static double as_meant(const char *name, int job, double mauis)
{
    /* Bob's PRIORITY=0 is 0, not the default user's 10, which CREDWEIGHT doubles. */
    if (g_str_has_prefix(name, "07") && job == 3)
        return mauis - 20;
    /* Hours from its target, a job gets next to nothing for it. */
    return g_str_has_prefix(name, "13") ? fmod(mauis, 1e8) : mauis;
}

static int check_case(const char *root, const char *name)
{
    g_autofree char *folder = g_build_filename(root, name, nullptr),
                    *answers = g_build_filename(
                        root, g_str_has_prefix(name, "25") ? "17-fairshare-targets" : name,
                        nullptr);
    g_autoptr(snapshot_t) snapshot = observe(folder);
    g_autoptr(GPtrArray) expected = read_table(answers, "expected.tsv");
    int checked = 0;
    POINTERS_FOREACH (expected, cell_t, row) {
        double wanted = as_meant(name, number(row[0]), g_ascii_strtod(row[1], nullptr));
        for (guint i = 0; i < snapshot->waiting->len; i++) {
            const struct job_status *status =
                &g_array_index(snapshot->waiting, struct job_status, i);
            if (g_str_equal(status->claim->job->id, row[0]))
                checked +=
                    EXPECT(fabs(status->priority - wanted) <= 0.01, "%s, job %s: %.3f, not %.2f",
                           name, row[0], status->priority, wanted);
        }
    }
    return checked;
}

static void priorities_equal_mauis(void)
{
    g_autofree char *root = data_path("priority");
    g_autoptr(GDir) cases = g_dir_open(root, 0, nullptr);
    int checked = 0;
    for (const char *name; (name = g_dir_read_name(cases));)
        checked += check_case(root, name);
    CU_ASSERT_EQUAL(checked, 148);
}

CU_TestInfo priority_tests[] = {TEST(priorities_equal_mauis), CU_TEST_INFO_NULL};
