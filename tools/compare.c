/* SPDX-License-Identifier: GPL-2.0-or-later */

/* lanai compare: replays one log under several policies, each on a thread of its own. */
#include <stdlib.h>

#include "tools/command.h"
#include "tools/comparison.h"
#include "tools/replaying.h"

static const char compare_page[] = {
#embed "compare.html"
    , 0};

struct arguments {
    struct machine_choice machine;
    char *html;
    gboolean json, verbose;
};

/* One reading of the log. That with no policy is for what really happened. */
struct contest_entry {
    const char *path;
    struct policy *policy;
    struct world *world;
    struct workload *workload;
    struct scorecard *card;
    struct contest *contest;
    int64_t jobs_read;
    GError *error;
};

struct contest {
    const struct workload *log;
    struct contest_entry *entries;
    int n_policies; /* and then comes the log's own */
    int next; /* to be taken by a thread */
    GMutex progress_lock;
    int64_t jobs_read;
};

static void contest_clear(struct contest *contest)
{
    for (int i = 0; i <= contest->n_policies; i++) {
        struct contest_entry *entry = &contest->entries[i];
        policy_unref(entry->policy);
        world_destroy(entry->world);
        workload_close(entry->workload);
        scorecard_destroy(entry->card);
        g_clear_error(&entry->error);
    }
    g_free(contest->entries);
    g_mutex_clear(&contest->progress_lock);
}

typedef struct contest contest_t;
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(contest_t, contest_clear)

static void note_run(void *context, const struct run *run)
{
    scorecard_add_run(((struct contest_entry *)context)->card, run);
}

static void note_progress(void *context, int64_t jobs_read)
{
    struct contest_entry *entry = context;
    struct contest *contest = entry->contest;
    g_mutex_lock(&contest->progress_lock);
    contest->jobs_read += jobs_read - entry->jobs_read;
    entry->jobs_read = jobs_read;
    show_progress(contest->jobs_read / contest->n_policies, workload_facts(contest->log)->records);
    g_mutex_unlock(&contest->progress_lock);
}

static void play(struct contest *contest, struct contest_entry *entry)
{
    entry->contest = contest;
    entry->card = scorecard_create();
    if (!(entry->workload = workload_reopen(contest->log, &entry->error)))
        return;
    struct replay_options options = {NEVER, .on_run = note_run, .on_progress = note_progress,
                                     .context = entry};
    if (entry->policy)
        snapshot_unref(replay(entry->workload, entry->world, entry->policy, &options).snapshot);
    else
        scorecard_add_log(entry->card, entry->workload, contest->entries->world);
}

static void *play_entries(void *data)
{
    struct contest *contest = data;
    for (int i; (i = g_atomic_int_add(&contest->next, 1)) <= contest->n_policies;)
        play(contest, &contest->entries[i]);
    return nullptr;
}

static void play_in_parallel(struct contest *contest)
{
    g_autoptr(GPtrArray) threads = g_ptr_array_new();
    while ((int)threads->len < MIN((int)g_get_num_processors() - 1, contest->n_policies)) {
        GThread *thread = g_thread_try_new("lanai-compare", play_entries, contest, nullptr);
        if (!thread)
            break;
        g_ptr_array_add(threads, thread);
    }
    play_entries(contest);
    POINTERS_FOREACH (threads, GThread, thread)
        g_thread_join(thread);
    clear_progress();
}

