/* SPDX-License-Identifier: GPL-2.0-or-later */

/* The scheduler itself: it takes in changes, remembers, and decides. It has no clock, I/O or
 * threads, so the same calls give the same decisions in a live cluster and in a simulation. */
#ifndef LANAI_ENGINE_ENGINE_H
#define LANAI_ENGINE_ENGINE_H

#include "model/eviction.h"
#include "model/job.h"
#include "model/licence.h"
#include "model/reservation.h"
#include "sched/queue.h"

struct engine;

/* `zone` is the one in which standing reservations keep their hours. */
struct engine *engine_create(const struct policy *policy, GTimeZone *zone);
void engine_destroy(struct engine *engine);

/* Changes. They take effect at the next step. */

void engine_set_policy(struct engine *engine, const struct policy *policy);
/* While `why` is not null, no job starts. */
void engine_halt(struct engine *engine, const char *why);
/* Its starts will not be made, and so become the jobs' places in the plan; it only logs evictions.
 */
void engine_only_watch(struct engine *engine);
/* From now on, snapshots have a history. */
void engine_keep_history(struct engine *engine);
/* Until then, nobody is evicted, and every job that it has suspended is resumed. */
void engine_hand_back(struct engine *engine, seconds_t until);
/* Every job must then be put again before the next step; the others are forgotten. */
void engine_set_cluster(struct engine *engine, const struct cluster *cluster);
void engine_set_node(struct engine *engine, int node, struct node_status status);
/* The host's words on why it is down, or null. */
void engine_set_node_note(struct engine *engine, int node, const char *note);
void engine_set_host_reservations(struct engine *engine, const GPtrArray *reservations);
/* Licences that jobs which have ended are about to give back. The array is shared. */
void engine_set_settling_licences(struct engine *engine, GArray *licences);
/* Replaces all readings of licence servers. The array of struct licence_reading is shared. */
void engine_set_readings(struct engine *engine, GPtrArray *readings);
void engine_set_addresses(struct engine *engine, const char *host, char **addresses);
void engine_put_job(struct engine *engine, const struct job *job);
void engine_drop_job(struct engine *engine, uint64_t key);

/* The host would not start the job as planned. It is tried again, ever more slowly. */
void engine_start_refused(struct engine *engine, uint64_t key, const char *why, seconds_t now);
/* The job was started, and came back without having run. It is tried again, and then deferred. */
void engine_start_failed(struct engine *engine, uint64_t key, const char *why, seconds_t now);

/* Deciding. */

enum step_kind {
    STEP_STARTS_ONLY, /* plan only as far as the starts depend on it, and give no reasons */
    STEP_WHOLE_PLAN,
    STEP_STANDING_PLAN, /* as STEP_WHOLE_PLAN, but a deep queue is left to engine/replan.h */
    STEP_QUICK, /* the same, but in a deep queue only arrivals get a new priority and reason */
};

struct start {
    struct job *job;
    struct booking *booking;
    struct nodeset *spare_nodes; /* if not null, the host may choose among these instead */
    bool backfilled;
};

enum order_kind {
    ORDER_WARN,
    ORDER_RECALL, /* the job was warned or evicted before a restart, and may have gone since */
    ORDER_EVICT,
    ORDER_RESUME,
    ORDER_LOG,
};

/* An order to evict or resume is given again until the job is seen to have obeyed. */
struct order {
    enum order_kind kind;
    struct job *job;
    /* null for ORDER_RESUME; and for ORDER_RECALL of a job that was suspended, and seems to run */
    struct eviction *eviction;
    int signal; /* of a warning; 0: none */
    uint64_t claimant;
    bool was_made; /* an eviction that is recalled had got as far as its order */
    bool is_forced; /* a resumption that must not wait for anything */
};

/* The host must put each job that it starts, or say why it did not, before the next step. */
struct decisions {
    GArray *starts; /* struct start */
    GArray *orders; /* struct order */
    GPtrArray *overruns; /* struct job: cancel these */
    bool is_whole_plan; /* every job was planned afresh */
    bool was_quick; /* some jobs have the priority and reason of an earlier step */
    bool step_again; /* once the starts are made, others may become possible */
    seconds_t wake_at; /* step then, if nothing else happens */
    int considered; /* waiting jobs */
};

/* The result lasts until the next step. */
const struct decisions *engine_step(struct engine *engine, seconds_t now, enum step_kind kind);

/* Whether the host's own priorities order the queue, as of the last step. */
bool engine_uses_host_priorities(const struct engine *engine);
/* The set of submit hosts whose addresses the policy needs and lacks, or null. */
GHashTable *engine_unresolved_hosts(const struct engine *engine);
/* Why a job can never start under this policy, or null. The caller frees it. */
char *engine_refusal(const struct engine *engine, uint64_t key);

/* Why it waited at the last step; null if it did not. The caller frees it. */
char *engine_reason(const struct engine *engine, uint64_t key);
/* Does it hold resources, as last put? */
bool engine_job_has_started(const struct engine *engine, uint64_t key);

/* What an admin can do. */

enum hold { HOLD_USER = 1 << 0, HOLD_SYSTEM = 1 << 1, HOLD_BATCH = 1 << 2, HOLD_DEFER = 1 << 3 };

enum { MAX_SYSTEM_PRIORITY = 1000 };

/* The job with this id, or those of the array with it; all jobs for null. They go by key. */
GPtrArray *engine_jobs_named(const struct engine *engine, const char *id, bool only_waiting);
/* An absolute one puts it ahead of all jobs that have none; a relative one is added. 0 ends both.
 */
void engine_set_priority(struct engine *engine, uint64_t key, int value, bool is_relative);
/* Why the policy would not let the job have this QOS, or null. The caller frees it. */
char *engine_qos_refusal(struct engine *engine, const struct job *job, const char *qos);
/* The next step tries the job before any other. `nodes` may be null. */
void engine_urge(struct engine *engine, uint64_t key, enum force force,
                 const struct nodeset *nodes);
/* While `by`, a user's name, is not null, no job starts. */
void engine_pause(struct engine *engine, const char *by);
void engine_change_holds(struct engine *engine, uint64_t key, unsigned add, unsigned remove);

/* Chooses the nodes of a reservation that has its definition and times, and keeps it. */
bool engine_add_reservation(struct engine *engine, struct reservation *reservation, GError **error);
/* A reservation's id that is not in use. The caller frees it. */
char *engine_new_reservation_id(const struct engine *engine, const char *name);
/* Admins' reservations, and the standing ones for more than a week ahead. */
GPtrArray *engine_reservations_ahead(const struct engine *engine);
/* Returns how many had this id or name. */
int engine_release_reservation(struct engine *engine, const char *name);

#endif
