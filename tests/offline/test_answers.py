"""Why a job waits, what would start, and what another policy would do; on saved states."""

import html.parser
import json
import os
import pty
import re
import subprocess

import pytest
from support import DATA, HOUR, INSTALL, MONDAY, job, lanai, shared, simulate

ZERO = int((MONDAY - MONDAY.fromisoformat("1970-01-01")).total_seconds())
EVIL = "</script><img src=x onerror=alert(1)>\x1b[2J\\t"
POLICY = """USERCFG[bob] MAXJOB=1 PRIORITY=7 QLIST=hi FSTARGET=30
USERWEIGHT 10
QOSCFG[hi] PRIORITY=1000 QFLAGS=NOBF
SRCFG[night] HOSTLIST=n4 STARTTIME=22:00 ENDTIME=23:00 USERLIST=bob
FSPOLICY DEDICATEDPS
QUOTACFG[lab] QUOTA=16 SURPLUS=TRUE"""
CLUSTER = "NodeName=n[1-4] CPUs=4 RealMemory=8000 Features=ib\nPartitionName=batch Nodes=ALL Default=YES"
LAB = {"account": "lab"}
JOBS = [job(0, 2 * HOUR, 8, **LAB), job(0, HOUR, 4, user="bob", **LAB), job(0, 100, 4, **LAB),
        job(10, HOUR, 16, name=EVIL, **LAB), job(20, 5 * HOUR, 4, **LAB), job(30, HOUR, user="bob", **LAB),
        job(40, 60, 2, user="a_user_with_a_very_long_name", **LAB)]


@pytest.fixture(scope="module")
def state(tmp_path_factory):
    """Jobs 1 and 2 run, 3 and 7 have ended, 4 has a reservation that 5 would delay, and 6 is over a limit."""
    return simulate(tmp_path_factory.mktemp("answers"), POLICY, JOBS, CLUSTER, until=600)


def test_checkjob_names_the_jobs_in_the_way_and_a_request_that_would_start(state):
    wide, long, limited = (state.ask("checkjob", number) for number in (4, 5, 6))
    assert re.search(r"in its way: running jobs (1, 2|2, 1)\n", wide) and "start now with 4 processors\n" in wide
    assert "in its way: waiting job 4\n" in long and "start now with a time limit of 1:50:00\n" in long
    assert re.search(r"MAXJOB of 1 .*maui.cfg:1\)\nin its way: running job 2\n.* to clear in 00:50:00", limited)
    assert "would start now" not in limited


def test_checkjob_knows_jobs_that_have_ended(state):
    text = state.ask("checkjob", 7)
    assert "State: Completed" in text and "it last waited because it needs 2 processors, and 0 are free" in text
    assert re.search(r"\[n\d:4\]\[n\d:4\]", state.ask("checkjob", 1))
    assert state.ask("checkjob", "-A", 2).startswith("NAME=2;STATE=Running;UNAME=bob;")


def test_two_jobs_compared(state):
    assert re.search(r"job 6 is ahead of job 5 because its priority is higher \(\+60.33\)\n +Cred User +\+70.00.*\n"
                     r" +Serv QTime +-9.67", state.ask("diagnose", "-p", 5, 6))


def test_showstart_says_what_kind_of_time_it_gives(state):
    assert re.search(r"Earliest start in +1:50:00 .*That is a reservation", state.ask("showstart", 4), re.DOTALL)
    blocked = lanai("showstart", 6, "--state", state.state, status=1).stdout
    assert "Earliest" not in blocked and "MAXJOB of 1" in blocked
    starts = {wish: state.json("showstart", "-u", "ann", "-a", "lab", wish)["prospect"]["start"] - ZERO
              for wish in ("4@1:00:00", "4@2:00:00", "8@1:00:00", "16@1:00:00")}
    assert starts == {"4@1:00:00": 600, "4@2:00:00": 3 * HOUR, "8@1:00:00": HOUR, "16@1:00:00": 8 * HOUR}
    assert "forecast" in state.ask("showstart", "-a", "lab", "8@1:00:00")
    assert "even when they are empty" in lanai("showstart", "64@1:00:00", "--state", state.state, status=1).stdout


