/* SPDX-License-Identifier: GPL-2.0-or-later */

/* lanaid's link, answered from the files that lanaid --record wrote. The
 * "server" is their directory. Calls change nothing; each is added to calls.txt
 * there. */
#include <stdio.h>

#include "plugin/torque/link.h"

struct link {
    char *directory;
};

void link_set_timeout(seconds_t)
{
}

struct link *link_open(const char *server, GError **error)
{
    if (g_file_test(server, G_FILE_TEST_IS_DIR))
        return g_memdup2(&(struct link){g_strdup(server)}, sizeof(struct link));
    g_set_error(error, LANAI_ERROR, LINK_BROKEN, "there are no replies in %s", server);
    return nullptr;
}

void link_close(struct link *link)
{
    g_free(link->directory);
    g_free(link);
}

static struct listing *read_listing(char *text, const char *only, const char *const *attributes)
{
    struct listing *listing = listing_create();
    bool takes = false;
    for (char *line; (line = strsep(&text, "\n"));) {
        if (g_str_has_prefix(line, "@ ")) {
            if ((takes = !only || g_str_equal(line + 2, only)))
                listing_add_item(listing, line + 2);
            continue;
        }
        const char *name = strsep(&line, "\t"), *resource = strsep(&line, "\t");
        g_autofree char *value = takes && line ? g_strcompress(line) : nullptr;
        if (value && (!attributes || g_strv_contains(attributes, name)))
            listing_add_attribute(listing, name, resource, value);
    }
    return listing;
}

struct listing *link_list(struct link *link, enum subject subject, const char *job,
                          const char *const *attributes, GError **error)
{
    g_autofree char *path = g_build_filename(link->directory, recording_names[subject], nullptr),
                    *text = nullptr;
    if (!g_file_get_contents(path, &text, nullptr, nullptr)) {
        g_set_error(error, LANAI_ERROR, LINK_BROKEN, "there is no %s", path);
        return nullptr;
    }
    g_autoptr(listing_t) listing = read_listing(text, job, attributes);
    if (!job || listing->items->len)
        return g_steal_pointer(&listing);
    g_set_error(error, LANAI_ERROR, LINK_NO_SUCH_JOB, "there is no job %s", job);
    return nullptr;
}

bool link_call(struct link *link, const struct job_call *call, GError **error)
{
    static const char *const verbs[] = {"run", "requeue", "delete", "signal", "alter"};
    g_autofree char *path = g_build_filename(link->directory, "calls.txt", nullptr);
    FILE *calls = fopen(path, "ae");
    if (!calls) {
        g_set_error(error, LANAI_ERROR, LINK_BROKEN, "cannot write %s", path);
        return false;
    }
    fprintf(calls, "%s\t%s\t%s\n",
            call->resource    ? call->resource
            : call->attribute ? call->attribute
                              : verbs[call->verb],
            call->job, call->value ? call->value : "");
    fclose(calls);
    return true;
}
