/* SPDX-License-Identifier: GPL-2.0-or-later */

/* How much of each resource is free on one node, as a step function of time. */
#ifndef LANAI_SCHED_PROFILE_H
#define LANAI_SCHED_PROFILE_H

#include <string.h>

#include "model/units.h"

/* Seconds since a timeline's origin. */
typedef int32_t tick_t;
/* A tick and a duration that are both at most this can be added. */
enum { TICK_NEVER = INT32_MAX / 2 };

/* A step is its time followed by its resources, padded to whole vectors. Amounts and changes have
 * the same layout with a time of 0, so that one vector operation compares or adds them. */
enum { LANES = 4, LANE_TIME = 0, LANE_PROCS = 1, LANE_MEMORY = 2 };
#define LANE_OF(resource) ((resource) + 1)
typedef int32_t lanes_t
    __attribute__((vector_size(LANES * sizeof(int32_t)), aligned(4), may_alias));

/* The function, with all that it calls, is also compiled for wider vectors, and the processor
 * picks one when it is loaded. That happens before a thread checker is ready for it. */
#if defined(__x86_64__) && !defined(__clang__) && !defined(__SANITIZE_THREAD__)
#define WIDE_VECTORS [[gnu::target_clones("avx2", "default"), gnu::flatten]]
#else
#define WIDE_VECTORS
#endif

struct profile {
    int32_t *steps; /* the first is at tick 0; the last goes on for ever */
    int count, room;
    int stride;
    unsigned version; /* counts the calls of profile_add */
};

static inline int32_t *profile_step(const struct profile *profile, int index)
{
    return profile->steps + (size_t)index * profile->stride;
}

static inline tick_t profile_time(const struct profile *profile, int index)
{
    return index < profile->count ? profile_step(profile, index)[LANE_TIME] : TICK_NEVER;
}

static inline bool amounts_cover(const int32_t *free, const int32_t *need, int stride)
{
    lanes_t left = *(const lanes_t *)free - *(const lanes_t *)need;
    for (int lane = LANES; lane < stride; lane += LANES)
        left |= *(const lanes_t *)(free + lane) - *(const lanes_t *)(need + lane);
    uint64_t halves[2];
    memcpy(halves, &left, sizeof halves);
    return !((halves[0] | halves[1]) & 0x8000000080000000);
}

/* The first step from `index` on that does, or does not, cover the need; else `count`. */
static inline int profile_seek(const struct profile *profile, int index, const int32_t *need,
                               bool covers)
{
    while (index < profile->count
           && amounts_cover(profile_step(profile, index), need, profile->stride) != covers)
        index++;
    return index;
}

/* The step in force at `time`. */
int profile_find(const struct profile *profile, tick_t time);

/* The first time from `start` on at which `count` of the first resource is free for that long. */
tick_t profile_earliest(const struct profile *profile, amount_t count, tick_t start,
                        tick_t duration);

/* Makes it one step. `profile` is zeroed or has been used before. */
void profile_reset(struct profile *profile, const int32_t *amounts, int stride);
void profile_assign(struct profile *profile, const struct profile *other);
void profile_clear(struct profile *profile);

void profile_add(struct profile *profile, tick_t from, tick_t to, const int32_t *change);
/* Makes sure that a step begins at `time`, and returns it. */
int profile_split(struct profile *profile, tick_t time);

#endif
