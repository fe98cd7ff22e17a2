/* SPDX-License-Identifier: GPL-2.0-or-later */

/* Actions on jobs. An owner may hold, release and cancel; all else takes a right. */
#include "partitions/hostrange.h"
#include "service/call.h"

static GPtrArray *find_now(const struct call *call, const char *id, bool only_waiting,
                           bool only_own)
{
    g_autoptr(GMutexLocker) locked = g_mutex_locker_new(&call->service->lock);
    GPtrArray *jobs = engine_jobs_named(call->service->engine, id, only_waiting);
    /* The tasks of an array have one owner. */
    if (only_own && jobs->len && ((struct job *)jobs->pdata[0])->submission->uid != call->uid)
        g_ptr_array_set_size(jobs, 0);
    return jobs;
}

/* The job that the request names, or its array's; else null. Whoever lacks the right is told the
 * same of another's job as of none. */
static GPtrArray *find_jobs(struct call *call, bool only_waiting, enum right right)
{
    const char *id = get_text(call->request, "job");
    bool only_own = !(call->rights & right);
    g_autoptr(GPtrArray) jobs = find_now(call, id ? id : "", only_waiting, only_own);
    if (!jobs->len) {
        /* It may have been submitted a moment ago. */
        service_await_step(call->service);
        g_ptr_array_unref(jobs);
        jobs = find_now(call, id ? id : "", only_waiting, only_own);
    }
    put_integer(call->reply, "jobs", jobs->len);
    if (jobs->len)
        return g_steal_pointer(&jobs);
    fail(call->error, "there is no %sjob %s%s; showq lists them", only_waiting ? "waiting " : "",
         id ? id : "", only_own ? " of yours, and you are not authorized for others'" : "");
    return nullptr;
}

static bool change_holds(struct call *call, bool sets)
{
    const char *id = get_text(call->request, "job");
    unsigned holds = (unsigned)get_integer(call->request, "holds");
    bool is_operator = call->rights & RIGHT_HOLD;
    if (!holds)
        holds = !is_operator ? HOLD_USER : sets ? HOLD_SYSTEM : ~0U;
    if (!is_operator && (!id || holds != HOLD_USER))
        return fail(call->error,
                    "user %s is not authorized to do that, and may only set and release user holds "
                    "(-u) on their own jobs; ask an admin named in ADMIN1 or ADMIN2",
                    call->user);
    g_autoptr(GPtrArray) jobs =
        id ? find_jobs(call, true, RIGHT_HOLD) : find_now(call, nullptr, true, false);
    if (!jobs)
        return false;
    put_integer(call->reply, "jobs", jobs->len);
    g_autoptr(GMutexLocker) locked = g_mutex_locker_new(&call->service->lock);
    POINTERS_FOREACH (jobs, const struct job, job)
        engine_change_holds(call->service->engine, job->key,
                            sets ? holds & (HOLD_USER | HOLD_SYSTEM | HOLD_BATCH) : 0,
                            sets ? 0 : holds);
    return true;
}

bool action_set_holds(struct call *call)
{
    return change_holds(call, true);
}

bool action_release_holds(struct call *call)
{
    return change_holds(call, false);
}

