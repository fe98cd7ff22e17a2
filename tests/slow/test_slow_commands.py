"""The scripts and benchmarks of the README and docs/ that are too slow for CI, or need root or Torque."""

import os
import shutil

import pytest
from manual import SLOW, commands_for, run_by_its_rule


@pytest.mark.parametrize("command", commands_for(SLOW))
def test_a_slow_command(command, tmp_path):
    if "LANAI_TORQUE" in command and "LANAI_TORQUE" not in os.environ:
        pytest.skip("LANAI_TORQUE does not name a Torque installation")
    if os.getuid() != 0 and any(word in command for word in ("sudo", "test-on-debian", "tests/torque")):
        pytest.skip("it needs root")
    if not shutil.which("micromamba") and any(word in command for word in ("install-gcc", "test-on-debian")):
        pytest.skip("it needs micromamba")
    run_by_its_rule(command, tmp_path, os.environ.get("LANAI_TEST_PORT", 23000))
