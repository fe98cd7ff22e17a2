/* SPDX-License-Identifier: GPL-2.0-or-later */

#include "service/store.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <unistd.h>

#include "cfgparse/files.h"

struct copy {
    char *path;
    json_object *document; /* null if it is missing or damaged */
    char *damage;
    bool is_json; /* of the right format, though it may not load */
};

static void copy_clear(struct copy *copy)
{
    g_free(copy->path);
    json_object_put(copy->document);
    g_free(copy->damage);
}
typedef struct copy copy_t;
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(copy_t, copy_clear)

/* Fails if the file may be good, but cannot be read. */
static bool read_copy(struct copy *copy, const struct stored_file *file, GError **error)
{
    g_autoptr(GError) problem = nullptr;
    g_autofree char *text = file_read_text(copy->path, MAX_DOCUMENT_MEGABYTES, &problem);
    g_autoptr(json_object) document =
        text ? document_parse(text, file->format, file->version, &problem) : nullptr;
    copy->is_json = document != nullptr;
    if (document && file->is_whole(document, &problem))
        copy->document = g_steal_pointer(&document);
    else if (document)
        copy->damage = g_strdup(problem->message);
    else if (g_error_matches(problem, LANAI_ERROR, DOCUMENT_TOO_NEW))
        return fail(error, "%s: %s", copy->path, problem->message);
    else if (problem->domain == LANAI_ERROR)
        copy->damage = g_strdup_printf("it is not a whole %s document", file->format);
    else if (problem->code != G_FILE_ERROR_NOENT)
        return fail(error, "%s", problem->message);
    return true;
}

/* With a `successor`, there is no moment at which a crash would leave the name empty, and so have
 * the next start take it that nothing was saved. */
static bool set_aside(const struct copy *copy, const struct copy *successor, GString *remarks,
                      GError **error)
{
    g_autofree char *aside = nullptr;
    for (int64_t stamp = g_get_real_time(); !aside || access(aside, F_OK) == 0; stamp++) {
        g_free(aside);
        aside = g_strdup_printf("%s.damaged-%" G_GINT64_FORMAT, copy->path, stamp);
    }
    if (successor ? link(copy->path, aside) != 0 || rename(successor->path, copy->path) != 0
                  : rename(copy->path, aside) != 0)
        return fail(error, "%s is damaged, and cannot be set aside: %s", copy->path,
                    g_strerror(errno));
    g_string_append_printf(remarks, "%s is damaged (%s), and is kept as %s; ", copy->path,
                           copy->damage, aside);
    return true;
}

json_object *store_read(const char *directory, const struct stored_file *file, char **remark,
                        GError **error)
{
    g_auto(copy_t) latest = {g_build_filename(directory, file->name, nullptr)},
                   previous = {g_strconcat(latest.path, ".previous", nullptr)};
    g_autoptr(GString) remarks = g_string_new(nullptr);
    *remark = nullptr;
    if (!read_copy(&latest, file, error) || !latest.damage)
        return g_steal_pointer(&latest.document);
    if (!read_copy(&previous, file, error))
        return nullptr;
    /* It is then more likely that this Lanai is stricter than the one that wrote it. */
    if (file->is_irreplaceable && latest.is_json && !previous.document) {
        fail(error, "%s: %s", latest.path, latest.damage);
        return nullptr;
    }
    if ((previous.damage && !set_aside(&previous, nullptr, remarks, error))
        || !set_aside(&latest, previous.document ? &previous : nullptr, remarks, error))
        return nullptr;
    *remark = g_strconcat(remarks->str,
                          previous.document ? "its previous copy is used"
                                            : "there is no good previous copy",
                          nullptr);
    return g_steal_pointer(&previous.document);
}

/* These return false with errno set. */

static bool sync_and_close(int fd)
{
    /* Some file systems cannot sync a directory, and say so with EINVAL. */
    if (fd >= 0 && (fsync(fd) == 0 || errno == EINVAL))
        return close(fd) == 0;
    file_abandon(fd);
    return false;
}

static bool sync_directory(const char *path)
{
    return sync_and_close(open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC));
}

static bool make_directory(const char *path)
{
    g_autofree char *parent = g_path_get_dirname(path);
    return access(path, F_OK) == 0
           || (g_mkdir_with_parents(path, 0700) == 0 && sync_directory(parent));
}

static bool write_new(const char *path, const char *text)
{
    unlink(path);
    int fd = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    for (size_t left = strlen(text); fd >= 0 && left;) {
        ssize_t length = TEMP_FAILURE_RETRY(write(fd, text, left));
        if (length < 0) {
            file_abandon(fd);
            return false;
        }
        text += length;
        left -= length;
    }
    return sync_and_close(fd);
}

/* GLib's atomic write would not do: it keeps no previous copy, hides a failure to sync the
 * directory, and leaves a file with a new name behind at each crash. */
bool store_write(const char *directory, const struct stored_file *file, json_object *document,
                 GError **error)
{
    g_autofree char *path = g_build_filename(directory, file->name, nullptr),
                    *fresh = g_strconcat(path, ".new", nullptr),
                    *previous = g_strconcat(path, ".previous", nullptr);
    if (!make_directory(directory))
        return fail(error, "cannot make %s: %s", directory, g_strerror(errno));
    if (!write_new(fresh, document_text(document))) {
        fail(error, "cannot write %s: %s", fresh, g_strerror(errno));
        unlink(fresh);
        return false;
    }
    /* The previous copy is a precaution: a file system without links still gets the new one. */
    if (access(path, F_OK) == 0)
        unlink(previous);
    [[maybe_unused]] int ignored = link(path, previous);
    return (rename(fresh, path) == 0 && sync_directory(directory))
           || fail(error, "cannot replace %s: %s", path, g_strerror(errno));
}
