"""The policies of examples/, as they are for Slurm."""

import re

import pytest
from support import ROOT
from torque_site import until


def example(name):
    return (ROOT / "examples" / name).read_text()


def test_a_backlog_in_one_pool_leaves_the_other_alone(torque):
    torque.boot(example("two-partitions.cfg"), queues=[*"abcxyz", "both"],
                nodes=dict.fromkeys(["node001", "node002", "node401", "node402"], "np=2"))
    high = [torque.qsub(f"-q {queue} -l nodes=2:ppn=2") for queue in "abc" * 4]
    low = [torque.qsub(f"-q {queue}", user="bob") for queue in "xyz"]
    either = torque.qsub("-q both", user="carol")
    torque.runs(high[0], *low, either)
    assert set(torque.slots(high[0])) == {"node001", "node002"}
    assert {node for job in [*low, either] for node in torque.slots(job)} == {"node401", "node402"}
    blocked = torque.qsub("-q x -l nodes=2:ppn=2", user="bob")
    until("a reservation in each pool", lambda: {job["id"] for job in torque.json("showq")["jobs"]
                                                 if job.get("reserved")} == {high[1], blocked})
    assert torque.running() == {high[0], *low, either}


def test_backfill_does_not_delay_the_reserved_job(torque):
    torque.boot()
    first = torque.qsub("-l nodes=1:ppn=4,walltime=1:00:00")
    torque.runs(first)
    wide = torque.qsub("-l nodes=2:ppn=4", user="bob")
    long, short = [torque.qsub(f"-l nodes=1:ppn=2,walltime={hours}:30:00", user="carol") for hours in (1, 0)]
    torque.runs(short)
    torque.waits(long, "kept for jobs of higher priority")
    assert f"backfilled job {short} " in torque.log()
    torque.cancel(short)
    torque.cancel(first)
    torque.runs(wide)
    assert torque.state(long) == "Q"


def test_a_standing_reservation(torque):
    torque.boot("SRCFG[course] PERIOD=INFINITY HOSTLIST=n2 GROUPLIST=bio")
    first, second = [torque.qsub("-l nodes=1:ppn=4") for _ in range(2)]
    torque.waits(second, "0 are free on the nodes that it can use")
    named = torque.qsub("-l advres=course", user="carol")
    torque.runs(first, named)
    assert (torque.slots(first), torque.slots(named)) == ({"n1": 4}, {"n2": 1})
    assert "course" in torque.run("showres")


def test_licences_are_lent_and_reclaimed(torque):
    torque.boot(example("licences.cfg"), nodes=["np=10", "np=10"], queues=["batch", "urgent"])
    borrowers = [torque.qsub("-A X.A -l software=matlab") for _ in range(13)]
    torque.runs(*borrowers)
    owners = [torque.qsub(f"-A X.B -l {request}", user="bob") for request in ["software=matlab+2", "gres=matlab:4"]]
    torque.runs(*owners)
    assert len(torque.running() & set(borrowers)) == 7 and len(torque.evictions()) == 6
    for job, _, _ in torque.evictions():
        torque.waits(job, "quota group X takes no surplus")


def test_a_licence_script_says_what_there_is(torque):
    (torque.root / "count").write_text("#!/bin/sh\necho GLOBAL CRES=solver:6 ARES=solver:$(cat /mnt/free)\n")
    (torque.root / "count").chmod(0o755)
    (torque.root / "free").write_text("1")
    torque.boot("RMCFG[flex] TYPE=NATIVE RESOURCETYPE=LICENSE CLUSTERQUERYURL=exec:///mnt/count\nLICENSEPOLLINTERVAL 1")
    job, unknown = torque.qsub("-l software=solver+2"), torque.qsub("-l software=other")
    torque.waits(job, "it needs 2 of licence solver")
    (torque.root / "free").write_text("2")
    torque.runs(job)
    torque.waits(unknown, "licence other is not known to be free")


