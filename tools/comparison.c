/* SPDX-License-Identifier: GPL-2.0-or-later */

#include "tools/comparison.h"

#include "tools/command.h"

#define LOGGED_NAME "as logged"

enum { SIZE_STEP = 4, MOST_GROUPS_SHOWN = 10, LEAST_LABEL = 22, MOST_LABEL = 60 };

struct field {
    const struct schedule *schedules;
    int count;
    int64_t procs;
};

struct group {
    const char *name;
    double work;
};

static void put_score(json_object *object, const struct score *score, const struct scorecard *card,
                      int64_t procs)
{
    double jobs = (double)MAX(score->jobs, 1);
    put_integer(object, "jobs", score->jobs);
    put_number(object, "mean_wait", score->waits / jobs);
    put_number(object, "mean_bounded_slowdown", score->slowdowns / jobs);
    put_integer(object, "max_wait", score->max_wait);
    put_number(object, "utilization",
               score->work / (double)procs / (double)MAX(card->last_end - card->first_submit, 1));
}

/* Returns whether any schedule has such jobs. */
static bool put_widths(json_object *group, const struct field *field, int64_t least, int64_t most)
{
    put_own_text(group, "name",
                 least == most ? g_strdup_printf("%lld", (long long)least)
                               : g_strdup_printf("%lld-%lld", (long long)least, (long long)most));
    json_object *results = put_object(group, "results", json_object_new_array());
    bool has_jobs = false;
    for (int i = 0; i < field->count; i++) {
        const struct scorecard *card = field->schedules[i].card;
        struct score score = scorecard_of_widths(card, least, most);
        put_score(append_object(results), &score, card, field->procs);
        has_jobs |= score.jobs > 0;
    }
    return has_jobs;
}

static void put_sizes(json_object *groups, const struct field *field)
{
    for (int64_t least = 1, most = 1; least <= field->procs; least = most + 1, most *= SIZE_STEP)
        if (!put_widths(append_object(groups), field, least, MIN(most, field->procs)))
            json_object_array_del_idx(groups, array_length(groups) - 1, 1);
}

static GHashTable *table_of(const struct scorecard *card, enum scope scope)
{
    return scope == SCOPE_USER ? card->users : card->classes;
}

static int compare_groups(const void *first, const void *second)
{
    const struct group *a = first, *b = second;
    return a->work != b->work ? (a->work < b->work) - (a->work > b->work)
                              : strcmp(a->name, b->name);
}

/* Those with the most work come first. */
static void put_names(json_object *groups, const struct field *field, enum scope scope)
{
    g_autoptr(GArray) order = g_array_new(false, false, sizeof(struct group));
    g_autoptr(GHashTable) seen = g_hash_table_new(g_str_hash, g_str_equal);
    for (int i = 0; i < field->count; i++) {
        GHashTableIter iterator;
        g_hash_table_iter_init(&iterator, table_of(field->schedules[i].card, scope));
        for (void *name, *score; g_hash_table_iter_next(&iterator, &name, &score);)
            if (g_hash_table_add(seen, name))
                g_array_append_vals(order, &(struct group){name, ((struct score *)score)->work}, 1);
    }
    g_array_sort(order, compare_groups);
    for (guint place = 0; place < order->len; place++) {
        const char *name = g_array_index(order, struct group, place).name;
        json_object *group = append_object(groups);
        put_text(group, "name", name);
        json_object *results = put_object(group, "results", json_object_new_array());
        for (int i = 0; i < field->count; i++) {
            const struct scorecard *card = field->schedules[i].card;
            const struct score *score = g_hash_table_lookup(table_of(card, scope), name);
            put_score(append_object(results), score ? score : &(struct score){}, card,
                      field->procs);
        }
    }
}

json_object *comparison_create(const struct schedule *schedules, int count, int64_t procs)
{
    struct field field = {schedules, count, procs};
    json_object *document = document_create("lanai-comparison", 1);
    put_integer(document, "procs", procs);
    json_object *list = put_object(document, "schedules", json_object_new_array());
    for (const struct schedule *schedule = schedules; schedule < schedules + count; schedule++) {
        json_object *object = append_object(list);
        put_text(object, "name", schedule->policy ? schedule->policy : LOGGED_NAME);
        put_flag(object, "is_logged", !schedule->policy);
        put_integer(object, "skipped", schedule->skipped);
        put_score(object, &schedule->card->all, schedule->card, procs);
        json_object *marks = put_object(object, "started_within", json_object_new_array());
        for (int i = 0; i < N_WAIT_MARKS; i++) {
            json_object *mark = append_object(marks);
            put_integer(mark, "wait", wait_marks[i]);
            put_integer(mark, "jobs", schedule->card->within[i]);
        }
    }
    put_widths(put_object(document, "widest_tenth", json_object_new_object()), &field,
               scorecard_widest_tenth(schedules->card), procs);
    put_sizes(put_object(document, "by_size", json_object_new_array()), &field);
    put_names(put_object(document, "by_user", json_object_new_array()), &field, SCOPE_USER);
    put_names(put_object(document, "by_class", json_object_new_array()), &field, SCOPE_CLASS);
    return document;
}

