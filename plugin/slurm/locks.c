/* SPDX-License-Identifier: GPL-2.0-or-later */

/* The scheduling thread's use of slurmctld's locks, which every client waits for. */
#include "plugin/slurm/adapter.h"

enum { SLICE_MICROSECONDS = 2000 };

void locks_take(struct adapter *adapter)
{
    lock_slurmctld(SCHEDULING_LOCKS);
    adapter->locked_since = g_get_monotonic_time();
}

void locks_release(struct adapter *adapter)
{
    adapter->host.locked_microseconds += g_get_monotonic_time() - adapter->locked_since;
    unlock_slurmctld(SCHEDULING_LOCKS);
}

bool locks_are_due(const struct adapter *adapter)
{
    return g_get_monotonic_time() - adapter->locked_since >= SLICE_MICROSECONDS;
}

void locks_pause(struct adapter *adapter, int microseconds)
{
    locks_release(adapter);
    g_usleep(microseconds);
    locks_take(adapter);
}

void locks_yield(struct adapter *adapter)
{
    if (locks_are_due(adapter))
        locks_pause(adapter, SHORTEST_PAUSE);
}
