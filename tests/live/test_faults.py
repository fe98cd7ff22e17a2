"""Crashes, a disk that cannot be written, and steps of the clock. scripts/soak mixes them at random."""

import json
import re
import signal
import subprocess
import textwrap
import time

import pytest
from harness import until
from support import DATA, INSTALL

RULE = "JOBSET[vip] ACCOUNT=vip\nPREEMPTCFG[it] PREEMPTOR=vip PREEMPTEE=!vip"
SUSPENDING = f"{RULE} MODE=SUSPEND\nMINADMINSTIME 1"


def saved_jobs(slurm):
    slurm.restart()
    return (slurm.root / "state" / "job_state").read_bytes()


def crash_back_to(slurm, jobs, state=None):
    """slurmctld saves its jobs up to 5 s late, so a crash can undo what Lanai has seen and saved."""
    slurm.run("schedctl", "-r")
    slurm.stop_controller(signal.SIGKILL)
    (slurm.root / "state" / "job_state").write_bytes(jobs)
    if state:
        (slurm.root / "state" / "lanai" / "state.json").write_bytes(state)
    slurm.start_controller()
    until("Lanai", slurm.answers)


def until_go(slurm):
    return f"touch {slurm.root}/ready; until [ -e {slurm.root}/go ]; do sleep 0.2; done"


def spoil_state(slurm):
    state = slurm.root / "state" / "lanai"
    until("a file in its place", lambda: slurm.succeeds("sh", "-c", f"rm -rf {state}; : >{state}"))
    return state


def block_saving(slurm):
    """What was saved can still be read."""
    obstacle = slurm.root / "state" / "lanai" / "state.json.new"
    until("a directory in its place", lambda: slurm.succeeds("mkdir", obstacle))
    return obstacle


def noted_requeues(slurm):
    path = slurm.root / "state" / "lanai.requeues"
    return json.loads(path.read_text())["requeues"] if path.exists() else []


def runs_again_after_a_crash(slurm, victim):
    """It is made to wait for longer than Slurm's own 6 s here, until its old run cannot be reported any more."""
    def wait():
        eligible = re.search(r"EligibleTime=(\d*)", slurm.run("scontrol", "show", "job", victim))[1]
        return int(eligible or 0) - time.time()
    until("its wait", lambda: wait() > 10)
    slurm.run("scontrol", "update", f"jobid={victim}", "starttime=now")
    until("its end", lambda: slurm.state(victim) == "COMPLETED")


def usage(slurm, account):
    return sum(sum(each["windows"]) for each in slurm.json("diagnose", "-f")["fairshare"]["credentials"]
               if each["name"] == account)


def test_a_resumption_that_slurm_forgets_is_charged_and_made_again(slurm):
    slurm.boot(f"{SUSPENDING}\nFSPOLICY DEDICATEDPS", nodes=1)
    slurm.runs(victim := slurm.sbatch("-n4 -Alab"))
    slurm.runs(vip := slurm.sbatch("-n4 -Avip"))
    assert slurm.field(victim, "r") == "Lanai: suspended for another job"
    before = saved_jobs(slurm)
    slurm.cancel(vip)
    slurm.runs(victim)
    assert slurm.field(victim, "r") == "None"
    crash_back_to(slurm, before)
    charged = usage(slurm, "lab")
    until("more usage", lambda: slurm.run("schedctl", "-r") and usage(slurm, "lab") > charged)
    assert slurm.state(victim) == "SUSPENDED"
    slurm.cancel(vip)
    slurm.runs(victim)


def test_a_job_that_ends_in_a_resumption_that_neither_has_saved_is_charged(slurm):
    slurm.boot(f"{SUSPENDING}\nFSPOLICY DEDICATEDPS", nodes=1)
    victim = slurm.sbatch("-n4 -Alab", until_go(slurm))
    until("a ready job", (slurm.root / "ready").exists)
    slurm.runs(vip := slurm.sbatch("-n4 -Avip"))
    state = slurm.root / "state" / "lanai" / "state.json"
    before, ours, charged = saved_jobs(slurm), state.read_bytes(), usage(slurm, "lab")
    slurm.cancel(vip)
    slurm.runs(victim)
    resumed = time.time()
    crash_back_to(slurm, before, ours)
    time.sleep(2)
    slurm.run("schedctl", "-r")
    assert slurm.state(victim) == "SUSPENDED"
    ran = int(time.time() - resumed)
    (slurm.root / "go").touch()
    slurm.completes(victim)
    until("the charge", lambda: usage(slurm, "lab") >= charged + 4 * ran)


