/* SPDX-License-Identifier: GPL-2.0-or-later */

#include "cfgparse/builder.h"

#include <math.h>
#include <string.h>

#include "partitions/hostrange.h"
#include "partitions/pattern.h"

#define SAY(builder, severity, ...) \
    findings_add((builder)->findings, severity, (builder)->source, __VA_ARGS__)

enum { MAX_VALUES = 2'000'000, BYTES_PER_VALUE = 32, MAX_COMPLAINTS = 10000 };

void builder_give_up(struct builder *builder, struct source source, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *why = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    findings_add(builder->findings, SEVERITY_ERROR, source, "%s", why);
    builder->has_given_up = true;
}

bool builder_has_room(struct builder *builder)
{
    const GPtrArray *findings = builder->findings;
    while (builder->findings_seen < findings->len) {
        const struct finding *finding = findings->pdata[builder->findings_seen++];
        builder->complaints += finding->severity > SEVERITY_NOTE;
    }
    if (!builder->has_given_up && builder->complaints > MAX_COMPLAINTS)
        builder_give_up(builder, builder->source,
                        "past the limit of %d errors and warnings; is this a policy file?",
                        MAX_COMPLAINTS);
    if (!builder->has_given_up && builder->values + findings->len > MAX_VALUES)
        builder_give_up(builder, builder->source,
                        "the policy is past the limit of %d values; a line that adds to a list "
                        "counts the whole list again",
                        MAX_VALUES);
    return !builder->has_given_up;
}

static void differs(struct builder *builder, const char *what, const char *in_maui)
{
    if (in_maui && builder->compares_with_maui)
        SAY(builder, SEVERITY_NOTE, "%s differs from Maui 3.3.1: %s", what, in_maui);
}

static bool has_other_case(struct builder *builder, const char *written, const char *proper)
{
    bool is_other = strcmp(written, proper) != 0;
    differs(builder, written, is_other ? "Maui ignores a name that is not in capitals" : nullptr);
    return is_other;
}

/* A line that did nothing under Maui must not begin to end jobs unannounced. */
static bool is_dormant(const struct builder *builder, const struct record *record,
                       const struct setting *setting)
{
    bool is_policy = !record && setting->key == KEY_EVICTION_MODES,
         evicts = setting_evicts_in_maui(setting);
    if (!evicts && !is_policy && setting->key != KEY_MAX_OVERRUN
        && setting->key != KEY_EXCESS_POLICY)
        return false;
    const struct setting *old = record && setting->key == KEY_JOB_FLAGS
                                    ? settings_find(record->settings, setting->key)
                                    : nullptr;
    return builder->maui_skips_line || builder->maui_skips_attribute || (old && old->is_dormant)
           || (evicts && !strstr(setting->text, "PREEMPT"))
           || (is_policy && g_ascii_islower(setting->text[strlen(setting->text) - 1]));
}

/* Where a setting goes: a record, or the globals if that is null. */
static enum scope scope_of(const struct record *record)
{
    return record ? record->scope : SCOPE_GLOBAL;
}

static void report_unknown(struct builder *builder, enum scope scope, const char *name)
{
    if (scope == SCOPE_MANAGER) {
        SAY(builder, SEVERITY_NOTE,
            "%s has no effect here: Lanai takes from RMCFG only where Torque's server is, and a "
            "licence script",
            name);
        return;
    }
    const struct inert_names *inert = schema_find_inert(builder->schema, scope, name);
    if (inert) {
        SAY(builder, inert->misleads ? SEVERITY_WARNING : SEVERITY_NOTE,
            "%s has no effect here: %s", name, inert->why);
        return;
    }
    for (enum scope other = 0; other < SCOPE_SERVICE; other++) {
        if (other == SCOPE_BUCKET || other == SCOPE_ADMIN
            || (scope >= SCOPE_JOB_SET && scope <= SCOPE_QUOTA)
            || !schema_find(builder->schema, other, name))
            continue;
        if (other == SCOPE_GLOBAL)
            SAY(builder, SEVERITY_WARNING, "%s has no effect here: it belongs on a line of its own",
                name);
        else
            SAY(builder, SEVERITY_WARNING,
                "%s has no effect here: it belongs on a line such as %s[name] %s=...", name,
                record_kind_name(other), name);
        return;
    }
    const char *guess = schema_guess(builder->schema, scope, name);
    if (guess)
        SAY(builder, SEVERITY_ERROR, "%s is not known; did you mean %s?", name, guess);
    else if (scope >= SCOPE_JOB_SET && scope <= SCOPE_QUOTA)
        SAY(builder, SEVERITY_ERROR, "%s is not an attribute of %s; lanai keywords lists them",
            name, record_kind_name(scope));
    else
        SAY(builder, SEVERITY_WARNING, "%s is not a setting that Lanai knows, and is ignored",
            name);
}

