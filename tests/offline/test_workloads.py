"""Reading job logs."""

import os
import pty
import random
import re
import subprocess

import pytest
from support import COLUMNS, INSTALL, job, lanai, replay, sacct, simulate

ZERO = 1704067200
# Number, submit, run time, time limit, processors.
JOBS = [(1, 0, 100, 200, 3), (2, 10, 50, 60, 4), (3, 20, 30, 90, 1), (4, 30, 900, 300, 2)]
RUNS = {1: (0, 100), 2: (100, 150), 3: (20, 50), 4: (150, 450)}
LOGS = {
    "swf": "; MaxProcs: 4\n" + "".join(
        f"{n} {at} -1 {run} {procs} -1 -1 {procs} {limit} -1 1 1 1 -1 1 -1 -1 -1\n" for n, at, run, limit,
        procs in JOBS),
    "sacct": sacct([job(at, run, procs, limit) for _, at, run, limit, procs in JOBS]),
    # Records come in order of ending.
    "torque": "".join(
        f"01/01/2024 00:00:00;Q;{n}.head;queue=batch\n01/01/2024 01:00:00;E;{n}.head;user=ann group=staff queue=batch "
        f"qtime={ZERO + at} start={ZERO + 999} end={ZERO + 999 + run} Resource_List.nodes=1:ppn={procs} "
        f"Resource_List.walltime=00:{limit // 60:02}:{limit % 60:02}\n" for n, at, run, limit, procs in reversed(JOBS)),
}


def replay_text(folder, text):
    (folder / "maui.cfg").touch()
    (folder / "log").write_text(text)
    return replay(folder, folder / "maui.cfg", folder / "log", "--procs", 4)


def spans(result):
    return {number: (int(run["start"]), int(run["end"])) for number, run in result.runs.items()}


@pytest.mark.parametrize("kind", LOGS)
@pytest.mark.parametrize("saved", [
    lambda text: text, lambda text: text.replace("\n", "\r\n"), lambda text: "\ufeff" + text,
    lambda text: "\n" + text.replace("\n", "\n\n"), lambda text: re.sub(r"(?<!2024) ", "\t", text), str.rstrip],
    ids=["clean", "crlf", "bom", "blanks", "tabs", "unended"])
def test_every_format_gives_the_same_runs(tmp_path, kind, saved):
    result = replay_text(tmp_path, saved(LOGS[kind]))
    assert spans(result) == RUNS
    assert [result.summary[key] for key in ("jobs", "skipped", "mean_wait", "max_wait")] == [4, 0, 52.5, 120]


def test_sacct_columns_go_by_name(tmp_path):
    rows = [line.split("|") for line in LOGS["sacct"].splitlines()]
    rows[0] = [name.lower() for name in rows[0]]
    for seed in range(10):
        order = random.Random(seed).sample(range(len(rows[0])), len(rows[0]))
        assert spans(replay_text(tmp_path, "".join("|".join(row[i] for i in order) + "\n" for row in rows))) == RUNS


def test_skipped_records_are_counted_with_their_causes(tmp_path):
    tail = "|" * len(COLUMNS)
    result = replay_text(tmp_path, LOGS["sacct"] + f"4.batch|2024-01-01T00:01:00|5|5|1{tail}\n5|yesterday|5|5|1{tail}\n"
                         f"6|2024-01-01T00:01:00|5|5|99{tail}\n7|2024-01-01T00:01:00|0|5|1{tail}\n8|cut short\n")
    assert spans(result) == RUNS and result.summary["skipped"] == 5 == len(result.summary["skips"])
    for cause in ("step of a job", "Submit is not a time", "wider than the machine", "header's columns"):
        assert cause in result.messages


def test_a_job_that_the_policy_can_never_run_is_skipped_with_the_line(tmp_path):
    result = simulate(tmp_path, "USERCFG[DEFAULT] MAXPROCPERJOB=2", [job(procs=3), job()])
    assert result.starts == {2: 0} and re.search(r"job 1.*MAXPROCPERJOB.*maui.cfg:1", result.messages)


@pytest.mark.parametrize("text, message", [
    ("JobID,Submit,Elapsed\n1,2,3\n", "--parsable2"), ("JobID|Submit|Elapsed\n1|2|3\n", "no NCPUS column"),
    ("Dear diary\n", "SWF"), *((log.replace("\n", "\r"), "CR alone") for log in LOGS.values())])
def test_a_log_that_cannot_be_read_says_why(tmp_path, text, message):
    (tmp_path / "maui.cfg").touch()
    assert message in lanai("simulate", "--config", tmp_path / "maui.cfg", "--procs", 4, "-", stdin=text,
                            status=1).stderr


def test_progress_shows_only_on_a_terminal(tmp_path):
    (tmp_path / "maui.cfg").touch()
    (tmp_path / "log").write_text(sacct([job(n) for n in range(0, 3000000, 100)]))
    command = ["simulate", "--config", tmp_path / "maui.cfg", "--procs", "4", tmp_path / "log"]
    assert lanai(*command).stderr == ""
    screen, terminal = pty.openpty()
    subprocess.run([INSTALL / "bin" / "lanai", *command], stdout=subprocess.DEVNULL, stderr=terminal, check=True,
                   timeout=300)
    assert re.search(rb"\r\[#+ *\] \d+ of 30000 jobs", os.read(screen, 65536))
    os.close(screen)
    os.close(terminal)
