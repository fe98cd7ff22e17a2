/* SPDX-License-Identifier: GPL-2.0-or-later */

#include "sched/acl.h"

#include "sched/claim.h"

enum { MANY_FENCES = 4 }; /* from here on, it pays to remember what they allow a kind of job */

/* The entries of an access list, taken one at a time. */
struct verdict {
    bool refused, has_entries, has_plain, plain_matches;
    int affinity;
};

static void weigh(struct verdict *verdict, const struct item *entry, bool matches)
{
    verdict->has_entries = true;
    verdict->refused |= entry->excludes ? matches : entry->required && !matches;
    if (entry->excludes)
        return;
    verdict->has_plain |= !entry->required;
    verdict->plain_matches |= !entry->required && matches;
    if (matches)
        verdict->affinity = MAX(verdict->affinity, entry->affinity);
}

static bool within(const struct setting *bound, double value)
{
    return bound->mark == '<'   ? value <= bound->number
           : bound->mark == '>' ? value >= bound->number
                                : value == bound->number;
}

static bool entry_matches(const struct setting *list, const struct item *entry,
                          const struct option *option)
{
    const struct identity *identity = option->identity;
    const struct request *request = option->request;
    if (list->key == KEY_JOB_ATTRIBUTE_LIST)
        return !g_ascii_strcasecmp(entry->name, "PREEMPTEE") && identity->flags & FLAG_PREEMPTEE;
    if (list->key == KEY_PROC_ACCESS)
        return within(list, (double)request->procs);
    if (list->key == KEY_TASK_ACCESS) {
        double tasks = 0;
        for (int i = 0; i < request->n_parts; i++)
            tasks += request->parts[i].tasks;
        return within(list, tasks);
    }
    if (list->key == KEY_JOB_SET_LIST) {
        const struct charter *charter = option->claim->site->charter;
        /* In doubt, a job is neither let in by a set nor past its exclusion. */
        return charter
               && membership_in(charter->sets, option->affiliation->memberships, entry->name)
                      >= (entry->excludes ? MEMBER_UNKNOWN : MEMBER_YES);
    }
    return !strcmp(entry->name, "ALL")
           || identity_has(identity, list->key - KEY_USER_LIST, entry->name);
}

static bool admits(const struct verdict *verdict)
{
    return verdict->has_entries && !verdict->refused
           && (verdict->plain_matches || !verdict->has_plain);
}

static struct grant read_access_list(const struct record *definition, const struct option *option)
{
    struct verdict verdict = {.affinity = -2};
    POINTERS_FOREACH (definition->settings, const struct setting, list)
        for (guint i = 0; list->key >= KEY_USER_LIST && list->key <= KEY_TASK_ACCESS
                          && list->key != KEY_TIME_ACCESS && i < list->items->len;
             i++) {
            const struct item *entry = &g_array_index(list->items, struct item, i);
            weigh(&verdict, entry, entry_matches(list, entry, option));
        }
    /* A time limit is on the overlap, so a longer job may still cross the reservation's edge. */
    const struct setting *time = settings_find(definition->settings, KEY_TIME_ACCESS);
    struct verdict brief = verdict;
    if (time) {
        weigh(&brief, &g_array_index(time->items, struct item, 0), true);
        weigh(&verdict, &g_array_index(time->items, struct item, 0),
              (double)option->duration <= time->number);
    }
    if (admits(&verdict))
        return (struct grant){TICK_NEVER, (int16_t)(verdict.affinity < -1 ? 0 : verdict.affinity)};
    return (struct grant){time && admits(&brief) ? (tick_t)MIN(time->number, YEAR) : 0};
}

static struct grant grant_for(const struct reservation *reservation, const struct option *option,
                              const char *name)
{
    bool named = name && reservation_answers_to(reservation, name);
    const struct host_rights *rights = option->request->rights;
    if (!reservation->definition && named)
        return (struct grant){TICK_NEVER, 1, reservation->confines};
    if (!reservation->definition)
        return rights && reservation->lends_for && rights->notice <= reservation->lends_for
                   ? (struct grant){TICK_NEVER, -1}
                   : (struct grant){};
    if (reservation->flags & RESERVATION_BY_NAME && !named)
        return (struct grant){};
    struct grant grant = read_access_list(reservation->definition, option);
    grant.binds = (int16_t)(grant.overlap == TICK_NEVER
                            && (name ? named : option->identity->flags & FLAG_USE_RESERVED));
    return grant;
}

