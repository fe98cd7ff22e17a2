import os
import tempfile
from pathlib import Path

import pytest
from support import INSTALL
from torque_site import Site


@pytest.fixture
def torque():
    """Not yet booted. The ends of the daemons' logs are shown when a test fails."""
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
        for pattern in ("*/mom_logs/*", "server/server_logs/*", "lanaid.log"):
            for log in sorted(site.root.glob(pattern)):
                print(f"== {log.relative_to(root)}", *log.read_text(errors="replace").splitlines()[-80:], sep="\n")
