/* SPDX-License-Identifier: GPL-2.0-or-later */

#include "tools/client.h"

#include <pwd.h>
#include <time.h>
#include <unistd.h>

#include "cfgparse/load.h"
#include "service/socket.h"
#include "tools/check.h"

enum { DEFAULT_SLURMCTLD_PORT = 6817 };

struct server_choice server_choice;

char *policy_path_of(const struct slurmconf *conf)
{
    g_autofree char *path = g_canonicalize_filename(conf->path, nullptr),
                    *directory = g_path_get_dirname(path);
    return policy_file_for(directory, slurmconf_get(conf, "schedulerparameters", nullptr));
}

uid_t slurm_user_of(const struct slurmconf *conf)
{
    g_autoptr(slurmconf_t) usual = conf ? nullptr : slurmconf_read(nullptr, nullptr);
    conf = conf ? conf : usual;
    const struct passwd *user = conf ? getpwnam(slurmconf_get(conf, "slurmuser", "root")) : nullptr;
    return user ? user->pw_uid : 0;
}

json_object *request_create(const char *action)
{
    json_object *request = document_create(REQUEST_FORMAT, REQUEST_VERSION);
    put_text(request, "action", action);
    return request;
}

json_object *request_show(unsigned sections, char *const *ids)
{
    json_object *request = request_create("show");
    put_integer(request, "sections", sections);
    put_object(request, "jobs", json_words(ids && *ids ? ids : nullptr));
    return request;
}

static struct policy *policy_at(const char *path)
{
    g_autoptr(GPtrArray) findings = findings_create();
    return path ? policy_load(path, nullptr, findings) : nullptr;
}

static unsigned tcp_port_of(const char *policy_path)
{
    if (server_choice.port || g_getenv("LANAI_PORT"))
        return server_choice.port ? (unsigned)server_choice.port
                                  : g_ascii_strtoull(g_getenv("LANAI_PORT"), nullptr, 10);
    g_autoptr(policy_t) policy = policy_at(policy_path);
    return policy ? (unsigned)policy_number(policy, KEY_SERVER_PORT) : 0;
}

/* Tries each controller in turn; only the one in charge listens. */
static char *call_controllers(const struct slurmconf *conf, const struct realm *realm,
                              uid_t server_uid, const char *request, GError **error)
{
    g_autofree char *path = policy_path_of(conf);
    unsigned port = tcp_port_of(path);
    g_autoptr(GString) tried = g_string_new(nullptr);
    for (guint i = 0; port && i < (server_choice.host ? 1 : conf->controllers->len); i++) {
        const char *host = server_choice.host ? server_choice.host : conf->controllers->pdata[i];
        char *text = socket_call_host(realm, host, port, server_uid, request, error);
        if (!g_error_matches(*error, LANAI_ERROR, SOCKET_UNREACHED))
            return text;
        g_string_append_printf(tried, "%s%s:%u (%s)", i ? " or " : "", host, port,
                               (*error)->message);
        g_clear_error(error);
    }
    if (tried->len)
        fail(
            error,
            "the scheduler is not running here, nor at %s. Check with scontrol ping that slurmctld "
            "is up, with SchedulerType=sched/lanai and that SERVERPORT",
            tried->str);
    else
        fail(error, "the scheduler is not running on this machine. On the controller, check that "
                    "slurmctld is up with SchedulerType=sched/lanai. On another host, the policy "
                    "needs a SERVERPORT, and this command its number: from a copy of the policy "
                    "file beside slurm.conf, from LANAI_PORT or from --port");
    return nullptr;
}

bool site_has_torque(void)
{
    if (g_getenv("SLURM_CONF") || g_getenv("LANAI_HOME") || g_getenv("LANAI_NAME"))
        return !g_getenv("SLURM_CONF");
    g_autofree char *name = socket_name_of_lanaid(), *path = policy_file_of_lanaid();
    int fd = socket_open_local(name, SOCK_NONBLOCK, connect);
    if (fd >= 0)
        close(fd);
    if (fd < 0 && !path && !server_choice.host)
        return false;
    g_autoptr(slurmconf_t) conf = slurmconf_read(nullptr, nullptr);
    return !conf || (fd >= 0 && !lanai_schedules(conf) && !has_job_submit_plugin(conf));
}

/* As Maui does, it runs as root or as the first ADMIN1. */
static uid_t lanaid_user(const struct policy *policy)
{
    const struct setting *admins = policy ? policy->globals[KEY_ADMIN1] : nullptr;
    const struct passwd *user = admins && admins->items->len
                                    ? getpwnam(g_array_index(admins->items, struct item, 0).name)
                                    : nullptr;
    return user ? user->pw_uid : 0;
}

