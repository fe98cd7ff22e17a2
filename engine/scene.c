/* SPDX-License-Identifier: GPL-2.0-or-later */

#include "engine/scene.h"

#include "engine/engine_private.h"

struct scene *scene_create(seconds_t now)
{
    struct scene *scene = g_new(struct scene, 1);
    *scene = (struct scene){now, .statuses = g_array_new(false, true, sizeof(struct node_status)),
                            .reservations = reservations_create(),
                            .jobs = g_ptr_array_new_with_free_func((GDestroyNotify)job_unref),
                            .addresses = g_hash_table_new_full(g_str_hash, g_str_equal, g_free,
                                                               (GDestroyNotify)g_strfreev)};
    return scene;
}

void scene_destroy(struct scene *scene)
{
    if (!scene)
        return;
    g_clear_pointer(&scene->zone, g_time_zone_unref);
    policy_unref(scene->policy);
    cluster_unref(scene->cluster);
    g_array_unref(scene->statuses);
    g_ptr_array_unref(scene->reservations);
    g_ptr_array_unref(scene->jobs);
    g_clear_pointer(&scene->readings, g_ptr_array_unref);
    g_hash_table_unref(scene->addresses);
    memory_destroy(scene->memory);
    g_free(scene);
}

struct scene *engine_scene(const struct engine *engine)
{
    struct scene *scene = scene_create(engine->now);
    scene->zone = g_time_zone_ref(engine->zone);
    scene->policy = policy_ref(engine->policy);
    scene->cluster = cluster_ref(engine->cluster);
    for (int node = 0; node < engine->cluster->n_nodes; node++) {
        struct node_status status = {!nodeset_has(engine->up, node)        ? NODE_DOWN
                                     : nodeset_has(engine->settling, node) ? NODE_SETTLING
                                                                           : NODE_UP,
                                     engine->loads[node], nodeset_has(engine->asleep, node)};
        g_array_append_val(scene->statuses, status);
    }
    POINTERS_FOREACH (engine->host_reservations, const struct reservation, reservation)
        g_ptr_array_add(scene->reservations, reservation_ref(reservation));
    g_ptr_array_extend_and_steal(scene->jobs, engine_jobs_named(engine, nullptr, false));
    scene->readings = engine->readings ? g_ptr_array_ref(engine->readings) : nullptr;
    GHashTableIter iterator;
    g_hash_table_iter_init(&iterator, engine->addresses);
    for (void *host, *addresses; g_hash_table_iter_next(&iterator, &host, &addresses);)
        g_hash_table_insert(scene->addresses, g_strdup(host), g_strdupv(addresses));
    scene->memory = engine_remember(engine);
    return scene;
}

struct engine *scene_stage(struct scene *scene, const struct policy *policy)
{
    struct engine *engine = engine_create(policy, scene->zone);
    engine_recall(engine, scene->memory);
    engine_set_cluster(engine, scene->cluster);
    for (int node = 0; node < scene->cluster->n_nodes; node++)
        engine_set_node(engine, node, g_array_index(scene->statuses, struct node_status, node));
    engine_set_host_reservations(engine, scene->reservations);
    if (scene->readings)
        engine_set_readings(engine, scene->readings);
    GHashTableIter iterator;
    g_hash_table_iter_init(&iterator, scene->addresses);
    for (void *host, *addresses; g_hash_table_iter_next(&iterator, &host, &addresses);)
        engine_set_addresses(engine, host, addresses);
    POINTERS_FOREACH (scene->jobs, const struct job, job)
        engine_put_job(engine, job);
    return engine;
}
