"""Putting Lanai on a cluster, and taking it off."""

import re
import struct
import subprocess

from cluster import lanai_lines
from harness import until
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
