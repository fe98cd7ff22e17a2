/* SPDX-License-Identifier: GPL-2.0-or-later */

/* Trying a job out against a snapshot's plan. */
#include <string.h>

#include "engine/inquiry_private.h"
#include "sched/admission.h"
#include "sched/pass.h"
#include "sched/predictive.h"

struct inquiry *inquiry_create(struct snapshot *snapshot, GMutex *engine_lock)
{
    return g_memdup2(&(struct inquiry){snapshot_ref(snapshot), engine_lock},
                     sizeof(struct inquiry));
}

void inquiry_destroy(struct inquiry *inquiry)
{
    if (!inquiry)
        return;
    g_free(inquiry->sketches);
    g_free(inquiry->likely_starts);
    board_destroy(inquiry->board);
    g_clear_pointer(&inquiry->usage, usage_destroy);
    nodeset_unref(inquiry->open);
    snapshot_unref(inquiry->snapshot);
    g_free(inquiry);
}

const struct snapshot *inquiry_snapshot(const struct inquiry *inquiry)
{
    return inquiry->snapshot;
}

/* An array's tasks all have the array's. */
static guint hash_id(const char *id)
{
    guint hash = 0;
    for (; *id && *id != '_' && *id != '[' && *id != '.'; id++)
        hash = hash * 33 + (unsigned char)*id;
    return hash;
}

static void make_sketches(struct inquiry *inquiry)
{
    if (inquiry->sketches)
        return;
    guint count = inquiry->snapshot->waiting->len;
    inquiry->sketches = g_new0(struct sketch, count + 1);
    for (guint i = 0; i < count; i++) {
        const struct job_status *status = waiting_at(inquiry, i);
        const struct booking *booking = status->booking;
        inquiry->sketches[i] = (struct sketch){hash_id(status->claim->job->id), status->reserved,
                                               .start = booking ? booking->start : NEVER,
                                               .end = booking ? booking->end : NEVER};
        inquiry->sketches[i].is_hastened =
            status_is_promised(status) && status->prediction->hastened;
    }
}

GPtrArray *inquiry_find(struct inquiry *inquiry, char *const *ids)
{
    GPtrArray *found = g_ptr_array_new();
    const GArray *running = inquiry->snapshot->running;
    make_sketches(inquiry);
    for (guint i = 0; i < running->len; i++) {
        struct job_status *status = &g_array_index(running, struct job_status, i);
        if (ids_name_job(ids, status->claim->job->id))
            g_ptr_array_add(found, status);
    }
    guint64 wanted = 0;
    for (char *const *id = ids; *id; id++)
        wanted |= (guint64)1 << hash_id(*id) % 61;
    guint only = ids[0] && !ids[1] ? hash_id(ids[0]) : 0;
    for (guint i = 0; i < inquiry->snapshot->waiting->len; i++) {
        guint hash = inquiry->sketches[i].id_hash;
        if ((only ? hash == only : wanted >> hash % 61 & 1)
            && ids_name_job(ids, waiting_at(inquiry, i)->claim->job->id))
            g_ptr_array_add(found, (void *)waiting_at(inquiry, i));
    }
    return found;
}

void inquiry_prepare(struct inquiry *inquiry)
{
    if (inquiry->board)
        return;
    const struct situation *situation = &inquiry->snapshot->situation;
    make_sketches(inquiry);
    inquiry->board = board_create(situation->site, situation->now);
    inquiry->usage = usage_create(situation->site);
    for (int i = 0; i < situation->n_running; i++)
        board_add_running(inquiry->board, &situation->running[i]);
    inquiry->open = nodeset_copy(inquiry->board->timeline->open);
    nodeset_intersect(inquiry->open, situation->up);
}

static void book(struct inquiry *inquiry, const struct job_status *status,
                 const struct nodeset *only)
{
    const struct booking *booking = status->booking;
    enum reason_code code = status->reason.code;
    bool has_them_now = code == REASON_EVICTING || code == REASON_ONLY_TRYING;
    seconds_t start = MAX(booking->start, inquiry->snapshot->now + !has_them_now);
    board_book(inquiry->board, &status->claim->options[booking->request], booking, start,
               start + booking->end - booking->start, only);
    seconds_t sooner = status->prediction ? status->prediction->hastened : 0;
    if (sooner && sooner < start)
        board_book(inquiry->board, &status->claim->options[booking->request], booking,
                   MAX(sooner, inquiry->snapshot->now + 1), start, only);
}

/* These do not wait for their turn, or have one that a change to a job could reverse. */
static bool reserves_early(const struct job_status *status)
{
    return status->keeps_reservation || option_is_predictive(status->option)
           || status->reason.code == REASON_EVICTING
           || status->option->identity->flags & FLAG_RESERVE_ALWAYS;
}

