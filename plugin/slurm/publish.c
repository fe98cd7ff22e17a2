/* SPDX-License-Identifier: GPL-2.0-or-later */

/* Lanai's priorities, reasons and plan, where squeue, sprio and sdiag show them. */
#include <math.h>

#include "model/text.h"
#include "partitions/hostrange.h"
#include "plugin/slurm/adapter.h"
#include "service/report.h"

#define REASON_PREFIX "Lanai: "

/* Made with no lock held. */
struct notice {
    const struct job_status *status;
    char *nodes;
    char *text; /* null where Slurm has a word for the reason */
    bool has_question; /* for Slurm; see lessons.c */
};

static enum job_state_reason slurm_reason(const struct reason *reason)
{
    switch (reason->code) {
    case REASON_RESOURCES:
        return reason->behind ? WAIT_PRIORITY : WAIT_RESOURCES;
    case REASON_PRIORITY:
    case REASON_PUT_OFF:
        return WAIT_PRIORITY;
    case REASON_LICENCE:
        return WAIT_LICENSES;
    case REASON_NONE:
        return WAIT_NO_REASON;
    default:
        return WAIT_RESOURCES;
    }
}

bool job_reason_is_ours(const job_record_t *job)
{
    uint32_t reason = job->state_reason;
    return job->state_desc
               ? g_str_has_prefix(job->state_desc, REASON_PREFIX)
               : reason == WAIT_PRIORITY || reason == WAIT_RESOURCES || reason == WAIT_LICENSES;
}

void publish_undo(job_record_t *job)
{
    if (job->state_desc && job_reason_is_ours(job))
        xfree(job->state_desc);
    if (job->state_reason == WAIT_TIME)
        return;
    job->start_time = 0;
    xfree(job->sched_nodes);
}

static bool replace_text(char **field, const char *text)
{
    if (!xstrcmp(*field, text))
        return false;
    xfree(*field);
    *field = xstrdup(text);
    return true;
}

/* multifactor computes site - nice, so this value survives whatever makes it compute again. */
static bool write_priority(job_record_t *job, double exact)
{
    uint32_t priority = (uint32_t)MAX(floor(exact), 1);
    uint32_t site_factor = (uint32_t)MIN((uint64_t)priority + job->details->nice, UINT32_MAX - 2);
    priority_factors_t *factors = job->prio_factors;
    if (!job->priority || job->direct_set_prio
        || (job->priority == priority && job->site_factor == site_factor
            && (!factors || factors->priority_site == site_factor)))
        return false;
    job->priority = priority;
    job->site_factor = site_factor;
    uint32_t *each = priorities_of(job);
    for (size_t i = 0; each && i < xsize(each) / sizeof *each; i++)
        each[i] = priority;
    if (!factors)
        return true;
    factors->priority_age = factors->priority_assoc = factors->priority_fs = factors->priority_js =
        factors->priority_part = factors->priority_qos = 0;
    for (uint32_t i = 0; factors->priority_tres && i < factors->tres_cnt; i++)
        factors->priority_tres[i] = 0;
    factors->priority_site = site_factor;
    factors->nice = job->details->nice;
    return true;
}

static bool write_notice(const struct adapter *adapter, job_record_t *job,
                         const struct notice *notice, seconds_t now)
{
    const struct job_status *status = notice->status;
    if (!IS_JOB_PENDING(job) || !job->details)
        return false;
    bool changed = !adapter->uses_host_priorities && write_priority(job, status->priority);
    time_t start = status->booking ? MAX(status->booking->start, now) : 0;
    if (status->booking || job->state_reason != WAIT_TIME) {
        changed |= replace_text(&job->sched_nodes, notice->nodes) || job->start_time != start;
        job->start_time = start;
    }
    /* Some of Slurm's reasons are state, and it may have given one since the last cycle. */
    if (status->reason.code == REASON_HOST || !job->priority
        || !(job->state_reason == WAIT_NO_REASON || job_reason_is_ours(job)))
        return changed;
    changed |= replace_text(&job->state_desc, notice->text)
               || job->state_reason != slurm_reason(&status->reason);
    job->state_reason = slurm_reason(&status->reason);
    return changed;
}

static bool write_notices_of_components(const struct adapter *adapter, job_record_t *job,
                                        const struct notice *notice, seconds_t now)
{
    bool changed = !job->het_job_list && write_notice(adapter, job, notice, now);
    SLURM_FOREACH (job->het_job_list, job_record_t, component)
        changed |= write_notice(adapter, component, notice, now);
    return changed;
}

/* Of all that write_notice writes. It is never 0. */
static uint64_t fingerprint_notice(const struct adapter *adapter, const struct job_status *status,
                                   const char *text, seconds_t now)
{
    const struct booking *booking = status->booking;
    uint64_t hash = mix(mix_text(slurm_reason(&status->reason), text),
                        adapter->uses_host_priorities ? 0 : (uint64_t)MAX(status->priority, 1));
    hash = mix(hash, booking ? MAX(booking->start, now) : 0);
    for (int i = 0; booking && i < booking->n_nodes; i++)
        hash = mix(hash, booking->nodes[i]);
    return hash | 1;
}

