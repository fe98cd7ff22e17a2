"""BACKFILLPOLICY PREDICTIVE, as an admin and a user see it."""

import random

import pytest
from support import DAY, HOUR, job, lanai, simulate

PREDICTIVE = "BACKFILLPOLICY PREDICTIVE\n"
NODES = "NodeName=n[1-4] CPUs=4 RealMemory=8000"
START = 10000


def habits(**lengths):
    """Each user has run eight jobs, all over by START, with the same limit."""
    return [job(n, length, 1, DAY, user=user) for user, length in lengths.items() for n in range(8)]


def contest(**more):
    """Job 17 has the machine for an hour. Then 18 and 19 ask for the same; ann's jobs have been long."""
    return [*habits(ann=2000, bob=20), job(START, HOUR, 4, user="root"),
            job(START + 10, 2000, 4, DAY, **more), job(START + 20, 20, 4, DAY, user="bob")]


def random_log(dice, count=250):
    lengths = {f"u{n}": dice.choice([5, 300, 5000]) for n in range(6)}
    users = dice.choices(list(lengths), k=count)
    return [job(90 * n, dice.randint(1, 2 * lengths[user]), dice.choice([1, 2, 5, 16]), dice.choice([3, 6]) * HOUR,
                user=user, tres=f"mem={dice.choice([1, 6])}G") for n, user in enumerate(users)]


@pytest.mark.parametrize("seed", range(6))
def test_it_cannot_see_the_future(tmp_path, seed):
    dice = random.Random(seed)
    log = random_log(dice)
    first = simulate(tmp_path, PREDICTIVE, log, NODES)
    assert all(int(run["end"]) - int(run["start"]) == log[n - 1]["run"] for n, run in first.runs.items())
    cut = sorted(first.starts.values())[dice.randrange(80, 200)]
    for number, run in first.runs.items():
        if int(run["end"]) > cut:
            log[number - 1]["run"] = dice.randint(max(cut - int(run["start"]), 0) + 1, log[number - 1]["limit"])
    second = simulate(tmp_path, PREDICTIVE, log, NODES)

    def until_the_cut(result):
        return {number: (start, result.nodes[number]) for number, start in result.starts.items() if start <= cut}
    assert until_the_cut(first) == until_the_cut(second) and len(until_the_cut(first)) > 80
    assert first.starts != second.starts


@pytest.mark.parametrize("policy, first", [
    ("", 19),
    ("USERWEIGHT 1\nUSERCFG[ann] PRIORITY=2000", 19),
    ("USERWEIGHT 1\nUSERCFG[ann] PRIORITY=50000", 18),
    ("USERWEIGHT 1\nUSERCFG[ann] PRIORITY=2000\nPREDICTIONWEIGHT 100", 18),
    ("FSPOLICY DEDICATEDPS\nFSUSERWEIGHT 1000\nUSERCFG[ann] FSTARGET=99", 18),
    ("USERCFG[ann] QDEF=next\nQOSCFG[next] QFLAGS=NTR", 18),
    ("WAITTARGET 1:00:00", 18)])
def test_history_decides_until_priority_or_the_target_outweighs_it(tmp_path, policy, first):
    assert simulate(tmp_path, PREDICTIVE + policy, contest(), name="lanai.cfg").starts[first] == START + HOUR


def test_one_partition_can_have_it(tmp_path):
    policy = "NODECFG[n1] PARTITION=p\nPARCFG[p] BACKFILLPOLICY=PREDICTIVE"
    assert simulate(tmp_path, policy, contest()).starts[19] == START + HOUR


def test_a_job_passes_a_reservation_that_it_will_hardly_delay_but_not_a_firm_one(tmp_path):
    log = [job(0, 2 * HOUR, 3, user="root"), job(10, 600, 4), job(3000, 100, 1, 5000, user="bob")]
    soft = simulate(tmp_path, PREDICTIVE, log, until=3001)
    assert soft.starts[3] == 3000 and "let past another job's reservation" in soft.ask("checkjob", 3)
    firm = simulate(tmp_path, PREDICTIVE + "WAITTARGET 2000", log, until=3001)
    assert 3 not in firm.starts and "in its way: waiting job 2" in firm.ask("checkjob", 3)
    assert "its reservation is firm" in firm.ask("checkjob", 2) and "the latest" in firm.ask("showstart", 2)
    log[2]["limit"] = DAY
    assert simulate(tmp_path, PREDICTIVE, log).starts[3] == 2 * HOUR + 600


