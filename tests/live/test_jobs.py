"""Every ordinary kind of job starts, and Slurm's own rules still hold."""

import os
import re
import time

from harness import me, until
from support import expand
from workload import Job


def test_batch_srun_and_salloc_are_started_by_lanai(slurm):
    slurm.boot()
    slurm.completes(slurm.sbatch("", "true"))
    assert sorted(slurm.run("srun", "-N2", "printenv", "SLURMD_NODENAME").split()) == ["n1", "n2"]
    assert "n[1-2]" in slurm.command("salloc", "-n5", "printenv", "SLURM_JOB_NODELIST")
    assert slurm.log().count("lanai: started") == 3
    cycles = [int(count) for count in re.findall(r"Total cycles: +(\d+)", slurm.run("sdiag"))]
    assert len(cycles) == 2 and min(cycles) >= 3


def test_small_jobs_share_nodes_by_cores_memory_and_devices(slurm):
    (slurm.root / "gres.conf").write_text("Name=widget Count=2 Flags=CountOnly\n")
    slurm.boot(None, "GresTypes=widget", nodes=1, node_options="Gres=widget:2")
    widgets, memory = slurm.sbatch("--gres=widget:2"), slurm.sbatch("--mem=3500")
    slurm.runs(widgets, memory)
    more_widgets, more_memory = slurm.sbatch("--gres=widget:1"), slurm.sbatch("--mem=1000")
    slurm.waits(more_widgets, "Resources")
    slurm.waits(more_memory, "Priority")
    slurm.runs(slurm.sbatch("-t5"))
    slurm.cancel(widgets)
    slurm.runs(more_widgets)
    assert slurm.state(more_memory) == "PENDING"
    slurm.cancel(memory)
    slurm.runs(more_memory)


def test_requests_get_what_they_ask_for(slurm):
    slurm.boot(None, nodes=3, node_options=["Features=old", "Features=new", "Features=new,big"],
               partitions=["all Nodes=ALL Default=YES", "first Nodes=n1", "last Nodes=n3"])
    for options, nodes, cpus in [
            ("-n7", "n[1-2]", 7), ("-N2-3", "n[1-3]", 3), ("-N2 --ntasks-per-node=3", "n[1-2]", 6),
            ("-n2 -c3", "n[1-2]", 6),
            ("-Cnew&big", "n3", 1), ("-wn2", "n2", 1), ("-xn[1-2]", "n3", 1), ("-N2 -wn3", "n[1,3]", 2),
            ("--exclusive", "n1", 4), ("--prefer=big", "n3", 1), ("-pfirst,last -Cnew", "n3", 1),
            ("-n3 --mem-per-cpu=2000", "n[1-2]", 3), ("-N2 -C[old|new]", "n[2-3]", 2)]:
        job = slurm.sbatch(options)
        slurm.runs(job)
        assert (options, slurm.field(job, "N"), int(slurm.field(job, "C"))) == (options, nodes, cpus)
        slurm.cancel(job)
        until("an empty queue", lambda: not slurm.run("squeue", "-h"))


def test_arrays_run_every_task_and_keep_their_throttle(slurm):
    slurm.boot()
    done = slurm.root / "done"
    slurm.completes(slurm.sbatch("--array=1-20", f"echo $SLURM_ARRAY_TASK_ID >>{done}"))
    assert sorted(map(int, done.read_text().split())) == list(range(1, 21))
    array = slurm.sbatch("--array=0-99%3")
    slurm.runs(f"{array}_2")
    slurm.waits(f"{array}_3", "JobArrayTaskLimit")
    slurm.cancel(f"{array}_0", f"{array}_3")
    slurm.runs(f"{array}_4")
    assert slurm.state(array).split().count("RUNNING") == 3
    assert len(slurm.json("showq")["jobs"]) == 98
    slurm.cancel(array)
    until("the array to go", lambda: not slurm.json("showq")["jobs"])


def test_dependencies_holds_and_begin_times(slurm):
    slurm.boot()
    first = slurm.sbatch()
    after, held, late = slurm.sbatch(f"-dafterany:{first}"), slurm.sbatch("--hold"), slurm.sbatch("--begin=now+1hour")
    never = slurm.sbatch(f"-dafterok:{first}")
    for job, reason in ((after, "Dependency"), (held, "JobHeldUser"), (late, "BeginTime")):
        slurm.waits(job, reason)
        assert reason in slurm.command("checkjob", job)
    assert slurm.start_of(late) > time.time() + 3000
    slurm.runs(first, slurm.sbatch("--begin=now+2"))
    slurm.cancel(first)
    slurm.run("scontrol", "release", held)
    slurm.run("scontrol", "update", f"jobid={late}", "starttime=now")
    slurm.runs(after, held, late)
    slurm.waits(never, "DependencyNeverSatisfied")


