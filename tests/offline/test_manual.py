"""The README and docs/ against the product. tests/manual.py says which test has which command."""

import os
import re
import shlex
import shutil
import subprocess
import sys
import uuid

import manual
import pytest
from manual import CHECKED, OWN, PAGES, bare, commands_for, fenced, filled, place_of
from support import INSTALL, OBJECTS, ROOT, lanai

each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)


def nearest_check(test):
    """It is run for each command that cannot be, with its words."""
    commands = commands_for(CHECKED + test.__name__.removeprefix("test_"))
    assert commands
    return pytest.mark.parametrize("words", [shlex.split(bare(each)) for each in commands], ids=commands)(test)


def output(*argv, cwd=ROOT, **environment):
    done = subprocess.run(argv, cwd=cwd, env=os.environ | environment, capture_output=True, text=True, timeout=300)
    assert done.returncode == 0, f"{argv}: {done.stdout}{done.stderr}"
    return done.stdout


@pytest.fixture
def desk(tmp_path):
    """A folder with the files that the pages speak of, and no scheduler."""
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    shutil.copy(ROOT / "examples" / "jobs.sacct", tmp_path)
    shutil.copy(ROOT / "examples" / "university.cfg", tmp_path / "maui.cfg")
    (tmp_path / "slurm.conf").write_text((ROOT / "examples" / "slurm.conf").read_text()
                                         + f"ClusterName={uuid.uuid4().hex}\nStateSaveLocation={tmp_path}\n")
    (tmp_path / "docs").mkdir()
    return {"PATH": f"{INSTALL}/bin:{os.environ['PATH']}", "SLURM_CONF": str(tmp_path / "slurm.conf")}


def test_every_command_has_a_test():
    assert [command for command in manual.find_commands() if not place_of(command)] == []
    for _, _, test in manual.ELSEWHERE:
        file, _, name = test.partition("::")
        assert test == manual.BY_CI or f"def {name}(" in (ROOT / "tests" / file).read_text()
    scripts = "".join((ROOT / name).read_text() for name in (".ci/run", "scripts/test"))
    assert [command for command in commands_for(manual.BY_CI) if bare(command) not in f".ci/run {scripts}"] == []


def test_a_new_command_is_found_and_has_none(tmp_path, monkeypatch):
    (page := tmp_path / "new.md").write_text("Run `frob -x`, or:\n\n    showq -i [-v]  # idle\n\n```sh\nfrob -y\n```\n")
    monkeypatch.setattr(manual, "PAGES", [page])
    assert {command: place_of(command) for command in manual.find_commands()} == {
        "frob -x": None, "frob -y": None, "showq -i": "live", "showq -i -v": "live"}


@each_page
def test_policy_lines_load(tmp_path, page):
    assert {language for language, _ in manual.FENCE.findall(page.read_text())} <= {"cfg", "sh", "text"}
    for block in fenced(page, "cfg"):
        (tmp_path / "lanai.cfg").write_text(block)
        lanai("check", "--strict", tmp_path / "lanai.cfg")


@each_page
def test_links_and_files_are_there(page):
    for path, anchor in re.findall(r"\]\(([^)#:]*)(?:#([^)]*))?\)", page.read_text()):
        target = page.parent / path if path else page
        assert target.exists()
        headings = re.findall(r"^#+ (.*)", target.read_text(), re.MULTILINE) if anchor else [""]
        assert anchor in [re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings]
    folders = "bench|cfgparse|engine|examples|model|partitions|plugin|sched|scripts|service|simulator|tests|tools"
    files = [span for span in manual.spans(page) if re.fullmatch(rf"({folders})/([\w/-]+(\.\w+|/))", span)]
    assert [file for file in files if not (ROOT / file).exists()] == []
    assert page == PAGES[0] or f"(docs/{page.name})" in PAGES[0].read_text()


