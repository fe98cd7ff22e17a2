/* SPDX-License-Identifier: GPL-2.0-or-later */

#include "service/report.h"

#include <string.h>

#include "cfgparse/print.h"
#include "partitions/hostrange.h"

void report_put_source(json_object *object, const char *key, const struct setting *setting)
{
    put_own_text(object, key,
                 setting && setting->source.file
                     ? g_strdup_printf("%s:%d", setting->source.file, setting->source.line)
                     : nullptr);
}

json_object *report_reservation(const struct reservation *reservation,
                                const struct cluster *cluster)
{
    static const char *const origins[] = {"standing", "admin", "host"};
    json_object *object = json_object_new_object();
    g_autofree const char **names = g_new(const char *, reservation->shares->len);
    int64_t procs = 0;
    for (guint i = 0; i < reservation->shares->len; i++) {
        const struct share *share = &g_array_index(reservation->shares, struct share, i);
        int node = cluster_find_node(cluster, share->node);
        names[i] = share->node;
        procs +=
            share->procs || node < 0 ? share->procs : cluster->nodes[node].capacity[RESOURCE_PROCS];
    }
    put_text(object, "id", reservation->id);
    put_text(object, "name", reservation->name);
    put_text(object, "origin", origins[reservation->origin]);
    put_integer(object, "start", reservation->start);
    put_object(object, "end",
               reservation->end < NEVER ? json_object_new_int64(reservation->end) : nullptr);
    put_own_text(object, "hosts", hostrange_join(names, (int)reservation->shares->len));
    put_integer(object, "nodes", reservation->shares->len);
    put_integer(object, "procs", procs);
    put_own_text(object, "attributes",
                 reservation->definition ? record_print_attributes(reservation->definition)
                                         : nullptr);
    return object;
}

static void put_reservations(json_object *report, const struct snapshot *snapshot,
                             const struct report_request *request)
{
    json_object *reservations = put_object(report, "reservations", json_object_new_array());
    POINTERS_FOREACH (snapshot->site->reservations, const struct reservation, reservation) {
        const struct setting *users =
            reservation->definition
                ? settings_find(reservation->definition->settings, KEY_USER_LIST)
                : nullptr;
        if (reservation->end > snapshot->now
            && (!(request->hidden & PRIVATE_RESERVATIONS)
                || setting_has_item(users, request->user, false)))
            json_object_array_add(reservations,
                                  report_reservation(reservation, snapshot->site->cluster));
    }
}

static void put_account(json_object *object, const struct snapshot *snapshot,
                        const struct usage_account *account)
{
    g_autoptr(GPtrArray) settings =
        layout_settings(snapshot->site->layout, account->scope, account->name);
    const struct setting *target = settings_find(settings, KEY_FS_TARGET),
                         *cap = settings_find(settings, KEY_FS_CAP);
    put_text(object, "type", scope_noun(account->scope));
    put_text(object, "name", account->name);
    put_number(object, "percent", ledger_percent(snapshot->ledger, account));
    put_text(object, "target", target ? target->text : nullptr);
    put_text(object, "cap", cap ? cap->text : nullptr);
    json_object *windows = put_object(object, "windows", json_object_new_array());
    for (int window = 0; window < snapshot->ledger->depth; window++)
        json_object_array_add(windows, json_number(account->windows[window]));
}

static void put_fairshare(json_object *report, const struct snapshot *snapshot,
                          const struct report_request *request)
{
    const struct ledger *ledger = snapshot->ledger;
    bool hides_others = request_hides_usage(request) || request->hidden & PRIVATE_CREDENTIALS;
    json_object *object = put_object(report, "fairshare", json_object_new_object());
    put_text(object, "policy", snapshot->site->policy->globals[KEY_FS_POLICY]->text);
    if (!ledger)
        return;
    put_integer(object, "interval", ledger->interval);
    put_integer(object, "depth", ledger->depth);
    put_number(object, "decay", ledger->decay);
    json_object *accounts = put_object(object, "credentials", json_object_new_array());
    POINTERS_FOREACH (ledger->accounts, const struct usage_account, account)
        if (!hides_others || account == ledger->total
            || (account->scope == SCOPE_USER && !strcmp(account->name, request->user)))
            put_account(append_object(accounts), snapshot, account);
    json_object *branches = put_object(object, "tree", json_object_new_array());
    POINTERS_FOREACH (share_tree_branches(snapshot->share_tree), const struct branch, branch) {
        json_object *entry = branch->parent && !hides_others ? append_object(branches) : nullptr;
        if (!entry)
            continue;
        put_text(entry, "name", branch->name);
        put_text(entry, "parent", branch->parent->parent ? branch->parent->name : nullptr);
        put_number(entry, "shares", branch->shares);
        put_number(entry, "target", branch->target);
        put_number(entry, "percent", branch->percent);
        put_number(entry, "factor", branch->factor);
    }
}

