"""On the manual's page of rules, each before breaks its rule and each after is mended."""

import re
from datetime import UTC, datetime, timedelta

import pytest

from guardrail import Guard, report_of
from tests.support.needs import ROOT, program
from tests.support.registry import Registry

PAGE = (ROOT / "docs" / "rules.md").read_text()
DIFFS = dict(re.findall(r"^### (\S+)\n(?:(?!^#).)*?^```diff\n(.*?)^```", PAGE, re.M | re.S))

RUST = "```rust\n%s```"
MANIFEST = "```toml\n[dependencies]\n%s```\n"
USES_RAND = "\n```rust\nfn main() { rand::thread_rng(); }\n```"
# The page shows only the lines that change. These are the replies around them.
NAMES = {
    "invented-crate": RUST,
    "module-as-crate": RUST,
    "near-miss": RUST,
    "foreign-package": RUST,
    "bad-version": MANIFEST,
    "bad-feature": MANIFEST,
    "unsafe-crate": MANIFEST,
    "suspect-crate": MANIFEST,
    "look-alike": RUST,
    "ambiguous-name": RUST,
    "undeclared-crate": '```toml\n[package]\nname = "dice"\n%s```' + USES_RAND,
}
GATES = {
    "fabricated-api": RUST
    % "use serde_json::Value;\nfn read(text: &str) -> Result<Value, ()> {\n%sOk(value)\n}\n",
    "outdated-api": "```sh\n%s```" + USES_RAND,
    "missing-feature": MANIFEST + RUST % "fn main() { serde::derived(); }\n",
    "build-error": RUST % "fn main() {\n%s}\n",
    "hollow-proof": RUST % "use vstd::prelude::*;\nverus! {\n%s}\n",
    "test-failed": RUST,
    "run-failed": RUST % "fn main() {\nlet (mut n, mut total) = (3, 0u8);\n%s}\n",
}


@pytest.fixture(scope="module")
def _published():
    last_week = (datetime.now(UTC) - timedelta(days=7)).strftime("%Y-%m-%dT%H:%M:%SZ")
    with Registry() as registry:
        for name, version in [("openssl", "0.10.1"), ("rustls", "0.23.1"), ("reqwest", "0.12.1")]:
            registry.publish(name, version)
        registry.publish("reqwestt")
        registry.publish("published-last-week", "0.1.0", published=last_week)
        registry.publish("tokio", features={"full": []})
        registry.publish("rand", "0.8.5", source="pub fn thread_rng() {}")
        registry.publish("rand", "0.9.0", source="pub fn rng() {}")
        derived = '#[cfg(feature = "derive")] pub fn derived() {}'
        registry.publish("serde", source=derived, features={"derive": []})
        from_str = "pub struct Value; pub fn from_str(_: &str) -> Result<Value, ()> { Ok(Value) }"
        registry.publish("serde_json", source=from_str)
        yield registry


@pytest.fixture(autouse=True)
def _registry(_published, tmp_path, monkeypatch):
    program("cargo")
    monkeypatch.setenv("CARGO_HOME", str(_published.cargo_home(tmp_path / "cargo")))
    monkeypatch.delenv("GUARDRAIL_OFFLINE")


def before_and_after(rule, frame):
    for other_side in "+-":
        lines = (line[1:] for line in DIFFS[rule].splitlines(True) if line[0] != other_side)
        yield frame % "".join(lines)


def broken_before_and_after(rule, frame, guard):
    for reply in before_and_after(rule, frame):
        yield [finding.rule for finding in guard.check(reply).findings]


@pytest.mark.parametrize("rule", NAMES)
def test_a_rule_about_names(rule):
    guard = Guard(gates=[], deny=["openssl"])
    assert list(broken_before_and_after(rule, NAMES[rule], guard)) == [[rule], []]


@pytest.mark.parametrize("rule", GATES)
def test_a_rule_of_a_gate(rule, tmp_path):
    (tmp_path / "even.rs").write_text("#[test] fn two() { assert!(is_even(2)); }")
    tests = {"tests": tmp_path / "even.rs"} if "test" in rule else {}
    guard = Guard(**tests, gates=["cargo", "verus", *tests, *(["run"] if "run" in rule else [])])
    assert list(broken_before_and_after(rule, GATES[rule], guard)) == [[rule], []]


@pytest.mark.filterwarnings("ignore::guardrail.UnverifiedWarning")
def test_the_rule_of_generated_tests():
    before, after = before_and_after(rule := "generated-test-failed", RUST)
    replies = iter([before, "assert is_leap(1900) == false", after, after, after])
    guard = Guard(gates=[], generated_tests=True, repair=True)
    response = guard.wrap(lambda messages: next(replies))([{"role": "user", "content": "is_leap"}])
    attempts = report_of(response).attempts
    assert [[finding.rule for finding in each.findings] for each in attempts] == [[rule], []]
