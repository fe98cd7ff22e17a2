/* SPDX-License-Identifier: GPL-2.0-or-later */

/* The query socket: one request and one reply for each connection, each a JSON document.
 * It is in Linux's abstract namespace, and the kernel tells each end who the other is. */
#ifndef LANAI_SERVICE_SOCKET_H
#define LANAI_SERVICE_SOCKET_H

#include <sys/types.h>

#include "model/units.h"

#define REQUEST_FORMAT "lanai-request"
enum { REQUEST_VERSION = 1 };

/* A cluster's name and port tell it from any other on the machine. The caller frees it. */
char *socket_name(const char *cluster_name, unsigned port);

/* Talks only to a server that root or `server_uid` runs. The caller frees the reply. */
char *socket_call(const char *name, uid_t server_uid, const char *request, GError **error);

struct server_handlers {
    /* May this user send long requests? */
    bool (*is_trusted)(void *context, uid_t uid);
    /* A NULL request was too long. Returns the reply, which the server frees. */
    char *(*answer)(void *context, uid_t uid, const char *request);
    void *context;
};

enum { MAX_REQUEST_BYTES = 1 << 16, MAX_TRUSTED_REQUEST_BYTES = 1 << 26 };

struct server;

struct server *server_open(const char *name, struct server_handlers handlers, GError **error);
/* Serves until `stop_fd` can be read. A slow client holds up no other. */
void server_run(struct server *server, int stop_fd);
void server_close(struct server *server);

#endif