struct report_request report_request_read(json_object *document)
{
    return (struct report_request){(unsigned)get_integer(document, "sections"),
                                   get_words(document, "jobs"), get_text(document, "node"),
                                   get_text(document, "columns"), get_object(document, "question")};
}

void report_request_clear(struct report_request *request)
{
    g_strfreev(request->jobs);
}

const char *section_key(enum section section)
{
    static const char *const keys[] = {"jobs",         "weights",   "partitions", "nodes",
                                       "reservations", "fairshare", "quotas",     "licenses",
                                       "evictions",    "test",      "finished",   "credentials",
                                       "statistics",   "settings",  "scene",      "explanations"};
    return keys[g_bit_nth_lsf(section, -1)];
}

static void put_summary(json_object *report, const struct snapshot *snapshot)
{
    g_autofree int64_t *dedicated = situation_dedicated(&snapshot->situation);
    put_integer(report, "now", snapshot->now);
    put_text(report, "policy", snapshot->site->policy->path);
    put_text(report, "policy_problem", nullptr);
    if (snapshot->hands_back_until)
        put_integer(report, "hands_back_until", snapshot->hands_back_until);
    if (snapshot->bar.code == REASON_PAUSED)
        put_text(report, "paused_by", snapshot->bar.name);
    report_put_load(put_object(report, "cluster", json_object_new_object()), snapshot,
                    snapshot->site->all_nodes, dedicated);
}

json_object *report_create(struct inquiry *inquiry, const struct report_request *request,
                           GString *jobs)
{
    const struct snapshot *snapshot = inquiry_snapshot(inquiry);
    json_object *report = document_create(REPORT_FORMAT, REPORT_VERSION);
    unsigned withheld =
                 request->sections
                 & ((request->hidden & PRIVATE_NODES ? SECTION_NODES : 0)
                    | (request->hidden & (PRIVATE_NODES | PRIVATE_PARTITIONS) ? SECTION_PARTITIONS
                                                                              : 0)),
             sections = request->sections & ~withheld;
    put_summary(report, snapshot);
    if (withheld)
        put_integer(report, "withheld", withheld);
    if (sections & SECTION_FACTORS)
        report_put_formula(report, &snapshot->formula);
    if (sections & SECTION_JOBS)
        report_put_jobs(report, inquiry, request, jobs);
    if (sections & SECTION_PARTITIONS)
        report_put_partitions(report, snapshot);
    if (sections & SECTION_NODES)
        report_put_nodes(report, snapshot->site->layout, snapshot, request->node);
    if (sections & SECTION_RESERVATIONS)
        put_reservations(report, snapshot, request);
    if (sections & SECTION_FAIRSHARE)
        put_fairshare(report, snapshot, request);
    if (sections & SECTION_QUOTAS)
        report_put_quotas(report, snapshot, request);
    if (sections & SECTION_LICENCES)
        report_put_licences(report, snapshot);
    if (sections & SECTION_EVICTIONS)
        report_put_evictions(report, snapshot, request);
    if (sections & SECTION_FINISHED)
        report_put_finished(report, snapshot->history, request);
    if (sections & SECTION_CREDENTIALS)
        report_put_credentials(report, snapshot, request);
    if (sections & SECTION_STATISTICS)
        report_put_statistics(report, snapshot, request);
    if (sections & SECTION_SETTINGS)
        report_put_settings(report, snapshot->site->policy, request);
    report_put_answers(report, inquiry, request);
    return report;
}
