/* SPDX-License-Identifier: GPL-2.0-or-later */

/* lanai manual: man pages, made from the tables of commands, options and keywords. */
#include <stdlib.h>

#include "cfgparse/values.h"
#include "tools/command.h"

/* Prints a line of text, escaped for roff. */
static void G_GNUC_PRINTF(1, 2) print_line(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *plain = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    g_autoptr(GString) text = g_string_new(plain);
    static const char *const escapes[][2] = {
        {"\\", "\\e"}, {"-", "\\-"}, {"'", "\\(aq"}, {"\n.", "\n\\&."}};
    for (size_t i = 0; i < G_N_ELEMENTS(escapes); i++)
        g_string_replace(text, escapes[i][0], escapes[i][1], 0);
    printf("%s%s\n", *text->str == '.' ? "\\&" : "", text->str);
}

static void print_title(const char *name, int section, const char *summary)
{
    g_autofree char *capitals = g_ascii_strup(name, -1);
    printf(".TH %s %d \"\" \"Lanai " PACKAGE_VERSION "\" \"Lanai\"\n.SH NAME\n", capitals, section);
    print_line("%s - %c%.*s", name, g_ascii_tolower(*summary), (int)strcspn(summary + 1, ":."),
               summary + 1);
}

static void print_options(const GOptionEntry *entry)
{
    for (; entry && entry->long_name; entry++) {
        if (entry->flags & G_OPTION_FLAG_HIDDEN)
            continue;
        fputs(".TP\n.B ", stdout);
        if (entry->short_name)
            printf("\\-%c, ", entry->short_name);
        print_line("--%s%s%s", entry->long_name, entry->arg_description ? "=" : "",
                   entry->arg_description ? entry->arg_description : "");
        print_line("%s.", entry->description);
    }
}

void print_command_page(const struct command *command, const GOptionEntry *own,
                        const GOptionEntry *common)
{
    g_autofree char *name = g_strconcat("lanai-", command->name, nullptr);
    print_title(name, 1, command->summary);
    printf(".SH SYNOPSIS\n.B lanai %s\n", command->name);
    print_line("[OPTION...]%s%s", *command->operands ? " " : "", command->operands);
    puts(".SH DESCRIPTION");
    print_line("%s", command->summary);
    puts(".SH OPTIONS");
    print_options(own);
    print_options(common);
    print_options((GOptionEntry[]){{"help", 'h', .description = "Show the options"}, {}});
    puts(".SH EXAMPLES\n.nf");
    print_line("%s", command->examples);
    puts(".fi\n.SH SEE ALSO\n.BR lanai (1),\n.BR lanai.cfg (5)");
}

static void print_main_page(void)
{
    print_title("lanai", 1, "A scheduler for Slurm and Torque that reads Maui's policy files");
    puts(".SH SYNOPSIS\n.B lanai\nCOMMAND [OPTION...]\n.SH DESCRIPTION\n"
         "With\n.B SchedulerType=sched/lanai\nin slurm.conf, Lanai decides every job's priority, "
         "reservation, start and eviction.\nFor Torque, lanaid does.\nThese commands show and "
         "change what it does.\n"
         "Those that Maui has also run under their own names.\n.SH COMMANDS");
    for (const struct command *command = commands; command->name; command++) {
        printf(".TP\n.BR lanai\\-%s (1)\n", command->name);
        print_line("%s", command->summary);
    }
    puts(".SH ENVIRONMENT\n.TP\n.B SLURM_CONF\nThe slurm.conf of the cluster.\n.TP\n.B "
         "LANAI_HOME\nFor Torque, the directory of the policy file; see\n.BR lanaid (8).\n.SH EXIT "
         "STATUS\n"
         "0 on success, 1 on failure, and 2 for a mistake in the command line.\n"
         ".SH SEE ALSO\n.BR lanai.cfg (5),\n.BR slurm.conf (5)");
}

static void print_policy_page(void)
{
    print_title("lanai.cfg", 5, "The policy of the Lanai scheduler");
    puts(
        ".SH DESCRIPTION\nLanai reads lanai.cfg, else maui.cfg, else moab.cfg, beside slurm.conf;\n"
        "or the file that\n.B SchedulerParameters=lanai_config=PATH\nnames.\nFor Torque, see\n.BR "
        "lanaid (8).\n"
        ".B lanai check\nchecks it, and\n.B lanai reload\nputs it in force.\n.PP\n"
        "A line is a setting and its value, or names something and sets its attributes:\n.PP\n.nf");
    print_line("  BACKFILLPOLICY BESTFIT   # a comment\n  USERCFG[bob] MAXJOB=10 MAXPROC=64\n"
               "  NODECFG[n[01-16],gpu*] PARTITION=new");
    puts(".fi\n.PP\nKeywords are case\\-blind, and a backslash continues a line.\n"
         "A duration is seconds, HH:MM:SS, D:HH:MM:SS or INFINITY.\n"
         "The name DEFAULT applies first, then patterns in the order of the file, then exact "
         "names.\n"
         "policy.md, among the installed documents, has the whole syntax.\n"
         ".SH LINES THAT SET ATTRIBUTES");
    for (const struct record_kind *kind = record_kinds; kind->help; kind++) {
        printf(".TP\n.BR %s [name]\n", kind->name);
        print_line("Of %s.", kind->help);
    }
    puts(".SH SETTINGS");
    for (const struct keyword *keyword = keywords; keyword->name; keyword++) {
        if (keyword->section)
            printf(".SS %s\n", keyword->section);
        printf(".TP\n.B %s\n", keyword->name);
        print_line("%s", keyword->help);
        g_autofree char *places = keyword_places(keyword), *values = keyword_values(keyword),
                        *fallback = keyword_fallback(keyword);
        puts(".br");
        print_line("Where: %s. Value: %s.%s%s", places, values, *fallback ? " Default: " : "",
                   fallback);
    }
    puts(".SH SEE ALSO\n.BR lanai (1),\n.BR lanai\\-check (1),\n.BR slurm.conf (5)");
}

COMMAND(manual)
{
    char *page = parse_options(command, argv, nullptr, nullptr, 1, 1)[0];
    for (const struct command *each = commands; each->name; each++)
        if (g_str_equal(each->name, page))
            return each->run(each, (char *[]){page, MAN_PAGE_OPTION, nullptr});
    if (!g_str_equal(page, "lanai") && !g_str_equal(page, "lanai.cfg"))
        usage_error("there is no page '%s'; give a command, lanai or lanai.cfg", page);
    (g_str_equal(page, "lanai") ? print_main_page : print_policy_page)();
    return EXIT_SUCCESS;
}