def test_tasks_follow_the_tasks_that_they_correspond_to(slurm):
    slurm.boot()
    first = slurm.sbatch("--array=1-3", "[ $SLURM_ARRAY_TASK_ID = 2 ] || sleep 600")
    second = slurm.sbatch(f"--array=1-3 -daftercorr:{first}")
    slurm.runs(f"{second}_2")
    slurm.waits(f"{second}_1", "Dependency")


def test_closed_partitions_and_drained_nodes(slurm):
    slurm.boot(None, partitions=["all Nodes=ALL Default=YES MaxTime=60 State=DOWN"])
    job, too_long = slurm.sbatch(), slurm.sbatch("-t61")
    slurm.waits(job, "PartitionDown")
    slurm.run("scontrol", "update", "nodename=n1", "state=drain", "reason=test")
    slurm.set_partitions(["all"], "UP")
    slurm.runs(job)
    assert slurm.field(job, "N") == "n2"
    slurm.waits(too_long, "PartitionTimeLimit")
    wide = slurm.sbatch("-N2")
    slurm.waits(wide, "down or drained")
    slurm.runs(slurm.sbatch())
    slurm.run("scontrol", "update", "nodename=n1", "state=resume")
    slurm.runs(wide)


def test_licences_are_reserved_and_never_overdrawn(slurm):
    epilog = slurm.script("epilog", f"until [ -e {slurm.root}/go ]; do sleep 0.1; done")
    slurm.boot(None, "Licenses=solver:4", f"EpilogSlurmctld={epilog}")
    holder = slurm.sbatch("-Lsolver:2 -t60")
    slurm.runs(holder)
    top, long, short = slurm.sbatch("-Lsolver:4"), slurm.sbatch("-Lsolver -t120"), slurm.sbatch("-Lsolver -t30")
    slurm.runs(short)
    slurm.waits(top, "Licenses")
    slurm.waits(long, "Priority")
    assert slurm.start_of(top) == int(slurm.field(holder, "e"))
    slurm.cancel(holder, short)
    until("the licences to be due", lambda: slurm.start_of(top) < time.time() + 60)
    slurm.waits(long, "Priority")
    (slurm.root / "go").touch()
    slurm.runs(top)
    slurm.waits(long, "Licenses")


def test_slurms_own_reservations(slurm):
    slurm.boot()
    slurm.run("scontrol", "create", "reservation=mine", "nodes=n1", "starttime=now", "duration=60", f"users={me()}")
    slurm.run("scontrol", "create", "reservation=fix", "nodes=n2", "starttime=now+30minutes", "duration=60",
              f"users={me()}", "flags=maint")
    inside, short, long = slurm.sbatch("--reservation=mine"), slurm.sbatch(), slurm.sbatch("-t45")
    slurm.runs(inside, short)
    assert (slurm.field(inside, "N"), slurm.field(short, "N")) == ("n1", "n2")
    slurm.waits(long, "reservation")
    assert 3500 < slurm.start_of(long) - time.time() <= 3600 and slurm.field(long, "Y") == "n1"
    assert re.search(r"mine +Slurm", slurm.command("showres"))
    slurm.run("scontrol", "delete", "reservation=fix")
    slurm.runs(long)


def test_backfill_never_delays_a_reserved_job(slurm):
    slurm.boot(nodes=3)
    blocker = slurm.sbatch("-N2 --exclusive -t60")
    slurm.runs(blocker)
    wide, long, short = slurm.sbatch("-N3 --exclusive"), slurm.sbatch("-t61"), slurm.sbatch("-t30")
    slurm.runs(short)
    slurm.waits(long, "Priority")
    slurm.waits(wide, "Resources")
    promised = slurm.start_of(wide)
    assert (promised, expand(slurm.field(wide, "Y"))) == (int(slurm.field(blocker, "e")), ["n1", "n2", "n3"])
    assert slurm.start_of(long) == promised + 600
    assert "it has a reservation" in slurm.command("checkjob", wide)
    assert re.search(r"backfilled jobs \(since last slurm start\): 1\n", slurm.run("sdiag"))
    slurm.cancel(blocker)
    until("an earlier promise", lambda: slurm.start_of(wide) == int(slurm.field(short, "e")))
    assert slurm.state(long) == "PENDING"
    slurm.cancel(short)
    slurm.runs(wide)
    assert slurm.state(long) == "PENDING"


