"""A private, loopback-only Slurm cluster that is torn down by pid."""

from __future__ import annotations

import argparse
import getpass
import json
import os
import re
import shlex
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import replace
from functools import cache, cached_property
from itertools import chain
from pathlib import Path
from typing import Any

from workload import Job

LOOPBACK = "NodeAddr=127.0.0.1 NodeHostname=127.0.0.1"
INSTALL = Path(os.environ.get("LANAI_BUILD", Path(__file__).resolve().parent.parent / "build")) / "install"
PORTS = 100  # a cluster uses port .. port + PORTS - 1
os.environ["PATH"] += ":/usr/sbin"


@cache
def slurm_release() -> tuple[int, ...]:
    """Such as (22, 5)."""
    banner = subprocess.run(["slurmctld", "-V"], env=os.environ | {"SLURM_CONF": os.devnull}, capture_output=True,
                            text=True).stdout
    return tuple(map(int, re.findall(r"\d+", banner)[:2]))


def lanai_lines(plugins: Path = INSTALL / "lib" / "slurm") -> list[str]:
    """The lines of slurm.conf that load the Lanai that scripts/build installed."""
    libraries = Path(shutil.which("slurmctld") or "").parent.parent / "lib"
    found = [path.parent for depth in ("", "*/") for path in libraries.glob(f"{depth}slurm*/sched_backfill.so")]
    if not found:
        raise RuntimeError("cannot find slurmctld and its plugins; run scripts/build")
    return ["SchedulerType=sched/lanai", f"PluginDir={plugins}:{found[0]}"]


def parse_with_cluster_options(parser: argparse.ArgumentParser) -> argparse.Namespace:
    parser.add_argument("--conf", action="append", default=[], metavar="LINE", help="extra slurm.conf line")
    parser.add_argument("--lanai", action="store_true", help="load the Lanai that scripts/build installed")
    parser.add_argument("--port", type=int, default=22000, help=f"first of {PORTS} loopback ports")
    parser.add_argument("--keep", action="store_true", help="keep the cluster's directory and logs")
    args = parser.parse_args()
    args.conf += lanai_lines() if args.lanai else []
    return args


def on_loopback(*argv: str) -> list[str]:
    """Slurm's daemons listen on the address of the host name, so that has to be 127.0.0.1."""
    if resolves_to_loopback():
        return list(argv)
    as_self = [] if os.getuid() == 0 else ["--map-current-user", "--keep-caps"]
    return ["unshare", "--uts", *as_self, "sh", "-c", 'hostname localhost && exec "$@"', "sh", *argv]


def resolves_to_loopback() -> bool:
    found = subprocess.run(["getent", "ahostsv4", socket.gethostname()], capture_output=True, text=True)
    return found.stdout.startswith("127.0.0.1 ")


def wait_for(what: str, ready: Callable[[], object], seconds: float, period: float = 0.2) -> None:
    deadline = time.monotonic() + seconds
    while not ready():
        if time.monotonic() > deadline:
            raise TimeoutError(f"no {what} after {seconds} s")
        time.sleep(period)


def percentiles(seconds: list[float]) -> dict[str, float]:
    ordered = sorted(seconds)
    marks = {"p50_ms": 0.5, "p99_ms": 0.99, "max_ms": 1.0} if ordered else {}
    return {"n": len(ordered)} | {
        name: round(1000 * ordered[min(len(ordered) - 1, int(q * len(ordered)))], 1)
        for name, q in marks.items()
    }


