#!/usr/bin/env python3
"""A scheduler at work behind a deep queue, while jobs keep ending and arriving. Prints JSON.

Most nodes are phantoms, which stay full. A few have a real slurmd, so that their jobs can end; those
jobs are spread through the queue."""

from __future__ import annotations

import argparse
import json
import re
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor
from typing import Any

from cluster import INSTALL, LOOPBACK, Cluster, parse_with_cluster_options, percentiles, private_cluster, wait_for
from meters import CpuMeter
from plan_bench import ARRIVALS_PER_SECOND, PLANNER_THREADS, arrivals
from workload import CORES, MEMORY_MB, Job, Workload

REAL_NODES, REAL_JOBS = 4, 500
REAL_JOB = Job(0, "real", 1, CORES, MEMORY_MB, 60)


def start(cluster: Cluster, load: Workload, lines: list[str]) -> None:
    numbers = range(1, REAL_NODES + 1)
    cluster.start_phantom(load.nodes, [
        *load.conf(LOOPBACK), f"PartitionName=real Nodes=r[1-{REAL_NODES}]", *lines,
        *(f"NodeName=r{i} {LOOPBACK} Port={cluster.port + 1 + i} Sockets=2 CoresPerSocket={CORES // 2} "
          f"ThreadsPerCore=1 RealMemory={MEMORY_MB}" for i in numbers)])
    for i in numbers:
        cluster.spawn(f"slurmd{i}.log", "slurmd", "-D", "-N", f"r{i}")
    wait_for("idle nodes", lambda: cluster.run("sinfo", "-hpreal", "-o%D %T").split() == [str(REAL_NODES), "idle"], 60)


def lock_seconds(cluster: Cluster) -> float:
    return float(re.findall(r"^lanai_lock_seconds_total (\S+)", cluster.run(str(INSTALL / "bin" / "lanai"), "metrics"),
                            re.MULTILINE)[0])


def refills(cluster: Cluster, ids: list[int], seconds: int) -> dict[str, float]:
    """From cancelling a job to seeing the next one run on its node."""
    try:
        taken = subprocess.run([cluster.rpc, "refill", str(REAL_NODES)], input=" ".join(map(str, ids)).encode(),
                               env=cluster.env, stdout=subprocess.PIPE, timeout=seconds, check=True).stdout
    except subprocess.TimeoutExpired as expired:
        taken = expired.stdout or b""
    return percentiles(list(map(float, taken.split())))


def measure(cluster: Cluster, args: argparse.Namespace) -> dict[str, Any]:
    load = Workload(args.nodes, args.seed, args.shape)
    start(cluster, load, args.conf)
    meter = CpuMeter(cluster.pid, PLANNER_THREADS)
    time.sleep(args.idle)
    result: dict[str, Any] = {"args": vars(args),
                              "idle_cpu_pct": round(100 * meter.read()["planner_cpu_s"] / args.idle, 2)}
    running = cluster.submit(load.running())
    wait_for("full machine", lambda: cluster.census()["running"] == len(running), 180, 1)
    queue = load.pending(args.pending)
    spacing = max(len(queue) // REAL_JOBS, 1)
    queue[::spacing] = [REAL_JOB] * len(queue[::spacing])
    cluster.set_partitions([*load.partitions, "real"], "DOWN")
    real_ids = [job_id for job_id, job in cluster.submit(queue).items() if job is REAL_JOB]
    cluster.set_partitions([*load.partitions, "real"], "UP")
    time.sleep(args.settle)

    meter, began = CpuMeter(cluster.pid, PLANNER_THREADS), time.monotonic()
    locked = lock_seconds(cluster) if args.lanai else 0
    with ThreadPoolExecutor(1) as pool:
        refilled = pool.submit(refills, cluster, real_ids, args.seconds)
        result["clients"] = arrivals(cluster, load.pending(ARRIVALS_PER_SECOND * args.seconds), args.seconds,
                                     min(running))
    took = time.monotonic() - began
    result |= {"refill": refilled.result(), "cpu_pct": round(100 * meter.read()["planner_cpu_s"] / took, 1),
               "lock_pct": round(100 * (lock_seconds(cluster) - locked) / took, 1) if args.lanai else None}
    burst, began = load.pending(args.burst), time.monotonic()
    cluster.submit(burst)
    return result | {"burst_s": round(time.monotonic() - began, 1)}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--nodes", type=int, default=1000)
    parser.add_argument("--pending", type=int, default=100_000)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--shape", choices=("mixed", "gpu"), default="mixed")
    parser.add_argument("--seconds", type=int, default=60, help="for which jobs end and arrive")
    parser.add_argument("--settle", type=int, default=20, help="seconds between opening the queue and that")
    parser.add_argument("--idle", type=int, default=30, help="seconds with no jobs, at first")
    parser.add_argument("--burst", type=int, default=10_000, help="jobs that are submitted at once, at last")
    args = parse_with_cluster_options(parser)
    with private_cluster(args.port, args.keep) as cluster:
        print(json.dumps(measure(cluster, args)))


if __name__ == "__main__":
    main()
