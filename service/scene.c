/* SPDX-License-Identifier: GPL-2.0-or-later */

#include "service/scene.h"

#include "partitions/hostrange.h"
#include "service/fields.h"
#include "service/policy_json.h"
#include "service/state.h"

enum { MOST_LEVELS = 64 };

#define CAP_FIELDS(owner, i) \
    FIELD(owner, job_caps[i].number, REAL), FIELD(owner, job_caps[i].soft, REAL)
#define CAPS_FIELDS(owner) CAP_FIELDS(owner, 0), CAP_FIELDS(owner, 1), CAP_FIELDS(owner, 2)

static const struct field cluster_fields[] = {FIELD(cluster, n_levels, WHOLE, 0, MOST_LEVELS),
                                              FIELD(cluster, n_switches, WHOLE, 0, 1 << 24),
                                              FIELD(cluster, has_priority_weights, FLAG),
                                              FIELD(cluster, preempts, FLAG),
                                              FIELD(cluster, is_pool, FLAG),
                                              FIELD(cluster, is_real, FLAG),
                                              FIELD(cluster, max_overrun, WHOLE, 0, NEVER),
                                              CAPS_FIELDS(cluster),
                                              {}},
                          node_fields[] = {FIELD(node, host_name, TEXT),
                                           FIELD(node, grain, WHOLE, 1, AMOUNT_MAX),
                                           FIELD(node, swap, WHOLE, 0, NEVER),
                                           FIELD(node, disk, WHOLE, 0, NEVER),
                                           FIELD(node, weight, WHOLE, 0, UINT32_MAX),
                                           FIELD(node, extra_jobs, WHOLE, 0, UINT16_MAX),
                                           {}},
                          status_fields[] = {FIELD(node_status, state, WHOLE, 0, NODE_DOWN),
                                             FIELD(node_status, load, REAL),
                                             FIELD(node_status, is_asleep, FLAG),
                                             {}};
static const struct field class_fields[] = {
    FIELD(job_class, priority, WHOLE, -AMOUNT_MAX, AMOUNT_MAX),
    FIELD(job_class, tier, WHOLE, 0, AMOUNT_MAX),
    FIELD(job_class, max_procs_per_node, WHOLE, 0, AMOUNT_MAX),
    FIELD(job_class, max_time, WHOLE, 0, NEVER),
    FIELD(job_class, is_default, FLAG),
    CAPS_FIELDS(job_class),
    {}};
static const struct field reservation_fields[] = {FIELD(reservation, start, WHOLE, 0, NEVER),
                                                  FIELD(reservation, end, WHOLE, 0, NEVER),
                                                  FIELD(reservation, lends_for, WHOLE, 0, NEVER),
                                                  FIELD(reservation, is_maintenance, FLAG),
                                                  FIELD(reservation, overlaps, FLAG),
                                                  FIELD(reservation, confines, FLAG),
                                                  {}};
static const struct field reading_fields[] = {FIELD(licence_reading, problem, TEXT),
                                              FIELD(licence_reading, issued, WHOLE, 0, AMOUNT_MAX),
                                              FIELD(licence_reading, in_use, WHOLE, 0, AMOUNT_MAX),
                                              {}};
static const struct field checkout_fields[] = {FIELD(checkout, user, TEXT),
                                               FIELD(checkout, host, TEXT),
                                               FIELD(checkout, count, WHOLE, 0, AMOUNT_MAX),
                                               {}};

static const char *name_in(const json_object *object, const char *key)
{
    return get_text(object, key) ? get_text(object, key) : "";
}

/* By index, as "0-15,20". */
json_object *nodes_to_json(const struct nodeset *nodes)
{
    if (!nodes)
        return nullptr;
    g_autoptr(GString) text = g_string_new(nullptr);
    for (int first = nodeset_next(nodes, 0), last; first >= 0;
         first = nodeset_next(nodes, last + 1)) {
        for (last = first; last + 1 < nodes->size && nodeset_has(nodes, last + 1);)
            last++;
        g_string_append_printf(text, "%d-%d,", first, last);
    }
    return json_text(text->str);
}

struct nodeset *nodes_from_json(const struct scene_codec *codec, json_object *text)
{
    const char *cursor = json_object_get_string(text);
    if (!cursor)
        return nullptr;
    struct nodeset *nodes = g_hash_table_lookup(codec->sets, cursor);
    if (nodes)
        return nodeset_ref(nodes);
    nodes = nodeset_create(codec->cluster->n_nodes);
    g_hash_table_insert(codec->sets, g_strdup(cursor), nodeset_ref(nodes));
    for (struct number_range range; *cursor && number_range_read(&cursor, &range);)
        for (guint64 node = range.low; node <= range.high && node < (guint64)nodes->size; node++)
            nodeset_put(nodes, (int)node, true);
    return nodes;
}

