/* SPDX-License-Identifier: GPL-2.0-or-later */

/* Slurm's licences. */
#include "plugin/slurm/adapter.h"

static void add_licence(GArray *licences, const licenses_t *licence)
{
    licences_add(licences, licence->name, (amount_t)MIN(licence->total, AMOUNT_MAX));
}

/* slurmdbd can remove one of the cluster's licences at any moment, under a lock that no plugin can
 * take. Only a callback, which has the list's own lock, may look at them. */
static int copy_licence(void *licence, void *licences)
{
    add_licence(licences, licence);
    return 0;
}

GArray *licences_of_cluster(void)
{
    GArray *licences = licences_create();
    if (cluster_license_list)
        list_for_each(cluster_license_list, copy_licence, licences);
    return licences;
}

static int has_enough(void *item, void *wanted)
{
    const licenses_t *licence = item, *asked = wanted;
    return !xstrcmp(licence->name, asked->name)
           && (uint64_t)licence->used + asked->total <= licence->total;
}

int licence_to_choose(list_t *list)
{
    if (!list || list_count(list) < 2 || !licence_is_alternative(list_peek(list)))
        return -1;
    int position = 0;
    SLURM_FOREACH (list, licenses_t, asked) {
        if (cluster_license_list && list_find_first(cluster_license_list, has_enough, asked))
            return position;
        position++;
    }
    return 0;
}

GArray *licences_of_list(list_t *list)
{
    GArray *licences = list && list_count(list) ? licences_create() : nullptr;
    int chosen = licence_to_choose(list), position = 0;
    SLURM_FOREACH (list, licenses_t, licence)
        if ((chosen < 0 || position++ == chosen) && !licence_is_of_nodes(licence))
            add_licence(licences, licence);
    return licences;
}

uint64_t mix_licences(uint64_t hash, const GArray *licences)
{
    for (guint i = 0; i < licences->len; i++) {
        const struct licence *licence = &g_array_index(licences, struct licence, i);
        hash = mix(mix_text(hash, licence->name), licence->count);
    }
    return hash;
}