static char *reason_text(const struct adapter *adapter, struct reason reason, seconds_t now)
{
    if (reason.code <= REASON_LICENCE || reason.code == REASON_HOST)
        return nullptr;
    /* Unless jobs are private too, others read it. */
    reason.is_private = adapter->privacy & (PRIVATE_JOBS | PRIVATE_USAGE)
                        && !(adapter->privacy & PRIVATE_JOBS && reason_is_users_own(&reason));
    if (adapter->privacy & PRIVATE_RESERVATIONS && reason.code == REASON_RESERVED)
        reason.name = PRIVATE_NAME;
    g_autofree char *sentence = reason_sentence(&reason, now),
                    *printable = text_printable(sentence);
    return g_strconcat(REASON_PREFIX, printable, nullptr);
}

static void clear_notice(void *data)
{
    struct notice *notice = data;
    g_free(notice->nodes);
    g_free(notice->text);
}

/* Adds none if the record says it already. */
static void add_notice(struct adapter *adapter, const struct snapshot *snapshot,
                       const struct job_status *status, GArray *notices)
{
    uint64_t key = status->claim->job->key, array = key_of_array(key >> 32);
    struct job_note *note = g_hash_table_lookup(adapter->notes, &key);
    note = note ? note : g_hash_table_lookup(adapter->notes, &array);
    /* An array's first task speaks for those that share its record. */
    if (!note || note->published_in == adapter->publications)
        return;
    note->published_in = adapter->publications;
    bool has_question = lesson_note_status(note, status);
    g_autofree char *text = reason_text(adapter, status->reason, snapshot->now);
    uint64_t fingerprint = fingerprint_notice(adapter, status, text, snapshot->now);
    if (fingerprint == note->shown && !has_question)
        return;
    note->shown = fingerprint;
    const struct booking *booking = status->booking;
    struct notice notice = {
        status,
        booking ? hostrange_of_nodes(snapshot->site->cluster, booking->nodes, booking->n_nodes)
                : nullptr,
        g_steal_pointer(&text), has_question};
    g_array_append_val(notices, notice);
}

static void write_notices(struct adapter *adapter, const GArray *notices, seconds_t now)
{
    locks_take(adapter);
    for (guint i = 0; i < notices->len; i++) {
        const struct notice *notice = &g_array_index(notices, struct notice, i);
        job_record_t *job = find_by_key(notice->status->claim->job->key);
        if (job && write_notices_of_components(adapter, job, notice, now))
            last_job_update = time(nullptr);
        if (job && notice->has_question) {
            scan_watch(adapter, job);
            adapter->next_due = 0;
        }
    }
    locks_release(adapter);
}

void publish(void *context, const struct snapshot *snapshot)
{
    struct adapter *adapter = context;
    if (!snapshot->first_turn)
        takeover_choose_priorities(adapter, snapshot->formula.from_host);
    g_autoptr(GArray) notices = g_array_new(false, false, sizeof(struct notice));
    g_array_set_clear_func(notices, clear_notice);
    adapter->publications += !snapshot->first_turn;
    for (guint i = 0; i < snapshot->waiting->len; i++)
        add_notice(adapter, snapshot, &g_array_index(snapshot->waiting, struct job_status, i),
                   notices);
    if (notices->len)
        write_notices(adapter, notices, snapshot->now);
}

/* sdiag shows every step as the main scheduler's, and every whole plan as backfill's.
 * As in Slurm itself, these counters have no lock. */
void count_cycle(void *, const struct cycle_figures *figures)
{
    diag_stats_t *stats = &slurmctld_diag_stats;
    uint32_t took = (uint32_t)MIN(figures->microseconds, UINT32_MAX);
    if (!figures->is_whole_plan) {
        stats->schedule_cycle_counter++;
        stats->schedule_cycle_last = took;
        stats->schedule_cycle_sum += took;
        stats->schedule_cycle_max = MAX(stats->schedule_cycle_max, took);
        stats->schedule_cycle_depth += figures->jobs;
        stats->schedule_queue_len = figures->jobs;
        return;
    }
    stats->bf_cycle_counter++;
    stats->bf_cycle_last = took;
    stats->bf_cycle_sum += took;
    stats->bf_cycle_max = MAX(stats->bf_cycle_max, took);
    stats->bf_last_depth = stats->bf_last_depth_try = stats->bf_queue_len = figures->jobs;
    stats->bf_depth_sum += figures->jobs;
    stats->bf_depth_try_sum += figures->jobs;
    stats->bf_queue_len_sum += figures->jobs;
    stats->bf_when_last_cycle = time(nullptr);
}
