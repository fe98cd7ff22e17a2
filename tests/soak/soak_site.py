"""The soak's cluster: two controllers, slurmdbd, a licence server, and a clock and a disk that can be spoilt."""

import os
import re
import subprocess
import time
from pathlib import Path

from accounting import start_accounting
from harness import BACKUP, LiveCluster, me

# Each account has one job at a time, so that its usage is that job's.
ACCOUNTS = {team: [f"{team}{number}" for number in range(count)]
            for team, count in {"chem": 6, "bio": 6, "guest": 8, "vip": 3, "canary": 4}.items()}
LAB_QUOTA, VIP_LIMIT, LICENCES = 12, 8, 3
POLICY = """
FSPOLICY DEDICATEDPS
FSDECAY 1
FSWEIGHT 1
FSACCOUNTWEIGHT 1
ACCOUNTCFG[DEFAULT] FSTARGET=4
JOBSET[lab] ACCOUNT=chem*,bio*
JOBSET[chem] ACCOUNT=chem*
JOBSET[bio] ACCOUNT=bio*
JOBSET[vip] ACCOUNT=vip*
JOBSET[guest] ACCOUNT=guest*
QUOTACFG[lab] JOBS=lab QUOTA={quota}
QUOTACFG[lab.chem] JOBS=chem QUOTA=6 SURPLUS=TRUE RECLAIM=TRUE
QUOTACFG[lab.bio] JOBS=bio QUOTA=6 SURPLUS=TRUE RECLAIM=TRUE GRACETIME=2
PREEMPTCFG[urgent] PREEMPTOR=vip PREEMPTEE=guest,lab MODE=SUSPEND
MINADMINSTIME 1
LICENSEPOLLINTERVAL 2
LICENSETIMEOUT 3
LICENSECFG[solver] SERVER=27000@lic1 LMUTIL={lmutil}
"""


class Site(LiveCluster):
    WORKERS = (1, 2, 3)

    def open(self):
        self.loosen_clock(Path(__file__).with_name("heap.c"))
        self.disk = self.root / "state" / "lanai"
        self.disk.mkdir(parents=True)
        self.run("mount", "-t", "tmpfs", "-o", "size=4m,mode=700", "lanai", str(self.disk))
        self.lmutil = self.script(
            "lmutil", f"while [ -e {self.root}/hang ]; do sleep 1; done\n"
            f"echo 'Users of solver:  (Total of {LICENCES} licenses issued;  Total of 0 licenses in use)'")
        accounts = {team: ",".join(names) for team, names in ACCOUNTS.items()}
        lines = start_accounting(self, f"add account {','.join(accounts)}",
                                 *(f"add account {names} parent={team}" for team, names in accounts.items()),
                                 f"add user {me()} account={','.join(accounts.values())}",
                                 f"modify account vip set GrpTRES=cpu={VIP_LIMIT}")
        self.boot(self.policy(), *lines, BACKUP, "AccountingStorageEnforce=associations,limits", "SlurmctldTimeout=20",
                  "SlurmdTimeout=30", "MessageTimeout=10", "BatchStartTimeout=2", "MinJobAge=120",
                  "Licenses=solver:99", "TaskPlugin=task/affinity", nodes=5, cpus=8,
                  partitions=["work Nodes=n[1-3] Default=YES", "canary Nodes=n4", "spare Nodes=n5"])
        # Until it has saved slurmdbd's associations, slurmctld cannot start without slurmdbd.
        self.restart()
        self.backup = self.start_backup()
        self.backup_rules = False

    def policy(self, quota=LAB_QUOTA):
        return POLICY.format(quota=quota, lmutil=self.lmutil)

    def attempt(self, *argv):
        """Its output, or None if it was refused."""
        done = subprocess.run(list(map(str, argv)), env=self.env, cwd=self.root, text=True, capture_output=True,
                              timeout=120)
        return None if done.returncode else done.stdout

    def logs(self):
        return self.log() + (self.root / "backup.log").read_text()

    def _answers(self):
        return re.search(r"primary.* is UP", self.command("scontrol", "ping", status=None))

    def dead_controllers(self):
        controllers = [self.backup] if self.backup_rules else [self.backup, self.controller]
        return [each for each in controllers if each.poll() is not None]

    def messages_on_their_way(self):
        return sum(map(int, re.findall(r"Agent (?:queue size|count|thread count): +(\d+)", self.run("sdiag"))))

    def free_slurmdbd(self):
        """It takes nothing more after a suspension or resumption that is dated before the last one."""
        self.run("mariadb", f"--socket={self.root}/database.sock", "slurm_acct_db", "-e",
                 "update bench_job_table set time_suspended=0; update bench_step_table set time_suspended=0")

    def footprint(self):
        """The primary's heap in kB, descriptors and threads. Requests in hand only add, so the least of each counts."""
        looks = []
        for _ in range(12):
            time.sleep(0.25)
            looks.append((int(os.readlink(self.root / f"heap.{self.pid}")),
                          *(len(list(Path(f"/proc/{self.pid}/{kind}").iterdir())) for kind in ("fd", "task"))))
        return dict(zip(("memory", "descriptors", "threads"), map(min, zip(*looks))))

    def thread_names(self):
        return sorted(self.attempt("ps", "-Locomm=", str(self.pid)).split())

    def stop(self):
        try:
            super().stop()
        finally:
            subprocess.run(["umount", "--lazy", self.root / "state" / "lanai"], capture_output=True)
