/* SPDX-License-Identifier: GPL-2.0-or-later */

#include "tools/command.h"

#include <stdlib.h>

#include "cfgparse/load.h"

char *state_directory_of(const struct slurmconf *conf)
{
    return g_build_filename(slurmconf_get(conf, "statesavelocation", "/var/spool"), "lanai",
                            nullptr);
}

struct policy *load_policy(const char *path, enum severity least)
{
    g_autoptr(GPtrArray) findings = findings_create();
    struct policy *policy = policy_load(path, nullptr, findings);
    print_findings(findings, least, stderr);
    return policy;
}

int act(json_object *request, bool json, const char *done)
{
    g_autoptr(GError) error = nullptr;
    g_autoptr(json_object) reply = ask_scheduler(request, &error);
    json_object_put(request);
    if (json && reply)
        print_json(reply);
    else if (!error)
        say("%s\n", done);
    return error ? report_error(error) : EXIT_SUCCESS;
}

seconds_t end_of(const json_object *object)
{
    return get_object(object, "end") ? CLAMP(get_integer(object, "end"), 0, NEVER) : NEVER;
}

const char *text_or(const json_object *object, const char *key, const char *otherwise)
{
    const char *text = get_text(object, key);
    return text ? text : otherwise;
}
