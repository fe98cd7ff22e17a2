/* SPDX-License-Identifier: GPL-2.0-or-later */

/* How commands reach the scheduler, or read a saved state in its place. */
#ifndef LANAI_TOOLS_CLIENT_H
#define LANAI_TOOLS_CLIENT_H

#include "engine/scene.h"
#include "service/report.h"
#include "service/table.h"
#include "simulator/slurmconf.h"

/* Where a command gets its answer, and how it prints it. */
struct reading_options {
    gboolean json;
    char *state;
};

/* From --host and --port; they stand before all else. */
extern struct server_choice {
    char *host;
    int port;
} server_choice;

/* Is the scheduler lanaid? SLURM_CONF says no, and LANAI_HOME or LANAI_NAME yes. Otherwise it is
 * what this machine shows signs of. */
bool site_has_torque(void);
/* The policy file of the cluster that slurm.conf describes, or null. The caller frees it. */
char *policy_path_of(const struct slurmconf *conf);
/* With null, that of this machine's slurm.conf; root if there is none. */
uid_t slurm_user_of(const struct slurmconf *conf);

json_object *request_create(const char *action);
/* `ids` may be null, or empty, for every job. */
json_object *request_show(unsigned sections, char *const *ids);
/* The scheduler's reply. One that has an error is returned too, and sets `error`. */
json_object *ask_scheduler(json_object *request, GError **error);

/* Answers a request_show, which it frees, and warns of what keeps jobs from starting. The jobs are
 * put in `table`; or, if that is null, in the report. */
json_object *fetch(const struct reading_options *reading, json_object *request,
                   struct table **table, GError **error);
json_object *fetch_report(const struct reading_options *reading, unsigned sections, const char *job,
                          GError **error);
/* The present; of a saved state, the moment at which it was saved. */
seconds_t report_now(const struct reading_options *reading, json_object *report);

/* Keeps the elements of an array whose `key` has that value, or has not; null keeps them all. */
json_object *keep_elements(json_object *report, const char *array, const char *key,
                           const char *value, bool equal);

/* saved.c */
json_object *answer_from_file(const char *path, json_object *document, GError **error);
/* Fails if the report has none. */
struct scene *scene_of_report(json_object *report, GError **error);
/* Everything that a snapshot shows, and its scene, as a file for --state. */
bool save_snapshot(const char *path, struct snapshot *snapshot, const struct scene *scene,
                   GError **error);

#endif
