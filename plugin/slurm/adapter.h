/* SPDX-License-Identifier: GPL-2.0-or-later */

/* Slurm as a host: what the adapter remembers between cycles. */
#ifndef LANAI_PLUGIN_SLURM_ADAPTER_H
#define LANAI_PLUGIN_SLURM_ADAPTER_H

#include "plugin/slurm/compat.h"
#include "plugin/slurm/mix.h"
#include "service/service.h"
#include "service/slurm_limits.h"

/* What has been learnt of a job that the plan had wrong; see lessons.c. */
struct lesson {
    int refusals;
    char *class_name; /* in which Slurm is asked; null until there is cause */
    GPtrArray *regions; /* the sets of nodes that the policy leaves it there */
    bool wants_answer;
    struct nodeset *nodes; /* Slurm's answer, or null */
    bool only_tries;
    /* What its allocation came to, when that was past an accounting limit. */
    uint32_t procs, node_count;
    time_t counts_lapse;
};

/* Of a suspended job that would have resumed, had other jobs not been on its cores. */
struct core_wait {
    GArray *holders; /* their ids */
    uint64_t fingerprint; /* of their runs */
    time_t until;
    bool has_free_cores;
};

/* Where a requeued job's script ran. A late report from there would end its next run. */
struct old_host {
    time_t until; /* Slurm's own wait is over */
    char name[];
};

/* What was last told to the engine of one Slurm job, or of an array's tasks that have no record
 * yet. */
struct job_note {
    uint64_t key;
    uint64_t seen_in; /* the collection that last met it */
    uint64_t fingerprint; /* of the record's fields */
    uint64_t request_fingerprint; /* of those of them that say what it asks for */
    uint64_t needs_fingerprint; /* and of those that bear on where it can run */
    uint64_t verdict; /* of the submission that was made from them */
    char *host_reason;
    struct submission *submission;
    struct lesson *lesson; /* may be null */
    struct core_wait *core_wait; /* may be null */
    struct old_host *old_host; /* may be null */
    GArray *tasks; /* of an array: struct task_note */
    time_t warned_until : 46; /* of a requeue to come */
    uint64_t restarts : 16; /* Slurm's count of its requeues */
    bool must_recheck : 1; /* it waits for something that its own fields do not show */
    bool is_launching : 1; /* it has nodes, but has not begun to run */
    uint32_t evicted_at; /* while it is being requeued, the latest time of that; else 0 */
    /* What squeue has of its priority, reason and place in the plan. */
    uint32_t published_in;
    uint64_t shown; /* a fingerprint; 0 if the record may say otherwise */
};

struct status_note {
    uint64_t fingerprint;
    unsigned bits; /* the node's, in Slurm's bitmaps */
};

struct priority_weights {
    uint32_t factors[6];
    char *tres;
};

struct unnamed {
    struct submission *submission;
    gid_t gid;
};

struct scan_causes {
    bool checks_all; /* every waiting job's eligibility */
    bool sweeps, has_new_rights;
};

/* See scan.c. */
struct scan {
    GHashTable *watched; /* id to fingerprint_run; or to 0, for a close look every time */
    GHashTable *timed; /* id to when to look */
    GArray *ids; /* that the scan under way has yet to visit, the first last */
    uint32_t newest_id;
    struct scan_causes causes;
    bool is_open, is_owed;
    uint64_t began_in; /* a collection */
    time_t began_at;
    guint seen; /* notes */
    int64_t cost, rests_until; /* in microseconds */
};

/* See requeues.c. */
struct requeues {
    GArray *recent;
    struct json_object *saved; /* by the last slurmctld, until the first collection; may be null */
    bool is_unsaved, may_save;
};

/* See purge.c. */
struct purge {
    _Atomic bool cannot_save;
    bool has_room;
    /* These change with the configuration locked for writing. */
    bool is_put_off;
    uint32_t age; /* slurm.conf's MinJobAge */
};

/* One look at the job records. */
struct collection {
    struct adapter *adapter;
    struct changes *changes;
    GArray *ids; /* to visit, beside the scan's */
    GArray *choices; /* scratch */
    GArray *settling_licences;
    uint64_t cluster;
    struct scan_causes causes; /* for the record in hand */
    bool is_whole; /* it looks at every record */
    bool splits_arrays, stages_in, has_seen_a_start;
    bool has_described; /* the job in hand, which for an odd one takes long */
};

