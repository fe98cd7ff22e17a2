/* SPDX-License-Identifier: GPL-2.0-or-later */

#include "cfgparse/values.h"

#include <math.h>
#include <string.h>

#include "cfgparse/reading.h"
#include "model/job.h"
#include "model/text.h"

static bool read_number(const struct reading *reading, const char *text)
{
    enum value_type type = reading->keyword->type;
    double *number = &reading->setting->number;
    if (type == TYPE_DEPTH && !g_ascii_strcasecmp(text, "ALL")) {
        *number = UNLIMITED_COUNT;
        return true;
    }
    if (type == TYPE_DEPTH && !number_parse(text, number, nullptr))
        return fail(reading->error, "'%s' is not a depth; write a count, or ALL", text);
    if (!number_parse(text, number, reading->error))
        return false;
    if (text[0] == '0' && g_ascii_isdigit(text[1]) && *number > 7)
        REMARK(reading->value->differences, "Maui reads %s as an octal number", text);
    if ((type == TYPE_COUNT || type == TYPE_DEPTH)
        && (*number < 0 || *number != floor(*number) || *number > UNLIMITED_COUNT))
        return fail(reading->error, "%s is not a count; write a whole number from 0 to %d", text,
                    UNLIMITED_COUNT);
    if (type == TYPE_FRACTION && (*number < 0 || *number > 1))
        return fail(reading->error, "%s is not between 0 and 1; write a fraction such as 0.8",
                    text);
    if (type == TYPE_POSITIVE && *number <= 0)
        return fail(reading->error, "%s is not above 0", text);
    return type == TYPE_NUMBER || *number >= 0
           || fail(reading->error, "%s is negative; write 0 or more", text);
}

static bool read_size(const struct reading *reading, const char *text)
{
    return megabytes_parse(text, &reading->setting->number, reading->error);
}

static bool read_duration(const struct reading *reading, const char *text)
{
    /* Moab gives the shortest and the longest interval. */
    const char *longest = reading->keyword->key == KEY_POLL_INTERVAL ? strchr(text, ',') : nullptr;
    if (longest)
        REMARK(reading->value->differences, "Maui uses the first of the two intervals");
    if (!read_seconds(longest ? longest + 1 + strspn(longest + 1, " ") : text,
                      &reading->setting->number, reading->error))
        return false;
    return reading->keyword->type != TYPE_INTERVAL || reading->setting->number > 0
           || fail(reading->error, "it must be at least one second");
}

static bool read_time_of_day(const struct reading *reading, const char *text)
{
    seconds_t time = 0;
    if (!time_of_day_parse(text, &time, reading->error))
        return false;
    if (!strchr(text, ':') && time > 0 && time <= 24)
        return fail(reading->error, "'%s' could be hours or seconds; write %s:00", text, text);
    reading->setting->number = (double)time;
    return time <= WEEK || fail(reading->error, "%s is more than a week", text);
}

static bool read_choice(const struct reading *reading, const char *text)
{
    bool relative = reading->keyword->type == TYPE_FS_POLICY && g_str_has_suffix(text, "%");
    g_autofree char *name = g_strchomp(g_strndup(text, strlen(text) - relative));
    const struct word *word = read_word(reading, name);
    if (!word)
        return false;
    reading->setting->number = word->value | (relative && word->value ? FS_RELATIVE : 0);
    reading->setting->text = g_strconcat(word->name, relative ? "%" : "", nullptr);
    return true;
}

