/* SPDX-License-Identifier: GPL-2.0-or-later */

/* Which group's guarantee each running job lies in. A job may evict only those that are covered
 * further up than it would be, so every eviction raises what is covered at some depth and leaves
 * the deeper ones as they are. Evictions for one tree therefore cannot go round in a circle. */
#ifndef LANAI_SCHED_COVER_H
#define LANAI_SCHED_COVER_H

#include "sched/quota.h"

struct cover;

/* `tenants` are the running jobs as struct contender, oldest first. All three are borrowed. */
struct cover *cover_create(const struct charter *charter, const struct quota_figures *figures,
                           const GPtrArray *tenants);
void cover_destroy(struct cover *cover);

/* Counts a waiting job as the newest running one. `has_victims`: some tenants now have a doom. */
void cover_admit(struct cover *cover, const struct option *option, const struct booking *booking,
                 bool has_victims);
/* The group that would cover a waiting job with this charge and may reclaim for it, or -1. */
int cover_reclaimer(struct cover *cover, const struct option *option, int tree, double charge);
/* Is the tenant covered only by an ancestor of the group? */
bool cover_is_above(struct cover *cover, guint tenant, int group);

#endif
