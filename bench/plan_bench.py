#!/usr/bin/env python3
"""How fast does a scheduler plan a deep queue, and what do clients feel meanwhile?

Fills a phantom cluster, queues jobs behind closed partitions, opens them (time zero) and
watches until every pending job has an expected start or --seconds pass. Then more jobs
arrive, while clients are timed. Prints JSON.
"""

from __future__ import annotations

import argparse
import json
import os
import time
from concurrent.futures import ThreadPoolExecutor
from typing import Any

from audit import audit
from cluster import INSTALL, LOOPBACK, Cluster, parse_with_cluster_options, private_cluster, wait_for
from meters import CpuMeter, latencies, memory_mb
from workload import Job, Workload

ARRIVALS_PER_SECOND = 10
PLANNER_THREADS = "bckfl|lanai"


def arrivals(cluster: Cluster, jobs: list[Job], seconds: int, probed_job: int) -> dict[str, Any]:
    """What clients feel, and the most memory held, while these jobs arrive evenly."""
    probe = cluster.spawn("probe.log", cluster.rpc, "probe", str(seconds), str(probed_job), "main")
    most = 0.0
    with ThreadPoolExecutor(1) as pool:
        sent = pool.submit(cluster.submit, jobs, per_second=len(jobs) / seconds)
        while probe.poll() is None:
            most = max(most, memory_mb(cluster.pid, "RssAnon"))
            time.sleep(0.1)
        sent.result()
    return latencies(cluster.root / "probe.log") | {"most_memory_mb": round(most, 1)}


def fill(cluster: Cluster, load: Workload, args: argparse.Namespace) -> dict[int, Job]:
    """Fills the machine, and queues the waiting jobs behind closed partitions."""
    jobs = cluster.submit(load.running())
    wait_for("full machine", lambda: cluster.census()["running"] == len(jobs), 180, 1)
    cluster.set_partitions(load.partitions, "DOWN")
    jobs |= cluster.submit(load.pending(args.pending), args.submitters)
    time.sleep(3)  # until the last job's begin time (see rpc.c)
    return jobs


def open_partitions(cluster: Cluster, load: Workload, pauses: bool) -> None:
    """Slurm opens one at a time. Lanai can fill the first before the last is open, which the audit takes for jobs
    passed over. A pause prevents that, and spoils the times."""
    schedctl = str(INSTALL / "bin" / "schedctl")
    if pauses:
        cluster.run(schedctl, "-s")
    cluster.set_partitions(load.partitions, "UP")
    if pauses:
        cluster.run(schedctl, "-r")
        time.sleep(1)


def measure(cluster: Cluster, args: argparse.Namespace) -> dict[str, Any]:
    load = Workload(args.nodes, args.seed, args.shape)
    # Otherwise the C library keeps, by chance, tens of megabytes of the buffers that the census has used.
    cluster.env |= {"MALLOC_MMAP_THRESHOLD_": str(2 << 20), "MALLOC_TRIM_THRESHOLD_": str(4 << 20)}
    cluster.start_phantom(args.nodes, [*load.conf(LOOPBACK), *args.conf])
    jobs = fill(cluster, load, args)
    filled = len(jobs) - args.pending
    cycles_before = cluster.census()["sdiag"]["bf_cycles"]
    meter = CpuMeter(cluster.pid, args.planner_threads)
    zero, opened = time.monotonic(), time.time()
    open_partitions(cluster, load, args.pause and args.lanai)
    # A census holds the job read lock for a time that grows with the queue, so space them out.
    period = max(0.1, len(jobs) / 10_000)
    best: dict[str, Any] = {"unplanned": len(jobs)}
    curve, plan = [], []
    while True:
        head, *rows = cluster.run(cluster.rpc, "census", "plan").splitlines()
        seen = json.loads(head)
        seen |= meter.read() | {"at": round(seen["at"] - zero, 2), "started": seen["running"] - filled,
                                "unplanned": seen["pending"] - seen["estimated"]}
        sdiag = seen.pop("sdiag")
        if sdiag["bf_queue"] < seen["pending"]:  # that cycle began before all partitions were open
            cycles_before = sdiag["bf_cycles"]
        cycles = sdiag["bf_cycles"] - cycles_before
        if seen["unplanned"] < best["unplanned"]:  # keep the best: each stock cycle wipes the estimates
            best, plan = seen, rows
            curve.append([seen["at"], args.pending - seen["unplanned"], seen["planner_cpu_s"]])
        if not seen["unplanned"] or seen["at"] > args.seconds or 0 < args.cycles <= cycles:
            break
        time.sleep(period)
    sdiag = cluster.census()["sdiag"]
    sdiag["bf_cycles"] -= cycles_before
    late = load.pending(ARRIVALS_PER_SECOND * args.arrivals)
    return {
        "args": vars(args), "slurm": cluster.run("sinfo", "--version").strip(), "running_at_start": filled,
        "all_planned_s": None if best["unplanned"] else best["at"],
        "planned": args.pending - best["unplanned"], "best": best, "last": seen, "sdiag": sdiag,
        "arrivals": arrivals(cluster, late, args.arrivals, min(jobs)) if late else None,
        "unusable_nodes": len(set(cluster.run("sinfo", "-hN", "-t", "no_respond,down,drain", "-o%N").split())),
        "audit": audit(plan, jobs, load, opened - 1, opened + best["at"]),
        "slurmctld_errors": cluster.log().count("error:"), "loadavg": os.getloadavg()[0],
        "curve_s_planned_cpu": curve[:: len(curve) // 20 + 1],
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--nodes", type=int, default=1000, help="100 or more")
    parser.add_argument("--pending", type=int, default=1000)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--shape", choices=("mixed", "gpu"), default="mixed")
    parser.add_argument("--seconds", type=int, default=180, help="stay under 15 minutes: no job may end")
    parser.add_argument("--cycles", type=int, default=0, help="also stop after this many sdiag backfill cycles")
    parser.add_argument("--planner-threads", default=PLANNER_THREADS, help="regex for the planner's thread names")
    parser.add_argument("--submitters", type=int, default=1, help="over 1: faster, but sets job priorities")
    parser.add_argument("--arrivals", type=int, default=60, metavar="SECONDS", help="how long clients are timed")
    parser.add_argument("--no-probe", dest="arrivals", action="store_const", const=0, help="the same as --arrivals 0")
    parser.add_argument("--pause", action="store_true", help="pause Lanai until every partition is open")
    args = parse_with_cluster_options(parser)
    with private_cluster(args.port, args.keep) as cluster:
        print(json.dumps(measure(cluster, args)))


if __name__ == "__main__":
    main()
