/* SPDX-License-Identifier: GPL-2.0-or-later */

/* diagnose -u, -g, -a, -c and -Q, in Maui's layout. */
#include "model/text.h"
#include "tools/diagnose.h"

#define NONE "[NONE]"

static const char *attribute(json_object *credential, const char *name, const char *otherwise)
{
    return text_or(get_object(credential, "attributes"), name, otherwise);
}

/* With colons between, so that it is one word in a line of them. */
static char *list_of(json_object *credential, const char *name)
{
    return g_strdelimit(g_strdup(attribute(credential, name, NONE)), ", ", ':');
}

static void print_others(json_object *credential, const char *shown)
{
    json_object *attributes = get_object(credential, "attributes");
    MEMBERS_FOREACH (attributes, name) {
        g_autofree char *word = g_strconcat(" ", name, " ", nullptr);
        if (!strstr(shown, word))
            say("  %s=%s\n", name, text_or(attributes, name, ""));
    }
}

static void print_rows(json_object *report, const char *format)
{
    JSON_FOREACH (get_object(report, "credentials"), each) {
        g_autofree char *flags = list_of(each, "JOBFLAGS"), *qos = list_of(each, "QLIST"),
                        *partitions = list_of(
                            each, attribute(each, "PARTITION", nullptr) ? "PARTITION" : "PLIST"),
                        *target = g_strdup_printf(
                            "%.2f%s", g_ascii_strtod(attribute(each, "FSTARGET", "0"), nullptr),
                            strpbrk(attribute(each, "FSTARGET", ""), "+-")
                                ? strpbrk(attribute(each, "FSTARGET", ""), "+-")
                                : "");
        say(format, text_or(each, "name", ""), get_number(each, "priority"), flags,
            attribute(each, "QDEF", NONE), qos, partitions, target, text_or(each, "limits", NONE));
        print_others(each, " PRIORITY JOBFLAGS QLIST PARTITION PLIST FSTARGET QDEF ");
    }
}

void print_credentials(json_object *report)
{
    say("Displaying %s information...\n", text_or(report, "type", ""));
    say_in(COLOUR_HEADING, "Name         Priority        Flags         QDef      QOSList*        "
                           "PartitionList Target  Limits\n\n");
    print_rows(report, "%-12s %8.0f %12s %12s %12s %21s %6s  %s\n");
}

void print_classes(json_object *report)
{
    say("Class/Queue Status\n\n");
    say_in(COLOUR_HEADING, "Name           Priority Flags        QDef              QOSList* "
                           "PartitionList        Target Limits\n\n");
    print_rows(report, "%-14s %8.0f %-12s %-12s %12s  %-19s %6s  %s\n");
}

static void print_members(json_object *report, const char *qos, const char *type, const char *label)
{
    g_autoptr(GString) names = g_string_new(nullptr);
    JSON_FOREACH (get_object(report, "others"), other) {
        g_autofree char *both = g_strconcat(attribute(other, "QLIST", ""), ",",
                                            attribute(other, "QDEF", ""), nullptr),
                        *folded = g_ascii_strdown(both, -1);
        g_auto(GStrv) allowed = text_words(folded, ",:&^ ");
        if (g_str_equal(text_or(other, "type", ""), type)
            && g_strv_contains((const char *const *)allowed, qos))
            g_string_append_printf(names, " %s", text_or(other, "name", ""));
    }
    if (names->len)
        say("  %-10s%s\n", label, names->str);
}

void print_qos(json_object *report)
{
    static const char *const members[][2] = {
        {"user", "Users:"}, {"group", "Groups:"}, {"account", "Accounts:"}, {"class", "Classes:"}};
    say("QOS Status\n\n");
    say_in(COLOUR_HEADING, "Name                * Priority QTWeight QTTarget XFWeight XFTarget     "
                           "QFlags   JobFlags Limits\n\n");
    JSON_FOREACH (get_object(report, "credentials"), qos) {
        g_autofree char *flags = list_of(qos, "QFLAGS"), *job_flags = list_of(qos, "JOBFLAGS");
        say("%-21s %8.0f %8s %8s %8s %8.2f %10s %10s %s\n", text_or(qos, "name", ""),
            get_number(qos, "priority"), attribute(qos, "QTWEIGHT", "0"),
            attribute(qos, "QTTARGET", "0"), attribute(qos, "XFWEIGHT", "0"),
            g_ascii_strtod(attribute(qos, "XFTARGET", "0"), nullptr), flags, job_flags,
            text_or(qos, "limits", NONE));
        print_others(qos, " PRIORITY QTWEIGHT QTTARGET XFWEIGHT XFTARGET QFLAGS JOBFLAGS ");
        for (size_t i = 0; i < G_N_ELEMENTS(members); i++)
            print_members(report, text_or(qos, "name", ""), members[i][0], members[i][1]);
    }
}
