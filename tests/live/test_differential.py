"""The same jobs run under sched/backfill and under Lanai."""

import os
import re
import time

import mix
import pytest
from cluster import lanai_lines, slurm_release
from harness import PATIENCE, STOCK

SEED, JOBS = int(os.environ.get("LANAI_TEST_SEED", 1)), int(os.environ.get("LANAI_TEST_JOBS", 110))
# Longer than Slurm's schedulers, or Lanai's lessons, take to get round to a job.
QUIET_SECONDS = 10
LINEAR = ["SelectTypeParameters=CR_Memory",
          f"TopologyPlugin=topology/{'flat' if slurm_release() >= (25, 5) else 'none'}"]


def submit(slurm, options, report):
    """None if Slurm turns it down. A job reports on itself, since its record changes when it ends."""
    script = f"scontrol -d show job $SLURM_JOB_ID >{report}.$SLURM_JOB_ID"
    answer = slurm.command("sbatch", "--parsable", "-o/dev/null", *options.split(), "--wrap", script, status=None)
    return answer.split()[0] if re.match(r"\d+\n", answer) else None


def wait_until_quiet(slurm):
    queue, changed_at, deadline = None, time.monotonic(), time.monotonic() + 5 * PATIENCE
    while queue != "" and time.monotonic() < changed_at + QUIET_SECONDS:
        assert time.monotonic() < deadline
        time.sleep(0.2)
        before, queue = queue, slurm.run("squeue", "-ho%i %t")
        changed_at = changed_at if queue == before and set(queue.split()[1::2]) == {"PD"} else time.monotonic()


def run_all(slurm, wishes, name):
    """By wish, what it reported; None if it never ran."""
    reports = slurm.root / name
    reports.mkdir()
    jobs = [submit(slurm, wish.options, reports / str(index)) for index, wish in enumerate(wishes)]
    first = next(job for job in jobs if job)
    others = {"array": "--array=1-6%2", "het": "-n2 : -n3 -Cib : -pshared", "after": f"-dafter:{first}",
              "afterany": f"-dafterany:{first}", "singleton": "-dsingleton -Jonly"}
    for kind, options in others.items():
        submit(slurm, options, reports / kind)
    wait_until_quiet(slurm)
    print(slurm.run("squeue", "-o%i %r"),
          {job: wish.options for job, wish in zip(jobs, wishes) if job in slurm.refusals()})
    slurm.drain()
    assert {kind: len(list(reports.glob(f"{kind}.*"))) for kind in others} == dict.fromkeys(others, 1) | {"array": 6}
    texts = [next((path.read_text() for path in reports.glob(f"{index}.*")), None) for index in range(len(wishes))]
    return [text and dict(re.findall(r"(\S+?)=(\S*)", text), details=text) for text in texts]


@pytest.mark.parametrize("select", ["cons_tres", "linear"])
def test_every_job_that_runs_under_backfill_runs_under_lanai(slurm, select):
    wishes = mix.wishes(SEED, JOBS)
    if select == "linear":
        wishes = [wish for wish in wishes if not re.search(r"--gpus|-gpu|core-spec", wish.options)][:JOBS // 3]
    mix.boot(slurm, f"SelectType=select/{select}", *LINEAR * (select == "linear"),
             scheduler=STOCK)
    stock = run_all(slurm, wishes, "stock")
    slurm.switch(lanai_lines())
    lanai = run_all(slurm, wishes, "lanai")

    ran = [(wish, theirs, ours) for wish, theirs, ours in zip(wishes, stock, lanai) if theirs]
    assert len(ran) > 0.7 * len(wishes)
    assert [wish.options for wish, _, ours in ran if not ours] == []
    # Slurm itself reads a few mixtures loosely, and then so may Lanai.
    exact = [(wish, ours) for wish, theirs, ours in ran if not wish.objection(theirs)]
    assert len(exact) > 0.9 * len(ran)
    assert [(wish.options, wish.objection(ours)) for wish, ours in exact if wish.objection(ours)] == []
    # Some are races with jobs that are ending, of which a busy machine has more.
    assert len(set(slurm.refusals())) <= len(ran) // 5
