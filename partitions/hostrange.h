/* SPDX-License-Identifier: GPL-2.0-or-later */

/* Slurm's host lists, such as "n[001-100,205],login". */
#ifndef LANAI_PARTITIONS_HOSTRANGE_H
#define LANAI_PARTITIONS_HOSTRANGE_H

#include "model/booking.h"

enum { MAX_EXPANDED_NAMES = 1'000'000 };

/* Splits at commas and blanks outside brackets and quotes, and drops the quotes. */
char **split_items(const char *text);

/* One "001-100" or "7" inside brackets. */
struct number_range {
    guint64 low, high;
    int width;
};

/* Reads the range at `*cursor` and steps over the comma or "]" after it. */
bool number_range_read(const char **cursor, struct number_range *range);

/* How many names the list has, or -1. */
int hostrange_count(const char *text, GError **error);
/* Every name in the list, or null. */
char **hostrange_expand(const char *text, GError **error);

/* The shortest host list of these names, in their order. The caller frees it. */
char *hostrange_join(const char *const *names, int count);
char *hostrange_of_nodes(const struct cluster *cluster, const int *nodes, int count);
char *hostrange_of_set(const struct cluster *cluster, const struct nodeset *set);

#endif
