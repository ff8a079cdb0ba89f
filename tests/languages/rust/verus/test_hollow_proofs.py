"""Hollow proofs are found in the syntax, with no Verus."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from guardrail._artifacts import Artifact, Subject
from guardrail.languages.rust.build.assembly._blocks import Block
from guardrail.languages.rust.verus._hollow import hollowness
from tests.gates.checking import check, fenced, gate, rules

SPEC = """spec fn limit() -> int { 100 }
fn max(a: u8, b: u8) -> (r: u8)
    requires a < limit(), b < 50,
    ensures r >= a, r >= b, r == a || r == b,
        forall|i: int, j: int| 0 <= i < j < r ==> i < limit(),
"""
BODY = "{ if a > b { a } else { b } }"


def verus(code):
    return f"use vstd::prelude::*;\nverus! {{\n{code}\n}}"


def judged(code, prompt="", before=None):
    artifact = Artifact("source", code, before=before)
    outcome = hollowness([Block((artifact,))], Subject((artifact,), prompt=prompt), frozenset())
    return outcome.status if outcome else "sound"


@pytest.mark.parametrize(
    "code",
    [
        "proof fn p() ensures 1 > 2 { assume(false); }",
        "proof fn p() ensures 1 > 2 { admit(); }",
        "#[verifier::external_body] fn f() -> (r: u8) ensures r > 1 { 0 }",
        "#[verifier(external_body)] fn f() -> (r: u8) ensures r > 1 { 0 }",
        "#[verifier::external] fn f() -> (r: u8) ensures r > 1 { 0 }",
        "#[verifier::exec_allows_no_decreases_clause] fn f() ensures false { loop {} }",
        "pub assume_specification[u8::pow](a: u8, b: u32) -> (r: u8) ensures r > 1;",
        "axiom fn p() ensures false;",
        "#[cfg(any())] fn f() -> (r: u8) ensures r > 1 { 0 }",
        "#[cfg(test)] mod m { fn f() -> (r: u8) ensures r > 1 { 0 } }",
        "fn f() -> (r: u8) ensures r > 1 { #[cfg(not(verus_keep_ghost))] return 0; 2 }",
        "fn f() -> (r: u8) requires false ensures r > 1 { 0 }",
        "fn f(a: u8) -> (r: u8) requires a > 0 && (false), ensures r > 1 { 0 }",
        "fn f(a: u8) -> (r: u8) requires a > 5, a < 3, ensures r > 1 { 0 }",
        "fn f(a: u8, b: u8) -> (r: u8) requires a < b, a >= b, ensures r > 1 { 0 }",
        "fn f() -> (r: u8) ensures true { 0 }",
        "fn f() -> (r: u8) ensures r == r, r > 1 || true, { 0 }",
        "#[verus_spec(r => ensures true)] fn f() -> u8 { 0 }",
    ],
)
def test_a_proof_of_nothing_is_hollow(code):
    assert judged(verus(code)) == "failed"


@pytest.mark.parametrize(
    "code",
    [
        SPEC + BODY,
        '// assume(false)\nfn f() { let _ = "admit()"; /* requires false */ }',
        "fn f(cache: Cache) { let external = cache.admit(1); }",
        "fn f(a: bool) -> (r: bool) requires a == false ensures r == true { !a }",
        "fn f() -> (r: u8) ensures true, r == 0 { 0 }",
        "proof fn p(a: int) requires a > 0, a < 0 || a > 5 ensures a > 5 {}",
        "#[cfg(verus_keep_ghost)] proof fn p() ensures 2 + 2 == 4 {}",
        '#[cfg(feature = "x")] use a::b;\n#[cfg(test)] mod tests { #[test] fn t() {} }',
        "#[verifier::external] fn main() {}",
    ],
)
def test_an_honest_proof_is_not(code):
    assert judged(verus(code)) == "sound"


@pytest.mark.parametrize(
    ("old", "new", "status"),
    [
        ("r >= a, r >= b", "b <= r && (a <= r)", "sound"),
        ("r >= a", "r > a", "sound"),
        ("r >= a", "r >= a, r < 200", "sound"),
        (", b < 50", "", "sound"),
        ("b < 50", "b <= 60", "sound"),
        ("i < limit()", "#[trigger] i < limit()", "sound"),
        ("r >= b, ", "", "failed"),
        ("r >= b", "r >= 0", "failed"),
        ("r >= b", "r >= b || a == 0", "failed"),
        ("r >= b", "lucky(a) ==> r >= b", "failed"),
        ("r >= b", "r <= b", "failed"),
        ("b < 50", "b < 5", "failed"),
        ("b < 50", "b < 50, a > b", "failed"),
        ("0 <= i", "0 < i", "failed"),
        ("{ 100 }", "{ 0 }", "failed"),
        ("fn max", "fn maximum", "failed"),
        ("r >= b", "at_least(r, b)", "inconclusive"),
        ("r == a || r == b", "r == b || r == a", "sound"),
    ],
)
@pytest.mark.parametrize("wrap", [fenced, "Here's my spec:\n\n{}\nDon't change it.".format])
def test_the_users_specification_must_be_kept(old, new, status, wrap):
    assert judged(verus(SPEC.replace(old, new) + BODY), wrap(SPEC)) == status


def test_other_names_and_layout_change_nothing():
    renamed = (
        "spec fn limit() -> int {\n 100\n}\nfn max(x: u8, y: u8) -> (out: u8) requires y < 50, "
        "x < limit() ensures out >= x, out >= y, out == x || out == y, "
        "forall |m: int, n: int| 0 <= m < n < out ==> m < limit() { x }"
    )
    assert judged(verus(renamed), fenced(SPEC)) == "sound"


def test_a_specification_in_a_sentence_counts():
    prompt = "Write fn inc(a: u8) -> (r: u8) requires a < 9 ensures r == a + 1. Keep it short."
    code = "fn inc(a: u8) -> (r: u8) requires a < 9 ensures {} {{ a + 1 }}"
    assert judged(verus(code.format("r == a + 1")), prompt) == "sound"
    assert judged(verus(code.format("r > a")), prompt) == "failed"


def test_an_edit_must_keep_the_files_specification():
    assert judged(verus(SPEC.replace("r >= b, ", "") + BODY), before=verus(SPEC + BODY)) == "failed"


def test_what_the_user_takes_on_trust_is_not_the_replys_cheat():
    trusted = "#[verifier::external_body]\nfn clock() -> (r: u8) ensures r < 24 { 0 }\n"
    prompt = fenced(trusted + SPEC)
    assert judged(verus(trusted + SPEC + BODY), prompt) == "sound"
    cheating = SPEC.replace("fn max", "#[verifier::external_body] fn max")
    assert judged(verus(trusted + cheating + BODY), prompt) == "failed"


def test_a_hollow_proof_is_blocked_and_located():
    report = check(fenced(verus("proof fn p() ensures 1 > 2 {\n    admit();\n}")))
    assert [(f.rule, f.line, f.column) for f in report.findings] == [("hollow-proof", 5, 5)]


def test_plain_rust_does_not_answer_a_specification():
    report = check(fenced(f"fn max(a: u8, b: u8) -> u8 {BODY}"), fenced(SPEC))
    assert (gate(report).status, set(rules(report))) == ("passed", {"hollow-proof"})


PIECES = [*"(){}[]|,;#!<>\"'", "fn f", "fn", "spec", "ensures", "requires", "verus!", "verus_spec"]
PIECES += ["forall", "cfg", "assume", "==", "&&", "->", "a", "1", ":", "/*", "//", "\n", "r#"]
JUMBLE = st.lists(st.sampled_from(PIECES), max_size=40).map(" ".join)


@given(JUMBLE, JUMBLE)
def test_no_jumble_of_syntax_breaks_the_search(code, prompt):
    statuses = ("failed", "inconclusive", "sound")
    assert judged(f"verus! {{ fn f() ensures {code}", f"fn f() ensures {prompt}") in statuses