struct adapter {
    struct host host;
    struct service *service;
    int is_reconfigured, wants_scan; /* atomic */

    /* takeover.c */
    bool uses_host_priorities;
    bool has_priority_weights;
    bool has_set_weights_aside;
    bool is_federated;
    unsigned privacy; /* enum privacy; slurm_conf's can be read only with its lock */
    struct priority_weights weights;

    /* cluster.c */
    struct cluster *cluster;
    uint64_t clusters; /* how many have been described */
    uint64_t cluster_fingerprint, reservation_fingerprint;
    int *slurm_indexes, *own_indexes; /* of nodes; Slurm's table can have holes */
    int *shifts; /* by resource: it is planned in units of 2 to this power */
    struct status_note *statuses; /* by node */
    uint64_t tables_fingerprint;
    time_t nodes_read_at;
    int64_t nodes_due; /* when every node's record is read again, on the monotonic clock */
    bool owes_nodes;
    GPtrArray *fabrics; /* the nodes of each tree of switches; null unless there are several */
    uint64_t readings; /* of slurm.conf and the files beside it */
    GHashTable *filters; /* a description to the nodes that meet it */

    /* jobs.c and scan.c */
    GHashTable *notes; /* by key */
    uint64_t collections;
    uint32_t publications;
    uint64_t epoch; /* while it stays the same, so does a job's eligibility */
    uint64_t partition_fingerprint, settling_fingerprint, rights_fingerprint;
    int questions; /* put to Slurm in this cycle */
    bool must_split_arrays;
    GArray *unnamed; /* submissions whose user and group are still to be looked up */
    GHashTable *user_names, *group_names;
    time_t next_sweep, next_due;
    struct scan scan;

    int64_t locked_since; /* locks.c */

    /* recovery.c */
    int64_t recovers_until, steps_linger_until; /* on the monotonic clock; or 0 */
    int64_t clock_lead; /* of the wall clock over that one, when last seen */
    bool has_left_mark;
    struct requeues requeues;
    struct purge purge;

    /* What has_news compares with. */
    uint64_t pulse;
    time_t collected_at;
    int64_t look_again_at, rests_until; /* on the monotonic clock */
};

/* An array's tasks keep their keys when they get records of their own. */
static inline uint64_t key_of_task(uint32_t job_id, uint32_t task)
{
    return (uint64_t)job_id << 32 | (task == NO_VAL ? 0 : task + 1);
}

static inline uint64_t key_of_array(uint32_t job_id)
{
    return (uint64_t)job_id << 32 | UINT32_MAX;
}

static inline bool stands_for_tasks(const job_record_t *job)
{
    return job->array_recs && job->array_recs->task_id_bitmap && job->array_task_id == NO_VAL;
}

static inline uint64_t key_of(const job_record_t *job)
{
    if (stands_for_tasks(job))
        return key_of_array(job->array_job_id);
    return job->array_task_id == NO_VAL ? key_of_task(job->job_id, NO_VAL)
                                        : key_of_task(job->array_job_id, job->array_task_id);
}

/* The record that has the job, which for a task may be its array's; or null. */
static inline job_record_t *find_by_key(uint64_t key)
{
    return (uint32_t)key ? find_job_array_rec(key >> 32, (uint32_t)key - 1)
                         : find_job_record(key >> 32);
}

static inline bool leads_waiting_components(const job_record_t *job)
{
    return job->het_job_list && IS_JOB_PENDING(job);
}

/* A job that gang scheduling has suspended keeps its processors, and its priority. */
static inline bool job_is_active(const job_record_t *job)
{
    return IS_JOB_RUNNING(job) || (IS_JOB_SUSPENDED(job) && job->priority);
}

/* Slurm has several ways to say that a number was not given. */
static inline uint32_t or_else16(uint16_t value, uint32_t otherwise)
{
    return value && value < NO_VAL16 ? value : otherwise;
}

