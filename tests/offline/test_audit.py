"""The benchmarks' audit must fail a plan that is impossible, or that passes a job over."""

import pytest

from audit import audit
from workload import CORES, MEMORY_MB, Job, Workload

NOW, HOUR = 1_000_000, 3600
LOAD = Workload(100, 1, "gpu")  # main is n[1-70], of which n[1-35] are old; there are five licences
RUNNING = Job(0, "main", 70, CORES, MEMORY_MB, 60, where="n[1-70]")


def whole(nodes, **more):
    return Job(0, "main", nodes, CORES, MEMORY_MB, 60, **more)


def findings(*planned):
    """Each is a job, its start in hours, and its nodes."""
    jobs = {1: RUNNING} | {number: job for number, (job, _, _) in enumerate(planned, 2)}
    plan = [f"1 R {NOW} n[1-70]", *(f"{number} P {NOW + hours * HOUR} {nodes}"
                                    for number, (_, hours, nodes) in enumerate(planned, 2))]
    result = audit(plan, jobs, LOAD, NOW, NOW)
    found = [name for name in ("misplaced", "overbooked_nodes", "overbooked_licences", "put_back") if result[name]]
    assert result["sound"] == (not found)
    return found


@pytest.mark.parametrize("planned, expected", [
    ([(whole(70), 1, "n[1-70]"), (whole(2, feature="old"), 2, "n[1-2]")], []),
    ([(whole(2, licences=3), 1, "n[1-2]"), (whole(2, licences=3), 2, "n[3-4]")], []),
    ([(whole(2, feature="new"), 1, "n[1-2]")], ["misplaced"]),
    ([(whole(2), 1, "n[1-3]")], ["misplaced"]),
    ([(whole(2), 1, "n[1-2]"), (whole(1), 1, "n2")], ["overbooked_nodes"]),
    ([(whole(2, licences=3), 1, "n[1-2]"), (whole(2, licences=3), 1, "n[3-4]")], ["overbooked_licences"]),
    ([(whole(70), 2, "n[1-70]"), (whole(1), 1, "n1")], ["put_back"]),
])
def test_findings(planned, expected):
    assert findings(*planned) == expected
