/* SPDX-License-Identifier: GPL-2.0-or-later */

/* How much less a job would have to ask for to start at once. */
#include "engine/inquiry_private.h"

enum {
    MOST_WINDOWS = 24,
    MOST_WAYS = 64, /* each of some 60 tries searches them all */
};

enum axis { AXIS_SECONDS, AXIS_MINUTES, AXIS_NODES, AXIS_TASKS, AXIS_PROCS, AXIS_MEGABYTES };

static amount_t *memory_asked(struct part *part)
{
    return part->memory_per_proc             ? &part->memory_per_proc
           : part->per_task[RESOURCE_MEMORY] ? &part->per_task[RESOURCE_MEMORY]
                                             : &part->per_node[RESOURCE_MEMORY];
}

static void resize(struct request *request, enum axis axis, int value)
{
    struct part *part = request->parts;
    switch (axis) {
    case AXIS_SECONDS:
    case AXIS_MINUTES:
        request->time_limit = (seconds_t)value * (axis == AXIS_MINUTES ? MINUTE : 1);
        request->least_time = 0;
        return;
    case AXIS_NODES:
        part->tasks = (int)MAX((int64_t)part->tasks * value / part->min_nodes, value);
        request->nodes = part->min_nodes = part->max_nodes = value;
        break;
    case AXIS_TASKS:
        part->tasks = value;
        part->min_procs_per_node = (amount_t)MIN(part->min_procs_per_node,
                                                 (int64_t)value * part->per_task[RESOURCE_PROCS]);
        break;
    case AXIS_PROCS:
        part->per_task[RESOURCE_PROCS] = value;
        part->min_procs_per_node = MIN(part->min_procs_per_node, value);
        break;
    case AXIS_MEGABYTES:
        *memory_asked(part) = value;
    }
    request_add_up(request);
}

static struct submission *resized(const struct inquiry *inquiry, const struct submission *original,
                                  enum axis axis, int value)
{
    struct submission *copy =
        submission_copy(original, inquiry->snapshot->site->cluster->n_resources);
    for (int i = 0; i < copy->n_requests; i++)
        resize(&copy->requests[i], axis, value);
    return copy;
}

/* The submission with the greatest value from `least` to `most` with which it starts, or null. */
static struct submission *greatest(struct inquiry *inquiry, const struct submission *original,
                                   enum axis axis, int64_t least, int64_t most)
{
    struct submission *best = nullptr;
    for (int64_t guess = least; least <= most; guess = least + (most - least + 1) / 2) {
        g_autoptr(submission_t) tried = resized(inquiry, original, axis, (int)guess);
        g_autoptr(booking_t) booking = inquiry_try(inquiry, tried);
        if (booking) {
            submission_unref(best);
            best = g_steal_pointer(&tried);
            least = guess + 1;
        } else {
            most = best ? guess - 1 : 0;
        }
    }
    return best;
}

static struct submission *narrowed(struct inquiry *inquiry, const struct submission *submission)
{
    const struct part *part = submission->requests->parts;
    if (part->required || part->quorums)
        return nullptr;
    if (part->min_nodes > 1)
        return greatest(inquiry, submission, AXIS_NODES, 1, part->min_nodes - 1);
    return part->tasks > 1
               ? greatest(inquiry, submission, AXIS_TASKS, 1, part->tasks - 1)
               : greatest(inquiry, submission, AXIS_PROCS, 1, part->per_task[RESOURCE_PROCS] - 1);
}

/* Takes over `changed`, which may be null. */
static void add_alternative(GArray *alternatives, const struct submission *original,
                            struct submission *changed)
{
    if (!changed)
        return;
    const struct request *old = original->requests, *new = changed->requests;
    bool is_narrower = new->procs != old->procs || new->nodes != old->nodes;
    struct alternative alternative = {new->time_limit != old->time_limit ? new->time_limit : 0,
                                      is_narrower ? new->procs : 0, is_narrower ? new->nodes : 0,
                                      !is_narrower && new->memory != old->memory ? new->memory : 0,
                                      changed};
    g_array_append_val(alternatives, alternative);
}