/* Reads the brackets of MAXGRES[gpu][USER:bob] into the setting. */
static bool read_brackets(const struct keyword *keyword, enum scope scope, char *const *brackets,
                          struct setting *setting, GError **error)
{
    bool is_limit = keyword->type == TYPE_LIMIT;
    if (is_limit && (keyword->key - KEY_LIMITS) % N_MEASURES == MEASURE_NAMED) {
        if (!*brackets || !**brackets)
            return fail(error, "it needs a resource, as in %s[gpu]", keyword->name);
        setting->resource = g_ascii_strdown(*brackets++, -1);
    }
    if (!*brackets)
        return true;
    g_auto(GStrv) halves = g_strsplit(*brackets, ":", 2);
    if (!is_limit || keyword->key >= KEY_OVERRIDES || brackets[1] || !halves[0])
        return fail(error, "it does not take [%s]", brackets[brackets[1] != nullptr]);
    setting->per = scope_from_noun(g_strstrip(halves[0]));
    if (setting->per == SCOPE_GLOBAL || setting->per == scope)
        return fail(error,
                    "[%s] is not another kind of credential; write USER, GROUP, ACCOUNT, CLASS or "
                    "QOS, as in [USER:bob]",
                    *brackets);
    setting->per_name = halves[1] ? scope_fold_name(setting->per, g_strstrip(halves[1])) : nullptr;
    return true;
}

static char *list_without(const char *list, const char *removed)
{
    g_auto(GStrv) items = g_strsplit_set(list, ",:| ", -1);
    g_auto(GStrv) unwanted = g_strsplit_set(removed, ",:| ", -1);
    GString *kept = g_string_new(nullptr);
    g_autoptr(GHashTable) dropped = g_hash_table_new(g_str_hash, g_str_equal);
    for (char **item = unwanted; *item; item++)
        g_hash_table_add(dropped, *item);
    for (char **item = items; *item; item++)
        if (**item && !g_hash_table_contains(dropped, *item))
            g_string_append_printf(kept, "%s%s", kept->len ? "," : "", *item);
    return g_string_free(kept, false);
}

/* The whole value after "+=" or "-=", or after a line of a list that always adds up. */
static char *combined_value(struct builder *builder, const struct record *record,
                            const struct keyword *keyword, const struct assignment *assignment)
{
    const char *value = assignment->value;
    bool compound = assignment->operation == '+' || assignment->operation == '-',
         removes = assignment->operation == '-';
    const struct setting *old = record ? settings_find(record->settings, keyword->key)
                                       : builder->policy->globals[keyword->key];
    const struct record *template = record && compound && !old && keyword->key != KEY_FEATURES
                                        ? policy_find(builder->policy, record->scope, DEFAULT_NAME)
                                        : nullptr;
    old = template ? settings_find(template->settings, keyword->key) : old;
    if (compound)
        differs(builder, keyword->name, "Maui reads += and -= as =");
    double number;
    if (compound && !value_is_list(keyword->type) && number_parse(value, &number, nullptr)) {
        char sum[G_ASCII_DTOSTR_BUF_SIZE];
        return g_strdup(g_ascii_formatd(sum, sizeof sum, "%.15g",
                                        (old ? old->number : 0) + (removes ? -number : number)));
    }
    if (removes && keyword->key == KEY_FEATURES) {
        g_auto(GStrv) features = split_items(value);
        g_autofree char *list = g_strjoinv(",!", features);
        return g_strconcat(old ? old->text : "", old ? ",!" : "!", list, nullptr);
    }
    if (removes && value_is_list(keyword->type))
        return list_without(old ? old->text : "", value);
    if (keyword->type == TYPE_EXCESSES && old)
        return g_strconcat(old->text, " ", value, nullptr);
    bool adds = compound || keyword->type == TYPE_ACL || keyword->key == KEY_JOB_FLAGS
                || keyword->key == KEY_SHARE_MEMBERS;
    return adds && old && *old->text && value_is_list(keyword->type)
               ? g_strconcat(old->text, ",", value, nullptr)
               : g_strdup(value);
}

