/* SPDX-License-Identifier: GPL-2.0-or-later */

#include "sched/machine.h"

static double max_jobs(const struct layout *layout, int node)
{
    return settings_number(layout->nodes[node].settings, KEY_LIMIT(STAGE_RUNNING, MEASURE_JOBS),
                           AMOUNT_MAX);
}

struct machine *machine_create(const struct layout *layout)
{
    const struct cluster *cluster = layout->cluster;
    struct machine *machine = g_new0(struct machine, 1);
    machine->n_nodes = cluster->n_nodes;
    machine->n_resources = cluster->n_resources;
    for (int node = 0; node < cluster->n_nodes; node++)
        if (max_jobs(layout, node) < AMOUNT_MAX)
            machine->job_lane = LANE_OF(cluster->n_resources);
    int lanes = LANE_OF(cluster->n_resources) + (machine->job_lane != 0);
    machine->stride = (lanes + LANES - 1) / LANES * LANES;
    machine->capacities = g_new0(int32_t, (size_t)cluster->n_nodes * machine->stride);
    machine->grains = g_new(int, cluster->n_nodes);
    machine->kinds = g_new(int, cluster->n_nodes);
    machine->leaves = g_new(int, cluster->n_nodes);
    machine->surplus = g_new(amount_t, cluster->n_nodes);
    for (int node = 0; node < cluster->n_nodes; node++) {
        int32_t *capacity = (int32_t *)machine_capacity(machine, node);
        memcpy(capacity + LANE_PROCS, layout->nodes[node].capacity,
               cluster->n_resources * sizeof(amount_t));
        if (machine->job_lane)
            capacity[machine->job_lane] = (int32_t)MIN(max_jobs(layout, node), AMOUNT_MAX);
        const struct node *own = &cluster->nodes[node];
        machine->grains[node] = own->grain;
        machine->has_grains |= machine->grains[node] > 1;
        machine->most_procs = MAX(machine->most_procs, capacity[LANE_PROCS]);
        machine->leaves[node] = own->switches ? own->switches[0] : 0;
        machine->surplus[node] =
            (amount_t)MIN((int64_t)own->extra_jobs * capacity[LANE_PROCS], AMOUNT_MAX);
    }
    for (int node = cluster->n_nodes; node-- > 0;) {
        bool is_like_next =
            node + 1 < cluster->n_nodes && machine->grains[node] == machine->grains[node + 1]
            && !memcmp(machine_capacity(machine, node), machine_capacity(machine, node + 1),
                       machine->stride * sizeof(int32_t));
        machine->kinds[node] = is_like_next ? machine->kinds[node + 1] : node + 1;
    }
    machine->n_licences = (int)layout->licences->len;
    machine->licences = g_new(amount_t, machine->n_licences);
    for (int i = 0; i < machine->n_licences; i++)
        machine->licences[i] = g_array_index(layout->licences, struct licence, i).count;
    return machine;
}

void machine_destroy(struct machine *machine)
{
    g_free(machine->capacities);
    g_free(machine->grains);
    g_free(machine->kinds);
    g_free(machine->leaves);
    g_free(machine->surplus);
    g_free(machine->licences);
    g_free(machine);
}
