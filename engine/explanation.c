/* SPDX-License-Identifier: GPL-2.0-or-later */

/* Which jobs stand behind a reason, and when it will end. */
#include "engine/inquiry_private.h"
#include "engine/replan.h"

static bool counts_towards(const struct option *other, const struct option *option,
                           const struct reason *reason)
{
    if (reason->code != REASON_LIMIT && reason->code != REASON_IDLE_LIMIT)
        return true;
    const struct credential *const *own = option->identity->credentials, *const *theirs =
                                                                             other->identity
                                                                                 ->credentials;
    enum scope per = reason->setting->per;
    return theirs[reason->scope] == own[reason->scope]
           && (per == SCOPE_GLOBAL || theirs[per] == own[per]);
}

static int compare_ends(const void *first, const void *second)
{
    const struct running *a = first, *b = second;
    return (a->end > b->end) - (a->end < b->end);
}

seconds_t limit_clears_at(struct inquiry *inquiry, const struct option *option,
                          const struct reason *reason, GPtrArray *counted)
{
    if (reason->code != REASON_LIMIT && reason->code != REASON_QUOTA
        && reason->code != REASON_MAY_NOT_BORROW)
        return 0;
    const struct snapshot *snapshot = inquiry->snapshot;
    struct situation later = snapshot->situation;
    g_autoptr(GArray) running = g_array_new(false, false, sizeof(struct running));
    for (int i = 0; i < later.n_running; i++) {
        if (!counts_towards(later.running[i].claim->options, option, reason))
            continue;
        g_array_append_val(running, later.running[i]);
        if (counted && reason->code == REASON_LIMIT)
            g_ptr_array_add(counted, &g_array_index(snapshot->running, struct job_status, i));
    }
    g_array_sort(running, compare_ends);
    seconds_t clears_at = 0;
    for (guint least = 1, most = running->len; least <= most;) {
        guint ended = (least + most) / 2;
        later.running = &g_array_index(running, struct running, ended - 1) + 1;
        later.n_running = (int)(running->len - ended);
        later.now = later.running[-1].end;
        usage_count(inquiry->usage, &later);
        if (usage_allows(inquiry->usage,
                         (struct usage_question){option, COLUMN_RUNNING, reason->soft}, nullptr)) {
            clears_at = later.now;
            most = ended - 1;
        } else {
            least = ended + 1;
        }
    }
    return clears_at;
}

static bool touches(const struct booking *booking, const struct nodeset *nodes)
{
    for (int i = 0; i < booking->n_nodes; i++)
        if (nodeset_has(nodes, booking->nodes[i]))
            return true;
    return false;
}

static void add_licence_holders(const struct inquiry *inquiry, const char *name, GPtrArray *holders)
{
    const struct snapshot *snapshot = inquiry->snapshot;
    int index = licences_find(snapshot->site->layout->licences, name);
    for (guint i = 0; i < snapshot->running->len; i++) {
        struct job_status *other = &g_array_index(snapshot->running, struct job_status, i);
        if (option_licences(other->option, index))
            g_ptr_array_add(holders, other);
    }
}

/* Those that have its nodes until it is to start; without a plan, any of the nodes it can use. */
static void add_tenants(const struct inquiry *inquiry, const struct job_status *status,
                        struct explanation *explanation)
{
    const struct snapshot *snapshot = inquiry->snapshot;
    const struct booking *booking = status->booking;
    g_autoptr(nodeset_t) nodes = booking ? nodeset_create(snapshot->up->size)
                                         : nodeset_copy(status->option->placement->nodes);
    for (int i = 0; booking && i < booking->n_nodes; i++)
        nodeset_put(nodes, booking->nodes[i], true);
    bool is_evicting = status->reason.code == REASON_EVICTING;
    for (guint i = 0; i < snapshot->running->len; i++) {
        struct job_status *other = &g_array_index(snapshot->running, struct job_status, i);
        if ((!booking || is_evicting || snapshot->situation.running[i].end <= booking->start)
            && touches(other->booking, nodes))
            g_ptr_array_add(explanation->running, other);
    }
    for (guint i = 0; booking && i < snapshot->waiting->len; i++) {
        seconds_t end = inquiry->sketches[i].end;
        if (end <= booking->start && end >= booking->start - PLAN_START_SLACK
            && touches(waiting_at(inquiry, i)->booking, nodes))
            g_ptr_array_add(explanation->ahead, (void *)waiting_at(inquiry, i));
    }
}

