/* SPDX-License-Identifier: GPL-2.0-or-later */

#include "service/host.h"

#include <errno.h>
#include <grp.h>
#include <pwd.h>

#include "model/text.h"

/* The second has room for a group with very many members. */
enum { USUAL_ENTRY_BYTES = 1 << 12, LARGE_ENTRY_BYTES = 1 << 22 };

static void clear_failure(void *data)
{
    g_free(((struct failed_start *)data)->why);
}

static void clear_node_change(void *data)
{
    g_free(((struct node_change *)data)->note);
}

void changes_init(struct changes *changes)
{
    *changes = (struct changes){.nodes = g_array_new(false, false, sizeof(struct node_change)),
                                .dropped = g_array_new(false, false, sizeof(uint64_t)),
                                .jobs = g_ptr_array_new_with_free_func((GDestroyNotify)job_unref),
                                .failures = g_array_new(false, false, sizeof(struct failed_start))};
    g_array_set_clear_func(changes->nodes, clear_node_change);
    g_array_set_clear_func(changes->failures, clear_failure);
}

void host_settings_destroy(struct host_settings *settings)
{
    if (!settings)
        return;
    g_free(settings->policy_directory);
    g_free(settings->parameters);
    g_free(settings->address);
    g_free(settings->munge_socket);
    g_free(settings);
}

void changes_clear(struct changes *changes)
{
    host_settings_destroy(changes->settings);
    cluster_unref(changes->cluster);
    g_clear_pointer(&changes->reservations, g_ptr_array_unref);
    g_clear_pointer(&changes->settling_licences, g_array_unref);
    g_array_unref(changes->nodes);
    g_array_unref(changes->dropped);
    g_ptr_array_unref(changes->jobs);
    g_array_unref(changes->failures);
}

bool changes_are_empty(const struct changes *changes)
{
    return !changes->cluster && !changes->reservations && !changes->settling_licences
           && !changes->nodes->len && !changes->dropped->len && !changes->jobs->len
           && !changes->failures->len;
}

void changes_add_failure(struct changes *changes, uint64_t key, const char *why, bool launched)
{
    g_array_append_vals(changes->failures, &(struct failed_start){key, g_strdup(why), launched}, 1);
}

void changes_apply(const struct changes *changes, struct engine *engine, seconds_t now)
{
    if (changes->cluster)
        engine_set_cluster(engine, changes->cluster);
    for (guint i = 0; i < changes->nodes->len; i++) {
        const struct node_change *change = &g_array_index(changes->nodes, struct node_change, i);
        engine_set_node(engine, change->node, change->status);
        engine_set_node_note(engine, change->node, change->note);
    }
    if (changes->reservations)
        engine_set_host_reservations(engine, changes->reservations);
    if (changes->settling_licences)
        engine_set_settling_licences(engine, changes->settling_licences);
    for (guint i = 0; i < changes->dropped->len; i++)
        engine_drop_job(engine, g_array_index(changes->dropped, uint64_t, i));
    POINTERS_FOREACH (changes->jobs, const struct job, job)
        engine_put_job(engine, job);
    for (guint i = 0; i < changes->failures->len; i++) {
        const struct failed_start *failure =
            &g_array_index(changes->failures, struct failed_start, i);
        (failure->launched ? engine_start_failed : engine_start_refused)(engine, failure->key,
                                                                         failure->why, now);
    }
}

void host_log(const struct host *host, enum message_kind level, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *message = g_strdup_vprintf(format, arguments),
                    *printable = text_printable(message);
    va_end(arguments);
    host->log(level, printable);
}

/* Returns the size of a new buffer for an entry, or 0 if there is no larger one to try. */
static size_t enlarge(char **buffer, size_t size)
{
    if (size == LARGE_ENTRY_BYTES)
        return 0;
    size = size ? LARGE_ENTRY_BYTES : USUAL_ENTRY_BYTES;
    *buffer = g_realloc(*buffer, size);
    return size;
}

static struct passwd *find_user(uid_t uid, struct passwd *entry, char **buffer)
{
    struct passwd *found = nullptr;
    size_t size = 0;
    while ((size = enlarge(buffer, size))
           && getpwuid_r(uid, entry, *buffer, size, &found) == ERANGE)
        continue;
    return found;
}

char *user_name_of(uid_t uid)
{
    g_autofree char *buffer = nullptr;
    const struct passwd *found = find_user(uid, &(struct passwd){}, &buffer);
    return found ? g_strdup(found->pw_name) : g_strdup_printf("%u", uid);
}

char *group_name_of(gid_t gid)
{
    struct group entry, *found = nullptr;
    g_autofree char *buffer = nullptr;
    size_t size = 0;
    while ((size = enlarge(&buffer, size))
           && getgrgid_r(gid, &entry, buffer, size, &found) == ERANGE)
        continue;
    return found ? g_strdup(found->gr_name) : g_strdup_printf("%u", gid);
}

char **group_names_of(uid_t uid)
{
    g_autofree char *buffer = nullptr;
    const struct passwd *found = find_user(uid, &(struct passwd){}, &buffer);
    int count = NGROUPS_MAX;
    g_autofree gid_t *groups = g_new(gid_t, count);
    if (!found || getgrouplist(found->pw_name, found->pw_gid, groups, &count) < 0)
        count = 0;
    char **names = g_new0(char *, count + 1);
    for (int i = 0; i < count; i++)
        names[i] = group_name_of(groups[i]);
    return names;
}
