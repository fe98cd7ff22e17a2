/* SPDX-License-Identifier: GPL-2.0-or-later */

/* The scheduler's end of service/socket.h. */
#ifndef LANAI_SERVICE_SERVER_H
#define LANAI_SERVICE_SERVER_H

#include "service/socket.h"

struct server_handlers {
    /* May this user send long requests? */
    bool (*is_trusted)(void *context, uid_t uid);
    /* A null request was too long. */
    GBytes *(*answer)(void *context, uid_t uid, const char *request);
    void *context;
};

struct server;

struct server *server_create(const char *name, struct server_handlers handlers);
void server_destroy(struct server *server);

/* These do nothing if it listens so already. A null address is every one; port 0 is none. */
bool server_listen_locally(struct server *server, GError **error);
bool server_listen_on_tcp(struct server *server, const char *address, unsigned port,
                          const char *munge_socket, GError **error);

/* Serves until `wake_fd` can be read; or, unless that is -1, for about so many milliseconds. A slow
 * client holds up no other. */
void server_run(struct server *server, int wake_fd, int milliseconds);

#endif
