/* SPDX-License-Identifier: GPL-2.0-or-later */

/* What does one cycle cost on a machine of the size that Maui can just hold? Prints JSON.
 *
 * 1,000 nodes of 16 processors have 4,000 jobs between them and the queue, in simulated time. Each
 * cycle begins as a job ends and another arrives, and goes on until nothing more starts. Priorities
 * change with time and usage, so no cycle can reuse the order of the one before.
 * Usage: cycle-bench RESERVATIONDEPTH */
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

#include "bench/plain_engine.h"
#include "engine/engine.h"

enum { N_NODES = 1000, PROCS = 16, N_JOBS = 4000, N_USERS = 100, WARM_UP = 1000, CYCLES = 200 };

struct bench {
    struct engine *engine;
    GRand *dice;
    GPtrArray *running;
    seconds_t now;
    int last_key, starts;
};

static struct engine *create_engine(const char *depth, const char *more)
{
    g_autofree char *text = g_strconcat("XFACTORWEIGHT 100\nFSPOLICY DEDICATEDPS\nFSUSERWEIGHT 10\n"
                                        "USERCFG[DEFAULT] FSTARGET=1\nRESERVATIONDEPTH ",
                                        depth, more, nullptr);
    return plain_engine_create("maui.cfg", text, N_NODES, PROCS);
}

/* Two in five are nodes=N:ppn=16, up to 64 nodes; the rest are nodes=1:ppn=1 to 8. */
static void submit(struct bench *bench)
{
    g_autoptr(submission_t) submission = submission_create(1);
    request_init(submission->requests, "batch", 1, RESOURCE_FIRST_GENERIC);
    struct part *part = submission->requests->parts;
    bool is_wide = g_rand_int_range(bench->dice, 0, 5) < 2;
    part->tasks = part->min_nodes = part->max_nodes =
        is_wide ? 1 << g_rand_int_range(bench->dice, 0, 7) : 1;
    part->max_tasks_per_node = 1;
    part->per_task[RESOURCE_PROCS] = is_wide ? PROCS : 1 << g_rand_int_range(bench->dice, 0, 4);
    submission->requests->time_limit = g_rand_int_range(bench->dice, 30 * MINUTE, DAY);
    request_add_up(submission->requests);
    submission->user = g_strdup_printf("u%d", g_rand_int_range(bench->dice, 0, N_USERS));
    submission->group = g_strdup("staff");
    submission->time = bench->now;
    g_autofree char *id = g_strdup_printf("%d", ++bench->last_key);
    g_autoptr(lanai_job_t) job = job_create(bench->last_key, id, submission);
    engine_put_job(bench->engine, job);
}

static void end_next_job(struct bench *bench)
{
    const struct job *next = bench->running->pdata[0];
    POINTERS_FOREACH (bench->running, const struct job, job)
        next = job->allocation->end < next->allocation->end ? job : next;
    bench->now = MAX(bench->now, next->allocation->end);
    engine_drop_job(bench->engine, next->key);
    g_ptr_array_remove_fast(bench->running, (void *)next);
}

/* Returns how many jobs waited. */
static int settle(struct bench *bench, enum step_kind kind)
{
    for (;;) {
        const struct decisions *decisions = engine_step(bench->engine, bench->now, kind);
        for (guint i = 0; i < decisions->starts->len; i++, bench->starts++) {
            const struct start *start = &g_array_index(decisions->starts, struct start, i);
            struct job *job = job_create(start->job->key, start->job->id, start->job->submission);
            job->state = JOB_IS_RUNNING;
            job->allocation = booking_ref(start->booking);
            engine_put_job(bench->engine, job);
            g_ptr_array_add(bench->running, job);
        }
        if (!decisions->step_again)
            return decisions->considered;
    }
}

static bool measure(const char *depth, const char *more, enum step_kind kind, const char *name)
{
    struct bench bench = {create_engine(depth, more), .now = (seconds_t)50 * YEAR};
    if (!bench.engine)
        return false;
    bench.dice = g_rand_new_with_seed(1);
    bench.running = g_ptr_array_new_with_free_func((GDestroyNotify)job_unref);
    for (int i = 0; i < N_JOBS; i++)
        submit(&bench);
    settle(&bench, STEP_STARTS_ONLY);
    clock_t began = 0;
    int64_t waiting = 0;
    for (int cycle = -WARM_UP; cycle < CYCLES; cycle++) {
        if (cycle == 0) {
            began = clock();
            waiting = bench.starts = 0;
        }
        end_next_job(&bench);
        submit(&bench);
        waiting += settle(&bench, cycle < 0 ? STEP_STARTS_ONLY : kind);
    }
    printf("{\"depth\": \"%s\", \"cycle\": \"%s\", \"cpu_ms\": %.3f, \"waiting\": %d, "
           "\"starts\": %d}\n",
           depth, name, 1000.0 * (double)(clock() - began) / CLOCKS_PER_SEC / CYCLES,
           (int)(waiting / CYCLES), bench.starts);
    engine_destroy(bench.engine);
    g_ptr_array_unref(bench.running);
    g_rand_free(bench.dice);
    return true;
}

int main(int argc, char **argv)
{
    /* Under HIGHEST, a pass does not end once nothing more can start. */
    const char *depth = argc == 2 ? argv[1] : nullptr, *eager = "\nRESERVATIONPOLICY HIGHEST";
    if (depth && measure(depth, "", STEP_STARTS_ONLY, "starts")
        && measure(depth, "", STEP_STANDING_PLAN, "starts and reasons")
        && measure(depth, eager, STEP_STANDING_PLAN, "starts, reasons and every reservation")
        && measure(depth, "", STEP_WHOLE_PLAN, "a start time for every job"))
        return EXIT_SUCCESS;
    fputs("usage: cycle-bench RESERVATIONDEPTH\n", stderr);
    return 2;
}
