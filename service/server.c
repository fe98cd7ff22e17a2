/* SPDX-License-Identifier: GPL-2.0-or-later */

#include "service/server.h"

#include <errno.h>
#include <netdb.h>
#include <netinet/in.h>
#include <poll.h>
#include <string.h>
#include <unistd.h>

#include "cfgparse/files.h"

enum {
    MAX_CONNECTIONS = 256,
    MAX_CONNECTIONS_PER_USER = 64, /* those over TCP that have shown no seal yet count as one's */
    MAX_LISTENERS = 4,
    MAX_SEAL_BYTES = 4096,
    IDLE_SECONDS = 10,
    TICK_MILLISECONDS = 200,
    CROWDED_SECONDS = 1, /* for sending a request, while others wait for a connection */
    PRESSED_SECONDS = 2, /* for reading a reply, while other requests wait for the memory */
};
/* Replies that are waiting to be read, in all. Past it, no request is answered. */
constexpr size_t MAX_UNREAD_BYTES = 64 << 20;
constexpr uid_t STRANGER = (uid_t)-1;

struct connection {
    int fd;
    uid_t uid;
    char *digest; /* of the request, as its seal has it; null on the local socket */
    size_t limit;
    GString *request;
    bool is_complete;
    char *seal; /* of the reply, as a line */
    GBytes *reply;
    size_t sent;
    int64_t since; /* it was opened, or answered */
};

struct server {
    struct realm realm;
    struct server_handlers handlers;
    int listeners[MAX_LISTENERS]; /* the local one, then those for TCP; -1: none */
    char *endpoint; /* of those */
    GPtrArray *connections; /* the oldest first */
};

static void free_connection(void *data)
{
    struct connection *connection = data;
    close(connection->fd);
    g_string_free(connection->request, true);
    g_bytes_unref(connection->reply);
    g_free(connection->digest);
    g_free(connection->seal);
    g_free(connection);
}

struct server *server_create(const char *name, struct server_handlers handlers)
{
    struct server server = {
        {name}, handlers, .connections = g_ptr_array_new_with_free_func(free_connection)};
    memset(server.listeners, -1, sizeof server.listeners);
    return g_memdup2(&server, sizeof server);
}

static void close_listeners(struct server *server, int first)
{
    for (int i = first; i < MAX_LISTENERS; i++) {
        if (server->listeners[i] >= 0)
            close(server->listeners[i]);
        server->listeners[i] = -1;
    }
    g_clear_pointer(&server->endpoint, g_free);
}

void server_destroy(struct server *server)
{
    close_listeners(server, 0);
    g_ptr_array_unref(server->connections);
    g_free((char *)server->realm.munge_socket);
    g_free(server);
}

bool server_listen_locally(struct server *server, GError **error)
{
    if (server->listeners[0] < 0)
        server->listeners[0] = socket_open_local(server->realm.name, SOCK_NONBLOCK, bind);
    return (server->listeners[0] >= 0 && listen(server->listeners[0], SOMAXCONN) == 0)
           || fail(error, "cannot listen on @%s: %s", server->realm.name, g_strerror(errno));
}

static int listen_at(const struct addrinfo *address)
{
    int fd = socket(address->ai_family, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0), on = 1;
    if (fd < 0)
        return -1;
    setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &on, sizeof on);
    if (address->ai_family == AF_INET6)
        setsockopt(fd, IPPROTO_IPV6, IPV6_V6ONLY, &on, sizeof on);
    if (bind(fd, address->ai_addr, address->ai_addrlen) == 0 && listen(fd, SOMAXCONN) == 0)
        return fd;
    return file_abandon(fd);
}

bool server_listen_on_tcp(struct server *server, const char *address, unsigned port,
                          const char *munge_socket, GError **error)
{
    g_autofree char *service = g_strdup_printf("%u", port),
                    *endpoint = g_strconcat(address ? address : "*", ":", service, nullptr);
    g_free((char *)server->realm.munge_socket);
    server->realm.munge_socket = g_strdup(munge_socket);
    if (!g_strcmp0(endpoint, server->endpoint))
        return true;
    close_listeners(server, 1);
    if (!port)
        return true;
    struct addrinfo *found = nullptr;
    int code = getaddrinfo(address, service,
                           &(struct addrinfo){AI_PASSIVE, .ai_socktype = SOCK_STREAM}, &found),
        count = 1, cause = 0;
    for (const struct addrinfo *each = found; each && count < MAX_LISTENERS; each = each->ai_next)
        if ((server->listeners[count] = listen_at(each)) >= 0)
            count++;
        else if (cause != EADDRINUSE)
            cause = errno;
    g_clear_pointer(&found, freeaddrinfo);
    if (count == 1 || cause == EADDRINUSE)
        return fail(error, "cannot listen on %s: %s", endpoint,
                    code ? gai_strerror(code) : g_strerror(cause));
    server->endpoint = g_steal_pointer(&endpoint);
    return true;
}

