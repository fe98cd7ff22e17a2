"""The socket knows who is calling."""

import json
import re
import socket

from harness import ALICE, BACKUP, BOB, needs_root, until

pytestmark = needs_root


def test_only_admins_change_things(slurm):
    slurm.boot(nodes=1)
    slurm.runs(slurm.sbatch("-n4"))
    hers, his = slurm.sbatch(user=ALICE), slurm.sbatch(user=BOB)
    for command in (["lanai", "reload"], ["setres", "ALL"], ["releaseres", "any"]):
        assert "is not authorized" in slurm.command(*command, user=ALICE, status=1)
    assert "of yours" in slurm.command("sethold", his, user=ALICE, status=1)
    slurm.command("sethold", hers, user=ALICE)
    slurm.waits(hers, "user hold")
    slurm.command("sethold", hers)
    slurm.command("releasehold", hers, user=ALICE)
    slurm.waits(hers, "system hold")
    assert "only set and release user holds" in slurm.command("releasehold", "-a", hers, user=ALICE, status=1)

    slurm.set_policy(f"ADMIN1 {BOB}\nADMIN2 {ALICE}")
    slurm.command("releasehold", "-a", hers, user=ALICE)
    slurm.waits(hers, "Resources")
    slurm.command("setres", "ALL", user=ALICE, status=1)
    slurm.command("setres", "ALL", user=BOB)


def test_private_data_outranks_admin3_all(slurm):
    slurm.boot("ADMIN3 ALL\nFSPOLICY DEDICATEDPS", "PrivateData=jobs", nodes=1)
    his = slurm.sbatch("-n4 -Jsecret", user=BOB)
    slurm.runs(his)
    hers = slurm.sbatch(user=ALICE)
    slurm.waits(hers, "Resources")
    for command in (["showq"], ["diagnose", "-p"], ["diagnose", "-f"], ["showres"]):
        seen = slurm.command(*command, "--json", user=ALICE)
        assert f'"{BOB}"' not in seen and "secret" not in seen
    assert [job["id"] for job in json.loads(slurm.command("showq", "--json", user=ALICE))["jobs"]] == [hers]
    slurm.command("checkjob", his, user=ALICE, status=1)
    slurm.set_policy(f"ADMIN3 {ALICE}")
    assert "secret" in slurm.command("checkjob", his, user=ALICE)


def test_names_stay_text_and_odd_clients_do_no_harm(slurm):
    slurm.boot(nodes=1)
    job = slurm.command("sbatch", "--parsable", "-o/dev/null", "-J", '\x1b[2J"x\nState: Fake', "--wrap",
                        "sleep 600").strip()
    slurm.runs(job)
    shown = slurm.command("checkjob", job)
    assert "\x1b" not in shown and "\nState: Fake" not in shown
    assert slurm.entry(job)["name"] == '\x1b[2J"x\nState: Fake'
    with socket.socket(socket.AF_UNIX) as silent, socket.socket(socket.AF_UNIX) as garbled:
        for client in (silent, garbled):
            client.connect(f"\0lanai/bench/{slurm.port}")
        garbled.sendall(b"[1, 2")
        garbled.shutdown(socket.SHUT_WR)
        assert "cannot be read" in json.load(garbled.makefile())["error"]
        assert job in slurm.command("showq")


def test_every_admin_action_is_refused_and_an_owner_gains_nothing(slurm):
    slurm.boot("USERCFG[DEFAULT] QLIST=gold\nRSVPROFILE[x] HOSTLIST=n1", nodes=1)
    slurm.runs(running := slurm.sbatch("-n4", user=ALICE))
    hers, his = slurm.sbatch(user=ALICE), slurm.sbatch(user=BOB)
    for command in (f"setspri 5 {hers}", f"setqos gold {hers}", f"runjob {hers}", f"canceljob {his}", "schedctl -s",
                    f"mjobctl -R {running}", f"mjobctl -s {running}", f"mjobctl -m wclimit=9:00:00 {running}",
                    f"mjobctl -p +9 {hers}", f"mjobctl -N 9 {his}", f"sethold -s {hers}", "releasehold ALL",
                    "changeparam QUEUETIMEWEIGHT 2", "changeparam --clear ALL", "mschedctl -R", "mrsvctl -c -P x",
                    "lanai handback --undo"):
        assert "not authorized" in slurm.command(*command.split(), user=ALICE, status=1)
    assert "only an admin" in slurm.command("lanai", "diff", "lanai.cfg", user=ALICE, status=1)
    slurm.command("canceljob", hers, user=ALICE)
    assert (slurm.state(hers), slurm.state(his), slurm.state(running)) == ("CANCELLED", "PENDING", "RUNNING")

    slurm.set_policy(f"ADMINCFG[4] GROUPS={ALICE} SERVICES=canceljob\nADMINCFG[1] USERS={BOB} SERVICES=setspri")
    assert f"level 4: groups {ALICE} may cancel any job" in slurm.command("lanai", "check")
    slurm.command("setspri", 1, his, user=ALICE, status=1)
    slurm.command("lanai", "reload", user=BOB, status=1)
    slurm.command("setspri", 1, his, user=BOB)
    slurm.command("canceljob", his, user=ALICE)


