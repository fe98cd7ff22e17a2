/* SPDX-License-Identifier: GPL-2.0-or-later */

#include "plugin/torque/manager.h"

enum { USUAL_EVENT_PORT = 15004, USUAL_TIMEOUT = 30 };

static bool has_type(const struct setting *type, const char *name)
{
    return !g_ascii_strncasecmp(type->text, name, strlen(name));
}

static char *server_in(const struct record *record)
{
    const struct setting *host = settings_find(record->settings, KEY_MANAGER_HOST);
    int port = (int)settings_number(record->settings, KEY_MANAGER_PORT, 0);
    /* Moab's SERVER is a URL. */
    const char *name = !host                       ? ""
                       : strstr(host->text, "://") ? strstr(host->text, "://") + 3
                                                   : host->text;
    return port ? g_strdup_printf("%.*s:%d", (int)strcspn(name, ":"), name, port) : g_strdup(name);
}

bool manager_read(struct manager *manager, const struct policy *policy, GError **error)
{
    const struct setting *other_type = nullptr;
    bool has_torque = false;
    *manager = (struct manager){g_strdup(""), USUAL_EVENT_PORT, USUAL_TIMEOUT};
    POINTERS_FOREACH (policy->records[SCOPE_MANAGER], const struct record, record) {
        const struct setting *type = settings_find(record->settings, KEY_MANAGER_TYPE);
        if (record_licence_script(record) || (type && has_type(type, "NATIVE")))
            continue;
        if (type && !has_type(type, "PBS") && !has_type(type, "TORQUE")) {
            other_type = type;
            continue;
        }
        has_torque = true;
        g_autofree char *server = server_in(record);
        if (*server && *manager->server && !g_str_equal(server, manager->server))
            return fail(error, "%s:%d: RMCFG names two servers, %s and %s; lanaid serves one",
                        record->source.file, record->source.line, manager->server, server);
        if (*server) {
            g_free(manager->server);
            manager->server = g_steal_pointer(&server);
        }
        manager->event_port = (unsigned)settings_number(record->settings, KEY_MANAGER_EVENT_PORT,
                                                        manager->event_port);
        seconds_t timeout = (seconds_t)settings_number(record->settings, KEY_MANAGER_TIMEOUT, 0);
        manager->timeout = timeout ? timeout : manager->timeout;
    }
    return has_torque || !other_type
           || fail(error, "%s:%d: RMCFG has TYPE=%s, and lanaid serves only Torque; write TYPE=PBS",
                   other_type->source.file, other_type->source.line, other_type->text);
}

void manager_clear(struct manager *manager)
{
    g_free(manager->server);
}
