/* SPDX-License-Identifier: GPL-2.0-or-later */

#include "sched/usage.h"

struct tally {
    uint64_t generation;
    struct nodeset *nodes; /* of its running jobs; only where nodes are limited */
    double values[]; /* by column, then slot */
};

struct usage {
    const struct site *site;
    int n_slots;
    uint64_t generation;
    GPtrArray *tallies;
    struct quota_figures *quotas;
    /* For usage_follow: the quotas with only the running jobs, and what their guarantees rest on.
     */
    struct quota_figures *held;
    struct nodeset *up;
    GArray *licence_states;
};

static void free_tally(void *data)
{
    struct tally *tally = data;
    if (tally)
        nodeset_unref(tally->nodes);
    g_free(tally);
}

struct usage *usage_create(const struct site *site)
{
    struct usage *usage = g_new(struct usage, 1);
    *usage = (struct usage){site, count_slots(site), 1, g_ptr_array_new_with_free_func(free_tally),
                            site->charter ? g_new0(struct quota_figures, site->charter->n_groups)
                                          : nullptr};
    usage->held = site->charter ? g_new0(struct quota_figures, site->charter->n_groups) : nullptr;
    return usage;
}

void usage_destroy(struct usage *usage)
{
    g_ptr_array_unref(usage->tallies);
    g_free(usage->quotas);
    g_free(usage->held);
    nodeset_unref(usage->up);
    g_clear_pointer(&usage->licence_states, g_array_unref);
    g_free(usage);
}

static const struct tally *find_tally(const struct usage *usage, int index)
{
    const struct tally *tally =
        (guint)index < usage->tallies->len ? usage->tallies->pdata[index] : nullptr;
    return tally && tally->generation == usage->generation ? tally : nullptr;
}

static struct tally *open_tally(struct usage *usage, int index)
{
    size_t bytes = sizeof(double) * N_COLUMNS * usage->n_slots;
    if ((guint)index >= usage->tallies->len)
        g_ptr_array_set_size(usage->tallies, index + 1);
    struct tally *tally = usage->tallies->pdata[index];
    if (!tally) {
        tally = usage->tallies->pdata[index] = g_malloc0(sizeof *tally + bytes);
        tally->nodes =
            usage->site->has_node_limits ? nodeset_create(usage->site->cluster->n_nodes) : nullptr;
    }
    if (tally->generation != usage->generation) {
        tally->generation = usage->generation;
        memset(tally->values, 0, bytes);
        if (tally->nodes)
            nodeset_clear(tally->nodes);
    }
    return tally;
}

/* What a job adds to a slot: exactly, once it has nodes. A node already held is not counted again.
 */
static double amount_of(const struct option *option, const struct booking *booking, int slot,
                        const struct nodeset *held)
{
    if (booking && slot == MEASURE_NODES) {
        int added = booking->n_nodes;
        for (int i = 0; held && i < booking->n_nodes; i++)
            added -= nodeset_has(held, booking->nodes[i]);
        return added;
    }
    int resource = slot == MEASURE_PROCS    ? RESOURCE_PROCS
                   : slot == MEASURE_MEMORY ? RESOURCE_MEMORY
                                            : slot - MEASURE_NAMED;
    if (booking && option->placement && resource >= 0 && resource < booking->n_resources)
        return MAX(option->measures[slot], (double)booking_total(booking, resource));
    return option->measures[slot];
}

