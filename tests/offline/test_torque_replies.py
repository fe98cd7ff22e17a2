"""lanaid on the recorded replies of a real server. Only its link to that server is not the installed one's."""

import json
import os
import random
import re
import signal
import socket
import subprocess
import time
import uuid
from collections import Counter

import pytest
from cluster import wait_for
from support import DATA, INSTALL, lanai, shared

REPLAY = INSTALL.parent / "objects" / "lanaid-replay"
POLICY = """NODECFG[n[1-2]] PARTITION=east
SYSCFG JOBFLAGS=SPAN
NODECFG[n4] GRES=scratch:2
LICENSECFG[matlab] COUNT=2
USERCFG[DEFAULT] QLIST=hi
"""
COURSE = "SRCFG[course] PERIOD=INFINITY HOSTLIST=n2 USERLIST=alice FLAGS=BYNAME\n"
CAPACITY = {"n1": 4, "n2": 4, "n3": 8, "n4": 4}


def until(what, ready):
    wait_for(what, ready, 60, 0.01)


def recorded(scene, *names):
    """The jobs with these names, as if the recording had just been made."""
    text = (DATA / "torque" / scene / "jobs.txt").read_text()
    age = int(time.time()) - max(map(int, re.findall(r"^mtime\t\t(\d+)", text, re.MULTILINE)))
    text = re.sub(r"^(qtime|start_time|comp_time)\t\t(\d+)", lambda found: f"{found[1]}\t\t{int(found[2]) + age}",
                  text, flags=re.MULTILINE)
    return "".join(job + "\n\n" for job in text.split("\n\n")
                   if re.search(rf"^Job_Name\t\t({'|'.join(names)})(-\d+)?$", job, re.MULTILINE))


def changed(jobs, attribute, value):
    return re.sub(rf"^({attribute}\t).*", lambda found: found[1] + value, jobs, flags=re.MULTILINE)


class Daemon:
    def __init__(self, folder):
        self.folder, self.replies, self.process = folder, folder / "replies", None
        self.replies.mkdir()
        self.env = {name: value for name, value in os.environ.items() if name != "SLURM_CONF"} | {
            "LANAI_HOME": str(folder), "LANAI_NAME": uuid.uuid4().hex}

    def reply(self, name, text):
        (self.replies / "new").write_text(text)
        (self.replies / "new").replace(self.replies / f"{name}.txt")

    def write_policy(self, policy, port=0):
        (self.folder / "maui.cfg").write_text(
            f"RMCFG[base] TYPE=PBS HOST={self.replies} EPORT={port} TIMEOUT=5\nSERVERHOST 127.0.0.1\n"
            f"RMPOLLINTERVAL 1\nRESERVATIONPOLICY NEVER\n{policy}\n")

    def prepare(self, jobs, policy=POLICY, scene="idle", port=0):
        for name in ("server", "queues", "nodes"):
            self.reply(name, (DATA / "torque" / scene / f"{name}.txt").read_text())
        self.reply("jobs", jobs)
        self.write_policy(policy, port)
        return self

    def start(self, *options):
        with open(self.folder / "errors", "w") as errors:
            self.process = subprocess.Popen([REPLAY, "--state", self.folder / "state", *options], env=self.env,
                                            stderr=errors)
        until("lanaid", lambda: self.process.poll() is not None or not self.run("showq", status=None).returncode)
        assert self.process.poll() is None, self.log()
        return self

    def refusal(self, *options, status=1):
        done = subprocess.run([REPLAY, "--state", self.folder / "state", *options], env=self.env, text=True,
                              capture_output=True, timeout=60)
        assert done.returncode == status
        return done.stderr

    def stop(self):
        if self.process:
            self.process.terminate()
            assert self.process.wait(60) == 0, self.log()
            self.process = None

    def run(self, *command, status=0):
        return lanai(*command, env=self.env, status=status)

    def jobs(self):
        return {job["id"]: job for job in json.loads(self.run("showq", "--json").stdout)["jobs"]}

    def log(self):
        return (self.folder / "errors").read_text()

    def calls(self, verb):
        path = self.replies / "calls.txt"
        rows = [line.split("\t") for line in path.read_text().split("\n")[:-1]] if path.exists() else []
        return [(job.split(".")[0], value) for kind, job, value in rows if kind == verb]

    def first(self, verb):
        until(f"a call to {verb}", lambda: self.calls(verb))
        return self.calls(verb)[0]