def test_a_suspended_job_resumes_on_a_node_that_is_draining(slurm):
    slurm.boot(SUSPENDING, nodes=1)
    slurm.runs(victim := slurm.sbatch("-n4"))
    slurm.runs(vip := slurm.sbatch("-n4 -Avip"))
    slurm.run("scontrol", "update", "nodename=n1", "state=drain", "reason=repairs")
    slurm.cancel(vip)
    slurm.runs(victim)


def test_a_suspension_that_slurm_forgets_still_ends(slurm):
    slurm.boot(SUSPENDING, nodes=1)
    victim = slurm.sbatch("-n4", until_go(slurm))
    until("a ready job", (slurm.root / "ready").exists)
    before = saved_jobs(slurm)
    slurm.runs(slurm.sbatch("-n4 -Avip"))
    until("a stopped job", lambda: "T" in slurm.command(
        "ps", "-ostat=", *slurm.run("pgrep", "-f", f"{slurm.root}/spool-n1/job0*{victim}/").split()))
    crash_back_to(slurm, before)
    (slurm.root / "go").touch()
    slurm.completes(victim)


def test_a_start_that_slurm_forgets_is_made_again_only_once_the_first_has_ended(slurm):
    slurm.boot(nodes=1)
    slurm.runs(slurm.sbatch())
    slurm.run("schedctl", "-s")
    job = slurm.sbatch(script=f"flock -n {slurm.root}/lock sh -c 'echo >>{slurm.root}/runs; {until_go(slurm)}'")
    before = saved_jobs(slurm)
    assert "did not shut down cleanly" not in slurm.log()
    slurm.run("schedctl", "-r")
    until("a ready job", (slurm.root / "ready").exists)
    crash_back_to(slurm, before)
    until("a second run", lambda: (slurm.root / "runs").read_text() == "\n\n" or slurm.refusals()
          or "drain" in slurm.run("sinfo", "-ho%T"))
    (slurm.root / "go").touch()
    assert "drain" not in slurm.run("sinfo", "-ho%T")
    slurm.completes(job)
    # Nothing is scheduled until slurmctld has set up all that a start needs.
    for start in slurm.log().split("slurmctld version")[1:]:
        assert start.index("Running as primary controller") < start.index("lanai:")


def test_soon_after_a_crash_no_job_starts_on_a_node_as_it_registers(slurm):
    """Slurm may be ending a forgotten run there, and would fail the job's new one."""
    def registered():
        return int(re.search(r"SlurmdStartTime=(\d*)", slurm.run("scontrol", "show", "node", "n1"))[1] or 0)
    slurm.boot(nodes=1)
    slurm.runs(slurm.sbatch())
    crashed = time.time()
    crash_back_to(slurm, saved_jobs(slurm))
    slurm.runs(slurm.sbatch())
    before = registered()
    slurm.restart_node(1)
    until("the node", lambda: registered() > before)
    slurm.runs(job := slurm.sbatch())
    if time.time() > crashed + 60:
        pytest.skip("the crash is too long ago")
    assert slurm.start_of(job) >= registered() + 2


def test_a_forgotten_start_is_not_lost_to_a_step_back_after_the_crash(slurm):
    slurm.loosen_clock()
    slurm.boot(nodes=1)
    slurm.run("schedctl", "-s")
    job = slurm.sbatch(script=f"flock {slurm.root}/lock sh -c '{until_go(slurm)}'")
    before = saved_jobs(slurm)
    slurm.run("schedctl", "-r")
    until("a ready job", (slurm.root / "ready").exists)
    crash_back_to(slurm, before)
    until("the first run's end", lambda: slurm.succeeds("flock", "-n", slurm.root / "lock", "true"))
    slurm.step_clock(-12)
    (slurm.root / "go").touch()
    until("its end", lambda: slurm.state(job) in ("COMPLETED", "FAILED"))
    assert slurm.state(job) == "COMPLETED" and "revoked" not in slurm.log()


