/* SPDX-License-Identifier: GPL-2.0-or-later */

/* Torque as a host of the service. All but what is marked belongs to the scheduling thread. */
#ifndef LANAI_PLUGIN_TORQUE_ADAPTER_H
#define LANAI_PLUGIN_TORQUE_ADAPTER_H

#include "plugin/torque/errands.h"
#include "plugin/torque/inventory.h"
#include "plugin/torque/manager.h"
#include "sched/excess.h"
#include "service/service.h"

struct adapter_options {
    const char *policy_path, *state_directory;
    const char *address; /* at which to listen; null: every one */
    const struct policy *policy; /* until the service has loaded its own */
    const struct manager *manager;
    int wakeup_fd; /* -1: none */
    bool only_watches;
};

/* What the adapter remembers of a job. */
struct job_note {
    uint64_t key;
    char *name; /* its whole id */
    char *id; /* as users know it */
    struct job *job; /* as the service was last told; null if it is over */
    uint64_t digest, submission_digest; /* of its record */
    char *problem; /* with its request, or null */
    uint64_t seen_in; /* the look that last saw it */
    seconds_t watched_until; /* it is about to change, with no wake-up to say so */
    bool is_over;
    seconds_t doubted_since; /* it has waited with an exec_host; 0: it does not */
    bool is_in_doubt; /* a mom may have it all the same */
    /* Of its run. */
    seconds_t launched_at; /* 0 once its mom has it running */
    int64_t starts; /* the server's count, when it was launched */
    seconds_t started_at, paused_for;
    seconds_t ordered_at; /* to be requeued, suspended or cancelled */
    seconds_t warned_at;
    seconds_t warned_until; /* if it fails before then, it has died of its warning */
    seconds_t overran_end; /* the end that it was cancelled for passing */
    struct excess excess;
    /* Its comment. */
    uint64_t comment_digest; /* of Lanai's latest; 0: there is none */
    enum reason_code comment_code;
    seconds_t commented_at;
};

struct adapter {
    struct host host;
    struct adapter_options options;
    struct errands *errands;
    int wants_reload, wants_scan; /* atomic, for any thread */

    GMutex lock; /* for these two, from any thread */
    struct policy *heard; /* the latest policy */
    GHashTable *notes_by_key; /* which only the scheduling thread writes */

    struct policy *policy; /* that the inventory was made with */
    struct inventory *inventory;
    uint64_t inventory_digest;
    GHashTable *reports, *script_licences; /* see struct inventory_sources */
    struct listing *nodes; /* in the inventory's order */
    GArray *statuses; /* struct node_change, as last told */
    GHashTable *notes; /* by name */
    GHashTable *occupants; /* the names of the jobs that have processors */
    GHashTable *uids; /* by user's name */
    int server_release;
    bool hides_jobs, keeps_completed, is_unwoken;

    struct link *link; /* null while it is idle */
    char *outage; /* why the server cannot be asked, or null */
    uint64_t looks, scanned_in;
    seconds_t now; /* of the latest */
    int64_t first_unscanned, newest_array; /* jobs' numbers */
    char *id_suffix; /* ".head" */
    bool is_woken, owes_scan, must_scan, has_deep_queue;
    bool is_unsettled; /* the latest look left something to look at again */
    /* On the monotonic clock. */
    int64_t poll_at, scan_after, look_after, look_again_at, used_link_at;
    int64_t look_again_period;
};

/* The options, and all that they point to, must outlast it. */
struct adapter *adapter_create(const struct adapter_options *options);
/* From any thread. */
void adapter_reload(struct adapter *adapter);
void adapter_destroy(struct adapter *adapter);

/* adapter.c: calls on the scheduling thread's link. */
struct listing *adapter_list(struct adapter *adapter, enum subject subject, const char *job,
                             GError **error);
bool adapter_call(struct adapter *adapter, const struct job_call *call, GError **error);
/* Has a policy come that the jobs were not described under? */
bool adapter_has_new_policy(struct adapter *adapter);
/* Looks at the job often, for a while. */
void adapter_watch(struct adapter *adapter, struct job_note *note);

/* look.c */
bool look_is_due(struct adapter *adapter);
void look_again_soon(struct adapter *adapter);
void look(struct adapter *adapter, struct changes *changes);

/* jobs.c */
void job_note_free(void *note);
struct job_note *note_by_key(const struct adapter *adapter, uint64_t key);
bool note_has_processors(const struct job_note *note);
void jobs_take(struct adapter *adapter, const struct listed *record, struct changes *changes);
void jobs_forget(struct adapter *adapter, struct job_note *note, struct changes *changes);
/* Drops are applied before jobs, so a job that was told of and then dropped would live on. */
void jobs_strike_dropped(const struct adapter *adapter, struct changes *changes);
/* Tells the service of a start that the server has accepted. */
void jobs_launch(struct adapter *adapter, struct job_note *note, const struct listed *record,
                 const struct booking *booking, struct changes *changes);

/* commit.c */
void commit(void *adapter, const struct decisions *decisions, struct changes *changes);
void cancel_overrun(struct adapter *adapter, struct job_note *note);
void order_eviction(struct adapter *adapter, struct job_note *note, enum eviction_mode mode,
                    const char *sentence);

/* intervene.c */
bool intervene(void *adapter, const struct intervention *intervention, GError **error);

/* comments.c */
void publish(void *adapter, const struct snapshot *snapshot);
void comment_on_start(struct adapter *adapter, struct job_note *note);

#endif
