/* SPDX-License-Identifier: GPL-2.0-or-later */

/* The only file that calls libtorque. */
#include "plugin/torque/link.h"

#include <pbs_error.h>
#include <pbs_ifl.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>

struct link {
    int connection;
};

/* Connecting and disconnecting write libtorque's globals. */
static GMutex connecting;
/* pbs_errno is one variable for all threads. libtorque throws a good listing away if another
 * thread's call has just set it, and what it then returns looks like an empty one. So calls share
 * this lock, and an empty listing is asked for again by one that has it alone. */
static GRWLock calling;

void link_set_timeout(seconds_t timeout)
{
    g_autofree char *seconds = g_strdup_printf("%d", (int)CLAMP(timeout, 1, DAY));
    g_setenv("PBSAPITIMEOUT", seconds, true);
}

static const char *code_text(int code)
{
    const char *text = code > PBSE_FLOOR ? pbs_strerror(code) : g_strerror(code);
    return text ? text : "libtorque gives no cause";
}

struct link *link_open(const char *server, GError **error)
{
    g_autoptr(GMutexLocker) locked = g_mutex_locker_new(&connecting);
    const char *usual = *server == ':' ? pbs_default() : "";
    g_autofree char *name = g_strdup_printf("%.*s%s", (int)strcspn(usual, ":"), usual, server);
    int connection = pbs_connect(name);
    if (connection > 0)
        return g_memdup2(&(struct link){connection}, sizeof(struct link));
    g_set_error(error, LANAI_ERROR, LINK_BROKEN,
                "cannot connect to pbs_server at %s (%s); it and trqauthd must be running",
                *name ? name : pbs_default(), code_text(-connection));
    return nullptr;
}

void link_close(struct link *link)
{
    g_autoptr(GMutexLocker) locked = g_mutex_locker_new(&connecting);
    /* It sets an alarm to end its wait for the server, which has to reach this thread. */
    sigset_t alarm, before;
    sigemptyset(&alarm);
    sigaddset(&alarm, SIGALRM);
    pthread_sigmask(SIG_UNBLOCK, &alarm, &before);
    pbs_disconnect(link->connection);
    pthread_sigmask(SIG_SETMASK, &before, nullptr);
    g_free(link);
}

static struct batch_status *ask_once(int connection, enum subject subject, const char *job,
                                     struct attrl *wanted)
{
    return subject == SUBJECT_SERVER   ? pbs_statserver(connection, wanted, nullptr)
           : subject == SUBJECT_QUEUES ? pbs_statque(connection, nullptr, wanted, nullptr)
           : subject == SUBJECT_NODES  ? pbs_statnode(connection, nullptr, wanted, nullptr)
                                       : pbs_statjob(connection, (char *)job, wanted, nullptr);
}

/* `code` tells a failure that has no message from an empty listing. */
static struct batch_status *ask(const struct link *link, enum subject subject, const char *job,
                                struct attrl *wanted, int *code)
{
    g_rw_lock_reader_lock(&calling);
    struct batch_status *reply = ask_once(link->connection, subject, job, wanted);
    g_rw_lock_reader_unlock(&calling);
    char *said = reply ? nullptr : pbs_geterrmsg(link->connection);
    *code = 0;
    if (!reply && !said) {
        g_rw_lock_writer_lock(&calling);
        reply = ask_once(link->connection, subject, job, wanted);
        *code = abs(pbs_errno);
        g_rw_lock_writer_unlock(&calling);
    }
    free(said);
    return reply;
}

/* After a timeout, what comes is the late reply to something else. */
static bool still_answers(const struct link *link)
{
    int code;
    struct batch_status *reply =
        ask(link, SUBJECT_SERVER, nullptr, &(struct attrl){.name = ATTR_status}, &code);
    bool answers = reply && reply->attribs && !strcmp(reply->attribs->name, ATTR_status);
    pbs_statfree(reply);
    return answers;
}

/* After a call that returned `code`, or no listing. Returns true if nothing was wrong. */
static bool find_fault(const struct link *link, int code, GError **error)
{
    char *said = pbs_geterrmsg(link->connection);
    g_autofree char *text = g_strdup(said ? said : code ? code_text(code) : nullptr);
    free(said);
    if (!still_answers(link))
        g_set_error(error, LANAI_ERROR, LINK_BROKEN, "pbs_server does not answer (%s)",
                    text ? g_strstrip(text) : "the connection is lost");
    else if (text)
        g_set_error_literal(error, LANAI_ERROR,
                            g_str_has_prefix(text, code_text(PBSE_UNKJOBID)) ? LINK_NO_SUCH_JOB : 0,
                            g_strstrip(text));
    else
        return true;
    return false;
}

struct listing *link_list(struct link *link, enum subject subject, const char *job,
                          const char *const *attributes, GError **error)
{
    guint count = attributes ? g_strv_length((char **)attributes) : 0;
    g_autofree struct attrl *wanted = g_new0(struct attrl, count);
    for (guint i = 0; i < count; i++)
        wanted[i] = (struct attrl){i + 1 < count ? &wanted[i + 1] : nullptr, (char *)attributes[i]};
    int code;
    struct batch_status *reply = ask(link, subject, job, wanted, &code);
    if (!reply && !find_fault(link, code, error))
        return nullptr;
    struct listing *listing = listing_create();
    for (const struct batch_status *item = reply; item; item = item->next) {
        listing_add_item(listing, item->name);
        for (const struct attrl *each = item->attribs; each; each = each->next)
            listing_add_attribute(listing, each->name, each->resource, each->value);
    }
    pbs_statfree(reply);
    return listing;
}

static int make_call(int connection, const struct job_call *call)
{
    char *job = (char *)call->job, *value = (char *)call->value;
    switch (call->verb) {
    case VERB_RUN:
        return pbs_asyrunjob(connection, job, value, nullptr);
    case VERB_REQUEUE:
        return pbs_rerunjob(connection, job, nullptr);
    case VERB_DELETE:
        return pbs_deljob(connection, job, value);
    case VERB_SIGNAL:
        return pbs_sigjob(connection, job, value, nullptr);
    default:
        return pbs_alterjob(
            connection, job,
            &(struct attrl){nullptr, (char *)call->attribute, (char *)call->resource, value, SET},
            nullptr);
    }
}

bool link_call(struct link *link, const struct job_call *call, GError **error)
{
    g_rw_lock_reader_lock(&calling);
    int code = make_call(link->connection, call);
    g_rw_lock_reader_unlock(&calling);
    return !code || find_fault(link, abs(code), error);
}
