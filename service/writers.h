/* SPDX-License-Identifier: GPL-2.0-or-later */

/* A policy that names a program has it run as the scheduler's own user. So only admins may be able
 * to change its files, or the directories and links that lead to them. */
#ifndef LANAI_SERVICE_WRITERS_H
#define LANAI_SERVICE_WRITERS_H

#include <sys/types.h>

#include "cfgparse/findings.h"

/* Adds an error for each of its files that others can change. `author` may own them too, as of a
 * draft; it is 0 for a policy that is to be in force. */
void review_writers(const struct policy *policy, uid_t scheduler, uid_t author,
                    GPtrArray *findings);
/* The same of the file in which a copy of it is saved. */
bool copy_is_guarded(const struct policy *policy, uid_t scheduler, const char *path,
                     GError **error);

#endif
