"""What sites have complained of in public, each with the outcome that they wanted."""

import pytest
from support import HOUR, job, simulate

FAIRSHARE = "FSPOLICY DEDICATEDPS\nFSINTERVAL 7:00:00:00\nFSUSERWEIGHT 100\n"


def test_a_busy_node_group_does_not_block_another(tmp_path):
    cluster = "NodeName=n[1-4] CPUs=1\nPartitionName=a Nodes=n[1-2]\nPartitionName=x Nodes=n[3-4]"
    jobs = [job(0, HOUR, queue="a") for _ in range(52)] + [job(60, HOUR, 2, queue="x") for _ in range(3)]
    result = simulate(tmp_path, "CLASSWEIGHT 1\nCLASSCFG[a] PRIORITY=100000", jobs, cluster, until=120)
    assert (result.starts[53], result.nodes[53]) == (60, "n[3-4]")
    assert [entry["id"] for entry in result.json("showq", "-i")["jobs"] if entry["reserved"]] == ["3", "54"]


def receding(folder, policy, **more):
    stream = [job(600 * n, 4 * HOUR, user="vip") for n in range(1, 200)]
    return simulate(folder, f"{policy}\nUSERWEIGHT 1\nUSERCFG[vip] PRIORITY=100000",
                    [job(0, 4 * HOUR), job(1, HOUR, 32), job(2, HOUR, 32), *stream], "NodeName=n1 CPUs=32", **more)


def test_a_wide_job_keeps_its_start_under_highest(tmp_path):
    assert receding(tmp_path, "RESERVATIONPOLICY HIGHEST").starts[2] == 4 * HOUR


def test_a_job_that_slips_is_told_who_overtook_it(tmp_path):
    result = receding(tmp_path, "RESERVATIONPOLICY CURRENTHIGHEST", until=1300)
    assert "until job 5 overtook it" in result.ask("checkjob", 2)
    assert "it has no reservation, so later jobs may delay it" in result.ask("checkjob", 3)


def test_backfill_does_not_starve_a_job_of_licences(tmp_path):
    jobs = [job(0, HOUR, tres="license/sim=2"), job(1, HOUR, tres="license/sim=4"),
            job(2, 2 * HOUR, tres="license/sim=1"), job(3, 1800, tres="license/sim=1")]
    result = simulate(tmp_path, "", jobs, "NodeName=n[1-9] CPUs=4\nLicenses=sim:4")
    assert result.starts == {1: 0, 2: HOUR, 3: 2 * HOUR, 4: 3}


def test_nor_does_another_pool_without_backfill(tmp_path):
    cluster = "NodeName=n[1-2] CPUs=4\nLicenses=sim:4\nPartitionName=a Nodes=n1\nPartitionName=x Nodes=n2"
    jobs = [job(0, HOUR, queue="a", tres="license/sim=2"), job(1, HOUR, queue="a", tres="license/sim=4"),
            job(2, 2 * HOUR, queue="x", tres="license/sim=1")]
    assert simulate(tmp_path, "BACKFILLPOLICY NONE", jobs, cluster).starts == {1: 0, 2: HOUR, 3: 2 * HOUR}


def test_a_target_does_not_idle_the_cluster_and_a_cap_says_so(tmp_path):
    jobs = [job(0, 380), job(0, 620, user="bob"), job(1000, 1)]
    assert simulate(tmp_path, FAIRSHARE + "USERCFG[ann] FSTARGET=10", jobs).starts[3] == 1000
    reason = simulate(tmp_path, FAIRSHARE + "USERCFG[ann] FSTARGET=10%", jobs, until=1100).reason(3)["text"]
    assert "user ann has a fairshare cap of 10%, and its usage is 38.00%" in reason and "maui.cfg:4" in reason


def test_scavenger_jobs_cost_what_the_policy_says(tmp_path):
    jobs = [job(0, 250 * HOUR, 4, queue="idle"), job(250 * HOUR, HOUR, 4, user="cy"),
            job(250 * HOUR + 1, HOUR, 4), job(250 * HOUR + 1, HOUR, 4, user="bob")]

    def priorities(extra):
        result = simulate(tmp_path, f"{FAIRSHARE}USERCFG[DEFAULT] FSTARGET=50\n{extra}", jobs, until=250 * HOUR + 60)
        return {entry["user"]: entry["priority"] for entry in result.json("diagnose", "-p")["jobs"]}

    charged, free = priorities(""), priorities("CLASSCFG[idle] FSUSAGEFACTOR=0")
    assert charged["ann"] < charged["bob"] and free["ann"] == free["bob"] > 1


def test_the_idle_limit_says_that_it_spans_queues(tmp_path):
    jobs = [job(0, HOUR, 3, user="bob"), job(1, HOUR, 4, queue="a"), job(2, HOUR, 4, queue="b"), job(3, 60, queue="b")]
    result = simulate(tmp_path, "\nUSERCFG[DEFAULT] MAXIJOB=2", jobs, until=600)
    reason = result.reason(4)["text"]
    assert "MAXIJOB of 2" in reason and "counting all classes" in reason and "maui.cfg:2" in reason


def test_maxjob_counts_each_job_once(tmp_path):
    result = simulate(tmp_path, "USERCFG[DEFAULT] MAXJOB=6", [job(0, 100 * n) for n in range(1, 9)],
                      "NodeName=n1 CPUs=10")
    assert list(map(result.starts.get, range(1, 9))) == [0] * 6 + [100, 200]


def test_a_job_behind_thirty_thousand_is_seen(tmp_path):
    jobs = [job(0, HOUR, 4) for _ in range(30000)] + [job(60, HOUR, 4, user="vip")]
    result = simulate(tmp_path, "USERWEIGHT 1\nUSERCFG[vip] PRIORITY=1000", jobs, until=HOUR + 1)
    assert result.starts == {1: 0, 30001: HOUR}


def test_deferred_jobs_return_by_themselves_with_their_queue_time(tmp_path):
    jobs = [job(0, 1000) for _ in range(100)] + [job(200, 1000, 100), job(300, 1000, 100)]
    arguments = tmp_path, "DEFERTIME 00:10:00", jobs, "NodeName=n1 CPUs=100", "--fail-starts=0-120"
    assert [entry["state"] for entry in simulate(*arguments, until=150).json("showq")["jobs"]] == ["Deferred"] * 100
    starts = simulate(*arguments).starts
    assert ({starts[n] for n in range(1, 101)}, starts[101], starts[102]) == ({1200}, 200, 2200)


@pytest.mark.parametrize("cap", ["CLASSCFG[DEFAULT] MAXPROCPERNODE=2", "NODECFG[DEFAULT] MAXPROC[USER]=2"])
def test_a_job_that_has_a_node_to_itself_is_capped_only_in_what_it_takes(tmp_path, cap):
    result = simulate(tmp_path, f"NODEACCESSPOLICY SINGLEJOB\n{cap}", [job(procs=2), job(procs=4), job()],
                      "NodeName=n[1-2] CPUs=4")
    assert result.starts == {1: 0, 2: 100, 3: 0} and result.nodes[2] == "n[1-2]"
