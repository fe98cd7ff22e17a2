/* SPDX-License-Identifier: GPL-2.0-or-later */

/* All that an engine has been told, so that another can be set up in its place: to try a new
 * policy, or to answer questions about a saved state. */
#ifndef LANAI_ENGINE_SCENE_H
#define LANAI_ENGINE_SCENE_H

#include "engine/memory.h"

struct scene {
    seconds_t now;
    GTimeZone *zone;
    struct policy *policy;
    struct cluster *cluster;
    GArray *statuses; /* struct node_status */
    GPtrArray *reservations; /* the host's */
    GPtrArray *jobs; /* by key */
    GPtrArray *readings; /* may be null */
    GHashTable *addresses;
    struct memory *memory;
};

/* Its zone, policy, cluster and memory are for the caller to give. */
struct scene *scene_create(seconds_t now);
void scene_destroy(struct scene *scene);
typedef struct scene scene_t;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(scene_t, scene_destroy)

struct scene *engine_scene(const struct engine *engine);
/* An engine that is ready for a step at the scene's time. This uses up the scene's memory. */
struct engine *scene_stage(struct scene *scene, const struct policy *policy);

#endif
