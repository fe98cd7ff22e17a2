"""Is a published plan possible, and fair? Made-up start times must not win."""

from __future__ import annotations

import random
import re
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass

from workload import CORES, GPUS, MEMORY_MB, Job, Workload

SLACK_S = 10  # starts are made a little after they are planned
FIRST_CHECKED, OTHERS_CHECKED = 20, 30  # jobs whose place in the order is searched for by brute force
NEVER = 2 ** 62
LICENCES = 0  # they are booked as a node that no job has

Amounts = tuple[int, ...]
Span = tuple[int, int]


@dataclass(frozen=True)
class Booking:
    job_id: int
    job: Job
    waits: bool
    start: int
    nodes: frozenset[int]

    @property
    def rank(self) -> tuple[int, int]:
        return -self.job.priority, self.job_id


def read_booking(line: str, jobs: dict[int, Job]) -> Booking:
    job_id, state, start, hosts = line.split()
    nodes = (n for a, b in re.findall(r"(\d+)(?:-(\d+))?", hosts) for n in range(int(a), int(b or a) + 1))
    return Booking(int(job_id), jobs[int(job_id)], state == "P", int(start), frozenset(nodes))


class Ledger:
    """What is booked on each node, and of the licence."""

    def __init__(self, load: Workload, bookings: Iterable[Booking]) -> None:
        self.load = load
        self.changes: dict[int, list[tuple[int, int, Job]]] = defaultdict(list)
        for booking in bookings:
            self.add(booking)

    def add(self, booking: Booking) -> None:
        job = booking.job
        for row in booking.nodes | ({LICENCES} if job.licences else set()):
            self.changes[row] += [(booking.start, 1, job), (booking.start + 60 * job.minutes, -1, job)]

    def too_full(self, row: int, newcomer: Job | None = None) -> list[Span]:
        """When the row has no room for the newcomer; with none, when it is overbooked."""
        def need(job: Job) -> Amounts:
            return (job.licences, 0, 0) if row == LICENCES else (job.cores, job.memory_mb, job.gpus)

        free: Amounts = (self.load.licences, 0, 0) if row == LICENCES else (CORES, MEMORY_MB, GPUS)
        spans, since = [], 0
        self.changes[row].sort(key=lambda change: change[:2])
        for at, sign, job in [*([(0, 1, newcomer)] if newcomer else []), *self.changes[row]]:
            if min(free) < 0 and at > since:
                spans.append((since, at))
            free, since = tuple(f - sign * n for f, n in zip(free, need(job))), at
        return spans

    def earliest(self, job: Job, now: int) -> int:
        """The first start with room for the job, and slack on either side."""
        nodes = self.load.nodes_for(job)
        edges = []  # a row's trouble begins or ends; a lack of licences outweighs all nodes
        for row, weight in [*((node, 1) for node in nodes), *([(LICENCES, len(nodes))] if job.licences else [])]:
            barred_until = -NEVER
            for begin, end in self.too_full(row, job):
                edges += [(max(begin - 60 * job.minutes - SLACK_S, barred_until), weight), (end + SLACK_S, -weight)]
                barred_until = end + SLACK_S
        barred, start = 0, now
        for at, weight in sorted(edges):
            if at > start and len(nodes) - barred >= job.nodes:
                break
            barred, start = barred + weight, max(start, at)
        return start


def count_put_back(load: Workload, bookings: list[Booking], filled: set[int], now: int) -> tuple[int, int]:
    """Of a sample of the waiting jobs: those that could start sooner but for jobs behind them, and all.

    The first are checked as if no job behind them had been started. The rest take running jobs as given."""
    queue = sorted((booking for booking in bookings if booking.job_id not in filled), key=lambda b: b.rank)
    waiting = [booking.job_id for booking in queue if booking.waits]
    first, rest = set(waiting[:FIRST_CHECKED]), waiting[FIRST_CHECKED:]
    others = set(random.Random(1).sample(rest, min(OTHERS_CHECKED, len(rest))))
    put_back = 0
    for sample, given in ((first, filled), (others, {b.job_id for b in bookings if not b.waits})):
        ledger = Ledger(load, (booking for booking in bookings if booking.job_id in given))
        for booking in queue:
            put_back += booking.job_id in sample and ledger.earliest(booking.job, now + SLACK_S) < booking.start
            if booking.job_id not in given:
                ledger.add(booking)
    return put_back, len(first) + len(others)


def audit(plan: list[str], jobs: dict[int, Job], load: Workload, since: float, now: float) -> dict[str, float]:
    """`plan` is the output of `rpc census plan` at `now`; the queue was opened at `since`."""
    bookings = [read_booking(line, jobs) for line in plan]
    waiting = [booking for booking in bookings if booking.waits]
    misplaced = sum(len(b.nodes) != b.job.nodes or b.start < since
                    or any(node not in load.nodes_for(b.job) for node in b.nodes) for b in waiting)
    ledger = Ledger(load, bookings)
    overbooked = {row: ledger.too_full(row) for row in list(ledger.changes)}
    put_back, checked = count_put_back(load, bookings, {i for i, job in jobs.items() if job.where}, int(now))
    waits = [(booking.start - now) / 3600 for booking in waiting]
    return {"sound": len(plan) == len(jobs) and not (misplaced or put_back or any(overbooked.values())),
            "placed": len(waiting), "misplaced": misplaced,
            "overbooked_nodes": sum(bool(spans) for row, spans in overbooked.items() if row != LICENCES),
            "overbooked_licences": bool(overbooked.get(LICENCES)),
            "longest_overbooking_s": max((b - a for spans in overbooked.values() for a, b in spans), default=0),
            "put_back": put_back, "checked_for_order": checked,
            "mean_wait_h": round(sum(waits) / max(1, len(waits)), 2), "last_start_h": round(max(waits, default=0), 1)}
