/* SPDX-License-Identifier: GPL-2.0-or-later */

/* Reading a command line. */
#include <stdlib.h>
#include <time.h>

#include "tools/command.h"

seconds_t duration_option(const char *name, const char *text)
{
    g_autoptr(GError) error = nullptr;
    seconds_t duration = 0;
    if (!duration_parse(text, &duration, &error))
        usage_error("%s: %s", name, error->message);
    return duration;
}

/* HH[:MM[:SS]][_MM[/DD[/YY]]]. What is left out is the next that fits. */
static GDateTime *read_maui_date(const char *text, GDateTime *now)
{
    g_autoptr(GRegex) form = g_regex_new("^(\\d\\d?)(?::(\\d\\d)(?::(\\d\\d))?)?(?:_(\\d\\d?)(?:/"
                                         "(\\d\\d?)(?:/(\\d\\d|\\d{4}))?)?)?$",
                                         0, 0, nullptr);
    g_autoptr(GMatchInfo) match = nullptr;
    if (!g_regex_match(form, text, 0, &match))
        return nullptr;
    enum { HOURS = 1, MINUTES, SECONDS, MONTH, DAY_OF_MONTH, YEARS, N_FIELDS };
    int fields[N_FIELDS] = {[MONTH] = g_date_time_get_month(now),
                            [DAY_OF_MONTH] = g_date_time_get_day_of_month(now),
                            [YEARS] = g_date_time_get_year(now)};
    int given = g_match_info_get_match_count(match);
    for (int i = HOURS; i < given; i++) {
        g_autofree char *digits = g_match_info_fetch(match, i);
        fields[i] = (int)g_ascii_strtoll(digits, nullptr, 10);
    }
    g_autoptr(GDateTime) date =
        g_date_time_new_local(fields[YEARS] + (fields[YEARS] < 100 ? 2000 : 0), fields[MONTH],
                              given == DAY_OF_MONTH ? 1 : fields[DAY_OF_MONTH], fields[HOURS],
                              fields[MINUTES], fields[SECONDS]);
    if (!date || given == N_FIELDS || g_date_time_compare(date, now) >= 0)
        return g_steal_pointer(&date);
    if (given <= MONTH)
        return g_date_time_add_days(date, 1);
    return g_date_time_difference(now, date) < G_TIME_SPAN_DAY ? g_steal_pointer(&date)
                                                               : g_date_time_add_years(date, 1);
}

seconds_t moment_option(const char *option, const char *text, seconds_t after)
{
    if (*text == '+')
        return MIN(time(nullptr) + duration_option(option, text + 1), NEVER);
    if (!g_ascii_strcasecmp(text, "NOW"))
        return time(nullptr);
    g_autoptr(GTimeZone) zone = g_time_zone_new_local();
    g_autoptr(GDateTime) base = g_date_time_new_from_unix_local(after);
    g_autofree char *with_seconds =
        g_strconcat(text, strlen(text) == strlen("2024-03-14T08:00") ? ":00" : "", nullptr);
    g_autoptr(GDateTime) date = strchr(text, '-') ? g_date_time_new_from_iso8601(with_seconds, zone)
                                : base            ? read_maui_date(text, base)
                                                  : nullptr;
    if (!date)
        usage_error("%s: '%s' is not a time; write HH:MM_MM/DD/YY, 2024-03-14T08:00 or +H:MM:SS",
                    option, text);
    return g_date_time_to_unix(date);
}

char *job_id_from(char *typed)
{
    typed[strcspn(typed, "]")] = '\0';
    return g_strdelimit(typed, "[", '_');
}

/* A negative number is an operand, or an option's value, and no option. */
static void mask_negative_numbers(char **argv, char from, char to)
{
    for (; *argv; argv++)
        if (**argv == from && g_ascii_isdigit((*argv)[1]))
            **argv = to;
}

static char **parse(const struct command *command, char **argv, const GOptionEntry *entries,
                    gboolean *json, char **state, int least, int most)
{
    g_autoptr(GOptionContext) context = g_option_context_new(command->operands);
    g_autofree char *examples = g_strconcat("Examples:\n", command->examples, "\n", nullptr);
    g_option_context_set_summary(context, command->summary);
    g_option_context_set_description(context, examples);
    if (entries)
        g_option_context_add_main_entries(context, entries, nullptr);
    const GOptionEntry shared[] = {
        {"state", 0, 0, G_OPTION_ARG_FILENAME, state, "Read a saved state, not the live scheduler",
         "FILE"},
        {"json", 0, 0, G_OPTION_ARG_NONE, json, "Print JSON"},
        {"host", 0, 0, G_OPTION_ARG_STRING, &server_choice.host, "Ask this controller, over TCP",
         "HOST"},
        {"port", 0, 0, G_OPTION_ARG_INT, &server_choice.port, "Ask at this SERVERPORT", "PORT"},
        {}};
    const GOptionEntry *common = json ? shared + !state : nullptr;
    if (common)
        g_option_context_add_main_entries(context, common, nullptr);
    if (!g_strcmp0(argv[1], MAN_PAGE_OPTION)) {
        print_command_page(command, entries, common);
        exit(EXIT_SUCCESS);
    }
    bool takes_numbers =
        g_str_equal(command->name, "setspri") || g_str_equal(command->name, "changeparam");
    if (takes_numbers)
        mask_negative_numbers(argv, '-', '\1');
    int argc = (int)g_strv_length(argv);
    g_autoptr(GError) error = nullptr;
    if (!g_option_context_parse(context, &argc, &argv, &error))
        usage_error("%s", error->message);
    argv[argc] = nullptr;
    if (takes_numbers)
        mask_negative_numbers(argv, '\1', '-');
    char **operands = argv + 1 + (argc > 1 && !strcmp(argv[1], "--"));
    if ((int)g_strv_length(operands) < least)
        usage_error("it needs %s", command->operands);
    if ((int)g_strv_length(operands) > most)
        usage_error("did not expect '%s'", operands[most]);
    return operands;
}

char **parse_options(const struct command *command, char **argv, const GOptionEntry *entries,
                     struct reading_options *reading, int least, int most)
{
    /* It lasts as long as the process, as the operands do. */
    static char *state;
    char **operands = parse(command, argv, entries, reading ? &reading->json : nullptr,
                            reading ? &state : nullptr, least, most);
    if (reading)
        reading->state = state;
    return operands;
}

char **parse_action_options(const struct command *command, char **argv, const GOptionEntry *entries,
                            gboolean *json, int least, int most)
{
    return parse(command, argv, entries, json, nullptr, least, most);
}