/* Nodes that a job has been counted on stay counted. */
static void add(struct usage *usage, enum column column, const struct option *option,
                const struct booking *booking, seconds_t time_left, int sign)
{
    const GArray *tallies = option->identity->tallies;
    double amounts[usage->n_slots];
    if (option->measures) {
        memcpy(amounts, option->measures, sizeof amounts);
        for (int slot = 0; booking && option->placement && slot < usage->n_slots; slot++)
            amounts[slot] = amount_of(option, booking, slot, nullptr);
        amounts[MEASURE_PROC_SECONDS] =
            amounts[MEASURE_PROC_SECONDS] / (double)option->duration * (double)time_left;
        amounts[MEASURE_WALL_TIME] = (double)time_left;
    }
    for (guint i = 0; i < tallies->len; i++) {
        struct tally *tally = open_tally(usage, g_array_index(tallies, int, i));
        double *values = tally->values + (size_t)column * usage->n_slots;
        if (!option->measures) {
            values[MEASURE_JOBS] += sign;
            values[MEASURE_PROCS] += (double)(sign * option->procs);
            continue;
        }
        amounts[MEASURE_NODES] = amount_of(option, booking, MEASURE_NODES,
                                           column == COLUMN_RUNNING ? tally->nodes : nullptr);
        for (int slot = 0; slot < usage->n_slots; slot++)
            values[slot] += sign * amounts[slot];
        for (int n = 0; booking && column == COLUMN_RUNNING && tally->nodes && n < booking->n_nodes;
             n++)
            nodeset_put(tally->nodes, booking->nodes[n], true);
    }
}

void usage_add(struct usage *usage, enum column column, const struct option *option,
               const struct booking *booking)
{
    add(usage, column, option, booking, option->duration, 1);
    if (usage->quotas && column != COLUMN_IDLE)
        quota_add(usage->quotas, option, booking, column == COLUMN_RESERVED, 1);
}

void usage_promise(struct usage *usage, const struct option *option, const struct booking *booking,
                   int sign)
{
    /* Its nodes could not be uncounted, so they are left to be checked when it starts. */
    g_autoptr(booking_t) nowhere = booking_create(0, booking->n_resources);
    add(usage, COLUMN_RUNNING, option, nowhere, option->duration, sign);
    if (usage->quotas)
        quota_add(usage->quotas, option, booking, false, sign);
}

void usage_lift(struct usage *usage, const struct running *running, seconds_t now, bool only_procs,
                int sign)
{
    const struct option *option = running->claim->options;
    const struct booking *holding = running->claim->holding;
    if (!only_procs)
        add(usage, COLUMN_RUNNING, option, holding, running->end - now, sign);
    g_autoptr(booking_t) rest =
        only_procs ? booking_with_only(holding, RESOURCE_PROCS, false) : nullptr;
    if (usage->quotas)
        quota_add(usage->quotas, option, rest, false, rest ? -sign : sign);
}

struct quota_figures *usage_quotas(const struct usage *usage)
{
    return usage->quotas;
}

bool usage_is_past_soft_limit(const struct usage *usage, const struct identity *identity)
{
    for (guint i = 0; i < identity->limits->len; i++) {
        const struct limit *limit = &g_array_index(identity->limits, struct limit, i);
        const struct tally *tally =
            limit->stage == STAGE_RUNNING ? find_tally(usage, limit->tally) : nullptr;
        if (tally && tally->values[limit->slot] > limit->setting->soft * (1 + 1e-12))
            return true;
    }
    return false;
}

static void count_tallies(struct usage *usage, const struct situation *situation)
{
    for (int i = 0; i < situation->n_running; i++) {
        const struct claim *claim = situation->running[i].claim;
        add(usage, COLUMN_RUNNING, claim->options, claim->holding,
            situation->running[i].end - situation->now, 1);
    }
}

void usage_count(struct usage *usage, const struct situation *situation)
{
    usage->generation++;
    count_tallies(usage, situation);
    if (usage->quotas)
        quota_count(usage->quotas, situation);
}

void usage_follow(struct usage *usage, const struct claim *running, int sign)
{
    if (usage->quotas)
        quota_add(usage->held, running->options, nullptr, false, sign);
}

void usage_resume(struct usage *usage, const struct situation *situation, bool needs_tallies)
{
    usage->generation++;
    if (needs_tallies)
        count_tallies(usage, situation);
    if (!usage->quotas)
        return;
    if (usage->licence_states != situation->licence_states
        || !nodeset_equal(usage->up, situation->up)) {
        g_clear_pointer(&usage->licence_states, g_array_unref);
        usage->licence_states = g_array_ref(situation->licence_states);
        nodeset_unref(usage->up);
        usage->up = nodeset_copy(situation->up);
        quota_guarantee(usage->held, situation);
    }
    memcpy(usage->quotas, usage->held, usage->site->charter->n_groups * sizeof *usage->held);
}

