/* SPDX-License-Identifier: GPL-2.0-or-later */

#include "simulator/replay.h"

#include "engine/memory.h"

enum {
    SLOWDOWN_FLOOR = 10, /* seconds; shorter runs count as this long */
    PROGRESS_EVERY = 4096, /* jobs */
};

struct simulated_job {
    uint64_t key;
    struct job *job;
    seconds_t run_time, end;
};

struct simulation {
    struct workload *workload;
    const struct world *world;
    const struct replay_options *options;
    struct engine *engine;
    const struct logged_job *next;
    GHashTable *waiting; /* by key */
    GSequence *running; /* by end */
    uint64_t last_key;
    seconds_t now, wake_at, last_event;
    seconds_t first_submit, last_end;
    double work;
    struct replay_result result; /* its means are sums until the end */
};

static void free_job(void *data)
{
    job_unref(((struct simulated_job *)data)->job);
    g_free(data);
}

static int compare_ends(const void *first, const void *second, void *unused G_GNUC_UNUSED)
{
    const struct simulated_job *a = first, *b = second;
    return a->end != b->end ? (a->end > b->end) - (a->end < b->end)
                            : (a->key > b->key) - (a->key < b->key);
}

static struct simulated_job *first_to_end(const struct simulation *simulation)
{
    GSequenceIter *first = g_sequence_get_begin_iter(simulation->running);
    return g_sequence_iter_is_end(first) ? NULL : g_sequence_get(first);
}

static void finish_first(struct simulation *simulation, const char *outcome)
{
    const struct simulated_job *simulated = first_to_end(simulation);
    const struct job *job = simulated->job;
    seconds_t end = MIN(simulated->end, simulation->now);
    simulation->work += (double)booking_total(job->allocation, RESOURCE_PROCS)
                        * (double)(end - job->allocation->start);
    simulation->last_end = end;
    if (simulation->options->on_run)
        simulation->options->on_run(simulation->options->context, &(struct run){job, end, outcome});
    engine_drop_job(simulation->engine, job->key);
    g_sequence_remove(g_sequence_get_begin_iter(simulation->running));
}

static void arrive(struct simulation *simulation, const struct logged_job *logged)
{
    const char *problem;
    g_autoptr(submission_t) submission = world_submit(simulation->world, logged, &problem);
    uint64_t key = ++simulation->last_key;
    if (key % PROGRESS_EVERY == 0 && simulation->options->on_progress)
        simulation->options->on_progress(simulation->options->context, (int64_t)key);
    if (!submission) {
        workload_skip(simulation->workload, problem, "job", logged->id);
        return;
    }
    struct simulated_job *simulated = g_new(struct simulated_job, 1);
    *simulated =
        (struct simulated_job){key, job_create(key, logged->id, submission), logged->run_time};
    g_hash_table_insert(simulation->waiting, &simulated->key, simulated);
    engine_put_job(simulation->engine, simulated->job);
    simulation->first_submit = MIN(simulation->first_submit, logged->submit);
}

static void start(struct simulation *simulation, const struct start *decided)
{
    const struct replay_options *options = simulation->options;
    seconds_t elapsed = simulation->now - workload_facts(simulation->workload)->time_zero;
    if (elapsed >= options->fail_from && elapsed < options->fail_until) {
        engine_start_failed(simulation->engine, decided->job->key, "a simulated fault",
                            simulation->now);
        return;
    }
    struct simulated_job *simulated = g_hash_table_lookup(simulation->waiting, &decided->job->key);
    g_hash_table_steal(simulation->waiting, &simulated->key);
    job_unref(simulated->job);
    struct job *job = simulated->job =
        job_create(simulated->key, decided->job->id, decided->job->submission);
    job->state = JOB_IS_RUNNING;
    job->allocation = booking_ref(decided->booking);
    simulated->end = MIN(simulation->now + simulated->run_time, job->allocation->end);
    g_sequence_insert_sorted(simulation->running, simulated, compare_ends, NULL);
    engine_put_job(simulation->engine, job);

    struct replay_result *result = &simulation->result;
    seconds_t wait = simulation->now - job->submission->time,
              run_time = simulated->end - simulation->now;
    result->jobs++;
    result->mean_wait += (double)wait;
    result->max_wait = MAX(result->max_wait, wait);
    result->mean_bounded_slowdown +=
        MAX(1, (double)(wait + run_time) / (double)MAX(run_time, SLOWDOWN_FLOOR));
}

/* Jobs that can never start would only lengthen every later pass. */
static void drop_hopeless(struct simulation *simulation, uint64_t first_key)
{
    for (uint64_t key = first_key;
         key <= simulation->last_key && !simulation->options->wants_snapshot; key++) {
        g_autofree char *why = engine_refusal(simulation->engine, key);
        const struct simulated_job *simulated =
            why ? g_hash_table_lookup(simulation->waiting, &key) : NULL;
        if (!simulated)
            continue;
        workload_skip(simulation->workload, why, "job", simulated->job->id);
        engine_drop_job(simulation->engine, key);
        g_hash_table_remove(simulation->waiting, &key);
    }
}

static void schedule(struct simulation *simulation, enum step_kind kind)
{
    for (bool again = true; again;) {
        const struct decisions *decisions = engine_step(simulation->engine, simulation->now, kind);
        int64_t started = simulation->result.jobs;
        for (guint i = 0; i < decisions->starts->len; i++)
            start(simulation, &g_array_index(decisions->starts, struct start, i));
        again = decisions->step_again || simulation->result.jobs - started < decisions->starts->len;
        simulation->wake_at = decisions->wake_at;
        if (decisions->starts->len)
            simulation->last_event = simulation->now;
    }
}

