/* SPDX-License-Identifier: GPL-2.0-or-later */

#include "service/rights.h"

#include <grp.h>
#include <string.h>

#include "service/host.h"

enum {
    JOB_RIGHTS = RIGHT_HOLD | RIGHT_CANCEL | RIGHT_PRIORITY | RIGHT_QOS | RIGHT_RUN | RIGHT_CONTROL
};

/* The commands that SERVICES may name. Any other gives nothing. */
static const struct service {
    const char *names;
    unsigned rights;
} services[] = {
    {" all ", ALL_RIGHTS},
    {" checkjob checknode diagnose mdiag showq showres showstart showstats showstate ", RIGHT_SEE},
    {" sethold releasehold ", RIGHT_HOLD},
    {" canceljob ", RIGHT_CANCEL},
    {" setspri ", RIGHT_PRIORITY},
    {" setqos ", RIGHT_QOS},
    {" runjob ", RIGHT_RUN},
    {" mjobctl ", JOB_RIGHTS},
    {" setres releaseres mrsvctl ", RIGHT_RESERVE},
    {" changeparam schedctl mschedctl ", RIGHT_CONFIGURE},
};

struct level {
    const char *name;
    const struct setting *users[2], *groups; /* any may be null */
    unsigned rights;
    bool is_trusted; /* even as ALL, its users see past PrivateData */
};

static unsigned rights_listed(const struct setting *list)
{
    unsigned rights = 0;
    for (guint i = 0; i < list->items->len; i++) {
        g_autofree char *name =
                            g_ascii_strdown(g_array_index(list->items, struct item, i).name, -1),
                        *word = g_strconcat(" ", name, " ", nullptr);
        for (size_t k = 0; k < G_N_ELEMENTS(services); k++)
            rights |= strstr(services[k].names, word) ? services[k].rights : 0;
    }
    return rights;
}

static GArray *levels_of(const struct policy *policy)
{
    const struct level usual[] = {
        {"1", {policy->globals[KEY_ADMIN1]}, .rights = ALL_RIGHTS, true},
        {"2", {policy->globals[KEY_ADMIN2]}, .rights = RIGHT_SEE | JOB_RIGHTS, true},
        {"3", {policy->globals[KEY_ADMIN3]}, .rights = RIGHT_SEE}};
    GArray *levels = g_array_new(false, true, sizeof(struct level));
    g_array_append_vals(levels, usual, G_N_ELEMENTS(usual));
    POINTERS_FOREACH (policy->records[SCOPE_ADMIN], const struct record, record) {
        guint index = 0;
        while (index < G_N_ELEMENTS(usual) && strcmp(record->name, usual[index].name) != 0)
            index++;
        if (index == G_N_ELEMENTS(usual))
            index = g_array_set_size(levels, levels->len + 1)->len - 1;
        struct level *level = &g_array_index(levels, struct level, index);
        const struct setting *listed = settings_find(record->settings, KEY_ADMIN_SERVICES);
        level->name = record->name;
        level->users[1] = settings_find(record->settings, KEY_ADMIN_USERS);
        level->groups = settings_find(record->settings, KEY_ADMIN_GROUPS);
        level->rights = listed ? rights_listed(listed) : level->rights;
    }
    return levels;
}

unsigned rights_of_user(const struct policy *policy, uid_t uid, const char *user)
{
    g_autoptr(GArray) levels = levels_of(policy);
    g_auto(GStrv) groups = policy->uses[KEY_ADMIN_GROUPS] ? group_names_of(uid) : nullptr;
    unsigned rights = 0;
    for (guint i = 0; i < levels->len; i++) {
        const struct level *level = &g_array_index(levels, struct level, i);
        for (size_t k = 0; k < G_N_ELEMENTS(level->users); k++)
            if (setting_has_item(level->users[k], user, false))
                rights |= level->rights;
            else if (setting_has_item(level->users[k], "ALL", true))
                rights |= level->rights & ~(level->is_trusted ? 0U : RIGHT_SEE);
        for (char **group = groups; group && *group; group++)
            rights |= setting_has_item(level->groups, *group, false) ? level->rights : 0;
    }
    return rights;
}

const char *right_phrase(enum right right)
{
    static const char *const phrases[] = {"see every job",
                                          "hold and release any job",
                                          "cancel any job",
                                          "set priorities",
                                          "set a job's QOS",
                                          "start a job out of turn",
                                          "requeue, suspend, signal or change any job",
                                          "make and release reservations",
                                          "configure the scheduler"};
    return phrases[g_bit_nth_lsf(right, -1)];
}

char **rights_describe(const struct policy *policy)
{
    g_autoptr(GArray) levels = levels_of(policy);
    g_autoptr(GStrvBuilder) lines = g_strv_builder_new();
    for (guint i = 0; i < levels->len; i++) {
        const struct level *level = &g_array_index(levels, struct level, i);
        const struct setting *lists[] = {level->users[0], level->users[1], level->groups};
        g_autoptr(GString) line = g_string_new(nullptr);
        bool has_everyone = false;
        for (size_t k = 0; k < G_N_ELEMENTS(lists); k++) {
            if (!lists[k] || !lists[k]->items->len)
                continue;
            g_string_append_printf(line, "%s%s %s", line->len ? " and " : "",
                                   k < 2 ? "users" : "groups", lists[k]->text);
            has_everyone |= k < 2 && setting_has_item(lists[k], "ALL", true);
        }
        if (!line->len)
            continue;
        const char *separator = " may ";
        for (unsigned right = 1; right < ALL_RIGHTS && level->rights != ALL_RIGHTS; right <<= 1)
            if (level->rights & right) {
                g_string_append_printf(line, "%s%s", separator, right_phrase(right));
                separator = "; ";
            }
        g_string_append(line, level->rights == ALL_RIGHTS ? " may do everything"
                              : level->rights             ? ""
                                                          : " get no rights");
        if (has_everyone && !level->is_trusted)
            g_string_append(line, ", but ALL does not undo PrivateData");
        g_autofree char *text = g_strdup_printf("level %s: %s", level->name, line->str);
        g_strv_builder_add(lines, text);
    }
    return g_strv_builder_end(lines);
}
