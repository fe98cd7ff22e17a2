/* SPDX-License-Identifier: GPL-2.0-or-later */

/* These take the place of the libraries' own, so that the code for TCP runs with no port and no
 * munged, and an input can hold any user's credential. */
#include <munge.h>
#include <netdb.h>
#include <stdlib.h>
#include <sys/un.h>
#include <unistd.h>

#include "tests/fuzz/fuzz.h"

thread_local uid_t pretended_uid;
_Atomic int64_t skipped_microseconds;

const char *pretended_port(void)
{
    static thread_local char name[32];
    g_snprintf(name, sizeof name, "lanai-fuzz-port/%d", getpid());
    return name;
}

/* NOLINTBEGIN(readability-inconsistent-declaration-parameter-name) */

int getaddrinfo(const char *, const char *port, const struct addrinfo *, struct addrinfo **found)
{
    if (!port)
        return EAI_NONAME;
    struct sockaddr_un *address = g_new0(struct sockaddr_un, 1);
    address->sun_family = AF_UNIX;
    size_t length =
        g_strlcpy(address->sun_path + 1, pretended_port(), sizeof address->sun_path - 1);
    *found = g_new(struct addrinfo, 1);
    **found = (struct addrinfo){.ai_family = AF_UNIX,
                                .ai_addr = (struct sockaddr *)address,
                                .ai_addrlen = offsetof(struct sockaddr_un, sun_path) + 1 + length};
    return 0;
}

void freeaddrinfo(struct addrinfo *found)
{
    g_free(found->ai_addr);
    g_free(found);
}

munge_err_t munge_encode(char **credential, munge_ctx_t, const void *payload, int length)
{
    *credential = g_strdup_printf("MUNGE:%u:%.*s", pretended_uid, length, (const char *)payload);
    return EMUNGE_SUCCESS;
}

/* Like MUNGE's, it gives null for an empty payload, and a payload with some refusals. */
munge_err_t munge_decode(const char *credential, munge_ctx_t, void **payload, int *length,
                         uid_t *uid, gid_t *)
{
    if (!g_str_has_prefix(credential, "MUNGE:"))
        return EMUNGE_BAD_CRED;
    char *rest;
    *uid = (uid_t)strtoul(credential + strlen("MUNGE:"), &rest, 10);
    *length = *rest ? (int)strlen(rest + 1) : 0;
    *payload = *length ? strdup(rest + 1) : nullptr;
    return *rest == ':' ? EMUNGE_SUCCESS : EMUNGE_CRED_REPLAYED;
}

/* NOLINTEND(readability-inconsistent-declaration-parameter-name) */

gint64 g_get_monotonic_time(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * G_USEC_PER_SEC + now.tv_nsec / 1000 + skipped_microseconds;
}
