/* SPDX-License-Identifier: GPL-2.0-or-later */

#include "service/socket.h"

#include <errno.h>
#include <poll.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

enum {
    MAX_CONNECTIONS = 128,
    MAX_CONNECTIONS_PER_USER = 64,
    IDLE_SECONDS = 10,
    CLIENT_PATIENCE_SECONDS = 60
};
/* Replies that are waiting to be read, in all. Past it, the oldest are dropped. */
#define MAX_UNREAD_BYTES ((size_t)256 << 20)

char *socket_name(const char *cluster_name, unsigned port)
{
    g_autofree char *folded = g_ascii_strdown(cluster_name, -1);
    return g_strdup_printf("lanai/%.64s/%u", folded, port);
}

static int open_socket(const char *name, int flags,
                       int (*attach)(int, __CONST_SOCKADDR_ARG, socklen_t))
{
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    g_strlcpy(address.sun_path + 1, name, sizeof address.sun_path - 1);
    int fd = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | flags, 0);
    if (fd >= 0
        && attach(fd, (struct sockaddr *)&address,
                  offsetof(struct sockaddr_un, sun_path) + 1 + strlen(address.sun_path + 1))
               != 0) {
        int cause = errno;
        close(fd);
        errno = cause;
        return -1;
    }
    return fd;
}

static uid_t peer_of(int fd)
{
    struct ucred peer = {.uid = (uid_t)-1};
    socklen_t size = sizeof peer;
    getsockopt(fd, SOL_SOCKET, SO_PEERCRED, &peer, &size);
    return peer.uid;
}

/* Returns the number of bytes read, as recv does. */
static ssize_t receive(int fd, GString *text)
{
    char block[1 << 16];
    ssize_t length = recv(fd, block, sizeof block, 0);
    if (length > 0)
        g_string_append_len(text, block, length);
    return length;
}

char *socket_call(const char *name, uid_t server_uid, const char *request, GError **error)
{
    int fd = open_socket(name, 0, connect);
    if (fd < 0) {
        fail(error,
             "the scheduler is not running on this machine (%s). Run this on the controller, and "
             "check that slurmctld is up with SchedulerType=sched/lanai",
             g_strerror(errno));
        return NULL;
    }
    g_autoptr(GString) reply = g_string_new(NULL);
    bool is_genuine = peer_of(fd) == 0 || peer_of(fd) == server_uid;
    ssize_t length = 0;
    setsockopt(fd, SOL_SOCKET, SO_RCVTIMEO, &(struct timeval){CLIENT_PATIENCE_SECONDS, 0},
               sizeof(struct timeval));
    for (size_t left = strlen(request);
         is_genuine && left && (length = send(fd, request, left, MSG_NOSIGNAL)) > 0; left -= length)
        request += length;
    shutdown(fd, SHUT_WR);
    while (is_genuine && (length = receive(fd, reply)) > 0)
        continue;
    if (!is_genuine)
        fail(
            error,
            "user %u, who is not the SlurmUser, holds the scheduler's socket @%s; end that process",
            peer_of(fd), name);
    else if (!reply->len)
        fail(error, "the scheduler did not answer (%s); try again, or see slurmctld's log",
             length < 0 ? g_strerror(errno) : "it hung up");
    close(fd);
    return reply->len ? g_string_free(g_steal_pointer(&reply), false) : NULL;
}

struct connection {
    int fd;
    uid_t uid;
    size_t limit;
    GString *request;
    char *reply;
    size_t reply_length, sent;
    int64_t deadline;
};

struct server {
    int fd;
    struct server_handlers handlers;
    GPtrArray *connections; /* the oldest first */
};

static void free_connection(void *data)
{
    struct connection *connection = data;
    close(connection->fd);
    g_string_free(connection->request, true);
    g_free(connection->reply);
    g_free(connection);
}

struct server *server_open(const char *name, struct server_handlers handlers, GError **error)
{
    int fd = open_socket(name, SOCK_NONBLOCK, bind);
    if (fd < 0 || listen(fd, SOMAXCONN) != 0) {
        fail(error, "cannot listen on @%s: %s", name, g_strerror(errno));
        if (fd >= 0)
            close(fd);
        return NULL;
    }
    return g_memdup2(
        &(struct server){fd, handlers, g_ptr_array_new_with_free_func(free_connection)},
        sizeof(struct server));
}

void server_close(struct server *server)
{
    close(server->fd);
    g_ptr_array_unref(server->connections);
    g_free(server);
}

static int64_t new_deadline(void)
{
    return g_get_monotonic_time() + (int64_t)IDLE_SECONDS * G_USEC_PER_SEC;
}

/* A user with too many connections loses the oldest, so that nobody can shut the others out. */
static void admit(struct server *server)
{
    int fd = accept4(server->fd, NULL, NULL, SOCK_NONBLOCK | SOCK_CLOEXEC);
    if (fd < 0)
        return;
    uid_t uid = peer_of(fd);
    bool is_trusted = server->handlers.is_trusted(server->handlers.context, uid);
    struct connection connection = {fd, uid,
                                    is_trusted ? MAX_TRUSTED_REQUEST_BYTES : MAX_REQUEST_BYTES,
                                    g_string_new(NULL), .deadline = new_deadline()};
    g_ptr_array_add(server->connections, g_memdup2(&connection, sizeof connection));
    int own = 0;
    size_t unread = 0;
    for (guint i = server->connections->len; i-- > 0;) {
        const struct connection *other = server->connections->pdata[i];
        unread += other->reply_length;
        if ((other->uid == uid && ++own > MAX_CONNECTIONS_PER_USER)
            || (other->reply && unread > MAX_UNREAD_BYTES))
            g_ptr_array_remove_index(server->connections, i);
    }
}

/* Returns false once the connection is done with. */
static bool advance(struct server *server, struct connection *connection)
{
    if (!connection->reply) {
        ssize_t length = receive(connection->fd, connection->request);
        bool too_long = connection->request->len > connection->limit;
        if (length != 0 && !too_long)
            return length > 0 || errno == EAGAIN;
        connection->reply = server->handlers.answer(server->handlers.context, connection->uid,
                                                    too_long ? NULL : connection->request->str);
        connection->reply_length = strlen(connection->reply);
        connection->deadline = new_deadline();
    }
    ssize_t length = send(connection->fd, connection->reply + connection->sent,
                          connection->reply_length - connection->sent, MSG_NOSIGNAL);
    return length < 0 ? errno == EAGAIN : (connection->sent += length) < connection->reply_length;
}

void server_run(struct server *server, int stop_fd)
{
    GPtrArray *connections = server->connections;
    for (;;) {
        struct pollfd polled[2 + MAX_CONNECTIONS] = {
            {stop_fd, POLLIN}, {server->fd, connections->len < MAX_CONNECTIONS ? POLLIN : 0}};
        guint count = connections->len;
        for (guint i = 0; i < count; i++) {
            const struct connection *connection = connections->pdata[i];
            polled[2 + i] = (struct pollfd){connection->fd, connection->reply ? POLLOUT : POLLIN};
        }
        poll(polled, 2 + count, count ? 1000 : -1);
        if (polled[0].revents)
            return;
        int64_t now = g_get_monotonic_time();
        for (guint i = count; i-- > 0;) {
            struct connection *connection = connections->pdata[i];
            if (polled[2 + i].revents ? !advance(server, connection) : now > connection->deadline)
                g_ptr_array_remove_index(connections, i);
        }
        if (polled[1].revents)
            admit(server);
    }
}
