/* SPDX-License-Identifier: GPL-2.0-or-later */

/* Documents on disk. Each is written atomically and synced, and its previous copy is kept. */
#ifndef LANAI_SERVICE_STORE_H
#define LANAI_SERVICE_STORE_H

#include "service/json.h"

struct stored_file {
    const char *name;
    const char *format;
    int version;
};

/* Gives NULL with no error where nothing has been saved. A damaged file is set aside and its
 * previous copy is read; `remark` then says so. A file from a newer Lanai is an error. */
json_object *store_read(const char *directory, const struct stored_file *file, char **remark,
                        GError **error);
bool store_write(const char *directory, const struct stored_file *file, json_object *document,
                 GError **error);

#endif
