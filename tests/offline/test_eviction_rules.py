"""Who evicts whom, and that it ends."""

import re

import pytest
from support import HOUR, ROOT, job, lanai, simulate

HOSTS, RANK = ((ROOT / "examples" / name).read_text() for name in ("submit-hosts.cfg", "rank.cfg"))
ONE_CORE = "NodeName=gpu1 CPUs=1"
RULE = "JOBSET[vip] USER=vip\nPREEMPTCFG[it] PREEMPTOR=vip PREEMPTEE=!vip"


@pytest.mark.parametrize("host", ["subt2", "10.1.2.77"])
def test_an_owner_evicts_a_guest_at_once(tmp_path, host):
    result = simulate(tmp_path, HOSTS, [job(0, HOUR, host="guest"), job(60, 600, host=host)], ONE_CORE)
    assert (result.evictions, result.starts) == ([(1, 60, "requeued")], {2: 60, 1: 660})


def test_guests_never_evict_guests(tmp_path):
    jobs = [job(0, 9 * HOUR, host="subt10"), job(60, HOUR, host="10.1.3.1")]
    assert not simulate(tmp_path, HOSTS, jobs, ONE_CORE).evictions


def test_rules_that_point_at_each_other_do_not_loop(tmp_path):
    jobs = [job(0, 5 * HOUR, host="guest"), job(60, 5 * HOUR, host="subt1"), job(3 * HOUR, 5 * HOUR, host="subt1")]
    result = simulate(tmp_path, HOSTS, jobs, ONE_CORE)
    assert [(number, at) for number, at, _ in result.evictions] == [
        (1, 60), (2, 60 + 2 * HOUR), (1, 60 + 4 * HOUR), (3, 60 + 6 * HOUR)]
    assert [run["outcome"] for run in result.runs.values()] == ["completed"] * 3


def test_an_owner_does_not_wait_behind_a_guests_reservation(tmp_path):
    jobs = [job(0, HOUR, 3, host="guest"), job(1, HOUR, 4, host="guest"), job(60, 5400, host="subt1")]
    result = simulate(tmp_path, HOSTS, jobs)
    assert (result.starts[3], result.evictions) == (60, [])


def ranked(folder, policy, account, **more):
    return simulate(folder, policy, [job(0, 9 * HOUR, account="partners"), job(600, 60, user="vip", account=account)],
                    ONE_CORE, **more)


@pytest.mark.parametrize("account", ["friends", "students"])
def test_a_lower_rank_displaces_nothing_by_any_rule(tmp_path, account):
    policy = f"{RANK}{RULE}\nUSERWEIGHT 1\nUSERCFG[vip] PRIORITY=99999 JOBFLAGS=PREEMPTOR\n"
    result = ranked(tmp_path, policy + "USERCFG[ann] JOBFLAGS=PREEMPTEE", account, until=5 * HOUR)
    assert not result.evictions and "a node prefers the job that it runs, by RANK=" in result.reason(2)["text"]


def test_a_higher_rank_evicts_only_with_rankpreempt_and_after_retirement(tmp_path):
    assert ranked(tmp_path, RANK, "owners").evictions == [(1, HOUR, "requeued")]
    assert "RETIREMENTTIME=1:00:00" in ranked(tmp_path, RANK, "owners", until=900).reason(2)["text"]
    assert not ranked(tmp_path, RANK.replace("RANKPREEMPT=TRUE", ""), "owners").evictions


def test_priority_alone_never_evicts(tmp_path):
    assert not ranked(tmp_path, f"{RANK}USERWEIGHT 1\nUSERCFG[vip] PRIORITY=99999", "partners").evictions


def test_exactly_the_holder_of_a_licence_is_evicted_and_no_third_job_gets_it(tmp_path):
    jobs = [job(0, HOUR, tres="license/sim=1"), job(5, HOUR), job(10, HOUR, tres="license/sim=1"),
            job(60, HOUR, user="vip", tres="license/sim=1")]
    result = simulate(tmp_path, RULE, jobs, "NodeName=n[1-4] CPUs=1\nLicenses=sim:1")
    assert (result.evictions, result.starts[4]) == ([(1, 60, "requeued")], 60)


def test_suspend_kills_nothing_unless_that_is_written(tmp_path):
    jobs = [job(0, HOUR, 4, flags="NoRequeue,NoSuspend"), job(60, HOUR, user="vip")]
    result = simulate(tmp_path, f"{RULE}\nPREEMPTPOLICY SUSPEND", jobs, until=600)
    assert not result.evictions and result.json("checkjob", 2)["jobs"][0]["reserved"]
    assert "can take no mode of PREEMPTPOLICY=SUSPEND" in result.reason(2)["text"]
    result = simulate(tmp_path, f"{RULE}\nPREEMPTPOLICY SUSPEND,CANCEL", jobs, until=600)
    assert result.evictions == [(1, 60, "cancelled")] and "job 1 was cancelled" in result.ask("checkjob", 1)


