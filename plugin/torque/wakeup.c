/* SPDX-License-Identifier: GPL-2.0-or-later */

#include "plugin/torque/wakeup.h"

#include <errno.h>
#include <netdb.h>
#include <netinet/tcp.h>
#include <unistd.h>

enum { MOST_AT_ONCE = 64, CODE_PATIENCE_SECONDS = 1 };

int wakeup_listen(const char *address, unsigned port, GError **error)
{
    g_autofree char *service = g_strdup_printf("%u", port);
    struct addrinfo *found = nullptr;
    /* The server speaks only IPv4. */
    int code =
        getaddrinfo(address, service, &(struct addrinfo){AI_PASSIVE, AF_INET, SOCK_STREAM}, &found);
    int fd = code ? -1 : socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    /* A connection shows only once its code has come, so that the server's write never fails. */
    bool listens = fd >= 0 && !setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &(int){1}, sizeof(int))
                   && !setsockopt(fd, IPPROTO_TCP, TCP_DEFER_ACCEPT, &(int){CODE_PATIENCE_SECONDS},
                                  sizeof(int))
                   && !bind(fd, found->ai_addr, found->ai_addrlen) && !listen(fd, SOMAXCONN);
    int cause = code ? 0 : errno;
    g_clear_pointer(&found, freeaddrinfo);
    if (listens)
        return fd;
    if (fd >= 0)
        close(fd);
    g_set_error(error, LANAI_ERROR, cause, "cannot listen for wake-ups on %s:%u: %s",
                address ? address : "*", port, code ? gai_strerror(code) : g_strerror(cause));
    return -1;
}

/* Each is only a hint to look, so neither its sender nor its code matters. Even the code that tells
 * a scheduler to quit is one: the server sends it when it stops, and lanaid outlasts that. */
bool wakeup_has_come(int listener)
{
    int count = 0;
    for (int fd;
         count < MOST_AT_ONCE && (fd = accept4(listener, nullptr, nullptr, SOCK_CLOEXEC)) >= 0;
         count++) {
        uint32_t code;
        recv(fd, &code, sizeof code, MSG_DONTWAIT);
        close(fd);
    }
    return count > 0;
}
