#!/usr/bin/env python3
"""Does any feature cost more than its job needs? Times each at two sizes, ten times apart. Prints a table.

The larger has 1,000 nodes, 10,000 users and 20,000 jobs, and ten times as much of the feature. Each feature is
timed replaying a busy day or two, and planning all the jobs at once; the commands read that deep queue."""

from __future__ import annotations

import argparse
import random
import resource
import subprocess
import tempfile
from collections.abc import Callable
from datetime import datetime, timedelta
from pathlib import Path

from cluster import INSTALL
from workload import CORES, MEMORY_MB, MINUTES, SUB_NODE_CORES, WIDTHS

NODES, USERS, JOBS, LOAD = 100, 1000, 2000, 0.9  # at the smaller size
PATIENCE_S = 60
COMMANDS = ["showq", "diagnose -p", "diagnose -f", "diagnose -n", "diagnose -j", "diagnose -u", "checkjob LAST",
            "showstart LAST", "showbf", "showres", "showstats", "showstate", "metrics", "report"]


def lines(form: str, count: int) -> str:
    return "".join(form.format(i=i, rank=i % 23) + "\n" for i in range(count))


def quota_tree(scale: int) -> str:
    """Five levels, with a leaf for each account."""
    leaves = [account(i) for i in range(40 * scale)]
    groups = dict.fromkeys(leaf.rsplit(".", cut)[0] for leaf in leaves for cut in range(4, -1, -1))
    return "".join(f"QUOTACFG[{group}] QUOTA=0.25 SURPLUS=TRUE\n" for group in groups)


def account(number: int) -> str:
    return "g" + ".".join(str(number >> shift & 3) for shift in range(0, 10, 2))


POLICIES: dict[str, Callable[[int], str]] = {
    "plain": lambda _: "",
    "depth 1": lambda _: "RESERVATIONDEPTH 1",
    "fairshare": lambda scale: "FSPOLICY DEDICATEDPS\nFSUSERWEIGHT 100\n"
                               + lines("USERCFG[u{i}] FSTARGET=0.01", USERS * scale),
    "limits": lambda scale: f"USERCFG[DEFAULT] MAXJOB=2,4 MAXIJOB=4\nACCOUNTCFG[DEFAULT] MAXPROC={4000 * scale}",
    "standing reservations": lambda scale: "".join(
        f"SRCFG[r{i}] PERIOD=DAY STARTTIME={i % 23}:00:00 ENDTIME={i % 23 + 1}:00:00 "
        f"HOSTLIST=n{i // 4 + 1} USERLIST=u{i}\n" for i in range(100 * scale)),
    "quota tree": quota_tree,
    "preemption": lambda _: "JOBSET[owners] ACCOUNT=g0.*\nPREEMPTCFG[p] PREEMPTOR=owners PREEMPTEE=!owners",
    "node sets": lambda scale: "NODESETPOLICY ONEOF\nNODESETATTRIBUTE FEATURE\nNODESETLIST "
                               + " ".join(f"rack{i}" for i in range(4 * scale)),
    "wide jobs": lambda _: "",
    "odd time limits": lambda _: "",
    "heavy memory": lambda _: "",
    "long policy": lambda scale: lines("USERCFG[u{i}] PRIORITY={rank} MAXJOB=1000", 10_000 * scale),
}


def workload(feature: str, scale: int, at_once: bool) -> str:
    rng, rows, submit = random.Random(1), [], 0.0

    def pick(weights: dict[int, int]) -> int:
        return rng.choices(list(weights), list(weights.values()))[0]

    for number in range(1, JOBS * scale + 1):
        limit = rng.randint(600, 86400) if feature == "odd time limits" else 60 * pick(MINUTES)
        nodes, cores = 1, pick(SUB_NODE_CORES)
        memory = rng.randint(1000, MEMORY_MB) if feature == "heavy memory" else 2000 * cores
        if rng.random() < 0.4:
            nodes = rng.randint(1, NODES * scale // 2) if feature == "wide jobs" else min(pick(WIDTHS), 25)
            cores, memory = CORES, MEMORY_MB
        run, user = rng.randint(60, limit), int(USERS * scale * rng.random() ** 2)
        share = nodes * max(cores / CORES, memory / MEMORY_MB) / (NODES * scale)
        submit += 0 if at_once else rng.expovariate(LOAD / (run * share))
        when = datetime(2024, 1, 1) + timedelta(seconds=int(submit))
        spans = [f"{s // 86400}-{s // 3600 % 24:02}:{s // 60 % 60:02}:{s % 60:02}" for s in (run, limit)]
        rows.append(f"{number}|{when.isoformat()}|{'|'.join(spans)}|{nodes}|{nodes * cores}|u{user}|"
                    f"{account(user % (40 * scale))}|batch|mem={nodes * memory}M\n")
    return "JobID|Submit|Elapsed|Timelimit|NNodes|NCPUS|User|Account|Partition|ReqTRES\n" + "".join(rows)


def cpu_seconds(folder: Path, command: str) -> float:
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    try:
        subprocess.run([INSTALL / "bin" / "lanai", *command.split()], cwd=folder, stdout=subprocess.DEVNULL,
                       timeout=PATIENCE_S, check=True)
    except subprocess.TimeoutExpired:
        return float("inf")
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def measure(folder: Path, feature: str, scale: int) -> dict[str, float]:
    (folder / "lanai.cfg").write_text(POLICIES[feature](scale))
    (folder / "slurm.conf").write_text("".join(
        f"NodeName=n[{25 * i + 1}-{25 * i + 25}] CPUs={CORES} RealMemory={MEMORY_MB} Features=rack{i}\n"
        for i in range(NODES * scale // 25)) + "PartitionName=batch Nodes=ALL Default=YES\n")
    for name, at_once in (("days", False), ("heap", True)):
        (folder / name).write_text(workload(feature, scale, at_once))
    simulate = "simulate --json --config lanai.cfg --cluster slurm.conf"
    commands = {"replay": f"{simulate} days", "plan": f"{simulate} --until 1 --save-state state heap"}
    if feature in ("long policy", "standing reservations"):
        commands["check"] = "check --cluster slurm.conf lanai.cfg"
    if feature == "fairshare":
        commands |= {name: f"{name.replace('LAST', str(JOBS * scale))} --state state" for name in COMMANDS}
    return {name: cpu_seconds(folder, command) for name, command in commands.items()}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("features", nargs="*", default=list(POLICIES), metavar="FEATURE", help=", ".join(POLICIES))
    parser.add_argument("--keep", type=Path, metavar="FOLDER", help="write the inputs there, and leave them")
    args = parser.parse_args()
    print("| Feature | Timed | Small, CPU s | Large, CPU s | Growth |\n|---|---|---|---|---|")
    with tempfile.TemporaryDirectory() as scratch:
        for feature in args.features:
            small, large = (measure(args.keep or Path(scratch), feature, scale) for scale in (1, 10))
            for name in small:
                print(f"| {feature} | {name} | {small[name]:.3f} | {large[name]:.3f} | "
                      f"{large[name] / small[name]:.0f} |", flush=True)


if __name__ == "__main__":
    main()
