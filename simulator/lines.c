/* SPDX-License-Identifier: GPL-2.0-or-later */

#include "simulator/lines.h"

#include <errno.h>

#include "model/text.h"

/* Torque's log lists every processor of a job on one line. */
enum { MAX_LINE_MEGABYTES = 4, MOST_BYTES = (MAX_LINE_MEGABYTES << 20) + sizeof "\r\n" };
enum { FIRST_BYTES = 1024 };

char *line_read(FILE *file, struct line_buffer *buffer, GError **error)
{
    for (size_t length = 0; length < MOST_BYTES - 1; length = buffer->size - 1) {
        if (length || !buffer->size) {
            buffer->size = CLAMP(2 * buffer->size, FIRST_BYTES, MOST_BYTES);
            buffer->text = g_realloc(buffer->text, buffer->size);
        }
        /* A line can have zero bytes in it, so only this shows that it has filled the buffer. */
        char *last = &buffer->text[buffer->size - 1];
        *last = '.';
        bool has_read = fgets(buffer->text + length, (int)(buffer->size - length), file);
        if (!has_read && ferror(file)) {
            fail(error, "%s", g_strerror(errno));
            return nullptr;
        }
        if (!has_read && !length)
            return nullptr;
        if (*last || last[-1] == '\n')
            return g_strchomp((char *)text_after_mark(buffer->text));
    }
    fail(error, "a line is longer than the limit of %d MB", MAX_LINE_MEGABYTES);
    return nullptr;
}
