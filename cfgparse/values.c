/* SPDX-License-Identifier: GPL-2.0-or-later */

#include "cfgparse/values.h"

#include <math.h>
#include <string.h>

#include "cfgparse/findings.h"
#include "model/job.h"
#include "model/text.h"
#include "partitions/pattern.h"

enum { MAX_LIST_RANGE = 10000, UNCOUNTED_RESOURCE = 9999 };

struct reading {
    const struct keyword *keyword;
    struct parsed_value *value;
    struct setting *setting;
    GError **error;
};

#define REMARK(list, ...) g_ptr_array_add(list, g_strdup_printf(__VA_ARGS__))

static struct item *add_item(struct setting *setting, const char *name)
{
    if (!setting->items)
        setting->items = items_create();
    g_array_append_vals(setting->items,
                        &(struct item){.name = g_strdup(name), .number = 1, .affinity = 1}, 1);
    return &g_array_index(setting->items, struct item, setting->items->len - 1);
}

static bool check_name(const struct reading *reading, const char *name)
{
    for (const char *at = name; *at; at = g_utf8_next_char(at))
        if (!g_unichar_isalnum(g_utf8_get_char(at)) && !strchr("_-.@$/+:", *at))
            return fail(reading->error,
                        "'%s' is not a name; it may have letters, digits and _ - . @ only", name);
    return *name || fail(reading->error, "a name is missing");
}

static bool read_number(const struct reading *reading, const char *text)
{
    enum value_type type = reading->keyword->type;
    double *number = &reading->setting->number;
    if (type == TYPE_DEPTH && !g_ascii_strcasecmp(text, "ALL")) {
        *number = UNLIMITED_COUNT;
        return true;
    }
    if (type == TYPE_DEPTH && !number_parse(text, number, NULL))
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

static bool read_seconds(const char *text, double *number, GError **error)
{
    seconds_t duration = 0;
    bool valid = duration_parse(text, &duration, error);
    *number = (double)duration;
    return valid;
}

static bool read_duration(const struct reading *reading, const char *text)
{
    /* Moab gives the shortest and the longest interval. */
    const char *longest = reading->keyword->key == KEY_POLL_INTERVAL ? strchr(text, ',') : NULL;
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

static const struct word *find_word(const struct word *words, const char *name)
{
    for (; words->name; words++)
        if (!g_ascii_strcasecmp(words->name, name))
            return words;
    return NULL;
}

static const struct word *read_word(const struct reading *reading, const char *name)
{
    const struct word *word = find_word(reading->keyword->words, name);
    if (word && word->no_effect)
        REMARK(reading->value->remarks, "%s has no effect here: %s", word->name, word->no_effect);
    if (word && word->in_maui)
        REMARK(reading->value->differences, "%s: %s", word->name, word->in_maui);
    if (word)
        return word;
    struct guess guess = {.word = name};
    g_autoptr(GString) choices = g_string_new(NULL);
    for (word = reading->keyword->words; word->name; word++) {
        guess_consider(&guess, word->name);
        if (!word->no_effect && choices->len < 120)
            g_string_append_printf(choices, "%s%s", choices->len ? ", " : "", word->name);
    }
    if (guess.best)
        fail(reading->error, "'%s' is not known; did you mean %s?", name, guess.best);
    else
        fail(reading->error, "'%s' is not known; try one of %s", name, choices->str);
    return NULL;
}

static bool read_choice(const struct reading *reading, const char *text)
{
    bool relative = reading->keyword->type == TYPE_FS_POLICY && g_str_has_suffix(text, "%");
    g_autofree char *name = g_strchomp(g_strndup(text, strlen(text) - relative));
    const struct word *word = read_word(reading, name);
    if (!word)
        return false;
    reading->setting->number = word->value | (relative && word->value ? FS_RELATIVE : 0);
    reading->setting->text = g_strconcat(word->name, relative ? "%" : "", NULL);
    return true;
}

static bool read_flags(const struct reading *reading, const char *text)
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
        g_autofree char *with_colon = g_strconcat(*name, ":", NULL);
        takes_name = reading->keyword->scopes & IN_CREDENTIALS && word->value == FLAG_USE_RESERVED
                     && strstr(text, with_colon);
    }
    reading->setting->number = flags;
    return true;
}

