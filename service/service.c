/* SPDX-License-Identifier: GPL-2.0-or-later */

#include <sys/eventfd.h>
#include <sys/resource.h>
#include <unistd.h>

#include "service/service_private.h"
#include "service/state.h"

enum { STEP_PATIENCE_SECONDS = 5, SAVE_REST_SECONDS = 1, LONGEST_SAVE_REST_SECONDS = 60 };

void service_take_policy(struct service *service)
{
    const struct keeper *keeper = &service->keeper;
    g_autoptr(GMutexLocker) locked = g_mutex_locker_new(&service->lock);
    if (service->policy != keeper->policy) {
        policy_unref(service->policy);
        service->policy = policy_ref(keeper->policy);
        engine_set_policy(service->engine, keeper->policy);
    }
    g_hash_table_remove_all(service->hosts_asked);
    g_cond_broadcast(&service->probes_wanted);
    g_free(service->policy_problem);
    service->policy_problem = g_strdup(keeper->problem);
    service->has_good_policy = keeper->has_good_policy;
    service->wants_step = true;
    eventfd_write(service->answerer_wanted, 1);
}

GPtrArray *service_reload(struct service *service)
{
    g_autoptr(GMutexLocker) loading = g_mutex_locker_new(&service->load_lock);
    /* The settings and the cluster are replaced only under both locks. */
    GPtrArray *findings =
        keeper_reload(&service->keeper, service->host, service->settings, service->cluster);
    service_take_policy(service);
    return findings;
}

bool service_save(struct service *service, GError **error)
{
    g_autoptr(GMutexLocker) saving = g_mutex_locker_new(&service->save_lock);
    g_mutex_lock(&service->lock);
    /* Before the first step the engine has not yet been told of the jobs that it remembers. */
    g_autoptr(memory_t) memory =
        service->steps && !service->state_problem ? engine_remember(service->engine) : nullptr;
    service->wants_save = false;
    g_mutex_unlock(&service->lock);
    if (!memory)
        return fail(error, "the saved state has not been read");
    g_autoptr(json_object) document = state_to_json(memory);
    g_autoptr(GError) cause = nullptr;
    bool fails = !store_write(service->host->state_directory, &state_file, document, &cause);
    if (fails && !service->fails_to_save)
        host_log(service->host, MESSAGE_ERROR,
                 "cannot save the state: %s; until it is saved, no job is suspended or "
                 "requeued",
                 cause->message);
    else if (!fails && service->fails_to_save)
        host_log(service->host, MESSAGE_INFO, "the state is saved again");
    if (fails != service->fails_to_save && service->host->hear_saving)
        service->host->hear_saving(service->host->context, fails);
    service->fails_to_save = fails;
    return !fails || fail(error, "%s", cause->message);
}

void service_await_step(struct service *service)
{
    g_autoptr(GMutexLocker) locked = g_mutex_locker_new(&service->lock);
    int64_t deadline = g_get_monotonic_time() + (int64_t)STEP_PATIENCE_SECONDS * G_USEC_PER_SEC;
    uint64_t steps = service->steps;
    service->wants_step = true;
    g_cond_signal(&service->scheduler_wanted);
    while (service->steps == steps && !service_is_stopping(service)
           && g_cond_wait_until(&service->step_done, &service->lock, deadline))
        continue;
}

static void *run_planning(void *data)
{
    enum { NICENESS = 10 }; /* no start waits for it, so the host's clients get a core first */
    struct service *service = data;
    setpriority(PRIO_PROCESS, gettid(), getpriority(PRIO_PROCESS, gettid()) + NICENESS);
    g_mutex_lock(&service->lock);
    while (!service_is_stopping(service)) {
        struct replan *replan = service->replan;
        if (!replan || service->replan_is_done) {
            g_cond_wait(&service->planner_wanted, &service->lock);
            continue;
        }
        g_mutex_unlock(&service->lock);
        int64_t began = g_get_monotonic_time();
        replan_run(replan, &service->stopping);
        g_mutex_lock(&service->lock);
        service->replan_microseconds = g_get_monotonic_time() - began;
        service->plan_microseconds += service->replan_microseconds;
        service->plans++;
        service->replan_is_done = service->wants_step = true;
        g_cond_signal(&service->scheduler_wanted);
    }
    g_mutex_unlock(&service->lock);
    return nullptr;
}

