/* SPDX-License-Identifier: GPL-2.0-or-later */

/* A job log of any format, or else a slurm.conf. */
#include "partitions/hostrange.h"
#include "tests/fuzz/fuzz.h"

enum { MOST_NODES = 300 };
enum { ODDS_OF_REPLAY = 8 }; /* it takes far longer than the reading */

static void submit_all(struct workload *workload, const struct world *world)
{
    const char *problem;
    for (const struct logged_job *logged; (logged = workload_next(workload));)
        submission_unref(world_submit(world, logged, &problem));
}

static void read_log(const struct world *world, const char *log, size_t size, bool replays)
{
    g_autoptr(GTimeZone) zone = g_time_zone_new_utc();
    const char *path = file_with(log, size);
    g_autoptr(workload_t) workload = workload_open(path, zone, nullptr);
    if (workload && !replays)
        submit_all(workload, world);
    if (!workload || !replays)
        return;
    replay_briefly(workload, world, busy_policy());
    g_autoptr(workload_t) again = workload_reopen(workload, nullptr);
    seconds_t now = workload_facts(again)->time_zero + DAY;
    ledger_destroy(replay_usage(again, world, busy_policy(), now));
}

/* A million nodes are allowed, and would take all of the run's time. */
static bool is_slow_to_build(const struct slurmconf *conf)
{
    const GPtrArray *kinds[] = {conf->nodes, conf->partitions, conf->nodesets};
    for (size_t i = 0; i < G_N_ELEMENTS(kinds); i++)
        POINTERS_FOREACH (kinds[i], GHashTable, line)
            if (hostrange_count(slurmconf_value(line, i ? "nodes" : "nodename", ""), nullptr)
                > MOST_NODES)
                return true;
    return false;
}

static void read_cluster(const char *text, size_t size)
{
    static const char log[] = "JobID|Submit|Elapsed|Timelimit|NNodes|NCPUS|ReqTRES\n"
                              "1|1704097800|900|1000|2|2|mem=1G\n"
                              "2|1704097800|300|3600||1|gres/gpu=1,license/matlab=1\n";
    /* It would read the files of this machine. */
    if (strcasestr(text, "include"))
        return;
    g_autoptr(slurmconf_t) conf = slurmconf_read(file_with(text, size), nullptr);
    if (!conf || is_slow_to_build(conf))
        return;
    g_autoptr(world_t) world = world_from_conf(conf, busy_policy(), nullptr);
    if (world)
        read_log(world, log, strlen(log), is_one_in(ODDS_OF_REPLAY, text, size));
}

void fuzz_workloads(const char *input, size_t size)
{
    if (strcasestr(input, "NodeName")) {
        read_cluster(input, size);
        return;
    }
    g_autoptr(world_t) world = size % 2 ? world_from_conf(small_cluster(), busy_policy(), nullptr)
                                        : world_from_procs(128, busy_policy());
    read_log(world, input, size, is_one_in(ODDS_OF_REPLAY, input, size));
}
