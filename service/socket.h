/* SPDX-License-Identifier: GPL-2.0-or-later */

/* How commands reach the scheduler: one request and one reply for each connection.
 *
 * On the controller the socket is in Linux's abstract namespace, and the kernel tells each end who
 * the other is. Over TCP, each message comes after a line with its seal. A request is a JSON
 * document. So is a reply's first line; a table of jobs may follow it. */
#ifndef LANAI_SERVICE_SOCKET_H
#define LANAI_SERVICE_SOCKET_H

#include <sys/socket.h>

#include "service/seal.h"

#define REQUEST_FORMAT "lanai-request"
enum { REQUEST_VERSION = 1 };
enum { MAX_REQUEST_BYTES = 1 << 16, MAX_TRUSTED_REQUEST_BYTES = 1 << 26 };

/* A line that begins so stands for a reply. It has no seal, so it is shown and not trusted. */
#define REFUSAL_MARK '!'

/* Codes of errors. The first leaves no doubt that nothing was asked. */
enum { SOCKET_UNREACHED = 100, SOCKET_REFUSED };

/* A cluster's name and port tell it from any other on the machine. The caller frees it. */
char *socket_name(const char *cluster_name, unsigned port);
/* $LANAI_NAME tells one from another on the same machine. The caller frees it. */
char *socket_name_of_lanaid(void);
/* lanaid and its commands have no slurm.conf to say where munged is. */
#define MUNGE_SOCKET_VARIABLE "LANAI_MUNGE_SOCKET"
/* Whether a controller with this address, and Slurm's CommunicationParameters, listens only there.
 */
bool socket_binds_one_address(const char *address, const char *parameters);

/* These talk only to a server that root or `server_uid` runs. The caller frees the reply. */
char *socket_call(const char *name, uid_t server_uid, const char *request, GError **error);
char *socket_call_host(const struct realm *realm, const char *host, unsigned port, uid_t server_uid,
                       const char *request, GError **error);

/* For the server too. */
int socket_open_local(const char *name, int flags,
                      int (*attach)(int, __CONST_SOCKADDR_ARG, socklen_t));
uid_t socket_peer(int fd);
/* Returns the number of bytes read, as recv does. */
ssize_t socket_receive(int fd, GString *text);

#endif