/* Says why jobs were left out: for the first policy, and for any that left out others. */
static json_object *judge(const struct contest *contest)
{
    g_autofree struct schedule *schedules = g_new(struct schedule, contest->n_policies + 1);
    int count = 0;
    for (const struct contest_entry *entry = contest->entries; count < contest->n_policies;
         entry++, count++) {
        int64_t skipped = workload_count_skips(entry->workload);
        schedules[count] = (struct schedule){entry->path, entry->card, skipped};
        if (count && skipped == schedules->skipped)
            continue;
        if (count)
            complain("under %s, %lld were skipped and not %lld:", entry->path, (long long)skipped,
                     (long long)schedules->skipped);
        print_skips(entry->workload);
    }
    const struct contest_entry *logged = &contest->entries[contest->n_policies];
    if (logged->card->all.jobs)
        schedules[count++] = (struct schedule){nullptr, logged->card};
    else if (contest->entries->card->all.jobs)
        complain("note: the log has no start times, so what really happened is not shown; add "
                 "Start to sacct's --format");
    return comparison_create(schedules, count, contest->entries->world->procs);
}

static int compare(const struct arguments *arguments, char **operands)
{
    int n_policies = (int)g_strv_length(operands) - 1;
    g_auto(contest_t) contest = {nullptr, g_new0(struct contest_entry, n_policies + 1), n_policies};
    g_mutex_init(&contest.progress_lock);
    bool all_load = true;
    for (int i = 0; i < n_policies; i++) {
        contest.entries[i].path = operands[i];
        all_load &= !!(contest.entries[i].policy = load_policy(operands[i], SEVERITY_WARNING));
    }
    if (!all_load)
        return EXIT_FAILURE;
    g_autoptr(GError) error = nullptr;
    g_autoptr(GTimeZone) zone = g_time_zone_new_local();
    g_autoptr(workload_t) log = workload_open(operands[n_policies], zone, &error);
    for (int i = 0; !error && i < n_policies; i++)
        contest.entries[i].world =
            create_world(&arguments->machine, log, contest.entries[i].policy, &error);
    if (error)
        return report_error(error);
    contest.log = log;
    play_in_parallel(&contest);
    for (int i = 0; i <= n_policies; i++)
        if (contest.entries[i].error)
            return report_error(contest.entries[i].error);
    g_autoptr(json_object) comparison = judge(&contest);
    int64_t jobs = 0;
    for (int i = 0; i < n_policies; i++)
        jobs += contest.entries[i].card->all.jobs;
    if (!jobs)
        return complain("%s: none of its jobs ran, so there is nothing to compare",
                        operands[n_policies]);
    put_text(comparison, "workload", operands[n_policies]);
    if (arguments->html && write_page(compare_page, comparison, arguments->html) != EXIT_SUCCESS)
        return EXIT_FAILURE;
    if (arguments->json)
        return print_json(comparison);
    if (g_strcmp0(arguments->html, "-") != 0)
        comparison_print(comparison, arguments->verbose);
    return EXIT_SUCCESS;
}

/* A bare --html must not take a policy or the log for its FILE, and write over that. */
static void complete_bare_html(char **argv)
{
    for (; *argv; argv++)
        if (g_str_equal(*argv, "--html")
            && !(argv[1]
                 && (g_str_has_suffix(argv[1], ".html") || g_str_has_suffix(argv[1], ".htm"))))
            *argv = "--html=-";
}

COMMAND(compare)
{
    static struct arguments arguments = {.machine.procs = PROCS_UNSET};
    const GOptionEntry entries[] = {
        MACHINE_OPTIONS(arguments.machine),
        {"html", 0, 0, G_OPTION_ARG_FILENAME, &arguments.html,
         "Draw it in this page too; with no file, on standard output", "FILE.html"},
        {"verbose", 'v', 0, G_OPTION_ARG_NONE, &arguments.verbose,
         "Show every user and class, not the ten with the most work"},
        {"json", 0, 0, G_OPTION_ARG_NONE, &arguments.json, "Print JSON"},
        {}};
    complete_bare_html(argv);
    char **operands = parse_options(command, argv, entries, nullptr, 2, G_MAXINT);
    check_machine_choice(&arguments.machine);
    if (arguments.json && !g_strcmp0(arguments.html, "-"))
        usage_error(
            "--json and --html would both write to standard output; give --html a FILE.html");
    return compare(&arguments, operands);
}
