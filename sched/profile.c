/* SPDX-License-Identifier: GPL-2.0-or-later */

#include "sched/profile.h"

static size_t step_bytes(const struct profile *profile, int count)
{
    return (size_t)count * profile->stride * sizeof(int32_t);
}

static void make_room(struct profile *profile, int count)
{
    if (count <= profile->room)
        return;
    profile->room = count + count / 4 + 2;
    profile->steps = g_realloc(profile->steps, step_bytes(profile, profile->room));
}

void profile_reset(struct profile *profile, const int32_t *amounts, int stride)
{
    profile->stride = stride;
    profile->count = 1;
    make_room(profile, 1);
    memcpy(profile->steps, amounts, step_bytes(profile, 1));
}

void profile_assign(struct profile *profile, const struct profile *other)
{
    profile->stride = other->stride;
    profile->count = other->count;
    make_room(profile, other->count);
    memcpy(profile->steps, other->steps, step_bytes(profile, other->count));
}

void profile_clear(struct profile *profile)
{
    g_free(profile->steps);
    *profile = (struct profile){};
}

int profile_find(const struct profile *profile, tick_t time)
{
    /* Most questions are about the present or the far end. */
    if (time < profile_time(profile, 1))
        return 0;
    if (time >= profile_time(profile, profile->count - 1))
        return profile->count - 1;
    int low = 0;
    for (int span = profile->count; span > 1; span -= span / 2)
        low += profile_step(profile, low + span / 2)[LANE_TIME] <= time ? span / 2 : 0;
    return low;
}

int profile_split(struct profile *profile, tick_t time)
{
    if (time >= TICK_NEVER)
        return profile->count;
    int index = profile_find(profile, time);
    if (profile_time(profile, index) == time)
        return index;
    make_room(profile, profile->count + 1);
    memmove(profile_step(profile, index + 1), profile_step(profile, index),
            step_bytes(profile, profile->count++ - index));
    profile_step(profile, index + 1)[LANE_TIME] = time;
    return index + 1;
}

static void drop_if_level(struct profile *profile, int index)
{
    if (index == 0 || index >= profile->count)
        return;
    int32_t *step = profile_step(profile, index);
    const int32_t *before = step - profile->stride;
    for (int lane = LANE_PROCS; lane < profile->stride; lane++)
        if (step[lane] != before[lane])
            return;
    memmove(step, step + profile->stride, step_bytes(profile, --profile->count - index));
}

void profile_add(struct profile *profile, tick_t from, tick_t to, const int32_t *change)
{
    if (from >= to)
        return;
    profile->version++;
    int first = profile_split(profile, from), end = profile_split(profile, to),
        stride = profile->stride;
    for (int lane = 0; lane < stride; lane += LANES) {
        lanes_t addend = *(const lanes_t *)(change + lane);
        int32_t *step = profile_step(profile, first) + lane;
        for (int count = end - first; count > 0; count--, step += stride)
            *(lanes_t *)step += addend;
    }
    drop_if_level(profile, end);
    drop_if_level(profile, first);
}

tick_t profile_earliest(const struct profile *profile, amount_t count, tick_t start,
                        tick_t duration)
{
    for (int step = profile_find(profile, start);
         step < profile->count && profile_time(profile, step) < start + duration; step++)
        if (profile_step(profile, step)[LANE_PROCS] < count)
            start = profile_time(profile, step + 1);
    return start;
}
