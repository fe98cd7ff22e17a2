"""A private Torque cluster with real moms, scheduled by the installed lanaid.

Torque's daemons listen on every address, and fix some paths when they are built. So they get namespaces of their
own, with no network but loopback, in which the cluster's folder is /mnt and the users below exist."""

import json
import os
import re
import shutil
import signal
import subprocess
from pathlib import Path
from xml.etree import ElementTree

from cluster import wait_for
from support import INSTALL

PATIENCE = int(os.environ.get("LANAI_TEST_PATIENCE", 120))
USERS = {"alice": (61001, "phys"), "bob": (61002, "phys"), "carol": (61003, "bio")}
GROUPS = {"phys": 61001, "bio": 61002}
# All are addresses of the loopback device. A connection to one of them also comes from it.
HOSTS = {"head": "10.1.1.1", "subt1": "10.1.3.1", "desk": "10.1.2.7", "guest": "10.9.0.1"}
FIRST_MOM_PORT = 26000
SERVER_FOLDERS = ["server_logs", "spool", "checkpoint", "job_logs", *(f"server_priv/{name}" for name in [
    "accounting", "acl_groups", "acl_hosts", "acl_svr", "acl_users", "arrays", "credentials", "disallowed_types",
    "hostlist", "jobs", "queues", "bad_job_state", "node_usage"])]
MOM_FOLDERS = ["aux", "checkpoint", "mom_logs", "mom_priv/jobs", "spool", "undelivered"]


def until(what, ready):
    wait_for(what, ready, PATIENCE, 0.1)


def only_child(pid):
    children = Path(f"/proc/{pid}/task/{pid}/children")
    until("a child process", children.read_text)
    return int(children.read_text())


