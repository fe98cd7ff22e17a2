"""Running the installed commands, and simulating small workloads."""

import csv
import json
import os
import re
import subprocess
from dataclasses import dataclass
from datetime import datetime, timedelta
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parent.parent
INSTALL = Path(os.environ.get("LANAI_BUILD", ROOT / "build")) / "install"
OBJECTS = INSTALL.parent / "objects"
SANITIZED = (OBJECTS / "arguments").exists() and "-fsanitize=address" in (OBJECTS / "arguments").read_text()
DATA = ROOT / "tests" / "data"
MONDAY = datetime(2024, 1, 1)
HOUR, DAY = 3600, 86400
COLUMNS = {"user": "User", "group": "Group", "account": "Account", "queue": "Partition", "qos": "QOS",
           "nodes": "NNodes", "tres": "ReqTRES", "features": "Constraints", "comment": "Comment",
           "cpu": "TotalCPU", "name": "JobName", "host": "SubmitHost", "wckey": "WCKey", "flags": "Flags"}


def shared(path):
    """Other people's files, which are beside the project and not in it."""
    found = ROOT.parent / "shared" / path
    if not found.exists():
        pytest.skip(f"../shared/{path} is absent")
    return found


def lanai(*arguments, status=0, stdin=None, zone="UTC", env=None):
    done = subprocess.run([INSTALL / "bin" / "lanai", *map(str, arguments)], input=stdin, capture_output=True,
                          text=True, timeout=300, env=(env or os.environ) | {"TZ": zone})
    assert status is None or done.returncode == status, done.stdout + done.stderr
    return done


def job(submit=0, run=100, procs=1, limit=None, **fields):
    return {"submit": submit, "run": run, "procs": procs, "limit": run if limit is None else limit,
            "user": "ann", "group": "staff"} | fields


def sacct(jobs, zero=MONDAY):
    """Jobs are numbered from 1."""
    rows = ["|".join(["JobID", "Submit", "Elapsed", "Timelimit", "NCPUS", *COLUMNS.values()])]
    for number, each in enumerate(jobs, 1):
        submit = (zero + timedelta(seconds=each["submit"])).isoformat()
        cells = [number, submit, each["run"], each["limit"], each["procs"], *(each.get(key, "") for key in COLUMNS)]
        rows.append("|".join(map(str, cells)))
    return "\n".join(rows) + "\n"


def expand(hosts):
    names = []
    for stem, ranges in re.findall(r"([^,\[]+)(?:\[([^\]]*)\])?,?", hosts):
        for low, high in re.findall(r"(\d+)(?:-(\d+))?", ranges):
            names += [f"{stem}{number:0{len(low)}}" for number in range(int(low), int(high or low) + 1)]
        names += [] if ranges else [stem]
    return names


@dataclass
class Replay:
    summary: dict
    runs: dict  # each job's last
    state: Path
    messages: str
    rows: list

    @property
    def starts(self):
        return {number: int(run["start"]) for number, run in self.runs.items()}

    @property
    def nodes(self):
        return {number: run["nodes"] for number, run in self.runs.items()}

    @property
    def evictions(self):
        return [(int(run["job"]), int(run["end"]), run["outcome"]) for run in self.rows
                if run["outcome"] not in ("completed", "running")]

    def running_at(self, moment):
        return [int(run["job"]) for run in self.rows if int(run["start"]) <= moment < int(run["end"])]

    def ask(self, *command):
        return lanai(*command, "--state", self.state).stdout

    def json(self, *command):
        return json.loads(self.ask(*command, "--json"))

    def reason(self, number):
        return self.json("checkjob", number)["jobs"][0]["reason"]


def replay(folder, config, workload, *options, until=None, zone="UTC"):
    runs, state = folder / "runs.csv", folder / "state.json"
    stop = [] if until is None else ["--until", until, "--save-state", state]
    done = lanai("simulate", "--config", config, "--runs", runs, "--json", *stop, *options, workload, zone=zone)
    with open(runs, newline="") as lines:
        rows = list(csv.DictReader(lines))
    return Replay(json.loads(done.stdout), {int(row["job"]): row for row in rows}, state, done.stderr, rows)


def simulate(folder, policy, jobs, cluster="NodeName=n1 CPUs=4", *options, name="maui.cfg", zero=MONDAY, **more):
    (folder / name).write_text(policy + "\n")
    (folder / "slurm.conf").write_text(cluster + "\n")
    (folder / "jobs").write_text(sacct(jobs, zero))
    return replay(folder, folder / name, folder / "jobs", "--cluster", folder / "slurm.conf", *options, **more)
