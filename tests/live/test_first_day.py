"""The commands of the README and docs/ that need a scheduler, as they stand there."""

import re
import time

from accounting import start_accounting
from cluster import lanai_lines
from harness import me, until
from manual import FIRST_DAY, REFUSED, block_lines, commands_for, filled, is_elsewhere

MAUI_CFG = """SERVERHOST head.example.org
ADMIN1 root
RMCFG[base] TYPE=PBS
BACKFILLPOLICY FIRSTFIT
USERCFG[DEFAULT] MAXPROC=8
"""
POLICY = """BACKFILLPOLICY NONE
FSPOLICY DEDICATEDPS
USERCFG[DEFAULT] QLIST=normal
LICENSECFG[comsol] COUNT=4
RSVPROFILE[course] HOSTLIST=n2 USERLIST=ann
SRCFG[lab] HOSTLIST=n3 PERIOD=INFINITY USERLIST=ALL FLAGS=BYNAME
"""


def shell(slurm, command, blanks, status=0):
    return slurm.command("bash", "-eo", "pipefail", "-c", filled(command, blanks), status=status)


def test_the_first_day(slurm):
    slurm.boot(nodes=3, scheduler=["SchedulerType=sched/backfill", lanai_lines()[1]])
    (home := slurm.root / "home").mkdir()
    (home / "maui.cfg").write_text(MAUI_CFG)
    running = slurm.sbatch("-n4 -wn1 -t3-0")
    slurm.runs(running)
    narrow, wide, blocked = slurm.sbatch("-wn1"), slurm.sbatch("-n4 -wn1"), slurm.sbatch("-n8")
    slurm.run("scontrol", "update", f"JobId={blocked}", "ReqNodeList=n1")
    blanks = {"/etc/slurm/": f"{slurm.root}/", "1234": blocked, "node[01-02]": "n[1-2]"}

    def follow(section):
        text = FIRST_DAY.read_text().split(f"## {section}\n")[1].split("\n## ")[0]
        shown = ""
        while lines and lines[0].split("  ")[0] in text:
            line = lines.pop(0)
            if "systemctl restart slurmctld" in line:
                slurm.stop_controller()
                slurm.start_controller()
                until("the nodes", lambda: "unk" not in slurm.run("sinfo", "-ho%T"))
            elif not is_elsewhere(line):
                shown += slurm.command("bash", "-ec", f"cd {home}; {filled(line, blanks)}")
        return shown

    lines = block_lines(FIRST_DAY)
    follow("Install")
    assert "SERVERHOST has no effect here" in follow("Bring your maui.cfg")
    assert "fits slurmctld" in follow("Switch")
    slurm.waits(blocked, "MAXPROC")
    assert re.search(rf"job {blocked} waits because MAXPROC of 8 .*maui.cfg:5", follow("Find why a job waits"))
    assert re.search(rf"job {narrow} of \w+: from place 1 to 3", follow("Change a weight"))
    until("the new order", lambda: [job["id"] for job in slurm.json("showq", "-i")["jobs"]] == [wide, narrow])
    shown = follow("Reserve nodes for maintenance")
    assert f"job {running} will be left running" in shown and "released User reservation 'maint'" in shown
    assert "warning" not in slurm.command("setres", "-n", "later", "-s", "+100:00:00", "-d", "1:00:00", "ALL")
    follow("Roll back")
    assert lines == [] and not slurm.answers()
    assert "ReservationName=later.0" in slurm.run("scontrol", "show", "reservation")
    assert [slurm.state(job) for job in (running, narrow, wide, blocked)] == ["RUNNING", *["PENDING"] * 3]


def test_every_other_command(slurm):
    slurm.boot(POLICY, *start_accounting(slurm), "Licenses=comsol:4", "SchedulerParameters=enable_user_top", nodes=3,
               cpus=32, name="maui.cfg")
    root = slurm.root
    slurm.script("job.sh", "true")
    (root / "stats").mkdir()
    (root / "stats" / f"FS.{int(time.time()) - 86400}").write_text("user ann 3600\nsched TOTAL 3600\n")
    slurm.completes(slurm.sbatch(script="sleep 1"))
    until("sacct", lambda: "COMPLETED" in slurm.run("sacct", "-nXS", "now-1days", "-oState"))
    slurm.runs(slurm.sbatch("-n32 -wn1"))
    # Without backfill, each job waits behind this one, beside a node that is free.
    wide = slurm.sbatch("-n64")
    blanks = {"/etc/slurm/": f"{root}/", "/var/spool/maui/": f"{root}/", "/usr/local/maui/": f"{root}/", "JOB2": wide,
              "USER": me(), "USERS": me(), "PARTITION": "DEFAULT", "CLASS": "all", "setqos QOS": "setqos normal",
              "NODE": "n1", "NODES": "n2", "PATTERN": "n2", "N": 5, "-s TIME": "-s +48:00:00", "TIME": "1:00:00",
              "PROCS": 4, "DURATION": "1:00:00", "NAME VALUE": "QUEUETIMEWEIGHT 20", "NAME": "maint",
              "PROFILE": "course", "NEW.cfg": "maui.cfg", "FILE": "maui.cfg", "report FILE": "report report.html",
              "import FILE...": "import stats/FS.*"}
    commands, failures = commands_for("live"), []
    assert len(commands) > 80
    for command in commands:
        job = slurm.sbatch() if "JOB" in command else ""
        if job:
            slurm.waits(job, "Priority")
        if "NAME" in command:
            slurm.run("setres", "-n", "maint", "-s", "+24:00:00", "-d", "1:00:00", "n2")
        shown = shell(slurm, f"{command} && echo succeeded", blanks | {"JOB": job, "JOB1": job}, status=None)
        if ("succeeded" in shown) == (command in REFUSED):
            failures.append(f"{command}: {shown}")
        if job:
            slurm.cancel(job)
            until("the job to go", lambda: slurm.state(job) == "CANCELLED")
        if re.search("setres|mrsvctl|NAME", command):
            made = [each["id"] for each in slurm.json("showres")["reservations"] if not each["id"].startswith("lab")]
            slurm.command("releaseres", *made, status=0 if made else None)
        if command == "schedctl -s":
            slurm.run("schedctl", "-r")
    assert not failures, "\n".join(failures)
