/* SPDX-License-Identifier: GPL-2.0-or-later */

/* The lines of a file, each within a limit. */
#ifndef LANAI_SIMULATOR_LINES_H
#define LANAI_SIMULATOR_LINES_H

#include <stdio.h>

#include "model/units.h"

/* It starts as zeros, and grows with the lines. */
struct line_buffer {
    char *text;
    size_t size;
};

static inline void line_buffer_clear(struct line_buffer *buffer)
{
    g_free(buffer->text);
}
typedef struct line_buffer line_buffer_t;
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(line_buffer_t, line_buffer_clear)

/* Returns the next line, in the buffer, without a byte order mark or the blanks at its end. Gives
 * null with no error at the end of the file. */
char *line_read(FILE *file, struct line_buffer *buffer, GError **error);

#endif
