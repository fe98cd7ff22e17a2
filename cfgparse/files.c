/* SPDX-License-Identifier: GPL-2.0-or-later */

#include "cfgparse/files.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

int file_abandon(int fd)
{
    int cause = errno;
    if (fd >= 0)
        close(fd);
    errno = cause;
    return -1;
}

/* Returns 0, or an errno; EILSEQ for a zero byte. */
static int read_all(int fd, size_t most, GString *text)
{
    struct stat status;
    if (fstat(fd, &status) != 0 || fcntl(fd, F_SETFL, 0) != 0)
        return errno;
    char block[1 << 16];
    while (MAX((size_t)status.st_size, text->len) <= most) {
        ssize_t length = read(fd, block, sizeof block);
        if (length < 0 && errno == EINTR)
            continue;
        if (length <= 0)
            return length ? errno : 0;
        if (memchr(block, '\0', length))
            return EILSEQ;
        g_string_append_len(text, block, length);
    }
    return EFBIG;
}

char *file_read_text(const char *path, int most_megabytes, GError **error)
{
    GString *text = g_string_new(nullptr);
    int fd = open(path, O_RDONLY | O_CLOEXEC | O_NOCTTY | O_NONBLOCK),
        code = fd < 0 ? errno : read_all(fd, (size_t)most_megabytes << 20, text);
    file_abandon(fd);
    if (code == EILSEQ)
        g_set_error(error, LANAI_ERROR, FILE_NOT_TEXT,
                    "%s has zero bytes in it, as UTF-16 does; save it as UTF-8 text", path);
    else if (code == EFBIG)
        g_set_error(error, G_FILE_ERROR, G_FILE_ERROR_FAILED,
                    "%s is larger than the limit of %d MB", path, most_megabytes);
    else if (code)
        g_set_error(error, G_FILE_ERROR, g_file_error_from_errno(code), "cannot read %s: %s", path,
                    g_strerror(code));
    return g_string_free(text, code != 0);
}
