"""With slurmdbd, its limits and QOS hold beside the policy's."""

from accounting import start_accounting
from harness import ALICE, needs_root, until

pytestmark = needs_root


def test_accounting_limits_hold_and_reserve_nothing(slurm):
    lines = start_accounting(slurm, "add qos high", "add account lab",
                             f"add user {ALICE} account=lab qos=normal,high maxjobs=2")
    slurm.boot(f"USERCFG[{ALICE}] QDEF=gold\nUSERCFG[other] QLIST=high,missing", *lines,
               "AccountingStorageEnforce=limits,qos")
    plain, high, over = (slurm.sbatch(options, user=ALICE) for options in ("", "--qos=high", "-N2 --exclusive"))
    slurm.runs(plain, high)
    slurm.waits(over, "AssocMaxJobsLimit")
    assert [slurm.entry(job)["qos"] for job in (plain, high)] == ["gold", "high"]
    assert slurm.entry(plain)["account"] == "lab"
    passer = slurm.sbatch("-n4 -t600")
    slurm.runs(passer)
    slurm.cancel(plain, high, passer)
    slurm.runs(over)
    checked = slurm.command("lanai", "check")
    assert "slurmdbd has no QOS missing" in checked and "no QOS high" not in checked
    until("sacct", lambda: "RUNNING" in slurm.run("sacct", "-anXj", over, "-oState"))
