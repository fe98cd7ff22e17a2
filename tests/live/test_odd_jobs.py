"""Whatever a user can get past Slurm must neither crash nor stall a cycle, a command or a restart."""

import itertools
import subprocess

from harness import ALICE, PATIENCE, needs_root, until

POLICY = """FSPOLICY DEDICATEDPES
FSWEIGHT 1
FSACCOUNTWEIGHT 1
ACCOUNTCFG[DEFAULT] FSTARGET=10 MAXPS=1000000000000
XFACTORWEIGHT 1
RESWEIGHT 1
PSWEIGHT 1
PEWEIGHT 1
MEMWEIGHT 1
JOBSET[loud] COMMENT=re:^[a-z]+!$ JOBNAME=*
JOBSET[most] CLASS=!canary
QUOTACFG[most] JOBS=most QUOTA=1.0 SURPLUS=TRUE
PREEMPTCFG[a] PREEMPTOR=most PREEMPTEE=loud MODE=SUSPEND,REQUEUE
"""
PARTITIONS = [f"p{number}" for number in range(60)]
FEATURES = "abcdefghijkl"
EDGES = (0, 32768, 65533, 2**31 - 1, 2**32 - 3)
ODD_TEXTS = ["%s%n%pJ", "\udcff\udcfe\udcc0", "a\nb\r\x1b[2J\t\"\\", "x" * 1000, "advres:", "qos:", "advres:\udcff"]
UNIONS = ["(" + "|".join(some) + ")" for size in (2, 3) for some in itertools.combinations(FEATURES, size)]


def longest(separator, terms):
    """Slurm takes 1,024 bytes of each such field."""
    return separator.join(itertools.islice(itertools.cycle(terms), 1000))[:1000].rpartition(separator)[0]


CONSTRAINTS = [
    f"[{longest('|', 'ab')}]", longest("&", ["a*1"]), f"[{longest('&', ['a*65535'])}]",
    "[" + "|".join(UNIONS[:130]) + "]", longest("&", [f"{union}*1" for union in UNIONS]),
    "(" * 500 + "a" + ")" * 500, "[a|b]&[c|d]", "a*0", "[]", "[a*2&b*2]", "()", "[(a&b)*1|c]"]
SUBMISSIONS = [
    *([f"--{option}={number}"] for number in EDGES for option in (
        "ntasks", "nodes", "cpus-per-task", "ntasks-per-node", "ntasks-per-core", "mincpus", "threads-per-core",
        "core-spec", "time", "switches", "nice")),
    *([f"--{option}={number}"] for number in (0, 2**31, 2**62) for option in ("mem", "mem-per-cpu", "tmp")),
    *([f"--{option}{number}"] for number in (0, 2**31, 2**63)
      for option in ("gres=widget:", "gpus=", "licenses=solver:")),
    *([f"--{option}={text}"] for text in ODD_TEXTS for option in ("job-name", "comment", "account")),
    *([f"--{option}={text}"] for text in CONSTRAINTS for option in ("constraint", "prefer")),
    *(line.split() for line in (
        "-O -n2000000000 -N1", "-N1-2000000000", "-N2 -n2 -c32767 --ntasks-per-node=32767", "--nice=2147483645",
        "-tUNLIMITED --time-min=1", "-t24855-0 --time-min=24854-0", "--deadline=9999-12-31 -tUNLIMITED",
        "--deadline=now+61 --time-min=1", "--begin=9999-12-31", "--switches=1@24855-0 -N2", "-xn[1-4]", "-wn1 -xn1",
        "--gpus=2 --mem-per-gpu=4000000T", "--gpus=1 --cpus-per-gpu=65533", "--gpus=1 --ntasks-per-gpu=65533",
        "--gpus-per-socket=65533 --sockets-per-node=65533", "--gpus-per-task=2147483647 -n2147483647",
        "--exclusive=mcs --mcs-label=" + "x" * 1000, "--contiguous -N3 -xn2", "-w" + ",".join(["n1"] * 10000),
        "-L" + longest(",", ["solver"]), f"-p{longest(',', PARTITIONS)} --prefer=a -n12",
        f"--reservation={longest(',', ['open'])} -p{','.join(PARTITIONS)} --prefer=a",
        "--array=0,3999999", "--array=0-3999999:2000%1 -n12", "--array=5-5%2147483647",
        "--array=0-999 -n12 -dsingleton", "-n1 : -n1 --deadline=now+62 -t1 --begin=now+1",
        " : ".join(["-n1"] * 100), "-n1 : -n12 : -Ca -N3")),
]
UPDATES = [
    *(f"{field}={number}" for number in EDGES for field in (
        "NumTasks", "NumNodes", "NumCPUs", "CPUsPerTask", "TasksPerNode", "MinCPUsNode", "ReqThreads", "CoreSpec")),
    *(f"{field}={number}" for number in (0, 2**31, 2**62) for field in ("MinMemoryNode", "MinMemoryCPU")),
    "Gres=widget:9223372036854775807", "NumNodes=3-1", "ExcNodeList=n[1-4]", "ReqNodeList=n4", "TimeLimit=0", "Name=",
    "Partition=" + ",".join(PARTITIONS), *(f"Features={text}" for text in CONSTRAINTS)]


