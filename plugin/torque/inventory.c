/* SPDX-License-Identifier: GPL-2.0-or-later */

#include "plugin/torque/inventory.h"

#include <string.h>

#include "model/text.h"

/* As in Maui. */
enum { USUAL_OVERRUN = 10 * MINUTE };

const struct device devices[N_DEVICES] = {{"gpu", "gpus", "exec_gpus"},
                                          {"mic", "mics", "exec_mics"}};
static const char *const lasting_words[] = {"physmem", "totmem", "arch", "opsys"};
static const char *const trait_words[] = {"arch", "opsys"};
static const char *const cap_names[N_JOB_CAPS] = {"max_running", "max_user_run", "max_group_run"};

/* From "name=value,name=value". The caller frees it. */
static char *status_value(const char *status, const char *name)
{
    size_t length = strlen(name);
    for (const char *at = status; at; at = strchr(at, ',')) {
        at += *at == ',';
        if (!strncmp(at, name, length) && at[length] == '=')
            return g_strndup(at + length + 1, strcspn(at + length + 1, ","));
    }
    return nullptr;
}

void inventory_note_reports(GHashTable *reports, const struct listing *nodes)
{
    POINTERS_FOREACH (nodes->items, const struct listed, node) {
        const char *status = listed_text(node, "status");
        g_autoptr(GString) report = g_string_new(nullptr);
        for (size_t i = 0; i < G_N_ELEMENTS(lasting_words); i++) {
            g_autofree char *value = status_value(status, lasting_words[i]);
            if (value)
                g_string_append_printf(report, ",%s=%s", lasting_words[i], value);
        }
        if (report->len)
            g_hash_table_insert(reports, g_strdup(node->name), g_strdup(report->str));
    }
}

static uint64_t digest_of(uint64_t digest, const struct listed *listed, const char *const *names)
{
    digest = digest_add(digest, listed->name);
    for (; *names; names++)
        digest = digest_add(digest, listed_text(listed, *names));
    return digest;
}

uint64_t inventory_digest(const struct inventory_sources *sources)
{
    static const char *const
        of_nodes[] = {"np", "properties", "gpus", "mics", nullptr},
        *const of_others[] = {"queue_type",      "started",       "Priority",     "acl_hosts",
                              "acl_host_enable", "max_running",   "max_user_run", "max_group_run",
                              "extra_resc",      "default_queue", nullptr};
    uint64_t digest =
        digest_of(g_hash_table_size(sources->script_licences), sources->server, of_others);
    POINTERS_FOREACH (sources->queues->items, const struct listed, queue) {
        digest = digest_of(digest, queue, of_others);
        digest = digest_add(digest, listed_resource(queue, "resources_default", "neednodes"));
        digest = digest_add(digest, listed_resource(queue, "resources_max", "walltime"));
    }
    POINTERS_FOREACH (sources->nodes->items, const struct listed, node)
        digest = digest_add(digest_of(digest, node, of_nodes),
                            g_hash_table_lookup(sources->reports, node->name));
    return digest;
}

static amount_t count_in(const struct listed *listed, const char *name)
{
    int64_t count = listed_number(listed, name);
    return (amount_t)CLAMP(count, 0, AMOUNT_MAX);
}

static void add_name(GPtrArray *names, const char *name)
{
    g_autofree char *folded = g_ascii_strdown(name, -1);
    if (!g_ptr_array_find_with_equal_func(names, folded, g_str_equal, nullptr)
        && !g_str_equal(folded, "procs") && !g_str_equal(folded, "mem"))
        g_ptr_array_add(names, g_steal_pointer(&folded));
}

