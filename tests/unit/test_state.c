/* SPDX-License-Identifier: GPL-2.0-or-later */

/* What is saved comes back whole. */
#include <glib/gstdio.h>

#include "service/state.h"
#include "tests/unit/unit.h"

/* Between them, the samples of a version have every field. They are never edited. */
static struct memory *open_whole(const char *sample)
{
    g_autofree char *directory = data_path(sample), *remark = NULL;
    g_autoptr(json_object) saved = store_read(directory, &state_file, &remark, NULL);
    g_autoptr(memory_t) memory = saved ? state_from_json(saved, NULL) : NULL;
    EXPECT(memory && !remark, "%s does not open", directory);
    if (!memory)
        return NULL;
    g_autoptr(json_object) again = state_to_json(memory);
    EXPECT(json_object_equal(saved, again), "it came back as %s", document_text(again));
    return g_steal_pointer(&memory);
}

static void version_1_opens_whole(void)
{
    g_autoptr(memory_t) memory = open_whole("state/1"), evicting = open_whole("state/1-evicting");
    if (!memory || !evicting)
        return;
    CU_ASSERT_EQUAL(booking_total(g_array_index(evicting->jobs, struct job_memory, 1).hold.booking,
                                  RESOURCE_PROCS),
                    6);
    CU_ASSERT_EQUAL(account_usage(ledger_account(memory->ledger, SCOPE_USER, "ann")),
                    1200.5 + 0.5 * 800);
    CU_ASSERT_EQUAL(g_array_index(memory->jobs, struct job_memory, 0).holds, HOLD_DEFER);
}

static void so_does_what_was_learned(void)
{
    g_autoptr(memory_t) memory = open_whole("state/1-learned");
    if (!memory)
        return;
    CU_ASSERT_EQUAL(predictor_habits(memory->predictor, "ann")->runs[1].length, 40000);
    CU_ASSERT_EQUAL(predictor_longest_wait(memory->predictor, MONDAY), 190000);
}

static void save(const char *directory, int version, int mark)
{
    g_autoptr(json_object) document = document_create(state_file.format, version);
    put_integer(document, "mark", mark);
    CU_ASSERT(store_write(directory, &state_file, document, NULL));
}

/* Returns how many files it had. */
static int remove_directory(const char *directory)
{
    g_autoptr(GDir) files = g_dir_open(directory, 0, NULL);
    int count = 0;
    for (const char *name; (name = g_dir_read_name(files)); count++) {
        g_autofree char *path = g_build_filename(directory, name, NULL);
        g_remove(path);
    }
    g_rmdir(directory);
    return count;
}

static void a_damaged_file_is_kept_and_its_previous_copy_used(void)
{
    g_autofree char *directory = g_dir_make_tmp(NULL, NULL),
                    *path = g_build_filename(directory, state_file.name, NULL), *remark = NULL;
    save(directory, state_file.version, 1);
    save(directory, state_file.version, 2);
    g_file_set_contents(path, "{\"format\": \"lanai-st", -1, NULL);
    g_autoptr(json_object) read = store_read(directory, &state_file, &remark, NULL);
    CU_ASSERT_EQUAL(get_integer(read, "mark"), 1);
    CU_ASSERT(remark && strstr(remark, "is damaged"));
    CU_ASSERT_EQUAL(remove_directory(directory), 2);
}

static void a_newer_file_is_refused_and_left_alone(void)
{
    g_autofree char *directory = g_dir_make_tmp(NULL, NULL), *remark = NULL;
    g_autoptr(GError) error = NULL;
    save(directory, state_file.version + 1, 1);
    CU_ASSERT_PTR_NULL(store_read(directory, &state_file, &remark, &error));
    CU_ASSERT(error && !remark);
    CU_ASSERT_EQUAL(remove_directory(directory), 1);
}

CU_TestInfo state_tests[] = {TEST(version_1_opens_whole), TEST(so_does_what_was_learned),
                             TEST(a_damaged_file_is_kept_and_its_previous_copy_used),
                             TEST(a_newer_file_is_refused_and_left_alone), CU_TEST_INFO_NULL};