@pytest.mark.parametrize("host", ["subt1", "desk"])
def test_the_owners_submit_hosts_evict_guests(torque, host):
    torque.boot(example("submit-hosts.cfg"))
    guest = torque.qsub("-l nodes=2:ppn=4", host="guest")
    torque.runs(guest)
    pretender = torque.qsub("-W submit_host=subt1", user="carol", host="guest")
    torque.waits(pretender, "0 are free")
    owner = torque.qsub("-l nodes=2:ppn=4", user="bob", host=host)
    torque.runs(owner)
    assert torque.evictions() == [(guest, "requeued", owner)] and torque.state(guest) == "Q"
    assert "cannot start" not in torque.log()


RULE = "JOBSET[bob] USER=bob\nPREEMPTCFG[a] PREEMPTOR=bob PREEMPTEE=!bob "


def test_a_preemptor_starts_once_its_victim_has_gone(torque):
    torque.boot(RULE + "MODE=REQUEUE,CANCEL", "set queue batch kill_delay=4", nodes=["np=4"])
    victim = torque.qsub("-r n -l nodes=1:ppn=4", "trap '' TERM; exec 9</tmp; flock 9; touch lock; exec sleep 600")
    until("the victim's lock", lambda: (torque.root / "tmp" / "lock").exists())
    preemptor = torque.qsub("", "flock -n /tmp true", user="bob")
    torque.reaches(preemptor, "C")
    assert torque.evictions() == [(victim, "cancelled", preemptor)] and torque.field(preemptor, "exit_status") == "0"
    assert "cannot start" not in torque.log()


def test_a_suspended_job_resumes_when_its_processors_are_free(torque):
    torque.boot(RULE + "MODE=SUSPEND\nMINADMINSTIME 1", nodes=["np=4"])
    victim = torque.qsub("-l nodes=1:ppn=4")
    torque.runs(victim)
    preemptor = torque.qsub("-l nodes=1:ppn=4", user="bob")
    torque.runs(preemptor)
    torque.waits(torque.qsub(user="carol"), "0 are free")
    assert torque.state(victim) == "S"
    torque.cancel(preemptor)
    torque.runs(victim)
    assert torque.running() == {victim} and torque.starts() == [victim, preemptor]


def test_a_suspended_job_resumes_on_a_node_that_is_offline(torque):
    torque.boot(RULE + "MODE=SUSPEND\nMINADMINSTIME 1", nodes=["np=4"])
    torque.runs(victim := torque.qsub("-l nodes=1:ppn=4"))
    torque.runs(preemptor := torque.qsub("-l nodes=1:ppn=4", user="bob"))
    torque.run("pbsnodes", "-o", "n1")
    torque.cancel(preemptor)
    torque.runs(victim)


def test_a_job_that_dies_of_its_warning_is_requeued(torque):
    torque.boot(RULE + "GRACETIME=00:05:00", nodes=["np=1"])
    victim = torque.qsub()
    torque.runs(victim)
    preemptor = torque.qsub(user="bob")
    torque.runs(preemptor)
    assert torque.state(victim) == "Q" and re.search(f"job {victim} ended at its warning, and is req", torque.log())
    torque.cancel(preemptor)
    torque.runs(victim)


def test_a_warned_job_that_its_owner_deletes_stays_deleted(torque):
    torque.boot(RULE + "GRACETIME=00:05:00\nPREEMPTSIGNAL USR1", nodes=["np=1"])
    victim = torque.qsub("", "trap 'sleep 7; touch saved' USR1; touch ready; while :; do sleep 1; done")
    until("the victim's trap", (torque.root / "tmp" / "ready").exists)
    preemptor = torque.qsub(user="bob")
    until("its answer to the warning", (torque.root / "tmp" / "saved").exists)
    torque.run("qdel", victim, user="alice")
    torque.runs(preemptor)
    assert torque.state(victim) == "C"


def test_a_job_predicted_to_be_short_goes_first(torque):
    torque.boot("BACKFILLPOLICY PREDICTIVE")
    whole = "-l nodes=2:ppn=4,walltime=10:00:00"
    for _ in range(4):
        torque.runs(brief := torque.qsub(whole, user="carol"))
        torque.cancel(brief)
    torque.runs(blocker := torque.qsub(whole))
    unknown, short = (torque.qsub(whole, user=user) for user in ("bob", "carol"))
    for job in (unknown, short):
        torque.waits(job, "it needs 8 processors")
    torque.cancel(blocker)
    torque.runs(short)
    assert torque.state(unknown) == "Q"