def test_the_writing_of_slurms_jobs_is_left_to_its_own_thread():
    """Two writers at once are fatal on a backup, and too rare for a run to show."""
    called = subprocess.check_output(["nm", "-Du", INSTALL / "lib" / "slurm" / "sched_lanai.so"], text=True).split()
    assert "schedule_job_save" in called and "dump_all_job_state" not in called


def test_no_job_is_suspended_while_that_cannot_be_saved(slurm):
    slurm.boot(SUSPENDING, nodes=1)
    slurm.runs(victim := slurm.sbatch("-n4"))
    state = spoil_state(slurm)
    vip = slurm.sbatch("-n4 -Avip")
    slurm.waits(vip, "held for it")
    assert slurm.state(victim) == "RUNNING" and "until it is saved, no job is suspended" in slurm.log()
    state.unlink()
    slurm.runs(vip)
    assert slurm.state(victim) == "SUSPENDED" and "the state is saved again" in slurm.log()
    spoil_state(slurm)
    slurm.cancel(vip)
    slurm.runs(victim)
    # A crash is still known for one.
    slurm.stop_controller(signal.SIGKILL)
    state.unlink()
    slurm.start_controller()
    until("the wait for the nodes", lambda: "did not shut down cleanly" in slurm.log())


def test_a_victim_that_dies_of_its_warning_after_a_crash_is_requeued(slurm):
    slurm.boot(f"{RULE} GRACETIME=300")
    victim = slurm.sbatch("-n4 -wn1", f'trap : TERM; test "$SLURM_RESTART_COUNT" || {{ {until_go(slurm)}; exit 1; }}')
    until("a ready job", (slurm.root / "ready").exists)
    before = saved_jobs(slurm)
    slurm.completes(slurm.sbatch("-wn2", "true"))
    # A routine save is followed by a rest, in which the warning and the crash then come.
    state, poked = slurm.root / "state" / "lanai" / "state.json", time.time()
    slurm.sbatch("--hold")
    until("a routine save", lambda: state.stat().st_mtime > poked)
    slurm.sbatch("-n4 -wn1 -Avip", "true")
    until("the warning", lambda: "is warned" in slurm.log())
    slurm.stop_controller(signal.SIGKILL)
    (slurm.root / "state" / "job_state").write_bytes(before)
    slurm.start_controller()
    until("Lanai", slurm.answers)
    (slurm.root / "go").touch()
    runs_again_after_a_crash(slurm, victim)


@pytest.mark.parametrize("is_seen", [False, True], ids=["at once", "once Lanai has seen it go"])
def test_a_victim_whose_requeue_slurm_forgets_is_not_lost(slurm, is_seen):
    slurm.boot(RULE, "KillWait=100", nodes=1)
    victim = slurm.sbatch("-n4", f'trap : TERM; test "$SLURM_RESTART_COUNT" || {{ {until_go(slurm)}; exit 1; }}')
    until("a ready job", (slurm.root / "ready").exists)
    before = saved_jobs(slurm)
    slurm.sbatch("-n4 -Avip", "true")
    until("the requeue", lambda: f"job {victim} is requeued" in slurm.log())
    if is_seen:
        state = slurm.root / "state" / "lanai" / "state.json"
        until("its record", lambda: json.loads(state.read_text())["evictions"])
    slurm.stop_controller(signal.SIGKILL)
    (slurm.root / "state" / "job_state").write_bytes(before)
    (slurm.root / "go").touch()
    slurm.start_controller()
    runs_again_after_a_crash(slurm, victim)
    assert len(slurm.json("checkjob", victim)["evictions"]) == 1


def test_a_suspended_job_is_not_held_or_lost_when_its_node_fails(slurm):
    slurm.boot(SUSPENDING, "KillWait=100")
    victim = slurm.sbatch("-n4 -wn1", f'trap : TERM; test "$SLURM_RESTART_COUNT" || {{ {until_go(slurm)}; exit 1; }}')
    until("a ready job", (slurm.root / "ready").exists)
    slurm.runs(vip := slurm.sbatch("-n4 -wn1 -Avip"))
    before = saved_jobs(slurm)
    block_saving(slurm)
    slurm.run("scontrol", "update", "nodename=n1", "state=down", "reason=repairs")
    slurm.waits(victim, "BeginTime")
    assert slurm.record(victim)["Priority"] != "0"
    until("its record", lambda: len(noted_requeues(slurm)) == 2)
    slurm.stop_controller(signal.SIGKILL)
    (slurm.root / "state" / "job_state").write_bytes(before)
    (slurm.root / "go").touch()
    slurm.start_controller()
    until("Lanai", slurm.answers)
    slurm.cancel(vip)
    slurm.command("scontrol", "update", "nodename=n1", "state=resume", status=None)
    runs_again_after_a_crash(slurm, victim)


