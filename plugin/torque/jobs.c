/* SPDX-License-Identifier: GPL-2.0-or-later */

/* Torque's job records as changes. */
#include "plugin/torque/adapter.h"

#include <math.h>
#include <pwd.h>

#include "plugin/torque/allocation.h"
#include "plugin/torque/request.h"

/* Of the server's substates. */
enum { SUBSTATE_DEPENDS = 22, SUBSTATE_STAGE_IN_FAILED = 37, SUBSTATE_RUNNING = 42 };
/* Of a job's exit statuses. */
enum { EXIT_OVER_TIME = -11, EXIT_BY_SIGNAL = 128, EXIT_DELETED = 271 };
enum { DYING_SECONDS = 5, MOM_PATIENCE = 5 * MINUTE };
enum { MOST_SCRIPT_LICENCES = 256, EFFICIENCY_STEPS = 20, PASSWD_BYTES = 1 << 16 };
constexpr uint32_t NOBODY = (uint32_t)-2;

void job_note_free(void *data)
{
    struct job_note *note = data;
    job_unref(note->job);
    g_free(note->name);
    g_free(note->id);
    g_free(note->problem);
    g_free(note);
}

struct job_note *note_by_key(const struct adapter *adapter, uint64_t key)
{
    return g_hash_table_lookup(adapter->notes_by_key, &key);
}

bool note_has_processors(const struct job_note *note)
{
    return note && note->job && note->job->state == JOB_IS_RUNNING;
}

/* "12.head", or "12[3].head" */
static struct job_note *add_note(struct adapter *adapter, const char *name)
{
    char *rest;
    uint64_t number = g_ascii_strtoull(name, &rest, 10) & INT32_MAX,
             task = *rest == '[' ? (g_ascii_strtoull(rest + 1, nullptr, 10) + 1) & INT32_MAX : 0;
    struct job_note *note = g_new0(struct job_note, 1);
    note->key = number << 32 | task;
    if (task)
        adapter->newest_array = (int64_t)number;
    /* A job that another server has moved here can have the number of one of this server's. */
    bool is_taken = note_by_key(adapter, note->key);
    while (note_by_key(adapter, note->key))
        note->key = (note->key | (uint64_t)1 << 31) + 1;
    note->name = g_strdup(name);
    note->id = g_strndup(name, is_taken ? strlen(name) : strcspn(name, "."));
    g_hash_table_insert(adapter->notes, note->name, note);
    g_autoptr(GMutexLocker) locked = g_mutex_locker_new(&adapter->lock);
    g_hash_table_insert(adapter->notes_by_key, &note->key, note);
    return note;
}

static void drop(struct job_note *note, struct changes *changes)
{
    if (note->job)
        g_array_append_val(changes->dropped, note->key);
    g_clear_pointer(&note->job, job_unref);
}

void jobs_forget(struct adapter *adapter, struct job_note *note, struct changes *changes)
{
    drop(note, changes);
    errands_drop_comment(adapter->errands, note->name);
    g_mutex_lock(&adapter->lock);
    g_hash_table_remove(adapter->notes_by_key, &note->key);
    g_mutex_unlock(&adapter->lock);
    g_hash_table_remove(adapter->notes, note->name);
}

void jobs_strike_dropped(const struct adapter *adapter, struct changes *changes)
{
    for (guint i = changes->dropped->len ? changes->jobs->len : 0; i-- > 0;) {
        const struct job *job = changes->jobs->pdata[i];
        const struct job_note *note = note_by_key(adapter, job->key);
        if (job->state != JOB_IS_OVER && !(note && note->job))
            g_ptr_array_remove_index(changes->jobs, i);
    }
}

/* Takes over the job. */
static void announce(struct job_note *note, struct job *job, struct changes *changes)
{
    note->commented_at = 0;
    job_unref(note->job);
    note->job = job->state == JOB_IS_OVER ? nullptr : job_ref(job);
    g_ptr_array_add(changes->jobs, job);
}

static uint32_t uid_of(struct adapter *adapter, const char *user)
{
    void *known;
    if (g_hash_table_lookup_extended(adapter->uids, user, nullptr, &known))
        return GPOINTER_TO_UINT(known);
    struct passwd entry, *found;
    g_autofree char *buffer = g_malloc(PASSWD_BYTES);
    if (getpwnam_r(user, &entry, buffer, PASSWD_BYTES, &found) != 0)
        return NOBODY;
    uint32_t uid = found ? found->pw_uid : NOBODY;
    g_hash_table_insert(adapter->uids, g_strdup(user), GUINT_TO_POINTER(uid));
    return uid;
}

