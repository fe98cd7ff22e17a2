/* SPDX-License-Identifier: GPL-2.0-or-later */

/* showconfig, changeparam, reload, schedctl and diagnose -S: the scheduler's settings. */
#include <stdlib.h>

#include "model/text.h"
#include "tools/diagnose.h"

static void print_parameter(json_object *parameter, bool verbose)
{
    const char *source = get_text(parameter, "source");
    bool is_override = get_flag(parameter, "override");
    if (!verbose && !get_text(parameter, "value"))
        return;
    g_autofree char *name = g_strconcat(text_or(parameter, "name", ""),
                                        get_flag(parameter, "indexed") ? "[0]" : "", nullptr);
    say_in(is_override ? COLOUR_BAD : COLOUR_NONE, "%s%-33s %s%s%s\n",
           get_text(parameter, "value") ? "" : "# ", name, text_or(parameter, "value", "[NONE]"),
           is_override || (verbose && source) ? "  # " : "",
           is_override         ? "override, until changeparam --clear"
           : verbose && source ? source
                               : "");
}

static void print_record(json_object *record, bool verbose)
{
    g_auto(GStrv) lines = text_words(text_or(record, "text", ""), "\n");
    const char *overrides = get_text(record, "overrides");
    for (char **line = lines; *line; line++)
        say_in(overrides ? COLOUR_BAD : COLOUR_NONE, "%s%s%s\n", *line,
               overrides ? "  # override, until changeparam --clear: "
               : verbose ? "  # "
                         : "",
               overrides ? overrides
               : verbose ? text_or(record, "source", "")
                         : "");
}

static int show_settings(const struct reading_options *reading, bool verbose)
{
    g_autoptr(GError) error = nullptr;
    g_autoptr(json_object) report = fetch_report(reading, SECTION_SETTINGS, nullptr, &error);
    if (!report)
        return report_error(error);
    if (reading->json)
        return print_json(report);
    json_object *settings = get_object(report, "settings");
    say("# Lanai version " PACKAGE_VERSION " (PID: %.0f)\n",
        get_number(get_object(report, "scheduler"), "pid"));
    say("# global policies, from %s\n\n", text_or(report, "policy", "the defaults"));
    JSON_FOREACH (get_object(settings, "parameters"), parameter)
        print_parameter(parameter, verbose);
    putchar('\n');
    JSON_FOREACH (get_object(settings, "records"), record)
        print_record(record, verbose);
    return EXIT_SUCCESS;
}

COMMAND(showconfig)
{
    struct reading_options reading = {};
    gboolean verbose = false;
    const GOptionEntry entries[] = {{"verbose", 'v', 0, G_OPTION_ARG_NONE, &verbose,
                                     "With each setting's line, and those that are unset"},
                                    {}};
    parse_options(command, argv, entries, &reading, 0, 0);
    return show_settings(&reading, verbose);
}

static void print_overrides(json_object *report, const char *indent)
{
    g_auto(GStrv) lines =
        text_words(text_or(get_object(report, "settings"), "overrides", ""), "\n");
    for (char **line = lines; *line; line++)
        say("%s%s\n", indent, *line);
}

void print_scheduler(json_object *report)
{
    json_object *scheduler = get_object(report, "scheduler");
    say("Scheduler:  Lanai %s (PID: %.0f), started %s\n",
        text_or(scheduler, "version", "simulator"), get_number(scheduler, "pid"),
        moment_text(get_integer(scheduler, "started")).text);
    say("Mode:       %s\n",
        get_text(report, "paused_by") ? "PAUSED" : text_or(report, "mode", "SIMULATION"));
    say("Policy:     %s\n", text_or(report, "policy", "the defaults"));
    print_overrides(report, "Override:   ");
    say("TCP port:   %s\n",
        get_integer(scheduler, "port") ? get_text(scheduler, "port") : "[NONE]");
    say("Iterations: %.0f, in %.3f s; and %.0f plans in the background, in %.3f s\n",
        get_number(scheduler, "steps"), get_number(scheduler, "step_seconds"),
        get_number(scheduler, "plans"), get_number(scheduler, "plan_seconds"));
}

