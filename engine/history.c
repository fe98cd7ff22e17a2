/* SPDX-License-Identifier: GPL-2.0-or-later */

#include "engine/history.h"

const char *const total_names[N_TOTALS] = {"jobs",      "successful",   "requested",  "dedicated",
                                           "wait",      "xfactor",      "bypass",     "accuracy",
                                           "most_wait", "most_xfactor", "most_bypass"};

static void clear_finished(void *data)
{
    struct finished_job *job = data;
    char *texts[] = {job->id, job->name, job->hosts, job->waited_for};
    for (size_t i = 0; i < G_N_ELEMENTS(texts); i++)
        g_free(texts[i]);
    for (enum scope scope = 0; scope < SCOPE_SYSTEM; scope++)
        g_free(job->credentials[scope]);
}

static void release_finished(void *job)
{
    g_atomic_rc_box_release_full(job, clear_finished);
}

struct history *history_create(void)
{
    struct history *history = g_new0(struct history, 1);
    for (enum scope scope = 0; scope < N_CREDENTIALS; scope++)
        history->totals[scope] = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
    return history;
}

static void forget_nodes(struct history *history)
{
    for (int node = 0; history->cluster && node < history->cluster->n_nodes; node++)
        g_free(history->nodes[node].note);
    g_free(history->nodes);
    cluster_unref(history->cluster);
}

void history_destroy(struct history *history)
{
    if (!history)
        return;
    for (enum scope scope = 0; scope < N_CREDENTIALS; scope++)
        g_hash_table_unref(history->totals[scope]);
    g_queue_clear_full(&history->finished, release_finished);
    forget_nodes(history);
    g_free(history);
}

void history_set_cluster(struct history *history, const struct cluster *cluster)
{
    struct node_history *nodes = g_new0(struct node_history, cluster->n_nodes + 1);
    for (int node = 0; history->cluster && node < cluster->n_nodes; node++) {
        int old = cluster_find_node(history->cluster, cluster->nodes[node].name);
        if (old >= 0)
            nodes[node] = history->nodes[old];
        nodes[node].note = nullptr;
        nodes[node].is_drained = false;
    }
    struct cluster *kept = cluster_ref(cluster);
    forget_nodes(history);
    history->cluster = kept;
    history->nodes = nodes;
}

double *history_totals(struct history *history, enum scope scope, const char *name)
{
    double *totals = g_hash_table_lookup(history->totals[scope], name);
    if (!totals)
        g_hash_table_insert(history->totals[scope], g_strdup(name),
                            totals = g_new0(double, N_TOTALS));
    return totals;
}

static void add_totals(double *totals, const double *more)
{
    for (enum total total = 0; total < N_TOTALS; total++)
        totals[total] =
            total < MOST_WAIT ? totals[total] + more[total] : MAX(totals[total], more[total]);
}

void history_recall(struct history *history, const struct history *earlier, seconds_t until)
{
    history->since = earlier->since;
    history->recalled_until = until;
    history->up_work += earlier->up_work;
    history->dedicated_work += earlier->dedicated_work;
    history->evictions += earlier->evictions;
    for (enum scope scope = 0; scope < N_CREDENTIALS; scope++) {
        GHashTableIter iterator;
        g_hash_table_iter_init(&iterator, earlier->totals[scope]);
        for (void *name, *totals; g_hash_table_iter_next(&iterator, &name, &totals);)
            add_totals(history_totals(history, scope, name), totals);
    }
}

struct history *history_copy(const struct history *history)
{
    struct history *copy = history_create();
    history_recall(copy, history, history->recalled_until);
    copy->counted_until = history->counted_until;
    for (const GList *link = history->finished.head; link; link = link->next)
        g_queue_push_tail(&copy->finished, g_atomic_rc_box_acquire(link->data));
    copy->cluster = cluster_ref(history->cluster);
    copy->nodes = g_memdup2(history->nodes, history->cluster->n_nodes * sizeof *copy->nodes);
    for (int node = 0; node < history->cluster->n_nodes; node++)
        copy->nodes[node].note = g_strdup(history->nodes[node].note);
    return copy;
}

const char *node_state_word(bool is_up, bool is_drained, int64_t dedicated, int64_t procs)
{
    if (!is_up)
        return !is_drained ? "Down" : dedicated ? "Draining" : "Drained";
    return !dedicated ? "Idle" : dedicated < procs ? "Running" : "Busy";
}

void history_pass_time(struct history *history, const struct situation *situation)
{
    if (situation->now == history->counted_until)
        return;
    seconds_t passed = history->counted_until ? MAX(situation->now - history->counted_until, 0) : 0;
    const struct layout *layout = situation->site->layout;
    g_autofree int64_t *amounts = situation_dedicated(situation);
    history->since = history->since ? history->since : situation->now;
    history->counted_until = situation->now;
    for (int node = 0; node < layout->cluster->n_nodes; node++) {
        struct node_history *own = &history->nodes[node];
        int64_t dedicated = amounts[(size_t)node * layout->cluster->n_resources],
                procs = layout->nodes[node].capacity[RESOURCE_PROCS];
        bool is_up = nodeset_has(situation->up, node);
        const char *state = node_state_word(is_up, own->is_drained, dedicated, procs);
        own->since = g_strcmp0(state, own->state) ? situation->now - passed : own->since;
        own->state = state;
        own->watched += passed;
        own->up += is_up || dedicated ? passed : 0;
        own->busy += dedicated ? passed : 0;
        history->up_work += (double)(passed * (is_up ? procs : MIN(dedicated, procs)));
        history->dedicated_work += (double)(passed * MIN(dedicated, procs));
    }
}

struct finished_job *finished_job_create(const struct option *option)
{
    const struct job *job = option->claim->job;
    struct finished_job *finished = g_atomic_rc_box_new(struct finished_job);
    *finished = (struct finished_job){g_strdup(job->id),
                                      g_strdup(job->submission->name),
                                      .uid = job->submission->uid,
                                      .procs = option->procs,
                                      .nodes = option->nodes,
                                      .submit = job->submission->time,
                                      .time_limit = option->duration};
    for (enum scope scope = 0; scope < SCOPE_SYSTEM; scope++)
        if (option->identity->credentials[scope])
            finished->credentials[scope] = g_strdup(option->identity->credentials[scope]->name);
    return finished;
}

void history_keep(struct history *history, struct finished_job *job)
{
    g_queue_push_tail(&history->finished, job);
    if (history->finished.length > FINISHED_JOBS_KEPT)
        release_finished(g_queue_pop_head(&history->finished));
    if (!job->hosts || job->end <= history->recalled_until)
        return;
    double wait = (double)MAX(job->start - job->submit, 0),
           run = (double)MAX(job->end - job->start, 0), limit = (double)job->time_limit,
           xfactor = 1 + wait / limit;
    const double own[N_TOTALS] = {1,
                                  g_str_equal(job->ending, JOB_COMPLETED),
                                  (double)job->procs * limit,
                                  (double)job->procs * run,
                                  wait,
                                  xfactor,
                                  job->bypassed,
                                  MIN(run / limit, 1),
                                  wait,
                                  xfactor,
                                  job->bypassed};
    add_totals(history_totals(history, SCOPE_SYSTEM, DEFAULT_NAME), own);
    for (enum scope scope = 0; scope < SCOPE_SYSTEM; scope++)
        if (job->credentials[scope])
            add_totals(history_totals(history, scope, job->credentials[scope]), own);
}
