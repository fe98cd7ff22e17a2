/* SPDX-License-Identifier: GPL-2.0-or-later */

/* Preloaded, it brings timeouts within a test's reach. */
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/time.h>
#include <time.h>
#include <unistd.h>

enum { CLOCK_RATE = 10, RECEIVE_MICROSECONDS = 500000, BILLION = 1'000'000'000 };

/* NOLINTBEGIN(readability-inconsistent-declaration-parameter-name) */

int clock_gettime(clockid_t clock, struct timespec *now)
{
    int code = (int)syscall(SYS_clock_gettime, clock, now);
    if (!code && clock == CLOCK_MONOTONIC) {
        long long more = (long long)now->tv_nsec * CLOCK_RATE;
        *now = (struct timespec){now->tv_sec * CLOCK_RATE + more / BILLION, more % BILLION};
    }
    return code;
}

int setsockopt(int fd, int level, int name, const void *value, socklen_t size)
{
    static const struct timeval brief = {0, RECEIVE_MICROSECONDS};
    return (int)syscall(SYS_setsockopt, fd, level, name,
                        level == SOL_SOCKET && name == SO_RCVTIMEO ? &brief : value, size);
}

/* NOLINTEND(readability-inconsistent-declaration-parameter-name) */
