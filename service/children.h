/* SPDX-License-Identifier: GPL-2.0-or-later */

/* Running programs from inside a large process that blocks signals, with no shell. */
#ifndef LANAI_SERVICE_CHILDREN_H
#define LANAI_SERVICE_CHILDREN_H

#include <sys/types.h>

#include "model/units.h"

struct child {
    char **argv;
    GString *output;
    char *problem; /* NULL if it ran to its end, whatever its status */
    int status;
    pid_t pid;
    int fd;
};

/* Takes over `argv`. */
struct child *child_create(char **argv);
void child_destroy(struct child *child);
/* Runs them all at once. Those that outlast the timeout, or `stop_fd` becoming readable, are
 * killed. */
void children_run(const GPtrArray *children, seconds_t timeout, int stop_fd);

#endif
