/* SPDX-License-Identifier: GPL-2.0-or-later */

#include "service/report.h"

#include <string.h>

#include "cfgparse/print.h"
#include "partitions/access.h"
#include "partitions/hostrange.h"

static const char *const component_names[N_COMPONENTS] = {"Cred", "FS", "Serv", "Targ", "Res"};
/* The headings of Maui's diagnose -p. */
static const char *const factor_names[N_FACTORS] = {
    "User", "Group", "Accnt", "Class", "QOS",   "User",  "Group", "Accnt", "Class",
    "QOS",  "Tree",  "QTime", "XFctr", "Bypas", "QTime", "XFctr", "Node",  "Proc",
    "Mem",  "Swap",  "Disk",  "PS",    "PE",    "WTime", "UProc", "UJob"};

static void put_source(json_object *object, const char *key, const struct setting *setting)
{
    put_own_text(object, key,
                 setting && setting->source.file
                     ? g_strdup_printf("%s:%d", setting->source.file, setting->source.line)
                     : NULL);
}

/* Gives each component that has any factor an object in `parent`, and that an object of factors. */
static void put_components(json_object *parent, const struct formula *formula,
                           const char *total_key, const double *totals, const double *factors)
{
    /* Maui shows the QOS before the class. */
    static const int shift[N_FACTORS] = {
        [FACTOR_CLASS] = 1, [FACTOR_QOS] = -1, [FACTOR_FS_CLASS] = 1, [FACTOR_FS_QOS] = -1};
    bool has_weight[N_FACTORS] = {0};
    for (int i = 0; i < formula->n_factors; i++)
        has_weight[formula->factors[i]] = true;
    for (int position = 0; position < N_FACTORS; position++) {
        enum factor factor = position + shift[position];
        enum component component = component_of(factor);
        json_object *object =
            has_weight[factor] ? get_object(parent, component_names[component]) : NULL;
        if (has_weight[factor] && !object) {
            object = put_object(parent, component_names[component], json_object_new_object());
            put_number(object, total_key, totals[component]);
            put_object(object, "factors", json_object_new_object());
        }
        if (object)
            put_number(get_object(object, "factors"), factor_names[factor], factors[factor]);
    }
}

static void put_breakdown(json_object *object, const struct snapshot *snapshot,
                          const struct job_status *status)
{
    const struct submission *submission = status->claim->job->submission;
    json_object *components = put_object(object, "components", json_object_new_object());
    if (status->breakdown) {
        put_components(components, &snapshot->formula, "value", status->breakdown->components,
                       status->breakdown->factors);
        return;
    }
    json_object *host = put_object(components, "Host", json_object_new_object());
    put_number(host, "value", status->priority);
    json_object *factors = put_object(host, "factors", json_object_new_object());
    for (int i = 0; i < MAX_HOST_FACTORS; i++)
        put_number(factors, host_factor_names[i], submission->host_factors[i]);
}

static void put_formula(json_object *report, const struct formula *formula)
{
    put_text(report, "priority_source", formula->from_host ? "HOST" : "LANAI");
    json_object *weights = put_object(report, "weights", json_object_new_object());
    put_components(weights, formula, "weight", formula->component_weights, formula->weights);
    json_object *factors = formula->from_host
                               ? put_object(put_object(weights, "Host", json_object_new_object()),
                                            "factors", json_object_new_object())
                               : NULL;
    for (int i = 0; factors && i < MAX_HOST_FACTORS; i++)
        put_object(factors, host_factor_names[i], NULL);
}

static const char *state_of(const struct job_status *status)
{
    const struct job *job = status->claim->job;
    if (job->state != JOB_IS_WAITING)
        return job->state == JOB_IS_RUNNING ? "Running" : "Suspended";
    if (status->reason.code == REASON_HOLD)
        return status->holds & HOLD_BATCH    ? "BatchHold"
               : status->holds & HOLD_SYSTEM ? "SystemHold"
                                             : "UserHold";
    return status->reason.code == REASON_DEFERRED ? "Deferred" : job->host_held ? "Hold" : "Idle";
}

