/* SPDX-License-Identifier: GPL-2.0-or-later */

/* A list of jobs as lines of tab-separated cells, for a whole queue is too much for JSON objects.
 *
 * The first line names the columns, each after a letter for its type: "t:id", "n:procs",
 * "f:reserved". A name with dots, as "reason.code", stands for a member of a member. An empty cell
 * is absent. */
#ifndef LANAI_SERVICE_TABLE_H
#define LANAI_SERVICE_TABLE_H

#include "service/json.h"

enum cell_type { CELL_TEXT = 't', CELL_NUMBER = 'n', CELL_FLAG = 'f' };

/* Writing. Each cell is followed by table_end_cell, and each line by table_end_row. */
void table_put_heading(GString *text, enum cell_type type, const char *name);
/* null is JSON's null. */
void table_put_text(GString *text, const char *value);
/* To six decimals. */
void table_put_number(GString *text, double value);

static inline void table_end_cell(GString *text)
{
    g_string_append_c(text, '\t');
}

static inline void table_end_row(GString *text)
{
    g_string_append_c(text, '\n');
}

/* A row is an array of these. */
typedef char *row_t;

struct table {
    char *text;
    int n_columns;
    char **cells; /* the headings, then every row's; null for null */
    GPtrArray *rows; /* of pointers into those; the reader may drop and sort them */
};

/* Takes over the text, and reads it from `offset` on. */
struct table *table_read(char *text, size_t offset);
struct table *table_from_json(json_object *objects);
void table_destroy(struct table *table);
typedef struct table table_t;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(table_t, table_destroy)

/* -1 if there is none; its cells are then all empty. */
int table_column(const struct table *table, const char *name);
/* Keeps the rows that have that value, or that have not; null keeps them all. */
void table_keep(struct table *table, const char *column, const char *value, bool equal);
json_object *table_row_to_json(const struct table *table, char *const *row);
json_object *table_to_json(const struct table *table);
/* The same, but good only for printing, while the table lasts; it needs little memory. */
json_object *table_to_stream(const struct table *table);

static inline const char *cell_text(char *const *row, int column)
{
    return column >= 0 && row[column] ? row[column] : "";
}

double cell_number(char *const *row, int column);

#endif