static void count_usage(struct inquiry *inquiry)
{
    const struct snapshot *snapshot = inquiry->snapshot;
    if (snapshot->site->has_limits || snapshot->formula.needs_usage)
        usage_count(inquiry->usage, &snapshot->situation);
}

void inquiry_stand(struct inquiry *inquiry, guint position, const struct job_status *own,
                   seconds_t longest)
{
    const struct snapshot *snapshot = inquiry->snapshot;
    inquiry_prepare(inquiry);
    inquiry->position = position;
    inquiry->own = own;
    board_begin(inquiry->board, &snapshot->situation, false);
    count_usage(inquiry);
    bool looks_behind =
        snapshot->site->reserves_early || snapshot->site->charter || snapshot->site->predicts;
    for (guint i = 0; i < (looks_behind ? snapshot->waiting->len : position); i++) {
        const struct job_status *status = waiting_at(inquiry, i);
        if (snapshot->site->has_idle_limits && i < position && status != own
            && (!reason_blocks(&status->reason) || status->reason.soft))
            usage_add(inquiry->usage, COLUMN_IDLE, status->option, nullptr);
        if (inquiry->sketches[i].is_reserved
            && (inquiry->sketches[i].start < snapshot->now + longest
                || inquiry->sketches[i].is_hastened)
            && status != own && (i < position || reserves_early(status)))
            book(inquiry, status, inquiry->open);
    }
}

void inquiry_leave(struct inquiry *inquiry)
{
    board_end(inquiry->board);
    g_clear_pointer(&inquiry->waited, nodeset_unref);
}

static const struct nodeset *nodes_waited_for(struct inquiry *inquiry)
{
    if (inquiry->waited)
        return inquiry->waited;
    inquiry->waited = nodeset_create(inquiry->open->size);
    g_autoptr(GHashTable) seen = g_hash_table_new(nullptr, nullptr);
    for (guint i = 0; i < inquiry->position; i++) {
        const struct job_status *status = waiting_at(inquiry, i);
        for (int k = 0; status != inquiry->own && !reason_blocks(&status->reason)
                        && k < status->claim->n_options;
             k++)
            if (g_hash_table_add(seen, (void *)status->claim->options[k].placement->nodes))
                nodeset_unite(inquiry->waited, status->claim->options[k].placement->nodes);
    }
    return inquiry->waited;
}

/* Where backfill is limited, only a start that overtakes nobody is certain. */
static bool surely_backfills(const struct option *option, const struct rules *rules)
{
    return !(option->identity->flags & FLAG_NO_BACKFILL) && rules->backfill != BACKFILL_NONE
           && !rules->backfill_depth && !rules->chunk_size;
}

/* A job on paper. */
struct candidate {
    struct claim *claim;
    struct contender contender;
    struct dossier dossier;
    struct prediction prediction;
    struct turn *turns;
};

static void lock_engine(const struct inquiry *inquiry, bool locks)
{
    if (inquiry->engine_lock)
        (locks ? g_mutex_lock : g_mutex_unlock)(inquiry->engine_lock);
}

static void candidate_init(struct candidate *candidate, struct inquiry *inquiry,
                           const struct submission *submission)
{
    const struct snapshot *snapshot = inquiry->snapshot;
    g_autoptr(lanai_job_t) job = job_create(UINT64_MAX, "new", submission);
    lock_engine(inquiry, true);
    struct claim *claim = claim_create(snapshot->site, job);
    *candidate =
        (struct candidate){claim,
                           {claim, inquiry->own ? inquiry->own->queued_since : snapshot->now,
                            .dossier = &candidate->dossier, .prediction = &candidate->prediction},
                           .turns = g_new0(struct turn, claim->n_options)};
    for (int i = 0; i < claim->n_options; i++) {
        struct turn *turn = &candidate->turns[i];
        turn_init(turn, &candidate->contender, &claim->options[i]);
        turn->priority =
            priority_of(&snapshot->formula, turn, inquiry->usage, snapshot->now, nullptr);
        if (option_is_predictive(turn->option)) {
            candidate->prediction.run =
                predictor_estimate(snapshot->predictor, submission, snapshot->now);
            turn->lead = predictive_lead(turn, 1, snapshot->wait_target, snapshot->now);
        }
    }
    lock_engine(inquiry, false);
}

static void candidate_judge(struct candidate *candidate, struct inquiry *inquiry)
{
    struct situation situation = inquiry->snapshot->situation;
    situation.turns = candidate->turns;
    situation.n_turns = candidate->claim->n_options;
    /* Fairshare caps read the engine's own ledger. */
    lock_engine(inquiry, true);
    admission_judge(&(struct admission){&situation, &inquiry->snapshot->formula, inquiry->board,
                                        inquiry->usage, 1, .is_rehearsal = true});
    lock_engine(inquiry, false);
}