/* With these, asking for less can cost a job its place. */
static bool order_follows_size(const struct snapshot *snapshot)
{
    const struct formula *formula = &snapshot->formula;
    for (int i = 0; i < formula->n_factors; i++)
        if (component_of(formula->factors[i]) == COMPONENT_RES
            || formula->factors[i] == FACTOR_TARGET_XFACTOR)
            return true;
    return snapshot->quotas != nullptr;
}

void alternatives_find(struct inquiry *inquiry, const struct job_status *status,
                       GArray *alternatives)
{
    const struct snapshot *snapshot = inquiry->snapshot;
    const struct submission *submission = status->claim->job->submission;
    int ways = 0;
    for (int i = 0; i < status->claim->n_options; i++)
        ways += status->claim->options[i].placement->n_domains;
    if (submission->components || submission->requests->n_parts > 1
        || (status->claim->is_costly && ways > MOST_WAYS) || nodeset_next(inquiry->open, 0) < 0)
        return;
    guint position = order_follows_size(snapshot) ? snapshot->waiting->len
                                                  : (guint)(status - waiting_at(inquiry, 0));
    int64_t minutes = (status->option->duration - 1) / MINUTE;
    inquiry_stand(inquiry, position, status, status->option->duration);
    g_autoptr(booking_t) as_it_is = inquiry_try(inquiry, submission);
    if (!as_it_is) {
        add_alternative(alternatives, submission, narrowed(inquiry, submission));
        add_alternative(alternatives, submission,
                        greatest(inquiry, submission, AXIS_MINUTES, 1, minutes));
        add_alternative(alternatives, submission,
                        greatest(inquiry, submission, AXIS_MEGABYTES, 1,
                                 *memory_asked(submission->requests->parts) - 1));
    }
    if (!as_it_is && !alternatives->len && minutes) {
        g_autoptr(submission_t) brief = resized(inquiry, submission, AXIS_MINUTES, 1),
                                small = narrowed(inquiry, brief);
        add_alternative(alternatives, submission,
                        small ? greatest(inquiry, small, AXIS_MINUTES, 1, minutes) : nullptr);
    }
    inquiry_leave(inquiry);
}

GPtrArray *inquiry_windows(struct inquiry *inquiry, const struct submission *submission)
{
    const struct snapshot *snapshot = inquiry->snapshot;
    GPtrArray *windows = g_ptr_array_new_with_free_func((GDestroyNotify)booking_unref);
    inquiry_stand(inquiry, snapshot->waiting->len, nullptr, YEAR);
    int64_t most = MIN(inquiry->board->timeline->free_procs, AMOUNT_MAX);
    for (seconds_t least = MAX(submission->requests->time_limit, 1);
         least <= YEAR && windows->len < MOST_WINDOWS;) {
        g_autoptr(submission_t) timed = resized(inquiry, submission, AXIS_SECONDS, (int)least),
                                widest = greatest(inquiry, timed, AXIS_TASKS,
                                                  submission->requests->parts->tasks, most),
                                longest = widest
                                              ? greatest(inquiry, widest, AXIS_SECONDS, least, YEAR)
                                              : nullptr;
        struct booking *booking = longest ? inquiry_try(inquiry, longest) : nullptr;
        if (!booking)
            break;
        g_ptr_array_add(windows, booking);
        /* The last ones grow fast, so that the longest is always among them. */
        least = longest->requests->time_limit * (windows->len < MOST_WINDOWS / 2 ? 1 : 3) + 1;
        least = least > YEAR && longest->requests->time_limit < YEAR ? YEAR : least;
        most = longest->requests->parts->tasks - 1;
    }
    inquiry_leave(inquiry);
    return windows;
}
