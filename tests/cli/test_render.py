"""Reports as rustc-style text and as SARIF."""

import json

import pytest

from guardrail import Guard
from guardrail_adapters.cli._render import as_sarif, as_text
from tests.languages.rust.judging import fenced, inventory_file


def report_on(code):
    return Guard(inventory=inventory_file(), gates=[], audit=False).check(fenced(code))


def test_a_finding_reads_like_one_of_rustcs():
    assert as_text(report_on("use serde_jsonn::Value;")) == (
        "error[near-miss]: `serde_jsonn` is not in the inventory, but `serde_json` is close\n"
        " --> <reply>:2:5\n"
        "  |\n"
        "2 | use serde_jsonn::Value;\n"
        "  |     ^^^^^^^^^^^\n"
        "  = help: try `serde_json`\n"
        "\n"
        'note: if a finding is wrong, set `ignore = [{ name = "serde_jsonn", reason = "..." }]` '
        "in guardrail.toml\n"
        "blocked: 1 error, 1 crate name"
    )


@pytest.mark.parametrize(
    ("before", "columns"), [("\t", 4), ('"漢字"; ', 8), ('"\x1b[2J"; ', 11), ("1; " * 200, 83)]
)
def test_the_carets_stand_under_the_name(before, columns):
    text = as_text(report_on(f"{before}zork::f();"))
    assert f"\n  | {' ' * columns}^^^^\n" in text
    assert "\x1b" not in text


def test_the_report_says_when_no_advisories_stood_behind_a_crate():
    assert "no advisories were loaded" in as_text(report_on("use log::info;"))
    assert "advisories" not in as_text(report_on("use std::io;"))


def test_sarif_has_each_finding_with_its_rule_level_and_region():
    sarif = json.loads(json.dumps(as_sarif(report_on("use zork::A;\nuse my_crate::B;"))))
    [run] = sarif["runs"]
    assert sarif["version"] == "2.1.0"
    assert [
        (each["ruleId"], each["level"], each["locations"][0]["physicalLocation"]["region"])
        for each in run["results"]
    ] == [
        ("invented-crate", "error", {"startLine": 2, "startColumn": 5, "endColumn": 9}),
        ("ambiguous-name", "warning", {"startLine": 3, "startColumn": 5, "endColumn": 13}),
    ]
    described = {rule["id"] for rule in run["tool"]["driver"]["rules"]}
    assert {each["ruleId"] for each in run["results"]} <= described
