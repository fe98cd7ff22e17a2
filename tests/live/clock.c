/* SPDX-License-Identifier: GPL-2.0-or-later */

/* Preloaded into a test cluster's daemons, it adds the seconds in CLOCK_OFFSET_FILE to their wall
 * clock. The file is mapped, so that they all see a step at the same instant, and at no cost. */
#include <dlfcn.h>
#include <fcntl.h>
#include <pthread.h>
#include <stdint.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/time.h>
#include <time.h>
#include <unistd.h>

static const int64_t no_offset;
static const volatile int64_t *offset = &no_offset;

#define REAL(function) \
    ({ \
        static typeof(function) *found; \
        found ? found : (found = dlsym(RTLD_NEXT, #function)); \
    })

[[gnu::constructor]] static void map_offset(void)
{
    const char *path = getenv("CLOCK_OFFSET_FILE");
    int fd = path ? open(path, O_RDONLY | O_CLOEXEC) : -1;
    if (fd < 0)
        return;
    offset = mmap(nullptr, sizeof *offset, PROT_READ, MAP_SHARED, fd, 0);
    close(fd);
}

/* NOLINTBEGIN(readability-inconsistent-declaration-parameter-name) */

int clock_gettime(clockid_t clock, struct timespec *now)
{
    int code = REAL(clock_gettime)(clock, now);
    if (!code && (clock == CLOCK_REALTIME || clock == CLOCK_REALTIME_COARSE))
        now->tv_sec += *offset;
    return code;
}

int gettimeofday(struct timeval *now, void *zone)
{
    int code = REAL(gettimeofday)(now, zone);
    now->tv_sec += *offset;
    return code;
}

time_t time(time_t *copy)
{
    time_t now = REAL(time)(nullptr) + *offset;
    return copy ? *copy = now : now;
}

/* Slurm's conditions all go by the wall clock. */
int pthread_cond_timedwait(pthread_cond_t *condition, pthread_mutex_t *mutex,
                           const struct timespec *until)
{
    return REAL(pthread_cond_timedwait)(
        condition, mutex, &(struct timespec){until->tv_sec - *offset, until->tv_nsec});
}

/* NOLINTEND(readability-inconsistent-declaration-parameter-name) */
