"""Inputs that are easy to misjudge, through every way in."""

from pathlib import Path

import pytest

from tests.support.verdicts import assert_holds, cases_in

pytestmark = pytest.mark.slow

HERE = Path(__file__).parent


@pytest.mark.parametrize("case", cases_in(HERE / "cases.jsonl"))
def test_the_verdict_is_right(case, tmp_path):
    assert_holds(case, tmp_path)
