/* SPDX-License-Identifier: GPL-2.0-or-later */

/* The query thread: where it listens, and who may ask for what. */
#include <string.h>
#include <sys/eventfd.h>

#include "service/call.h"
#include "service/server.h"

enum { LISTEN_RETRY_MILLISECONDS = 1000, IDLE_MILLISECONDS = 60000 };

static unsigned rights_of_caller(struct service *service, uid_t uid, const char *user)
{
    if (uid == 0 || uid == service->host->admin_uid)
        return ALL_RIGHTS;
    g_mutex_lock(&service->lock);
    g_autoptr(policy_t) policy = policy_ref(service->policy);
    g_mutex_unlock(&service->lock);
    return rights_of_user(policy, uid, user);
}

bool call_may(struct call *call, enum right right)
{
    return call->rights & right
           || fail(call->error,
                   "user %s is not authorized to %s; that takes root, the scheduler's own user or "
                   "a user named in ADMIN1%s",
                   call->user, right_phrase(right), right < RIGHT_RESERVE ? " or ADMIN2" : "");
}

static const struct action {
    const char *name;
    bool (*perform)(struct call *call);
    unsigned right; /* 0: it sees to that itself */
    bool changes_state;
} actions[] = {
    {"show", action_show},
    {"reload", action_reload, RIGHT_CONFIGURE},
    {"changeparam", action_override, RIGHT_CONFIGURE, true},
    {"pause", action_pause, RIGHT_CONFIGURE, true},
    {"import", action_import_usage, RIGHT_CONFIGURE, true},
    {"handback", action_hand_back, RIGHT_CONFIGURE, true},
    {"setres", action_reserve, RIGHT_RESERVE, true},
    {"releaseres", action_release_reservation, RIGHT_RESERVE, true},
    {"sethold", action_set_holds, 0, true},
    {"releasehold", action_release_holds, 0, true},
    {"setspri", action_set_priority, RIGHT_PRIORITY, true},
    {"runjob", action_run, RIGHT_RUN, true},
    {"intervene", action_intervene, 0, true},
};

static bool perform(struct call *call)
{
    const struct action *action = actions;
    while (action < actions + G_N_ELEMENTS(actions)
           && g_strcmp0(action->name, get_text(call->request, "action")) != 0)
        action++;
    if (action == actions + G_N_ELEMENTS(actions))
        return fail(call->error, "the scheduler does not know this request; use the commands that "
                                 "were installed with it");
    if (action->right && !call_may(call, action->right))
        return false;
    /* Whoever changes something sees it at once. */
    if (action->perform != action_show)
        call->service->views.expires = 0;
    if (!action->perform(call))
        return false;
    if (!action->changes_state)
        return true;
    if (call->rights & ~RIGHT_SEE)
        host_log(call->service->host, MESSAGE_INFO, "user %s asked for: %.300s", call->user,
                 document_text(call->request));
    /* A change is acknowledged only once it is on disk. */
    bool is_saved = service_save(call->service, call->error);
    if (!is_saved)
        g_prefix_error(call->error, "the change is in force, but would not survive a restart: ");
    service_await_step(call->service);
    return is_saved;
}

static GBytes *answer(void *service, uid_t uid, const char *text)
{
    g_autofree char *user = user_name_of(uid);
    g_autoptr(GError) error = nullptr;
    g_autoptr(json_object) request =
        text ? document_parse(text, REQUEST_FORMAT, REQUEST_VERSION, &error) : nullptr;
    struct call call = {service, request, document_create(REPORT_FORMAT, REPORT_VERSION),
                        uid,     user,    rights_of_caller(service, uid, user),
                        &error};
    if (!text)
        fail(&error, "the request is longer than the limit of %d bytes, or %d for an admin",
             MAX_REQUEST_BYTES, MAX_TRUSTED_REQUEST_BYTES);
    else if (!request)
        g_prefix_error(&error, "the request cannot be read: ");
    else
        perform(&call);
    if (error)
        put_text(call.reply, "error", error->message);
    char *text_of_reply = g_strconcat(document_text(call.reply), "\n", nullptr);
    g_autoptr(GBytes) reply = g_bytes_new_take(text_of_reply, strlen(text_of_reply));
    json_object_put(call.reply);
    return call.whole_reply ? call.whole_reply : g_steal_pointer(&reply);
}

static bool is_trusted(void *service, uid_t uid)
{
    g_autofree char *user = user_name_of(uid);
    return rights_of_caller(service, uid, user) & RIGHT_CONFIGURE;
}

/* Returns whether it listens as it should. It logs each new complaint once. */
static bool listen_as_configured(struct service *service, struct server *server, char **complaint)
{
    g_mutex_lock(&service->lock);
    unsigned port = service->settings->leaves_port
                        ? 0
                        : (unsigned)policy_number(service->policy, KEY_SERVER_PORT);
    g_autofree char *address = g_strdup(service->settings->address),
                    *munge_socket = g_strdup(service->settings->munge_socket);
    g_mutex_unlock(&service->lock);
    g_autoptr(GError) error = nullptr;
    bool listens = server_listen_locally(server, &error);
    listens &= server_listen_on_tcp(server, address, port, munge_socket, error ? nullptr : &error);
    if (error && g_strcmp0(error->message, *complaint) != 0)
        host_log(
            service->host, MESSAGE_ERROR,
            "%s; jobs are scheduled, but Lanai's commands cannot come that way until it is free",
            error->message);
    g_free(*complaint);
    *complaint = error ? g_strdup(error->message) : nullptr;
    return listens;
}

void *run_answering(void *data)
{
    struct service *service = data;
    g_mutex_lock(&service->lock);
    while (!service->steps && !service_is_stopping(service))
        g_cond_wait(&service->step_done, &service->lock);
    g_mutex_unlock(&service->lock);
    struct server *server = server_create(service->host->socket_name,
                                          (struct server_handlers){is_trusted, answer, service});
    g_autofree char *complaint = nullptr;
    while (!service_is_stopping(service)) {
        server_run(server, service->answerer_wanted,
                   listen_as_configured(service, server, &complaint) ? IDLE_MILLISECONDS
                                                                     : LISTEN_RETRY_MILLISECONDS);
        eventfd_read(service->answerer_wanted, &(eventfd_t){});
        /* A snapshot is large, and keeps jobs that have gone. */
        views_forget(service);
    }
    server_destroy(server);
    return nullptr;
}