def test_a_reserved_job_starts_when_the_time_limit_ahead_of_it_ends(slurm):
    slurm.boot("RESERVATIONDEPTH 1")
    blocker = slurm.sbatch("--exclusive -t1", "sleep 57")
    slurm.runs(blocker)
    wide, long = slurm.sbatch("-N2 --exclusive"), slurm.sbatch("-t2")
    promised = slurm.start_of(wide)
    assert slurm.start_of(long) == promised + 600 and "no reservation" in slurm.command("checkjob", long)
    slurm.runs(wide)
    assert slurm.state(blocker) == "COMPLETED" and slurm.state(long) == "PENDING"


def test_requeued_suspended_and_changed_jobs(slurm):
    slurm.boot(nodes=1)
    job = slurm.sbatch("-n4")
    slurm.runs(job)
    slurm.run("scontrol", "requeue", job)
    until("a second start", lambda: slurm.log().count(f"lanai: started JobId={job} ") == 2)
    other = slurm.sbatch("-n4")
    before = slurm.start_of(other)
    slurm.run("scontrol", "update", f"jobid={job}", "timelimit=20")
    until("a later start", lambda: slurm.start_of(other) == before + 600)
    slurm.run("scontrol", "suspend", job)
    slurm.runs(other)
    assert slurm.entry(job)["state"] == "Suspended"


def test_changes_behind_thousands_of_records_are_all_seen(slurm):
    slurm.boot(nodes=1)
    slurm.runs(blocker := slurm.sbatch("-n4"))
    cancelled, held, widened, plain = (slurm.sbatch("-n2") for _ in range(4))
    array = slurm.sbatch("-n1 --array=1-3%1", "true")
    after = slurm.sbatch(f"-n1 -dafterok:{array}", "true")
    crowd = slurm.submit((Job(os.getuid(), "all", 1, 4, 100, 600) for _ in range(2500)), 1)
    until("the crowd", lambda: slurm.succeeds("showstart", str(max(crowd))))
    slurm.cancel(cancelled)
    slurm.run("scontrol", "hold", held)
    slurm.run("scontrol", "update", f"jobid={widened}", "numnodes=2")
    slurm.cancel(blocker)
    slurm.runs(plain)
    slurm.completes(array, after)
    assert [slurm.state(job) for job in (cancelled, held, widened)] == ["CANCELLED", "PENDING", "PENDING"]
    slurm.run("scontrol", "release", held)
    slurm.runs(held)
    slurm.run("scancel", "--state=pending")
    until("an empty queue", lambda: len(slurm.json("showq")["jobs"]) == 2)
    slurm.cancel(held)
    slurm.completes(slurm.sbatch("-n2", "true"))


def test_time_and_new_nodes_are_noticed_behind_thousands_of_records(slurm):
    slurm.boot(nodes=2)
    slurm.run("scontrol", "create", "partition=shut", "nodes=n2", "state=down")
    crowd = slurm.submit(Job(os.getuid(), "shut", 1, 4, 100, 600) for _ in range(2500))
    slurm.completes(slurm.sbatch("-n1 --begin=now+3", "true"))
    slurm.run("scontrol", "update", "partition=shut", "state=up")
    slurm.runs(first := str(min(crowd)))
    # Each of these describes the cluster anew, perhaps in the middle of a scan.
    for number in range(5):
        slurm.run("scontrol", "create", f"partition=new{number}", "nodes=n1")
    slurm.completes(slurm.sbatch("-n1 -pnew4", "true"))
    until("the whole queue", lambda: len(slurm.json("showq")["jobs"]) == len(crowd))
    slurm.run("scontrol", "update", f"jobid={first}", "timelimit=30")
    second = str(min(crowd) + 1)
    until("an earlier start", lambda: slurm.start_of(second) <= int(slurm.field(first, "S")) + 30 * 60)
    slurm.cancel(first)
    slurm.runs(second)
    slurm.run("scancel", "--state=pending")
