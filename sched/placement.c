/* SPDX-License-Identifier: GPL-2.0-or-later */

#include "sched/placement.h"

#include "sched/arrangement.h"

/* Of the ways to put a job's components in their domains, this many are tried. */
enum { MAX_COMBINATIONS = 256 };

/* What is being placed. */
struct subject {
    struct site *site;
    const struct identity *identity;
    const struct access *access;
    const struct request *request;
    GArray *domains;
};

enum node_access node_access_of(const struct identity *identity, const struct rules *rules)
{
    return MAX(identity->reach->access, rules->access);
}

/* How many tasks every node gets, or 0 where that is left open. */
static int tasks_per_node(const struct part *part, const struct machine *machine)
{
    if (part->max_nodes == 1 && part->tasks <= part->max_tasks_per_node)
        return part->tasks;
    if ((int64_t)part->min_nodes * part->max_tasks_per_node == part->tasks
        && (part->grows || part->max_nodes == part->min_nodes))
        return part->max_tasks_per_node;
    /* It fills the largest nodes that there are. */
    int most =
        MIN(machine->most_procs / MAX(part->per_task[RESOURCE_PROCS], 1), part->max_tasks_per_node);
    if ((int64_t)part->max_nodes * most == part->tasks)
        return most;
    return part->min_nodes >= part->tasks ? 1 : 0;
}

static struct part as_allowed(const struct part *asked, enum node_access access, bool multi_node)
{
    struct part part = *asked;
    if (access == ACCESS_SINGLE_TASK) {
        part.max_tasks_per_node = 1;
        part.min_nodes = MAX(part.min_nodes, part.tasks);
    }
    if (!multi_node)
        part.max_nodes = 1;
    return part;
}

void domain_wants(const struct domain *domain, const struct request *request, struct want *wants)
{
    for (int i = 0; i < request->n_parts; i++) {
        const struct part *part = &request->parts[i];
        const struct shape *shape = domain->shapes[i];
        int tasks = shape->tasks_folded ? MAX(part->tasks / shape->tasks_folded, part->min_nodes)
                                        : part->tasks;
        wants[i] = (struct want){shape, tasks,
                                 shape->tasks_folded && part->grows && shape->may_grow
                                     ? MAX(part->max_nodes, tasks)
                                     : tasks};
    }
}

bool domain_holds(const struct domain *domain, const struct request *request)
{
    struct want wants[request->n_parts];
    domain_wants(domain, request, wants);
    int64_t nodes = 0;
    for (int i = 0; i < request->n_parts; i++) {
        if (wants[i].tasks > wants[i].shape->capacity)
            return false;
        nodes += wants[i].shape->tasks_folded ? wants[i].tasks : request->parts[i].min_nodes;
    }
    return request->n_parts == 1 || nodes <= nodeset_count(domain->nodes);
}

const struct domain *placement_domain_of(const struct placement *placement,
                                         const struct booking *booking)
{
    for (const struct domain *domain = placement->domains;
         domain < placement->domains + placement->n_domains; domain++) {
        int within = 0;
        while (within < booking->n_nodes
               && nodeset_has(domain->shapes[booking->parts[within]]->rules.nodes,
                              booking->nodes[within]))
            within++;
        if (within == booking->n_nodes)
            return domain;
    }
    return nullptr;
}

static void keep_usable_nodes(struct site *site, struct shape *shape)
{
    const struct machine *machine = site->machine;
    g_autoptr(nodeset_t) nodes = nodeset_copy(shape->rules.nodes);
    int32_t need[machine->stride];
    shape->least_procs = AMOUNT_MAX;
    KINDS_FOREACH (machine, shape->rules.nodes, node) {
        shape_amounts(shape, machine, node, 1, need);
        int tasks = shape_tasks_within(shape, machine, node, machine_capacity(machine, node));
        for (int like = node; !tasks && like < machine->kinds[node]; like++)
            nodeset_put(nodes, like, false);
        shape->least_procs = tasks ? MIN(shape->least_procs, need[LANE_PROCS]) : shape->least_procs;
        shape->most_tasks_on_a_node = MAX(shape->most_tasks_on_a_node, tasks);
    }
    shape->rules.nodes = site_nodeset(site, nodes);
    shape->n_required = shape->rules.required ? nodeset_count(shape->rules.required) : 0;
    shape->capacity = shape_capacity(shape, machine, site->all_nodes);
}

