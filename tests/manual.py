"""The commands that the README and docs/ show, and which test has each.

A command is a line of an indented or sh block, or code in the text that begins as one does. Those of Lanai and of
Slurm are run as they stand, with no rule here. Any other fails a test until it has a rule in ELSEWHERE."""

import os
import random
import re
import signal
import subprocess
import textwrap
from collections import namedtuple

from support import INSTALL, OBJECTS, ROOT

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
FIRST_DAY = ROOT / "docs" / "first-day.md"
FENCE = re.compile(r"^ *```(\w*)\n(.*?)^ *```", re.MULTILINE | re.DOTALL)
OWN = sorted(path.name for path in (INSTALL / "bin").iterdir())
SLURMS = ["sacct", "sbatch", "scancel", "scontrol", "sinfo", "squeue", "srun"]
NOT_COMMANDS = {"as logged", "lanai NAME", "check --installed"}
# The text only names these, and no page has them whole.
ENDINGS = {"lanai simulate --save-state": "state.json --config maui.cfg --cluster slurm.conf jobs.sacct",
           "lanai state save": "state.json", "schedctl -m": "QUEUETIMEWEIGHT 20", "mrsvctl -c": "-h n2",
           "scontrol top": "JOB", "scontrol update": "JobId=JOB Comment=new", "srun --immediate": "true",
           "sbatch -L comsol:2": "job.sh", "mjobctl": "-h user JOB", "mschedctl": "-r"}
# The text says that these fail.
REFUSED = {"schedctl -k", "diagnose -m", "diagnose -R", "srun --immediate true"}

Rule = namedtuple("Rule", "pattern test cut prints", defaults=["{}", r"\d"])
BY_ITSELF, NOT_RUN = "it runs the tests", "it cannot be run"
# These two run a command as its rule cuts it down. CI runs the first, and scripts/test-manual the second.
QUICK, SLOW = "live/test_quick_commands.py", "slow/test_slow_commands.py"
PASSED = r"\b\d+ passed"
# The first that matches holds. A test other than those two has the command in its text, word for word.
ELSEWHERE = [
    Rule(r"LANAI_TORQUE=DIR scripts/build$", SLOW, prints="Installed under"),
    Rule(r"(\.ci/run|scripts/(lint|test|build|test-sanitized|test-threads|test-manual))$", BY_ITSELF),
    # It is not free. The tests of licences have a stand-in.
    Rule(r"lmutil lmstat -a$", NOT_RUN),

    Rule(r"diagnose --test$", "live/test_switching.py"),
    Rule(r"scripts/package$|make (dist|install)$|\./configure --with-slurm-", "live/test_installation.py"),
    Rule(r"qsub |qstat |lanaid ", "torque/test_torque_manual.py"),
    Rule(r"scripts/package --candidate|(apt|systemctl|man|autoreconf|\./configure|dpkg-buildpackage|rpmbuild) ",
         "slow/test_on_a_system.py"),

    Rule(r"scripts/demo$", QUICK, "LANAI_DEMO_PORT=PORT {}", "Stopping the cluster"),
    Rule(r"scripts/package --help$", QUICK, prints="LANAI_SLURM_SOURCE"),
    Rule(r"build/objects/eviction-bench", QUICK, prints='"evictions": 201'),
    Rule(r"bench/simulate_bench", QUICK, prints='"jobs": 400'),
    Rule(r"bench/predictive_bench", QUICK, "{} --runs 2", r"geometric mean \| \d"),
    Rule(r"bench/width_bench", QUICK, "{} 'depth 1'", r"depth 1 \| plan \| \d"),
    Rule(r"bench/starve_bench", QUICK, "{} --port PORT --backlog 100", '"started": 30,'),

    Rule(r"bench/command_bench", SLOW, "{} --port PORT --jobs 200", "among 50 clients"),
    Rule(r"bench/side_by_side.* --only starts", SLOW, "{} --port PORT --quick", r"the last waits, s \| -?\d"),
    Rule(r"bench/side_by_side", SLOW, "{} --port PORT --quick",
         r"(?s)mixed: passes the audit \| True.*gpu: passes the audit \| True"),
    Rule(r"make -C build/objects \w+-bench$", SLOW, prints="Leaving directory"),
    Rule(r"build/objects/cycle-bench ", SLOW, "make -sC build/objects cycle-bench && {}", "a start time for every job"),
    Rule(r"build/objects/odd-bench ", SLOW, "make -sC build/objects odd-bench && {}", "partitions with alternatives"),
    Rule(r"bench/odd_jobs", SLOW, "{} --port PORT --nodes 400 --jobs 1 --samples 2", "components with alternatives"),
    Rule(r"bench/\w+\.py|build/objects/\w+-bench", SLOW),
    Rule(r"scripts/install-gcc ", SLOW, "{} && build/gcc/bin/cc --version", r"\) 16\.\d"),
    Rule(r"scripts/test ", SLOW, prints=PASSED),
    Rule(r"scripts/test-checked$", SLOW, "{} tests/live/test_first_day.py -k the_first_day", PASSED),
    Rule(r"scripts/test-on-debian ", SLOW, "CFLAGS=-O0 {} tests/live/test_first_day.py -k the_first_day", PASSED),
    Rule(r"scripts/fuzz$", SLOW, "LANAI_FUZZ_SECONDS=1 {}", r"protocol: #\d"),
    Rule(r"scripts/soak --sabotage$", SLOW, prints="checks that saw nothing: none"),
    Rule(r"scripts/soak ", SLOW, "{} --faults 3", "checks that failed: none"),
]


