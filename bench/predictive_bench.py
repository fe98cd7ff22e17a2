#!/usr/bin/env python3
"""BACKFILLPOLICY PREDICTIVE against EASY backfill, on SWF logs. Prints the tables of docs/predictive.md.

A LOG may be compressed with xz, and may be followed by :PROCESSORS in place of its header's MaxProcs."""

from __future__ import annotations

import argparse
import csv
import json
import lzma
import random
import re
import resource
import subprocess
import tempfile
from collections import Counter
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from itertools import accumulate
from pathlib import Path
from statistics import fmean, geometric_mean, median
from typing import Any

from cluster import INSTALL

POLICIES = {"easy.cfg": "BACKFILLPOLICY FIRSTFIT\nRESERVATIONDEPTH 1", "predictive.cfg": "BACKFILLPOLICY PREDICTIVE"}
HOUR, DAY = 3600, 86400


@dataclass
class Job:
    submit: int
    run: int
    procs: int
    limit: int
    user: int
    is_decoy: bool = False


@dataclass
class Log:
    name: str
    procs: int
    jobs: list[Job]


def read_log(argument: str) -> Log:
    name, _, size = argument.partition(":")
    path = Path(name)
    lines = (lzma.decompress(path.read_bytes()) if path.suffix == ".xz" else path.read_bytes()).decode("latin-1")
    procs = int(size or lines.split("MaxProcs:")[1].split()[0])
    jobs = []
    for fields in (line.split() for line in lines.splitlines() if line.strip() and not line.lstrip().startswith(";")):
        submit, run, given, asked, limit, user = (int(float(fields[n])) for n in (1, 3, 4, 7, 8, 11))
        width = asked if asked > 0 else given
        if submit >= 0 and min(run, width, limit) > 0 and max(given, asked) <= procs:
            jobs.append(Job(submit, min(run, limit), width, limit, user))
    return Log(re.sub(r"(-\d{4}.*|\.swf.*)", "", path.name), procs, sorted(jobs, key=lambda job: job.submit))


def jittered(jobs: list[Job], seed: int) -> list[Job]:
    """From 0 to 59 s later, in the same order."""
    dice = random.Random(seed)
    submits = accumulate((job.submit + dice.randrange(60) for job in jobs), max)
    return [replace(job, submit=submit) for job, submit in zip(jobs, submits)]


