/* SPDX-License-Identifier: GPL-2.0-or-later */

/* The commands that act on jobs. */
#include <signal.h>
#include <stdlib.h>

#include "service/host.h"
#include "tools/command.h"

/* Sends the request, which it frees, for each job in turn. `done` has a %s for the job if it is to
 * be said of each. */
static int act_on_jobs(json_object *request, char **ids, bool json, const char *done)
{
    g_autoptr(json_object) result = json_object_new_object();
    json_object *outcomes = put_object(result, "jobs", json_object_new_array());
    bool says_each = strstr(done, "%s");
    int status = EXIT_SUCCESS;
    for (; *ids; ids++) {
        g_autoptr(GError) error = nullptr;
        bool names_all = g_str_equal(*ids, "ALL") && get_object(request, "holds");
        put_text(request, "job", names_all ? nullptr : job_id_from(*ids));
        json_object_put(ask_scheduler(request, &error));
        json_object *outcome = append_object(outcomes);
        put_text(outcome, "id", *ids);
        put_text(outcome, "error", error ? error->message : nullptr);
        if (error)
            status = report_error(error);
        else if (says_each && !json)
            say(done, *ids);
    }
    json_object_put(request);
    if (json)
        print_json(result);
    else if (status == EXIT_SUCCESS && !says_each)
        fputs(done, stdout);
    return status;
}

static int intervene_in(char **ids, bool json, enum deed deed, const char *qos, int64_t amount)
{
    static const char *const words[N_DEEDS] = {"job '%s' cancelled\n",
                                               "job '%s' signalled\n",
                                               "job '%s' requeued\n",
                                               "job '%s' suspended\n",
                                               "job '%s' resumed\n",
                                               "job QOS adjusted\n",
                                               "job '%s' has its new time limit\n"};
    json_object *request = request_create("intervene");
    put_integer(request, "deed", deed);
    put_text(request, "qos", qos);
    put_integer(request, "amount", amount);
    return act_on_jobs(request, ids, json, words[deed]);
}

static int hold(char **ids, bool json, bool sets, unsigned holds)
{
    json_object *request = request_create(sets ? "sethold" : "releasehold");
    put_integer(request, "holds", holds);
    return act_on_jobs(request, ids, json, "job holds adjusted\n");
}

static int prioritise(char **ids, bool json, const char *text, bool is_relative)
{
    gint64 priority;
    if (!g_ascii_string_to_signed(text, 10, -G_MAXINT, G_MAXINT, &priority, nullptr))
        usage_error("'%s' is not a priority; write a whole number, then the job", text);
    json_object *request = request_create("setspri");
    put_integer(request, "priority", priority);
    put_flag(request, "relative", is_relative);
    return act_on_jobs(request, ids, json, "job system priority adjusted\n");
}

static int run(char **ids, bool json, enum force force, const char *nodes)
{
    json_object *request = request_create("runjob");
    put_integer(request, "force", force);
    put_text(request, "nodes", nodes);
    return act_on_jobs(request, ids, json, "job '%s' started\n");
}

static int change_holds(const struct command *command, char **argv, bool sets)
{
    gboolean json = false, user = false, system = false, batch = false, defer = false, all = false;
    const GOptionEntry entries[] = {
        {"user", 'u', 0, G_OPTION_ARG_NONE, &user,
         "A user hold, which the job's owner may set and lift"},
        {"system", 's', 0, G_OPTION_ARG_NONE, &system, "A system hold"},
        {"batch", 'b', 0, G_OPTION_ARG_NONE, &batch, "A batch hold, as after too many deferrals"},
        {"all", 'a', 0, G_OPTION_ARG_NONE, &all, "Every kind"},
        {sets ? nullptr : "defer", 'd', 0, G_OPTION_ARG_NONE, &defer, "A deferral"},
        {}};
    char **ids = parse_action_options(command, argv, entries, &json, 1, INT_MAX);
    return hold(ids, json, sets,
                all ? HOLD_USER | HOLD_SYSTEM | HOLD_BATCH | HOLD_DEFER
                    : user * HOLD_USER | system * HOLD_SYSTEM | batch * HOLD_BATCH
                          | defer * HOLD_DEFER);
}

COMMAND(sethold)
{
    return change_holds(command, argv, true);
}

COMMAND(releasehold)
{
    return change_holds(command, argv, false);
}

COMMAND(setspri)
{
    gboolean json = false, relative = false;
    const GOptionEntry entries[] = {{"relative", 'r', 0, G_OPTION_ARG_NONE, &relative,
                                     "Add it to the job's own priority; it may be negative"},
                                    {}};
    char **operands = parse_action_options(command, argv, entries, &json, 2, INT_MAX);
    return prioritise(operands + 1, json, operands[0], relative);
}

COMMAND(setqos)
{
    gboolean json = false;
    char **operands = parse_action_options(command, argv, nullptr, &json, 2, INT_MAX);
    return intervene_in(operands + 1, json, DEED_SET_QOS, operands[0], 0);
}

COMMAND(canceljob)
{
    gboolean json = false;
    char **ids = parse_action_options(command, argv, nullptr, &json, 1, INT_MAX);
    return intervene_in(ids, json, DEED_CANCEL, nullptr, 0);
}

