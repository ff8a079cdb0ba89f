"""A settings file and a cases file of the first release mean what they meant to it.

format1/settings.json is what that release made of format1/guardrail.toml.
"""

import json
from pathlib import Path

import pytest

from guardrail import Guard
from guardrail.edge import load_settings
from tests.support.needs import program

FOLDER = Path(__file__).with_name("format1")
HALF = """fn main() {
    let typed = || std::io::read_to_string(std::io::stdin()).unwrap();
    let n: f64 = std::env::args().nth(1).unwrap_or_else(typed).trim().parse().unwrap();
    println!("{}", (n / 2.0)ROUNDING);
}"""


def test_every_setting_keeps_its_value(monkeypatch):
    monkeypatch.delenv("GUARDRAIL_HOME")
    then = json.loads((FOLDER / "settings.json").read_text().replace("FOLDER", str(FOLDER)))
    assert load_settings(FOLDER).model_dump(mode="json", include=set(then)) == then


@pytest.mark.parametrize(("rounding", "failed"), [("", []), (".floor()", ["from an argument"])])
def test_the_cases_still_tell_right_from_wrong(rounding, failed):
    program("cargo")
    guard = Guard(gates=["tests"], tests=FOLDER / "cases.toml", audit=False, trust_unsandboxed=True)
    report = guard.check(HALF.replace("ROUNDING", rounding))
    assert [finding.name for finding in report.findings] == failed
    assert report.gates[-1].details["tests_run"] == 2
