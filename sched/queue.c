/* SPDX-License-Identifier: GPL-2.0-or-later */

#include "sched/queue.h"

struct situation situation_keep(const struct situation *live)
{
    struct situation copy = *live;
    copy.site = site_ref(live->site);
    copy.up = nodeset_copy(live->up);
    copy.settling = nodeset_copy(live->settling);
    copy.asleep = nodeset_copy(live->asleep);
    copy.draining = nodeset_copy(live->draining);
    g_array_ref(copy.settling_licences);
    g_array_ref(copy.licence_states);
    copy.loads = g_memdup2(live->loads, (live->up->size + 1) * sizeof(double));
    copy.running = g_memdup2(live->running, live->n_running * sizeof(struct running));
    for (int i = 0; i < live->n_running; i++)
        claim_ref(live->running[i].claim);
    copy.turns = nullptr;
    copy.n_turns = 0;
    copy.has_urged = false;
    return copy;
}

void situation_release(struct situation *situation)
{
    if (!situation->site)
        return;
    for (int i = 0; i < situation->n_running; i++)
        claim_unref((struct claim *)situation->running[i].claim);
    nodeset_unref((struct nodeset *)situation->up);
    nodeset_unref((struct nodeset *)situation->settling);
    nodeset_unref((struct nodeset *)situation->asleep);
    nodeset_unref((struct nodeset *)situation->draining);
    g_array_unref(situation->settling_licences);
    g_array_unref(situation->licence_states);
    site_unref((struct site *)situation->site);
    g_free((void *)situation->loads);
    g_free((void *)situation->running);
}

int64_t *situation_dedicated(const struct situation *situation)
{
    size_t stride = situation->site->cluster->n_resources;
    int64_t *dedicated = g_new0(int64_t, (situation->up->size + 1) * stride);
    for (int i = 0; i < situation->n_running; i++) {
        const struct booking *holding = situation->running[i].claim->holding;
        for (int n = 0; n < holding->n_nodes; n++)
            for (size_t resource = 0; resource < stride; resource++)
                dedicated[holding->nodes[n] * stride + resource] +=
                    booking_amounts(holding, n)[resource];
    }
    return dedicated;
}