static struct consumption consumption_of(const struct listed *record)
{
    struct consumption used = {};
    span_parse(listed_resource(record, "resources_used", "cput"), &used.cpu_time);
    span_parse(listed_resource(record, "resources_used", "walltime"), &used.wall_time);
    size_parse(listed_resource(record, "resources_used", "mem"), &used.memory);
    size_parse(listed_resource(record, "resources_used", "vmem"), &used.swap);
    return used;
}

/* The processors that it has kept busy, in coarse steps; -1 where that does not count. */
static double busy_processors(const struct adapter *adapter, const struct listed *record)
{
    if (((int)policy_number(adapter->policy, KEY_FS_POLICY) & ~FS_RELATIVE) != FS_USED_SECONDS)
        return -1;
    struct consumption used = consumption_of(record);
    return used.wall_time ? round(EFFICIENCY_STEPS * (double)used.cpu_time / (double)used.wall_time)
                                / EFFICIENCY_STEPS
                          : -1;
}

static struct submission *describe(struct adapter *adapter, const struct listed *record,
                                   struct job_note *note)
{
    double busy = busy_processors(adapter, record);
    uint64_t digest = submission_digest(record) + (uint64_t)(int64_t)(busy * EFFICIENCY_STEPS);
    if (note->job && digest == note->submission_digest)
        return submission_ref(note->job->submission);
    g_auto(wishes_t) wishes = {};
    wishes_read(&wishes, adapter->inventory, record);
    struct submission *submission = submission_describe(adapter->inventory, record, &wishes);
    submission->uid = uid_of(adapter, submission->user);
    if (busy >= 0)
        submission->efficiency = busy / (double)submission->requests->procs;
    if (wishes.unknown_licence && policy_has_licence_script(adapter->policy)
        && g_hash_table_size(adapter->script_licences) < MOST_SCRIPT_LICENCES)
        adapter->must_scan |=
            g_hash_table_add(adapter->script_licences, g_steal_pointer(&wishes.unknown_licence));
    g_free(note->problem);
    note->problem = g_steal_pointer(&wishes.problem);
    note->submission_digest = digest;
    return submission;
}

static char state_letter(const struct listed *record)
{
    const char *state = listed_text(record, "job_state");
    return (char)(state ? *state : '?');
}

static enum job_state state_of(const struct adapter *adapter, const struct listed *record)
{
    switch (state_letter(record)) {
    case 'C':
        return JOB_IS_OVER;
    case 'S':
        return JOB_IS_SUSPENDED;
    case 'R':
    case 'E':
        return JOB_IS_RUNNING;
    default:
        /* Between an asynchronous start and its mom's answer, a job is queued but has its nodes. */
        return listed_text(record, "exec_host")
                       && g_hash_table_contains(adapter->occupants, record->name)
                   ? JOB_IS_RUNNING
                   : JOB_IS_WAITING;
    }
}

/* A server that restarts in the middle of a start puts the job back in the queue, though the mom
 * may have it running. It keeps its exec_host, as does one that someone else has just begun to
 * start. */
static bool is_in_doubt(const struct adapter *adapter, const struct listed *record,
                        struct job_note *note, enum job_state state)
{
    const char *hosts = state == JOB_IS_WAITING ? listed_text(record, "exec_host") : nullptr;
    note->doubted_since = !hosts ? 0 : note->doubted_since ? note->doubted_since : adapter->now;
    g_autofree char *name = hosts ? g_strndup(hosts, strcspn(hosts, "/+")) : nullptr;
    int index = name ? inventory_find_node(adapter->inventory, name) : -1;
    if (index < 0)
        return false;
    const struct listed *node = adapter->nodes->items->pdata[index];
    seconds_t age = adapter->now - note->doubted_since;
    return node_reports(node) ? age <= 1 || node_reports_job(node, record->name)
                              : age < MOM_PATIENCE;
}

static const char *hold_reason(const struct listed *record)
{
    const char *holds = listed_text(record, "Hold_Types");
    holds = holds ? holds : "";
    if (strchr(holds, 'u'))
        return "it has a user hold, which qrls lifts";
    if (strchr(holds, 's') && listed_number(record, "substate") == SUBSTATE_DEPENDS)
        return "a job that it depends on is not yet done";
    if (strchr(holds, 's') || strchr(holds, 'o'))
        return "it has a system or operator's hold, which qrls -h lifts";
    if (strchr(holds, 'l'))
        return "its array is at its slot limit";
    return holds[strspn(holds, "n")] || state_letter(record) == 'H' ? "it is held" : nullptr;
}

