"""A setting that is read must also be applied."""

import json
import re

import pytest
from keyword_cases import CASES, SHOWN_ELSEWHERE
from support import ROOT, lanai, simulate


def outcome(folder, case, policy):
    result = simulate(folder, policy, case.jobs, case.cluster, *case.options)
    return {number: (result.nodes if isinstance(expected, str) else result.starts).get(number)
            for number, expected in case.expected.items()}


@pytest.mark.parametrize("case", CASES, ids=lambda case: case.line)
def test_line_changes_the_schedule(tmp_path, case):
    assert outcome(tmp_path, case, f"{case.base}\n{case.line}") == case.expected
    assert outcome(tmp_path, case, case.base) != case.expected


def test_every_keyword_and_choice_has_a_case():
    lines = [set(re.findall(r"[A-Z][A-Z0-9.]*", case.line)) for case in CASES]
    for name, path in SHOWN_ELSEWHERE.items():
        assert name in (ROOT / path).read_text()
    missing = []
    for keyword in json.loads(lanai("keywords", "--json").stdout):
        names = {"JOBFLAGS", "QFLAGS"} if keyword["name"] in ("JOBFLAGS", "QFLAGS") else {keyword["name"]}
        if keyword["name"] in SHOWN_ELSEWHERE:
            continue
        if not any(keyword["name"] in line for line in lines):
            missing.append(keyword["name"])
        choices = [choice for choice in keyword["choices"] if not choice["no_effect"]]
        shown = {choice["value"] for choice in choices
                 if choice["name"] in SHOWN_ELSEWHERE or any(choice["name"] in line and names & line for line in lines)}
        missing += [f"{keyword['name']} {choice['name']}" for choice in choices if choice["value"] not in shown]
    assert missing == []


def test_the_reference_page_is_current():
    assert (ROOT / "docs" / "parameters.md").read_text() == lanai("keywords").stdout
