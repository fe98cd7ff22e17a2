/* SPDX-License-Identifier: GPL-2.0-or-later */

/* Which of Slurm's job records are looked at, and when.
 *
 * Every collection looks at the new ones, and at those that can change by themselves. A plain
 * waiting job changes only when somebody changes it, which a start checks for. So in a large table
 * the rest are scanned a slice in each collection, unless something has changed for them all. */
#include "plugin/slurm/adapter.h"

enum {
    SWEEP_SECONDS = 30, /* every waiting job is checked this often, whatever has changed */
    JOBS_SWEPT_PER_SECOND = 2000, /* when there is cause to do so sooner */
    MANY_JOBS = 2000, /* fewer are all scanned in every collection */
    SCAN_REST_FACTOR = 25, /* a scan is followed by a rest this many times its cost */
    LONGEST_SCAN_REST = 3 * G_USEC_PER_SEC,
    UNUSED_IDS_IN_A_ROW = 64, /* refused submissions leave gaps */
    VISITS_PER_LOOK_AT_THE_CLOCK = 16,
    QUIET_MICROSECONDS = 100000,
    MOST_WAITS_FOR_QUIET = 5,
};

void scan_init(struct scan *scan)
{
    *scan = (struct scan){g_hash_table_new(nullptr, nullptr), g_hash_table_new(nullptr, nullptr),
                          g_array_new(false, false, sizeof(uint32_t))};
}

void scan_clear(struct scan *scan)
{
    g_hash_table_unref(scan->watched);
    g_hash_table_unref(scan->timed);
    g_array_unref(scan->ids);
}

void scan_watch(struct adapter *adapter, const job_record_t *job)
{
    g_hash_table_insert(adapter->scan.watched, GUINT_TO_POINTER(job->job_id), nullptr);
}

bool scan_is_due(const struct adapter *adapter)
{
    const struct scan *scan = &adapter->scan;
    return scan->ids->len || (scan->is_owed && g_get_monotonic_time() >= scan->rests_until);
}

static bool needs_a_close_watch(const job_record_t *job, const struct job_note *note)
{
    if (IS_JOB_COMPLETING(job) || note->evicted_at || note->warned_until || note->is_launching)
        return true;
    return IS_JOB_PENDING(job) ? note->must_recheck || note->lesson || job->array_recs
                                     || job->het_job_id || job->burst_buffer
                               : IS_JOB_SUSPENDED(job);
}

static void choose_watch(struct adapter *adapter, const job_record_t *job,
                         const struct job_note *note)
{
    struct scan *scan = &adapter->scan;
    void *id = GUINT_TO_POINTER(job->job_id);
    if (needs_a_close_watch(job, note))
        scan_watch(adapter, job);
    else if (IS_JOB_RUNNING(job))
        g_hash_table_insert(scan->watched, id, GSIZE_TO_POINTER(fingerprint_run(job)));
    else
        g_hash_table_remove(scan->watched, id);
    if (!IS_JOB_PENDING(job))
        return;
    time_t begins = job->details->begin_time, relaxes = constraints_relax_at(job),
           now = adapter->collected_at, due = begins > now ? begins : relaxes;
    due = relaxes > now ? MIN(due, relaxes) : due;
    if (due <= now)
        return;
    g_hash_table_insert(scan->timed, id, GSIZE_TO_POINTER(due));
    adapter->next_due = MIN(adapter->next_due, due);
}

/* Returns whether there is such a record. */
static bool visit(struct collection *collection, uint32_t id)
{
    struct adapter *adapter = collection->adapter;
    struct scan *scan = &adapter->scan;
    job_record_t *job = find_job_record(id);
    if (!job || !job->details || !job->part_ptr) {
        g_hash_table_remove(scan->watched, GUINT_TO_POINTER(id));
        return job;
    }
    struct job_note *note = note_for(adapter, key_of(job));
    if (note->seen_in == adapter->collections)
        return true;
    bool is_first_visit = note->seen_in < scan->began_in;
    collection->causes = is_first_visit && scan->ids->len ? scan->causes : (struct scan_causes){};
    job_collect(collection, job, note);
    scan->seen += is_first_visit && note->seen_in == adapter->collections;
    choose_watch(adapter, job, note);
    return true;
}

/* Takes ids from the end, until the locks are due. Returns whether none is left. */
static bool visit_some(struct collection *collection, GArray *ids)
{
    guint left = ids->len;
    while (left) {
        collection->has_described = false;
        visit(collection, g_array_index(ids, uint32_t, --left));
        if ((collection->has_described || left % VISITS_PER_LOOK_AT_THE_CLOCK == 0)
            && locks_are_due(collection->adapter))
            break;
    }
    g_array_set_size(ids, left);
    return !left;
}