json_object *amounts_to_json(const amount_t *amounts, int count)
{
    json_object *array = json_object_new_array_ext(count);
    for (int i = 0; i < count; i++)
        json_object_array_add(array, json_object_new_int(amounts[i]));
    return array;
}

void amounts_from_json(json_object *array, amount_t *amounts, int count)
{
    JSON_FOREACH (array, amount)
        if (amount_index < (size_t)count)
            amounts[amount_index] = CLAMP(json_object_get_int(amount), 0, AMOUNT_MAX + 1);
}

json_object *licences_to_json(const GArray *licences)
{
    json_object *array = licences ? json_object_new_array() : nullptr;
    for (guint i = 0; licences && i < licences->len; i++) {
        json_object *object = append_object(array);
        put_text(object, "name", g_array_index(licences, struct licence, i).name);
        put_integer(object, "count", g_array_index(licences, struct licence, i).count);
    }
    return array;
}

GArray *licences_from_json(json_object *array)
{
    GArray *licences = licences_create();
    JSON_FOREACH (array, object)
        licences_add(licences, name_in(object, "name"),
                     (amount_t)get_within(object, "count", 0, AMOUNT_MAX));
    return licences;
}

static json_object *make_node(void *context, guint index)
{
    const struct scene *scene = context;
    const struct node *node = &scene->cluster->nodes[index];
    json_object *object = fields_write(json_object_new_object(), node_fields, node);
    fields_write(object, status_fields, &g_array_index(scene->statuses, struct node_status, index));
    put_text(object, "name", node->name);
    put_own_text(object, "features", g_strjoinv(",", node->features));
    put_object(object, "capacity", amounts_to_json(node->capacity, scene->cluster->n_resources));
    json_object *switches =
        node->switches ? put_object(object, "switches", json_object_new_array()) : nullptr;
    for (int level = 0; switches && level < scene->cluster->n_levels; level++)
        json_object_array_add(switches, json_object_new_int(node->switches[level]));
    return object;
}

static json_object *cluster_to_json(const struct scene *scene)
{
    const struct cluster *cluster = scene->cluster;
    json_object *object = fields_write(json_object_new_object(), cluster_fields, cluster);
    put_object(object, "generic", json_words(cluster->resources + RESOURCE_FIRST_GENERIC));
    put_object(object, "licences", licences_to_json(cluster->licences));
    put_object(object, "nodes", json_stream(cluster->n_nodes, make_node, (void *)scene));
    json_object *classes = put_object(object, "classes", json_object_new_array());
    for (guint i = 0; i < cluster->classes->len; i++) {
        const struct job_class *job_class = &g_array_index(cluster->classes, struct job_class, i);
        json_object *entry = fields_write(append_object(classes), class_fields, job_class);
        put_text(entry, "name", job_class->name);
        put_object(entry, "nodes", nodes_to_json(job_class->nodes));
    }
    return object;
}

static void read_node(struct scene *scene, int index, json_object *object)
{
    struct cluster *cluster = scene->cluster;
    struct node *node =
        cluster_define_node(cluster, index, name_in(object, "name"), get_text(object, "features"));
    fields_read(object, node_fields, node);
    fields_read(object, status_fields, &g_array_index(scene->statuses, struct node_status, index));
    amounts_from_json(get_object(object, "capacity"), node->capacity, cluster->n_resources);
    if (!cluster->n_switches || !get_object(object, "switches"))
        return;
    node->switches = g_new0(int, cluster->n_levels + 1);
    JSON_FOREACH (get_object(object, "switches"), each)
        if (each_index < (size_t)cluster->n_levels)
            node->switches[each_index] =
                CLAMP(json_object_get_int(each), -1, cluster->n_switches - 1);
}

static void read_cluster(struct scene *scene, struct scene_codec *codec, json_object *object)
{
    g_auto(GStrv) generic = get_words(object, "generic");
    struct cluster *cluster = scene->cluster = cluster_create(
        (int)array_length(get_object(object, "nodes")), (const char *const *)generic);
    codec->cluster = cluster;
    fields_read(object, cluster_fields, cluster);
    g_array_set_size(scene->statuses, cluster->n_nodes);
    JSON_FOREACH (get_object(object, "nodes"), node)
        read_node(scene, (int)node_index, node);
    JSON_FOREACH (get_object(object, "classes"), entry)
        if (get_text(entry, "nodes"))
            fields_read(entry, class_fields,
                        cluster_add_class(cluster, name_in(entry, "name"),
                                          nodes_from_json(codec, get_object(entry, "nodes")), 1,
                                          1));
    g_array_unref(cluster->licences);
    cluster->licences = licences_from_json(get_object(object, "licences"));
}

