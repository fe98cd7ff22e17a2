/* SPDX-License-Identifier: GPL-2.0-or-later */

/* The scheduling thread. A cycle collects changes, steps the engine, commits the starts, and
 * publishes the rest. The host's locks are held only inside the host's own calls. */
#include <time.h>

#include "service/service_private.h"
#include "service/state.h"

/* In microseconds, but for the factors. */
enum {
    POLL_PERIOD = 5000,
    LONGEST_SILENCE = G_USEC_PER_SEC, /* starts may put off publishing or replanning this long */
    LONGEST_REVIEW_REST = 2 * G_USEC_PER_SEC,
    LONGEST_PUBLISH_REST = 30 * G_USEC_PER_SEC, /* the time taken can be a wait for the host */
    /* Each kind of work is followed by a rest this many times as long, so that bursts merge. */
    CYCLE_REST_FACTOR = 2,
    REVIEW_REST_FACTOR = 30,
    PUBLISH_REST_FACTOR = 15,
    REPLAN_REST_FACTOR = 3,
};

enum { JOBS_PUBLISHED_AT_ONCE = 1000 };

struct cycle {
    struct service *service;
    const struct host *host;
    struct changes changes;
    seconds_t stepped_at, wake_at;
    bool is_urgent; /* starts were just made, and the engine has yet to hear how they went */
    bool wants_review; /* a step that is not a quick one */
    bool wants_publish, wants_replan;
    int64_t cycle_after, review_after, publish_after, replan_after; /* on the monotonic clock */
};

static void recall_state(struct service *service)
{
    g_autofree char *remark = nullptr;
    g_autoptr(GError) error = nullptr;
    g_autoptr(json_object) document =
        store_read(service->host->state_directory, &state_file, &remark, &error);
    g_autoptr(memory_t) memory = document ? state_from_json(document, &error) : nullptr;
    if (remark)
        host_log(service->host, MESSAGE_ERROR, "%s", remark);
    if (memory)
        engine_recall(service->engine, memory);
    if (!error)
        return;
    service->state_problem = g_strdup_printf(
        "Lanai's saved state cannot be read (%s); mend or remove it, and restart the scheduler",
        error->message);
    host_log(service->host, MESSAGE_ERROR, "no job starts: %s", service->state_problem);
    if (service->host->hear_saving)
        service->host->hear_saving(service->host->context, true);
}

static void prepare(struct service *service)
{
    g_autoptr(GMutexLocker) loading = g_mutex_locker_new(&service->load_lock);
    g_autoptr(GTimeZone) zone = g_time_zone_new_local();
    keeper_init(&service->keeper, service->host);
    g_autoptr(GMutexLocker) locked = g_mutex_locker_new(&service->lock);
    service->policy = policy_ref(service->keeper.policy);
    service->engine = engine_create(service->policy, zone);
    engine_keep_history(service->engine);
    if (service->rehearsal)
        engine_only_watch(service->engine);
    recall_state(service);
}

static void take_settings(struct service *service, struct changes *changes)
{
    bool reloads = changes->settings != nullptr;
    g_mutex_lock(&service->load_lock);
    g_mutex_lock(&service->lock);
    if (changes->settings) {
        host_settings_destroy(service->settings);
        service->settings = g_steal_pointer(&changes->settings);
    }
    /* Nothing begins without a cluster, so that waits until the host has named the policy. */
    if (changes->cluster && service->settings) {
        cluster_unref(service->cluster);
        service->cluster = cluster_ref(changes->cluster);
    }
    g_mutex_unlock(&service->lock);
    g_mutex_unlock(&service->load_lock);
    if (reloads && service->cluster)
        g_ptr_array_unref(service_reload(service));
}

/* Returns the plan that it adopted, for the caller to free outside the lock. */
static struct replan *adopt_replan(struct cycle *cycle)
{
    struct service *service = cycle->service;
    if (!service->replan_is_done || service_is_stopping(service))
        return nullptr;
    replan_adopt(service->replan, service->engine);
    service->replan_is_done = false;
    cycle->replan_after =
        g_get_monotonic_time() + REPLAN_REST_FACTOR * service->replan_microseconds;
    cycle->publish_after = g_get_monotonic_time();
    return g_steal_pointer(&service->replan);
}

