/* SPDX-License-Identifier: GPL-2.0-or-later */

/* The thread that asks licence servers and scripts. */
#include <time.h>

#include "service/children.h"
#include "service/lmstat.h"
#include "service/service_private.h"

static const char *text_of(const struct record *record, enum key key, const char *otherwise)
{
    const struct setting *setting = settings_find(record->settings, key);
    return setting ? setting->text : otherwise;
}

static char **command_for(const struct policy *policy, const struct record *record)
{
    const char *server = text_of(record, KEY_LICENCE_SERVER, nullptr),
               *url = record_licence_script(record);
    if (server)
        return g_strdupv((char *[]){(char *)text_of(record, KEY_LMUTIL, "lmutil"), "lmstat", "-a",
                                    "-c", (char *)server, nullptr});
    if (!url)
        return nullptr;
    g_autofree char *home = g_path_get_dirname(policy->path),
                    *fallback = g_build_filename(home, "tools", nullptr);
    g_autoptr(GString) path = g_string_new(url);
    g_string_replace(path, "$TOOLSDIR",
                     policy->globals[KEY_TOOLS_DIRECTORY]
                         ? policy->globals[KEY_TOOLS_DIRECTORY]->text
                         : fallback,
                     0);
    g_string_replace(path, "$HOME", home, 0);
    g_autofree char *whole = g_canonicalize_filename(path->str, home);
    return g_strdupv((char *[]){whole, nullptr});
}

/* Licences on one server share one run of lmutil. */
static struct child *child_for(GPtrArray *children, char **argv)
{
    struct child *child = children_find(children, argv);
    if (child)
        g_strfreev(argv);
    else
        g_ptr_array_add(children, child = child_create(argv));
    return child;
}

/* `covered` remembers the licences that each script last reported, which are those that its failure
 * stops. */
static void read_script(const struct child *child, seconds_t time, GHashTable *covered,
                        GPtrArray *readings)
{
    guint first = readings->len;
    if (!child->problem && !child->status
        && script_output_read(child->output->str, time, readings)) {
        char **names = g_new0(char *, readings->len - first + 1);
        for (guint i = first; i < readings->len; i++)
            names[i - first] = g_strdup(((struct licence_reading *)readings->pdata[i])->name);
        g_hash_table_insert(covered, g_strdup(child->argv[0]), names);
        return;
    }
    char **names = g_hash_table_lookup(covered, child->argv[0]);
    do
        licence_readings_add(readings, names ? *names : nullptr, time)->problem =
            child->problem ? g_strdup(child->problem)
                           : g_strdup_printf("%s %s", child->argv[0],
                                             child->status ? "failed" : "printed no CRES");
    while (names && *++names);
}

static GPtrArray *take_readings(const struct service *service, const struct policy *policy,
                                GHashTable *covered, GPtrArray *stuck)
{
    g_autoptr(GPtrArray) children = children_create(), records = g_ptr_array_new(),
                         sources = g_ptr_array_new();
    for (enum scope scope = SCOPE_LICENCE; scope <= SCOPE_MANAGER; scope++) {
        POINTERS_FOREACH (policy->records[scope], struct record, record) {
            char **argv = command_for(policy, record);
            if (!argv)
                continue;
            g_ptr_array_add(records, record);
            g_ptr_array_add(sources, child_for(children, argv));
        }
    }
    seconds_t began = time(nullptr);
    children_run(children, stuck, (seconds_t)policy_number(policy, KEY_LICENCE_TIMEOUT),
                 service->stop_fd);
    GPtrArray *readings = licence_readings_create();
    for (guint i = 0; i < records->len; i++) {
        const struct record *record = records->pdata[i];
        const struct child *child = sources->pdata[i];
        if (record->scope == SCOPE_MANAGER)
            read_script(child, began, covered, readings);
        else if (child->problem)
            licence_readings_add(readings, record->name, began)->problem = g_strdup(child->problem);
        else
            lmstat_read(child->output->str, text_of(record, KEY_LICENCE_FEATURE, record->name),
                        licence_readings_add(readings, record->name, began));
    }
    return readings;
}

static void log_new_problems(const struct service *service, const GPtrArray *readings,
                             GHashTable *logged)
{
    POINTERS_FOREACH (readings, const struct licence_reading, reading) {
        const char *name = reading->name ? reading->name : "script";
        if (reading->problem && g_hash_table_add(logged, g_strdup(name)))
            host_log(service->host, MESSAGE_ERROR, "licence %s: %s; no job that needs it starts",
                     name, reading->problem);
        else if (!reading->problem && g_hash_table_remove(logged, name))
            host_log(service->host, MESSAGE_INFO, "licence %s is read again", name);
    }
}

void *run_polling(void *data)
{
    struct service *service = data;
    g_autoptr(GHashTable) covered = g_hash_table_new_full(g_str_hash, g_str_equal, g_free,
                                                          (GDestroyNotify)g_strfreev),
                          logged = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, nullptr);
    g_autoptr(GPtrArray) stuck = children_create();
    g_autoptr(GMutexLocker) locked = g_mutex_locker_new(&service->lock);
    while (!service_is_stopping(service)) {
        g_autoptr(policy_t) policy = service->policy ? policy_ref(service->policy) : nullptr;
        if (!policy || !(policy->uses[KEY_LICENCE_SERVER] || policy_has_licence_script(policy))) {
            g_cond_wait(&service->probes_wanted, &service->lock);
            continue;
        }
        int64_t next =
            g_get_monotonic_time()
            + (int64_t)MIN(policy_number(policy, KEY_LICENCE_INTERVAL), DAY) * G_USEC_PER_SEC;
        g_mutex_unlock(&service->lock);
        g_autoptr(GPtrArray) readings = take_readings(service, policy, covered, stuck);
        if (!service_is_stopping(service))
            log_new_problems(service, readings, logged);
        g_mutex_lock(&service->lock);
        engine_set_readings(service->engine, readings);
        service->wants_step = true;
        g_cond_signal(&service->scheduler_wanted);
        while (!service_is_stopping(service) && service->policy == policy
               && g_cond_wait_until(&service->probes_wanted, &service->lock, next))
            continue;
    }
    return nullptr;
}
