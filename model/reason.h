/* SPDX-License-Identifier: GPL-2.0-or-later */

/* Why a job waits: data, and the one place that puts it into words. */
#ifndef LANAI_MODEL_REASON_H
#define LANAI_MODEL_REASON_H

#include "model/policy.h"

enum reason_code {
    REASON_NONE,
    /* An idle job: it waits only for its turn. */
    REASON_RESOURCES, /* `have` processors are free where it needs `need` */
    REASON_PRIORITY, /* it would fit, but a job ahead comes first; it has `need` licences */
    REASON_LICENCE, /* `have` of `name` are free where it needs `need` */
    REASON_RESERVED, /* reservation `name` is in its way */
    REASON_NODE_RULE, /* load, or a limit on sharing nodes */
    REASON_PUT_OFF, /* the searches for jobs ahead have used up the budget */
    REASON_EVICTING, /* `need` jobs are being evicted for it */
    REASON_ONLY_TRYING, /* it would start, but Lanai only watches */
    /* A blocked job. */
    REASON_NODES_DOWN,
    REASON_HOST, /* `name` is the host's own reason */
    REASON_HOLD, /* `name` is the kind */
    REASON_DEFERRED, /* until `have`, because of `name` */
    REASON_REFUSED, /* likewise, for a short while */
    REASON_LICENCE_UNKNOWN, /* `name` says why */
    REASON_PAUSED, /* by the user `name` */
    REASON_NO_POLICY, /* `name` says why */
    REASON_LIMIT, /* `setting` of credential `scope` `name`: `have` in use, `need` more, `limit` */
    REASON_IDLE_LIMIT,
    REASON_JOB_LIMIT,
    REASON_FAIRSHARE_CAP,
    REASON_QUOTA, /* group `name` has `have` of its `limit`, and it needs `need` */
    REASON_MAY_NOT_BORROW, /* likewise, counting the jobs that cannot be evicted */
    REASON_NEGATIVE_PRIORITY,
    REASON_QOS_DENIED, /* `name` is the QOS */
    REASON_NOT_A_MEMBER, /* of credential `scope` `name` */
    REASON_NO_PARTITION,
    REASON_NO_RESERVATION, /* `name` is the one that it asked for, or null */
    REASON_TOO_LONG, /* class `name` takes no more than `limit` seconds */
    REASON_TOO_BIG,
    N_REASONS,
};

/* What keeps a job from evicting others that it has some right to evict. */
enum obstacle {
    OBSTACLE_NONE,
    OBSTACLE_TOO_SOON,
    OBSTACLE_EXEMPT,
    OBSTACLE_PROTECTED,
    OBSTACLE_RANK,
    OBSTACLE_IMMUNE,
    OBSTACLE_MODE,
    OBSTACLE_SPENT,
    OBSTACLE_RATE,
    OBSTACLE_ONLY_LOGGED,
};

#define PRIVATE_NAME "(private)"

/* The strings and the setting are borrowed from the job, the policy or the site. */
struct reason {
    enum reason_code code : 8;
    enum scope scope : 8;
    bool behind; /* a job of higher priority waits for some of the same nodes */
    bool soft; /* it is the soft limit that is in the way */
    bool is_private; /* what others use is left unsaid */
    enum obstacle obstacle : 8;
    const char *name;
    const struct setting *setting;
    double have, need, limit;
    const struct setting *obstacle_line; /* may be null */
};

static inline bool reason_blocks(const struct reason *reason)
{
    return reason->code >= REASON_NODES_DOWN;
}

/* Its name belongs to the engine, and lasts only until the next change. */
static inline bool reason_is_fleeting(const struct reason *reason)
{
    return reason->code >= REASON_DEFERRED && reason->code <= REASON_NO_POLICY;
}

/* Do its figures count nothing but the jobs of the job's own user? */
bool reason_is_users_own(const struct reason *reason);
/* One word, such as "Limit". */
const char *reason_word(enum reason_code code);
/* One sentence without a full stop. The caller frees it. */
char *reason_sentence(const struct reason *reason, seconds_t now);

#endif
