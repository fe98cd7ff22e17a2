"""The reading commands, on a saved state."""

import re
import subprocess

import pytest
from support import HOUR, INSTALL, job, lanai, simulate

POLICY = """NODECFG[n[1-2]] PARTITION=left
NODECFG[n[3-4]] PARTITION=right
CLASSCFG[a] PARTITION=left
USERWEIGHT 1
USERCFG[bob] PRIORITY=500 MAXJOB=1
FSPOLICY DEDICATEDPS
SRCFG[night] HOSTLIST=n4 STARTTIME=22:00 ENDTIME=06:00 USERLIST=bob
CLASSCFG[b] PARTITION=right"""
CLUSTER = "NodeName=n[1-4] CPUs=2\nPartitionName=a Nodes=ALL Default=YES\nPartitionName=b Nodes=ALL"
JOBS = [job(0, HOUR, 4), job(0, HOUR, 1, user="bob", queue="b"), job(60, HOUR, 2, name="\x1b[2J%s%n"),
        job(120, HOUR, user="bob")]


@pytest.fixture
def result(tmp_path):
    return simulate(tmp_path, POLICY, JOBS, CLUSTER, until=660)


def test_showq_has_mauis_three_sections(result):
    active, idle, blocked = re.split(r"(?:IDLE|BLOCKED) JOBS", result.ask("showq"))
    assert [sorted(re.findall(r"^(\d+)\*? +(ann|bob) +(\w+)", part, re.MULTILINE))
            for part in (active, idle, blocked)] == [
        [("1", "ann", "Running"), ("2", "bob", "Running")], [("3", "ann", "Idle")], [("4", "bob", "Idle")]]
    assert [entry["id"] for entry in result.json("showq", "-u", "bob")["jobs"]] == ["2", "4"]


def test_diagnose_splits_priority_into_its_components(result):
    jobs = {entry["id"]: entry for entry in result.json("diagnose", "-p")["jobs"]}
    assert jobs["3"]["priority"] == 10
    assert re.search(r"^3 +10 ", result.ask("diagnose", "-p"), re.MULTILINE)


def test_diagnose_names_the_lines_behind_each_partition(result):
    assert re.search(r"left.*n\[1-2\].*maui.cfg:1.*maui.cfg:3.*right", result.ask("diagnose", "-t"), re.DOTALL)


def test_diagnose_shows_usage_and_blocked_jobs(result):
    assert re.search(r"ann +80.00", result.ask("diagnose", "-f"))
    assert re.search(r"4 .*MAXJOB of 1 for user bob.*maui.cfg:5", result.ask("diagnose", "-q"))


def test_checkjob_says_why_and_when(result):
    text = result.ask("checkjob", 3)
    assert "it needs 2 processors, and 0 are free" in text and "it has a reservation to start in 00:49:00" in text
    assert "\x1b" not in text and "%s%n" in text
    assert "cannot locate job '9'" in lanai("checkjob", 9, "--state", result.state, status=1).stderr


@pytest.mark.parametrize("limit, in_its_way", [(2 * HOUR, "running job 1; reservation maint.20240101"),
                                               (HOUR, "running job 1")])
def test_checkjob_names_a_reservation_that_a_job_must_wait_out(tmp_path, limit, in_its_way):
    result = simulate(tmp_path, "SRCFG[maint] HOSTLIST=n1 STARTTIME=02:00 ENDTIME=06:00 USERLIST=root",
                      [job(0, HOUR, 4), job(1, limit, 4)], until=60)
    assert f"in its way: {in_its_way}\n" in result.ask("checkjob", 2)


def test_showres_lists_standing_and_job_reservations(result):
    assert re.search(r"night.20240101.*n4", result.ask("showres", "-v"), re.DOTALL)
    assert re.search(r"^3 +Job", result.ask("showres"), re.MULTILINE)


@pytest.mark.parametrize("name, option", [("showq", "-i"), ("diagnose", "-p"), ("showres", "-n"), ("checkjob", "3")])
def test_mauis_names_are_the_same_commands(result, name, option):
    done = subprocess.run([INSTALL / "bin" / name, option, "--state", result.state], capture_output=True, text=True)
    assert done.stdout == result.ask(name, option) != ""
