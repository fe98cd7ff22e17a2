"""Standing and admin reservations, beside Slurm's own."""

import signal
import time

from harness import ALICE, me, needs_root, until


def hosts(slurm, name):
    return slurm.json("showres", name)["reservations"][0]["hosts"]


def test_an_admin_reservation_holds_across_a_crash_until_it_is_released(slurm):
    slurm.boot()
    assert "reservation 'maint.0' created on 2 nodes (8 tasks)" in slurm.run("setres", "-n", "maint", "-s", "+00:30:00",
                                                                             "-d", "1:00:00", "ALL")
    slurm.restart(signal.SIGKILL)
    short, long = slurm.sbatch(), slurm.sbatch("-t45")
    slurm.runs(short)
    slurm.waits(long, "reservation maint.0")
    assert slurm.start_of(long) == slurm.json("showres", "maint")["reservations"][0]["end"]
    assert "no node matches" in slurm.command("setres", "nosuch", status=1)
    assert "cannot locate reservation" in slurm.command("releaseres", "nosuch", status=1)
    slurm.run("releaseres", "maint.0")
    slurm.runs(long)


@needs_root
def test_a_standing_reservation_admits_its_users_and_binds_by_name(slurm):
    slurm.boot(f"RSVPROFILE[course] USERLIST={ALICE} FLAGS=BYNAME\n"
               "SRCFG[lab] RSVPROFILE=course PERIOD=INFINITY TASKCOUNT=1", nodes=3)
    assert hosts(slurm, "lab") == "n3"
    slurm.run("scontrol", "create", "reservation=own", "nodes=n2", "starttime=now", "duration=60", f"users={me()}")
    outside = slurm.sbatch("-n4", user=ALICE)
    unnamed, stranger = slurm.sbatch(user=ALICE), slurm.sbatch("--comment=advres:lab")
    bound, slurms = slurm.sbatch("--comment=advres:lab", user=ALICE), slurm.sbatch("--reservation=own")
    slurm.runs(outside, bound, slurms)
    assert [slurm.field(job, "N") for job in (outside, slurms, bound)] == ["n1", "n2", "n3"]
    slurm.waits(unnamed, "reservation own")
    slurm.waits(stranger, "a reservation named lab")
    slurm.cancel(outside, unnamed)
    slurm.restart()
    assert hosts(slurm, "lab") == "n3"
    slurm.run("setres", "-R", "course", "-d", "1:00:00", "n1")
    by_profile = slurm.sbatch("--comment=advres:course", user=ALICE)
    slurm.runs(by_profile)
    assert slurm.field(by_profile, "N") == "n1"


def test_flexible_reservations_move(slurm):
    slurm.boot("SRCFG[spare] PERIOD=INFINITY TASKCOUNT=1 FLAGS=SPACEFLEX")
    slurm.run("scontrol", "update", "nodename=n1", "state=drain", "reason=test")
    until("the reservation to be on n2", lambda: hosts(slurm, "spare") == "n2")
    slurm.run("scontrol", "update", "nodename=n1", "state=resume")
    slurm.run("scontrol", "update", "nodename=n2", "state=drain", "reason=test")
    until("the reservation to move", lambda: hosts(slurm, "spare") == "n1")
    slurm.set_policy("")
    job = slurm.sbatch()
    slurm.runs(job)
    until("Lanai to see it run", lambda: slurm.entry(job)["state"] == "Running")
    slurm.run("setres", "-n", "next", "-d", "1:00:00", "-x", "TIMEFLEX", "n1")
    assert slurm.json("showres", "next")["reservations"][0]["start"] == int(slurm.field(job, "e")) > time.time()
