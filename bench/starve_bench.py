#!/usr/bin/env python3
"""Do low-priority queues x,y,z get their own idle nodes while a,b,c have a backlog? Prints JSON.

Group 1 (n1-50, queues a,b,c) is full. Group 2 (n51-100, queues x,y,z) is idle, and gets 30 jobs.
Layouts: "disjoint" as said; "overlap" adds group 2's nodes to queue a, whose jobs are still
bound to group 1 by a feature; "shared" puts all nodes in all queues, with features on all jobs.
"""

from __future__ import annotations

import argparse
import json
import time

from cluster import LOOPBACK, parse_with_cluster_options, private_cluster, wait_for
from workload import CORES, FIRST_UID, MEMORY_MB, Job

LOW_JOBS = 30


def job(queue: str, minutes: int, where: str = "") -> Job:
    return Job(FIRST_UID + ord(queue), queue, 1, CORES, MEMORY_MB, minutes, where, feature="g1")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--layout", choices=("disjoint", "overlap", "shared"), default="disjoint")
    parser.add_argument("--backlog", type=int, default=3000, help="pending jobs in a,b,c")
    parser.add_argument("--seconds", type=int, default=130)
    parser.add_argument("--policy", default="", help="the text of a lanai.cfg")
    args = parse_with_cluster_options(parser)
    group1, group2, both = "n[1-50]", "n[51-100]", "n[1-100]"
    nodes = dict.fromkeys("abc", group1) | dict.fromkeys("xyz", group2)
    nodes |= dict.fromkeys({"disjoint": "", "overlap": "a", "shared": "abcxyz"}[args.layout], both)
    with private_cluster(args.port) as cluster:
        if args.policy:
            (cluster.root / "lanai.cfg").write_text(args.policy)
        cluster.start_phantom(100, [
            *(f"NodeName={names} {LOOPBACK} Sockets=1 CoresPerSocket={CORES} ThreadsPerCore=1 "
              f"RealMemory={MEMORY_MB} State=FUTURE Features={feature}"
              for names, feature in ((group1, "g1"), (group2, "g2"))),
            *(f"PartitionName={q} Nodes={n} PriorityTier={10 if q in 'abc' else 1}" for q, n in nodes.items()),
            *args.conf])
        cluster.submit(job("a", 60 + i, f"n{i}") for i in range(1, 51))
        wait_for("full group 1", lambda: cluster.census()["running"] == 50, 90)
        cluster.submit(job("abc"[i % 3], 60) for i in range(args.backlog))
        time.sleep(3)
        zero = time.monotonic()
        for i in range(LOW_JOBS):  # real batch jobs; they count as running while the launch is retried
            cluster.run("sbatch", f"-p{'xyz'[i % 3]}", "-Cg2", "--exclusive", "-t60", "--wrap=true")
        while True:
            seen = cluster.census()
            started, waited = seen["running"] - 50, time.monotonic() - zero
            if started == LOW_JOBS or waited > args.seconds:
                break
            time.sleep(0.5)
        reasons = set(cluster.run("squeue", "-h", "-tPD", "-px,y,z", "-o%r").splitlines())
        print(json.dumps({"args": vars(args), "started": started, "of": LOW_JOBS, "after_s": round(waited, 1),
                          "reasons": sorted(reasons), "sdiag": seen["sdiag"]}))


if __name__ == "__main__":
    main()
