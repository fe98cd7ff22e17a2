"""lanaid as a daemon: restarts of either side, TEST mode, and a deep queue."""

import os
import re
import shutil
import signal
from collections import Counter

from support import INSTALL
from torque_site import until


def test_no_job_starts_twice_across_restarts(torque):
    torque.boot("RMPOLLINTERVAL 1")
    stays, held = torque.qsub(), torque.qsub("-l nodes=2:ppn=4")
    until("lanaid to know the job", lambda: torque.succeeds("sethold", "-b", held))
    script = "echo $PBS_JOBID >>/tmp/runs; sleep 1"
    jobs = [torque.qsub("", script) for _ in range(40)]
    for victim in ("server", "lanaid", "server"):
        begun = len(torque.starts())
        # On a busy machine, the others may all have started by now.
        jobs.append(torque.qsub("", script))
        until("more starts", lambda: len(torque.starts()) > begun)
        outages = torque.log().count("no job starts until it answers")
        torque.end(getattr(torque, victim), signal.SIGKILL)
        if victim == "server":
            until("the outage", lambda: torque.log().count("no job starts until it answers") > outages)
            assert held in torque.run("showq")
        (torque.start_server if victim == "server" else torque.start_lanaid)()
    until("every end", lambda: all(job.findtext("job_state") == "C" for name, job in torque.jobs().items()
                                   if name in jobs))
    runs = Counter((torque.root / "tmp" / "runs").read_text().split())
    # The server itself can abort a job that it was starting when it was killed.
    assert set(runs.values()) == {1} and len(runs) >= len(jobs) - 2
    assert torque.state(stays) == "R"
    torque.waits(held, "batch hold")


def test_a_start_that_a_crash_cuts_short_is_made_once_more(torque):
    torque.boot(nodes=["np=1"])
    torque.send(torque.moms["n1"], signal.SIGSTOP)
    job = torque.qsub("", "echo run >>runs")
    until("the start", lambda: torque.field(job, "substate") == "40")
    torque.end(torque.server, signal.SIGKILL)
    until("the outage", lambda: "no job starts until it answers" in torque.log())
    torque.start_server()
    torque.waits(job, "its mom may still have an earlier start")
    torque.send(torque.moms["n1"], signal.SIGCONT)
    torque.reaches(job, "C")
    assert (torque.root / "tmp" / "runs").read_text() == "run\n"


def test_a_server_that_hangs(torque):
    torque.boot("RMCFG[base] TYPE=PBS HOST=head PORT=15001 TIMEOUT=3\nRMPOLLINTERVAL 1")
    torque.runs(first := torque.qsub())
    torque.send(torque.server, signal.SIGSTOP)
    until("the outage", lambda: "no job starts until it answers" in torque.log())
    assert "alice" in torque.run("showq")
    torque.send(torque.server, signal.SIGCONT)
    torque.runs(first, torque.qsub())


def test_the_server_can_stop_while_lanaid_runs(torque):
    torque.boot()
    torque.runs(first := torque.qsub())
    torque.run("qterm")
    torque.server.wait(120)
    torque.start_server()
    torque.runs(first, torque.qsub())


def test_nodes_come_and_go(torque):
    torque.boot("RMPOLLINTERVAL 1")
    torque.run("pbsnodes", "-o", "-N", "new disk", "n2")
    job = torque.qsub("-l nodes=2")
    torque.waits(job, "down or drained")
    assert "new disk" in torque.run("checknode", "n2")
    torque.run("pbsnodes", "-c", "n2")
    torque.runs(job)
    wide = torque.qsub("-l procs=8")
    torque.waits(wide, "6 are free")
    torque.qmgr("set node n1 np=6")
    torque.runs(wide)