static size_t shape_size(const struct machine *machine)
{
    return sizeof(struct shape) + 2 * sizeof(int32_t) * machine->stride;
}

/* Jobs that see the nodes differently must not share a shape: `viewer` tells them apart. */
static const struct shape *intern_shape(struct site *site, const struct shape *draft,
                                        const void *const viewer[2])
{
    size_t size = shape_size(site->machine);
    int id = (int)interner_size(site->shapes);
    interner_add(site->shapes, draft, size);
    interner_add(site->shapes, viewer, 2 * sizeof *viewer);
    void **slot = interner_slot(site->shapes);
    if (*slot)
        return *slot;
    const struct shape *bare =
        viewer[0] || viewer[1] ? intern_shape(site, draft, (const void *[2]){}) : nullptr;
    struct shape *shape = *slot = g_memdup2(bare ? bare : draft, size);
    shape->id = id;
    shape->bare = bare ? bare : shape;
    shape->sees_only_empty_nodes = viewer[1] && shape->rules.keeps_nodes;
    shape->per_task = (int32_t *)(shape + 1);
    shape->per_node = shape->per_task + site->machine->stride;
    if (!bare)
        keep_usable_nodes(site, shape);
    g_autofree struct shape *lean = g_memdup2(draft, size);
    int32_t *per_task = (int32_t *)(lean + 1), *per_node = per_task + site->machine->stride;
    shape->memory = per_node[LANE_MEMORY] + (lean->tasks_folded ? per_task[LANE_MEMORY] : 0);
    per_node[LANE_MEMORY] = 0;
    per_task[LANE_MEMORY] *= !lean->tasks_folded;
    shape->family = shape->memory ? intern_shape(site, lean, viewer)->id : id;
    return shape;
}

static const struct quorum *intern_quorums(struct site *site, const struct quorum *quorums)
{
    if (!quorums)
        return nullptr;
    g_autoptr(GArray) own = g_array_new(true, true, sizeof(struct quorum));
    for (; quorums->count; quorums++) {
        struct quorum quorum = {(struct nodeset *)site_nodeset(site, quorums->nodes),
                                quorums->count, quorums->is_apart};
        const intptr_t key[] = {(intptr_t)quorum.nodes, quorum.count, quorum.is_apart};
        INTERNER_ADD(site->quorums, key);
        g_array_append_val(own, quorum);
    }
    void **slot = interner_slot(site->quorums);
    return *slot ? *slot : (*slot = g_array_free(g_steal_pointer(&own), false));
}

static const struct shape *shape_of(const struct subject *subject, const struct part *asked,
                                    const struct nodeset *nodes, enum node_access access)
{
    struct site *site = subject->site;
    const struct machine *machine = site->machine;
    struct part part = as_allowed(asked, access, policy_number(site->policy, KEY_MULTI_NODE_JOBS));
    g_autofree struct shape *draft = g_malloc0(shape_size(machine));
    int32_t *per_task = (int32_t *)(draft + 1), *per_node = per_task + machine->stride;
    int folded = part.min_nodes > part.max_nodes ? 0 : tasks_per_node(&part, machine);
    for (int resource = 0; resource < machine->n_resources; resource++) {
        per_task[LANE_OF(resource)] =
            (int32_t)MIN((int64_t)part.per_task[resource] * MAX(folded, 1), AMOUNT_MAX + 1);
        per_node[LANE_OF(resource)] = part.per_node[resource];
    }
    if (machine->job_lane)
        per_node[machine->job_lane] = 1;
    struct shape_rules *rules = &draft->rules;
    rules->nodes = site_nodeset(site, nodes);
    rules->required = site_nodeset(site, part.required);
    rules->min_nodes = folded ? 1 : part.min_nodes;
    rules->max_nodes = folded ? UNLIMITED_COUNT : part.max_nodes;
    rules->max_tasks_per_node = folded ? 1 : part.max_tasks_per_node;
    rules->min_procs = MAX(part.min_procs_per_node, 1);
    rules->memory_per_proc = part.memory_per_proc;
    rules->whole_nodes = part.whole_nodes;
    rules->all_memory = part.all_memory;
    rules->keeps_nodes = access >= ACCESS_SINGLE_JOB || part.needs_empty_nodes;
    rules->quorums = intern_quorums(site, part.quorums);
    rules->sharing = subject->request->sharing;
    rules->contiguous = part.contiguous;
    rules->max_leaves = site->cluster->n_levels ? part.max_leaves : 0;
    draft->tasks_folded = folded;
    draft->may_grow = part.max_nodes == asked->max_nodes;
    return intern_shape(site, draft,
                        (const void *[2]){site->n_fences ? subject->access : nullptr,
                                          site->has_node_rules ? subject->identity : nullptr});
}

