/* SPDX-License-Identifier: GPL-2.0-or-later */

/* What do the oddest jobs cost a step? Prints JSON, a line for each kind of job.
 *
 * The nodes have 64 processors and lie under leaf switches of 32. Their jobs all end at different
 * times, and 100 plain ones wait. The odd jobs then arrive together. The figures are the most CPU
 * that a step or a full pass took: on a full machine, or on one with 4 nodes in 10 idle.
 * Usage: odd-bench NODES JOBS [POLICY [KIND]] */
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

#include "cfgparse/load.h"
#include "engine/replan.h"

enum {
    PROCS = 64,
    LEAF = 32,
    N_CLASSES = 60,
    N_PLAIN = 100,
    MOST_PARTS = 128,
    MOST_TERMS = 64,
    MOST_WAYS = 1024
};

struct bench {
    int n_nodes, last_key;
    struct engine *engine;
    GRand *dice;
    struct nodeset *busy;
    seconds_t now;
    double step, full_pass;
};

static int between(struct bench *bench, int low, int high)
{
    return g_rand_int_range(bench->dice, low, high + 1);
}

/* Every `stride`th node, less a few: so that no two jobs can share what is learned. */
static struct nodeset *some_nodes(struct bench *bench, int stride)
{
    struct nodeset *nodes = nodeset_create(bench->n_nodes);
    for (int node = between(bench, 0, stride - 1); node < bench->n_nodes; node += stride)
        nodeset_put(nodes, node, true);
    for (int i = 0; i < 2; i++)
        nodeset_put(nodes, between(bench, 0, bench->n_nodes / 10), false);
    return nodes;
}

static struct cluster *create_cluster(struct bench *bench)
{
    struct cluster *cluster = cluster_create(bench->n_nodes, nullptr);
    cluster->n_levels = 2;
    cluster->n_switches = bench->n_nodes / LEAF + 2;
    for (int index = 0; index < bench->n_nodes; index++) {
        g_autofree char *name = g_strdup_printf("n%d", index);
        struct node *node = cluster_define_node(cluster, index, name, nullptr);
        node->capacity[RESOURCE_PROCS] = PROCS;
        node->capacity[RESOURCE_MEMORY] = 256000;
        node->switches = g_memdup2((int[]){1 + index / LEAF, 0}, 2 * sizeof(int));
    }
    for (int index = 0; index < N_CLASSES; index++) {
        g_autofree char *name = g_strdup_printf("p%d", index);
        struct nodeset *nodes = nodeset_create(bench->n_nodes);
        for (int node = index; node < bench->n_nodes; node++)
            nodeset_put(nodes, node, true);
        cluster_add_class(cluster, name, nodes, 1, 1);
    }
    return cluster;
}

static struct submission *ask(struct bench *bench, const char *user, int n_requests, int n_parts,
                              int nodes)
{
    struct submission *submission = submission_create(n_requests);
    seconds_t limit = between(bench, HOUR, DAY);
    for (int index = 0; index < n_requests; index++) {
        g_autofree char *name = g_strdup_printf("p%d", index);
        struct request *request = &submission->requests[index];
        request_init(request, name, n_parts, RESOURCE_FIRST_GENERIC);
        request->time_limit = limit;
        for (struct part *part = request->parts; part < request->parts + n_parts; part++) {
            part->tasks = part->min_nodes = part->max_nodes = MAX(nodes, 1);
            part->per_task[RESOURCE_PROCS] = PROCS;
        }
    }
    submission->user = g_strdup(user);
    submission->group = g_strdup("staff");
    submission->time = bench->now;
    return submission;
}

/* Takes over the submission, and the allocation if there is one. */
static void put(struct bench *bench, struct submission *submission, struct booking *allocation)
{
    for (int i = 0; i < submission->n_requests; i++)
        request_add_up(&submission->requests[i]);
    g_autofree char *id = g_strdup_printf("%d", ++bench->last_key);
    g_autoptr(lanai_job_t) job = job_create(bench->last_key, id, submission);
    job->state = allocation ? JOB_IS_RUNNING : JOB_IS_WAITING;
    job->allocation = allocation;
    engine_put_job(bench->engine, job);
    submission_unref(submission);
}

