#!/usr/bin/env python3
"""How fast does a scheduler plan a deep queue, and what do clients feel meanwhile?

Fills a phantom cluster, queues jobs behind closed partitions, opens them (time zero) and
watches until every pending job has an expected start or --seconds pass. Prints JSON.
"""

from __future__ import annotations

import argparse
import json
import os
import re
import threading
import time
from collections import defaultdict
from pathlib import Path
from typing import Any

from cluster import LOOPBACK, Cluster, lanai_lines, percentiles, private_cluster, wait_for
from workload import CORES, GPUS, MEMORY_MB, Job, Workload


class CpuMeter(threading.Thread):
    """Samples slurmctld's threads; notes when those matching `pattern` begin to work."""

    def __init__(self, pid: int, pattern: str) -> None:
        super().__init__(daemon=True)
        self.proc, self.pattern = Path(f"/proc/{pid}"), re.compile(pattern)
        self.base, self.base_total = self.threads(), self.total()
        self.began: float | None = None

    def threads(self) -> dict[str, tuple[str, float, float]]:
        """tid -> name, seconds on a CPU, seconds runnable but waiting for one."""
        found = {}
        for task in (self.proc / "task").iterdir():
            try:
                ran, waited, _ = (task / "schedstat").read_text().split()
                found[task.name] = ((task / "comm").read_text().strip(), int(ran) / 1e9, int(waited) / 1e9)
            except OSError:
                pass  # the thread ended
        return found

    def total(self) -> float:
        fields = (self.proc / "stat").read_text().rpartition(")")[2].split()
        return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")

    def read(self) -> dict[str, float]:
        cpu = wait = 0.0
        for tid, (name, ran, waited) in self.threads().items():
            if self.pattern.match(name):
                _, ran0, waited0 = self.base.get(tid, ("", 0.0, 0.0))
                cpu, wait = cpu + ran - ran0, wait + waited - waited0
        return {"planner_cpu_s": round(cpu, 3), "planner_cpu_wait_s": round(wait, 3),
                "slurmctld_cpu_s": round(self.total() - self.base_total, 2)}

    def memory_mb(self, key: str) -> int:
        return int((self.proc / "status").read_text().split(f"{key}:")[1].split()[0]) // 1024

    def run(self) -> None:
        try:
            while self.read()["planner_cpu_s"] < 0.01:
                time.sleep(0.05)
            self.began = time.monotonic()
        except OSError:
            pass  # slurmctld is gone


def expand(hostlist: str) -> list[int]:
    return [n for a, b in re.findall(r"(\d+)(?:-(\d+))?", hostlist) for n in range(int(a), int(b or a) + 1)]


def audit(plan: list[str], jobs: dict[int, Job], partitions: dict[str, range], since: float) -> dict[str, float]:
    """Is the published plan possible? Writing made-up start times must not win."""
    events: dict[int, list[tuple[int, int, Job]]] = defaultdict(list)
    waits, now, misplaced = [], time.time(), 0
    for job_id, state, start, nodes in map(str.split, plan):
        job = jobs[int(job_id)]
        named = set(expand(nodes))
        if state == "P":
            waits.append((int(start) - now) / 3600)
            misplaced += (len(named) != job.nodes or int(start) < since
                          or any(node not in partitions[job.partition] for node in named))
        for node in named:
            events[node] += [(int(start), 1, job), (int(start) + 60 * job.minutes, -1, job)]
    booked = overbooked = longest = 0
    for timeline in events.values():
        cores = memory = gpus = since = 0
        for at, sign, job in sorted(timeline, key=lambda event: event[:2]):
            booked += (at - since) * (cores > 0)
            if cores > CORES or memory > MEMORY_MB or gpus > GPUS:
                overbooked, longest = overbooked + at - since, max(longest, at - since)
            cores, memory = cores + sign * job.cores, memory + sign * job.memory_mb
            gpus, since = gpus + sign * job.gpus, at
    return {"sound": len(plan) == len(jobs) and not misplaced and not overbooked,
            "placed": len(waits), "misplaced": misplaced, "mean_wait_h": round(sum(waits) / max(1, len(waits)), 2),
            "last_start_h": round(max(waits, default=0), 1),
            "overbooked_pct": round(100 * overbooked / max(1, booked), 3), "longest_overbooking_s": longest}


