/* SPDX-License-Identifier: GPL-2.0-or-later */

/* What is learnt when Slurm and the plan disagree about a job.
 *
 * After one refusal, the engine offers Slurm every node that has room. If that fails too, or if the
 * plan finds no place at all, Slurm is asked on which nodes it would run the job, and the job waits
 * for those to be empty. If even they will not do, it keeps no nodes waiting, and is only tried. */
#include "plugin/slurm/adapter.h"

enum {
    REFUSALS_BEFORE_ASKING = 3,
    REFUSALS_BEFORE_GIVING_UP = 6,
    QUESTIONS_PER_CYCLE = 20, /* each can take as long as a start */
    COUNTS_KEPT_FOR = 10 * MINUTE,
};

void lesson_free(struct lesson *lesson)
{
    if (!lesson)
        return;
    g_clear_pointer(&lesson->regions, g_ptr_array_unref);
    nodeset_unref(lesson->nodes);
    g_free(lesson->class_name);
    g_free(lesson);
}

static struct lesson *lesson_for(struct job_note *note)
{
    return note->lesson ? note->lesson : (note->lesson = g_new0(struct lesson, 1));
}

void lesson_note_refusal(struct job_note *note, const job_record_t *job, int code)
{
    struct lesson *lesson = lesson_for(note);
    lesson->refusals++;
    if (code != ESLURM_ACCOUNTING_POLICY)
        return;
    /* Whole nodes and cores come to more than the job asked for. */
    lesson->procs = job->total_cpus;
    lesson->node_count = job->node_cnt_wag;
    lesson->counts_lapse = time(nullptr) + COUNTS_KEPT_FOR;
}

bool lesson_note_status(struct job_note *note, const struct job_status *status)
{
    const struct reason *reason = &status->reason;
    bool finds_no_place = reason->code == REASON_TOO_BIG && !reason->name && !reason->setting;
    const struct lesson *known = note->lesson;
    if (status->claim->components || (known && known->class_name)
        || !(finds_no_place || (known && known->refusals >= REFUSALS_BEFORE_ASKING)))
        return false;
    struct lesson *lesson = lesson_for(note);
    lesson->class_name = g_strdup(status->option->request->class_name);
    lesson->regions = option_regions(status->option);
    return note->must_recheck = lesson->wants_answer = true;
}

static struct nodeset *ask_within(const struct adapter *adapter, job_record_t *job,
                                  const struct nodeset *region)
{
    uint32_t least, wanted, most;
    bitstr_t *bitmap = bitmap_of_nodes(adapter, region);
    bit_and(bitmap, avail_node_bitmap);
    if (job->details->exc_node_bitmap)
        bit_and_not(bitmap, job->details->exc_node_bitmap);
    const bitstr_t *required = job->details->req_node_bitmap;
    bool fits = get_node_cnts(job, job->qos_ptr ? job->qos_ptr->flags : 0, job->part_ptr, &least,
                              &wanted, &most)
                    == SLURM_SUCCESS
                && job_req_node_filter(job, bitmap, true) == SLURM_SUCCESS
                && (!required || bit_super_set((bitstr_t *)required, bitmap))
                && bit_set_count(bitmap) >= (int)MAX(least, 1)
                && narrow_to_first_fit(job, bitmap, least, most) == SLURM_SUCCESS;
    struct nodeset *nodes =
        fits && bit_ffs(bitmap) >= 0 ? nodes_of_bitmap(adapter, bitmap) : nullptr;
    FREE_NULL_BITMAP(bitmap);
    return nodes;
}

static void ask(const struct adapter *adapter, job_record_t *job, struct lesson *lesson)
{
    part_record_t *own = job->part_ptr;
    time_t start = job->start_time;
    uint8_t whole_node = job->details->whole_node;
    g_clear_pointer(&lesson->nodes, nodeset_unref);
    job->part_ptr = find_part_record(lesson->class_name);
    use_features(job, false);
    for (guint i = 0; job->part_ptr && !lesson->nodes && i < lesson->regions->len; i++)
        lesson->nodes = ask_within(adapter, job, lesson->regions->pdata[i]);
    job->part_ptr = own;
    job->start_time = start;
    job->details->whole_node = whole_node;
}

uint64_t lesson_refresh(struct adapter *adapter, job_record_t *job, struct lesson *lesson,
                        bool sweeps)
{
    if (!lesson)
        return 0;
    lesson->wants_answer |= sweeps && lesson->class_name;
    if (lesson->wants_answer && adapter->questions++ < QUESTIONS_PER_CYCLE) {
        ask(adapter, job, lesson);
        lesson->wants_answer = false;
        lesson->only_tries = !lesson->nodes;
    }
    if (lesson->wants_answer)
        adapter->next_due = MIN(adapter->next_due, adapter->collected_at + 1);
    if (lesson->refusals >= REFUSALS_BEFORE_GIVING_UP) {
        g_clear_pointer(&lesson->nodes, nodeset_unref);
        lesson->only_tries = true;
    }
    return lesson->nodes ? nodeset_hash(lesson->nodes) : lesson->only_tries;
}

/* The part of Slurm that answers knows nothing of counted constraints. */
static bool meets_quorums(const struct nodeset *nodes, const struct quorum *quorums)
{
    for (; quorums && quorums->count; quorums++) {
        g_autoptr(nodeset_t) counted = nodeset_copy(nodes);
        nodeset_intersect(counted, quorums->nodes);
        if (nodeset_count(counted) < quorums->count)
            return false;
    }
    return true;
}

void lesson_apply(const struct lesson *lesson, const struct cluster *cluster,
                  struct request *request)
{
    if (!lesson)
        return;
    request->start_only |= lesson->only_tries;
    if (!lesson->nodes || request->is_preferred
        || !g_str_equal(request->class_name, lesson->class_name))
        return;
    struct part *part = request->parts;
    if (!meets_quorums(lesson->nodes, part->quorums)) {
        request->start_only = true;
        return;
    }
    int count = nodeset_count(lesson->nodes);
    /* It is still charged for its share of them. */
    for (int resource = cluster->n_resources - 1; resource >= 0; resource--) {
        int64_t share = (int64_t)divided_up(request_total(request, resource), count);
        NODESET_FOREACH (lesson->nodes, node)
            share = MIN(share, cluster->nodes[node].capacity[resource]);
        part->per_task[resource] = (amount_t)share;
        part->per_node[resource] = 0;
    }
    part_clear(part);
    g_clear_pointer(&request->islands, g_ptr_array_unref);
    *part = (struct part){count,
                          count,
                          count,
                          1,
                          .whole_nodes = part->whole_nodes,
                          .needs_empty_nodes = true,
                          .per_task = part->per_task,
                          .per_node = part->per_node,
                          .required = nodeset_ref(lesson->nodes)};
}
