"""A backlog for one group of nodes never keeps jobs off another."""

import json
import subprocess
import sys

import pytest
from cluster import LOOPBACK, lanai_lines
from harness import needs_root, until
from support import INSTALL, ROOT, expand
from workload import CORES, FIRST_UID, MEMORY_MB, Job

pytestmark = needs_root


def bench(name, port, *options):
    done = subprocess.run([sys.executable, ROOT / "bench" / name, "--lanai", "--port", str(port), *options],
                          capture_output=True, text=True, timeout=600)
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)


@pytest.mark.parametrize("policy", ["", "RESERVATIONDEPTH 1", "BACKFILLPOLICY NONE"])
@pytest.mark.parametrize("layout", ["disjoint", "overlap", "shared"])
def test_nothing_starves(port, layout, policy):
    assert bench("starve_bench.py", port, "--layout", layout, "--policy", policy)["started"] == 30


@pytest.mark.parametrize("shape", ["mixed", "gpu"])
def test_a_deep_queue_gets_a_sound_plan(port, shape):
    result = bench("plan_bench.py", port, "--nodes", "200", "--pending", "2000", "--shape", shape, "--no-probe")
    assert result["planned"] == 2000 and result["audit"]["sound"]


def test_two_node_groups_and_six_queues(slurm):
    """800 nodes, every queue on all of them in Slurm, and only the policy to keep them apart."""
    slurm.env |= {"PATH": f"{INSTALL}/bin:{slurm.env['PATH']}"}
    policy = (ROOT / "examples" / "two-partitions.cfg").read_text().replace("node[001-400]", "n[1-400]")
    (slurm.root / "maui.cfg").write_text(policy.replace("node[401-800]", "n[401-800]"))
    slurm.start_phantom(800, [
        f"NodeName=n[1-800] {LOOPBACK} CPUs={CORES} RealMemory={MEMORY_MB} State=FUTURE",
        *(f"PartitionName={queue} Nodes=n[1-800]" for queue in [*"abcxyz", "both"]), *lanai_lines()])

    def submit(queues, count, nodes, minutes=60):
        return list(slurm.submit(Job(FIRST_UID, queues[i % len(queues)], nodes, CORES, MEMORY_MB, minutes)
                                 for i in range(count)))

    def jobs():
        return {int(job["id"]): job for job in slurm.json("showq")["jobs"]}

    def numbers(job):
        return [int(name[1:]) for name in expand(job["hosts"])]

    high = submit("abc", 3004, 100)
    until("a full first group", lambda: slurm.census()["running"] == 4)
    low = submit("xyz", 30, 10)
    until("the low jobs", lambda: slurm.census()["running"] == 34)
    [spanning] = submit(["both"], 1, 50)
    until("the spanning job", lambda: slurm.census()["running"] == 35)
    blocked = submit("xyz", 3, 400)
    until("a start for every job", lambda: slurm.census()["placed"] == 3003)
    until("both reservations", lambda: [n for n, job in jobs().items() if job.get("reserved")] == [high[4], blocked[0]])
    seen = jobs()
    assert all(max(numbers(seen[n])) <= 400 for n in high)
    assert all(min(numbers(seen[n])) > 400 for n in [*low, *blocked, spanning])
    assert min(seen[n]["priority"] for n in high[4:]) > 100 * max(seen[n]["priority"] for n in blocked)
    first, second = slurm.json("diagnose", "-t")["partitions"]
    assert (first["hosts"], [each["name"] for each in first["classes"]]) == ("n[1-400]", ["a", "b", "c", "both"])
    assert second["lines"][0]["source"].startswith(f"{slurm.root}/maui.cfg:")
    assert slurm.run("lanai", "nodes", "n[1-3],!n2") == "n[1,3]\n"
