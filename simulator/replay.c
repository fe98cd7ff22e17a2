/* SPDX-License-Identifier: GPL-2.0-or-later */

#include "simulator/replay.h"

#include "engine/memory.h"

enum { PROGRESS_EVERY = 4096 }; /* jobs */

struct simulated_job {
    uint64_t key;
    struct job *job;
    seconds_t run_time, done; /* `done` is the work from before it was suspended */
    seconds_t start, end; /* of its present run */
    seconds_t waits_since, waited;
    double slowdown; /* as counted; 0 until it has started */
    GSequenceIter *place; /* among the running */
};

struct simulation {
    struct workload *workload;
    const struct world *world;
    const struct replay_options *options;
    struct engine *engine;
    const struct logged_job *next;
    GHashTable *jobs; /* by key; it owns them */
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

static int compare_ends(const void *first, const void *second, void *)
{
    const struct simulated_job *a = first, *b = second;
    return a->end != b->end ? (a->end > b->end) - (a->end < b->end)
                            : (a->key > b->key) - (a->key < b->key);
}

static struct simulated_job *first_to_end(const struct simulation *simulation)
{
    GSequenceIter *first = g_sequence_get_begin_iter(simulation->running);
    return g_sequence_iter_is_end(first) ? nullptr : g_sequence_get(first);
}

static void end_run(struct simulation *simulation, struct simulated_job *simulated,
                    const char *outcome, bool is_last)
{
    const struct job *job = simulated->job;
    seconds_t end = MIN(simulated->end, simulation->now);
    double work =
        (double)booking_total(job->allocation, RESOURCE_PROCS) * (double)(end - simulated->start);
    simulation->work += work;
    simulation->last_end = simulated->waits_since = end;
    if (simulation->options->on_run)
        simulation->options->on_run(simulation->options->context,
                                    &(struct run){job, simulated->start, end, outcome, work,
                                                  is_last, simulated->waited, simulated->slowdown});
    g_sequence_remove(g_steal_pointer(&simulated->place));
}

static void finish(struct simulation *simulation, struct simulated_job *simulated,
                   const char *outcome)
{
    end_run(simulation, simulated, outcome, true);
    engine_drop_job(simulation->engine, simulated->key);
    g_hash_table_remove(simulation->jobs, &simulated->key);
}

/* Takes over `allocation`. */
static void change_state(struct simulation *simulation, struct simulated_job *simulated,
                         enum job_state state, struct booking *allocation)
{
    struct job *job = job_create(simulated->key, simulated->job->id, simulated->job->submission);
    job->state = state;
    job->allocation = allocation;
    job->suspended_at = simulation->now;
    job_unref(simulated->job);
    engine_put_job(simulation->engine, simulated->job = job);
}

/* A job's wait is all the time that it has spent not running. */
static void begin_run(struct simulation *simulation, struct simulated_job *simulated,
                      struct booking *allocation)
{
    change_state(simulation, simulated, JOB_IS_RUNNING, allocation);
    simulated->start = simulation->now;
    simulated->end = MIN(simulation->now + simulated->run_time - simulated->done, allocation->end);
    simulated->place =
        g_sequence_insert_sorted(simulation->running, simulated, compare_ends, nullptr);

