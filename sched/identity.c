/* SPDX-License-Identifier: GPL-2.0-or-later */

#include "sched/identity.h"

#include <math.h>

#include "partitions/access.h"

static void free_credential(void *data)
{
    struct credential *credential = data;
    g_free(credential->name);
    g_ptr_array_unref(credential->settings);
    g_free(credential);
}

static void free_identity(void *data)
{
    struct identity *identity = data;
    g_array_unref(identity->limits);
    g_array_unref(identity->tallies);
    g_free(identity);
}

static const struct credential *credential_of(struct site *site, enum scope scope, const char *name)
{
    g_autofree char *folded = scope_fold_name(scope, name);
    INTERNER_ADD(site->credentials, scope);
    interner_add_text(site->credentials, folded);
    void **slot = interner_slot(site->credentials);
    if (*slot)
        return *slot;
    struct credential *credential = *slot = g_new(struct credential, 1);
    const struct job_class *job_class =
        scope == SCOPE_CLASS ? cluster_find_class(site->cluster, name) : nullptr;
    GPtrArray *settings = layout_settings(site->layout, scope, folded);
    *credential = (struct credential){
        scope,
        g_steal_pointer(&folded),
        settings,
        settings_number(settings, KEY_PRIORITY, job_class ? job_class->priority : 0),
        settings_find(settings, KEY_FS_TARGET),
        settings_find(settings, KEY_FS_CAP),
        site->ledger ? ledger_account(site->ledger, scope, name) : nullptr};
    return credential;
}

static struct credential_settings settings_of(const struct identity *identity)
{
    struct credential_settings settings = {};
    for (int scope = 0; scope < N_CREDENTIALS; scope++)
        settings.of[scope] =
            identity->credentials[scope] ? identity->credentials[scope]->settings : nullptr;
    return settings;
}

static const struct setting *setting_of(const struct identity *identity, enum scope scope,
                                        enum key key)
{
    return identity->credentials[scope] ? settings_find(identity->credentials[scope]->settings, key)
                                        : nullptr;
}

static const struct setting *first_setting(const struct identity *identity, enum key key)
{
    for (enum scope scope = 0; scope < N_CREDENTIALS; scope++)
        if (setting_of(identity, scope, key))
            return setting_of(identity, scope, key);
    return nullptr;
}

static bool is_member(const struct identity *identity, enum scope scope)
{
    const struct setting *members = setting_of(identity, scope, KEY_MEMBERS);
    return !members || setting_has_item(members, identity->credentials[SCOPE_USER]->name, false);
}

static void choose_qos(struct site *site, struct identity *identity,
                       const struct submission *submission)
{
    struct credential_settings settings = settings_of(identity);
    bool asked = submission->qos && submission->qos_origin != QOS_HOST_DEFAULT;
    const char *name = asked ? submission->qos : access_default_qos(&settings);
    if (!name)
        name = submission->qos ? submission->qos : DEFAULT_NAME;
    const struct credential *qos = identity->credentials[SCOPE_QOS] =
        credential_of(site, SCOPE_QOS, name);
    /* In Moab, being on a QOS's own list of members is a way in. */
    bool invited = setting_of(identity, SCOPE_QOS, KEY_MEMBERS) != nullptr;
    if (asked && !invited
        && !access_allows_qos(&settings, name, submission->qos_origin == QOS_GRANTED))
        identity->refusal = (struct reason){REASON_QOS_DENIED, .name = qos->name,
                                            .setting = first_setting(identity, KEY_QOS_LIST)};
}