static char *call_lanaid(const char *request, GError **error)
{
    g_autofree char *name = socket_name_of_lanaid(), *path = policy_file_of_lanaid();
    g_autoptr(policy_t) policy = policy_at(path);
    uid_t server_uid = lanaid_user(policy);
    if (!server_choice.host && !server_choice.port) {
        char *text = socket_call(name, server_uid ? server_uid : getuid(), request, error);
        if (!g_error_matches(*error, LANAI_ERROR, SOCKET_UNREACHED))
            return text;
        g_clear_error(error);
    }
    const struct setting *written = policy ? policy->globals[KEY_SERVER_HOST] : nullptr;
    const char *host = server_choice.host ? server_choice.host : written ? written->text : nullptr;
    unsigned port = tcp_port_of(path);
    if (!host || !port) {
        fail(error, "lanaid is not running on this machine, or has yet to reach pbs_server. On "
                    "another host, this command needs its SERVERHOST and SERVERPORT: from a copy "
                    "of the policy file, or from --host and --port");
        return nullptr;
    }
    char *text = socket_call_host(&(struct realm){name, g_getenv(MUNGE_SOCKET_VARIABLE)}, host,
                                  port, server_uid, request, error);
    if (g_error_matches(*error, LANAI_ERROR, SOCKET_UNREACHED))
        g_prefix_error(error, "lanaid is not running here, nor at %s:%u: ", host, port);
    return text;
}

static char *call_scheduler(json_object *request, GError **error)
{
    if (site_has_torque())
        return call_lanaid(document_text(request), error);
    g_autoptr(slurmconf_t) conf = slurmconf_read(nullptr, error);
    if (!conf && !g_getenv("SLURM_CONF"))
        g_prefix_error(error, "lanaid is not running here, and there is ");
    if (!conf)
        return nullptr;
    uid_t server_uid = slurm_user_of(conf);
    unsigned port = g_ascii_strtoull(slurmconf_get(conf, "slurmctldport", "0"), nullptr, 10);
    g_autofree char *name =
        socket_name(slurmconf_get(conf, "clustername", ""), port ? port : DEFAULT_SLURMCTLD_PORT);
    if (!server_choice.host && !server_choice.port) {
        char *text = socket_call(name, server_uid, document_text(request), error);
        if (!g_error_matches(*error, LANAI_ERROR, SOCKET_UNREACHED))
            return text;
        g_clear_error(error);
    }
    g_autofree char *munge_socket = munge_socket_in(slurmconf_get(conf, "authinfo", nullptr));
    return call_controllers(conf, &(struct realm){name, munge_socket}, server_uid,
                            document_text(request), error);
}

static json_object *exchange(json_object *request, struct table **table, GError **error)
{
    g_autofree char *text = call_scheduler(request, error);
    if (!text)
        return nullptr;
    size_t length = strcspn(text, "\n"), rest = length + (text[length] != '\0');
    text[length] = '\0';
    json_object *reply = document_parse(text, REPORT_FORMAT, REPORT_VERSION, error);
    if (!reply)
        g_prefix_error(error, "the scheduler's reply cannot be read: ");
    if (table)
        *table = table_read(g_steal_pointer(&text), rest);
    if (get_text(reply, "error"))
        fail(error, "%s", get_text(reply, "error"));
    return reply;
}

json_object *ask_scheduler(json_object *request, GError **error)
{
    return exchange(request, nullptr, error);
}

static void warn_of(json_object *report)
{
    if (get_text(report, "policy_problem"))
        complain("warning: %s", get_text(report, "policy_problem"));
    if (get_text(report, "paused_by"))
        complain("warning: user %s has paused scheduling; schedctl -r resumes it",
                 get_text(report, "paused_by"));
    if (!g_strcmp0(get_text(report, "mode"), "TEST"))
        complain("note: Lanai is in TEST mode, and another scheduler starts the jobs");
    if (get_integer(report, "hands_back_until"))
        complain("warning: evictions are off until %s, or lanai handback --undo",
                 moment_text(get_integer(report, "hands_back_until")).text);
}

json_object *fetch(const struct reading_options *reading, json_object *request,
                   struct table **table, GError **error)
{
    g_autoptr(table_t) jobs = nullptr;
    unsigned sections = (unsigned)get_integer(request, "sections");
    g_autoptr(json_object) report = reading->state
                                        ? answer_from_file(reading->state, request, error)
                                        : exchange(request, &jobs, error);
    bool is_about_node = get_text(request, "node");
    json_object_put(request);
    unsigned withheld = sections & (unsigned)get_integer(report, "withheld");
    if (withheld && (withheld == sections || is_about_node))
        fail(error, "Slurm's PrivateData keeps that from you; an admin can see it");
    if (*error)
        return nullptr;
    if (table) {
        *table = jobs ? g_steal_pointer(&jobs) : table_from_json(get_object(report, "jobs"));
    } else if (jobs && sections & SECTION_JOBS) {
        put_object(report, "jobs", table_to_json(jobs));
    }
    warn_of(report);
    return g_steal_pointer(&report);
}

json_object *fetch_report(const struct reading_options *reading, unsigned sections, const char *job,
                          GError **error)
{
    return fetch(reading, request_show(sections, (char *[]){(char *)job, nullptr}), nullptr, error);
}

seconds_t report_now(const struct reading_options *reading, json_object *report)
{
    return reading->state ? get_integer(report, "now") : time(nullptr);
}

json_object *keep_elements(json_object *report, const char *array, const char *key,
                           const char *value, bool equal)
{
    json_object *kept = json_object_new_array();
    JSON_FOREACH (get_object(report, array), element)
        if (!value || g_str_equal(value, text_or(element, key, "")) == equal)
            json_object_array_add(kept, json_object_get(element));
    json_object_object_add(report, array, kept);
    return kept;
}
