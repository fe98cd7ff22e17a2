/* SPDX-License-Identifier: GPL-2.0-or-later */

/* Lists the server's jobs while another thread's calls are refused, and prints the fewest that a
 * listing had. */
#include <signal.h>
#include <stdio.h>

#include "plugin/torque/link.h"

enum { LISTINGS = 200 };

static int is_done;

static void *get_refused(void *link)
{
    while (!g_atomic_int_get(&is_done))
        link_call(link, &(struct job_call){VERB_REQUEUE, "99999999.head"}, nullptr);
    return nullptr;
}

int main(void)
{
    signal(SIGPIPE, SIG_IGN);
    g_autoptr(link_t) own = link_open("", nullptr), other = link_open("", nullptr);
    if (!own || !other)
        return 1;
    GThread *thread = g_thread_new("refused", get_refused, other);
    guint fewest = G_MAXUINT;
    for (int i = 0; i < LISTINGS; i++) {
        g_autoptr(listing_t) jobs =
            link_list(own, SUBJECT_JOBS, nullptr, (const char *[]){"job_state", nullptr}, nullptr);
        fewest = MIN(fewest, jobs ? jobs->items->len : 0);
    }
    g_atomic_int_set(&is_done, true);
    g_thread_join(thread);
    printf("%u\n", fewest);
    return 0;
}