static bool read_availability(const struct reading *reading, const char *text)
{
    static const struct word resources[] = {{"PROC", 1}, {"PROCS", 1}, {"MEM", 0},
                                            {"SWAP", 0}, {"DISK", 0},  {0}};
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
                                            {0}},
                             policies[] = {{"ALWAYS", false},
                                           {"EXTENDEDVIOLATION", true},
                                           {"BLOCKEDWORKLOADONLY", 0, "Maui has no such policy"},
                                           {0}},
                             actions[] = {{"REQUEUE", EVICT_REQUEUE}, {"CANCEL", EVICT_CANCEL},
                                          {"SUSPEND", EVICT_SUSPEND}, {"NOTIFY", 0, undone},
                                          {"CHECKPOINT", 0, undone},  {"MIGRATE", 0, undone},
                                          {"SIGNAL", 0, undone},      {0}};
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

static bool read_excesses(const struct reading *reading, const char *text)
{
    g_auto(GStrv) items = text_words(text, " ");
    for (char **item = items; *item; item++)
        if (!read_excess(reading, *item))
            return false;
    return true;
}

static bool read_name(const struct reading *reading, const char *text)
{
    return check_name(reading, text);
}

static bool read_names(const struct reading *reading, const char *text)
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

static bool read_access_list(const struct reading *reading, const char *text)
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
        if (!ends[1] || !g_ascii_string_to_unsigned(ends[0], 10, 0, MAX_LIST_RANGE, &low, NULL)
            || !g_ascii_string_to_unsigned(ends[1], 10, 0, MAX_LIST_RANGE, &high, NULL))
            continue;
        for (char number[24]; low <= high; low++) {
            g_snprintf(number, sizeof number, "%d", (int)low);
            add_item(reading->setting, number);
        }
    }
    return true;
}

/* Takes "!" from either end of an entry, and "*" and an affinity from its end. */
static void strip_marks(struct item *item)
{
    char *name = item->name;
    if (*name == '!') {
        item->excludes = true;
        memmove(name, name + 1, strlen(name));
    }
    for (size_t length = strlen(name); length && strchr("!*+=-", name[length - 1]);
         name[--length] = '\0') {
        char mark = name[length - 1];
        item->excludes |= mark == '!';
        item->required |= mark == '*';
        if (mark == '=' || mark == '-')
            item->affinity = mark == '-' ? -1 : 0;
    }
}

static bool read_acl(const struct reading *reading, const char *text)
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

/* A credential's item has its scope as its number; a branch's has SCOPE_SHARE. */
static bool read_members(const struct reading *reading, const char *text)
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
        if (!check_name(reading, halves[halves[1] != NULL]))
            return false;
        add_item(reading->setting, halves[halves[1] != NULL])->number = scope;
    }
    return true;
}

/* "gpu:2,fpga=1" or "PROCS:2;MEM:512". A name may have a colon of its own, as in "gpu:a100:2". */
static bool read_counts(const struct reading *reading, const char *text)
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
            count = NULL;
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
        {0}};
    struct keyword formula = {.words = terms};
    struct reading term_reading = *reading;
    term_reading.keyword = &formula;
    for (const char *at = text; *at; at += strspn(at, " ")) {
        double coefficient = 1;
        const struct word *term = NULL;
        for (; *at && strchr("+- ", *at); at++)
            coefficient *= *at == '-' ? -1 : 1;
        for (bool more = true; more; at += more) {
            at += strspn(at, " ");
            g_autofree char *operand = g_strndup(at, *at ? 1 + strcspn(at + 1, "*+- ") : 0);
            double number;
            if (number_parse(operand, &number, NULL))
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

static bool read_pattern(const struct reading *reading, const char *text)
{
    g_autoptr(pattern_t) pattern = pattern_compile(
        text, reading->keyword->scopes == IN(SCOPE_JOB_SET) ? SCOPE_USER : SCOPE_NODE,
        reading->error);
    return pattern != NULL;
}

static bool read_modes(const struct reading *reading, const char *text)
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
                                        {0}};
    g_auto(GStrv) halves = g_strsplit_set(text, ":/", 2);
    const struct word *kind = find_word(kinds, halves[0]);
    if (!kind || (kind->value >= QUOTA_GENERIC) != (halves[1] != NULL))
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
    if (number_parse(text, limit, NULL) || !g_ascii_strcasecmp(text, "INFINITY")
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
