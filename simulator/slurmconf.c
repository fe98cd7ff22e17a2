/* SPDX-License-Identifier: GPL-2.0-or-later */

#include "simulator/slurmconf.h"

#include <string.h>

#include "model/text.h"
#include "partitions/hostrange.h"

enum { MAX_INCLUDE_DEPTH = 16 };

static GHashTable *create_table(void)
{
    return g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
}

static const char *get(GHashTable *table, const char *name, const char *otherwise)
{
    const char *value = g_hash_table_lookup(table, name);
    return value ? value : otherwise;
}

static void copy_missing(void *name, void *value, void *table)
{
    if (!g_hash_table_contains(table, name))
        g_hash_table_insert(table, g_strdup(name), g_strdup(value));
}

struct reader {
    struct slurmconf *conf;
    GRegex *pair;
    GHashTable *defaults[3]; /* from the DEFAULT line of each kind */
};

/* "host", or "host(address)". */
static void note_controller(struct slurmconf *conf, GHashTable *line)
{
    g_auto(GStrv) words = text_words(get(line, "slurmctldhost", ""), "()");
    if (*words)
        g_ptr_array_add(conf->controllers, g_strdup(words[words[1] != NULL]));
}

static void note_controllers_by_old_names(struct slurmconf *conf)
{
    const char *addresses[] = {
        slurmconf_get(conf, "controladdr", slurmconf_get(conf, "controlmachine", NULL)),
        slurmconf_get(conf, "backupaddr", slurmconf_get(conf, "backupcontroller", NULL))};
    for (size_t i = 0; i < G_N_ELEMENTS(addresses) && addresses[i]; i++)
        g_ptr_array_add(conf->controllers, g_strdup(addresses[i]));
}

static void read_line(struct reader *reader, const char *line)
{
    static const char *const kinds[] = {"nodename", "partitionname", "nodeset"};
    GPtrArray *lists[] = {reader->conf->nodes, reader->conf->partitions, reader->conf->nodesets};
    g_autoptr(GHashTable) table = create_table();
    g_autoptr(GMatchInfo) match = NULL;
    for (g_regex_match(reader->pair, line, 0, &match); g_match_info_matches(match);
         g_match_info_next(match, NULL)) {
        g_autofree char *name = g_match_info_fetch(match, 1);
        g_hash_table_insert(table, g_ascii_strdown(name, -1), g_match_info_fetch(match, 2));
    }
    for (size_t kind = 0; kind < G_N_ELEMENTS(kinds); kind++) {
        const char *name = get(table, kinds[kind], NULL);
        if (!name)
            continue;
        g_hash_table_foreach(reader->defaults[kind], copy_missing, table);
        if (g_ascii_strcasecmp(name, "DEFAULT") != 0) {
            g_ptr_array_add(lists[kind], g_steal_pointer(&table));
        } else {
            g_hash_table_remove(table, kinds[kind]);
            g_hash_table_unref(reader->defaults[kind]);
            reader->defaults[kind] = g_steal_pointer(&table);
        }
        return;
    }
    note_controller(reader->conf, table);
    g_hash_table_foreach(reader->conf->settings, copy_missing, table);
    g_hash_table_unref(reader->conf->settings);
    reader->conf->settings = g_steal_pointer(&table);
}

static bool read_file(struct reader *reader, const char *path, int depth, GError **error)
{
    g_autofree char *bytes = NULL;
    if (depth > MAX_INCLUDE_DEPTH)
        return fail(error, "%s is more than %d includes deep", path, MAX_INCLUDE_DEPTH);
    if (!g_file_get_contents(path, &bytes, NULL, error))
        return false;
    g_autofree char *text = g_utf8_make_valid(text_after_mark(bytes), -1);
    g_auto(GStrv) lines = text_words(text, "\r\n");
    g_autoptr(GString) joined = g_string_new(NULL);
    for (char **line = lines; *line; line++) {
        (*line)[strcspn(*line, "#")] = '\0';
        g_string_append(joined, g_strstrip(*line));
        if (g_str_has_suffix(joined->str, "\\") && line[1]) {
            g_string_append_c(g_string_truncate(joined, joined->len - 1), ' ');
            continue;
        }
        if (!g_ascii_strncasecmp(joined->str, "include", 7) && g_ascii_isspace(joined->str[7])) {
            g_autofree char *directory = g_path_get_dirname(path),
                            *absolute = g_canonicalize_filename(directory, NULL);
            g_autoptr(GString) name = g_string_new(g_strchug(joined->str + 7));
            g_string_replace(name, "%c", slurmconf_get(reader->conf, "clustername", ""), 0);
            g_autofree char *included = g_canonicalize_filename(name->str, absolute);
            if (!read_file(reader, included, depth + 1, error))
                return false;
        } else {
            read_line(reader, joined->str);
        }
        g_string_truncate(joined, 0);
    }
    return true;
}