class Desk:
    """A folder with the policies and one log, whose jobs are numbered from 0."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        for name, text in POLICIES.items():
            (folder / name).write_text(text + "\n")

    def lay(self, jobs: list[Job], procs: int) -> None:
        (self.folder / "log").write_text(f"; MaxProcs: {procs}\n" + "".join(
            f"{n} {job.submit} -1 {job.run} {job.procs} -1 -1 {job.procs} {job.limit} -1 1 {job.user}{' -1' * 6}\n"
            for n, job in enumerate(jobs)))

    def lanai(self, *arguments: object) -> Any:
        return json.loads(subprocess.run([INSTALL / "bin" / "lanai", *map(str, arguments), "--json"], cwd=self.folder,
                                         capture_output=True, check=True).stdout)

    def cpu_seconds(self, policy: str) -> float:
        before = resource.getrusage(resource.RUSAGE_CHILDREN)
        self.lanai("simulate", "--config", policy, "log")
        after = resource.getrusage(resource.RUSAGE_CHILDREN)
        return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime

    def starts(self, policy: str) -> dict[int, int]:
        self.lanai("simulate", "--config", policy, "--runs", "runs", "log")
        with open(self.folder / "runs", newline="") as rows:
            return {int(row["job"]): int(row["start"]) for row in csv.DictReader(rows)}


def print_row(*cells: object) -> None:
    print("|", " | ".join(f"{cell:.2f}" if isinstance(cell, float) else str(cell) for cell in cells), "|", flush=True)


def print_table(headings: str, logs: list[Log], measure: Callable[[Log], list[float]]) -> None:
    print_row("Log", *headings.split("; "))
    print("|---" * (headings.count(";") + 2) + "|")
    rows = []
    for log in logs:
        rows.append(measure(log))
        print_row(log.name, *rows[-1])
    print_row("geometric mean", *(geometric_mean(max(cell, 1e-3) for cell in column) for column in zip(*rows)))


def waits(desk: Desk, log: Log, runs: int) -> list[float]:
    """Each figure is averaged over the runs before the ratio is taken."""
    results = []
    for seed in range(1, runs + 1):
        desk.lay(jittered(log.jobs, seed), log.procs)
        result = desk.lanai("compare", *POLICIES, "log")
        results.append([[whole["mean_bounded_slowdown"], whole["mean_wait"], whole["max_wait"], wide["mean_wait"]]
                        for whole, wide in zip(result["schedules"], result["widest_tenth"]["results"])])
    easy, predictive = ([fmean(column) for column in zip(*side)] for side in zip(*results))
    ratios = [new / old for old, new in zip(easy, predictive)]
    return [easy[0], predictive[0], 1 / ratios[0], ratios[1], ratios[2], max(new[2] / old[2] for old, new in results),
            ratios[3], desk.cpu_seconds("predictive.cfg") / desk.cpu_seconds("easy.cfg")]


def forecasts(desk: Desk, log: Log, moments: int) -> list[float]:
    """Asks showstart about some jobs, each a second after it came, in a replay of the 30 days around it."""
    desk.lay(log.jobs, log.procs)
    waiting = [n for n, start in sorted(desk.starts("predictive.cfg").items()) if start > log.jobs[n].submit + 1]
    errors = []
    for chosen in random.Random(1).sample(waiting, moments):
        now = log.jobs[chosen].submit + 1
        window = [job for job in log.jobs if now - 20 * DAY <= job.submit < now + 10 * DAY]
        number = next(n for n, job in enumerate(window) if job is log.jobs[chosen])
        desk.lay(window, log.procs)
        real = desk.starts("predictive.cfg")[number]
        if real <= now:
            continue
        desk.lanai("simulate", "--config", "predictive.cfg", "--until", now, "--save-state", "state", "log")
        [answer] = desk.lanai("showstart", "--state", "state", number)["jobs"]
        errors.append([abs(answer[key] - real) / HOUR for key in ("start", "likely_start")])
    by_limits, likely = zip(*errors)
    return [median(by_limits), median(likely), fmean(by_limits), fmean(likely), fmean(likely) / fmean(by_limits)]


def split(job: Job, parts: int) -> list[Job]:
    return [replace(job, procs=job.procs // parts + (n < job.procs % parts)) for n in range(min(parts, job.procs))]


# Each turns a job into those that a user sends in its place.
TRICKS: dict[str, Callable[[Job], list[Job]]] = {
    "honest": lambda job: [job],
    "limits twice as long": lambda job: [replace(job, limit=2 * job.limit)],
    "a new limit each time": lambda job: [replace(job, limit=job.limit + job.submit % 601)],
    "four decoys first": lambda job: [*4 * [replace(job, run=1, procs=1, is_decoy=True)], job],
    "limits that are exact": lambda job: [replace(job, limit=job.run)],
    "four narrower jobs": lambda job: split(job, 4),
    "four shorter jobs": lambda job: 4 * [replace(job, run=-(-job.run // 4), limit=-(-job.limit // 4))],
}


def total_wait(desk: Desk, log: Log, users: set[int], trick: str, policy: str) -> int:
    """Of the users' jobs, each until its last piece starts."""
    pieces = [(n, piece) for n, job in enumerate(log.jobs)
              for piece in (TRICKS[trick](job) if job.user in users else [job])]
    desk.lay([piece for _, piece in pieces], log.procs)
    latest: dict[int, int] = {}
    for number, start in desk.starts(policy).items():
        origin, piece = pieces[number]
        if piece.user in users and not piece.is_decoy:
            latest[origin] = max(latest.get(origin, 0), start - piece.submit)
    return sum(latest.values())


def tricks(desk: Desk, log: Log, groups: int) -> list[float]:
    """Of the users with the most jobs, five others play the trick in each run."""
    busiest = [user for user, _ in Counter(job.user for job in log.jobs).most_common(5 * groups)]
    totals = {(trick, policy): sum(total_wait(desk, log, set(busiest[first::groups]), trick, policy)
                                   for first in range(groups))
              for trick in TRICKS for policy in POLICIES}
    return [totals[trick, policy] / totals["honest", policy] for trick in list(TRICKS)[1:] for policy in POLICIES]


def trick_headings(names: Iterable[str]) -> str:
    return "; ".join(f"{name}, EASY; PREDICTIVE" for name in names)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("table", choices=["waits", "forecasts", "tricks"])
    parser.add_argument("logs", nargs="+", metavar="LOG")
    parser.add_argument("--runs", type=int, help="jittered runs (5), jobs asked about (60), or groups of users (5)")
    args = parser.parse_args()
    headings, measure, runs = {
        "waits": ("Slowdown, EASY; PREDICTIVE; Times lower; Mean wait; Longest wait; In the worst run; Widest tenth; "
                  "Replay time", waits, 5),
        "forecasts": ("Median error in hours, by limits; likely; Mean, by limits; likely; Ratio", forecasts, 60),
        "tricks": (trick_headings(list(TRICKS)[1:]), tricks, 5)}[args.table]
    with tempfile.TemporaryDirectory() as folder:
        desk = Desk(Path(folder))
        print_table(headings, [read_log(log) for log in args.logs], lambda log: measure(desk, log, args.runs or runs))


if __name__ == "__main__":
    main()
