/* SPDX-License-Identifier: GPL-2.0-or-later */

#include "sched/predictor.h"

#include <math.h>
#include <string.h>

/* The weights of the evidence. docs/predictive.md says how they were chosen. */
constexpr double SAME_LIMIT = 6.0;
constexpr double STILL_RUNNING = 0.5;
constexpr double THE_LIMIT = 2.0;
constexpr double EARLY_FAILURE = 0.1;

enum { RUNNING_HEEDED = 6 };

struct present_run {
    uint64_t key;
    seconds_t start;
    struct demand demand;
};

static void free_habits(void *data)
{
    struct habits *habits = data;
    g_free(habits->user);
    g_clear_pointer(&habits->running, g_array_unref);
    g_free(habits);
}

static guint hash_kind(const void *data)
{
    const struct job_kind *kind = data;
    return (g_direct_hash(kind->habits) * 31 + (guint)kind->demand.procs) * 40503
           + (guint)kind->demand.limit;
}

static bool demands_equal(struct demand a, struct demand b)
{
    return a.procs == b.procs && a.limit == b.limit;
}

static gboolean kinds_equal(const void *first, const void *second)
{
    const struct job_kind *a = first, *b = second;
    return a->habits == b->habits && demands_equal(a->demand, b->demand);
}

struct predictor *predictor_create(void)
{
    struct predictor *predictor = g_new0(struct predictor, 1);
    predictor->users = g_hash_table_new_full(g_str_hash, g_str_equal, nullptr, free_habits);
    predictor->kinds = g_hash_table_new_full(hash_kind, kinds_equal, g_free, nullptr);
    return predictor;
}

struct predictor *predictor_copy(const struct predictor *predictor)
{
    struct predictor *copy = predictor_create();
    copy->period = predictor->period;
    memcpy(copy->longest_waits, predictor->longest_waits, sizeof copy->longest_waits);
    GHashTableIter iterator;
    g_hash_table_iter_init(&iterator, predictor->users);
    for (const struct habits *habits;
         g_hash_table_iter_next(&iterator, nullptr, (void **)&habits);) {
        if (!habits->n_runs)
            continue;
        struct habits *same = predictor_habits(copy, habits->user);
        same->last_event = habits->last_event;
        same->n_runs = habits->n_runs;
        memcpy(same->runs, habits->runs, sizeof same->runs);
    }
    return copy;
}

void predictor_destroy(struct predictor *predictor)
{
    if (!predictor)
        return;
    g_hash_table_unref(predictor->kinds);
    g_hash_table_unref(predictor->users);
    g_free(predictor);
}

struct habits *predictor_habits(struct predictor *predictor, const char *user)
{
    struct habits *habits = g_hash_table_lookup(predictor->users, user);
    if (!habits) {
        habits = g_memdup2(&(struct habits){g_strdup(user), .version = 1}, sizeof *habits);
        g_hash_table_insert(predictor->users, habits->user, habits);
    }
    return habits;
}

static struct demand demand_of(const struct submission *submission)
{
    const struct request *request = submission->requests;
    return (struct demand){(int32_t)CLAMP(request->procs, 1, AMOUNT_MAX),
                           (int32_t)CLAMP(request->time_limit, 0, YEAR)};
}

static struct job_kind *kind_of(struct predictor *predictor, const struct submission *submission)
{
    struct job_kind wanted = {predictor_habits(predictor, submission->user), demand_of(submission)},
                    *kind = g_hash_table_lookup(predictor->kinds, &wanted);
    if (!kind) {
        g_hash_table_add(predictor->kinds, kind = g_memdup2(&wanted, sizeof wanted));
        kind->habits->n_kinds++;
    }
    return kind;
}

static void note_event(struct habits *habits, seconds_t time)
{
    habits->last_event = MAX(habits->last_event, time);
    habits->version++;
}

/* The first place in the user's running jobs that is not before this one. */
static guint place_among(const GArray *running, seconds_t start, uint64_t key)
{
    guint place = 0;
    for (guint end = running->len; place < end;) {
        guint middle = (place + end) / 2;
        const struct present_run *run = &g_array_index(running, struct present_run, middle);
        if (run->start != start ? run->start < start : run->key < key)
            place = middle + 1;
        else
            end = middle;
    }
    return place;
}

void predictor_let_go(struct predictor *predictor, struct followed_job *subject, uint64_t key)
{
    struct job_kind *kind = subject->kind;
    if (!kind)
        return;
    struct habits *habits = kind->habits;
    if (subject->start) {
        g_array_remove_index(habits->running, place_among(habits->running, subject->start, key));
        habits->version++;
    }
    --*(subject->start ? &kind->running : &kind->waiting);
    if (!kind->running && !kind->waiting) {
        habits->n_kinds--;
        g_hash_table_remove(predictor->kinds, kind);
    }
    *subject = (struct followed_job){};
}