static void put_waiting(json_object *object, const struct snapshot *snapshot,
                        const struct job_status *status)
{
    const struct submission *submission = status->claim->job->submission;
    put_number(object, "priority", status->priority);
    put_flag(object, "fixed_priority", submission->fixed_priority);
    put_integer(object, "nice", submission->nice);
    put_integer(object, "tier", status->option->request->tier);
    put_integer(object, "queued_since", status->queued_since);
    put_flag(object, "reserved", status->reserved);
    json_object *reason = put_object(object, "reason", json_object_new_object());
    put_text(reason, "code", reason_word(status->reason.code));
    put_own_text(reason, "text", reason_sentence(&status->reason, snapshot->now));
}

static void put_job(json_object *object, const struct snapshot *snapshot,
                    const struct job_status *status, const struct report_request *request)
{
    const struct job *job = status->claim->job;
    const struct option *option = status->option;
    const struct booking *booking = status->booking;
    const struct layout *layout = snapshot->site->layout;
    bool waits = job->state == JOB_IS_WAITING;
    put_text(object, "id", job->id);
    put_text(object, "name", job->submission->name);
    put_text(object, "state", state_of(status));
    put_text(object, "section",
             !waits                           ? "active"
             : reason_blocks(&status->reason) ? "blocked"
                                              : "idle");
    for (enum scope scope = 0; scope < SCOPE_SYSTEM; scope++)
        put_text(object, scope_noun(scope),
                 option->identity->credentials[scope] ? option->identity->credentials[scope]->name
                                                      : NULL);
    put_integer(object, "procs", option->procs);
    put_integer(object, "nodes", option->nodes);
    put_integer(object, "memory", option->request->memory);
    put_number(object, "pe", option->pe);
    put_integer(object, "time_limit", option->duration);
    put_integer(object, "submit", job->submission->time);
    put_integer(object, "bypass", status->bypassed);
    put_integer(object, "starts", status->starts);
    if (waits)
        put_waiting(object, snapshot, status);
    else
        put_flag(object, "backfilled", status->backfilled);
    if (booking && booking->n_nodes) {
        seconds_t delay = waits ? MAX(snapshot->now - booking->start, 0) : 0;
        put_integer(object, "start", booking->start + delay);
        put_integer(object, "end", booking->end + delay);
        put_own_text(object, "hosts",
                     hostrange_of_nodes(layout->cluster, booking->nodes, booking->n_nodes));
        put_text(object, "first_host", layout->cluster->nodes[booking->nodes[0]].name);
        put_text(object, "partition",
                 layout->partitions[layout->nodes[booking->nodes[0]].partition].name);
    }
    if (status->overtaken_by && (!request->hides_jobs || status->overtaker_uid == request->uid)) {
        put_text(object, "overtaken_by", status->overtaken_by);
        put_integer(object, "overtaken_from", status->overtaken_from);
    }
    if (waits && request->sections & SECTION_FACTORS)
        put_breakdown(object, snapshot, status);
}

static void put_jobs(json_object *report, const struct snapshot *snapshot,
                     const struct report_request *request)
{
    json_object *jobs = put_object(report, "jobs", json_object_new_array());
    const GArray *lists[] = {snapshot->running, snapshot->waiting};
    for (size_t list = 0; list < G_N_ELEMENTS(lists); list++) {
        for (guint i = 0; i < lists[list]->len; i++) {
            const struct job_status *status = &g_array_index(lists[list], struct job_status, i);
            const struct job *job = status->claim->job;
            if ((request->job && !id_names_job(request->job, job->id))
                || (request->hides_jobs && job->submission->uid != request->uid))
                continue;
            put_job(append_object(jobs), snapshot, status, request);
        }
    }
}

/* Nodes and processors: configured, up, and given to jobs. */
static void put_load(json_object *object, const struct snapshot *snapshot,
                     const struct nodeset *nodes, const int64_t *busy)
{
    int64_t counts[2][3] = {0};
    NODESET_FOREACH (nodes, node) {
        int64_t procs = snapshot->site->layout->nodes[node].capacity[RESOURCE_PROCS],
                up = nodeset_has(snapshot->up, node) || busy[node];
        const int64_t own[2][3] = {{1, up, busy[node] > 0}, {procs, up * procs, busy[node]}};
        for (int i = 0; i < 6; i++)
            counts[i / 3][i % 3] += own[i / 3][i % 3];
    }
    for (int kind = 0; kind < 2; kind++) {
        json_object *load = put_object(object, kind ? "procs" : "nodes", json_object_new_object());
        put_integer(load, "configured", counts[kind][0]);
        put_integer(load, "up", counts[kind][1]);
        put_integer(load, "dedicated", counts[kind][2]);
    }
}

