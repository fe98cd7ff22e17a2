/* SPDX-License-Identifier: GPL-2.0-or-later */

/* The lines of a file, each within a limit. */
#ifndef LANAI_SIMULATOR_LINES_H
#define LANAI_SIMULATOR_LINES_H

#include <stdio.h>

#include "model/units.h"

/* Room for a line. The caller frees it. */
char *line_buffer_create(void);
/* Returns the next line, in the buffer, without a byte order mark or the blanks at its end. Gives
 * NULL with no error at the end of the file. */
char *line_read(FILE *file, char *buffer, GError **error);

#endif
