/* SPDX-License-Identifier: GPL-2.0-or-later */

#include "plugin/torque/wishes.h"

#include <string.h>

#include "model/text.h"

enum { MOST_COUNT = 10000000, MOST_ITEMS = 10000 };

struct reader {
    struct wishes *wishes;
    const struct inventory *inventory;
    const char *name, *value; /* of the resource at hand */
    struct lots *lots; /* that it bears on */
    int procs, cpus, tasks_per_node;
};

G_GNUC_PRINTF(2, 3) static void object(struct reader *reader, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *why = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    if (!reader->wishes->problem)
        reader->wishes->problem = g_strdup_printf("its request %.40s=%.100s cannot be met: %.200s",
                                                  reader->name, reader->value, why);
}

static int read_count(struct reader *reader, const char *text, int least)
{
    gint64 count = least;
    if (!g_ascii_string_to_signed(text, 10, least, MOST_COUNT, &count, NULL))
        object(reader, "'%s' is not a count from %d to %d", text, least, MOST_COUNT);
    return (int)count;
}

static double read_size(struct reader *reader)
{
    double megabytes = 0;
    if (!size_parse(reader->value, &megabytes))
        object(reader, "that is not a size");
    return MIN(megabytes, AMOUNT_MAX + 1.0);
}

static void replace_text(char **field, const char *text)
{
    g_free(*field);
    *field = g_strdup(text);
}

static struct lots new_lots(int count, int procs)
{
    return (struct lots){count, procs, .node = -1, .features = g_string_new(NULL),
                         .generic = licences_create()};
}

static void clear_lots(void *data)
{
    struct lots *lots = data;
    nodeset_unref(lots->among);
    g_string_free(lots->features, true);
    g_array_unref(lots->generic);
}

static struct lots *add_lots(struct wishes *wishes, int count, int procs)
{
    struct lots lots = new_lots(count, procs);
    g_array_append_val(wishes->lots, lots);
    return &g_array_index(wishes->lots, struct lots, wishes->lots->len - 1);
}

static void confine(struct lots *lots, const struct nodeset *nodes)
{
    if (lots->among)
        nodeset_intersect(lots->among, nodes);
    else
        lots->among = nodeset_copy(nodes);
}

/* A property, or several with "|" between them of which any will do. */
static bool is_feature(const char *word)
{
    static const char allowed[] = G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "_.@+-";
    for (size_t length; (length = strspn(word, allowed)) > 0; word += length + 1)
        if (word[length] != '|')
            return !word[length];
    return false;
}

static void add_feature(struct reader *reader, const char *word)
{
    GString *features = reader->lots->features;
    if (!is_feature(word))
        object(reader, "'%s' is not a property of nodes", word);
    else
        g_string_append_printf(features, strchr(word, '|') ? "%s(%s)" : "%s%s",
                               features->len ? "&" : "", word);
}

static void read_features(struct reader *reader)
{
    g_auto(GStrv) words = text_words(reader->value, ":&,");
    for (char **word = words; *word; word++)
        add_feature(reader, *word);
}

static int device_named(const char *word, size_t length)
{
    for (int i = 0; i < N_DEVICES; i++)
        if (strlen(devices[i].word) == length
            && !g_ascii_strncasecmp(word, devices[i].word, length))
            return i;
    return -1;
}

static void read_device_count(struct reader *reader, int device, const char *text)
{
    reader->lots->devices[device] = read_count(reader, text, 0);
    if (reader->lots->devices[device]
        && cluster_find_resource(reader->inventory->cluster, devices[device].resource) < 0)
        object(reader, "no node has %s", devices[device].word);
}

static void read_node_word(struct reader *reader, const char *word)
{
    /* The mom sets these, from the request itself. */
    static const char *const gpu_modes[] = {
        "default",          "shared",   "exclusive", "exclusive_process",
        "exclusive_thread", "reseterr", NULL};
    const char *equals = strchr(word, '=');
    int device = equals ? device_named(word, equals - word) : -1,
        node = inventory_find_node(reader->inventory, word);
    if (g_str_has_prefix(word, "ppn="))
        reader->lots->procs = read_count(reader, equals + 1, 1);
    else if (device >= 0)
        read_device_count(reader, device, equals + 1);
    else if (equals)
        object(reader, "'%s' is not known", word);
    else if (node >= 0 && reader->lots->node < 0)
        reader->lots->node = node;
    else if (!reader->lots->devices[0] || !g_strv_contains(gpu_modes, word))
        add_feature(reader, word);
}

