"""A private cluster with real slurmd, scheduled by the installed Lanai."""

import getpass
import json
import mmap
import os
import pwd
import re
import shutil
import signal
import subprocess
import time
from collections import Counter
from pathlib import Path

import pytest
from cluster import LOOPBACK, Cluster, lanai_lines, slurm_release, wait_for
from support import INSTALL

PATIENCE = int(os.environ.get("LANAI_TEST_PATIENCE", 120))
# Accounts that every Debian system has.
ALICE, BOB = "daemon", "bin"
needs_root = pytest.mark.skipif(os.getuid() != 0, reason="only root can act as other users")
BACKUP = "SlurmctldHost=backup(127.0.0.2)"
# Slurm's own schedulers, at their quickest.
STOCK = ["SchedulerType=sched/backfill", "SchedulerParameters=bf_interval=1,batch_sched_delay=0,sched_min_interval=0"]


def since(*release):
    return pytest.mark.skipif(slurm_release() < release, reason=f"it needs Slurm {release[0]}.{release[1]:02}")


def until(what, ready):
    """A long wait asks less often: each question starts a program, and all of them together would fill a core."""
    began = time.monotonic()
    wait_for(what, lambda: ready() or time.sleep(min((time.monotonic() - began) / 6, 0.35)), PATIENCE, 0.05)


