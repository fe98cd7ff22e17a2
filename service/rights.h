/* SPDX-License-Identifier: GPL-2.0-or-later */

/* Who may do what to others' jobs, and to the scheduler. */
#ifndef LANAI_SERVICE_RIGHTS_H
#define LANAI_SERVICE_RIGHTS_H

#include <sys/types.h>

#include "model/policy.h"

enum right {
    RIGHT_SEE = 1 << 0, /* past the host's PrivateData */
    RIGHT_HOLD = 1 << 1,
    RIGHT_CANCEL = 1 << 2,
    RIGHT_PRIORITY = 1 << 3,
    RIGHT_QOS = 1 << 4,
    RIGHT_RUN = 1 << 5,
    RIGHT_CONTROL = 1 << 6, /* requeue, suspend, resume, signal, change a time limit */
    RIGHT_RESERVE = 1 << 7,
    RIGHT_CONFIGURE = 1 << 8,
    ALL_RIGHTS = (1 << 9) - 1,
};

/* It can be slow, where the policy names groups. */
unsigned rights_of_user(const struct policy *policy, uid_t uid, const char *user);
/* A line for each level that has anybody in it. The caller frees them. */
char **rights_describe(const struct policy *policy);
/* As "cancel jobs". */
const char *right_phrase(enum right right);

#endif
