"""Users and an admin at work, and the checks that what they were promised holds."""

import json
import re
import time
from collections import Counter, defaultdict
from dataclasses import dataclass, field

from harness import PATIENCE, until
from soak_site import ACCOUNTS, LAB_QUOTA, LICENCES, VIP_LIMIT

# Its second argument is its seconds of work. A suspension stops that.
JOB = """#!/bin/bash
began=$EPOCHREALTIME
echo "$1 $began $began" >>{root}/runs
for ((second = 0; second < $2; second++)); do sleep 1; done
echo "$1 $began $EPOCHREALTIME" >>{root}/runs
"""
ARRIVALS = {"chem": 0.2, "bio": 0.2, "guest": 0.4, "vip": 0.15}  # the chance in each tick
TICK = 0.6
UNDER_WAY = ("PENDING", "RUNNING", "SUSPENDED", "COMPLETING", "CONFIGURING", "REQUEUED")
REQUEUE = r"lanai: job {0} is requeued|lanai: JobId={0} (?:ended at its warning|was requeued before)|" \
          r"JobId={0} due to (?:node )?failure|Batch JobId={0} missing|requeue JobId={0} per user/system"


@dataclass
class Job:
    name: str
    account: str
    procs: int
    seconds: int
    submitted: float
    usage_before: float
    log_offsets: list
    was_submitted_held: bool
    id: str = ""
    state: str = "PENDING"
    held_at_run: int | None = None
    completed: float = 0
    owed: int = 0
    starts: list = field(default_factory=list)
    ends: list = field(default_factory=list)


def usage_in(document):
    return {each["name"]: sum(each["windows"]) for each in document["fairshare"].get("credentials", ())
            if each["type"] == "account"}


