/* SPDX-License-Identifier: GPL-2.0-or-later */

/* The query thread: who may ask what, and the answers. */
#include <poll.h>
#include <string.h>
#include <time.h>

#include "cfgparse/print.h"
#include "cfgparse/review.h"
#include "service/handback.h"
#include "service/report.h"
#include "service/service_private.h"
#include "service/socket.h"
#include "service/state.h"

enum { LISTEN_RETRY_MILLISECONDS = 1000 };

enum rank { RANK_USER, RANK_OBSERVER, RANK_OPERATOR, RANK_ADMIN };

struct call {
    struct service *service;
    json_object *request, *reply;
    uid_t uid;
    const char *user;
    enum rank rank;
    GError **error;
};

static enum rank rank_of(struct service *service, uid_t uid, const char *user)
{
    if (uid == 0 || uid == service->host->admin_uid)
        return RANK_ADMIN;
    g_autoptr(GMutexLocker) locked = g_mutex_locker_new(&service->lock);
    for (int level = 0; service->policy && level < 3; level++) {
        const struct setting *names = service->policy->globals[KEY_ADMIN1 + level];
        /* Everyone may read anyway; "ADMIN3 ALL" must not undo PrivateData. */
        if (setting_has_item(names, user, false)
            || (level < 2 && setting_has_item(names, "ALL", true)))
            return RANK_ADMIN - level;
    }
    return RANK_USER;
}

static bool show(struct call *call)
{
    struct service *service = call->service;
    bool is_outsider = call->rank == RANK_USER;
    g_mutex_lock(&service->lock);
    if (!service->snapshot)
        service->snapshot = engine_snapshot(service->engine, true);
    g_autoptr(snapshot_t) snapshot = snapshot_ref(service->snapshot);
    const struct host_settings *settings = service->settings;
    struct report_request request = {(unsigned)get_integer(call->request, "sections"),
                                     get_text(call->request, "job"),
                                     is_outsider && settings->private_jobs,
                                     is_outsider
                                         && (settings->private_usage || settings->private_jobs),
                                     is_outsider && settings->private_reservations,
                                     call->uid,
                                     call->user};
    g_autofree char *problem =
        service->state_problem || !service->policy_problem
            ? g_strdup(service->state_problem)
            : g_strconcat(service->has_good_policy ? "the last good policy is in force, because of "
                                                   : "no job starts, because of ",
                          service->policy_problem, NULL);
    json_object *rehearsal = service->rehearsal && request.sections & SECTION_REHEARSAL
                                 ? rehearsal_report(service->rehearsal, &request)
                                 : NULL;
    g_mutex_unlock(&service->lock);
    json_object_put(call->reply);
    call->reply = report_create(snapshot, problem, &request);
    put_text(call->reply, "mode", service->rehearsal ? "TEST" : "NORMAL");
    if (rehearsal)
        put_object(call->reply, "test", rehearsal);
    return true;
}

static bool reload(struct call *call)
{
    g_autoptr(GPtrArray) findings = service_reload(call->service);
    json_object *texts = put_object(call->reply, "findings", json_object_new_array());
    POINTERS_FOREACH (findings, const struct finding, finding) {
        g_autofree char *text = finding_text(finding);
        if (finding->severity > SEVERITY_NOTE)
            json_object_array_add(texts, json_text(text));
    }
    service_await_step(call->service);
    g_autoptr(GMutexLocker) locked = g_mutex_locker_new(&call->service->lock);
    put_text(call->reply, "policy", call->service->policy->path);
    return !findings_first(findings, SEVERITY_ERROR)
           || fail(call->error, "the policy file has errors, so %s",
                   call->service->has_good_policy ? "the last good policy stays in force"
                                                  : "no job starts");
}

