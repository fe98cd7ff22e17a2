/* SPDX-License-Identifier: GPL-2.0-or-later */

/* Preloaded into slurmctld, it keeps the kB of heap in use as the link heap.PID. The resident size
 * would also count what has been freed. */
#include <errno.h>
#include <malloc.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

/* A link needs no descriptor, which slurmctld could close or count. */
static void *report(void *)
{
    char name[32], fresh[32], size[32];
    snprintf(name, sizeof name, "heap.%d", getpid());
    snprintf(fresh, sizeof fresh, "heap.%d.new", getpid());
    for (;; usleep(200000)) {
        struct mallinfo2 heap = mallinfo2();
        snprintf(size, sizeof size, "%zu", (heap.uordblks + heap.hblkhd) / 1024);
        if (symlink(size, fresh) == 0)
            rename(fresh, name);
    }
    return nullptr;
}

[[gnu::constructor]] static void start_reporting(void)
{
    if (strcmp(program_invocation_short_name, "slurmctld") != 0)
        return;
    /* slurmctld's signals are for its own thread. */
    sigset_t all, before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    pthread_create(&(pthread_t){}, nullptr, report, nullptr);
    pthread_sigmask(SIG_SETMASK, &before, nullptr);
}
