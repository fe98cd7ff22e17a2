#!/usr/bin/env python3
"""Lanai beside tuned sched/backfill, on the Slurm that is installed: every speed target, as a table.

Each run's own JSON goes to standard error. With no arguments it takes over an hour."""

from __future__ import annotations

import argparse
import json
import subprocess
import sys
from itertools import product
from pathlib import Path
from typing import Any

# The settings with which stock Slurm plans a whole queue fastest, and with which it starts jobs soonest.
TUNED = ("--conf=SchedulerParameters=bf_interval=15,bf_continue,bf_max_job_test=1000000,bf_window=43200,"
         "bf_max_time=3600,bf_yield_interval=20000,bf_yield_sleep=5000,bf_resolution=3600,bf_running_job_reserve")
EAGER = "--conf=SchedulerParameters=batch_sched_delay=0,sched_min_interval=0,bf_interval=1"
NO_PLANNER = "--conf=SchedulerParameters=bf_interval=-1"
SIZES = [(1000, 10_000), (10_000, 10_000), (10_000, 100_000)]
QUICK_SIZE = (100, 200)
QUICK = {"plans": ["--arrivals=1", "--pause"], "starts": ["--jobs=10", "--samples=1", "--backfill-samples=1"],
         "steady": ["--nodes=100", "--pending=1000", "--seconds=2", "--settle=3", "--idle=1", "--burst=10"]}


def run(script: str, *options: str) -> Any:
    done = subprocess.run([sys.executable, Path(__file__).with_name(script), *options], stdout=subprocess.PIPE,
                          text=True, check=True)
    print(done.stdout, end="", file=sys.stderr, flush=True)
    return json.loads(done.stdout)


def row(measure: str, lanai: object, peer: object = "") -> None:
    has_ratio = isinstance(lanai, float) and isinstance(peer, float) and min(lanai, peer) > 0
    ratio = f"{float(str(peer)) / float(str(lanai)):.1f}" if has_ratio else ""
    print(f"| {measure} | {lanai} | {peer} | {ratio} |", flush=True)


def compare_plans(nodes: int, pending: int, shape: str, options: list[str], peer_seconds: int) -> None:
    options = [*options, f"--nodes={nodes}", f"--pending={pending}", f"--shape={shape}", "--submitters=2"]
    both = [run("plan_bench.py", *options, "--lanai"),
            run("plan_bench.py", *options, TUNED, "--cycles=1", f"--seconds={peer_seconds}")]
    bare = run("plan_bench.py", *options, NO_PLANNER, "--seconds=0")["arrivals"]
    added = [round(each["arrivals"]["most_memory_mb"] - bare["most_memory_mb"], 1) for each in both]
    title = f"{nodes} x {pending} {shape}:"
    row(f"{title} jobs planned", *(each["planned"] for each in both))
    row(f"{title} passes the audit", *(each["audit"]["sound"] for each in both))
    row(f"{title} planner CPU, s", *(each["best"]["planner_cpu_s"] for each in both))
    row(f"{title} mean forecast wait, h", *(each["audit"]["mean_wait_h"] for each in both))
    row(f"{title} client p99, ms", *(each["arrivals"]["all"]["p99_ms"] for each in both))
    row(f"{title} the same with no planner at all, ms", bare["all"]["p99_ms"])
    row(f"{title} memory added, MB", *added)
    row(f"{title} the same for each waiting job, KB", *(round(1024 * each / pending, 2) for each in added))


def compare_starts(options: list[str]) -> None:
    both = [run("live_bench.py", *options, "--backfill-pause=3", side) for side in ("--lanai", EAGER)]
    row("sbatch to script, idle, ms", *(each["idle_sbatch"]["p50_ms"] for each in both))
    row("sbatch to script, by backfill, ms", *(each["backfill_sbatch"]["p50_ms"] for each in both))
    row(f"{both[0]['args']['jobs']:,} trivial jobs: the last waits, s",
        *(each["throughput"]["last_wait_s"] for each in both))


def compare_steady_states(options: list[str]) -> None:
    both = [run("steady_bench.py", *options, side) for side in ("--lanai", TUNED)]
    row("steady: nodes refilled", *(each["refill"]["n"] for each in both))
    row("steady: time to refill, ms", *(each["refill"].get("p50_ms", "") for each in both))
    row("steady: client p99, ms", *(each["clients"]["all"]["p99_ms"] for each in both))
    row("steady: planner CPU, % of a core", *(each["cpu_pct"] for each in both))
    row("steady: Slurm's locks held, %", both[0]["lock_pct"])
    row(f"steady: {both[0]['args']['burst']:,} submissions, s", *(each["burst_s"] for each in both))
    row("idle: planner CPU, % of a core", *(each["idle_cpu_pct"] for each in both))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", action="append", choices=("plans", "starts", "steady"))
    parser.add_argument("--nodes", type=int, help="compare only plans, and only on this many nodes")
    parser.add_argument("--pending", type=int, default=10_000, help="with --nodes: the jobs that wait")
    parser.add_argument("--shape", action="append", choices=("mixed", "gpu"), help="the default is both")
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--peer-seconds", type=int, default=400, help="the longest that the peer may plan")
    parser.add_argument("--quick", action="store_true", help="tiny sizes, whatever else is given: to see that it runs")
    parser.add_argument("--port", type=int, default=22000, help="first of 100 loopback ports")
    args = parser.parse_args()
    options = {part: [f"--seed={args.seed}", f"--port={args.port}", *(small if args.quick else [])]
               for part, small in QUICK.items()}
    sizes = [QUICK_SIZE] if args.quick else [(args.nodes, args.pending)] if args.nodes else SIZES
    print("| Measure | Lanai | sched/backfill | Ratio |\n|---|---|---|---|")
    parts = args.only or (["plans"] if args.nodes else ["plans", "starts", "steady"])
    if "plans" in parts:
        for (nodes, pending), shape in product(sizes, args.shape or ["mixed", "gpu"]):
            compare_plans(nodes, pending, shape, options["plans"], args.peer_seconds)
    if "starts" in parts:
        compare_starts(options["starts"])
    if "steady" in parts:
        compare_steady_states(options["steady"])


if __name__ == "__main__":
    main()