static void fill(struct bench *bench, int idle_tenths)
{
    for (int node = 0; node < bench->n_nodes; node++) {
        if (between(bench, 1, 10) <= idle_tenths)
            continue;
        nodeset_put(bench->busy, node, true);
        struct booking *allocation = booking_create(1, RESOURCE_FIRST_GENERIC);
        allocation->nodes[0] = node;
        allocation->start = bench->now - between(bench, HOUR, DAY);
        allocation->end = bench->now + between(bench, MINUTE, 2 * DAY);
        booking_amounts(allocation, 0)[RESOURCE_PROCS] =
            idle_tenths ? between(bench, 1, PROCS) : PROCS;
        put(bench, ask(bench, "plain", 1, 1, 1), allocation);
    }
    for (int i = 0; i < N_PLAIN && !idle_tenths; i++)
        put(bench, ask(bench, "plain", 1, 1, between(bench, 1, bench->n_nodes / 50 + 1)), nullptr);
}

enum trait {
    PARTS = 1 << 0,
    UNLIKE = 1 << 1, /* each part has nodes and memory of its own */
    ROW = 1 << 2,
    LEAVES = 1 << 3,
    TERMS = 1 << 4,
    NAMED = 1 << 5,
    UNEVEN = 1 << 6,
    GROWS = 1 << 7,
    CLASSES = 1 << 8,
    ISLANDS = 1 << 9,
    ANY_TIME = 1 << 10,
    BUSY = 1 << 11, /* it shuns the idle nodes, so it asks all the others in vain */
};

static const struct kind {
    const char *name;
    enum trait traits;
    int percent; /* of the nodes */
} kinds[] = {{"wide", UNLIKE, 60},
             {"uneven tasks", UNEVEN | UNLIKE, 45},
             {"uneven tasks, narrow", UNEVEN | UNLIKE, 1},
             {"one node", UNLIKE | BUSY, 0},
             {"a named node", NAMED | UNLIKE, 1},
             {"contiguous", ROW | UNLIKE, 30},
             {"contiguous, growing, any time", ROW | GROWS | ANY_TIME | UNLIKE, 1},
             {"contiguous, counted features", ROW | TERMS | UNLIKE, 30},
             {"switches", LEAVES | UNLIKE, 30},
             {"switches, counted features", LEAVES | TERMS | UNLIKE, 30},
             {"counted features", TERMS | UNLIKE, 30},
             {"components", PARTS, 64},
             {"small components", PARTS | UNLIKE, 2},
             {"unlike components", PARTS | UNLIKE, 64},
             {"uneven components", PARTS | UNLIKE | UNEVEN, 64},
             {"contiguous components", PARTS | UNLIKE | ROW, 64},
             {"components with alternatives", PARTS | UNLIKE | ISLANDS, 64},
             {"partitions", CLASSES, 60},
             {"partitions with alternatives", CLASSES | ISLANDS, 60},
             {"partitions with alternatives, contiguous", CLASSES | ISLANDS | ROW, 30}};

static void make_part_odd(struct bench *bench, enum trait traits, struct part *part)
{
    if (traits & UNLIKE) {
        part->filter = some_nodes(bench, 1);
        part->per_node[RESOURCE_MEMORY] = between(bench, 1, 256000);
    }
    if (traits & BUSY)
        nodeset_intersect(part->filter, bench->busy);
    part->contiguous = traits & ROW;
    part->max_leaves = traits & LEAVES ? part->min_nodes / LEAF + 1 : 0;
    part->quorums = traits & TERMS ? g_new0(struct quorum, MOST_TERMS + 1) : nullptr;
    for (int i = 0; part->quorums && i < MOST_TERMS; i++)
        part->quorums[i] =
            (struct quorum){some_nodes(bench, 2 + i), part->min_nodes / 99 + 1, true};
    part->required = traits & NAMED ? nodeset_create(bench->n_nodes) : nullptr;
    for (int i = 0; part->required && i < part->min_nodes / 2; i++)
        nodeset_put(part->required, between(bench, bench->n_nodes / 2, bench->n_nodes - 1), true);
    if (traits & UNEVEN) {
        part->tasks = part->min_nodes * PROCS - 1;
        part->per_task[RESOURCE_PROCS] = 1;
    }
    if (traits & GROWS) {
        part->grows = true;
        part->max_nodes = bench->n_nodes;
        part->max_tasks_per_node = 1;
    }
}

static void add_islands(struct bench *bench, struct request *request, int count)
{
    request->islands = nodesets_create();
    for (int i = 0; i < count; i++)
        g_ptr_array_add(request->islands, some_nodes(bench, 1));
}

