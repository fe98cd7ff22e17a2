"""The commands of docs/torque.md that need a server, and what the page says of each."""

from torque_site import until


def submit(torque, command):
    return torque.run(*command.split(), "-j", "oe", stdin="exec sleep 600\n", user="alice").split(".")[0]


def test_qsub_and_qstat(torque):
    torque.boot(nodes=["np=4"])
    torque.runs(alone := submit(torque, "qsub -n"))
    later, humble, plain = (submit(torque, each) for each in ("qsub -a 209901011200", "qsub -p -100", "qsub"))
    torque.waits(later, "start time")
    for job in (humble, plain):
        torque.waits(job, "0 are free")
    assert "0 are free" in torque.run("qstat", "-s")
    assert [job["id"] for job in torque.json("showq", "-i")["jobs"]] == [plain, humble]
    torque.cancel(alone)
    torque.runs(humble, plain)
    assert torque.state(later) == "W"


def test_watching_and_recording(torque):
    torque.boot(schedules=False)
    job = torque.qsub("-v COLOUR=teal")
    torque.run("lanaid", "--record", "DIR")
    assert "COLOUR=teal" in (torque.root / "DIR" / "jobs.txt").read_text()
    torque.spawn("lanaid.log", "lanaid", "--test", "--state", "state")
    until("a verdict", lambda: f"job {job} would start" in torque.log())
    assert torque.state(job) == "Q"
