"""What users ask for is what they get, on real moms."""

import random

from torque_site import USERS, until

NODES = ["np=4 fast", "np=4 fast", "np=8 bigmem", "np=4 gpus=2"]


def output_of(torque, name):
    path = torque.root / "tmp" / name
    until(f"output {name}", lambda: path.exists() and path.read_text().endswith("end\n"))
    return path.read_text().split()[:-1]


def test_procs_gpus_and_parts(torque):
    torque.boot(nodes=NODES)
    procs = torque.qsub("-l procs=12", "(cat $PBS_NODEFILE; echo end) >/tmp/procs; exec sleep 600")
    torque.runs(procs)
    assert sum(torque.slots(procs).values()) == len(output_of(torque, "procs")) == 12
    torque.cancel(procs)
    gpus = torque.qsub("-l nodes=1:gpus=2", "(cat $PBS_GPUFILE; echo end) >/tmp/gpus; exec sleep 600", user="bob")
    second = torque.qsub("-l gpus=1", user="carol")
    parts = torque.qsub("-l nodes=2:ppn=4:fast+1:ppn=6")
    torque.runs(gpus, parts)
    assert sorted(output_of(torque, "gpus")) == ["n4-gpu0", "n4-gpu1"]
    assert torque.slots(parts) == {"n1": 4, "n2": 4, "n3": 6}
    torque.waits(second, "not with the layout, memory or devices")
    torque.cancel(gpus)
    torque.runs(second)
    assert torque.field(second, "exec_gpus").count("n4-gpu") == 1


def test_hosts_tasks_and_whole_nodes(torque):
    torque.boot(nodes=NODES)
    hosts = torque.qsub("-l nodes=n2:ppn=2+n1+n2")
    tasks = torque.qsub("-L tasks=2:lprocs=4:memory=100mb:feature=bigmem")
    alone = torque.qsub("-l ncpus=2 -W x=NACCESSPOLICY:SINGLEJOB")
    torque.runs(hosts, tasks, alone)
    assert [torque.slots(job) for job in (hosts, tasks, alone)] == [{"n2": 3, "n1": 1}, {"n3": 8}, {"n4": 2}]
    torque.waits(torque.qsub("-l host=n4"), "0 are free")


def test_held_jobs_never_start(torque):
    torque.boot("", "create queue shut queue_type=execution,enabled=true,started=false")
    first = torque.qsub()
    held, dependent = torque.qsub("-h"), torque.qsub(f"-W depend=afterany:{first}")
    later, shut = torque.qsub("-a 209901011200"), torque.qsub("-q shut")
    unreadable = torque.qsub("-l geometry=2x2")
    for job, reason in [(held, "user hold"), (dependent, "depends on"), (later, "start time"), (shut, "is stopped"),
                        (unreadable, "geometry=2x2 cannot be met")]:
        torque.waits(job, reason)
    last = torque.qsub()
    torque.runs(first, last)
    assert sorted(torque.starts()) == [first, last]
    torque.run("qrls", held)
    torque.cancel(first)
    torque.runs(held, dependent)
    until("a new comment", lambda: "has been started" in torque.field(held, "comment"))


def test_arrays_keep_their_slot_limit(torque):
    torque.boot()
    array = torque.qsub("-t 1-5%2", "until [ -e /tmp/go ]; do sleep 0.1; done")[:-2]
    torque.runs(f"{array}[1]", f"{array}[2]")
    torque.waits(f"{array}[3]", "slot limit")
    torque.run("canceljob", f"{array}[5].head", user="alice")
    (torque.root / "tmp" / "go").touch()
    for index in range(1, 6):
        torque.reaches(f"{array}[{index}]", "C")
    assert sorted(torque.starts()) == [f"{array}[{index}]" for index in range(1, 5)]


def test_queues_route_cap_and_choose_nodes(torque):
    torque.boot("", "set queue short resources_max.walltime=00:05:00,max_user_run=1,acl_hosts=n2",
                "set queue big resources_default.neednodes=bigmem",
                "create queue route queue_type=route,enabled=true,started=true,route_destinations=short",
                "set queue route route_destinations+=big", nodes=NODES, queues=["batch", "short", "big"])
    first, second = [torque.qsub("-q route -l walltime=60") for _ in range(2)]
    bobs, long = torque.qsub("-q route -l walltime=60", user="bob"), torque.qsub("-q route -l nodes=1,walltime=900")
    torque.runs(first, bobs, long)
    assert [torque.slots(job) for job in (first, bobs, long)] == [{"n2": 1}, {"n2": 1}, {"n3": 1}]
    torque.waits(second, "max_user_run of 1 per user for class short")
    torque.qmgr("set queue short max_user_run=2")
    torque.qsub("-h")
    torque.runs(second)