void predictor_follow(struct predictor *predictor, struct followed_job *subject,
                      const struct job *job)
{
    seconds_t start = job->state == JOB_IS_WAITING ? 0 : MAX(job->allocation->start, 1);
    /* A host may describe a running job by what it was given, which is not what it asked for. */
    struct job_kind *kind =
        start && subject->kind ? subject->kind : kind_of(predictor, job->submission);
    if (kind == subject->kind && start == subject->start)
        return;
    ++*(start ? &kind->running : &kind->waiting);
    predictor_let_go(predictor, subject, job->key);
    *subject = (struct followed_job){kind, start};
    if (!start)
        return;
    struct habits *habits = kind->habits;
    if (!habits->running)
        habits->running = g_array_new(false, false, sizeof(struct present_run));
    g_array_insert_vals(habits->running, place_among(habits->running, start, job->key),
                        &(struct present_run){job->key, start, kind->demand}, 1);
    note_event(habits, start);
}

void predictor_note_run(struct predictor *predictor, const struct followed_job *subject,
                        const struct job *job, seconds_t end)
{
    struct habits *habits = predictor_habits(predictor, job->submission->user);
    habits->n_runs = MIN(habits->n_runs + 1, RUNS_KEPT);
    memmove(habits->runs + 1, habits->runs, (habits->n_runs - 1) * sizeof *habits->runs);
    habits->runs[0] =
        (struct past_run){subject->kind ? subject->kind->demand : demand_of(job->submission),
                          (int32_t)CLAMP(end - job->allocation->start, 1, YEAR)};
    note_event(habits, end);
}

static gboolean has_left(void *, void *data, void *now)
{
    const struct habits *habits = data;
    return !habits->n_kinds && habits->last_event + YEAR < *(seconds_t *)now;
}

void predictor_note_wait(struct predictor *predictor, seconds_t wait, seconds_t now)
{
    seconds_t *longest = predictor->longest_waits;
    int64_t passed = MIN(now / WAIT_PERIOD - predictor->period, WAIT_PERIODS_KEPT);
    if (passed > 0) {
        memmove(longest + passed, longest, (WAIT_PERIODS_KEPT - passed) * sizeof *longest);
        memset(longest, 0, passed * sizeof *longest);
        predictor->period = now / WAIT_PERIOD;
        g_hash_table_foreach_remove(predictor->users, has_left, &now);
    }
    longest[0] = MAX(longest[0], wait);
}

seconds_t predictor_longest_wait(const struct predictor *predictor, seconds_t now)
{
    seconds_t longest = 0;
    for (int i = 0; i + MAX(now / WAIT_PERIOD - predictor->period, 0) < WAIT_PERIODS_KEPT; i++)
        longest = MAX(longest, predictor->longest_waits[i]);
    return longest;
}

struct tally {
    struct demand demand;
    double weight, lengths, inverses, logarithms;
};

static void count(struct tally *tally, double weight, double length)
{
    length = tally->demand.limit ? MIN(length, tally->demand.limit) : length;
    tally->weight += weight;
    tally->lengths += weight * length;
    tally->inverses += weight / MAX(length, SLOWDOWN_FLOOR);
    tally->logarithms += weight * log(MAX(length, SLOWDOWN_FLOOR));
}

/* Of the job that is `rank` from the latest, which is 1. */
static double relevance(struct demand wanted, struct demand seen, int rank)
{
    return (seen.limit == wanted.limit ? SAME_LIMIT : 1) / rank;
}

/* Beyond a week, a limit says little. */
static double stated_length(struct demand demand)
{
    return demand.limit ? MIN(demand.limit, WEEK) : DAY;
}

static struct run_estimate estimate(const struct habits *habits, struct demand demand,
                                    seconds_t as_of)
{
    struct tally tally = {demand};
    count(&tally, THE_LIMIT, stated_length(demand));
    count(&tally, EARLY_FAILURE, SLOWDOWN_FLOOR);
    for (int i = 0; i < habits->n_runs; i++)
        count(&tally, relevance(demand, habits->runs[i].demand, i + 1), habits->runs[i].length);
    int n_running = habits->running ? (int)MIN(habits->running->len, RUNNING_HEEDED) : 0;
    for (int rank = 1; rank <= n_running; rank++) {
        const struct present_run *run =
            &g_array_index(habits->running, struct present_run, habits->running->len - rank);
        double so_far = (double)MAX(as_of - run->start, 0);
        /* A job that has only just started says nothing yet. */
        count(&tally,
              STILL_RUNNING * relevance(demand, run->demand, rank) * so_far / (so_far + MINUTE),
              (so_far + MAX(stated_length(run->demand), so_far)) / 2);
    }
    return (struct run_estimate){
        (float)(tally.lengths / tally.weight), (float)(tally.inverses / tally.weight),
        (float)exp(tally.logarithms / tally.weight), habits->n_runs + n_running};
}

const struct run_estimate *kind_estimate(struct job_kind *kind, seconds_t now)
{
    const struct habits *habits = kind->habits;
    /* So that the estimate does not depend on how often it is asked for. */
    seconds_t as_of = habits->running && habits->running->len
                          ? MAX(habits->last_event, now - now % PREDICTION_TICK)
                          : 0;
    if (kind->version != habits->version || kind->as_of != as_of)
        kind->estimate = estimate(habits, kind->demand, as_of);
    kind->version = habits->version;
    kind->as_of = as_of;
    return &kind->estimate;
}

struct run_estimate predictor_estimate(const struct predictor *predictor,
                                       const struct submission *submission, seconds_t now)
{
    const struct habits *habits = g_hash_table_lookup(predictor->users, submission->user);
    return estimate(habits ? habits : &(struct habits){}, demand_of(submission), now);
}