static struct submission *odd_job(struct bench *bench, enum trait traits, int nodes)
{
    struct submission *job = ask(bench, "odd", traits & CLASSES ? N_CLASSES : 1, 1, nodes);
    for (struct request *request = job->requests; request < job->requests + job->n_requests;
         request++) {
        make_part_odd(bench, traits, request->parts);
        request->least_time = traits & ANY_TIME ? MINUTE : 0;
        if (traits & ISLANDS)
            add_islands(bench, request,
                        MOST_WAYS / (traits & PARTS ? MOST_PARTS : job->n_requests));
    }
    return job;
}

static struct submission *odd_components(struct bench *bench, enum trait traits, int nodes)
{
    struct submission *whole = ask(bench, "odd", 1, MOST_PARTS, nodes);
    whole->components = g_ptr_array_new_with_free_func((GDestroyNotify)submission_unref);
    for (int i = 0; i < MOST_PARTS; i++) {
        struct submission *component = odd_job(bench, traits, nodes);
        request_add_up(component->requests);
        g_ptr_array_add(whole->components, component);
        make_part_odd(bench, traits, &whole->requests->parts[i]);
    }
    return whole;
}

static double milliseconds_since(clock_t began)
{
    return 1000.0 * (double)(clock() - began) / CLOCKS_PER_SEC;
}

/* Nothing is started, so every step has the same to decide. */
static void step(struct bench *bench)
{
    clock_t began = clock();
    engine_step(bench->engine, ++bench->now, STEP_STANDING_PLAN);
    bench->step = MAX(milliseconds_since(began), bench->step);
    if (!replan_is_wanted(bench->engine))
        return;
    began = clock();
    struct replan *replan = replan_begin(bench->engine);
    replan_run(replan, nullptr);
    replan_adopt(replan, bench->engine);
    replan_destroy(replan);
    bench->full_pass = MAX(milliseconds_since(began), bench->full_pass);
}

static void measure(const struct policy *policy, const struct kind *kind, int n_nodes, int n_jobs)
{
    g_autoptr(GRand) dice = g_rand_new_with_seed(1);
    g_autoptr(GTimeZone) zone = g_time_zone_new_utc();
    double first = 0, later = 0, full_pass = 0;
    for (int idle_tenths = 0; idle_tenths <= 4; idle_tenths += 4) {
        g_autoptr(nodeset_t) busy = nodeset_create(n_nodes);
        struct bench bench = {n_nodes, 0,    engine_create(policy, zone),
                              dice,    busy, (seconds_t)50 * YEAR};
        g_autoptr(cluster_t) cluster = create_cluster(&bench);
        engine_set_cluster(bench.engine, cluster);
        fill(&bench, idle_tenths);
        engine_step(bench.engine, bench.now, STEP_STANDING_PLAN);
        int nodes = n_nodes * kind->percent / 100;
        for (int i = 0; i < n_jobs; i++)
            put(&bench,
                kind->traits & PARTS ? odd_components(&bench, kind->traits, nodes / MOST_PARTS)
                                     : odd_job(&bench, kind->traits, nodes),
                nullptr);
        step(&bench);
        first = MAX(first, bench.step);
        bench.step = 0;
        put(&bench, ask(&bench, "plain", 1, 1, 1), nullptr);
        step(&bench);
        later = MAX(later, bench.step);
        full_pass = MAX(full_pass, bench.full_pass);
        engine_destroy(bench.engine);
    }
    printf("{\"first_step_ms\": %6.0f, \"next_step_ms\": %6.0f, \"full_pass_ms\": %6.0f, "
           "\"kind\": \"%s\"}\n",
           first, later, full_pass, kind->name);
    fflush(stdout);
}

int main(int argc, char **argv)
{
    g_autoptr(GPtrArray) findings = findings_create();
    g_autoptr(policy_t) policy = policy_parse("lanai.cfg", argc > 3 ? argv[3] : "", findings);
    int n_nodes = argc > 2 ? (int)strtol(argv[1], nullptr, 10) : 0;
    if (!policy || n_nodes < 2 * MOST_PARTS) {
        fputs("usage: odd-bench NODES JOBS [POLICY [KIND]], with 256 nodes or more\n", stderr);
        return 2;
    }
    for (const struct kind *kind = kinds; kind < kinds + G_N_ELEMENTS(kinds); kind++)
        if (argc < 5 || !strcmp(argv[4], kind->name))
            measure(policy, kind, n_nodes, (int)strtol(argv[2], nullptr, 10));
    return EXIT_SUCCESS;
}