static bool read_availability(const struct reading *reading, const char *text)
{
    static const struct word resources[] = {{"PROC", 1}, {"PROCS", 1}, {"MEM", 0},
                                            {"SWAP", 0}, {"DISK", 0},  {}};
    g_auto(GStrv) items = text_words(text, ", ");
    for (char **item = items; *item; item++) {
        g_auto(GStrv) halves = g_strsplit(*item, ":", 2);
        const struct word *policy = read_word(reading, halves[0]);
        const struct word *resource = halves[1] ? find_word(resources, halves[1]) : resources;
        if (!policy)
            return false;
        if (!resource)
            return fail(reading->error, "'%s' is not a resource; write PROC, MEM, SWAP or DISK",
                        halves[1]);
        if (resource == &resources[1])
            REMARK(reading->value->differences, "Maui reads %s as the policy for every resource",
                   *item);
        if (resource->value)
            reading->setting->number = policy->value;
        else if (policy->value != TRUST_REQUESTS)
            REMARK(reading->value->remarks,
                   "%s has no effect here: Slurm measures only a node's load reliably", *item);
    }
    return true;
}

static bool read_name(const struct reading *reading, const char *text)
{
    return check_name(reading, text);
}

static bool read_comparison(const struct reading *reading, const char *text)
{
    struct setting *setting = reading->setting;
    size_t sign = strspn(text, "<>=");
    struct item *item = add_item(setting, text + sign + strspn(text + sign, " "));
    strip_marks(item);
    setting->mark = (char)(sign ? *text : '<');
    bool is_time = reading->keyword->key == KEY_TIME_ACCESS;
    if (is_time && setting->mark != '<')
        return fail(reading->error, "it takes only a longest time, as in MAXTIME=1:00:00");
    if (!(is_time ? read_seconds : number_parse)(item->name, &setting->number, reading->error))
        return false;
    if (sign == 1 && *text != '=')
        setting->number += *text == '>' ? 1 : -1;
    return true;
}

/* A term's item is named for it, and has its coefficient as its number. */
static bool read_formula(const struct reading *reading, const char *text)
{
    static const struct word terms[] = {
        {"APROCS", TERM_FREE_PROCS},
        {"AMEM", TERM_FREE_MEMORY},
        {"CPROCS", TERM_PROCS},
        {"CMEM", TERM_MEMORY},
        {"CDISK", TERM_DISK},
        {"CSWAP", TERM_SWAP},
        {"JOBCOUNT", TERM_JOBS},
        {"LOAD", TERM_LOAD},
        {"PRIORITY", TERM_PRIORITY},
        {"RESAFFINITY", TERM_AFFINITY},
        {"SPEED", TERM_SPEED},
        {"USAGE", TERM_USAGE},
        {"ADISK", TERM_UNKNOWN, "Slurm does not report it"},
        {"ASWAP", TERM_UNKNOWN, "Slurm does not report it"},
        {"PREF", TERM_UNKNOWN, "sbatch --prefer is always honoured"},
        {"OS", TERM_UNKNOWN, "Slurm provisions nodes"},
        {"POWER", TERM_UNKNOWN, "Slurm powers nodes"},
        {}};
    struct keyword formula = {.words = terms};
    struct reading term_reading = *reading;
    term_reading.keyword = &formula;
    for (const char *at = text; *at; at += strspn(at, " ")) {
        double coefficient = 1;
        const struct word *term = nullptr;
        for (; *at && strchr("+- ", *at); at++)
            coefficient *= *at == '-' ? -1 : 1;
        for (bool more = true; more; at += more) {
            at += strspn(at, " ");
            g_autofree char *operand = g_strndup(at, *at ? 1 + strcspn(at + 1, "*+- ") : 0);
            double number;
            if (number_parse(operand, &number, nullptr))
                coefficient *= number;
            else if (term || !*operand)
                return fail(reading->error, "'%s' is not a sum of terms such as 2*APROCS - LOAD",
                            text);
            else if (!(term = read_word(&term_reading, operand)))
                return false;
            at += strlen(operand) + strspn(at + strlen(operand), " ");
            more = *at == '*';
        }
        struct item *item = add_item(reading->setting, term ? term->name : "");
        item->number = coefficient;
        item->term = term ? term->value : TERM_CONSTANT;
    }
    return true;
}

