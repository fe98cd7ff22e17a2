"""The README and docs/ against the product. tests/manual.py says which test has which command."""

import os
import re
import shlex
import shutil
import subprocess
import uuid

import manual
import pytest
from manual import OWN, PAGES, commands_for, fenced, filled, place_of
from support import INSTALL, ROOT, lanai

each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)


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
    scripts = "".join(name + (ROOT / name).read_text() for name in (".ci/run", "scripts/test", "scripts/test-manual"))
    assert [each for each in commands_for(manual.BY_ITSELF) if each not in scripts] == []


@pytest.mark.parametrize("test", sorted({rule.test for rule in manual.ELSEWHERE if rule.test.endswith(".py")}
                                        - {manual.QUICK, manual.SLOW}))
def test_a_test_has_its_commands_word_for_word(test):
    """So CI sees a page and a test drift apart, even where it does not run the test."""
    def words(text):
        return re.sub(r"""[\s"',()]+""", " ", f" {text} ")
    text = words((ROOT / "tests" / test).read_text())
    assert [command for command in commands_for(test) if words(command) not in text] == []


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
