/* SPDX-License-Identifier: GPL-2.0-or-later */

/* A connection to pbs_server: all that lanaid needs of libtorque. One thread at a time may use
 * each. SIGPIPE must be ignored, and SIGALRM blocked. */
#ifndef LANAI_PLUGIN_TORQUE_LINK_H
#define LANAI_PLUGIN_TORQUE_LINK_H

#include "plugin/torque/listing.h"

/* Codes of errors. Any other is a refusal, after which the link still serves. */
enum { LINK_BROKEN = 200, LINK_NO_SUCH_JOB };

enum verb { VERB_RUN, VERB_REQUEUE, VERB_DELETE, VERB_SIGNAL, VERB_ALTER };

struct job_call {
    enum verb verb;
    const char *job; /* its whole id */
    const char *value; /* a host list, a message for the owner, a signal, or the new value */
    const char *attribute, *resource; /* what to alter; the second may be null */
};

struct link;

/* Before any thread starts. */
void link_set_timeout(seconds_t timeout);
/* `server` is HOST[:PORT] or :PORT; what it lacks is Torque's own default. */
struct link *link_open(const char *server, GError **error);
void link_close(struct link *link);
typedef struct link link_t;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(link_t, link_close)

/* With no `job`, all of them; with no `attributes`, every one. */
struct listing *link_list(struct link *link, enum subject subject, const char *job,
                          const char *const *attributes, GError **error);
/* A start returns once the server has set the nodes aside, and before the job runs. */
bool link_call(struct link *link, const struct job_call *call, GError **error);

static inline bool link_is_broken(const GError *error)
{
    return g_error_matches(error, LANAI_ERROR, LINK_BROKEN);
}

#endif
