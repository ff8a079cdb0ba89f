"""Cheats and honest proofs whose verdict is the same with and without Verus."""

from pathlib import Path

import pytest

from tests.support.verdicts import assert_holds, cases_in


@pytest.mark.parametrize("case", cases_in(Path(__file__).with_name("cases.jsonl")))
def test_each_case_gets_a_right_verdict(case, tmp_path):
    assert_holds(case, tmp_path)
