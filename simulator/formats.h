/* SPDX-License-Identifier: GPL-2.0-or-later */

/* The formats of job log. Each turns one line into one job. */
#ifndef LANAI_SIMULATOR_FORMATS_H
#define LANAI_SIMULATOR_FORMATS_H

#include "simulator/workload.h"

/* Generic resources and licences, of one job. */
#define MAX_NAMED_RESOURCES 1000

struct log_state {
    struct workload_facts facts;
    bool has_time_zero;
    bool is_past_header; /* SWF; it stays so when the log is read again */
    GHashTable *names; /* SWF: "user 1" to a name */
    int *columns; /* sacct: where each known one is, or -1 */
    int n_columns;
    GString *scratch;
};

/* What a format returns for a line that is no record at all. */
extern const char not_a_record[];

struct format {
    /* Looks at a line near the top. If it sets `error`, the log is this format, but unusable. */
    bool (*recognises)(struct log_state *state, const char *line, GError **error);
    /* May change the line. Returns null, not_a_record, or why the record is skipped. */
    const char *(*read)(struct log_state *state, char *line, struct logged_job *job);
};

extern const struct format swf_format, sacct_format, torque_format;

#endif
