/* SPDX-License-Identifier: GPL-2.0-or-later */

#include "service/rehearsal.h"

#include "partitions/hostrange.h"

enum { MAX_VERDICTS = 1000 };

enum verdict_kind { WOULD_START, AGREES, WOULD_WAIT, WOULD_EVICT, N_VERDICT_KINDS };

static const char *const verdict_words[] = {"would_start", "agrees", "would_wait", "would_evict"};

struct verdict {
    seconds_t time;
    enum verdict_kind kind;
    char *job, *text;
    uint32_t uid, other_uid; /* whose jobs the text names */
};

struct rehearsal {
    const struct host *host;
    GQueue verdicts;
    int64_t counts[N_VERDICT_KINDS];
    GHashTable *startable; /* a job's key, to the time since which it would have started */
};

static GHashTable *startable_create(void)
{
    return g_hash_table_new_full(job_key_hash, g_int64_equal, g_free, g_free);
}

struct rehearsal *rehearsal_create(const struct host *host)
{
    return g_memdup2(&(struct rehearsal){host}, sizeof(struct rehearsal));
}

static void free_verdict(void *data)
{
    struct verdict *verdict = data;
    g_free(verdict->job);
    g_free(verdict->text);
    g_free(verdict);
}

void rehearsal_destroy(struct rehearsal *rehearsal)
{
    g_queue_clear_full(&rehearsal->verdicts, free_verdict);
    g_clear_pointer(&rehearsal->startable, g_hash_table_unref);
    g_free(rehearsal);
}

/* Takes over the text. */
static struct verdict *record(struct rehearsal *rehearsal, enum verdict_kind kind,
                              const struct job *job, seconds_t now, char *text)
{
    uint32_t uid = job->submission->uid;
    struct verdict *verdict =
        g_memdup2(&(struct verdict){now, kind, g_strdup(job->id), text, uid, uid}, sizeof *verdict);
    g_queue_push_tail(&rehearsal->verdicts, verdict);
    if (rehearsal->verdicts.length > MAX_VERDICTS)
        free_verdict(g_queue_pop_head(&rehearsal->verdicts));
    rehearsal->counts[kind]++;
    if (kind != AGREES)
        host_log(rehearsal->host, MESSAGE_INFO, "TEST mode: %s", text);
    return verdict;
}

static GHashTable *keys_of_starts(const struct decisions *decisions)
{
    GHashTable *keys = g_hash_table_new(job_key_hash, g_int64_equal);
    for (guint i = 0; i < decisions->starts->len; i++)
        g_hash_table_add(keys, &g_array_index(decisions->starts, struct start, i).job->key);
    return keys;
}

static void judge_start(struct rehearsal *rehearsal, const struct engine *engine,
                        const struct job *job, bool agrees, seconds_t now)
{
    const seconds_t *since = g_hash_table_lookup(rehearsal->startable, &job->key);
    g_autofree char *reason = agrees ? nullptr : engine_reason(engine, job->key);
    seconds_t lead = since ? job->allocation->start - *since : 0;
    record(rehearsal, agrees ? AGREES : WOULD_WAIT, job, now,
           !agrees
               ? g_strdup_printf("job %s has started, but would have waited: %s", job->id, reason)
           : lead > 0 ? g_strdup_printf("job %s has started, and would have %s sooner", job->id,
                                        duration_text(lead).text)
                      : g_strdup_printf("job %s has started, as it would have", job->id));
}

void rehearsal_apply(struct rehearsal *rehearsal, struct engine *engine, struct changes *changes,
                     seconds_t now)
{
    g_autoptr(GPtrArray) started = g_ptr_array_new_with_free_func((GDestroyNotify)job_unref);
    for (guint i = 0; rehearsal->startable && i < changes->jobs->len; i++) {
        struct job *job = changes->jobs->pdata[i];
        if (job->state != JOB_IS_RUNNING || engine_job_has_started(engine, job->key))
            continue;
        g_ptr_array_add(started, job);
        changes->jobs->pdata[i] = job_create(job->key, job->id, job->submission);
    }
    changes_apply(changes, engine, now);
    if (!started->len)
        return;
    g_autoptr(GHashTable) agreed = keys_of_starts(engine_step(engine, now, STEP_STANDING_PLAN));
    POINTERS_FOREACH (started, const struct job, job)
        judge_start(rehearsal, engine, job, g_hash_table_contains(agreed, &job->key), now);
    POINTERS_FOREACH (started, const struct job, job)
        engine_put_job(engine, job);
}

void rehearsal_note(struct rehearsal *rehearsal, const struct cluster *cluster,
                    const struct decisions *decisions, seconds_t now)
{
    g_autoptr(GHashTable) before = rehearsal->startable;
    rehearsal->startable = startable_create();
    for (guint i = 0; i < decisions->starts->len; i++) {
        const struct start *start = &g_array_index(decisions->starts, struct start, i);
        const seconds_t *since = before ? g_hash_table_lookup(before, &start->job->key) : nullptr;
        g_hash_table_insert(rehearsal->startable, g_memdup2(&start->job->key, sizeof(uint64_t)),
                            g_memdup2(since ? since : &now, sizeof now));
        g_autofree char *nodes =
            since ? nullptr
                  : hostrange_of_nodes(cluster, start->booking->nodes, start->booking->n_nodes);
        if (!since)
            record(rehearsal, WOULD_START, start->job, now,
                   g_strdup_printf("job %s would start on %s", start->job->id, nodes));
    }
    for (guint i = 0; i < decisions->orders->len; i++) {
        const struct order *order = &g_array_index(decisions->orders, struct order, i);
        if (order->kind == ORDER_LOG)
            record(rehearsal, WOULD_EVICT, order->job, now,
                   eviction_sentence(order->eviction, "would be"))
                ->other_uid = order->eviction->claimant_uid;
    }
}

json_object *rehearsal_report(const struct rehearsal *rehearsal,
                              const struct report_request *request)
{
    json_object *report = json_object_new_object(),
                *counts = put_object(report, "counts", json_object_new_object()),
                *verdicts = put_object(report, "verdicts", json_object_new_array());
    for (int kind = 0; kind < N_VERDICT_KINDS && !(request->hidden & PRIVATE_JOBS); kind++)
        put_integer(counts, verdict_words[kind], rehearsal->counts[kind]);
    for (const GList *link = rehearsal->verdicts.head; link; link = link->next) {
        const struct verdict *verdict = link->data;
        if (request_hides_job(request, verdict->uid)
            || request_hides_job(request, verdict->other_uid))
            continue;
        json_object *entry = append_object(verdicts);
        put_integer(entry, "time", verdict->time);
        put_text(entry, "job", verdict->job);
        put_text(entry, "verdict", verdict_words[verdict->kind]);
        put_text(entry, "text", verdict->text);
    }
    return report;
}
