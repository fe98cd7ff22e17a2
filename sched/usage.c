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
    *usage = (struct usage){site, count_slots(site), 1, g_ptr_array_new_with_free_func(free_tally)};
    return usage;
}

void usage_destroy(struct usage *usage)
{
    g_ptr_array_unref(usage->tallies);
    g_free(usage);
}

static const struct tally *find_tally(const struct usage *usage, int index)
{
    const struct tally *tally =
        (guint)index < usage->tallies->len ? usage->tallies->pdata[index] : NULL;
    return tally && tally->generation == usage->generation ? tally : NULL;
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
            usage->site->has_node_limits ? nodeset_create(usage->site->cluster->n_nodes) : NULL;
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
        int added = 0;
        for (int i = 0; i < booking->n_nodes; i++)
            added += !held || !nodeset_has(held, booking->nodes[i]);
        return added;
    }
    int resource = slot == MEASURE_PROCS    ? RESOURCE_PROCS
                   : slot == MEASURE_MEMORY ? RESOURCE_MEMORY
                                            : slot - MEASURE_NAMED;
    if (booking && option->placement && resource >= 0 && resource < booking->n_resources)
        return MAX(option->measures[slot], (double)booking_total(booking, resource));
    return option->measures[slot];
}

static void add(struct usage *usage, enum column column, const struct option *option,
                const struct booking *booking, seconds_t time_left)
{
    const GArray *tallies = option->identity->tallies;
    for (guint i = 0; i < tallies->len; i++) {
        struct tally *tally = open_tally(usage, g_array_index(tallies, int, i));
        double *values = tally->values + (size_t)column * usage->n_slots;
        if (!option->measures) {
            values[MEASURE_JOBS]++;
            values[MEASURE_PROCS] += (double)option->procs;
            continue;
        }
        for (int slot = 0; slot < usage->n_slots; slot++) {
            bool is_time = slot == MEASURE_PROC_SECONDS || slot == MEASURE_WALL_TIME;
            double amount =
                amount_of(option, booking, slot, column == COLUMN_RUNNING ? tally->nodes : NULL);
            values[slot] +=
                is_time ? amount / (double)option->duration * (double)time_left : amount;
        }
        for (int n = 0; column == COLUMN_RUNNING && tally->nodes && n < booking->n_nodes; n++)
            nodeset_put(tally->nodes, booking->nodes[n], true);
    }
}

void usage_add(struct usage *usage, enum column column, const struct option *option,
               const struct booking *booking)
{
    add(usage, column, option, booking, option->duration);
}

void usage_count(struct usage *usage, const struct situation *situation)
{
    usage->generation++;
    for (int i = 0; i < situation->n_running; i++) {
        const struct claim *claim = situation->running[i].claim;
        add(usage, COLUMN_RUNNING, claim->options, claim->job->allocation,
            situation->running[i].end - situation->now);
    }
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
    for (guint i = 0; i < limits->len; i++) {
        const struct limit *limit = &g_array_index(limits, struct limit, i);
        if (limit->stage != stage)
            continue;
        const struct tally *tally = find_tally(usage, limit->tally);
        double have = tally ? tally->values[question.column * usage->n_slots + limit->slot] : 0;
        if (tally && question.column == COLUMN_RESERVED)
            have += tally->values[limit->slot];
        double need =
            amount_of(question.option, question.booking, limit->slot, tally ? tally->nodes : NULL);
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
    return true;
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
    return NULL;
}
