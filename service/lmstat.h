/* SPDX-License-Identifier: GPL-2.0-or-later */

/* What licence tools print, as readings. */
#ifndef LANAI_SERVICE_LMSTAT_H
#define LANAI_SERVICE_LMSTAT_H

#include "model/licence.h"

/* Fills in the reading from the output of "lmutil lmstat -a". */
void lmstat_read(const char *output, const char *feature, struct licence_reading *reading);
/* Adds a reading for each licence in a Moab script's "GLOBAL CRES=name:13 ARES=name:5". Returns how
 * many. */
int script_output_read(const char *output, seconds_t time, GPtrArray *readings);

#endif
