import os
import re

import pytest
from cluster import PORTS, private_cluster
from harness import LiveCluster


@pytest.fixture
def port():
    worker = int(os.environ.get("PYTEST_XDIST_WORKER", "gw0")[2:])
    return int(os.environ.get("LANAI_TEST_PORT", 23000)) + worker * PORTS


@pytest.fixture
def slurm(port):
    """Not yet booted. Its controller's log is shown when a test fails."""
    with private_cluster(port, kind=LiveCluster) as cluster:
        yield cluster
        if cluster.pid:
            print(*[line for line in cluster.log().splitlines() if "state file" not in line][-80:], sep="\n")
        # Under scripts/test-checked.
        for log in cluster.root.glob("*.log"):
            finding = re.search(r"(?s)(ERROR: AddressSanitizer|: runtime error: ).{0,4000}",
                                log.read_text(errors="replace"))
            assert not finding, f"{log.name}: {finding[0]}"