/* After a crash, only the saved state would have a suspended job resumed, a resumed one charged, or
 * one requeued that has died of its requeue or its warning. */
static bool needs_saving(const struct order *order)
{
    return order->kind == ORDER_EVICT  ? order->eviction->mode != EVICT_CANCEL
           : order->kind == ORDER_WARN ? order->signal && order->eviction->mode == EVICT_REQUEUE
                                       : order->kind == ORDER_RESUME;
}

/* Where the state cannot be saved, the engine orders an eviction again, a warning has no signal,
 * and a resumption goes ahead. */
static GArray *orders_to_give(struct service *service, const GArray *orders)
{
    GArray *given = g_array_new(false, false, sizeof(struct order));
    bool has_tried = false, is_saved = false;
    for (guint i = 0; i < orders->len; i++) {
        struct order order = g_array_index(orders, struct order, i);
        if (needs_saving(&order) && !has_tried) {
            has_tried = true;
            is_saved = service_save(service, nullptr);
        }
        bool is_safe = is_saved || !needs_saving(&order);
        order.signal = is_safe ? order.signal : 0;
        if (is_safe || order.kind != ORDER_EVICT)
            g_array_append_val(given, order);
    }
    return given;
}

/* The times are those of the step, and of the plan that it adopted; -1 if it adopted none. */
static void carry_out(struct cycle *cycle, const struct decisions *decisions, int64_t step_took,
                      int64_t replan_took)
{
    const struct host *host = cycle->host;
    host->count_cycle(host->context,
                      &(struct cycle_figures){false, step_took, decisions->considered});
    if (replan_took >= 0 || decisions->is_whole_plan)
        host->count_cycle(host->context,
                          &(struct cycle_figures){true, replan_took >= 0 ? replan_took : step_took,
                                                  decisions->considered});
    struct decisions given = *decisions;
    g_autoptr(GArray) orders = given.orders = orders_to_give(cycle->service, decisions->orders);
    if (given.starts->len || orders->len || given.overruns->len)
        host->commit(host->context, &given, &cycle->changes);
    cycle->wants_publish = true;
}

static void step(struct cycle *cycle)
{
    struct service *service = cycle->service;
    int64_t began = g_get_monotonic_time();
    g_mutex_lock(&service->lock);
    seconds_t now = time(nullptr);
    engine_halt(service->engine, service->state_problem     ? service->state_problem
                                 : service->has_good_policy ? nullptr
                                                            : service->policy_problem);
    if (service->rehearsal)
        rehearsal_apply(service->rehearsal, service->engine, &cycle->changes, now);
    else
        changes_apply(&cycle->changes, service->engine, now);
    struct replan *adopted = adopt_replan(cycle);
    int64_t replan_microseconds = service->replan_microseconds;
    int64_t deciding = g_get_monotonic_time();
    bool reviews = service->wants_step || deciding >= cycle->review_after;
    const struct decisions *decisions =
        engine_step(service->engine, now, reviews ? STEP_STANDING_PLAN : STEP_QUICK);
    cycle->wants_review = service->owes_review = decisions->was_quick;
    if (!decisions->was_quick)
        cycle->review_after =
            deciding
            + MIN(REVIEW_REST_FACTOR * (g_get_monotonic_time() - deciding), LONGEST_REVIEW_REST);
    if (service->rehearsal)
        rehearsal_note(service->rehearsal, service->cluster, decisions, now);
    cycle->wants_replan = replan_is_wanted(service->engine);
    resolving_ask(service);
    service->step_microseconds += g_get_monotonic_time() - began;
    service->wants_step = false;
    service->wants_save = true;
    service->steps++;
    g_cond_broadcast(&service->step_done);
    g_cond_signal(&service->saver_wanted);
    g_mutex_unlock(&service->lock);

    int64_t took = g_get_monotonic_time() - began;
    changes_clear(&cycle->changes);
    changes_init(&cycle->changes);
    if (!service->rehearsal)
        carry_out(cycle, decisions, took, adopted ? replan_microseconds : -1);
    replan_destroy(adopted);
    cycle->stepped_at = now;
    cycle->wake_at = decisions->wake_at;
    cycle->is_urgent = decisions->step_again;
}