def test_only_the_requeues_that_slurm_forgets_are_made_again_and_with_their_holds(slurm):
    sample = DATA / "state" / "requeues-1.json"
    slurm.boot(nodes=1)
    slurm.runs(saved := slurm.sbatch(), forgotten := slurm.sbatch(), other := slurm.sbatch())
    slurm.run("scontrol", "requeue", saved)
    until("its wait", lambda: slurm.state(saved) == "PENDING")
    slurm.run("scontrol", "update", f"jobid={saved}", "starttime=now+1")
    slurm.runs(saved)
    before = saved_jobs(slurm)
    slurm.run("scontrol", "requeuehold", forgotten)
    until("the released format", lambda: noted_requeues(slurm) == json.loads(sample.read_text())["requeues"])
    slurm.stop_controller(signal.SIGKILL)
    (slurm.root / "state" / "job_state").write_bytes(before)
    (slurm.root / "state" / "lanai.requeues").write_bytes(sample.read_bytes())
    slurm.start_controller()
    until("the requeue", lambda: "requeued before the restart" in slurm.log())
    assert re.findall(r"JobId=(\d+) was requeued before", slurm.log()) == [forgotten]
    assert slurm.record(forgotten)["Priority"] == "0" and slurm.state(saved) == slurm.state(other) == "RUNNING"


def test_the_requeues_of_a_newer_lanai_are_left_alone(slurm):
    path, newer = slurm.root / "state" / "lanai.requeues", '{"format": "lanai-requeues", "version": 2}'
    path.parent.mkdir()
    path.write_text(newer)
    slurm.boot(nodes=1)
    slurm.runs(job := slurm.sbatch())
    slurm.run("scontrol", "requeue", job)
    slurm.runs(slurm.sbatch("-n4"))
    assert path.read_text() == newer and re.search(r"lanai.requeues: .*newer", slurm.log())


def test_slurm_keeps_an_ended_job_until_its_charge_is_saved(slurm):
    def known_jobs():
        return slurm.run("squeue", "-h", "-tall", "-o%i").split()

    def pass_a_purge():
        before = slurm.log().count("Performing purge of old job records")
        slurm.step_clock(61)
        until("a purge", lambda: slurm.log().count("Performing purge of old job records") > before)
    slurm.loosen_clock()
    slurm.boot("FSPOLICY DEDICATEDPS", "MinJobAge=20", "MaxJobCount=8", "SlurmctldDebug=debug2", nodes=1)
    slurm.run("schedctl", "-r")
    obstacle = block_saving(slurm)
    slurm.completes(job := slurm.sbatch("-n2 -Alab", "sleep 2"))
    until("the word", lambda: "Slurm keeps ended jobs" in slurm.log())
    pass_a_purge()
    slurm.reconfigure()
    pass_a_purge()
    slurm.restart()
    assert known_jobs() == [job] and usage(slurm, "lab") >= 4
    obstacle.rmdir()
    until("Slurm's own age", lambda: re.search(r"MinJobAge += 20 ", slurm.run("scontrol", "show", "config")))
    pass_a_purge()
    slurm.restart()
    assert known_jobs() == [] and usage(slurm, "lab") >= 4
    # No job is refused for it.
    block_saving(slurm)
    for _ in range(4):
        slurm.completes(slurm.sbatch(script="true"))
    until("the word", lambda: "half of MaxJobCount" in slurm.log())
    pass_a_purge()
    until("room", lambda: known_jobs() == [])


def test_no_job_is_warned_or_requeued_while_that_cannot_be_saved(slurm):
    slurm.boot(f"{RULE} GRACETIME=3\nPREEMPTSIGNAL USR1", nodes=1)
    victim = slurm.sbatch("-n4", f"trap 'touch {slurm.root}/warned' USR1; {until_go(slurm)}")
    until("a ready job", (slurm.root / "ready").exists)
    state = spoil_state(slurm)
    vip = slurm.sbatch("-n4 -Avip")
    until("the warning", lambda: "is warned" in slurm.log())
    time.sleep(4)
    assert slurm.state(victim) == "RUNNING"
    state.unlink()
    slurm.runs(vip)
    assert f"job {victim} is requeued" in slurm.log() and not (slurm.root / "warned").exists()


