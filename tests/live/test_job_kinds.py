"""Kinds of job that the plan has to account for, each with jobs in its way."""

import re
import shutil
import time

import mix
import pytest
from harness import ALICE, BOB, needs_root, since, until
from support import expand


def nodes_of(slurm, job):
    return expand(slurm.field(job, "N"))


def test_a_heterogeneous_job_reserves_for_all_its_components_and_starts_them_together(slurm):
    slurm.boot(nodes=3, partitions=["all Nodes=ALL Default=YES", "last Nodes=n3"])
    blocker = slurm.sbatch("-wn3 --exclusive -t30")
    slurm.runs(blocker)
    # Each task writes for itself, since a component's output through srun can go missing on a busy machine.
    task = slurm.script("task", f"hostname >>{slurm.root}/out")
    het = slurm.sbatch("-N2 --exclusive : -plast -n2 -t10", f"srun {task} : {task}")
    other = str(int(het) + 1)
    until("a plan", lambda: slurm.record(other)["StartTime"] == slurm.field(blocker, "e"))
    long, short = slurm.sbatch("-t40"), slurm.sbatch("-t5", "true")
    slurm.completes(short)
    slurm.waits(long, "Priority")
    slurm.cancel(blocker)
    until("both to end", lambda: [slurm.record(job)["JobState"] for job in (f"{het}+0", other)] == ["COMPLETED"] * 2)
    assert len((slurm.root / "out").read_text().split()) == 4 and not slurm.refusals()
    assert sorted(slurm.run("srun", "-wn1", "printenv", "SLURMD_NODENAME", ":", "-wn3", "printenv",
                            "SLURMD_NODENAME").split()) == ["n1", "n3"]
    assert re.search(r"SchedulerType += sched/lanai", slurm.run("scontrol", "show", "config"))


def test_each_component_is_under_its_own_class_limits(slurm):
    slurm.boot("CLASSCFG[last] MAXPROC=2", nodes=2, partitions=["all Nodes=ALL Default=YES", "last Nodes=n2"])
    first = slurm.sbatch("-plast")
    slurm.runs(first)
    het = slurm.sbatch("-n4 : -plast -n2")
    until("the limit", lambda: "MAXPROC of 2 for class last" in slurm.command("checkjob", het))
    slurm.cancel(first)
    until("both to run", lambda: slurm.counts("P") == {"all": 1, "last": 1})
    slurm.run("scontrol", "requeue", het)
    until("a second start", lambda: slurm.log().count(f"lanai: started JobId={het}+0") == 2)


def test_a_component_that_misses_its_deadline_takes_the_others_with_it(slurm):
    slurm.boot(nodes=2)
    slurm.runs(slurm.sbatch("-N2 --exclusive"))
    for late in (0, 1):
        het = slurm.sbatch("-t10 : -t10")
        slurm.run("scontrol", "update", f"jobid={het}+{late}", "deadline=now+300")
        until("both to end", lambda: [slurm.record(f"{het}+{part}")["JobState"] for part in (late, 1 - late)]
              == ["DEADLINE", "CANCELLED"])


def test_time_min_takes_the_longest_limit_that_delays_nobody(slurm):
    slurm.boot(partitions=["all Nodes=ALL Default=YES MaxTime=120"])
    blocker = slurm.sbatch("--exclusive -t45")
    slurm.runs(blocker)
    wide = slurm.sbatch("-N2 --exclusive")
    promised = slurm.start_of(wide)
    too_long, flexible = slurm.sbatch("-t90 --time-min=50"), slurm.sbatch("-t200 --time-min=10")
    slurm.runs(flexible)
    assert promised - 120 < int(slurm.field(flexible, "e")) <= promised == slurm.start_of(wide)
    slurm.cancel(wide)
    slurm.runs(too_long)
    assert slurm.field(too_long, "l") == "1:30:00"


def test_a_job_that_would_miss_its_deadline_keeps_no_node_idle(slurm):
    slurm.boot()
    slurm.runs(slurm.sbatch("--exclusive -t60"))
    late = slurm.sbatch("-N2 --exclusive --deadline=now+30minutes")
    slurm.waits(late, "Resources")
    slurm.runs(slurm.sbatch("-t600"))
    open_ended = slurm.command("sbatch", "--parsable", "-o/dev/null", "--deadline=now+20minutes", "--wrap", "sleep 99")
    slurm.runs(open_ended.strip())
    assert 1000 < int(slurm.field(open_ended.strip(), "e")) - time.time() <= 1200
    missed = slurm.sbatch("-N2 --exclusive -t1 --deadline=now+63")
    until("the deadline to end it", lambda: slurm.state(missed) == "DEADLINE")