def test_a_suspended_job_keeps_its_memory_and_its_place(tmp_path):
    policy, cluster = f"{RULE}\nPREEMPTPOLICY SUSPEND,REQUEUE", "NodeName=n1 CPUs=4 RealMemory=4000"
    first, later = job(0, 1000, 4, tres="mem=3000M"), job(70, 5000)
    result = simulate(tmp_path, policy, [first, job(60, 100, user="vip", tres="mem=500M"), later], cluster)
    assert (result.evictions, result.runs[1]["end"], result.starts[3]) == ([(1, 60, "suspended")], "1100", 1100)
    result = simulate(tmp_path, policy, [first, job(60, 100, user="vip", tres="mem=2000M")], cluster)
    assert result.evictions == [(1, 60, "requeued")]


def test_one_victim_for_a_job_that_fits_and_none_for_one_that_cannot(tmp_path):
    jobs = [job(n, HOUR, 2) for n in range(4)] + [
        job(60, HOUR, user="vip", tres="gres/gpu=2"), job(60, HOUR, 4, user="vip", nodes=1), job(61, 9),
        job(90, 9, user="bob")]
    result = simulate(tmp_path, f"{RULE} GRACETIME=180", jobs, "NodeName=n[1-3] CPUs=3 Gres=gpu:1\nNodeName=n4 CPUs=4")
    assert len(result.evictions) == 1 and result.evictions[0][1] == result.starts[6] == 240
    assert all(result.nodes[number] != "n4" or result.starts[number] > 240 for number in (7, 8))


def test_lanais_own_rules_act_in_any_letter_case(tmp_path):
    policy = f"{RULE}\nPREEMPTPOLICY CANCEL".lower()
    assert simulate(tmp_path, policy, [job(0, HOUR), job(60, user="vip")], ONE_CORE).evictions == [(1, 60, "cancelled")]


def test_the_least_work_is_lost(tmp_path):
    jobs = [job(0, HOUR), job(500, HOUR), job(540, HOUR, 30), job(600, HOUR, user="vip")]
    assert simulate(tmp_path, RULE, jobs, "NodeName=n1 CPUs=32").evictions == [(2, 600, "requeued")]


def test_an_evicted_job_keeps_its_queue_time(tmp_path):
    jobs = [job(0, HOUR), job(100, HOUR), job(600, 60, user="vip")]
    assert simulate(tmp_path, RULE, jobs, ONE_CORE).starts[1] == 660


@pytest.mark.parametrize("line", ["CLASSCFG[a] QFLAGS=PREEMPTEE", "CLASSCFG[a] FLAGS=PREEMPTEE",
                                  "classcfg[a] JOBFLAGS=PREEMPTEE", "CLASSCFG[DEFAULT] JOBFLAGS=PREEMPTEE",
                                  "CLASSCFG[a] JOBFLAGS=PREEMPTEE\nPREEMPTPOLICY requeue"])
def test_a_line_that_maui_ignored_only_logs_until_it_is_switched_on(tmp_path, line):
    policy = f"{line}\nUSERWEIGHT 1\nUSERCFG[vip] PRIORITY=999 JOBFLAGS=PREEMPTOR\n"
    jobs = [job(0, HOUR, queue="a"), job(60, HOUR, user="vip", queue="a")]
    result = simulate(tmp_path, policy, jobs, ONE_CORE, until=900)
    assert (result.evictions, result.summary["logged_evictions"]) == ([], 1)
    assert "only logged until PREEMPTION ON" in result.reason(2)["text"]
    assert not simulate(tmp_path, lanai("check", "--print", tmp_path / "maui.cfg").stdout, jobs, ONE_CORE).evictions
    assert simulate(tmp_path, policy + "PREEMPTION ON", jobs, ONE_CORE).evictions


@pytest.mark.parametrize("line, finding", [
    ("PREEMPTCFG[a] PREEMPTOR=vips PREEMPTEE=ALL", "error: .*did you mean vip?"),
    ("PREEMPTCFG[a] PREEMPTOR=vip", "error: .*needs both"),
    ("JOBSET[a] SUBMITHOST=10.1.2.0/33", "error: .*not a subnet"),
    ("JOBSET[a] OWNERS=bob", "error: .*not an attribute of JOBSET"),
    ("QUOTACFG[A.b] QUOTA=1", r"error: .*add QUOTACFG\[A\]"),
    ("QUOTACFG[A] QUOTA=7.0", "error: .*a count has no decimal point"),
    ("QUOTACFG[A] QUOTA=1 RESOURCE=matlab", "error: .*license:NAME"),
    ("QUOTACFG[A.a] QUOTA=9\nQUOTACFG[A] QUOTA=8", "warning: .*shrunk"),
    ("PREEMPTCFG[a] PREEMPTOR=b PREEMPTEE=ALL\nJOBSET[b] COMMENT=now", "note: .*users choose themselves"),
    ("LICENSECFG[matlab] COUNT=13", "warning: .*slurm.conf needs Licenses=matlab:13")])
def test_check_finds_mistakes(tmp_path, line, finding):
    (tmp_path / "lanai.cfg").write_text(f"{line}\nJOBSET[vip] USER=vip\n")
    (tmp_path / "slurm.conf").write_text(ONE_CORE)
    done = lanai("check", "--cluster", tmp_path / "slurm.conf", tmp_path / "lanai.cfg", status=int("error" in finding))
    assert re.search(f"lanai.cfg:1: {finding}", done.stdout)
