/* SPDX-License-Identifier: GPL-2.0-or-later */

#include "sched/claim.h"

#include "sched/quota.h"

/* What a job with no time limit is planned with, as in Slurm; and the longest that is planned. */
enum { UNLIMITED_DURATION = YEAR, LONGEST_DURATION = 10 * YEAR };

static void refuse(struct option *option, struct reason reason)
{
    if (!option->refusal)
        option->refusal = g_memdup2(&reason, sizeof reason);
}

static double resource_total(const struct option *option, int resource)
{
    const struct booking *allocation = option->claim->job->allocation;
    double asked = (double)(resource == RESOURCE_MEMORY ? option->request->memory
                                                        : request_total(option->request, resource));
    double given = allocation ? (double)booking_total(allocation, resource) : 0;
    return given > 0 ? given : asked;
}

static double processor_equivalents(const struct layout *layout, const struct option *option)
{
    const double asked[] = {resource_total(option, RESOURCE_MEMORY), (double)option->request->swap,
                            (double)option->request->disk};
    const int64_t totals[] = {layout->total_memory, layout->total_swap, layout->total_disk};
    double most = (double)option->procs;
    for (size_t i = 0; i < G_N_ELEMENTS(asked); i++)
        if (totals[i] > 0)
            most = MAX(most, (double)layout->total_procs * asked[i] / (double)totals[i]);
    return most;
}

static void find_licences(const struct site *site, struct option *option)
{
    const GArray *asked = option->claim->job->submission->licences;
    if (!asked || option->access->has_own_licences)
        return;
    option->licences.each = g_new(struct licence_need, asked->len);
    for (guint i = 0; i < asked->len; i++) {
        const struct licence *licence = &g_array_index(asked, struct licence, i);
        int index = licences_find(site->layout->licences, licence->name);
        if (index < 0 || licence->count > site->machine->licences[index])
            refuse(option, (struct reason){REASON_TOO_BIG, .name = licence->name});
        if (index >= 0)
            option->licences.each[option->licences.count++] =
                (struct licence_need){index, licence->count};
    }
}

/* The fewest nodes and processors that the request can come to in a domain. */
static void count_least(struct option *option, const struct domain *domain)
{
    const struct request *request = option->request;
    struct want wants[request->n_parts];
    domain_wants(domain, request, wants);
    int64_t nodes = 0, procs = 0;
    for (int i = 0; i < request->n_parts; i++) {
        const struct shape *shape = wants[i].shape;
        int64_t count =
            MAX((wants[i].tasks + shape->most_tasks_on_a_node - 1) / shape->most_tasks_on_a_node,
                shape->rules.min_nodes);
        nodes += count;
        procs += count * shape->least_procs;
    }
    procs = MAX(procs, request->procs);
    option->procs = option->nodes ? MIN(option->procs, procs) : procs;
    option->nodes = option->nodes ? MIN(option->nodes, nodes) : nodes;
}

static void find_placement(struct site *site, struct option *option, const char *reservation)
{
    const struct reach *reach = option->identity->reach;
    const struct access *access = option->access;
    const struct placement *parts[option->request->n_parts];
    for (int i = 0; option->claim->components && i < option->request->n_parts; i++) {
        const struct option *component = option_of_part(option, i);
        parts[i] = component->placement;
        if (component->refusal)
            refuse(option, *component->refusal);
    }
    option->placement = option->claim->components
                            ? placement_joining(site, parts, option->request->n_parts)
                            : placement_of(site, option->identity, access, option->request);
    for (int i = 0; i < option->placement->n_domains; i++)
        if (domain_holds(&option->placement->domains[i], option->request))
            count_least(option, &option->placement->domains[i]);
    if (option->nodes)
        return;
    const struct setting *closer =
        access->closer ? settings_find(access->closer->definition->settings, KEY_PERIOD) : nullptr;
    if (access->bound)
        refuse(option, (struct reason){REASON_NO_RESERVATION, .name = reservation});
    else if (!option->placement->n_domains && reach->denial)
        refuse(option, (struct reason){REASON_NO_PARTITION, .setting = reach->denial});
    else
        refuse(option,
               (struct reason){REASON_TOO_BIG, .setting = reach->denial ? reach->denial : closer});
}

