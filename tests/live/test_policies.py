"""Each family of policy, once, on live daemons."""

import signal
import time

from harness import ALICE, BOB, needs_root, until

FAIRSHARE = "FSPOLICY DEDICATEDPS\nFSINTERVAL 24:00:00\nFSUSERWEIGHT 100\nUSERCFG[DEFAULT] FSTARGET=50"


def usage(slurm, user):
    return sum(sum(entry["windows"]) for entry in slurm.json("diagnose", "-f")["fairshare"]["credentials"]
               if (entry["type"], entry["name"]) == ("user", user))


def run_time(slurm, job):
    return int(slurm.field(job, "e")) - int(slurm.field(job, "S"))


@needs_root
def test_fairshare_counts_every_second_once_across_restarts(slurm):
    slurm.boot(FAIRSHARE, nodes=1)
    first = slurm.sbatch("-n4", "sleep 2", user=ALICE)
    slurm.completes(first)
    until("the first job's usage", lambda: usage(slurm, ALICE) == 4 * run_time(slurm, first) > 0)
    flag = slurm.root / "go"
    second = slurm.sbatch("-n2", f"until [ -e {flag} ]; do sleep 0.1; done; sleep 1", user=ALICE)
    slurm.runs(second)
    slurm.stop_controller()
    flag.touch()
    slurm.start_controller()
    slurm.completes(second)
    expected = 4 * run_time(slurm, first) + 2 * run_time(slurm, second)
    until("both jobs' usage", lambda: slurm.answers() and usage(slurm, ALICE) == expected)
    slurm.restart()
    slurm.restart(signal.SIGKILL)
    assert usage(slurm, ALICE) == expected

    blocker = slurm.sbatch("-n4")
    slurm.runs(blocker)
    hers, his = slurm.sbatch("-n4", user=ALICE), slurm.sbatch("-n4", user=BOB)
    slurm.waits(hers, "Priority")
    slurm.cancel(blocker)
    slurm.runs(his)


def test_history_is_imported_from_maui_and_from_sacct(slurm):
    slurm.boot(FAIRSHARE, nodes=1)
    yesterday = int(time.time()) // 86400 * 86400 - 86400
    window = slurm.root / f"FS.{yesterday}"
    window.write_text("# FS Data File (Duration:  86400 seconds)\n\n"
                      "user  ann  300.5\ngroup  lab  300.5\nsched  lab  400\n")
    log = f"JobID|Submit|Start|Elapsed|NCPUS|User\n7|{yesterday - 9000}|{yesterday - 7200}|01:00:00|2|cy\n"
    for _ in range(2):
        slurm.run("lanai", "fairshare", "import", str(window))
        slurm.run("lanai", "fairshare", "import", "-", stdin=log)
    slurm.restart(signal.SIGKILL)
    assert (usage(slurm, "ann"), usage(slurm, "cy")) == (300.5, 7200)
    assert "ann" in slurm.run("diagnose", "-f")


def test_maxjob_is_exact_at_first_later_and_after_a_restart(slurm):
    slurm.boot("USERCFG[DEFAULT] MAXJOB=6", cpus=5)
    jobs = [slurm.sbatch() for _ in range(8)]
    for _ in range(2):
        slurm.runs(*jobs[:6])
        slurm.waits(jobs[6], "MAXJOB of 6")
        slurm.restart()
    slurm.cancel(jobs[0])
    slurm.runs(jobs[6])
    slurm.waits(jobs[7], "6 in use")


def test_qos_works_without_slurmdbd(slurm):
    slurm.boot("QOSWEIGHT 1\nQOSCFG[high] PRIORITY=1000\nQOSCFG[low] PRIORITY=1\nSYSCFG QLIST=high QDEF=low",
               "JobSubmitPlugins=lanai", nodes=1)
    blocker = slurm.sbatch("-n4")
    slurm.runs(blocker)
    plain, high, denied = slurm.sbatch("-n4"), slurm.sbatch("-n4 --qos=HIGH"), slurm.sbatch("--qos=other")
    slurm.waits(denied, "QOS other")
    assert [slurm.entry(job)["qos"] for job in (plain, high)] == ["low", "high"]
    slurm.cancel(blocker)
    slurm.runs(high)
    slurm.run("scontrol", "update", f"jobid={denied}", "qos=high")
    slurm.waits(denied, "Resources")


