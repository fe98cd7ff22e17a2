/* SPDX-License-Identifier: GPL-2.0-or-later */

/* Two threads that share data rightly, or make the mistake that the argument names. It shows that
 * glib_order.c hides no mistake and invents none. */
#include <glib.h>

static const char *mistake;
static GMutex outer, inner;
static GHashTable *table;
static int count, turn;

static void lock_both(GMutex *first, GMutex *second)
{
    g_mutex_lock(first);
    g_mutex_lock(second);
    g_mutex_unlock(second);
    g_mutex_unlock(first);
}

static void *work(void *shared)
{
    g_mutex_lock(&outer);
    count++;
    g_hash_table_add(table, shared);
    g_mutex_unlock(&outer);
    lock_both(&outer, &inner);
    int seen = *(int *)shared;
    g_atomic_rc_box_release(shared);
    __atomic_store_n(&turn, 1 + seen, __ATOMIC_RELAXED);
    return nullptr;
}

int main(int argc, char **argv)
{
    mistake = argc > 1 ? argv[1] : "";
    table = g_hash_table_new(nullptr, nullptr);
    int *shared = g_atomic_rc_box_new0(int);
    GThread *thread = g_thread_new(nullptr, work, g_atomic_rc_box_acquire(shared));
    /* A relaxed load orders nothing, so the mistakes are races that do no harm. */
    while (!__atomic_load_n(&turn, __ATOMIC_RELAXED))
        g_usleep(1000);
    if (g_str_equal(mistake, "variable"))
        count++;
    if (g_str_equal(mistake, "table"))
        g_hash_table_contains(table, shared);
    if (g_str_equal(mistake, "shared"))
        *shared = 1;
    g_atomic_rc_box_release(shared);
    g_mutex_lock(&outer);
    count += g_hash_table_contains(table, &count);
    g_mutex_unlock(&outer);
    if (g_str_equal(mistake, "order"))
        lock_both(&inner, &outer);
    g_thread_join(thread);
    return 0;
}
