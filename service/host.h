/* SPDX-License-Identifier: GPL-2.0-or-later */

/* What a resource manager gives the service. A host translates, and decides nothing.
 * Unless it says otherwise, each function is called on the one scheduling thread. */
#ifndef LANAI_SERVICE_HOST_H
#define LANAI_SERVICE_HOST_H

#include <sys/types.h>

#include "engine/snapshot.h"

struct node_change {
    int node;
    struct node_status status;
    char *note; /* why it is down, or null */
};

struct failed_start {
    uint64_t key;
    char *why;
    bool launched; /* it was started, and came back; otherwise it was refused */
};

/* The host's own settings, as they bear on the service. */
struct host_settings {
    char *policy_directory;
    char *parameters; /* SchedulerParameters, which may name the policy file */
    unsigned privacy; /* enum privacy */
    char *address; /* at which to listen on TCP; null: every one */
    char *munge_socket; /* may be null */
    bool leaves_port; /* SERVERPORT is another scheduler's */
    seconds_t keeps_ended_jobs_for; /* 0: no bound on how long a save may wait */
};

/* They are applied in this order. */
struct changes {
    struct host_settings *settings; /* if not null, the policy is read again too */
    struct cluster *cluster; /* if not null, every node and job follows */
    GArray *nodes; /* struct node_change */
    GPtrArray *reservations; /* all of the host's; null if they are as before */
    GArray *settling_licences; /* struct licence; likewise */
    GArray *dropped; /* keys */
    GPtrArray *jobs;
    GArray *failures; /* struct failed_start */
};

struct cycle_figures {
    bool is_whole_plan;
    int64_t microseconds;
    int jobs;
};

enum message_kind { MESSAGE_ERROR, MESSAGE_INFO };

/* An owner may ask for the first two. */
enum deed {
    DEED_CANCEL,
    DEED_SIGNAL,
    DEED_REQUEUE,
    DEED_SUSPEND,
    DEED_RESUME,
    DEED_SET_QOS,
    DEED_SET_TIME_LIMIT,
    N_DEEDS,
};

/* Something that a user, who has the right, wants done to a job or an array. */
struct intervention {
    enum deed deed;
    const char *id;
    const GPtrArray *jobs; /* that have it; there is at least one */
    uid_t uid;
    const char *qos;
    int64_t amount; /* the signal, or the time limit */
};

struct host {
    void *context;
    const char *state_directory;
    const char *socket_name;
    uid_t admin_uid; /* has every right, as root has */
    bool only_watches; /* another scheduler is at work, so only has_news, collect and log are called
                        */

    /* Asked every few milliseconds, so it must be quick. */
    bool (*has_news)(void *context);
    void (*collect)(void *context, struct changes *changes);
    /* Adds the starts that it could not make to `changes`. */
    void (*commit)(void *context, const struct decisions *decisions, struct changes *changes);
    /* It gets the queue in slices, in order. */
    void (*publish)(void *context, const struct snapshot *snapshot);
    void (*count_cycle)(void *context, const struct cycle_figures *figures);
    /* On the query thread. */
    bool (*intervene)(void *context, const struct intervention *intervention, GError **error);
    /* From any thread. */
    void (*log)(enum message_kind level, const char *message);
    /* From any thread, just before a policy comes into force. It may be null. */
    void (*hear_policy)(void *context, const struct policy *policy);
    /* From any thread, when the state cannot be saved, and when it can again. It may be null. */
    void (*hear_saving)(void *context, bool fails);
    _Atomic int64_t locked_microseconds; /* for which it has kept its own clients waiting */
};

void changes_init(struct changes *changes);
void changes_clear(struct changes *changes);
bool changes_are_empty(const struct changes *changes);
void changes_add_failure(struct changes *changes, uint64_t key, const char *why, bool launched);
/* All but the settings. */
void changes_apply(const struct changes *changes, struct engine *engine, seconds_t now);
void host_settings_destroy(struct host_settings *settings);

void host_log(const struct host *host, enum message_kind level, const char *format, ...)
    G_GNUC_PRINTF(3, 4);

/* The name of a user or group, or else its number. It can be slow. The caller frees it. */
char *user_name_of(uid_t uid);
char *group_name_of(gid_t gid);
/* Of all the groups that a user is in. */
char **group_names_of(uid_t uid);

#endif