static struct booking *candidate_place_now(const struct candidate *candidate,
                                           struct inquiry *inquiry)
{
    struct booking *booking = nullptr;
    for (int i = 0; !booking && i < candidate->claim->n_options; i++) {
        const struct option *option = candidate->turns[i].option;
        for (int d = 0; !booking && candidate->turns[i].standing == STANDING_ELIGIBLE
                        && d < option->placement->n_domains;
             d++) {
            const struct domain *domain = &option->placement->domains[d];
            ATTEMPT(attempt, inquiry->board, option, domain);
            attempt.query.excluded =
                surely_backfills(option, domain->rules) ? nullptr : nodes_waited_for(inquiry);
            booking = usage_place_now(inquiry->usage, &attempt, true);
        }
        if (booking)
            booking->request = i;
    }
    return booking;
}

struct booking *inquiry_try(struct inquiry *inquiry, const struct submission *submission)
{
    if (inquiry->snapshot->bar.code)
        return nullptr;
    struct candidate candidate;
    candidate_init(&candidate, inquiry, submission);
    candidate_judge(&candidate, inquiry);
    struct booking *booking = candidate_place_now(&candidate, inquiry);
    claim_unref(candidate.claim);
    g_free(candidate.turns);
    return booking;
}

/* The host's priority for a new job is not known, so there it is taken to come last of its tier. */
static guint position_for(const struct inquiry *inquiry, const struct turn *turn)
{
    guint position = inquiry->snapshot->waiting->len;
    for (; position > 0; position--) {
        const struct job_status *status = waiting_at(inquiry, position - 1);
        if (status->tier != turn->tier
                ? status->tier > turn->tier
                : inquiry->snapshot->formula.from_host
                      || status->priority + status->lead >= turn->priority + turn->lead)
            break;
    }
    return position;
}

static struct booking *forecast(struct inquiry *inquiry, const struct candidate *candidate,
                                guint position)
{
    const struct snapshot *snapshot = inquiry->snapshot;
    const struct option *option = candidate->claim->options;
    seconds_t earliest = snapshot->now + 1;
    int64_t booked = 0;
    inquiry_stand(inquiry, 0, nullptr, 0);
    guint end = snapshot->site->predicts ? snapshot->waiting->len : position;
    for (guint i = 0; i < end && booked <= MOST_NODES_BOOKED; i++) {
        const struct job_status *status = waiting_at(inquiry, i);
        if (!status->booking || (i >= position && !status_is_promised(status)))
            continue;
        book(inquiry, status, nullptr);
        booked += status->booking->n_nodes;
        if (option->placement->n_domains
            && (option->identity->flags & FLAG_NO_BACKFILL
                || option->placement->domains->rules->backfill == BACKFILL_NONE)
            && nodeset_has(option->placement->nodes, status->booking->nodes[0]))
            earliest = MAX(earliest, status->booking->start);
    }
    struct booking *booking =
        booked <= MOST_NODES_BOOKED ? place_earliest(inquiry->board, option, earliest) : nullptr;
    inquiry_leave(inquiry);
    return booking;
}

struct prospect inquiry_prospect(struct inquiry *inquiry, const struct submission *submission)
{
    struct candidate candidate;
    inquiry_prepare(inquiry);
    count_usage(inquiry);
    inquiry->own = nullptr;
    candidate_init(&candidate, inquiry, submission);
    candidate.dossier.bar = inquiry->snapshot->bar;
    guint position = position_for(inquiry, candidate.turns);
    inquiry_stand(inquiry, position, nullptr, candidate.claim->options->duration);
    candidate_judge(&candidate, inquiry);
    struct prospect prospect = {candidate.claim, candidate.dossier.reason,
                                .booking = candidate_place_now(&candidate, inquiry)};
    inquiry_leave(inquiry);
    if (reason_blocks(&prospect.reason))
        prospect.clears_at =
            limit_clears_at(inquiry, candidate.claim->options, &prospect.reason, nullptr);
    else if (!prospect.booking)
        prospect.booking = forecast(inquiry, &candidate, position);
    const struct run_estimate *run = &candidate.prediction.run;
    if (prospect.booking && prospect.booking->start > inquiry->snapshot->now && run->mean) {
        seconds_t likely = likely_start_at(inquiry, position, candidate.claim->options, run);
        prospect.likely_start = MIN(likely, prospect.booking->start);
    }
    g_free(candidate.turns);
    return prospect;
}

void prospect_clear(struct prospect *prospect)
{
    claim_unref(prospect->claim);
    booking_unref(prospect->booking);
}
