/* SPDX-License-Identifier: GPL-2.0-or-later */

#include "cfgparse/load.h"

#include <errno.h>
#include <glob.h>
#include <string.h>

#include "cfgparse/builder.h"
#include "cfgparse/files.h"
#include "cfgparse/review.h"

/* A file that is included twice counts twice. */
enum { MAX_MEGABYTES = 64, MAX_INCLUDE_DEPTH = 16, MAX_FILES = 10000 };

struct loader {
    struct builder builder;
    GHashTable *texts;
    bool reads_disk;
    int files;
    size_t bytes;
};

GHashTable *policy_texts_create(void)
{
    return g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
}

static char *read_file(const char *path, GError **error)
{
    g_autofree char *text = file_read_text(path, MAX_MEGABYTES, error);
    return text ? g_utf8_make_valid(text, -1) : nullptr;
}

static int ends_glob(const char *, int code)
{
    return code != ENOENT && code != ENOTDIR;
}

/* The matching paths, one on each line. */
static char *expand_glob(const char *pattern, GError **error)
{
    glob_t matches = {};
    int code = glob(pattern, 0, ends_glob, &matches);
    char *paths = code == 0              ? g_strjoinv("\n", matches.gl_pathv)
                  : code == GLOB_NOMATCH ? g_strdup("")
                                         : nullptr;
    if (!paths)
        fail(error, "cannot list the files of %s: %s", pattern, g_strerror(errno));
    globfree(&matches);
    return paths;
}

static const char *text_of(struct loader *loader, const char *path,
                           char *(*fetch)(const char *, GError **), struct source asker)
{
    g_autoptr(GError) error = nullptr;
    char *text = g_hash_table_lookup(loader->texts, path);
    if (!text && loader->reads_disk && (text = fetch(path, &error)))
        g_hash_table_insert(loader->texts, g_strdup(path), text);
    if (text)
        return text;
    struct policy *policy = loader->builder.policy;
    /* Maui passes over a missing include, and sites rely on that for files that are optional. */
    if (asker.line && (!error || g_error_matches(error, G_FILE_ERROR, G_FILE_ERROR_NOENT))) {
        struct setting *missing = policy_add_setting(policy);
        missing->source = asker;
        missing->text = g_strdup(path);
        g_ptr_array_add(policy->missing_includes, missing);
        findings_add(loader->builder.findings, SEVERITY_WARNING, asker,
                     "there is no file %s, so nothing is included", path);
    } else {
        findings_add(loader->builder.findings, SEVERITY_ERROR, asker, "%s",
                     error ? error->message : "the file was not saved");
    }
    return nullptr;
}

static void load_file(struct loader *loader, const char *path, struct source asker, int depth);

static void include(struct loader *loader, const char *written, struct source asker, int depth)
{
    g_autofree char *directory = g_path_get_dirname(asker.file);
    bool as_written = g_path_is_absolute(written) || !strcmp(directory, ".");
    g_autofree char *path =
        as_written ? g_strdup(written) : g_build_filename(directory, written, nullptr);
    const char *matches =
        strpbrk(written, "*?[") ? text_of(loader, path, expand_glob, asker) : path;
    g_auto(GStrv) paths = matches ? g_strsplit(matches, "\n", -1) : nullptr;
    for (char **each = paths; each && *each && !loader->builder.has_given_up; each++)
        if (depth < MAX_INCLUDE_DEPTH && ++loader->files <= MAX_FILES)
            load_file(loader, *each, asker, depth + 1);
        else
            builder_give_up(&loader->builder, asker,
                            "past the limit of %d files, %d includes deep; does %s include itself?",
                            MAX_FILES, MAX_INCLUDE_DEPTH, *each);
}

