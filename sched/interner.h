/* SPDX-License-Identifier: GPL-2.0-or-later */

/* Keeps one value for each distinct key, where a key is a string of bytes built up in pieces. */
#ifndef LANAI_SCHED_INTERNER_H
#define LANAI_SCHED_INTERNER_H

#include "model/units.h"

struct interner;

/* `free_value` may be null. */
struct interner *interner_create(GDestroyNotify free_value);
void interner_destroy(struct interner *interner);
guint interner_size(const struct interner *interner);

/* Add to the key being built. A struct must have no unset padding. */
void interner_add(struct interner *interner, const void *bytes, size_t size);
void interner_add_text(struct interner *interner, const char *text);
#define INTERNER_ADD(interner, value) interner_add(interner, &(value), sizeof(value))

/* Finishes the key. Returns where its value is kept, which holds null if the key is new. */
void **interner_slot(struct interner *interner);

#endif
