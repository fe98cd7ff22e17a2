"""The example policies for quotas and eviction, on live daemons."""

import re
import signal
import time

import pytest
from accounting import start_accounting
from harness import me, until
from support import ROOT

RULE = "JOBSET[vip] ACCOUNT=vip\nPREEMPTCFG[it] PREEMPTOR=vip PREEMPTEE=!vip"


def example(name):
    return (ROOT / "examples" / name).read_text()


def settles_at(slurm, expected):
    until(f"running jobs {expected}", lambda: slurm.counts() == expected)


def test_thirteen_licences(slurm):
    slurm.boot(example("licences.cfg"), "Licenses=matlab:13", nodes=6, cpus=16)
    script = f"until [ -e {slurm.root}/go ]; do sleep 1; done"
    jobs = [slurm.sbatch("-AX.A -Lmatlab", script) for _ in range(20)]
    settles_at(slurm, {"x.a": 13})
    for expected in ({"x.a": 10, "x.b": 3}, {"x.a": 7, "x.b": 6}, {"x.a": 7, "x.b": 6}):
        jobs += [slurm.sbatch("-AX.B -Lmatlab", script) for _ in range(3)]
        settles_at(slurm, expected)
    slurm.waits(jobs[-1], "quota group X takes no surplus")
    assert re.search(r"X.A +7 +7 +7 +7 +0 .*\n +X.B +6 +6 +6 +6 +0 +3 ", slurm.run("diagnose", "--quotas"))
    victim, _, cause = slurm.evictions()[0]
    slurm.restart()
    assert f"for job {cause}, under QUOTACFG[X.B] ({slurm.policy_file}:8)" in slurm.run("checkjob", victim)
    # In the second for which Slurm keeps a requeued job back, the other group could rightly borrow from it.
    for requeued, _, _ in slurm.evictions():
        slurm.waits(requeued, "quota group")
    (slurm.root / "go").touch()
    slurm.completes(*jobs)
    assert len(slurm.evictions()) == 6


def test_without_reclaim_each_freed_licence_goes_to_the_group_under_its_guarantee(slurm):
    slurm.boot(example("licences.cfg").replace("RECLAIM=TRUE", ""), "Licenses=matlab:13", cpus=16)
    borrowers = [slurm.sbatch("-AX.A -Lmatlab") for _ in range(16)]
    settles_at(slurm, {"x.a": 13})
    owed = [slurm.sbatch("-AX.B -Lmatlab") for _ in range(3)]
    slurm.waits(owed[-1], "quota group X takes no surplus")
    for freed in range(1, 4):
        slurm.cancel(borrowers[freed])
        settles_at(slurm, {"x.a": 13 - freed, "x.b": freed})
    assert not slurm.evictions()


def test_a_category_evicts_just_one_holder_of_a_licence(slurm):
    slurm.boot(example("licences.cfg"), "Licenses=matlab:13", cpus=16,
               partitions=["all Nodes=ALL Default=YES", "urgent Nodes=ALL"])
    slurm.runs(slurm.sbatch("-AX.A -Lmatlab:7"))
    holders = [slurm.sbatch("-AX.B -Lmatlab") for _ in range(6)]
    slurm.runs(*holders, slurm.sbatch())
    third, urgent = slurm.sbatch("-AX.B -Lmatlab"), slurm.sbatch("-AX.B -Lmatlab -purgent")
    slurm.runs(urgent)
    [(victim, _, cause)] = slurm.evictions()
    assert victim in holders and cause == urgent and slurm.state(third) == "PENDING"


def test_neither_rank_nor_priority_evicts_until_a_line_says_so(slurm):
    policy = example("rank.cfg").replace("gpu*", "n*").replace("RANKPREEMPT=TRUE RETIREMENTTIME=1:00:00", "")
    policy += "ACCOUNTWEIGHT 1\nACCOUNTCFG[owners] PRIORITY=99999\n"
    slurm.boot(policy, nodes=1)
    running = slurm.sbatch("-n4 -Apartners")
    slurm.runs(running)
    higher = slurm.sbatch("-n4 -Aowners")
    slurm.waits(higher, "Resources")
    assert slurm.start_of(higher) == int(slurm.field(running, "e")) and not slurm.evictions()
    slurm.set_policy(f"{policy}ACCOUNTCFG[owners] JOBFLAGS=PREEMPTOR\nACCOUNTCFG[partners] JOBFLAGS=PREEMPTEE")
    slurm.runs(higher)
    assert slurm.evictions() == [(running, "requeued", higher)]


def test_no_requeue_is_no_way_round_a_quota(slurm):
    slurm.boot("QUOTACFG[a] QUOTA=2 SURPLUS=TRUE\nQUOTACFG[b] QUOTA=2 RECLAIM=TRUE", nodes=1)
    slurm.runs(slurm.sbatch("-Aa -n2 --no-requeue"))
    slurm.waits(slurm.sbatch("-Aa -n2 --no-requeue"), "may not borrow")
    borrower = slurm.sbatch("-Aa -n2")
    slurm.runs(borrower)
    slurm.run("scontrol", "update", f"jobid={borrower}", "requeue=0")
    slurm.runs(slurm.sbatch("-Ab -n2"))
    assert slurm.state(borrower) == "PENDING"


