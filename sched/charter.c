/* SPDX-License-Identifier: GPL-2.0-or-later */

#include "sched/charter.h"

#include "model/eviction.h"

struct terms terms_from(const struct policy *policy, const GPtrArray *settings, char *name,
                        struct source source)
{
    const struct setting *modes = settings_find(settings, KEY_EVICTION_MODES);
    return (struct terms){name, source, modes ? modes : policy->globals[KEY_EVICTION_MODES],
                          settings_find(settings, KEY_MIN_RUN_TIME),
                          (seconds_t)MIN(settings_number(settings, KEY_GRACE_TIME,
                                                         policy_number(policy, KEY_GRACE_TIME)),
                                         YEAR)};
}

enum eviction_mode terms_mode_for(const struct terms *terms, bool can_requeue, bool can_suspend)
{
    for (guint i = 0; i < terms->modes->items->len; i++) {
        enum eviction_mode mode = g_array_index(terms->modes->items, struct item, i).number;
        if (mode == EVICT_CANCEL || (mode == EVICT_REQUEUE && can_requeue)
            || (mode == EVICT_SUSPEND && can_suspend))
            return mode;
    }
    return EVICT_NONE;
}

const struct nodeset *nodes_named_by(struct site *site, const GPtrArray *settings)
{
    const struct setting *hosts = settings_find(settings, KEY_HOST_LIST),
                         *name = settings_find(settings, KEY_PARTITION);
    g_autoptr(pattern_t) pattern =
        hosts ? pattern_compile(hosts->text, SCOPE_NODE, nullptr) : nullptr;
    g_autoptr(nodeset_t) nodes =
        pattern ? layout_match(site->layout, pattern) : nodeset_copy(site->all_nodes);
    int partition = name ? layout_find_partition(site->layout, name->text) : -1;
    if (partition >= 0)
        nodeset_intersect(nodes, site->layout->partitions[partition].nodes);
    else if (name)
        nodeset_clear(nodes);
    return site_nodeset(site, nodes);
}

struct resource resource_named_by(const struct site *site, const GPtrArray *settings)
{
    const struct setting *setting = settings_find(settings, KEY_RESOURCE);
    enum quota_resource kind = setting ? (enum quota_resource)setting->number : QUOTA_PROCS;
    if (kind == QUOTA_PROCS || kind == QUOTA_NODES)
        return (struct resource){kind, RESOURCE_PROCS};
    const char *name = g_array_index(setting->items, struct item, 0).name;
    return (struct resource){kind, kind == QUOTA_LICENCE
                                       ? licences_find(site->layout->licences, name)
                                       : cluster_find_resource(site->cluster, name)};
}

static void make_rules(struct charter *charter, struct site *site)
{
    const GPtrArray *records = site->policy->records[SCOPE_RULE];
    charter->rules = g_new(struct rule, records->len);
    POINTERS_FOREACH (records, const struct record, record) {
        struct resource resource = resource_named_by(site, record->settings);
        if (resource.index >= 0)
            charter->rules[charter->n_rules++] = (struct rule){
                terms_from(site->policy, record->settings,
                           g_strdup_printf("PREEMPTCFG[%s]", record->name), record->source),
                record->settings, nodes_named_by(site, record->settings),
                resource.kind == QUOTA_LICENCE ? resource.index : -1};
    }
}

static void make_rankings(struct charter *charter, const struct site *site)
{
    static const enum key keys[] = {KEY_RANK,           KEY_RANK_EVICTS, KEY_RETIREMENT_TIME,
                                    KEY_EVICTION_MODES, KEY_GRACE_TIME,  KEY_MIN_RUN_TIME};
    struct interner *seen = interner_create(nullptr);
    GArray *rankings = g_array_new(false, false, sizeof(struct ranking));
    charter->ranking_of = g_new(int, site->cluster->n_nodes);
    for (int node = 0; node < site->cluster->n_nodes; node++) {
        const GPtrArray *settings = site->layout->nodes[node].settings;
        const struct setting *found[G_N_ELEMENTS(keys)];
        for (size_t i = 0; i < G_N_ELEMENTS(keys); i++)
            found[i] = settings_find(settings, keys[i]);
        INTERNER_ADD(seen, found);
        void **slot = interner_slot(seen);
        if (!*slot) {
            const struct setting *evicts = found[1] && found[1]->number ? found[1] : nullptr;
            struct ranking ranking = {terms_from(site->policy, settings, g_strdup("RANKPREEMPT"),
                                                 evicts ? evicts->source : (struct source){}),
                                      found[0], evicts, found[2]};
            g_array_append_val(rankings, ranking);
            *slot = GUINT_TO_POINTER(rankings->len);
            charter->evicts |= evicts != nullptr;
        }
        charter->ranking_of[node] = GPOINTER_TO_INT(*slot) - 1;
    }
    charter->n_rankings = (int)rankings->len;
    charter->rankings = (struct ranking *)g_array_free(rankings, false);
    interner_destroy(seen);
}

