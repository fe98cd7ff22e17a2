/* SPDX-License-Identifier: GPL-2.0-or-later */

#include "sched/timeline.h"

/* A journal entry is these, and then the change that undoes it. */
enum { ENTRY_ROW, ENTRY_FROM, ENTRY_TO, ENTRY_CHANGE };

static amount_t all_procs(const struct machine *machine, int node)
{
    return machine_capacity(machine, node)[LANE_PROCS] + machine->surplus[node];
}

struct timeline *timeline_create(const struct machine *machine, seconds_t now)
{
    struct timeline *timeline = g_new0(struct timeline, 1);
    timeline->machine = machine;
    timeline->origin = now - 1;
    timeline->rows = g_new0(struct profile, machine->n_nodes + machine->n_licences);
    timeline->open = nodeset_create_full(machine->n_nodes);
    timeline->loosened = nodeset_create(machine->n_nodes);
    timeline->journal =
        g_array_new(false, false, (ENTRY_CHANGE + machine->stride) * sizeof(int32_t));
    for (int node = 0; node < machine->n_nodes; node++) {
        profile_reset(&timeline->rows[node], machine_capacity(machine, node), machine->stride);
        timeline->rows[node].steps[LANE_PROCS] = all_procs(machine, node);
        timeline->free_procs += all_procs(machine, node);
    }
    for (int i = 0; i < machine->n_licences; i++)
        profile_reset(&timeline->rows[machine->n_nodes + i],
                      (int32_t[LANES]){[LANE_PROCS] = machine->licences[i]}, LANES);
    return timeline;
}

void timeline_destroy(struct timeline *timeline)
{
    for (int row = 0; row < timeline->machine->n_nodes + timeline->machine->n_licences; row++)
        profile_clear(&timeline->rows[row]);
    g_free(timeline->rows);
    nodeset_unref(timeline->open);
    nodeset_unref(timeline->loosened);
    g_array_unref(timeline->journal);
    g_free(timeline);
}

static void apply(struct timeline *timeline, int row, tick_t from, tick_t to, const int32_t *change)
{
    struct profile *profile = &timeline->rows[row];
    int32_t before = profile->steps[LANE_PROCS];
    profile_add(profile, from, to, change);
    if (from > 0 || row >= timeline->machine->n_nodes)
        return;
    int32_t after = profile->steps[LANE_PROCS];
    timeline->free_procs += MAX(after, 0) - MAX(before, 0);
    nodeset_put(timeline->open, row, after > 0);
}

static void change_row(struct timeline *timeline, int row, tick_t from, tick_t to,
                       const int32_t *change)
{
    apply(timeline, row, from, to, change);
    if (!timeline->journaling)
        return;
    int32_t entry[ENTRY_CHANGE + timeline->machine->stride];
    entry[ENTRY_ROW] = row;
    entry[ENTRY_FROM] = from;
    entry[ENTRY_TO] = to;
    for (int lane = 0; lane < timeline->rows[row].stride; lane++)
        entry[ENTRY_CHANGE + lane] = -change[lane];
    g_array_append_vals(timeline->journal, entry, 1);
}

void timeline_undo(struct timeline *timeline, guint mark)
{
    size_t width = ENTRY_CHANGE + timeline->machine->stride;
    for (guint i = timeline->journal->len; i > mark; i--) {
        const int32_t *entry = (const int32_t *)timeline->journal->data + (i - 1) * width;
        apply(timeline, entry[ENTRY_ROW], entry[ENTRY_FROM], entry[ENTRY_TO], entry + ENTRY_CHANGE);
        if (entry[ENTRY_ROW] < timeline->machine->n_nodes)
            nodeset_put(timeline->loosened, entry[ENTRY_ROW], true);
    }
    if (timeline->journal->len > mark)
        g_array_set_size(timeline->journal, mark);
}

static void change_tenancy(struct timeline *timeline, const struct tenancy *tenancy,
                           const struct nodeset *only, int sign)
{
    const struct machine *machine = timeline->machine;
    const struct booking *booking = tenancy->booking;
    int32_t change[machine->stride];
    memset(change, 0, sizeof change);
    if (machine->job_lane && !tenancy->is_partial)
        change[machine->job_lane] = sign;
    for (int i = 0; booking && i < booking->n_nodes; i++) {
        int node = booking->nodes[i];
        if (only && !nodeset_has(only, node))
            continue;
        for (int resource = 0; resource < machine->n_resources; resource++)
            change[LANE_OF(resource)] = sign * booking_amounts(booking, i)[resource];
        if (tenancy->whole_nodes)
            change[LANE_PROCS] = sign * all_procs(machine, node);
        change_row(timeline, node, tenancy->from, tenancy->to, change);
    }
    for (int i = 0; i < tenancy->licences.count; i++) {
        const struct licence_need *need = &tenancy->licences.each[i];
        change_row(timeline, machine->n_nodes + need->index, tenancy->from, tenancy->to,
                   (int32_t[LANES]){[LANE_PROCS] = sign * need->count});
    }
}

void timeline_take(struct timeline *timeline, const struct tenancy *tenancy,
                   const struct nodeset *only)
{
    change_tenancy(timeline, tenancy, only, -1);
}

void timeline_give_back(struct timeline *timeline, const struct tenancy *tenancy)
{
    change_tenancy(timeline, tenancy, nullptr, 1);
    for (int i = 0; tenancy->booking && i < tenancy->booking->n_nodes; i++)
        nodeset_put(timeline->loosened, tenancy->booking->nodes[i], true);
}

void timeline_take_node(struct timeline *timeline, int node, tick_t from, tick_t to)
{
    int32_t change[timeline->machine->stride];
    memset(change, 0, sizeof change);
    change[LANE_PROCS] = -all_procs(timeline->machine, node);
    change_row(timeline, node, from, to, change);
}