/* The server must be given each node once. */
static void merge_last_if_repeated(struct wishes *wishes)
{
    struct lots *all = (struct lots *)wishes->lots->data, *last = all + wishes->lots->len - 1;
    for (struct lots *earlier = all; last->node >= 0 && earlier < last; earlier++) {
        if (earlier->node != last->node || last->count != 1 || last->features->len)
            continue;
        earlier->procs = MIN(earlier->procs + last->procs, MOST_COUNT);
        for (int i = 0; i < N_DEVICES; i++)
            earlier->devices[i] = MIN(earlier->devices[i] + last->devices[i], MOST_COUNT);
        g_array_set_size(wishes->lots, wishes->lots->len - 1);
        return;
    }
}

/* "2:ppn=4:fast+node07:gpus=1#excl" */
static void read_nodes(struct reader *reader)
{
    struct wishes *wishes = reader->wishes;
    g_auto(GStrv) pieces = g_strsplit(reader->value, "#", -1);
    g_auto(GStrv) items = text_words(pieces[0] ? pieces[0] : "", "+");
    if (!*items || g_strv_length(items) > MOST_ITEMS) {
        object(reader, "it must have from 1 to %d items", MOST_ITEMS);
        return;
    }
    for (char **item = items; *item; item++) {
        g_auto(GStrv) words = text_words(*item, ":");
        bool has_count = *words && !words[0][strspn(words[0], "0123456789")];
        reader->lots = add_lots(wishes, has_count ? read_count(reader, words[0], 1) : 1, 1);
        reader->lots->are_nodes = true;
        for (char **word = words + has_count; *word; word++)
            read_node_word(reader, *word);
        merge_last_if_repeated(wishes);
    }
    reader->lots = &wishes->every;
    for (char **suffix = pieces + 1; *suffix; suffix++)
        if (g_str_equal(*suffix, "excl"))
            wishes->every.takes_nodes = true;
        else if (!g_str_equal(*suffix, "shared"))
            add_feature(reader, *suffix);
}

static void add_consumable(struct reader *reader, const char *name, int count)
{
    const struct cluster *cluster = reader->inventory->cluster;
    struct wishes *wishes = reader->wishes;
    int device = device_named(name, strlen(name));
    name =
        device >= 0 && cluster_find_resource(cluster, name) < 0 ? devices[device].resource : name;
    if (licences_find(cluster->licences, name) >= 0) {
        licences_add(wishes->licences, name,
                     (amount_t)MIN((int64_t)count * reader->lots->count, AMOUNT_MAX));
    } else if (cluster_find_resource(cluster, name) >= RESOURCE_FIRST_GENERIC) {
        licences_add(reader->lots->generic, name, count);
    } else {
        if (!wishes->problem)
            wishes->unknown_licence = g_ascii_strdown(name, -1);
        object(reader, "the policy has no LICENSECFG or GRES named %s", name);
    }
}

/* "matlab", "matlab:2", "matlab+2", "matlab@2" or "matlab=2"; several have + % or , between them.
 */
static void read_consumables(struct reader *reader)
{
    g_auto(GStrv) words = text_words(reader->value, ":+@=%,");
    if (!*words)
        object(reader, "it names nothing");
    for (char **word = words; *word; word++) {
        bool has_count = word[1] && !word[1][strspn(word[1], "0123456789")];
        add_consumable(reader, *word, has_count ? read_count(reader, word[1], 1) : 1);
        word += has_count;
    }
}

static void read_hosts(struct reader *reader)
{
    g_autoptr(nodeset_t) nodes = nodeset_create(reader->inventory->cluster->n_nodes);
    g_auto(GStrv) names = text_words(reader->value, "+:,");
    for (char **name = names; *name; name++)
        if (inventory_find_node(reader->inventory, *name) >= 0)
            nodeset_put(nodes, inventory_find_node(reader->inventory, *name), true);
        else
            object(reader, "there is no node %s", *name);
    confine(reader->lots, nodes);
}

