"""BACKFILLPOLICY PREDICTIVE under a real slurmctld."""

import json

from harness import ALICE, BOB, needs_root, until

pytestmark = needs_root


def prediction(slurm, job):
    return slurm.entry(job)["prediction"]


def test_it_learns_and_keeps_that_across_a_restart(slurm):
    slurm.boot("BACKFILLPOLICY FIRSTFIT", "PrivateData=usage", nodes=1)
    slurm.completes(*(slurm.sbatch("-t600", "true", user=ALICE) for _ in range(4)))
    slurm.set_policy("BACKFILLPOLICY PREDICTIVE")
    slurm.runs(blocker := slurm.sbatch("-n4"))
    unknown, short = (slurm.sbatch("-n4 -t600", user=user) for user in (BOB, ALICE))
    until("the short job to go first", lambda: [job["id"] for job in slurm.json("showq")["jobs"]] == [
        blocker, short, unknown])
    learned = prediction(slurm, short)
    assert learned["evidence"] == 4 and learned["run_time"] < 60 < 3600 < prediction(slurm, unknown)["run_time"]

    slurm.restart()
    assert prediction(slurm, short) == learned
    slurm.reconfigure()
    assert prediction(slurm, short) == learned
    # Slurm still has the jobs that ended. With one more in the file, only that can be the source.
    slurm.stop_controller()
    saved = slurm.root / "state" / "lanai" / "state.json"
    state = json.loads(saved.read_text())
    [habits] = [user for user in state["learned"]["users"] if user["name"] == ALICE]
    habits["runs"] += [1, 36000, 1]
    saved.write_text(json.dumps(state))
    slurm.start_controller()
    until("Lanai", slurm.answers)
    assert prediction(slurm, short)["evidence"] == 5
    until("the node to report", lambda: slurm.succeeds("showstart", unknown))

    assert "it is predicted to run" in slurm.command("checkjob", short, user=ALICE)
    assert "in the queue" not in slurm.command("checkjob", short, user=ALICE)
    assert "Likely start" in slurm.command("showstart", unknown, user=BOB)
    for view in (["checkjob", short], ["showstart", short], ["lanai", "state", "save"]):
        seen = json.loads(slurm.command(*view, "--json", user=BOB))
        assert [job.get("prediction") for job in seen["jobs"] if job["id"] == short] == [None]
        assert "learned" not in json.dumps(seen)

    slurm.cancel(blocker)
    slurm.runs(short)
    assert slurm.state(unknown) == "PENDING" and slurm.field(short, "l") == "10:00:00"


def test_a_job_past_the_target_is_not_passed(slurm):
    slurm.boot("BACKFILLPOLICY PREDICTIVE\nWAITTARGET 1", nodes=1)
    slurm.runs(blocker := slurm.sbatch("-n3"))
    wide = slurm.sbatch("-n4 -t6000", user=BOB)
    until("a firm reservation", lambda: prediction(slurm, wide).get("firm"))
    slurm.waits(narrow := slurm.sbatch("-t20", user=ALICE), "Priority")
    slurm.cancel(blocker)
    slurm.runs(wide)
    assert slurm.state(narrow) == "PENDING"