@pytest.fixture
def lanaid(tmp_path):
    daemon = Daemon(tmp_path)
    yield daemon
    daemon.stop()


def slots(hosts):
    return {node: int(procs) for node, procs in re.findall(r"(\w+):ppn=(\d+)", hosts)}


@pytest.mark.parametrize("name, hosts", [
    ("plain", r"n\d:ppn=1"), ("parts", r"n1:ppn=4\+n2:ppn=4\+n[34]:ppn=2"), ("hosts", r"n2:ppn=3\+n3:ppn=1"),
    ("pairs", r"n\d:ppn=2\+n\d:ppn=2"), ("ncpus", "n3:ppn=6"), ("tpn", r"n\d:ppn=2\+n\d:ppn=2\+n\d:ppn=2"),
    ("gpus", "n4:ppn=1:gpus=2"), ("gpumode", "n4:ppn=1:gpus=1"), ("loosegpu", "n4:ppn=1:gpus=1"),
    ("feature", "n3:ppn=1"), ("either", "n4:ppn=1"),
    ("host", "n3:ppn=1"), ("partition", "n[12]:ppn=1"), ("gres", "n4:ppn=1"), ("alone", r"n\d:ppn=2"),
    ("taskgpu", r"n4:ppn=2:gpus=2\+n3:ppn=8"), ("tasknode", r"n[124]:ppn=4\+(n[24]:ppn=4|n3:ppn=8)"),
    ("big", "n3:ppn=1"), ("listed", "n2:ppn=1")])
def test_a_job_is_given_what_it_asked_for(lanaid, name, hosts):
    assert re.fullmatch(hosts, lanaid.prepare(recorded("idle", name)).start().first("run")[1])


@pytest.mark.parametrize("name, lot", [("procs", 1), ("tasks", 4)])
def test_twelve_processors_are_twelve(lanaid, name, lot):
    given = slots(lanaid.prepare(recorded("idle", name)).start().first("run")[1])
    assert sum(given.values()) == 12 and all(procs % lot == 0 for procs in given.values())


@pytest.mark.parametrize("name", ["advres", "xmany"])
def test_a_job_that_names_a_reservation_runs_in_it(lanaid, name):
    assert lanaid.prepare(recorded("idle", name), COURSE).start().first("run")[1] == "n2:ppn=1"


def test_jobs_that_may_not_start_say_why(lanaid):
    reasons = {
        "held": "user hold", "later": "start time has not come", "depends": "depends on", "stopped": "is stopped",
        "routed": "yet to route", "toomany": "even when they are empty", "odd": "geometry=2x2 cannot be met",
        "xodd": "TEMPLATE=big cannot be met", "tasksocket": "socket=1 cannot be met", "qos": "QOS hi",
        "xqos": "QOS hi", "software": "no LICENSECFG or GRES named matlab", "xgres": "named matlab",
        "gres": "named scratch", "partition": "no partition east", "advres": "reservation named course"}
    lanaid.prepare(recorded("idle", *reasons), "").start()
    until("every comment", lambda: len(lanaid.calls("comment")) == len(reasons))
    jobs = lanaid.jobs()
    for job, comment in lanaid.calls("comment"):
        assert comment.startswith("Lanai: ") and reasons[jobs[job]["name"]] in comment
    assert lanaid.calls("run") == []


@pytest.mark.parametrize("line, hosts", [
    ("", r"n\d:ppn=2\+n\d:ppn=2"), ("JOBNODEMATCHPOLICY NONE", r"n\d:ppn=4"), ("JOBNODEMATCHPOLICY EXACTPROC", None)])
def test_node_matching(lanaid, line, hosts):
    lanaid.prepare(recorded("idle", "pairs"), line).start()
    assert re.fullmatch(hosts, lanaid.first("run")[1]) if hosts else "NeverFits" in lanaid.run("showq", "--json").stdout


def watched(lanaid, jobs, policy=POLICY, scene="idle"):
    """What it would start, all in one cycle."""
    lanaid.prepare(jobs, policy, scene).start("--test")
    seen = lanaid.jobs()
    return seen, {job: each for job, each in seen.items() if f"job {job} would start" in lanaid.log()}


