/* SPDX-License-Identifier: GPL-2.0-or-later */

/* lanaid's log: standard error, or the policy's LOGFILE. There is one, for all threads. */
#ifndef LANAI_PLUGIN_TORQUE_LOGFILE_H
#define LANAI_PLUGIN_TORQUE_LOGFILE_H

#include "service/host.h"

/* Opens the file afresh, as after something else has rolled it. In TEST mode the file is Maui's,
 * and is left alone. */
void logfile_follow(const struct policy *policy, bool only_watches);
/* Errors go to standard error as well. */
void logfile_write(enum message_kind level, const char *message);
/* Only from LOGLEVEL 4. */
void logfile_detail(const char *format, ...) G_GNUC_PRINTF(1, 2);

#endif
