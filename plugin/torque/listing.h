/* SPDX-License-Identifier: GPL-2.0-or-later */

/* What pbs_server says of its jobs, nodes or queues, free of libtorque's types. */
#ifndef LANAI_PLUGIN_TORQUE_LISTING_H
#define LANAI_PLUGIN_TORQUE_LISTING_H

#include "model/units.h"

enum subject { SUBJECT_SERVER, SUBJECT_QUEUES, SUBJECT_NODES, SUBJECT_JOBS, N_SUBJECTS };
/* Of the files that lanaid --record writes. */
extern const char *const recording_names[N_SUBJECTS];

struct attribute {
    const char *name;
    const char *resource; /* "" where it has none */
    const char *value;
};

struct listed {
    const char *name;
    GArray *attributes; /* struct attribute */
};

struct listing {
    GPtrArray *items; /* struct listed */
    GStringChunk *texts;
};

#define ATTRIBUTES_FOREACH(listed, each) \
    for (const struct attribute *each = (const struct attribute *)(listed)->attributes->data; \
         each != (const struct attribute *)(listed)->attributes->data + (listed)->attributes->len; \
         each++)

struct listing *listing_create(void);
void listing_destroy(struct listing *listing);
typedef struct listing listing_t;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(listing_t, listing_destroy)

void listing_add_item(struct listing *listing, const char *name);
/* To the last item. `resource` and `value` may be null. */
void listing_add_attribute(struct listing *listing, const char *name, const char *resource,
                           const char *value);
/* "@ name", then "attribute TAB resource TAB value" on each line, escaped as in C. */
char *listing_text(const struct listing *listing);

/* These give null, 0 or false for what is not there. */
const char *listed_text(const struct listed *listed, const char *name);
const char *listed_resource(const struct listed *listed, const char *name, const char *resource);
int64_t listed_number(const struct listed *listed, const char *name);
bool listed_flag(const struct listed *listed, const char *name);

/* A size as Torque writes it: bytes, or a unit from kb to pb, or words in place of bytes. */
bool size_parse(const char *text, double *megabytes);
/* [[[D:]H:]M:]S */
bool span_parse(const char *text, seconds_t *span);

/* For telling whether something has changed. The text may be null. */
uint64_t digest_add(uint64_t digest, const char *text);

#endif
