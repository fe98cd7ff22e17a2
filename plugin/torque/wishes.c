/* SPDX-License-Identifier: GPL-2.0-or-later */

#include "plugin/torque/wishes.h"

#include <string.h>

#include "model/text.h"
#include "plugin/torque/wish_values.h"

static bool is_named(const struct reader *reader, const char *names)
{
    size_t length = strlen(reader->name);
    for (const char *at = names; *at; at += strcspn(at, " "), at += *at == ' ')
        if (strcspn(at, " ") == length && !g_ascii_strncasecmp(at, reader->name, length))
            return true;
    return false;
}

/* What means the same in -l and in -L. Returns whether it was such a thing. */
static bool read_common(struct reader *reader)
{
    int device = device_named(reader->name, strlen(reader->name));
    if (device >= 0)
        wish_devices(reader, device, reader->value);
    else if (is_named(reader, "feature features"))
        wish_features(reader);
    else if (is_named(reader, "gres software"))
        wish_consumables(reader);
    else if (is_named(reader, "arch opsys os"))
        wish_trait(reader);
    else
        return false;
    return true;
}

static void read_resource(struct reader *reader)
{
    /* The server or the mom sees to these, or they only label the job. */
    static const char not_ours[] = "cput pcput cpupercent nice nodect neednodes procct prologue "
                                   "epilogue cpuclock other loglevel var jgroup gattr";
    struct wishes *wishes = reader->wishes;
    if (is_named(reader, not_ours) || read_common(reader))
        return;
    if (is_named(reader, "walltime")) {
        if (!span_parse(reader->value, &wishes->time_limit))
            wish_refuse(reader, "that is not a duration");
    } else if (is_named(reader, "nodes"))
        wish_nodes(reader);
    else if (is_named(reader, "procs"))
        reader->procs = wish_count(reader, reader->value, 0);
    else if (is_named(reader, "ncpus"))
        reader->cpus = wish_count(reader, reader->value, 0);
    else if (is_named(reader, "tpn taskspn"))
        reader->tasks_per_node = wish_count(reader, reader->value, 1);
    else if (is_named(reader, "mem"))
        wishes->memory = wish_size(reader);
    else if (is_named(reader, "pmem dmem"))
        wishes->proc_memory = wish_size(reader);
    else if (is_named(reader, "vmem"))
        wishes->swap = wish_size(reader);
    else if (is_named(reader, "pvmem"))
        wishes->proc_swap = wish_size(reader);
    else if (is_named(reader, "file"))
        wishes->disk = wish_size(reader);
    else if (is_named(reader, "host hostlist"))
        wish_hosts(reader);
    else if (is_named(reader, "partition"))
        wish_partitions(reader);
    else if (is_named(reader, "naccesspolicy"))
        wish_access(reader);
    else if (is_named(reader, "nmatchpolicy"))
        wish_match(reader);
    else if (is_named(reader, "flags jobflags"))
        wish_flags(reader);
    else if (is_named(reader, "qos"))
        wish_replace_text(&wishes->qos, reader->value);
    else if (is_named(reader, "advres"))
        wish_replace_text(&wishes->reservation, reader->value);
    else if (!g_strv_contains((const char *const *)reader->inventory->site_resources, reader->name))
        wish_refuse(reader, "Lanai does not know that resource");
}

/* "QOS:hi;FLAGS:ADVRES:maint" */
static void read_extension(struct reader *reader, const char *text)
{
    g_auto(GStrv) items = text_words(text, ";");
    for (char **item = items; *item; item++) {
        char *name = g_strstrip(g_strdelimit(*item, "\"'", ' '));
        char *value = name + strcspn(name, ":=");
        if (*value)
            *value++ = '\0';
        reader->name = name;
        reader->value = value;
        if (*name && (!*value || is_named(reader, "nodes walltime")))
            wish_refuse(reader, "-W x= takes NAME:VALUE, and neither nodes nor walltime");
        else if (*name)
            read_resource(reader);
    }
}

/* One of the server's names for the parts of -L. */
static void read_task_resource(struct reader *reader)
{
    static const char not_ours[] = "total_memory total_swap gpu_mode thread_usage_policy pack cpt "
                                   "hostlist task_usage";
    struct lots *lots = reader->lots;
    if (is_named(reader, not_ours) || read_common(reader))
        return;
    if (is_named(reader, "task_count")) {
        lots->count = wish_count(reader, reader->value, 1);
    } else if (is_named(reader, "node")
               || (is_named(reader, "lprocs") && g_str_equal(reader->value, "all"))) {
        lots->procs = is_named(reader, "lprocs") ? 0 : lots->procs;
        lots->takes_nodes = true;
        lots->most_per_node = 1;
    } else if (is_named(reader, "lprocs core thread")) {
        int procs = wish_count(reader, reader->value, 1);
        lots->procs = lots->procs ? MAX(lots->procs, procs) : 0;
    } else if (is_named(reader, "maxtpn")) {
        lots->most_per_node = lots->most_per_node ? 1 : wish_count(reader, reader->value, 1);
    } else if (is_named(reader, "single_job_access")) {
        lots->takes_nodes = true;
    } else if (is_named(reader, "memory")) {
        lots->memory = wish_size(reader);
    } else if (is_named(reader, "swap")) {
        reader->wishes->swap += wish_size(reader) * lots->count;
    } else if (is_named(reader, "disk")) {
        reader->wishes->disk += wish_size(reader) * lots->count;
    } else {
        wish_refuse(reader,
                    "Lanai plans by whole nodes and processors; ask for place=node, or for lprocs");
    }
}