static double slot_total(const struct option *option, int slot)
{
    const struct site *site = option->claim->site;
    const GArray *licences = option->claim->job->submission->licences;
    int index = slot - MEASURE_NAMED;
    if (index < site->machine->n_resources)
        return resource_total(option, index);
    const char *name =
        g_array_index(site->layout->licences, struct licence, index - site->machine->n_resources)
            .name;
    int asked = licences ? licences_find(licences, name) : -1;
    return asked < 0 ? 0 : g_array_index(licences, struct licence, asked).count;
}

static void measure(const struct site *site, struct option *option)
{
    double *measures = option->measures = g_new(double, count_slots(site));
    measures[MEASURE_JOBS] = 1;
    measures[MEASURE_PROCS] = (double)option->procs;
    measures[MEASURE_NODES] = (double)option->nodes;
    measures[MEASURE_PE] = option->pe;
    measures[MEASURE_PROC_SECONDS] = (double)option->procs * (double)option->duration;
    measures[MEASURE_WALL_TIME] = (double)option->duration;
    measures[MEASURE_MEMORY] = resource_total(option, RESOURCE_MEMORY);
    for (int slot = MEASURE_NAMED; slot < count_slots(site); slot++)
        measures[slot] = slot_total(option, slot);
    for (guint i = 0; i < option->identity->limits->len; i++) {
        const struct limit *limit = &g_array_index(option->identity->limits, struct limit, i);
        if (limit->stage == STAGE_ONE_JOB && option_is_under(option, limit)
            && measures[limit->slot] > limit->setting->number)
            refuse(option,
                   (struct reason){REASON_JOB_LIMIT, limit->credential->scope,
                                   .name = limit->credential->name, .setting = limit->setting,
                                   .need = measures[limit->slot], .limit = limit->setting->number});
    }
}

double option_charge_rate(const struct option *option)
{
    const struct site *site = option->claim->site;
    const struct setting *extras = site->policy->globals[KEY_FS_CHARGE];
    int basis = (int)policy_number(site->policy, KEY_FS_POLICY) & ~FS_RELATIVE;
    double rate = basis == FS_PE_SECONDS ? option->pe : (double)option->procs;
    if (basis == FS_USED_SECONDS)
        rate *= option->claim->job->submission->efficiency;
    for (guint i = 0; extras && i < extras->items->len; i++) {
        const struct item *extra = &g_array_index(extras->items, struct item, i);
        int slot = named_slot(site, extra->name);
        if (slot >= 0)
            rate += extra->number * slot_total(option, slot)
                    / (slot == MEASURE_NAMED + RESOURCE_MEMORY ? 1024 : 1);
    }
    return rate * option->identity->usage_factor;
}

GPtrArray *option_regions(const struct option *option)
{
    const struct site *site = option->claim->site;
    const struct reach *reach = option->identity->reach;
    GPtrArray *regions = nodesets_create();
    for (int i = 0; i < reach->n_partitions; i++) {
        int partition = reach->partitions[i];
        if (node_access_of(option->identity, site->rules[partition]) == ACCESS_SINGLE_TASK)
            continue;
        g_autoptr(nodeset_t) nodes = nodeset_copy(site->layout->partitions[partition].nodes);
        nodeset_intersect(nodes, reach->nodes);
        nodeset_intersect(nodes, option->access->nodes);
        if (!option->request->has_features)
            layout_require_features(site->layout, reach->default_features, nodes);
        if (reach->spans && regions->len)
            nodeset_unite(regions->pdata[0], nodes);
        else
            g_ptr_array_add(regions, g_steal_pointer(&nodes));
    }
    return regions;
}

