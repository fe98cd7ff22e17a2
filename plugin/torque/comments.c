/* SPDX-License-Identifier: GPL-2.0-or-later */

/* Why a job waits, in its comment, where qstat -f and qstat -s show it. */
#include "plugin/torque/adapter.h"

#include "model/text.h"
#include "plugin/torque/request.h"

/* Where only its figures have changed, a comment stands for a minute, or on a deep queue for as
 * long as keeps the server to this many a second. */
enum { REWRITES_PER_SECOND = 10 };

static void write_comment(struct adapter *adapter, struct job_note *note, const char *sentence)
{
    /* It can quote a user's request. */
    g_autofree char *printable = text_printable(sentence),
                    *comment = g_strconcat(COMMENT_PREFIX, printable, nullptr);
    uint64_t digest = digest_add(0, comment);
    if (digest != note->comment_digest)
        errands_comment(adapter->errands, note->name, comment);
    note->comment_digest = digest;
}

void comment_on_start(struct adapter *adapter, struct job_note *note)
{
    note->comment_code = REASON_NONE;
    if (note->comment_digest && !note->job->submission->comment)
        write_comment(adapter, note, "it has been started");
}

void publish(void *context, const struct snapshot *snapshot)
{
    struct adapter *adapter = context;
    seconds_t rest = MAX(MINUTE, snapshot->n_turns / REWRITES_PER_SECOND);
    for (guint i = 0; !adapter->outage && i < snapshot->waiting->len; i++) {
        const struct job_status *status = &g_array_index(snapshot->waiting, struct job_status, i);
        struct job_note *note = note_by_key(adapter, status->claim->job->key);
        struct reason reason = status->reason;
        if (!note || note->job != status->claim->job || note->job->submission->comment
            || !reason.code
            || (reason.code == note->comment_code && snapshot->now < note->commented_at + rest))
            continue;
        g_autofree char *sentence = reason.code == REASON_HOST
                                        ? g_strdup(reason.name)
                                        : reason_sentence(&reason, snapshot->now);
        note->comment_code = reason.code;
        note->commented_at = snapshot->now;
        write_comment(adapter, note, sentence);
    }
}
