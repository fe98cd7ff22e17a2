/* SPDX-License-Identifier: GPL-2.0-or-later */

#include "plugin/torque/logfile.h"

#include <errno.h>
#include <stdio.h>
#include <sys/stat.h>

enum { DETAIL_LEVEL = 4, MOST_ROLLED = 1000 };

static struct {
    GMutex lock;
    char *path;
    FILE *file; /* null: standard error */
    double max_bytes;
    int depth, level;
} logfile;

static void put_line(FILE *file, enum message_kind level, const char *message)
{
    g_autoptr(GDateTime) now = g_date_time_new_now_local();
    g_autofree char *stamp = g_date_time_format(now, "%F %T");
    fprintf(file, "%s.%03d %s%s\n", stamp, g_date_time_get_microsecond(now) / 1000,
            level == MESSAGE_ERROR ? "error: " : "", message);
    fflush(file);
}

static void reopen(void)
{
    g_clear_pointer(&logfile.file, fclose);
    if (!logfile.path)
        return;
    g_autofree char *directory = g_path_get_dirname(logfile.path);
    g_mkdir_with_parents(directory, 0755);
    if ((logfile.file = fopen(logfile.path, "ae")))
        return;
    g_autofree char *why = g_strdup_printf("cannot write %s, so the log goes here: %s",
                                           logfile.path, g_strerror(errno));
    put_line(stderr, MESSAGE_ERROR, why);
}

static void roll_if_full(void)
{
    struct stat status;
    if (!logfile.max_bytes || fstat(fileno(logfile.file), &status) != 0 || !S_ISREG(status.st_mode)
        || (double)status.st_size < logfile.max_bytes)
        return;
    for (int number = logfile.depth; number > 0; number--) {
        g_autofree char *older = g_strdup_printf("%s.%d", logfile.path, number),
                        *newer = g_strdup_printf("%s.%d", logfile.path, number - 1);
        rename(number > 1 ? newer : logfile.path, older);
    }
    if (!logfile.depth)
        remove(logfile.path);
    reopen();
}

static char *path_in(const struct policy *policy)
{
    const struct setting *file = policy->globals[KEY_LOG_FILE],
                         *directory = policy->globals[KEY_LOG_DIRECTORY];
    if (!file)
        return nullptr;
    g_autofree char *home = g_path_get_dirname(policy->path ? policy->path : "/"),
                    *folder = g_canonicalize_filename(directory ? directory->text : "log", home);
    return g_canonicalize_filename(file->text, folder);
}

void logfile_follow(const struct policy *policy, bool only_watches)
{
    g_autoptr(GMutexLocker) locked = g_mutex_locker_new(&logfile.lock);
    g_free(logfile.path);
    logfile.path = only_watches ? nullptr : path_in(policy);
    logfile.max_bytes = policy_number(policy, KEY_LOG_MAX_SIZE);
    logfile.depth = (int)MIN(policy_number(policy, KEY_LOG_ROLL_DEPTH), MOST_ROLLED);
    g_atomic_int_set(&logfile.level, (int)policy_number(policy, KEY_LOG_LEVEL));
    reopen();
}

void logfile_write(enum message_kind level, const char *message)
{
    g_autoptr(GMutexLocker) locked = g_mutex_locker_new(&logfile.lock);
    if (!logfile.file || level == MESSAGE_ERROR)
        put_line(stderr, level, message);
    if (!logfile.file)
        return;
    put_line(logfile.file, level, message);
    roll_if_full();
}

void logfile_detail(const char *format, ...)
{
    if (g_atomic_int_get(&logfile.level) < DETAIL_LEVEL)
        return;
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *message = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    logfile_write(MESSAGE_INFO, message);
}
