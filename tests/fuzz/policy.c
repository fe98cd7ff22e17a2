/* SPDX-License-Identifier: GPL-2.0-or-later */

/* A policy file, and then one that it can include as "more.cfg". */
#include "cfgparse/load.h"
#include "cfgparse/print.h"
#include "cfgparse/review.h"
#include "tests/fuzz/fuzz.h"

static void check_printing(const struct policy *policy)
{
    g_autofree char *text = policy_print(policy);
    g_autoptr(policy_t) again = policy_from(text);
    g_autofree char *second = policy_print(again);
    REQUIRE(g_str_equal(text, second), "this:\n%s\nreads back as:\n%s", text, second);
}

static void schedule_with(const struct policy *policy, GPtrArray *findings)
{
    static const char log[] =
        "JobID|Submit|Elapsed|Timelimit|NNodes|NCPUS|User|Group|Account|Partition|QOS|ReqTRES\n"
        "1|1704097800|900|1000|4|128|alice|physics|X|batch|scavenger|mem=100G,license/matlab=3\n"
        "2|1704097800|300|3600|1|16|carol|chemistry|A|batch|normal|mem=64G,gres/gpu=4\n"
        "3|1704097860|600|600|6|192|bob|physics|B|batch|urgent|mem=4G\n"
        "4|1704097860|60|120|1|4|alice|biology|A|debug|high|license/matlab=2\n";
    g_autoptr(world_t) world = world_from_conf(small_cluster(), policy, nullptr);
    review_against_cluster(policy, world->cluster, findings);
    g_autoptr(GTimeZone) zone = g_time_zone_new_utc();
    g_autoptr(workload_t) workload = workload_open(file_with(log, strlen(log)), zone, nullptr);
    replay_briefly(workload, world, policy);
}

void fuzz_policy(const char *input, size_t size)
{
    const char *name = size % 2 ? "maui.cfg" : "lanai.cfg";
    g_auto(GStrv) files = g_strsplit(*input ? input : " ", SEPARATOR, 2);
    g_autoptr(GHashTable) texts = policy_texts_create();
    g_hash_table_insert(texts, g_strdup(name), g_strdup(files[0]));
    if (files[1])
        g_hash_table_insert(texts, g_strdup("more.cfg"), g_strdup(files[1]));
    g_autoptr(GPtrArray) findings = findings_create();
    g_autoptr(policy_t) policy = policy_load_texts(name, texts, findings);
    if (policy) {
        review_for_slurm(policy, findings);
        review_server_mode(policy, findings);
        check_printing(policy);
        schedule_with(policy, findings);
    }
    POINTERS_FOREACH (findings, const struct finding, finding)
        g_free(finding_text(finding));
}