static void turn_away(struct connection *connection, const char *why)
{
    connection->seal = g_strdup_printf("%c%s\n", REFUSAL_MARK, why);
    connection->reply = g_bytes_new(nullptr, 0);
}

/* Its next turn finds it closed. */
static void evict(struct connection *connection, int limit, const char *whose)
{
    g_autofree char *why =
        g_strdup_printf("it is past the limit of %d connections%s", limit, whose);
    if (!connection->reply) {
        turn_away(connection, why);
        send(connection->fd, connection->seal, strlen(connection->seal), MSG_NOSIGNAL);
    }
    shutdown(connection->fd, SHUT_RDWR);
}

/* A user with too many connections loses the oldest, so that nobody can shut the others out. */
static void identify(struct server *server, struct connection *connection, uid_t uid)
{
    connection->uid = uid;
    connection->limit = uid == STRANGER ? MAX_SEAL_BYTES
                        : server->handlers.is_trusted(server->handlers.context, uid)
                            ? MAX_TRUSTED_REQUEST_BYTES
                            : MAX_REQUEST_BYTES;
    int own = 0;
    for (guint i = server->connections->len; i-- > 0;) {
        struct connection *other = server->connections->pdata[i];
        if (other->uid == uid && ++own > MAX_CONNECTIONS_PER_USER)
            evict(other, MAX_CONNECTIONS_PER_USER, " for one user");
    }
}

/* Returns whether a new connection can be had. If the place of another is needed, it is that of the
 * oldest that has had time to send its request, and has not. */
static bool has_room(const struct server *server, guint *spare)
{
    const GPtrArray *connections = server->connections;
    for (*spare = 0; connections->len == MAX_CONNECTIONS && *spare < connections->len; ++*spare) {
        const struct connection *each = connections->pdata[*spare];
        if (!each->is_complete
            && g_get_monotonic_time() > each->since + (int64_t)CROWDED_SECONDS * G_USEC_PER_SEC)
            return true;
    }
    return connections->len < MAX_CONNECTIONS;
}

static void admit(struct server *server, int listener)
{
    guint spare;
    if (!has_room(server, &spare))
        return;
    int fd = accept4(server->listeners[listener], nullptr, nullptr, SOCK_NONBLOCK | SOCK_CLOEXEC);
    /* With no descriptor to be had, the listener stays ready, and the loop would spin. */
    if (fd < 0 && (errno == EMFILE || errno == ENFILE))
        poll(nullptr, 0, TICK_MILLISECONDS);
    if (fd < 0)
        return;
    if (server->connections->len == MAX_CONNECTIONS) {
        evict(server->connections->pdata[spare], MAX_CONNECTIONS, "");
        g_ptr_array_remove_index(server->connections, spare);
    }
    struct connection *connection = g_new(struct connection, 1);
    *connection =
        (struct connection){fd, .request = g_string_new(nullptr), .since = g_get_monotonic_time()};
    g_ptr_array_add(server->connections, connection);
    identify(server, connection, listener ? STRANGER : socket_peer(fd));
}

static void read_seal(struct server *server, struct connection *connection)
{
    char *end =
        memchr(connection->request->str, '\n', MIN(connection->request->len, MAX_SEAL_BYTES));
    g_autoptr(GError) error = nullptr;
    uid_t uid;
    if (!end) {
        if (connection->is_complete || connection->request->len > connection->limit)
            turn_away(connection, "the request has no MUNGE credential");
        return;
    }
    *end = '\0';
    connection->digest = seal_open(&server->realm, connection->request->str, &uid, &error);
    g_string_erase(connection->request, 0, end + 1 - connection->request->str);
    if (connection->digest && uid != STRANGER)
        identify(server, connection, uid);
    else
        turn_away(connection, error ? error->message : "the credential is nobody's");
}

