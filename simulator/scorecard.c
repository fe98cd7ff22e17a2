/* SPDX-License-Identifier: GPL-2.0-or-later */

#include "simulator/scorecard.h"

const seconds_t wait_marks[N_WAIT_MARKS] = {0,        MINUTE, 10 * MINUTE, HOUR,
                                            6 * HOUR, DAY,    3 * DAY,     WEEK};

/* A job, or a run after which it is to run again. */
struct entry {
    const char *user, *class_name;
    int64_t procs;
    seconds_t submit, end;
    struct score score;
};

struct scorecard *scorecard_create(void)
{
    struct scorecard *card = g_new0(struct scorecard, 1);
    card->widths = g_hash_table_new_full(nullptr, nullptr, nullptr, g_free);
    card->users = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
    card->classes = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
    card->first_submit = NEVER;
    return card;
}

void scorecard_destroy(struct scorecard *card)
{
    if (!card)
        return;
    g_hash_table_unref(card->widths);
    g_hash_table_unref(card->users);
    g_hash_table_unref(card->classes);
    g_free(card);
}

static void add_score(struct score *sum, const struct score *score)
{
    sum->jobs += score->jobs;
    sum->waits += score->waits;
    sum->slowdowns += score->slowdowns;
    sum->work += score->work;
    sum->max_wait = MAX(sum->max_wait, score->max_wait);
}

static void add_under(GHashTable *table, void *key, bool is_name, const struct score *score)
{
    struct score *sum = g_hash_table_lookup(table, key);
    if (!sum)
        g_hash_table_insert(table, is_name ? g_strdup(key) : key, sum = g_new0(struct score, 1));
    add_score(sum, score);
}

static void add_entry(struct scorecard *card, const struct entry *entry)
{
    add_score(&card->all, &entry->score);
    add_under(card->widths, GINT_TO_POINTER(entry->procs), false, &entry->score);
    add_under(card->users, (void *)entry->user, true, &entry->score);
    add_under(card->classes, (void *)entry->class_name, true, &entry->score);
    for (int i = 0; i < N_WAIT_MARKS; i++)
        card->within[i] += entry->score.jobs && entry->score.max_wait <= wait_marks[i];
    card->first_submit = MIN(card->first_submit, entry->submit);
    card->last_end = MAX(card->last_end, entry->end);
}

void scorecard_add_run(struct scorecard *card, const struct run *run)
{
    const struct submission *submission = run->job->submission;
    const struct request *request = &submission->requests[run->job->allocation->request];
    struct score score = {};
    if (run->is_last)
        score = (struct score){1, (double)run->waited, run->slowdown, .max_wait = run->waited};
    score.work = run->work;
    add_entry(card, &(struct entry){submission->user, request->class_name, request->procs,
                                    submission->time, run->end, score});
}

void scorecard_add_log(struct scorecard *card, struct workload *workload, const struct world *world)
{
    for (const struct logged_job *job; (job = workload_next(workload));) {
        const char *problem;
        g_autoptr(submission_t) submission =
            job->has_start ? world_submit(world, job, &problem) : nullptr;
        if (!submission)
            continue;
        /* An hour can be lost to a change of the clocks. */
        seconds_t wait = MAX(job->start - job->submit, 0);
        struct score score = {1, (double)wait, bounded_slowdown(wait, job->run_time),
                              (double)job->procs * (double)job->run_time, wait};
        add_entry(card,
                  &(struct entry){submission->user, submission->requests->class_name, job->procs,
                                  job->submit, job->start + job->run_time, score});
    }
}

struct score scorecard_of_widths(const struct scorecard *card, int64_t least, int64_t most)
{
    struct score sum = {};
    GHashTableIter iterator;
    g_hash_table_iter_init(&iterator, card->widths);
    for (void *procs, *score; g_hash_table_iter_next(&iterator, &procs, &score);)
        if (GPOINTER_TO_INT(procs) >= least && GPOINTER_TO_INT(procs) <= most)
            add_score(&sum, score);
    return sum;
}

int64_t scorecard_widest_tenth(const struct scorecard *card)
{
    int64_t least = 1;
    for (int64_t most = AMOUNT_MAX; least < most;) {
        int64_t middle = (least + most + 1) / 2;
        if (10 * scorecard_of_widths(card, middle, AMOUNT_MAX).jobs >= MAX(card->all.jobs, 1))
            least = middle;
        else
            most = middle - 1;
    }
    return least;
}