def test_time_and_resource_limits(torque):
    """These moms enforce none."""
    torque.boot("RMPOLLINTERVAL 1\nJOBMAXOVERRUN 2\nRESOURCELIMITPOLICY MEM:ALWAYS:CANCEL")
    late, greedy, modest = torque.qsub("-l walltime=3"), torque.qsub("-l mem=1mb"), torque.qsub("-l mem=200mb")
    torque.reaches(late, "C")
    torque.reaches(greedy, "C")
    assert f"job {late} is cancelled: it is past its time limit" in torque.log()
    assert f"job {greedy} is cancelled: it uses" in torque.log()
    assert torque.state(modest) == "R"


def test_a_failing_prologue_defers_the_job(torque):
    torque.boot(nodes=["np=4"])
    prologue = torque.root / "n1" / "mom_priv" / "prologue"
    prologue.write_text("#!/bin/sh\nexit 2\n")
    prologue.chmod(0o700)
    job = torque.qsub()
    until("the deferral", lambda: "deferred" in torque.field(job, "comment"))
    prologue.unlink()
    torque.run("pbsnodes", "-c", "n1")
    torque.run("releasehold", job)
    torque.runs(job)


def test_mauis_commands(torque):
    torque.boot("USERCFG[DEFAULT] QLIST=hi\nMINADMINSTIME 0", nodes=["np=1"])
    first, second = torque.qsub(), torque.qsub(user="bob")
    torque.runs(first)
    torque.waits(second, "it needs 1 processors")
    assert "bob" in torque.run("showq", user="carol") and "Earliest start" in torque.run("showstart", second)
    assert "not authorized" in torque.run("canceljob", first, user="bob", status=1)
    torque.run("setqos", "hi", second)
    assert torque.field(second, "Resource_List/qos") == "hi"
    torque.run("sethold", "-u", second, user="bob")
    torque.run("mjobctl", "-s", first)
    torque.reaches(first, "S")
    torque.run("mjobctl", "-r", first)
    torque.runs(first)
    torque.run("mjobctl", "-R", first)
    until("a second run", lambda: torque.starts() == [first, first])
    torque.runs(first)
    torque.run("canceljob", f"{first}.head", user="alice")
    torque.run("releasehold", "-u", second, user="bob")
    torque.runs(second)
    torque.qmgr("set server query_other_jobs=false")
    torque.qsub("-h")
    until("privacy", lambda: "bob" not in torque.run("showq", user="carol"))


def test_a_server_that_keeps_no_completed_jobs(torque):
    torque.boot("FSPOLICY DEDICATEDPS\nCLASSCFG[batch] DEFAULT.WCLIMIT=300", "set server keep_completed=0",
                "unset server resources_default.walltime", "set queue batch resources_default.nodes=1", nodes=["np=4"])
    first, second = torque.qsub("-l procs=3", "sleep 2"), torque.qsub("-l ncpus=4", user="bob")
    torque.runs(second)
    assert (torque.slots(second), torque.field(second, "Resource_List/walltime")) == ({"n1": 4}, "00:05:00")
    assert torque.state(first) == "" and "alice" in torque.run("diagnose", "-f")
    assert [job["id"] for job in torque.json("showq")["jobs"]] == [second]


def test_random_jobs_all_run_once_on_what_they_asked_for(torque):
    torque.boot("LICENSECFG[matlab] COUNT=3", nodes=NODES)
    dice, asked = random.Random(1), {}
    for _ in range(60):
        nodes, each = dice.randint(1, 3), dice.randint(1, 4)
        request, procs = dice.choice([
            (f"-l nodes={nodes}:ppn={each}", nodes * each), (f"-l procs={nodes * each}", nodes * each),
            (f"-l nodes=1:ppn={each}:gpus={min(nodes, 2)}", each), (f"-l ncpus={each},software=matlab+{nodes}", each),
            (f"-L tasks={nodes}:lprocs={each}", nodes * each), (f"-n -l procs={each + 4}", each + 4)])
        script = f"wc -l <$PBS_NODEFILE >>runs.$PBS_JOBID; sleep {dice.random():.2f}"
        asked[torque.qsub(request, script, user=dice.choice(list(USERS)))] = procs
    for job in asked:
        torque.reaches(job, "C")
    assert {job: int((torque.root / "tmp" / f"runs.{job}.head").read_text()) for job in asked} == asked
    assert "error" not in torque.log()
