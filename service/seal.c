/* SPDX-License-Identifier: GPL-2.0-or-later */

#include "service/seal.h"

#include <munge.h>
#include <stdlib.h>
#include <string.h>

#include "model/text.h"

char *seal_digest(const struct realm *realm, const char *context, const char *message,
                  size_t length)
{
    g_autoptr(GChecksum) sum = g_checksum_new(G_CHECKSUM_SHA512);
    g_checksum_update(sum, (const guchar *)realm->name, (gssize)strlen(realm->name) + 1);
    g_checksum_update(sum, (const guchar *)context, (gssize)strlen(context) + 1);
    g_checksum_update(sum, (const guchar *)message, (gssize)length);
    return g_strdup(g_checksum_get_string(sum));
}

static munge_ctx_t open_context(const struct realm *realm)
{
    munge_ctx_t context = munge_ctx_create();
    if (realm->munge_socket)
        munge_ctx_set(context, MUNGE_OPT_SOCKET, realm->munge_socket);
    return context;
}

/* Takes over MUNGE's own allocation. */
static char *finish(munge_ctx_t context, munge_err_t code, char *result, GError **error)
{
    char *copy = code == EMUNGE_SUCCESS ? g_strdup(result ? result : "") : nullptr;
    if (!copy)
        fail(error, "MUNGE says: %s",
             munge_ctx_strerror(context) ? munge_ctx_strerror(context) : munge_strerror(code));
    free(result);
    munge_ctx_destroy(context);
    return copy;
}

char *seal_make(const struct realm *realm, const char *digest, uid_t reader, GError **error)
{
    munge_ctx_t context = open_context(realm);
    char *seal = nullptr;
    munge_ctx_set(context, MUNGE_OPT_UID_RESTRICTION, reader);
    munge_err_t code = munge_encode(&seal, context, digest, (int)strlen(digest));
    return finish(context, code, seal, error);
}

char *seal_open(const struct realm *realm, const char *seal, uid_t *maker, GError **error)
{
    munge_ctx_t context = open_context(realm);
    void *digest = nullptr;
    int length;
    munge_err_t code = munge_decode(seal, context, &digest, &length, maker, nullptr);
    return finish(context, code, digest, error);
}

char *munge_socket_in(const char *auth_info)
{
    g_auto(GStrv) words = text_words(auth_info ? auth_info : "", ",");
    for (char **word = words; *word; word++)
        if (g_str_has_prefix(*word, "socket=") || **word == '/')
            return g_strdup(*word + (**word == '/' ? 0 : strlen("socket=")));
    return nullptr;
}
