"""Start times that Maui 3.3.1 chose, and EASY backfill on public logs."""

import csv
import json
import lzma

import pytest
from support import DATA, expand, lanai, replay, shared


def table(path):
    with open(path, newline="") as rows:
        return list(csv.DictReader(rows, delimiter="\t"))


def run_case(folder, number):
    [case] = (DATA / "schedule").glob(f"{number:02}-*")
    if (case / "jobs.sacct").exists():
        return replay(folder, case / "maui.cfg", case / "jobs.sacct", "--cluster", case / "slurm.conf"), case
    lines = [f"NodeName={node['node']} CPUs={node['procs']} RealMemory={node['mem']}"
             for node in table(case / "nodes.tsv")]
    (folder / "slurm.conf").write_text("\n".join(lines))
    return replay(folder, case / "maui.cfg", case / "jobs.swf", "--cluster", folder / "slurm.conf"), case


def swf_jobs(case):
    rows = [line.split() for line in (case / "jobs.swf").read_text().splitlines() if not line.startswith(";")]
    return {int(row[0]): {"procs": int(row[7]), "user": row[11], "group": row[12]} for row in rows}


@pytest.mark.parametrize("number", [*range(1, 15), 16])
def test_start_times_are_mauis(tmp_path, number):
    result, case = run_case(tmp_path, number)
    expected = {int(row["job"]): int(row["start"]) for row in table(case / "expected.tsv")}
    depend_on_windows = {36, 37, 40} if number == 12 else set()
    assert {job for job in expected if result.starts[job] != expected[job]} <= depend_on_windows


def test_processor_limits_hold(tmp_path):
    result, case = run_case(tmp_path, 15)
    jobs = swf_jobs(case)
    assert result.runs.keys() == jobs.keys()
    for moment in result.starts.values():
        running = [jobs[n] for n, run in result.runs.items() if int(run["start"]) <= moment < int(run["end"])]
        assert all(sum(j["procs"] for j in running if j["user"] == user) <= 5 for user in "1234")
        assert sum(j["procs"] for j in running if j["group"] == "1") <= 6


def test_only_its_owner_uses_a_standing_reservation(tmp_path):
    result, case = run_case(tmp_path, 17)
    jobs = swf_jobs(case)
    inside = {jobs[n]["user"] for n, run in result.runs.items()
              if int(run["start"]) < 7200 and int(run["end"]) > 3600 and max(expand(run["nodes"])) >= "node05"}
    assert inside == {"3"} and result.runs.keys() == jobs.keys()


@pytest.mark.parametrize("number", range(18, 25))
def test_a_busy_pool_never_stalls_another(tmp_path, number):
    result, _ = run_case(tmp_path, number)
    assert (result.starts[4], result.starts[5]) == (180, 1380)
    assert min(expand(result.nodes[4]) + expand(result.nodes[5])) == "node05"


@pytest.mark.parametrize("trace", ["KTH-SP2", "HPC2N", "LANL-CM5", "CTC-SP2", "SDSC-BLUE", "CEA-Curie"])
def test_an_empty_maui_cfg_is_easy_backfill(tmp_path, trace):
    [row] = [row for row in table(shared("data/traces/reference.tsv"))
             if (row["trace"], row["policy"]) == (trace, "easy")]
    [log] = shared("data/traces").glob(f"{trace}*.swf.xz")
    (tmp_path / "maui.cfg").touch()
    got = json.loads(lanai("simulate", "--config", tmp_path / "maui.cfg", "--procs", row["processors"], "--json", "-",
                           stdin=lzma.decompress(log.read_bytes()).decode("latin-1")).stdout)
    assert (got["jobs"], got["max_wait"]) == (int(row["jobs"]), int(row["max_wait_s"]))
    assert got["mean_wait"] == pytest.approx(float(row["mean_wait_s"]), abs=0.05)
    assert got["mean_bounded_slowdown"] == pytest.approx(float(row["mean_bsld_tau10"]), abs=0.001)
    assert got["utilization"] == pytest.approx(float(row["utilisation"]), abs=0.0001)