static bool has_mauis_rules(const struct site *site)
{
    bool found = false;
    POINTERS_FOREACH (site->policy->settings, const struct setting, setting)
        found |= setting_evicts_in_maui(setting);
    for (int i = 0; i < site->n_fences; i++)
        found |= (site->fences[i].reservation->flags & RESERVATION_OWNER_EVICTS) != 0;
    return found;
}

struct charter *charter_create(struct site *site, GHashTable *addresses)
{
    const struct policy *policy = site->policy;
    bool as_maui = has_mauis_rules(site),
         evicts = policy->records[SCOPE_RULE]->len || as_maui || site->cluster->preempts;
    if (!evicts && !policy->records[SCOPE_JOB_SET]->len && !policy->records[SCOPE_QUOTA]->len)
        return nullptr;
    g_autoptr(GPtrArray) none = g_ptr_array_new();
    struct charter *charter = g_new(struct charter, 1);
    *charter = (struct charter){
        job_sets_create(policy, addresses),
        .flag_terms = terms_from(policy, none, g_strdup("PREEMPTOR"), (struct source){}),
        .owner_terms = terms_from(policy, none, g_strdup("OWNERPREEMPT"), (struct source){}),
        .backfill_terms = terms_from(policy, none, g_strdup("BACKFILLPOLICY PREEMPT"),
                                     policy->globals[KEY_BACKFILL_POLICY]->source),
        .host_terms = {g_strdup(HOST_RULE), {"slurm.conf"}},
        .evicts = evicts,
        .has_mauis_rules = as_maui};
    make_rules(charter, site);
    make_rankings(charter, site);
    charter_plant_trees(charter, site);
    charter->evicts &= site->preemption != PREEMPTION_OFF;
    return charter;
}

void charter_destroy(struct charter *charter)
{
    for (int i = 0; i < charter->n_rules; i++)
        g_free(charter->rules[i].terms.name);
    for (int i = 0; i < charter->n_rankings; i++)
        g_free(charter->rankings[i].terms.name);
    for (int i = 0; i < charter->n_groups; i++)
        g_free(charter->groups[i].terms.name);
    void *owned[] = {charter->flag_terms.name,
                     charter->owner_terms.name,
                     charter->backfill_terms.name,
                     charter->host_terms.name,
                     charter->rules,
                     charter->rankings,
                     charter->ranking_of,
                     charter->trees,
                     charter->groups};
    for (size_t i = 0; i < G_N_ELEMENTS(owned); i++)
        g_free(owned[i]);
    g_clear_pointer(&charter->affiliations, interner_destroy);
    job_sets_destroy(charter->sets);
    g_free(charter);
}

static void free_affiliation(void *data)
{
    struct affiliation *affiliation = data;
    void *owned[] = {affiliation->memberships,
                     affiliation->may_evict,
                     affiliation->may_be_evicted,
                     affiliation->ranks,
                     affiliation->groups,
                     affiliation->is_pinned,
                     affiliation};
    for (size_t i = 0; i < G_N_ELEMENTS(owned); i++)
        g_free(owned[i]);
}

