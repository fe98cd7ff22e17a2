/* SPDX-License-Identifier: GPL-2.0-or-later */

/* Reading a command line. */
#include <stdlib.h>

#include "tools/command.h"

seconds_t duration_option(const char *name, const char *text)
{
    g_autoptr(GError) error = NULL;
    seconds_t duration = 0;
    if (!duration_parse(text, &duration, &error))
        usage_error("%s: %s", name, error->message);
    return duration;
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
    g_autofree char *examples = g_strconcat("Examples:\n", command->examples, "\n", NULL);
    g_option_context_set_summary(context, command->summary);
    g_option_context_set_description(context, examples);
    if (entries)
        g_option_context_add_main_entries(context, entries, NULL);
    const GOptionEntry shared[] = {
        {"state", 0, 0, G_OPTION_ARG_FILENAME, state, "Read a saved state, not the live scheduler",
         "FILE"},
        {"json", 0, 0, G_OPTION_ARG_NONE, json, "Print JSON"},
        {"host", 0, 0, G_OPTION_ARG_STRING, &server_choice.host, "Ask this controller, over TCP",
         "HOST"},
        {"port", 0, 0, G_OPTION_ARG_INT, &server_choice.port, "Ask at this SERVERPORT", "PORT"},
        {0}};
    const GOptionEntry *common = json ? shared + !state : NULL;
    if (common)
        g_option_context_add_main_entries(context, common, NULL);
    if (!g_strcmp0(argv[1], MAN_PAGE_OPTION)) {
        print_command_page(command, entries, common);
        exit(EXIT_SUCCESS);
    }
    bool takes_numbers =
        g_str_equal(command->name, "setspri") || g_str_equal(command->name, "changeparam");
    if (takes_numbers)
        mask_negative_numbers(argv, '-', '\1');
    int argc = (int)g_strv_length(argv);
    g_autoptr(GError) error = NULL;
    if (!g_option_context_parse(context, &argc, &argv, &error))
        usage_error("%s", error->message);
    argv[argc] = NULL;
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
    char **operands = parse(command, argv, entries, reading ? &reading->json : NULL,
                            reading ? &state : NULL, least, most);
    if (reading)
        reading->state = state;
    return operands;
}

char **parse_action_options(const struct command *command, char **argv, const GOptionEntry *entries,
                            gboolean *json, int least, int most)
{
    return parse(command, argv, entries, json, NULL, least, most);
}
