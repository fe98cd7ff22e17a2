"""slurmdbd and its database, for a private cluster."""

from cluster import lanai_lines
from harness import me, until


def start_slurmdbd(slurm):
    slurm.slurmdbd = slurm.spawn("slurmdbd.log", "slurmdbd", "-D")
    until("slurmdbd", lambda: slurm.succeeds("sacctmgr", "show", "qos"))


def start_accounting(slurm, *changes):
    """Returns the lines that slurm.conf needs. `changes` go to sacctmgr."""
    root, database_port, port = slurm.root, slurm.port + 40, slurm.port + 41
    server = ["--no-defaults", f"--datadir={root}/database", f"--tmpdir={root}", f"--user={me()}",
              "--innodb-log-file-size=8M"]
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
             f"AccountingStoragePort={port}", f"AccountingStoragePass={root}/munge"]
    slurm.configure([*lines, *lanai_lines()])
    start_slurmdbd(slurm)
    for change in ("add cluster bench", *changes):
        slurm.run("sacctmgr", "-i", *change.split())
    return lines
