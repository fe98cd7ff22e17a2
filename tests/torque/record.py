#!/usr/bin/python3
"""Records tests/data/torque afresh, from a private cluster of the Torque that LANAI_TORQUE names:

    PYTHONPATH=tests:bench tests/torque/record.py"""

import os
import re
import tempfile
from pathlib import Path

from support import DATA
from torque_site import Site, until

NODES = ["np=4 fast ib", "np=4 fast ib", "np=8 bigmem", "np=4 gpus=2 gpu", "np=2 old"]
QUEUES = ["batch", "short", "big", "listed", "stopped"]
SETTINGS = [
    "set queue short Priority=100,max_user_run=2,max_running=3", "set queue big resources_default.neednodes=bigmem",
    "set queue listed acl_hosts=n2", "set queue stopped started=false",
    "create queue route queue_type=route,route_destinations=batch,enabled=true,started=false"]
# Tests know them by these names.
WAITING = {
    "plain": "", "parts": "-l nodes=2:ppn=4:fast+1:ppn=2", "hosts": "-l nodes=n2:ppn=2+n3+n2",
    "pairs": "-l nodes=2:ppn=2", "procs": "-l procs=12", "toomany": "-l procs=500", "ncpus": "-l ncpus=6",
    "tpn": "-l procs=6,tpn=2", "mem": "-l nodes=2,mem=3gb", "pmem": "-l procs=4,pmem=1gb",
    "gpus": "-l nodes=1:ppn=1:gpus=2", "gpumode": "-l nodes=1:gpus=1:exclusive_process", "loosegpu": "-l gpus=1",
    "feature": "-l feature=bigmem", "either": "-l feature=gpu|old", "host": "-l host=n3", "qos": "-l qos=hi",
    "advres": "-l advres=course", "partition": "-l partition=east", "gres": "-l gres=scratch:2",
    "software": "-l software=matlab+2", "alone": "-l nodes=1:ppn=2,naccesspolicy=singlejob", "exclusive": "-n",
    "ownuser": "-l naccesspolicy=singleuser", "xqos": "-W x=QOS:hi",
    "xmany": "-W x=NACCESSPOLICY:SINGLEJOB;FLAGS:ADVRES:course", "xgres": "-W x=GRES:matlab@2",
    "xodd": "-W x=TEMPLATE:big", "odd": "-l geometry=2x2",
    "tasks": "-L tasks=3:lprocs=4:memory=1gb", "taskgpu": "-L tasks=1:lprocs=2:gpus=2 -L tasks=1:lprocs=8",
    "tasknode": "-L tasks=2:lprocs=all:place=node", "tasksocket": "-L tasks=2:lprocs=2:place=socket",
    "held": "-h", "later": "-a 209901011200", "depends": "-W depend=afterok:0.head", "array": "-t 1-3%2",
    "big": "-q big", "listed": "-q listed", "stopped": "-q stopped", "routed": "-q route", "nice": "-p -100",
    "pushy": "-p 1000", **{f"short{number}": "-q short" for number in range(3)}}
STARTED = {
    "wide": ("-l nodes=2:ppn=4:fast", "n1:ppn=4+n2:ppn=4"), "gpu": ("-l nodes=1:gpus=2", "n4:ppn=1:gpus=2"),
    "fat": ("-l nodes=1:ppn=2,pmem=2gb,software=matlab", "n3:ppn=2"), "greedy": ("-r n -l mem=1mb", "n3:ppn=1"),
    "suspended": ("-l nodes=1:ppn=3", "n3:ppn=3"), "done": ("", "n3:ppn=1")}


def save(site, name):
    site.run("lanaid", "--record", f"/mnt/{name}")
    (DATA / "torque" / name).mkdir(parents=True, exist_ok=True)
    for path in (site.root / name).iterdir():
        # What only describes the machine that it ran on.
        text = re.sub(r"^Variable_List.*\n|(uname|sessions)=[^,]*,", "", path.read_text(), flags=re.MULTILINE)
        (DATA / "torque" / name / path.name).write_text(text)


def record(site):
    site.boot("", *SETTINGS, nodes=NODES, queues=QUEUES, schedules=False)
    site.run("pbsnodes", "-o", "-N", "disk swap", "n5")
    for name, options in WAITING.items():
        site.qsub(f"-N {name} {options}")
    for number in range(3, 5):
        site.qsub(f"-N short{number} -q short", user="bob")
    until("the array's members", lambda: sum("[" in job for job in site.jobs()) == 3)
    save(site, "idle")
    site.run("qdel", "-p", "all", status=None)
    jobs = {name: site.qsub(f"-N {name} {options}", user="carol") for name, (options, _) in STARTED.items()}
    for name, (_, hosts) in STARTED.items():
        site.run("qrun", "-H", hosts, jobs[name])
    site.runs(*jobs.values())
    site.run("qsig", "-s", "suspend", jobs["suspended"])
    site.cancel(jobs["done"])
    until("a measure of memory", lambda: site.field(jobs["greedy"], "resources_used/mem") not in ("", "0kb"))
    site.qsub("-N urgent -q short -l nodes=2:ppn=4:fast", host="subt1")
    save(site, "busy")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory(prefix="lanai-torque-") as root:
        cluster = Site(Path(root), Path(os.environ["LANAI_TORQUE"]))
        try:
            record(cluster)
        finally:
            cluster.stop()