/* A fraction has the mark '%'. */
static bool read_quota(const struct reading *reading, const char *text)
{
    struct setting *setting = reading->setting;
    bool is_percent = g_str_has_suffix(text, "%");
    g_autofree char *number = g_strchomp(g_strndup(text, strlen(text) - is_percent));
    if (!number_parse(number, &setting->number, reading->error))
        return false;
    setting->mark = is_percent || strchr(text, '.') ? '%' : 0;
    setting->number /= is_percent ? 100 : 1;
    if (setting->number < 0)
        return fail(reading->error, "%s is negative; write 0 or more", text);
    return !setting->mark || setting->number <= 1
           || fail(
               reading->error,
               "%s is a fraction, and more than all of the parent; a count has no decimal point",
               text);
}

static bool read_resource(const struct reading *reading, const char *text)
{
    static const struct word kinds[] = {{"procs", QUOTA_PROCS},
                                        {"cores", QUOTA_PROCS},
                                        {"nodes", QUOTA_NODES},
                                        {"gres", QUOTA_GENERIC},
                                        {"license", QUOTA_LICENCE},
                                        {"licence", QUOTA_LICENCE},
                                        {}};
    g_auto(GStrv) halves = g_strsplit_set(text, ":/", 2);
    const struct word *kind = find_word(kinds, halves[0]);
    if (!kind || (kind->value >= QUOTA_GENERIC) != (halves[1] != nullptr))
        return fail(reading->error,
                    "'%s' is not a resource; write procs, nodes, gres:NAME or license:NAME", text);
    reading->setting->number = kind->value;
    return !halves[1] || check_name(reading, add_item(reading->setting, halves[1])->name);
}

static bool read_text(const struct reading *reading, const char *text)
{
    return *text != '-' || fail(reading->error, "'%s' would be taken for an option", text);
}

/* A limit of 0 is unset, and a negative one is none. */
static bool read_one_limit(const struct reading *reading, const char *text, double *limit)
{
    enum measure measure = (reading->keyword->key - KEY_LIMITS) % N_MEASURES;
    if (number_parse(text, limit, nullptr) || !g_ascii_strcasecmp(text, "INFINITY")
        || !g_ascii_strcasecmp(text, "UNLIMITED")) {
        *limit = g_ascii_isalpha(*text) || *limit < 0 ? INFINITY : *limit;
        return true;
    }
    if (measure == MEASURE_MEMORY)
        return megabytes_parse(text, limit, reading->error);
    if (measure != MEASURE_WALL_TIME && measure != MEASURE_PROC_SECONDS)
        return fail(reading->error, "'%s' is not a limit; write a number, or soft,hard as in 4,8",
                    text);
    if ((reading->keyword->key - KEY_LIMITS) / N_MEASURES % N_STAGES != STAGE_ONE_JOB)
        REMARK(reading->value->differences, "Maui reads %s only up to the first colon, as seconds",
               text);
    return read_seconds(text, limit, reading->error);
}

static bool read_limit(const struct reading *reading, const char *text)
{
    struct setting *setting = reading->setting;
    g_auto(GStrv) halves = g_strsplit(text, ",", 2);
    const char *soft = g_strstrip(halves[0]), *hard = halves[1] ? g_strstrip(halves[1]) : soft;
    if (halves[1] && strlen(hard) == 3 && hard[0] == '0')
        return fail(reading->error,
                    "'%s' looks like one number; a comma parts the soft limit from the hard one",
                    text);
    if (!read_one_limit(reading, hard, &setting->number))
        return false;
    setting->soft = setting->number;
    if (halves[1] && !read_one_limit(reading, soft, &setting->soft))
        return false;
    if (setting->soft > 0 && setting->number <= 0)
        setting->number = INFINITY;
    if (setting->soft <= 0)
        setting->soft = setting->number;
    return setting->soft <= setting->number
           || fail(reading->error, "the soft limit comes first; write %s,%s", hard, soft);
}

