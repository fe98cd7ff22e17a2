"""Finding the policy file, and what happens when it is broken."""

import json
import signal

from harness import until

ONE_JOB = "USERCFG[DEFAULT] MAXJOB=1"
BROKEN = "BACKFILLPOLCY NONE\nUSERCFG[DEFAULT] MAXJOB=many\nDEFERTIME 10:00"


def test_the_last_good_policy_stays_in_force(slurm):
    slurm.boot(ONE_JOB, name="maui.cfg")
    first, second = slurm.sbatch(), slurm.sbatch()
    slurm.runs(first)
    slurm.waits(second, "maui.cfg:1")
    said = slurm.set_policy(BROKEN, status=1)
    for text in (said, slurm.log()):
        assert "maui.cfg:1: error: BACKFILLPOLCY is not known; did you mean BACKFILLPOLICY?" in text
        assert "maui.cfg:2: error" in text and "maui.cfg:3: error" in text
    slurm.reconfigure()
    slurm.restart()
    assert "the last good policy is in force" in slurm.command("showq")
    slurm.waits(second, "MAXJOB of 1")
    slurm.policy_file.unlink()
    assert "has vanished" in slurm.command("lanai", "reload", status=1)
    slurm.cancel(first)
    third = slurm.sbatch()
    slurm.runs(second)
    slurm.waits(third, "MAXJOB of 1")
    slurm.policy_file.write_text("")
    slurm.reconfigure()
    slurm.runs(third)
    assert "warning" not in slurm.command("showq")


def test_with_no_good_policy_nothing_starts(slurm):
    slurm.boot("SERVERMODE TEST")
    job = slurm.sbatch()
    slurm.waits(job, "lanai.cfg:1: error: SERVERMODE TEST")
    slurm.reconfigure()
    slurm.spawn("srun.log", "srun", "true")
    until("the srun", lambda: len(slurm.json("showq", "-b")["jobs"]) == 2)
    assert set(slurm.run("squeue", "-ho%T").split()) == {"PENDING"}
    slurm.set_policy("")
    slurm.runs(job)


def test_a_named_file_and_its_includes(slurm):
    (slurm.root / "limits.cfg").write_text(ONE_JOB)
    slurm.boot("#INCLUDE limits.cfg", "SchedulerParameters=lanai_config=site.cfg,bf_interval=5", name="site.cfg")
    slurm.runs(slurm.sbatch())
    second = slurm.sbatch()
    slurm.waits(second, "limits.cfg:1")
    assert "site.cfg loads" in slurm.command("lanai", "check")
    (slurm.root / "limits.cfg").unlink()
    assert "limits.cfg has vanished" in slurm.command("lanai", "reload", status=1)
    slurm.waits(second, "limits.cfg:1")


def test_the_starting_file_loads_and_changes_nothing(slurm):
    slurm.boot()
    starting = slurm.run("lanai", "init")
    assert "#NODECFG[n[1-2]] PARTITION=all" in starting
    slurm.set_policy(starting)
    assert "warning" not in slurm.command("lanai", "check", "--strict")
    slurm.set_policy("\n".join(line.lstrip("#") for line in starting.splitlines() if not line.startswith("# ")))
    slurm.runs(slurm.sbatch())


def test_damaged_state_is_set_aside_and_newer_state_is_left_alone(slurm):
    slurm.boot()
    slurm.run("setres", "-n", "keep", "n1")
    slurm.run("setres", "-n", "more", "n1")
    slurm.stop_controller(signal.SIGKILL)
    state = slurm.root / "state" / "lanai" / "state.json"
    state.write_text(state.read_text()[:40])
    slurm.start_controller()
    until("Lanai", slurm.answers)
    assert "keep.0" in slurm.run("showres") and "its previous copy is used" in slurm.log()
    assert len(list(state.parent.glob("state.json.damaged-*"))) == 1

    slurm.stop_controller()
    newer = json.dumps(json.loads(state.read_text()) | {"version": 99})
    state.write_text(newer)
    slurm.start_controller()
    slurm.waits(slurm.sbatch(), "from a newer Lanai")
    slurm.restart()
    assert state.read_text() == newer