def test_nothing_of_anothers_jobs_shows_in_any_view(slurm):
    slurm.boot("SYSCFG MAXJOB=1\nFSPOLICY DEDICATEDPS", "PrivateData=jobs", "FirstJobId=77701", nodes=1)
    ended = slurm.sbatch("-Jsecret -Asecret", "true", user=BOB)
    slurm.completes(ended)
    slurm.runs(slurm.sbatch("-Jsecret -Asecret", user=BOB))
    slurm.sbatch("-Jsecret -Asecret", user=BOB)
    hers = slurm.sbatch(user=ALICE)
    slurm.waits(hers, "MAXJOB")
    views = [*(f"diagnose -{letter}" for letter in "pfqjnrstQugacS"), "showq", "showq -b", "showres -n", "showstate",
             "showstats -v", "showstats -u", "showstats -a", "showconfig", "checknode n1", f"checkjob {hers}",
             "showbf -v", "lanai report", "lanai metrics", "lanai state save"]
    for view in views:
        for form in ([], ["--json"]):
            seen = slurm.command(*view.split(), *form, user=ALICE)
            assert not re.search(rf"secret|\b7770[123]\b|(?<!/)\b{BOB}\b|1 in use", seen), seen
    assert "in its way: other users' jobs" in slurm.command("checkjob", hers, user=ALICE)
    assert "cannot locate" in slurm.command("checkjob", ended, user=ALICE, status=1)
    assert "secret" in slurm.command("lanai", "state", "save")


def test_login_nodes_come_over_tcp_and_follow_a_take_over(slurm):
    port = slurm.port + 42
    slurm.boot(None, BACKUP, "SlurmctldTimeout=4", "MessageTimeout=4", nodes=1)
    slurm.runs(job := slurm.sbatch("-n4", user=BOB))
    assert "nothing listens on TCP" in slurm.command("lanai", "check")
    assert "Connection refused" in slurm.command("showq", f"--port={port}", status=1)
    slurm.set_policy(f"SERVERPORT {port}")
    assert f"TCP port {port} of 127.0.0.1" in slurm.command("lanai", "check")
    until("the port", lambda: slurm.succeeds("showq", f"--port={port}"))
    assert "not authorized" in slurm.command("canceljob", f"--port={port}", job, user=ALICE, status=1)
    with socket.create_connection(("127.0.0.1", port)) as stranger:
        stranger.sendall(b'forged\n{"format": "lanai-request", "version": 1, "action": "pause"}')
        stranger.shutdown(socket.SHUT_WR)
        assert stranger.recv(999).startswith(b"!MUNGE says")

    slurm.command("setres", "-n", "kept", "-s", "+1:00:00", "ALL")
    slurm.start_backup()
    slurm.stop_controller()
    until("the take-over", lambda: slurm.succeeds("showq", f"--port={port}"))
    assert "Connection refused" in slurm.command("showq", "--host=127.0.0.1", f"--port={port}", status=1)
    assert "kept.0" in slurm.command("showres", f"--port={port}", user=ALICE)
    slurm.command("canceljob", f"--port={port}", job, user=BOB)
    until("its end", lambda: slurm.state(job) == "CANCELLED")


def test_the_other_kinds_of_private_data(slurm):
    slurm.boot(f"USERCFG[{BOB}] MAXJOB=7\nFSPOLICY DEDICATEDPS",
               "PrivateData=nodes,partitions,reservations,users,usage", nodes=1)
    slurm.completes(slurm.sbatch(script="sleep 1", user=BOB))
    slurm.command("setres", "-n", "secret", "ALL")
    slurm.waits(hers := slurm.sbatch(user=ALICE), "(private)")
    for view in ("checknode n1", "diagnose -n", "diagnose -t", "showstats -n"):
        assert "PrivateData keeps that from you" in slurm.command(*view.split(), user=ALICE, status=1)
    for view in ("showres", "showconfig", "diagnose -u", "diagnose -f", "showstats -u", f"checkjob {hers}"):
        assert not re.search(rf"secret|(?<!/)\b{BOB}\b", slurm.command(*view.split(), "--json", user=ALICE))
    assert "secret" in slurm.command("checkjob", hers) and BOB in slurm.command("showconfig")