def test_test_mode_beside_another_scheduler(torque):
    torque.boot("USERCFG[DEFAULT] MAXJOB=2", name="other.cfg", schedules=False)
    (torque.root / "maui.cfg").write_text("SERVERMODE TEST\nRMPOLLINTERVAL 1\nUSERCFG[DEFAULT] MAXJOB=1\n")
    torque.start_lanaid()
    jobs = [torque.qsub() for _ in range(3)]
    until("a verdict", lambda: f"job {jobs[0]} would start" in torque.log())
    assert torque.running() == set() and torque.field(jobs[1], "comment") == ""
    torque.spawn("other.log", "env", "LANAI_NAME=other", "lanaid", "--config", "other.cfg", "--state", "other")
    torque.runs(*jobs[:2])
    until("the difference", lambda: f"job {jobs[1]} has started, but would have waited" in torque.log())


def test_it_runs_as_the_first_admin_and_reloads(torque):
    torque.boot("ADMIN1 carol\nUSERCFG[DEFAULT] MAXJOB=1", "set server managers=carol@head", schedules=False)
    lanaid = torque.spawn("lanaid.log", "lanaid", "--state", "/tmp/state", user="carol")
    first, second = torque.qsub(), torque.qsub()
    torque.waits(second, "MAXJOB of 1")
    assert second in torque.run("showq", user="bob")
    torque.policy_file.write_text("ADMIN1 carol\n")
    torque.send(lanaid, signal.SIGHUP)
    torque.runs(first, second)
    assert torque.end(lanaid) == 0


def test_with_10000_queued_a_new_top_job_starts_on_the_next_wake_up(torque):
    torque.boot("RMPOLLINTERVAL 1:00:00\nLOGLEVEL 4\nUSERWEIGHT 1\nUSERCFG[bob] PRIORITY=1000000", schedules=False)
    torque.run("qrun", "-H", "n1:ppn=3+n2:ppn=3", torque.qsub("-l procs=6,walltime=2:00:00"))
    torque.fill(10000, "-l nodes=1:ppn=2")
    torque.start_lanaid()
    assert len(torque.json("showq")["jobs"]) == 10001
    for options in ("", "-t 1"):
        # A wake-up for something else could otherwise bring a look before the server has made the job.
        torque.send(torque.lanaid, signal.SIGSTOP)
        top = torque.qsub(options, user="bob").replace("[]", "[1]")
        until("the job", lambda: "job_state = Q" in torque.run("qstat", "-f", top, status=None))
        before = len(torque.log())
        torque.send(torque.lanaid, signal.SIGCONT)
        until("its start", lambda: f"started job {top} " in torque.log())
        until("its run", lambda: "substate = 42" in torque.run("qstat", "-f", top))
        # With an hour between polls, nothing else can have brought it.
        woken = torque.log()[before:].split(f"started job {top} ")[0].partition("wake-up")[2]
        assert len(re.findall("a (glance|full look)", woken)) <= 1


def test_commands_from_another_host(torque):
    torque.boot("SERVERHOST head\nSERVERPORT 26559", schedules=False)
    (torque.root / "munge.key").write_bytes(os.urandom(64))
    torque.env["LANAI_MUNGE_SOCKET"] = "/mnt/munge"
    torque.spawn("munged.log", "munged", "-Ff", "--key-file=/mnt/munge.key", "--socket=/mnt/munge",
                 "--pid-file=/mnt/munge.pid", "--seed-file=/mnt/munge.seed")
    until("munged", (torque.root / "munge").exists)
    torque.start_lanaid()
    torque.runs(job := torque.qsub())
    remote = ["--host", "head", "--port", "26559"]
    assert "alice" in torque.run("showq", *remote, user="bob")
    assert "not authorized" in torque.run("canceljob", *remote, job, user="bob", status=1)
    torque.run("canceljob", *remote, job, user="alice")
    torque.reaches(job, "C")


def test_a_refusal_on_one_thread_does_not_empty_the_listing_of_another(torque):
    torque.boot(schedules=False, nodes=("np=1",))
    torque.fill(500, "-l nodes=1")
    shutil.copy(INSTALL.parent / "objects" / "link-race", torque.root / "bin")
    assert torque.run("link-race") == "500\n"