static int change_parameter(char **words, bool json)
{
    g_autofree char *line = g_strstrip(g_strjoinv(" ", words));
    if (!strchr(line, ' '))
        usage_error("it needs a parameter and its value, as in: QUEUETIMEWEIGHT 20");
    json_object *request = request_create("changeparam");
    put_text(request, "line", line);
    return act(request, json, "parameters modified");
}

COMMAND(changeparam)
{
    gboolean json = false, lists = false, clears = false;
    const GOptionEntry entries[] = {
        {"list", 0, 0, G_OPTION_ARG_NONE, &lists, "Print the overrides that are in force"},
        {"clear", 0, 0, G_OPTION_ARG_NONE, &clears,
         "End the overrides of a parameter, or ALL; the file's value then holds"},
        {}};
    char **words = parse_action_options(command, argv, entries, &json, 0, INT_MAX);
    if (!lists && !clears)
        return change_parameter(words, json);
    if (lists + clears > 1 || g_strv_length(words) > (guint)clears)
        usage_error("give --list alone, or --clear with one parameter");
    if (clears) {
        json_object *request = request_create("changeparam");
        put_text(request, "clear", *words ? *words : "ALL");
        return act(request, json, "overrides cleared");
    }
    g_autoptr(GError) error = nullptr;
    g_autoptr(json_object) report =
        fetch_report(&(struct reading_options){}, SECTION_SETTINGS, nullptr, &error);
    if (!report || json)
        return report ? print_json(report) : report_error(error);
    print_overrides(report, "");
    return EXIT_SUCCESS;
}

static int reload_policy(bool json)
{
    g_autoptr(GError) error = nullptr;
    g_autoptr(json_object) request = request_create("reload"),
                           reply = ask_scheduler(request, &error);
    JSON_FOREACH (get_object(reply, "findings"), finding)
        fprintf(stderr, "%s\n", json_object_get_string(finding));
    if (json && reply)
        print_json(reply);
    else if (!error)
        say("%s is in force\n", text_or(reply, "policy", "the default policy"));
    return error ? report_error(error) : EXIT_SUCCESS;
}

COMMAND(reload)
{
    gboolean json = false;
    parse_action_options(command, argv, nullptr, &json, 0, 0);
    return reload_policy(json);
}

COMMAND(schedctl)
{
    gboolean json = false, stops = false, pauses = false, resumes = false, reloads = false,
             modifies = false, lists = false, kills = false;
    const GOptionEntry entries[] = {
        {"stop", 's', 0, G_OPTION_ARG_NONE, &stops,
         "Start and evict no job until -r, even after a restart"},
        {"pause", 'p', 0, G_OPTION_ARG_NONE, &pauses, "The same"},
        {"resume", 'r', 0, G_OPTION_ARG_NONE, &resumes, "Schedule again"},
        {"recycle", 'R', 0, G_OPTION_ARG_NONE, &reloads, "Read the policy file again"},
        {"modify", 'm', 0, G_OPTION_ARG_NONE, &modifies,
         "As changeparam; the word config may come first"},
        {"list", 'l', 0, G_OPTION_ARG_NONE, &lists, "As showconfig"},
        {"kill", 'k', G_OPTION_FLAG_HIDDEN, G_OPTION_ARG_NONE, &kills},
        {}};
    char **words = parse_action_options(command, argv, entries, &json, 0, INT_MAX);
    words += *words && !g_ascii_strcasecmp(*words, "config");
    if (kills)
        return complain("Lanai runs inside slurmctld, which scontrol shutdown ends, or as lanaid, "
                        "which SIGTERM ends; -s only stops scheduling");
    if (stops + pauses + resumes + reloads + modifies + lists != 1)
        usage_error("give one of -s, -p, -r, -R, -m and -l");
    if (modifies)
        return change_parameter(words, json);
    if (*words && !(resumes && g_str_equal(*words, "0")))
        usage_error("did not expect '%s'; it acts at once", *words);
    if (reloads || lists)
        return reloads ? reload_policy(json)
                       : show_settings(&(struct reading_options){json}, false);
    json_object *request = request_create("pause");
    put_flag(request, "resume", resumes);
    return act(request, json,
               resumes ? "scheduling will resume immediately" : "scheduling will stop immediately");
}
