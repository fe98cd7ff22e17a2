/* SPDX-License-Identifier: GPL-2.0-or-later */

/* The nodes of a report's job, window or reservation. */
#ifndef LANAI_TOOLS_PLACES_H
#define LANAI_TOOLS_PLACES_H

#include "service/json.h"

struct place {
    char **hosts;
    int *procs; /* on each; an even share where the report does not say */
};

struct place place_of(const json_object *object);
void place_clear(struct place *place);
typedef struct place place_t;
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(place_t, place_clear)

/* -1 if it does not have that node. */
int place_procs_on(const struct place *place, const char *host);
/* "[a][b]", or "[NONE]". The caller frees it. */
char *bracketed(const char *list);

#endif