class LiveCluster(Cluster):
    lines = preamble = ()

    def node_line(self, number, cpus, options):
        settings = {"CPUs": cpus, "Sockets": 1, "CoresPerSocket": cpus, "ThreadsPerCore": 1, "RealMemory": 4000,
                    **dict(word.split("=") for word in options.split())}
        return f"NodeName=n{number} {LOOPBACK} Port={self.port + number} " + " ".join(
            f"{name}={value}" for name, value in settings.items())

    def boot(self, policy=None, *lines, nodes=2, cpus=4, node_options="", partitions=("all Nodes=ALL Default=YES",),
             name="lanai.cfg", scheduler=None, commands=INSTALL / "bin"):
        # Other users may not be able to reach the checkout.
        shutil.copytree(commands, self.root / "bin", symlinks=True)
        self.env |= {"PATH": f"{self.root}/bin:{self.env['PATH']}", "SLURM_TIME_FORMAT": "%s"}
        self.policy_file = self.root / name
        if policy is not None:
            self.policy_file.write_text(policy + "\n")
        options = node_options if isinstance(node_options, list) else [node_options] * nodes
        self.lines = [
            *(self.node_line(n, cpus, options[n - 1]) for n in range(1, nodes + 1)),
            *(f"PartitionName={line}" for line in partitions),
            "DefMemPerCPU=100", "KillWait=1", "ReturnToService=2",
            f"AuthInfo=socket={self.root}/munge,cred_expire=5", *lines]
        if not (self.root / "munge").exists():
            self.start_munge()
        self.configure([*self.lines, *(lanai_lines() if scheduler is None else scheduler)])
        self.start_controller()
        self.slurmds = {n: self.start_node(n) for n in range(1, nodes + 1)}
        until("idle nodes", lambda: set(self.run("sinfo", "-hNo%T").split()) == {"idle"})
        until("Lanai", lambda: scheduler is not None or self.answers())
        return self

    def loosen_clock(self, *more_sources):
        """Before it boots: gives its daemons a clock of their own, which step_clock moves."""
        library, self.clock = self.root / "preload.so", self.root / "clock"
        self.run("cc", "-O1", "-shared", "-fPIC", "-D_GNU_SOURCE", "-o", str(library),
                 *map(str, (Path(__file__).with_name("clock.c"), *more_sources)))
        self.clock.write_bytes(bytes(8))
        self.preamble = ("env", f"LD_PRELOAD={library}", f"CLOCK_OFFSET_FILE={self.clock}")

    def step_clock(self, seconds):
        with open(self.clock, "r+b") as file, mmap.mmap(file.fileno(), 8) as memory:
            with memoryview(memory).cast("q") as offset:
                offset[0] += seconds

    def spawn(self, log, *argv):
        return super().spawn(log, *(() if argv[0] == "munged" else self.preamble), *argv)

    def start_node(self, number, *options):
        return self.spawn(f"slurmd{number}.log", "slurmd", "-D", "-N", f"n{number}", *options)

    def restart_node(self, number, *options):
        self.slurmds[number].terminate()
        self.slurmds[number].wait(PATIENCE)
        self.slurmds[number] = self.start_node(number, *options)

    def start_backup(self):
        """slurm.conf must have the line BACKUP."""
        hosts, conf = self.root / "hosts", self.root / "backup.conf"
        hosts.write_text("127.0.0.1 localhost\n127.0.0.2 backup\n")
        # Slurm takes "localhost" for whichever host reads it.
        conf.write_text((self.root / "slurm.conf").read_text().replace("=localhost(", "=primary(")
                        .replace("slurmctld.pid", "backup.pid"))
        backup = self.spawn("backup.log", "unshare", "--uts", "--mount", "sh", "-c",
                            f"mount --bind {hosts} /etc/hosts && hostname backup && exec slurmctld -D -f {conf}")
        until("the backup", lambda: self.command("scontrol", "ping", status=None).count("is UP") == 2)
        return backup

    def command(self, *argv, user=None, status=0, stdin=""):
        who = {"user": user, "group": pwd.getpwnam(user).pw_gid, "extra_groups": []} if user else {}
        done = subprocess.run(list(map(str, argv)), env=self.env, cwd=self.root, input=stdin, text=True,
                              capture_output=True, timeout=PATIENCE, **who)
        assert status is None or done.returncode == status, f"{argv}: {done.stdout}{done.stderr}"
        return done.stdout + done.stderr

    def script(self, name, text):
        path = self.root / name
        path.write_text(f"#!/bin/sh\n{text}\n")
        path.chmod(0o755)
        return path

    def json(self, *argv):
        return json.loads(self.run(*argv, "--json"))

    def sbatch(self, options="", script="sleep 600", user=None, through=()):
        """Its time limit is ten minutes unless the options give one."""
        return self.command(*through, "sbatch", "--parsable", "-o/dev/null", "-t10", *options.split(),
                            "--wrap", script, user=user).split()[0]

    def field(self, job, code):
        return self.run("squeue", "-h", "-r", "-tall", f"-j{job}", f"-o%{code}").strip()

    def record(self, job):
        """What scontrol shows of it."""
        return dict(re.findall(r"(\S+?)=(\S*)", self.run("scontrol", "-o", "show", "job", str(job))))

    def refusals(self):
        return re.findall(r"lanai: Slurm refused to start JobId=(\d+)", self.log())

    def drain(self):
        self.cancel(*set(self.run("squeue", "-ho%F").split()) or ["-uroot"])
        until("an empty queue", lambda: not self.run("squeue", "-h"))

    def switch(self, scheduler, *lines, how=signal.SIGTERM):
        self.stop_controller(how)
        self.configure([*self.lines, *scheduler, *lines])
        self.start_controller()

    def reconfigure(self):
        """From 23.11 on slurmctld starts afresh, and can miss a signal until it has."""
        def readings():
            return len(re.findall("lanai: (?:the policy is|.*mend the policy file)", self.log()))
        before = readings()
        self.run("scontrol", "reconfigure")
        until("the policy to be read", lambda: readings() > before and self.answers())

    def state(self, job):
        return self.field(job, "T")

    def runs(self, *jobs):
        for job in jobs:
            until(f"start of job {job}", lambda: self.state(job) == "RUNNING")

    def completes(self, *jobs):
        for job in jobs:
            until(f"end of job {job}", lambda: set(self.state(job).split()) == {"COMPLETED"})

    def waits(self, job, reason):
        """The reason shows that a cycle has looked at the job, and left it waiting."""
        until(f"reason {reason} for job {job}", lambda: reason in self.field(job, "r") or self.state(job) != "PENDING")
        assert self.state(job) == "PENDING"

    def start_of(self, job):
        until(f"start time of job {job}", lambda: self.field(job, "S").isdigit())
        return int(self.field(job, "S"))

    def entry(self, job):
        return self.json("checkjob", str(job))["jobs"][0]

    def cancel(self, *jobs):
        self.run("scancel", *jobs)

    def set_policy(self, policy, status=0):
        self.policy_file.write_text(policy + "\n")
        return self.command("lanai", "reload", status=status)

    def counts(self, code="a"):
        """How many jobs run, by account or another of squeue's fields."""
        return Counter(self.run("squeue", "-hr", "-tR", f"-o%{code}").split())

    def evictions(self):
        return re.findall(r"lanai: job (\S+) is (requeued|suspended|cancelled) for job (\S+),", self.log())

    def succeeds(self, *argv):
        return subprocess.run(argv, env=self.env, capture_output=True).returncode == 0

    def answers(self):
        return self.succeeds("showq")

    def stop_controller(self, how=signal.SIGTERM):
        if how == signal.SIGTERM:
            self.controller.terminate()
        else:
            os.killpg(self.pid, how)
        self.controller.wait(PATIENCE)

    def restart(self, how=signal.SIGTERM):
        self.stop_controller(how)
        self.start_controller()
        until("Lanai", self.answers)

    def stop(self):
        """Job steps leave slurmd's session, so Slurm itself has to end them."""
        try:
            if self.lines and self._answers():
                subprocess.run(["scancel", "--state=running"], env=self.env, capture_output=True)
                jobs = self.run("squeue", "-ho%F").split()
                subprocess.run(["scancel", *set(jobs)], env=self.env, capture_output=True, timeout=PATIENCE)
                until("an empty queue", lambda: not self.run("squeue", "-h"))
        finally:
            super().stop()


def me():
    return getpass.getuser()