def test_showbf_follows_the_policy(state):
    assert re.search(r"\n +4 procs available for +1:50:00\n\n", state.ask("showbf", "-u", "ann", "-a", "lab"))
    assert "no procs available" in state.ask("showbf", "-u", "bob", "-a", "lab")
    assert "no procs available" in state.ask("showbf", "-u", "ann", "-a", "lab", "-d", "2:00:00")
    assert re.search(r"n\d +4 +8000 .* 1:50:00", state.ask("showbf", "-S", "-u", "ann", "-a", "lab"))


def test_the_other_views(state):
    expected = {
        ("diagnose", "-u"): r"bob +7 +\[NONE\] +\[NONE\] +hi +\[NONE\] +30.00  MAXJOB=1",
        ("diagnose", "-Q"): r"hi +1000 .* NOBF .*\n  Users: +bob", ("diagnose", "-a"): r"\nlab +0",
        ("diagnose", "-g"): r"\nstaff +0", ("diagnose", "-c"): r"\nbatch +0",
        ("diagnose", "-n"): r"Total Nodes: 4  \(Active: 3  Idle: 1  Down: 0\)",
        ("diagnose", "-j"): r"\n4 +Idle ALL +16 DEF +1:00:00 1", ("diagnose", "-r"): r"CL:  JOB==4 USER==ann",
        ("diagnose", "-s"): r"SRCFG\[night\].*maui.cfg:4\n +night.20240101 +21:50:00 -> +22:50:00",
        ("checknode", "n4"): r"Job '4'\(x4\)  1:50:00 -> 2:50:00(?s:.*)User 'night.20240101'",
        ("showres", "-n"): r"n4 +User +night.20240101 +N/A +4 +21:50:00", ("showstate",): r"Frame +01: (\[[AB ]\]){4}",
        ("showstats",): r"Successful/Completed Jobs: +2/2", ("showstats", "-n"): r"n1 +100.00% +100.00% +Busy",
        ("showstats", "-u"): r"a_user_with_a_very_long_name +0 +0 +0.00 +1 +50.00",
        ("showconfig",): r"USERWEIGHT\[0\] +10\n"}
    for command, pattern in expected.items():
        assert re.search(pattern, state.ask(*command)), state.ask(*command)
        assert isinstance(state.json(*command), dict)


def test_showconfig_reads_back(state, tmp_path):
    (tmp_path / "lanai.cfg").write_text(state.ask("showconfig"))
    assert "Nothing would change" in state.ask("diff", tmp_path / "lanai.cfg")


@pytest.mark.parametrize("sample, command", [
    ("diagnose-u", "diagnose -u"), ("diagnose-c", "diagnose -c"), ("diagnose-j", "diagnose -j"),
    ("diagnose-n", "diagnose -n"), ("diagnose-r", "diagnose -r"), ("diagnose-upper-Q", "diagnose -Q"),
    ("showres-n", "showres -n"), ("showstats-u", "showstats -u"), ("showbf-S", "showbf -S"), ("showq-i", "showq -i"),
    ("showq-r", "showq -r"), ("showstate", "showstate")])
def test_the_headings_are_mauis(state, sample, command):
    lines = shared(f"data/maui-output/{sample}.txt").read_text().splitlines()
    heading = next(line for line in lines if re.search(r"Name |ResID|PHReq", line))
    assert heading.rstrip() in state.ask(*command.split()).splitlines()


