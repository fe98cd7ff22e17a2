"""Quota trees: shares, caps and reclaim."""

import re
from collections import Counter

import pytest
from support import HOUR, ROOT, job, simulate

EXAMPLES = ROOT / "examples"
LICENCES, SUB_GROUPS = (EXAMPLES / "licences.cfg").read_text(), (EXAMPLES / "sub-groups.cfg").read_text()
NINETY_SIX = "NodeName=n[1-6] CPUs=16\nLicenses=matlab:13"
HALVES = "A=0.5 A.sys=0.5 A.net=0.5 B=0.5 B.sys=0.5 B.net=0.5"


def licensed(count, account, submit=0, run=2 * HOUR, **more):
    return [job(submit, run, account=account, tres="license/matlab=1", **more) for _ in range(count)]


def use_at(result, jobs, moment):
    use = Counter()
    for number in result.running_at(moment):
        use[jobs[number - 1]["account"]] += jobs[number - 1]["procs"]
    return use


def tree(text, extra=""):
    """As in "A=6+ B=0.5", where + takes surplus."""
    return "".join(f"QUOTACFG[{name}] QUOTA={quota} SURPLUS={bool(plus)} {extra}\n"
                   for name, quota, plus in re.findall(r"(\S+)=([\d.]+)(\+?)", text))


def demand(text, step=0):
    """As in "A:30 B:6x5": thirty jobs of one core, and six of five."""
    return [job(index * step, 10 * HOUR, int(size or 1), account=name)
            for index, (name, count, size) in enumerate(re.findall(r"(\S+):(\d+)(?:x(\d+))?", text))
            for _ in range(int(count))]


def test_licences_are_reclaimed_up_to_the_guarantee(tmp_path):
    jobs = licensed(20, "X.A") + [each for at in (600, 1200, 1800) for each in licensed(3, "X.B", at)]
    result = simulate(tmp_path, LICENCES, jobs, NINETY_SIX)
    assert [tuple(use_at(result, jobs, at)[name] for name in ("X.A", "X.B")) for at in (0, 600, 1200, 1800)] == [
        (13, 0), (10, 3), (7, 6), (7, 6)]
    assert [at for _, at, _ in result.evictions] == [600] * 3 + [1200] * 3
    assert max(len(result.running_at(int(run["start"]))) for run in result.rows) == 13
    assert [run["outcome"] for run in result.runs.values()] == ["completed"] * 29


def test_without_reclaim_each_freed_licence_goes_to_the_group_under_its_guarantee(tmp_path):
    jobs = [each for n in range(52) for each in licensed(1, "X.A", 0, 1000 + 100 * n)] + licensed(3, "X.B", 600)
    result = simulate(tmp_path, LICENCES.replace("RECLAIM=TRUE", ""), jobs, NINETY_SIX)
    assert [result.starts[n] for n in (53, 54, 55, 14)] == [1000, 1100, 1200, 1300] and not result.evictions


def test_a_category_may_evict_for_a_licence(tmp_path):
    cluster = f"{NINETY_SIX}\nPartitionName=batch Nodes=ALL Default=YES\nPartitionName=urgent Nodes=ALL"
    jobs = licensed(7, "X.A") + licensed(6, "X.B", 10) + [job(20, HOUR)] + licensed(1, "X.B", 600, queue="urgent")
    result = simulate(tmp_path, LICENCES, jobs, cluster)
    assert (result.evictions, result.starts[15]) == ([(13, 600, "requeued")], 600)


@pytest.mark.parametrize("modes", ["REQUEUE", "SUSPEND,REQUEUE"])
def test_a_job_that_cannot_be_evicted_may_not_borrow(tmp_path, modes):
    jobs = licensed(20, "X.A", flags="NoRequeue") + licensed(6, "X.B", 600)
    result = simulate(tmp_path, f"{LICENCES}PREEMPTPOLICY {modes}", jobs, NINETY_SIX, until=700)
    assert use_at(result, jobs, 600) == {"X.A": 7, "X.B": 6}
    assert "may not borrow: quota group X.A has 7" in simulate(tmp_path, LICENCES, jobs, NINETY_SIX,
                                                               until=9).reason(8)["text"]


