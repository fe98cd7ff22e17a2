/* SPDX-License-Identifier: GPL-2.0-or-later */

/* lanai report: the state as one HTML page, which draws it from the data in it. */
#include <stdlib.h>

#include "tools/command.h"

enum { MOST_WAITING_SHOWN = 20000 };

static const char report_page[] = {
#embed "report.html"
    , 0};

int write_page(const char *page, json_object *data, const char *path)
{
    /* With no "<" in it, nothing in the data can end its element. */
    g_auto(GStrv) pieces = g_strsplit(document_text(data), "<", -1),
                  halves = g_strsplit(page, "@DATA@", 2);
    g_autofree char *safe = g_strjoinv("\\u003c", pieces), *whole = g_strjoinv(safe, halves);
    g_autoptr(GError) error = nullptr;
    if (!path || g_str_equal(path, "-"))
        fputs(whole, stdout);
    else if (!write_file(path, whole, 0666, &error))
        return report_error(error);
    return EXIT_SUCCESS;
}

COMMAND(report)
{
    struct reading_options reading = {};
    g_autofree char *output = nullptr;
    const GOptionEntry entries[] = {
        {"output", 'o', 0, G_OPTION_ARG_FILENAME, &output, "In place of standard output", "FILE"},
        {}};
    const char *path = parse_options(command, argv, entries, &reading, 0, 1)[0];
    json_object *request =
        request_show(SECTION_JOBS | SECTION_FACTORS | SECTION_NODES | SECTION_RESERVATIONS
                         | SECTION_FAIRSHARE | SECTION_QUOTAS,
                     nullptr);
    put_text(
        request, "columns",
        "name,user,class,state,section,procs,priority,reserved,reason.text,start,end,hosts,spread");
    g_autoptr(GError) error = nullptr;
    g_autoptr(table_t) table = nullptr;
    g_autoptr(json_object) report = fetch(&reading, request, &table, &error);
    if (!report)
        return report_error(error);
    int section = table_column(table, "section");
    json_object *counts = put_object(report, "counts", json_object_new_object());
    POINTERS_FOREACH (table->rows, row_t, job)
        json_object_object_add(
            counts, cell_text(job, section),
            json_object_new_int64(get_integer(counts, cell_text(job, section)) + 1));
    guint most = (guint)get_integer(counts, "active") + MOST_WAITING_SHOWN;
    g_ptr_array_set_size(table->rows, (int)MIN(table->rows->len, most));
    put_object(report, "jobs", table_to_stream(table));
    put_integer(report, "now", report_now(&reading, report));
    return reading.json ? print_json(report)
                        : write_page(report_page, report, output ? output : path);
}
