/* SPDX-License-Identifier: GPL-2.0-or-later */

/* lanai fairshare import. */
#include <stdlib.h>
#include <time.h>

#include "cfgparse/load.h"
#include "model/text.h"
#include "service/state.h"
#include "simulator/replay.h"
#include "tools/command.h"
#include "tools/replaying.h"

/* Maui names each window's file for the time at which the window began. */
static seconds_t window_start_of(const char *path)
{
    g_autofree char *name = g_path_get_basename(path);
    const char *stamp = strstr(name, "FS.");
    return stamp ? MIN(g_ascii_strtoll(stamp + 3, nullptr, 10), NEVER) : 0;
}

/* Lines such as "user alice 304.670". That of "sched" is the total. */
static bool read_maui_window(const char *path, struct ledger *ledger, GError **error)
{
    g_autofree char *text = nullptr;
    if (!g_file_get_contents(path, &text, nullptr, error))
        return false;
    const char *duration = strstr(text, "Duration:");
    seconds_t start = window_start_of(path),
              length = duration ? g_ascii_strtoll(duration + strlen("Duration:"), nullptr, 10)
                                : ledger->interval;
    if (length <= 0 || length > YEAR)
        return fail(error, "%s: its header has no valid Duration", path);
    g_auto(GStrv) lines = g_strsplit(text_after_mark(text), "\n", -1);
    for (int line = 0; lines[line]; line++) {
        g_auto(GStrv) fields = text_words(lines[line], " \t\r");
        double usage;
        if (!fields[0] || fields[0][0] == '#')
            continue;
        enum scope scope =
            g_ascii_strcasecmp(fields[0], "sched") ? scope_from_noun(fields[0]) : SCOPE_SYSTEM;
        if (scope == SCOPE_GLOBAL || g_strv_length(fields) != 3
            || !number_parse(fields[2], &usage, nullptr) || usage < 0)
            return fail(error,
                        "%s:%d: expected a kind, a name and a usage, as in 'user alice 304.6'",
                        path, line + 1);
        ledger_charge(ledger,
                      scope == SCOPE_SYSTEM ? ledger->total
                                            : ledger_account(ledger, scope, fields[1]),
                      start, start + length, usage / (double)length);
    }
    return true;
}

static bool read_log(const char *path, const struct slurmconf *conf, const struct policy *policy,
                     struct ledger *ledger, GError **error)
{
    g_autoptr(GTimeZone) zone = g_time_zone_new_local();
    g_autoptr(workload_t) workload = workload_open(path, zone, error);
    /* A Torque site has no file that describes its nodes, so only processors are charged. */
    g_autoptr(world_t) world = !workload ? nullptr
                               : conf    ? world_from_conf(conf, policy, error)
                                         : world_from_procs(AMOUNT_MAX, policy);
    if (!world)
        return false;
    struct ledger *usage = replay_usage(workload, world, policy, time(nullptr));
    print_skips(workload);
    POINTERS_FOREACH (usage->accounts, const struct usage_account, account) {
        struct usage_account *sum = ledger_account(ledger, account->scope, account->name);
        for (int window = 0; window < usage->depth; window++)
            ledger_set(ledger, sum, window, sum->windows[window] + account->windows[window]);
    }
    ledger_destroy(usage);
    return true;
}

static int send_usage(const struct ledger *ledger)
{
    double total = 0;
    for (int window = 0; window < ledger->depth; window++)
        total += ledger->total->windows[window];
    if (total <= 0)
        return complain(
            "none of that usage falls in the %d windows of %s that FSDEPTH and FSINTERVAL keep",
            ledger->depth, duration_text(ledger->interval).text);
    g_autoptr(GError) error = nullptr;
    g_autoptr(json_object) request = request_create("import");
    put_object(request, "usage", ledger_to_json(ledger));
    json_object_put(ask_scheduler(request, &error));
    if (error)
        return report_error(error);
    say("imported %.1f processor-hours for %u credentials; diagnose -f shows them\n", total / HOUR,
        ledger->accounts->len - 1);
    return EXIT_SUCCESS;
}

COMMAND(fairshare)
{
    char **operands = parse_options(command, argv, nullptr, nullptr, 2, INT_MAX);
    if (strcmp(operands[0], "import") != 0)
        usage_error("did not expect '%s'; diagnose -f shows fairshare", operands[0]);
    g_autoptr(GError) error = nullptr;
    g_autoptr(slurmconf_t) conf = site_has_torque() ? nullptr : slurmconf_read(nullptr, &error);
    if (error)
        return report_error(error);
    g_autofree char *path = conf ? policy_path_of(conf) : policy_file_of_lanaid();
    g_autoptr(policy_t) policy = load_policy(path, SEVERITY_ERROR);
    if (!policy)
        return EXIT_FAILURE;
    if (policy_number(policy, KEY_FS_POLICY) == FS_OFF)
        return complain(
            "fairshare is off; add FSPOLICY DEDICATEDPS to the policy, and run lanai reload");
    struct ledger *ledger = ledger_create((seconds_t)policy_number(policy, KEY_FS_INTERVAL),
                                          (int)policy_number(policy, KEY_FS_DEPTH),
                                          policy_number(policy, KEY_FS_DECAY), time(nullptr));
    for (char **file = operands + 1; *file && !error; file++) {
        if (window_start_of(*file) > 0)
            read_maui_window(*file, ledger, &error);
        else
            read_log(*file, conf, policy, ledger, &error);
    }
    int status = error ? report_error(error) : send_usage(ledger);
    ledger_destroy(ledger);
    return status;
}
