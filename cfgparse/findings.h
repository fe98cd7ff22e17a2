/* SPDX-License-Identifier: GPL-2.0-or-later */

/* What reading a policy has to say about it. */
#ifndef LANAI_CFGPARSE_FINDINGS_H
#define LANAI_CFGPARSE_FINDINGS_H

#include "model/policy.h"

enum severity {
    SEVERITY_NOTE, /* worth knowing: a line has no effect here, or a different one in Maui */
    SEVERITY_WARNING, /* probably not what was meant */
    SEVERITY_ERROR, /* the policy does not load */
};

struct finding {
    enum severity severity;
    char *file;
    int line; /* 0: the file as a whole */
    char *text;
    bool stops_lanaid; /* a warning that is an error there */
};

GPtrArray *findings_create(void);
void findings_add(GPtrArray *findings, enum severity severity, struct source source,
                  const char *format, ...) G_GNUC_PRINTF(4, 5);
static inline struct finding *findings_last(const GPtrArray *findings)
{
    return findings->pdata[findings->len - 1];
}
/* By file, then by line. */
void findings_sort(GPtrArray *findings);
/* The first finding that is at least this severe, or null. */
const struct finding *findings_first(const GPtrArray *findings, enum severity severity);
/* "file:line: error: text", safe to show on a terminal. The caller frees it. */
char *finding_text(const struct finding *finding);

/* Keeps the known name that is nearest to a word, if any is near enough to be a slip. */
struct guess {
    const char *word;
    const char *best;
    int distance;
};

void guess_consider(struct guess *guess, const char *known);

#endif
