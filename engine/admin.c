/* SPDX-License-Identifier: GPL-2.0-or-later */

/* What an admin can do to waiting jobs. */
#include "engine/engine_private.h"

GPtrArray *engine_jobs_named(const struct engine *engine, const char *id, bool only_waiting)
{
    GPtrArray *jobs = g_ptr_array_new_with_free_func((GDestroyNotify)job_unref);
    GHashTableIter iterator;
    g_hash_table_iter_init(&iterator, engine->entries);
    for (struct entry *entry; g_hash_table_iter_next(&iterator, nullptr, (void **)&entry);)
        if (!entry->dropped && entry->job->state != JOB_IS_OVER
            && (!only_waiting || entry->job->state == JOB_IS_WAITING)
            && (!id || id_names_job(id, entry->job->id)))
            g_ptr_array_add(jobs, job_ref(entry->job));
    g_ptr_array_sort(jobs, job_compare_keys);
    return jobs;
}

void engine_change_holds(struct engine *engine, uint64_t key, unsigned add, unsigned remove)
{
    struct entry *entry = entry_find(engine, key);
    if (!entry)
        return;
    if (remove & entry->holds & HOLD_BATCH)
        entry->deferrals = 0;
    if (remove & HOLD_DEFER)
        entry->wait_until = 0;
    entry->holds = (entry->holds | add) & ~remove;
    entry_touch(engine, entry);
}

void engine_set_priority(struct engine *engine, uint64_t key, int value, bool is_relative)
{
    struct entry *entry = entry_find(engine, key);
    if (!entry)
        return;
    entry->contender.system_priority = is_relative ? 0 : value;
    entry->dossier.priority_offset = is_relative ? value : 0;
    entry_touch(engine, entry);
}

char *engine_qos_refusal(struct engine *engine, const struct job *job, const char *qos)
{
    g_autoptr(submission_t) asked = submission_copy(job->submission, 0);
    g_free(asked->qos);
    asked->qos = g_strdup(qos);
    asked->qos_origin = QOS_GRANTED;
    const struct identity *identity = identity_of(engine->site, asked, asked->requests->class_name);
    return identity->refusal.code ? reason_sentence(&identity->refusal, engine->now) : nullptr;
}

void engine_urge(struct engine *engine, uint64_t key, enum force force, const struct nodeset *nodes)
{
    struct entry *entry = entry_find(engine, key);
    if (!entry || entry->dossier.urging)
        return;
    entry->dossier.urging = g_memdup2(&(struct urging){force, nodes ? nodeset_ref(nodes) : nullptr},
                                      sizeof(struct urging));
    g_array_append_val(engine->urged, key);
}

void entry_end_urging(struct entry *entry)
{
    if (entry && entry->dossier.urging) {
        nodeset_unref(entry->dossier.urging->nodes);
        g_clear_pointer(&entry->dossier.urging, g_free);
    }
}

void engine_pause(struct engine *engine, const char *by)
{
    entries_detach_all(engine);
    g_free(engine->paused_by);
    engine->paused_by = g_strdup(by);
}
