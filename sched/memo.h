/* SPDX-License-Identifier: GPL-2.0-or-later */

/* While bookings are only added, a shape's earliest start only grows. So what one search found
 * is a lower bound for every job of its family that is no smaller and no shorter. */
#ifndef LANAI_SCHED_MEMO_H
#define LANAI_SCHED_MEMO_H

#include "sched/shape.h"

struct memo;

struct memo *memo_create(void);
void memo_destroy(struct memo *memo);
void memo_forget(struct memo *memo);

/* 0 if nothing is known. */
tick_t memo_recall(const struct memo *memo, const struct want *want, tick_t duration);
void memo_note(struct memo *memo, const struct want *want, tick_t duration, tick_t not_before);

#endif
