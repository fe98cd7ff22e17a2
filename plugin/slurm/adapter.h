/* SPDX-License-Identifier: GPL-2.0-or-later */

/* Slurm as a host: what the adapter remembers between cycles. */
#ifndef LANAI_PLUGIN_SLURM_ADAPTER_H
#define LANAI_PLUGIN_SLURM_ADAPTER_H

#include "plugin/slurm/compat.h"
#include "service/host.h"

/* What was last told to the engine of one Slurm job, or of an array's tasks that have no record
 * yet. */
struct job_note {
    uint64_t key;
    uint64_t seen_in; /* the collection that last met it */
    uint64_t fingerprint; /* of the record's fields */
    uint64_t request_fingerprint; /* of those of them that say what it asks for */
    uint64_t verdict; /* of the submission that was made from them */
    char *host_reason;
    struct submission *submission;
    bool must_recheck; /* it waits for something that its own fields do not show */
    bool is_launching; /* it has nodes, but has not begun to run */
    bool was_evicted; /* it is being requeued */
    time_t warned_until; /* of a requeue to come */
    GByteArray *tasks; /* of an array: what was said of each */
    /* Its place in the plan, as last shown. */
    uint64_t published_in;
    struct booking *shown_booking;
    char *shown_nodes;
};

struct priority_weights {
    uint32_t factors[6];
    char *tres;
};

struct unnamed {
    struct submission *submission;
    gid_t gid;
};

struct adapter {
    struct host host;
    int is_reconfigured; /* atomic */

    /* takeover.c */
    bool uses_host_priorities;
    bool has_priority_weights;
    bool has_set_weights_aside;
    struct priority_weights weights;

    /* cluster.c */
    struct cluster *cluster;
    uint64_t cluster_fingerprint, reservation_fingerprint;
    int *slurm_indexes, *own_indexes; /* of nodes; Slurm's table can have holes */
    int *shifts; /* by resource: it is planned in units of 2 to this power */
    struct node_status *statuses;
    GHashTable *filters; /* a description to the nodes that meet it */

    /* jobs.c */
    GHashTable *notes; /* by key */
    uint64_t collections, publications;
    uint64_t epoch; /* while it stays the same, so does a job's eligibility */
    uint64_t partition_fingerprint, settling_fingerprint;
    bool must_split_arrays;
    GArray *unnamed; /* submissions whose user and group are still to be looked up */
    GHashTable *user_names, *group_names;
    time_t next_sweep, next_due;

    /* What has_news compares with. */
    uint64_t pulse;
    time_t collected_at;
    int64_t look_again_at; /* on the monotonic clock */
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

/* The record that has the job, which for a task may be its array's; or NULL. */
static inline job_record_t *find_by_key(uint64_t key)
{
    return (uint32_t)key ? find_job_array_rec(key >> 32, (uint32_t)key - 1)
                         : find_job_record(key >> 32);
}

static inline uint64_t mix(uint64_t hash, uint64_t value)
{
    return (hash ^ hash >> 32 ^ value) * 0x9e3779b97f4a7c15 + 1;
}

static inline uint64_t mix_text(uint64_t hash, const char *text)
{
    for (; text && *text; text++)
        hash = mix(hash, (unsigned char)*text);
    return mix(hash, 0);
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

/* takeover.c */
/* With the configuration locked for writing, or before any other thread runs. */
void takeover_stop_other_schedulers(void);
/* These take their own locks. */
struct host_settings *takeover_read_settings(struct adapter *adapter);
void takeover_choose_priorities(struct adapter *adapter, bool uses_host_priorities);
void takeover_hand_back(struct adapter *adapter);

/* cluster.c; with the scheduling locks. */
void cluster_collect(struct adapter *adapter, struct changes *changes);
void cluster_forget(struct adapter *adapter);
struct nodeset *nodes_of_bitmap(const struct adapter *adapter, bitstr_t *bitmap);
GArray *licences_of_list(list_t *list);
/* "gpu", or with a type "gpu:a100". The caller frees it. */
char *generic_name(const char *name, const char *type);
/* A count of a generic resource, in the units in which it is planned. */
amount_t scaled_amount(const struct adapter *adapter, int resource, uint64_t count);

/* request.c; with the scheduling locks. */
struct choice {
    part_record_t *partition;
    const char *reservation;
    uint32_t priority;
    bool prefers; /* it is the one for --prefer */
    bool start_only;
};

void use_features(job_record_t *job, bool prefers);
void request_describe(struct adapter *adapter, job_record_t *job, const struct choice *choice,
                      struct request *request);
struct booking *allocation_of(const struct adapter *adapter, const job_record_t *job);

/* eligibility.c; with the scheduling locks. These change the record, as Slurm's own checks do. */
/* Fills in the ways in which the job could run. Returns whether Slurm lets it start in any. */
bool eligibility_check(job_record_t *job, GArray *choices);
bool eligibility_in_general(job_record_t *job);
bool eligibility_in_partition(job_record_t *job);
bool eligibility_is_volatile(const job_record_t *job);
/* Slurm's own reason. The caller frees it. */
char *eligibility_reason(const job_record_t *job);

/* jobs.c */
void jobs_collect(struct adapter *adapter, struct changes *changes); /* with the scheduling locks */
void jobs_name_owners(struct adapter *adapter); /* with none */
struct job_note *note_for(struct adapter *adapter, uint64_t key);
/* Does the record still ask for what the engine was told? */
bool job_is_as_noted(const struct adapter *adapter, const job_record_t *job);
void job_note_free(void *note);
bool job_is_launching(const job_record_t *job);

/* The host's calls. */
void commit(void *adapter, const struct decisions *decisions, struct changes *changes);
void publish(void *adapter, const struct snapshot *snapshot);
void count_cycle(void *adapter, const struct cycle_figures *figures);

/* commit.c: gives the scheduling locks up for a moment, if they have been held for long. */
void yield_locks(int64_t *held_since);

/* publish.c; with the job lock. */
bool job_reason_is_ours(const job_record_t *job);
/* Takes the reason and the place in the plan out of a record. */
void publish_undo(job_record_t *job);

/* evict.c */
/* Sees a victim back into the queue. */
void follow_eviction(struct adapter *adapter, job_record_t *job, struct job_note *note);
void carry_out(struct adapter *adapter, const struct order *order);

#endif
