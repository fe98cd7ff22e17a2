/* SPDX-License-Identifier: GPL-2.0-or-later */

#include "sched/calendar.h"

#include <string.h>

struct task_size {
    amount_t procs, memory; /* no procs: a whole node */
    int least_per_node;
};

struct plot {
    int node;
    int tasks;
    int penalty; /* down, or shared with another reservation */
    seconds_t free_from;
    amount_t memory;
};

static struct task_size task_size_of(const GPtrArray *settings)
{
    const struct setting *resources = settings_find(settings, KEY_TASK_SIZE);
    struct task_size size = {.least_per_node =
                                 (int)MAX(settings_number(settings, KEY_TASKS_PER_NODE, 1), 1)};
    for (guint i = 0; resources && i < resources->items->len; i++) {
        const struct item *item = &g_array_index(resources->items, struct item, i);
        if (!g_ascii_strncasecmp(item->name, "PROC", 4))
            size.procs = (amount_t)item->number;
        else if (!g_ascii_strcasecmp(item->name, "MEM"))
            size.memory = (amount_t)item->number;
    }
    return size;
}

static struct nodeset *allowed_nodes(const struct layout *layout, const GPtrArray *settings)
{
    const struct setting *hosts = settings_find(settings, KEY_HOST_LIST),
                         *partition = settings_find(settings, KEY_PARTITION);
    const struct setting *features = settings_find(settings, KEY_NODE_FEATURES);
    g_autoptr(pattern_t) pattern =
        hosts ? pattern_compile(hosts->text, SCOPE_NODE, nullptr) : nullptr;
    struct nodeset *nodes =
        pattern ? layout_match(layout, pattern) : nodeset_create_full(layout->cluster->n_nodes);
    layout_require_features(layout, features, nodes);
    int index = partition ? layout_find_partition(layout, partition->text) : 0;
    if (index < 0
        || (!hosts && !features && !partition && !settings_find(settings, KEY_TASK_COUNT)))
        nodeset_clear(nodes);
    else if (partition)
        nodeset_intersect(nodes, layout->partitions[index].nodes);
    return nodes;
}

/* Returns, by node, the processors that overlapping reservations hold; and drops the nodes that
 * being DEDICATED rules out. */
static amount_t *survey(const struct reservation *reservation, const struct ground *ground,
                        bool takes_whole_nodes, struct nodeset *nodes)
{
    amount_t *held = g_new0(amount_t, nodes->size);
    POINTERS_FOREACH (ground->others, const struct reservation, other) {
        unsigned flags = reservation->flags | other->flags;
        for (guint i = 0; other->start < reservation->end && other->end > reservation->start
                          && i < other->shares->len;
             i++) {
            const struct share *share = &g_array_index(other->shares, struct share, i);
            int node = cluster_find_node(ground->layout->cluster, share->node);
            if (node < 0)
                continue;
            held[node] = MIN(held[node] + (share->procs ? share->procs : AMOUNT_MAX), AMOUNT_MAX);
            /* The host's reservations come and go without regard to ours, so they rule nothing out.
             */
            if (other->origin != ORIGIN_HOST && flags & RESERVATION_DEDICATED
                && (takes_whole_nodes || !share->procs || flags & RESERVATION_WHOLE_NODES))
                nodeset_put(nodes, node, false);
        }
    }
    return held;
}

static int compare_plots(const void *first, const void *second)
{
    const struct plot *a = first, *b = second;
    if (a->penalty != b->penalty)
        return a->penalty - b->penalty;
    if (a->free_from != b->free_from)
        return a->free_from < b->free_from ? -1 : 1;
    return a->memory != b->memory ? a->memory - b->memory : b->node - a->node;
}

static GArray *find_plots(const struct reservation *reservation, const struct ground *ground,
                          struct task_size size)
{
    g_autoptr(nodeset_t) nodes = allowed_nodes(ground->layout, reservation->definition->settings);
    g_autofree amount_t *held = survey(reservation, ground, !size.procs, nodes);
    GArray *plots = g_array_new(false, false, sizeof(struct plot));
    NODESET_FOREACH (nodes, node) {
        const amount_t *capacity = ground->layout->nodes[node].capacity;
        amount_t free = capacity[RESOURCE_PROCS] - held[node];
        bool shared =
            size.procs ? free < (int64_t)size.procs * size.least_per_node : held[node] > 0;
        int tasks = size.procs ? (shared ? capacity[RESOURCE_PROCS] : free) / size.procs : 1;
        tasks = size.memory ? MIN(tasks, capacity[RESOURCE_MEMORY] / size.memory) : tasks;
        struct plot plot = {node, tasks, 2 * !nodeset_has(ground->up, node) + shared,
                            MAX(ground->busy_until[node], reservation->start),
                            capacity[RESOURCE_MEMORY]};
        if (tasks >= (size.procs ? size.least_per_node : 1)
            && !(shared && size.procs && reservation->flags & RESERVATION_DEDICATED))
            g_array_append_val(plots, plot);
    }
    return plots;
}

