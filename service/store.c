/* SPDX-License-Identifier: GPL-2.0-or-later */

#include "service/store.h"

#include <errno.h>
#include <stdio.h>
#include <time.h>
#include <unistd.h>

static json_object *read_copy(const char *path, const struct stored_file *file, GString *remarks,
                              GError **error)
{
    g_autofree char *text = NULL;
    g_autoptr(GError) problem = NULL;
    json_object *document = g_file_get_contents(path, &text, NULL, &problem)
                                ? document_parse(text, file->format, file->version, &problem)
                                : NULL;
    if (g_error_matches(problem, LANAI_ERROR, DOCUMENT_DAMAGED)) {
        g_autofree char *aside =
            g_strdup_printf("%s.damaged-%" G_GINT64_FORMAT, path, g_get_real_time());
        if (rename(path, aside) == 0)
            g_string_append_printf(remarks, "%s is damaged, and is kept as %s; ", path, aside);
        else
            fail(error, "%s is damaged, and cannot be set aside: %s", path, g_strerror(errno));
    } else if (problem && !g_error_matches(problem, G_FILE_ERROR, G_FILE_ERROR_NOENT)) {
        fail(error, "%s: %s", path, problem->message);
    }
    return document;
}

json_object *store_read(const char *directory, const struct stored_file *file, char **remark,
                        GError **error)
{
    g_autofree char *path = g_build_filename(directory, file->name, NULL),
                    *previous = g_strconcat(path, ".previous", NULL);
    g_autoptr(GString) remarks = g_string_new(NULL);
    GError *problem = NULL;
    json_object *document = read_copy(path, file, remarks, &problem);
    if (!document && !problem && remarks->len)
        document = read_copy(previous, file, remarks, &problem);
    *remark = remarks->len ? g_strconcat(
                  remarks->str,
                  document ? "its previous copy is used" : "there is no good previous copy", NULL)
                           : NULL;
    if (problem)
        g_propagate_error(error, problem);
    return document;
}

bool store_write(const char *directory, const struct stored_file *file, json_object *document,
                 GError **error)
{
    g_autofree char *path = g_build_filename(directory, file->name, NULL),
                    *previous = g_strconcat(path, ".previous", NULL);
    g_autofree char *link_path = g_strconcat(previous, ".new", NULL);
    if (g_mkdir_with_parents(directory, 0700) != 0)
        return fail(error, "cannot make %s: %s", directory, g_strerror(errno));
    /* The previous copy is a precaution: a file system without links still gets the new one. */
    unlink(link_path);
    if (link(path, link_path) == 0)
        rename(link_path, previous);
    return g_file_set_contents_full(path, document_text(document), -1,
                                    G_FILE_SET_CONTENTS_CONSISTENT | G_FILE_SET_CONTENTS_DURABLE,
                                    0600, error);
}
