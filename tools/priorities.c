/* SPDX-License-Identifier: GPL-2.0-or-later */

/* diagnose -p: each waiting job's priority in its parts, in Maui's layout. */
#include <math.h>
#include <stdlib.h>

#include "model/text.h"
#include "tools/diagnose.h"

/* A column of the table: a component, or one of the factors that follow it. */
struct term {
    const char *component, *factor;
    const char *weight;
    int column;
    double value, sum; /* for the job in hand; and its size over all jobs */
};

static GArray *terms_of(json_object *weights, const struct table *table)
{
    GArray *terms = g_array_new(false, false, sizeof(struct term));
    MEMBERS_FOREACH (weights, name) {
        json_object *component = get_object(weights, name),
                    *factors = get_object(component, "factors");
        g_autofree char *path = g_strconcat("components.", name, ".value", nullptr);
        g_array_append_vals(terms,
                            &(struct term){name, nullptr, text_or(component, "weight", "-"),
                                           table_column(table, path)},
                            1);
        MEMBERS_FOREACH (factors, factor) {
            g_autofree char *own = g_strconcat("components.", name, ".factors.", factor, nullptr);
            g_array_append_vals(terms,
                                &(struct term){name, factor, text_or(factors, factor, "-"),
                                               table_column(table, own)},
                                1);
        }
    }
    return terms;
}

#define TERMS_FOREACH(terms, each) \
    for (struct term * (each) = (struct term *)(terms)->data; \
         (each) != (struct term *)(terms)->data + (terms)->len; (each)++)

enum cells { CELLS_HEADINGS, CELLS_WEIGHTS, CELLS_VALUES };

static double size_of_components(const GArray *terms)
{
    double whole = 1e-9;
    TERMS_FOREACH(terms, term)
    whole += term->factor ? 0 : fabs(term->value);
    return whole;
}

/* A component's cell is its percent of the job's priority; a factor's is what it adds to that.
 * Each is five characters, as in Maui, but never cut short. */
static void append_cells(GString *line, const GArray *terms, enum cells cells)
{
    double whole = size_of_components(terms);
    const struct term *end = (struct term *)terms->data + terms->len;
    TERMS_FOREACH(terms, term)
    {
        double value = term->factor ? term->value : 100 * fabs(term->value) / whole;
        g_string_append_c(line, !term->factor ? ' ' : term[-1].factor ? ':' : '(');
        if (cells == CELLS_VALUES)
            text_append_fixed(line, value, 5, value < 999.95 && value > -99.95);
        else
            g_string_append_printf(line, "%5s",
                                   cells == CELLS_WEIGHTS ? term->weight
                                   : term->factor         ? term->factor
                                                          : term->component);
        if (term->factor && (term + 1 == end || !term[1].factor))
            g_string_append_c(line, ')');
    }
}

static void print_line(GString *line, const char *lead, const GArray *terms, enum cells cells)
{
    append_cells(g_string_assign(line, lead), terms, cells);
    say("%s\n", line->str);
}

static void print_table(const struct table *table, GArray *terms)
{
    int id = table_column(table, "id"), priority = table_column(table, "priority"),
        fixed = table_column(table, "fixed_priority"), tier = table_column(table, "tier");
    g_autoptr(GString) line = g_string_new(nullptr);
    bool has_tiers = false;
    say("diagnosing job priority information (partition: ALL)\n\n");
    print_line(line, "Job                    PRIORITY* ", terms, CELLS_HEADINGS);
    print_line(line, "             Weights   --------  ", terms, CELLS_WEIGHTS);
    putchar('\n');
    POINTERS_FOREACH (table->rows, row_t, job) {
        TERMS_FOREACH(terms, term)
        term->sum += fabs(term->value = cell_number(job, term->column));
        g_string_assign(line, cell_text(job, id));
        text_append_fixed(g_string_append_c(line, ' '), floor(cell_number(job, priority)),
                          MAX(31 - (int)line->len - 1, 10), 0);
        append_cells(g_string_append(line, cell_number(job, fixed) ? "* " : "  "), terms,
                     CELLS_VALUES);
        say("%s\n", line->str);
        has_tiers |= strcmp(cell_text(job, tier), cell_text(table->rows->pdata[0], tier)) != 0;
    }
    TERMS_FOREACH(terms, term)
    term->value = term->sum;
    double whole = size_of_components(terms);
    TERMS_FOREACH(terms, term)
    term->value = 100 * term->sum / whole;
    putchar('\n');
    print_line(line, "Percent Contribution   --------  ", terms, CELLS_VALUES);
    say("\n* indicates system prio set on job\n");
    if (has_tiers)
        say("Jobs with a system priority or NTR, in a Slurm reservation or in a higher "
            "PriorityTier "
            "go first, whatever their priority.\n");
}

static int compare_sizes(const void *first, const void *second)
{
    double a = get_number(*(json_object *const *)first, "difference"),
           b = get_number(*(json_object *const *)second, "difference");
    return (fabs(a) < fabs(b)) - (fabs(a) > fabs(b));
}

static void add_difference(json_object *list, const char *component, const char *factor,
                           double first, double second)
{
    if (fabs(first - second) < 0.005)
        return;
    json_object *entry = append_object(list);
    put_text(entry, "component", component);
    put_text(entry, "factor", factor);
    put_number(entry, "ahead", first);
    put_number(entry, "behind", second);
    put_number(entry, "difference", first - second);
}