static inline int or_else(uint32_t value, int otherwise)
{
    return value && value < NO_VAL ? (int)MIN(value, UNLIMITED_COUNT) : otherwise;
}

static inline uint64_t divided_up(uint64_t amount, uint64_t among)
{
    return amount / among + (amount % among != 0);
}

static inline void add_amount(amount_t *amount, uint64_t more)
{
    *amount = (amount_t)MIN(*amount + MIN(more, AMOUNT_MAX + 1), AMOUNT_MAX + 1);
}

static inline bool tracks_memory(void)
{
    return slurm_conf.select_type_param & SELECT_MEMORY;
}

/* Mixes every element of an array, each by `how`. */
#define MIX_ALL(hash, how, array) \
    for (size_t mixed = 0; mixed < G_N_ELEMENTS(array); mixed++) \
    (hash) = how(hash, (array)[mixed])

#define SCHEDULING_LOCKS \
    ((slurmctld_lock_t){.conf = READ_LOCK, \
                        .job = WRITE_LOCK, \
                        .node = WRITE_LOCK, \
                        .part = READ_LOCK, \
                        .fed = READ_LOCK})

/* adapter.c */
/* It waits for nothing, so it can be called with all of slurmctld's locks held. */
struct adapter *adapter_start(bool only_watches);
void adapter_stop(struct adapter *adapter);

/* recovery.c */
/* With the configuration lock: is this the controller in charge, with its state read? */
bool slurm_has_state(void);
/* These are called with no lock. The first comes before each collection, and may put it off. */
bool recovery_proceed(struct adapter *adapter);
bool recovery_is_ending(const struct adapter *adapter);
/* While a node may still report a job's old run, Slurm's order to abort that can hit the new one.
 */
time_t recovery_delay_of_a_rerun(const struct adapter *adapter);
void recovery_note_shutdown(const struct adapter *adapter);
/* With the node lock. */
bool recovery_awaits_node(const struct adapter *adapter, const node_record_t *node);

/* requeues.c. These take no lock. */
void requeues_init(struct requeues *requeues);
void requeues_clear(struct requeues *requeues);
void requeues_read(struct adapter *adapter);
void requeues_save(struct adapter *adapter);
/* These need the scheduling locks. */
void requeues_make_again(struct adapter *adapter);
void requeues_note(struct adapter *adapter, const job_record_t *job);

/* purge.c */
/* With the configuration locked for writing. */
uint32_t purge_configured_age(const struct adapter *adapter);
void purge_apply(struct adapter *adapter);
void purge_count_room(struct adapter *adapter); /* with the scheduling locks */
/* These are called with no lock. */
void purge_hear_saving(void *adapter, bool fails);
bool purge_must_change(const struct adapter *adapter);
void purge_follow(struct adapter *adapter);

/* takeover.c */
/* With the configuration locked for writing, or before any other thread runs. */
void takeover_stop_other_schedulers(void);
void takeover_log_limits(struct adapter *adapter); /* with the scheduling locks */
/* These take their own locks. */
struct host_settings *takeover_read_settings(struct adapter *adapter);
void takeover_choose_priorities(struct adapter *adapter, bool uses_host_priorities);
void takeover_hand_back(struct adapter *adapter);

/* All that follows is called with the scheduling locks, unless it says otherwise. */

/* cluster.c */
void cluster_collect(struct adapter *adapter, struct changes *changes);
void cluster_collect_statuses(struct adapter *adapter, bool reads_all, struct changes *changes);
/* Quick. While it stays the same, every node and partition that was described is still there. */
uint64_t cluster_tables_fingerprint(void);
/* Takes what depends on the nodes' numbers back out of the changes, and forgets the cluster. */
void cluster_retract(struct adapter *adapter, struct changes *changes);
void cluster_forget(struct adapter *adapter);
struct nodeset *nodes_of_bitmap(const struct adapter *adapter, bitstr_t *bitmap);
bitstr_t *bitmap_of_nodes(const struct adapter *adapter, const struct nodeset *nodes);
/* "gpu", or with a type "gpu:a100". The caller frees it. */
char *generic_name(const char *name, const char *type);
/* A count of a generic resource, in the units in which it is planned. */
amount_t scaled_amount(const struct adapter *adapter, int resource, uint64_t count);