def test_diagnose_shows_the_tree_and_the_licences(tmp_path):
    result = simulate(tmp_path, LICENCES, licensed(20, "X.A") + licensed(3, "X.B", 600), NINETY_SIX, until=700)
    assert re.search(r"X.A +7 +7 +10 +10 +3 +10 .*\n +X.B +6 +6 +3 +3 +0 +0 ", result.ask("diagnose", "--quotas"))
    assert re.search(r"matlab +13 +13 +13 +0 +0 ", result.ask("diagnose", "--licenses"))
    for number in (13, 21):
        assert re.search(r"\njob 13 was requeued at .* for job 21, under QUOTACFG\[X.B\] \(.*maui.cfg:8\)",
                         result.ask("checkjob", number))


@pytest.mark.parametrize("cluster", ["NodeName=n[1-16] CPUs=1", "NodeName=n[1-2] CPUs=8", "NodeName=n1 CPUs=16"])
def test_every_leaf_gets_a_quarter(tmp_path, cluster):
    jobs = demand("A.net:16 A.sys:16 B.net:16 B.sys:16", step=10)
    assert list(use_at(simulate(tmp_path, SUB_GROUPS, jobs, cluster, until=99), jobs, 50).values()) == [4] * 4


def test_a_whole_node_is_charged_whole_and_breaks_no_cap(tmp_path):
    policy, jobs = f"{SUB_GROUPS}NODEACCESSPOLICY SINGLEJOB", demand("A.sys:3")
    result = simulate(tmp_path, policy, jobs, "NodeName=n[1-2] CPUs=8", until=99)
    assert not result.runs and "A.sys takes no surplus: it has 4, of which 0 are in use, and the job needs 8" in \
        result.reason(1)["text"]
    assert simulate(tmp_path, policy, jobs, "NodeName=big CPUs=12\nNodeName=small CPUs=4",
                    until=99).nodes == {1: "small"}


def test_fractions_follow_the_nodes_that_are_up(tmp_path):
    cluster = "NodeName=n[1-2] CPUs=8\nNodeName=n[3-4] CPUs=8 State=DOWN"
    assert len(simulate(tmp_path, SUB_GROUPS, demand("A.sys:20"), cluster, until=99).runs) == 4