static void choose_credentials(struct site *site, struct identity *identity,
                               const struct submission *submission, const char *class_name)
{
    const struct credential **credentials = identity->credentials;
    credentials[SCOPE_USER] = credential_of(site, SCOPE_USER, submission->user);
    credentials[SCOPE_GROUP] = credential_of(site, SCOPE_GROUP, submission->group);
    credentials[SCOPE_CLASS] = credential_of(site, SCOPE_CLASS, class_name);
    credentials[SCOPE_SYSTEM] = credential_of(site, SCOPE_SYSTEM, DEFAULT_NAME);
    const struct setting *fallback = first_setting(identity, KEY_ACCOUNT_DEFAULT);
    if (submission->account || fallback)
        credentials[SCOPE_ACCOUNT] = credential_of(
            site, SCOPE_ACCOUNT, submission->account ? submission->account : fallback->text);
    choose_qos(site, identity, submission);
    for (enum scope scope = 0; scope < N_CREDENTIALS; scope++)
        if (!is_member(identity, scope))
            identity->refusal =
                (struct reason){REASON_NOT_A_MEMBER, scope, .name = credentials[scope]->name,
                                .setting = setting_of(identity, scope, KEY_MEMBERS)};
}

static void gather_flags(struct identity *identity)
{
    unsigned awake = 0;
    for (int i = 0; i <= N_CREDENTIALS; i++) {
        const struct setting *flags = i < N_CREDENTIALS
                                          ? setting_of(identity, i, KEY_JOB_FLAGS)
                                          : setting_of(identity, SCOPE_QOS, KEY_QOS_FLAGS);
        if (!flags)
            continue;
        identity->flags |= (unsigned)flags->number;
        awake |= flags->is_dormant ? 0 : (unsigned)flags->number;
        if ((unsigned)flags->number & FLAG_PREEMPTOR)
            identity->preemptor_line = flags->source;
        if (flags->items->len)
            identity->reservation = g_array_index(flags->items, struct item, 0).name;
    }
    identity->dormant_flags = identity->flags & ~awake;
}

/* A bucket that names the QOS comes before one for ALL. */
static void choose_bucket(const struct site *site, struct identity *identity)
{
    const struct policy *policy = site->policy;
    identity->bucket = -1;
    for (int bucket = 0; bucket < site->n_buckets && !identity->bucket_names_qos; bucket++) {
        const struct record *record =
            bucket ? policy->records[SCOPE_BUCKET]->pdata[bucket - 1] : nullptr;
        const struct setting *list = record
                                         ? settings_find(record->settings, KEY_RESERVATION_QOS_LIST)
                                         : policy->globals[KEY_RESERVATION_QOS_LIST];
        bool named = setting_has_item(list, identity->credentials[SCOPE_QOS]->name, true);
        if (!named && (identity->bucket >= 0 || (list && !setting_has_item(list, "ALL", true))))
            continue;
        identity->bucket = bucket;
        identity->bucket_depth =
            record ? (int)settings_number(record->settings, KEY_RESERVATION_DEPTH, 0) : -1;
        identity->bucket_names_qos = named;
    }
}

static const struct reach *reach_of(struct site *site, const struct identity *identity)
{
    const struct layout *layout = site->layout;
    struct credential_settings settings = settings_of(identity);
    size_t size = sizeof(struct reach) + layout->n_partitions * sizeof(int);
    g_autofree struct reach *reach = g_malloc0(size);
    const struct job_class *job_class =
        cluster_find_class(site->cluster, identity->credentials[SCOPE_CLASS]->name);
    reach->nodes = job_class ? site_nodeset(site, job_class->nodes) : site->all_nodes;
    reach->max_procs_per_node = job_class ? job_class->max_procs_per_node : 0;
    reach->default_features = setting_of(identity, SCOPE_CLASS, KEY_DEFAULT_FEATURES);
    reach->access = settings_number(settings.of[SCOPE_CLASS], KEY_NODE_ACCESS, ACCESS_SHARED);
    if (identity->flags & FLAG_DEDICATED)
        reach->access = MAX(reach->access, ACCESS_SINGLE_JOB);
    if (site->cluster->is_pool)
        reach->access = ACCESS_SHARED;
    reach->spans = identity->flags & FLAG_SPAN;
    const char *preferred = access_default_partition(&settings);
    int first = preferred ? MAX(layout_find_partition(layout, preferred), 0) : 0;
    for (int i = 0; i < layout->n_partitions; i++) {
        int partition = i == 0 ? first : i <= first ? i - 1 : i;
        if (!nodeset_overlaps(layout->partitions[partition].nodes, reach->nodes))
            continue;
        const struct setting *denial =
            access_denies_partition(&settings, layout->partitions[partition].name);
        if (denial)
            reach->denial = denial;
        else
            reach->partitions[reach->n_partitions++] = partition;
    }
    interner_add(site->reaches, reach, size);
    void **slot = interner_slot(site->reaches);
    return *slot ? *slot : (*slot = g_steal_pointer(&reach));
}

