/* SPDX-License-Identifier: GPL-2.0-or-later */

#include "sched/outlook.h"

#include "sched/board.h"

struct view {
    struct board *board;
    const struct option *option;
    int node;
    struct profile *profile;
    const struct occupant *occupants;
    guint n_occupants;
};

static void cap_span(struct profile *profile, tick_t from, tick_t to, int lane, double most)
{
    if (from >= to)
        return;
    int first = profile_split(profile, from), end = profile_split(profile, to);
    for (int index = first; index < end; index++)
        profile_step(profile, index)[lane] = (int32_t)MIN(profile_step(profile, index)[lane], most);
}

static void close_span(const struct view *view, tick_t from, tick_t to)
{
    cap_span(view->profile, from, to, LANE_PROCS, 0);
}

static void add_span(struct profile *profile, tick_t from, tick_t to, amount_t procs,
                     amount_t memory)
{
    int32_t change[profile->stride];
    memset(change, 0, sizeof change);
    change[LANE_PROCS] = procs;
    change[LANE_MEMORY] = memory;
    profile_add(profile, from, to, change);
}

static struct profile *new_allowance(const struct view *view, double procs)
{
    profile_reset(&view->board->allowance,
                  (int32_t[LANES]){[LANE_PROCS] = (int32_t)MIN(procs, AMOUNT_MAX)}, LANES);
    return &view->board->allowance;
}

static void cap_by_allowance(const struct view *view, const struct profile *allowance,
                             bool counts_jobs)
{
    for (int i = 0; i < allowance->count; i++) {
        int32_t left = profile_step(allowance, i)[LANE_PROCS];
        if (left <= 0 || !counts_jobs)
            cap_span(view->profile, profile_time(allowance, i), profile_time(allowance, i + 1),
                     LANE_PROCS, MAX(left, 0));
    }
}

/* Adds to `unused` what the reservation holds of the node and the jobs inside it have not taken. */
static void add_unused(const struct view *view, const struct fence_post *post, tick_t from,
                       tick_t to, struct profile *unused)
{
    add_span(unused, from, to,
             post->procs ? post->procs
                         : machine_capacity(view->board->site->machine, view->node)[LANE_PROCS],
             post->memory);
    for (guint i = 0; post->procs && i < view->n_occupants; i++) {
        const struct occupant *inside = &view->occupants[i];
        if (inside->access->grants[post->fence].overlap == TICK_NEVER)
            add_span(unused, MAX(from, inside->from), MIN(to, inside->to), -inside->procs,
                     -inside->memory);
    }
}

static void keep_out(const struct view *view, const struct fence_post *post, tick_t overlap)
{
    const struct reservation *reservation = view->board->site->fences[post->fence].reservation;
    const struct timeline *timeline = view->board->timeline;
    seconds_t start = reservation->start + overlap, end = reservation->end - overlap;
    if (overlap && reservation->end - reservation->start <= overlap)
        return;
    /* It may cross either edge by `overlap`; where those stretches meet, it may not cross both. */
    if (start >= end) {
        start = (start + end) / 2;
        end = start + 1;
    }
    tick_t from = timeline_tick(timeline, start), to = timeline_tick(timeline, end);
    if (!post->procs) {
        close_span(view, from, to);
        return;
    }
    struct profile *unused = new_allowance(view, 0);
    add_unused(view, post, from, to, unused);
    for (int i = 0; i < unused->count; i++) {
        const int32_t *step = profile_step(unused, i);
        add_span(view->profile, step[LANE_TIME], profile_time(unused, i + 1),
                 -MAX(step[LANE_PROCS], 0), -MAX(step[LANE_MEMORY], 0));
    }
}

static void keep_inside(const struct view *view, const GArray *posts)
{
    const struct timeline *timeline = view->board->timeline;
    struct profile *inside = new_allowance(view, 0);
    for (guint i = 0; i < posts->len; i++) {
        const struct fence_post *post = &g_array_index(posts, struct fence_post, i);
        const struct reservation *reservation = view->board->site->fences[post->fence].reservation;
        /* Slurm starts a job that would outlast its reservation, and ends it there. */
        seconds_t end = reservation->origin == ORIGIN_HOST ? NEVER : reservation->end;
        if (view->option->access->grants[post->fence].binds)
            add_unused(view, post, timeline_tick(timeline, reservation->start),
                       timeline_tick(timeline, end), inside);
    }
    cap_by_allowance(view, inside, false);
}

static void apply_reservations(const struct view *view, const GArray *posts)
{
    const struct access *access = view->option->access;
    for (guint i = 0; i < posts->len; i++) {
        const struct fence_post *post = &g_array_index(posts, struct fence_post, i);
        if (access->grants[post->fence].overlap < TICK_NEVER)
            keep_out(view, post, access->grants[post->fence].overlap);
    }
    if (access->bound)
        keep_inside(view, posts);
}