static int64_t *busy_procs(const struct snapshot *snapshot)
{
    int64_t *busy = g_new0(int64_t, snapshot->up->size + 1);
    for (guint i = 0; i < snapshot->running->len; i++) {
        const struct booking *booking =
            g_array_index(snapshot->running, struct job_status, i).booking;
        for (int n = 0; n < booking->n_nodes; n++)
            busy[booking->nodes[n]] += booking_amounts(booking, n)[RESOURCE_PROCS];
    }
    return busy;
}

static void put_partition_lines(json_object *object, const struct layout *layout,
                                const struct nodeset *nodes)
{
    json_object *lines = put_object(object, "lines", json_object_new_array());
    g_autoptr(nodeset_t) left = nodeset_copy(nodes);
    NODESET_FOREACH (left, first) {
        g_autoptr(nodeset_t) placed = nodeset_create(nodes->size);
        NODESET_FOREACH (left, node)
            nodeset_put(placed, node,
                        layout->nodes[node].placed_by == layout->nodes[first].placed_by);
        nodeset_subtract(left, placed);
        json_object *line = append_object(lines);
        put_own_text(line, "hosts", hostrange_of_set(layout->cluster, placed));
        put_source(line, "source", layout->nodes[first].placed_by);
    }
}

static void put_partition_classes(json_object *object, const struct layout *layout,
                                  const struct partition *partition)
{
    json_object *classes = put_object(object, "classes", json_object_new_array());
    g_autoptr(GPtrArray) system = layout_settings(layout, SCOPE_SYSTEM, DEFAULT_NAME);
    for (guint i = 0; i < layout->cluster->classes->len; i++) {
        const struct job_class *job_class =
            &g_array_index(layout->cluster->classes, struct job_class, i);
        g_autoptr(GPtrArray) own = layout_settings(layout, SCOPE_CLASS, job_class->name);
        const struct setting *line = settings_find(own, KEY_PARTITION)
                                         ? settings_find(own, KEY_PARTITION)
                                         : settings_find(own, KEY_PARTITION_LIST);
        struct credential_settings settings = {
            .of = {[SCOPE_CLASS] = own, [SCOPE_SYSTEM] = system}};
        /* A class with no line of its own can still be let in by its users' lists. */
        if (!nodeset_overlaps(job_class->nodes, partition->nodes)
            || (line && access_denies_partition(&settings, partition->name)))
            continue;
        json_object *entry = append_object(classes);
        put_text(entry, "name", job_class->name);
        put_source(entry, "source", line);
    }
}

static void put_partitions(json_object *report, const struct snapshot *snapshot,
                           const int64_t *busy)
{
    const struct layout *layout = snapshot->site->layout;
    json_object *partitions = put_object(report, "partitions", json_object_new_array());
    for (const struct partition *partition = layout->partitions;
         partition < layout->partitions + layout->n_partitions; partition++) {
        if (nodeset_next(partition->nodes, 0) < 0)
            continue;
        json_object *object = append_object(partitions);
        put_text(object, "name", partition->name);
        put_own_text(object, "hosts", hostrange_of_set(layout->cluster, partition->nodes));
        put_load(object, snapshot, partition->nodes, busy);
        put_partition_lines(object, layout, partition->nodes);
        put_partition_classes(object, layout, partition);
    }
}

