"""Small correct projects, one JSON object a line, in cases.jsonl here or in a language's folder.

`external` is what must come from the public registry, less what is optional. It is model-labelled.
"""

import json
from pathlib import Path

import pytest

from guardrail.languages import SIGNS
from tests.languages.checking import judge_folder

HERE = Path(__file__).parent
FILES = [HERE / "cases.jsonl", *sorted(HERE.glob("*/cases.jsonl"))]
CASES = [json.loads(line) for file in FILES for line in file.read_bytes().splitlines()]


@pytest.fixture(params=[c for c in CASES if c["language"] in SIGNS], ids=lambda case: case["id"])
def case(request):
    return request.param


def test_a_correct_project_needs_just_its_external_packages(case, tmp_path):
    listed = [*case["external"], *case.get("namesakes", ())]
    judged = judge_folder(tmp_path, case["language"], case["files"], listed, with_starters=True)

    needed = {each.package for each in judged.crates if each.package and not each.optional}
    assert {name.lower() for name in needed} == {name.lower() for name in case["external"]}
    assert {finding.rule for finding in judged.findings} <= {"undeclared-package"}
    assert judged.verdict == "passed", judged.unchecked
