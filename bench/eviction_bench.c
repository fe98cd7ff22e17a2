/* SPDX-License-Identifier: GPL-2.0-or-later */

/* What does a step cost when it must evict, against one that need not? Prints JSON.
 *
 * The machine is full of jobs of one processor, under 1,000 quota groups. Half of the groups run
 * and borrow. A job then arrives for one of those, and waits; or for an idle group, and evicts.
 * Usage: eviction-bench [WAITING JOBS] */
#include <stdio.h>
#include <stdlib.h>

#include "bench/plain_engine.h"
#include "engine/engine.h"

enum {
    N_NODES = 250,
    PROCS = 40,
    N_PARENTS = 40,
    N_CHILDREN = 24,
    N_LEAVES = N_PARENTS * N_CHILDREN,
    ROUNDS = 201
};

struct bench {
    struct engine *engine;
    seconds_t now;
    int last_key;
};

static struct engine *create_engine(void)
{
    g_autoptr(GString) text = g_string_new("MAXPREEMPTPERMINUTE 1000\nRESERVATIONDEPTH 1\n");
    for (int parent = 0; parent < N_PARENTS; parent++) {
        g_string_append_printf(text, "QUOTACFG[g%d] QUOTA=1.0 SURPLUS=TRUE RECLAIM=TRUE\n", parent);
        for (int child = 0; child < N_CHILDREN; child++)
            g_string_append_printf(text, "QUOTACFG[g%d.%d] QUOTA=0.04 SURPLUS=TRUE\n", parent,
                                   child);
    }
    return plain_engine_create("lanai.cfg", text->str, N_NODES, PROCS);
}

/* Even leaves are the busy ones. */
static void submit(struct bench *bench, int leaf)
{
    g_autoptr(submission_t) submission = submission_create(1);
    request_init(submission->requests, "batch", 1, RESOURCE_FIRST_GENERIC);
    submission->requests->parts->per_task[RESOURCE_PROCS] = submission->requests->parts->max_nodes =
        1;
    submission->requests->time_limit = DAY;
    request_add_up(submission->requests);
    submission->user = g_strdup_printf("u%d", leaf % N_LEAVES);
    submission->group = g_strdup("staff");
    submission->account =
        g_strdup_printf("g%d.%d", leaf % N_LEAVES / N_CHILDREN, leaf % N_CHILDREN);
    submission->time = bench->now;
    g_autofree char *id = g_strdup_printf("%d", ++bench->last_key);
    g_autoptr(lanai_job_t) job = job_create(bench->last_key, id, submission);
    engine_put_job(bench->engine, job);
}

/* Returns the microseconds of the first step, and adds up the evictions. */
static int64_t settle(struct bench *bench, int *evictions)
{
    int64_t first = 0;
    bench->now++;
    for (guint news = 1; news;) {
        int64_t began = g_get_monotonic_time();
        const struct decisions *decisions =
            engine_step(bench->engine, bench->now, STEP_STANDING_PLAN);
        first = first ? first : g_get_monotonic_time() - began;
        for (guint i = 0; i < decisions->starts->len; i++) {
            const struct start *start = &g_array_index(decisions->starts, struct start, i);
            g_autoptr(lanai_job_t) job =
                job_create(start->job->key, start->job->id, start->job->submission);
            job->state = JOB_IS_RUNNING;
            job->allocation = booking_ref(start->booking);
            engine_put_job(bench->engine, job);
        }
        for (guint i = 0; i < decisions->orders->len; i++, ++*evictions)
            engine_drop_job(bench->engine,
                            g_array_index(decisions->orders, struct order, i).job->key);
        news = decisions->starts->len + decisions->orders->len;
    }
    return first;
}

static int ascending(const void *a, const void *b)
{
    return (int)(*(const int64_t *)a - *(const int64_t *)b);
}

int main(int argc, char **argv)
{
    struct bench bench = {create_engine(), (seconds_t)50 * YEAR};
    int waiting = argc > 1 ? (int)strtol(argv[1], nullptr, 10) : 0, evictions[2] = {};
    for (int i = 0; i < N_NODES * PROCS + waiting; i++)
        submit(&bench, 2 * i);
    settle(&bench, evictions);
    int64_t times[2][ROUNDS];
    for (int round = 0; round < ROUNDS; round++) {
        for (int evicts = 0; evicts < 2; evicts++) {
            submit(&bench, 2 * round + evicts);
            times[evicts][round] = settle(&bench, &evictions[evicts]);
            if (!evicts)
                engine_drop_job(bench.engine, bench.last_key);
        }
    }
    qsort(times[0], ROUNDS, sizeof **times, ascending);
    qsort(times[1], ROUNDS, sizeof **times, ascending);
    int64_t plain = times[0][ROUNDS / 2], evicting = times[1][ROUNDS / 2];
    printf("{\"waiting\": %d, \"plain_us\": %d, \"evicting_us\": %d, \"ratio\": %.2f, "
           "\"evictions\": %d}\n",
           waiting, (int)plain, (int)evicting, (double)evicting / (double)plain, evictions[1]);
    engine_destroy(bench.engine);
    return evictions[0] != 0 || evictions[1] != ROUNDS;
}
