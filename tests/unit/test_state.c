/* SPDX-License-Identifier: GPL-2.0-or-later */

/* What is saved comes back whole. */
#include <glib/gstdio.h>
#include <signal.h>
#include <sys/resource.h>

#include "service/policy_json.h"
#include "service/state.h"
#include "tests/unit/unit.h"

/* Between them, the samples of a version have every field. They are never edited. */
static struct memory *open_whole(const char *sample)
{
    g_autofree char *directory = data_path(sample), *remark = nullptr;
    g_autoptr(json_object) saved = store_read(directory, &state_file, &remark, nullptr);
    g_autoptr(memory_t) memory = saved ? state_from_json(saved, nullptr) : nullptr;
    EXPECT(memory && !remark, "%s does not open", directory);
    if (!memory)
        return nullptr;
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

static void so_does_a_resumption(void)
{
    g_autoptr(memory_t) memory = open_whole("state/1-resumed");
    CU_ASSERT(memory && g_array_index(memory->jobs, struct job_memory, 0).was_resumed);
}

static void so_does_a_saved_policy(void)
{
    g_autofree char *directory = data_path("state/1"), *remark = nullptr;
    g_autoptr(json_object) saved = store_read(directory, &policy_file, &remark, nullptr);
    g_autoptr(policy_t) policy = saved ? policy_from_texts(saved, nullptr) : nullptr;
    EXPECT(policy, "%s has no policy", directory);
    if (!policy)
        return;
    /* One from the main file, one from a file that a pattern includes, and an override. */
    CU_ASSERT_EQUAL(policy_number(policy, KEY_FS_DEPTH), 7);
    CU_ASSERT_PTR_NOT_NULL(policy_find(policy, SCOPE_USER, "bob"));
    CU_ASSERT_EQUAL(policy_number(policy, KEY_DEFER_COUNT), 5);
}

/* A state directory, whose latest state is told by its charged_until. */
struct shelf {
    char *directory, *path, *previous;
    char *remark;
    GError *error;
};

static struct shelf shelf_create(void)
{
    char *directory = g_dir_make_tmp(nullptr, nullptr);
    return (struct shelf){directory, g_strconcat(directory, "/state.json", nullptr),
                          g_strconcat(directory, "/state.json.previous", nullptr)};
}

/* Returns how many files it had. */
static int shelf_remove(struct shelf *shelf)
{
    g_autoptr(GDir) files = g_dir_open(shelf->directory, 0, nullptr);
    int count = 0;
    for (const char *name; (name = g_dir_read_name(files)); count++) {
        g_autofree char *path = g_build_filename(shelf->directory, name, nullptr);
        g_remove(path);
    }
    g_rmdir(shelf->directory);
    g_free(shelf->directory);
    g_free(shelf->path);
    g_free(shelf->previous);
    g_free(shelf->remark);
    g_clear_error(&shelf->error);
    return count;
}

static bool save(const struct shelf *shelf, int version, seconds_t mark)
{
    g_autoptr(memory_t) memory = memory_create();
    memory->charged_until = mark;
    g_autoptr(json_object) document = state_to_json(memory);
    put_integer(document, "version", version);
    return store_write(shelf->directory, &state_file, document, nullptr);
}

/* 0 if there is no state. */
static seconds_t mark_in(struct shelf *shelf)
{
    g_clear_pointer(&shelf->remark, g_free);
    g_clear_error(&shelf->error);
    g_autoptr(json_object) document =
        store_read(shelf->directory, &state_file, &shelf->remark, &shelf->error);
    return get_integer(document, "charged_until");
}

#define OPENING "{\"format\": \"lanai-state\", \"version\": 1"
#define LISTS OPENING ", \"jobs\": [], \"reservations\": []"

static void each_damaged_file_is_kept_and_its_previous_copy_takes_its_place(void)
{
    static const char texts[][160] = {"",
                                      "{\"format\": \"lanai-st",
                                      LISTS "} and more",
                                      LISTS "}\0 ",
                                      OPENING "}",
                                      LISTS ", \"fairshare\": {\"depth\": -1}}",
                                      OPENING ", \"jobs\": [], \"reservations\": [{}]}"};
    struct shelf shelf = shelf_create();
    save(&shelf, 1, 1);
    for (size_t i = 0; i < G_N_ELEMENTS(texts); i++) {
        size_t length = strlen(texts[i]);
        save(&shelf, 1, 2);
        g_file_set_contents(shelf.path, texts[i], (gssize)length + (texts[i][length + 1] ? 2 : 0),
                            nullptr);
        EXPECT(mark_in(&shelf) == 1 && shelf.remark
                   && strstr(shelf.remark, "previous copy is used"),
               "%s", texts[i]);
        /* As after a crash that comes before the next save. */
        EXPECT(mark_in(&shelf) == 1 && !shelf.remark, "%s, read again", texts[i]);
    }
    CU_ASSERT_EQUAL(shelf_remove(&shelf), 1 + G_N_ELEMENTS(texts));
}

static void both_copies_are_kept_if_both_are_damaged(void)
{
    struct shelf shelf = shelf_create();
    g_file_set_contents(shelf.path, "x", -1, nullptr);
    g_file_set_contents(shelf.previous, "y", -1, nullptr);
    CU_ASSERT(!mark_in(&shelf) && !shelf.error && strstr(shelf.remark, "no good previous copy"));
    CU_ASSERT(save(&shelf, 1, 1) && save(&shelf, 1, 2));
    CU_ASSERT_EQUAL(shelf_remove(&shelf), 4);
}

static void one_that_could_be_mended_is_not_given_up_for_nothing(void)
{
    struct shelf shelf = shelf_create();
    g_file_set_contents(shelf.path, OPENING ", \"jobs\": [], \"reservations\": [{}]}", -1, nullptr);
    CU_ASSERT(!mark_in(&shelf) && shelf.error && strstr(shelf.error->message, "has no name"));
    CU_ASSERT(g_file_test(shelf.path, G_FILE_TEST_EXISTS));
    shelf_remove(&shelf);
}

static void a_newer_file_is_refused_and_left_alone(void)
{
    struct shelf shelf = shelf_create();
    save(&shelf, state_file.version + 1, 1);
    CU_ASSERT(!mark_in(&shelf) && !shelf.remark && strstr(shelf.error->message, "a newer Lanai"));
    /* Also as the previous copy of a damaged one, and at every start. */
    save(&shelf, state_file.version + 1, 2);
    g_file_set_contents(shelf.path, "x", -1, nullptr);
    for (int start = 0; start < 2; start++)
        CU_ASSERT(!mark_in(&shelf) && shelf.error && strstr(shelf.error->message, "a newer Lanai"));
    CU_ASSERT_EQUAL(shelf_remove(&shelf), 2);
}

static void a_write_that_fails_leaves_both_copies(void)
{
    struct shelf shelf = shelf_create();
    struct rlimit before;
    save(&shelf, 1, 1);
    save(&shelf, 1, 2);
    getrlimit(RLIMIT_FSIZE, &before);
    sighandler_t handler = signal(SIGXFSZ, SIG_IGN);
    setrlimit(RLIMIT_FSIZE, &(struct rlimit){10, before.rlim_max});
    bool is_saved = save(&shelf, 1, 3);
    setrlimit(RLIMIT_FSIZE, &before);
    signal(SIGXFSZ, handler);
    CU_ASSERT(!is_saved && mark_in(&shelf) == 2);
    g_file_set_contents(shelf.path, "x", -1, nullptr);
    CU_ASSERT_EQUAL(mark_in(&shelf), 1);
    CU_ASSERT_EQUAL(shelf_remove(&shelf), 2);
}

CU_TestInfo state_tests[] = {TEST(version_1_opens_whole),
                             TEST(so_does_what_was_learned),
                             TEST(so_does_a_resumption),
                             TEST(so_does_a_saved_policy),
                             TEST(each_damaged_file_is_kept_and_its_previous_copy_takes_its_place),
                             TEST(both_copies_are_kept_if_both_are_damaged),
                             TEST(one_that_could_be_mended_is_not_given_up_for_nothing),
                             TEST(a_newer_file_is_refused_and_left_alone),
                             TEST(a_write_that_fails_leaves_both_copies),
                             CU_TEST_INFO_NULL};