def test_diff(state, tmp_path):
    (tmp_path / "new.cfg").write_text("NODECFG[n4] PARTITION=side\nSYSCFG JOBFLAGS=SPAN\nUSERCFG[ann] MAXIJOB=1")
    changes = state.json("diff", tmp_path / "new.cfg")
    assert changes["nodes"] == [{"hosts": "n4", "from": "DEFAULT", "to": "side"}]
    assert [[each["job"] for each in changes[kind]] for kind in ("starts", "blocked", "order")] == [
        ["6"], ["5"], ["4", "5", "6"]]
    (tmp_path / "new.cfg").write_text("JOBSET[a] USER=ann\nJOBSET[b] USER=bob\nPREEMPTCFG[x] PREEMPTOR=a PREEMPTEE=b\n"
                                      "SRCFG[all] PERIOD=INFINITY HOSTLIST=n3 USERLIST=nobody\nUSERCFG[bob] MAXJOB=1")
    assert "job 2 of bob: requeued for job 5, under PREEMPTCFG[x]" in state.ask("diff", tmp_path / "new.cfg")
    (tmp_path / "new.cfg").write_text("BACKFILLPOLCY NONE")
    assert "did you mean" in lanai("diff", tmp_path / "new.cfg", "--state", state.state, status=1).stderr


def test_a_name_is_only_text_in_the_report(state):
    tags, texts = [], []
    parser = html.parser.HTMLParser()
    parser.handle_starttag, parser.handle_data = lambda tag, _: tags.append(tag), texts.append
    parser.feed(page := state.ask("report"))
    assert tags.count("script") == 2 and "img" not in tags and not re.search("https?:|src=\"", page)
    [data] = [json.loads(text) for text in texts if text.startswith('{"format"')]
    assert EVIL in [each["name"] for each in data["jobs"]] and data["quotas"] and len(data["nodes"]) == 4


def test_promtool_accepts_the_metrics(state):
    text = state.ask("metrics")
    checked = subprocess.run([INSTALL.parent / "prometheus/usr/bin/promtool", "check", "metrics"], input=text,
                             capture_output=True, text=True)
    assert checked.returncode == 0, checked.stdout + checked.stderr
    assert 'lanai_jobs{state="idle",class="batch"} 2\n' in text and 'lanai_waiting_jobs{reason="Limit"} 1\n' in text


@pytest.mark.parametrize("environment, coloured", [({}, True), ({"NO_COLOR": "1"}, False)])
def test_colour_is_only_for_a_terminal(state, environment, coloured):
    ours, theirs = pty.openpty()
    subprocess.run([INSTALL / "bin" / "showq", "--state", state.state], stdout=theirs, env=environment, check=True)
    assert (b"\x1b[" in os.read(ours, 9999)) == coloured and "\x1b" not in state.ask("showq")
    os.close(ours)
    os.close(theirs)


def test_mistakes_say_what_to_do_next(state, tmp_path):
    (tmp_path / "slurm.conf").write_text("ClusterName=none\nSlurmctldPort=9\n")
    environment = os.environ | {"SLURM_CONF": str(tmp_path / "slurm.conf")}
    for name in (INSTALL / "bin").iterdir():
        if name.name != "lanai":
            assert "--help" in lanai(name.name, "--no-such-flag", status=2).stderr
            assert "Examples:" in lanai(name.name, "--help").stdout and "--json" in lanai(name.name, "--help").stdout
    assert "SchedulerType=sched/lanai" in lanai("canceljob", 1, env=environment, status=1).stderr
    for command, advice in [(("showstart", 99), "showq lists"), (("checknode", "n9"), "diagnose -n lists"),
                            (("showbf", "-c", "none"), "diagnose -c lists"),
                            (("diagnose", "-p", 5, 99), "checkjob 99")]:
        assert advice in lanai(*command, "--state", state.state, status=1).stderr


def test_a_state_without_a_scene_still_opens():
    old = DATA / "state" / "report-1.json"
    assert re.search(r"^3 +ann +Idle +2 ", lanai("showq", "--state", old).stdout, re.MULTILINE)
    assert "it has a reservation to start in 00:49:00" in lanai("checkjob", 3, "--state", old).stdout
    assert re.search(r"^3 +10  +0.0\(  0.0\) 100.0\( 10.0\)", lanai("diagnose", "-p", "--state", old).stdout,
                     re.MULTILINE)
    assert "save it again" in lanai("showconfig", "--state", old, status=1).stderr