def test_test_mode_makes_no_call(lanaid):
    _, started = watched(lanaid, recorded("idle", "plain", "held", "array"), POLICY + "SERVERMODE TEST\nLOGFILE a.log")
    assert [job["name"] for job in started.values()] == ["plain", "array-1", "array-2"]
    assert "TEST mode" in lanaid.run("canceljob", "0", status=1).stderr
    lanaid.stop()
    assert not (lanaid.replies / "calls.txt").exists() and not (lanaid.folder / "log").exists()


def test_a_queues_own_caps_hold_whatever_the_policy_lifts(lanaid):
    seen, started = watched(lanaid, recorded("idle", r"short\d"), "SYSCFG JOBFLAGS=IGNALL\nQOSCFG[DEFAULT] OMAXJOB=9")
    assert Counter(job["user"] for job in started.values()) == {"alice": 2, "bob": 1}
    assert len(seen) == 5


def test_a_job_that_wants_a_node_to_itself_takes_it_all(lanaid):
    _, started = watched(lanaid, recorded("idle", "parts", "alone", "exclusive"))
    assert sorted(job["name"] for job in started.values()) == ["alone", "parts"]


def test_only_one_of_two_jobs_gets_the_last_licences(lanaid):
    assert [job["name"] for job in watched(lanaid, recorded("idle", "software", "xgres"))[1].values()] == ["software"]


def test_memory_is_booked(lanaid):
    lanaid.prepare(recorded("idle", "pmem"), POLICY + "NODECFG[DEFAULT] CFGMEM=1500").start()
    assert slots(lanaid.first("run")[1]) == {"n1": 1, "n2": 1, "n3": 1, "n4": 1}


def test_a_user_can_lower_a_priority_and_not_raise_it(lanaid):
    seen, _ = watched(lanaid, recorded("idle", "nice", "pushy", "plain", "short0"),
                      "CLASSWEIGHT 1\nQUEUETIMEWEIGHT 0\nENABLENEGJOBPRIORITY TRUE")
    assert {job["name"]: job["priority"] for job in seen.values()} == {
        "nice": -100, "pushy": 0, "plain": 0, "short0": 100}


def test_running_jobs_and_nodes_are_seen_as_they_are(lanaid):
    seen, _ = watched(lanaid, recorded("busy", r"\w+"), scene="busy")
    started = [job for job in seen.values() if job["user"] == "carol"]
    assert {job["name"]: (job["state"], job["procs"], job["hosts"]) for job in started} == {
        "wide": ("Running", 8, "n[1-2]"), "gpu": ("Running", 1, "n4"), "fat": ("Running", 2, "n3"),
        "greedy": ("Running", 1, "n3"), "suspended": ("Suspended", 3, "n3")}
    assert "disk swap" in lanaid.run("checknode", "n5").stdout
    assert json.loads(lanaid.run("diagnose", "--licenses", "--json").stdout)["licenses"][0]["ours"] == 1


@pytest.mark.parametrize("mode, verb, value", [
    ("REQUEUE", "requeue", ""), ("SUSPEND", "signal", "suspend"), ("CANCEL", "delete", "Lanai: job 48 is cancelled")])
def test_a_preemptor_waits_while_its_victim_is_still_there(lanaid, mode, verb, value):
    policy = f"JOBSET[mc] SUBMITHOST=subt1\nPREEMPTCFG[a] PREEMPTOR=mc PREEMPTEE=!mc MODE={mode}"
    lanaid.prepare(recorded("busy", r"\w+"), policy, "busy").start()
    victim, said = lanaid.first(verb)
    assert victim == "48" and said.startswith(value)
    assert "evicted job has left" in lanaid.first("comment")[1] and lanaid.calls("run") == []
    lanaid.reply("nodes", (DATA / "torque/idle/nodes.txt").read_text())
    lanaid.reply("jobs", recorded("busy", "urgent"))
    assert lanaid.first("run") == ("54", "n1:ppn=4+n2:ppn=4")


@pytest.mark.parametrize("line, verb", [("MEM:ALWAYS:CANCEL", "delete"), ("PROC MEM:ALWAYS:SUSPEND", "signal"),
                                        ("JOBMEM:ALWAYS,EXTENDEDVIOLATION:NOTIFY,CANCEL:0,1", "delete")])
