/* SPDX-License-Identifier: GPL-2.0-or-later */

/* What pbs_server says, as lanaid --record writes it: its jobs, the same at the next look, its
 * nodes, its queues and itself. What the input lacks is taken from a recording. */
#include "plugin/torque/adapter.h"
#include "tests/fuzz/fuzz.h"

static void reply_with(enum subject subject, const char *text)
{
    g_autofree char *path = g_build_filename(TEST_DATA, "torque/busy", recording_names[subject],
                                             nullptr),
                    *recorded = nullptr;
    if (!text || !*text)
        REQUIRE(g_file_get_contents(path, &recorded, nullptr, nullptr), "there is no %s", path);
    write_scratch_file(recording_names[subject], recorded ? recorded : text);
}

static void run_cycle(struct adapter *adapter, struct engine *engine, struct changes *changes)
{
    const struct host *host = &adapter->host;
    adapter->look_after = 0;
    host->collect(adapter, changes);
    if (!adapter->inventory)
        return;
    changes_apply(changes, engine, time(nullptr));
    changes_clear(changes);
    changes_init(changes);
    host->commit(adapter, engine_step(engine, time(nullptr), STEP_WHOLE_PLAN), changes);
    g_autoptr(snapshot_t) snapshot = engine_snapshot(engine, false);
    host->publish(adapter, snapshot);
}

void fuzz_torque(const char *input, size_t size)
{
    static struct policy *policy;
    if (!policy)
        policy = policy_from("NODECFG[n[1-2]] PARTITION=east\nSYSCFG JOBFLAGS=SPAN\n"
                             "NODECFG[n4] GRES=scratch:2\nLICENSECFG[matlab] COUNT=2\n"
                             "USERCFG[DEFAULT] QLIST=hi\nQOSCFG[hi] QFLAGS=PREEMPTOR\n"
                             "QOSCFG[DEFAULT] QFLAGS=PREEMPTEE\nFSPOLICY UTILIZEDPS\n"
                             "RESWEIGHT 1\nPEWEIGHT 1\nRESOURCELIMITPOLICY MEM:ALWAYS:CANCEL\n");
    /* The escapes are the recording's, and not the server's. */
    g_autofree char *plain = g_strdelimit(g_strconcat(input, "\f\f\f\f", nullptr), "\\", '/');
    g_auto(GStrv) texts = g_strsplit(plain, SEPARATOR, -1);
    reply_with(SUBJECT_JOBS, texts[0]);
    reply_with(SUBJECT_NODES, texts[2]);
    reply_with(SUBJECT_QUEUES, texts[3]);
    reply_with(SUBJECT_SERVER, texts[4]);
    write_scratch_file("calls.txt", "");
    struct manager manager = {(char *)scratch_directory()};
    struct adapter *adapter = adapter_create(&(struct adapter_options){
        "lanai.cfg", .policy = policy, .manager = &manager, .wakeup_fd = -1});
    adapter->host.log = ignore_message;
    g_autoptr(GTimeZone) zone = g_time_zone_new_utc();
    struct engine *engine = engine_create(policy, zone);
    struct changes changes;
    changes_init(&changes);
    run_cycle(adapter, engine, &changes);
    if (*texts[1])
        reply_with(SUBJECT_JOBS, texts[1]);
    adapter->has_deep_queue = size % 2;
    run_cycle(adapter, engine, &changes);
    changes_clear(&changes);
    engine_destroy(engine);
    adapter_destroy(adapter);
}
