/* SPDX-License-Identifier: GPL-2.0-or-later */

/* Showing the scheduler's state, at little cost to scheduling however many ask. */
#include <unistd.h>

#include "service/call.h"
#include "service/scene.h"

/* A snapshot serves for at least this many times as long as it took to make. */
enum { SNAPSHOT_REST_FACTOR = 30, SMALL_SNAPSHOT_MICROSECONDS = 2000 };

void views_forget(struct service *service)
{
    struct views *views = &service->views;
    g_clear_pointer(&views->inquiry, inquiry_destroy);
    g_clear_pointer(&views->last_reply, g_bytes_unref);
    g_clear_pointer(&views->last_request, g_free);
}

static void refresh(struct service *service, bool must_be_fresh)
{
    struct views *views = &service->views;
    g_mutex_lock(&service->lock);
    int64_t began = g_get_monotonic_time();
    bool is_good =
        views->inquiry
        && (views->steps == service->steps || (!must_be_fresh && began < views->expires));
    /* After a quick step, most jobs have the reason and priority of an earlier one. */
    if (!is_good && service->owes_review) {
        g_mutex_unlock(&service->lock);
        service_await_step(service);
        g_mutex_lock(&service->lock);
        began = g_get_monotonic_time();
    }
    g_autoptr(snapshot_t) snapshot = is_good ? nullptr : engine_snapshot(service->engine, true);
    views->steps = is_good ? views->steps : service->steps;
    g_mutex_unlock(&service->lock);
    if (is_good)
        return;
    int64_t took = g_get_monotonic_time() - began;
    views_forget(service);
    views->inquiry = inquiry_create(snapshot, &service->lock);
    views->expires = took < SMALL_SNAPSHOT_MICROSECONDS ? 0 : began + SNAPSHOT_REST_FACTOR * took;
}

/* With the lock. */
static void put_service(json_object *report, const struct service *service,
                        const struct report_request *request)
{
    put_own_text(report, "policy_problem",
                 service->state_problem || !service->policy_problem
                     ? g_strdup(service->state_problem)
                     : g_strconcat(service->has_good_policy
                                       ? "the last good policy is in force, because of "
                                       : "no job starts, because of ",
                                   service->policy_problem, nullptr));
    if (service->views.expires)
        put_flag(report, "may_lag", true);
    put_text(report, "mode", service->rehearsal ? "TEST" : "NORMAL");
    if (service->rehearsal && request->sections & SECTION_REHEARSAL)
        put_object(report, "test", rehearsal_report(service->rehearsal, request));
    if (!(request->sections & (SECTION_STATISTICS | SECTION_SETTINGS)))
        return;
    json_object *own = put_object(report, "scheduler", json_object_new_object());
    put_text(own, "version", PACKAGE_VERSION);
    put_integer(own, "pid", getpid());
    put_integer(own, "started", service->started);
    put_integer(own, "port", (int64_t)policy_number(service->policy, KEY_SERVER_PORT));
    put_integer(own, "steps", (int64_t)service->steps);
    put_number(own, "step_seconds", (double)service->step_microseconds / G_USEC_PER_SEC);
    put_number(own, "lock_seconds", (double)service->host->locked_microseconds / G_USEC_PER_SEC);
    put_integer(own, "plans", (int64_t)service->plans);
    put_number(own, "plan_seconds", (double)service->plan_microseconds / G_USEC_PER_SEC);
}

static GBytes *make_reply(struct service *service, const struct report_request *request)
{
    GString *text = g_string_new(nullptr);
    g_autoptr(scene_t) scene = nullptr;
    g_autoptr(json_object) report = report_create(service->views.inquiry, request, text);
    g_mutex_lock(&service->lock);
    put_service(report, service, request);
    scene = request->sections & SECTION_SCENE ? engine_scene(service->engine) : nullptr;
    g_mutex_unlock(&service->lock);
    if (scene)
        put_object(report, "scene", scene_to_json(scene));
    return g_string_free_to_bytes(
        g_string_prepend(g_string_prepend_c(text, '\n'), document_text(report)));
}

bool action_show(struct call *call)
{
    struct service *service = call->service;
    struct views *views = &service->views;
    g_auto(report_request_t) request = report_request_read(call->request);
    bool sees_all = call->rights & RIGHT_SEE;
    request.uid = call->uid;
    request.user = call->user;
    request.sections &= sees_all ? ~0U : ~(unsigned)SECTION_SCENE;
    g_mutex_lock(&service->lock);
    request.hidden = sees_all ? 0 : service->settings->privacy;
    g_mutex_unlock(&service->lock);
    refresh(service, request.sections & SECTION_SCENE);
    /* Many people watch the queue, and all ask the same. */
    char *asked = g_strdup_printf("%u %u %u %s", request.sections, request.hidden,
                                  request.hidden ? call->uid : 0, document_text(call->request));
    if (g_strcmp0(asked, views->last_request) != 0) {
        g_bytes_unref(views->last_reply);
        views->last_reply = make_reply(service, &request);
    }
    g_free(views->last_request);
    views->last_request = asked;
    call->whole_reply = g_bytes_ref(views->last_reply);
    return true;
}
