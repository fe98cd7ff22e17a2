/* SPDX-License-Identifier: GPL-2.0-or-later */

#include "service/socket.h"

#include <errno.h>
#include <netdb.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include "cfgparse/files.h"
#include "service/json.h"

enum { CLIENT_PATIENCE_SECONDS = 60, CONNECT_PATIENCE_SECONDS = 3 };

char *socket_name(const char *cluster_name, unsigned port)
{
    g_autofree char *folded = g_ascii_strdown(cluster_name, -1);
    return g_strdup_printf("lanai/%.64s/%u", folded, port);
}

char *socket_name_of_lanaid(void)
{
    return g_strdup_printf("lanaid/%.64s", g_getenv("LANAI_NAME") ? g_getenv("LANAI_NAME") : "");
}

bool socket_binds_one_address(const char *address, const char *parameters)
{
    return (parameters && strcasestr(parameters, "NoCtldInAddrAny"))
           || g_regex_match_simple("^(localhost|127\\.[\\d.]+|::1)$", address, G_REGEX_RAW, 0);
}

int socket_open_local(const char *name, int flags,
                      int (*attach)(int, __CONST_SOCKADDR_ARG, socklen_t))
{
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    g_strlcpy(address.sun_path + 1, name, sizeof address.sun_path - 1);
    int fd = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | flags, 0);
    if (fd >= 0
        && attach(fd, (struct sockaddr *)&address,
                  offsetof(struct sockaddr_un, sun_path) + 1 + strlen(address.sun_path + 1))
               != 0)
        return file_abandon(fd);
    return fd;
}

uid_t socket_peer(int fd)
{
    struct ucred peer = {.uid = (uid_t)-1};
    socklen_t size = sizeof peer;
    getsockopt(fd, SOL_SOCKET, SO_PEERCRED, &peer, &size);
    return peer.uid;
}

ssize_t socket_receive(int fd, GString *text)
{
    char block[1 << 16];
    ssize_t length = TEMP_FAILURE_RETRY(recv(fd, block, sizeof block, 0));
    if (length > 0)
        g_string_append_len(text, block, length);
    return length;
}

/* Closes the socket. */
static GString *converse(int fd, const char *request, GError **error)
{
    g_autoptr(GString) reply = g_string_new(nullptr);
    struct timeval patience = {CLIENT_PATIENCE_SECONDS, 0};
    ssize_t length;
    setsockopt(fd, SOL_SOCKET, SO_RCVTIMEO, &patience, sizeof patience);
    setsockopt(fd, SOL_SOCKET, SO_SNDTIMEO, &patience, sizeof patience);
    for (size_t left = strlen(request);
         left && (length = TEMP_FAILURE_RETRY(send(fd, request, left, MSG_NOSIGNAL))) > 0;
         left -= length)
        request += length;
    shutdown(fd, SHUT_WR);
    while ((length = socket_receive(fd, reply)) > 0
           && reply->len <= (size_t)MAX_DOCUMENT_MEGABYTES << 20)
        continue;
    file_abandon(fd);
    if (length > 0)
        fail(error, "the reply is longer than the limit of %d MB", MAX_DOCUMENT_MEGABYTES);
    else if (!g_str_has_suffix(reply->str, "\n") || (length < 0 && errno == EAGAIN))
        fail(error, "the scheduler did not answer (%s); try again, or see its log",
             length < 0 ? g_strerror(errno) : "it hung up");
    else if (*reply->str == REFUSAL_MARK)
        g_set_error(error, LANAI_ERROR, SOCKET_REFUSED,
                    "the scheduler turns the request down: %.300s", g_strchomp(reply->str + 1));
    else
        return g_steal_pointer(&reply);
    return nullptr;
}