def test_the_commands_that_need_no_scheduler(tmp_path, desk):
    blanks = {"PAGE": "showq", "POLICY... WORKLOAD": "--procs 512 maui.cfg examples/condominium.cfg jobs.sacct"}
    shown = [output("bash", "-ec", filled(each, blanks), cwd=tmp_path, **desk) for each in commands_for("offline")]
    assert "job 3 waits because MAXPROC of 128" in "".join(shown)


def test_the_examples_of_help_are_understood(tmp_path, desk):
    """With no scheduler most fail, but none for its command line."""
    commands = re.findall(r"^  (\w+) ", lanai("--help").stdout, re.MULTILINE)
    examples = "".join(lanai(command, "--help").stdout.split("Examples:")[1] for command in commands)
    parts = [shlex.split(part.split(" > ")[0]) for part in re.split(r"\n| \| | && ", examples) if part.strip()]
    own = [words for words in parts if words[0] in OWN]
    assert len(own) > len(commands)
    assert [words for words in own if subprocess.run(words, cwd=tmp_path, env=os.environ | desk, input=b"",
                                                     capture_output=True).returncode not in (0, 1)] == []


@nearest_check
def test_pytest_finds_what_is_named(words):
    assert "::test_" in output(sys.executable, "-m", "pytest", "--collect-only", "-q", *words[1:])


@nearest_check
def test_a_script_knows_its_arguments(words):
    assert os.access(ROOT / words[0], os.X_OK)
    text = (ROOT / words[0]).read_text()
    assert [word for word in words[1:] if re.fullmatch(r"--[\w-]+|[a-z]+", word) and word not in text + "--help"] == []


@nearest_check
def test_a_benchmark_reads_its_arguments(words):
    only_parse = """import argparse, runpy, sys
parse = argparse.ArgumentParser.parse_args
argparse.ArgumentParser.parse_args = lambda parser: print("read", parse(parser)) or sys.exit()
del sys.argv[0]
runpy.run_path(sys.argv[0], run_name="__main__")"""
    assert os.access(ROOT / words[0], os.X_OK)
    numbered = ["8" if word == "N" else word for word in words]
    assert output(sys.executable, "-c", only_parse, *numbered, PYTHONPATH="bench").startswith("read")


@nearest_check
def test_make_knows_the_benchmark(words):
    output("make", "-C", OBJECTS, "--dry-run", re.search(r"\w+-bench", " ".join(words))[0])


@nearest_check
def test_configure_knows_its_options(words):
    known = re.findall(r"--[\w-]+", output("./configure", "--help"))
    assert [word for word in words[1:] if word.split("=")[0] not in known] == []


@nearest_check
def test_the_debian_packages_have_those_names(words):
    profiles = [word[2:] for word in words if word.startswith("-P")]
    packages = output("dh_listpackages", DEB_BUILD_PROFILES=" ".join(profiles)).split()
    assert packages == ["lanai", "lanai-torque" if profiles else "lanai-slurm"]
    assert profiles or set(words[2:]) <= {*packages, "slurmctld", "./build/packages/*.deb"}


@nearest_check
def test_the_spec_takes_the_options(tmp_path, words):
    (tmp_path / "META").write_text("  Version:\t22.05.8\n")
    options = [word.replace("DIR", str(tmp_path)) for word in words[3:]]
    packages = output("rpmspec", "-q", "--qf", "%{name} ", f"--dbpath={tmp_path}", *options, "lanai.spec").split()
    assert packages == ["lanai", "lanai-torque" if "torque" in words else "lanai-slurm"]


@nearest_check
def test_the_unit_is_there(words):
    """The first day's test restarts a slurmctld of its own where the page has systemctl do so."""
    assert words[1:] in (["restart", "slurmctld"], ["enable", "--now", "lanaid"])
    assert "[Install]" in (ROOT / "plugin" / "torque" / "lanaid.service.in").read_text()


@nearest_check
def test_lanaid_has_the_option_and_a_page(words):
    page = output("mandoc", "-Tascii", "plugin/torque/lanaid.8")
    assert words[1] in re.sub(".\b", "", page) and words[1] in output(OBJECTS / "lanaid-replay", "--help")