/* Torque's own come first. */
static GPtrArray *generic_names(const struct inventory_sources *sources, int *device_resources)
{
    GPtrArray *names = g_ptr_array_new_null_terminated(1, g_free, true);
    for (int i = 0; i < N_DEVICES; i++) {
        bool is_there = false;
        POINTERS_FOREACH (sources->nodes->items, const struct listed, node)
            is_there |= count_in(node, devices[i].word) > 0;
        device_resources[i] = is_there ? RESOURCE_FIRST_GENERIC + (int)names->len : -1;
        if (is_there)
            add_name(names, devices[i].resource);
    }
    POINTERS_FOREACH (sources->policy->records[SCOPE_NODE], const struct record, record) {
        const struct setting *generic = settings_find(record->settings, KEY_GENERIC_RESOURCES);
        if (!generic || !g_ascii_strcasecmp(record->name, GLOBAL_NODE))
            continue;
        for (guint i = 0; i < generic->items->len; i++)
            add_name(names, g_array_index(generic->items, struct item, i).name);
    }
    return names;
}

static amount_t reported_megabytes(const char *report, const char *name)
{
    g_autofree char *text = status_value(report, name);
    double megabytes = 0;
    return size_parse(text, &megabytes) ? (amount_t)MIN(megabytes, AMOUNT_MAX) : 0;
}

static void add_node(struct inventory *inventory, int index, const struct listed *listed,
                     const char *report)
{
    struct cluster *cluster = inventory->cluster;
    struct node *node =
        cluster_define_node(cluster, index, listed->name, listed_text(listed, "properties"));
    node->capacity[RESOURCE_PROCS] = count_in(listed, "np");
    node->capacity[RESOURCE_MEMORY] = reported_megabytes(report, "physmem");
    node->swap = reported_megabytes(report, "totmem");
    for (int i = 0; i < N_DEVICES; i++)
        if (inventory->device_resources[i] >= 0)
            node->capacity[inventory->device_resources[i]] = count_in(listed, devices[i].word);
    g_hash_table_insert(inventory->short_names, g_strndup(node->name, strcspn(node->name, ".")),
                        GINT_TO_POINTER(index));
    for (size_t i = 0; i < G_N_ELEMENTS(trait_words); i++) {
        g_autofree char *value = status_value(report, trait_words[i]),
                        *trait = g_strconcat(trait_words[i], "=", value, nullptr);
        struct nodeset *nodes = g_hash_table_lookup(inventory->traits, trait);
        if (!nodes)
            g_hash_table_insert(inventory->traits, g_strdup(trait),
                                nodes = nodeset_create(cluster->n_nodes));
        nodeset_put(nodes, index, true);
    }
}

/* The cluster is not yet marked as real, so its layout has the counts that the policy wrote. */
static void take_counts_from_policy(struct inventory *inventory,
                                    const struct inventory_sources *sources)
{
    struct cluster *cluster = inventory->cluster;
    g_autoptr(layout_t) written = layout_create(sources->policy, cluster);
    int first = RESOURCE_FIRST_GENERIC;
    for (int i = 0; i < N_DEVICES; i++)
        first += inventory->device_resources[i] >= 0;
    for (int node = 0; node < cluster->n_nodes; node++)
        for (int resource = first; resource < cluster->n_resources; resource++)
            cluster->nodes[node].capacity[resource] = written->nodes[node].capacity[resource];
    for (guint i = 0; i < written->licences->len; i++) {
        const struct licence *licence = &g_array_index(written->licences, struct licence, i);
        licences_add(cluster->licences, licence->name, licence->count);
    }
    g_autoptr(GPtrArray) polled = g_ptr_array_new();
    POINTERS_FOREACH (sources->policy->records[SCOPE_LICENCE], const struct record, record)
        g_ptr_array_add(polled, record->name);
    g_autofree void **asked = g_hash_table_get_keys_as_array(sources->script_licences, nullptr);
    for (void **name = asked; *name; name++)
        g_ptr_array_add(polled, *name);
    POINTERS_FOREACH (polled, const char, name)
        if (licences_find(cluster->licences, name) < 0)
            licences_add(cluster->licences, name, UNCOUNTED_LICENCES);
}

