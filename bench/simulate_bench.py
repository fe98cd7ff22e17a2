#!/usr/bin/env python3
"""How fast does lanai simulate replay SWF logs, and in how much memory? Prints a line of JSON for each."""

from __future__ import annotations

import argparse
import json
import subprocess
import tempfile
import time
from pathlib import Path

from cluster import INSTALL


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("logs", nargs="+", type=Path, metavar="LOG")
    parser.add_argument("--policy", default="", help="the text of a maui.cfg")
    parser.add_argument("--procs", help="in place of each log's MaxProcs")
    args = parser.parse_args()
    size = ["--procs", args.procs] if args.procs else []
    with tempfile.TemporaryDirectory() as folder:
        policy, peak = Path(folder, "maui.cfg"), Path(folder, "peak")
        policy.write_text(args.policy)
        for log in args.logs:
            began = time.monotonic()
            done = subprocess.run(["time", "-f%M", "-o", peak, INSTALL / "bin" / "lanai", "simulate", "--json",
                                   "--config", policy, *size, log], capture_output=True, check=True)
            seconds, result = time.monotonic() - began, json.loads(done.stdout)
            print(json.dumps({"log": log.name, "jobs": result["jobs"], "jobs_per_s": round(result["jobs"] / seconds),
                              "peak_mb": round(int(peak.read_text()) / 1024, 1), "mean_wait_s": result["mean_wait"]}))


if __name__ == "__main__":
    main()
