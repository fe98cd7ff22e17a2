"""Where tasks are bound, a suspended job can resume only on the cores that it had."""

from harness import until

POLICY = "JOBSET[vip] ACCOUNT=vip\nJOBSET[guest] ACCOUNT=guest\nMINADMINSTIME 1\n" \
         "PREEMPTCFG[it] PREEMPTOR=vip PREEMPTEE=guest MODE=SUSPEND"


def crowd_out(slurm, vips_processors, *lines):
    """Returns a suspended job of 4 processors, and the one that is on its cores. Four other cores are free."""
    slurm.boot(POLICY, *lines, nodes=1, cpus=8)
    slurm.runs(victim := slurm.sbatch("-n4 -Aguest"))
    slurm.runs(neighbour := slurm.sbatch("-n4"))
    slurm.runs(vip := slurm.sbatch(f"-n{vips_processors} -Avip"))
    slurm.cancel(neighbour)
    return victim, vip


def test_it_waits_for_its_cores_and_leaves_the_others_to_the_queue(slurm):
    victim, vip = crowd_out(slurm, 4, "TaskPlugin=task/affinity")
    until("the refusal", lambda: f"JobId={victim} stays suspended, since JobId={vip} is on its cores" in slurm.log())
    slurm.runs(slurm.sbatch("-n4 -t60"))
    slurm.sbatch("-n4")
    assert slurm.state(victim) == "SUSPENDED"
    slurm.cancel(vip)
    slurm.runs(victim)
    assert "job overflow" not in slurm.log()


def test_only_a_job_that_ends_in_time_can_take_its_free_cores(slurm):
    victim, vip = crowd_out(slurm, 2, "TaskPlugin=task/affinity")
    until("the refusal", lambda: "cores_taken_until" in slurm.entry(victim))
    long, short = slurm.sbatch("-n2 -t60"), slurm.sbatch("-n2 -t5")
    slurm.runs(short)
    assert slurm.entry(victim)["cores_taken_until"] == int(slurm.field(vip, "e"))
    slurm.cancel(vip)
    until("the next holder", lambda: slurm.entry(victim).get("cores_taken_until") == int(slurm.field(short, "e")))
    assert "stays suspended because other jobs are on its cores" in slurm.run("checkjob", victim)
    assert (slurm.state(victim), slurm.state(long)) == ("SUSPENDED", "PENDING")
    slurm.cancel(short)
    slurm.runs(victim)
    slurm.runs(long)
    assert "job overflow" not in slurm.log()


def test_a_hand_back_resumes_it_all_the_same(slurm):
    victim, _ = crowd_out(slurm, 4, "TaskPlugin=task/affinity")
    until("the refusal", lambda: "stays suspended" in slurm.log())
    slurm.run("lanai", "handback")
    slurm.runs(victim)


def test_unbound_tasks_resume_on_any_processors(slurm):
    victim, _ = crowd_out(slurm, 4)
    slurm.runs(victim)
