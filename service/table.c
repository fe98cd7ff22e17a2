/* SPDX-License-Identifier: GPL-2.0-or-later */

#include "service/table.h"

#include <math.h>
#include <string.h>

#include "model/text.h"

#define NULL_CELL "\\N"
#define EMPTY_CELL "\\E"

void table_put_heading(GString *text, enum cell_type type, const char *name)
{
    g_string_append_printf(text, "%c:%s\t", type, name);
}

void table_put_text(GString *text, const char *value)
{
    if (!value || !*value) {
        g_string_append(text, value ? EMPTY_CELL : NULL_CELL);
        return;
    }
    for (size_t plain;; value += plain + 1) {
        plain = strcspn(value, "\t\n\\");
        g_string_append_len(text, value, (gssize)plain);
        if (!value[plain])
            return;
        g_string_append(text, value[plain] == '\t' ? "\\t" : value[plain] == '\n' ? "\\n" : "\\\\");
    }
}

void table_put_number(GString *text, double value)
{
    text_append_fixed(text, isfinite(value) ? value : 0, 0, value == floor(value) ? 0 : 6);
}

/* A text cell that is present but empty. It is told from an absent one by its address. */
static char empty_text[] = "";

static char *unescape(char *cell)
{
    if (!strcmp(cell, NULL_CELL) || !strcmp(cell, EMPTY_CELL))
        return cell[1] == 'N' ? nullptr : empty_text;
    char *plain = cell;
    for (const char *at = cell; *at; at++) {
        bool is_escaped = *at == '\\' && at[1];
        at += is_escaped;
        *plain++ = (char)(is_escaped && *at == 't' ? '\t' : is_escaped && *at == 'n' ? '\n' : *at);
    }
    *plain = '\0';
    return cell;
}

struct table *table_read(char *text, size_t offset)
{
    struct table *table = g_new0(struct table, 1);
    g_autoptr(GPtrArray) cells = g_ptr_array_new();
    table->text = text;
    for (char *cell = text + offset, *end; *cell; cell = end + 1) {
        bool has_escapes = false;
        for (end = cell; *end && *end != '\t' && *end != '\n'; end++)
            has_escapes |= *end == '\\';
        if (!*end)
            break;
        if (*end == '\n') {
            table->n_columns = table->n_columns ? table->n_columns : (int)cells->len;
            continue;
        }
        *end = '\0';
        g_ptr_array_add(cells, has_escapes && table->n_columns ? unescape(cell) : cell);
    }
    guint count = table->n_columns ? cells->len / table->n_columns - 1 : 0;
    table->cells = (char **)g_ptr_array_steal(cells, nullptr);
    table->rows = g_ptr_array_sized_new(count);
    for (size_t row = 1; row <= count; row++)
        g_ptr_array_add(table->rows, table->cells + row * table->n_columns);
    return table;
}

void table_destroy(struct table *table)
{
    if (!table)
        return;
    g_ptr_array_unref(table->rows);
    g_free(table->cells);
    g_free(table->text);
    g_free(table);
}

static const char *name_of(const struct table *table, int column)
{
    return table->cells[column] + MIN(strlen(table->cells[column]), strlen("t:"));
}

int table_column(const struct table *table, const char *name)
{
    for (int column = 0; column < table->n_columns; column++)
        if (!strcmp(name_of(table, column), name))
            return column;
    return -1;
}

double cell_number(char *const *row, int column)
{
    const char *text = cell_text(row, column), *at = text;
    int64_t whole = 0;
    for (; g_ascii_isdigit(*at) && at - text < 18; at++)
        whole = whole * 10 + (*at - '0');
    return *at ? g_ascii_strtod(text, nullptr) : (double)whole;
}

void table_keep(struct table *table, const char *name, const char *value, bool equal)
{
    int column = table_column(table, name);
    guint kept = 0;
    for (guint i = 0; i < table->rows->len; i++)
        if (!value || !strcmp(cell_text(table->rows->pdata[i], column), value) == equal)
            table->rows->pdata[kept++] = table->rows->pdata[i];
    g_ptr_array_set_size(table->rows, (int)kept);
}

