/* SPDX-License-Identifier: GPL-2.0-or-later */

#include "service/state.h"

#include <string.h>

#include "cfgparse/load.h"
#include "cfgparse/print.h"

static bool is_whole(json_object *document, GError **error)
{
    g_autoptr(memory_t) memory = state_from_json(document, error);
    return memory != nullptr;
}

const struct stored_file state_file = {"state.json", "lanai-state", 1, is_whole, true};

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
                  {"resumed", job->was_resumed},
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

json_object *state_to_json(const struct memory *memory)
{
    json_object *document = document_create(state_file.format, state_file.version);
    put_integer(document, "charged_until", memory->charged_until);
    if (memory->hands_back_until)
        put_integer(document, "hands_back_until", memory->hands_back_until);
    if (memory->paused_by)
        put_text(document, "paused_by", memory->paused_by);
    if (memory->history)
        put_object(document, "statistics", history_to_json(memory->history, nullptr));
    if (memory->predictor && g_hash_table_size(memory->predictor->users))
        put_object(document, "learned", predictor_to_json(memory->predictor));
    put_object(document, "fairshare", memory->ledger ? ledger_to_json(memory->ledger) : nullptr);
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
    g_autofree char *line = g_strconcat("RSVPROFILE[it] ", attributes, nullptr);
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
    return (int)get_within(object, key, 0, AMOUNT_MAX);
}

static seconds_t time_of(const json_object *object, const char *key)
{
    return get_within(object, key, 0, NEVER);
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
        return nullptr;
    }
    g_autoptr(reservation_t) reservation =
        reservation_create(id, name, attributes ? ORIGIN_ADMIN : ORIGIN_STANDING);
    reservation->start = time_of(object, "start");
    reservation->end = time_of(object, "end");
    reservation->fingerprint = (guint)get_integer(object, "fingerprint");
    reservation_read_shares(object, reservation);
    return !attributes || reservation_define_from_text(reservation, attributes, error)
               ? g_steal_pointer(&reservation)
               : nullptr;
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
        return (struct doom_memory){};
    return (struct doom_memory){read_eviction(object),
                                json_object_get_uint64(get_object(object, "for_key")),
                                time_of(object, "run"), time_of(object, "ordered_at")};
}

static struct hold_memory read_hold(json_object *object)
{
    json_object *shares = get_object(object, "shares");
    if (!array_length(shares))
        return (struct hold_memory){};
    size_t n_resources = array_length(get_object(json_object_array_get_idx(shares, 0), "amounts"));
    JSON_FOREACH (shares, share)
        if (array_length(get_object(share, "amounts")) != n_resources)
            return (struct hold_memory){};
    struct booking *booking = booking_create((int)array_length(shares), (int)n_resources);
    char **nodes = g_new0(char *, booking->n_nodes + 1);
    booking->request = small_count(object, "request");
    booking->end = time_of(object, "end");
    booking->whole_nodes = get_flag(object, "whole_nodes");
    JSON_FOREACH (shares, share) {
        nodes[share_index] = copy_text(share, "node");
        JSON_FOREACH (get_object(share, "amounts"), amount)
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
    if (!json_object_is_type(get_object(document, "jobs"), json_type_array)
        || !json_object_is_type(get_object(document, "reservations"), json_type_array)) {
        fail(error, "it has no list of jobs, or of reservations");
        return nullptr;
    }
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
        return nullptr;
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
                                 get_flag(entry, "resumed"),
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
            return nullptr;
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