/* licences.c */
GArray *licences_of_cluster(void);
/* Of a list such as a|b, the position of the one that Slurm would give; -1 for a plain list. */
int licence_to_choose(list_t *list);
GArray *licences_of_list(list_t *list);
uint64_t mix_licences(uint64_t hash, const GArray *licences);

/* reservations.c */
void host_reservations_collect(struct adapter *adapter, struct changes *changes);

/* topology.c */
void topology_describe(struct adapter *adapter);

/* One way in which a job could run. */
struct choice {
    part_record_t *partition;
    const char *reservation;
    uint32_t priority;
    bool prefers; /* it is the one for --prefer */
    bool start_only;
    bool is_optional; /* another choice has the same partition, and asks for less */
};

/* request.c */
/* A request is begun, then each of its parts is described, then it is finished. */
void request_begin(const struct adapter *adapter, job_record_t *job, const struct choice *choice,
                   int n_parts, struct request *request);
/* Returns the part's islands, or null. */
GPtrArray *part_describe(struct adapter *adapter, job_record_t *job, const struct choice *choice,
                         struct part *part);
void request_finish(const job_record_t *job, struct request *request);
/* How many other jobs OverSubscribe lets onto a job's processors. */
int extra_jobs_in(const part_record_t *partition);

/* constraints.c */
void use_features(job_record_t *job, bool prefers);
/* Returns the part's islands, or null. */
GPtrArray *constraints_describe(struct adapter *adapter, job_record_t *job, bool prefers,
                                struct part *part);
/* Slurm's allocator has room for this many, and does not check. */
#define MAX_BRACKETED_TERMS 64
/* Each way to run, one term in one partition, takes memory for a set of nodes. */
#define MAX_WAYS 1024
/* In its constraint or its preference, whichever has more. */
int constraints_count_bracketed(const job_record_t *job);
/* The terms count once for each choice, or for each component of a heterogeneous job. */
bool constraints_have_too_many_ways(const job_record_t *job, int n_choices);
/* When it stops waiting for --switches; or 0. */
time_t constraints_relax_at(const job_record_t *job);

/* devices.c. `nodes` are the partition's. */
void devices_describe(const struct adapter *adapter, const job_record_t *job,
                      const struct nodeset *nodes, struct part *part);

/* rights.c */
bool slurm_preempts(void);
uint64_t rights_fingerprint(void);
struct host_rights *rights_of(job_record_t *job, part_record_t *partition);

/* allocation.c */
bitstr_t *nodes_given_to(const job_record_t *job); /* may be null */
struct booking *allocation_of(const struct adapter *adapter, const job_record_t *job);

/* submission.c */
struct submission *submission_describe(struct adapter *adapter, job_record_t *job,
                                       const GArray *choices, const struct lesson *lesson);
void submissions_name_owners(struct adapter *adapter); /* with no lock */
/* With no slurmdbd, a job's QOS is a word "qos:NAME" in its AdminComment, which users cannot write.
 * An empty name takes the word away. The caller frees the new comment with xfree. */
char *comment_with_qos(const char *comment, const char *qos);

/* eligibility.c. These change the record, as Slurm's own checks do, unless Lanai only watches. */
/* Fills in the ways in which the job could run. Returns whether Slurm lets it start in any. */
bool eligibility_check(const struct adapter *adapter, job_record_t *job, GArray *choices);
bool eligibility_in_general(job_record_t *job);
/* Gives the job the first of its QOS with which it may start, and returns its position; or -1. */
int eligibility_in_partition(job_record_t *job, const struct lesson *lesson);
bool eligibility_is_volatile(const job_record_t *job);
/* Slurm's own reason. The caller frees it. */
char *eligibility_reason(const job_record_t *job);

/* het.c */
void het_allow_submission(void); /* before slurmctld takes requests */
/* Fills in one choice for each component. Returns one that may not start, or null. */
job_record_t *het_check(const struct adapter *adapter, job_record_t *leader, GArray *choices);
/* Puts a component that has nodes, but was never launched, back in the queue. */
void het_take_back(job_record_t *component);

