/* SPDX-License-Identifier: GPL-2.0-or-later */

#include "plugin/torque/wish_values.h"

#include <string.h>

#include "model/text.h"

/* Each property is looked for on every node. */
enum { MOST_COUNT = 10'000'000, MOST_ITEMS = 10000, MOST_PROPERTIES = 1000 };

void wish_refuse(struct reader *reader, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *why = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    if (!reader->wishes->problem)
        reader->wishes->problem = g_strdup_printf("its request %.40s=%.100s cannot be met: %.200s",
                                                  reader->name, reader->value, why);
}

int wish_count(struct reader *reader, const char *text, int least)
{
    gint64 count = least;
    if (!g_ascii_string_to_signed(text, 10, least, MOST_COUNT, &count, nullptr))
        wish_refuse(reader, "'%s' is not a count from %d to %d", text, least, MOST_COUNT);
    return (int)count;
}

double wish_size(struct reader *reader)
{
    double megabytes = 0;
    if (!size_parse(reader->value, &megabytes))
        wish_refuse(reader, "that is not a size");
    return MIN(megabytes, AMOUNT_MAX + 1.0);
}

void wish_replace_text(char **field, const char *text)
{
    g_free(*field);
    *field = g_strdup(text);
}

struct lots lots_create(int count, int procs)
{
    return (struct lots){count, procs, .node = -1, .features = g_string_new(nullptr),
                         .generic = licences_create()};
}

void lots_clear(void *data)
{
    struct lots *lots = data;
    nodeset_unref(lots->among);
    g_string_free(lots->features, true);
    g_array_unref(lots->generic);
}

struct lots *wishes_add_lots(struct wishes *wishes, int count, int procs)
{
    struct lots lots = lots_create(count, procs);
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
    reader->properties++;
    for (const char *at = word; *at; at++)
        reader->properties += *at == '|';
    if (reader->properties > MOST_PROPERTIES)
        wish_refuse(reader, "it is past the limit of %d properties", MOST_PROPERTIES);
    else if (!is_feature(word))
        wish_refuse(reader, "'%s' is not a property of nodes", word);
    else
        g_string_append_printf(features, strchr(word, '|') ? "%s(%s)" : "%s%s",
                               features->len ? "&" : "", word);
}

void wish_features(struct reader *reader)
{
    g_auto(GStrv) words = text_words(reader->value, ":&,");
    for (char **word = words; *word; word++)
        add_feature(reader, *word);
}

int device_named(const char *word, size_t length)
{
    for (int i = 0; i < N_DEVICES; i++)
        if (strlen(devices[i].word) == length
            && !g_ascii_strncasecmp(word, devices[i].word, length))
            return i;
    return -1;
}

void wish_devices(struct reader *reader, int device, const char *text)
{
    reader->lots->devices[device] = wish_count(reader, text, 0);
    if (reader->lots->devices[device]
        && cluster_find_resource(reader->inventory->cluster, devices[device].resource) < 0)
        wish_refuse(reader, "no node has %s", devices[device].word);
}

static void read_node_word(struct reader *reader, const char *word)
{
    /* The mom sets these, from the request itself. */
    static const char *const gpu_modes[] = {
        "default",          "shared",   "exclusive", "exclusive_process",
        "exclusive_thread", "reseterr", nullptr};
    const char *equals = strchr(word, '=');
    int device = equals ? device_named(word, equals - word) : -1,
        node = inventory_find_node(reader->inventory, word);
    if (equals && g_str_has_prefix(word, "ppn="))
        reader->lots->procs = wish_count(reader, equals + 1, 1);
    else if (device >= 0)
        wish_devices(reader, device, equals + 1);
    else if (equals)
        wish_refuse(reader, "'%s' is not known", word);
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
void wish_nodes(struct reader *reader)
{
    struct wishes *wishes = reader->wishes;
    g_auto(GStrv) pieces = g_strsplit(reader->value, "#", -1);
    g_auto(GStrv) items = text_words(pieces[0] ? pieces[0] : "", "+");
    if (!*items || g_strv_length(items) > MOST_ITEMS) {
        wish_refuse(reader, "it must have from 1 to %d items", MOST_ITEMS);
        return;
    }
    for (char **item = items; *item; item++) {
        g_auto(GStrv) words = text_words(*item, ":");
        bool has_count = *words && !words[0][strspn(words[0], "0123456789")];
        reader->lots = wishes_add_lots(wishes, has_count ? wish_count(reader, words[0], 1) : 1, 1);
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
        wish_refuse(reader, "the policy has no LICENSECFG or GRES named %s", name);
    }
}

/* "matlab", "matlab:2", "matlab+2", "matlab@2" or "matlab=2"; several have + % or , between them.
 */
void wish_consumables(struct reader *reader)
{
    g_auto(GStrv) words = text_words(reader->value, ":+@=%,");
    if (!*words)
        wish_refuse(reader, "it names nothing");
    for (char **word = words; *word; word++) {
        bool has_count = word[1] && !word[1][strspn(word[1], "0123456789")];
        add_consumable(reader, *word, has_count ? wish_count(reader, word[1], 1) : 1);
        word += has_count;
    }
}

void wish_hosts(struct reader *reader)
{
    g_autoptr(nodeset_t) nodes = nodeset_create(reader->inventory->cluster->n_nodes);
    g_auto(GStrv) names = text_words(reader->value, "+:,");
    for (char **name = names; *name; name++)
        if (inventory_find_node(reader->inventory, *name) >= 0)
            nodeset_put(nodes, inventory_find_node(reader->inventory, *name), true);
        else
            wish_refuse(reader, "there is no node %s", *name);
    confine(reader->lots, nodes);
}

void wish_partitions(struct reader *reader)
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
            wish_refuse(reader, "there is no partition %s", *name);
    }
    confine(reader->lots, nodes);
}

void wish_trait(struct reader *reader)
{
    g_autofree char *trait = g_strconcat(
        g_ascii_strcasecmp(reader->name, "arch") ? "opsys=" : "arch=", reader->value, nullptr);
    const struct nodeset *nodes = g_hash_table_lookup(reader->inventory->traits, trait);
    if (nodes)
        confine(reader->lots, nodes);
    else
        wish_refuse(reader, "no node reports that");
}

void wish_access(struct reader *reader)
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
    wish_refuse(reader,
                "write shared, singleuser, singlegroup, singleaccount, singleclass, singlejob "
                "or singletask");
}

void wish_match(struct reader *reader)
{
    if (!g_ascii_strcasecmp(reader->value, "exactnode"))
        reader->wishes->match |= MATCH_EXACT_NODES;
    else if (!g_ascii_strcasecmp(reader->value, "exactproc"))
        reader->wishes->match |= MATCH_EXACT_PROCS;
    else
        wish_refuse(reader, "write exactnode or exactproc");
}

void wish_flags(struct reader *reader)
{
    g_auto(GStrv) words = text_words(reader->value, ":,");
    for (char **word = words; *word; word++) {
        if (!g_ascii_strcasecmp(*word, "ADVRES") && word[1])
            wish_replace_text(&reader->wishes->reservation, *++word);
        else if (!g_ascii_strcasecmp(*word, "ADVRES"))
            wish_refuse(reader, "name the reservation, as in ADVRES:name");
        else if (!g_ascii_strcasecmp(*word, "DEDICATEDNODE"))
            reader->lots->takes_nodes = true;
        else if (g_ascii_strcasecmp(*word, "RESTARTABLE") != 0
                 && g_ascii_strcasecmp(*word, "SUSPENDABLE") != 0)
            wish_refuse(reader, "only the policy gives the flag %s", *word);
    }
}
