/* SPDX-License-Identifier: GPL-2.0-or-later */

/* The views of diagnose. */
#ifndef LANAI_TOOLS_DIAGNOSE_H
#define LANAI_TOOLS_DIAGNOSE_H

#include "tools/command.h"

/* Fetches what it needs, and returns the exit status. `ids` may be empty. */
int diagnose_priorities(const struct reading_options *reading, char **ids);
/* Says so if not. */
bool has_every_job(const struct table *table, char **ids);

/* These print a report. */
void print_partitions(json_object *report);
void print_fairshare(json_object *report);
void print_quotas(json_object *report);
void print_licences(json_object *report);
void print_rehearsal(json_object *report);
void print_node_table(json_object *report);
void print_reservation_details(json_object *report);
void print_standing_reservations(json_object *report);
void print_credentials(json_object *report);
void print_classes(json_object *report);
void print_qos(json_object *report);
void print_scheduler(json_object *report);

/* Keeps the reservations, and the jobs that have one, with this name; or all for null. Returns how
 * many there are. */
size_t select_reservations(json_object *report, const char *name);

#endif