def test_fairshare_and_standing_reservations_follow_the_clock_back(slurm):
    slurm.loosen_clock()
    slurm.step_clock(30 * 86400)
    slurm.boot("FSPOLICY DEDICATEDPS\nSRCFG[daily] HOSTLIST=n2 USERLIST=nobody")
    slurm.step_clock(-30 * 86400)
    until("today's reservation", lambda: (report := slurm.json("showres"))["reservations"][0]["start"] <= report["now"]
          < slurm.root.stat().st_mtime + 86400)
    slurm.completes(slurm.sbatch("-n2 -Alab", "sleep 2"))
    until("the charge", lambda: any(each["name"] == "lab" and each["windows"][0] >= 4
                                    for each in slurm.json("diagnose", "-f")["fairshare"]["credentials"]))


def test_a_victim_is_not_lost_to_a_step_back_while_it_leaves(slurm):
    epilog = slurm.script("epilog", until_go(slurm))
    slurm.loosen_clock()
    slurm.boot(RULE, f"Epilog={epilog}", nodes=1)
    victim = slurm.sbatch("-n4", 'test "$SLURM_RESTART_COUNT" || sleep 600')
    slurm.runs(victim)
    vip = slurm.sbatch("-n4 -Avip")
    until("the epilog", (slurm.root / "ready").exists)
    slurm.cancel(vip)
    slurm.step_clock(-6)
    (slurm.root / "go").touch()
    slurm.completes(victim)


def test_a_victim_is_not_lost_to_a_step_back_between_two_requeues(slurm):
    slurm.loosen_clock()
    slurm.boot(f"{RULE} GRACETIME=300")
    victim = slurm.sbatch("-n4 -N1", f"case $SLURM_RESTART_COUNT in 1) trap : TERM; {until_go(slurm)}; exit 1;; "
                                     "2) ;; *) sleep 600;; esac")
    slurm.runs(victim)
    first = slurm.field(victim, "N")
    slurm.runs(vip := slurm.sbatch(f"-n4 -w{first} -Avip"))
    until("a second run", (slurm.root / "ready").exists)
    slurm.cancel(vip)
    slurm.sbatch(f"-n4 -x{first} -Avip")
    until("a second warning", lambda: slurm.log().count("is warned") == 2)
    slurm.run("scontrol", "update", f"nodename={slurm.field(victim, 'N')}", "state=drain", "reason=repairs")
    slurm.step_clock(-8)
    (slurm.root / "go").touch()
    until("its third run", lambda: slurm.log().count(f"JobId={victim} in all on {first}") == 2)
    until("its end", lambda: slurm.state(victim) in ("COMPLETED", "FAILED"))
    assert slurm.state(victim) == "COMPLETED"


def test_a_victim_is_not_ended_by_a_late_report_of_its_last_run(slurm):
    """Slurm looks for a script's processes after 1, 3 and 7 s, and reports once there is none. This leaves a zombie."""
    slurm.boot(RULE, f"AuthInfo=socket={slurm.root}/munge,cred_expire=9", nodes=1)
    (slurm.root / "keeper.py").write_text(textwrap.dedent("""
        import os, time
        group = os.getpgrp()
        os.setpgid(0, 0)
        if not (child := os.fork()):
            os._exit(0)
        os.setpgid(child, group)
        open("ready", "w")
        time.sleep(3.5)
        os.wait()
        open("gone", "w")"""))
    victim = slurm.sbatch("-n4", 'test "$SLURM_RESTART_COUNT" && exec sleep 4; /usr/bin/python3 keeper.py & '
                                 "until [ -e ready ]; do sleep 0.05; done; exit 1")
    until("the zombie's end", (slurm.root / "gone").exists)
    slurm.sbatch("-n4 -Avip", "true")
    until("its end", lambda: slurm.state(victim) in ("COMPLETED", "FAILED") or "held" in slurm.field(victim, "r"))
    if not slurm.evictions():
        pytest.skip("Slurm had the report before the eviction")
    assert slurm.state(victim) == "COMPLETED"
