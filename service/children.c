/* SPDX-License-Identifier: GPL-2.0-or-later */

#include "service/children.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

enum { MAX_OUTPUT_BYTES = 64 << 20, EXIT_POLL_MILLISECONDS = 5 };

struct child *child_create(char **argv)
{
    return g_memdup2(&(struct child){argv, g_string_new(NULL), .fd = -1}, sizeof(struct child));
}

void child_destroy(struct child *child)
{
    g_strfreev(child->argv);
    g_string_free(child->output, true);
    g_free(child->problem);
    g_free(child);
}

static int spawn(struct child *child)
{
    int ends[2];
    if (pipe2(ends, O_CLOEXEC) != 0)
        return errno;
    posix_spawn_file_actions_t actions;
    posix_spawnattr_t attributes;
    sigset_t none, all;
    sigemptyset(&none);
    sigfillset(&all);
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, ends[1], STDOUT_FILENO);
    posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
    posix_spawn_file_actions_addopen(&actions, STDERR_FILENO, "/dev/null", O_WRONLY, 0);
    posix_spawn_file_actions_addclosefrom_np(&actions, STDERR_FILENO + 1);
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setsigmask(&attributes, &none);
    posix_spawnattr_setsigdefault(&attributes, &all);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSIGDEF
                                              | POSIX_SPAWN_SETPGROUP);
    int code =
        posix_spawnp(&child->pid, child->argv[0], &actions, &attributes, child->argv, environ);
    posix_spawn_file_actions_destroy(&actions);
    posix_spawnattr_destroy(&attributes);
    close(ends[1]);
    child->fd = ends[0];
    return code;
}

static void stop_reading(struct child *child)
{
    if (child->fd >= 0)
        close(child->fd);
    child->fd = -1;
}

static void read_some(struct child *child)
{
    char block[1 << 16];
    ssize_t length = read(child->fd, block, sizeof block);
    if (length > 0 && child->output->len < MAX_OUTPUT_BYTES)
        g_string_append_len(child->output, block, length);
    else if (length == 0 || (length < 0 && errno != EINTR))
        stop_reading(child);
}

/* Returns whether any is still running, and there is time left for it. */
static bool tend(const GPtrArray *children, int64_t deadline, int stop_fd)
{
    g_autofree struct pollfd *fds = g_new(struct pollfd, children->len + 1);
    int64_t wait = MIN((deadline - g_get_monotonic_time()) / 1000, INT_MAX);
    bool any_runs = false;
    for (guint i = 0; i < children->len; i++) {
        struct child *child = children->pdata[i];
        fds[i] = (struct pollfd){child->fd, POLLIN};
        if (child->pid && child->fd < 0 && waitpid(child->pid, &child->status, WNOHANG) != 0)
            child->pid = 0;
        else if (child->pid && child->fd < 0)
            wait = MIN(wait, EXIT_POLL_MILLISECONDS);
        any_runs |= child->pid != 0;
    }
    fds[children->len] = (struct pollfd){stop_fd, POLLIN};
    if (!any_runs || wait <= 0)
        return false;
    poll(fds, children->len + 1, (int)wait);
    for (guint i = 0; i < children->len; i++)
        if (fds[i].revents)
            read_some(children->pdata[i]);
    return !fds[children->len].revents;
}

void children_run(const GPtrArray *children, seconds_t timeout, int stop_fd)
{
    int64_t deadline = g_get_monotonic_time() + MIN(timeout, DAY) * G_USEC_PER_SEC;
    POINTERS_FOREACH (children, struct child, child) {
        int code = spawn(child);
        if (!code)
            continue;
        child->problem = g_strdup_printf("cannot run %s: %s", child->argv[0], g_strerror(code));
        child->pid = 0;
        stop_reading(child);
    }
    while (tend(children, deadline, stop_fd))
        continue;
    POINTERS_FOREACH (children, struct child, child) {
        stop_reading(child);
        if (!child->pid)
            continue;
        kill(-child->pid, SIGKILL);
        waitpid(child->pid, &child->status, 0);
        child->problem =
            g_strdup_printf("%s gave no answer in %d s", child->argv[0], (int)MIN(timeout, DAY));
    }
}
