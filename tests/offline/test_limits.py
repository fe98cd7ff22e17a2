"""Past each limit in docs/safety.md the refusal names it, and comes within a cap on memory and processor time."""

import json
import os
import resource
import socket
import subprocess

import pytest
from support import INSTALL, SANITIZED, job, sacct
from test_torque_replies import lanaid, recorded, until, watched, with_request  # noqa: F401

MB = 1 << 20
CAP = 512 * MB


def capped(*arguments, status=1):
    def cap():
        resource.setrlimit(resource.RLIMIT_CPU, (40, 40) if SANITIZED else (10, 10))
        # AddressSanitizer reserves terabytes of addresses.
        if not SANITIZED:
            resource.setrlimit(resource.RLIMIT_AS, (CAP, CAP))
    done = subprocess.run([INSTALL / "bin" / "lanai", *map(str, arguments)], preexec_fn=cap, text=True, timeout=120,
                          stdout=subprocess.PIPE, stderr=subprocess.STDOUT)
    assert done.returncode == status, done.stdout[-2000:]
    return done.stdout


def write(path, text):
    path.write_text(text)
    return path


def sparse(path, size):
    path.touch()
    os.truncate(path, size)
    return path


POLICIES = {
    "line": (lambda: "ADMIN1 " + "a" * MB, "limit of 1048576 bytes"),
    "continued line": (lambda: "ADMIN1 " + ("a" * 1000 + "\\\n") * 1100, "limit of 1048576 bytes"),
    "lines": (lambda: "\n" * 1_000_001, "limit of 1000000 lines"),
    "itself": (lambda: "#INCLUDE lanai.cfg\n" * 9, "16 includes deep"),
    "files": (lambda: "#INCLUDE /dev/null\n" * 10_001, "limit of 10000 files"),
    "endless file": (lambda: "#INCLUDE /dev/zero\n", "zero bytes"),
    "errors": (lambda: "=\n" * 20_000, "limit of 10000 errors"),
    "open brackets": (lambda: "USERCFG[a] MAXJOB=1" + " a[" * 300_000, "MAXJOB"),
    "growing list": (lambda: "ADMIN1 += a,b,c,d,e,f,g,h,i,j,k,l,m,n,o,p,q,r,s,t\n" * 9000, "limit of 2000000 values"),
    "ranges in a list": (lambda: "USERCFG[a] QLIST=" + "0-10000," * 100_000, "limit of 1000000 names"),
    "stars": (lambda: "NODECFG[" + "a*" * 9 + "] PRIORITY=1", "limit of 8 ranges and stars"),
    "item": (lambda: "NODECFG[*" + "a" * 65536 + "] PRIORITY=1", "limit of 65536 characters"),
    "repeats": (lambda: "NODECFG[re:(((a{255}){255}){255}){255}] PRIORITY=1", "limit of 65536 characters"),
    "pluses": (lambda: "NODECFG[a" + "+" * 40 + "] PRIORITY=1", "4096 operators"),
    "branches": (lambda: "NODECFG[" + "a|" * 30_000 + "a] PRIORITY=1", "4096 operators"),
    "groups": (lambda: "NODECFG[" + "(" * 30_000 + "] PRIORITY=1", "limit of 32 groups"),
    "anchors": (lambda: "NODECFG[" + "(^|$)" * 60 + "] PRIORITY=1", "limit of 16 parts"),
    "back reference": (lambda: r"NODECFG[(a*)*\1] PRIORITY=1", "refers back"),
    "port": (lambda: "SERVERPORT 65536", "up to 65535"),
}


@pytest.mark.parametrize("name", POLICIES)
def test_policy(tmp_path, name):
    text, refusal = POLICIES[name]
    assert refusal in capped("check", write(tmp_path / "lanai.cfg", text()))


def test_the_size_of_a_policy_counts_every_include(tmp_path):
    assert "limit of 64 MB" in capped("check", sparse(tmp_path / "huge.cfg", 4096 * MB))
    write(tmp_path / "part.cfg", ("#" * 999 + "\n") * 1000)
    assert "limit of 64 MB" in capped("check", write(tmp_path / "lanai.cfg", "#INCLUDE part.cfg\n" * 5000))


def test_a_pipe_with_no_writer_holds_nothing_up(tmp_path):
    os.mkfifo(tmp_path / "pipe")
    assert "loads" in capped("check", write(tmp_path / "lanai.cfg", "#INCLUDE pipe\n"), status=0)


def test_a_large_real_policy_is_well_within_them(tmp_path):
    hosts = "|".join(f"^node{number:04}$" for number in range(1000))
    users = "".join(f"USERCFG[user{number}] MAXJOB=4,8 PRIORITY=1 QLIST=a,b\n" for number in range(20_000))
    capped("check", write(tmp_path / "lanai.cfg", f"SRCFG[a] HOSTLIST={hosts} PERIOD=INFINITY\n{users}"), status=0)


