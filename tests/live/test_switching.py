"""Putting Lanai on a cluster, and taking it off."""

import re
import signal
import struct
import subprocess
import time

import pytest
from cluster import lanai_lines
from harness import STOCK, me, until
from support import INSTALL

WEIGHTS = ["PriorityType=priority/multifactor", "PriorityWeightPartition=1000"]


def test_switching_on_and_off_loses_no_job(slurm):
    slurm.boot("QUEUETIMEWEIGHT 0\nPROCWEIGHT 7\nUSERCFG[DEFAULT] MAXJOB=1", *WEIGHTS, scheduler=[], nodes=1)
    running = slurm.sbatch("-n4")
    slurm.runs(running)
    first, second, held = slurm.sbatch("-n2"), slurm.sbatch("-n2"), slurm.sbatch("--hold")
    assert "SchedulerType=sched/lanai" in slurm.command("showq", status=1)

    slurm.configure([*slurm.lines, *lanai_lines()])
    slurm.restart()
    slurm.waits(first, "MAXJOB")
    assert slurm.field(first, "Q") == "14"
    slurm.cancel(running)
    slurm.runs(first)
    slurm.waits(second, "MAXJOB")

    slurm.stop_controller()
    slurm.configure(slurm.lines)
    slurm.start_controller()
    slurm.runs(first, second)
    assert slurm.field(second, "Q") == "1000"
    slurm.waits(held, "JobHeldUser")


def test_a_plugin_for_another_release_says_what_to_do(slurm):
    plugin = (INSTALL / "lib" / "slurm" / "sched_lanai.so").read_bytes()
    symbols = subprocess.run(["nm", "-D", INSTALL / "lib" / "slurm" / "sched_lanai.so"], capture_output=True, text=True)
    offset = int(re.search(r"(\w+) R plugin_version", symbols.stdout)[1], 16)
    [version] = struct.unpack_from("=I", plugin, offset)
    (slurm.root / "plugins").mkdir()
    patched = plugin[:offset] + struct.pack("=I", version + 1) + plugin[offset + 4:]
    (slurm.root / "plugins" / "sched_lanai.so").write_bytes(patched)
    slurm.start_munge()
    slurm.configure(["NodeName=n1 NodeAddr=127.0.0.1", "PartitionName=all Nodes=ALL",
                     *lanai_lines(slurm.root / "plugins")])
    controller = slurm.spawn("slurmctld.log", "slurmctld", "-D")
    until("slurmctld to give up", lambda: controller.poll() is not None)
    assert re.search(r"was built for Slurm [\d.]+, but this is [\d.]+\. Rebuild it", slurm.log())


def test_check_installed_tells_before_a_restart(slurm):
    plugins = slurm.root / "plugins"
    plugins.mkdir()
    slurm.configure(["NodeName=n1", "PartitionName=all Nodes=ALL", "JobSubmitPlugins=lanai", *lanai_lines(plugins)])

    def check(status):
        return slurm.command(INSTALL / "bin" / "lanai", "check", "--installed", status=status)

    assert "sched_lanai.so is not in Slurm's plugin directory" in check(1)
    for plugin in (INSTALL / "lib" / "slurm").glob("*.so"):
        (plugins / plugin.name).write_bytes(plugin.read_bytes())
    assert check(0).count("fits slurmctld") == 2
    plugin = plugins / "sched_lanai.so"
    plugin.write_bytes(re.sub(rb"( for Slurm )\d\d", rb"\g<1>21", plugin.read_bytes()))
    assert re.search(r"was built for Slurm 21\.\S+ but slurmctld is \S+ and would not start", check(1))
    slurm.configure(["NodeName=n1", "SchedulerParameters=bf_max_job_user=5", *lanai_lines(slurm.root / "gone")[1:]])
    assert all(text in check(1) for text in ("gone, which is missing", "--immediate=5", "bf_max_job_user=5 has no"))


BUSY = """JOBSET[vip] ACCOUNT=vip
PREEMPTCFG[it] PREEMPTOR=vip PREEMPTEE=!vip MODE=SUSPEND NODES=n1
SRCFG[nightly] HOSTLIST=n3 STARTTIME=1:00 ENDTIME=2:00 DAYS=Sat USERLIST=daemon
SRCFG[lab] HOSTLIST=n4 PERIOD=INFINITY USERLIST=daemon CLASSLIST=other
PROCWEIGHT 7"""


