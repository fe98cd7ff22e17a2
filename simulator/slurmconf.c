/* SPDX-License-Identifier: GPL-2.0-or-later */

#include "simulator/slurmconf.h"

#include <errno.h>
#include <string.h>

#include "model/text.h"
#include "simulator/lines.h"

enum { MAX_INCLUDE_DEPTH = 16, MAX_FILES = 10000, MAX_MEGABYTES = 64 };

static GHashTable *create_table(void)
{
    return g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
}

const char *slurmconf_value(GHashTable *line, const char *name, const char *otherwise)
{
    const char *value = g_hash_table_lookup(line, name);
    return value ? value : otherwise;
}

static void copy(void *name, void *value, void *table)
{
    g_hash_table_insert(table, g_strdup(name), g_strdup(value));
}

static void copy_missing(void *name, void *value, void *table)
{
    if (!g_hash_table_contains(table, name))
        copy(name, value, table);
}

struct reader {
    struct slurmconf *conf;
    GRegex *pair;
    GHashTable *defaults[3]; /* from the DEFAULT line of each kind */
    struct line_buffer *buffer;
    int files;
    size_t bytes; /* of them all */
};

/* "host", or "host(address)". */
static void note_controller(struct slurmconf *conf, GHashTable *line)
{
    g_auto(GStrv) words = text_words(slurmconf_value(line, "slurmctldhost", ""), "()");
    if (*words)
        g_ptr_array_add(conf->controllers, g_strdup(words[words[1] != nullptr]));
}

static void note_controllers_by_old_names(struct slurmconf *conf)
{
    const char *addresses[] = {
        slurmconf_get(conf, "controladdr", slurmconf_get(conf, "controlmachine", nullptr)),
        slurmconf_get(conf, "backupaddr", slurmconf_get(conf, "backupcontroller", nullptr))};
    for (size_t i = 0; i < G_N_ELEMENTS(addresses) && addresses[i]; i++)
        g_ptr_array_add(conf->controllers, g_strdup(addresses[i]));
}

static void read_line(struct reader *reader, const char *line)
{
    static const char *const kinds[] = {"nodename", "partitionname", "nodeset"};
    GPtrArray *lists[] = {reader->conf->nodes, reader->conf->partitions, reader->conf->nodesets};
    g_autoptr(GHashTable) table = create_table();
    g_autoptr(GMatchInfo) match = nullptr;
    for (g_regex_match(reader->pair, line, 0, &match); g_match_info_matches(match);
         g_match_info_next(match, nullptr)) {
        g_autofree char *name = g_match_info_fetch(match, 1);
        g_hash_table_insert(table, g_ascii_strdown(name, -1), g_match_info_fetch(match, 2));
    }
    for (size_t kind = 0; kind < G_N_ELEMENTS(kinds); kind++) {
        const char *name = slurmconf_value(table, kinds[kind], nullptr);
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
    g_hash_table_foreach(table, copy, reader->conf->settings);
}

/* Those that are not empty, whichever way they end; or null. */
static char **lines_of(struct reader *reader, const char *path, GError **error)
{
    g_autoptr(GString) text = g_string_new(nullptr);
    g_autoptr(GError) problem = nullptr;
    FILE *file = fopen(path, "re");
    if (!file) {
        fail(error, "cannot read %s: %s", path, g_strerror(errno));
        return nullptr;
    }
    for (const char *line; !problem && (line = line_read(file, reader->buffer, &problem));) {
        g_string_append_c(g_string_append(text, line), '\n');
        if ((reader->bytes += strlen(line) + 1) > (size_t)MAX_MEGABYTES << 20)
            fail(&problem, "with it, slurm.conf is larger than the limit of %d MB", MAX_MEGABYTES);
    }
    fclose(file);
    if (problem) {
        fail(error, "%s: %s", path, problem->message);
        return nullptr;
    }
    g_autofree char *valid = g_utf8_make_valid(text->str, -1);
    return text_words(valid, "\r\n");
}

static bool read_file(struct reader *reader, const char *path, int depth, GError **error)
{
    if (depth > MAX_INCLUDE_DEPTH || ++reader->files > MAX_FILES)
        return fail(error, "%s is past the limit of %d files, %d includes deep", path, MAX_FILES,
                    MAX_INCLUDE_DEPTH);
    g_auto(GStrv) lines = lines_of(reader, path, error);
    if (!lines)
        return false;
    g_autoptr(GString) joined = g_string_new(nullptr);
    for (char **line = lines; *line; line++) {
        (*line)[strcspn(*line, "#")] = '\0';
        g_string_append(joined, g_strstrip(*line));
        if (joined->len && joined->str[joined->len - 1] == '\\' && line[1]) {
            g_string_append_c(g_string_truncate(joined, joined->len - 1), ' ');
            continue;
        }
        if (!g_ascii_strncasecmp(joined->str, "include", 7) && g_ascii_isspace(joined->str[7])) {
            g_autofree char *directory = g_path_get_dirname(path),
                            *absolute = g_canonicalize_filename(directory, nullptr);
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
        "\\b(\\w++)\\s*+=\\s*(?|\"([^\"]*)\"|(?!\\w+=\\S*\\s)(?<=\\s)(\\S+)|(?<==)(\\S*))", 0, 0,
        nullptr);
    g_auto(line_buffer_t) buffer = {};
    struct reader reader = {conf, pair, {create_table(), create_table(), create_table()}, &buffer};
    bool read = read_file(&reader, conf->path, 0, error);
    for (size_t kind = 0; kind < G_N_ELEMENTS(reader.defaults); kind++)
        g_hash_table_unref(reader.defaults[kind]);
    note_controllers_by_old_names(conf);
    if (!read && !path)
        g_prefix_error(error, "no slurm.conf; set SLURM_CONF to its path: ");
    return read ? g_steal_pointer(&conf) : nullptr;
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
    return slurmconf_value(conf->settings, name, otherwise);
}

const char *slurmconf_default_class(const struct slurmconf *conf)
{
    POINTERS_FOREACH (conf->partitions, GHashTable, line)
        if (!g_ascii_strcasecmp(slurmconf_value(line, "default", ""), "YES"))
            return slurmconf_value(line, "partitionname", nullptr);
    return nullptr;
}