/* At one instant come all the ends, then all the arrivals, then the pass. */
static void take_events(struct simulation *simulation)
{
    for (const struct simulated_job *first;
         (first = first_to_end(simulation)) && first->end <= simulation->now;) {
        finish_first(simulation, "completed");
        simulation->last_event = simulation->now;
    }
    uint64_t first_key = simulation->last_key + 1;
    for (; simulation->next && simulation->next->submit <= simulation->now;
         simulation->next = workload_next(simulation->workload)) {
        arrive(simulation, simulation->next);
        simulation->last_event = simulation->now;
    }
    /* A saved state tells how the plan came about, so its last day is planned whole. */
    const struct replay_options *options = simulation->options;
    bool is_watched = options->wants_snapshot
                      && simulation->now - workload_facts(simulation->workload)->time_zero
                             >= options->until - DAY;
    schedule(simulation, is_watched ? STEP_WHOLE_PLAN : STEP_STARTS_ONLY);
    drop_hopeless(simulation, first_key);
}

static seconds_t next_event(const struct simulation *simulation, const struct policy *policy)
{
    const struct simulated_job *first = first_to_end(simulation);
    seconds_t next =
        MIN(first ? first->end : NEVER, simulation->next ? simulation->next->submit : NEVER);
    /* With nothing left to end or arrive, wait out every reservation's period and fairshare window.
     */
    double patience = 2 * WEEK
                      + policy_number(policy, KEY_FS_INTERVAL) * policy_number(policy, KEY_FS_DEPTH)
                      + MIN(policy_number(policy, KEY_DEFER_TIME), YEAR);
    bool is_stuck = next == NEVER
                    && (double)(simulation->now - simulation->last_event) > MIN(patience, 2 * YEAR);
    return is_stuck || !g_hash_table_size(simulation->waiting)
               ? next
               : MIN(next, MAX(simulation->wake_at, simulation->now + 1));
}

static void skip_stuck_jobs(struct simulation *simulation, const struct snapshot *snapshot)
{
    for (guint i = 0; i < snapshot->waiting->len; i++) {
        const struct job_status *status = &g_array_index(snapshot->waiting, struct job_status, i);
        g_autofree char *sentence = reason_sentence(&status->reason, snapshot->now),
                        *why = g_strconcat("it never started: ", sentence, NULL);
        workload_skip(simulation->workload, why, "job", status->claim->job->id);
    }
}

static struct engine *create_engine(const struct workload *workload, const struct world *world,
                                    const struct policy *policy)
{
    struct engine *engine = engine_create(policy, workload_facts(workload)->zone);
    engine_set_cluster(engine, world->cluster);
    for (int node = 0; node < world->cluster->n_nodes; node++)
        engine_set_node(engine, node, g_array_index(world->statuses, struct node_status, node));
    return engine;
}

struct replay_result replay(struct workload *workload, const struct world *world,
                            const struct policy *policy, const struct replay_options *options)
{
    seconds_t time_zero = workload_facts(workload)->time_zero,
              stop = MIN(time_zero + options->until, NEVER);
    g_autoptr(GHashTable) waiting =
        g_hash_table_new_full(job_key_hash, g_int64_equal, NULL, free_job);
    g_autoptr(GSequence) running = g_sequence_new(free_job);
    struct simulation simulation = {workload,
                                    world,
                                    options,
                                    create_engine(workload, world, policy),
                                    workload_next(workload),
                                    waiting,
                                    running,
                                    .now = time_zero,
                                    .wake_at = NEVER,
                                    .first_submit = NEVER};
    for (seconds_t next; (next = next_event(&simulation, policy)) <= stop && next < NEVER;) {
        simulation.now = next;
        take_events(&simulation);
    }
    if (stop < NEVER)
        simulation.now = stop;
    schedule(&simulation, STEP_WHOLE_PLAN);
    struct replay_result *result = &simulation.result;
    result->snapshot = engine_snapshot(simulation.engine, true);
    if (stop < NEVER)
        result->waiting = g_hash_table_size(waiting);
    else
        skip_stuck_jobs(&simulation, result->snapshot);
    while (first_to_end(&simulation))
        finish_first(&simulation, "running");
    engine_destroy(simulation.engine);

    result->mean_wait /= (double)MAX(result->jobs, 1);
    result->mean_bounded_slowdown /= (double)MAX(result->jobs, 1);
    result->utilization = simulation.work / (double)world->procs
                          / (double)MAX(simulation.last_end - simulation.first_submit, 1);
    return *result;
}

struct ledger *replay_usage(struct workload *workload, const struct world *world,
                            const struct policy *policy, seconds_t now)
{
    if (policy_number(policy, KEY_FS_POLICY) == FS_OFF)
        return NULL;
    struct engine *engine = create_engine(workload, world, policy);
    uint64_t key = 0;
    for (const struct logged_job *logged; (logged = workload_next(workload));) {
        const char *problem = "it has no start time; add Start to sacct's --format";
        g_autoptr(submission_t) submission =
            logged->start ? world_submit(world, logged, &problem) : NULL;
        if (!submission) {
            workload_skip(workload, problem, "job", logged->id);
            continue;
        }
        g_autoptr(lanai_job_t) job = job_create(++key, logged->id, submission);
        job->state = JOB_IS_OVER;
        job->allocation = booking_create(0, world->cluster->n_resources);
        job->allocation->start = logged->start;
        job->allocation->end = logged->start + logged->run_time;
        engine_put_job(engine, job);
    }
    engine_step(engine, now, STEP_STARTS_ONLY);
    g_autoptr(memory_t) memory = engine_remember(engine);
    engine_destroy(engine);
    return g_steal_pointer(&memory->ledger);
}
