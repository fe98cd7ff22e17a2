/* SPDX-License-Identifier: GPL-2.0-or-later */

/* The C library's regcomp has no bounds: twenty characters can take all of a machine's memory. */
#ifndef LANAI_PARTITIONS_REGEX_COST_H
#define LANAI_PARTITIONS_REGEX_COST_H

#include "model/units.h"

/* Refuses an extended regular expression that could be slow to compile or to match. One that is
 * not well formed may pass; regcomp then says what is wrong. */
bool regex_is_affordable(const char *text, GError **error);

#endif
