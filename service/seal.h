/* SPDX-License-Identifier: GPL-2.0-or-later */

/* MUNGE credentials, each good for one message to or from one cluster's scheduler. */
#ifndef LANAI_SERVICE_SEAL_H
#define LANAI_SERVICE_SEAL_H

#include <sys/types.h>

#include "model/units.h"

struct realm {
    const char *name; /* see socket_name */
    const char *munge_socket; /* null: MUNGE's default */
};

/* What a credential carries: a digest of the message and of its `context`. The caller frees it. */
char *seal_digest(const struct realm *realm, const char *context, const char *message,
                  size_t length);
/* One line, without its end, which only `reader` can open; not even root. The caller frees it. */
char *seal_make(const struct realm *realm, const char *digest, uid_t reader, GError **error);
/* Returns the digest in it, which the caller frees, and says who made it. */
char *seal_open(const struct realm *realm, const char *seal, uid_t *maker, GError **error);

/* The socket that Slurm's AuthInfo names, or null. The caller frees it. */
char *munge_socket_in(const char *auth_info);

#endif
