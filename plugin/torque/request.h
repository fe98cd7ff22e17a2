/* SPDX-License-Identifier: GPL-2.0-or-later */

/* A Torque job as a submission. */
#ifndef LANAI_PLUGIN_TORQUE_REQUEST_H
#define LANAI_PLUGIN_TORQUE_REQUEST_H

#include "model/job.h"
#include "plugin/torque/wishes.h"

/* What Lanai's own comments begin with. */
#define COMMENT_PREFIX "Lanai: "

/* Its one request has a part for each of the lots, and a task for each lot. The uid is left to the
 * caller. */
struct submission *submission_describe(const struct inventory *inventory, const struct listed *job,
                                       const struct wishes *wishes);
/* Of all in the job's record that it is made from. */
uint64_t submission_digest(const struct listed *job);
/* The comment that an admin gave it, or null. */
const char *admins_comment(const struct listed *job);

#endif
