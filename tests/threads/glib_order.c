/* SPDX-License-Identifier: GPL-2.0-or-later */

/* Tells ThreadSanitizer what happens inside GLib, which is not built with it. GLib's locks are bare
 * futexes and its reference counts are atomics, so without this every shared datum is a race; and
 * no unlocked use of a container is one. Linked into a program, these stand in for GLib's own. */
#include <dlfcn.h>
#include <glib.h>
#include <sanitizer/tsan_interface.h>

/* NOLINTBEGIN(bugprone-reserved-identifier,bugprone-macro-parentheses) */
void __tsan_read1(void *address);
void __tsan_write1(void *address);

#define REAL(function) \
    ({ \
        static typeof(function) *found; \
        typeof(function) *known = __atomic_load_n(&found, __ATOMIC_RELAXED); \
        known = known ? known : (typeof(known))dlsym(RTLD_NEXT, #function); \
        __atomic_store_n(&found, known, __ATOMIC_RELAXED); \
        known; \
    })

static void note_lock(GMutex *mutex)
{
    __tsan_mutex_pre_lock(mutex, 0);
    __tsan_mutex_post_lock(mutex, 0, 0);
}

static void note_unlock(GMutex *mutex)
{
    __tsan_mutex_pre_unlock(mutex, 0);
    __tsan_mutex_post_unlock(mutex, 0);
}

void g_mutex_lock(GMutex *mutex)
{
    REAL(g_mutex_lock)(mutex);
    note_lock(mutex);
}

void g_mutex_unlock(GMutex *mutex)
{
    note_unlock(mutex);
    REAL(g_mutex_unlock)(mutex);
}

void g_cond_wait(GCond *cond, GMutex *mutex)
{
    note_unlock(mutex);
    REAL(g_cond_wait)(cond, mutex);
    note_lock(mutex);
}

gboolean g_cond_wait_until(GCond *cond, GMutex *mutex, gint64 end_time)
{
    note_unlock(mutex);
    gboolean was_signalled = REAL(g_cond_wait_until)(cond, mutex, end_time);
    note_lock(mutex);
    return was_signalled;
}

/* Giving up a reference is ordered after all who did so before. This lock, which the sanitizer does
 * not see, makes one step of telling it so and of doing it. */
static GMutex releasing;
static thread_local int releases_begun;

#define RELEASE(object, call) \
    do { \
        if (!releases_begun++) \
            REAL(g_mutex_lock)(&releasing); \
        if (object) { \
            __tsan_acquire(object); \
            __tsan_release(object); \
        } \
        call; \
        if (!--releases_begun) \
            REAL(g_mutex_unlock)(&releasing); \
    } while (0)

#define COUNTED(function, type, object) \
    void function(type *object) \
    { \
        RELEASE(object, REAL(function)(object)); \
    }

COUNTED(g_atomic_rc_box_release, void, mem_block)
COUNTED(g_array_unref, GArray, array)
COUNTED(g_ptr_array_unref, GPtrArray, array)
COUNTED(g_hash_table_unref, GHashTable, hash_table)
COUNTED(g_regex_unref, GRegex, regex)

void g_atomic_rc_box_release_full(void *mem_block, GDestroyNotify clear_func)
{
    RELEASE(mem_block, REAL(g_atomic_rc_box_release_full)(mem_block, clear_func));
}

gboolean g_atomic_ref_count_dec(gatomicrefcount *arc)
{
    __tsan_release(arc);
    gboolean was_last = REAL(g_atomic_ref_count_dec)(arc);
    if (was_last)
        __tsan_acquire(arc);
    return was_last;
}

/* Using a container counts as reading or writing one byte of it. */
#define USES(access, byte, result, function, parameters, ...) \
    result function parameters \
    { \
        __tsan_##access##1(byte); \
        return REAL(function)(__VA_ARGS__); \
    }
#define USES_TABLE(access, result, function, key_type) \
    USES(access, hash_table, result, function, (GHashTable * hash_table, key_type key), \
         hash_table, key)

USES_TABLE(read, void *, g_hash_table_lookup, const void *)
USES_TABLE(read, gboolean, g_hash_table_contains, const void *)
USES_TABLE(write, gboolean, g_hash_table_add, void *)
USES_TABLE(write, gboolean, g_hash_table_remove, const void *)
USES(write, hash_table, gboolean, g_hash_table_insert,
     (GHashTable * hash_table, void *key, void *value), hash_table, key, value)
USES(write, &array->len, void, g_ptr_array_add, (GPtrArray * array, void *data), array, data)
USES(write, &array->len, GArray *, g_array_append_vals,
     (GArray * array, const void *data, guint len), array, data, len)
/* NOLINTEND(bugprone-reserved-identifier,bugprone-macro-parentheses) */