static void make_option(struct site *site, struct claim *claim, const struct request *request,
                        struct option *option)
{
    const struct job *job = claim->job;
    const struct identity *identity = identity_of(site, job->submission, request->class_name);
    const char *reservation = request->reservation ? request->reservation : identity->reservation;
    seconds_t limit = request->time_limit ? request->time_limit : identity->default_time_limit;
    *option =
        (struct option){claim, request, identity,
                        .duration = limit ? MIN(limit, LONGEST_DURATION) : UNLIMITED_DURATION};
    option->least_duration =
        request->least_time ? MIN(request->least_time, option->duration) : option->duration;
    option->affiliation = site->charter ? affiliation_of(site, identity, job->submission) : nullptr;
    option->access = access_of(site, option, reservation);
    option->shuns_others =
        request->sharing.shuns_other_users || identity->reach->access == ACCESS_SINGLE_USER;
    if (identity->refusal.code)
        refuse(option, identity->refusal);
    if (request->longest_limit && option->duration > request->longest_limit)
        refuse(option, (struct reason){REASON_TOO_LONG, .name = request->class_name,
                                       .limit = (double)request->longest_limit});
    find_licences(site, option);
    if (job->state == JOB_IS_WAITING) {
        find_placement(site, option, reservation);
    } else if (job->allocation->n_nodes) {
        const struct rules *rules =
            site->rules[site->layout->nodes[job->allocation->nodes[0]].partition];
        option->keeps_nodes =
            job->state == JOB_IS_RUNNING && node_access_of(identity, rules) >= ACCESS_SINGLE_JOB;
        option->procs = booking_total(claim->holding, RESOURCE_PROCS);
        option->nodes = job->allocation->n_nodes;
    }
    if (!option->procs)
        option->procs = request->procs;
    option->pe = processor_equivalents(site->layout, option);
    if (site->has_limits)
        measure(site, option);
    option->charges = site->charter ? g_new(double, site->charter->n_trees) : nullptr;
    for (int tree = 0; site->charter && tree < site->charter->n_trees; tree++)
        option->charges[tree] = quota_charge(option, tree, claim->holding);
}

static bool is_costly(const struct claim *claim)
{
    enum { WIDE = 512, MOST_OVERLAP = 4 };
    int64_t breadth = 0;
    for (const struct option *option = claim->options; option < claim->options + claim->n_options;
         option++) {
        const struct part *part = option->request->parts;
        if (option->placement->is_intricate
            || MIN(MIN(part->tasks, part->max_nodes), option->placement->breadth) >= WIDE)
            return true;
        breadth += option->placement->breadth;
    }
    return breadth > (int64_t)MOST_OVERLAP * claim->site->machine->n_nodes;
}

struct claim *claim_create(struct site *site, const struct job *job)
{
    const struct submission *submission = job->submission;
    bool waits = job->state == JOB_IS_WAITING;
    int n_options = waits ? submission->n_requests : 1;
    struct claim *claim = g_malloc0(sizeof *claim + n_options * sizeof(struct option));
    g_atomic_ref_count_init(&claim->references);
    claim->job = job_ref(job);
    claim->site = site_ref(site);
    claim->n_options = n_options;
    claim->holding = job->state == JOB_IS_SUSPENDED
                         ? booking_with_only(job->allocation, RESOURCE_PROCS, false)
                         : booking_ref(job->allocation);
    const GPtrArray *components = waits ? submission->components : nullptr;
    claim->components = components ? g_new0(struct claim *, components->len + 1) : nullptr;
    for (guint i = 0; components && i < components->len; i++) {
        g_autoptr(lanai_job_t) component = job_create(job->key, job->id, components->pdata[i]);
        claim->components[i] = claim_create(site, component);
    }
    for (int i = 0; i < n_options; i++)
        make_option(site, claim, &submission->requests[waits ? i : job->allocation->request],
                    &claim->options[i]);
    claim->is_costly = waits && is_costly(claim);
    if (site->ledger && !waits && job->state != JOB_IS_SUSPENDED)
        claim->charge_rate = option_charge_rate(&claim->options[0]);
    return claim;
}

struct claim *claim_ref(const struct claim *claim)
{
    struct claim *shared = (struct claim *)claim;
    g_atomic_ref_count_inc(&shared->references);
    return shared;
}

void claim_unref(struct claim *claim)
{
    if (!claim || !g_atomic_ref_count_dec(&claim->references))
        return;
    for (int i = 0; i < claim->n_options; i++) {
        g_free((void *)claim->options[i].refusal);
        g_free(claim->options[i].licences.each);
        g_free(claim->options[i].measures);
        g_free(claim->options[i].charges);
    }
    for (int i = 0; claim->components && claim->components[i]; i++)
        claim_unref(claim->components[i]);
    g_free(claim->components);
    booking_unref(claim->holding);
    job_unref(claim->job);
    site_unref(claim->site);
    g_free(claim);
}