/* A large state is saved less often, so that saving takes a small part of the time; but before the
 * host forgets a job that has ended, whose charge a crash would then lose. */
static int64_t rest_after_a_save(const struct service *service, int64_t took)
{
    seconds_t kept = service->settings ? service->settings->keeps_ended_jobs_for : 0,
              longest = kept ? CLAMP(kept / 2, SAVE_REST_SECONDS, LONGEST_SAVE_REST_SECONDS)
                             : LONGEST_SAVE_REST_SECONDS;
    return CLAMP(100 * took, (int64_t)SAVE_REST_SECONDS * G_USEC_PER_SEC, longest * G_USEC_PER_SEC);
}

static void *run_saving(void *data)
{
    struct service *service = data;
    for (bool is_last = false; !is_last;) {
        g_mutex_lock(&service->lock);
        while (!service->wants_save && !service_is_stopping(service))
            g_cond_wait(&service->saver_wanted, &service->lock);
        is_last = service_is_stopping(service);
        g_mutex_unlock(&service->lock);
        int64_t began = g_get_monotonic_time();
        bool is_saved = service_save(service, nullptr);
        int64_t now = g_get_monotonic_time();
        g_mutex_lock(&service->lock);
        int64_t rested = now + rest_after_a_save(service, now - began);
        service->wants_save |= !is_saved && !service->state_problem;
        while (!service_is_stopping(service)
               && g_cond_wait_until(&service->saver_wanted, &service->lock, rested))
            continue;
        g_mutex_unlock(&service->lock);
    }
    return nullptr;
}

struct service *service_start(const struct host *host)
{
    struct service *service = g_new0(struct service, 1);
    service->host = host;
    service->rehearsal = host->only_watches ? rehearsal_create(host) : nullptr;
    service->stop_fd = eventfd(0, EFD_CLOEXEC);
    service->answerer_wanted = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
    service->started = time(nullptr);
    service->hosts_asked = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, nullptr);
    service->scheduling = g_thread_new("lanai-sched", run_scheduling, service);
    service->planning = g_thread_new("lanai-plan", run_planning, service);
    service->saving = g_thread_new("lanai-save", run_saving, service);
    service->answering = g_thread_new("lanai-query", run_answering, service);
    service->polling = g_thread_new("lanai-licences", run_polling, service);
    service->resolving = g_thread_new("lanai-resolve", run_resolving, service);
    return service;
}

void service_stop(struct service *service)
{
    GCond *conditions[] = {&service->scheduler_wanted, &service->planner_wanted,
                           &service->saver_wanted, &service->probes_wanted, &service->step_done};
    GThread *threads[] = {service->answering, service->scheduling, service->planning,
                          service->saving,    service->polling,    service->resolving};
    g_mutex_lock(&service->lock);
    g_atomic_int_set(&service->stopping, true);
    for (size_t i = 0; i < G_N_ELEMENTS(conditions); i++)
        g_cond_broadcast(conditions[i]);
    g_mutex_unlock(&service->lock);
    eventfd_write(service->stop_fd, 1);
    eventfd_write(service->answerer_wanted, 1);
    for (size_t i = 0; i < G_N_ELEMENTS(threads); i++)
        g_thread_join(threads[i]);
    close(service->stop_fd);
    replan_destroy(service->replan);
    close(service->answerer_wanted);
    engine_destroy(service->engine);
    g_clear_pointer(&service->rehearsal, rehearsal_destroy);
    keeper_clear(&service->keeper);
    host_settings_destroy(service->settings);
    cluster_unref(service->cluster);
    policy_unref(service->policy);
    g_free(service->policy_problem);
    g_hash_table_unref(service->hosts_asked);
    g_queue_clear_full(&service->hosts_to_resolve, g_free);
    g_free(service->state_problem);
    g_free(service);
}