def fenced(page, *languages):
    return [textwrap.dedent(text) for language, text in FENCE.findall(page.read_text()) if language in languages]


def block_lines(page):
    indented = re.findall(r"(?<=\n\n)(?: {4}.*\n)+", FENCE.sub("", page.read_text()))
    lines = re.sub(r" *\\\n *", " ", "".join([*indented, *fenced(page, "sh")])).splitlines()
    return [command for line in lines if (command := re.sub(r"(^|\s)# .*", "", line).strip())]


def spans(page):
    """In "`diagnose -u`, `-g`" the second is diagnose too."""
    found = []
    for comma, span in re.findall(r"((?<=`), )?`([^`]+)`", FENCE.sub("", page.read_text())):
        goes_on = comma and re.fullmatch(r"-\w", span) and found[-1].split()[0] in OWN
        found.append(f"{found[-1].split()[0]} {span}" if goes_on else " ".join(span.replace("\\|", "|").split()))
    return found


def looks_like_a_command(span):
    return span in OWN or re.match(r"(\w+=\S+ )*([a-z.][\w./-]* |(scripts|\.ci)/[\w-]+$)", span)


def bare(command):
    """Without what comes before the program's name."""
    return re.sub(r"^((sudo|[A-Z_]+=\S+) )*(build/install/bin/)?", "", command)


def with_each_option(synopsis):
    option = r" \[([^\]]+)\]"
    pieces = re.split(option, synopsis)
    return ["".join(piece if index % 2 == 0 else f" {piece}" * (index == chosen) for index, piece in enumerate(pieces))
            for chosen in range(-1, len(pieces) - 1, 2)]


def find_commands():
    lines = [part for page in PAGES for line in block_lines(page) for part in line.split(" && ")
             if page != FIRST_DAY or is_elsewhere(part)]
    named = [span for page in PAGES for span in spans(page) if looks_like_a_command(span) and span not in NOT_COMMANDS]
    # One of Lanai's that is only the start of another is a name for it.
    whole = [span for span in named if span.split()[0] not in OWN
             or not any(bare(other).startswith(span + " ") for other in [*lines, *named]) or span in ENDINGS]
    variants = [each for command in [*lines, *whole] for each in with_each_option(command)]
    return list(dict.fromkeys(f"{each} {ENDINGS[each]}" if each in ENDINGS else each for each in variants))


def is_elsewhere(command):
    return next((rule for rule in ELSEWHERE for text in (command, bare(command)) if re.match(rule.pattern, text)), None)


def place_of(command):
    """offline, live, the test of its rule, or None."""
    if rule := is_elsewhere(command):
        return rule.test
    programs = {bare(part).split()[0] for part in command.split(" | ")}
    if not programs <= {*OWN, *SLURMS, "echo"}:
        return None
    needs_no_scheduler = re.search(r"lanai (simulate|compare|keywords|manual)| --state ", command)
    return "offline" if needs_no_scheduler and programs <= {*OWN} else "live"


def commands_for(place):
    return [command for command in find_commands() if place_of(command) == place]


def with_blanks(command, blanks):
    pattern = "|".join(re.escape(blank) if "/" in blank else rf"(?<![\w-]){re.escape(blank)}(?![\w-])"
                       for blank in sorted(blanks, key=len, reverse=True))
    return re.sub(pattern, lambda found: str(blanks[found[0]]), command) if blanks else command


def filled(command, blanks):
    """Ready to run in a test's own folder: `blanks` has a value for each placeholder and each absolute path."""
    command = re.sub(r"(^|\| )(sudo |build/install/bin/)", r"\1", command)
    assert not re.search(r"(?<![\w.])/(?!dev/)[a-z]+/", with_blanks(command, dict.fromkeys(blanks, "_"))), command
    return with_blanks(command, blanks)


def write_log(path):
    """400 jobs, which are too many for a machine as large as any that the pages name."""
    dice = random.Random(1)
    jobs = [(dice.randint(60, 3600), dice.randint(1, 60000), dice.randint(1, 10)) for _ in range(400)]
    path.write_text("; MaxProcs: 80640\n" + "".join(
        f"{n} {600 * n} -1 {run} {procs} -1 -1 {procs} 7200 -1 1 {user}{' -1' * 6}\n"
        for n, (run, procs, user) in enumerate(jobs, 1)))


def run_by_its_rule(command, folder, port):
    rule, log, torque = is_elsewhere(command), folder / "log.swf", os.environ.get("LANAI_TORQUE")
    write_log(log)
    blanks = {"PORT": port, "N": 70000, "WAITING": 100, "DEPTH": 1, "build/objects": OBJECTS, "DIR": torque,
              "/usr/local": torque} | dict.fromkeys(re.findall(r"LOG\.\.\.|[\w.-]+\.swf(?:\.xz)?", command), log)
    line = filled(rule.cut.format(command), blanks)
    with subprocess.Popen(["bash", "-ec", line], cwd=ROOT, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE,
                          stderr=subprocess.STDOUT, text=True, start_new_session=True) as child:
        try:
            shown = child.communicate(timeout=3600)[0]
        finally:
            if child.poll() is None:
                os.killpg(child.pid, signal.SIGTERM)
    assert child.returncode == 0 and re.search(rule.prints, shown), f"{line}\n{shown[-6000:]}"
