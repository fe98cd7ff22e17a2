/* SPDX-License-Identifier: GPL-2.0-or-later */

/* A job as its host describes it. Immutable once built: a change arrives as a new job. */
#ifndef LANAI_MODEL_JOB_H
#define LANAI_MODEL_JOB_H

#include "model/booking.h"
#include "model/keys.h"

enum { UNLIMITED_COUNT = INT32_MAX / 2, MAX_HOST_FACTORS = 9 };

/* At least `count` of a part's nodes are among these. */
struct quorum {
    struct nodeset *nodes;
    int count;
    bool is_apart; /* a node that counts here counts for no other quorum */
};

/* Tasks of one size, spread over a range of node counts. */
struct part {
    int tasks;
    int min_nodes, max_nodes;
    int max_tasks_per_node;
    bool grows; /* takes more nodes, up to max_nodes, where they are free at its start */
    bool whole_nodes, all_memory;
    bool needs_empty_nodes; /* to start, though it takes only its share of them */
    bool contiguous;
    int max_leaves; /* the leaf switches that it may span; 0: any number */
    amount_t min_procs_per_node;
    amount_t memory_per_proc; /* follows the processors that it is really given */
    struct quorum *quorums; /* up to one with no count; may be null */
    amount_t *per_task, *per_node; /* by resource */
    struct nodeset *filter; /* null: any node of the class */
    struct nodeset *required; /* null: none */
    char *features; /* "a&b|c", where the host has not already put them in the filter */
};

/* On what terms a job shares its nodes. */
struct sharing {
    uint32_t company; /* only with jobs of the same; 0 is the usual one */
    uint16_t extra_jobs; /* how many others may have the same processors */
    uint16_t shuns_other_users;
};

/* The host's own preemption, as it bears on a job. */
struct host_rights {
    uint32_t caste; /* its QOS, or its partition's tier */
    GArray *prey; /* uint32_t: the castes that it may evict */
    bool needs_higher_priority; /* as it always does within its own caste */
    /* As a victim. */
    enum eviction_mode mode;
    uint32_t rank; /* the lowest go first */
    seconds_t grace, min_run;
    seconds_t notice; /* with this much, it gives way in a reservation that lends; NEVER: none */
};

/* One way to run a job. A job sent to several classes has a request for each. */
struct request {
    char *class_name;
    char *reservation; /* the job runs only inside this one */
    int n_parts;
    int tier; /* the host's rank above priority; higher goes first */
    bool start_only; /* a preference: worth a start, but not a reservation */
    bool is_preferred; /* it is for the features that the job prefers, not those that it needs */
    bool has_features;
    seconds_t time_limit; /* 0: none */
    seconds_t least_time; /* it takes a limit as short as this to start sooner; 0: it does not */
    seconds_t longest_limit; /* its class's, where the host has not seen to that; 0: none */
    seconds_t deadline; /* it must end by then; 0: none */
    double host_priority;
    struct sharing sharing;
    struct host_rights *rights; /* null where the host preempts nothing */
    GPtrArray *islands; /* sets of nodes, in one of which it must lie; may be null */
    struct part *parts;
    /* Totals, for priority and limits. `nodes` is 0 where no count was asked for. */
    int64_t procs, nodes, memory, swap, disk;
};

enum qos_origin {
    QOS_ASKED, /* the user's word, unchecked */
    QOS_GRANTED, /* the host's accounting allows it */
    QOS_HOST_DEFAULT, /* the user asked for none */
};