def test_a_job_past_its_memory(lanaid, line, verb):
    lanaid.prepare(recorded("busy", r"\w+"), f"{POLICY}RESOURCELIMITPOLICY {line}", "busy").start()
    assert lanaid.first(verb)[0] == "51"
    assert re.search(r"job 51 is \w+: it uses [\d.]+ MB of memory, and asked for 1 ", lanaid.log())


def test_a_limit_that_maui_ignored_waits_for_preemption_on(lanaid):
    lanaid.prepare(recorded("busy", r"\w+"), POLICY + "resourcelimitpolicy MEM:ALWAYS:CANCEL", "busy").start()
    assert "until PREEMPTION ON" in lanaid.log() and "is cancelled" not in lanaid.log()
    lanaid.run("changeparam", "PREEMPTION", "ON")
    assert lanaid.first("delete")[0] == "51"


def test_fairshare_history_comes_from_mauis_files_and_the_servers_log(lanaid):
    lanaid.prepare("", "FSPOLICY DEDICATEDPS").start()
    now = int(time.time())
    window, log = lanaid.folder / f"FS.{now - 7200}", lanaid.folder / "accounting"
    window.write_text("# Duration: 3600\nuser erin 3600\nsched total 3600\n")
    log.write_text(f"01/04/2027 10:00:00;E;5.head;user=dave group=bio queue=batch qtime={now - 4000} "
                   f"start={now - 3700} end={now - 100} Resource_List.nodes=1:ppn=3\n")
    assert "imported 4.0 processor-hours" in lanaid.run("fairshare", "import", window, log).stdout
    assert re.search(r"dave +75\.", lanaid.run("diagnose", "-f").stdout)


def test_a_job_is_cancelled_ten_minutes_past_its_limit(lanaid):
    def since(name, minutes):
        job = changed(recorded("busy", name), "start_time\t", str(int(time.time()) - 60 * minutes))
        return changed(job, "resources_used\twalltime", f"00:{minutes}:00")
    lanaid.prepare(since("wide", 12) + since("gpu", 21), "", "busy").start().first("delete")
    assert re.findall(r"job (\d+) is cancelled", lanaid.log()) == ["49"]


def test_the_policys_time_limit_is_written_to_a_job_that_has_none(lanaid):
    job = re.sub("Resource_List\twalltime.*\n", "", recorded("idle", "plain"))
    lanaid.prepare(job, "CLASSCFG[batch] DEFAULT.WCLIMIT=2:00:00").start().first("run")
    assert lanaid.calls("walltime") == [("0", "7200")]


@pytest.mark.parametrize("resources", [
    {"nodes": 1, "procs": 6}, {"nodes": 1, "ncpus": 6}, {"nodes": "2:ppn=3", "ncpus": 1}, {"ncpus": 1, "procs": 6},
    {"nodes": 2, "tpn": 3}])
def test_a_queues_default_takes_nothing_from_a_request(lanaid, resources):
    assert sum(slots(lanaid.prepare(with_request(0, resources.items())).start().first("run")[1]).values()) == 6


def test_a_start_that_comes_back_is_deferred_and_not_repeated(lanaid):
    lanaid.prepare(recorded("idle", "plain")).start()
    assert "deferred" in lanaid.first("comment")[1]
    assert len(lanaid.calls("run")) == 1


def test_commands_take_torques_ids(lanaid):
    jobs = recorded("idle", "held", "array")
    array = re.search(r"@ (\d+)\[", jobs)[1]
    lanaid.prepare(changed(jobs, "job_state\t", "H")).start()
    assert f"checking job {array}[2]" in lanaid.run("checkjob", f"{array}[2].head").stdout
    lanaid.run("setqos", "hi", f"{array}[3]")
    lanaid.run("canceljob", f"{array}[].head")
    lanaid.run("canceljob", array[0], status=1)
    assert lanaid.calls("qos") == [(f"{array}[3]", "hi")]
    assert [job for job, _ in lanaid.calls("delete")] == [f"{array}[{index}]" for index in (1, 2, 3)]


