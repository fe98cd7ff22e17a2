/* SPDX-License-Identifier: GPL-2.0-or-later */

/* sethold and releasehold. */
#include <stdlib.h>

#include "tools/command.h"

static int change_holds(const struct command *command, char **argv, bool sets)
{
    gboolean user = false, system = false, batch = false, defer = false, all = false;
    const GOptionEntry entries[] = {
        {"user", 'u', 0, G_OPTION_ARG_NONE, &user,
         "A user hold, which the job's owner may set and lift"},
        {"system", 's', 0, G_OPTION_ARG_NONE, &system, "A system hold"},
        {"batch", 'b', 0, G_OPTION_ARG_NONE, &batch, "A batch hold, as after too many deferrals"},
        {"all", 'a', 0, G_OPTION_ARG_NONE, &all, "Every kind"},
        {sets ? NULL : "defer", 'd', 0, G_OPTION_ARG_NONE, &defer, "A deferral"},
        {0}};
    char **ids = parse_options(command, argv, entries, NULL, 1, INT_MAX);
    unsigned holds =
        all ? HOLD_USER | HOLD_SYSTEM | HOLD_BATCH | HOLD_DEFER
            : user * HOLD_USER | system * HOLD_SYSTEM | batch * HOLD_BATCH | defer * HOLD_DEFER;
    int status = EXIT_SUCCESS;
    for (; *ids; ids++) {
        g_autoptr(GError) error = NULL;
        g_autoptr(json_object) request = request_create(sets ? "sethold" : "releasehold");
        put_text(request, "job", strcmp(*ids, "ALL") ? job_id_from(*ids) : NULL);
        put_integer(request, "holds", holds);
        json_object_put(ask_scheduler(request, &error));
        if (error)
            status = report_error(error);
    }
    if (status == EXIT_SUCCESS)
        say("job holds adjusted\n");
    return status;
}

COMMAND(sethold)
{
    return change_holds(command, argv, true);
}

COMMAND(releasehold)
{
    return change_holds(command, argv, false);
}
