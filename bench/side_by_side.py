#!/usr/bin/env python3
"""Planner CPU for each planned job: Lanai, then tuned sched/backfill, on one queue. Prints JSON.

Arguments go to plan_bench.py.
"""

from __future__ import annotations

import json
import subprocess
import sys
from pathlib import Path
from typing import Any

# One cycle that looks at the whole queue, with the settings that made stock Slurm plan it fastest.
TUNED = ["--cycles=1", "--conf", "SchedulerParameters=bf_interval=15,bf_continue,bf_max_job_test=1000000,"
         "bf_window=43200,bf_max_time=3600,bf_yield_interval=20000,bf_yield_sleep=5000,bf_resolution=3600,"
         "bf_running_job_reserve"]


def measure(options: list[str]) -> dict[str, Any]:
    command = [sys.executable, str(Path(__file__).with_name("plan_bench.py")), "--no-probe", *sys.argv[1:], *options]
    result = json.loads(subprocess.run(command, stdout=subprocess.PIPE, check=True).stdout)
    cpu = result["best"]["planner_cpu_s"]
    return {"planned": result["planned"], "sound": result["audit"]["sound"], "planner_cpu_s": cpu,
            "us_per_job": round(1e6 * cpu / result["planned"], 1), "mean_wait_h": result["audit"]["mean_wait_h"]}


def main() -> None:
    lanai, backfill = measure(["--lanai"]), measure(TUNED)
    print(json.dumps({"lanai": lanai, "backfill": backfill,
                      "ratio": round(backfill["us_per_job"] / lanai["us_per_job"], 1)}))


if __name__ == "__main__":
    main()