class Traffic:
    def __init__(self, site, chance):
        self.site, self.chance = site, chance
        self.all_jobs, self.jobs = {}, {}  # by name; the second has those that are not over
        self.reservations, self.usage = set(), {}
        self.haunted = set()  # accounts with a job whose end a killed Slurm has forgotten
        self.last_haunted = {}
        self.findings, self.counts = defaultdict(list), Counter()
        # slurmctld saves its jobs every 5 s, and a kill makes it forget what came after, under any scheduler.
        self.forgotten, self.steps_back = [], []
        self.takes_arrivals = True
        self.script = site.root / "job"
        self.script.write_text(JOB.format(root=site.root))
        (site.root / "runs").touch()
        self.runs = open(site.root / "runs")

    def find(self, check, text):
        if text not in self.findings[check]:
            self.findings[check].append(text)
            print(f"FINDING {check}: {text}", flush=True)

    def forgettable(self, *moments):
        return sum(saved - 1 <= moment <= killed + 1 for moment in moments for saved, killed in self.forgotten)

    def submit(self, team, *options):
        free = sorted(set(ACCOUNTS[team]) - {job.account for job in self.jobs.values()} - self.haunted)
        if not free:
            return None
        self.counts["submitted"] += 1
        account = self.chance.choice(free)
        procs, seconds = (1, 0) if team == "canary" else (self.chance.choice((2, 3, 4)), self.chance.randint(4, 9))
        job = Job(f"job{self.counts['submitted']}", account, procs, seconds, time.time(), self.usage.get(account, 0),
                  [(self.site.root / log).stat().st_size for log in ("slurmctld.log", "backup.log")],
                  "--hold" in options)
        licences = ["-Lsolver"] if team == "guest" and self.chance.random() < 0.5 else []
        said = self.site.attempt("sbatch", "--parsable", "-o/dev/null", "-t600", "-N1", f"-n{procs}", f"-A{account}",
                                 f"-J{job.name}", *licences, *options, self.script, job.name, seconds)
        if said is None:
            return None
        job.id = said.split()[0]
        self.jobs[job.name] = self.all_jobs[job.name] = job
        return job

    def ask(self, *command):
        said = self.site.attempt(*command, "--json")
        return said and json.loads(said)

    def read_runs(self):
        for name, *moments in map(str.split, self.runs):
            job, (began, moment) = self.all_jobs.get(name), map(float, moments)
            if not job:
                continue
            (job.starts if moment == began else job.ends).append(moment)
            if any(began < start < moment for start in job.starts):
                self.find("twice", f"job {job.id} ran twice at once")
            if job.completed and moment == began and not self.forgettable(job.ends[-1], job.completed):
                self.find("twice", f"job {job.id} ran again after it was COMPLETED")

    def look(self):
        said = self.site.attempt("squeue", "-h", "-tall", "-o%j|%T|%C|%W|%a|%r")
        if said is None:
            return
        self.read_runs()
        rows = {row[0]: row for row in (line.split("|") for line in said.splitlines())}
        self.check_quotas([row for row in rows.values() if row[1] == "RUNNING"])
        self.haunted = {account for name, state, _, _, account, _ in rows.values()
                        if name not in self.jobs and state in UNDER_WAY}
        self.last_haunted |= dict.fromkeys(self.haunted, time.time())
        over = []
        for job in list(self.jobs.values()):
            if job.name not in rows:
                self.lose(job, "is unknown to Slurm",
                          self.forgettable(job.submitted) and "jobs that a killed Slurm had not saved")
                continue
            _, state, *_, reason = rows[job.name]
            job.state = state
            if job.held_at_run is not None and len(job.starts) > job.held_at_run:
                self.find("hold", f"job {job.id} started while it was held")
            if state == "COMPLETED":
                over.append(job)
            elif "launch failed" in reason or "requeued in held state" in reason:
                self.counts["launches that Slurm failed and held"] += 1
                self.site.attempt("scontrol", "release", job.id)
            elif state not in UNDER_WAY:
                self.lose(job, f"ended {state}")
        self.settle(over)

    def lose(self, job, how, excuse=None):
        del self.jobs[job.name]
        if excuse:
            self.counts[excuse] += 1
        else:
            self.find("lost", f"job {job.id} {how}")
            for log in sorted(self.site.root.glob("*.log")):
                for line in re.findall(rf".*(?:JobId=|[Jj]ob ){job.id}\b.*", log.read_text(errors="replace")):
                    print(f"  {log.name}: {line}", flush=True)

    def check_quotas(self, running):
        procs = Counter()
        for _, _, count, licences, account, _ in running:
            procs[account.rstrip("0123456789")] += int(count)
            procs["solver"] += "solver" in licences
        for what, used, most in [("the lab's processors", procs["chem"] + procs["bio"], LAB_QUOTA),
                                 ("slurmdbd's GrpTRES", procs["vip"], VIP_LIMIT),
                                 ("the licences", procs["solver"], LICENCES)]:
            self.counts[f"looks with {what} nearly used up"] += most - 1 <= used <= most
            if used > most:
                self.find("quota", f"{used} of {what} are in use, past {most}")

    def read_usage(self):
        if report := self.ask("diagnose", "-f"):
            self.usage = usage_in(report)
        return report

    def settle(self, over):
        for job in over if over and self.read_usage() else ():
            del self.jobs[job.name]
            job.completed = time.time()
            self.counts["completed"] += 1
            self.check_runs(job)
            self.check_charge(job)

    def log_since(self, job):
        text = ""
        for name, offset in zip(("slurmctld.log", "backup.log"), job.log_offsets):
            with open(self.site.root / name, errors="replace") as log:
                log.seek(offset)
                text += log.read()
        return text

    def check_runs(self, job):
        if not job.ends:
            self.find("lost", f"job {job.id} is COMPLETED, but its script never ended")
        if len(job.starts) < 2:
            return
        requeues = len(re.findall(REQUEUE.format(job.id + r"\b"), self.log_since(job)))
        if len(job.starts) > 1 + requeues + self.forgettable(*job.starts[:-1]):
            self.find("twice", f"job {job.id} ran {len(job.starts)} times, with {requeues} requeues")
        elif len(job.starts) > 1 + requeues:
            self.counts["starts that a killed Slurm had not saved"] += 1

    def check_charge(self, job):
        """Times are whole seconds. Slurm's own elapsed time is short, too, for a run during a step back."""
        if not job.ends or any(job.starts[0] - 1 <= moment <= time.time() for moment in self.steps_back):
            return
        charged = self.usage.get(job.account, 0) - job.usage_before
        # A process runs on for 2 s after Slurm has suspended it.
        suspensions = len(re.findall(rf"lanai: (job {job.id} is|JobId={job.id} was) suspended", self.log_since(job)))
        job.owed = max(job.procs * (job.seconds - 1 - 3 * suspensions), 0)
        self.counts["charges checked"] += job.owed > 0
        if charged < job.owed:
            self.find("fairshare", f"job {job.id} ran {job.seconds} s on {job.procs} processors, "
                                   f"and was charged {charged}")

    def expect_restart(self):
        """Where a step back was never saved, nothing can say which time since the last save has been charged.
        Nor can a job's charge be told from the unsaved, requeued runs of another in its account."""
        state = self.site.disk / "state.json"
        saved_at, saved = state.stat().st_mtime, usage_in(json.loads(state.read_text()))
        is_confused = self.steps_back and saved_at < self.steps_back[-1] + 1
        if is_confused:
            self.steps_back.append(time.time())
        for job in self.all_jobs.values():
            if is_confused or self.last_haunted.get(job.account, 0) > saved_at:
                job.usage_before = min(job.usage_before, saved.get(job.account, 0))
            job.owed = 0 if is_confused else job.owed

    def check_charges_outlast_a_restart(self):
        """What was not saved of the last minute's jobs must have been made up from Slurm's records."""
        until("the usage", self.read_usage)
        due = {}
        for job in self.all_jobs.values():
            if job.completed > time.time() - 60 and not self.forgettable(*job.starts, *job.ends):
                due[job.account] = due.get(job.account, job.usage_before) + job.owed
        for account, least in due.items():
            if self.usage.get(account, 0) < least:
                self.find("fairshare", f"after a restart {account} has used {self.usage.get(account)}, not {least}")
        for job in self.all_jobs.values():
            job.usage_before = min(job.usage_before, self.usage.get(job.account, 0))

    def administer(self):
        held = [job for job in self.jobs.values() if job.held_at_run is not None]
        if len(held) > 2:
            self.release(self.chance.choice(held))
        elif job := self.submit(self.chance.choice(("chem", "bio", "guest")), "--hold"):
            self.hold(job)
        if len(self.reservations) > 2:
            name = self.chance.choice(sorted(self.reservations))
            self.reservations.remove(name)
            self.site.attempt("releaseres", name)
        else:
            self.reserve()

    def hold(self, job):
        if self.site.attempt("sethold", job.id) is not None:
            job.held_at_run = len(job.starts)
            self.counts["holds"] += 1
        else:
            self.site.attempt("releasehold", job.id)
        self.site.attempt("scontrol", "release", job.id)

    def release(self, job):
        job.held_at_run = None
        self.site.attempt("releasehold", job.id)

    def reserve(self):
        self.counts["reservations"] += 1
        name = f"work{self.counts['reservations']}"
        if self.site.attempt("setres", "-n", name, "-s", f"+{self.counts['reservations']}:00:00:00", "-d", "1:00:00",
                             "n5") is not None:
            self.reservations.add(name)

    def check_promises(self):
        """Also lifts the holds that were never acknowledged, or whose release was not."""
        self.look()
        names = {each["name"] for each in self.ask("showres")["reservations"]}
        for name in self.reservations - names:
            self.find("reservation", f"{name} is gone")
        for name in {name for name in names if name.startswith("work")} - self.reservations:
            self.site.attempt("releaseres", name)
        states = {each["id"]: each["state"] for each in self.ask("showq", "-b")["jobs"]}
        slurms = (self.site.attempt("squeue", "-h", "-tPD", "-o%i %r") or "").splitlines()
        for job in self.jobs.values():
            if f"{job.id} JobHeldUser" in slurms or f"{job.id} JobHeldAdmin" in slurms:
                if not job.was_submitted_held:
                    self.find("suspended", f"job {job.id} is held, though nobody asked for that")
                self.site.attempt("scontrol", "release", job.id)
            elif f"{job.id} BeginTime" in slurms:  # Slurm's own reason shows in place of the hold
                continue
            elif job.held_at_run is not None and states.get(job.id) != "SystemHold":
                self.find("hold", f"job {job.id} is {states.get(job.id, job.state)}, not held")
            elif job.held_at_run is None and states.get(job.id) == "SystemHold":
                self.site.attempt("releasehold", job.id)

    def tick(self):
        began = time.monotonic()
        self.look()
        for team, chance in ARRIVALS.items() if self.takes_arrivals else ():
            if self.chance.random() < chance:
                self.submit(team)
        if self.takes_arrivals and self.chance.random() < 0.1:
            self.administer()
        time.sleep(max(began + TICK - time.monotonic(), 0))

    def live(self, seconds):
        end = time.monotonic() + seconds
        while time.monotonic() < end:
            self.tick()

    def resume_nodes(self):
        """Slurm drains a node that is sent a job which it already has."""
        for node, reason in map(str.split, self.site.run("sinfo", "-hNR", "-o%N %.4E").splitlines()):
            if reason != "soak":
                self.counts["nodes that Slurm drained"] += 1
                self.site.attempt("scontrol", "update", f"nodename={node}", "state=resume")

    def ask_nodes_to_register(self):
        """Only then does Slurm learn of a job whose end it has forgotten."""
        self.site.attempt("scontrol", "reconfigure")

    def check_scheduling(self, patience=PATIENCE / 4):
        """A job with a node to itself must start."""
        end, canary = time.monotonic() + patience, None
        while not (canary and canary.starts):
            if time.monotonic() > end:
                self.find("stall", self.site.command("checkjob", canary.id, status=None) + self.site.run("sinfo")
                          if canary else "no job could be submitted")
                return
            if self.haunted >= set(ACCOUNTS["canary"]):
                self.ask_nodes_to_register()
            # One that is lost is for that check to judge.
            canary = canary if canary and canary.name in self.jobs else self.submit("canary", "-pcanary")
            self.tick()

    def drain(self, patience):
        self.takes_arrivals = False
        for job in self.jobs.values():
            self.release(job)
        end = time.monotonic() + patience
        while self.jobs and time.monotonic() < end:
            self.ask_nodes_to_register()
            self.live(8)
            self.resume_nodes()
            self.check_promises()
        for job in self.jobs.values():
            self.find("suspended" if job.state == "SUSPENDED" else "lost", f"job {job.id} is still {job.state}")