static void read_caps(const struct listed *listed, struct setting *caps)
{
    for (int i = 0; i < N_JOB_CAPS; i++)
        caps[i].number = caps[i].soft = count_in(listed, cap_names[i]);
}

/* A request for nodes, of which only the properties and names count. */
static void keep_needed_nodes(const struct inventory *inventory, const char *request,
                              struct nodeset *nodes)
{
    g_autoptr(nodeset_t) any = nodeset_create(nodes->size);
    g_auto(GStrv) parts = text_words(request, "+");
    for (char **part = parts; *part; part++) {
        g_autoptr(nodeset_t) own = nodeset_create_full(nodes->size);
        g_auto(GStrv) words = text_words(*part, ":");
        for (char **word = words; *word; word++) {
            if (strchr(*word, '=') || !(*word)[strspn(*word, "0123456789")])
                continue;
            g_autoptr(nodeset_t) having = layout_match_features(inventory->layout, *word);
            if (inventory_find_node(inventory, *word) >= 0)
                nodeset_put(having, inventory_find_node(inventory, *word), true);
            nodeset_intersect(own, having);
        }
        nodeset_unite(any, own);
    }
    nodeset_intersect(nodes, any);
}

static struct nodeset *nodes_of_queue(const struct inventory *inventory, const struct listed *queue)
{
    int n_nodes = inventory->cluster->n_nodes;
    /* By convention, a list that the server does not enforce names the queue's nodes. */
    const char *hosts = listed_flag(queue, "acl_host_enable") ? nullptr
                                                              : listed_text(queue, "acl_hosts"),
               *needed = listed_resource(queue, "resources_default", "neednodes");
    struct nodeset *nodes = hosts ? nodeset_create(n_nodes) : nodeset_create_full(n_nodes);
    g_auto(GStrv) names = text_words(hosts ? hosts : "", ", ");
    for (char **name = names; *name; name++) {
        int named = inventory_find_node(inventory, *name);
        if (named >= 0)
            nodeset_put(nodes, named, true);
        for (int node = 0; strchr(*name, '*') && node < n_nodes; node++)
            if (g_pattern_match_simple(*name, inventory->cluster->nodes[node].name))
                nodeset_put(nodes, node, true);
    }
    if (needed && *needed)
        keep_needed_nodes(inventory, needed, nodes);
    return nodes;
}

static void add_queue(struct inventory *inventory, const struct listed *queue,
                      const struct listed *server)
{
    const char *type = listed_text(queue, "queue_type");
    bool routes = !type || g_ascii_toupper(*type) != 'E';
    if (routes || !listed_flag(queue, "started"))
        g_hash_table_insert(
            inventory->closed_queues, g_strdup(queue->name),
            g_strdup_printf(routes ? "queue %s has yet to route it" : "queue %s is stopped",
                            queue->name));
    if (routes)
        return;
    struct job_class *job_class =
        cluster_add_class(inventory->cluster, queue->name, nodes_of_queue(inventory, queue), 0, 0);
    int64_t priority = listed_number(queue, "Priority");
    job_class->priority = (int)CLAMP(priority, -AMOUNT_MAX, AMOUNT_MAX);
    job_class->is_default = !g_strcmp0(listed_text(server, "default_queue"), queue->name);
    span_parse(listed_resource(queue, "resources_max", "walltime"), &job_class->max_time);
    read_caps(queue, job_class->job_caps);
}

