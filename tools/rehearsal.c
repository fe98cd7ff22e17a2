/* SPDX-License-Identifier: GPL-2.0-or-later */

/* diagnose --test: what Lanai would have done. */
#include "tools/diagnose.h"

void print_rehearsal(json_object *report)
{
    json_object *rehearsal = get_object(report, "test"), *counts = get_object(rehearsal, "counts");
    JSON_FOREACH (get_object(rehearsal, "verdicts"), verdict)
        say("%s  %s\n", moment_text(get_integer(verdict, "time")).text,
            text_or(verdict, "text", ""));
    int64_t agreed = get_integer(counts, "agrees"), waited = get_integer(counts, "would_wait");
    if (get_object(counts, "agrees"))
        say("\nOf %" G_GINT64_FORMAT " jobs that Slurm has started, Lanai would have started "
            "%" G_GINT64_FORMAT " by then, and kept %" G_GINT64_FORMAT " waiting.\n",
            agreed + waited, agreed, waited);
}