/* The server itself would start a held job, if it were told to. */
static void describe_waiting(const struct adapter *adapter, const struct listed *record,
                             const struct job_note *note, struct job *job)
{
    const char *queue = job->submission->requests->class_name, *held = hold_reason(record),
               *closed = g_hash_table_lookup(adapter->inventory->closed_queues, queue);
    char letter = state_letter(record);
    const char *why = held     ? held
                      : closed ? closed
                      : !cluster_find_class(adapter->inventory->cluster, queue)
                          ? "its queue is not known"
                      : note->problem     ? note->problem
                      : note->is_in_doubt ? "its mom may still have an earlier start of it"
                      : letter == 'Q'     ? nullptr
                      : letter != 'W'     ? "it is in transit"
                      : listed_number(record, "substate") == SUBSTATE_STAGE_IN_FAILED
                          ? "its files could not be staged in"
                          : "its start time has not come";
    job->host_reason = g_strdup(why);
    job->host_held = why && (why == held || why == note->problem);
    if (letter == 'W' && !job->host_held && !closed)
        job->not_before = MAX(listed_number(record, "Execution_Time"), 0);
}

static bool has_begun(const struct listed *record)
{
    return strchr("RESC", state_letter(record))
           && listed_number(record, "substate") >= SUBSTATE_RUNNING
           && listed_number(record, "start_time") > 0;
}

/* A mom does not count the time for which a job is suspended, and the server does not report it. */
static void follow_clock(const struct adapter *adapter, const struct listed *record,
                         struct job_note *note, struct job *job)
{
    const struct job *before = note->job;
    seconds_t now = adapter->now;
    if (!has_begun(record)) {
        /* Its start_time is still that of an earlier run. */
        if (!before || !before->allocation)
            note->started_at = now;
        return;
    }
    note->launched_at = 0;
    if (note->started_at != listed_number(record, "start_time"))
        note->paused_for = note->ordered_at = 0;
    note->started_at = listed_number(record, "start_time");
    seconds_t used = consumption_of(record).wall_time;
    if (!before && used)
        note->paused_for = MAX(now - note->started_at - used, 0);
    bool was_suspended = before && before->state == JOB_IS_SUSPENDED;
    if (job->state == JOB_IS_SUSPENDED)
        job->suspended_at = was_suspended ? before->suspended_at : now;
    else if (was_suspended)
        note->paused_for += now - before->suspended_at;
}

static void set_times(const struct job_note *note, struct job *job, seconds_t unlimited)
{
    seconds_t limit = job->submission->requests->time_limit;
    job->allocation->start = note->started_at;
    job->allocation->end = note->started_at + note->paused_for + (limit ? limit : unlimited);
}

static const char *ending_of(const struct listed *record)
{
    int64_t status = listed_number(record, "exit_status");
    return !status                    ? JOB_COMPLETED
           : status == EXIT_DELETED   ? "Removed"
           : status == EXIT_OVER_TIME ? "Timeout"
                                      : "Failed";
}

static void describe_started(const struct adapter *adapter, const struct listed *record,
                             struct job_note *note, struct job *job)
{
    follow_clock(adapter, record, note, job);
    job->allocation = allocation_of(adapter->inventory, job->submission->requests, record);
    set_times(note, job, YEAR);
    if (job->state != JOB_IS_OVER)
        return;
    seconds_t ended = listed_number(record, "comp_time");
    job->allocation->end = MAX(ended > 0 ? ended : adapter->now, note->started_at);
    job->ending = ending_of(record);
}

static uint64_t digest_of(const struct adapter *adapter, const struct listed *record,
                          enum job_state state)
{
    static const char *const names[] = {"job_state", "substate",  "Hold_Types", "Execution_Time",
                                        "exec_host", "exec_gpus", "start_time", nullptr};
    uint64_t digest = submission_digest(record) + state;
    ATTRIBUTES_FOREACH(record, each)
    if (g_strv_contains(names, each->name))
        digest = digest_add(digest_add(digest, each->name), each->value);
    return digest + (uint64_t)(int64_t)(busy_processors(adapter, record) * EFFICIENCY_STEPS);
}

/* A script that does not catch its warning dies of it, and must not be lost for that. qdel also
 * ends a job with a signal, so a death by one counts only just after the warning. */
static bool revives(struct adapter *adapter, const struct listed *record, struct job_note *note)
{
    int64_t status = listed_number(record, "exit_status");
    bool died = note->job && note->warned_until >= adapter->now && status > 0
                && (status < EXIT_BY_SIGNAL
                    || listed_number(record, "comp_time") <= note->warned_at + DYING_SECONDS);
    g_autoptr(GError) error = nullptr;
    note->warned_until = 0;
    if (!died)
        return false;
    bool is_requeued = adapter_call(adapter, &(struct job_call){VERB_REQUEUE, note->name}, &error);
    host_log(&adapter->host, is_requeued ? MESSAGE_INFO : MESSAGE_ERROR,
             "job %s ended at its warning, and %s%s", note->id,
             is_requeued ? "is requeued" : "cannot be requeued: ", error ? error->message : "");
    if (is_requeued)
        adapter_watch(adapter, note);
    return is_requeued;
}

