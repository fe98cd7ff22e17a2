/* SPDX-License-Identifier: GPL-2.0-or-later */

/* Actions on the policy, on reservations and on the scheduler itself. */
#include <string.h>
#include <time.h>

#include "cfgparse/print.h"
#include "cfgparse/review.h"
#include "model/text.h"
#include "service/call.h"
#include "service/handback.h"
#include "service/state.h"

bool action_reload(struct call *call)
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

/* What a line sets: its name and index, and the names of its attributes. The caller frees it. */
static char *subject_of(const char *line)
{
    g_autoptr(GRegex) values =
        g_regex_new("=(\"[^\"]*\"|\\S*)|^\\S+\\K\\s[^=]*$", G_REGEX_RAW, 0, nullptr);
    return g_regex_replace_literal(values, line, -1, 0, "", 0, nullptr);
}

/* Lines that add to a list, or take from it, all count. */
static bool is_replaced(const char *old, const char *line)
{
    g_autofree char *was = subject_of(old), *is = subject_of(line);
    return was && is && !g_ascii_strcasecmp(was, is) && !strpbrk(is, "+-");
}

static bool is_cleared(const char *old, const char *name)
{
    return !g_ascii_strcasecmp(name, "ALL")
           || (!g_ascii_strncasecmp(old, name, strlen(name)) && strchr(" [", old[strlen(name)]));
}

bool action_override(struct call *call)
{
    struct service *service = call->service;
    const char *line = get_text(call->request, "line"), *name = get_text(call->request, "clear");
    if (line ? !g_ascii_isalpha(*line) || strpbrk(line, "\r\n") || g_str_has_suffix(line, "\\")
             : !name)
        return fail(call->error, "give one line of policy, as in: QUEUETIMEWEIGHT 20");
    g_autoptr(GMutexLocker) loading = g_mutex_locker_new(&service->load_lock);
    const char *text = g_hash_table_lookup(service->keeper.policy->texts, OVERRIDES_NAME);
    g_auto(GStrv) before = text_words(text ? text : "", "\n");
    g_autoptr(GPtrArray) lines = g_ptr_array_new_null_terminated(1, nullptr, true);
    for (char **old = before; *old; old++)
        if (!(line ? is_replaced(*old, line) : is_cleared(*old, name)))
            g_ptr_array_add(lines, *old);
    if (line)
        g_ptr_array_add(lines, (char *)line);
    else if (lines->len == g_strv_length(before) && g_ascii_strcasecmp(name, "ALL") != 0)
        return fail(call->error, "%s has no override; changeparam --list shows them", name);
    if (!keeper_override(&service->keeper, service->host, service->cluster, (char **)lines->pdata,
                         line != nullptr, call->error))
        return false;
    put_object(call->reply, "overrides", json_words((char **)lines->pdata));
    service_take_policy(service);
    return true;
}

bool action_pause(struct call *call)
{
    g_autoptr(GMutexLocker) locked = g_mutex_locker_new(&call->service->lock);
    engine_pause(call->service->engine, get_flag(call->request, "resume") ? nullptr : call->user);
    return true;
}

static bool is_plain_name(const char *name)
{
    return name
           && g_regex_match_simple("^[A-Za-z0-9_][A-Za-z0-9_.-]{0,63}\\z", name, G_REGEX_RAW, 0);
}

/* What is written out follows the profile's attributes, and so overrides them. */
static char *with_profile(const struct call *call, const struct policy *policy)
{
    const char *name = get_text(call->request, "profile"),
               *attributes = get_text(call->request, "attributes");
    const struct record *profile = name ? policy_find(policy, SCOPE_PROFILE, name) : nullptr;
    if (name && !profile) {
        fail(call->error, "the policy has no RSVPROFILE[%s]", name);
        return nullptr;
    }
    g_autofree char *inherited = profile ? record_print_attributes(profile) : g_strdup("");
    return g_strconcat(inherited, " ", attributes, nullptr);
}

bool action_reserve(struct call *call)
{
    struct service *service = call->service;
    const char *name = get_text(call->request, "name");
    if (!is_plain_name(name))
        return fail(call->error, "a reservation's name may have letters, digits and _ . - only");
    g_autoptr(GMutexLocker) loading = g_mutex_locker_new(&service->load_lock);
    g_autofree char *attributes = with_profile(call, service->keeper.policy);
    g_autoptr(reservation_t) reservation = reservation_create(nullptr, name, ORIGIN_ADMIN);
    reservation->start = get_within(call->request, "start", 1, NEVER);
    reservation->end = get_within(call->request, "end", 1, NEVER);
    if (reservation->end <= MAX(reservation->start, time(nullptr)))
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

bool action_release_reservation(struct call *call)
{
    const char *name = get_text(call->request, "name");
    g_autoptr(GMutexLocker) locked = g_mutex_locker_new(&call->service->lock);
    return (name && engine_release_reservation(call->service->engine, name))
           || fail(call->error,
                   "cannot locate reservation '%s'; showres lists them, and scontrol delete "
                   "removes Slurm's own",
                   name ? name : "");
}

bool action_import_usage(struct call *call)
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
    handback_describe(document, service->engine, memory, time(nullptr));
    return array_length(get_object(document, "suspended")) > 0;
}

bool action_hand_back(struct call *call)
{
    enum { STEPS_TO_SETTLE = 5 };
    struct service *service = call->service;
    bool undoes = get_flag(call->request, "undo");
    g_autoptr(json_object) before = json_object_new_object();
    describe_handback(service, before);
    g_mutex_lock(&service->lock);
    engine_hand_back(service->engine, undoes ? 0 : time(nullptr) + HANDBACK_SECONDS);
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
