"""Licences that are shared with the world outside. lmutil is not free, so a script prints its reports."""

import re
from pathlib import Path

import pytest
from harness import me, until
from support import shared


def report(slurm, used, *checkouts):
    lines = [f"Users of SOLVER:  (Total of 6 licenses issued;  Total of {used} licenses in use)",
             *(f"    {user} {host} tty (v1) (lic1/27000 1), start Mon 1/1 9:00" for user, host in checkouts)]
    (slurm.root / "new").write_text("\n".join(lines))
    (slurm.root / "new").replace(slurm.root / "report")


def boot(slurm, line, *more):
    lmutil = slurm.script("lmutil", f'[ "$*" = "lmstat -a -c 27000@lic1" ] && exec cat {slurm.root}/report')
    slurm.boot(f"LICENSEPOLLINTERVAL 1\nLICENSETIMEOUT 2\nLICENSECFG[solver] SERVER=27000@lic1 LMUTIL={lmutil} {line}",
               *more)


def shows(slurm, **figures):
    until(f"licences {figures}", lambda: figures.items() <= slurm.json("diagnose", "--licenses")["licenses"][0].items())


def test_outside_use_counts_and_ours_counts_once(slurm):
    report(slurm, 2, ("bob", "desk"), (me(), "desk"))
    boot(slurm, "FEATURE=SOLVER MARGIN=1", "Licenses=solver:6")
    jobs = [slurm.sbatch("-Lsolver -wn1") for _ in range(4)]
    slurm.runs(*jobs[:3])
    shows(slurm, issued=6, ours=3, outside=2, free=0)
    slurm.waits(jobs[3], "Licenses")
    report(slurm, 4, ("bob", "desk"), *[(me(), "n1.example.org")] * 3)
    slurm.runs(jobs[3])
    shows(slurm, ours=4, outside=1, free=0)
    assert re.search(r"solver +6 +6 +4 +1 +0", slurm.run("diagnose", "--licenses"))


def test_a_failed_or_hung_poll_starts_nothing_and_says_why(slurm):
    (slurm.root / "report").write_text("Error getting status: Cannot connect\n")
    boot(slurm, "FEATURE=SOLVER", "Licenses=solver:6")
    job = slurm.sbatch("-Lsolver")
    slurm.waits(job, "lmstat says 'Error getting status: Cannot connect'")
    good = (slurm.root / "lmutil").read_text()
    slurm.script("lmutil", "sleep 600")
    slurm.waits(job, "gave no answer in 2 s")
    slurm.runs(slurm.sbatch())
    report(slurm, 0)
    (slurm.root / "lmutil").write_text(good)
    slurm.runs(job)


@pytest.mark.parametrize("sample, feature, issued, used", [
    ("matlab-pools-reserved", "SIMULINK", 320, 35), ("redundant-reserved-queued", "feature1", 1814, 1206)])
def test_real_reports(slurm, sample, feature, issued, used):
    (slurm.root / "report").write_bytes(shared(f"data/lmstat/{sample}.txt").read_bytes())
    boot(slurm, f"FEATURE={feature}", "Licenses=solver:9999")
    shows(slurm, issued=issued, outside=used, free=issued - used)


def test_slurms_licences_are_read_only_under_their_lists_lock(slurm):
    """slurmdbd can free one at any other time."""
    slurm.loosen_clock(Path(__file__).with_name("walks.c"))
    slurm.boot(None, "Licenses=solver:1", nodes=1)
    slurm.runs(slurm.sbatch("-Lsolver"))
    slurm.waits(slurm.sbatch("-Lsolver"), "Licenses")
    assert [path.name for path in slurm.root.glob("*_list")] == ["part_list"]


def test_moabs_script(slurm):
    slurm.script("licences", f"echo GLOBAL STATE=idle CRES=solver:6 ARES=solver:$(cat {slurm.root}/free)")
    (slurm.root / "free").write_text("1")
    slurm.boot(f"LICENSEPOLLINTERVAL 1\nTOOLSDIR {slurm.root}\nRMCFG[flex] TYPE=NATIVE RESOURCETYPE=LICENSE\n"
               "RMCFG[flex] CLUSTERQUERYURL=exec://$TOOLSDIR/licences", "Licenses=solver:6")
    job = slurm.sbatch("-Lsolver:2")
    shows(slurm, outside=5, free=1)
    slurm.waits(job, "Licenses")
    (slurm.root / "free").write_text("2")
    slurm.runs(job)
    (slurm.root / "licences").unlink()
    shows(slurm, read_at=0)
    slurm.waits(slurm.sbatch("-Lsolver"), "cannot run")
