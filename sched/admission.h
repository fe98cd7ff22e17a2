/* SPDX-License-Identifier: GPL-2.0-or-later */

/* Which waiting jobs may compete, and why each of them waits. */
#ifndef LANAI_SCHED_ADMISSION_H
#define LANAI_SCHED_ADMISSION_H

#include "sched/board.h"
#include "sched/priority.h"

struct admission {
    const struct situation *situation;
    const struct formula *formula;
    struct board *board; /* begun, with nothing booked yet */
    struct usage *usage; /* counted */
    uint64_t serial; /* of the pass */
    bool explains; /* also give eligible jobs a reason */
    bool is_rehearsal; /* the usage is left as it is */
    /* Turns with no higher a serial keep their reason while they are eligible. */
    uint64_t explained_serial;
    bool trusts_explained; /* and nothing can have changed their standing */
};

/* Can a job be blocked by more than what turn_init sees, while all nodes are up? */
bool admission_is_needed(const struct site *site, const struct formula *formula);
/* Sets the standing of every turn, and the reason of every contender. */
void admission_judge(const struct admission *admission);

#endif
