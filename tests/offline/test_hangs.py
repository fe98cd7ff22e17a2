"""Peers and programs that stall, and a scheduler with no descriptor to spare."""

import ctypes
import fcntl
import json
import os
import re
import resource
import signal
import socket
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from pathlib import Path

import pytest
from support import SANITIZED
from test_torque_replies import REPLAY, lanaid, until  # noqa: F401

REQUEST = b'{"format": "lanai-request", "version": 1, "action": "show"}'
LMSTAT = "echo 'Users of solver:  (Total of 6 licenses issued;  Total of 1 license in use)'"


@pytest.fixture(scope="module")
def haste(tmp_path_factory):
    library = tmp_path_factory.mktemp("haste") / "haste.so"
    subprocess.run(["cc", "-shared", "-fPIC", "-o", library, Path(__file__).with_name("haste.c")], check=True)
    return library


@pytest.fixture
def hasty(lanaid, haste, tmp_path, monkeypatch):  # noqa: F811
    """Its clock runs fast, and that of the commands does not."""
    (wrapper := tmp_path / "wrapper").write_text(f'#!/bin/sh\nLD_PRELOAD={haste} exec {REPLAY} "$@"\n')
    wrapper.chmod(0o755)
    monkeypatch.setattr("test_torque_replies.REPLAY", wrapper)
    return lanaid


def address(daemon):
    return f"\0lanaid/{daemon.env['LANAI_NAME']}"


def connected(daemon):
    client = socket.socket(socket.AF_UNIX)
    client.settimeout(60)
    client.connect(address(daemon))
    return client


def threads(daemon, name):
    found = []
    for thread in Path(f"/proc/{daemon.process.pid}/task").iterdir():
        with suppress(FileNotFoundError, ProcessLookupError):
            found += [thread] if (thread / "comm").read_text() == name + "\n" else []
    return found


def complaint_of_showq(daemon, blocks):
    """In the scheduler's place, it sends these and leaves the connection open."""
    with socket.create_server(address(daemon), family=socket.AF_UNIX) as listener, ThreadPoolExecutor() as pool:
        listener.settimeout(60)
        done = pool.submit(daemon.run, "showq", status=1)
        with listener.accept()[0] as client:
            with suppress(ConnectionError):
                for block in blocks:
                    client.sendall(block)
            return done.result().stderr


def test_a_reply_that_stalls_at_the_end_of_a_line_is_not_taken_for_whole(lanaid, haste):  # noqa: F811
    lanaid.env["LD_PRELOAD"] = str(haste)
    assert "did not answer" in complaint_of_showq(lanaid, [b'{"format": "lanai-report", "version": 1}\n'])


@pytest.mark.skipif(SANITIZED, reason="it would take 3 GB")
def test_a_reply_that_never_ends(lanaid):  # noqa: F811
    assert "limit of 1024 MB" in complaint_of_showq(lanaid, [b"\n" * (1 << 20)] * 1030)


def test_a_request_that_comes_drop_by_drop_runs_out_of_time(hasty):
    with connected(hasty.prepare("").start()) as client, pytest.raises(ConnectionError):
        for _ in range(3000):
            client.send(b" ")
            time.sleep(0.01)


def test_with_no_descriptor_to_be_had_it_sleeps_and_then_answers(lanaid):  # noqa: F811
    pid = lanaid.prepare("").start().process.pid
    [thread] = threads(lanaid, "lanai-query")

    def sleeps():
        return int(re.search(r"\nvoluntary_ctxt_switches:\s*(\d+)", (thread / "status").read_text())[1])
    usual = resource.prlimit(pid, resource.RLIMIT_NOFILE)
    # With fewer, poll itself would be refused.
    resource.prlimit(pid, resource.RLIMIT_NOFILE, (5, usual[1]))
    with connected(lanaid) as client:
        try:
            client.sendall(REQUEST)
            client.shutdown(socket.SHUT_WR)
            before = sleeps()
            until("a few sleeps", lambda: sleeps() >= before + 4)
        finally:
            resource.prlimit(pid, resource.RLIMIT_NOFILE, usual)
        assert json.loads(client.makefile().readline())["mode"] == "NORMAL"


def write_lmutil(daemon, text):
    (lmutil := daemon.folder / "lmutil").write_text(f"#!/bin/sh\n{text}\n")
    lmutil.chmod(0o755)
    daemon.prepare("", f"LICENSEPOLLINTERVAL 1\nLICENSETIMEOUT 1\nLICENSECFG[solver] SERVER=1@lic LMUTIL={lmutil}")
    return lmutil


@contextmanager
def stuck_in_dying(daemon):
    """A traced process stops on its way out, even after SIGKILL. Only the first run is caught."""
    seize, resume, stop_at_exit, mark = 0x4206, 7, 0x40, daemon.folder / "pid"
    write_lmutil(daemon, f"[ -e {mark} ] && {LMSTAT} && exit\necho $$ >{daemon.folder}/last\nexec sleep 60")
    ptrace = ctypes.CDLL(None).ptrace
    ptrace.argtypes = [ctypes.c_long] * 4
    daemon.start()
    last, pid = daemon.folder / "last", 0

    def catch():
        nonlocal pid
        pid = int(last.exists() and last.read_text() or 0)
        return pid and ptrace(seize, pid, 0, stop_at_exit) == 0
    until("a traced lmutil", catch)
    mark.touch()
    try:
        yield pid
    finally:
        os.kill(pid, signal.SIGKILL)
        while os.WIFSTOPPED(os.waitpid(pid, 0)[1]):
            ptrace(resume, pid, 0, 0)


@contextmanager
def stuck_in_starting(daemon):
    """A lease on the file holds up exec, as a dead file server would."""
    if SANITIZED:
        pytest.skip("the leak check waits for every thread")
    with open(write_lmutil(daemon, LMSTAT)) as leased:
        fcntl.fcntl(leased, fcntl.F_SETSIG, signal.SIGURG)  # which is ignored
        fcntl.fcntl(leased, fcntl.F_SETLEASE, fcntl.F_WRLCK)
        daemon.start()

        def children():
            return subprocess.run(["pgrep", "-P", str(daemon.process.pid)], capture_output=True).stdout
        until("an lmutil", children)
        yield int(children())


@pytest.mark.parametrize("stuck", [stuck_in_dying, stuck_in_starting])
def test_shutdown_does_not_wait_for_a_stuck_lmutil(hasty, stuck):
    with stuck(hasty) as pid:
        hasty.stop()
        assert not re.search(r"State:\s*Z", Path(f"/proc/{pid}/status").read_text())


@pytest.mark.parametrize("stuck", [stuck_in_dying, stuck_in_starting])
def test_a_stuck_lmutil_is_not_run_again_until_it_has_gone(hasty, stuck):
    def licence():
        return hasty.run("diagnose", "--licenses", "--json").stdout
    with stuck(hasty) as pid:
        until("the reason", lambda: "is stuck and cannot be killed" in licence())
        assert subprocess.check_output(["pgrep", "-P", str(hasty.process.pid)]).split() == [b"%d" % pid]
    until("a reading", lambda: json.loads(licence())["licenses"][0]["issued"] == 6)
    assert not Path(f"/proc/{pid}").exists()
