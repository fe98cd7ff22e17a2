"""A cluster with every kind of node, and seeded jobs of every kind for it."""

import random
import re
from dataclasses import dataclass, field

from support import expand

THREADED = "CPUs=8 Sockets=2 CoresPerSocket=2 ThreadsPerCore=2 RealMemory=8000"
NODES = ["Features=old", "Features=old Weight=5", f"{THREADED} Features=new,ib", f"{THREADED} Features=new,ib",
         "Features=new Gres=gpu:a:2", "Features=new,ib Gres=gpu:a:1,gpu:b:2",
         "CPUs=6 CoresPerSocket=6 CoreSpecCount=1 MemSpecLimit=500 Features=old,ib", "Features=old"]
FEATURES = {f"n{n}": set(re.search(r"Features=(\S+)", line)[1].split(",")) for n, line in enumerate(NODES, 1)}
PARTITIONS = ["all Nodes=n[1-7] Default=YES", "left Nodes=n[1-3] PriorityTier=2 DefMemPerCPU=300 MaxTime=60",
              "right Nodes=n[4-7] MaxCPUsPerNode=4", "shared Nodes=n8 OverSubscribe=FORCE:2",
              "optional Nodes=n[1-2] OverSubscribe=YES:2", "whole Nodes=n[2-4] OverSubscribe=EXCLUSIVE"]
SETTINGS = ["GresTypes=gpu", "TopologyPlugin=topology/tree", "Licenses=solver:3", "AllowSpecResourcesUsage=YES"]


def boot(slurm, *lines, **options):
    for n in range(5):
        (slurm.root / f"gpu{n}").touch()
    (slurm.root / "gres.conf").write_text(f"NodeName=n5 Name=gpu Type=a File={slurm.root}/gpu[0-1]\n"
                                          f"NodeName=n6 Name=gpu Type=a File={slurm.root}/gpu2\n"
                                          f"NodeName=n6 Name=gpu Type=b File={slurm.root}/gpu[3-4]\n")
    (slurm.root / "topology.conf").write_text("SwitchName=s1 Nodes=n[1-3]\nSwitchName=s2 Nodes=n[4-6]\n"
                                              "SwitchName=s3 Nodes=n[7-8]\nSwitchName=top Switches=s[1-3]\n")
    return slurm.boot(None, *SETTINGS, *lines, nodes=len(NODES), node_options=NODES, partitions=PARTITIONS, **options)


@dataclass
class Wish:
    """Options for sbatch, and what an allocation must have to meet them."""
    options: str = ""
    nodes: range = range(1, 9)
    cpus: int = 1
    gpus: int = 0
    minutes: range = range(1, 10 ** 9)
    rules: list = field(default_factory=list)  # each is given the names of the nodes

    def __add__(self, other):
        return Wish(f"{self.options} {other.options}".strip(), overlap(self.nodes, other.nodes),
                    max(self.cpus, other.cpus), max(self.gpus, other.gpus), overlap(self.minutes, other.minutes),
                    self.rules + other.rules)

    def objection(self, record):
        nodes = expand(record["NodeList"])
        given = record.get("AllocTRES") or record["TRES"]
        gpus = sum(map(int, re.findall(r"gpu(?::\w+)?:(\d+)\(IDX", record["details"])))
        limit = record["TimeLimit"]
        minutes = 10 ** 8 if limit == "UNLIMITED" or "-" in limit else int(limit[:2]) * 60 + int(limit[3:5])
        checks = {"nodes": len(nodes) in self.nodes, "cpus": int(re.search(r"cpu=(\d+)", given)[1]) >= self.cpus,
                  "gpus": gpus >= self.gpus,
                  "time": minutes in self.minutes, "layout": all(rule(nodes) for rule in self.rules)}
        return next((name for name, holds in checks.items() if not holds), None)


def overlap(a, b):
    return range(max(a.start, b.start), min(a.stop, b.stop))


def having(nodes, *features):
    return sum(set(features) <= FEATURES[node] for node in nodes)


def on(options, rule):
    return Wish(options, rules=[rule])