static bool change_holds(struct call *call, bool sets)
{
    struct service *service = call->service;
    const char *id = get_text(call->request, "job");
    unsigned holds = (unsigned)get_integer(call->request, "holds");
    bool is_operator = call->rank >= RANK_OPERATOR;
    if (!holds)
        holds = !is_operator ? HOLD_USER : sets ? HOLD_SYSTEM : ~0U;
    if (!is_operator && (!id || holds != HOLD_USER))
        return fail(call->error,
                    "user %s may only set and release user holds (-u) on their own jobs; ask an "
                    "admin named in ADMIN1 or ADMIN2",
                    call->user);
    g_autoptr(GMutexLocker) locked = g_mutex_locker_new(&service->lock);
    g_autoptr(GPtrArray) jobs = engine_waiting_jobs(service->engine, id);
    int changed = 0;
    POINTERS_FOREACH (jobs, const struct job, job) {
        if (!is_operator && job->submission->uid != call->uid)
            continue;
        engine_change_holds(service->engine, job->key,
                            sets ? holds & (HOLD_USER | HOLD_SYSTEM | HOLD_BATCH) : 0,
                            sets ? 0 : holds);
        changed++;
    }
    put_integer(call->reply, "jobs", changed);
    return changed || !id
           || fail(call->error, "there is no waiting job %s%s; showq lists them", id,
                   is_operator ? "" : " of yours");
}

static bool set_holds(struct call *call)
{
    return change_holds(call, true);
}

static bool release_holds(struct call *call)
{
    return change_holds(call, false);
}

static bool is_plain_name(const char *name)
{
    return name && g_regex_match_simple("^[A-Za-z0-9_][A-Za-z0-9_.-]{0,63}\\z", name, 0, 0);
}

/* What is written out follows the profile's attributes, and so overrides them. */
static char *with_profile(const struct call *call, const struct policy *policy)
{
    const char *name = get_text(call->request, "profile"),
               *attributes = get_text(call->request, "attributes");
    const struct record *profile = name ? policy_find(policy, SCOPE_PROFILE, name) : NULL;
    if (name && !profile) {
        fail(call->error, "the policy has no RSVPROFILE[%s]", name);
        return NULL;
    }
    g_autofree char *inherited = profile ? record_print_attributes(profile) : g_strdup("");
    return g_strconcat(inherited, " ", attributes, NULL);
}

static bool set_reservation(struct call *call)
{
    struct service *service = call->service;
    const char *name = get_text(call->request, "name");
    if (!is_plain_name(name))
        return fail(call->error, "a reservation's name may have letters, digits and _ . - only");
    g_autoptr(GMutexLocker) loading = g_mutex_locker_new(&service->load_lock);
    g_autofree char *attributes = with_profile(call, service->keeper.policy);
    g_autoptr(reservation_t) reservation = reservation_create(NULL, name, ORIGIN_ADMIN);
    reservation->start = CLAMP(get_integer(call->request, "start"), 1, NEVER);
    reservation->end = CLAMP(get_integer(call->request, "end"), 1, NEVER);
    if (reservation->end <= MAX(reservation->start, time(NULL)))
        return fail(call->error, "it would end before it starts, or in the past");
    if (!attributes || !reservation_define_from_text(reservation, attributes, call->error))
        return false;
    g_autoptr(GPtrArray) findings = findings_create();
    review_set_names(service->keeper.policy, reservation->definition, findings);
    if (findings_first(findings, SEVERITY_ERROR))
        return fail(call->error, "%s", findings_first(findings, SEVERITY_ERROR)->text);
    g_autoptr(GMutexLocker) locked = g_mutex_locker_new(&service->lock);
    reservation->id = engine_new_reservation_id(service->engine, name);
    if (!engine_add_reservation(service->engine, reservation, call->error))
        return false;
    put_object(call->reply, "reservation", report_reservation(reservation, service->cluster));
    return true;
}

static bool release_reservation(struct call *call)
{
    const char *name = get_text(call->request, "name");
    g_autoptr(GMutexLocker) locked = g_mutex_locker_new(&call->service->lock);
    return (name && engine_release_reservation(call->service->engine, name))
           || fail(call->error,
                   "cannot locate reservation '%s'; showres lists them, and scontrol delete "
                   "removes Slurm's own",
                   name ? name : "");
}

static bool import_usage(struct call *call)
{
    struct ledger *ledger = ledger_from_json(get_object(call->request, "usage"), call->error);
    g_autoptr(GMutexLocker) locked = g_mutex_locker_new(&call->service->lock);
    bool imported = ledger && engine_import_usage(call->service->engine, ledger, call->error);
    ledger_destroy(ledger);
    return imported;
}