def second_submit_host(slurm):
    """Slurm takes a job's submit host from the munged that vouches for it."""
    root = slurm.root
    slurm.spawn("munged2.log", "munged", "--foreground", "--force", f"--socket={root}/munge2", "--origin=0.0.0.0",
                f"--key-file={root}/key", f"--pid-file={root}/munged2.pid", f"--seed-file={root}/seed2")
    until("the second munged", (root / "munge2").exists)
    (root / "guest.conf").write_text((root / "slurm.conf").read_text().replace("/munge", "/munge2"))
    return "env", f"SLURM_CONF={root}/guest.conf"


def test_owners_and_guests_by_submit_host(slurm):
    policy = example("submit-hosts.cfg").replace("2:00:00", "8")
    slurm.boot(policy.replace("10.1.2.0/24", "127.0.0.0/8"), nodes=1)
    elsewhere, script = second_submit_host(slurm), f"until [ -e {slurm.root}/go ]; do sleep 0.2; done"
    guest = slurm.sbatch("-n4", script, through=elsewhere)
    slurm.runs(guest)
    other = slurm.sbatch("-n4", script, through=elsewhere)
    slurm.waits(other, "Resources")
    owner = slurm.sbatch("-n4", script)
    expected = [(guest, "requeued", owner), (owner, "requeued", guest)]
    until("two evictions", lambda: slurm.evictions() == expected)
    slurm.runs(guest)
    slurm.restart()
    until("a spent owner", lambda: "once already" in slurm.run("checkjob", owner))
    slurm.set_policy(policy.replace("subt[1-3]", "localhost"))
    late = slurm.sbatch("-n4", script)
    started = int(slurm.field(guest, "S"))
    slurm.runs(late)
    assert int(slurm.field(late, "S")) >= started + 8
    (slurm.root / "go").touch()
    slurm.completes(guest, other, owner, late)


def test_rank(slurm):
    policy = example("rank.cfg").replace("gpu*", "n*").replace("1:00:00", "6")
    slurm.boot(f"{policy}JOBSET[low] ACCOUNT=friends,students\nPREEMPTCFG[low] PREEMPTOR=low PREEMPTEE=!low", nodes=1)
    running = slurm.sbatch("-n4 -Apartners")
    slurm.runs(running)
    started = int(slurm.field(running, "S"))
    for account in ("friends", "students"):
        lower = slurm.sbatch(f"-n4 -A{account}")
        until("the veto", lambda: "a node prefers the job that it runs" in slurm.run("checkjob", lower))
    higher = slurm.sbatch("-n4 -Aowners")
    slurm.runs(higher)
    assert slurm.evictions() == [(running, "requeued", higher)] and int(slurm.field(higher, "S")) >= started + 6


def test_sub_groups_follow_capacity_and_slurmdbds_parents(slurm):
    lines = start_accounting(slurm, "add account a.sys,a.net,b.sys,b.net", "add account lab parent=a.sys",
                             f"add user {me()} account=lab,a.net,b.sys,b.net")
    slurm.boot(example("sub-groups.cfg"), *lines, cpus=8)
    slurm.waits(slurm.sbatch("-AB.net --exclusive"), "it has 4, of which 0 are in use, and the job needs 8")
    slurm.run("scontrol", "update", "nodename=n2", "state=drain", "reason=test")
    for account in ("lab", "a.net", "b.sys", "b.net"):
        slurm.sbatch(f"-A{account} --array=1-6")
    settles_at(slurm, dict.fromkeys(("lab", "a.net", "b.sys", "b.net"), 2))
    slurm.run("scontrol", "update", "nodename=n2", "state=resume")
    settles_at(slurm, dict.fromkeys(("lab", "a.net", "b.sys", "b.net"), 4))


def test_suspension_outlasts_a_restart_and_an_operators_is_left_alone(slurm):
    slurm.boot(f"{RULE}\nPREEMPTPOLICY SUSPEND\nMINADMINSTIME 1", nodes=1)
    paused = slurm.sbatch("-n4")
    slurm.runs(paused)
    slurm.run("scontrol", "suspend", paused)
    victim = slurm.sbatch("-n4 --no-requeue")
    slurm.runs(victim)
    vip = slurm.sbatch("-n4 -Avip")
    slurm.runs(vip)
    later = slurm.sbatch("-n4")
    slurm.restart()
    assert slurm.state(victim) == "SUSPENDED"
    slurm.cancel(vip)
    slurm.runs(victim)
    assert (slurm.state(paused), slurm.state(later)) == ("SUSPENDED", "PENDING")


