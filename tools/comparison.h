/* SPDX-License-Identifier: GPL-2.0-or-later */

/* Several schedules of one log, side by side: as a document, and that as tables. */
#ifndef LANAI_TOOLS_COMPARISON_H
#define LANAI_TOOLS_COMPARISON_H

#include "service/json.h"
#include "simulator/scorecard.h"

struct schedule {
    const char *policy; /* its file; null for what the log says really happened */
    const struct scorecard *card;
    int64_t skipped;
};

/* The first is a policy's. */
json_object *comparison_create(const struct schedule *schedules, int count, int64_t procs);
/* Unless `all`, it shows only the users and classes that did the most work. */
void comparison_print(json_object *comparison, bool all);

#endif