static void add_domain(const struct subject *subject, struct domain domain,
                       const struct nodeset *within)
{
    struct site *site = subject->site;
    const struct request *request = subject->request;
    const struct reach *reach = subject->identity->reach;
    g_autoptr(nodeset_t) all = nodeset_create(within->size);
    domain.shapes = g_new(const struct shape *, request->n_parts);
    for (int i = 0; i < request->n_parts; i++) {
        const struct part *part = &request->parts[i];
        g_autoptr(nodeset_t) nodes = part->features
                                         ? layout_match_features(site->layout, part->features)
                                         : nodeset_copy(within);
        const struct nodeset *filters[] = {within, subject->access->nodes, part->filter,
                                           reach->nodes,
                                           domain.group ? domain.group->nodes : nullptr};
        for (size_t f = 0; f < G_N_ELEMENTS(filters); f++)
            if (filters[f])
                nodeset_intersect(nodes, filters[f]);
        if (!request->has_features)
            layout_require_features(site->layout, reach->default_features, nodes);
        /* A job that names all of its nodes competes for no others. */
        if (part->required && !part->grows
            && nodeset_count(part->required) >= MIN(part->max_nodes, part->tasks))
            nodeset_intersect(nodes, part->required);
        domain.shapes[i] =
            shape_of(subject, part, nodes, node_access_of(subject->identity, domain.rules));
        nodeset_unite(all, domain.shapes[i]->rules.nodes);
    }
    domain.nodes = site_nodeset(site, all);
    if (nodeset_next(all, 0) >= 0)
        g_array_append_val(subject->domains, domain);
    else
        g_free(domain.shapes);
}

static void add_region(const struct subject *subject, int partition, const struct nodeset *nodes)
{
    const struct site *site = subject->site;
    struct domain whole = {partition < 0 ? site->global_rules : site->rules[partition], partition};
    bool is_rule = site->node_groups->len && policy_number(site->policy, KEY_NODESET_DELAY) > 0;
    bool any_of = policy_number(site->policy, KEY_NODESET_POLICY) == SETS_ANY_OF;
    g_autoptr(nodeset_t) grouped = nodeset_create(nodes->size);
    struct domain in_set = whole;
    in_set.start_only = !is_rule;
    for (guint i = 0; i < site->node_groups->len; i++) {
        const struct node_group *group = &g_array_index(site->node_groups, struct node_group, i);
        nodeset_unite(grouped, group->nodes);
        in_set.group = any_of ? nullptr : group;
        if (!any_of)
            add_domain(subject, in_set, nodes);
    }
    nodeset_intersect(grouped, nodes);
    if (any_of)
        add_domain(subject, in_set, grouped);
    if (!is_rule)
        add_domain(subject, whole, nodes);
}

static void add_partition(const struct subject *subject, int partition, const struct nodeset *nodes)
{
    if (!subject->request->islands) {
        add_region(subject, partition, nodes);
        return;
    }
    POINTERS_FOREACH (subject->request->islands, const struct nodeset, island) {
        g_autoptr(nodeset_t) region = nodeset_copy(island);
        nodeset_intersect(region, nodes);
        add_region(subject, partition, region);
    }
}

/* Takes over the array. */
static struct placement *gather_domains(struct site *site, GArray *domains, int n_parts)
{
    struct placement *placement = g_new0(struct placement, 1);
    placement->n_domains = (int)domains->len;
    placement->domains = (struct domain *)g_array_free(domains, false);
    g_autoptr(nodeset_t) nodes = nodeset_create(site->cluster->n_nodes);
    for (int i = 0; i < placement->n_domains; i++) {
        const struct domain *domain = &placement->domains[i];
        const struct shape *shape = domain->shapes[0];
        int count = nodeset_count(domain->nodes);
        nodeset_unite(nodes, domain->nodes);
        placement->breadth += count;
        placement->is_intricate |= n_parts > 1 || shape_is_arranged(shape)
                                   || (shape->n_required && shape->n_required < count);
    }
    placement->nodes = site_nodeset(site, nodes);
    return placement;
}

