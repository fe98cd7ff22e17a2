/* SPDX-License-Identifier: GPL-2.0-or-later */

/* lanai handback: the way back to Slurm's own scheduler, as a shell script. */
#include <stdlib.h>
#include <time.h>

#include "service/handback.h"
#include "service/keeper.h"
#include "service/slurm_limits.h"
#include "service/state.h"
#include "tools/command.h"

static struct short_text slurm_time(seconds_t moment)
{
    struct short_text result = {"now"};
    struct tm fields;
    if (localtime_r(&(time_t){moment}, &fields))
        strftime(result.text, sizeof result.text, "%Y-%m-%dT%H:%M:%S", &fields);
    return result;
}

static void append_word(GString *command, const char *name, const char *value)
{
    g_autofree char *quoted = g_regex_match_simple("^[\\w.,:-]+\\z", value, 0, 0)
                                  ? g_strdup(value)
                                  : g_shell_quote(value);
    g_string_append_printf(command, " %s=%s", name, quoted);
}

static char *join_array(json_object *array)
{
    GString *text = g_string_new(nullptr);
    JSON_FOREACH (array, item)
        g_string_append_printf(text, "%s%s", text->len ? "," : "", json_object_get_string(item));
    return g_string_free(text, false);
}

/* Slurm wants a job to match every list, where one match was enough; so only one list is given.
 * Returns whether there was such a one. */
static bool append_access(GString *command, json_object *reservation)
{
    static const char *const types[][2] = {
        {"user", "Users"}, {"account", "Accounts"}, {"group", "Groups"}};
    json_object *given = nullptr;
    for (size_t i = 0; i < G_N_ELEMENTS(types) && !given; i++)
        JSON_FOREACH (get_object(reservation, "access"), list) {
            g_autofree char *names = join_array(get_object(list, "names"));
            if (given || g_strcmp0(get_text(list, "type"), types[i][0]) != 0
                || g_regex_match_simple("(^|,)ALL(,|$)", names, 0, 0))
                continue;
            append_word(command, types[i][1], names);
            given = list;
        }
    JSON_FOREACH (get_object(reservation, "access"), list)
        if (list != given)
            say("# %s: Slurm cannot %sadmit jobs by its %s.\n", get_text(reservation, "id"),
                given ? "also " : "", get_text(list, "keyword"));
    return given != nullptr;
}

static void print_reservation(json_object *reservation, seconds_t now)
{
    g_autoptr(GString) command = g_string_new("scontrol create reservation");
    seconds_t start = get_integer(reservation, "start"), end = get_integer(reservation, "end"),
              cycle = get_integer(reservation, "cycle");
    g_autofree char *procs = join_array(get_object(reservation, "procs"));
    bool is_closed = !array_length(get_object(reservation, "access"));
    append_word(command, "ReservationName", get_text(reservation, "id"));
    append_word(command, "StartTime", start > now ? slurm_time(start).text : "now");
    append_word(command, end ? "EndTime" : "Duration", end ? slurm_time(end).text : "infinite");
    append_word(command, "Nodes", get_text(reservation, "hosts"));
    if (*procs) {
        int64_t total = 0;
        JSON_FOREACH (get_object(reservation, "procs"), count)
            total += json_object_get_int(count);
        g_string_append_printf(command, " CoreCnt=%" G_GINT64_FORMAT, total);
    }
    if (is_closed)
        append_word(command, "Users", "root");
    /* With no access list that Slurm can read, it would only idle its nodes. */
    bool is_usable = is_closed || append_access(command, reservation);
    say("%s%s Flags=IGNORE_JOBS,%s%s%s\n", is_usable ? "" : "# ", command->str,
        is_closed && !*procs ? "MAINT" : "OVERLAP",
        is_closed || get_flag(reservation, "by_name") ? "" : ",MAGNETIC",
        cycle == DAY    ? ",DAILY"
        : cycle == WEEK ? ",WEEKLY"
                        : "");
}