static void add_id(GArray *ids, uint32_t id)
{
    g_array_append_val(ids, id);
}

static void list_watched(struct collection *collection)
{
    struct adapter *adapter = collection->adapter;
    GHashTableIter iterator;
    g_hash_table_iter_init(&iterator, adapter->scan.watched);
    for (void *id, *run; g_hash_table_iter_next(&iterator, &id, &run);) {
        const job_record_t *job = run ? find_job_record(GPOINTER_TO_UINT(id)) : nullptr;
        if (!job || GPOINTER_TO_SIZE(run) != (gsize)fingerprint_run(job))
            add_id(collection->ids, GPOINTER_TO_UINT(id));
    }
    if (adapter->collected_at < adapter->next_due)
        return;
    adapter->next_due = NEVER;
    g_hash_table_iter_init(&iterator, adapter->scan.timed);
    for (void *id, *due; g_hash_table_iter_next(&iterator, &id, &due);) {
        if ((time_t)GPOINTER_TO_SIZE(due) > adapter->collected_at) {
            adapter->next_due = MIN(adapter->next_due, (time_t)GPOINTER_TO_SIZE(due));
            continue;
        }
        add_id(collection->ids, GPOINTER_TO_UINT(id));
        g_hash_table_iter_remove(&iterator);
    }
}

static void list_new(struct collection *collection)
{
    uint32_t *newest = &collection->adapter->scan.newest_id;
    for (uint32_t id = *newest + 1; id - *newest <= UNUSED_IDS_IN_A_ROW; id++)
        if (find_job_record(id))
            add_id(collection->ids, *newest = id);
}

static int list_record(void *record, void *context)
{
    struct scan *scan = context;
    uint32_t id = ((const job_record_t *)record)->job_id;
    add_id(scan->ids, id);
    scan->newest_id = MAX(scan->newest_id, id);
    return 0;
}

static void begin_scan(struct adapter *adapter, struct scan_causes causes)
{
    struct scan *scan = &adapter->scan;
    /* Slurm's own queue builder is what gives such arrays' tasks records of their own. */
    if (adapter->must_split_arrays)
        list_destroy(build_job_queue(false, false));
    /* One that is cut short hands on its causes. */
    struct scan_causes left = scan->ids->len ? scan->causes : (struct scan_causes){};
    scan->causes =
        (struct scan_causes){causes.checks_all || left.checks_all, causes.sweeps || left.sweeps,
                             causes.has_new_rights || left.has_new_rights};
    g_array_set_size(scan->ids, 0);
    scan->newest_id = 0;
    list_for_each(job_list, list_record, scan);
    /* They are taken from the end, and the engine is quickest when told of the oldest first. */
    uint32_t *ids = (uint32_t *)scan->ids->data;
    for (guint low = 0, high = scan->ids->len; low + 1 < high; low++) {
        uint32_t id = ids[--high];
        ids[high] = ids[low];
        ids[low] = id;
    }
    scan->began_in = adapter->collections;
    scan->began_at = adapter->collected_at;
    scan->seen = 0;
    scan->cost = 0;
    scan->is_open = true;
    if (causes.sweeps)
        adapter->next_sweep = adapter->collected_at + SWEEP_SECONDS;
}

/* What a request takes from its partition. */
static uint64_t fingerprint_partitions(uint64_t *with_access)
{
    uint64_t hash = 0;
    SLURM_FOREACH (part_list, part_record_t, partition) {
        const uint64_t numbers[] = {
            partition->max_time,        partition->default_time,    partition->min_nodes,
            partition->max_nodes,       partition->max_share,       partition->flags,
            partition->def_mem_per_cpu, partition->max_mem_per_cpu, partition->over_time_limit};
        MIX_ALL(hash, mix, numbers);
        *with_access = mix(*with_access, partition->state_up);
    }
    *with_access = mix(mix(*with_access, hash), last_part_update);
    return hash;
}

static uint64_t take_epoch(struct adapter *adapter, uint64_t rights)
{
    uint64_t epoch = mix(adapter->reservation_fingerprint, rights);
    adapter->partition_fingerprint = fingerprint_partitions(&epoch);
    return epoch;
}