static void find_open_nodes(struct site *site, struct access *access)
{
    g_autoptr(nodeset_t) nodes = nodeset_create(site->cluster->n_nodes);
    for (int i = 0; i < site->n_fences; i++)
        if (access->grants[i].binds)
            nodeset_unite(nodes, site->fences[i].nodes);
    if (!access->bound)
        nodeset_unite(nodes, site->all_nodes);
    NODESET_FOREACH (site->fenced, node) {
        for (guint i = 0; i < site->posts[node]->len; i++) {
            const struct fence_post *post = &g_array_index(site->posts[node], struct fence_post, i);
            const struct reservation *reservation = site->fences[post->fence].reservation;
            if (!post->procs && reservation->start == 0 && reservation->end >= NEVER
                && access->grants[post->fence].overlap < TICK_NEVER) {
                nodeset_put(nodes, node, false);
                access->closer = reservation;
            }
        }
    }
    access->nodes = site_nodeset(site, nodes);
}

static const struct access *make_access(struct site *site, const struct option *option,
                                        const char *name)
{
    size_t size = sizeof(struct access) + site->n_fences * sizeof(struct grant);
    g_autofree struct access *access = g_malloc0(size);
    access->bound = name || option->identity->flags & FLAG_USE_RESERVED;
    const struct reservation *own = nullptr;
    for (int i = 0; i < site->n_fences; i++) {
        const struct reservation *reservation = site->fences[i].reservation;
        /* The days of a standing reservation all say the same. */
        bool is_as_last = i && !name && reservation->origin == ORIGIN_STANDING
                          && reservation->definition == site->fences[i - 1].reservation->definition;
        access->grants[i] =
            is_as_last ? access->grants[i - 1] : grant_for(reservation, option, name);
        if (reservation->origin == ORIGIN_HOST && access->grants[i].affinity > 0)
            own = reservation;
    }
    if (own) {
        access->bound = own->confines;
        access->has_own_licences = own->licences != nullptr;
    }
    for (int i = 0; own && own->overlaps && i < site->n_fences; i++) {
        const struct reservation *other = site->fences[i].reservation;
        if (other->origin == ORIGIN_HOST && (own->is_maintenance || !other->is_maintenance))
            access->grants[i].overlap = TICK_NEVER;
    }
    interner_add(site->accesses, access, size);
    void **slot = interner_slot(site->accesses);
    if (!*slot) {
        find_open_nodes(site, access);
        *slot = g_steal_pointer(&access);
    }
    return *slot;
}

static bool asks_about_size(const struct reservation *reservation)
{
    const GPtrArray *settings =
        reservation->definition ? reservation->definition->settings : nullptr;
    return settings
           && (settings_find(settings, KEY_TIME_ACCESS) || settings_find(settings, KEY_PROC_ACCESS)
               || settings_find(settings, KEY_TASK_ACCESS));
}

const struct access *access_of(struct site *site, const struct option *option, const char *name)
{
    if (!site->accesses) {
        site->accesses = interner_create(g_free);
        site->applicants = interner_create(nullptr);
        for (int i = 0; i < site->n_fences; i++)
            site->fences_ask_about_size |= asks_about_size(site->fences[i].reservation);
    }
    if (site->n_fences < MANY_FENCES)
        return make_access(site, option, name);
    /* All that make_access reads. */
    const struct request *request = option->request;
    int64_t facts[] = {(intptr_t)option->identity, (intptr_t)option->affiliation,
                       request->rights ? request->rights->notice : -1, option->duration,
                       request->procs};
    interner_add(site->applicants, facts, (site->fences_ask_about_size ? 5 : 3) * sizeof *facts);
    for (int i = 0; site->fences_ask_about_size && i < request->n_parts; i++)
        INTERNER_ADD(site->applicants, request->parts[i].tasks);
    interner_add_text(site->applicants, name);
    void **slot = interner_slot(site->applicants);
    return *slot ? *slot : (*slot = (void *)make_access(site, option, name));
}
