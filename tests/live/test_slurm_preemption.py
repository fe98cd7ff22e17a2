"""Slurm's own PreemptType keeps working as it is configured."""

import time

import pytest
from accounting import start_accounting
from harness import ALICE, me, needs_root, until

BY_TIER = "PreemptType=preempt/partition_prio"


def tiers(low="", middle=""):
    return [f"low Nodes=ALL Default=YES PriorityTier=1 {low}", f"middle Nodes=ALL PriorityTier=2 {middle}",
            "high Nodes=ALL PriorityTier=3 PreemptMode=OFF"]


def test_the_lowest_tier_goes_first_and_each_in_its_own_mode(slurm):
    slurm.boot("MAXPREEMPTPERMINUTE 1", BY_TIER, "PreemptMode=REQUEUE", nodes=3,
               partitions=tiers(middle="PreemptMode=CANCEL"))
    low, once = slurm.sbatch("-n4"), slurm.sbatch("-n4 --no-requeue")
    slurm.runs(low, once)
    middle = slurm.sbatch("-n4 -pmiddle")
    slurm.runs(middle)
    slurm.runs(slurm.sbatch("-n8 -phigh"))
    assert [slurm.state(job) for job in (low, once, middle)] == ["PENDING", "PREEMPTED", "RUNNING"]
    slurm.runs(slurm.sbatch("-phigh"))
    assert slurm.state(middle) == "PREEMPTED"
    slurm.waits(slurm.sbatch("-n4 -phigh"), "Resources")
    assert "under PreemptType (slurm.conf)" in slurm.run("checkjob", low) and not slurm.refusals()


def test_grace_time_and_exempt_time_outlast_a_reconfigure(slurm):
    slurm.boot(None, BY_TIER, "PreemptMode=REQUEUE", "PreemptExemptTime=0:04", partitions=tiers("GraceTime=5"))
    victims = [slurm.sbatch("-n4", f"trap 'date +%s >>{slurm.root}/warned' TERM; while :; do sleep 1; done")
               for _ in range(2)]
    slurm.runs(*victims)
    began = min(int(slurm.field(job, "S")) for job in victims)
    urgent = slurm.sbatch("-n4 -phigh")
    until("a warning", lambda: "is warned" in slurm.log())
    slurm.reconfigure()
    slurm.runs(urgent)
    assert int(slurm.field(urgent, "S")) >= began + 4 + 5
    assert sorted(slurm.state(job) for job in victims) == ["PENDING", "RUNNING"]


@pytest.mark.parametrize("sharing", ["", "OverSubscribe=FORCE:1"])
def test_suspension_with_gang(slurm, sharing):
    slurm.boot("MINADMINSTIME 0", BY_TIER, "PreemptMode=SUSPEND,GANG", nodes=1, partitions=tiers(sharing))
    low = slurm.sbatch("-n4")
    slurm.runs(low)
    waiting, urgent = slurm.sbatch("-n4"), slurm.sbatch("-n2 -phigh")
    slurm.runs(urgent)
    assert slurm.state(low) == "SUSPENDED"
    slurm.cancel(urgent)
    slurm.runs(low)
    assert slurm.state(waiting) == "PENDING" and not slurm.refusals()


def test_preempting_does_not_delay_a_wide_job_of_the_same_tier(slurm):
    slurm.boot(None, BY_TIER, "PreemptMode=REQUEUE", partitions=tiers())
    peer, low = slurm.sbatch("-n4 -phigh -t30"), slurm.sbatch("-n4 -t30")
    slurm.runs(peer, low)
    wide = slurm.sbatch("-n8 -phigh")
    assert slurm.start_of(wide) > time.time() + 1500
    long = slurm.sbatch("-phigh -t60")
    slurm.waits(long, "Priority")
    slurm.runs(slurm.sbatch("-phigh -t5"))
    assert [slurm.state(job) for job in (low, long)] == ["PENDING"] * 2


def test_a_whole_heterogeneous_job_is_requeued(slurm):
    slurm.boot(None, BY_TIER, "PreemptMode=REQUEUE", partitions=tiers())
    slurm.sbatch("-n4 : -n4")
    until("both components", lambda: slurm.counts("P") == {"low": 2})
    urgent = slurm.sbatch("-phigh")
    slurm.runs(urgent)
    until("both to wait", lambda: slurm.run("squeue", "-hplow", "-o%T").split() == ["PENDING"] * 2)


def test_a_job_that_borrows_a_reservation_gives_way_to_its_owner(slurm):
    slurm.boot(None, BY_TIER, "PreemptMode=CANCEL", nodes=1)
    slurm.run("scontrol", "create", "reservation=lent", "nodes=n1", "starttime=now", "duration=60", f"users={me()}",
              "maxstartdelay=1")
    plain, borrower = slurm.sbatch("-n4"), slurm.sbatch("-n4 --signal=R:TERM@2")
    slurm.runs(borrower)
    slurm.runs(slurm.sbatch("--reservation=lent"))
    assert slurm.state(plain) == "PENDING" and slurm.state(borrower) != "RUNNING"


@needs_root
def test_by_qos(slurm):
    lines = start_accounting(slurm, "add qos scavenger priority=1 preemptmode=requeue", "add qos guest priority=5",
                             "add qos urgent priority=9 preempt=scavenger,guest",
                             "add account lab", f"add user {ALICE} account=lab qos=normal,scavenger,guest,urgent")
    slurm.boot(None, *lines, "AccountingStorageEnforce=qos", "PreemptType=preempt/qos", "PreemptMode=CANCEL", nodes=3)
    jobs = []
    for qos in ("scavenger", "guest", "normal"):
        jobs.append(slurm.sbatch(f"-n4 -q{qos}", user=ALICE))
        slurm.runs(jobs[-1])
    for expected in (["PENDING", "RUNNING", "RUNNING"], ["PENDING", "PREEMPTED", "RUNNING"]):
        slurm.runs(slurm.sbatch("-n4 -qurgent", user=ALICE))
        assert [slurm.state(job) for job in jobs] == expected
    third = slurm.sbatch("-n4 -qurgent", user=ALICE)
    until("a plan", lambda: slurm.start_of(third) > time.time() + 300)
    slurm.run("sacctmgr", "-i", "modify", "qos", "urgent", "set", "preempt+=normal")
    slurm.run("scontrol", "update", f"jobid={third}", "comment=again")
    slurm.runs(third)
    until("sacct", lambda: "PREEMPTED" in slurm.run("sacct", "-anXDj", jobs[0], "-oState"))
