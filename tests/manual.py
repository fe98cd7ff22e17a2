"""The commands that the README and docs/ show, and which test has each.

A command is a line of an indented or sh block, or code in the text that begins as one does. Those of Lanai and of
Slurm are run as they stand, with no entry here. Any other fails a test until it has one in ELSEWHERE."""

import re
import textwrap

from support import INSTALL, ROOT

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

BY_CI, CHECKED = "scripts/test", "offline/test_manual.py::test_"
INSTALLING = "live/test_installation.py::test_"
# A pattern, a reason and a test. With no reason, that test runs the command; with one, CI cannot run it, and the test
# is the nearest check.
ELSEWHERE = [
    (r"(\.ci/run|scripts/(lint|test|build|test-sanitized|test-threads))$", None, BY_CI),
    (r"scripts/demo( --keep)?$", None, "live/test_demo.py::test_the_demo_runs_the_example_and_cleans_up"),
    (r"scripts/package$", None, INSTALLING + "the_debian_packages"),
    (r"autoreconf -i$", None, INSTALLING + "a_clone"),
    (r"make( dist| install)?$", None, INSTALLING + "the_release_archive_with_destdir"),
    (r"diagnose --test$", None, "live/test_switching.py::test_in_test_mode_lanai_answers_and_changes_nothing"),
    (r"lanaid --test$", None, "offline/test_torque_replies.py::test_test_mode_makes_no_call"),
    (r"lmutil lmstat -a$", "lmutil is not free", "live/test_licences.py::test_outside_use_counts_and_ours_counts_once"),
    (r"scripts/test ", "it is part of the run that is under way", CHECKED + "pytest_finds_what_is_named"),
    (r"scripts/", "it takes minutes or hours, or root and another system", CHECKED + "a_script_knows_its_arguments"),
    (r"bench/\w+\.py", "a benchmark needs minutes on a quiet machine", CHECKED + "a_benchmark_reads_its_arguments"),
    (r"(make -C )?build/objects[ /](\w+-bench)", "it is a benchmark", CHECKED + "make_knows_the_benchmark"),
    (r"\./configure ", "it needs the site's own directories", CHECKED + "configure_knows_its_options"),
    (r"apt (install|remove) ", "it changes the machine", CHECKED + "the_debian_packages_have_those_names"),
    (r"dpkg-buildpackage ", "Debian has no Torque", CHECKED + "the_debian_packages_have_those_names"),
    (r"rpmbuild ", "it needs a system of RPMs", CHECKED + "the_spec_takes_the_options"),
    (r"systemctl ", "it acts on the machine's own daemons", CHECKED + "the_unit_is_there"),
    (r"lanaid --record ", "Debian has no Torque", CHECKED + "lanaid_has_the_option_and_a_page"),
    (r"man lanaid$", "it is installed only with Torque", CHECKED + "lanaid_has_the_option_and_a_page"),
    (r"(qsub -[anp]|qstat -s)$", "they are Torque's own, and Debian has no Torque",
     "offline/test_torque_replies.py::test_no_job_is_given_less_or_more_than_it_asked_for"),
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
    return next((entry for entry in ELSEWHERE if re.match(entry[0], bare(command))), None)


def place_of(command):
    """offline, live, the name of another test, or None."""
    if entry := is_elsewhere(command):
        return entry[2]
    programs = {bare(part).split()[0] for part in command.split(" | ")}
    if not programs <= {*OWN, *SLURMS, "echo"}:
        return None
    needs_no_scheduler = re.search(r"lanai (simulate|compare|keywords|manual)| --state ", command)
    return "offline" if needs_no_scheduler and programs <= {*OWN} else "live"


def commands_for(place):
    return [command for command in find_commands() if place_of(command) == place]


def filled(command, blanks):
    """Ready to run in a test's own folder: `blanks` has a value for each placeholder and each absolute path."""
    command = re.sub(r"(^|\| )(sudo |build/install/bin/)", r"\1", command)
    assert set(re.findall(r"(?<![\w.])/(?:[a-z]+/){1,3}", command)) <= {*blanks, "/dev/"}, command
    pattern = "|".join(re.escape(blank) if "/" in blank else rf"(?<![\w-]){re.escape(blank)}(?![\w-])"
                       for blank in sorted(blanks, key=len, reverse=True))
    return re.sub(pattern, lambda found: str(blanks[found[0]]), command)