static bool read_target(const struct reading *reading, const char *text)
{
    struct setting *setting = reading->setting;
    bool is_cap = reading->keyword->key == KEY_FS_CAP;
    size_t length = strlen(text);
    bool marked = strchr(is_cap ? "%^" : "+-%^", text[length - 1]);
    g_autofree char *number = g_strchomp(g_strndup(text, length - marked));
    setting->mark = (char)(marked ? text[length - 1] : is_cap ? '%' : 0);
    return number_parse(number, &setting->number, reading->error)
           && (setting->number >= 0
               || fail(reading->error, "%s is negative; a ceiling is written as 25-", text));
}

static const struct {
    bool (*read)(const struct reading *reading, const char *text);
    const char *name;
    bool is_list;
} types[N_TYPES] = {
    [TYPE_COUNT] = {read_number, "count"},
    [TYPE_DEPTH] = {read_number, "count or ALL"},
    [TYPE_NUMBER] = {read_number, "number"},
    [TYPE_POSITIVE] = {read_number, "number above 0"},
    [TYPE_AMOUNT] = {read_number, "number from 0"},
    [TYPE_FRACTION] = {read_number, "fraction"},
    [TYPE_SIZE] = {read_size, "size"},
    [TYPE_DURATION] = {read_duration, "duration"},
    [TYPE_INTERVAL] = {read_duration, "duration"},
    [TYPE_TIME_OF_DAY] = {read_time_of_day, "time of day"},
    [TYPE_CHOICE] = {read_choice, "choice"},
    [TYPE_FS_POLICY] = {read_choice, "choice"},
    [TYPE_AVAILABILITY] = {read_availability, "choice"},
    [TYPE_NAME] = {read_name, "name"},
    [TYPE_FORMULA] = {read_formula, "formula"},
    [TYPE_LIMIT] = {read_limit, "limit"},
    [TYPE_FS_TARGET] = {read_target, "target"},
    [TYPE_COMPARISON] = {read_comparison, "bound"},
    [TYPE_QUOTA] = {read_quota, "count or fraction"},
    [TYPE_RESOURCE] = {read_resource, "resource"},
    [TYPE_TEXT] = {read_text, "text"},
    [TYPE_MODES] = {read_modes, "modes", true},
    [TYPE_EXCESSES] = {read_excesses, "resource limits", true},
    [TYPE_PATTERN] = {read_pattern, "pattern", true},
    [TYPE_FLAGS] = {read_flags, "flags", true},
    [TYPE_NAMES] = {read_names, "names", true},
    [TYPE_ACCESS_LIST] = {read_access_list, "access list", true},
    [TYPE_ACL] = {read_acl, "ACL", true},
    [TYPE_MEMBERS] = {read_members, "members", true},
    [TYPE_COUNTS] = {read_counts, "counts", true},
};

bool value_is_list(enum value_type type)
{
    return types[type].is_list;
}

const char *value_type_name(enum value_type type)
{
    return types[type].name;
}

struct parsed_value *value_parse(const struct keyword *keyword, const char *text)
{
    struct parsed_value *value = g_new0(struct parsed_value, 1);
    value->remarks = g_ptr_array_new_with_free_func(g_free);
    value->differences = g_ptr_array_new_with_free_func(g_free);
    struct reading reading = {keyword, value, &value->setting, &value->error};
    if (value_is_list(keyword->type))
        value->setting.items = items_create();
    if (!*text && !value_is_list(keyword->type))
        fail(&value->error, "it needs a value");
    else if (types[keyword->type].read(&reading, text) && !value->setting.text)
        value->setting.text = g_strdup(text);
    return value;
}

void parsed_value_destroy(void *parsed)
{
    struct parsed_value *value = parsed;
    g_free(value->setting.text);
    g_clear_pointer(&value->setting.items, g_array_unref);
    g_clear_error(&value->error);
    g_ptr_array_unref(value->remarks);
    g_ptr_array_unref(value->differences);
    g_free(value);
}