class Site:
    def __init__(self, root, torque):
        self.root, self.torque = root, torque
        self.holder = self.lanaid = self.server = None
        self.children, self.moms = [], {}
        self.env = {"PATH": f"/mnt/bin:{torque}/bin:{torque}/sbin:/usr/bin:/bin:/usr/sbin:/sbin", "TZ": "UTC",
                    "LANAI_HOME": "/mnt"}

    def _enter(self, user=None):
        who = ["-S", str(USERS[user][0]), "-G", str(GROUPS[USERS[user][1]])] if user else []
        return ["nsenter", "-t", str(self.init), "-m", "-u", "-n", "-p", "-i", *who, "env", "-C", "/mnt"]

    def run(self, *argv, user=None, status=0, stdin="", env={}):
        done = subprocess.run([*self._enter(user), *map(str, argv)], env=self.env | env, input=stdin, text=True,
                              capture_output=True, timeout=10 * PATIENCE)
        assert status is None or done.returncode == status, f"{argv}: {done.stdout}{done.stderr}"
        return done.stdout + (done.stderr if done.returncode else "")

    def succeeds(self, *argv):
        return subprocess.run([*self._enter(), *argv], env=self.env, capture_output=True).returncode == 0

    def spawn(self, log, *argv, user=None):
        with open(self.root / log, "a") as output:
            child = subprocess.Popen([*self._enter(user), *argv], env=self.env, stdin=subprocess.DEVNULL,
                                     stdout=output, stderr=output)
        self.children.append(child)
        return child

    def send(self, child, how):
        """nsenter stays outside as its parent, and stops when it does."""
        os.kill(only_child(child.pid), how)
        if how == signal.SIGSTOP:
            until("the stop", lambda: "\nState:\tT" in Path(f"/proc/{child.pid}/status").read_text())
        if how == signal.SIGCONT:
            child.send_signal(how)

    def end(self, child, how=signal.SIGTERM):
        self.send(child, how)
        return child.wait(PATIENCE)

    def _make_folders(self, home, folders):
        for name in folders:
            (home / name).mkdir(parents=True)
            (home / name).chmod(0o1777 if name in ("spool", "undelivered", "checkpoint") else 0o755)
        (home / "server_name").write_text("head\n")
        (home / "pbs_environment").write_text("PATH=/bin:/usr/bin\n")

    def _make_namespaces(self, nodes):
        root = self.root
        root.chmod(0o755)
        (root / "tmp").mkdir()
        (root / "tmp").chmod(0o1777)
        (root / "console.log").touch()
        shutil.copytree(INSTALL / "bin", root / "bin", symlinks=True)
        shutil.copy(INSTALL / "sbin" / "lanaid", root / "bin")
        self._make_folders(root / "server", SERVER_FOLDERS)
        (root / "hosts").write_text("127.0.0.1 localhost\n" + "".join(
            f"{address} {name}\n" for name, address in [*HOSTS.items(), *((node, HOSTS["head"]) for node in nodes)]))
        (root / "passwd").write_text("root:x:0:0::/mnt:/bin/sh\n" + "".join(
            f"{name}:x:{uid}:{GROUPS[group]}::/tmp:/bin/sh\n" for name, (uid, group) in USERS.items()))
        (root / "group").write_text("root:x:0:\n" + "".join(f"{name}:x:{gid}:\n" for name, gid in GROUPS.items()))
        about = subprocess.run([self.torque / "bin" / "qstat", "--about"], capture_output=True, text=True)
        home = re.search(r"HomeDir: +(\S+)", about.stdout + about.stderr)[1]
        setup = ["hostname head", "ip link set lo up", *(f"ip addr add {each}/32 dev lo" for each in HOSTS.values()),
                 *(f"mount --bind {name} /etc/{name}" for name in ("hosts", "passwd", "group")),
                 f"mount --bind server {home}", "[ ! -e /dev/console ] || mount --bind console.log /dev/console",
                 "mount --bind . /mnt", "mount --bind /mnt/tmp /tmp", "echo ready", "read -r _"]
        # Everything inside ends with this shell, which ends with its input.
        self.holder = subprocess.Popen(
            ["unshare", "--mount", "--uts", "--net", "--ipc", "--pid", "--mount-proc", "--kill-child",
             "bash", "-ec", "\n".join(setup)], cwd=root, env=self.env, stdin=subprocess.PIPE, stdout=subprocess.PIPE)
        assert self.holder.stdout.readline() == b"ready\n"
        self.init = only_child(self.holder.pid)

    def boot(self, policy="", *settings, nodes=("np=4", "np=4"), queues=("batch",), name="maui.cfg", schedules=True):
        """`settings` are for qmgr. `nodes` has the rest of each one's line in the server's nodes file, by name or for
        n1, n2 and so on."""
        nodes = nodes if isinstance(nodes, dict) else {f"n{number}": line for number, line in enumerate(nodes, 1)}
        ports = {node: FIRST_MOM_PORT + 2 * index for index, node in enumerate(nodes)}
        self._make_namespaces(nodes)
        self.spawn("trqauthd.log", "trqauthd", "-F")
        until("trqauthd", (self.root / "tmp" / "trqauthd-unix").exists)
        self.start_server("-t", "create", "-f")
        self.qmgr("set server scheduling=true,keep_completed=300,query_other_jobs=true,disable_server_id_check=true",
                  "set server allow_node_submit=true,submit_hosts=subt1,mail_domain=never,job_stat_rate=4",
                  "set server submit_hosts+=desk", "set server submit_hosts+=guest",
                  *(f"create queue {queue} queue_type=execution,enabled=true,started=true" for queue in queues),
                  f"set server default_queue={queues[0]},resources_default.walltime=00:10:00", *settings)
        self.end(self.server, signal.SIGTERM)
        (self.root / "server/server_priv/nodes").write_text("".join(
            f"{node} {line} mom_service_port={ports[node]} mom_manager_port={ports[node] + 1}\n"
            for node, line in nodes.items()))
        self.start_server()
        for node, port in ports.items():
            self._make_folders(self.root / node, MOM_FOLDERS)
            (self.root / node / "mom_priv/config").write_text(
                "$pbsserver head\n$usecp *:/ /\n$status_update_time 2\n$check_poll_time 1\n$ignmem true\n"
                "$ignvmem true\n$ignwalltime true\n$source_login_batch false\n$exec_with_exec true\n")
            self.moms[node] = self.spawn(f"{node}.log", "pbs_mom", "-F", "-m", "-A", node, "-M", str(port),
                                         "-R", str(port + 1), "-d", f"/mnt/{node}")
        until("free nodes", lambda: self.run("pbsnodes", "-a").count("state = free") == len(nodes))
        self.policy_file = self.root / name
        self.policy_file.write_text(policy + "\n")
        if schedules:
            self.start_lanaid()
        return self

    def start_server(self, *options):
        self.server = self.spawn("pbs_server.log", "pbs_server", "-F", "-n", "-H", "head", *options)
        until("pbs_server", lambda: self.succeeds("qstat", "-B"))

    def start_lanaid(self, *options):
        self.lanaid = self.spawn("lanaid.log", "lanaid", "--state", "/mnt/state", *options)
        until("lanaid", lambda: self.succeeds("showq"))

    def stop(self):
        if self.holder:
            self.holder.stdin.close()
        for child in [*self.children, *filter(None, [self.holder])]:
            child.wait(PATIENCE)

    def qmgr(self, *lines):
        self.run("qmgr", stdin="\n".join(lines) + "\n")

    def qsub(self, options="", script="exec sleep 600", user="alice", host="head"):
        """Returns its id as Lanai shows it."""
        return self.run("qsub", "-o", "/dev/null", "-j", "oe", *options.split(), stdin=f"#!/bin/sh\n{script}\n",
                        user=user, env={"PBS_DEFAULT": host}).split(".")[0]

    def fill(self, count, options):
        """Arrays are much quicker to submit. The server makes only 300 members of one at first."""
        for first in range(0, count, 250):
            self.qsub(f"-t 1-{min(count - first, 250)} {options}")
        until(f"{count} jobs", lambda: self.run("qstat", "-t").count(" Q ") >= count)

    def jobs(self):
        listing = ElementTree.fromstring(self.run("qstat", "-tx").strip() or "<Data/>")
        return {job.findtext("Job_Id").split(".")[0]: job for job in listing}

    def field(self, job, name):
        record = self.jobs().get(job)
        return record.findtext(name, "") if record is not None else ""

    def state(self, job):
        return self.field(job, "job_state")

    def running(self):
        return {job for job, record in self.jobs().items() if record.findtext("job_state") == "R"}

    def runs(self, *jobs):
        for job in jobs:
            until(f"start of job {job}", lambda: (self.state(job), self.field(job, "substate")) == ("R", "42"))

    def reaches(self, job, state):
        until(f"state {state} of job {job}", lambda: self.state(job) == state)

    def waits(self, job, reason):
        """The reason shows that a cycle has looked at the job, and left it waiting."""
        until(f"'{reason}' in the comment of job {job}",
              lambda: reason in self.field(job, "comment") or self.state(job) not in "QHW")
        assert self.state(job) in ("Q", "H", "W")

    def slots(self, job):
        """How many processors it has on each node."""
        return {node: sum(int(last or first) - int(first) + 1 for first, last in re.findall(r"(\d+)-?(\d*)", ranges))
                for node, ranges in re.findall(r"([^/+]+)/([^+]+)", self.field(job, "exec_host"))}

    def cancel(self, *jobs):
        self.run("qdel", *jobs)
        for job in jobs:
            until(f"end of job {job}", lambda: self.state(job) in ("C", ""))

    def json(self, *argv):
        return json.loads(self.run(*argv, "--json"))

    def log(self):
        return (self.root / "lanaid.log").read_text()

    def evictions(self):
        return re.findall(r"job (\S+) is (requeued|suspended|cancelled) for job (\S+),", self.log())

    def starts(self):
        """By the server's own accounts."""
        return [job for path in sorted((self.root / "server/server_priv/accounting").iterdir())
                for job in re.findall(r";S;([^.]+)\.", path.read_text())]