/* The partition of the best node, among those that have room for all the tasks; else -1 for any. */
static int choose_partition(const struct layout *layout, const GArray *plots, int64_t wanted)
{
    g_autofree int64_t *tasks = g_new0(int64_t, layout->n_partitions);
    for (guint i = 0; i < plots->len; i++) {
        const struct plot *plot = &g_array_index(plots, struct plot, i);
        if ((tasks[layout->nodes[plot->node].partition] += plot->tasks) >= wanted)
            return layout->nodes[plot->node].partition;
    }
    return -1;
}

static int compare_plot_nodes(const void *a, const void *b)
{
    return ((const struct plot *)a)->node - ((const struct plot *)b)->node;
}

bool reservation_place(struct reservation *reservation, const struct ground *ground)
{
    const struct layout *layout = ground->layout;
    struct task_size size = task_size_of(reservation->definition->settings);
    int64_t wanted = (int64_t)settings_number(reservation->definition->settings, KEY_TASK_COUNT, 0);
    g_autoptr(GArray) plots = find_plots(reservation, ground, size);
    int64_t left = wanted;
    g_array_sort(plots, compare_plots);
    int partition = wanted ? choose_partition(layout, plots, wanted) : -1;
    for (guint i = 0; i < plots->len; i++) {
        struct plot *plot = &g_array_index(plots, struct plot, i);
        bool taken =
            !wanted
            || (left > 0 && (partition < 0 || layout->nodes[plot->node].partition == partition));
        plot->tasks = taken ? (int)CLAMP(left, size.least_per_node, plot->tasks) : 0;
        left -= plot->tasks;
    }
    g_array_sort(plots, compare_plot_nodes);
    seconds_t delay = 0;
    for (guint i = 0; i < plots->len; i++) {
        const struct plot *plot = &g_array_index(plots, struct plot, i);
        if (!plot->tasks)
            continue;
        reservation_add_share(reservation, layout->cluster->nodes[plot->node].name,
                              size.procs * plot->tasks, size.procs ? size.memory * plot->tasks : 0);
        delay = MAX(delay, plot->free_from - reservation->start);
    }
    if (reservation->origin == ORIGIN_ADMIN && reservation->flags & RESERVATION_SLIDES) {
        reservation->start += delay;
        reservation->end = MIN(reservation->end + delay, NEVER);
    }
    return reservation->shares->len && left <= 0;
}

static guint fingerprint_of(const struct record *record)
{
    guint fingerprint = 0;
    POINTERS_FOREACH (record->settings, const struct setting, setting)
        if (setting->key < KEY_USER_LIST)
            fingerprint += g_str_hash(setting->keyword) * (g_str_hash(setting->text) | 1);
    return fingerprint;
}

/* Counted tasks stay where they are, unless a node is gone, or is down and they may move. */
static bool keep_nodes(struct reservation *reservation, const struct reservation *before,
                       const struct ground *ground)
{
    const GPtrArray *settings = reservation->definition->settings;
    if (!before || before->fingerprint != reservation->fingerprint
        || !settings_find(settings, KEY_TASK_COUNT))
        return false;
    struct task_size size = task_size_of(settings);
    int64_t tasks = 0;
    for (guint i = 0; i < before->shares->len; i++) {
        const struct share *share = &g_array_index(before->shares, struct share, i);
        int node = cluster_find_node(ground->layout->cluster, share->node);
        if (node < 0 || (reservation->flags & RESERVATION_MOVES && !nodeset_has(ground->up, node)))
            return false;
        tasks += size.procs ? share->procs / size.procs : 1;
    }
    if ((double)tasks < settings_number(settings, KEY_TASK_COUNT, 0))
        return false;
    for (guint i = 0; i < before->shares->len; i++) {
        const struct share *share = &g_array_index(before->shares, struct share, i);
        reservation_add_share(reservation, share->node, share->procs, share->memory);
    }
    return true;
}

struct unfolding {
    const struct calendar_inputs *inputs;
    struct ground ground;
    GPtrArray *all, *made;
    GHashTable *previous;
    GDate today;
    seconds_t next_change;
};

