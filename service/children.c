/* SPDX-License-Identifier: GPL-2.0-or-later */

#include "service/children.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

enum { MAX_OUTPUT_BYTES = 64 << 20, EXIT_POLL_MILLISECONDS = 5, DYING_SECONDS = 1 };

struct child *child_create(char **argv)
{
    struct child child = {argv, g_string_new(nullptr), .fd = -1};
    return g_atomic_rc_box_dup(sizeof child, &child);
}

static void clear_child(void *data)
{
    struct child *child = data;
    g_strfreev(child->argv);
    g_string_free(child->output, true);
    g_free(child->problem);
}

static void release_child(void *child)
{
    g_atomic_rc_box_release_full(child, clear_child);
}

GPtrArray *children_create(void)
{
    return g_ptr_array_new_with_free_func(release_child);
}

struct child *children_find(const GPtrArray *children, char **argv)
{
    POINTERS_FOREACH (children, struct child, child)
        if (g_strv_equal((const char **)child->argv, (const char **)argv))
            return child;
    return nullptr;
}

/* On a thread that nobody joins, since posix_spawn waits for the program's file system. */
static void *launch(void *data)
{
    struct child *child = data;
    posix_spawn_file_actions_t actions;
    posix_spawnattr_t attributes;
    sigset_t none, all;
    sigemptyset(&none);
    sigfillset(&all);
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, child->own_fd, STDOUT_FILENO);
    posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
    posix_spawn_file_actions_addopen(&actions, STDERR_FILENO, "/dev/null", O_WRONLY, 0);
    posix_spawn_file_actions_addclosefrom_np(&actions, STDERR_FILENO + 1);
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setsigmask(&attributes, &none);
    posix_spawnattr_setsigdefault(&attributes, &all);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSIGDEF
                                              | POSIX_SPAWN_SETPGROUP);
    child->launch_error =
        posix_spawnp(&child->pid, child->argv[0], &actions, &attributes, child->argv, environ);
    posix_spawn_file_actions_destroy(&actions);
    posix_spawnattr_destroy(&attributes);
    g_atomic_int_set(&child->is_launched, true);
    close(child->own_fd);
    release_child(child);
    return nullptr;
}

static void stop_reading(struct child *child)
{
    if (child->fd >= 0)
        close(child->fd);
    child->fd = -1;
}

static bool cannot_run(struct child *child, const char *why)
{
    child->problem = g_strdup_printf("cannot run %s: %s", child->argv[0], why);
    return false;
}

static bool begin(struct child *child)
{
    int ends[2];
    if (pipe2(ends, O_CLOEXEC) != 0)
        return cannot_run(child, g_strerror(errno));
    child->fd = ends[0];
    child->own_fd = ends[1];
    g_autoptr(GError) error = nullptr;
    g_autoptr(GThread) thread =
        g_thread_try_new("lanai-launch", launch, g_atomic_rc_box_acquire(child), &error);
    if (thread)
        return true;
    stop_reading(child);
    close(child->own_fd);
    release_child(child);
    return cannot_run(child, error->message);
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

static bool has_ended(struct child *child)
{
    if (!g_atomic_int_get(&child->is_launched))
        return false;
    if (child->launch_error && !child->problem)
        cannot_run(child, g_strerror(child->launch_error));
    return child->launch_error || waitpid(child->pid, &child->status, WNOHANG) != 0;
}

/* Drops those that have ended. Returns whether any is left, and there is time for it. */
static bool tend(GPtrArray *children, int64_t deadline, int stop_fd)
{
    g_autofree struct pollfd *fds = g_new(struct pollfd, children->len + 1);
    int64_t wait = MIN((deadline - g_get_monotonic_time()) / 1000, INT_MAX);
    for (guint i = 0; i < children->len;) {
        struct child *child = children->pdata[i];
        if (child->fd < 0 && has_ended(child)) {
            g_ptr_array_remove_index(children, i);
            continue;
        }
        fds[i++] = (struct pollfd){child->fd, POLLIN};
        wait = child->fd < 0 ? MIN(wait, EXIT_POLL_MILLISECONDS) : wait;
    }
    fds[children->len] = (struct pollfd){stop_fd, POLLIN};
    if (!children->len || wait <= 0)
        return false;
    poll(fds, children->len + 1, (int)wait);
    for (guint i = 0; i < children->len; i++)
        if (fds[i].revents)
            read_some(children->pdata[i]);
    return !fds[children->len].revents;
}

static bool dies(struct child *child)
{
    if (g_atomic_int_get(&child->is_launched) && !child->launch_error && !child->is_killed) {
        kill(-child->pid, SIGKILL);
        child->is_killed = true;
    }
    return has_ended(child);
}

static void drop_the_dead(GPtrArray *children)
{
    for (guint i = children->len; i-- > 0;)
        if (dies(children->pdata[i]))
            g_ptr_array_remove_index(children, i);
}

void children_run(const GPtrArray *children, GPtrArray *stuck, seconds_t timeout, int stop_fd)
{
    int64_t deadline = g_get_monotonic_time() + MIN(timeout, DAY) * G_USEC_PER_SEC;
    g_autoptr(GPtrArray) running = children_create();
    drop_the_dead(stuck);
    POINTERS_FOREACH (children, struct child, child) {
        if (children_find(stuck, child->argv))
            child->problem = g_strdup_printf(
                "%s is stuck and cannot be killed, so it is not run again", child->argv[0]);
        else if (begin(child))
            g_ptr_array_add(running, g_atomic_rc_box_acquire(child));
    }
    while (tend(running, deadline, stop_fd))
        continue;
    POINTERS_FOREACH (running, struct child, child) {
        stop_reading(child);
        child->problem =
            g_strdup_printf("%s gave no answer in %d s", child->argv[0], (int)MIN(timeout, DAY));
    }
    deadline = g_get_monotonic_time() + (int64_t)DYING_SECONDS * G_USEC_PER_SEC;
    for (drop_the_dead(running); running->len && g_get_monotonic_time() < deadline;
         drop_the_dead(running))
        poll(nullptr, 0, EXIT_POLL_MILLISECONDS);
    g_ptr_array_extend_and_steal(stuck, g_steal_pointer(&running));
}