/* Each is NAME.INDEX, and those of one index come together. */
static void read_tasks(struct reader *reader, const struct listed *job)
{
    int64_t last = -1;
    ATTRIBUTES_FOREACH(job, each)
    {
        if (!g_str_equal(each->name, "req_information"))
            continue;
        size_t length = strcspn(each->resource, ".");
        g_autofree char *name = g_strndup(each->resource, length);
        int64_t index = each->resource[length]
                            ? MAX(g_ascii_strtoll(each->resource + length + 1, nullptr, 10), 0)
                            : 0;
        if (index != last)
            reader->lots = wishes_add_lots(reader->wishes, 1, 1);
        last = index;
        reader->name = name;
        reader->value = each->value;
        read_task_resource(reader);
    }
    reader->lots = &reader->wishes->every;
}

/* A queue's default can put any of nodes, procs and ncpus beside the one that the user gave. */
static void reconcile_counts(struct reader *reader)
{
    struct wishes *wishes = reader->wishes;
    struct lots *first = (struct lots *)wishes->lots->data;
    int64_t procs = 0;
    for (guint i = 0; i < wishes->lots->len; i++) {
        if (!reader->procs)
            first[i].procs = MAX(first[i].procs, reader->tasks_per_node);
        procs += (int64_t)first[i].count * first[i].procs;
    }
    if (reader->cpus > MAX(procs, reader->procs)) {
        first = procs ? first : wishes_add_lots(wishes, 1, 1);
        first->procs += (int)((reader->cpus - MAX(procs, 1) + first->count - 1) / first->count);
        return;
    }
    bool is_bare = procs == 1 && first->node < 0 && !first->devices[0] && !first->devices[1];
    if (procs && (!reader->procs || (!is_bare && reader->procs <= procs)))
        return;
    int each = MAX(reader->tasks_per_node, 1);
    struct lots *lots = is_bare ? first : wishes_add_lots(wishes, 1, 1);
    lots->count = (MAX(reader->procs, 1) + each - 1) / each;
    lots->procs = each;
    lots->are_nodes = false;
    lots->most_per_node = reader->tasks_per_node > 0;
}

/* Lots that compete for nodes take the planner a time that grows with the square of their number.
 */
static void refuse_too_many_lots(struct wishes *wishes)
{
    enum { MOST_LOOSE_LOTS = 64 };
    int count = 0;
    for (guint i = 0; i < wishes->lots->len; i++)
        count += g_array_index(wishes->lots, struct lots, i).node < 0;
    if (count > MOST_LOOSE_LOTS && !wishes->problem)
        wishes->problem =
            g_strdup_printf("its request is past the limit of %d parts that name no node; join "
                            "those that are alike, as in nodes=100:ppn=4",
                            MOST_LOOSE_LOTS);
}

bool attribute_is_wish(const struct attribute *attribute)
{
    static const char *const names[] = {"Resource_List",   "req_information", "x",
                                        "request_version", "node_exclusive",  nullptr};
    return g_strv_contains(names, attribute->name);
}

void wishes_read(struct wishes *wishes, const struct inventory *inventory, const struct listed *job)
{
    *wishes =
        (struct wishes){g_array_new(false, false, sizeof(struct lots)), lots_create(1, 1),
                        .match = (unsigned)policy_number(inventory->layout->policy, KEY_NODE_MATCH),
                        .licences = licences_create()};
    g_array_set_clear_func(wishes->lots, lots_clear);
    wishes->every.takes_nodes = listed_flag(job, "node_exclusive");
    struct reader reader = {wishes, inventory, .lots = &wishes->every};
    /* A server with cgroups writes req_information for -l too. */
    bool has_tasks = listed_number(job, "request_version") >= 2;
    if (has_tasks)
        read_tasks(&reader, job);
    has_tasks &= wishes->lots->len > 0;
    ATTRIBUTES_FOREACH(job, each)
    {
        reader.name = each->resource;
        reader.value = each->value;
        if (g_str_equal(each->name, "x"))
            read_extension(&reader, each->value);
        else if (g_str_equal(each->name, "Resource_List")
                 && !(has_tasks && is_named(&reader, "nodes procs ncpus")))
            read_resource(&reader);
    }
    if (!has_tasks)
        reconcile_counts(&reader);
    refuse_too_many_lots(wishes);
}

void wishes_clear(struct wishes *wishes)
{
    g_array_unref(wishes->lots);
    lots_clear(&wishes->every);
    g_array_unref(wishes->licences);
    g_free(wishes->qos);
    g_free(wishes->reservation);
    g_free(wishes->problem);
    g_free(wishes->unknown_licence);
}