double usage_of_user(const struct usage *usage, const struct identity *identity,
                     enum measure measure)
{
    const struct tally *tally = find_tally(usage, g_array_index(identity->tallies, int, 0));
    return tally ? tally->values[measure] : 0;
}

bool usage_allows(const struct usage *usage, struct usage_question question, struct reason *reason)
{
    const GArray *limits = question.option->identity->limits;
    enum stage stage = question.column == COLUMN_IDLE ? STAGE_IDLE : STAGE_RUNNING;
    for (struct claim **each = question.option->claim->components; each && *each; each++)
        if (!usage_allows(usage,
                          (struct usage_question){(*each)->options, question.column, question.soft},
                          reason))
            return false;
    for (guint i = 0; i < limits->len; i++) {
        const struct limit *limit = &g_array_index(limits, struct limit, i);
        if (limit->stage != stage || !option_is_under(question.option, limit))
            continue;
        const struct tally *tally = find_tally(usage, limit->tally);
        double have = tally ? tally->values[question.column * usage->n_slots + limit->slot] : 0;
        if (tally && question.column == COLUMN_RESERVED)
            have += tally->values[limit->slot];
        double need = amount_of(question.option, question.booking, limit->slot,
                                tally ? tally->nodes : nullptr);
        /* Until it has nodes, it might yet fit on those that are held. */
        if (limit->slot == MEASURE_NODES && question.column == COLUMN_RUNNING && !question.booking)
            need = MAX(need - have, 0);
        double most = question.soft ? limit->setting->soft : limit->setting->number;
        if (need <= 0 || have + need <= most * (1 + 1e-12))
            continue;
        if (reason)
            *reason = (struct reason){stage == STAGE_IDLE ? REASON_IDLE_LIMIT : REASON_LIMIT,
                                      limit->credential->scope,
                                      .soft = most < limit->setting->number,
                                      .name = limit->credential->name,
                                      .setting = limit->setting,
                                      .have = have,
                                      .need = need,
                                      .limit = most};
        return false;
    }
    struct quota_question of_quotas = {question.option, question.booking,
                                       question.column == COLUMN_RESERVED};
    return !usage->quotas || stage == STAGE_IDLE
           || quota_refusal(usage->quotas, of_quotas, reason) < 0;
}

struct booking *usage_place_now(const struct usage *usage, struct attempt *attempt, bool soft)
{
    struct query query = attempt->query;
    struct usage_question question = {attempt->option, COLUMN_RUNNING, soft};
    g_autoptr(nodeset_t) costly = nullptr;
    for (int try = 0; try < 3; try++) {
        g_autoptr(booking_t) booking = planner_place_now(attempt->board->planner, &query);
        question.booking = booking;
        if (!booking || !usage->site->has_limits || usage_allows(usage, question, nullptr))
            return g_steal_pointer(&booking);
        /* A job that grows may still fit at its smallest, and any job on nodes that cost less. */
        for (int i = 0; i < query.n_wants; i++)
            ((struct want *)query.wants)[i].most_tasks = query.wants[i].tasks;
        int tree = try == 1 && usage->quotas
                       ? quota_refusal(usage->quotas,
                                       (struct quota_question){attempt->option, booking}, nullptr)
                       : -1;
        if (try > 0 && tree < 0)
            break;
        if (tree >= 0)
            costly = quota_costly_nodes(attempt->option, tree);
        if (costly && query.excluded)
            nodeset_unite(costly, query.excluded);
        query.excluded = costly ? costly : query.excluded;
    }
    return nullptr;
}

const struct nodeset *usage_nodes_held(const struct usage *usage, const struct option *option)
{
    const GArray *limits = option->identity->limits;
    for (guint i = 0; i < limits->len; i++) {
        const struct limit *limit = &g_array_index(limits, struct limit, i);
        if (limit->stage == STAGE_RUNNING && limit->slot == MEASURE_NODES
            && find_tally(usage, limit->tally))
            return find_tally(usage, limit->tally)->nodes;
    }
    return nullptr;
}
