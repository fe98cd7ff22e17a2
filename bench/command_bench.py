#!/usr/bin/env python3
"""Times Lanai's commands beside Slurm's on one deep queue, and starts while many clients ask."""

from __future__ import annotations

import argparse
import json
import socket
import statistics
import subprocess
import threading
import time
from pathlib import Path

from cluster import INSTALL, LOOPBACK, Cluster, lanai_lines, private_cluster, wait_for
from workload import Job

NODES, CORES, CLIENTS = 250, 32, 50


def seconds_for(cluster: Cluster, argv: list[str], runs: int) -> float:
    def once() -> float:
        # A wait with a timeout polls, and would round the time up.
        began = time.monotonic()
        child = subprocess.Popen(argv, env=cluster.env, stdout=subprocess.DEVNULL)
        watchdog = threading.Timer(300, child.kill)
        watchdog.start()
        status, took = child.wait(), time.monotonic() - began
        watchdog.cancel()
        if status:
            raise subprocess.CalledProcessError(status, argv)
        return took
    return statistics.median(once() for _ in range(runs))


def start_latency(cluster: Cluster) -> float:
    """From submission to the start of a job that has nodes to itself."""
    def once() -> float:
        time.sleep(0.7)
        began = time.monotonic()
        [job] = cluster.submit([Job(0, "spare", 1, 1, 100, 600, where=f"n{NODES + 1}")])
        wait_for("a start", lambda: "=RUNNING" in cluster.run("scontrol", "show", "job", str(job)), 60, 0.01)
        return time.monotonic() - began
    return statistics.median(once() for _ in range(7))


def latency_among_clients(cluster: Cluster) -> float:
    done = threading.Event()

    def watch() -> None:
        while not done.wait(5):
            subprocess.run([INSTALL / "bin" / "showq"], env=cluster.env, stdout=subprocess.DEVNULL, timeout=300,
                           check=True)

    clients = [threading.Thread(target=watch) for _ in range(CLIENTS)]
    for client in clients:
        client.start()
    time.sleep(5)
    try:
        return start_latency(cluster)
    finally:
        done.set()
        for client in clients:
            client.join()


def latency_beside_a_deaf_client(cluster: Cluster) -> float:
    with socket.socket(socket.AF_UNIX) as deaf:
        deaf.connect(f"\0lanai/bench/{cluster.port}")
        deaf.sendall(json.dumps({"format": "lanai-request", "version": 1, "action": "show", "sections": 3}).encode())
        deaf.shutdown(socket.SHUT_WR)
        return start_latency(cluster)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--jobs", type=int, default=100000)
    parser.add_argument("--port", type=int, default=24000)
    options = parser.parse_args()
    with private_cluster(options.port) as cluster:
        Path(cluster.root / "lanai.cfg").write_text("XFACTORWEIGHT 10\n")
        cluster.start_phantom(NODES + 2, [
            *lanai_lines(), "PriorityType=priority/multifactor", "SlurmctldDebug=error",
            f"NodeName=n[1-{NODES + 2}] {LOOPBACK} CPUs={CORES} RealMemory=64000 State=FUTURE",
            f"PartitionName=all Nodes=n[1-{NODES}] Default=YES State=DOWN",
            f"PartitionName=spare Nodes=n[{NODES + 1}-{NODES + 2}]"])
        ids = cluster.submit((Job(0, "all", 1 + n % 4, 5 + n % 27, 1000, 30 + n % 600) for n in range(options.jobs)), 4)
        cluster.set_partitions(["all"], "UP")
        last, commands = str(max(ids)), INSTALL / "bin"
        time.sleep(5)
        wait_for("a plan", lambda: "to start in" in cluster.run(str(commands / "checkjob"), last), 600, 2)
        for ours, theirs, runs in [(["checkjob", last], ["scontrol", "show", "job", last], 31),
                                   (["showq"], ["squeue"], 3), (["diagnose", "-p"], ["sprio"], 3)]:
            own = seconds_for(cluster, [str(commands / ours[0]), *ours[1:]], runs)
            other = seconds_for(cluster, theirs, runs)
            print(f"{ours[0]:9} {own:7.4f} s   {theirs[0]:9} {other:7.4f} s   {other / own:5.1f}x", flush=True)
        print(f"a start takes {start_latency(cluster):.3f} s alone, {latency_beside_a_deaf_client(cluster):.3f} s "
              f"beside a client that never reads, {latency_among_clients(cluster):.3f} s among {CLIENTS} clients")


if __name__ == "__main__":
    main()
