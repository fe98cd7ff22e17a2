"""The scripts and benchmarks of the README and docs/ that take only seconds at a small size."""

import pytest
from manual import QUICK, commands_for, run_by_its_rule


@pytest.mark.parametrize("command", commands_for(QUICK))
def test_a_quick_command(command, tmp_path, port):
    run_by_its_rule(command, tmp_path, port)
