/* SPDX-License-Identifier: GPL-2.0-or-later */

/* Requeues that slurmctld may not have saved yet, whoever made them. If a crash undoes one, the
 * job's node has ended the run all the same, and its report would be the end of the job. */
#include "plugin/slurm/adapter.h"
#include "service/store.h"

/* Slurm saves within 5 s, but after a step back of the clock only once that has caught up. */
static constexpr int64_t KEPT_MICROSECONDS = (int64_t)5 * MINUTE * G_USEC_PER_SEC;

struct requeue {
    uint32_t job_id;
    uint16_t restarts; /* Slurm's count, this one included */
    bool is_held;
    int64_t seen_at; /* on the monotonic clock */
};

static bool is_whole(json_object *document, GError **error)
{
    return json_object_is_type(get_object(document, "requeues"), json_type_array)
           || fail(error, "it has no list of requeues");
}

/* It speaks of Slurm's state, so it is beside that and not in Lanai's directory. */
static const struct stored_file file = {"lanai.requeues", "lanai-requeues", 1, is_whole};

void requeues_init(struct requeues *requeues)
{
    *requeues = (struct requeues){g_array_new(false, false, sizeof(struct requeue))};
}

void requeues_clear(struct requeues *requeues)
{
    g_array_unref(requeues->recent);
    json_object_put(requeues->saved);
}

void requeues_read(struct adapter *adapter)
{
    g_autofree char *directory = g_path_get_dirname(adapter->host.state_directory),
                    *remark = nullptr;
    g_autoptr(GError) problem = nullptr;
    adapter->requeues.saved = store_read(directory, &file, &remark, &problem);
    adapter->requeues.may_save = !problem;
    if (remark || problem)
        host_log(&adapter->host, MESSAGE_ERROR, "%s", problem ? problem->message : remark);
}

void requeues_make_again(struct adapter *adapter)
{
    g_autoptr(json_object) saved = g_steal_pointer(&adapter->requeues.saved);
    json_object *list = get_object(saved, "requeues");
    adapter->requeues.is_unsaved |= array_length(list) > 0;
    /* Without a crash Slurm has forgotten nothing. The latest of a job's says if it is held. */
    for (size_t i = adapter->steps_linger_until ? array_length(list) : 0; i-- > 0;) {
        const json_object *entry = json_object_array_get_idx(list, i);
        job_record_t *job = find_job_record((uint32_t)get_integer(entry, "job"));
        if (job && job->details && job->restart_cnt < get_integer(entry, "restarts")
            && !IS_JOB_CANCELLED(job))
            requeue_again(adapter, job, get_flag(entry, "held"));
    }
}

void requeues_note(struct adapter *adapter, const job_record_t *job)
{
    struct requeue requeue = {job->job_id, job->restart_cnt, IS_JOB_PENDING(job) && !job->priority,
                              g_get_monotonic_time()};
    g_array_append_val(adapter->requeues.recent, requeue);
    adapter->requeues.is_unsaved = true;
}

static void drop_the_old(struct requeues *requeues)
{
    GArray *recent = requeues->recent;
    guint old = 0;
    for (int64_t before = g_get_monotonic_time() - KEPT_MICROSECONDS;
         old < recent->len && g_array_index(recent, struct requeue, old).seen_at < before;)
        old++;
    if (!old)
        return;
    g_array_remove_range(recent, 0, old);
    /* An old one does no harm until its job's id is used again. */
    requeues->is_unsaved |= !recent->len;
}

void requeues_save(struct adapter *adapter)
{
    struct requeues *requeues = &adapter->requeues;
    drop_the_old(requeues);
    if (!requeues->is_unsaved || !requeues->may_save)
        return;
    g_autoptr(json_object) document = document_create(file.format, file.version);
    json_object *list = put_object(document, "requeues", json_object_new_array());
    for (guint i = 0; i < requeues->recent->len; i++) {
        const struct requeue *requeue = &g_array_index(requeues->recent, struct requeue, i);
        json_object *entry = append_object(list);
        put_integer(entry, "job", requeue->job_id);
        put_integer(entry, "restarts", requeue->restarts);
        put_flag(entry, "held", requeue->is_held);
    }
    g_autofree char *directory = g_path_get_dirname(adapter->host.state_directory);
    /* If it fails, so does Slurm's saving of its state, which says why. */
    requeues->is_unsaved = !store_write(directory, &file, document, nullptr);
}