static void begin(struct collection *collection)
{
    struct adapter *adapter = collection->adapter;
    struct scan *scan = &adapter->scan;
    uint64_t rights = rights_fingerprint(), epoch = take_epoch(adapter, rights);
    bool sweeps = adapter->collected_at >= adapter->next_sweep
                  || adapter->next_sweep > adapter->collected_at + SWEEP_SECONDS;
    struct scan_causes causes = {sweeps || epoch != adapter->epoch, sweeps,
                                 rights != adapter->rights_fingerprint};
    collection->is_whole |= g_atomic_int_compare_and_exchange(&adapter->wants_scan, true, false)
                            || epoch != adapter->epoch || list_count(job_list) < MANY_JOBS;
    collection->cluster = adapter->clusters;
    adapter->rights_fingerprint = rights;
    adapter->epoch = epoch;
    adapter->questions = 0;
    adapter->collections++;
    scan->is_owed = last_job_update >= scan->began_at;
    if (collection->is_whole || (!scan->ids->len && (sweeps || scan_is_due(adapter))))
        begin_scan(adapter, causes);
    g_array_set_size(collection->settling_licences, 0);
    g_array_set_size(collection->ids, 0);
    list_watched(collection);
    list_new(collection);
    if (collection->is_whole)
        g_array_set_size(collection->ids, 0);
}

/* Returns whether the collection is complete. */
static bool go_on(struct collection *collection)
{
    struct scan *scan = &collection->adapter->scan;
    if (!visit_some(collection, collection->ids))
        return false;
    int64_t began = g_get_monotonic_time();
    bool is_done = visit_some(collection, scan->ids);
    scan->cost += g_get_monotonic_time() - began;
    return is_done || !collection->is_whole;
}

/* Returns false if slurmctld began to shut down meanwhile. */
static bool pause_for(struct collection *collection, int microseconds)
{
    uint64_t tables = cluster_tables_fingerprint();
    locks_pause(collection->adapter, microseconds);
    if (!slurm_has_state())
        return false;
    if (tables != cluster_tables_fingerprint())
        cluster_collect(collection->adapter, collection->changes);
    return true;
}

/* A script opens one partition after another. Acting on each would cost a whole scan, and let the
 * jobs of the first pass better ones. */
static bool wait_for_quiet(struct collection *collection)
{
    struct adapter *adapter = collection->adapter;
    uint64_t last = adapter->epoch;
    for (int waits = 0; list_count(job_list) >= MANY_JOBS && waits < MOST_WAITS_FOR_QUIET;
         waits++) {
        uint64_t epoch = take_epoch(adapter, adapter->rights_fingerprint);
        if (epoch == last)
            break;
        if (!pause_for(collection, QUIET_MICROSECONDS))
            return false;
        last = epoch;
    }
    return true;
}

static bool visit_in_slices(struct collection *collection)
{
    struct adapter *adapter = collection->adapter;
    begin(collection);
    int slices = 1;
    for (; !go_on(collection); slices++) {
        if (!pause_for(collection, SHORTEST_PAUSE))
            return false;
        if (collection->cluster != adapter->clusters)
            begin(collection);
    }
    /* The nodes of a job that was seen to end are not free until its epilog has. */
    if (slices > 1)
        cluster_collect_statuses(adapter, false, collection->changes);
    return true;
}

static void follow_up(const struct collection *collection)
{
    struct adapter *adapter = collection->adapter;
    jobs_announce_settling_licences(collection);
    /* A start can take other jobs to their limits, and those must then reserve nothing. */
    if (collection->has_seen_a_start && accounting_enforce & ACCOUNTING_ENFORCE_LIMITS)
        adapter->next_sweep = MIN(adapter->next_sweep,
                                  adapter->collected_at + 1
                                      + g_hash_table_size(adapter->notes) / JOBS_SWEPT_PER_SECOND);
    if (adapter->host.only_watches)
        return;
    if (collection->splits_arrays && !adapter->must_split_arrays)
        g_atomic_int_set(&adapter->wants_scan, true);
    adapter->must_split_arrays = collection->splits_arrays;
    if (collection->stages_in)
        bb_g_job_try_stage_in();
}

void scan_jobs(struct adapter *adapter, struct changes *changes)
{
    g_autoptr(GArray) choices = g_array_new(false, false, sizeof(struct choice)),
                      ids = g_array_new(false, false, sizeof(uint32_t)),
                      settling = licences_create();
    struct collection collection = {adapter, changes, ids, choices, settling};
    if (wait_for_quiet(&collection) && visit_in_slices(&collection))
        follow_up(&collection);
    else
        cluster_retract(adapter, changes);
}

void scan_finish(struct adapter *adapter, struct changes *changes)
{
    struct scan *scan = &adapter->scan;
    if (!scan->is_open || scan->ids->len)
        return;
    scan->is_open = false;
    if (scan->seen != g_hash_table_size(adapter->notes))
        jobs_forget_unseen(adapter, changes);
    scan->rests_until =
        g_get_monotonic_time() + MIN(SCAN_REST_FACTOR * scan->cost, LONGEST_SCAN_REST);
}
