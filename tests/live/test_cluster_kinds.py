"""Settings of slurm.conf that the plan has to account for."""

import time

from cluster import LOOPBACK
from harness import me, until


def reserve(slurm, name, *settings):
    slurm.run("scontrol", "create", f"reservation={name}", f"users={me()}", "duration=60", *settings)


def test_oversubscribed_processors(slurm):
    slurm.boot(partitions=["all Nodes=ALL Default=YES", "forced Nodes=n1 OverSubscribe=FORCE:2",
                           "asked Nodes=n2 OverSubscribe=YES:3"])
    forced = [slurm.sbatch("-pforced -n4") for _ in range(3)]
    asked = [slurm.sbatch("-pasked -s -n4") for _ in range(4)]
    slurm.runs(*forced[:2], *asked[:3])
    plain = slurm.sbatch("-n4")
    for job in (forced[2], asked[3]):
        slurm.waits(job, "Resources")
    slurm.waits(plain, "Priority")
    slurm.cancel(forced[0], *asked)
    slurm.runs(forced[2], plain)
    slurm.waits(slurm.sbatch("-pasked"), "Resources")
    assert not slurm.refusals()


def test_gang_scheduling_takes_turns(slurm):
    slurm.boot(None, "PreemptMode=GANG", "SchedulerTimeSlice=5", nodes=1,
               partitions=["all Nodes=ALL Default=YES OverSubscribe=FORCE:2"])
    first, second, third = (slurm.sbatch("-n4") for _ in range(3))
    for states in (["RUNNING", "SUSPENDED"], ["SUSPENDED", "RUNNING"]):
        until(f"turns {states}", lambda: [slurm.state(first), slurm.state(second)] == states)
    slurm.waits(third, "Resources")
    slurm.cancel(first)
    until("the third to get its turn", lambda: slurm.state(third) != "PENDING")
    assert not slurm.refusals()


def test_threads_specialised_cores_weights_and_a_partitions_share_of_a_node(slurm):
    slurm.boot(nodes=3, partitions=["all Nodes=ALL Default=YES", "part Nodes=n3 MaxCPUsPerNode=2"], node_options=[
        "Weight=9 CoresPerSocket=2 ThreadsPerCore=2", "Weight=1 CoreSpecCount=1 MemSpecLimit=1000", "Weight=99"])
    jobs = [slurm.sbatch(options) for options in ("-n3", "-n1", "-n1", "-ppart -n2")]
    slurm.runs(*jobs)
    assert [slurm.field(job, "N") for job in jobs] == ["n2", "n1", "n1", "n3"]
    slurm.waits(slurm.sbatch("-ppart"), "limit on sharing")
    slurm.waits(slurm.sbatch("-wn1"), "Resources")
    slurm.cancel(jobs[0])
    heavy = slurm.sbatch("-t5 --mem=3500")
    slurm.runs(heavy)
    assert slurm.field(heavy, "N") == "n3" and not slurm.refusals()


def test_a_higher_tier_goes_first_where_partitions_overlap(slurm):
    slurm.boot(partitions=["all Nodes=ALL Default=YES", "upper Nodes=n2 PriorityTier=5"])
    blocker = slurm.sbatch("-N2 --exclusive")
    slurm.runs(blocker)
    wide, either = slurm.sbatch("-N2 --exclusive"), slurm.sbatch("-pall,upper --exclusive")
    slurm.waits(wide, "Priority")
    slurm.cancel(blocker)
    slurm.runs(either)
    assert (slurm.field(either, "P"), slurm.state(wide)) == ("upper", "PENDING")


def test_a_sleeping_node_is_woken_only_when_it_is_needed(slurm):
    resume = slurm.script("resume", f"echo $1 >>{slurm.root}/woken")
    slurm.boot(None, f"ResumeProgram={resume}", "SuspendProgram=/bin/true", "SuspendTime=9999", "SuspendTimeout=2",
               "ResumeTimeout=300", node_options=["", "Weight=5"])
    slurm.run("scontrol", "update", "nodename=n1", "state=power_down")
    until("n1 to sleep", lambda: "POWERED_DOWN" in slurm.run("scontrol", "show", "node", "n1"))
    awake = slurm.sbatch("-n4")
    slurm.runs(awake)
    assert slurm.field(awake, "N") == "n2"
    waker = slurm.sbatch("", "true")
    until("the call to wake n1", (slurm.root / "woken").exists)
    assert slurm.state(waker) == "CONFIGURING" and slurm.entry(waker)["state"] == "Running"
    slurm.restart_node(1, "-b")
    slurm.completes(waker)