def test_an_outage_starts_nothing_and_forgets_nothing(lanaid):
    lanaid.prepare(changed(recorded("idle", "plain"), "job_state\t", "H")).start()
    lanaid.run("sethold", "-b", "0")
    (lanaid.replies / "jobs.txt").unlink()
    until("the outage", lambda: "no job starts until it answers" in lanaid.log())
    lanaid.reply("jobs", recorded("idle", "plain"))
    until("the hold", lambda: any("batch hold" in comment for _, comment in lanaid.calls("comment")))
    assert lanaid.calls("run") == []


def test_a_start_that_the_server_has_lost_is_not_repeated_while_its_mom_has_it(lanaid):
    lanaid.prepare(changed(changed(recorded("busy", "gpu"), "job_state\t", "Q"), "substate\t", "10"), scene="busy")
    nodes = re.sub(r"^jobs\t.*\n", "", (DATA / "torque/busy/nodes.txt").read_text(), flags=re.MULTILINE)
    lanaid.reply("nodes", nodes.replace("jobs=49.head", "jobs=149.head(cput=1,mem=2kb) 49.head(cput=1,mem=2kb)"))
    lanaid.write_policy("LOGLEVEL 4")
    assert "earlier start" in lanaid.start().first("comment")[1]
    until("more looks", lambda: lanaid.log().count("look at") > 7)
    assert lanaid.calls("run") == []
    lanaid.reply("nodes", nodes.replace("jobs=49.head", "jobs=149.head"))
    assert lanaid.first("run") == ("49", "n4:ppn=1:gpus=2")


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


def test_a_wake_up_brings_a_look(lanaid):
    port = free_port()
    lanaid.prepare("", "RMPOLLINTERVAL 1:00:00", port=port).start()
    assert "stop Maui or pbs_sched first" in lanaid.refusal("--state", lanaid.folder / "other")
    lanaid.reply("jobs", recorded("idle", "plain"))
    with socket.create_connection(("127.0.0.1", port)) as server:
        server.sendall(bytes([0, 0, 0, 1]))
    assert lanaid.first("run")[0] == "0"


def test_sighup_reloads_and_a_broken_file_changes_nothing(lanaid):
    lanaid.prepare(recorded("idle", "software"), "").start().first("comment")
    lanaid.write_policy("LICENSECFG[matlab] COUNT=two")
    lanaid.process.send_signal(signal.SIGHUP)
    until("the complaint", lambda: "the last good policy stays in force" in lanaid.log())
    lanaid.stop()
    assert "maui.cfg:5" in lanaid.start().run("showq").stderr and lanaid.calls("run") == []
    lanaid.write_policy(POLICY)
    lanaid.process.send_signal(signal.SIGHUP)
    lanaid.first("run")


def test_the_log_is_rolled(lanaid):
    lanaid.prepare("", "LOGFILE maui.log\nLOGDIR logs\nLOGLEVEL 4\nLOGFILEMAXSIZE 100\nLOGFILEROLLDEPTH 2").start()
    lanaid.run("reload")
    assert "only the policy file" in lanaid.run("changeparam", "LOGFILE", "other.log", status=1).stderr
    lanaid.stop()
    logs = sorted((lanaid.folder / "logs").iterdir())
    assert [path.name for path in logs] == ["maui.log", "maui.log.1", "maui.log.2"] and lanaid.log() == ""
    assert re.search("took [\\d.]+ ms", "".join(path.read_text() for path in logs))


@pytest.mark.parametrize("policy, message", [
    ("BACKFILPOLICY NONE", "maui.cfg:5: error: BACKFILPOLICY"), ("SERVERMODE SIMULATION", "write NORMAL or TEST"),
    ("RMCFG[base] TYPE=LL", "serves only Torque"), ("RMCFG[more] HOST=other PORT=15001", "names two servers"),
    ("RESOURCELIMITPOLICY MEM:ALWAYS:CANCLE", "did you mean CANCEL")])
def test_it_says_why_it_cannot_start(lanaid, policy, message):
    assert message in lanaid.prepare("", policy).refusal()