@pytest.mark.parametrize("name, cores, groups, jobs, expected", [
    ("H2", 16, HALVES, "A.sys:20", "4"),
    ("H3", 16, re.sub(r"(\.\w+=0.5)", r"\1+", HALVES), "A.sys:20", "8"),
    ("H4", 16, HALVES.replace("5", "5+"), "A.sys:20", "16"),
    ("H5", 16, HALVES.replace("5", "5+"), "A.sys:20 A.net:20 B.sys:20", "4/4/8"),
    ("H6", 16, HALVES, "A:20 A.sys:20 A.net:20", "0/4/4"),
    ("H10", 16, HALVES, "A.net:2x8 A.sys:2x8 B.net:2x8 B.sys:2x8", "0/0/0/0"),
    ("H11", 16, HALVES.replace("5", "5+"), "A.net:2x8 A.sys:2x8 B.net:2x8 B.sys:2x8", "8/0/8/0"),
    ("T1", 24, "A=6 B=10", "A:30 B:30", "6/10"),
    ("T2", 24, "A=6+ B=10+", "A:30 B:30", "9/15"),
    ("T3", 24, "A=24 B=12", "A:30 B:30", "16/8"),
    ("T4", 24, "P=10 P.a=9 P.b=6", "P.a:30 P.b:30", "6/4"),
    ("T5", 20, "A=0.9 B=0.6", "A:30 B:30", "12/8"),
    ("T6", 24, "A=8 B=0.5 C=0.25", "A:30 B:30 C:30", "8/8/4"),
    ("T7", 24, "A=8+ B=0.5+ C=0.25+", "A:30 B:30 C:30", "10/9/5"),
    ("T8", 12, "A=12 B=0.5", "A:4 B:30", "4/0"),
    ("T9", 24, "P=16 P.h=12+ P.l=4+ C=8", "P.h:30", "16"),
    ("T10", 24, "P=16+ P.h=12 P.l=4+ C=8", "P.h:30 P.l:30", "12/12"),
    ("T11", 24, "P=16+ P.h=12 P.l=4 C=8", "P.h:30 P.l:30", "12/4"),
    ("T12", 24, "P=12+ P.a=6+ P.b=6+ Q=12+", "P.a:30 Q:30", "12/12"),
    ("T13", 24, "R=0.5+ R.x=0.5+ R.x.p=0.5+ R.x.q=0.5+ R.y=0.5+ S=0.25+ T=0.25+", "R.x.p:30 R.y:30 S:30", "8/8/8"),
    ("T14", 25, "A=13+ B=6+ C=3+ D=3+", "B:30 C:4 D:30", "14/4/7"),
    ("T15", 24, "P=16 P.a=6 P.b=6 Q=8", "P:30 P.a:30", "10/6"),
    ("T16", 24, "P=15 P.a=6+ P.b=6 Q=9", "P:30 P.a:30", "5/10"),
    ("T17", 12, "A=6+ B=6+ Z=0+", "A:30 Z:30", "12/0"),
    ("T18", 12, "A=6+ B=6+ Z=0+", "A:8 Z:30 other:30", "8/2/2"),
    ("T19", 12, "A=4 B=4", "A:30 other:30", "4/8"),
    ("T20", 10, "A=0.333 B=0.333 C=0.333", "A:9 B:9 C:9", "3/3/3"),
    ("T21", 10, "A=0.333+ B=0.333+ C=0.333+", "A:9 B:9 C:9", "4/3/3"),
    ("T22", 24, "A=0.5 B=0.5", "A:6x5 B:30", "10/12"),
    ("T23", 24, "A=0.5+ B=0.5+", "A:6x5 B:30", "10/14")])
def test_shares_are_htcondors_scaled_ones(tmp_path, name, cores, groups, jobs, expected):
    jobs = demand(jobs)
    use = use_at(simulate(tmp_path, tree(groups), jobs, f"NodeName=n1 CPUs={cores}", until=99), jobs, 50)
    assert "/".join(str(use[account]) for account in dict.fromkeys(each["account"] for each in jobs)) == expected


@pytest.mark.parametrize("cluster, groups, jobs, expected, evictions", [
    ("n1 CPUs=24", "A=6+ B=6+ C=12+", "A:30 B:30", "18/6", 6),
    ("n1 CPUs=24", "P=12+ P.a=6+ P.b=6+ Q=12+", "Q:30 P.a:30", "12/12", 12),
    ("n1 CPUs=12", "A=4+ B=4+ C=4+", "B:7 A:5 C:4", "4/4/4", 4),
    ("n[1-2] CPUs=8", "A=8+ B=8+", "A:20 B:1x8", "8/8", 8),
    ("n1 CPUs=13", "A=7+ B=6+", "A:1x8 B:1x7", "8/0", 0)])
def test_reclaim_settles_with_no_needless_victim(tmp_path, cluster, groups, jobs, expected, evictions):
    jobs = demand(jobs, step=100)
    result = simulate(tmp_path, tree(groups, "RECLAIM=TRUE"), jobs, f"NodeName={cluster}", until=HOUR)
    use = use_at(result, jobs, HOUR - 1)
    assert "/".join(str(use[account]) for account in dict.fromkeys(each["account"] for each in jobs)) == expected
    assert len(result.evictions) == evictions