static const char *usual_path(void)
{
    static const char *const places[] = {SLURM_SYSCONFDIR "/slurm.conf",
                                         "/run/slurm/conf/slurm.conf"};
    if (g_getenv("SLURM_CONF"))
        return g_getenv("SLURM_CONF");
    return places[!g_file_test(places[0], G_FILE_TEST_EXISTS)
                  && g_file_test(places[1], G_FILE_TEST_EXISTS)];
}

struct slurmconf *slurmconf_read(const char *path, GError **error)
{
    g_autoptr(slurmconf_t) conf = g_new(struct slurmconf, 1);
    GDestroyNotify free_table = (GDestroyNotify)g_hash_table_unref;
    *conf = (struct slurmconf){
        g_strdup(path ? path : usual_path()),       create_table(),
        g_ptr_array_new_with_free_func(free_table), g_ptr_array_new_with_free_func(free_table),
        g_ptr_array_new_with_free_func(free_table), g_ptr_array_new_with_free_func(g_free)};
    g_autoptr(GRegex) pair = g_regex_new(
        "(\\w+)\\s*=\\s*(?|\"([^\"]*)\"|(?!\\w+=\\S*\\s)(?<=\\s)(\\S+)|(?<==)(\\S*))", 0, 0, NULL);
    struct reader reader = {conf, pair, {create_table(), create_table(), create_table()}};
    bool read = read_file(&reader, conf->path, 0, error);
    for (size_t kind = 0; kind < G_N_ELEMENTS(reader.defaults); kind++)
        g_hash_table_unref(reader.defaults[kind]);
    note_controllers_by_old_names(conf);
    if (!read && !path)
        g_prefix_error(error, "no slurm.conf; set SLURM_CONF to its path: ");
    return read ? g_steal_pointer(&conf) : NULL;
}

void slurmconf_destroy(struct slurmconf *conf)
{
    if (!conf)
        return;
    g_free(conf->path);
    g_hash_table_unref(conf->settings);
    g_ptr_array_unref(conf->nodes);
    g_ptr_array_unref(conf->partitions);
    g_ptr_array_unref(conf->nodesets);
    g_ptr_array_unref(conf->controllers);
    g_free(conf);
}

const char *slurmconf_get(const struct slurmconf *conf, const char *name, const char *otherwise)
{
    return get(conf->settings, name, otherwise);
}

const char *slurmconf_default_class(const struct slurmconf *conf)
{
    POINTERS_FOREACH (conf->partitions, GHashTable, line)
        if (!g_ascii_strcasecmp(get(line, "default", ""), "YES"))
            return get(line, "partitionname", NULL);
    return NULL;
}

/* Once `*error` is set, further calls leave it alone. */
static double get_number(GHashTable *line, const char *name, double otherwise, GError **error)
{
    double number;
    const char *text = get(line, name, NULL);
    if (!text)
        return otherwise;
    if (number_parse(text, &number, NULL) && number >= 0)
        return MIN(number, AMOUNT_MAX);
    if (!*error)
        fail(error, "%s=%s is not a number", name, text);
    return otherwise;
}

/* "gpu:a100:2,fpga" gives gpu 2, gpu:a100 2 and fpga 1. Licences are written the same way. */
static GArray *read_counts(const char *text)
{
    GArray *counts = licences_create();
    g_auto(GStrv) entries = split_items(text);
    for (char **entry = entries; *entry; entry++) {
        (*entry)[strcspn(*entry, "(")] = '\0';
        g_auto(GStrv) fields = g_strsplit(*entry, ":", -1);
        guint n_fields = g_strv_length(fields);
        bool has_count = n_fields > 1 && g_ascii_isdigit(fields[n_fields - 1][0]);
        amount_t count =
            has_count ? (amount_t)MIN(g_ascii_strtod(fields[n_fields - 1], NULL), AMOUNT_MAX) : 1;
        g_autofree char *typed =
            n_fields - has_count > 1 ? g_strconcat(fields[0], ":", fields[1], NULL) : NULL;
        if (n_fields)
            licences_add(counts, fields[0], count);
        if (typed)
            licences_add(counts, typed, count);
    }
    return counts;
}

static struct node_status describe_node(struct cluster *cluster, int index, const char *name,
                                        GHashTable *line, GError **error)
{
    struct node *node = cluster_define_node(cluster, index, name,
                                            get(line, "features", get(line, "feature", NULL)));
    double sockets = get_number(line, "sockets",
                                get_number(line, "boards", 1, error)
                                    * get_number(line, "socketsperboard", 1, error),
                                error);
    double threads = sockets * get_number(line, "corespersocket", 1, error)
                     * get_number(line, "threadspercore", 1, error);
    node->capacity[RESOURCE_PROCS] = (amount_t)get_number(
        line, "cpus", get_number(line, "procs", MIN(threads, AMOUNT_MAX), error), error);
    node->capacity[RESOURCE_MEMORY] = (amount_t)get_number(line, "realmemory", 0, error);
    node->disk = (int64_t)get_number(line, "tmpdisk", 0, error);
    node->weight = (uint32_t)get_number(line, "weight", 1, error);
    g_autoptr(GArray) generic = read_counts(get(line, "gres", ""));
    for (guint i = 0; i < generic->len; i++) {
        const struct licence *count = &g_array_index(generic, struct licence, i);
        node->capacity[cluster_find_resource(cluster, count->name)] = count->count;
    }
    const char *state = get(line, "state", "");
    bool is_down = !g_ascii_strcasecmp(state, "DOWN") || !g_ascii_strcasecmp(state, "DRAIN");
    return (struct node_status){is_down ? NODE_DOWN : NODE_UP,
                                get_number(line, "cpuload", 0, error)};
}

