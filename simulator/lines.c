/* SPDX-License-Identifier: GPL-2.0-or-later */

#include "simulator/lines.h"

#include <errno.h>

#include "model/text.h"

/* Torque's log lists every processor of a job on one line. */
enum { MAX_LINE_MEGABYTES = 4, BUFFER_BYTES = (MAX_LINE_MEGABYTES << 20) + sizeof "\r\n" };

char *line_buffer_create(void)
{
    return g_malloc(BUFFER_BYTES);
}

char *line_read(FILE *file, char *buffer, GError **error)
{
    /* A line can have zero bytes in it, so only this shows that it has filled the buffer. */
    char *last = &buffer[BUFFER_BYTES - 1];
    *last = '.';
    char *line = fgets(buffer, BUFFER_BYTES, file);
    if (!line && ferror(file))
        fail(error, "%s", g_strerror(errno));
    else if (line && !*last && last[-1] != '\n')
        fail(error, "a line is longer than the limit of %d MB", MAX_LINE_MEGABYTES);
    else if (line)
        return g_strchomp((char *)text_after_mark(line));
    return NULL;
}