SIZES = [Wish(), Wish("-n3", cpus=3), Wish("-n11", cpus=11), Wish("-N2", range(2, 3), 2), Wish("-N2-4", range(2, 5), 2),
         Wish("-N1-3 -n5", range(1, 4), 5), Wish("-N2 --ntasks-per-node=3", range(2, 3), 6), Wish("-n2 -c3", cpus=6),
         Wish("-N3 -n4", range(3, 4), 4), Wish("-n4 --ntasks-per-core=1", cpus=4),
         Wish("-c2 --threads-per-core=1", cpus=2),
         Wish("-n4 --ntasks-per-socket=1", cpus=4), Wish("-N1 -n9 --overcommit", range(1, 2)),
         Wish("--mincpus=5", cpus=5),
         Wish("-n5 --ntasks-per-node=2", range(3, 6), 5), Wish("-N2-3 --use-min-nodes", range(2, 4), 2),
         Wish("--sockets-per-node=2 --cores-per-socket=2"), Wish("-n2 --hint=nomultithread", cpus=2)]
MEMORY = [Wish("--mem=0"), Wish("--mem=3600"), Wish("--mem=6000"), Wish("--mem-per-cpu=1500")]
SHARING = [Wish("--exclusive"), Wish("--exclusive=user"), Wish("--oversubscribe -poptional"), Wish("--core-spec=1")]
DEVICES = [Wish("--gres=gpu:1", gpus=1), Wish("--gres=gpu:b:2", gpus=2), Wish("--gpus=2", gpus=2),
           Wish("--gpus=5", gpus=5),
           Wish("--gpus=a:3", gpus=3), Wish("--gpus-per-node=2", gpus=2), Wish("-n2 --gpus-per-task=1", gpus=2),
           Wish("--gpus=2 --cpus-per-gpu=2", cpus=4, gpus=2), Wish("--gpus=1 --mem-per-gpu=3000", gpus=1),
           Wish("--gpus=3 --ntasks-per-gpu=2", cpus=6, gpus=3),
           Wish("--sockets-per-node=1 --gpus-per-socket=1", gpus=1),
           Wish("-Lsolver:2")]
PLACES = [on("-Cib", lambda nodes: having(nodes, "ib") == len(nodes)),
          on("-Cnew&ib", lambda nodes: having(nodes, "new", "ib") == len(nodes)),
          on("-Cold|ib", lambda nodes: "n5" not in nodes),
          on("-C[old|new]", lambda nodes: len(nodes) in (having(nodes, "old"), having(nodes, "new"))),
          on("-C[old*1&new*1]", lambda nodes: having(nodes, "old") and having(nodes, "new")),
          on("-C[(new&ib)*2&old*1]", lambda nodes: having(nodes, "new", "ib") > 1 and having(nodes, "old")),
          on("-Cib*2", lambda nodes: having(nodes, "ib") >= 2),
          on("-wn3", lambda nodes: "n3" in nodes), on("-xn[1,3,5]", lambda nodes: not {"n1", "n3", "n5"} & set(nodes)),
          on("--contiguous", lambda nodes: int(nodes[-1][1]) - int(nodes[0][1]) == len(nodes) - 1),
          Wish("--switches=1@0:02"), Wish("--prefer=ib"),
          on("-pleft,right", lambda nodes: nodes[-1] < "n4" or nodes[0] > "n3"),
          on("-pright", lambda nodes: nodes[0] > "n3"), on("-pshared", lambda nodes: nodes == ["n8"]), Wish("-pwhole")]
TIMES = [Wish("-t30 --time-min=5", minutes=range(5, 31)), Wish("-t0"),
         Wish("--deadline=now+2hours", minutes=range(1, 121)),
         Wish("-t7 --begin=now+1", minutes=range(7, 8))]


def wishes(seed, count):
    """Each kind on its own first, then mixtures."""
    dice = random.Random(seed)
    plain = Wish("-t5", minutes=range(5, 6))
    made = [wish + plain for wish in SIZES + MEMORY + SHARING + DEVICES + PLACES] + TIMES
    while len(made) < count:
        wish = dice.choice(SIZES) + (dice.choice(TIMES) if dice.random() < 0.2 else plain)
        for kinds, odds in ((MEMORY, 0.3), (SHARING, 0.2), (DEVICES, 0.25), (PLACES, 0.6)):
            extra = dice.choice(kinds)
            if dice.random() < odds and not flags_of(extra) & flags_of(wish):
                wish += extra
        made.append(wish)
    dice.shuffle(made)
    return made


def flags_of(wish):
    return set(re.findall(r"(?:^| )(--[a-z-]+|-\w)", wish.options))