static void put_readings(json_object *list, const GPtrArray *readings)
{
    POINTERS_FOREACH (readings, const struct licence_reading, reading) {
        json_object *object = fields_write(append_object(list), reading_fields, reading),
                    *checkouts = put_object(object, "checkouts",
                                            reading->checkouts ? json_object_new_array() : nullptr);
        put_text(object, "name", reading->name);
        put_integer(object, "time", reading->time);
        for (guint i = 0; reading->checkouts && i < reading->checkouts->len; i++)
            fields_write(append_object(checkouts), checkout_fields,
                         &g_array_index(reading->checkouts, struct checkout, i));
    }
}

static GPtrArray *read_readings(json_object *list)
{
    GPtrArray *readings = list ? licence_readings_create() : nullptr;
    JSON_FOREACH (list, object) {
        struct licence_reading *reading = licence_readings_add(
            readings, get_text(object, "name"), get_within(object, "time", 0, NEVER));
        fields_read(object, reading_fields, reading);
        reading->checkouts = get_object(object, "checkouts") ? checkouts_create() : nullptr;
        JSON_FOREACH (get_object(object, "checkouts"), entry) {
            if (!get_text(entry, "user") || !get_text(entry, "host"))
                continue;
            struct checkout checkout = {};
            fields_read(entry, checkout_fields, &checkout);
            g_array_append_val(reading->checkouts, checkout);
        }
    }
    return readings;
}

json_object *scene_to_json(const struct scene *scene)
{
    json_object *object = json_object_new_object();
    put_integer(object, "now", scene->now);
    put_text(object, "zone", g_time_zone_get_identifier(scene->zone));
    policy_put_texts(put_object(object, "policy", json_object_new_object()), scene->policy);
    put_object(object, "cluster", cluster_to_json(scene));
    json_object *list = put_object(object, "reservations", json_object_new_array());
    POINTERS_FOREACH (scene->reservations, const struct reservation, reservation) {
        json_object *entry = fields_write(append_object(list), reservation_fields, reservation);
        put_text(entry, "name", reservation->name);
        put_object(entry, "licences", licences_to_json(reservation->licences));
        reservation_put_shares(entry, reservation);
    }
    if (scene->readings)
        put_readings(put_object(object, "readings", json_object_new_array()), scene->readings);
    json_object *addresses = put_object(object, "addresses", json_object_new_object());
    GHashTableIter iterator;
    g_hash_table_iter_init(&iterator, scene->addresses);
    for (void *host, *words; g_hash_table_iter_next(&iterator, &host, &words);)
        json_object_object_add(addresses, host, json_words(words));
    put_object(object, "memory", state_to_json(scene->memory));
    put_object(object, "jobs", jobs_to_json(scene));
    return object;
}

struct scene *scene_from_json(json_object *object, GError **error)
{
    g_autoptr(scene_t) scene = scene_create(get_within(object, "now", 1, NEVER / 16));
    g_autoptr(GHashTable) sets =
        g_hash_table_new_full(g_str_hash, g_str_equal, g_free, (GDestroyNotify)nodeset_unref);
    struct scene_codec codec = {.sets = sets};
    if (!(scene->zone = g_time_zone_new_identifier(get_text(object, "zone")))) {
        fail(error, "this machine does not know the time zone %s", name_in(object, "zone"));
        return nullptr;
    }
    read_cluster(scene, &codec, get_object(object, "cluster"));
    JSON_FOREACH (get_object(object, "reservations"), entry) {
        struct reservation *reservation =
            reservation_create(name_in(entry, "name"), name_in(entry, "name"), ORIGIN_HOST);
        fields_read(entry, reservation_fields, reservation);
        reservation->licences = licences_from_json(get_object(entry, "licences"));
        reservation_read_shares(entry, reservation);
        g_ptr_array_add(scene->reservations, reservation);
    }
    scene->readings = read_readings(get_object(object, "readings"));
    MEMBERS_FOREACH (get_object(object, "addresses"), host)
        g_hash_table_insert(scene->addresses, g_strdup(host),
                            get_words(get_object(object, "addresses"), host));
    return (scene->policy = policy_from_texts(get_object(object, "policy"), error))
                   && (scene->memory = state_from_json(get_object(object, "memory"), error))
                   && jobs_from_json(&codec, get_object(object, "jobs"), scene->jobs, error)
               ? g_steal_pointer(&scene)
               : nullptr;
}
