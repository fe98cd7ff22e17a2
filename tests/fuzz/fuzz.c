/* SPDX-License-Identifier: GPL-2.0-or-later */

#include "tests/fuzz/fuzz.h"

#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#include "cfgparse/load.h"

static void (*target)(const char *input, size_t size);

/* GLib prints when it is misused, and library code must not. Its own way to end a program is a
 * signal that libFuzzer does not catch, so the input would be lost. */
static void end_at_message(const char *, GLogLevelFlags, const char *message, void *)
{
    fprintf(stderr, "ERROR: %s\n", message);
    abort();
}

/* GLib's own have no frame pointers, so the stack of a leak would end in them. */
/* NOLINTBEGIN(readability-inconsistent-declaration-parameter-name) */
void *g_malloc(gsize size)
{
    return size ? malloc(size) : nullptr;
}

void *g_malloc0(gsize size)
{
    return size ? calloc(1, size) : nullptr;
}

void *g_malloc_n(gsize count, gsize size)
{
    return count && size ? reallocarray(nullptr, count, size) : nullptr;
}

void *g_malloc0_n(gsize count, gsize size)
{
    return count && size ? calloc(count, size) : nullptr;
}
/* NOLINTEND(readability-inconsistent-declaration-parameter-name) */

int LLVMFuzzerInitialize(const int *, char ***)
{
    static const struct {
        const char *name;
        void (*run)(const char *input, size_t size);
    } targets[] = {{"lmstat", fuzz_lmstat}, {"patterns", fuzz_patterns},
                   {"policy", fuzz_policy}, {"protocol", fuzz_protocol},
                   {"state", fuzz_state},   {"tcp", fuzz_tcp},
                   {"torque", fuzz_torque}, {"workloads", fuzz_workloads}};
    for (size_t i = 0; i < G_N_ELEMENTS(targets); i++)
        if (!g_strcmp0(g_getenv("LANAI_FUZZ"), targets[i].name))
            target = targets[i].run;
    REQUIRE(target, "LANAI_FUZZ names no target");
    g_log_set_default_handler(end_at_message, nullptr);
    return 0;
}

int LLVMFuzzerTestOneInput(const char *bytes, size_t size)
{
    g_autofree char *input = g_malloc0(size + 1);
    target(memcpy(input, bytes, size), size);
    return 0;
}

bool is_one_in(unsigned count, const char *input, size_t size)
{
    g_autoptr(GBytes) bytes = g_bytes_new_static(input, size);
    return (g_bytes_hash(bytes) * 2654435761U >> 16) % count == 0;
}

const char *file_with(const char *bytes, size_t size)
{
    static int file;
    static char path[32];
    if (!file)
        g_snprintf(path, sizeof path, "/proc/self/fd/%d", file = memfd_create("input", 0));
    REQUIRE(!ftruncate(file, 0) && pwrite(file, bytes, size, 0) == (ssize_t)size, "cannot write");
    return path;
}

struct policy *policy_from(const char *text)
{
    g_autoptr(GPtrArray) findings = findings_create();
    struct policy *policy = policy_parse("lanai.cfg", text, findings);
    REQUIRE(policy, "%s", finding_text(findings_first(findings, SEVERITY_ERROR)));
    return policy;
}

const struct slurmconf *small_cluster(void)
{
    static const char text[] =
        "NodeName=cpu[01-04] CPUs=32 RealMemory=128000 Features=ib\n"
        "NodeName=gpu[1-2] CPUs=32 RealMemory=256000 Gres=gpu:a100:4 Features=gpu\n"
        "PartitionName=batch Nodes=ALL Default=YES\n"
        "PartitionName=debug Nodes=cpu[01-02]\n"
        "Licenses=matlab:4\n";
    static struct slurmconf *conf;
    if (!conf)
        conf = slurmconf_read(file_with(text, strlen(text)), nullptr);
    return conf;
}

const char busy_policy_text[] =
    "FSPOLICY DEDICATEDPES\nFSWEIGHT 1\nFSUSERWEIGHT 1\nXFACTORWEIGHT 1\n"
    "RESWEIGHT 1\nPEWEIGHT 1\nPSWEIGHT 1\n"
    "USERCFG[DEFAULT] FSTARGET=20 MAXPROC=150 MAXPS=10000000\n"
    "LICENSECFG[matlab] COUNT=4\nJOBSET[own] GROUP=physics,1\n"
    "PREEMPTCFG[own] PREEMPTOR=own PREEMPTEE=!own MODE=SUSPEND,CANCEL\n"
    "SRCFG[day] PERIOD=DAY STARTTIME=8:00 ENDTIME=17:00 TASKCOUNT=1 USERLIST=alice\n";

const struct policy *busy_policy(void)
{
    static struct policy *policy;
    if (!policy)
        policy = policy_from(busy_policy_text);
    return policy;
}

void describe_site(struct changes *changes, seconds_t now)
{
    enum { N_JOBS = 6, N_RUNNING = 2 };
    g_autoptr(world_t) world = world_from_conf(small_cluster(), busy_policy(), nullptr);
    g_autoptr(GArray) none = licences_create();
    changes->cluster = cluster_ref(world->cluster);
    for (int node = 0; node < world->cluster->n_nodes; node++)
        g_array_append_vals(changes->nodes, &(struct node_change){node, {NODE_UP}}, 1);
    for (int key = 1; key <= N_JOBS; key++) {
        const char id[] = {(char)('0' + key), '\0'}, *problem;
        g_autoptr(submission_t) submission = world_submit(
            world,
            &(struct logged_job){id, .user = key % 2 ? "ann" : "bob",
                                 .group = key == N_JOBS ? "physics" : "staff", .submit = now - HOUR,
                                 .run_time = 1, .time_limit = (seconds_t)key * HOUR,
                                 .procs = (int64_t)(key <= N_RUNNING ? 1 : key - 1) * 32,
                                 .generic = none, .licences = none},
            &problem);
        struct job *job = job_create(key, id, submission);
        g_ptr_array_add(changes->jobs, job);
        if (key > N_RUNNING)
            continue;
        job->state = JOB_IS_RUNNING;
        job->allocation = booking_create(1, world->cluster->n_resources);
        job->allocation->nodes[0] = key;
        job->allocation->start = now - MINUTE;
        job->allocation->end = now + HOUR;
        booking_amounts(job->allocation, 0)[RESOURCE_PROCS] = 32;
    }
}

const char *scratch_directory(void)
{
    static char *directory;
    if (!directory)
        directory = g_dir_make_tmp("lanai-fuzz-XXXXXX", nullptr);
    return directory;
}

void write_scratch_file(const char *name, const char *text)
{
    g_autofree char *path = g_build_filename(scratch_directory(), name, nullptr);
    FILE *file = fopen(path, "we");
    REQUIRE(file && fputs(text, file) >= 0 && !fclose(file), "cannot write %s", path);
}

void ignore_message(enum message_kind, const char *)
{
}

void replay_briefly(struct workload *workload, const struct world *world,
                    const struct policy *policy)
{
    struct replay_result result =
        replay(workload, world, policy, &(struct replay_options){.until = 20 * MINUTE});
    for (guint i = 0; i < result.snapshot->waiting->len; i++)
        g_free(
            reason_sentence(&g_array_index(result.snapshot->waiting, struct job_status, i).reason,
                            result.snapshot->now));
    snapshot_unref(result.snapshot);
}