def boot(slurm):
    (slurm.root / "gres.conf").write_text("Name=widget Count=2 Flags=CountOnly\nName=gpu File=/dev/tty[0-1]\n")
    features = [",".join(FEATURES[node::4] + "a") for node in range(4)]
    slurm.boot(POLICY, "GresTypes=widget,gpu", "Licenses=solver:3", "MaxArraySize=4000001",
               "PriorityType=priority/multifactor", nodes=4,
               node_options=[f"Gres=widget:2,gpu:2 Features={each}" for each in features],
               partitions=["all Nodes=n[1-3] Default=YES", "canary Nodes=n4",
                           *(f"{name} Nodes=n[1-3]" for name in PARTITIONS)])
    slurm.run("scontrol", "create", "reservation=open", "start=now+1day", "duration=60", "nodes=n3", f"users={ALICE}")


def as_user(slurm, *argv, stdin=""):
    return subprocess.run(argv, env=slurm.env, cwd=slurm.root, user=ALICE, input=stdin, text=True, errors="replace",
                          capture_output=True, timeout=PATIENCE).stdout


def submit(slurm, *options):
    """Slurm checks less of a job that is held."""
    return as_user(slurm, "sbatch", "--parsable", "--hold", "-o/dev/null", "-t10", *options, "--wrap=true").strip()


def submit_and_release(slurm, *options):
    as_user(slurm, "scontrol", "release", job := submit(slurm, *options))
    return job


def still_works(slurm, jobs):
    slurm.completes(slurm.sbatch("-pcanary", "true"))
    for command in ("showq", "diagnose -p", "diagnose -f", "showstats -a", "diagnose --quotas"):
        assert slurm.json(*command.split())
    return {job["id"] for job in slurm.json("showq")["jobs"]} & set(jobs)


@needs_root
def test_odd_jobs(slurm):
    boot(slurm)
    slurm.runs(blocker := slurm.sbatch("-N3 -n12"))
    jobs = [job for options in SUBMISSIONS if (job := submit(slurm, *options))]
    changed = [submit(slurm) for _ in UPDATES]
    assert len(jobs) > len(SUBMISSIONS) / 3
    for job, update in zip(changed, UPDATES):
        as_user(slurm, "scontrol", "update", f"jobid={job}", update)
    as_user(slurm, "scontrol", "release", ",".join(jobs + changed))
    until("the release", lambda: "JobHeldUser" not in slurm.run("squeue", "-ho%r"))
    waiting = still_works(slurm, jobs + changed)
    assert len(waiting) > len(SUBMISSIONS) / 3
    for job in waiting:
        assert slurm.entry(job)["id"] == job
    until("a printable reason", lambda: "reservation named \ufffd," in slurm.run("squeue", "-ho%r"))
    slurm.waits(too_long := submit_and_release(slurm, f"-C[{'a|' * 64}b]"), "More than 64 terms in brackets")
    as_user(slurm, "scontrol", "update", f"jobid={too_long}", f"Features=[{'a|' * 63}b]")
    many_ways = submit_and_release(slurm, f"-C[{'a|' * 63}b]", "-p" + ",".join(PARTITIONS[:17]))
    slurm.waits(many_ways, "More than 1024 terms in brackets")
    as_user(slurm, "scontrol", "update", f"jobid={many_ways}", f"Features=[{'a|' * 59}b]")
    just_enough = submit_and_release(slurm, f"-C[{'a|' * 63}b]", "-p" + ",".join(PARTITIONS[:16]))
    many_parts = submit_and_release(slurm, *" : ".join([f"-C[{'a|' * 63}b]"] * 17).split())
    until("its reason", lambda: "More than 1024 terms" in slurm.command("checkjob", many_parts))
    slurm.policy_file.write_text(POLICY + "BACKFILLPOLICY PREDICTIVE\n")
    slurm.restart()
    slurm.cancel(blocker)
    plain = slurm.sbatch(script="true")
    slurm.completes(plain, too_long, many_ways, just_enough)
    still_works(slurm, jobs + changed)
    assert "damaged" not in slurm.log() and "cannot save" not in slurm.log()
    as_user(slurm, "scancel", "-u", ALICE)
