/* SPDX-License-Identifier: GPL-2.0-or-later */

/* A snapshot as the JSON document that commands read, from the socket or from a saved state. */
#ifndef LANAI_SERVICE_REPORT_H
#define LANAI_SERVICE_REPORT_H

#include "engine/snapshot.h"
#include "service/json.h"

#define REPORT_FORMAT "lanai-report"
enum { REPORT_VERSION = 1 };

enum section {
    SECTION_JOBS = 1 << 0,
    SECTION_FACTORS = 1 << 1,
    SECTION_PARTITIONS = 1 << 2,
    SECTION_NODES = 1 << 3,
    SECTION_RESERVATIONS = 1 << 4,
    SECTION_FAIRSHARE = 1 << 5,
    SECTION_QUOTAS = 1 << 6,
    SECTION_LICENCES = 1 << 7,
    SECTION_EVICTIONS = 1 << 8,
    SECTION_REHEARSAL = 1 << 9,
    SECTION_ALL = (1 << 10) - 1,
};

struct report_request {
    unsigned sections;
    const char *job; /* only this one, or this array's; NULL for all */
    /* Slurm's PrivateData, as it bears on the reader. */
    bool hides_jobs, hides_usage, hides_reservations;
    uint32_t uid;
    const char *user;
};

/* `problem` says what is wrong with the policy file, or is NULL. */
json_object *report_create(const struct snapshot *snapshot, const char *problem,
                           const struct report_request *request);
void report_keep_sections(json_object *report, unsigned sections);
void report_put_nodes(json_object *report, const struct layout *layout);
void report_put_quotas(json_object *report, const struct snapshot *snapshot,
                       const struct report_request *request);
void report_put_licences(json_object *report, const struct snapshot *snapshot);
void report_put_evictions(json_object *report, const struct snapshot *snapshot,
                          const struct report_request *request);
json_object *report_reservation(const struct reservation *reservation,
                                const struct cluster *cluster);

#endif
