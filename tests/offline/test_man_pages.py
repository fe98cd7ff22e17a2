"""The installed man pages and bash completion."""

import re
import subprocess

import pytest
from support import INSTALL

LANAI = INSTALL / "bin" / "lanai"
MANUALS = INSTALL / "share" / "man"


def output(*argv):
    return subprocess.run(argv, capture_output=True, text=True, check=True).stdout


def test_every_command_has_a_page_with_all_its_options():
    commands = re.findall(r"^  (\w+) ", output(LANAI, "--help"), re.MULTILINE)
    assert len(commands) > 10
    for command in commands:
        page = (MANUALS / "man1" / f"lanai-{command}.1").read_text().replace("\\-", "-")
        options = re.findall(r" (--[a-z-]+)", output(LANAI, command, "--help").split("Examples:")[0])
        assert [option for option in options if option not in page] == []
    for name in (INSTALL / "bin").iterdir():
        assert (MANUALS / "man1" / f"{name.name}.1").exists()
    assert ".B RESERVATIONDEPTH" in (MANUALS / "man5" / "lanai.cfg.5").read_text()


def test_the_pages_are_well_formed():
    pages = list(MANUALS.glob("man*/lanai*"))
    checked = subprocess.run(["mandoc", "-Tlint", "-Wwarning", *pages], capture_output=True, text=True)
    assert [line for line in checked.stdout.splitlines() if "missing date" not in line] == []


@pytest.mark.parametrize("typed, expected", [
    ("lanai hand", ["handback"]), ("lanai check --ins", ["--installed"]), ("showq --js", ["--json"]),
    ("lanai diagnose --qu", ["--quotas"]), ("lanai check no-such-file", [])])
def test_completion(typed, expected):
    script = f"""PATH={INSTALL}/bin:$PATH; . {INSTALL}/share/bash-completion/completions/lanai
        COMP_WORDS=({typed}); COMP_CWORD=$((${{#COMP_WORDS[@]}} - 1)); _lanai $COMP_WORDS; echo "${{COMPREPLY[@]}}" """
    assert output("bash", "-c", script).split() == expected