def test_a_stream_of_misjudged_jobs_cannot_starve_a_wide_one(tmp_path):
    stream = [job(START + 400 * n, 1000, 1, 1000, user=f"u{n}") for n in range(300)]
    log = [job(START + 1, HOUR, 4, 7 * DAY), *stream]
    assert simulate(tmp_path, PREDICTIVE + "WAITTARGET 2:00:00", log).starts[1] <= START + 1 + 2 * HOUR
    assert simulate(tmp_path, PREDICTIVE + "RESERVATIONPOLICY NEVER", log).starts[1] > START + DAY


@pytest.mark.parametrize("seed", range(3))
def test_limits_quotas_and_reservations_hold(tmp_path, seed):
    log = [each | {"procs": min(each["procs"], 5), "account": "a" if each["user"] < "u3" else "b"}
           for each in random_log(random.Random(seed))]
    result = simulate(tmp_path, PREDICTIVE + "WAITTARGET 3000\nUSERCFG[DEFAULT] MAXJOB=2\nQUOTACFG[a] QUOTA=6\n"
                      "SRCFG[s] HOSTLIST=n1 STARTTIME=03:00:00 ENDTIME=09:00:00 USERLIST=nobody", log, NODES)
    assert len(result.runs) == len(log)
    for number, start in result.starts.items():
        running = [log[other - 1] for other in result.running_at(start)]
        assert sum(each["user"] == log[number - 1]["user"] for each in running) <= 2
        assert sum(each["procs"] for each in running if each["account"] == "a") <= 6
        if "1" in result.nodes[number]:
            assert 9 * HOUR <= start % DAY <= DAY + 3 * HOUR - log[number - 1]["limit"] or start == 0


def test_checkjob_says_what_was_predicted_and_what_that_did(tmp_path):
    result = simulate(tmp_path, PREDICTIVE, contest(), until=START + 100)
    long, short = (result.json("checkjob", number)["jobs"][0]["prediction"] for number in (18, 19))
    assert short["run_time"] < 120 < 2000 < long["run_time"] < 4000 and short["points"] > long["points"]
    shown = result.ask("checkjob", 19)
    assert "from its limit and 8 of its user's jobs" in shown
    assert "it is number 1 in the queue; by priority alone it would be number 2" in shown
    assert "was predicted to run" in result.ask("checkjob", 17)
    assert "predicted" not in simulate(tmp_path, "", contest(), until=START + 100).ask("checkjob", 19)


def test_showstart_gives_a_likely_start_beside_that_by_limits(tmp_path):
    log = [*habits(ann=1000), job(START, 1000, 4, DAY), job(START + 10, 10, 4, user="bob")]
    result = simulate(tmp_path, PREDICTIVE, log, until=START + 20)
    real = result.json("showstart", 9)["jobs"][0]["start"] + 1000
    for answer in (result.json("showstart", 10)["jobs"][0], result.json("showstart", "4@10")["prospect"]):
        assert answer["start"] >= real + 23 * HOUR and real - 500 < answer["likely_start"] < real + 3 * HOUR
    assert "Likely start in" in result.ask("showstart", 10)
    assert "Likely" not in simulate(tmp_path, "", log, until=START + 20).ask("showstart", 10)


@pytest.mark.parametrize("text", ["WAITTARGET 600", PREDICTIVE + "RESERVATIONDEPTH 5",
                                  PREDICTIVE + "RESERVATIONPOLICY HIGHEST"])
def test_check_names_lines_that_have_no_effect(tmp_path, text):
    (tmp_path / "lanai.cfg").write_text(text + "\n")
    done = lanai("check", tmp_path / "lanai.cfg")
    assert "BACKFILLPOLICY PREDICTIVE" in done.stdout + done.stderr


def test_a_job_for_several_classes_is_protected_in_the_one_that_can_hold_it(tmp_path):
    cluster = "NodeName=n[1-2] CPUs=4\nPartitionName=small Nodes=n1\nPartitionName=big Nodes=ALL Default=YES"
    stream = [job(300 * n, 1000, 1, user=f"u{n}") for n in range(100)]
    log = [job(1, HOUR, 8, 7 * DAY, queue="small,big"), *stream]
    result = simulate(tmp_path, PREDICTIVE + "WAITTARGET 2:00:00", log, cluster)
    assert 1 < result.starts[1] <= 1 + 2 * HOUR and len(result.runs) == 101
