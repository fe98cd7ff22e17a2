/* SPDX-License-Identifier: GPL-2.0-or-later */

/* Slurm's reservations, as changes. */
#include "plugin/slurm/adapter.h"

/* A floating reservation is read again only now and then, so it is taken to last this much longer.
 */
enum { FLOAT_MARGIN = MINUTE };

static void reservation_times(const slurmctld_resv_t *record, time_t now, seconds_t *start,
                              seconds_t *end)
{
    *start = record->start_time_first;
    *end = record->end_time;
    if (!(record->flags & RESERVE_FLAG_TIME_FLOAT))
        return;
    *start = now - now % FLOAT_MARGIN + record->start_time;
    if (record->duration && record->duration != NO_VAL)
        *end = *start + FLOAT_MARGIN
               + (record->duration == INFINITE ? YEAR : (seconds_t)record->duration * MINUTE);
}

/* 0 for the whole node. */
static amount_t procs_reserved(const slurmctld_resv_t *record, int index)
{
    if (!record->core_bitmap || record->ctld_flags & RESV_CTLD_FULL_NODE)
        return 0;
    int32_t end = (int32_t)MIN(cr_get_coremap_offset(index + 1), bit_size(record->core_bitmap)),
            first = (int32_t)cr_get_coremap_offset(index);
    return first < end ? bit_set_count_range(record->core_bitmap, first, end)
                             * node_record_table_ptr[index]->tpc
                       : 0;
}

static struct reservation *describe_reservation(const struct adapter *adapter,
                                                const slurmctld_resv_t *record)
{
    struct reservation *reservation = reservation_create(record->name, record->name, ORIGIN_HOST);
    reservation_times(record, adapter->collected_at, &reservation->start, &reservation->end);
    reservation->licences = licences_of_list(record->license_list);
    reservation->overlaps = record->flags & (RESERVE_FLAG_MAINT | RESERVE_FLAG_OVERLAP);
    reservation->is_maintenance = record->flags & RESERVE_FLAG_MAINT;
    reservation->lends_for = record->max_start_delay;
    reservation->confines = !(record->flags & (RESERVE_FLAG_FLEX | RESERVE_FLAG_ANY_NODES));
    g_autoptr(nodeset_t) nodes = nodes_of_bitmap(adapter, record->node_bitmap);
    NODESET_FOREACH (nodes, node)
        reservation_add_share(reservation, adapter->cluster->nodes[node].name,
                              procs_reserved(record, adapter->slurm_indexes[node]), 0);
    return reservation;
}

void host_reservations_collect(struct adapter *adapter, struct changes *changes)
{
    uint64_t hash = mix(0, adapter->clusters);
    SLURM_FOREACH (resv_list, slurmctld_resv_t, record) {
        seconds_t start, end;
        reservation_times(record, adapter->collected_at, &start, &end);
        const uint64_t numbers[] = {start, end, record->flags, record->core_cnt,
                                    record->max_start_delay};
        const char *texts[] = {record->name,  record->node_list, record->licenses,
                               record->users, record->accounts,  record->groups};
        MIX_ALL(hash, mix, numbers);
        MIX_ALL(hash, mix_text, texts);
    }
    if (hash == adapter->reservation_fingerprint)
        return;
    adapter->reservation_fingerprint = hash;
    g_clear_pointer(&changes->reservations, g_ptr_array_unref);
    changes->reservations = reservations_create();
    SLURM_FOREACH (resv_list, slurmctld_resv_t, record)
        g_ptr_array_add(changes->reservations, describe_reservation(adapter, record));
}