static void print_script(json_object *document, bool is_live)
{
    if (is_live)
        say("# Run this now. Then set SchedulerType=sched/backfill, and restart slurmctld.\n");
    else
        fputs(
            "# From Lanai's saved state, since no scheduler answers. So that no job starts before\n"
            "# this has run, start slurmctld with SchedulerType=sched/backfill and\n"
            "# SchedulerParameters=defer,sched_interval=-1,bf_interval=-1. Afterwards, put your "
            "own\n"
            "# parameters back, and run scontrol reconfigure.\n",
            stdout);
    JSON_FOREACH (get_object(document, "reservations"), reservation)
        print_reservation(reservation, get_integer(document, "now"));
    JSON_FOREACH (get_object(document, "holds"), hold) {
        struct short_text id = slurm_job_id(json_object_get_uint64(get_object(hold, "key")));
        if (get_integer(hold, "until"))
            say("scontrol update JobId=%s StartTime=%s\n", id.text,
                slurm_time(get_integer(hold, "until")).text);
        else
            say("scontrol %s %s\n", get_flag(hold, "by_user") ? "uhold" : "hold", id.text);
    }
    JSON_FOREACH (get_object(document, "suspended"), key)
        say("scontrol resume %s\n", slurm_job_id(json_object_get_uint64(key)).text);
    /* A clean shutdown has done this already, but a crash has not. */
    if (!is_live && get_flag(document, "sets_priorities"))
        say("squeue -h -t PD -o %%A | xargs -r -I ID scontrol update JobId=ID SiteFactor=0\n");
}

static void ignore_message(enum message_kind, const char *)
{
}

/* The policy that was in force, and not a file that may have been edited since. */
static struct policy *saved_policy(const char *directory)
{
    struct keeper keeper;
    keeper_init(&keeper, &(struct host){.state_directory = directory, .log = ignore_message});
    struct policy *policy = policy_ref(keeper.policy);
    keeper_clear(&keeper);
    return policy;
}

static json_object *describe_saved_state(GError **error)
{
    g_autoptr(slurmconf_t) conf = slurmconf_read(nullptr, error);
    g_autoptr(cluster_t) cluster =
        conf ? slurmconf_cluster(conf, nullptr, nullptr, error) : nullptr;
    if (!cluster)
        return nullptr;
    g_autofree char *directory = state_directory_of(conf), *remark = nullptr;
    g_autoptr(json_object) saved = store_read(directory, &state_file, &remark, error);
    if (remark)
        complain("warning: %s", remark);
    if (!saved && !*error)
        fail(error, "no scheduler answers, and %s has no saved state", directory);
    /* The engine takes its copy apart, and forgets the jobs of which it is not told. */
    g_autoptr(memory_t) memory = saved ? state_from_json(saved, error) : nullptr;
    g_autoptr(memory_t) copy = memory ? state_from_json(saved, error) : nullptr;
    if (!copy)
        return nullptr;
    g_autoptr(policy_t) policy = saved_policy(directory);
    g_autoptr(GTimeZone) zone = g_time_zone_new_local();
    struct engine *engine = engine_create(policy, zone);
    engine_recall(engine, copy);
    engine_set_cluster(engine, cluster);
    engine_step(engine, time(nullptr), STEP_WHOLE_PLAN);
    json_object *document = json_object_new_object();
    handback_describe(document, engine, memory, time(nullptr));
    engine_destroy(engine);
    return document;
}

COMMAND(handback)
{
    gboolean undo = false, json = false;
    const GOptionEntry entries[] = {
        {"undo", 0, 0, G_OPTION_ARG_NONE, &undo, "Stay with Lanai, and let it evict again"},
        {"json", 0, 0, G_OPTION_ARG_NONE, &json, "Print JSON, not a script"},
        {}};
    parse_options(command, argv, entries, nullptr, 0, 0);
    if (site_has_torque())
        return complain("this is for Slurm; to go back to Maui, stop lanaid and start it");
    g_autoptr(GError) error = nullptr;
    g_autoptr(json_object) request = request_create("handback");
    put_flag(request, "undo", undo);
    g_autoptr(json_object) document = ask_scheduler(request, &error);
    bool is_live = document != nullptr;
    if (!is_live && !undo) {
        g_clear_error(&error);
        document = describe_saved_state(&error);
    }
    if (error)
        return report_error(error);
    if (json)
        return print_json(document);
    if (undo) {
        say("Lanai evicts again\n");
        return EXIT_SUCCESS;
    }
    if (is_live)
        complain("evictions are off until %s, or lanai handback --undo",
                 moment_text(get_integer(document, "now") + HANDBACK_SECONDS).text);
    JSON_FOREACH (get_object(document, "resumed"), key)
        complain("job %s is resumed; it may share processors with the job that it made way for",
                 slurm_job_id(json_object_get_uint64(key)).text);
    print_script(document, is_live);
    return EXIT_SUCCESS;
}
