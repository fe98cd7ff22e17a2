"""The README's first command."""

import os
import re
import socket
import subprocess
from pathlib import Path

from support import ROOT


def test_the_demo_runs_the_example_and_cleans_up(port):
    env = os.environ | {"LANAI_DEMO_PORT": str(port)}
    shown = subprocess.run([ROOT / "scripts" / "demo", "--keep"], env=env, capture_output=True, text=True, timeout=600)
    assert shown.returncode == 0, shown.stderr
    stop = Path(shown.stdout.split()[-1])
    subprocess.run([stop], check=True, timeout=120)
    active, idle = shown.stdout.split("$ showq")[1].split("IDLE JOBS")
    assert sorted(re.findall(r"^(\d) .* Running", active, re.MULTILINE)) == ["1", "4", "5", "6"]
    assert re.findall(r"^(\d) .* Idle", idle, re.MULTILINE) == ["2", "3", "7"]
    assert "it has a reservation to start" in idle
    assert not stop.parent.exists()
    for offset in range(5):
        with socket.socket() as probe:
            assert probe.connect_ex(("127.0.0.1", port + offset)) != 0
