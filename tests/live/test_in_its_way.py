"""What checkjob names as being in a job's way."""

from harness import ALICE, needs_root


@needs_root
def test_a_private_reservation_is_not_named(slurm):
    slurm.boot("", "PrivateData=reservations", nodes=1)
    slurm.command("setres", "-n", "secret", "-d", "1:00:00", "ALL")
    slurm.start_of(job := slurm.sbatch(user=ALICE))
    assert "in its way: reservation secret.0\n" in slurm.command("checkjob", job)
    assert "in its way: reservation (private)\n" in slurm.command("checkjob", job, user=ALICE)
    assert "secret" not in slurm.command("checkjob", "--json", job, user=ALICE)