static void take_value(struct setting *setting, const struct keyword *keyword,
                       struct parsed_value *value)
{
    setting->key = keyword->key;
    setting->keyword = keyword->name;
    setting->text = g_steal_pointer(&value->setting.text);
    setting->items = g_steal_pointer(&value->setting.items);
    setting->number = value->setting.number;
    setting->soft = value->setting.soft;
    setting->mark = value->setting.mark;
}

/* The old spellings give the soft and the hard limit on separate lines. */
static void join_old_limit(struct setting *setting, const struct setting *old, bool is_soft)
{
    if (!is_soft && (!old || old->soft == old->number))
        return;
    setting->soft = is_soft ? setting->number : old->soft;
    setting->number = !is_soft ? setting->number : old ? old->number : INFINITY;
    setting->soft = MIN(setting->soft, setting->number);
    g_free(setting->text);
    setting->text = g_strdup_printf("%.0f,%.0f", isinf(setting->soft) ? -1 : setting->soft,
                                    isinf(setting->number) ? -1 : setting->number);
}

static void store(struct builder *builder, struct record *record, struct setting *setting)
{
    struct policy *policy = builder->policy;
    bool is_unset_limit = setting->key >= KEY_LIMITS && setting->number == 0;
    if (is_unset_limit) {
        SAY(builder, SEVERITY_NOTE, "%s=0 has no effect: 0 leaves a limit unset, and -1 lifts it",
            setting->keyword);
        return;
    }
    /* FSTARGET=25% is a cap, and leaves a target in place. */
    if (setting->key == KEY_FS_TARGET && (setting->mark == '%' || setting->mark == '^')) {
        setting->key = KEY_FS_CAP;
        setting->keyword = "FSCAP";
    }
    policy->uses[setting->key] = true;
    if (record) {
        settings_put(record->settings, setting);
        return;
    }
    const struct setting *old = policy->globals[setting->key];
    if (old && old->source.file && strcmp(old->text, setting->text) != 0
        && !g_str_has_prefix(setting->text, old->text))
        SAY(builder, SEVERITY_NOTE, "%s replaces the value %s from %s:%d", setting->keyword,
            old->text, old->source.file, old->source.line);
    policy->globals[setting->key] = setting;
}

/* What was said of a list's earlier lines is not said again. */
static void report_remarks(struct builder *builder, const struct keyword *keyword,
                           const struct parsed_value *value, const char *whole, const char *written)
{
    bool adds = value_is_list(keyword->type) && !g_str_equal(whole, written);
    struct parsed_value *own = adds ? value_parse(keyword, written) : nullptr;
    const struct parsed_value *said = adds ? own : value;
    if (!adds || g_str_has_suffix(whole, written)) {
        POINTERS_FOREACH (said->remarks, const char, remark)
            SAY(builder, SEVERITY_NOTE, "%s", remark);
        POINTERS_FOREACH (said->differences, const char, difference)
            differs(builder, keyword->name, difference);
    }
    g_clear_pointer(&own, parsed_value_destroy);
}

static void assign_keyword(struct builder *builder, struct record *record,
                           const struct keyword *keyword, const struct assignment *assignment,
                           char *const *brackets, const struct alias *alias)
{
    enum scope scope = scope_of(record);
    struct setting *setting = policy_add_setting(builder->policy);
    g_autoptr(GError) error = nullptr;
    g_autofree char *text = combined_value(builder, record, keyword, assignment);
    struct parsed_value *value = schema_read(builder->schema, scope, keyword, text);
    builder->values +=
        1 + strlen(text) / BYTES_PER_VALUE + (value->setting.items ? value->setting.items->len : 0);
    /* A reservation is saved as its printed attributes, and so must read back. */
    if (read_brackets(keyword, scope, brackets, setting, &error) && !syntax_quote_for(text))
        fail(&error, "it has both kinds of quote, and can be read in two ways; use only one kind");
    if (value->error || error) {
        /* A line that means nothing to Slurm must not stop a cluster that runs it. */
        SAY(builder, keyword->in_slurm ? SEVERITY_WARNING : SEVERITY_ERROR, "%s: %s",
            assignment->name, (value->error ? value->error : error)->message);
        findings_last(builder->findings)->stops_lanaid = keyword->in_slurm;
        return;
    }
    report_remarks(builder, keyword, value, text, assignment->value);
    differs(builder, assignment->name, alias && alias->in_maui ? alias->in_maui : keyword->in_maui);
    bool maui_counts_it = scope == SCOPE_NODE
                          || (scope == SCOPE_CLASS && !setting->per_name
                              && (alias
                                  || (setting->per == SCOPE_USER
                                      && keyword->key == KEY_LIMIT(STAGE_RUNNING, MEASURE_JOBS))));
    if (setting->per != SCOPE_GLOBAL && !maui_counts_it)
        differs(builder, assignment->name, "Maui does not enforce this two-way limit");
    take_value(setting, keyword, value);
    setting->source = builder->source;
    setting->is_dormant = is_dormant(builder, record, setting);
    if (record && alias && alias->index)
        join_old_limit(setting, settings_find(record->settings, keyword->key), alias->soft);
    store(builder, record, setting);
}

