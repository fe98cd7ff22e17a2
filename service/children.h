/* SPDX-License-Identifier: GPL-2.0-or-later */

/* Running programs from inside a large process that blocks signals, with no shell. */
#ifndef LANAI_SERVICE_CHILDREN_H
#define LANAI_SERVICE_CHILDREN_H

#include <sys/types.h>

#include "model/units.h"

struct child {
    char **argv;
    GString *output;
    char *problem; /* null if it ran to its end, whatever its status */
    int status;
    int fd, own_fd; /* the two ends of its output */
    bool is_killed;
    int is_launched; /* atomic; until then, what follows is another thread's */
    int launch_error;
    pid_t pid;
};

/* Takes over `argv`. It is freed by the array that it is added to. */
struct child *child_create(char **argv);
GPtrArray *children_create(void);
/* The one with this command line, or null. */
struct child *children_find(const GPtrArray *children, char **argv);
/* Runs them all at once. Those that outlast the timeout, or `stop_fd` becoming readable, are
 * killed. One that does not die is not waited for: it is kept in `stuck`, and its command is not
 * run again until it has gone. */
void children_run(const GPtrArray *children, GPtrArray *stuck, seconds_t timeout, int stop_fd);

#endif