static const char *awaited_reservation(const struct site *site, const struct job_status *status)
{
    const struct booking *booking = status->booking;
    const struct grant *grants = status->claim->options[booking->request].access->grants;
    for (int i = 0; i < site->n_fences; i++)
        if (site->fences[i].reservation->end - grants[i].overlap == booking->start
            && touches(booking, site->fences[i].nodes))
            return site->fences[i].reservation->id;
    return nullptr;
}

static bool share_a_licence(const struct option *a, const struct option *b)
{
    for (int i = 0; i < a->licences.count; i++)
        if (option_licences(b, a->licences.each[i].index))
            return true;
    return false;
}

/* Those for which the free nodes, or licences, are kept. */
static void add_claimants(const struct inquiry *inquiry, const struct job_status *status,
                          GPtrArray *claimants)
{
    const struct snapshot *snapshot = inquiry->snapshot;
    g_autoptr(nodeset_t) nodes = nodeset_copy(status->option->placement->nodes);
    nodeset_intersect(nodes, inquiry->open);
    for (guint i = 0; i < snapshot->waiting->len; i++) {
        const struct job_status *other = waiting_at(inquiry, i);
        if (inquiry->sketches[i].is_reserved && other != status
            && (inquiry->sketches[i].start < snapshot->now + status->option->duration
                || inquiry->sketches[i].is_hastened)
            && (other < status || other->keeps_reservation || status_is_promised(other))
            && (touches(other->booking, nodes) || share_a_licence(status->option, other->option)))
            g_ptr_array_add(claimants, (void *)other);
    }
    /* Without backfill, a job needs no reservation to keep others waiting. */
    if (claimants->len)
        return;
    for (const struct job_status *other = waiting_at(inquiry, 0); other < status; other++)
        if (!reason_blocks(&other->reason)
            && nodeset_overlaps(other->option->placement->nodes, nodes))
            g_ptr_array_add(claimants, (void *)other);
}

static seconds_t add_fellows(const struct inquiry *inquiry, const struct job_status *status,
                             GPtrArray *fellows)
{
    seconds_t first_start = NEVER;
    for (const struct job_status *other = waiting_at(inquiry, 0); other < status; other++) {
        if ((reason_blocks(&other->reason) && !other->reason.soft)
            || !counts_towards(other->option, status->option, &status->reason))
            continue;
        g_ptr_array_add(fellows, (void *)other);
        first_start = MIN(first_start, other->booking ? other->booking->start : NEVER);
    }
    return first_start < NEVER ? first_start : 0;
}

static bool less_could_help(enum reason_code code)
{
    return (code <= REASON_NODES_DOWN && code != REASON_EVICTING && code != REASON_ONLY_TRYING)
           || (code >= REASON_LIMIT && code <= REASON_MAY_NOT_BORROW) || code == REASON_TOO_BIG;
}

static void clear_alternative(void *alternative)
{
    submission_unref(((struct alternative *)alternative)->submission);
}

struct explanation inquiry_explain(struct inquiry *inquiry, const struct job_status *status)
{
    const struct reason *reason = &status->reason;
    struct explanation explanation = {g_ptr_array_new(), g_ptr_array_new(), 0,
                                      g_array_new(false, false, sizeof(struct alternative))};
    g_array_set_clear_func(explanation.alternatives, clear_alternative);
    inquiry_prepare(inquiry);
    switch (reason->code) {
    case REASON_RESOURCES:
    case REASON_NODE_RULE:
    case REASON_EVICTING:
        add_tenants(inquiry, status, &explanation);
        break;
    case REASON_PRIORITY:
        add_claimants(inquiry, status, explanation.ahead);
        break;
    case REASON_LICENCE:
        add_licence_holders(inquiry, reason->name, explanation.running);
        break;
    case REASON_IDLE_LIMIT:
        explanation.clears_at = add_fellows(inquiry, status, explanation.ahead);
        break;
    case REASON_DEFERRED:
    case REASON_REFUSED:
        explanation.clears_at = (seconds_t)reason->have;
        break;
    case REASON_HOST:
        explanation.clears_at = status->claim->job->not_before;
        break;
    default:
        explanation.clears_at =
            limit_clears_at(inquiry, status->option, reason, explanation.running);
    }
    if (!reason_blocks(reason) && status->booking) {
        explanation.clears_at = status->booking->start;
        explanation.reservation = awaited_reservation(inquiry->snapshot->site, status);
    }
    if (less_could_help(reason->code))
        alternatives_find(inquiry, status, explanation.alternatives);
    return explanation;
}

void explanation_clear(struct explanation *explanation)
{
    g_ptr_array_unref(explanation->running);
    g_ptr_array_unref(explanation->ahead);
    g_array_unref(explanation->alternatives);
}
