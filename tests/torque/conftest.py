import os
import tempfile
from pathlib import Path

import pytest
from support import INSTALL
from torque_site import Site


@pytest.fixture
def torque():
    """Not yet booted. lanaid's log is shown when a test fails."""
    if "LANAI_TORQUE" not in os.environ:
        pytest.skip("LANAI_TORQUE does not name a Torque installation")
    if os.getuid() != 0:
        pytest.skip("only root can run Torque's daemons")
    assert (INSTALL / "sbin" / "lanaid").exists(), "run scripts/build with LANAI_TORQUE set"
    with tempfile.TemporaryDirectory(prefix="lanai-torque-") as root:
        site = Site(Path(root), Path(os.environ["LANAI_TORQUE"]))
        try:
            yield site
        finally:
            site.stop()
        if (site.root / "lanaid.log").exists():
            print(*site.log().splitlines()[-80:], sep="\n")