/* `alias` is null, or the old indexed spelling that stands for this attribute. */
static void assign(struct builder *builder, struct record *record,
                   const struct assignment *assignment, const struct alias *alias)
{
    enum scope scope = scope_of(record);
    const struct keyword *keyword =
        alias ? nullptr : schema_find(builder->schema, scope, assignment->name);
    g_auto(assignment_t) target = {};
    if (!keyword && !alias)
        alias = schema_find_alias(scope, assignment->name);
    if (alias && syntax_read_parameter(alias->target, &target, nullptr))
        keyword = schema_find(builder->schema, scope, target.name);
    if (!keyword) {
        report_unknown(builder, scope, assignment->name);
        return;
    }
    builder->maui_skips_attribute =
        has_other_case(builder, assignment->name, alias ? alias->name : keyword->name)
        || (record && assignment->spaced) || (alias && alias->in_maui);
    char *brackets[4] = {target.indexes[0]};
    memcpy(brackets + (brackets[0] != nullptr), assignment->indexes, sizeof assignment->indexes);
    assign_keyword(builder, record, keyword, assignment, brackets, alias);
}

static struct record *open_record(struct builder *builder, enum scope scope, const char *index)
{
    bool takes_patterns = scope <= SCOPE_PARTITION && scope != SCOPE_SYSTEM;
    bool says_default = index && takes_patterns && !g_ascii_strcasecmp(index, DEFAULT_NAME);
    /* Many sites have a queue named "default". */
    if (says_default && scope == SCOPE_CLASS && strcmp(index, DEFAULT_NAME) != 0)
        SAY(builder, SEVERITY_NOTE,
            "this is the class named %s; for every class, write CLASSCFG[DEFAULT]", index);
    else if (says_default || scope == SCOPE_SYSTEM)
        index = DEFAULT_NAME;
    else if (scope == SCOPE_ADMIN && !index)
        index = "1";
    builder->values++;
    if (!index || !*index) {
        SAY(builder, SEVERITY_ERROR, "%s needs a name in brackets, as in %s[%s]",
            record_kind_name(scope), record_kind_name(scope),
            takes_patterns ? DEFAULT_NAME : "name");
        return nullptr;
    }
    bool is_pattern = text_is_pattern(index);
    g_autoptr(GError) error = nullptr;
    g_autoptr(pattern_t) pattern =
        is_pattern && takes_patterns ? pattern_compile(index, scope, &error) : nullptr;
    if (is_pattern && !pattern) {
        SAY(builder, SEVERITY_ERROR, "%s",
            error ? error->message : "the brackets take one plain name here");
        return nullptr;
    }
    if (is_pattern && scope != SCOPE_PARTITION)
        differs(builder, index, "Maui takes one exact name in the brackets");
    if (scope == SCOPE_CLASS && !strcmp(index, DEFAULT_NAME))
        differs(builder, "CLASSCFG[DEFAULT]", "Maui ignores it");
    return policy_add_record(builder->policy, scope, index, is_pattern, builder->source);
}

/* Moab's SCHEDCFG MODE stands for a global setting. */
static void assign_service(struct builder *builder, struct assignment *attribute)
{
    if (g_ascii_strcasecmp(attribute->name, "MODE") != 0) {
        report_unknown(builder, SCOPE_SERVICE, attribute->name);
        return;
    }
    g_free(attribute->name);
    attribute->name = g_strdup("SERVERMODE");
    assign(builder, nullptr, attribute, nullptr);
}