static void load_file(struct loader *loader, const char *path, struct source asker, int depth)
{
    struct builder *builder = &loader->builder;
    const char *text = text_of(loader, path, read_file, asker);
    if (!text)
        return;
    if ((loader->bytes += strlen(text)) > (size_t)MAX_MEGABYTES << 20) {
        builder_give_up(builder, asker, "with %s, the policy is larger than the limit of %d MB",
                        path, MAX_MEGABYTES);
        return;
    }
    char *file = g_hash_table_lookup(builder->policy->files, path);
    if (!file)
        g_hash_table_add(builder->policy->files, file = g_strdup(path));
    g_autoptr(GArray) lines = syntax_lines(text, file, builder->findings);
    /* As in Maui, an included file comes after all of the file that names it. */
    for (int includes = 0; includes < 2; includes++) {
        for (guint i = 0; i < lines->len; i++) {
            const struct line *line = &g_array_index(lines, struct line, i);
            builder->source = (struct source){file, line->number};
            if (!builder_has_room(builder))
                return;
            if (includes && line->is_include)
                include(loader, line->text, builder->source, depth);
            else if (!includes && !line->is_include)
                builder_read_line(builder, line);
        }
    }
}

static struct policy *load(const char *path, GHashTable *texts, bool reads_disk,
                           GPtrArray *findings)
{
    g_autoptr(policy_t) policy = policy_create();
    g_autofree char *name = g_path_get_basename(path ? path : "lanai.cfg");
    struct loader loader = {
        {policy, schema_create(), findings, .compares_with_maui = strcmp(name, "lanai.cfg") != 0},
        texts,
        reads_disk};
    policy->path = g_strdup(path);
    policy->texts = g_hash_table_ref(texts);
    builder_set_defaults(&loader.builder, !strcmp(name, "maui.cfg") || !strcmp(name, "moab.cfg"));
    if (path)
        load_file(&loader, path, (struct source){path, 0}, 0);
    if (g_hash_table_contains(texts, OVERRIDES_NAME))
        load_file(&loader, OVERRIDES_NAME, (struct source){OVERRIDES_NAME, 0}, MAX_INCLUDE_DEPTH);
    builder_apply_profiles(&loader.builder);
    schema_destroy(loader.builder.schema);
    if (!loader.builder.has_given_up)
        review_policy(policy, loader.builder.compares_with_maui, findings);
    findings_sort(findings);
    return findings_first(findings, SEVERITY_ERROR) ? nullptr : g_steal_pointer(&policy);
}

struct policy *policy_load(const char *path, GHashTable *texts, GPtrArray *findings)
{
    g_autoptr(GHashTable) own = texts ? nullptr : policy_texts_create();
    return load(path, texts ? texts : own, true, findings);
}

struct policy *policy_load_texts(const char *path, GHashTable *texts, GPtrArray *findings)
{
    return load(path, texts, false, findings);
}

struct policy *policy_parse(const char *name, const char *text, GPtrArray *findings)
{
    g_autoptr(GHashTable) texts = policy_texts_create();
    g_hash_table_insert(texts, g_strdup(name), g_strdup(text));
    return load(name, texts, false, findings);
}

char *policy_file_for(const char *directory, const char *parameters)
{
    static const char option[] = "lanai_config=";
    const char *written = parameters ? strcasestr(parameters, option) : nullptr;
    if (written) {
        g_autofree char *path =
            g_strndup(written + strlen(option), strcspn(written + strlen(option), ","));
        return g_canonicalize_filename(path, directory);
    }
    static const char *const names[] = {"lanai.cfg", "maui.cfg", "moab.cfg"};
    for (size_t i = 0; i < G_N_ELEMENTS(names); i++) {
        g_autofree char *path = g_build_filename(directory, names[i], nullptr);
        if (g_file_test(path, G_FILE_TEST_EXISTS | G_FILE_TEST_IS_SYMLINK))
            return g_steal_pointer(&path);
    }
    return nullptr;
}

char *policy_file_of_lanaid(void)
{
    g_auto(GStrv) homes = g_regex_split_simple(", | or ", POLICY_HOMES_TEXT, 0, 0);
    for (char **home = homes; *home; home++) {
        bool is_variable = **home == '$';
        const char *directory = is_variable ? g_getenv(*home + 1) : *home;
        if (!directory || !*directory)
            continue;
        g_autofree char *inner = g_build_filename(directory, "etc", nullptr);
        char *path = policy_file_for(directory, nullptr);
        path = path ? path : policy_file_for(inner, nullptr);
        /* A home that was named is the only one. */
        if (path || is_variable)
            return path;
    }
    return nullptr;
}