@pytest.mark.parametrize("count", [0, 2000])
def test_a_cluster_of_any_size(lanaid, count):
    lanaid.prepare(with_request(0, [("nodes", "2000:ppn=4")]), "")
    node = (DATA / "torque/idle/nodes.txt").read_text().split("\n\n")[0]
    lanaid.reply("nodes", "".join(node.replace("@ n1", f"@ n{number}.example.org") + "\n\n" for number in range(count)))
    said = lanaid.start().first("run" if count else "comment")[1]
    assert said.count(".example.org:ppn=4") == count and ("even when they are empty" in said) == (not count)


def test_two_do_not_share_a_state(lanaid):
    assert "another lanaid is running" in lanaid.prepare("").start().refusal()


def test_commands_say_when_it_is_not_running(lanaid):
    assert "lanaid is not running" in lanaid.prepare("").run("showq", status=1).stderr
    checked = lanaid.run("check").stdout
    assert "maui.cfg loads" in checked and "no effect" not in checked


@pytest.mark.parametrize("jobs, nodes, count", [("queued", "idle", 26), ("running", "busy", 24)])
def test_another_clusters_replies(lanaid, jobs, nodes, count):
    lanaid.prepare("")
    for name, file in [("server", "server-busy"), ("queues", "que-busy"), ("nodes", f"node-{nodes}"),
                       ("jobs", f"job-{jobs}")]:
        lanaid.reply(name, shared(f"data/torque-replies/stat{file}.txt").read_text())
    assert len(lanaid.start("--test").jobs()) == count
    assert "error" not in lanaid.log()


def with_request(number, resources):
    lines = "".join(f"Resource_List\t{name}\t{value}\n" for name, value in resources)
    return recorded("idle", "plain").replace("@ 0.", f"@ {number}.").rstrip() + f"\n{lines}\n"


def test_no_job_is_given_less_or_more_than_it_asked_for(lanaid):
    dice, asked = random.Random(1), {}
    for number in range(150):
        items = [(dice.randint(1, 2), dice.randint(1, 4), int(dice.random() < 0.1)) for _ in range(dice.randint(1, 2))]
        procs = dice.randint(1, 20) if dice.random() < 0.3 else None
        size = ("procs", procs) if procs else (
            "nodes", "+".join(f"{count}:ppn={each}" + ":gpus=1" * gpus for count, each, gpus in items))
        asked[str(number)] = (procs, items, with_request(number, [size, *dice.choice(
            [[], [], [("naccesspolicy", "singlejob")], [("mem", "2gb")]])]))
    lanaid.prepare("".join(job for _, _, job in asked.values()), "").start()
    until("an end to the starts", lambda: all(job["state"] == "Deferred" or "NeverFits" in str(job.get("reason"))
                                              for job in lanaid.jobs().values()))
    assert len(lanaid.calls("run")) > 100
    for job, hosts in lanaid.calls("run"):
        procs, items, _ = asked[job]
        given = slots(hosts)
        assert len(given) == hosts.count("+") + 1 and all(given[node] <= CAPACITY[node] for node in given)
        assert sum(given.values()) == procs if procs else re.sub(r"n\d:", "", hosts).split("+") == [
            f"ppn={each}" + ":gpus=1" * gpus for count, each, gpus in items for _ in range(count)]


def test_damaged_requests_are_answered_and_crash_nothing(lanaid):
    dice = random.Random(2)
    pieces = ["", "1", "0", "-3", "9" * 25, ":", "+", "=", "#", "|", "(", "&", ";", "n1", "ppn=", "gpus=", "fast", "gb",
              "matlab", "\\377", "\\033", " ", "@", "ADVRES"]
    names = ["nodes", "procs", "ncpus", "mem", "pmem", "gres", "feature", "host", "walltime", "flags", "tpn", "qos"]

    def garbage():
        return "".join(dice.choices(pieces, k=dice.randint(1, 6)))
    jobs = [with_request(number, [(dice.choice(names), garbage()) for _ in range(2)]).rstrip() + dice.choice(
        ["", f"\nx\t\t{dice.choice(names)}:{garbage()}"]) + "\n\n" for number in range(600)]
    running = [changed(changed(job, "job_state\t", "R"), "substate\t", "42").rstrip()
               + f"\nexec_host\t\tn1/{garbage()}+{garbage()}\n\n" for job in jobs[:200]]
    seen, _ = watched(lanaid, "".join(running + jobs[200:]))
    assert len(seen) == 600 and "\x1b" not in lanaid.run("diagnose", "-q").stdout