/* Work that can wait for the starts to settle, but not for long. */
static bool is_due(const struct cycle *cycle, int64_t after)
{
    return g_get_monotonic_time() >= after + (cycle->is_urgent ? LONGEST_SILENCE : 0);
}

static void begin_replan(struct cycle *cycle)
{
    struct service *service = cycle->service;
    g_autoptr(GMutexLocker) locked = g_mutex_locker_new(&service->lock);
    if (service->replan || service->wants_step)
        return;
    service->replan = replan_begin(service->engine);
    cycle->wants_replan = false;
    g_cond_signal(&service->planner_wanted);
}

static void publish(struct cycle *cycle)
{
    int64_t began = g_get_monotonic_time();
    for (int first = 0, end = 1; first < end; first += JOBS_PUBLISHED_AT_ONCE) {
        g_mutex_lock(&cycle->service->lock);
        g_autoptr(snapshot_t) slice =
            engine_slice(cycle->service->engine, first, JOBS_PUBLISHED_AT_ONCE);
        g_mutex_unlock(&cycle->service->lock);
        if (slice)
            cycle->host->publish(cycle->host->context, slice);
        end = slice ? slice->n_turns : 0;
    }
    cycle->wants_publish = false;
    cycle->publish_after = MIN(began + (1 + PUBLISH_REST_FACTOR) * (g_get_monotonic_time() - began),
                               g_get_monotonic_time() + LONGEST_PUBLISH_REST);
}

/* Returns whether one of the service's own threads wants a step. */
static bool rest(struct cycle *cycle)
{
    struct service *service = cycle->service;
    g_autoptr(GMutexLocker) locked = g_mutex_locker_new(&service->lock);
    if (!service->wants_step && !cycle->is_urgent)
        g_cond_wait_until(&service->scheduler_wanted, &service->lock,
                          MAX(g_get_monotonic_time() + POLL_PERIOD, cycle->cycle_after));
    return service->wants_step;
}

static void run_cycle(struct cycle *cycle, bool must_step)
{
    int64_t began = g_get_monotonic_time();
    bool owed_publish = cycle->wants_publish || cycle->is_urgent,
         owed_replan = cycle->wants_replan || cycle->is_urgent;
    cycle->host->collect(cycle->host->context, &cycle->changes);
    must_step |= cycle->changes.settings || !changes_are_empty(&cycle->changes);
    if (cycle->changes.settings || cycle->changes.cluster)
        take_settings(cycle->service, &cycle->changes);
    /* A host that was already shutting down has told nothing, and the saved jobs would be lost. */
    if (must_step && cycle->service->cluster)
        step(cycle);
    cycle->is_urgent &= cycle->service->cluster != nullptr;
    int64_t ended = g_get_monotonic_time();
    /* Waiting for starts to settle is counted from when the first of them have been made. */
    if (!owed_publish)
        cycle->publish_after = MAX(cycle->publish_after, ended);
    if (!owed_replan)
        cycle->replan_after = MAX(cycle->replan_after, ended);
    cycle->cycle_after = ended + MIN(CYCLE_REST_FACTOR * (ended - began), LONGEST_SILENCE);
}

void *run_scheduling(void *service)
{
    struct cycle cycle = {service, ((struct service *)service)->host, .is_urgent = true};
    prepare(service);
    changes_init(&cycle.changes);
    while (!service_is_stopping(service)) {
        bool must_step = rest(&cycle) || cycle.is_urgent || time(nullptr) >= cycle.wake_at
                         || time(nullptr) < cycle.stepped_at
                         || (cycle.wants_review && g_get_monotonic_time() >= cycle.review_after);
        if (must_step || cycle.host->has_news(cycle.host->context))
            run_cycle(&cycle, must_step);
        if (cycle.wants_replan && is_due(&cycle, cycle.replan_after))
            begin_replan(&cycle);
        if (cycle.wants_publish && is_due(&cycle, cycle.publish_after))
            publish(&cycle);
    }
    changes_clear(&cycle.changes);
    return nullptr;
}
