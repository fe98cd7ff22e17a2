/* SPDX-License-Identifier: GPL-2.0-or-later */

#include "service/handback.h"

#include "partitions/hostrange.h"

static void put_jobs(json_object *document, const struct memory *memory, seconds_t now)
{
    json_object *suspended = put_object(document, "suspended", json_object_new_array()),
                *holds = put_object(document, "holds", json_object_new_array());
    for (guint i = 0; i < memory->jobs->len; i++) {
        const struct job_memory *job = &g_array_index(memory->jobs, struct job_memory, i);
        unsigned lasting = job->holds & ~HOLD_DEFER;
        if (job->was_suspended)
            json_object_array_add(suspended, json_object_new_uint64(job->key));
        if (!lasting && !(job->holds && job->wait_until > now))
            continue;
        json_object *hold = append_object(holds);
        put_object(hold, "key", json_object_new_uint64(job->key));
        put_flag(hold, "by_user", lasting == HOLD_USER);
        put_integer(hold, "until", lasting ? 0 : job->wait_until);
    }
}

/* How often a standing reservation comes back at the same hour; 0 if it does not. */
static seconds_t cycle_of(const struct reservation *reservation)
{
    const GPtrArray *settings = reservation->definition->settings;
    enum period period = settings_number(settings, KEY_PERIOD, PERIOD_DAY);
    if (reservation->origin != ORIGIN_STANDING || period == PERIOD_FOREVER)
        return 0;
    unsigned every_day = (1U << 7) - 1;
    return period == PERIOD_DAY
                   && ((unsigned)settings_number(settings, KEY_DAYS, every_day) & every_day)
                          == every_day
               ? DAY
               : WEEK;
}

static void put_access(json_object *object, const struct reservation *reservation)
{
    json_object *lists = put_object(object, "access", json_object_new_array());
    POINTERS_FOREACH (reservation->definition->settings, const struct setting, setting) {
        if (setting->key < KEY_USER_LIST || setting->key > KEY_TASK_ACCESS)
            continue;
        json_object *list = append_object(lists),
                    *names = put_object(list, "names", json_object_new_array());
        put_text(list, "keyword", setting->keyword);
        put_text(list, "type",
                 setting->key - KEY_USER_LIST < SCOPE_SYSTEM
                     ? scope_noun(setting->key - KEY_USER_LIST)
                     : nullptr);
        for (guint i = 0; i < setting->items->len; i++) {
            const struct item *item = &g_array_index(setting->items, struct item, i);
            g_autofree char *name = g_strconcat(item->excludes ? "-" : "", item->name, nullptr);
            json_object_array_add(names, json_text(name));
        }
    }
    put_flag(object, "by_name", reservation->flags & RESERVATION_BY_NAME);
}

static void put_reservation(json_object *object, const struct reservation *reservation,
                            seconds_t cycle)
{
    g_autofree const char **names = g_new(const char *, reservation->shares->len);
    json_object *procs = put_object(object, "procs", json_object_new_array());
    for (guint i = 0; i < reservation->shares->len; i++) {
        const struct share *share = &g_array_index(reservation->shares, struct share, i);
        names[i] = share->node;
        if (share->procs)
            json_object_array_add(procs, json_object_new_int(share->procs));
    }
    put_text(object, "id", reservation->id);
    put_integer(object, "start", reservation->start);
    put_integer(object, "end", reservation->end < NEVER ? reservation->end : 0);
    put_integer(object, "cycle", cycle);
    put_own_text(object, "hosts", hostrange_join(names, (int)reservation->shares->len));
    put_access(object, reservation);
}

void handback_describe(json_object *document, const struct engine *engine,
                       const struct memory *memory, seconds_t now)
{
    put_integer(document, "now", now);
    put_jobs(document, memory, now);
    put_flag(document, "sets_priorities", !engine_uses_host_priorities(engine));
    json_object *list = put_object(document, "reservations", json_object_new_array());
    g_autoptr(GPtrArray) reservations = engine_reservations_ahead(engine);
    POINTERS_FOREACH (reservations, const struct reservation, reservation) {
        seconds_t cycle = cycle_of(reservation);
        /* A period that has begun is given once, and the next cycle's periods repeat. */
        if (reservation->shares->len && reservation->end > now
            && (!cycle || reservation->start <= now + cycle))
            put_reservation(append_object(list), reservation, reservation->start > now ? cycle : 0);
    }
}
