"""Runs jobs on a private cluster while random faults strike it, and checks that nothing promised is lost."""

import argparse
import os
import random
import re
import socket
import sys
import time
from collections import Counter

from cluster import private_cluster
from faults import CLASHES, END_THE_PRIMARY, FAULTS
from harness import until
from soak_site import Site
from traffic import Traffic

CHECKS = {"lost", "twice", "suspended", "quota", "hold", "reservation", "fairshare", "stall", "memory", "descriptors",
          "threads", "crash"}
# Memory can be compared only within one process, so the last faults leave the primary alive.
CALM_SHARE = 0.3
MOST_GROWTH = {"memory": 512, "descriptors": 2, "threads": 2}


class Soak:
    def __init__(self, site, seed):
        self.site, self.chance = site, random.Random(seed)
        self.traffic = Traffic(site, random.Random(seed))
        self.in_force, self.struck = {}, Counter()

    def may_strike(self, fault, is_calm):
        return not (fault in self.in_force or (is_calm and fault in END_THE_PRIMARY)
                    or any(fault in clash and clash & set(self.in_force) for clash in CLASHES))

    def strike(self, number, is_calm):
        fault = self.chance.choice([fault for fault in FAULTS if self.may_strike(fault, is_calm)])
        print(f"{time.strftime('%T')} fault {number}: {fault.__name__}", flush=True)
        self.struck[fault.__name__] += 1
        course = fault(self.site, self.traffic)
        for _ in course:
            self.in_force[fault] = course, number + self.chance.randint(0, 3)
            break

    def mend(self, next_number):
        for fault, (course, last_number) in list(self.in_force.items()):
            if last_number < next_number:
                del self.in_force[fault]
                next(course, None)

    def check(self):
        if dead := self.site.dead_controllers():
            which = "backup" if dead[0] is self.site.backup else "slurmctld"
            print(*(self.site.root / f"{which}.log").read_text(errors="replace").splitlines()[-30:], sep="\n")
            self.traffic.find("crash", f"{which} has ended by itself, with status {dead[0].returncode}")
            return False
        self.traffic.resume_nodes()
        self.traffic.check_scheduling()
        self.traffic.check_promises()
        return True

    def empty_slurms_queues(self):
        """Slurm's messages on their way take threads and descriptors, and 16 kB each."""
        for second in range(90):
            if not self.site.messages_on_their_way():
                return
            if second == 30:
                self.traffic.counts["queues for slurmdbd that stuck"] += 1
                self.site.free_slurmdbd()
            time.sleep(1)

    def come_to_rest(self):
        """Every fault is mended, and every job ends and is purged, so that footprints can be compared."""
        self.mend(float("inf"))
        self.traffic.drain(180)
        deadline = time.monotonic() + 60
        while self.site.attempt("squeue", "-h", "-tall") != "" and time.monotonic() < deadline:
            self.site.attempt("scontrol", "reconfigure")
            self.site.step_clock(130)
            time.sleep(3)
        self.empty_slurms_queues()
        self.traffic.takes_arrivals = True
        return self.site.footprint()

    def check_growth(self, first, last):
        print("its threads are now:", *self.site.thread_names())
        for what, most in MOST_GROWTH.items():
            print(f"{what} of slurmctld: {first[what]}, then {last[what]}")
            if last[what] > first[what] + most:
                self.traffic.find(what, f"it grew from {first[what]} to {last[what]}")

    def endure(self, numbers, is_calm):
        for number in numbers:
            self.mend(number)
            self.strike(number, is_calm)
            self.traffic.live(self.chance.uniform(0.3, 1.5))
            if not self.check():
                return False
        return True

    def run(self, count):
        first_calm = round(count * (1 - CALM_SHARE)) + 1
        self.traffic.live(10)
        if not self.endure(range(1, first_calm), is_calm=False):
            return
        before = self.come_to_rest()
        if self.endure(range(first_calm, count + 1), is_calm=True):
            self.check_growth(before, self.come_to_rest())

    def sabotage(self):
        """Does behind the checks' backs what each of them is there to see."""
        site, traffic = self.site, self.traffic

        def running(team):
            job = traffic.submit(team)
            until("a start", lambda: traffic.look() or job.starts)
            return job
        before = site.footprint()
        site.cancel(running("guest").id)
        site.run("scontrol", "requeue", running("guest").id)
        site.run("scontrol", "suspend", running("guest").id)
        traffic.hold(held := traffic.submit("guest", "--hold"))
        site.run("releasehold", held.id)
        traffic.reserve()
        site.run("releaseres", *traffic.reservations)
        site.set_policy(site.policy(quota=24).replace("DEDICATEDPS", "NONE"))
        while traffic.submit("chem") or traffic.submit("bio"):
            pass
        traffic.takes_arrivals = False
        traffic.live(25)
        site.run("schedctl", "-s")
        traffic.check_scheduling(3)
        site.run("schedctl", "-r")
        traffic.drain(30)
        site.run("sbatch", "--hold", "-Acanary0", "--array=0-1000", "--wrap=true")
        site.run("scontrol", "update", f"jobid={site.run('squeue', '-ho%F', '-tPD').split()[-1]}_[0-999]", "nice=1")
        idlers = [socket.create_connection(("127.0.0.1", site.port)) for _ in range(8)]
        self.check_growth(before, site.footprint())
        for idler in idlers:
            idler.close()
        site.backup.kill()
        site.backup.wait()
        self.check()

    def summarize(self):
        log = self.site.logs()
        evictions = Counter(re.findall(r"lanai: job \S+ is (requeued|suspended) for", log))
        evictions["waits for own cores"] = log.count("stays suspended")
        for name, count in [*sorted(self.struck.items()), *sorted((self.traffic.counts + evictions).items())]:
            print(f"{count:6} {name}")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--faults", type=int, default=200)
    parser.add_argument("--sabotage", action="store_true", help="no faults; succeed only if every check can fail")
    parser.add_argument("--keep", action="store_true", help="keep the cluster's directory, with its logs")
    options = parser.parse_args()
    with private_cluster(int(os.environ.get("LANAI_TEST_PORT", 23000)), options.keep, Site) as site:
        site.open()
        soak = Soak(site, options.seed)
        soak.sabotage() if options.sabotage else soak.run(options.faults)
        soak.summarize()
    failed = set(soak.traffic.findings)
    if options.sabotage:
        print(f"checks that saw nothing: {', '.join(sorted(CHECKS - failed)) or 'none'}")
        return failed != CHECKS
    print(f"checks that failed: {', '.join(sorted(failed)) or 'none'}")
    return bool(failed)


if __name__ == "__main__":
    sys.exit(main())
