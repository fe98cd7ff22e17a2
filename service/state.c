/* SPDX-License-Identifier: GPL-2.0-or-later */

#include "service/state.h"

#include <string.h>

#include "cfgparse/load.h"
#include "cfgparse/print.h"

enum { MAX_DEPTH = 100000 };

const struct stored_file state_file = {"state.json", "lanai-state", 1};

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
        return NULL;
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
                       CLAMP(json_object_get_double(usage), 0, 1e30));
    }
    return ledger;
}

void reservation_put_shares(json_object *object, const struct reservation *reservation)
{
    json_object *shares = put_object(object, "shares", json_object_new_array());
    for (guint i = 0; i < reservation->shares->len; i++) {
        const struct share *share = &g_array_index(reservation->shares, struct share, i);
        json_object *entry = append_object(shares);
        put_text(entry, "node", share->node);
        put_integer(entry, "procs", share->procs);
        put_integer(entry, "memory", share->memory);
    }
}

static void put_reservation(json_object *object, const struct reservation *reservation)
{
    put_text(object, "id", reservation->id);
    put_text(object, "name", reservation->name);
    put_integer(object, "start", reservation->start);
    put_integer(object, "end", reservation->end);
    if (reservation->origin == ORIGIN_ADMIN)
        put_own_text(object, "attributes", record_print_attributes(reservation->definition));
    else
        put_integer(object, "fingerprint", reservation->fingerprint);
    reservation_put_shares(object, reservation);
}

static void put_eviction(json_object *object, const struct eviction *eviction)
{
    put_integer(object, "time", eviction->time);
    put_text(object, "outcome", eviction_mode_word(eviction->mode));
    put_object(object, "key", json_object_new_uint64(eviction->victim_key));
    put_text(object, "job", eviction->victim);
    put_text(object, "for", eviction->claimant);
    put_integer(object, "uid", eviction->victim_uid);
    put_integer(object, "for_uid", eviction->claimant_uid);
    put_text(object, "rule", eviction->rule);
    put_text(object, "line", eviction->line);
}

static void put_doom(json_object *object, const struct doom_memory *doom)
{
    put_eviction(object, doom->eviction);
    put_object(object, "for_key", json_object_new_uint64(doom->claimant));
    put_integer(object, "run", doom->run);
    put_integer(object, "ordered_at", doom->ordered_at);
}

static void put_hold(json_object *object, const struct hold_memory *hold)
{
    const struct booking *booking = hold->booking;
    put_integer(object, "request", booking->request);
    put_integer(object, "end", booking->end);
    put_flag(object, "whole_nodes", booking->whole_nodes);
    put_integer(object, "lapses", hold->ends);
    put_integer(object, "protection", hold->protection);
    put_integer(object, "victims", hold->victims);
    put_flag(object, "counted", hold->is_counted);
    json_object *shares = put_object(object, "shares", json_object_new_array());
    for (int i = 0; i < booking->n_nodes; i++) {
        json_object *share = append_object(shares);
        put_text(share, "node", hold->nodes[i]);
        json_object *amounts = put_object(share, "amounts", json_object_new_array());
        for (int resource = 0; resource < booking->n_resources; resource++)
            json_object_array_add(amounts,
                                  json_object_new_int(booking_amounts(booking, i)[resource]));
    }
}

