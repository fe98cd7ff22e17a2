/* SPDX-License-Identifier: GPL-2.0-or-later */

/* A scene as JSON. It has everyone's jobs, so only admins get it. */
#ifndef LANAI_SERVICE_SCENE_H
#define LANAI_SERVICE_SCENE_H

#include "engine/scene.h"
#include "service/json.h"

/* Good only for printing, while the scene lasts. */
json_object *scene_to_json(const struct scene *scene);
/* It loads policy text; see cfgparse/load.h. */
struct scene *scene_from_json(json_object *object, GError **error);

/* The parts of that. `sets` is where equal sets of nodes are shared. */
struct scene_codec {
    const struct cluster *cluster;
    GHashTable *sets;
};

json_object *nodes_to_json(const struct nodeset *nodes);
/* null for JSON's null. */
struct nodeset *nodes_from_json(const struct scene_codec *codec, json_object *text);
json_object *amounts_to_json(const amount_t *amounts, int count);
void amounts_from_json(json_object *array, amount_t *amounts, int count);
json_object *licences_to_json(const GArray *licences);
GArray *licences_from_json(json_object *array);
json_object *jobs_to_json(const struct scene *scene);
bool jobs_from_json(const struct scene_codec *codec, json_object *array, GPtrArray *jobs,
                    GError **error);

#endif
