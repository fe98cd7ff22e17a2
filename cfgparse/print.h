/* SPDX-License-Identifier: GPL-2.0-or-later */

/* A policy as text that reads back the same, under any file name. */
#ifndef LANAI_CFGPARSE_PRINT_H
#define LANAI_CFGPARSE_PRINT_H

#include "model/policy.h"

/* The caller frees it. */
char *policy_print(const struct policy *policy);
/* One line of that, or several for a bucket. The caller frees it. */
char *record_print(const struct record *record);
/* One "ATTRIBUTE=value". The caller frees it. */
char *setting_print(const struct setting *setting);
/* "ATTRIBUTE=value ...". The caller frees it. */
char *record_print_attributes(const struct record *record);

#endif
