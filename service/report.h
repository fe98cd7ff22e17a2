/* SPDX-License-Identifier: GPL-2.0-or-later */

/* A snapshot as the document that commands read, from the socket or from a saved state. */
#ifndef LANAI_SERVICE_REPORT_H
#define LANAI_SERVICE_REPORT_H

#include "engine/inquiry.h"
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
    SECTION_FINISHED = 1 << 10,
    SECTION_CREDENTIALS = 1 << 11,
    SECTION_STATISTICS = 1 << 12,
    SECTION_SETTINGS = 1 << 13,
    SECTION_ALL = (1 << 14) - 1,
    /* Beyond those. */
    SECTION_SCENE = 1 << 14, /* see service/scene.h */
    SECTION_EXPLANATIONS = 1 << 15,
    SECTION_LIKELY_STARTS = 1 << 16, /* in those */
};

struct report_request {
    unsigned sections;
    char **jobs; /* only these, or these arrays'; null for all */
    const char *node; /* only it, and the jobs on it; may be null */
    const char *columns; /* of the jobs, with commas between; null for all */
    json_object *question; /* about a job that has not been submitted; may be null */
    unsigned hidden; /* enum privacy: what the host keeps from the reader */
    uint32_t uid;
    const char *user;
};

/* Slurm's PrivateData. */
enum privacy {
    PRIVATE_JOBS = 1 << 0,
    PRIVATE_USAGE = 1 << 1,
    PRIVATE_RESERVATIONS = 1 << 2,
    PRIVATE_NODES = 1 << 3,
    PRIVATE_PARTITIONS = 1 << 4,
    PRIVATE_CREDENTIALS = 1 << 5,
};

static inline bool request_hides_job(const struct report_request *request, uint32_t uid)
{
    return request->hidden & PRIVATE_JOBS && uid != request->uid;
}

/* Usage is made of jobs. */
static inline bool request_hides_usage(const struct report_request *request)
{
    return request->hidden & (PRIVATE_JOBS | PRIVATE_USAGE);
}

/* A prediction is made of its user's past jobs. */
static inline bool request_hides_prediction(const struct report_request *request, uint32_t uid)
{
    return request_hides_usage(request) && uid != request->uid;
}

/* What a command asked for, with nothing hidden. It borrows from the document. */
struct report_request report_request_read(json_object *document);
void report_request_clear(struct report_request *request);
typedef struct report_request report_request_t;
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(report_request_t, report_request_clear)

/* The jobs are not in it, but are appended to `jobs`; see service/table.h. */
json_object *report_create(struct inquiry *inquiry, const struct report_request *request,
                           GString *jobs);
/* The member that has a section. */
const char *section_key(enum section section);

/* The parts of that. */
void report_put_jobs(json_object *report, struct inquiry *inquiry,
                     const struct report_request *request, GString *table);
void report_put_formula(json_object *report, const struct formula *formula);
void report_put_answers(json_object *report, struct inquiry *inquiry,
                        const struct report_request *request);
/* The snapshot may be null. */
void report_put_nodes(json_object *report, const struct layout *layout,
                      const struct snapshot *snapshot, const char *only);
void report_put_partitions(json_object *report, const struct snapshot *snapshot);
void report_put_load(json_object *object, const struct snapshot *snapshot,
                     const struct nodeset *nodes, const int64_t *dedicated);
void report_put_credentials(json_object *report, const struct snapshot *snapshot,
                            const struct report_request *request);
void report_put_settings(json_object *report, const struct policy *policy,
                         const struct report_request *request);
void report_put_finished(json_object *report, const struct history *history,
                         const struct report_request *request);
void report_put_statistics(json_object *report, const struct snapshot *snapshot,
                           const struct report_request *request);
void report_put_quotas(json_object *report, const struct snapshot *snapshot,
                       const struct report_request *request);
void report_put_licences(json_object *report, const struct snapshot *snapshot);
void report_put_evictions(json_object *report, const struct snapshot *snapshot,
                          const struct report_request *request);
json_object *report_reservation(const struct reservation *reservation,
                                const struct cluster *cluster);
/* "file:line", or null for a default. The setting may be null. */
void report_put_source(json_object *object, const char *key, const struct setting *setting);
/* As the reader may see it, for a job of this user. The caller frees it. */
char *report_reason(const struct reason *reason, seconds_t now, uint32_t uid,
                    const struct report_request *request);
/* The processors on each of its nodes, as "4x16,2". The caller frees it. */
char *report_spread(const struct booking *booking);

#endif
