/* SPDX-License-Identifier: GPL-2.0-or-later */

#include "sched/jobset.h"

#include "partitions/hostrange.h"
#include "partitions/subnet.h"

struct term {
    enum key key;
    bool excludes;
    struct pattern *pattern; /* null: it is a subnet */
    struct subnet subnet;
};

struct job_sets {
    const struct policy *policy;
    GPtrArray *terms; /* for each set, an array of struct term, those of one key together */
    GHashTable *indexes; /* a set's record to its index */
    GHashTable *addresses, *unresolved;
};

static void clear_term(void *data)
{
    g_clear_pointer(&((struct term *)data)->pattern, pattern_destroy);
}

static void add_terms(GArray *terms, const struct setting *setting)
{
    enum scope scope = setting->key < KEY_SET_HOST    ? setting->key - KEY_SET_USER
                       : setting->key == KEY_SET_HOST ? SCOPE_ACCOUNT /* which is case-blind */
                                                      : SCOPE_USER;
    g_auto(GStrv) items = split_items(setting->text);
    for (char **item = items; *item; item++) {
        struct term term = {setting->key, **item == '!'};
        /* The quotes keep an item that has blanks whole. */
        g_autofree char *text =
            g_strdup_printf(strchr(*item, ' ') ? "\"%s\"" : "%s", *item + term.excludes);
        if ((setting->key == KEY_SET_HOST && subnet_parse(text, &term.subnet))
            || (term.pattern = pattern_compile(text, scope, nullptr)))
            g_array_append_val(terms, term);
    }
}

struct job_sets *job_sets_create(const struct policy *policy, GHashTable *addresses)
{
    struct job_sets *sets = g_new(struct job_sets, 1);
    *sets = (struct job_sets){policy, g_ptr_array_new_with_free_func((GDestroyNotify)g_array_unref),
                              g_hash_table_new(nullptr, nullptr), addresses,
                              g_hash_table_new_full(g_str_hash, g_str_equal, g_free, nullptr)};
    POINTERS_FOREACH (policy->records[SCOPE_JOB_SET], const struct record, record) {
        GArray *terms = g_array_new(false, false, sizeof(struct term));
        g_array_set_clear_func(terms, clear_term);
        POINTERS_FOREACH (record->settings, const struct setting, setting)
            add_terms(terms, setting);
        g_hash_table_insert(sets->indexes, (void *)record, GUINT_TO_POINTER(sets->terms->len));
        g_ptr_array_add(sets->terms, terms);
    }
    return sets;
}

void job_sets_destroy(struct job_sets *sets)
{
    g_ptr_array_unref(sets->terms);
    g_hash_table_unref(sets->indexes);
    g_hash_table_unref(sets->unresolved);
    g_free(sets);
}

static const char *text_for(const struct submission *submission, enum key key)
{
    const char *texts[] = {submission->host, submission->wckey, submission->comment,
                           submission->name};
    return texts[key - KEY_SET_HOST];
}

void job_sets_add_key(const struct job_sets *sets, const struct submission *submission,
                      struct interner *key)
{
    for (enum key each = KEY_SET_HOST; each <= KEY_SET_JOB_NAME; each++)
        if (sets->policy->uses[each])
            interner_add_text(key, text_for(submission, each));
}

static enum membership match_subnet(struct job_sets *sets, const struct subnet *subnet,
                                    const char *host)
{
    struct subnet address;
    if (subnet_parse(host, &address))
        return subnet_holds(subnet, &address) ? MEMBER_YES : MEMBER_NO;
    if (!sets->addresses)
        return MEMBER_NO;
    char **known = g_hash_table_lookup(sets->addresses, host);
    if (!known) {
        g_hash_table_add(sets->unresolved, g_strdup(host));
        return MEMBER_UNKNOWN;
    }
    for (; *known; known++)
        if (subnet_parse(*known, &address) && subnet_holds(subnet, &address))
            return MEMBER_YES;
    return MEMBER_NO;
}

/* A list's items, taken one at a time. */
struct tally {
    bool has_plain;
    enum membership included, excluded;
};

static void count_item(struct tally *tally, bool excludes, enum membership membership)
{
    enum membership *side = excludes ? &tally->excluded : &tally->included;
    *side = MAX(*side, membership);
    tally->has_plain |= !excludes;
}

static enum membership outcome(const struct tally *tally)
{
    return MIN(tally->has_plain ? tally->included : MEMBER_YES, MEMBER_YES - tally->excluded);
}

static enum membership match_set(struct job_sets *sets, const GArray *terms,
                                 const struct identity *identity,
                                 const struct submission *submission)
{
    enum membership membership = MEMBER_YES;
    struct tally tally = {};
    for (guint i = 0; i < terms->len; i++) {
        const struct term *term = &g_array_index(terms, struct term, i);
        const struct credential *credential =
            term->key < KEY_SET_HOST ? identity->credentials[term->key - KEY_SET_USER] : nullptr;
        const char *text = term->key >= KEY_SET_HOST ? text_for(submission, term->key)
                           : credential              ? credential->name
                                                     : nullptr;
        count_item(&tally, term->excludes,
                   !text            ? MEMBER_NO
                   : !term->pattern ? match_subnet(sets, &term->subnet, text)
                   : pattern_matches(term->pattern, text, nullptr) ? MEMBER_YES
                                                                   : MEMBER_NO);
        if (i + 1 < terms->len && term[1].key == term->key)
            continue;
        membership = MIN(membership, outcome(&tally));
        tally = (struct tally){};
    }
    return membership;
}

uint8_t *job_sets_match(struct job_sets *sets, const struct identity *identity,
                        const struct submission *submission)
{
    uint8_t *memberships = g_new(uint8_t, sets->terms->len + 1);
    for (guint i = 0; i < sets->terms->len; i++)
        memberships[i] = match_set(sets, sets->terms->pdata[i], identity, submission);
    return memberships;
}

GHashTable *job_sets_unresolved(const struct job_sets *sets)
{
    return sets->unresolved;
}

enum membership membership_in(const struct job_sets *sets, const uint8_t *memberships,
                              const char *name)
{
    const struct record *record = policy_find(sets->policy, SCOPE_JOB_SET, name);
    if (!record)
        return g_ascii_strcasecmp(name, "ALL") ? MEMBER_NO : MEMBER_YES;
    return memberships[GPOINTER_TO_UINT(g_hash_table_lookup(sets->indexes, record))];
}

enum membership membership_in_list(const struct job_sets *sets, const uint8_t *memberships,
                                   const struct setting *list)
{
    struct tally tally = {};
    for (guint i = 0; i < list->items->len; i++) {
        const struct item *item = &g_array_index(list->items, struct item, i);
        count_item(&tally, item->excludes, membership_in(sets, memberships, item->name));
    }
    return list->items->len ? outcome(&tally) : MEMBER_NO;
}
