/* SPDX-License-Identifier: GPL-2.0-or-later */

/* Documents on disk. Each is written atomically and synced, and its previous copy is kept. */
#ifndef LANAI_SERVICE_STORE_H
#define LANAI_SERVICE_STORE_H

#include "service/json.h"

struct stored_file {
    const char *name;
    const char *format;
    int version;
    bool (*is_whole)(json_object *document, GError **error); /* if not, it is damaged */
    bool is_irreplaceable; /* so one that an admin could mend is not given up for nothing */
};

/* Gives null with no error where nothing has been saved. A damaged file is set aside and its
 * previous copy takes its place; `remark` then says so. A file from a newer Lanai is an error, and
 * is left alone. It loads policy text; see cfgparse/load.h. */
json_object *store_read(const char *directory, const struct stored_file *file, char **remark,
                        GError **error);
bool store_write(const char *directory, const struct stored_file *file, json_object *document,
                 GError **error);

#endif