def test_a_job_that_takes_no_mode_runs_on_and_log_evicts_nothing(slurm):
    slurm.boot(RULE, nodes=1)
    victim = slurm.sbatch("-n4 --no-requeue")
    slurm.runs(victim)
    vip = slurm.sbatch("-n4 -Avip")
    until("the reason", lambda: "can take no mode" in slurm.run("checkjob", vip))
    slurm.set_policy(f"{RULE} MODE=REQUEUE,CANCEL\nPREEMPTION LOG")
    until("the log", lambda: f"job {victim} would, with PREEMPTION ON, be cancelled for job {vip}" in slurm.log())
    assert slurm.state(victim) == "RUNNING"
    slurm.set_policy(f"{RULE} MODE=REQUEUE,CANCEL")
    slurm.runs(vip)
    assert slurm.state(victim) == "PREEMPTED" and f"job {victim} was cancelled" in slurm.run("checkjob", victim)


def test_a_slow_exit_costs_one_victim_and_its_node_is_held(slurm):
    epilog = slurm.script("epilog", f"until [ -e {slurm.root}/go ]; do sleep 0.1; done")
    slurm.boot(f"{RULE} GRACETIME=3\nPREEMPTSIGNAL USR1", f"Epilog={epilog}")
    warned = slurm.root / "warned"
    script = f"trap 'date +%s >{warned}' USR1; touch {slurm.root}/ready.$SLURM_JOB_ID; while :; do sleep 0.1; done"
    for _ in range(2):
        until("a ready job", (slurm.root / f"ready.{slurm.sbatch('-n4', script)}").exists)
    ahead, vip = slurm.sbatch("-n4"), slurm.sbatch("-n4 -Avip")
    until("an eviction", slurm.evictions)
    assert time.time() >= int(warned.read_text()) + 2
    slurm.waits(vip, "held for it until 1 evicted job has left")
    slurm.command("lanai", "reload")
    (slurm.root / "go").touch()
    slurm.runs(vip)
    assert slurm.evictions() == [("2", "requeued", vip)] and slurm.state(ahead) == "PENDING"


@pytest.mark.parametrize("mode, state", [("REQUEUE", "PENDING"), ("SUSPEND", "SUSPENDED")])
def test_a_job_that_does_not_catch_its_warning_is_not_lost(slurm, mode, state):
    slurm.boot(f"{RULE} MODE={mode} GRACETIME={300 if mode == 'REQUEUE' else 2}", nodes=1)
    victim = slurm.sbatch("-n4", f"touch {slurm.root}/ready; sleep 600")
    follower = slurm.sbatch(f"-dafterany:{victim}")
    until("a ready job", (slurm.root / "ready").exists)
    vip = slurm.sbatch("-n4 -Avip")
    slurm.runs(vip)
    assert slurm.state(victim) == state and f"job {victim} was " in slurm.run("checkjob", victim)
    slurm.cancel(vip)
    slurm.runs(victim)
    slurm.waits(follower, "Dependency")


def test_a_job_whose_node_is_still_starting_is_not_immune(slurm):
    prolog = slurm.script("prolog", f"[ $SLURM_JOB_ID != 1 ] || until [ -e {slurm.root}/go ]; do sleep 0.1; done")
    slurm.boot(f"{RULE} GRACETIME=4\nDEFERSTARTCOUNT 1", f"PrologSlurmctld={prolog}", nodes=1)
    victim = slurm.sbatch("-n4")
    until("a start", lambda: slurm.state(victim) == "CONFIGURING")
    vip = slurm.sbatch("-n4 -Avip")
    until("the warning", lambda: "is warned" in slurm.log())
    (slurm.root / "go").touch()
    slurm.runs(vip)
    # Otherwise the kill could undo the eviction.
    started = time.time()
    slurm.run("scontrol", "update", f"jobid={vip}", "comment=saved")
    until("Slurm to save its jobs", lambda: (slurm.root / "state" / "job_state").stat().st_mtime > started)
    slurm.restart(signal.SIGKILL)
    until("the victim to wait its turn", lambda: slurm.entry(victim)["state"] == "Idle")


@pytest.mark.parametrize("how", ["reconfigure", "restart"])
def test_an_eviction_that_is_under_way_is_not_forgotten(slurm, how):
    slurm.boot(f"{RULE} GRACETIME=8")
    script = f"trap 'echo $SLURM_JOB_ID >>{slurm.root}/warned' TERM; while :; do sleep 1; done"
    jobs = [slurm.sbatch("-n4", script) for _ in range(2)]
    slurm.runs(*jobs)
    time.sleep(1)
    vip = slurm.sbatch("-n4 -Avip")
    until("a warning", (slurm.root / "warned").exists)
    warned_at = time.time()
    time.sleep(4)
    slurm.restart() if how == "restart" else slurm.reconfigure()
    slurm.runs(vip)
    [victim] = set((slurm.root / "warned").read_text().split())
    assert slurm.evictions() == [(victim, "requeued", vip)] and slurm.log().count("is warned") == 1
    assert int(slurm.field(vip, "S")) > warned_at + 6