def test_jobs_lie_under_the_lowest_switch_and_wait_for_the_shape_that_they_ask_for(slurm):
    mix.boot(slurm)
    light = slurm.sbatch("-N3 -t5 -xn7")
    slurm.runs(light)
    assert nodes_of(slurm, light) == ["n4", "n5", "n6"]
    slurm.cancel(light)
    blockers = [slurm.sbatch(f"--exclusive -wn{n} -t{10 * n}") for n in (1, 3, 5)]
    slurm.runs(*blockers)
    row, counted = slurm.sbatch("-N3 --contiguous --exclusive"), slurm.sbatch("-C[(new&ib)*2&old*1] -t5")
    assert slurm.start_of(row) == int(slurm.field(blockers[1], "e")) and slurm.field(row, "Y") in ("n[1-3]", "n[2-4]")
    slurm.runs(counted)
    assert {"n4", "n6"} < set(nodes_of(slurm, counted))
    slurm.cancel(row, counted)
    patient, hasty = slurm.sbatch("-N3 --switches=1@5:00"), slurm.sbatch("-N3 -t5 --switches=1@0:02")
    slurm.runs(hasty)
    slurm.waits(patient, "Resources")
    slurm.cancel(blockers[2])
    slurm.runs(patient)
    assert nodes_of(slurm, patient) == ["n4", "n5", "n6"] and not slurm.refusals()


def test_no_job_spans_two_trees(slurm):
    (slurm.root / "topology.conf").write_text("SwitchName=a Nodes=n[1-2]\nSwitchName=b Nodes=n[3-4]\n")
    slurm.boot(None, "TopologyPlugin=topology/tree", nodes=4)
    sooner, later = slurm.sbatch("--exclusive -wn3 -t20"), slurm.sbatch("--exclusive -wn1 -t30")
    slurm.runs(sooner, later)
    pair = slurm.sbatch("-N2")
    assert (slurm.start_of(pair), slurm.field(pair, "Y")) == (int(slurm.field(sooner, "e")), "n[3-4]")
    assert not slurm.refusals()


def test_gpus_for_the_whole_job_lie_unevenly(slurm):
    mix.boot(slurm)
    one = slurm.sbatch("--gres=gpu:1 -wn5")
    slurm.runs(one)
    four = slurm.sbatch("--gpus=4")
    slurm.runs(four)
    typed = slurm.sbatch("--gpus=b:1")
    slurm.waits(typed, "Resources")
    slurm.cancel(four)
    slurm.runs(typed)
    assert nodes_of(slurm, typed) == ["n6"] and not slurm.refusals()


def test_a_job_that_slurm_keeps_refusing_waits_for_nodes_that_slurm_names(slurm):
    """The plan counts cores, and does not know that these must be on one socket."""
    slurm.boot(nodes=1, node_options="Sockets=2 CoresPerSocket=2")
    first, second, third = slurm.sbatch("-t20"), slurm.sbatch("-t20"), slurm.sbatch("-t30")
    slurm.runs(first, second, third)
    sockets = {job: int(re.search(r"CPU_IDs=(\d)", slurm.run("scontrol", "-d", "show", "job", job))[1]) // 2
               for job in (first, second, third)}
    paired = next(job for job in (first, second) if list(sockets.values()).count(sockets[job]) == 2)
    slurm.cancel(paired)
    picky = slurm.sbatch("-n2 --sockets-per-node=1 --cores-per-socket=2")
    until("a reservation", lambda: slurm.field(picky, "S") == slurm.field(third, "e"))
    slurm.waits(slurm.sbatch("-t60"), "Priority")
    assert 1 < len(slurm.refusals()) <= 4
    slurm.cancel(first, second, third)
    slurm.runs(picky)


def test_a_job_that_no_nodes_will_do_for_keeps_none_idle(slurm):
    """Slurm took it in while a node with two sockets was there for it."""
    slurm.boot(nodes=3, node_options=["Sockets=2 CoresPerSocket=2", "", ""])
    slurm.run("scontrol", "update", "nodename=n1", "state=drain", "reason=test")
    slurm.runs(slurm.sbatch("-t30 -wn2"))
    picky = slurm.sbatch("-N2 -n3 --ntasks-per-socket=1")
    until("Lanai to give up", lambda: slurm.refusals())
    slurm.runs(slurm.sbatch("-t600 -n7"))
    assert len(slurm.refusals()) <= 6
    slurm.run("scontrol", "update", "nodename=n1", "state=resume")
    slurm.cancel(*set(slurm.run("squeue", "-htR", "-o%i").split()))
    slurm.runs(picky)