def test_node_policies(slurm):
    slurm.boot("NODEALLOCATIONPOLICY LASTAVAILABLE\nNODEACCESSPOLICY SINGLEJOB", nodes=3)
    jobs = [slurm.sbatch() for _ in range(4)]
    slurm.runs(*jobs[:3])
    assert [slurm.field(job, "N") for job in jobs[:3]] == ["n3", "n2", "n1"]
    slurm.waits(jobs[3], "Resources")
    slurm.cancel(*jobs)
    slurm.set_policy("NODECFG[n[1,3]] FEATURES=rack\nNODESETPOLICY ONEOF\nNODESETDELAY 1\nNODEACCESSPOLICY SINGLETASK")
    job = slurm.sbatch("-n2")
    slurm.runs(job)
    assert slurm.field(job, "N") == "n[1,3]"


def test_bestfit_fills_the_gap_with_the_largest_job(slurm):
    slurm.boot("BACKFILLPOLICY BESTFIT\nRESERVATIONDEPTH 1", nodes=1)
    long, gap = slurm.sbatch("-t60"), slurm.sbatch("-n3")
    slurm.runs(long, gap)
    slurm.sbatch("-n4")
    slurm.sbatch("-n4")
    small, large = slurm.sbatch("-n1"), slurm.sbatch("-n3")
    slurm.waits(large, "Priority")
    slurm.cancel(gap)
    slurm.runs(large)
    assert slurm.state(small) == "PENDING"


def test_failed_starts_are_retried_deferred_and_come_back(slurm):
    prolog = slurm.script("prolog", f"sleep 1; [ -e {slurm.root}/mended ]")
    slurm.boot("DEFERSTARTCOUNT 2\nDEFERTIME 1:00:00", f"PrologSlurmctld={prolog}")
    released = slurm.sbatch()
    until("a deferral", lambda: "it is deferred" in slurm.field(released, "r"))
    assert slurm.entry(released)["starts"] == 2
    slurm.set_policy("DEFERSTARTCOUNT 1\nDEFERTIME 15")
    returning = slurm.sbatch()
    submitted = time.time()
    until("a deferral", lambda: "it is deferred" in slurm.field(returning, "r"))
    slurm.restart()
    assert slurm.entry(returning)["queued_since"] <= submitted < int(slurm.field(returning, "V"))
    (slurm.root / "mended").touch()
    slurm.runs(returning)
    assert slurm.entry(released)["state"] == "Deferred"
    slurm.run("releasehold", "ALL")
    slurm.runs(released)


def test_a_hold_survives_a_crash(slurm):
    slurm.boot(nodes=1)
    blocker, job = slurm.sbatch("-n4"), slurm.sbatch()
    slurm.waits(job, "Resources")
    slurm.restart()
    slurm.run("sethold", "-b", job)
    slurm.restart(signal.SIGKILL)
    slurm.cancel(blocker)
    slurm.runs(slurm.sbatch())
    slurm.waits(job, "batch hold")
    slurm.run("releasehold", "-b", job)
    slurm.runs(job)


def test_time_limits_from_the_policy(slurm):
    slurm.boot("JOBMAXOVERRUN 1\nCLASSCFG[all] DEFAULT.WCLIMIT=00:01:00", "OverTimeLimit=UNLIMITED", nodes=1)
    job = slurm.sbatch("-t0")
    slurm.runs(job)
    assert slurm.field(job, "l") == "1:00"
    until("the overrun to be ended", lambda: slurm.state(job) == "CANCELLED")
    assert run_time(slurm, job) > 60
