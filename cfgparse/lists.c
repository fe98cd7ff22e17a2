/* SPDX-License-Identifier: GPL-2.0-or-later */

/* Values that are lists. */
#include <string.h>

#include "cfgparse/reading.h"
#include "model/text.h"
#include "partitions/hostrange.h"
#include "partitions/pattern.h"

enum { MAX_LIST_RANGE = 10000, UNCOUNTED_RESOURCE = 9999 };

bool read_flags(const struct reading *reading, const char *text)
{
    g_auto(GStrv) names = text_words(text, ",:|+; ");
    unsigned flags = 0;
    bool takes_name = false;
    for (char **name = names; *name; name++) {
        if (takes_name && !find_word(reading->keyword->words, *name)) {
            add_item(reading->setting, *name);
            takes_name = false;
            continue;
        }
        const struct word *word = read_word(reading, *name);
        if (!word)
            return false;
        flags |= word->value;
        g_autofree char *with_colon = g_strconcat(*name, ":", nullptr);
        takes_name = reading->keyword->scopes & IN_CREDENTIALS && word->value == FLAG_USE_RESERVED
                     && strstr(text, with_colon);
    }
    reading->setting->number = flags;
    return true;
}

/* Of Moab's "soft,hard" pair of words, the second. */
static const struct word *read_hard_word(const struct reading *reading, const struct word *words,
                                         const char *pair)
{
    struct reading own = *reading;
    own.keyword = &(struct keyword){.words = words};
    return read_word(&own, strchr(pair, ',') ? strrchr(pair, ',') + 1 : pair);
}

/* RESOURCE[:POLICY[:ACTION[:TIME]]] */
static bool read_excess(const struct reading *reading, const char *text)
{
    static const char unmeasured[] = "Lanai watches only PROC, MEM and SWAP",
                      undone[] = "Lanai can only cancel, requeue or suspend the job";
    /* A resource's value is the index of its usual spelling. */
    static const struct word resources[] = {{"PROC", 0},
                                            {"MEM", 1},
                                            {"SWAP", 2},
                                            {"PROCS", 0},
                                            {"JOBPROC", 0},
                                            {"JOBMEM", 1},
                                            {"JOBSWAP", 2},
                                            {"DISK", 0, unmeasured},
                                            {"CPUTIME", 0, unmeasured},
                                            {"WALLTIME", 0, unmeasured},
                                            {"NETWORK", 0, unmeasured},
                                            {"MINJOBPROC", 0, unmeasured},
                                            {}},
                             policies[] = {{"ALWAYS", false},
                                           {"EXTENDEDVIOLATION", true},
                                           {"BLOCKEDWORKLOADONLY", 0, "Maui has no such policy"},
                                           {}},
                             actions[] = {{"REQUEUE", EVICT_REQUEUE}, {"CANCEL", EVICT_CANCEL},
                                          {"SUSPEND", EVICT_SUSPEND}, {"NOTIFY", 0, undone},
                                          {"CHECKPOINT", 0, undone},  {"MIGRATE", 0, undone},
                                          {"SIGNAL", 0, undone},      {}};
    g_auto(GStrv) fields = g_strsplit(text, ":", 4);
    guint count = g_strv_length(fields);
    const struct word *const lists[] = {resources, policies, actions};
    const struct word *words[] = {resources, policies, actions};
    bool has_effect = true;
    for (guint i = 0; i < MIN(count, G_N_ELEMENTS(words)); i++) {
        if (!(words[i] = read_hard_word(reading, lists[i], fields[i])))
            return false;
        has_effect &= !words[i]->no_effect;
    }
    const char *times = count == 4 ? fields[3] : "0";
    double seconds;
    if (!read_seconds(strchr(times, ',') ? strrchr(times, ',') + 1 : times, &seconds,
                      reading->error))
        return false;
    if (has_effect) {
        struct item *item = add_item(reading->setting, resources[words[0]->value].name);
        item->number = words[1]->value ? seconds : 0;
        item->action = words[2]->value;
    }
    return true;
}

bool read_excesses(const struct reading *reading, const char *text)
{
    g_auto(GStrv) items = text_words(text, " ");
    for (char **item = items; *item; item++)
        if (!read_excess(reading, *item))
            return false;
    return true;
}

bool read_names(const struct reading *reading, const char *text)
{
    g_auto(GStrv) names = text_words(text, ",:|&[]; ");
    for (char **name = names; *name; name++) {
        bool removes = **name == '!' && reading->keyword->key == KEY_FEATURES;
        if (!check_name(reading, *name + removes))
            return false;
        add_item(reading->setting, *name + removes)->excludes = removes;
    }
    return true;
}

