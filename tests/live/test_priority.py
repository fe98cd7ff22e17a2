"""squeue, sprio and diagnose -p agree, whoever's formula it is."""

import math
import re

import pytest
from accounting import start_accounting
from harness import until

MULTIFACTOR = ["PriorityType=priority/multifactor", "PriorityWeightAge=100000", "PriorityMaxAge=10",
               "PriorityWeightJobSize=5000", "PriorityWeightPartition=1000", "PriorityCalcPeriod=1",
               "DebugFlags=Priority"]
FIXED = "QUEUETIMEWEIGHT 0\nPROCWEIGHT -100\nCLASSWEIGHT 1\nCLASSCFG[all] PRIORITY=5000"


def views(slurm):
    def table(*command):
        return {job: int(value) for job, value in map(str.split, slurm.run(*command).splitlines())}

    return (table("squeue", "-h", "-tPD", "-o%i %Q"), table("sprio", "-h", "-o%i %Y"),
            {job["id"]: math.floor(job["priority"]) for job in slurm.json("diagnose", "-p")["jobs"]})


def agreed(slurm, count):
    found = []

    def agree():
        found[:] = views(slurm)
        return found[0] == found[1] == found[2] and len(found[0]) == count

    until("three views that agree", agree)
    return found[0]


def fill_and_queue(slurm):
    slurm.runs(slurm.sbatch("-N2 --exclusive"))
    return slurm.sbatch("-n8"), slurm.sbatch("-n1"), slurm.sbatch("-n1 --nice=50")


def recalculations(slurm, job):
    return slurm.log().count(f"Job {job} priority:")


def test_lanais_formula_stays_through_multifactors_timer(slurm):
    """multifactor has a timer, and counts age, only with slurmdbd."""
    slurm.boot(FIXED, *MULTIFACTOR, *start_accounting(slurm))
    wide, small, nice = fill_and_queue(slurm)
    expected = {wide: 4200, small: 4900, nice: 4850}
    assert agreed(slurm, 3) == expected
    before = recalculations(slurm, wide)

    def recalculated():
        done = recalculations(slurm, wide) > before
        assert views(slurm) == (expected,) * 3
        return done

    until("multifactor's timer", recalculated)
    slurm.reconfigure()
    slurm.run("scontrol", "hold", small)
    slurm.run("scontrol", "release", small)
    assert agreed(slurm, 3) == expected
    slurm.run("scontrol", "update", f"jobid={wide}", "priority=7777")
    until("the fixed priority", lambda: agreed(slurm, 3) == expected | {wide: 7777})
    assert re.search(rf"^{wide} +7777\*", slurm.run("diagnose", "-p"), re.MULTILINE)
    slurm.cancel("1")
    slurm.runs(wide)


@pytest.mark.parametrize("policy", [None, f"{FIXED}\nPRIORITYSOURCE HOST"])
def test_the_hosts_formula_is_kept(slurm, policy):
    slurm.boot(policy, *MULTIFACTOR, *(start_accounting(slurm) if policy is None else []))
    wide, small, nice = fill_and_queue(slurm)
    first = agreed(slurm, 3)
    assert first[wide] > first[small] > first[nice] > 1000
    report = slurm.json("diagnose", "-p")
    assert report["priority_source"] == "HOST" and report["jobs"][0]["components"]["Host"]["factors"]["Part"] == 1000
    if policy is None:
        until("age to count", lambda: agreed(slurm, 3)[wide] > first[wide])


def test_the_source_can_be_switched_both_ways(slurm):
    slurm.boot("", *MULTIFACTOR)
    wide, small, _ = fill_and_queue(slurm)
    slurm.set_policy(FIXED)
    until("Lanai's priorities", lambda: agreed(slurm, 3)[small] == 4900)
    slurm.set_policy("")
    until("Slurm's priorities", lambda: agreed(slurm, 3)[wide] > agreed(slurm, 3)[small])
    assert re.search(r"PriorityWeightAge += 100000", slurm.run("scontrol", "show", "config"))
    assert set(slurm.run("sprio", "-h", "-o%S").split()) == {"0"}


def test_priority_decides_who_starts_under_priority_basic(slurm):
    slurm.boot(FIXED, nodes=1)
    blocker = slurm.sbatch("-n4")
    slurm.runs(blocker)
    wide, small = slurm.sbatch("-n4"), slurm.sbatch("-n1")
    until("Lanai's priority", lambda: slurm.field(small, "Q") == "4900")
    slurm.cancel(blocker)
    slurm.runs(small)
    slurm.waits(wide, "Resources")
