/* SPDX-License-Identifier: GPL-2.0-or-later */

/* Files and their descriptors. */
#ifndef LANAI_CFGPARSE_FILES_H
#define LANAI_CFGPARSE_FILES_H

#include "model/units.h"

/* The code of the error for a file that has a zero byte in it. Others are GLib's file errors. */
enum { FILE_NOT_TEXT = 300 };

/* A pipe that nobody has open for writing is empty. The caller frees the text. */
char *file_read_text(const char *path, int most_megabytes, GError **error);

/* Closes it, if it is not -1, and keeps errno. Returns -1. */
int file_abandon(int fd);

#endif