static void read_partitions(struct reader *reader)
{
    const struct layout *layout = reader->inventory->layout;
    g_autoptr(nodeset_t) nodes = nodeset_create(layout->cluster->n_nodes);
    g_auto(GStrv) names = text_words(reader->value, ":,|");
    for (char **name = names; *name; name++) {
        int partition = layout_find_partition(layout, *name);
        if (partition >= 0)
            nodeset_unite(nodes, layout->partitions[partition].nodes);
        else if (g_str_equal(*name, "ALL"))
            return;
        else
            object(reader, "there is no partition %s", *name);
    }
    confine(reader->lots, nodes);
}

static void read_trait(struct reader *reader)
{
    g_autofree char *trait = g_strconcat(
        g_ascii_strcasecmp(reader->name, "arch") ? "opsys=" : "arch=", reader->value, NULL);
    const struct nodeset *nodes = g_hash_table_lookup(reader->inventory->traits, trait);
    if (nodes)
        confine(reader->lots, nodes);
    else
        object(reader, "no node reports that");
}

static void read_access(struct reader *reader)
{
    static const struct {
        const char *name;
        enum node_access access;
        enum sharing_wish sharing;
    } choices[] = {{"shared", ACCESS_SHARED},
                   {"singleuser", ACCESS_SINGLE_USER},
                   {"singlejob", ACCESS_SINGLE_JOB},
                   {"dedicated", ACCESS_SINGLE_JOB},
                   {"singletask", ACCESS_SINGLE_TASK},
                   {"singlegroup", ACCESS_SHARED, SHARES_IN_GROUP},
                   {"singleaccount", ACCESS_SHARED, SHARES_IN_ACCOUNT},
                   {"singleclass", ACCESS_SHARED, SHARES_IN_CLASS}};
    for (size_t i = 0; i < G_N_ELEMENTS(choices); i++) {
        if (g_ascii_strcasecmp(reader->value, choices[i].name) != 0)
            continue;
        reader->wishes->access = MAX(reader->wishes->access, choices[i].access);
        reader->wishes->sharing = choices[i].sharing;
        return;
    }
    object(reader, "write shared, singleuser, singlegroup, singleaccount, singleclass, singlejob "
                   "or singletask");
}

static void read_match(struct reader *reader)
{
    if (!g_ascii_strcasecmp(reader->value, "exactnode"))
        reader->wishes->match |= MATCH_EXACT_NODES;
    else if (!g_ascii_strcasecmp(reader->value, "exactproc"))
        reader->wishes->match |= MATCH_EXACT_PROCS;
    else
        object(reader, "write exactnode or exactproc");
}

