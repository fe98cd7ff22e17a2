/* SPDX-License-Identifier: GPL-2.0-or-later */

#include "service/usage_json.h"

/* Every credential has room for so many windows. */
enum { MAX_DEPTH = 10000 };

json_object *ledger_to_json(const struct ledger *ledger)
{
    json_object *object = json_object_new_object();
    put_integer(object, "interval", ledger->interval);
    put_integer(object, "depth", ledger->depth);
    put_number(object, "decay", ledger->decay);
    put_integer(object, "window_start", ledger->window_start);
    json_object *accounts = put_object(object, "credentials", json_object_new_array());
    POINTERS_FOREACH (ledger->accounts, const struct usage_account, account) {
        int used = ledger->depth;
        while (used > 0 && account->windows[used - 1] == 0)
            used--;
        if (!used)
            continue;
        json_object *entry = append_object(accounts);
        put_text(entry, "type", scope_noun(account->scope));
        put_text(entry, "name", account->name);
        json_object *windows = put_object(entry, "windows", json_object_new_array());
        for (int window = 0; window < used; window++)
            json_object_array_add(windows, json_number(account->windows[window]));
    }
    return object;
}

struct ledger *ledger_from_json(json_object *object, GError **error)
{
    int64_t interval = get_integer(object, "interval"), depth = get_integer(object, "depth"),
            start = get_integer(object, "window_start");
    if (interval < 1 || interval > NEVER || depth < 1 || depth > MAX_DEPTH || start < 0
        || start > NEVER) {
        fail(error, "the fairshare usage has no valid windows");
        return nullptr;
    }
    struct ledger *ledger =
        ledger_create(interval, (int)depth, CLAMP(get_number(object, "decay"), 0, 1), start);
    JSON_FOREACH (get_object(object, "credentials"), entry) {
        const char *type = get_text(entry, "type"), *name = get_text(entry, "name");
        if (!type || !name)
            continue;
        struct usage_account *account = scope_from_noun(type) == SCOPE_GLOBAL
                                            ? ledger->total
                                            : ledger_account(ledger, scope_from_noun(type), name);
        JSON_FOREACH (get_object(entry, "windows"), usage)
            ledger_set(ledger, account, (int)MIN(usage_index, MAX_DEPTH),
                       CLAMP(number_of(usage), 0, 1e30));
    }
    return ledger;
}

json_object *history_to_json(const struct history *history, const char *only_user)
{
    json_object *object = json_object_new_object();
    put_integer(object, "since", history->since);
    put_number(object, "up_work", history->up_work);
    put_number(object, "dedicated_work", history->dedicated_work);
    put_number(object, "evictions", history->evictions);
    json_object *list = put_object(object, "completed", json_object_new_array());
    for (enum scope scope = 0; scope < N_CREDENTIALS; scope++) {
        GHashTableIter iterator;
        g_hash_table_iter_init(&iterator, history->totals[scope]);
        for (void *name, *totals; g_hash_table_iter_next(&iterator, &name, &totals);) {
            if (only_user && !(scope == SCOPE_USER && g_str_equal(name, only_user)))
                continue;
            json_object *entry = append_object(list);
            put_text(entry, "type", scope_noun(scope));
            put_text(entry, "name", name);
            for (enum total total = 0; total < N_TOTALS; total++)
                put_number(entry, total_names[total], ((double *)totals)[total]);
        }
    }
    return object;
}

struct history *history_from_json(json_object *object)
{
    struct history *history = history_create();
    history->since = get_within(object, "since", 0, NEVER);
    history->up_work = get_number(object, "up_work");
    history->dedicated_work = get_number(object, "dedicated_work");
    history->evictions = get_number(object, "evictions");
    JSON_FOREACH (get_object(object, "completed"), entry) {
        if (!get_text(entry, "type") || !get_text(entry, "name"))
            continue;
        double *totals =
            history_totals(history, MIN(scope_from_noun(get_text(entry, "type")), SCOPE_SYSTEM),
                           get_text(entry, "name"));
        for (enum total total = 0; total < N_TOTALS; total++)
            totals[total] = get_number(entry, total_names[total]);
    }
    return history;
}

json_object *predictor_to_json(const struct predictor *predictor)
{
    json_object *object = json_object_new_object();
    put_integer(object, "period", predictor->period);
    json_object *list = put_object(object, "longest_waits", json_object_new_array());
    for (int i = 0; i < WAIT_PERIODS_KEPT; i++)
        json_object_array_add(list, json_object_new_int64(predictor->longest_waits[i]));
    list = put_object(object, "users", json_object_new_array());
    GHashTableIter iterator;
    g_hash_table_iter_init(&iterator, predictor->users);
    for (const struct habits *habits;
         g_hash_table_iter_next(&iterator, nullptr, (void **)&habits);) {
        json_object *user = append_object(list);
        put_text(user, "name", habits->user);
        put_integer(user, "last_event", habits->last_event);
        /* Processors, limit and length, for each in turn. */
        json_object *runs = put_object(user, "runs", json_object_new_array());
        for (const struct past_run *run = habits->runs; run < habits->runs + habits->n_runs;
             run++) {
            json_object_array_add(runs, json_object_new_int(run->demand.procs));
            json_object_array_add(runs, json_object_new_int(run->demand.limit));
            json_object_array_add(runs, json_object_new_int(run->length));
        }
    }
    return object;
}

static int32_t element_within(const json_object *array, size_t index, int32_t least, int32_t most)
{
    int64_t value = json_object_get_int64(json_object_array_get_idx(array, index));
    return (int32_t)CLAMP(value, least, most);
}

struct predictor *predictor_from_json(json_object *object)
{
    struct predictor *predictor = predictor_create();
    predictor->period = get_within(object, "period", 0, NEVER / WAIT_PERIOD);
    json_object *waits = get_object(object, "longest_waits");
    for (size_t i = 0; i < MIN(array_length(waits), WAIT_PERIODS_KEPT); i++)
        predictor->longest_waits[i] = element_within(waits, i, 0, INT32_MAX);
    JSON_FOREACH (get_object(object, "users"), user) {
        if (!get_text(user, "name"))
            continue;
        struct habits *habits = predictor_habits(predictor, get_text(user, "name"));
        json_object *runs = get_object(user, "runs");
        habits->last_event = get_within(user, "last_event", 0, NEVER);
        habits->n_runs = (int)MIN(array_length(runs) / 3, RUNS_KEPT);
        for (size_t i = 0; i < (size_t)habits->n_runs; i++)
            habits->runs[i] = (struct past_run){{element_within(runs, 3 * i, 1, AMOUNT_MAX),
                                                 element_within(runs, 3 * i + 1, 0, YEAR)},
                                                element_within(runs, 3 * i + 2, 1, YEAR)};
    }
    return predictor;
}