class Cluster:
    def __init__(self, root: Path, port: int) -> None:
        self.root, self.port = root, port
        self.env = os.environ | {"SLURM_CONF": str(root / "slurm.conf")}
        self.children: list[subprocess.Popen[bytes]] = []
        self.pid = 0  # slurmctld's

    @cached_property
    def rpc(self) -> str:
        path = str(self.root / "rpc")
        self.run("cc", "-O2", "-Wall", "-Wextra", "-pthread", *shlex.split(os.getenv("CFLAGS", "")),
                 "-o", path, str(Path(__file__).resolve().with_name("rpc.c")), "-lslurm")
        return path

    def run(self, *argv: str, stdin: str = "", timeout: float = 120) -> str:
        done = subprocess.run(argv, input=stdin, env=self.env, cwd=self.root, text=True,
                              capture_output=True, timeout=timeout)
        if done.returncode:
            raise RuntimeError(f"{shlex.join(argv)}: {done.stderr.strip()}")
        return done.stdout

    def spawn(self, log: str, *argv: str) -> subprocess.Popen[bytes]:
        with open(self.root / log, "ab") as out:
            child = subprocess.Popen(on_loopback(*argv), env=self.env, cwd=self.root, stdin=subprocess.DEVNULL,
                                     stdout=out, stderr=out, start_new_session=True)
        self.children.append(child)
        return child

    def start_munge(self) -> None:
        root = self.root
        (root / "key").touch(mode=0o600)
        (root / "key").write_bytes(os.urandom(128))
        self.spawn("munged.log", "munged", "--foreground", "--force", f"--socket={root}/munge",
                   f"--key-file={root}/key", f"--pid-file={root}/munged.pid", f"--seed-file={root}/seed")
        wait_for("munged", (root / "munge").exists, 20, 0.05)

    def start(self, lines: Iterable[str]) -> None:
        """Start munged and slurmctld. A key repeated in `lines` overrides the base."""
        self.start_munge()
        self.configure(lines)
        self.start_controller()

    def configure(self, lines: Iterable[str]) -> None:
        root, user = self.root, getpass.getuser()
        base = f"""
            ClusterName=bench SlurmctldHost=localhost(127.0.0.1) SlurmctldPort={self.port}
            SlurmdPort={self.port + 1} SrunPortRange={self.port + 50}-{self.port + PORTS - 1}
            CommunicationParameters=NoCtldInAddrAny,NoInAddrAny AuthInfo=socket={root}/munge
            SlurmUser={user} SlurmdUser={user} StateSaveLocation={root}/state
            SlurmctldPidFile={root}/slurmctld.pid SlurmdPidFile={root}/%n.pid
            SlurmdSpoolDir={root}/spool-%n MailProg=/bin/true MpiDefault=none
            ProctrackType=proctrack/pgid SlurmdParameters=config_overrides
            SelectType=select/cons_tres SelectTypeParameters=CR_Core_Memory
            PriorityType=priority/basic MaxJobCount=1000000 MessageTimeout=60
        """.split()
        if slurm_release() >= (23, 11):
            (root / "cgroup.conf").write_text("CgroupPlugin=disabled\n")
        (root / "slurm.conf").write_text("\n".join([*base, *lines, ""]))

    def start_controller(self) -> None:
        self.controller = self.spawn("slurmctld.log", "slurmctld", "-D")
        self.pid = self.controller.pid
        try:
            wait_for("slurmctld", self._answers, 60, 0.05)
        except TimeoutError as error:
            raise RuntimeError(self.log()[-2000:]) from error

    def _answers(self) -> bool:
        return b"is UP" in subprocess.run(["scontrol", "ping"], env=self.env, capture_output=True).stdout

    def start_phantom(self, count: int, lines: Iterable[str]) -> None:
        """Start with `count` schedulable nodes, declared State=FUTURE, and no slurmd.

        With SlurmdTimeout=0 slurmctld pings only once, 3 s after it starts, and skips
        FUTURE nodes. Nodes made IDLE after that are not contacted until a job ends.
        """
        self.start(["SlurmdTimeout=0", *lines])
        time.sleep(6)
        for change in (["State=DOWN", "Reason=phantom"], ["State=IDLE"]):  # no direct transition
            self.run("scontrol", "update", f"NodeName=n[1-{count}]", *change)

    def log(self) -> str:
        return (self.root / "slurmctld.log").read_text()

    def submit(self, jobs: Iterable[Job], clients: int = 1, per_second: float = 0) -> dict[int, Job]:
        """Job id -> job. Several clients race, so explicit priorities then keep the order."""
        queue, rpc = list(jobs), self.rpc
        if clients > 1:
            queue = [replace(job, priority=len(queue) - i) for i, job in enumerate(queue)]

        def send(share: list[Job]) -> list[tuple[int, Job]]:
            ids = self.run(rpc, "submit", str(per_second), stdin="".join(j.line() for j in share), timeout=900)
            return list(zip(map(int, ids.split()), share, strict=True))

        with ThreadPoolExecutor(clients) as pool:
            return dict(chain(*pool.map(send, (queue[i::clients] for i in range(clients)))))

    def census(self) -> Any:
        return json.loads(self.run(self.rpc, "census"))

    def set_partitions(self, names: Iterable[str], state: str) -> None:
        self.run("scontrol", stdin="".join(f"update PartitionName={n} State={state}\n" for n in names))

    def stop(self) -> None:
        for child in reversed(self.children):
            if child.poll() is None:
                os.killpg(child.pid, signal.SIGKILL)  # the session spawn() made for it
                child.wait()


@contextmanager
def private_cluster(port: int, keep: bool = False, kind: type[Cluster] = Cluster) -> Iterator[Cluster]:
    if threading.current_thread() is threading.main_thread():  # a test runner's worker may not be
        signal.signal(signal.SIGTERM, lambda *_: sys.exit(143))  # so that `finally` runs
    root = Path(tempfile.mkdtemp(prefix="slurm-"))
    root.chmod(0o755)  # munged insists
    cluster = kind(root, port)
    try:
        yield cluster
    finally:
        cluster.stop()
        if keep:
            print(f"kept {root}", file=sys.stderr)
        else:
            shutil.rmtree(root, ignore_errors=True)