def latencies(log: Path, since: float) -> dict[str, Any]:
    rows = re.findall(r"^(query|submit) (\S+) (\S+) ([01])$", log.read_text(), re.MULTILINE)
    return {"failed": sum(ok == "0" for *_, ok in rows)} | {
        kind: percentiles([float(took) for k, at, took, _ in rows if k == kind and float(at) + float(took) >= since])
        for kind in ("query", "submit")
    }


def measure(cluster: Cluster, args: argparse.Namespace) -> dict[str, Any]:
    load = Workload(args.nodes, args.seed, args.shape)
    cluster.start_phantom(args.nodes, [*load.conf(LOOPBACK), *args.conf])
    jobs = cluster.submit(load.running())
    filled = len(jobs)
    wait_for("full machine", lambda: cluster.census()["running"] == filled, 180, 1)
    fill = sum(job.nodes * job.cores for job in jobs.values()) / (args.nodes * CORES)
    cluster.set_partitions(load.partitions, "DOWN")
    queueing = time.monotonic()
    jobs |= cluster.submit(load.pending(args.pending), args.submitters)
    queueing = time.monotonic() - queueing
    time.sleep(3)  # until the last job's begin time (see rpc.c)

    cycles_before = cluster.census()["sdiag"]["bf_cycles"]
    meter = CpuMeter(cluster.pid, args.planner_threads)
    rss_before = meter.memory_mb("VmRSS")
    zero = time.monotonic()
    meter.start()
    cluster.set_partitions(load.partitions, "UP")
    if not args.no_probe:
        cluster.spawn("probe.log", cluster.rpc, "probe", str(args.seconds + 60), str(min(jobs)), "main")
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
    time.sleep(0.3)  # let probes that waited on the same lock report
    sdiag = cluster.census()["sdiag"]
    sdiag["bf_cycles"] -= cycles_before
    began = meter.began or zero
    return {
        "args": vars(args), "slurm": cluster.run("sinfo", "--version").strip(),
        "running_at_start": filled, "cores_filled": round(fill, 3), "queueing_s": round(queueing, 1),
        "planner_began_s": round(began - zero, 2),
        "all_planned_s": None if best["unplanned"] else best["at"],
        "planned": args.pending - best["unplanned"], "best": best, "last": seen, "sdiag": sdiag,
        "audit": audit(plan, jobs, load.partitions, time.time() - (time.monotonic() - zero) - 1),
        "latency": None if args.no_probe else latencies(cluster.root / "probe.log", began),
        "rss_mb": {"before": rss_before, "after": meter.memory_mb("VmRSS"), "peak": meter.memory_mb("VmHWM")},
        "unusable_nodes": len(set(cluster.run("sinfo", "-hN", "-t", "no_respond,down,drain", "-o%N").split())),
        "slurmctld_errors": cluster.log().count("error:"), "loadavg": os.getloadavg()[0],
        "curve_s_planned_cpu": curve[:: len(curve) // 20 + 1],
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--nodes", type=int, default=1000, help="100 or more")
    parser.add_argument("--pending", type=int, default=1000)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--shape", choices=("mixed", "gpu"), default="mixed")
    parser.add_argument("--conf", action="append", default=[], metavar="LINE", help="extra slurm.conf line")
    parser.add_argument("--seconds", type=int, default=180, help="stay under 15 minutes: no job may end")
    parser.add_argument("--cycles", type=int, default=0, help="also stop after this many sdiag backfill cycles")
    parser.add_argument("--planner-threads", default="bckfl|lanai", help="regex for the planner's thread names")
    parser.add_argument("--submitters", type=int, default=1, help="over 1: faster, but sets job priorities")
    parser.add_argument("--no-probe", action="store_true", help="no latency probes")
    parser.add_argument("--lanai", action="store_true", help="load the Lanai that scripts/build installed")
    parser.add_argument("--port", type=int, default=22000, help="first of 100 loopback ports")
    parser.add_argument("--keep", action="store_true", help="keep the cluster's directory and logs")
    args = parser.parse_args()
    args.conf += lanai_lines() if args.lanai else []
    with private_cluster(args.port, args.keep) as cluster:
        print(json.dumps(measure(cluster, args)))


if __name__ == "__main__":
    main()
