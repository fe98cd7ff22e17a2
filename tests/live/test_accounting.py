"""With slurmdbd, its limits and QOS hold beside the policy's."""

import subprocess

from cluster import lanai_lines
from harness import ALICE, me, needs_root, until

pytestmark = needs_root


def start_accounting(slurm):
    root, database_port, port = slurm.root, slurm.port + 40, slurm.port + 41
    server = ["--no-defaults", f"--datadir={root}/database", f"--user={me()}", "--innodb-log-file-size=8M"]
    slurm.run("mariadb-install-db", *server, "--skip-test-db")
    slurm.spawn("mariadb.log", "mariadbd", *server, f"--port={database_port}", "--bind-address=127.0.0.1",
                f"--socket={root}/database.sock", "--skip-grant-tables")
    until("MariaDB", (root / "database.sock").exists)
    slurm.start_munge()
    (root / "slurmdbd.conf").touch(mode=0o600)
    (root / "slurmdbd.conf").write_text("\n".join([
        f"AuthInfo=socket={root}/munge", "DbdHost=localhost", f"DbdPort={port}", "CommunicationParameters=NoInAddrAny",
        f"SlurmUser={me()}", f"PidFile={root}/slurmdbd.pid", "StorageType=accounting_storage/mysql",
        "StorageHost=127.0.0.1", f"StoragePort={database_port}", "StorageUser=slurm", ""]))
    lines = ["AccountingStorageType=accounting_storage/slurmdbd", "AccountingStorageHost=127.0.0.1",
             f"AccountingStoragePort={port}", f"AccountingStoragePass={root}/munge", "AccountingStorageEnforce=limits,qos"]
    slurm.configure([*lines, *lanai_lines()])
    slurm.spawn("slurmdbd.log", "slurmdbd", "-D")
    until("slurmdbd", lambda: subprocess.run(["sacctmgr", "show", "qos"], env=slurm.env, capture_output=True).returncode == 0)
    for change in ("add cluster bench", "add qos high", "add account lab", f"add user {ALICE} account=lab qos=normal,high maxjobs=2"):
        slurm.run("sacctmgr", "-i", *change.split())
    return lines


def test_accounting_limits_hold_and_reserve_nothing(slurm):
    slurm.boot(f"USERCFG[{ALICE}] QDEF=gold\nUSERCFG[other] QLIST=high,missing", *start_accounting(slurm))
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
