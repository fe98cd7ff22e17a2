/* SPDX-License-Identifier: GPL-2.0-or-later */

/* Policy text to an immutable policy. Only one thread at a time may load. */
#ifndef LANAI_CFGPARSE_LOAD_H
#define LANAI_CFGPARSE_LOAD_H

#include "cfgparse/findings.h"

/* The text of every file that a policy was read from, so that it can be read again once they
 * have changed: path to text, and an #INCLUDE pattern to the paths that it matched. */
GHashTable *policy_texts_create(void);

/* Among the texts, this name stands for lines that are read after every file. */
#define OVERRIDES_NAME "<changeparam>"

/* These return null if there is an error among the findings. A null path gives the defaults.
 * `texts`, if given, is filled in. */
struct policy *policy_load(const char *path, GHashTable *texts, GPtrArray *findings);
/* Reads nothing but `texts`. */
struct policy *policy_load_texts(const char *path, GHashTable *texts, GPtrArray *findings);
struct policy *policy_parse(const char *name, const char *text, GPtrArray *findings);

/* Is this name among its texts that of a file, and not an #INCLUDE pattern? */
bool policy_has_read(const struct policy *policy, const char *name);

/* The file that "lanai_config=PATH" names among the scheduler's parameters, which may be null;
 * else lanai.cfg, maui.cfg or moab.cfg in the directory; else null. The caller frees it. */
char *policy_file_for(const char *directory, const char *parameters);

/* The policy file in the first of lanaid's homes that has one, or null. The caller frees it. */
char *policy_file_of_lanaid(void);
#define POLICY_HOMES_TEXT \
    "$LANAI_HOME, $MAUIHOMEDIR, $MOABHOMEDIR, /etc/lanai, /usr/local/maui, /var/spool/maui, " \
    "/opt/maui or /opt/moab"

#endif