struct inventory *inventory_create(const struct inventory_sources *sources)
{
    struct inventory *inventory = g_new0(struct inventory, 1);
    g_autoptr(GPtrArray) generic = generic_names(sources, inventory->device_resources);
    const GPtrArray *nodes = sources->nodes->items;
    const char *site_resources = listed_text(sources->server, "extra_resc");
    struct cluster *cluster = cluster_create((int)nodes->len, (const char *const *)generic->pdata);
    inventory->cluster = cluster;
    inventory->closed_queues = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
    inventory->short_names = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, nullptr);
    inventory->traits =
        g_hash_table_new_full(g_str_hash, g_str_equal, g_free, (GDestroyNotify)nodeset_unref);
    inventory->site_resources = text_words(site_resources ? site_resources : "", ", ");
    for (int i = 0; i < cluster->n_nodes; i++) {
        const struct listed *node = nodes->pdata[i];
        add_node(inventory, i, node, g_hash_table_lookup(sources->reports, node->name));
    }
    take_counts_from_policy(inventory, sources);
    cluster->is_real = true;
    cluster->max_overrun = USUAL_OVERRUN;
    read_caps(sources->server, cluster->job_caps);
    inventory->layout = layout_create(sources->policy, cluster);
    POINTERS_FOREACH (sources->queues->items, const struct listed, queue)
        add_queue(inventory, queue, sources->server);
    return inventory;
}

void inventory_destroy(struct inventory *inventory)
{
    if (!inventory)
        return;
    layout_unref(inventory->layout);
    cluster_unref(inventory->cluster);
    g_hash_table_unref(inventory->closed_queues);
    g_hash_table_unref(inventory->short_names);
    g_hash_table_unref(inventory->traits);
    g_strfreev(inventory->site_resources);
    g_free(inventory);
}

int inventory_find_node(const struct inventory *inventory, const char *name)
{
    int node = cluster_find_node(inventory->cluster, name);
    g_autofree char *short_name = node < 0 ? g_strndup(name, strcspn(name, ".")) : nullptr;
    void *index;
    return short_name
                   && g_hash_table_lookup_extended(inventory->short_names, short_name, nullptr,
                                                   &index)
               ? GPOINTER_TO_INT(index)
               : node;
}

struct node_status node_status_of(const struct listed *node)
{
    static const char *const working[] = {"free", "job-exclusive", "job-sharing", "busy", nullptr};
    const char *state = listed_text(node, "state"), *power = listed_text(node, "power_state");
    g_autofree char *load = status_value(listed_text(node, "status"), "loadave");
    g_auto(GStrv) words = text_words(state ? state : "down", ", ");
    struct node_status status = {.load = load ? g_ascii_strtod(load, nullptr) : 0};
    bool is_broken = !*words || (power && !g_str_equal(power, "Running"));
    for (char **word = words; *word; word++)
        is_broken |= !g_strv_contains(working, *word) && !g_str_equal(*word, "offline");
    status.is_drained = g_strv_contains((const char *const *)words, "offline");
    status.is_draining = status.is_drained && !is_broken;
    /* Its mom says "busy" while it is past its $max_load. */
    status.state = is_broken || status.is_drained                        ? NODE_DOWN
                   : g_strv_contains((const char *const *)words, "busy") ? NODE_SETTLING
                                                                         : NODE_UP;
    return status;
}

bool node_reports(const struct listed *node)
{
    const char *state = listed_text(node, "state");
    return listed_text(node, "status") && state && !strstr(state, "down")
           && !strstr(state, "unknown");
}

/* In "jobs=12.head(cput=3,mem=5kb) 13.head", the brackets have commas of their own. */
bool node_reports_job(const struct listed *node, const char *job)
{
    const char *status = listed_text(node, "status"),
               *at = status ? strstr(status, "jobs=") : nullptr;
    while (at && (at = strstr(at + 1, job)))
        if (strchr("= ", at[-1]) && strchr(" ,(", at[strlen(job)]))
            return true;
    return false;
}

/* "0,2-3/12.head,1/13.head" */
char **node_occupants(const struct listed *node)
{
    g_autoptr(GStrvBuilder) ids = g_strv_builder_new();
    for (const char *at = listed_text(node, "jobs"); at && (at = strchr(at, '/'));) {
        at++;
        g_autofree char *id = g_strndup(at, strcspn(at, ", "));
        g_strv_builder_add(ids, id);
    }
    return g_strv_builder_end(ids);
}