COMMAND(runjob)
{
    gboolean json = false, forces = false, overrides = false;
    g_autofree char *nodes = nullptr;
    const GOptionEntry entries[] = {
        {"force", 'f', 0, G_OPTION_ARG_NONE, &forces, "Pass over limits and quotas"},
        {"extreme", 'x', 0, G_OPTION_ARG_NONE, &overrides,
         "Pass over Lanai's reservations and node policies too"},
        {"nodes", 'n', 0, G_OPTION_ARG_STRING, &nodes, "Use only these nodes", "HOSTLIST"},
        {}};
    char **ids = parse_action_options(command, argv, entries, &json, 1, INT_MAX);
    return run(ids, json,
               overrides ? FORCE_RESERVATIONS
               : forces  ? FORCE_LIMITS
                         : FORCE_NOTHING,
               nodes);
}

/* Moab puts the kind of hold before the jobs, where it gives one. */
static int hold_by_kind(char **operands, bool json, bool sets)
{
    static const char *const kinds[] = {"user", "system", "batch", "defer", "all"};
    for (size_t i = 0; operands[1] && i < G_N_ELEMENTS(kinds); i++)
        if (!g_ascii_strcasecmp(*operands, kinds[i]))
            return hold(operands + 1, json, sets, i < 4 ? 1U << i : 2 * HOLD_DEFER - 1);
    return hold(operands, json, sets, 0);
}

static int signal_named(const char *text)
{
    const char *name = text + (g_str_has_prefix(text, "signal=") ? strlen("signal=") : 0);
    name += g_ascii_strncasecmp(name, "SIG", 3) ? 0 : 3;
    for (int number = 1; number < NSIG; number++)
        if (g_ascii_strtoll(name, nullptr, 10) == number
            || (sigabbrev_np(number) && !g_ascii_strcasecmp(name, sigabbrev_np(number))))
            return number;
    usage_error("'%s' is not a signal; write a number, or a name such as USR1", text);
}

static int modify(char **ids, bool json, const char *change)
{
    size_t length = strcspn(change, "+-=");
    g_autofree char *name = g_ascii_strdown(change, (gssize)length);
    const char *sign = change + length,
               *value = strchr(sign, '=') ? strchr(sign, '=') + 1 : nullptr;
    if (value && (g_str_equal(name, "priority") || g_str_equal(name, "sysprio"))) {
        g_autofree char *number = g_strconcat(*sign == '-' ? "-" : "", value, nullptr);
        return prioritise(ids, json, number, *sign != '=');
    }
    if (*sign == '=' && g_str_equal(name, "qos"))
        return intervene_in(ids, json, DEED_SET_QOS, value, 0);
    if (*sign == '=' && (g_str_equal(name, "wclimit") || g_str_equal(name, "walltime")))
        return intervene_in(ids, json, DEED_SET_TIME_LIMIT, nullptr, duration_option(name, value));
    usage_error("-m takes qos=NAME, wclimit=H:MM:SS, priority=N, priority+=N or priority-=N; "
                "scontrol update changes all else");
}

COMMAND(mjobctl)
{
    gboolean json = false, deeds[DEED_RESUME + 1] = {}, holds = false, releases = false,
             runs = false;
    g_autofree char *change = nullptr, *priority = nullptr, *signal = nullptr;
    const GOptionEntry entries[] = {
        {"cancel", 'c', 0, G_OPTION_ARG_NONE, &deeds[DEED_CANCEL], "As canceljob"},
        {"hold", 'h', 0, G_OPTION_ARG_NONE, &holds,
         "As sethold; user, system or batch may come before the jobs"},
        {"unhold", 'u', 0, G_OPTION_ARG_NONE, &releases,
         "As releasehold; likewise, or defer or all"},
        {"modify", 'm', 0, G_OPTION_ARG_STRING, &change, "Set qos, wclimit or priority",
         "NAME=VALUE"},
        {"priority", 'p', 0, G_OPTION_ARG_STRING, &priority,
         "As setspri; with + or -, as setspri -r", "N"},
        {"signal", 'N', 0, G_OPTION_ARG_STRING, &signal, "Send a signal", "SIGNAL"},
        {"requeue", 'R', 0, G_OPTION_ARG_NONE, &deeds[DEED_REQUEUE], "Requeue"},
        {"suspend", 's', 0, G_OPTION_ARG_NONE, &deeds[DEED_SUSPEND], "Suspend, until -r"},
        {"resume", 'r', 0, G_OPTION_ARG_NONE, &deeds[DEED_RESUME], "Resume"},
        {"execute", 'x', 0, G_OPTION_ARG_NONE, &runs, "As runjob"},
        {}};
    char **ids = parse_action_options(command, argv, entries, &json, 1, INT_MAX);
    int count = holds + releases + runs + !!change + !!priority, chosen = 0;
    deeds[DEED_SIGNAL] = signal != nullptr;
    for (int deed = 0; deed <= DEED_RESUME; deed++) {
        count += deeds[deed];
        chosen = deeds[deed] ? deed : chosen;
    }
    if (count != 1)
        usage_error("give one of -c, -h, -u, -m, -p, -N, -R, -s, -r and -x");
    if (holds || releases)
        return hold_by_kind(ids, json, holds);
    if (priority) {
        const char *value = priority + strspn(priority, "+-=");
        g_autofree char *number = g_strconcat(*priority == '-' ? "-" : "", value, nullptr);
        return prioritise(ids, json, number, *priority == '+' || *priority == '-');
    }
    return change ? modify(ids, json, change)
           : runs ? run(ids, json, FORCE_NOTHING, nullptr)
                  : intervene_in(ids, json, chosen, nullptr, signal ? signal_named(signal) : 0);
}