/* What was submitted. The tasks of an array share one. */
struct submission {
    char *name;
    char *user, *group, *account, *qos; /* account and qos may be null */
    char *host, *wckey, *comment; /* `host` is where it was submitted; any may be null */
    char *constraint; /* its features as they were written, only for showing; may be null */
    char **parent_accounts; /* may be null */
    enum qos_origin qos_origin;
    uint32_t uid;
    seconds_t time;
    int64_t nice;
    seconds_t overtime; /* how long the host lets it run past its limit */
    double efficiency; /* CPU time used for each second allocated; 1 if unknown */
    float host_factors[MAX_HOST_FACTORS]; /* named by host_factor_names */
    bool cannot_requeue, cannot_suspend;
    bool fixed_priority; /* an operator set host_priority */
    bool recurs; /* it comes back on a timetable, each time as a new job */
    GArray *licences; /* struct licence; may be null */
    /* Of a waiting job whose parts start as jobs of their own: a submission for each part. */
    GPtrArray *components;
    gatomicrefcount references;
    int n_requests : 31;
    bool is_packed : 1;
    struct request requests[];
};

extern const char *const host_factor_names[MAX_HOST_FACTORS];

enum job_state { JOB_IS_WAITING, JOB_IS_RUNNING, JOB_IS_SUSPENDED, JOB_IS_OVER };

#define JOB_COMPLETED "Completed"

struct job {
    uint64_t key; /* unique; among equals, the lower goes first */
    struct submission *submission;
    char *host_reason; /* why the host itself keeps it waiting, or null */
    const char *ending; /* of one that is over: a constant, such as JOB_COMPLETED; or null */
    seconds_t not_before; /* of a suspended job: until then, other jobs have its very cores */
    seconds_t suspended_at; /* its allocation ends as it would have without that */
    struct booking *allocation; /* once started; for a job that is over, `end` is its real end */
    gatomicrefcount references;
    enum job_state state;
    bool host_held;
    bool is_ours_to_resume; /* the host's own record says that Lanai suspended it */
    bool has_free_cores; /* some of those are free meanwhile, and a new job could be given them */
    bool outran_suspension; /* it is over, having run to its end while the host had it suspended */
    char id[]; /* as users know it */
};

/* Of a suspended job. */
static inline seconds_t job_time_left(const struct job *job)
{
    return CLAMP(job->allocation->end - job->suspended_at, 1, YEAR);
}

struct submission *submission_create(int n_requests);
/* Without the host's rights of preemption, or any components. */
struct submission *submission_copy(const struct submission *submission, int n_resources);
/* Consumes one that nothing else refers to, and returns it as a single block, in half the memory.
 * The block does not own `user` and `group`, which are set afterwards, and nothing else in it may
 * be replaced. */
struct submission *submission_pack(struct submission *loose, int n_resources);
struct submission *submission_ref(const struct submission *submission);
void submission_unref(struct submission *submission);
typedef struct submission submission_t;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(submission_t, submission_unref)

/* Gives the request parts of one task each, on any number of nodes, that need nothing yet. */
void request_init(struct request *request, const char *class_name, int n_parts, int n_resources);
/* Fills in `procs` and `memory` from the parts. */
void request_add_up(struct request *request);
/* Can it run only with a rule on sharing that most jobs do not have? */
bool submission_shares_oddly(const struct submission *submission);
/* `copy` is as request_init left it. */
void part_copy(struct part *copy, const struct part *part, int n_resources);
/* Frees what a part refers to. */
void part_clear(struct part *part);
/* The least of a resource that the request takes. */
int64_t request_total(const struct request *request, int resource);

/* The value of a word "TAG:value" or "TAG=value" in a job's comment, or null. The caller frees it.
 */
char *comment_value(const char *comment, const char *tag);

/* Is this the job's id, or its array's? 12_3 and 12[3].head are the same. */
bool id_names_job(const char *id, const char *job_id);
/* Is any of these? null stands for every job. */
bool ids_name_job(char *const *ids, const char *job_id);

/* For sorting a GPtrArray of jobs. */
int job_compare_keys(const void *first, const void *second);
/* For a table whose keys point to job keys. GLib's own hash ignores their upper half. */
guint job_key_hash(const void *key);

struct job *job_create(uint64_t key, const char *id, const struct submission *submission);
struct job *job_ref(const struct job *job);
void job_unref(struct job *job);
typedef struct job lanai_job_t;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(lanai_job_t, job_unref)

#endif