/* Caps what the jobs that share a credential with this one may have of the node together. */
static void limit_credential(const struct view *view, enum scope scope, double most,
                             bool counts_jobs)
{
    const struct credential *credential = view->option->identity->credentials[scope];
    struct profile *allowance = new_allowance(view, most);
    for (guint i = 0; i < view->n_occupants; i++) {
        const struct occupant *other = &view->occupants[i];
        if (other->identity->credentials[scope] == credential)
            add_span(allowance, other->from, other->to, counts_jobs ? -1 : -other->procs, 0);
    }
    cap_by_allowance(view, allowance, counts_jobs);
}

static void apply_node_limits(const struct view *view)
{
    const struct layout *layout = view->board->site->layout;
    const struct identity *identity = view->option->identity;
    POINTERS_FOREACH (layout->nodes[view->node].settings, const struct setting, setting) {
        const struct credential *credential =
            setting->per == SCOPE_GLOBAL ? nullptr : identity->credentials[setting->per];
        if (credential && (!setting->per_name || !strcmp(setting->per_name, credential->name)))
            limit_credential(view, setting->per, setting->number,
                             setting->key == KEY_LIMIT(STAGE_RUNNING, MEASURE_JOBS));
        if (setting->key != KEY_LIMIT(STAGE_ONE_JOB, MEASURE_PE))
            continue;
        cap_span(view->profile, 0, TICK_NEVER, LANE_PROCS, setting->number);
        cap_span(view->profile, 0, TICK_NEVER, LANE_MEMORY,
                 setting->number * (double)layout->total_memory / (double)layout->total_procs);
    }
    const double class_procs[] = {
        settings_number(identity->credentials[SCOPE_CLASS]->settings, KEY_MAX_PROCS_PER_NODE, 0),
        identity->reach->max_procs_per_node};
    for (size_t i = 0; i < G_N_ELEMENTS(class_procs); i++)
        if (class_procs[i] > 0)
            limit_credential(view, SCOPE_CLASS, class_procs[i], false);
}

static void bar_surplus(const struct view *view)
{
    const struct machine *machine = view->board->site->machine;
    add_span(view->profile, 0, TICK_NEVER,
             -machine_barred(machine, view->node, view->option->request->sharing.extra_jobs), 0);
    cap_span(view->profile, 0, TICK_NEVER, LANE_PROCS,
             machine_capacity(machine, view->node)[LANE_PROCS]);
}

static void keep_apart(const struct view *view, bool shuns_others)
{
    for (guint i = 0; i < view->n_occupants; i++) {
        const struct occupant *other = &view->occupants[i];
        bool is_stranger = other->identity->credentials[SCOPE_USER]
                           != view->option->identity->credentials[SCOPE_USER];
        if ((is_stranger && (shuns_others || other->shuns_others))
            || (other->procs && other->company != view->option->request->sharing.company))
            close_span(view, other->from, other->to);
    }
}

static void close_unless_empty(const struct view *view)
{
    int32_t all = machine_capacity(view->board->site->machine, view->node)[LANE_PROCS];
    for (int i = 0; i < view->profile->count; i++)
        if (profile_step(view->profile, i)[LANE_PROCS] < all)
            profile_step(view->profile, i)[LANE_PROCS] = 0;
}

void outlook_narrow(void *context, int part, int node, struct profile *profile)
{
    const struct attempt *attempt = context;
    struct board *board = attempt->board;
    const struct site *site = board->site;
    const GArray *occupants = board->occupants ? board->occupants[node] : nullptr;
    struct view view = {board,
                        option_of_part(attempt->option, part),
                        node,
                        profile,
                        occupants ? (struct occupant *)occupants->data : nullptr,
                        occupants ? occupants->len : 0};
    if (site->machine->surplus[node])
        bar_surplus(&view);
    /* Load is taken to last until it is next looked at. */
    if (board->withheld[node])
        add_span(profile, 0,
                 board->now + (tick_t)MIN(policy_number(site->policy, KEY_POLL_INTERVAL), DAY),
                 -board->withheld[node], 0);
    if (site->posts[node])
        apply_reservations(&view, site->posts[node]);
    if (attempt->query.wants[part].shape->sees_only_empty_nodes)
        close_unless_empty(&view);
    if (site->has_node_rules) {
        apply_node_limits(&view);
        keep_apart(&view, view.option->shuns_others
                              || attempt->domain->rules->access == ACCESS_SINGLE_USER);
    }
}

tick_t outlook_opens_at(void *context, int part, int node, tick_t from, tick_t duration)
{
    const struct attempt *attempt = context;
    const struct board *board = attempt->board;
    const GArray *posts = board->site->posts[node];
    const struct grant *grants = option_of_part(attempt->option, part)->access->grants;
    seconds_t start = board->timeline->origin + from;
    for (guint i = 0; posts && i < posts->len; i++) {
        const struct fence_post *post = &g_array_index(posts, struct fence_post, i);
        if (post->start >= start + duration)
            break;
        if (post->end > MAX(start, post->start) && !post->procs && !grants[post->fence].overlap)
            start = post->end;
    }
    return timeline_tick(board->timeline, start);
}