/* What a component's cap took from the sum of its factors. */
static double cap_of(const GArray *terms, const struct term *component, row_t *job)
{
    double cut = cell_number(job, component->column);
    for (const struct term *term = component + 1;
         term < (struct term *)terms->data + terms->len && term->factor; term++)
        cut -= cell_number(job, term->column);
    return cut;
}

static const char *cause_of_order(const struct table *table, row_t *first, row_t *second)
{
#define BOTH(name) \
    double name##s[] = {cell_number(first, table_column(table, #name)), \
                        cell_number(second, table_column(table, #name))}
    BOTH(tier);
    BOTH(priority);
    BOTH(fixed_priority);
    BOTH(nice);
    BOTH(submit);
    if (tiers[0] > tiers[1])
        return fixed_prioritys[0] ? "an admin has given it a system priority"
                                  : "it is in a higher tier, by its PriorityTier, its Slurm "
                                    "reservation or NTR, and that counts before priority";
    if (prioritys[0] > prioritys[1])
        return fixed_prioritys[0] || fixed_prioritys[1]
                   ? "an admin has set the priority of one of them"
                   : "its priority is higher";
    if (prioritys[0] < prioritys[1] || submits[0] > submits[1])
        return nices[0] < nices[1] && prioritys[0] == prioritys[1]
                   ? "their priorities are equal, and its nice value is lower"
                   : "its quota group is further below its share, which counts before priority";
    return "their priorities are equal, and it was submitted first";
}

/* The rows are in the queue's order. */
static json_object *compare(const struct table *table, const GArray *terms)
{
    row_t *first = table->rows->pdata[0], *second = table->rows->pdata[1];
    int id = table_column(table, "id"), nice = table_column(table, "nice"),
        offset = table_column(table, "priority_offset"), priority = table_column(table, "priority");
    json_object *comparison = json_object_new_object();
    put_text(comparison, "ahead", cell_text(first, id));
    put_text(comparison, "behind", cell_text(second, id));
    put_text(comparison, "because", cause_of_order(table, first, second));
    put_number(comparison, "difference",
               cell_number(first, priority) - cell_number(second, priority));
    json_object *list = put_object(comparison, "factors", json_object_new_array());
    bool is_hosts = false;
    TERMS_FOREACH(terms, term)
    {
        is_hosts |= g_str_equal(term->component, "Host");
        if (term->factor)
            add_difference(list, term->component, term->factor, cell_number(first, term->column),
                           cell_number(second, term->column));
        else if (!is_hosts)
            add_difference(list, term->component, "cap", cap_of(terms, term, first),
                           cap_of(terms, term, second));
    }
    if (!is_hosts)
        add_difference(list, "Job", "nice", -cell_number(first, nice), -cell_number(second, nice));
    add_difference(list, "Job", "setspri", cell_number(first, offset), cell_number(second, offset));
    json_object_array_sort(list, compare_sizes);
    return comparison;
}

static void print_comparison(json_object *comparison)
{
    say_in(COLOUR_HEADING, "\njob %s is ahead of job %s because %s (%+.2f)\n",
           get_text(comparison, "ahead"), get_text(comparison, "behind"),
           get_text(comparison, "because"), get_number(comparison, "difference"));
    JSON_FOREACH (get_object(comparison, "factors"), factor)
        say("  %-4s %-8s %+12.2f  (%.2f against %.2f)\n", get_text(factor, "component"),
            get_text(factor, "factor"), get_number(factor, "difference"),
            get_number(factor, "ahead") + 0.0, get_number(factor, "behind") + 0.0);
}

struct ranked {
    double priority;
    row_t *row;
};

static int compare_priorities(const void *first, const void *second)
{
    const struct ranked *a = first, *b = second;
    return (a->priority < b->priority) - (a->priority > b->priority);
}

static void sort_by_priority(struct table *table)
{
    int priority = table_column(table, "priority");
    g_autoptr(GArray) ranks = g_array_new(false, false, sizeof(struct ranked));
    POINTERS_FOREACH (table->rows, row_t, job)
        g_array_append_vals(ranks, &(struct ranked){cell_number(job, priority), job}, 1);
    g_array_sort(ranks, compare_priorities); /* stable, so ties keep the queue's order */
    for (guint i = 0; i < ranks->len; i++)
        table->rows->pdata[i] = g_array_index(ranks, struct ranked, i).row;
}

int diagnose_priorities(const struct reading_options *reading, char **ids)
{
    json_object *request = request_show(SECTION_JOBS | SECTION_FACTORS, ids);
    if (!reading->json && !*ids)
        put_text(request, "columns", "state,section,priority,fixed_priority,tier");
    g_autoptr(GError) error = nullptr;
    g_autoptr(table_t) table = nullptr;
    g_autoptr(json_object) report = fetch(reading, request, &table, &error);
    if (!report)
        return report_error(error);
    table_keep(table, "section", "active", false);
    table_keep(table, "state", "Hold", false);
    if (!has_every_job(table, ids))
        return EXIT_FAILURE;
    g_autoptr(GArray) terms = terms_of(get_object(report, "weights"), table);
    if (g_strv_length(ids) == 2 && table->rows->len == 2)
        put_object(report, "comparison", compare(table, terms));
    sort_by_priority(table);
    if (reading->json)
        return print_json_with_jobs(report, table);
    print_table(table, terms);
    if (get_object(report, "comparison"))
        print_comparison(get_object(report, "comparison"));
    return EXIT_SUCCESS;
}