    struct replay_result *result = &simulation->result;
    seconds_t wait = simulation->now - simulated->waits_since,
              run_time = simulated->done + simulated->end - simulation->now;
    simulated->waited += wait;
    result->jobs += simulated->slowdown == 0;
    result->mean_wait += (double)wait;
    result->max_wait = MAX(result->max_wait, simulated->waited);
    result->mean_bounded_slowdown -= simulated->slowdown;
    simulated->slowdown = bounded_slowdown(simulated->waited, run_time);
    result->mean_bounded_slowdown += simulated->slowdown;
}

/* Returns whether the engine has news. */
static bool obey(struct simulation *simulation, const struct order *order)
{
    struct simulated_job *simulated = g_hash_table_lookup(simulation->jobs, &order->job->key);
    simulation->result.logged_evictions += order->kind == ORDER_LOG;
    if (order->kind == ORDER_RESUME) {
        struct booking *allocation = booking_copy(simulated->job->allocation);
        allocation->end += simulation->now - simulated->job->suspended_at;
        begin_run(simulation, simulated, allocation);
    }
    if (order->kind != ORDER_EVICT)
        return order->kind == ORDER_RESUME;
    enum eviction_mode mode = order->eviction->mode;
    simulation->result.evictions++;
    simulated->done =
        mode == EVICT_SUSPEND ? simulated->done + simulation->now - simulated->start : 0;
    if (mode == EVICT_CANCEL)
        finish(simulation, simulated, eviction_mode_word(mode));
    else
        end_run(simulation, simulated, eviction_mode_word(mode), false);
    if (mode == EVICT_SUSPEND)
        change_state(simulation, simulated, JOB_IS_SUSPENDED,
                     booking_ref(simulated->job->allocation));
    else if (mode == EVICT_REQUEUE)
        change_state(simulation, simulated, JOB_IS_WAITING, nullptr);
    return true;
}

static int count_waiting(const struct simulation *simulation)
{
    return (int)g_hash_table_size(simulation->jobs) - g_sequence_get_length(simulation->running);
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
    *simulated = (struct simulated_job){key, job_create(key, logged->id, submission),
                                        logged->run_time, .waits_since = logged->submit};
    g_hash_table_insert(simulation->jobs, &simulated->key, simulated);
    engine_put_job(simulation->engine, simulated->job);
    simulation->first_submit = MIN(simulation->first_submit, logged->submit);
}

/* Returns whether it has started. */
static bool start(struct simulation *simulation, const struct start *decided)
{
    const struct replay_options *options = simulation->options;
    seconds_t elapsed = simulation->now - workload_facts(simulation->workload)->time_zero;
    if (elapsed >= options->fail_from && elapsed < options->fail_until) {
        engine_start_failed(simulation->engine, decided->job->key, "a simulated fault",
                            simulation->now);
        return false;
    }
    begin_run(simulation, g_hash_table_lookup(simulation->jobs, &decided->job->key),
              booking_ref(decided->booking));
    return true;
}

/* Jobs that can never start would only lengthen every later pass. */
static void drop_hopeless(struct simulation *simulation, uint64_t first_key)
{
    for (uint64_t key = first_key;
         key <= simulation->last_key && !simulation->options->wants_snapshot; key++) {
        g_autofree char *why = engine_refusal(simulation->engine, key);
        const struct simulated_job *simulated =
            why ? g_hash_table_lookup(simulation->jobs, &key) : nullptr;
        if (!simulated)
            continue;
        workload_skip(simulation->workload, why, "job", simulated->job->id);
        engine_drop_job(simulation->engine, key);
        g_hash_table_remove(simulation->jobs, &key);
    }
}

static void schedule(struct simulation *simulation, enum step_kind kind)
{
    for (bool again = true; again;) {
        const struct decisions *decisions = engine_step(simulation->engine, simulation->now, kind);
        again = decisions->step_again;
        for (guint i = 0; i < decisions->starts->len; i++)
            again |= !start(simulation, &g_array_index(decisions->starts, struct start, i));
        for (guint i = 0; i < decisions->orders->len; i++)
            again |= obey(simulation, &g_array_index(decisions->orders, struct order, i));
        simulation->wake_at = decisions->wake_at;
        if (decisions->starts->len)
            simulation->last_event = simulation->now;
    }
}

/* At one instant come all the ends, then all the arrivals, then the pass. */
static void take_events(struct simulation *simulation)
{
    for (struct simulated_job *first;
         (first = first_to_end(simulation)) && first->end <= simulation->now;) {
        finish(simulation, first, "completed");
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
    return is_stuck || !count_waiting(simulation)
               ? next
               : MIN(next, MAX(simulation->wake_at, simulation->now + 1));
}

static void skip_stuck_jobs(struct simulation *simulation, const struct snapshot *snapshot)
{
    for (guint i = 0; i < snapshot->waiting->len; i++) {
        const struct job_status *status = &g_array_index(snapshot->waiting, struct job_status, i);
        g_autofree char *sentence = reason_sentence(&status->reason, snapshot->now),
                        *why = g_strconcat("it never started: ", sentence, nullptr);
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
    g_autoptr(GHashTable) jobs =
        g_hash_table_new_full(job_key_hash, g_int64_equal, nullptr, free_job);
    g_autoptr(GSequence) running = g_sequence_new(nullptr);
    struct simulation simulation = {workload,
                                    world,
                                    options,
                                    create_engine(workload, world, policy),
                                    workload_next(workload),
                                    jobs,
                                    running,
                                    .now = time_zero,
                                    .wake_at = NEVER,
                                    .first_submit = NEVER};
    if (options->wants_snapshot)
        engine_keep_history(simulation.engine);
    for (seconds_t next; (next = next_event(&simulation, policy)) <= stop && next < NEVER;) {
        simulation.now = next;
        take_events(&simulation);
    }
    if (stop < NEVER)
        simulation.now = stop;
    schedule(&simulation, STEP_WHOLE_PLAN);
    struct replay_result *result = &simulation.result;
    result->snapshot = engine_snapshot(simulation.engine, true);
    result->scene = options->wants_snapshot ? engine_scene(simulation.engine) : nullptr;
    if (stop < NEVER)
        result->waiting = count_waiting(&simulation);
    else
        skip_stuck_jobs(&simulation, result->snapshot);
    while (first_to_end(&simulation))
        finish(&simulation, first_to_end(&simulation), "running");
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
        return nullptr;
    struct engine *engine = create_engine(workload, world, policy);
    uint64_t key = 0;
    for (const struct logged_job *logged; (logged = workload_next(workload));) {
        const char *problem = "it has no start time; add Start to sacct's --format";
        g_autoptr(submission_t) submission =
            logged->start ? world_submit(world, logged, &problem) : nullptr;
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
