/* SPDX-License-Identifier: GPL-2.0-or-later */

/* lanai state save. */
#include <stdlib.h>
#include <time.h>

#include "tools/command.h"

COMMAND(state)
{
    gboolean json = false;
    char **operands = parse_action_options(command, argv, nullptr, &json, 1, 2);
    if (!g_str_equal(operands[0], "save"))
        usage_error("it needs the word save, and then a file");
    g_autoptr(GError) error = nullptr;
    g_autoptr(table_t) jobs = nullptr;
    g_autoptr(json_object) report =
        fetch(&(struct reading_options){}, request_show(SECTION_ALL | SECTION_SCENE, nullptr),
              &jobs, &error);
    if (!report)
        return report_error(error);
    const char *path = operands[1];
    put_integer(report, "now", time(nullptr));
    if (!path || g_str_equal(path, "-"))
        return print_json_with_jobs(report, jobs);
    put_object(report, "jobs", table_to_stream(jobs));
    if (!write_file(path, document_text(report), 0600, &error))
        return report_error(error);
    g_autoptr(json_object) result = json_object_new_object();
    put_text(result, "file", path);
    put_integer(result, "jobs", jobs->rows->len);
    if (json)
        return print_json(result);
    say("%s has %u jobs; read it with --state\n", path, jobs->rows->len);
    return EXIT_SUCCESS;
}