struct printer {
    json_object *schedules;
    int width; /* of the labels */
    bool all;
};

static int padding(const char *text, int width)
{
    return (int)MAX(width - g_utf8_strlen(text, -1), 0);
}

static void print_heading(const struct printer *printer, const char *title)
{
    say_in(COLOUR_HEADING, "%-*s %9s %12s %10s %13s %12s\n", printer->width, title, "Jobs",
           "Mean wait", "Slowdown", "Longest wait", "Utilization");
}

static void print_results(const struct printer *printer, json_object *results)
{
    JSON_FOREACH (results, result) {
        const char *name =
            get_text(json_object_array_get_idx(printer->schedules, result_index), "name");
        say("  %s%*s %9" G_GINT64_FORMAT, name, padding(name, printer->width - 2), "",
            get_integer(result, "jobs"));
        if (get_integer(result, "jobs"))
            say(" %12s %10.2f %13s %11.1f%%",
                duration_text((seconds_t)(get_number(result, "mean_wait") + 0.5)).text,
                get_number(result, "mean_bounded_slowdown"),
                duration_text(get_integer(result, "max_wait")).text,
                100 * get_number(result, "utilization"));
        putchar('\n');
    }
}

static void print_groups(const struct printer *printer, const char *title, json_object *groups,
                         size_t most)
{
    putchar('\n');
    print_heading(printer, title);
    JSON_FOREACH (groups, group) {
        if (!printer->all && group_index == most) {
            say("and %zu more, with less work; -v shows them\n", array_length(groups) - most);
            return;
        }
        say("%s\n", get_text(group, "name"));
        print_results(printer, get_object(group, "results"));
    }
}

static struct short_text ratio_text(json_object *schedule, json_object *base, const char *key)
{
    struct short_text ratio = {"the same"};
    if (get_number(base, key) > 0)
        g_snprintf(ratio.text, sizeof ratio.text, "%.2fx",
                   get_number(schedule, key) / get_number(base, key));
    else if (get_number(schedule, key) > 0)
        g_strlcpy(ratio.text, "up from 0", sizeof ratio.text);
    return ratio;
}

static void print_verdicts(json_object *schedules)
{
    json_object *base = json_object_array_get_idx(schedules, 0);
    JSON_FOREACH (schedules, schedule)
        if (schedule != base && !get_flag(schedule, "is_logged"))
            say("%s against %s: mean wait %s, slowdown %s, longest wait %s%s\n",
                get_text(schedule, "name"), get_text(base, "name"),
                ratio_text(schedule, base, "mean_wait").text,
                ratio_text(schedule, base, "mean_bounded_slowdown").text,
                ratio_text(schedule, base, "max_wait").text,
                get_integer(schedule, "jobs") == get_integer(base, "jobs")
                    ? ""
                    : "; but they did not run the same jobs");
}

void comparison_print(json_object *comparison, bool all)
{
    struct printer printer = {get_object(comparison, "schedules"), LEAST_LABEL, all};
    JSON_FOREACH (printer.schedules, schedule)
        printer.width = (int)CLAMP(g_utf8_strlen(get_text(schedule, "name"), -1) + 2, printer.width,
                                   MOST_LABEL);
    print_heading(&printer, "All jobs");
    print_results(&printer, printer.schedules);
    print_verdicts(printer.schedules);
    print_groups(&printer, "By size, in processors", get_object(comparison, "by_size"), SIZE_MAX);
    json_object *widest = get_object(comparison, "widest_tenth");
    say("%s, the widest tenth\n", get_text(widest, "name"));
    print_results(&printer, get_object(widest, "results"));
    print_groups(&printer, "By user", get_object(comparison, "by_user"), MOST_GROUPS_SHOWN);
    print_groups(&printer, "By class", get_object(comparison, "by_class"), MOST_GROUPS_SHOWN);
}