/* The moment at which the wall clock shows `offset` past that day's midnight. */
static seconds_t local_time(const struct unfolding *unfolding, GDate day, seconds_t offset)
{
    g_date_add_days(&day, offset / DAY);
    g_autoptr(GDateTime) time =
        g_date_time_new(unfolding->inputs->zone, g_date_get_year(&day), g_date_get_month(&day),
                        g_date_get_day(&day), (int)(offset % DAY / HOUR),
                        (int)(offset % HOUR / MINUTE), (double)(offset % MINUTE));
    return time ? g_date_time_to_unix(time) : NEVER;
}

static void add_period(struct unfolding *unfolding, const struct record *record, const char *suffix,
                       seconds_t start, seconds_t end)
{
    g_autofree char *id = g_strconcat(record->name, ".", suffix, nullptr);
    if (end <= MAX(start, unfolding->inputs->now)
        || g_hash_table_contains(unfolding->inputs->spent, id))
        return;
    struct reservation *reservation = reservation_create(id, record->name, ORIGIN_STANDING);
    reservation->start = start;
    reservation->end = end;
    reservation->fingerprint = fingerprint_of(record);
    reservation_define(reservation, unfolding->ground.layout->policy, record);
    if (!keep_nodes(reservation, g_hash_table_lookup(unfolding->previous, id), &unfolding->ground))
        reservation_place(reservation, &unfolding->ground);
    g_ptr_array_add(unfolding->made, reservation);
    g_ptr_array_add(unfolding->all, reservation);
}

static void unfold_record(struct unfolding *unfolding, const struct record *record)
{
    const GPtrArray *settings = record->settings;
    enum period period = settings_number(settings, KEY_PERIOD, PERIOD_DAY);
    if (period == PERIOD_FOREVER) {
        add_period(unfolding, record, "0", 0, NEVER);
        return;
    }
    int days = period == PERIOD_WEEK ? 7 : 1;
    double start = settings_number(settings, KEY_START_TIME, 0),
           end = settings_number(settings, KEY_END_TIME, 0);
    if (period == PERIOD_WEEK) {
        start = settings_number(settings, KEY_WEEK_START_TIME, start);
        end = settings_number(settings, KEY_WEEK_END_TIME, end);
    }
    unsigned weekdays =
        period == PERIOD_WEEK ? ~0U : (unsigned)settings_number(settings, KEY_DAYS, ~0U);
    /* The period before this one may not have ended yet. */
    GDate day = unfolding->today;
    g_date_subtract_days(&day, days + (period == PERIOD_WEEK ? g_date_get_weekday(&day) % 7 : 0));
    int periods =
        MAX((int)settings_number(settings, KEY_PERIODS_AHEAD, 2), unfolding->inputs->least_periods);
    for (int i = 0; i <= periods; i++, g_date_add_days(&day, days)) {
        char suffix[16];
        g_date_strftime(suffix, sizeof suffix, "%Y%m%d", &day);
        if (weekdays >> g_date_get_weekday(&day) % 7 & 1)
            add_period(
                unfolding, record, suffix, local_time(unfolding, day, (seconds_t)start),
                local_time(unfolding, day, (seconds_t)end + (end <= start ? days * DAY : 0)));
    }
    unfolding->next_change = local_time(unfolding, unfolding->today, DAY);
}

GPtrArray *calendar_unfold(const struct calendar_inputs *inputs, seconds_t *next_change)
{
    g_autoptr(GPtrArray) all = g_ptr_array_new();
    g_autoptr(GHashTable) previous = g_hash_table_new(g_str_hash, g_str_equal);
    struct unfolding unfolding = {inputs,   inputs->ground,      all, reservations_create(),
                                  previous, .next_change = NEVER};
    g_ptr_array_extend(all, (GPtrArray *)inputs->ground.others, nullptr, nullptr);
    unfolding.ground.others = all;
    POINTERS_FOREACH (inputs->previous, struct reservation, reservation)
        g_hash_table_insert(previous, reservation->id, reservation);
    g_autoptr(GDateTime) utc = g_date_time_new_from_unix_utc(inputs->now);
    g_autoptr(GDateTime) local = g_date_time_to_timezone(utc, inputs->zone);
    g_date_clear(&unfolding.today, 1);
    g_date_set_dmy(&unfolding.today, g_date_time_get_day_of_month(local),
                   g_date_time_get_month(local), g_date_time_get_year(local));
    POINTERS_FOREACH (inputs->ground.layout->policy->records[SCOPE_STANDING], const struct record,
                      record)
        unfold_record(&unfolding, record);
    *next_change = unfolding.next_change;
    return unfolding.made;
}
