"""The commands that act, on live Slurm."""

import re

from harness import until


def test_priorities_and_forced_starts(slurm):
    slurm.boot("USERCFG[DEFAULT] MAXJOB=1\nUSERCFG[root] QLIST=low", nodes=2)
    first, second, third, fourth = (slurm.sbatch("-n2") for _ in range(4))
    slurm.runs(first)
    slurm.command("setspri", 5, fourth)
    slurm.command("setspri", "-r", "-100", second)
    slurm.restart()
    slurm.waits(third, "MAXJOB")
    until("the nodes", lambda: slurm.json("showq")["cluster"]["nodes"]["up"] == 2)
    assert [job["id"] for job in slurm.json("diagnose", "-p")["jobs"]][0] == fourth
    assert slurm.entry(second)["priority_offset"] == -100
    assert "given it a system priority" in slurm.command("diagnose", "-p", third, fourth)
    assert "MAXJOB of 1" in slurm.command("runjob", third, status=1)
    slurm.command("setres", "-n", "maint", "n2")
    slurm.command("runjob", "-f", "-n", "n2", third, status=1)
    assert f"job '{third}' started" in slurm.command("runjob", "-x", "-n", "n2", third)
    assert slurm.field(third, "N") == "n2"
    assert "no QLIST allows" in slurm.command("setqos", "gold", second, status=1)
    slurm.command("setqos", "low", second)
    until("the new QOS", lambda: slurm.entry(second)["qos"] == "low")
    assert f"job '{first}' cancelled" in slurm.command("canceljob", first, third)
    slurm.runs(fourth)
    assert "State: Removed" in slurm.command("checkjob", first)
    assert "it last waited because MAXJOB of 1" in slurm.command("checkjob", third)


def test_mjobctl(slurm):
    slurm.boot(nodes=1)
    job = slurm.sbatch("-n4", f"trap 'touch {slurm.root}/signalled' USR1; touch {slurm.root}/ready; "
                       "while :; do sleep 0.2; done")
    array = slurm.sbatch("--array=1-5")
    until("the script", (slurm.root / "ready").exists)
    slurm.command("mjobctl", "-h", "batch", array)
    assert {each["state"] for each in slurm.json("checkjob", array)["jobs"]} == {"BatchHold"}
    slurm.command("mjobctl", "-N", "signal=USR1", job)
    until("the signal", (slurm.root / "signalled").exists)
    slurm.command("mjobctl", "-m", "wclimit=2:00:00", job)
    slurm.command("mjobctl", "-s", job)
    assert slurm.field(job, "T %l") == "SUSPENDED 2:00:00"
    slurm.command("mjobctl", "-r", job)
    slurm.command("mjobctl", "-R", job)
    slurm.command("canceljob", f"{array}[2]")
    slurm.command("mjobctl", "-u", "all", array)
    slurm.runs(f"{array}_5")
    assert slurm.state(job) == "PENDING" and slurm.counts("K") == dict.fromkeys("1345", 1)


def test_an_override_and_a_pause_outlast_a_restart(slurm):
    slurm.boot("USERCFG[DEFAULT] MAXJOB=1\nRSVPROFILE[course] HOSTLIST=n2 USERLIST=ann")
    first, second, third = slurm.sbatch(), slurm.sbatch(), slurm.sbatch()
    slurm.runs(first)
    for line, complaint in [("MAXJOBB 2", "not known"), ("LOGLEVEL 3", "no effect"),
                            ("LICENSECFG[x] SERVER=1@h LMUTIL=/bin/sh", "")]:
        assert complaint in slurm.command("changeparam", *line.split(), status=1)
    slurm.command("changeparam", "QUEUETIMEWEIGHT", "10")
    slurm.command("mschedctl", "-m", "config", "QUEUETIMEWEIGHT 20")
    slurm.command("schedctl", "-s")
    slurm.command("changeparam", "USERCFG[DEFAULT]", "MAXJOB=2")
    slurm.restart()
    slurm.waits(second, "paused scheduling")
    slurm.command("schedctl", "-r")
    slurm.runs(second)
    slurm.waits(third, "<changeparam>:2")
    assert re.search(r"QUEUETIMEWEIGHT\[0\] +20  # override", slurm.command("showconfig"))
    assert "override the file" in slurm.command("lanai", "reload")
    slurm.command("changeparam", "--clear", "USERCFG")
    slurm.waits(third, "lanai.cfg:1")
    assert slurm.command("changeparam", "--list") == "QUEUETIMEWEIGHT 20\n"

    made = slurm.json("mrsvctl", "-c", "-P", "course", "-a", "GROUP==chem", "-d", "1:00:00")["reservation"]
    assert made["hosts"] == "n2" and {"USERLIST=ann", "GROUPLIST=chem"} <= set(made["attributes"].split())
    slurm.command("mrsvctl", "-r", made["id"])
    assert made["id"] not in slurm.command("mrsvctl", "-l")


def test_live_answers_and_a_saved_state_agree(slurm):
    slurm.boot(nodes=3, partitions=["all Nodes=ALL Default=YES MaxTime=600"])
    slurm.run("scontrol", "update", "nodename=n3", "state=drain", "reason=bad fan")
    done = slurm.sbatch(script="true")
    slurm.completes(done)
    slurm.runs(running := slurm.sbatch("-N1 -n4 -t60"))
    wide, long = slurm.sbatch("-n8"), slurm.sbatch("-n2 -t120")
    slurm.waits(long, "Priority")
    assert re.search(r"State: +Drained(?s:.*)Note: +bad fan", slurm.command("checknode", "n3"))
    (slurm.root / "new.cfg").write_text("PROCWEIGHT -10\nENABLENEGJOBPRIORITY TRUE\n")
    slurm.command("lanai", "state", "save", "saved.json")
    for source in ([], ["--state", "saved.json"]):
        assert f"in its way: running job {running}\n" in slurm.command("checkjob", wide, *source)
        assert re.search("start now with a time limit of (00:59|1:00):00", slurm.command("checkjob", long, *source))
        assert slurm.json("showstart", "4@00:30:00", *source)["prospect"]["start_is"] == "forecast"
        assert "no job longer than 10:00:00" in slurm.command("showstart", "4@11:00:00", *source, status=1)
        assert [window["procs"] for window in slurm.json("showbf", *source)["windows"]] == [4]
        assert [each["job"] for each in slurm.json("lanai", "diff", "new.cfg", *source)["starts"]] == [long]
    assert slurm.state(long) == "PENDING"
    slurm.restart()
    assert re.search(r"Successful/Completed Jobs: +1/1 ", slurm.command("showstats"))
    assert "State: Completed" in slurm.command("checkjob", done)
