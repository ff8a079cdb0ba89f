"""What a finding says of an item that is not there."""

import subprocess

import pytest

from guardrail.languages.rust.api import _findings, _library, _rustdoc
from tests.gates.checking import check, fenced, gate, manifest, rules, write

pytestmark = pytest.mark.slow

NEWEST = manifest('greet = "0.3"')


def findings_of(body, head=NEWEST, **settings):
    return check(head + fenced(f"fn main() {{\n{body}\n}}"), **settings).findings


def helps(finding):
    return finding.detail.partition("error[")[0]


@pytest.mark.parametrize(
    ("body", "suggestions", "words"),
    [
        ("use greet::Greeter;", ["Host"], "last in 0.2.0 (since 0.2.0: Replaced with `Host`)"),
        ("use greet::{styles::Formal};", ["manners"], "`greet::manners::Formal`"),
        ("use greet::*;\nhallo();", ["salute"], "`fn salute()`"),
        ("use greet::Chant;\n(0..3).drone();", ["recite"], "`fn recite(self)`"),
        ("greet::Host.speak_twise();", ["speak_twice"], "with `use greet::Speak;`"),
        ("greet::Host.stamp();", [], "`Host::finish` returns `Card`"),
        ("greet::Holder(1u8).open();", ["open_byte"], "`fn open_byte(&self)`"),
        ("use greet as g;\ng::bow();", [], "`greet` has"),
        ("std::sync::Arc::new(greet::Card).stamps();", ["stamp"], "`fn stamp(&self)`"),
    ],
)
def test_advice_on_a_crate(body, suggestions, words):
    [finding] = findings_of(body)
    assert (finding.suggestions, words in helps(finding)) == (suggestions, True), finding.detail


@pytest.mark.parametrize(
    ("body", "suggestions", "words"),
    [
        ('"a".length();', ["len"], "`fn len(&self) -> usize`"),
        ("use std::sync::atomic::AtomicString;", [], "`AtomicBool`"),
        ("use std::fs::BufReader;", ["std::io::BufReader"], "`struct BufReader<R: ?Sized>`"),
        ("1f32.to_int();", [], ""),
        ("std::io::Error::NotFound;", [], "`std::io::ErrorKind::NotFound`"),
        ("std::io::Stdout::stdout();", [], "a free function"),
        ("vec![1].push_within();", ["push"], "`fn push(&mut self, value: T)`"),
        ('"a".chars().collect_tuple();', [], "`itertools`"),
    ],
)
def test_advice_on_std(body, suggestions, words):
    [finding] = findings_of(body, head="")
    assert (finding.suggestions, words in helps(finding)) == (suggestions, True), finding.detail
    assert "similar" not in finding.detail


def test_the_whole_migration_comes_in_one_round():
    [finding] = findings_of(
        "use greet::Greeter;\nlet card = Greeter::new().with_name().finish();\n"
        "card.value_of();\ncard.is_blank();"
    )
    for words in ("`greet::Host::title`", "`greet::Card::get_one`", "`Card::is_blank` is gone"):
        assert words in helps(finding)
    assert "finish" not in helps(finding)


@pytest.mark.parametrize(
    ("body", "rule", "words"),
    [
        ("greet::Host.shout();", "missing-feature", "needs the `loud` feature of greet 0.3.0"),
        ("use greet::choir::Tenor;", "missing-feature", "needs the `choir` feature of greet 0.3.0"),
        ("greet::Host.speak();", "build-error", "add `use greet::Speak;`"),
    ],
)
def test_a_real_item_that_is_out_of_reach_says_how_to_reach_it(body, rule, words):
    [finding] = findings_of(body)
    assert (finding.rule, words in finding.message) == (rule, True), finding.message


def test_a_wrong_feature_lists_the_real_ones():
    [finding] = findings_of(
        "greet::wave();", manifest('greet = { version = "*", features = ["laud"] }')
    )
    assert finding.message == "`greet` 0.3.0 (which has `choir`, `loud`) has no feature `laud`"
    assert (finding.rule, finding.suggestions) == ("bad-feature", ["loud"])


def test_one_mistake_is_one_finding():
    first, second = findings_of("greet::hallo();\ngreet::hallo();\ngreet::hi();\ngreet::hallo();")
    assert (first.name, second.name) == ("hallo", "hi")
    assert first.detail.endswith(f"also on lines {first.line + 1}, {first.line + 3}")


def test_a_project_is_advised_at_its_locked_version(tmp_path):
    package = '[package]\nname = "demo"\nedition = "2021"\n[dependencies]\ngreet = "0.2"'
    write(tmp_path, {"Cargo.toml": package, "src/lib.rs": ""})
    subprocess.run(["cargo", "generate-lockfile", "-q"], cwd=tmp_path, check=True)
    [finding] = check(fenced("fn f() { greet::halo(); }"), project=tmp_path).findings
    assert finding.suggestions == ["hallo"]


def test_a_crate_that_does_not_document_costs_only_the_advice(registry):
    registry.publish("broken", source='pub fn hello() {}\n#[cfg(doc)]\ncompile_error!("no");')
    [finding] = findings_of("broken::helo();", head="")
    assert (finding.rule, finding.suggestions) == ("fabricated-api", [])


def test_an_unknown_format_costs_only_the_advice(registry, monkeypatch):
    registry.publish("novel", source="pub fn hello() {}")
    monkeypatch.setattr(_rustdoc, "FORMATS", ())
    [finding] = findings_of("novel::helo();", head="")
    assert (finding.rule, finding.suggestions) == ("fabricated-api", [])


def test_an_index_that_takes_too_long_costs_only_the_advice(registry, monkeypatch):
    registry.publish("slow", source="pub fn hello() {}")
    monkeypatch.setattr(_library, "_RUSTDOC", "#!/bin/sh\nsleep 60\n")
    monkeypatch.setattr(_findings, "MOST_SECONDS", 2)
    report = check(manifest('slow = "1"') + fenced("fn main() { slow::helo(); }"))
    assert (rules(report), gate(report).status) == (["fabricated-api"], "failed")
    assert report.findings[0].suggestions == []
