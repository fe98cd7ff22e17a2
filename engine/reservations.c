/* SPDX-License-Identifier: GPL-2.0-or-later */

/* The reservations that the engine keeps: standing, an admin's, and the host's own. */
#include "engine/engine_private.h"
#include "sched/calendar.h"

static void add_all(GPtrArray *to, const GPtrArray *from)
{
    POINTERS_FOREACH (from, const struct reservation, reservation)
        g_ptr_array_add(to, reservation_ref(reservation));
}

static bool same_reservation(const struct reservation *a, const struct reservation *b)
{
    if (strcmp(a->id, b->id) != 0 || a->start != b->start || a->end != b->end
        || a->definition != b->definition || a->shares->len != b->shares->len)
        return false;
    for (guint i = 0; i < a->shares->len; i++) {
        const struct share *first = &g_array_index(a->shares, struct share, i),
                           *second = &g_array_index(b->shares, struct share, i);
        if (strcmp(first->node, second->node) != 0 || first->procs != second->procs
            || first->memory != second->memory)
            return false;
    }
    return true;
}

static bool same_reservations(const GPtrArray *a, const GPtrArray *b)
{
    for (guint i = 0; i < a->len && a->len == b->len; i++)
        if (!same_reservation(a->pdata[i], b->pdata[i]))
            return false;
    return a->len == b->len;
}

void engine_set_host_reservations(struct engine *engine, const GPtrArray *reservations)
{
    g_ptr_array_set_size(engine->host_reservations, 0);
    add_all(engine->host_reservations, reservations);
    engine->needs_site = true;
}

/* The caller frees the array of times. */
static struct ground survey_ground(const struct engine *engine, const GPtrArray *others)
{
    seconds_t *busy_until = g_new0(seconds_t, engine->cluster->n_nodes);
    GHashTableIter iterator;
    g_hash_table_iter_init(&iterator, engine->entries);
    for (struct entry *entry; g_hash_table_iter_next(&iterator, nullptr, (void **)&entry);) {
        const struct job *job = entry->cluster_serial == engine->cluster_serial && !entry->dropped
                                    ? entry->job
                                    : nullptr;
        for (int i = 0; job && job->state == JOB_IS_RUNNING && i < job->allocation->n_nodes; i++)
            busy_until[job->allocation->nodes[i]] =
                MAX(busy_until[job->allocation->nodes[i]], job->allocation->end);
    }
    return (struct ground){engine->layout, engine->up, busy_until, others};
}

static gboolean has_lapsed(void *, void *end, void *now)
{
    return *(seconds_t *)end <= *(seconds_t *)now;
}

static bool admin_reservation_must_move(const struct engine *engine,
                                        const struct reservation *reservation)
{
    for (guint i = 0; reservation->flags & RESERVATION_MOVES && i < reservation->shares->len; i++) {
        int node = cluster_find_node(engine->cluster,
                                     g_array_index(reservation->shares, struct share, i).node);
        if (node < 0 || !nodeset_has(engine->up, node))
            return settings_find(reservation->definition->settings, KEY_TASK_COUNT) != nullptr;
    }
    return false;
}

static void refresh_admin_reservations(struct engine *engine, GPtrArray *others,
                                       const struct ground *ground)
{
    g_autoptr(GPtrArray) kept = reservations_create();
    POINTERS_FOREACH (engine->admin_reservations, const struct reservation, old) {
        if (old->end <= engine->now)
            continue;
        g_autoptr(reservation_t) moved = nullptr;
        if (admin_reservation_must_move(engine, old)) {
            moved = reservation_create(old->id, old->name, ORIGIN_ADMIN);
            moved->start = old->start;
            moved->end = old->end;
            reservation_define(moved, old->owner, old->definition);
            moved->flags &= ~RESERVATION_SLIDES;
        }
        g_ptr_array_add(kept,
                        reservation_ref(moved && reservation_place(moved, ground) ? moved : old));
        g_ptr_array_add(others, reservation_ref(kept->pdata[kept->len - 1]));
    }
    engine->needs_site |= !same_reservations(kept, engine->admin_reservations);
    g_ptr_array_unref(engine->admin_reservations);
    engine->admin_reservations = g_steal_pointer(&kept);
}