static void put_job(json_object *object, const struct job_memory *job)
{
    put_object(object, "key", json_object_new_uint64(job->key));
    put_integer(object, "queued_since", job->queued_since);
    const struct {
        const char *key;
        int64_t value;
    } counts[] = {{"wait_until", job->wait_until},
                  {"bypassed", job->bypassed},
                  {"failures", job->failures},
                  {"deferrals", job->deferrals},
                  {"holds", job->holds},
                  {"keeps_reservation", job->keeps_reservation},
                  {"eviction_rounds", job->rounds},
                  {"wasted_holds", job->wasted_holds},
                  {"protected_until", job->protected_until},
                  {"backfilled", job->backfilled},
                  {"could_requeue", job->could_requeue},
                  {"suspended", job->was_suspended},
                  {"starts", job->starts},
                  {"system_priority", job->system_priority},
                  {"priority_offset", job->priority_offset}};
    for (size_t i = 0; i < G_N_ELEMENTS(counts); i++)
        if (counts[i].value)
            put_integer(object, counts[i].key, counts[i].value);
    if (job->wait_until)
        put_text(object, "failure", job->failure);
    if (job->doom.eviction)
        put_doom(put_object(object, "being_evicted", json_object_new_object()), &job->doom);
    if (job->hold.booking)
        put_hold(put_object(object, "held_for_it", json_object_new_object()), &job->hold);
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

static struct history *history_from_json(json_object *object)
{
    struct history *history = history_create();
    history->since = CLAMP(get_integer(object, "since"), 0, NEVER);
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

void policy_put_texts(json_object *object, const struct policy *policy)
{
    put_text(object, "path", policy->path);
    json_object *files = put_object(object, "files", json_object_new_array());
    GHashTableIter iterator;
    g_hash_table_iter_init(&iterator, policy->texts);
    for (void *name, *text; g_hash_table_iter_next(&iterator, &name, &text);) {
        json_object *file = append_object(files);
        put_text(file, "path", name);
        put_text(file, "text", text);
    }
}

struct policy *policy_from_texts(json_object *object, GError **error)
{
    g_autoptr(GHashTable) texts = policy_texts_create();
    g_autoptr(GPtrArray) findings = findings_create();
    JSON_FOREACH (get_object(object, "files"), file)
        if (get_text(file, "path") && get_text(file, "text"))
            g_hash_table_insert(texts, g_strdup(get_text(file, "path")),
                                g_strdup(get_text(file, "text")));
    struct policy *policy = policy_load_texts(get_text(object, "path"), texts, findings);
    g_autofree char *problem =
        policy ? NULL : finding_text(findings_first(findings, SEVERITY_ERROR));
    if (problem)
        fail(error, "the saved policy does not load: %s", problem);
    return policy;
}

static json_object *predictor_to_json(const struct predictor *predictor)
{
    json_object *object = json_object_new_object();
    put_integer(object, "period", predictor->period);
    json_object *list = put_object(object, "longest_waits", json_object_new_array());
    for (int i = 0; i < WAIT_PERIODS_KEPT; i++)
        json_object_array_add(list, json_object_new_int64(predictor->longest_waits[i]));
    list = put_object(object, "users", json_object_new_array());
    GHashTableIter iterator;
    g_hash_table_iter_init(&iterator, predictor->users);
    for (const struct habits *habits; g_hash_table_iter_next(&iterator, NULL, (void **)&habits);) {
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

static struct predictor *predictor_from_json(json_object *object)
{
    struct predictor *predictor = predictor_create();
    predictor->period = CLAMP(get_integer(object, "period"), 0, NEVER / WAIT_PERIOD);
    json_object *waits = get_object(object, "longest_waits");
    for (size_t i = 0; i < MIN(array_length(waits), WAIT_PERIODS_KEPT); i++)
        predictor->longest_waits[i] = element_within(waits, i, 0, INT32_MAX);
    JSON_FOREACH (get_object(object, "users"), user) {
        if (!get_text(user, "name"))
            continue;
        struct habits *habits = predictor_habits(predictor, get_text(user, "name"));
        json_object *runs = get_object(user, "runs");
        habits->last_event = CLAMP(get_integer(user, "last_event"), 0, NEVER);
        habits->n_runs = (int)MIN(array_length(runs) / 3, RUNS_KEPT);
        for (size_t i = 0; i < (size_t)habits->n_runs; i++)
            habits->runs[i] = (struct past_run){{element_within(runs, 3 * i, 1, AMOUNT_MAX),
                                                 element_within(runs, 3 * i + 1, 0, YEAR)},
                                                element_within(runs, 3 * i + 2, 1, YEAR)};
    }
    return predictor;
}

json_object *state_to_json(const struct memory *memory)
{
    json_object *document = document_create(state_file.format, state_file.version);
    put_integer(document, "charged_until", memory->charged_until);
    if (memory->hands_back_until)
        put_integer(document, "hands_back_until", memory->hands_back_until);
    if (memory->paused_by)
        put_text(document, "paused_by", memory->paused_by);
    if (memory->history)
        put_object(document, "statistics", history_to_json(memory->history, NULL));
    if (memory->predictor && g_hash_table_size(memory->predictor->users))
        put_object(document, "learned", predictor_to_json(memory->predictor));
    put_object(document, "fairshare", memory->ledger ? ledger_to_json(memory->ledger) : NULL);
    json_object *list = put_object(document, "jobs", json_object_new_array());
    for (guint i = 0; i < memory->jobs->len; i++)
        put_job(append_object(list), &g_array_index(memory->jobs, struct job_memory, i));
    list = put_object(document, "reservations", json_object_new_array());
    POINTERS_FOREACH (memory->reservations, const struct reservation, reservation)
        put_reservation(append_object(list), reservation);
    list = put_object(document, "evictions", json_object_new_array());
    POINTERS_FOREACH (memory->evictions, const struct eviction, eviction)
        put_eviction(append_object(list), eviction);
    list = put_object(document, "spent_reservations", json_object_new_array());
    for (guint i = 0; i < memory->spent->len; i++) {
        json_object *entry = append_object(list);
        put_text(entry, "id", g_array_index(memory->spent, struct spent_reservation, i).id);
        put_integer(entry, "end", g_array_index(memory->spent, struct spent_reservation, i).end);
    }
    return document;
}

bool reservation_define_from_text(struct reservation *reservation, const char *attributes,
                                  GError **error)
{
    if (strpbrk(attributes, "\r\n"))
        return fail(error, "a reservation's attributes must be on one line");
    g_autofree char *line = g_strconcat("RSVPROFILE[it] ", attributes, NULL);
    g_autoptr(GPtrArray) findings = findings_create();
    g_autoptr(policy_t) policy = policy_parse("lanai.cfg", line, findings);
    const struct finding *finding = findings_first(findings, SEVERITY_WARNING);
    if (finding)
        return fail(error, "%s", finding->text);
    reservation_define(reservation, policy, policy->records[SCOPE_PROFILE]->pdata[0]);
    return true;
}

static int small_count(const json_object *object, const char *key)
{
    return (int)CLAMP(get_integer(object, key), 0, AMOUNT_MAX);
}

static seconds_t time_of(const json_object *object, const char *key)
{
    return CLAMP(get_integer(object, key), 0, NEVER);
}

void reservation_read_shares(json_object *object, struct reservation *reservation)
{
    JSON_FOREACH (get_object(object, "shares"), share)
        if (get_text(share, "node"))
            reservation_add_share(reservation, get_text(share, "node"), small_count(share, "procs"),
                                  small_count(share, "memory"));
}

static struct reservation *read_reservation(json_object *object, GError **error)
{
    const char *id = get_text(object, "id"), *name = get_text(object, "name"),
               *attributes = get_text(object, "attributes");
    if (!id || !name) {
        fail(error, "a reservation has no name");
        return NULL;
    }
    g_autoptr(reservation_t) reservation =
        reservation_create(id, name, attributes ? ORIGIN_ADMIN : ORIGIN_STANDING);
    reservation->start = time_of(object, "start");
    reservation->end = time_of(object, "end");
    reservation->fingerprint = (guint)get_integer(object, "fingerprint");
    reservation_read_shares(object, reservation);
    return !attributes || reservation_define_from_text(reservation, attributes, error)
               ? g_steal_pointer(&reservation)
               : NULL;
}

static char *copy_text(const json_object *object, const char *key)
{
    return g_strdup(get_text(object, key) ? get_text(object, key) : "");
}

static struct eviction *read_eviction(json_object *object)
{
    struct eviction *eviction = eviction_create();
    *eviction = (struct eviction){time_of(object, "time"),
                                  eviction_mode_named(get_text(object, "outcome")),
                                  json_object_get_uint64(get_object(object, "key")),
                                  copy_text(object, "job"),
                                  copy_text(object, "for"),
                                  (uint32_t)get_integer(object, "uid"),
                                  (uint32_t)get_integer(object, "for_uid"),
                                  copy_text(object, "rule"),
                                  copy_text(object, "line")};
    return eviction;
}

static struct doom_memory read_doom(json_object *object)
{
    if (!eviction_mode_named(get_text(object, "outcome")))
        return (struct doom_memory){0};
    return (struct doom_memory){read_eviction(object),
                                json_object_get_uint64(get_object(object, "for_key")),
                                time_of(object, "run"), time_of(object, "ordered_at")};
}

static struct hold_memory read_hold(json_object *object)
{
    json_object *shares = get_object(object, "shares");
    if (!array_length(shares))
        return (struct hold_memory){0};
    struct booking *booking = booking_create(
        (int)array_length(shares),
        (int)array_length(get_object(json_object_array_get_idx(shares, 0), "amounts")));
    char **nodes = g_new0(char *, booking->n_nodes + 1);
    booking->request = small_count(object, "request");
    booking->end = time_of(object, "end");
    booking->whole_nodes = get_flag(object, "whole_nodes");
    JSON_FOREACH (shares, share) {
        nodes[share_index] = copy_text(share, "node");
        JSON_FOREACH (get_object(share, "amounts"), amount)
            if (amount_index < (size_t)booking->n_resources)
                booking_amounts(booking, (int)share_index)[amount_index] =
                    CLAMP(json_object_get_int(amount), 0, AMOUNT_MAX);
    }
    return (struct hold_memory){booking,
                                nodes,
                                time_of(object, "lapses"),
                                time_of(object, "protection"),
                                small_count(object, "victims"),
                                get_flag(object, "counted")};
}

struct memory *state_from_json(json_object *document, GError **error)
{
    g_autoptr(memory_t) memory = memory_create();
    memory->charged_until = time_of(document, "charged_until");
    memory->hands_back_until = time_of(document, "hands_back_until");
    memory->paused_by = g_strdup(get_text(document, "paused_by"));
    if (get_object(document, "statistics"))
        memory->history = history_from_json(get_object(document, "statistics"));
    if (get_object(document, "learned"))
        memory->predictor = predictor_from_json(get_object(document, "learned"));
    if (get_object(document, "fairshare")
        && !(memory->ledger = ledger_from_json(get_object(document, "fairshare"), error)))
        return NULL;
    JSON_FOREACH (get_object(document, "jobs"), entry) {
        struct job_memory job = {json_object_get_uint64(get_object(entry, "key")),
                                 time_of(entry, "queued_since"),
                                 time_of(entry, "wait_until"),
                                 small_count(entry, "bypassed"),
                                 small_count(entry, "failures"),
                                 small_count(entry, "deferrals"),
                                 small_count(entry, "holds") & (2 * HOLD_DEFER - 1),
                                 get_flag(entry, "keeps_reservation"),
                                 g_strdup(get_text(entry, "failure")),
                                 small_count(entry, "eviction_rounds"),
                                 small_count(entry, "wasted_holds"),
                                 time_of(entry, "protected_until"),
                                 get_flag(entry, "backfilled"),
                                 get_flag(entry, "could_requeue"),
                                 get_flag(entry, "suspended"),
                                 small_count(entry, "starts"),
                                 small_count(entry, "system_priority"),
                                 json_object_get_int(get_object(entry, "priority_offset")),
                                 read_doom(get_object(entry, "being_evicted")),
                                 read_hold(get_object(entry, "held_for_it"))};
        g_array_append_val(memory->jobs, job);
    }
    JSON_FOREACH (get_object(document, "reservations"), entry) {
        struct reservation *reservation = read_reservation(entry, error);
        if (!reservation)
            return NULL;
        g_ptr_array_add(memory->reservations, reservation);
    }
    JSON_FOREACH (get_object(document, "evictions"), entry)
        g_ptr_array_add(memory->evictions, read_eviction(entry));
    JSON_FOREACH (get_object(document, "spent_reservations"), entry)
        if (get_text(entry, "id"))
            g_array_append_vals(
                memory->spent,
                &(struct spent_reservation){g_strdup(get_text(entry, "id")), time_of(entry, "end")},
                1);
    return g_steal_pointer(&memory);
}