/* lessons.c. Any of these lessons may be null. */
void lesson_note_refusal(struct job_note *note, const job_record_t *job, int code);
/* With no lock. Returns whether there is now a question for Slurm. */
bool lesson_note_status(struct job_note *note, const struct job_status *status);
/* Returns a fingerprint of what lesson_apply would do. */
uint64_t lesson_refresh(struct adapter *adapter, job_record_t *job, struct lesson *lesson,
                        bool sweeps);
void lesson_apply(const struct lesson *lesson, const struct cluster *cluster,
                  struct request *request);
void lesson_free(struct lesson *lesson);

/* fingerprints.c */
uint64_t fingerprint_needs(const struct adapter *adapter, const job_record_t *job);
uint64_t fingerprint_request(const struct adapter *adapter, const job_record_t *job);
uint64_t fingerprint_job(const struct adapter *adapter, const job_record_t *job);
/* Quick, and never 0: what can change by itself while a job runs. */
uint64_t fingerprint_run(const job_record_t *job);
/* Does the record still ask for what the engine was told? */
bool job_is_as_noted(const struct adapter *adapter, const job_record_t *job);

/* scan.c. Only scan_jobs and scan_watch need the locks. */
void scan_init(struct scan *scan);
void scan_clear(struct scan *scan);
bool scan_is_due(const struct adapter *adapter);
/* It may give the locks up now and then. */
void scan_jobs(struct adapter *adapter, struct changes *changes);
void scan_finish(struct adapter *adapter, struct changes *changes);
/* The next collection looks at the record closely. */
void scan_watch(struct adapter *adapter, const job_record_t *job);

/* jobs.c */
void job_collect(struct collection *collection, job_record_t *job, struct job_note *note);
void jobs_announce_settling_licences(const struct collection *collection);
/* With no lock: drops the jobs that the last scan did not meet. */
void jobs_forget_unseen(struct adapter *adapter, struct changes *changes);
struct job_note *note_for(struct adapter *adapter, uint64_t key);
void job_note_free(void *note);
bool job_is_launching(const job_record_t *job);

/* The host's calls, which take their own locks. */
void commit(void *adapter, const struct decisions *decisions, struct changes *changes);
void publish(void *adapter, const struct snapshot *snapshot);
void count_cycle(void *adapter, const struct cycle_figures *figures);
bool intervene(void *adapter, const struct intervention *intervention, GError **error);

/* locks.c: the scheduling locks, on the scheduling thread. */
enum { SHORTEST_PAUSE = 300 }; /* in microseconds; the locks favour whoever asks again first */
void locks_pause(struct adapter *adapter, int microseconds);
void locks_take(struct adapter *adapter);
void locks_release(struct adapter *adapter);
bool locks_are_due(const struct adapter *adapter);
/* Gives them up for a moment, if they are due. */
void locks_yield(struct adapter *adapter);

/* publish.c; with the job lock. */
bool job_reason_is_ours(const job_record_t *job);
/* Takes the reason and the place in the plan out of a record. */
void publish_undo(job_record_t *job);

/* cores.c */
/* If they are, the note gets a core_wait. */
bool cores_are_taken(struct adapter *adapter, const job_record_t *job, struct job_note *note);
/* For a note that has one. Returns whether it has changed or gone. */
bool core_wait_refresh(struct collection *collection, const job_record_t *job,
                       struct job_note *note);
void core_wait_free(struct core_wait *wait);

/* evict.c */
/* Sees a victim back into the queue. */
void follow_eviction(struct adapter *adapter, job_record_t *job, struct job_note *note);
/* Takes it out of the nodes offered. If the plan has it, the job must wait, and this is false. */
bool keep_off_old_host(struct adapter *adapter, job_record_t *job, const struct booking *booking,
                       struct nodeset *offered);
/* For a job whose count of restarts has changed. */
void follow_requeue(struct adapter *adapter, job_record_t *job, struct job_note *note);
/* Its node has ended the run that Slurm shows. */
void requeue_again(struct adapter *adapter, job_record_t *job, bool holds);
/* The record of a job that Lanai has suspended says so. */
bool suspension_is_ours(const job_record_t *job);
void suspension_forget_if_over(job_record_t *job);
void carry_out(struct adapter *adapter, const struct order *order);

#endif
