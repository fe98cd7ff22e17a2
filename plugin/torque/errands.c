/* SPDX-License-Identifier: GPL-2.0-or-later */

#include "plugin/torque/errands.h"

enum {
    IDLE_MICROSECONDS = G_USEC_PER_SEC, /* after which the link is closed */
    COMMENT_REST_FACTOR = 4, /* the server saves a job for each comment */
};

struct errand {
    enum verb verb;
    char *job, *value;
    const char *deed;
};

struct errands {
    const struct host *host;
    char *server;
    GThread *thread;
    struct link *link; /* the thread's own */
    GMutex lock; /* for all that follows */
    GCond wanted;
    bool stopping;
    GQueue urgent; /* struct errand; the first stays until it is done */
    GQueue commented; /* jobs' ids, in turn */
    GHashTable *comments; /* by those */
};

static void free_errand(void *data)
{
    struct errand *errand = data;
    g_free(errand->job);
    g_free(errand->value);
    g_free(errand);
}

/* The server would also requeue a job that has just ended, and so run it twice. */
static bool still_runs(struct link *link, const char *job, GError **error)
{
    g_autoptr(listing_t) listing =
        link_list(link, SUBJECT_JOBS, job, (const char *[]){"job_state", nullptr}, error);
    return listing
           && ((listing->items->len
                && !g_strcmp0(listed_text(listing->items->pdata[0], "job_state"), "R"))
               || fail(error, "it no longer runs"));
}

/* With the lock, which it gives up meanwhile. */
static bool make_call(struct errands *errands, const struct job_call *call, GError **error)
{
    g_mutex_unlock(&errands->lock);
    if (!errands->link)
        errands->link = link_open(errands->server, error);
    bool is_done = errands->link
                   && (call->verb != VERB_REQUEUE || still_runs(errands->link, call->job, error))
                   && link_call(errands->link, call, error);
    if (link_is_broken(*error))
        g_clear_pointer(&errands->link, link_close);
    g_mutex_lock(&errands->lock);
    return is_done;
}

static void run_urgent(struct errands *errands)
{
    const struct errand *errand = g_queue_peek_head(&errands->urgent);
    g_autoptr(GError) error = nullptr;
    if (!make_call(errands, &(struct job_call){errand->verb, errand->job, errand->value}, &error))
        host_log(errands->host, MESSAGE_ERROR, "cannot %s job %s: %s", errand->deed, errand->job,
                 error->message);
    free_errand(g_queue_pop_head(&errands->urgent));
}

/* Returns how long to rest. A refusal only means that the job has moved on. */
static int64_t run_comment(struct errands *errands)
{
    g_autofree char *job = g_queue_pop_head(&errands->commented),
                    *comment = g_strdup(g_hash_table_lookup(errands->comments, job));
    g_autoptr(GError) error = nullptr;
    int64_t began = g_get_monotonic_time();
    if (!g_hash_table_remove(errands->comments, job))
        return 0;
    make_call(errands, &(struct job_call){VERB_ALTER, job, comment, "comment"}, &error);
    if (!link_is_broken(error))
        return MIN(COMMENT_REST_FACTOR * (g_get_monotonic_time() - began), IDLE_MICROSECONDS);
    if (!g_hash_table_contains(errands->comments, job)) {
        g_hash_table_insert(errands->comments, g_strdup(job), g_steal_pointer(&comment));
        g_queue_push_tail(&errands->commented, g_steal_pointer(&job));
    }
    return IDLE_MICROSECONDS;
}

static void idle(struct errands *errands)
{
    if (!errands->link) {
        g_cond_wait(&errands->wanted, &errands->lock);
    } else if (!g_cond_wait_until(&errands->wanted, &errands->lock,
                                  g_get_monotonic_time() + IDLE_MICROSECONDS)) {
        g_mutex_unlock(&errands->lock);
        g_clear_pointer(&errands->link, link_close);
        g_mutex_lock(&errands->lock);
    }
}

static void *run_errands(void *data)
{
    struct errands *errands = data;
    int64_t comment_after = 0;
    g_mutex_lock(&errands->lock);
    while (!errands->stopping) {
        if (errands->urgent.length) {
            run_urgent(errands);
        } else if (!errands->commented.length) {
            idle(errands);
        } else if (g_get_monotonic_time() < comment_after) {
            g_cond_wait_until(&errands->wanted, &errands->lock, comment_after);
        } else {
            int64_t rest = run_comment(errands);
            comment_after = g_get_monotonic_time() + rest;
        }
    }
    g_mutex_unlock(&errands->lock);
    g_clear_pointer(&errands->link, link_close);
    return nullptr;
}

struct errands *errands_start(const struct host *host, const char *server)
{
    struct errands *errands = g_new0(struct errands, 1);
    errands->host = host;
    errands->server = g_strdup(server);
    errands->comments = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
    errands->thread = g_thread_new("lanai-errands", run_errands, errands);
    return errands;
}

void errands_stop(struct errands *errands)
{
    g_mutex_lock(&errands->lock);
    errands->stopping = true;
    g_cond_signal(&errands->wanted);
    g_mutex_unlock(&errands->lock);
    g_thread_join(errands->thread);
    g_queue_clear_full(&errands->urgent, free_errand);
    g_queue_clear_full(&errands->commented, g_free);
    g_hash_table_unref(errands->comments);
    g_free(errands->server);
    g_free(errands);
}

void errands_add(struct errands *errands, const struct job_call *call, const char *deed)
{
    g_autoptr(GMutexLocker) locked = g_mutex_locker_new(&errands->lock);
    for (const GList *each = errands->urgent.head; each; each = each->next) {
        const struct errand *waiting = each->data;
        if (waiting->verb == call->verb && g_str_equal(waiting->job, call->job)
            && !g_strcmp0(waiting->value, call->value))
            return;
    }
    struct errand errand = {call->verb, g_strdup(call->job), g_strdup(call->value), deed};
    g_queue_push_tail(&errands->urgent, g_memdup2(&errand, sizeof errand));
    g_cond_signal(&errands->wanted);
}

void errands_comment(struct errands *errands, const char *job, const char *comment)
{
    g_autoptr(GMutexLocker) locked = g_mutex_locker_new(&errands->lock);
    if (g_hash_table_insert(errands->comments, g_strdup(job), g_strdup(comment)))
        g_queue_push_tail(&errands->commented, g_strdup(job));
    g_cond_signal(&errands->wanted);
}

void errands_drop_comment(struct errands *errands, const char *job)
{
    g_autoptr(GMutexLocker) locked = g_mutex_locker_new(&errands->lock);
    g_hash_table_remove(errands->comments, job);
}
