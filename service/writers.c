/* SPDX-License-Identifier: GPL-2.0-or-later */

#include "service/writers.h"

#include <errno.h>
#include <sys/stat.h>
#include <sys/xattr.h>

#include "cfgparse/load.h"
#include "model/text.h"
#include "service/host.h"

enum { MAX_LINKS = 40 }; /* as in Linux */

struct guard {
    const struct policy *policy;
    uid_t scheduler, author;
    int links; /* followed so far */
};

static const struct setting *program_in(const struct policy *policy)
{
    POINTERS_FOREACH (policy->records[SCOPE_MANAGER], const struct record, record)
        if (record_licence_script(record))
            return settings_find(record->settings, KEY_QUERY_SCRIPT);
    POINTERS_FOREACH (policy->records[SCOPE_LICENCE], const struct record, record)
        if (settings_find(record->settings, KEY_LMUTIL))
            return settings_find(record->settings, KEY_LMUTIL);
    return nullptr;
}

/* Only the main file's word counts, or an included file could vouch for its own writer. */
static bool lists(const struct policy *policy, const struct setting *list, const char *name)
{
    const struct record *level = policy_find(policy, SCOPE_ADMIN, "1");
    const struct setting *services =
        level ? settings_find(level->settings, KEY_ADMIN_SERVICES) : nullptr;
    return (!services || setting_has_item(services, "ALL", true)) && list
           && !g_strcmp0(list->source.file, policy->path) && setting_has_item(list, name, false);
}

static bool first_level_lists(const struct policy *policy, enum key key, const char *name)
{
    const struct record *level = policy_find(policy, SCOPE_ADMIN, "1");
    return level && lists(policy, settings_find(level->settings, key), name);
}

static bool check_owner(const struct guard *guard, const char *path, uid_t uid, GError **error)
{
    if (uid == 0 || uid == guard->scheduler || uid == guard->author)
        return true;
    const struct policy *policy = guard->policy;
    g_autofree char *user = user_name_of(uid);
    POINTERS_FOREACH (policy->settings, const struct setting, setting)
        if (setting->key == KEY_ADMIN1 && lists(policy, setting, user))
            return true;
    return first_level_lists(policy, KEY_ADMIN_USERS, user)
           || fail(error, "user %s owns %s; give it to root, or name that user in ADMIN1", user,
                   path);
}

static bool check_mode(const struct guard *guard, const char *path, const struct stat *status,
                       GError **error)
{
    /* In a directory such as /tmp, nobody can replace what another owns. */
    if (S_ISLNK(status->st_mode) || (S_ISDIR(status->st_mode) && status->st_mode & S_ISVTX))
        return true;
    if (status->st_mode & S_IWOTH)
        return fail(error, "anyone can write %s; run chmod o-w on it", path);
    if (!(status->st_mode & S_IWGRP))
        return true;
    /* With an ACL, the group's bits stand for every user and group that it names. */
    if (getxattr(path, "system.posix_acl_access", nullptr, 0) > 0)
        return fail(error, "the ACL of %s can let others write it; run chmod g-w on it", path);
    g_autofree char *group = group_name_of(status->st_gid);
    return status->st_gid == 0 || first_level_lists(guard->policy, KEY_ADMIN_GROUPS, group)
           || fail(error,
                   "group %s can write %s; run chmod g-w on it, or name that group in "
                   "ADMINCFG[1] GROUPS",
                   group, path);
}

static bool check_one(const struct guard *guard, const char *path, struct stat *status,
                      GError **error)
{
    if (lstat(path, status) != 0)
        return fail(error, "%s cannot be examined: %s", path, g_strerror(errno));
    return check_owner(guard, path, status->st_uid, error)
           && check_mode(guard, path, status, error);
}

/* Goes along the path as the kernel does. `place` is a directory with no link in its name, and
 * becomes the path's end. */
static bool walk(struct guard *guard, char **place, const char *path, GError **error)
{
    g_auto(GStrv) names = text_words(path, "/");
    struct stat status;
    if (*path == '/') {
        g_free(*place);
        if (!check_one(guard, *place = g_strdup("/"), &status, error))
            return false;
    }
    for (char **name = names; *name; name++) {
        g_autofree char *next = g_canonicalize_filename(*name, *place);
        if (!check_one(guard, next, &status, error))
            return false;
        if (!S_ISLNK(status.st_mode)) {
            g_free(*place);
            *place = g_steal_pointer(&next);
            continue;
        }
        if (++guard->links > MAX_LINKS)
            return fail(error, "%s is a loop of links", next);
        g_autofree char *target = g_file_read_link(next, error);
        if (!target || !walk(guard, place, target, error))
            return false;
    }
    return true;
}

static bool check_path(struct guard guard, const char *path, GError **error)
{
    g_autofree char *here = g_get_current_dir(), *place = nullptr,
                    *whole = *path == '/' ? g_strdup(path) : g_build_filename(here, path, nullptr);
    if (walk(&guard, &place, whole, error))
        return true;
    g_prefix_error(error,
                   "a policy that names a program must be writable only by its admins, but ");
    return false;
}

bool copy_is_guarded(const struct policy *policy, uid_t scheduler, const char *path, GError **error)
{
    return !program_in(policy) || check_path((struct guard){policy, scheduler}, path, error);
}

/* lanai check can be given a pipe. */
static bool is_on_disk(const char *name)
{
    return !g_str_equal(name, OVERRIDES_NAME) && !g_str_equal(name, "/dev/stdin")
           && !g_str_equal(name, "/dev/null") && !g_str_has_prefix(name, "/dev/fd/");
}

void review_writers(const struct policy *policy, uid_t scheduler, uid_t author, GPtrArray *findings)
{
    const struct setting *program = program_in(policy);
    if (!program)
        return;
    g_autoptr(GHashTable) said = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, nullptr);
    g_autoptr(GList) names =
        g_list_sort(g_hash_table_get_keys(policy->files), (GCompareFunc)strcmp);
    for (const GList *each = names; each; each = each->next) {
        g_autoptr(GError) error = nullptr;
        if (is_on_disk(each->data)
            && !check_path((struct guard){policy, scheduler, author}, each->data, &error)
            && g_hash_table_add(said, g_strdup(error->message)))
            findings_add(findings, SEVERITY_ERROR, program->source, "%s: %s", program->keyword,
                         error->message);
    }
}