@pytest.mark.parametrize("text, refusal", [
    ("NodeName=n[1-1000][1-1000][1-1000]", "limit of 1000000 names"),
    ("NodeName=n[1-900000]\n" * 50, "limit of 1000000 nodes"),
    ("NodeName=" + "n" * 250 + "[1-999999]", "limit of 255 characters"),
    ("NodeName=n1\nPartitionName=a Nodes=n[0-999999999999999999]", "limit of 1000000 names"),
    ("NodeName=n[1-999999] Gres=" + ",".join(f"g{kind}" for kind in range(1001)), "limit of 1000 kinds"),
    ("Include slurm.conf", "16 includes deep"),
    ("Include /dev/null\n" * 10_001, "limit of 10000 files"),
    ("Include /dev/zero", "limit of 4 MB"),
], ids=["range", "nodes", "name", "partition", "gres", "depth", "files", "line"])
def test_slurm_conf(tmp_path, text, refusal):
    assert refusal in capped("check", "--cluster", write(tmp_path / "slurm.conf", text + "\n"), "/dev/null")


def test_the_size_of_slurm_conf(tmp_path):
    write(tmp_path / "part.conf", ("#" * 9999 + "\n") * 100)
    conf = write(tmp_path / "slurm.conf", "Include part.conf\n" * 5000)
    assert "limit of 64 MB" in capped("check", "--cluster", conf, "/dev/null")


def test_job_logs(tmp_path):
    simulate = ["simulate", "--config", "/dev/null", "--procs", 4]
    assert "limit of 4 MB" in capped(*simulate, "/dev/zero")
    log = write(tmp_path / "log", sacct([job()]))
    assert "limit of 4 MB" in capped(*simulate, sparse(log, 4096 * MB))
    write(log, sacct([job(), job(tres=",".join(f"license/l{kind}=1" for kind in range(100_000)))]))
    assert "limit of 1000 kinds" in capped(*simulate, log, status=0)


def test_a_log_cannot_name_a_file_for_its_zone(tmp_path):
    os.mkfifo(tmp_path / "pipe")
    log = write(tmp_path / "log", f"; TimeZoneString: {tmp_path}/pipe\n; TimeZoneString: zone.tab\n"
                                  "1 0 0 9 1 -1 -1 1 9 -1 1 1 1 1 1 1 -1 -1\n")
    assert json.loads(capped("simulate", "--config", "/dev/null", "--procs", 4, "--json", log, status=0))["jobs"] == 1


def test_saved_states(tmp_path):
    assert "limit of 1024 MB" in capped("showq", "--state", sparse(tmp_path / "state", 4096 * MB))
    assert "zero bytes" in capped("showq", "--state", "/dev/zero")
    assert "is damaged" in capped("showq", "--state", write(tmp_path / "state", "[" * MB))


@pytest.fixture
def connect(lanaid):  # noqa: F811
    """Connects to a scheduler whose memory can grow by no more than the cap."""
    lanaid.prepare(recorded("idle", "plain")).start()
    if not SANITIZED:
        with open(f"/proc/{lanaid.process.pid}/statm") as figures:
            size = int(figures.read().split()[0]) * resource.getpagesize()
        resource.prlimit(lanaid.process.pid, resource.RLIMIT_AS, (size + CAP, size + CAP))
    clients = []

    def connect(uid=None):
        clients.append(client := socket.socket(socket.AF_UNIX))
        own = os.geteuid()
        os.seteuid(uid or own)
        try:
            client.connect(f"\0lanaid/{lanaid.env['LANAI_NAME']}")
        finally:
            os.seteuid(own)
        client.settimeout(60)
        return client
    yield connect
    assert lanaid.jobs()
    for client in clients:
        client.close()


needs_root = pytest.mark.skipif(os.geteuid() != 0, reason="acting as other users needs root")


@pytest.mark.parametrize("uid, limit", [(None, 64 * MB), pytest.param(60001, 65536, marks=needs_root)])
def test_a_request_that_never_ends(connect, uid, limit):
    client = connect(uid)
    with pytest.raises(ConnectionError):
        for _ in range(limit // MB + 9):
            client.sendall(b" " * MB)
    assert str(limit) in json.loads(client.recv(9999))["error"]


def test_one_user_has_too_many_connections(connect):
    oldest, *_ = [connect() for _ in range(65)]
    assert b"limit of 64 connections for one user" in oldest.recv(999)


@needs_root
def test_many_users_do(connect):
    oldest, *_ = [connect(60001 + number % 9) for number in range(300)]
    assert b"limit of 256 connections" in oldest.recv(999)


def test_a_licence_script_lists_too_many(lanaid, tmp_path):  # noqa: F811
    script = write(tmp_path / "licences", "#!/bin/sh\nprintf CRES=; seq -s, -f l%.0f:1 300000\n")
    script.chmod(0o755)
    lanaid.prepare("", f"RMCFG[l] TYPE=NATIVE RESOURCETYPE=LICENSE CLUSTERQUERYURL=exec://{script}").start()
    until("the refusal", lambda: "limit of 10000 licences" in lanaid.log())


def test_torque_requests(lanaid):  # noqa: F811
    requests = {"1+" * 64 + "1": "limit of 64 parts", "1" + ":fast" * 1001: "limit of 1000 properties",
                "1:" + "a|" * 1000 + "a": "limit of 1000 properties", "n1+" * 10_001: "from 1 to 10000 items",
                "10000001": "from 1 to 10000000", "1+" * 63 + "1": "even when they are empty"}
    seen, _ = watched(lanaid, "".join(with_request(number, [("nodes", text)]) for number, text in enumerate(requests)))
    for number, refusal in enumerate(requests.values()):
        assert refusal in seen[str(number)]["reason"]["text"]
