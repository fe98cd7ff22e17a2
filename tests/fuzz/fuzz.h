/* SPDX-License-Identifier: GPL-2.0-or-later */

/* libFuzzer's targets, one for each reader. scripts/fuzz builds and runs them. */
#ifndef LANAI_TESTS_FUZZ_FUZZ_H
#define LANAI_TESTS_FUZZ_FUZZ_H

#include "service/host.h"
#include "simulator/replay.h"

/* Each input is followed by a zero byte, and may have others in it. */
void fuzz_lmstat(const char *input, size_t size);
void fuzz_patterns(const char *input, size_t size);
void fuzz_policy(const char *input, size_t size);
void fuzz_protocol(const char *input, size_t size);
void fuzz_state(const char *input, size_t size);
void fuzz_tcp(const char *input, size_t size);
void fuzz_torque(const char *input, size_t size);
void fuzz_workloads(const char *input, size_t size);

/* Parts an input that stands for several texts. */
#define SEPARATOR "\f"

/* Ends the run with a finding. */
#define REQUIRE(condition, ...) \
    do { \
        if (!(condition)) \
            g_error(__VA_ARGS__); \
    } while (0)

/* True for one input in so many, and always for the same ones. It rations what is slow. */
bool is_one_in(unsigned count, const char *input, size_t size);
/* The path of a file in memory that has these bytes, until the next call. */
const char *file_with(const char *bytes, size_t size);
struct policy *policy_from(const char *text);
/* A few nodes with GPUs, features and licences. */
const struct slurmconf *small_cluster(void);
/* One that weighs usage, has limits and a reservation, and evicts. */
extern const char busy_policy_text[];
const struct policy *busy_policy(void);
/* That cluster, and jobs 1 to 6 for it, of which the first two run. */
void describe_site(struct changes *changes, seconds_t now);
/* A directory of this process's own, under $TMPDIR. */
const char *scratch_directory(void);
void write_scratch_file(const char *name, const char *text);
void ignore_message(enum message_kind level, const char *message);
/* Replays the first hours of a log, and words every job's reason. */
void replay_briefly(struct workload *workload, const struct world *world,
                    const struct policy *policy);

/* The abstract socket that stands for every TCP port. */
const char *pretended_port(void);
/* Whose credentials this thread makes. They read MUNGE:UID:PAYLOAD. */
extern thread_local uid_t pretended_uid;
/* Added to the monotonic clock. */
extern _Atomic int64_t skipped_microseconds;

#endif
