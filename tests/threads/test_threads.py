"""All of the service's threads and lanaid's at work together, under ThreadSanitizer; see scripts/test-threads."""

import itertools
import json
import re
import signal
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor

import pytest
from offline import test_torque_replies as replies
from support import DATA, INSTALL

BUILD = INSTALL.parent / "threads"
pytestmark = pytest.mark.skipif(not (BUILD / "lanaid-replay").exists(), reason="scripts/test-threads runs it")
POLICY = """FSPOLICY DEDICATEDPS
FSWEIGHT 1
USERCFG[DEFAULT] MAXJOB=50 FSTARGET=10
SRCFG[night] HOSTLIST=n3 STARTTIME=22:00 ENDTIME=23:00 USERLIST=bob
JOBSET[mc] JOBNAME=urgent
JOBSET[near] SUBMITHOST=127.0.0.0/8
PREEMPTCFG[a] PREEMPTOR=mc PREEMPTEE=near,!mc
LICENSEPOLLINTERVAL 1
LICENSECFG[solver] SERVER=27000@lic1 LMUTIL={lmutil}
"""
VARIANTS = ["", "QUOTACFG[all] JOBS=ALL QUOTA=1.0", "BACKFILLPOLICY PREDICTIVE", "BROKEN[ line"]
LOOKS = ["showq", "diagnose -p", "checkjob 1300", "showstart 1300", "showbf", "showstart 4@1:00:00", "diagnose -f",
         "diagnose --licenses", "diagnose --quotas", "showres", "showstats", "lanai metrics", "showconfig",
         "checknode n1", "diagnose --test"]
CHANGES = ["sethold 1301", "setres -n work -s +1:00:00 n4", "changeparam QUEUETIMEWEIGHT 2", "setspri 5 1302",
           "releasehold 1301", "releaseres work", "changeparam --clear ALL", "canceljob 1303", "schedctl -s",
           "schedctl -r"]
ROUNDS = 6


@pytest.mark.parametrize("mistake, finding", [("none", None), ("variable", "data race"), ("table", "data race"),
                                              ("shared", "data race"), ("order", "lock-order-inversion")])
def test_the_sanitizer_sees_through_glib(mistake, finding):
    said = subprocess.run([BUILD / "known-races", mistake], capture_output=True, text=True, timeout=60).stderr
    assert f"ThreadSanitizer: {finding}" in said if finding else not said


def deep_queue(first):
    """Past 300 waiting jobs, the planning thread has work."""
    plain = replies.recorded("idle", "plain").replace("alice@head", "alice@localhost")
    return replies.recorded("busy", r"\w+").replace("@subt1", "@localhost").replace("@head", "@localhost") + "".join(
        re.sub("depend.*\n", "", plain).replace("@ 0.", f"@ {number}.") for number in range(first, first + 400))


@pytest.mark.parametrize("options", [[], ["--test"]])
def test_no_race(tmp_path, monkeypatch, options):
    monkeypatch.setattr(replies, "REPLAY", BUILD / "lanaid-replay")
    lmutil = tmp_path / "lmutil"
    lmutil.write_text("#!/bin/sh\necho 'Users of solver:  (Total of 6 licenses issued;  Total of 1 license in use)'\n")
    lmutil.chmod(0o755)
    policy = POLICY.format(lmutil=lmutil)
    lanaid = replies.Daemon(tmp_path).prepare(deep_queue(1000), policy, "busy")
    # GLib's own allocator would hand memory from thread to thread unseen.
    lanaid.env |= {"G_SLICE": "always-malloc", "TSAN_OPTIONS": "halt_on_error=0 second_deadlock_stack=1"}
    looks, is_over = [*LOOKS, f"lanai state save {tmp_path}/saved"], False

    def keep_asking(commands):
        answered = set()
        for count, command in enumerate(itertools.cycle(commands)):
            if (is_over and count >= len(commands)) or lanaid.process.poll() is not None:
                return answered
            done = lanaid.run(*command.removeprefix("lanai ").split(), status=None)
            assert done.returncode in (0, 1), done.stderr
            if not done.returncode:
                answered.add(command)
            time.sleep(0.05)

    try:
        lanaid.start(*options)
        with ThreadPoolExecutor() as pool:
            clients = [pool.submit(keep_asking, commands) for commands in (looks, CHANGES)]
            try:
                for turn in range(ROUNDS):
                    lanaid.reply("jobs", deep_queue(1000 + 20 * turn))
                    scene = "idle" if turn % 3 == 2 else "busy"
                    lanaid.reply("nodes", (DATA / "torque" / scene / "nodes.txt").read_text())
                    lanaid.write_policy(policy + VARIANTS[turn % len(VARIANTS)])
                    lanaid.process.send_signal(signal.SIGHUP) if turn % 2 else lanaid.run("reload", status=None)
                    time.sleep(1)
            finally:
                is_over = True
        assert {"showq", "checkjob 1300", "showbf"} <= clients[0].result() and "sethold 1301" in clients[1].result()
        replies.until("a plan in the background",
                      lambda: json.loads(lanaid.run("diagnose", "-S", "--json").stdout)["scheduler"]["plans"])
        assert json.loads(lanaid.run("diagnose", "--licenses", "--json").stdout)["licenses"][0]["issued"] == 6
        assert options or (lanaid.calls("requeue") and lanaid.calls("comment") and lanaid.calls("delete"))
        assert (tmp_path / "state" / "state.json").exists()
    finally:
        lanaid.stop()
    assert "ThreadSanitizer" not in lanaid.log()