void reservations_refresh(struct engine *engine)
{
    if (!engine->needs_calendar && engine->now < engine->calendar_expires)
        return;
    engine->needs_calendar = false;
    g_hash_table_foreach_remove(engine->spent_reservations, has_lapsed, &engine->now);
    g_autoptr(GPtrArray) others = reservations_create();
    add_all(others, engine->host_reservations);
    struct calendar_inputs inputs = {survey_ground(engine, others), engine->zone, engine->now,
                                     engine->standing_reservations, engine->spent_reservations};
    refresh_admin_reservations(engine, others, &inputs.ground);
    GPtrArray *standing = calendar_unfold(&inputs, &engine->calendar_expires);
    g_free((void *)inputs.ground.busy_until);
    engine->needs_site |= !same_reservations(standing, engine->standing_reservations);
    g_ptr_array_unref(engine->standing_reservations);
    engine->standing_reservations = standing;
    POINTERS_FOREACH (engine->admin_reservations, const struct reservation, reservation)
        engine->calendar_expires = MIN(engine->calendar_expires, reservation->end);
}

GPtrArray *reservations_gather(const struct engine *engine)
{
    GPtrArray *all = reservations_create();
    add_all(all, engine->host_reservations);
    add_all(all, engine->admin_reservations);
    add_all(all, engine->standing_reservations);
    return all;
}

GPtrArray *engine_reservations_ahead(const struct engine *engine)
{
    GPtrArray *all = reservations_create();
    add_all(all, engine->admin_reservations);
    struct calendar_inputs inputs = {
        survey_ground(engine, all), engine->zone,  engine->now, engine->standing_reservations,
        engine->spent_reservations, WEEK / DAY + 1};
    g_autoptr(GPtrArray) standing = calendar_unfold(&inputs, &(seconds_t){});
    g_free((void *)inputs.ground.busy_until);
    add_all(all, standing);
    return all;
}

seconds_t reservations_next_edge(const struct engine *engine)
{
    seconds_t next = engine->calendar_expires;
    for (int i = 0; i < engine->site->n_fences; i++) {
        const struct reservation *reservation = engine->site->fences[i].reservation;
        seconds_t edge = reservation->start > engine->now ? reservation->start : reservation->end;
        next = edge > engine->now ? MIN(next, edge) : next;
    }
    return next;
}

char *engine_new_reservation_id(const struct engine *engine, const char *name)
{
    g_autoptr(GPtrArray) all = reservations_gather(engine);
    for (int number = 0;; number++) {
        g_autofree char *id = g_strdup_printf("%s.%d", name, number);
        bool taken = false;
        POINTERS_FOREACH (all, const struct reservation, reservation)
            taken |= reservation_answers_to(reservation, id);
        if (!taken)
            return g_steal_pointer(&id);
    }
}

bool engine_add_reservation(struct engine *engine, struct reservation *reservation, GError **error)
{
    if (engine->needs_layout)
        return fail(error, "the scheduler is taking in a new policy or cluster; try again");
    g_autoptr(GPtrArray) others = reservations_gather(engine);
    struct ground ground = survey_ground(engine, others);
    bool placed = reservation_place(reservation, &ground);
    g_free((void *)ground.busy_until);
    if (!placed && !reservation->shares->len)
        return fail(error, "no node matches; lanai nodes PATTERN shows what a pattern takes");
    if (!placed)
        return fail(error, "the nodes that match have room for fewer tasks than that");
    g_ptr_array_add(engine->admin_reservations, reservation_ref(reservation));
    engine->needs_site = engine->needs_calendar = true;
    return true;
}

int engine_release_reservation(struct engine *engine, const char *name)
{
    int released = 0;
    for (guint i = engine->admin_reservations->len; i > 0; i--) {
        if (!reservation_answers_to(engine->admin_reservations->pdata[i - 1], name))
            continue;
        g_ptr_array_remove_index(engine->admin_reservations, i - 1);
        released++;
    }
    POINTERS_FOREACH (engine->standing_reservations, const struct reservation, reservation)
        if (reservation_answers_to(reservation, name))
            released += g_hash_table_insert(engine->spent_reservations, g_strdup(reservation->id),
                                            g_memdup2(&reservation->end, sizeof(seconds_t)));
    engine->needs_site |= released > 0;
    engine->needs_calendar |= released > 0;
    return released;
}

void reservations_note_job_end(struct engine *engine, const struct claim *claim, seconds_t end)
{
    const struct booking *allocation = claim->job->allocation;
    for (int i = 0; i < claim->site->n_fences; i++) {
        const struct fence *fence = &claim->site->fences[i];
        if (!(fence->reservation->flags & RESERVATION_SINGLE_USE)
            || claim->options[0].access->grants[i].overlap < TICK_NEVER
            || fence->reservation->start >= end)
            continue;
        for (int n = 0; n < allocation->n_nodes; n++)
            if (nodeset_has(fence->nodes, allocation->nodes[n]))
                engine_release_reservation(engine, fence->reservation->id);
    }
}