@pytest.mark.skipif(not shutil.which("scrontab"), reason="this Slurm's packages have no scrontab")
def test_a_cron_job_comes_back_as_a_new_one(slurm):
    slurm.boot(None, "ScronParameters=enable", nodes=1)
    slurm.command("scrontab", "-", stdin=f"#SCRON -t1 -o/dev/null\n* * * * * touch {slurm.root}/rang\n")
    cron = slurm.run("squeue", "-ho%i").strip()
    until("the cron job", (slurm.root / "rang").exists)
    until("its next turn", lambda: slurm.field(cron, "r") == "BeginTime")
    assert slurm.start_of(cron) > time.time()


@pytest.mark.parametrize("policy", [None, "PRIORITYSOURCE LANAI\nUSERWEIGHT 1\nUSERCFG[DEFAULT] PRIORITY=1000"])
def test_top_and_a_changed_limit(slurm, policy):
    slurm.boot(policy, "PriorityType=priority/multifactor", "PriorityWeightPartition=1000", nodes=1)
    blocker = slurm.sbatch("-n4")
    slurm.runs(blocker)
    first, second = slurm.sbatch("-n4"), slurm.sbatch("-n4")
    slurm.waits(second, "Priority")
    slurm.run("scontrol", "top", second)
    slurm.waits(first, "Priority")
    slurm.run("scontrol", "update", f"jobid={second}", "timelimit=3")
    until("an earlier start", lambda: slurm.start_of(first) == slurm.start_of(second) + 180)
    slurm.cancel(blocker)
    slurm.runs(second)


def test_every_type_of_dependency(slurm):
    slurm.boot()
    good, bad = (slurm.sbatch("--hold", script) for script in ("true", "false"))
    met = [slurm.sbatch(f"-d{kind}", "true") for kind in (
        f"after:{good}", f"afterany:{bad}", f"afterok:{good}", f"afternotok:{bad}", f"afterburstbuffer:{good}",
        f"afterok:{bad}?afterok:{good}", f"afterany:{good},afterany:{bad}")]
    doomed = slurm.sbatch(f"-dafterok:{bad} --kill-on-invalid-dep=yes")
    one, two = slurm.sbatch("-Jone -dsingleton"), slurm.sbatch("-Jone -dsingleton")
    slurm.runs(one)
    for job in (*met, two):
        slurm.waits(job, "Dependency")
    slurm.run("scontrol", "release", f"{good},{bad}")
    slurm.completes(*met)
    until("the doomed job to go", lambda: slurm.state(doomed) == "CANCELLED")
    slurm.cancel(one)
    slurm.runs(two)


def test_an_array_of_a_hundred_thousand_tasks(slurm):
    slurm.boot(None, "MaxArraySize=200001")
    array = slurm.sbatch("--array=0-99999%6", "[ $SLURM_ARRAY_TASK_ID -ge 12 ] && sleep 600 || true")
    slurm.runs(f"{array}_17")
    assert slurm.counts("F") == {array: 6}
    slurm.runs(slurm.sbatch())
    slurm.command("scontrol", "update", f"jobid={array}", "arraytaskthrottle=0", status=None)
    until("a full cluster", lambda: slurm.counts("F")[array] == 7)
    assert "it needs 1 processors" in slurm.command("checkjob", f"{array}_99999")
    assert len(slurm.run("squeue", "-htPD").splitlines()) == 1


@needs_root
def test_exclusive_to_a_user_and_to_a_label(slurm):
    slurm.boot(None, "MCSPlugin=mcs/user", "MCSParameters=ondemand,ondemandselect")
    hers, labelled = slurm.sbatch("--exclusive=user -wn1", user=ALICE), slurm.sbatch("--exclusive=mcs -wn2", user=BOB)
    slurm.runs(hers, labelled)
    plain = slurm.sbatch(user=BOB)
    slurm.waits(plain, "limit on sharing")
    again = [slurm.sbatch("-t5", user=ALICE), slurm.sbatch("-t5 --exclusive=mcs", user=BOB)]
    slurm.runs(*again)
    assert [slurm.field(job, "N") for job in again] == ["n1", "n2"] and not slurm.refusals()


@since(25, 5)
def test_either_of_two_licences(slurm):
    slurm.boot(None, "Licenses=a:1,b:1")
    jobs = [slurm.sbatch("-La|b") for _ in range(3)]
    slurm.runs(*jobs[:2])
    slurm.waits(jobs[2], "Licenses")
    slurm.cancel(jobs[1])
    slurm.runs(jobs[2])


def test_a_bare_immediate_fails_and_the_log_says_so(slurm):
    slurm.boot(None, "SchedulerParameters=defer_batch,bf_max_job_user=3")
    slurm.command("srun", "--immediate", "true", status=1)
    slurm.command("srun", "--immediate=30", "true")
    assert slurm.log().count("lanai: started") == 1
    assert "--immediate=5" in slurm.log() and "bf_max_job_user=3 has no effect" in slurm.log()
