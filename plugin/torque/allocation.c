/* SPDX-License-Identifier: GPL-2.0-or-later */

#include "plugin/torque/allocation.h"

#include <string.h>

#include "model/text.h"

/* A booking of whole nodes has all their processors. The job is given only its own tasks', so that
 * its PBS_NODEFILE is as it asked. */
static int tasks_on_whole_node(const struct part *part, const amount_t *amounts, int n_resources,
                               int most)
{
    for (int resource = 0; resource < n_resources; resource++)
        if (part->per_task[resource])
            most = MIN(most,
                       (amounts[resource] - part->per_node[resource]) / part->per_task[resource]);
    return MIN(most, part->max_tasks_per_node);
}

char *host_list_of(const struct inventory *inventory, const struct request *request,
                   const struct booking *booking)
{
    GString *list = g_string_new(nullptr);
    for (int i = 0, tasks_left = 0, part_end = 0; i < booking->n_nodes; i++) {
        const struct part *part = &request->parts[booking->parts[i]];
        const amount_t *amounts = booking_amounts(booking, i);
        amount_t procs = amounts[RESOURCE_PROCS];
        tasks_left = i == part_end ? part->tasks : tasks_left;
        while (part_end < booking->n_nodes && booking->parts[part_end] == booking->parts[i])
            part_end++;
        if (part->whole_nodes && part->per_task[RESOURCE_PROCS]) {
            int tasks = tasks_on_whole_node(part, amounts, booking->n_resources,
                                            tasks_left - (part_end - i - 1));
            tasks_left -= tasks;
            procs = tasks * part->per_task[RESOURCE_PROCS];
        }
        g_string_append_printf(list, "%s%s:ppn=%d", i ? "+" : "",
                               inventory->cluster->nodes[booking->nodes[i]].name, procs);
        for (int device = 0; device < N_DEVICES; device++) {
            int resource = inventory->device_resources[device];
            if (resource >= 0 && amounts[resource])
                g_string_append_printf(list, ":%s=%d", devices[device].word, amounts[resource]);
        }
    }
    return g_string_free(list, false);
}

struct share_of_node {
    int node, part;
    int64_t procs, devices[N_DEVICES];
};

/* "0,2-3" */
static int64_t count_slots_in(const char *ranges)
{
    g_auto(GStrv) pieces = text_words(ranges, ",");
    int64_t count = 0;
    for (char **piece = pieces; *piece; piece++) {
        char *rest;
        guint64 first = g_ascii_strtoull(*piece, &rest, 10),
                last = *rest == '-' ? g_ascii_strtoull(rest + 1, nullptr, 10) : first;
        count += (int64_t)MIN(last - MIN(first, last), AMOUNT_MAX) + 1;
    }
    return MAX(count, 1);
}

/* "n1/0-3+n2/0", or for a device "n1-gpu/1+n1-gpu/0". `device` is -1 for processors. */
static void read_slots(const struct inventory *inventory, const char *text, int device,
                       GArray *shares, GHashTable *positions)
{
    g_auto(GStrv) items = text_words(text ? text : "", "+");
    for (char **item = items; *item; item++) {
        char *ranges = *item, *name = strsep(&ranges, "/");
        if (device >= 0 && strrchr(name, '-'))
            *strrchr(name, '-') = '\0';
        int node = inventory_find_node(inventory, name);
        if (node < 0)
            continue;
        guint position = GPOINTER_TO_UINT(g_hash_table_lookup(positions, GINT_TO_POINTER(node)));
        if (!position) {
            position = g_array_append_vals(shares, &(struct share_of_node){node}, 1)->len;
            g_hash_table_insert(positions, GINT_TO_POINTER(node), GUINT_TO_POINTER(position));
        }
        struct share_of_node *share = &g_array_index(shares, struct share_of_node, position - 1);
        *(device < 0 ? &share->procs : &share->devices[device]) +=
            count_slots_in(ranges ? ranges : "");
    }
}

static int64_t tasks_in(const struct share_of_node *share, const struct part *part)
{
    amount_t each = part->per_task[RESOURCE_PROCS];
    return CLAMP(each ? (share->procs + each - 1) / each : 1, 1, part->tasks);
}

static int compare_shares(const void *first, const void *second)
{
    const struct share_of_node *a = first, *b = second;
    return a->part != b->part ? a->part - b->part : a->node - b->node;
}

static void fill_in(const struct inventory *inventory, const struct share_of_node *share,
                    const struct part *part, amount_t *amounts)
{
    const amount_t *capacity = inventory->cluster->nodes[share->node].capacity;
    for (int resource = 0; resource < inventory->cluster->n_resources; resource++)
        amounts[resource] = (amount_t)MIN(part->per_node[resource]
                                              + tasks_in(share, part) * part->per_task[resource],
                                          AMOUNT_MAX);
    amounts[RESOURCE_PROCS] =
        part->whole_nodes ? capacity[RESOURCE_PROCS] : (amount_t)MIN(share->procs, AMOUNT_MAX);
    /* A job that Maui started was given none of the GPUs that it uses. */
    for (int device = 0; device < N_DEVICES; device++) {
        int resource = inventory->device_resources[device];
        if (resource >= 0)
            amounts[resource] =
                (amount_t)MIN(MAX(share->devices[device], amounts[resource]), capacity[resource]);
    }
}

struct booking *allocation_of(const struct inventory *inventory, const struct request *request,
                              const struct listed *job)
{
    g_autoptr(GArray) shares = g_array_new(false, false, sizeof(struct share_of_node));
    g_autoptr(GHashTable) positions = g_hash_table_new(nullptr, nullptr);
    read_slots(inventory, listed_text(job, "exec_host"), -1, shares, positions);
    for (int device = 0; device < N_DEVICES; device++)
        read_slots(inventory, listed_text(job, devices[device].given), device, shares, positions);
    /* The nodes come in the order of the request's parts. */
    int64_t tasks = 0;
    for (guint i = 0, part = 0; i < shares->len; i++) {
        struct share_of_node *share = &g_array_index(shares, struct share_of_node, i);
        share->part = (int)part;
        tasks += tasks_in(share, &request->parts[part]);
        if (tasks >= request->parts[part].tasks && (int)part + 1 < request->n_parts) {
            part++;
            tasks = 0;
        }
    }
    g_array_sort(shares, compare_shares);
    struct booking *booking = booking_create((int)shares->len, inventory->cluster->n_resources);
    for (int i = 0; i < booking->n_nodes; i++) {
        const struct share_of_node *share = &g_array_index(shares, struct share_of_node, i);
        booking->nodes[i] = share->node;
        booking->parts[i] = share->part;
        fill_in(inventory, share, &request->parts[share->part], booking_amounts(booking, i));
    }
    return booking;
}