static void find_rules(const struct charter *charter, struct affiliation *affiliation)
{
    affiliation->may_evict = g_new(bool, charter->n_rules);
    affiliation->may_be_evicted = g_new(bool, charter->n_rules);
    for (int i = 0; i < charter->n_rules; i++) {
        const GPtrArray *settings = charter->rules[i].settings;
        affiliation->may_evict[i] = membership_in_list(charter->sets, affiliation->memberships,
                                                       settings_find(settings, KEY_PREEMPTORS))
                                    == MEMBER_YES;
        affiliation->may_be_evicted[i] = membership_in_list(charter->sets, affiliation->memberships,
                                                            settings_find(settings, KEY_PREEMPTEES))
                                         == MEMBER_YES;
        affiliation->has_rule |= affiliation->may_evict[i];
    }
}

static void find_ranks(const struct charter *charter, struct affiliation *affiliation)
{
    affiliation->ranks = g_new0(double, charter->n_rankings);
    for (int i = 0; i < charter->n_rankings; i++) {
        const struct setting *ranks = charter->rankings[i].ranks;
        for (guint k = 0; ranks && k < ranks->items->len; k++) {
            const struct item *item = &g_array_index(ranks->items, struct item, k);
            enum membership membership =
                membership_in(charter->sets, affiliation->memberships, item->name);
            affiliation->has_unknown_rank |= membership == MEMBER_UNKNOWN;
            if (membership == (item->excludes ? MEMBER_NO : MEMBER_YES))
                affiliation->ranks[i] = MAX(affiliation->ranks[i], item->number);
        }
        affiliation->has_rank |= affiliation->ranks[i] > 0;
    }
}

static bool belongs(const struct charter *charter, const struct quota_group *group,
                    const struct affiliation *affiliation, const struct credential *account,
                    const struct submission *submission)
{
    if (group->jobs)
        return membership_in_list(charter->sets, affiliation->memberships, group->jobs)
               == MEMBER_YES;
    bool found = account && !g_ascii_strcasecmp(account->name, group->name);
    for (char **parent = submission->parent_accounts; parent && *parent; parent++)
        found |= !g_ascii_strcasecmp(*parent, group->name);
    return found;
}

static void find_groups(const struct site *site, struct affiliation *affiliation,
                        const struct identity *identity, const struct submission *submission)
{
    const struct charter *charter = site->charter;
    int *groups = affiliation->groups = g_new(int, charter->n_trees);
    bool reclaims = charter->evicts && site->preemption != PREEMPTION_LOG;
    affiliation->is_pinned = g_new0(bool, charter->n_trees);
    for (int tree = 0; tree < charter->n_trees; tree++)
        groups[tree] = charter->trees[tree].root;
    for (int i = 0; i < charter->n_groups; i++) {
        const struct quota_group *group = &charter->groups[i];
        if (group->name && group->depth > charter->groups[groups[group->tree]].depth
            && belongs(charter, group, affiliation, identity->credentials[SCOPE_ACCOUNT],
                       submission))
            groups[group->tree] = i;
        affiliation->is_pinned[group->tree] |=
            reclaims && group->reclaims
            && !terms_mode_for(&group->terms, !submission->cannot_requeue,
                               !submission->cannot_suspend
                                   && suspension_frees(charter->trees[group->tree].resource));
    }
    for (int tree = 0; tree < charter->n_trees; tree++)
        groups[tree] = charter->groups[groups[tree]].leaf;
}

const struct affiliation *affiliation_of(struct site *site, const struct identity *identity,
                                         const struct submission *submission)
{
    struct charter *charter = site->charter;
    if (!charter->affiliations)
        charter->affiliations = interner_create(free_affiliation);
    INTERNER_ADD(charter->affiliations, identity);
    INTERNER_ADD(charter->affiliations, submission->cannot_requeue);
    INTERNER_ADD(charter->affiliations, submission->cannot_suspend);
    job_sets_add_key(charter->sets, submission, charter->affiliations);
    for (char **parent = submission->parent_accounts; parent && *parent; parent++)
        interner_add_text(charter->affiliations, *parent);
    void **slot = interner_slot(charter->affiliations);
    if (*slot)
        return *slot;
    struct affiliation *affiliation = *slot = g_new0(struct affiliation, 1);
    affiliation->memberships = job_sets_match(charter->sets, identity, submission);
    find_rules(charter, affiliation);
    find_ranks(charter, affiliation);
    find_groups(site, affiliation, identity, submission);
    return affiliation;
}