static bool add_listed(const struct slurmconf *conf, const struct cluster *cluster,
                       const char *list, struct nodeset *nodes, GError **error)
{
    g_auto(GStrv) names = hostrange_expand(list, error);
    for (char **name = names; name && *name; name++) {
        GHashTable *set = NULL;
        for (guint i = 0; conf && i < conf->nodesets->len; i++)
            set = strcmp(get(conf->nodesets->pdata[i], "nodeset", ""), *name)
                      ? set
                      : conf->nodesets->pdata[i];
        int node = cluster_find_node(cluster, *name);
        bool all = !g_ascii_strcasecmp(*name, "ALL");
        for (int i = 0; (all || set) && i < cluster->n_nodes; i++)
            if (all
                || g_strv_contains((const char *const *)cluster->nodes[i].features,
                                   get(set, "feature", "")))
                nodeset_put(nodes, i, true);
        if (node >= 0)
            nodeset_put(nodes, node, true);
        else if (set ? !add_listed(NULL, cluster, get(set, "nodes", ""), nodes, error) : !all)
            return set ? false
                       : fail(error, "%s is in a partition, but on no NodeName line", *name);
    }
    return names != NULL;
}

static char **generic_names(const struct slurmconf *conf, const char *const *more)
{
    g_autoptr(GArray) all = licences_create();
    POINTERS_FOREACH (conf->nodes, GHashTable, line) {
        g_autoptr(GArray) counts = read_counts(get(line, "gres", ""));
        for (guint i = 0; i < counts->len; i++)
            licences_add(all, g_array_index(counts, struct licence, i).name, 0);
    }
    for (; more && *more; more++)
        licences_add(all, *more, 0);
    char **names = g_new0(char *, all->len + 1);
    for (guint i = 0; i < all->len; i++)
        names[i] = g_strdup(g_array_index(all, struct licence, i).name);
    return names;
}

static struct cluster *build_cluster(const struct slurmconf *conf, const char *const *more_generic,
                                     GArray *statuses, GError **error)
{
    g_autoptr(GPtrArray) names = g_ptr_array_new_with_free_func((GDestroyNotify)g_strfreev);
    int n_nodes = 0;
    POINTERS_FOREACH (conf->nodes, GHashTable, line) {
        char **expanded = hostrange_expand(get(line, "nodename", ""), error);
        if (!expanded)
            return NULL;
        g_ptr_array_add(names, expanded);
        n_nodes += (int)g_strv_length(expanded);
    }
    g_auto(GStrv) generic = generic_names(conf, more_generic);
    struct cluster *cluster = cluster_create(n_nodes, (const char *const *)generic);
    for (guint line = 0, index = 0; line < names->len; line++) {
        for (char **name = names->pdata[line]; *name; name++) {
            if (cluster_find_node(cluster, *name) >= 0 && !*error)
                fail(error, "%s is on two NodeName lines", *name);
            struct node_status status =
                describe_node(cluster, (int)index++, *name, conf->nodes->pdata[line], error);
            if (statuses)
                g_array_append_val(statuses, status);
        }
    }
    POINTERS_FOREACH (conf->partitions, GHashTable, line) {
        struct nodeset *nodes = nodeset_create(n_nodes);
        double both = get_number(line, "priority", 1, error);
        struct job_class *job_class =
            cluster_add_class(cluster, get(line, "partitionname", ""), nodes,
                              (int)get_number(line, "priorityjobfactor", both, error),
                              (int)get_number(line, "prioritytier", both, error));
        job_class->is_default = !g_strcmp0(job_class->name, slurmconf_default_class(conf));
        if (!*error)
            add_listed(conf, cluster, get(line, "nodes", ""), nodes, error);
    }
    g_array_unref(cluster->licences);
    cluster->licences = read_counts(slurmconf_get(conf, "licenses", ""));
    if (!n_nodes && !*error)
        fail(error, "it has no NodeName line");
    return cluster;
}

struct cluster *slurmconf_cluster(const struct slurmconf *conf, const char *const *more_generic,
                                  GArray *statuses, GError **error)
{
    GError *problem = NULL;
    g_autoptr(cluster_t) cluster = build_cluster(conf, more_generic, statuses, &problem);
    if (problem)
        g_propagate_prefixed_error(error, problem, "%s: ", conf->path);
    return problem ? NULL : g_steal_pointer(&cluster);
}