static void gather_numbers(const struct site *site, struct identity *identity)
{
    const GPtrArray *qos = identity->credentials[SCOPE_QOS]->settings,
                    *job_class = identity->credentials[SCOPE_CLASS]->settings;
    const struct setting *time_limit = first_setting(identity, KEY_DEFAULT_TIME_LIMIT),
                         *overrun = settings_find(job_class, KEY_MAX_OVERRUN);
    overrun = overrun ? overrun : site->policy->globals[KEY_MAX_OVERRUN];
    bool cancels = overrun && (!overrun->is_dormant || site->preemption == PREEMPTION_ON);
    identity->default_time_limit = time_limit ? (seconds_t)time_limit->number : 0;
    seconds_t hosts_overrun = site->cluster->max_overrun ? site->cluster->max_overrun : NEVER;
    identity->max_overrun = cancels ? (seconds_t)overrun->number : hosts_overrun;
    identity->queue_time_weight = settings_number(qos, KEY_QUEUE_TIME_WEIGHT, 0);
    identity->xfactor_weight = settings_number(qos, KEY_XFACTOR_WEIGHT, 0);
    identity->queue_time_target = settings_number(qos, KEY_QUEUE_TIME_TARGET, 0);
    identity->xfactor_target = settings_number(qos, KEY_XFACTOR_TARGET, 0);
    identity->usage_factor = settings_number(qos, KEY_FS_USAGE_FACTOR, 1)
                             * settings_number(job_class, KEY_FS_USAGE_FACTOR, 1);
    struct usage_account *accounts[N_CREDENTIALS];
    for (int scope = 0; scope < N_CREDENTIALS; scope++)
        accounts[scope] =
            identity->credentials[scope] ? identity->credentials[scope]->account : nullptr;
    identity->branch = site->share_tree ? share_tree_find(site->share_tree, accounts) : nullptr;
}

const struct identity *identity_of(struct site *site, const struct submission *submission,
                                   const char *class_name)
{
    if (!site->identities) {
        site->identities = interner_create(free_identity);
        site->credentials = interner_create(free_credential);
        site->tallies = interner_create(g_free);
        site->reaches = interner_create(g_free);
    }
    const char *names[] = {submission->user, submission->group, submission->account,
                           submission->qos, class_name};
    for (size_t i = 0; i < G_N_ELEMENTS(names); i++)
        interner_add_text(site->identities, names[i]);
    INTERNER_ADD(site->identities, submission->qos_origin);
    void **slot = interner_slot(site->identities);
    if (*slot)
        return *slot;
    struct identity *identity = *slot = g_new0(struct identity, 1);
    identity->limits = g_array_new(false, false, sizeof(struct limit));
    identity->tallies = g_array_new(false, false, sizeof(int));
    choose_credentials(site, identity, submission, class_name);
    gather_flags(identity);
    choose_bucket(site, identity);
    gather_numbers(site, identity);
    identity_gather_limits(site, identity);
    identity->reach = reach_of(site, identity);
    return identity;
}

bool identity_has(const struct identity *identity, enum scope scope, const char *name)
{
    const struct credential *credential = identity->credentials[scope];
    return credential
           && !(scope_is_case_blind(scope) ? g_ascii_strcasecmp : strcmp)(name, credential->name);
}