static void read_record_line(struct builder *builder, const struct record_kind *kind,
                             const struct assignment *line)
{
    struct record *record = kind->scope == SCOPE_SERVICE
                                ? nullptr
                                : open_record(builder, kind->scope, line->indexes[0]);
    builder->maui_skips_line =
        has_other_case(builder, line->name, kind->name)
        || (record
            && (record->is_pattern
                || (record->scope == SCOPE_CLASS && !strcmp(record->name, DEFAULT_NAME))));
    for (const char *cursor = line->value;
         *cursor && (record || kind->scope == SCOPE_SERVICE) && builder_has_room(builder);) {
        g_auto(assignment_t) attribute = {};
        g_autoptr(GError) error = nullptr;
        if (!syntax_read_attribute(&cursor, &attribute, &error)) {
            SAY(builder, SEVERITY_ERROR, "%s", error->message);
            continue;
        }
        if (attribute.spaced)
            differs(builder, attribute.name,
                    "Maui loses an attribute that has blanks around its '='");
        if (record)
            assign(builder, record, &attribute, nullptr);
        else
            assign_service(builder, &attribute);
    }
}

/* The index of a plain parameter names a bucket or a partition. */
static void read_indexed_parameter(struct builder *builder, struct assignment *line,
                                   const char *index)
{
    const struct alias *alias = schema_find_alias(SCOPE_GLOBAL, line->name);
    const char *name = alias ? alias->target : line->name;
    if (!strcmp(index, DEFAULT_BUCKET) || !schema_find(builder->schema, SCOPE_GLOBAL, name)) {
        assign(builder, nullptr, line, nullptr);
    } else if (schema_find(builder->schema, SCOPE_BUCKET, name)) {
        if (!g_ascii_isdigit(*index))
            differs(builder, line->name, "Maui reads every name as bucket 0");
        assign(builder,
               policy_add_record(builder->policy, SCOPE_BUCKET, index, false, builder->source),
               line, nullptr);
    } else if (!schema_find(builder->schema, SCOPE_PARTITION, name)) {
        SAY(builder, SEVERITY_WARNING,
            "%s[%s] has no effect here: it is the same in every partition, so drop the brackets",
            line->name, index);
    } else {
        struct record *partition = open_record(builder, SCOPE_PARTITION, index);
        if (partition)
            assign(builder, partition, line, alias);
    }
}

void builder_read_line(struct builder *builder, const struct line *text)
{
    g_auto(assignment_t) line = {};
    g_autoptr(GError) error = nullptr;
    if (!syntax_read_parameter(text->text, &line, &error)) {
        SAY(builder, SEVERITY_ERROR, "%s", error->message);
        return;
    }
    const struct record_kind *kind = record_kind_named(line.name);
    if (kind) {
        read_record_line(builder, kind, &line);
        return;
    }
    builder->maui_skips_line = text->indented;
    if (text->indented)
        differs(builder, line.name, "Maui ignores a parameter that is indented");
    g_autofree char *index = g_steal_pointer(&line.indexes[0]);
    const struct alias *alias = schema_find_alias(SCOPE_GLOBAL, line.name);
    if (alias && alias->record) {
        struct record *record = open_record(builder, record_kind_named(alias->record)->scope,
                                            alias->index ? alias->index
                                            : index      ? index
                                                         : "0");
        if (record)
            assign(builder, record, &line, alias);
    } else {
        read_indexed_parameter(builder, &line, index && *index ? index : DEFAULT_BUCKET);
    }
}

void builder_set_defaults(struct builder *builder, bool as_maui)
{
    for (const struct keyword *keyword = keywords; keyword->name; keyword++) {
        const char *text =
            as_maui && keyword->maui_fallback ? keyword->maui_fallback : keyword->fallback;
        if (!text)
            continue;
        struct setting *setting = policy_add_setting(builder->policy);
        take_value(setting, keyword, schema_read(builder->schema, SCOPE_GLOBAL, keyword, text));
        builder->policy->defaults[keyword->key] = builder->policy->globals[keyword->key] = setting;
    }
}

void builder_apply_profiles(struct builder *builder)
{
    POINTERS_FOREACH (builder->policy->records[SCOPE_STANDING], struct record, record) {
        const struct setting *name = settings_find(record->settings, KEY_RESERVATION_PROFILE);
        const struct record *profile =
            name ? policy_find(builder->policy, SCOPE_PROFILE, name->text) : nullptr;
        if (name && !profile)
            findings_add(builder->findings, SEVERITY_ERROR, name->source,
                         "there is no RSVPROFILE[%s]; add that line, or mend the name", name->text);
        if (!profile)
            continue;
        POINTERS_FOREACH (profile->settings, const struct setting, setting)
            if (!settings_find(record->settings, setting->key))
                settings_put(record->settings, setting);
    }
}