/* One that did run, and that someone requeued between two looks, has counted a start and exited. */
static void note_return(struct adapter *adapter, const struct listed *record, struct job_note *note,
                        struct changes *changes)
{
    bool has_run = listed_number(record, "start_count") > note->starts
                   && listed_text(record, "exit_status")
                   && listed_number(record, "exit_status") >= 0;
    if (note->launched_at && !note->ordered_at && !has_run) {
        host_log(&adapter->host, MESSAGE_INFO, "job %s came back without having run", note->id);
        changes_add_failure(changes, note->key, "its mom refused it, or its prologue failed", true);
    }
    note->launched_at = note->ordered_at = note->warned_until = note->paused_for = 0;
    note->excess = (struct excess){};
}

static void hold_to_request(struct adapter *adapter, const struct listed *record,
                            struct job_note *note)
{
    struct consumption used = consumption_of(record);
    g_autofree char *why = nullptr;
    enum eviction_mode mode = excess_judge(adapter->policy, note->job->submission->requests, &used,
                                           adapter->now, &note->excess, &why);
    if (!mode || adapter->host.only_watches)
        return;
    g_autofree char *sentence =
        g_strdup_printf("job %s is %s: %s", note->id, eviction_mode_word(mode), why);
    order_eviction(adapter, note, mode, sentence);
}

static void take_change(struct adapter *adapter, const struct listed *record, enum job_state state,
                        struct job_note *note, struct changes *changes)
{
    bool was_over = note->is_over;
    note->is_over = state == JOB_IS_OVER;
    if (note->is_over) {
        errands_drop_comment(adapter->errands, note->name);
        if (was_over || !has_begun(record) || !listed_text(record, "exec_host")) {
            drop(note, changes);
            return;
        }
    }
    g_autoptr(submission_t) submission = describe(adapter, record, note);
    struct job *job = job_create(note->key, note->id, submission);
    job->state = state;
    if (state == JOB_IS_WAITING) {
        note_return(adapter, record, note, changes);
        describe_waiting(adapter, record, note, job);
    } else {
        describe_started(adapter, record, note, job);
    }
    announce(note, job, changes);
}

void jobs_take(struct adapter *adapter, const struct listed *record, struct changes *changes)
{
    /* The record that stands for a whole array cannot run. */
    if (strstr(record->name, "[]"))
        return;
    struct job_note *note = g_hash_table_lookup(adapter->notes, record->name);
    if (!note) {
        note = add_note(adapter, record->name);
        const char *comment = listed_text(record, "comment");
        note->comment_digest = comment && !admins_comment(record) ? digest_add(0, comment) : 0;
    }
    note->seen_in = adapter->looks;
    enum job_state state = state_of(adapter, record),
                   before = note->job ? note->job->state : JOB_IS_OVER;
    /* To the service it runs on, until it is seen back in the queue. */
    if (state == JOB_IS_OVER && revives(adapter, record, note))
        state = JOB_IS_RUNNING;
    note->is_in_doubt = is_in_doubt(adapter, record, note, state);
    uint64_t digest = digest_of(adapter, record, state) ^ (uint64_t)note->is_in_doubt << 63;
    if (digest != note->digest)
        take_change(adapter, record, state, note, changes);
    note->digest = digest;
    bool is_settled = state != JOB_IS_RUNNING ? state != before || note->doubted_since
                                              : has_begun(record) && state_letter(record) == 'R'
                                                    && !note->ordered_at && !note->warned_until;
    if (is_settled)
        note->watched_until = 0;
    if (note->is_in_doubt)
        note->watched_until = adapter->now + MINUTE;
    if (state != before)
        note->ordered_at = 0;
    bool runs = note_has_processors(note) && state_letter(record) == 'R';
    if (runs && note->overran_end == note->job->allocation->end)
        cancel_overrun(adapter, note);
    if (runs && adapter->policy->uses[KEY_EXCESS_POLICY])
        hold_to_request(adapter, record, note);
    adapter->is_unsettled |= note->watched_until > adapter->now;
}

void jobs_launch(struct adapter *adapter, struct job_note *note, const struct listed *record,
                 const struct booking *booking, struct changes *changes)
{
    struct job *job = job_create(note->key, note->id, note->job->submission);
    note->launched_at = note->started_at = time(nullptr);
    note->starts = listed_number(record, "start_count");
    note->digest = 0;
    job->state = JOB_IS_RUNNING;
    job->allocation = booking_copy(booking);
    set_times(note, job, booking->end - booking->start);
    announce(note, job, changes);
    adapter_watch(adapter, note);
}