bool read_access_list(const struct reading *reading, const char *text)
{
    const char *mark = strpbrk(text, "^&");
    reading->setting->mark = (char)(mark ? *mark : 0);
    g_auto(GStrv) names = text_words(text, ",:|^&[]; ");
    for (char **name = names; *name; name++) {
        guint64 low, high;
        g_auto(GStrv) ends = g_strsplit(*name, "-", 2);
        if (!check_name(reading, *name))
            return false;
        add_item(reading->setting, *name);
        if (!ends[1] || !g_ascii_string_to_unsigned(ends[0], 10, 0, MAX_LIST_RANGE, &low, nullptr)
            || !g_ascii_string_to_unsigned(ends[1], 10, 0, MAX_LIST_RANGE, &high, nullptr))
            continue;
        if (reading->setting->items->len > MAX_EXPANDED_NAMES)
            return fail(reading->error, "its ranges have more than the limit of %d names",
                        MAX_EXPANDED_NAMES);
        for (char number[24]; low <= high; low++) {
            g_snprintf(number, sizeof number, "%d", (int)low);
            add_item(reading->setting, number);
        }
    }
    return true;
}

bool read_acl(const struct reading *reading, const char *text)
{
    g_auto(GStrv) entries = text_words(text, ",:|[] ");
    for (char **entry = entries; *entry; entry++) {
        struct item *item = add_item(reading->setting, *entry);
        strip_marks(item);
        if (!check_name(reading, item->name))
            return false;
    }
    return true;
}

/* A credential's item has its scope as its number; a branch's has SCOPE_SHARE. */
bool read_members(const struct reading *reading, const char *text)
{
    g_auto(GStrv) members = text_words(text, ", ");
    for (char **member = members; *member; member++) {
        g_auto(GStrv) halves = g_strsplit(*member, ":", 2);
        bool is_owner = reading->keyword->key == KEY_OWNER;
        enum scope scope = !halves[1] ? is_owner ? SCOPE_USER : SCOPE_SHARE
                           : is_owner && !g_ascii_strcasecmp(halves[0], "JOBSET")
                               ? SCOPE_JOB_SET
                               : scope_from_noun(halves[0]);
        if (scope == SCOPE_GLOBAL)
            return fail(reading->error,
                        "'%s' is not a kind of member; write user, group, acct, class or qos",
                        halves[0]);
        if (!check_name(reading, halves[halves[1] != nullptr]))
            return false;
        add_item(reading->setting, halves[halves[1] != nullptr])->number = scope;
    }
    return true;
}

/* "gpu:2,fpga=1" or "PROCS:2;MEM:512". A name may have a colon of its own, as in "gpu:a100:2". */
bool read_counts(const struct reading *reading, const char *text)
{
    enum key key = reading->keyword->key;
    g_auto(GStrv) entries = text_words(text, ",;+ ");
    for (char **entry = entries; *entry; entry++) {
        char *count = strrchr(g_strdelimit(*entry, "=", ':'), ':');
        if (count
            && (g_ascii_isdigit(count[1]) || strchr("-.[", count[1])
                || !g_ascii_strcasecmp(count, ":ALL")))
            *count++ = '\0';
        else if (key == KEY_GENERIC_RESOURCES)
            count = nullptr;
        else
            return fail(reading->error, "'%s' has no number; write NAME:number", *entry);
        bool excludes = key == KEY_RANK && **entry == '!';
        struct item *item = add_item(reading->setting, *entry + excludes);
        item->excludes = excludes;
        bool is_memory = !g_ascii_strcasecmp(*entry, "MEM"),
             is_procs = !g_ascii_strncasecmp(*entry, "PROC", 4);
        if (!count)
            item->number = UNCOUNTED_RESOURCE;
        else if (key == KEY_TASK_SIZE && (!strcmp(count, "-1") || strstr(count, "ALL")))
            item->number = 0;
        else if (!(key == KEY_TASK_SIZE && !is_procs ? megabytes_parse : number_parse)(
                     count, &item->number, reading->error))
            return false;
        if (item->number < 0 || item->number > AMOUNT_MAX)
            return fail(reading->error, "%s is not between 0 and %d", count, AMOUNT_MAX);
        if (!check_name(reading, item->name))
            return false;
        if (key == KEY_TASK_SIZE && !is_procs && !is_memory)
            REMARK(reading->value->remarks,
                   "%s has no effect here: a reservation holds processors and memory", *entry);
    }
    return true;
}

bool read_pattern(const struct reading *reading, const char *text)
{
    g_autoptr(pattern_t) pattern = pattern_compile(
        text, reading->keyword->scopes == IN(SCOPE_JOB_SET) ? SCOPE_USER : SCOPE_NODE,
        reading->error);
    return pattern != nullptr;
}

bool read_modes(const struct reading *reading, const char *text)
{
    g_auto(GStrv) names = text_words(text, ",: ");
    for (char **name = names; *name; name++) {
        const struct word *word = read_word(reading, *name);
        if (!word)
            return false;
        add_item(reading->setting, word->name)->number = word->value;
    }
    return *names || fail(reading->error, "it needs a mode, such as REQUEUE");
}
