/* SPDX-License-Identifier: GPL-2.0-or-later */

/* Tells the predictor what has happened, and gives each waiting job its prediction. */
#include "engine/engine_private.h"
#include "sched/predictive.h"

static void learn_from_end(struct engine *engine, const struct entry *entry)
{
    const struct job *job = entry->job;
    const struct past *past = &entry->dossier.past;
    if (!job->allocation || job->state == JOB_IS_WAITING || job->state == JOB_IS_SUSPENDED
        || entry->cluster_serial != engine->cluster_serial || past->doom || past->evictions)
        return;
    seconds_t end =
        job->state == JOB_IS_OVER ? MIN(job->allocation->end, engine->now) : engine->now;
    const struct subject *subject = subject_of(entry);
    /* After a restart, a host tells again of the jobs that had ended before it. */
    if (entry->claim || subject || end > engine->charged_until)
        predictor_note_run(engine->predictor,
                           subject ? &subject->followed : &(struct followed_job){}, job, end);
}

void predictions_take_change(struct engine *engine, struct entry *entry, bool is_over)
{
    const struct job *job = entry->job;
    struct predictor *predictor = engine->predictor;
    struct subject *subject = subject_of(entry);
    bool predicts = engine->site->predicts;
    /* A cluster learns under any policy, so that it has no cold start if that is changed. */
    if (is_over && (predicts || engine->history))
        learn_from_end(engine, entry);
    if (is_over || !predicts) {
        if (subject)
            predictor_let_go(predictor, &subject->followed, entry->key);
        g_clear_pointer(&entry->contender.prediction, g_free);
        return;
    }
    if (subject && !subject->followed.start && job->allocation)
        predictor_note_wait(predictor, job->allocation->start - subject->competes_since,
                            engine->now);
    bool begins_to_compete = !subject || subject->followed.start;
    subject = subject ? subject : g_new0(struct subject, 1);
    entry->contender.prediction = &subject->prediction;
    if (begins_to_compete)
        subject->competes_since = engine->now;
    if (job->state == JOB_IS_WAITING)
        subject->prediction.has_passed = false;
    predictor_follow(predictor, &subject->followed, job);
    if (job->state != JOB_IS_WAITING && !subject->prediction.run.mean)
        subject->prediction.run = *kind_estimate(subject->followed.kind, engine->now);
}

static void find_first_of_each_kind(const struct situation *situation, uint64_t serial)
{
    for (const struct turn *turn = situation->turns, *end = turn + situation->n_turns; turn < end;
         turn++) {
        queue_prefetch(turn, end);
        const struct entry *entry = entry_of(turn);
        struct job_kind *kind = subject_of(entry)->followed.kind;
        if (kind->counted_in != serial) {
            kind->counted_in = serial;
            kind->first_key = UINT64_MAX;
            kind->ready = 0;
        }
        if (entry->dossier.bar.code || turn->option != entry->claim->options)
            continue;
        kind->first_key = MIN(kind->first_key, entry->key);
        kind->ready++;
    }
}

/* Returns the turn's lead. */
static int predict(struct engine *engine, const struct turn *turn, seconds_t target)
{
    struct entry *entry = entry_of(turn);
    struct job_kind *kind = subject_of(entry)->followed.kind;
    struct prediction *prediction = entry->contender.prediction;
    seconds_t now = engine->now, since = entry->contender.queued_since,
              senior_from = since + predictive_seniority(target);
    prediction->run = *kind_estimate(kind, now);
    prediction->is_scout = !kind->running && kind->first_key == entry->key;
    prediction->due = senior_from <= now ? since + target : 0;
    if (!prediction->due)
        engine->next_prediction = MIN(engine->next_prediction, senior_from);
    return option_is_predictive(turn->option) ? predictive_lead(turn, kind->ready, target, now) : 0;
}

void predictions_refresh(struct engine *engine, const struct situation *situation)
{
    seconds_t now = engine->now, target = predictive_target(engine->policy, engine->predictor, now);
    int top_tier = INT_MIN, kept = 0;
    for (int i = 0; i < situation->n_turns; i++)
        if (situation->turns[i].standing == STANDING_ELIGIBLE)
            top_tier = MAX(top_tier, situation->turns[i].tier);
    find_first_of_each_kind(situation, ++engine->serial);
    engine->next_prediction = now - now % PREDICTION_TICK + PREDICTION_TICK;
    /* A new lead moves a job far, so those are merged back in, rather than the queue sorted. */
    g_autoptr(GArray) moved = g_array_new(false, false, sizeof(struct turn));
    for (struct turn *turn = situation->turns, *end = turn + situation->n_turns; turn < end;
         turn++) {
        queue_prefetch(turn, end);
        /* What holds, limits and tiers make a job wait says nothing of how busy the cluster is. */
        if (turn->standing != STANDING_ELIGIBLE || turn->tier < top_tier)
            subject_of(entry_of(turn))->competes_since = now;
        int lead = predict(engine, turn, target);
        if (lead == turn->lead) {
            situation->turns[kept++] = *turn;
            continue;
        }
        turn->lead = lead;
        g_array_append_vals(moved, turn, 1);
    }
    if (!moved->len)
        return;
    memcpy(situation->turns + kept, moved->data, moved->len * sizeof(struct turn));
    queue_sort(situation->turns, kept);
    queue_merge(situation->turns, kept, situation->n_turns);
    engine->version++;
}