@pytest.mark.parametrize("crashes", [False, True])
def test_a_busy_cluster_goes_to_lanai_and_back_with_nothing_lost(slurm, crashes):
    slurm.boot(BUSY, *WEIGHTS, scheduler=STOCK, nodes=4,
               partitions=["all Nodes=n[1-2] Default=YES", "other Nodes=n[3-4]"])
    script = f"until [ -e {slurm.root}/go ]; do sleep 0.5; done"
    slurm.run("scontrol", "create", "reservation=own", "nodes=n2", "starttime=now+30minutes", "duration=60",
              f"users={me()}", "flags=maint")
    victim, paused = slurm.sbatch("-n4 -wn1", script), slurm.sbatch("-wn2", script)
    slurm.runs(victim, paused)
    slurm.run("scontrol", "suspend", paused)
    into_slurms, held = slurm.sbatch("-wn2 -t45", script), slurm.sbatch("--hold", script)

    slurm.switch(lanai_lines())
    until("Lanai", slurm.answers)
    slurm.run("setres", "-n", "fix", "-s", "+00:30:00", "-d", "1:00:00", "n3")
    into_lanais, vip = slurm.sbatch("-pother -wn3 -t45", script), slurm.sbatch("-n4 -wn1 -Avip", script)
    slurm.runs(vip)
    kept = slurm.sbatch("-wn2 --begin=now+1hour", script)
    until("the hold", lambda: slurm.succeeds("sethold", kept))
    slurm.run("scontrol", "update", f"jobid={kept}", "starttime=now")
    slurm.waits(into_lanais, "reservation")
    assert slurm.state(victim) == "SUSPENDED"

    if crashes:
        # Slurm's own state is written every few seconds.
        slurm.switch(lanai_lines())
        until("Lanai's priorities", lambda: slurm.field(kept, "Q") == "7")
        slurm.stop_controller(signal.SIGKILL)
        back = slurm.run("lanai", "handback")
        slurm.configure([*slurm.lines, re.search(r"SchedulerParameters=\S+(?=\.)", back)[0]])
        slurm.start_controller()
    else:
        back = slurm.run("lanai", "handback")
        assert slurm.state(victim) == "RUNNING" and "evictions are off" in slurm.command("showq")
        slurm.waits(late := slurm.sbatch("-n4 -wn1 -Avip", script), "Resources")
        slurm.cancel(late)
    slurm.run("sh", "-e", stdin=back)
    slurm.switch(STOCK)

    assert "Slurm cannot also admit jobs by its CLASSLIST" in back
    reservations = slurm.run("scontrol", "-o", "show", "reservation")
    assert re.search(r"=nightly\.\d+ .*Nodes=n3 .*WEEKLY.*Users=daemon", reservations)
    slurm.runs(victim, vip, slurm.sbatch("-pother -wn3 -t1", script))
    time.sleep(2)
    assert [slurm.state(job) for job in (paused, into_slurms, into_lanais, held, kept)] == ["SUSPENDED",
                                                                                            *["PENDING"] * 4]
    assert slurm.field(into_lanais, "Q") == "1000" and slurm.field(kept, "r") == "JobHeldAdmin"
    slurm.run("scontrol", "resume", paused)
    slurm.run("scontrol", "release", f"{held},{kept}")
    for name in ("own", "fix.0"):
        slurm.run("scontrol", "delete", f"reservation={name}")
    for job in (into_slurms, into_lanais):
        slurm.run("scontrol", "update", f"jobid={job}", "timelimit=1")
    (slurm.root / "go").touch()
    slurm.completes(victim, vip, paused, into_slurms, into_lanais, held, kept)


def test_handing_back_can_be_undone(slurm):
    slurm.boot(BUSY.split("\nSRCFG")[0], nodes=1)
    slurm.runs(slurm.sbatch("-n4"))
    slurm.run("lanai", "handback")
    slurm.reconfigure()
    vip = slurm.sbatch("-n4 -Avip")
    slurm.waits(vip, "Resources")
    slurm.run("lanai", "handback", "--undo")
    slurm.runs(vip)


def test_in_test_mode_lanai_answers_and_changes_nothing(slurm):
    policy = f"SERVERMODE TEST\nUSERCFG[DEFAULT] MAXPROC=3 QLIST=gold\nPROCWEIGHT 7\n{BUSY.splitlines()[0]}\n" \
        "PREEMPTCFG[it] PREEMPTOR=vip PREEMPTEE=!vip"
    slurm.boot(policy, *WEIGHTS, nodes=1, scheduler=[*STOCK, "JobSubmitPlugins=lanai", lanai_lines()[1]])
    until("Lanai", slurm.answers)
    allowed = slurm.sbatch("-n2 --qos=gold")
    slurm.runs(allowed)
    over = slurm.sbatch("-n2")
    slurm.runs(over)
    until("a verdict", lambda: "Of 2 jobs" in slurm.command("diagnose", "--test"))
    assert re.search(rf"job {allowed} has started, a.* would have.*\n.*job {over} has started, but would have waited: "
                     "MAXPROC of 3", slurm.command("diagnose", "--test"))
    slurm.set_policy(policy.replace("=3", "=9"))
    vip = slurm.sbatch("-n2 -Avip")
    until("an eviction on paper", lambda: f"would be requeued for job {vip}" in slurm.log())
    assert "TEST mode" in slurm.command("showq") and slurm.entry(vip)["priority"] >= 14
    assert slurm.counts() == {"(null)": 2} and slurm.field(vip, "Q") == "1000"
    assert "AdminComment" not in slurm.record(allowed) and "lanai: started" not in slurm.log()

    slurm.cancel(vip, over)
    slurm.configure([*slurm.lines, "SchedulerParameters=defer,sched_interval=-1,bf_interval=-1",
                     "JobSubmitPlugins=lanai", lanai_lines()[1]])
    slurm.reconfigure()
    ignored = slurm.sbatch()
    until("a start on paper",
          lambda: f"job {ignored} would start on n1" in slurm.command("diagnose", "--test", status=None))
    assert "would start it now" in slurm.command("checkjob", ignored) and slurm.state(ignored) == "PENDING"
    slurm.stop_controller()
    assert slurm.children[-2].returncode == 0
