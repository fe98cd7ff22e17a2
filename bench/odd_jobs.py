#!/usr/bin/env python3
"""What do one user's odd jobs cost the others, on live Slurm? Prints JSON, a line for each kind of job.

The machine is 95% full. For each kind, the user submits the jobs held and releases them together. Another user then
submits a small job every half second, and the figure is the longest that one of those takes to start."""

from __future__ import annotations

import argparse
import json
import re
import time
from collections.abc import Callable

from cluster import LOOPBACK, Cluster, lanai_lines, parse_with_cluster_options, private_cluster, wait_for
from workload import FIRST_UID, Job, Workload

PARTITIONS = [f"p{number}" for number in range(16)]


def alternatives(count: int) -> str:
    return "-C[" + "|".join(["(old|new)", "new", "old", "(new|old)"] * (count // 4)) + "]"


def components(options: str) -> str:
    return " : ".join(f"-pshort -t600 --mem=1000 -xn{part + 1} {options}" for part in range(128))


# Each takes the number of nodes.
KINDS: dict[str, Callable[[int], str]] = {
    "none": lambda _: "",
    "wide": lambda nodes: f"-N{nodes * 6 // 10} --exclusive",
    "contiguous": lambda nodes: f"-N{nodes * 3 // 10} --exclusive --contiguous",
    "uneven": lambda nodes: f"-N{nodes // 4} -n{nodes // 4 * 64 - 1}",
    "alternatives": lambda nodes: f"-N{nodes // 4} --exclusive -p{','.join(PARTITIONS)} {alternatives(64)}",
    "components": lambda nodes: components(f"-N{max(nodes // 200, 1)} --exclusive"),
    "components with alternatives": lambda nodes: components(f"-N{nodes // 400 + 1} --exclusive {alternatives(8)}"),
}


def seconds_to_start(cluster: Cluster, node: int) -> float:
    """Only a job that names its node is submitted with no delay."""
    began = time.monotonic()
    job, = cluster.submit([Job(FIRST_UID, "short", 1, 1, 100, 10, f"n{node}")])
    wait_for("start", lambda: "RUNNING" in cluster.run("scontrol", "show", "job", str(job)), 300, 0.01)
    return time.monotonic() - began


def measure(cluster: Cluster, options: list[str], args: argparse.Namespace) -> dict[str, float]:
    jobs = [cluster.run("sbatch", "--parsable", "--hold", "--wrap=true", f"-o{cluster.root}/out", "-pshort", "-t600",
                        "--mem=1000", f"-xn{number + 1}", *options).strip()
            for number in range(args.jobs if options else 0)]
    cluster.run("sdiag", "--reset")
    if jobs:
        cluster.run("scontrol", "release", ",".join(jobs))
    waits = []
    for sample in range(args.samples):
        waits.append(seconds_to_start(cluster, args.nodes * 7 // 10 - sample % 5))
        time.sleep(0.5)
    longest_cycle = re.findall(r"Max cycle:\s+(\d+)", cluster.run("sdiag"))[0]
    if jobs:
        cluster.run("scancel", *jobs)
    return {"longest_step_ms": int(longest_cycle) // 1000, "longest_start_ms": round(1000 * max(waits))}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--nodes", type=int, default=4000)
    parser.add_argument("--jobs", type=int, default=10)
    parser.add_argument("--samples", type=int, default=20)
    parser.add_argument("--kind", action="append", choices=KINDS)
    args = parse_with_cluster_options(parser)
    workload = Workload(args.nodes, 1, "gpu")
    overlapping = [f"PartitionName={name} Nodes=n[{i + 1}-{args.nodes}]" for i, name in enumerate(PARTITIONS)]
    with private_cluster(args.port, args.keep) as cluster:
        cluster.start_phantom(args.nodes, [*workload.conf(LOOPBACK), *overlapping, *lanai_lines(), *args.conf])
        running = cluster.submit(workload.running())
        wait_for("full machine", lambda: cluster.census()["running"] == len(running), 120, 1)
        for kind in args.kind or KINDS:
            print(json.dumps({"kind": kind} | measure(cluster, KINDS[kind](args.nodes).split(), args)), flush=True)


if __name__ == "__main__":
    main()
