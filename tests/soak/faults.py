"""The faults. Each is a generator: it does the harm, and if it then yields, is resumed later to mend it."""

import signal
import time

from accounting import start_slurmdbd
from cluster import slurm_release
from harness import until


def kill_primary(site, traffic):
    site.stop_controller(signal.SIGKILL)
    traffic.forgotten.append(((site.root / "state" / "job_state").stat().st_mtime, time.time()))


def start_primary(site, traffic):
    traffic.expect_restart()
    site.start_controller()
    traffic.check_charges_outlast_a_restart()


def kill(site, traffic):
    kill_primary(site, traffic)
    start_primary(site, traffic)
    yield from ()


def reconfigure(site, traffic):
    site.attempt("scontrol", "reconfigure")
    until("Lanai", site.answers)
    yield from ()


def broken_policy(site, traffic):
    """What is left of it would lift the quota."""
    if traffic.chance.random() < 0.3:
        site.policy_file.unlink()
    else:
        site.policy_file.write_text(site.policy(quota=24) + traffic.chance.choice(
            ("BACKFILLPOLCY NONE", "USERCFG[ MAXJOB=1", "QUOTACFG[lab] JOBS=nobody")) + "\n")
    site.command("lanai", "reload", status=1)
    yield
    site.set_policy(site.policy())


def node_down(site, traffic):
    node = traffic.chance.choice(site.WORKERS)
    site.run("scontrol", "update", f"nodename=n{node}", "state=down", "reason=soak")
    yield
    site.attempt("scontrol", "update", f"nodename=n{node}", "state=resume")


def slurmdbd_away(site, traffic):
    site.slurmdbd.kill()
    site.slurmdbd.wait()
    yield
    start_slurmdbd(site)


def take_over(site, traffic):
    def take_overs():
        return (site.root / "backup.log").read_text().count("Running as primary controller")
    before = take_overs()
    if traffic.chance.random() < 0.5:
        kill_primary(site, traffic)
    else:
        site.stop_controller()
    site.backup_rules = True
    traffic.expect_restart()
    site.attempt("scontrol", "takeover")
    until("the take-over", lambda: take_overs() > before and site.answers())
    traffic.check_charges_outlast_a_restart()
    yield
    site.backup_rules = False
    start_primary(site, traffic)
    # Under any scheduler, its second hand-back would end in a crash.
    if slurm_release() < (23, 2) and site.backup.poll() is None:
        site.backup.kill()
        site.backup.wait()
        site.backup = site.start_backup()


def full_disk(site, traffic):
    site.command("dd", "if=/dev/zero", f"of={site.disk}/filler", "bs=4096", status=1)
    yield
    (site.disk / "filler").unlink()


def read_only_disk(site, traffic):
    until("a moment with no file open", lambda: site.succeeds("mount", "-o", "remount,ro", site.disk))
    yield
    site.run("mount", "-o", "remount,rw", str(site.disk))


def hung_lmutil(site, traffic):
    (site.root / "hang").touch()
    yield
    (site.root / "hang").unlink()


def clock_step(site, traffic):
    """Slurm itself stands still for as long as a step back, so those are short."""
    seconds = traffic.chance.choice((-20, -10, -3, 5, 30, 90))
    print(f"  by {seconds} s", flush=True)
    site.step_clock(seconds)
    if seconds < 0:
        traffic.steps_back.append(time.time())
    yield from ()


FAULTS = [kill, kill, reconfigure, broken_policy, node_down, slurmdbd_away, take_over, full_disk, read_only_disk,
          hung_lmutil, clock_step]
END_THE_PRIMARY = {kill, take_over}
# No two of a set are in force together.
CLASHES = [END_THE_PRIMARY, {full_disk, read_only_disk}]