static void read_flags(struct reader *reader)
{
    g_auto(GStrv) words = text_words(reader->value, ":,");
    for (char **word = words; *word; word++) {
        if (!g_ascii_strcasecmp(*word, "ADVRES") && word[1])
            replace_text(&reader->wishes->reservation, *++word);
        else if (!g_ascii_strcasecmp(*word, "ADVRES"))
            object(reader, "name the reservation, as in ADVRES:name");
        else if (!g_ascii_strcasecmp(*word, "DEDICATEDNODE"))
            reader->lots->takes_nodes = true;
        else if (g_ascii_strcasecmp(*word, "RESTARTABLE") != 0
                 && g_ascii_strcasecmp(*word, "SUSPENDABLE") != 0)
            object(reader, "only the policy gives the flag %s", *word);
    }
}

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
        read_device_count(reader, device, reader->value);
    else if (is_named(reader, "feature features"))
        read_features(reader);
    else if (is_named(reader, "gres software"))
        read_consumables(reader);
    else if (is_named(reader, "arch opsys os"))
        read_trait(reader);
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
            object(reader, "that is not a duration");
    } else if (is_named(reader, "nodes"))
        read_nodes(reader);
    else if (is_named(reader, "procs"))
        reader->procs = read_count(reader, reader->value, 0);
    else if (is_named(reader, "ncpus"))
        reader->cpus = read_count(reader, reader->value, 0);
    else if (is_named(reader, "tpn taskspn"))
        reader->tasks_per_node = read_count(reader, reader->value, 1);
    else if (is_named(reader, "mem"))
        wishes->memory = read_size(reader);
    else if (is_named(reader, "pmem dmem"))
        wishes->proc_memory = read_size(reader);
    else if (is_named(reader, "vmem"))
        wishes->swap = read_size(reader);
    else if (is_named(reader, "pvmem"))
        wishes->proc_swap = read_size(reader);
    else if (is_named(reader, "file"))
        wishes->disk = read_size(reader);
    else if (is_named(reader, "host hostlist"))
        read_hosts(reader);
    else if (is_named(reader, "partition"))
        read_partitions(reader);
    else if (is_named(reader, "naccesspolicy"))
        read_access(reader);
    else if (is_named(reader, "nmatchpolicy"))
        read_match(reader);
    else if (is_named(reader, "flags jobflags"))
        read_flags(reader);
    else if (is_named(reader, "qos"))
        replace_text(&wishes->qos, reader->value);
    else if (is_named(reader, "advres"))
        replace_text(&wishes->reservation, reader->value);
    else if (!g_strv_contains((const char *const *)reader->inventory->site_resources, reader->name))
        object(reader, "Lanai does not know that resource");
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
            object(reader, "-W x= takes NAME:VALUE, and neither nodes nor walltime");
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
        lots->count = read_count(reader, reader->value, 1);
    } else if (is_named(reader, "node")
               || (is_named(reader, "lprocs") && g_str_equal(reader->value, "all"))) {
        lots->procs = is_named(reader, "lprocs") ? 0 : lots->procs;
        lots->takes_nodes = true;
        lots->most_per_node = 1;
    } else if (is_named(reader, "lprocs core thread")) {
        int procs = read_count(reader, reader->value, 1);
        lots->procs = lots->procs ? MAX(lots->procs, procs) : 0;
    } else if (is_named(reader, "maxtpn")) {
        lots->most_per_node = lots->most_per_node ? 1 : read_count(reader, reader->value, 1);
    } else if (is_named(reader, "single_job_access")) {
        lots->takes_nodes = true;
    } else if (is_named(reader, "memory")) {
        lots->memory = read_size(reader);
    } else if (is_named(reader, "swap")) {
        reader->wishes->swap += read_size(reader) * lots->count;
    } else if (is_named(reader, "disk")) {
        reader->wishes->disk += read_size(reader) * lots->count;
    } else {
        object(reader,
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
                            ? MAX(g_ascii_strtoll(each->resource + length + 1, NULL, 10), 0)
                            : 0;
        if (index != last)
            reader->lots = add_lots(reader->wishes, 1, 1);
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
        first = procs ? first : add_lots(wishes, 1, 1);
        first->procs += (int)((reader->cpus - MAX(procs, 1) + first->count - 1) / first->count);
        return;
    }
    bool is_bare = procs == 1 && first->node < 0 && !first->devices[0] && !first->devices[1];
    if (procs && (!reader->procs || (!is_bare && reader->procs <= procs)))
        return;
    int each = MAX(reader->tasks_per_node, 1);
    struct lots *lots = is_bare ? first : add_lots(wishes, 1, 1);
    lots->count = (MAX(reader->procs, 1) + each - 1) / each;
    lots->procs = each;
    lots->are_nodes = false;
    lots->most_per_node = reader->tasks_per_node > 0;
}

bool attribute_is_wish(const struct attribute *attribute)
{
    static const char *const names[] = {"Resource_List",   "req_information", "x",
                                        "request_version", "node_exclusive",  NULL};
    return g_strv_contains(names, attribute->name);
}

void wishes_read(struct wishes *wishes, const struct inventory *inventory, const struct listed *job)
{
    *wishes =
        (struct wishes){g_array_new(false, false, sizeof(struct lots)), new_lots(1, 1),
                        .match = (unsigned)policy_number(inventory->layout->policy, KEY_NODE_MATCH),
                        .licences = licences_create()};
    g_array_set_clear_func(wishes->lots, clear_lots);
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
}

void wishes_clear(struct wishes *wishes)
{
    g_array_unref(wishes->lots);
    clear_lots(&wishes->every);
    g_array_unref(wishes->licences);
    g_free(wishes->qos);
    g_free(wishes->reservation);
    g_free(wishes->problem);
    g_free(wishes->unknown_licence);
}