static void answer(struct server *server, struct connection *connection)
{
    const GString *request = connection->request;
    bool too_long = request->len > connection->limit;
    g_autofree char *digest =
        connection->digest ? seal_digest(&server->realm, "", request->str, request->len) : nullptr;
    if (digest && !too_long && strcmp(digest, connection->digest) != 0) {
        turn_away(connection, "the credential is for another request, or another cluster");
        return;
    }
    g_autoptr(GBytes) reply = server->handlers.answer(server->handlers.context, connection->uid,
                                                      too_long ? nullptr : request->str);
    g_autoptr(GError) error = nullptr;
    g_autofree char *own = digest ? seal_digest(&server->realm, connection->digest,
                                                g_bytes_get_data(reply, nullptr),
                                                g_bytes_get_size(reply))
                                  : nullptr,
                    *seal = own ? seal_make(&server->realm, own, connection->uid, &error) : nullptr;
    connection->since = g_get_monotonic_time();
    if (error) {
        turn_away(connection, error->message);
        return;
    }
    connection->seal = seal ? g_strconcat(seal, "\n", nullptr) : g_strdup("");
    connection->reply = g_steal_pointer(&reply);
}

/* These return false once the connection is done with. */

/* A late request is still taken if all of it has come, since the server may have been busy. */
static bool read_more(struct server *server, struct connection *connection, bool is_late)
{
    do {
        ssize_t length = socket_receive(connection->fd, connection->request);
        if (length < 0)
            return errno == EAGAIN && !is_late;
        connection->is_complete = length == 0;
        if (connection->uid == STRANGER)
            read_seal(server, connection);
        connection->is_complete |= connection->request->len > connection->limit;
    } while (is_late && !connection->is_complete && !connection->reply);
    return true;
}

static bool send_more(struct connection *connection)
{
    size_t head = strlen(connection->seal), size;
    const char *body = g_bytes_get_data(connection->reply, &size);
    ssize_t length = connection->sent < head
                         ? send(connection->fd, connection->seal + connection->sent,
                                head - connection->sent, MSG_NOSIGNAL)
                         : send(connection->fd, body + (connection->sent - head),
                                head + size - connection->sent, MSG_NOSIGNAL);
    return length < 0 ? errno == EAGAIN : (connection->sent += length) < head + size;
}

static bool is_pressed(const struct server *server)
{
    g_autoptr(GHashTable) counted = g_hash_table_new(nullptr, nullptr);
    size_t unread = 0;
    POINTERS_FOREACH (server->connections, const struct connection, connection)
        if (connection->reply && g_hash_table_add(counted, connection->reply))
            unread += g_bytes_get_size(connection->reply);
    return unread > MAX_UNREAD_BYTES;
}

static struct connection *next_to_answer(const struct server *server)
{
    POINTERS_FOREACH (server->connections, struct connection, connection)
        if (connection->is_complete && !connection->reply)
            return connection;
    return nullptr;
}

static bool serve(struct server *server, struct connection *connection, short events, bool presses,
                  int64_t now)
{
    if (!connection->reply && connection->is_complete)
        return !(events & (POLLHUP | POLLERR));
    int seconds = connection->reply && presses ? PRESSED_SECONDS : IDLE_SECONDS;
    bool is_late = now >= connection->since + (int64_t)seconds * G_USEC_PER_SEC;
    if (events)
        return connection->reply ? send_more(connection) : read_more(server, connection, is_late);
    return !is_late;
}

void server_run(struct server *server, int wake_fd, int milliseconds)
{
    enum { FIRST = 1 + MAX_LISTENERS };
    GPtrArray *connections = server->connections;
    int64_t deadline = g_get_monotonic_time() + (int64_t)milliseconds * 1000;
    while (milliseconds < 0 || g_get_monotonic_time() < deadline) {
        struct connection *next = next_to_answer(server);
        bool presses = next && is_pressed(server);
        if (next && !presses)
            answer(server, next);
        struct pollfd polled[FIRST + MAX_CONNECTIONS] = {{wake_fd, POLLIN}};
        guint count = connections->len, spare;
        short wanted = has_room(server, &spare) ? POLLIN : 0;
        for (int i = 0; i < MAX_LISTENERS; i++)
            polled[1 + i] = (struct pollfd){server->listeners[i], wanted};
        for (guint i = 0; i < count; i++) {
            const struct connection *each = connections->pdata[i];
            polled[FIRST + i] = (struct pollfd){each->fd, each->reply         ? POLLOUT
                                                          : each->is_complete ? 0
                                                                              : POLLIN};
        }
        poll(polled, FIRST + count,
             next && !presses ? 0
             : count          ? TICK_MILLISECONDS
                              : milliseconds);
        int64_t now = g_get_monotonic_time();
        for (guint i = count; i-- > 0;)
            if (!serve(server, connections->pdata[i], polled[FIRST + i].revents, presses, now))
                g_ptr_array_remove_index(connections, i);
        for (int i = 0; i < MAX_LISTENERS; i++)
            if (polled[1 + i].revents)
                admit(server, i);
        if (polled[0].revents)
            return;
    }
}
