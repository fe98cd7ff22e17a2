/* SPDX-License-Identifier: GPL-2.0-or-later */

/* What lmutil or a licence script prints. */
#include "service/lmstat.h"

#include "tests/fuzz/fuzz.h"

static void schedule_with(GPtrArray *readings)
{
    static struct policy *policy;
    static struct world *world;
    if (!policy) {
        policy =
            policy_from("LICENSECFG[matlab] SERVER=27000@lic1 FEATURE=SOLVER\n"
                        "RMCFG[licences] RESOURCETYPE=LICENSE CLUSTERQUERYURL=exec:///bin/true\n"
                        "QUOTACFG[X] RESOURCE=license:matlab QUOTA=0.5\n");
        world = world_from_conf(small_cluster(), policy, nullptr);
    }
    g_autoptr(GTimeZone) zone = g_time_zone_new_utc();
    struct engine *engine = engine_create(policy, zone);
    engine_set_cluster(engine, world->cluster);
    for (int node = 0; node < world->cluster->n_nodes; node++)
        engine_set_node(engine, node, (struct node_status){NODE_UP});
    g_autoptr(GArray) none = licences_create(), licences = licences_create();
    licences_add(licences, "matlab", 2);
    const char *problem;
    g_autoptr(submission_t) submission =
        world_submit(world,
                     &(struct logged_job){"1", .user = "ann", .account = "X", .procs = 1,
                                          .run_time = 1, .generic = none, .licences = licences},
                     &problem);
    for (uint64_t key = 1; key <= 2; key++) {
        g_autoptr(lanai_job_t) job = job_create(key, "1", submission);
        engine_put_job(engine, job);
    }
    engine_set_readings(engine, readings);
    engine_step(engine, 1, STEP_WHOLE_PLAN);
    g_free(engine_reason(engine, 2));
    engine_destroy(engine);
}

void fuzz_lmstat(const char *input, size_t)
{
    g_autoptr(GPtrArray) readings = licence_readings_create();
    if (!script_output_read(input, 1, readings))
        lmstat_read(input, "SOLVER", licence_readings_add(readings, "matlab", 1));
    POINTERS_FOREACH (readings, const struct licence_reading, reading)
        REQUIRE(reading->issued >= 0 && reading->in_use >= 0, "a count is negative");
    schedule_with(readings);
}
