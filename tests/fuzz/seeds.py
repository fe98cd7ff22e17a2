"""seeds.py TARGET DIRECTORY: writes a target's first inputs there, and prints its dictionary."""

import hashlib
import json
import re
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
sys.path[:0] = [str(ROOT / "tests"), str(ROOT / "tests/offline")]


def files(*patterns):
    return [path.read_text() for pattern in patterns for path in sorted(ROOT.glob(pattern))]


def literals(*patterns):
    """The strings in some C files."""
    return [text.encode().decode("unicode_escape")
            for source in files(*patterns) for text in re.findall(r'"((?:[^"\\\n]|\\.)*)"', source)]


def policy():
    from keyword_cases import CASES
    snippets = [text for page in files("docs/*.md") for text in re.findall(r"```cfg\n(.*?)```", page, re.S)]
    return (files("examples/*.cfg", "tests/data/*/*/maui.cfg") + snippets
            + [f"{case.base}\n{case.line}\n" for case in CASES]
            + ["#INCLUDE more.cfg\nUSERCFG[a] \\\n MAXJOB+=1\n\fUSERCFG[a] QLIST-=b # c\n"])


def patterns():
    return literals("tests/unit/test_patterns.c") + ["10.1.2.0/24\f10.1.2.3", "r[1-4]n[01-32],!r2*\fr3n07"]


def workloads():
    from keyword_cases import CASES
    torque = ("01/02/2024 10:00:00;E;7.server;user=alice group=physics queue=batch qtime=1704189000 "
              "start=1704189100 end=1704189600 owner=alice@login.example.org Resource_List.walltime=01:00:00 "
              "Resource_List.nodes=2:ppn=4:ib+gpu1:gpus=1 Resource_List.mem=4gb Resource_List.software=matlab+2 "
              "resources_used.cput=00:10:00\n")
    return (files("examples/jobs.sacct", "examples/slurm.conf", "tests/data/schedule/[01][18]*/jobs.*",
                  "tests/data/schedule/18*/slurm.conf") + [case.cluster for case in CASES] + [torque])


def lmstat():
    report = re.search(r"report\[\] =(.*?);\n", files("tests/unit/test_lmstat.c")[0], re.S).group(1)
    return ["".join(re.findall(r'"((?:[^"\\]|\\.)*)"', report)).encode().decode("unicode_escape"),
            "GLOBAL UPDATETIME=1;ARES=matlab:5;CRES=matlab:13,b:2\n"]


def torque():
    """Each recorded job alone, with only the attributes that lanaid asks for; and the machine."""
    wanted = set(literals("plugin/torque/adapter.c"))

    def trimmed(job):
        return "".join(line + "\n" for line in job.splitlines() if line[:1] == "@" or line.split("\t")[0] in wanted)

    idle, busy = ([trimmed(job) for job in text.split("\n\n")]
                  for text in files("tests/data/torque/idle/jobs.txt", "tests/data/torque/busy/jobs.txt"))
    machine = files(*(f"tests/data/torque/busy/{name}.txt" for name in ("nodes", "queues", "server")))
    return (idle + busy + [job + "\f" + job.replace("\tR\n", f"\t{state}\n") for job in busy for state in "SCQ"]
            + [busy[0] + "\f" * skipped + text for skipped, text in enumerate(machine, 2)]
            + ["".join(busy) + idle[0]])


def state():
    """Of a report, only what the library reads."""
    reports = [{key: value for key, value in json.loads(text).items() if key in ("format", "version", "jobs", "scene")}
               for text in files("tests/data/state/*.json")]
    return files("tests/data/state/*/*.json") + [
        json.dumps(report | {"jobs": report["jobs"][:1]}, separators=(",", ":")) for report in reports]


def protocol():
    question = {"user": "ann", "group": "staff", "class": "batch", "procs": 8, "nodes": 1, "memory": 10,
                "duration": 60, "features": "ib", "partition": "DEFAULT", "qos": "hi", "account": "X"}
    usage = json.loads(files("tests/data/state/1/state.json")[0])["fairshare"]
    show = ("show", {"sections": 2 ** 17 - 1, "jobs": ["3", "6"]})
    actions = [
        show, ("show", {"sections": 9, "node": "cpu02", "columns": "id,reason.code"}),
        ("show", {"question": question}), ("show", {"question": question | {"windows": True}}),
        ("reload", {}), ("changeparam", {"line": "USERCFG[bob] MAXJOB=4"}), ("changeparam", {"clear": "ALL"}),
        ("pause", {"resume": False}), ("import", {"usage": usage}), ("handback", {"undo": False}),
        ("setres", {"name": "maint", "start": 1, "end": 2 ** 33, "attributes": "HOSTLIST=cpu0[1-2] USERLIST=ann"}),
        ("setres", {"name": "a", "start": 2 ** 32, "end": 2 ** 33, "attributes": "TASKCOUNT=2 RESOURCES=PROCS:2"}),
        ("releaseres", {"name": "day"}), ("sethold", {"job": "3", "holds": 1}), ("releasehold", {"job": "3"}),
        ("setspri", {"job": "4", "priority": 5, "relative": False}),
        ("runjob", {"job": "3", "force": 1, "nodes": "cpu[01-04]"}),
        ("intervene", {"job": "3", "deed": 5, "qos": "hi", "amount": 1})]
    requests = [{"format": "lanai-request", "version": 1, "action": name} | fields for name, fields in actions]
    return ([json.dumps(request) for request in requests]
            + [json.dumps([request, requests[0]]) for request in requests[4:]]
            + ["t:id\tn:procs\tf:reserved\tt:reason.code\t\n1\t4\t1\ta\\tb\t\n\\E\t\t0\t\\N\t\n"])


def tcp():
    visits = ["S00{}|e0", "S01000{}|s010|s0200|w1junk\n|e1|e0", "w0MUNGE:5:digest\n{}|h0", "S05{}|x09f|e0",
              "p04090a|w0\n|s04000|e0", "w0MUNGE:5:\n|p065537 |e0", "w0MUNGE:0:\n|p065537 |s099999|t011|e0",
              "S15{}|s1999|C070|e1", "C0260u|t02|S15{}|e1", "w0MUNGE:4294967295:\n|e0"]
    return [visit.replace("|", "\f") for visit in visits] + ["<=7{}\n", "<=8{}\n", "<!no\n", "<MUNGE:0:digest\n{}\n"]


# Each target's inputs, and the sources whose strings it may want.
TARGETS = {
    "policy": (policy, ["cfgparse/*.c"]),
    "patterns": (patterns, ["partitions/*.c"]),
    "workloads": (workloads, ["simulator/*.c"]),
    "lmstat": (lmstat, ["service/lmstat.c"]),
    "torque": (torque, ["plugin/torque/*.c"]),
    "state": (state, ["service/s[ct]*.c", "service/*_json.c", "cfgparse/keywords.c"]),
    "tcp": (tcp, ["tests/fuzz/network.c"]),
    "protocol": (protocol, ["service/*actions.c", "service/report*.c", "cfgparse/keywords.c"]),
}


def main(target, directory):
    inputs, sources = TARGETS[target]
    for text in inputs():
        Path(directory, hashlib.sha1(text.encode()).hexdigest()).write_text(text)
    words = {text for text in literals(*sources) if re.fullmatch(r"[ !#-\[\]-~]{2,30}", text)}
    for word in sorted(words | {"2147483647", "4294967296", "999999999999999", "9223372036854775807", "1e300"}):
        print(f'"{word}"')


if __name__ == "__main__":
    main(*sys.argv[1:])