void report_put_nodes(json_object *report, const struct layout *layout)
{
    json_object *nodes = put_object(report, "nodes", json_object_new_array());
    for (int node = 0; node < layout->cluster->n_nodes; node++) {
        json_object *object = append_object(nodes);
        put_text(object, "name", layout->cluster->nodes[node].name);
        put_own_text(object, "features", g_strjoinv(",", layout->nodes[node].features));
        put_text(object, "partition", layout->partitions[layout->nodes[node].partition].name);
    }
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
               reservation->end < NEVER ? json_object_new_int64(reservation->end) : NULL);
    put_own_text(object, "hosts", hostrange_join(names, (int)reservation->shares->len));
    put_integer(object, "nodes", reservation->shares->len);
    put_integer(object, "procs", procs);
    put_own_text(object, "attributes",
                 reservation->definition ? record_print_attributes(reservation->definition) : NULL);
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
                : NULL;
        if (reservation->end > snapshot->now
            && (!request->hides_reservations || setting_has_item(users, request->user, false)))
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
    put_text(object, "target", target ? target->text : NULL);
    put_text(object, "cap", cap ? cap->text : NULL);
    json_object *windows = put_object(object, "windows", json_object_new_array());
    for (int window = 0; window < snapshot->ledger->depth; window++)
        json_object_array_add(windows, json_number(account->windows[window]));
}

static void put_fairshare(json_object *report, const struct snapshot *snapshot,
                          const struct report_request *request)
{
    const struct ledger *ledger = snapshot->ledger;
    json_object *object = put_object(report, "fairshare", json_object_new_object());
    put_text(object, "policy", snapshot->site->policy->globals[KEY_FS_POLICY]->text);
    if (!ledger)
        return;
    put_integer(object, "interval", ledger->interval);
    put_integer(object, "depth", ledger->depth);
    put_number(object, "decay", ledger->decay);
    json_object *accounts = put_object(object, "credentials", json_object_new_array());
    POINTERS_FOREACH (ledger->accounts, const struct usage_account, account)
        if (!request->hides_usage || account == ledger->total
            || (account->scope == SCOPE_USER && !strcmp(account->name, request->user)))
            put_account(append_object(accounts), snapshot, account);
    json_object *branches = put_object(object, "tree", json_object_new_array());
    POINTERS_FOREACH (share_tree_branches(snapshot->share_tree), const struct branch, branch) {
        json_object *entry =
            branch->parent && !request->hides_usage ? append_object(branches) : NULL;
        if (!entry)
            continue;
        put_text(entry, "name", branch->name);
        put_text(entry, "parent", branch->parent->parent ? branch->parent->name : NULL);
        put_number(entry, "shares", branch->shares);
        put_number(entry, "target", branch->target);
        put_number(entry, "percent", branch->percent);
        put_number(entry, "factor", branch->factor);
    }
}

json_object *report_create(const struct snapshot *snapshot, const char *problem,
                           const struct report_request *request)
{
    json_object *report = document_create(REPORT_FORMAT, REPORT_VERSION);
    g_autofree int64_t *busy = busy_procs(snapshot);
    put_integer(report, "now", snapshot->now);
    put_text(report, "policy", snapshot->site->policy->path);
    put_text(report, "policy_problem", problem);
    if (snapshot->hands_back_until)
        put_integer(report, "hands_back_until", snapshot->hands_back_until);
    put_load(put_object(report, "cluster", json_object_new_object()), snapshot,
             snapshot->site->all_nodes, busy);
    if (request->sections & SECTION_FACTORS)
        put_formula(report, &snapshot->formula);
    if (request->sections & SECTION_JOBS)
        put_jobs(report, snapshot, request);
    if (request->sections & SECTION_PARTITIONS)
        put_partitions(report, snapshot, busy);
    if (request->sections & SECTION_NODES)
        report_put_nodes(report, snapshot->site->layout);
    if (request->sections & SECTION_RESERVATIONS)
        put_reservations(report, snapshot, request);
    if (request->sections & SECTION_FAIRSHARE)
        put_fairshare(report, snapshot, request);
    if (request->sections & SECTION_QUOTAS)
        report_put_quotas(report, snapshot, request);
    if (request->sections & SECTION_LICENCES)
        report_put_licences(report, snapshot);
    if (request->sections & SECTION_EVICTIONS)
        report_put_evictions(report, snapshot, request);
    return report;
}

void report_keep_sections(json_object *report, unsigned sections)
{
    /* In the order of enum section. */
    static const char *const keys[] = {"jobs",   "weights",      "partitions",
                                       "nodes",  "reservations", "fairshare",
                                       "quotas", "licenses",     "evictions"};
    for (size_t i = 0; i < G_N_ELEMENTS(keys); i++)
        if (!(sections >> i & 1))
            json_object_object_del(report, keys[i]);
}
