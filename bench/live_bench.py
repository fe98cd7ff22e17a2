#!/usr/bin/env python3
"""Start latency and throughput with real slurmd, sbatch and srun (root, multiple-slurmd). Prints JSON."""

from __future__ import annotations

import argparse
import json
import os
import random
import time
from concurrent.futures import ThreadPoolExecutor
from typing import Any

from cluster import LOOPBACK, Cluster, parse_with_cluster_options, percentiles, private_cluster, wait_for

NODES, CPUS = 4, 16
STAMP = "date +%s.%N"


def idle(cluster: Cluster) -> bool:
    return not cluster.run("squeue", "-h")


def sbatch(cluster: Cluster, script: str, *options: str) -> str:
    return cluster.run("sbatch", "--parsable", "-o/dev/null", *options, "--wrap", script).strip()


def sbatch_latency(cluster: Cluster, *options: str) -> float:
    """From running sbatch to the job script's first command."""
    stamp = cluster.root / "stamp"
    stamp.write_text("")
    began = time.time()
    sbatch(cluster, f"{STAMP} >>{stamp}", *options)
    wait_for("job start", stamp.read_text, 90, 0.02)
    return float(stamp.read_text()) - began


def srun_latency(cluster: Cluster, *options: str) -> float:
    began = time.time()
    return float(cluster.run("srun", *options, *STAMP.split())) - began


def throughput(cluster: Cluster, count: int, seconds: int) -> dict[str, float]:
    stamps = cluster.root / "stamps"
    stamps.write_text("")
    began = time.time()
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda _: sbatch(cluster, f"{STAMP} >>{stamps}", "-t1"), range(count)))
    submitted = time.time() - began
    while len(stamps.read_text().split()) < count and time.time() < began + seconds:
        time.sleep(0.2)
    ran = [float(stamp) - began for stamp in stamps.read_text().split()]
    return {"jobs_run": len(ran), "submit_s": round(submitted, 1), "last_start_s": round(max(ran), 1),
            "last_wait_s": round(max(ran) - submitted, 2), "jobs_per_s": round(len(ran) / max(ran), 1)}


def measure(cluster: Cluster, args: argparse.Namespace) -> dict[str, Any]:
    rng = random.Random(args.seed)

    def sample(latency: Any, count: int, pause: float, *options: str) -> dict[str, float]:
        taken = []
        for _ in range(count):
            time.sleep(rng.uniform(0.2, pause))  # do not lock step with the scheduler's timers
            taken.append(latency(cluster, "-t1", *options))
        return percentiles(taken)

    result: dict[str, Any] = {"args": vars(args)}
    result["idle_sbatch"] = sample(sbatch_latency, args.samples, 3)
    result["idle_srun"] = sample(srun_latency, args.samples, 1)
    result["throughput"] = throughput(cluster, args.jobs, 180)
    cluster.run("scancel", "--partition=all")
    wait_for("empty queue", lambda: idle(cluster), 60)
    # All nodes but one are busy and a full-width job heads the queue: only backfill can use the gap.
    sbatch(cluster, "sleep 900", f"-N{NODES - 1}", "--exclusive", "-t60")
    wait_for("blocker", lambda: cluster.census()["running"], 60)
    sbatch(cluster, "true", f"-N{NODES}", "--exclusive", "-t60")
    before = cluster.census()["sdiag"]["backfilled"]
    result["backfill_sbatch"] = sample(sbatch_latency, args.backfill_samples, args.backfill_pause)
    result["backfilled_per_sdiag"] = cluster.census()["sdiag"]["backfilled"] - before
    return result | {"loadavg": os.getloadavg()[0]}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--jobs", type=int, default=1000)
    parser.add_argument("--samples", type=int, default=20)
    parser.add_argument("--backfill-samples", type=int, default=8)
    parser.add_argument("--backfill-pause", type=float, default=30, help="longest pause between those samples")
    args = parse_with_cluster_options(parser)
    with private_cluster(args.port, args.keep) as cluster:
        cluster.start([
            *(f"NodeName=n{i} {LOOPBACK} Port={args.port + i} CPUs={CPUS} Sockets=1 CoresPerSocket={CPUS} "
              "ThreadsPerCore=1 RealMemory=64000" for i in range(1, NODES + 1)),
            "PartitionName=all Nodes=ALL Default=YES", "DefMemPerCPU=100", *args.conf])
        for i in range(1, NODES + 1):
            cluster.spawn(f"slurmd{i}.log", "slurmd", "-D", "-N", f"n{i}")
        wait_for("idle nodes", lambda: cluster.run("sinfo", "-ho%D %T").split() == [str(NODES), "idle"], 60)
        try:
            print(json.dumps(measure(cluster, args)))
        finally:  # slurmstepd leaves slurmd's session, so Slurm itself has to end the jobs
            cluster.run("scancel", "--partition=all")
            wait_for("empty queue", lambda: idle(cluster), 60)


if __name__ == "__main__":
    main()
