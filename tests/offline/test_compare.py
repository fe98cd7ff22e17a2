"""lanai compare."""

import json
import lzma
import random
import re

import pytest
from support import job, lanai, sacct, shared

HEADER = "JobID|Submit|Start|Elapsed|Timelimit|NCPUS|User|Partition\n"
# On four processors, job 3 can be backfilled. It really waited for job 2.
LOG = HEADER + ("1|2024-01-01T00:00:00|2024-01-01T00:00:00|1000|1000|3|ann|long\n"
                "2|2024-01-01T00:00:10|2024-01-01T00:20:10|100|100|4|bob|long\n"
                "3|2024-01-01T00:00:20|2024-01-01T00:25:20|5|100|1|ann|short\n")
MEASURES = ("jobs", "mean_wait", "max_wait", "mean_bounded_slowdown", "utilization")


def policies(folder, *texts):
    for number, text in enumerate(texts):
        (folder / f"{number}.cfg").write_text(text + "\n")
    return [folder / f"{number}.cfg" for number in range(len(texts))]


def compare(files, log, *options, procs=4, status=0):
    return lanai("compare", "--procs", procs, *files, "-", *options, stdin=log, status=status)


def figures(groups, key):
    return {group["name"]: [result[key] for result in group["results"]] for group in groups}


def test_figures_beside_what_really_happened(tmp_path):
    files = policies(tmp_path, "BACKFILLPOLICY NONE", "")
    result = json.loads(compare(files, LOG, "--json").stdout)
    none, backfill, logged = result["schedules"]
    assert [each["is_logged"] for each in result["schedules"]] == [False, False, True]
    assert [each["mean_wait"] for each in result["schedules"]] == [690, 330, 900]
    assert logged["mean_bounded_slowdown"] == pytest.approx((1 + 13 + 150.5) / 3)
    assert (logged["max_wait"], backfill["utilization"]) == (1500, pytest.approx(3405 / 4 / 1100))
    assert [mark["jobs"] for mark in none["started_within"][:4]] == [1, 1, 1, 3]
    assert figures(result["by_user"], "mean_wait") == {"ann": [540, 0, 750], "bob": [990, 990, 1200]}
    assert figures(result["by_class"], "max_wait") == {"long": [990, 990, 1200], "short": [1080, 0, 1500]}
    assert figures(result["by_size"], "jobs") == {"1": [1, 1, 1], "2-4": [2, 2, 2]}
    assert figures([result["widest_tenth"]], "mean_wait") == {"4": [990, 990, 1200]}
    text = compare(files, LOG).stdout
    assert re.search(r"as logged +3 +00:15:00 +54.83 +00:25:00 +55.8%", text)
    assert f"{files[1]} against {files[0]}: mean wait 0.48x" in text


@pytest.mark.parametrize("seed", range(3))
def test_each_policy_gets_what_simulate_gives_it_and_the_groups_add_up(tmp_path, seed):
    dice = random.Random(seed)
    log = sacct([job(20 * n, dice.randint(1, 900), dice.randint(1, 20), 900, user=f"u{dice.randrange(14)}",
                     queue=dice.choice("ab")) for n in range(300)])
    files = policies(tmp_path, "", "BACKFILLPOLICY PREDICTIVE", "BACKFILLPOLICY NONE",
                     "JOBSET[a] CLASS=a\nPREEMPTCFG[r] PREEMPTOR=a PREEMPTEE=!a MODE=REQUEUE")
    done = compare(files, log, "--json", procs=64)
    assert "add Start" in done.stderr
    result = json.loads(done.stdout)
    for column, (file, schedule) in enumerate(zip(files, result["schedules"], strict=True)):
        alone = json.loads(lanai("simulate", "--json", "--config", file, "--procs", 64, "-", stdin=log).stdout)
        assert [schedule[key] for key in MEASURES] == pytest.approx([alone[key] for key in MEASURES])
        for kind in ("by_size", "by_user", "by_class"):
            parts = [group["results"][column] for group in result[kind]]
            assert sum(part["jobs"] * part["mean_wait"] for part in parts) == pytest.approx(300 * alone["mean_wait"])
            assert sum(part["utilization"] for part in parts) == pytest.approx(alone["utilization"])
    assert alone["evictions"]
    assert "and 4 more" in compare(files, log, procs=64).stdout
    assert "more" not in compare(files, log, "-v", procs=64).stdout


def test_it_says_when_the_policies_ran_different_jobs(tmp_path):
    done = compare(policies(tmp_path, "", "USERCFG[bob] MAXPROC=2"), LOG)
    assert "did not run the same jobs" in done.stdout and "1 were skipped and not 0" in done.stderr


def test_names_stay_text(tmp_path):
    name = "</script><img src=x>\x1b[2J"
    files, log = policies(tmp_path, ""), LOG.replace("bob", name)
    assert "\x1b" not in compare(files, log, "--html", tmp_path / "page.html").stdout
    page = (tmp_path / "page.html").read_text()
    data = json.loads(re.search(r'type="application/json">(.*?)</script>', page, re.S)[1])
    assert "<img" not in page and name in figures(data["by_user"], "jobs")


def test_a_bare_html_option_writes_over_nothing(tmp_path):
    [file] = policies(tmp_path, "BACKFILLPOLICY NONE")
    assert lanai("compare", "--procs", 4, "--html", file, "-", stdin=LOG).stdout.startswith("<!DOCTYPE html>")
    assert file.read_text() == "BACKFILLPOLICY NONE\n"


def test_mistakes_are_named(tmp_path):
    good, bad = policies(tmp_path, "", "BACKFILLPOLICY PREDICTIV")
    assert "1.cfg:1: error" in compare([good, bad], LOG, status=1).stderr
    assert "it needs POLICY... WORKLOAD" in compare([], LOG, status=2).stderr
    [only_line] = compare([good], HEADER, status=1).stderr.splitlines()
    assert "nothing to compare" in only_line
    assert "how large the machine is" in lanai("compare", good, "-", stdin=LOG, status=1).stderr


def test_prediction_halves_the_slowdown_of_a_public_log(tmp_path):
    log = lzma.decompress(shared("data/traces/KTH-SP2-1996-2.swf.xz").read_bytes()).decode("latin-1")
    files = policies(tmp_path, "RESERVATIONDEPTH 1", "BACKFILLPOLICY PREDICTIVE")
    easy, predictive, logged = json.loads(compare(files, log, "--json", procs=100).stdout)["schedules"]
    assert easy["jobs"] == predictive["jobs"] == logged["jobs"] == 28481
    assert predictive["mean_bounded_slowdown"] < easy["mean_bounded_slowdown"] / 2
    assert predictive["mean_wait"] < 0.75 * easy["mean_wait"] and predictive["max_wait"] < 1.25 * easy["max_wait"]