static struct placement *make_placement(struct subject *subject)
{
    const struct layout *layout = subject->site->layout;
    const struct reach *reach = subject->identity->reach;
    g_autoptr(nodeset_t) nodes = nodeset_create(layout->cluster->n_nodes);
    subject->domains = g_array_new(false, false, sizeof(struct domain));
    for (int i = 0; i < reach->n_partitions; i++) {
        nodeset_unite(nodes, layout->partitions[reach->partitions[i]].nodes);
        if (!reach->spans)
            add_partition(subject, reach->partitions[i],
                          layout->partitions[reach->partitions[i]].nodes);
    }
    if (reach->spans)
        add_partition(subject, -1, nodes);
    return gather_domains(subject->site, subject->domains, subject->request->n_parts);
}

static void free_placement(void *data)
{
    struct placement *placement = data;
    for (int i = 0; i < placement->n_domains; i++)
        g_free(placement->domains[i].shapes);
    g_free(placement->domains);
    g_free(placement);
}

const struct placement *placement_of(struct site *site, const struct identity *identity,
                                     const struct access *access, const struct request *request)
{
    if (!site->placements) {
        site->placements = interner_create(free_placement);
        site->shapes = interner_create(g_free);
        site->quorums = interner_create(g_free);
    }
    struct interner *placements = site->placements;
    const void *owners[] = {site->has_node_rules ? (const void *)identity : identity->reach,
                            access};
    INTERNER_ADD(placements, owners);
    INTERNER_ADD(placements, request->sharing);
    for (guint i = 0; request->islands && i < request->islands->len; i++) {
        const void *island[] = {site_nodeset(site, request->islands->pdata[i])};
        INTERNER_ADD(placements, island);
    }
    for (int i = 0; i < request->n_parts; i++) {
        const struct part *part = &request->parts[i];
        const void *sets[] = {site_nodeset(site, part->filter), site_nodeset(site, part->required),
                              intern_quorums(site, part->quorums)};
        int numbers[] = {part->tasks,
                         part->min_nodes,
                         part->max_nodes,
                         part->max_tasks_per_node,
                         part->min_procs_per_node,
                         part->memory_per_proc,
                         part->max_leaves,
                         part->grows | part->whole_nodes << 1 | part->all_memory << 2
                             | request->has_features << 3 | part->contiguous << 4
                             | part->needs_empty_nodes << 5};
        INTERNER_ADD(placements, sets);
        INTERNER_ADD(placements, numbers);
        interner_add(placements, part->per_task, site->machine->n_resources * sizeof(amount_t));
        interner_add(placements, part->per_node, site->machine->n_resources * sizeof(amount_t));
        interner_add_text(placements, part->features);
    }
    void **slot = interner_slot(placements);
    return *slot ? *slot
                 : (*slot = make_placement(&(struct subject){site, identity, access, request}));
}

/* `picks` has a domain of each part. */
static struct domain join_domains(struct site *site, const struct placement **parts, int n_parts,
                                  const int *picks)
{
    struct domain joined = parts[0]->domains[picks[0]];
    g_autoptr(nodeset_t) nodes = nodeset_create(site->cluster->n_nodes);
    joined.shapes = g_new(const struct shape *, n_parts);
    for (int i = 0; i < n_parts; i++) {
        const struct domain *domain = &parts[i]->domains[picks[i]];
        joined.shapes[i] = domain->shapes[0];
        joined.start_only |= domain->start_only;
        nodeset_unite(nodes, domain->nodes);
    }
    joined.nodes = site_nodeset(site, nodes);
    return joined;
}

const struct placement *placement_joining(struct site *site, const struct placement **parts,
                                          int n_parts)
{
    interner_add(site->placements, parts, n_parts * sizeof(void *));
    void **slot = interner_slot(site->placements);
    if (*slot)
        return *slot;
    GArray *domains = g_array_new(false, false, sizeof(struct domain));
    g_autofree int *picks = g_new0(int, n_parts);
    bool has_more = true;
    for (int i = 0; i < n_parts; i++)
        has_more &= parts[i]->n_domains > 0;
    while (has_more && domains->len < MAX_COMBINATIONS) {
        struct domain joined = join_domains(site, parts, n_parts, picks);
        g_array_append_val(domains, joined);
        int part = n_parts - 1;
        while (part >= 0 && ++picks[part] == parts[part]->n_domains)
            picks[part--] = 0;
        has_more = part >= 0;
    }
    return *slot = gather_domains(site, domains, n_parts);
}
