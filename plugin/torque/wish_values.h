/* SPDX-License-Identifier: GPL-2.0-or-later */

/* The value of one resource in a job's request. wishes.c knows which name has which kind. */
#ifndef LANAI_PLUGIN_TORQUE_WISH_VALUES_H
#define LANAI_PLUGIN_TORQUE_WISH_VALUES_H

#include "plugin/torque/wishes.h"

struct reader {
    struct wishes *wishes;
    const struct inventory *inventory;
    const char *name, *value; /* of the resource at hand */
    struct lots *lots; /* that it bears on */
    int procs, cpus, tasks_per_node;
    int properties; /* so far */
};

struct lots lots_create(int count, int procs);
void lots_clear(void *data);
struct lots *wishes_add_lots(struct wishes *wishes, int count, int procs);
/* Its index among `devices`, or -1. */
int device_named(const char *word, size_t length);
void wish_replace_text(char **field, const char *text);

/* Only the first refusal is kept. */
void wish_refuse(struct reader *reader, const char *format, ...) G_GNUC_PRINTF(2, 3);
int wish_count(struct reader *reader, const char *text, int least);
double wish_size(struct reader *reader);
void wish_devices(struct reader *reader, int device, const char *text);

/* These read the value at hand into the wishes. */
void wish_nodes(struct reader *reader);
void wish_features(struct reader *reader);
void wish_consumables(struct reader *reader);
void wish_hosts(struct reader *reader);
void wish_partitions(struct reader *reader);
void wish_trait(struct reader *reader);
void wish_access(struct reader *reader);
void wish_match(struct reader *reader);
void wish_flags(struct reader *reader);

#endif
