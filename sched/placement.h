/* SPDX-License-Identifier: GPL-2.0-or-later */

/* The places where a request could run: each partition open to it, and each node set in that. */
#ifndef LANAI_SCHED_PLACEMENT_H
#define LANAI_SCHED_PLACEMENT_H

#include "sched/acl.h"
#include "sched/shape.h"

struct domain {
    const struct rules *rules;
    int partition; /* -1 where the job spans them */
    const struct node_group *group; /* null: the whole partition */
    bool start_only; /* a preference, not worth waiting for */
    const struct nodeset *nodes; /* that any of its parts can use */
    const struct shape **shapes; /* by part */
};

struct placement {
    const struct nodeset *nodes; /* of all its domains */
    int n_domains;
    bool is_intricate; /* it has several parts, or rules on its nodes as a set */
    int64_t breadth; /* the nodes of each domain, added up */
    struct domain *domains; /* in the order to try them */
};

/* For tables that remember a little of each. */
static inline unsigned placement_hash(const struct placement *placement)
{
    return (uint64_t)(uintptr_t)placement * 0x9e3779b97f4a7c15 >> 40;
}

const struct placement *placement_of(struct site *site, const struct identity *identity,
                                     const struct access *access, const struct request *request);
/* Of a request whose parts each have a placement of their own. */
const struct placement *placement_joining(struct site *site, const struct placement **parts,
                                          int n_parts);
/* Fills in a want for each of the request's parts. */
void domain_wants(const struct domain *domain, const struct request *request, struct want *wants);
/* Can the empty machine hold the request there? */
bool domain_holds(const struct domain *domain, const struct request *request);
/* The first domain that has the booking's nodes, or null. */
const struct domain *placement_domain_of(const struct placement *placement,
                                         const struct booking *booking);
enum node_access node_access_of(const struct identity *identity, const struct rules *rules);

#endif
