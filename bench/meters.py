"""What slurmctld costs, and what its clients feel."""

from __future__ import annotations

import os
import re
from pathlib import Path
from typing import Any

from cluster import percentiles


class CpuMeter:
    """The CPU time since its creation of a process, and of its threads whose names match `pattern`."""

    def __init__(self, pid: int, pattern: str) -> None:
        self.proc, self.pattern = Path(f"/proc/{pid}"), re.compile(pattern)
        self.base, self.base_total = self.threads(), self.total()

    def threads(self) -> dict[str, tuple[float, float]]:
        """tid -> seconds on a CPU, seconds runnable but waiting for one."""
        found = {}
        for task in (self.proc / "task").iterdir():
            try:
                if self.pattern.match((task / "comm").read_text()):
                    ran, waited, _ = (task / "schedstat").read_text().split()
                    found[task.name] = (int(ran) / 1e9, int(waited) / 1e9)
            except OSError:
                pass  # the thread ended
        return found

    def total(self) -> float:
        fields = (self.proc / "stat").read_text().rpartition(")")[2].split()
        return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")

    def read(self) -> dict[str, float]:
        cpu = wait = 0.0
        for tid, (ran, waited) in self.threads().items():
            ran0, waited0 = self.base.get(tid, (0.0, 0.0))
            cpu, wait = cpu + ran - ran0, wait + waited - waited0
        return {"planner_cpu_s": round(cpu, 3), "planner_cpu_wait_s": round(wait, 3),
                "slurmctld_cpu_s": round(self.total() - self.base_total, 2)}


def memory_mb(pid: int, key: str) -> float:
    return int(Path(f"/proc/{pid}/status").read_text().split(f"{key}:")[1].split()[0]) / 1024


def latencies(log: Path) -> dict[str, Any]:
    """From the output of `rpc probe`."""
    rows = re.findall(r"^(\w+) (\S+) ([01])$", log.read_text(), re.MULTILINE)
    return {"failed": sum(ok == "0" for *_, ok in rows), "all": percentiles([float(took) for _, took, _ in rows])} | {
        kind: percentiles([float(took) for k, took, _ in rows if k == kind]) for kind in ("query", "submit")}
