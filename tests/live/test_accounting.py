"""With slurmdbd, its limits and QOS hold beside the policy's."""

import re

from accounting import start_accounting
from cluster import slurm_release
from harness import ALICE, BOB, needs_root, since, until

pytestmark = needs_root


def test_accounting_limits_hold_and_reserve_nothing(slurm):
    lines = start_accounting(slurm, "add qos high", "add account lab",
                             f"add user {ALICE} account=lab qos=normal,high maxjobs=2")
    slurm.boot(f"USERCFG[{ALICE}] QDEF=gold\nUSERCFG[other] QLIST=high,missing", *lines,
               "AccountingStorageEnforce=limits,qos")
    plain, high, over = (slurm.sbatch(options, user=ALICE) for options in ("", "--qos=high", "-N2 --exclusive"))
    slurm.runs(plain, high)
    slurm.waits(over, "AssocMaxJobsLimit")
    assert [slurm.entry(job)["qos"] for job in (plain, high)] == ["gold", "high"]
    assert slurm.entry(plain)["account"] == "lab"
    passer = slurm.sbatch("-n4 -t600")
    slurm.runs(passer)
    slurm.cancel(plain, high, passer)
    slurm.runs(over)
    checked = slurm.command("lanai", "check")
    assert "slurmdbd has no QOS missing" in checked and "no QOS high" not in checked
    until("sacct", lambda: "RUNNING" in slurm.run("sacct", "-anXj", over, "-oState"))


def test_a_limit_on_jobs_costs_its_queue_no_time_and_no_order(slurm):
    lines = start_accounting(slurm, "add account lab", f"add user {ALICE} account=lab maxjobs=1",
                             f"add user {BOB} account=lab maxtres=cpu=3")
    slurm.boot(None, *lines, "AccountingStorageEnforce=limits")
    order = slurm.root / "order"
    order.touch()
    order.chmod(0o666)
    jobs = [slurm.sbatch("--hold", f"echo $SLURM_JOB_ID >>{order}", user=ALICE) for _ in range(8)]
    slurm.run("scontrol", "release", ",".join(jobs))
    slurm.completes(*jobs)
    assert order.read_text().split() == jobs and not slurm.refusals()

    # Together, its components are past the limit; and a whole node is more than the job asked for.
    if slurm_release() < (25, 11):  # later ones turn the job down
        het = slurm.sbatch("-n1 : -n1", user=ALICE)
        until("both limits", lambda: "AssocMaxJobsLimit" in slurm.command("checkjob", het, status=None))
    whole = slurm.sbatch("--exclusive", user=BOB)
    slurm.waits(whole, "AssocMaxCpuPerJobLimit")
    slurm.runs(slurm.sbatch("-N2 --exclusive"))
    assert len(slurm.refusals()) <= 1 and not re.search(r"started JobId=\d+\+", slurm.log())
    if slurm_release() < (25, 11):
        slurm.run("sacctmgr", "-i", "modify", "user", ALICE, "set", "maxjobs=2")
        slurm.cancel(*slurm.run("squeue", "-htR", "-o%i").split())
        until("both components", lambda: slurm.counts("u")[ALICE] == 2)


def test_a_job_that_another_takes_to_its_limit_gives_up_its_reservation(slurm):
    lines = start_accounting(slurm, "add qos small GrpTRES=cpu=8", "add account lab",
                             f"add user {ALICE} account=lab qos=small")
    slurm.boot(None, *lines, "AccountingStorageEnforce=limits,qos", "PriorityType=priority/multifactor",
               "PriorityWeightJobSize=1000", "PriorityWeightFairshare=1000", "PriorityCalcPeriod=1")
    slurm.runs(slurm.sbatch("--exclusive -t30"))
    wide = slurm.sbatch("-n8", user=ALICE)
    slurm.start_of(wide)
    short = slurm.sbatch("-t20", user=ALICE)
    slurm.runs(short)
    slurm.waits(wide, "QOSGrpCpuLimit")
    slurm.runs(slurm.sbatch("-t600"))
    assert slurm.run("sprio", "-hj", wide, "-o%Y").split() == [slurm.field(wide, "Q")]
    assert re.search(r"cpu=(19|20),", slurm.run("sshare", "-hnu", ALICE, "-UP", "-oTRESRunMins"))
    slurm.cancel(short)
    until("sacct",
          lambda: re.match(r"CANCELLED.*\|SchedBackfill", slurm.run("sacct", "-anXPj", short, "-oState,Flags")))


@since(24, 11)
def test_a_job_takes_the_first_of_its_qos_that_has_room(slurm):
    lines = start_accounting(slurm, "add qos first priority=9 MaxJobsPerUser=1", "add qos second MaxJobsPerUser=1",
                             "add account lab", f"add user {ALICE} account=lab qos=first,second")
    slurm.boot(None, *lines, "AccountingStorageEnforce=limits,qos")
    jobs = [slurm.sbatch("-qfirst,second", user=ALICE) for _ in range(3)]
    slurm.runs(*jobs[:2])
    slurm.waits(jobs[2], "QOSMaxJobsPerUserLimit")
    assert [slurm.entry(job)["qos"] for job in jobs[:2]] == ["first", "second"]


def test_a_federation_is_found_before_the_switch_and_named_in_the_log(slurm):
    lines = start_accounting(slurm)
    slurm.boot(None, *lines, nodes=1)
    slurm.run("sacctmgr", "-i", "add", "federation", "both", "clusters=bench")
    assert "in a federation" in slurm.command("lanai", "check", "--strict", status=1)
    slurm.restart()
    until("the log to say so", lambda: "in a federation" in slurm.log())
    slurm.completes(slurm.sbatch("", "true"))
