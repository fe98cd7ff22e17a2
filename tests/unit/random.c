/* SPDX-License-Identifier: GPL-2.0-or-later */

#include "tests/unit/random.h"

const char *const random_accounts[N_ACCOUNTS] = {"a", "a.x", "a.y", "a.y.p", "a.y.q",
                                                 "b", "b.x", "c",   "other"};

static struct nodeset *span_of(int n_nodes, int from, int to)
{
    struct nodeset *nodes = nodeset_create(n_nodes);
    for (int node = from; node < to; node++)
        nodeset_put(nodes, node, true);
    return nodes;
}

struct cluster *random_cluster(GRand *dice, int n_nodes)
{
    struct cluster *cluster = cluster_create(n_nodes, (const char *[]){"gpu", nullptr});
    bool is_uniform = one_in(dice, 3);
    for (int i = 0; i < n_nodes; i++) {
        g_autofree char *name = g_strdup_printf("n%d", i);
        struct node *node = cluster_define_node(cluster, i, name, nullptr);
        node->grain = !is_uniform && one_in(dice, 4) ? 2 : 1;
        node->capacity[RESOURCE_PROCS] = is_uniform ? 8 : 2 * between(dice, 1, 8);
        node->capacity[RESOURCE_MEMORY] = is_uniform ? 8000 : 1000 * between(dice, 2, 16);
        node->capacity[RESOURCE_GPUS] = one_in(dice, 2) ? between(dice, 1, 4) : 0;
    }
    cluster_add_class(cluster, "all", span_of(n_nodes, 0, n_nodes), 1, 1);
    cluster_add_class(cluster, "low", span_of(n_nodes, 0, n_nodes / 2), 1, 1);
    cluster_add_class(cluster, "high", span_of(n_nodes, n_nodes / 2, n_nodes), 1, 1);
    licences_add(cluster->licences, "solver", between(dice, 2, 6));
    licences_add(cluster->licences, "mesher", between(dice, 2, 6));
    return cluster;
}

static void choose_spread(GRand *dice, struct part *part, int most_nodes)
{
    switch (between(dice, 0, 5)) {
    case 0: /* -n */
        part->tasks = between(dice, 1, 3 * most_nodes);
        break;
    case 1: /* -N --ntasks-per-node */
        part->min_nodes = part->max_nodes = between(dice, 1, most_nodes);
        part->max_tasks_per_node = between(dice, 1, 4);
        part->tasks = part->min_nodes * part->max_tasks_per_node;
        break;
    case 2: /* -N low-high -n */
        part->min_nodes = between(dice, 1, most_nodes);
        part->max_nodes = part->min_nodes + between(dice, 0, 3);
        part->tasks = part->min_nodes + between(dice, 0, 2 * part->max_nodes);
        part->max_tasks_per_node = one_in(dice, 3) ? 3 : UNLIMITED_COUNT;
        break;
    case 3: /* -N low-high */
        part->tasks = part->min_nodes = between(dice, 1, most_nodes);
        part->max_nodes = part->min_nodes + between(dice, 1, 3);
        part->max_tasks_per_node = 1;
        part->grows = true;
        break;
    default:
        part->max_nodes = 1;
        part->tasks = between(dice, 1, 4);
    }
}

/* Part number `index` of `count` may use every count-th node. */
static void choose_part(GRand *dice, struct part *part, int n_nodes, int index, int count)
{
    choose_spread(dice, part, MAX(n_nodes / count / (one_in(dice, 4) ? 3 : 8), 2));
    part->per_task[RESOURCE_PROCS] = one_in(dice, 3) ? between(dice, 2, 3) : 1;
    (one_in(dice, 2) ? part->per_task : part->per_node)[RESOURCE_MEMORY] =
        500 * between(dice, 0, 4);
    part->memory_per_proc = one_in(dice, 6) ? 300 : 0;
    (one_in(dice, 3) ? part->per_task : part->per_node)[RESOURCE_GPUS] = one_in(dice, 5);
    part->whole_nodes = one_in(dice, 8);
    if (count > 1 || one_in(dice, 8)) {
        part->filter = nodeset_create(n_nodes);
        for (int node = index; node < n_nodes; node += count)
            nodeset_put(part->filter, node, !one_in(dice, 5));
    } else if (one_in(dice, 10)) {
        int node = between(dice, 0, n_nodes - 1);
        part->required = span_of(n_nodes, node, node + 1);
    }
}

struct job *random_job(GRand *dice, const struct cluster *cluster, int number, seconds_t submitted)
{
    g_autoptr(submission_t) submission = submission_create(1);
    struct request *request = submission->requests;
    int class = one_in(dice, 2) ? 0 : between(dice, 1, 2);
    request_init(request, g_array_index(cluster->classes, struct job_class, class).name,
                 one_in(dice, 8) ? between(dice, 2, 3) : 1, N_RESOURCES);
    for (int i = 0; i < request->n_parts; i++)
        choose_part(dice, &request->parts[i], cluster->n_nodes, i, request->n_parts);
    request_add_up(request);
    request->time_limit = one_in(dice, 2) ? 100 * between(dice, 1, 8) : between(dice, 1, 3000);
    submission->licences = licences_create();
    for (guint i = 0; i < cluster->licences->len; i++)
        if (one_in(dice, 8))
            licences_add(submission->licences,
                         g_array_index(cluster->licences, struct licence, i).name,
                         between(dice, 1, 2));
    submission->user = g_strdup_printf("u%d", between(dice, 0, 3));
    submission->group = g_strdup("staff");
    submission->account = g_strdup(random_accounts[between(dice, 0, N_ACCOUNTS - 1)]);
    submission->cannot_requeue = one_in(dice, 12);
    submission->time = submitted;
    g_autofree char *id = g_strdup_printf("%d", number);
    return job_create(number, id, submission);
}