char *socket_call(const char *name, uid_t server_uid, const char *request, GError **error)
{
    int fd = socket_open_local(name, 0, connect);
    if (fd < 0) {
        g_set_error(error, LANAI_ERROR, SOCKET_UNREACHED, "%s", g_strerror(errno));
        return nullptr;
    }
    if (socket_peer(fd) != 0 && socket_peer(fd) != server_uid) {
        fail(error,
             "user %u, who is not the SlurmUser or the first ADMIN1, holds the scheduler's socket "
             "@%s; end that process",
             socket_peer(fd), name);
        close(fd);
        return nullptr;
    }
    GString *reply = converse(fd, request, error);
    return reply ? g_string_free(reply, false) : nullptr;
}

static int connect_to(const char *host, unsigned port, GError **error)
{
    g_autofree char *service = g_strdup_printf("%u", port);
    struct addrinfo *found = nullptr;
    int code = getaddrinfo(host, service, &(struct addrinfo){.ai_socktype = SOCK_STREAM}, &found),
        fd = -1, cause = 0;
    for (const struct addrinfo *each = found; each && fd < 0; each = each->ai_next) {
        fd = socket(each->ai_family, SOCK_STREAM | SOCK_CLOEXEC, 0);
        struct timeval patience = {CONNECT_PATIENCE_SECONDS};
        if (fd >= 0 && setsockopt(fd, SOL_SOCKET, SO_SNDTIMEO, &patience, sizeof patience) == 0
            && connect(fd, each->ai_addr, each->ai_addrlen) == 0)
            break;
        cause = errno == EINPROGRESS ? ETIMEDOUT : errno;
        fd = file_abandon(fd);
    }
    g_clear_pointer(&found, freeaddrinfo);
    if (fd < 0)
        g_set_error(error, LANAI_ERROR, SOCKET_UNREACHED, "%s",
                    code ? gai_strerror(code) : g_strerror(cause));
    return fd;
}

static bool unseal(const struct realm *realm, const char *asked, uid_t server_uid, GString *reply,
                   GError **error)
{
    g_autofree char *seal = g_strndup(reply->str, strcspn(reply->str, "\n"));
    g_string_erase(reply, 0, (gssize)strlen(seal) + 1);
    uid_t maker;
    g_autofree char *claimed = seal_open(realm, seal, &maker, error),
                    *digest = seal_digest(realm, asked, reply->str, reply->len);
    return claimed
           && (((maker == 0 || maker == server_uid) && g_str_equal(claimed, digest))
               || fail(error, "the reply is cut short, or is not from this cluster's SlurmUser"));
}

static char *call_sealed(const struct realm *realm, const char *host, unsigned port,
                         uid_t server_uid, const char *request, GError **error)
{
    int fd = connect_to(host, port, error);
    if (fd < 0)
        return nullptr;
    g_autofree char *digest = seal_digest(realm, "", request, strlen(request)),
                    *seal = seal_make(realm, digest, server_uid, error),
                    *message = seal ? g_strconcat(seal, "\n", request, nullptr) : nullptr;
    if (!message) {
        close(fd);
        return nullptr;
    }
    g_autoptr(GString) reply = converse(fd, message, error);
    if (reply && unseal(realm, digest, server_uid, reply, error))
        return g_string_free(g_steal_pointer(&reply), false);
    g_prefix_error(error, "%s:%u: ", host, port);
    return nullptr;
}

char *socket_call_host(const struct realm *realm, const char *host, unsigned port, uid_t server_uid,
                       const char *request, GError **error)
{
    GError *problem = nullptr;
    char *reply = call_sealed(realm, host, port, server_uid, request, &problem);
    /* A server that runs as root cannot open another user's seal. No server can open both, so none
     * acts twice. */
    if (server_uid && g_error_matches(problem, LANAI_ERROR, SOCKET_REFUSED))
        reply = call_sealed(realm, host, port, 0, request, nullptr);
    if (reply)
        g_clear_error(&problem);
    else
        g_propagate_error(error, problem);
    return reply;
}