static bool describe_handback(struct service *service, json_object *document)
{
    g_autoptr(GMutexLocker) locked = g_mutex_locker_new(&service->lock);
    g_autoptr(memory_t) memory = engine_remember(service->engine);
    handback_describe(document, service->engine, memory, time(NULL));
    return array_length(get_object(document, "suspended")) > 0;
}

static bool hand_back(struct call *call)
{
    enum { STEPS_TO_SETTLE = 5 };
    struct service *service = call->service;
    bool undoes = get_flag(call->request, "undo");
    g_autoptr(json_object) before = json_object_new_object();
    describe_handback(service, before);
    g_mutex_lock(&service->lock);
    engine_hand_back(service->engine, undoes ? 0 : time(NULL) + HANDBACK_SECONDS);
    g_mutex_unlock(&service->lock);
    if (undoes)
        return true;
    bool has_suspended = true;
    for (int step = 0; has_suspended && step < STEPS_TO_SETTLE; step++) {
        service_await_step(service);
        has_suspended = describe_handback(service, call->reply);
    }
    if (!has_suspended)
        put_object(call->reply, "resumed", json_object_get(get_object(before, "suspended")));
    return true;
}

static const struct action {
    const char *name;
    bool (*perform)(struct call *call);
    enum rank least_rank;
    bool changes_state;
} actions[] = {
    {"show", show, RANK_USER},
    {"reload", reload, RANK_ADMIN},
    {"sethold", set_holds, RANK_USER, true},
    {"releasehold", release_holds, RANK_USER, true},
    {"setres", set_reservation, RANK_ADMIN, true},
    {"releaseres", release_reservation, RANK_ADMIN, true},
    {"import", import_usage, RANK_ADMIN, true},
    {"handback", hand_back, RANK_ADMIN, true},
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
    if (call->rank < action->least_rank)
        return fail(call->error,
                    "user %s is not authorized to do that; it takes root, the SlurmUser or a user "
                    "named in ADMIN1",
                    call->user);
    if (!action->perform(call))
        return false;
    if (!action->changes_state)
        return true;
    if (action->least_rank == RANK_ADMIN || call->rank >= RANK_OPERATOR)
        host_log(call->service->host, MESSAGE_INFO, "user %s asked for: %.300s", call->user,
                 document_text(call->request));
    /* A change is acknowledged only once it is on disk. */
    bool is_saved = service_save(call->service, call->error);
    if (!is_saved)
        g_prefix_error(call->error, "the change is in force, but would not survive a restart: ");
    service_await_step(call->service);
    return is_saved;
}

static char *answer(void *service, uid_t uid, const char *text)
{
    g_autofree char *user = user_name_of(uid);
    g_autoptr(GError) error = NULL;
    g_autoptr(json_object) request =
        text ? document_parse(text, REQUEST_FORMAT, REQUEST_VERSION, &error) : NULL;
    struct call call = {service, request, document_create(REPORT_FORMAT, REPORT_VERSION),
                        uid,     user,    rank_of(service, uid, user),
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
    char *reply = g_strdup(document_text(call.reply));
    json_object_put(call.reply);
    return reply;
}

static bool is_trusted(void *service, uid_t uid)
{
    g_autofree char *user = user_name_of(uid);
    return rank_of(service, uid, user) == RANK_ADMIN;
}

void *run_answering(void *data)
{
    struct service *service = data;
    g_mutex_lock(&service->lock);
    while (!service->steps && !service_is_stopping(service))
        g_cond_wait(&service->step_done, &service->lock);
    g_mutex_unlock(&service->lock);
    for (bool has_complained = false; !service_is_stopping(service); has_complained = true) {
        g_autoptr(GError) error = NULL;
        struct server *server =
            server_open(service->host->socket_name,
                        (struct server_handlers){is_trusted, answer, service}, &error);
        if (server) {
            server_run(server, service->stop_fd);
            server_close(server);
        } else if (!has_complained) {
            host_log(service->host, MESSAGE_ERROR,
                     "%s; jobs are scheduled, but Lanai's commands will not work until it is free",
                     error->message);
        }
        poll(&(struct pollfd){service->stop_fd, POLLIN}, 1, LISTEN_RETRY_MILLISECONDS);
    }
    return NULL;
}
