/* SPDX-License-Identifier: GPL-2.0-or-later */

/* The full pass over a deep queue. It works on a copy, so it can run on another thread while the
 * engine goes on starting jobs by the plan that stands. */
#ifndef LANAI_ENGINE_REPLAN_H
#define LANAI_ENGINE_REPLAN_H

#include "engine/engine.h"

/* How late after a full pass its starts may be made without upsetting its plan. */
enum { PLAN_START_SLACK = 3 };

struct replan;

/* Is the standing plan out of date? Ask after a step of STEP_STANDING_PLAN. */
bool replan_is_wanted(const struct engine *engine);
struct replan *replan_begin(const struct engine *engine);
/* Needs no engine. It ends early once `*cancelled` is set. */
void replan_run(struct replan *replan, const int *cancelled);
/* Makes its result the standing plan, for the jobs that still wait. */
void replan_adopt(struct replan *replan, struct engine *engine);
void replan_destroy(struct replan *replan);

#endif
