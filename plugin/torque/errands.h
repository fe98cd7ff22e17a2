/* SPDX-License-Identifier: GPL-2.0-or-later */

/* Calls that nothing waits for, on a thread and a link of their own: to suspend a job can take the
 * server seconds, and a deep queue has thousands of comments. */
#ifndef LANAI_PLUGIN_TORQUE_ERRANDS_H
#define LANAI_PLUGIN_TORQUE_ERRANDS_H

#include "plugin/torque/link.h"
#include "service/host.h"

struct errands;

/* The host is only for its log. */
struct errands *errands_start(const struct host *host, const char *server);
/* Those not yet begun are dropped. */
void errands_stop(struct errands *errands);

/* Unless the same call is still waiting. `deed`, such as "requeue", is for the log. */
void errands_add(struct errands *errands, const struct job_call *call, const char *deed);
/* These come after all others, and slowly. A job's latest takes the place of one still waiting. */
void errands_comment(struct errands *errands, const char *job, const char *comment);
void errands_drop_comment(struct errands *errands, const char *job);

#endif