static void put_at_path(json_object *object, const char *path, json_object *value)
{
    /* json-c prints and frees by recursion. */
    for (int depth = 0; depth < JSON_TOKENER_DEFAULT_DEPTH && strchr(path, '.'); depth++) {
        g_autofree char *name = g_strndup(path, strcspn(path, "."));
        if (!json_object_is_type(get_object(object, name), json_type_object))
            json_object_object_add(object, name, json_object_new_object());
        object = get_object(object, name);
        path += strlen(name) + 1;
    }
    json_object_object_add(object, path, value);
}

json_object *table_row_to_json(const struct table *table, char *const *row)
{
    json_object *object = json_object_new_object();
    for (int column = 0; column < table->n_columns; column++) {
        const char *cell = row[column];
        char type = *table->cells[column];
        if (!cell || *cell || cell == empty_text)
            put_at_path(object, name_of(table, column),
                        !cell || type == CELL_TEXT ? json_text(cell)
                        : type == CELL_FLAG        ? json_object_new_boolean(*cell == '1')
                                                   : json_number(cell_number(row, column)));
    }
    return object;
}

json_object *table_to_json(const struct table *table)
{
    json_object *objects = json_object_new_array();
    POINTERS_FOREACH (table->rows, row_t, row)
        json_object_array_add(objects, table_row_to_json(table, row));
    return objects;
}

static json_object *make_row(void *context, guint index)
{
    const struct table *table = context;
    return table_row_to_json(table, table->rows->pdata[index]);
}

json_object *table_to_stream(const struct table *table)
{
    return json_stream(table->rows->len, make_row, (void *)table);
}

/* Gives each member that is not an object its column, by path. */
static void flatten(json_object *object, const char *prefix, GHashTable *columns, GString *headings,
                    GPtrArray *values)
{
    MEMBERS_FOREACH (object, key) {
        json_object *value = get_object(object, key);
        g_autofree char *path =
            g_strdelimit(g_strconcat(prefix, *prefix ? "." : "", key, nullptr), "\t\n", ' ');
        if (json_object_is_type(value, json_type_object)) {
            flatten(value, path, columns, headings, values);
            continue;
        }
        if (!g_hash_table_contains(columns, path)) {
            bool is_text = !value || json_object_is_type(value, json_type_string);
            table_put_heading(headings,
                              is_text                                         ? CELL_TEXT
                              : json_object_is_type(value, json_type_boolean) ? CELL_FLAG
                                                                              : CELL_NUMBER,
                              path);
            g_hash_table_insert(columns, g_strdup(path),
                                GUINT_TO_POINTER(g_hash_table_size(columns)));
        }
        if (values)
            values->pdata[GPOINTER_TO_UINT(g_hash_table_lookup(columns, path))] = key_at;
    }
}

struct table *table_from_json(json_object *objects)
{
    GString *text = g_string_new(nullptr);
    g_autoptr(GHashTable) columns = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, nullptr);
    g_autoptr(GPtrArray) members = g_ptr_array_new();
    g_autoptr(GString) unused = g_string_new(nullptr);
    JSON_FOREACH (objects, object)
        flatten(object, "", columns, text, nullptr);
    table_end_row(text);
    int n_columns = (int)g_hash_table_size(columns);
    JSON_FOREACH (objects, object) {
        g_ptr_array_set_size(members, 0);
        g_ptr_array_set_size(members, n_columns);
        flatten(object, "", columns, unused, members);
        for (int column = 0; column < n_columns; table_end_cell(text), column++) {
            struct lh_entry *member = members->pdata[column];
            json_object *value = member ? lh_entry_v(member) : nullptr;
            if (json_object_is_type(value, json_type_boolean))
                table_put_number(text, json_object_get_boolean(value));
            else if (member)
                table_put_text(text, json_object_get_string(value));
        }
        table_end_row(text);
    }
    return table_read(g_string_free(text, false), 0);
}