def test_a_rebooting_node_takes_jobs_again_once_it_is_back(slurm):
    slurm.boot(None, f"RebootProgram={slurm.script('reboot', f'touch {slurm.root}/rebooted')}", nodes=1)
    running = slurm.sbatch()
    slurm.runs(running)
    slurm.run("scontrol", "reboot", "asap", "nextstate=resume", "n1")
    waiting = slurm.sbatch()
    slurm.waits(waiting, "down or drained")
    slurm.cancel(running)
    until("the reboot", (slurm.root / "rebooted").exists)
    assert slurm.state(waiting) == "PENDING"
    slurm.restart_node(1, "-b")
    slurm.runs(waiting)


def test_dynamic_nodes_come_and_go(slurm):
    slurm.boot("NODECFG[d*] PARTITION=extra", "MaxNodeCount=8", "TreeWidth=65533", nodes=1)
    slurm.runs(slurm.sbatch("-n4"))
    waiting = slurm.sbatch("-n2")
    slurm.waits(waiting, "Resources")
    slurm.run("scontrol", "create", "nodename=d0", "cpus=2", "state=future")
    slurm.run("scontrol", "create", "nodename=d1", *LOOPBACK.split(), "cpus=2", "realmemory=1000", "state=future")
    slurm.run("scontrol", "delete", "nodename=d0")
    for state in (["state=down", "reason=test"], ["state=idle"]):
        slurm.run("scontrol", "update", "nodename=d1", *state)
    until("a start", lambda: f"started JobId={waiting} in all on d1" in slurm.log())
    assert "extra" in slurm.run("diagnose", "-t") and not slurm.refusals()
    slurm.run("scontrol", "update", "nodename=d1", "state=down", "reason=test")


def test_magnetic_flex_core_and_licence_reservations(slurm):
    slurm.boot(None, "Licenses=solver:3", nodes=3)
    reserve(slurm, "magnet", "starttime=now", "nodes=n1", "flags=magnetic")
    reserve(slurm, "cores", "starttime=now", "nodes=n2", "corecnt=2")
    reserve(slurm, "flex", "starttime=now+2hours", "nodes=n3", "flags=flex")
    reserve(slurm, "seats", "starttime=now", "licenses=solver:2", "flags=license_only")
    reserve(slurm, "later", "starttime=now+3hours", "licenses=solver:1", "flags=license_only")
    drawn = slurm.sbatch("-n4")
    inside, beside = slurm.sbatch("-n2 --reservation=cores"), slurm.sbatch("-n2 -wn2")
    early = slurm.sbatch("--reservation=flex")
    seated = [slurm.sbatch(f"-Lsolver {options}") for options in ("", *["--reservation=seats"] * 2)]
    slurm.runs(drawn, inside, beside, early, *seated)
    assert (slurm.field(drawn, "v"), slurm.field(inside, "N")) == ("magnet", "n2")
    slurm.waits(slurm.sbatch("--reservation=cores"), "Resources")
    slurm.cancel(early)
    extra = slurm.sbatch("-Lsolver --reservation=seats")
    slurm.waits(extra, "Licenses")
    slurm.waits(slurm.sbatch("-Lsolver --reservation=later"), "Reservation")
    slurm.cancel(seated[1])
    slurm.runs(extra)
    assert not slurm.refusals()


def test_an_overlapping_reservation_does_not_cross_maintenance(slurm):
    slurm.boot(nodes=1)
    reserve(slurm, "mine", "starttime=now", "nodes=n1", "flags=overlap")
    reserve(slurm, "fix", "starttime=now+20minutes", "nodes=n1", "flags=maint")
    long = slurm.sbatch("--reservation=mine -t30")
    slurm.waits(long, "reservation")
    slurm.runs(slurm.sbatch("--reservation=mine"))
    assert not slurm.refusals()


def test_a_job_in_its_overtime_is_expected_to_use_it(slurm):
    slurm.boot(None, "OverTimeLimit=20")
    late = slurm.sbatch("--exclusive")
    slurm.runs(late)
    slurm.run("scontrol", "update", f"jobid={late}", "endtime=now+2")
    wide = slurm.sbatch("-N2 --exclusive")
    until("a start after the overtime", lambda: slurm.start_of(wide) > time.time() + 1000)
    slurm.runs(slurm.sbatch("-t15"))
    assert slurm.state(late) == "RUNNING"