bool action_set_priority(struct call *call)
{
    enum { MOST_OFFSET = 1'000'000'000 };
    int64_t value = get_integer(call->request, "priority");
    bool is_relative = get_flag(call->request, "relative");
    if (is_relative ? value < -MOST_OFFSET || value > MOST_OFFSET
                    : value < 0 || value > MAX_SYSTEM_PRIORITY)
        return fail(call->error,
                    "a system priority is from 1 to %d, or 0 to clear it; a relative one (-r) is "
                    "within %d of 0",
                    MAX_SYSTEM_PRIORITY, MOST_OFFSET);
    g_autoptr(GPtrArray) jobs = find_jobs(call, true, RIGHT_PRIORITY);
    g_autoptr(GMutexLocker) locked = g_mutex_locker_new(&call->service->lock);
    for (guint i = 0; jobs && i < jobs->len; i++)
        engine_set_priority(call->service->engine, ((struct job *)jobs->pdata[i])->key, (int)value,
                            is_relative);
    return jobs != nullptr;
}

static bool may_act(struct call *call)
{
    return !call->service->host->only_watches
           || fail(call->error, "Lanai is in TEST mode, and changes nothing; use the resource "
                                "manager's own commands");
}

/* With the lock. null, with no error, stands for any nodes. */
static struct nodeset *nodes_asked_for(struct call *call)
{
    const char *text = get_text(call->request, "nodes");
    const struct cluster *cluster = call->service->cluster;
    g_auto(GStrv) names = text ? hostrange_expand(text, call->error) : nullptr;
    struct nodeset *nodes = names ? nodeset_create(cluster->n_nodes) : nullptr;
    for (char **name = names; name && *name && !*call->error; name++)
        if (cluster_find_node(cluster, *name) >= 0)
            nodeset_put(nodes, cluster_find_node(cluster, *name), true);
        else
            fail(call->error, "there is no node %s; diagnose -n lists them", *name);
    return nodes;
}

bool action_run(struct call *call)
{
    enum { TRIES = 3 }; /* the host may refuse the first nodes that it is offered */
    struct service *service = call->service;
    g_autoptr(GPtrArray) jobs = may_act(call) ? find_jobs(call, true, RIGHT_RUN) : nullptr;
    if (!jobs)
        return false;
    const struct job *job = jobs->pdata[0];
    if (jobs->len > 1)
        return fail(call->error, "that is an array; name one task, as in %s", job->id);
    enum force force = get_within(call->request, "force", 0, FORCE_RESERVATIONS);
    for (int try = 0;; try++) {
        g_mutex_lock(&service->lock);
        g_autofree char *reason = engine_reason(service->engine, job->key);
        g_autoptr(nodeset_t) nodes = nodes_asked_for(call);
        if (reason && try < TRIES && !*call->error)
            engine_urge(service->engine, job->key, force, nodes);
        g_mutex_unlock(&service->lock);
        if (!reason || *call->error)
            return !*call->error;
        if (try == TRIES)
            return fail(call->error, "job %s cannot start now%s: %s%s", job->id,
                        nodes ? " on those nodes" : "", reason,
                        force ? "" : "; -f passes over limits, and -x over reservations too");
        /* One step starts it, and the next hears how that went. */
        service_await_step(service);
        service_await_step(service);
    }
}

static bool allows_qos(struct call *call, const struct job *job, const char *qos)
{
    if (!qos || !g_regex_match_simple("^[\\w.-]{1,64}\\z", qos, G_REGEX_RAW, 0))
        return fail(call->error, "a QOS's name may have letters, digits and _ . - only");
    g_autoptr(GMutexLocker) locked = g_mutex_locker_new(&call->service->lock);
    g_autofree char *refusal = engine_qos_refusal(call->service->engine, job, qos);
    return !refusal || fail(call->error, "job %s would be blocked: %s", job->id, refusal);
}

bool action_intervene(struct call *call)
{
    const struct host *host = call->service->host;
    struct intervention intervention = {get_within(call->request, "deed", 0, N_DEEDS - 1),
                                        get_text(call->request, "job"), .uid = call->uid,
                                        .qos = get_text(call->request, "qos"),
                                        .amount = get_integer(call->request, "amount")};
    enum deed deed = intervention.deed;
    enum right right = deed == DEED_CANCEL    ? RIGHT_CANCEL
                       : deed == DEED_SET_QOS ? RIGHT_QOS
                                              : RIGHT_CONTROL;
    if ((deed > DEED_SIGNAL && !call_may(call, right)) || !may_act(call))
        return false;
    g_autoptr(GPtrArray) jobs = find_jobs(call, deed == DEED_SET_QOS, right);
    if (!jobs || (deed == DEED_SET_QOS && !allows_qos(call, jobs->pdata[0], intervention.qos)))
        return false;
    intervention.jobs = jobs;
    return host->intervene(host->context, &intervention, call->error);
}
