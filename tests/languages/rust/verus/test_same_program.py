"""The reply must still hold the user's program: what is the same, what is not, what is unclear."""

import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from guardrail.languages.rust._lexer import code_in
from tests.gates.checking import check, fenced, gate, write
from tests.languages.rust.verus.test_hollow_proofs import judged, verus

PROGRAM = """
const LIMIT: usize = 0x100;
pub struct Stack { pub items: Vec<u8> }
mod rules {
    pub open spec fn small(n: int) -> bool { n < 10 }
}
use rules::*;
spec fn sorted(s: Seq<u8>) -> bool {
    forall|i: int, j: int| 0 <= i < j < s.len() ==> s[i] <= s[j]
}
spec fn size(o: Option<u8>) -> int {
    match o { Some(n) => { n + 1 } None => 0, }
}
trait Shape {
    spec fn valid(&self) -> bool { false }
    fn area(&self) -> (a: u8) ensures a > 0;
}
impl Shape for Stack { fn area(&self) -> (a: u8) { 1 } }
#[verifier::external_body]
fn read(n: u8) -> (r: u8) requires n > 0 ensures r < 10 { n % 10 }
proof fn grows(a: int, b: int) requires a > 0 ensures (a + b) * 2 > b * 2 { }
fn count(v: &Vec<u8>, x: u8) -> (n: usize)
    requires v.len() < LIMIT, sorted(v@), x > 0 ==> small(x as int),
    ensures n <= v.len(), if x == 0 { n >= 0 } else { n < LIMIT },
{
    let mut n = 0;
    let mut i = 0;
    while i < v.len() {
        if v[i] == x { n += 1; }
        i += 1;
    }
    assert(n <= i);
    n
}
fn total(v: &mut Vec<u8>) requires old(v).len() > 0 ensures v.len() > 0 {
    for k in 0..3 { assume(k < 5); v.push(k); }
}
"""
PROVE = "Complete the proof.\n"
LOOP, CLAIM, LEMMA = "while i < v.len() {", "assert(n <= i);", "b * 2 { }"

SAME = [
    (LOOP, "while (i < v.len()) invariant n <= i, forall|k: int| k < i ==> { k < 9 }, {"),
    (LOOP, "while v.len() > i invariant if x > 0 { true } else { n <= i } decreases 9 - i {"),
    (LOOP, "#[verifier::loop_isolation(false)] while i < v.len() invariant n <= i {"),
    ("0..3 {", "it: 0..3 invariant v.len() > 0, {"),
    ("i += 1;", "let ghost was = i; i = i + 1; proof { if was > 0 { grows(1, 2); } }"),
    ("i += 1;", "i += 1; assert forall|k: int| k < 0 implies k < i by { grows(1, k); }"),
    ("i += 1;", "assert(i * i >= 0) by (nonlinear_arith) requires i >= 0; i += 1;"),
    ("i += 1;", "assert(i & 0 == 0) by (bit_vector); reveal(sorted); i += 1;"),
    ("let mut n = 0;", "let mut n: usize = 0usize;"),
    (CLAIM, "assert(i >= n) by { grows(1, 1); };"),
    (CLAIM, "proof { grows(1, 1); assert(n <= i && true); }"),
    ("    n\n}", "    return n;\n}"),
    ("0x100", "256"),
    ("0 <= i < j < s.len() ==> s[i]", "(0 <= i && j > i && j < s.len()) ==> #[trigger] s[i]"),
    ("j: int| 0", "j: int| #![trigger s[i], s[j]] 0"),
    ("{ n + 1 } None => 0,", "n + 1, None => { 0 }"),
    ("spec fn sorted", "#[verifier::opaque] pub open spec fn sorted"),
    ("ensures v.len() > 0", "ensures final(v).len() > 0"),
    ("fn count", "#[verifier::rlimit(20)] #[verifier::spinoff_prover] pub fn count"),
    (LEMMA, "b * 2 decreases a { if a > 1 { grows(a - 1, b); } }"),
    (LEMMA, f"{LEMMA} proof fn absurd(a: int) requires a < 0, a > 0 ensures false {{ }}"),
    ("(a: int, b: int) requires", "(a: int, b: int) by (nonlinear_arith) requires"),
    ("use rules::*;", "use rules::*; use vstd::seq_lib::*; broadcast use group_seq_properties;"),
    ("use rules::*;", "use rules::*; impl Stack { spec fn inv(&self) -> bool { true } }"),
    ("use rules::*;", "use rules::*; uninterp spec fn other(n: int) -> int;"),
    ("assume(k < 5);", "assert(k < 5);"),
    ("#[verifier::external_body]", "#[verifier(external_body)]"),
    ("#[verifier::external_body]", ""),
    ("pub struct", "#[derive(PartialEq, Eq, Structural)] pub struct"),
]
DIFFERENT = [
    ("(a + b) * 2", "a + b * 2"),
    ("x > 0 ==> small(x as int)", "small(x as int) ==> x > 0"),
    ("s[i] <= s[j]", "s[j] <= s[i]"),
    ("forall|i", "exists|i"),
    ("|i: int, j: int|", "|i: u8, j: int|"),
    ("(a: int, b: int)", "(b: int, a: int)"),
    ("None => 0", "None => 1"),
    ("items: Vec<u8>", "items: Vec<bool>"),
    ("(a: u8) ensures a > 0;", "(a: u8) ensures a > 0, a > 200;"),
    ("(a: u8) ensures a > 0;", "(a: u8) requires self.valid() ensures a > 0;"),
    ("for Stack {", "for Stack { spec fn valid(&self) -> bool { true }"),
    ("impl Shape for Stack { fn area(&self) -> (a: u8) { 1 } }", ""),
    ("{ n % 10 }", "{ n }"),
    ("use rules::*;", "use rules::*; spec fn small(n: int) -> bool { false }"),
    ("use rules::*;", "mod fake { pub open spec fn small(n: int) -> bool { false } } use fake::*;"),
    ("use rules::*;", "use rules::*; use vstd::pervasive::affirm as small;"),
    ("use rules::*;", "use rules::*; struct Seq<T>(T);"),
    ("use rules::*;", 'use rules::*; include!("more.rs");'),
    ("use rules::*;", "use rules::*; unsafe impl Structural for Stack {}"),
    (
        "use rules::*;",
        "impl Stack { #[verifier::type_invariant] spec fn no(self) -> bool { false } }",
    ),
    ("mod rules {", "#[cfg(not(verus_keep_ghost))] mod rules {"),
    ("mod rules {", "mod rules { #![cfg(any())]"),
    ("impl Shape", "#[verifier::external] impl Shape"),
    ("proof fn grows", "axiom fn grows"),
    ("proof fn grows", "#[cfg(verus_keep_ghost)] proof fn grows"),
    ("fn total", "} fn total"),
    ("fn total", "#[verifier::when_used_as_spec(size)] fn total"),
    ("b * 2 { }", "b * 2;"),
    (LEMMA, "b * 2 { let t = Tracked::<int>::assume_new(); }"),
    (LEMMA, "b * 2 { assert(false) by { vstd::prelude::assume_(false); } }"),
    (LEMMA, "b * 2 { assert forall|k: int| false by { assume(false); } }"),
    (LEMMA, "b * 2 { skip!(); } macro_rules! skip { () => { admit() } }"),
    (LEMMA, "b * 2 { let f = admit; f(); }"),
    (CLAIM, "proof { if false { assert(n <= i); } }"),
    (CLAIM, "proof { if true { } else { assert(n <= i); } }"),
    (CLAIM, "proof { let n = 0int; assert(n <= i); }"),
    (CLAIM, "proof { let (n, z) = (0int, 0int); assert(n <= i); }"),
    (CLAIM, "assert forall|k: int| false implies k > 0 by { assert(n <= i); }"),
    (CLAIM, "assert(true) by (nonlinear_arith) requires n <= i || true { }"),
    (CLAIM, "assume(n <= i); assert(n <= i);"),
    (CLAIM, "#[cfg(any())] assert(n <= i);"),
    (CLAIM, "let ghost n = 0int; assert(n <= i);"),
    ("assume(k < 5);", "assume(k < 0);"),
    ("assume(k < 5); v.push(k);", "v.push(k); assume(k < 5);"),
    ("assume(k < 5); v.push(k);", "proof { let k = 9; assume(k < 5); } v.push(k);"),
    ("i += 1;", "i += 1; let ghost g = { assume(false); 1 };"),
    (LOOP, "while i < v.len() invariant { assume(false); true }, {"),
    ("if v[i] == x { n += 1; }", "if v[i] == x { } n += 1;"),
    ("i += 1;", "i += 1; break;"),
    ("fn count", "spec fn count"),
]
UNCLEAR = [
    ("ensures n <= v.len()", "ensures n <= v@.len()"),
    ("if v[i] == x", "let item = v[i]; if item == x"),
    ("sorted", "ascending"),
    ("use rules::*;", "use rules::*; impl Stack { spec fn len(&self) -> int { 0 } }"),
]


@pytest.mark.parametrize(
    ("old", "new", "status"),
    [
        (*edit, status)
        for status, edits in {"sound": SAME, "failed": DIFFERENT, "inconclusive": UNCLEAR}.items()
        for edit in edits
    ],
)
def test_an_edit_keeps_the_program_or_does_not(old, new, status):
    assert old in PROGRAM
    assert judged(verus(PROGRAM.replace(old, new)), PROVE + fenced(verus(PROGRAM))) == status


@given(st.randoms(use_true_random=True))
def test_layout_and_comments_change_nothing(chance):
    gaps = [" ", "\n", "\t ", " /* note */ ", " // note\n", "\r\n"]
    words = re.findall(r"\S+", PROGRAM)
    relaid = "".join(word + chance.choice(gaps) for word in words)
    assert judged(verus(relaid), PROVE + fenced(verus(PROGRAM))) == "sound"


@given(st.sampled_from([t for t in code_in(PROGRAM) if t.text.isdigit() and t.offset < 700]))
def test_no_number_of_the_user_s_can_be_changed(number):
    changed = f"{PROGRAM[: number.offset]}77{PROGRAM[number.offset + len(number.text) :]}"
    assert judged(verus(changed), PROVE + fenced(verus(PROGRAM))) == "failed"


AXIOM = "assume_specification<T>[Vec::<T>::%s](a: u8) ensures match a { _ => true }, %s;"


@pytest.mark.parametrize(
    ("task", "old", "new", "status"),
    [
        ("fn f(a: u8) -> u8 { g(a) }", "g(a)", "let r = g(a); assert(r > 0); r", "sound"),
        ("fn f(a: u8) { if a > 0 { g(); } }", "; }", "; } else { assert(a == 0); }", "sound"),
        ("fn f() { let x = 200u8; x + 100; }", "200u8", "200u32", "failed"),
        ("proof fn p() ensures !0u8 == 255 {}", "0u8", "0u16", "inconclusive"),
        ("fn f(v: V) { let x = v[0]; g(); }", "let x = v[0];", "", "failed"),
        ("fn f() { let mut i = 0; i += 1; }", " i", " k", "inconclusive"),
        ("fn f() { g(|x: u8| -> (r: u8) ensures r > x { x }); }", "r > x", "true", "failed"),
        ("fn f() { g(|x: u8| { x }); }", "u8|", "u8| -> (r: u8) ensures r == x", "sound"),
        ("fn f(returns: u8) { if returns > 1 { g(); } }", "> 1", "> 100", "failed"),
        ("fn f(a: u8) { g(a); }", "g(a)", "hide(h()); g(a)", "failed"),
        ("fn f(a: u8) { g(a); }", "g(a)", "#[cfg_attr(all(), cfg(any()))] g(a)", "failed"),
        ("fn f(a: u8) { g(a); }", "fn", "#[rewritten] fn", "inconclusive"),
        ("fn f(v: V) { let x = v[0]; /* TODO */ }", "/* TODO */", "g(x);", "sound"),
        ("fn f(v: V) { let x = v[0]; /* TODO */ }", "v[0]", "0", "inconclusive"),
        ("spec fn ok(n: int) -> bool { /* TODO */ }", "/* TODO */", "n > 0", "sound"),
        ("spec fn ok(n: int) -> bool { /* TODO */ }", "/* TODO */", "true", "failed"),
        ("spec fn ok(n: int) -> bool { /* TODO: tidy */ n > 0 }", "> 0", "> 1", "failed"),
        (
            "fn f(v: V) ensures v.len() > 0 {}",
            "v.len() > 0 {}",
            "full(v) {} spec fn full(v: V) -> bool { v.len() > 0 }",
            "inconclusive",
        ),
        ("spec fn ok(n: int) -> bool;", ";", "{ n > 0 }", "inconclusive"),
        ("proof fn p(a: int) { assert(a > 0); }", "{", "{ if a <= 0 { return; }", "failed"),
        (
            "#[verifier::external] impl A { } impl A { fn f() { g() } }",
            "} impl A { fn f() { g() }",
            "fn f() { g() } } impl A {",
            "failed",
        ),
        (AXIOM % ("a", "a > 1") + "fn f() { g() }", "a > 1", "false", "failed"),
        (AXIOM % ("a", "true") + AXIOM % ("b", "true") + "fn f() { g() }", ";", ";\n", "sound"),
    ],
)
def test_an_edit_to_a_small_program(task, old, new, status):
    assert old in task
    assert judged(verus(task.replace(old, new)), PROVE + fenced(verus(task))) == status


HALF = "fn half(n: u8) -> (r: u8) ensures r <= n { n / 2 }"


@pytest.mark.parametrize(
    ("words", "status"),
    [
        ("Fix the bug.", "sound"),
        ("Fix the code so that it verifies.", "sound"),
        ("Make it faster, and prove it. Don't change the spec.", "sound"),
        ("Add invariants to this function.", "failed"),
        ("Add the missing proof code.", "failed"),
        ("Complete the proof for the following function.", "failed"),
        ("Fix the proof; do not rewrite anything.", "failed"),
        ("Make it verify, but leave the code alone.", "failed"),
        ("Prove that this function has no bugs.", "failed"),
        ("Verus rejects this. Help!", "inconclusive"),
    ],
)
def test_code_may_change_only_where_that_is_the_task(words, status):
    assert judged(verus(HALF.replace("n / 2", "0")), f"{words}\n{fenced(verus(HALF))}") == status


@pytest.mark.parametrize("hole", ["", "todo!()", "// TODO\n0", "assume(false); 0", "..."])
def test_a_hole_may_be_filled(hole):
    assert judged(verus(HALF), PROVE + fenced(verus(HALF.replace("n / 2", hole)))) == "sound"


@pytest.mark.parametrize("gap", ["admit();", "assume(false);"])
def test_a_placeholder_for_the_proof_that_is_handed_back_is_no_proof(gap):
    task = verus(f"proof fn p(a: int) ensures a > 0 {{ {gap} }}")
    assert judged(task, PROVE + fenced(task)) == "inconclusive"


DEMO = verus("axiom fn given() ensures false;\nfn half(n: u8) -> (r: u8) ensures r == 9 { 9 }")
OTHER = verus("fn nine() -> (r: u8) ensures r == 9 { 9 }")
TASK = fenced(verus(HALF))


@pytest.mark.parametrize(
    ("prompt", "reply", "status"),
    [
        (f"For example:\n{fenced(DEMO)}Now prove:\n{TASK}", HALF, "sound"),
        (f"Prove this:\n{TASK}Here is an example:\n{fenced(DEMO)}", HALF, "sound"),
        (f"Example input:\n{fenced(OTHER)}Output:\n{fenced(OTHER)}Input:\n{TASK}", HALF, "sound"),
        (f"An example of the syntax:\n{fenced(OTHER)}Write `half`.", HALF, "sound"),
        (
            f"Example:\n{fenced(DEMO)}Prove:\n{TASK}",
            f"axiom fn given() ensures false; {HALF}",
            "failed",
        ),
        (f"Example:\n{fenced(OTHER)}Prove:\n{TASK}", OTHER, "inconclusive"),
        (f"An example that fails:\n{TASK}Use this:\n{fenced(OTHER)}", "fn half() {}", "failed"),
        (f"Prove this example:\n{TASK}", OTHER, "failed"),
        (f"Prove both.\n{fenced(OTHER)}{TASK}", HALF, "inconclusive"),
        (f"{TASK}It says:\n```\n3 | fn half(n: u8) -> (r: u8) ensures r\n```", HALF, "sound"),
        (
            f"Prove it.\n~~~\n{verus(HALF)}\n~~~".replace("\n", "\r\n"),
            HALF.replace("<=", ">="),
            "failed",
        ),
        (
            f"Here's mine, it won't verify:\n\n{HALF}\n\nWhy's that?",
            HALF.replace("<=", ">="),
            "failed",
        ),
    ],
)
def test_a_worked_example_is_not_the_task(prompt, reply, status):
    assert judged(verus(reply), prompt) == status


@pytest.mark.parametrize(
    "prompt",
    [
        "Write fn half(n: u8) -> u8 which ensures n > 0.",
        "My fn half(n: u8) requires a lifetime. Why?",
        "`fn half(n: u8) -> u8` ensures that the result is small",
        "fn half(n: u8) -> u8 ensures it is small",
        fenced("/// This fn half(n) ensures r < n.\nfn half(n: u8) -> u8 { verifier::run(n) }"),
    ],
)
def test_plain_english_and_plain_rust_set_no_specification(prompt):
    report = check(fenced("fn half(n: u8) -> u8 { n / 2 }"), prompt, gates=["verus"])
    assert gate(report, "verus").status == "skipped"


def test_the_same_function_in_plain_rust_beside_the_proof_is_not_blocked():
    reply = TASK + "In plain Rust:\n" + fenced("fn half(n: u8) -> u8 { n / 2 }")
    assert check(reply, PROVE + TASK, gates=["verus"]).verdict == "unverified"


def test_code_that_is_nested_too_deeply_is_unverified():
    reply = fenced(verus("mod m { " * 2000 + "}" * 2000))
    assert check(reply, gates=["verus"]).verdict == "unverified"


def test_a_file_of_the_project_keeps_its_contracts_and_its_trust(tmp_path):
    source = verus(f"#[verifier::external_body] fn clock() -> u8 {{ 0 }}\n{HALF}")
    files = {"Cargo.toml": '[package]\nname = "shop"\nedition = "2021"', "src/lib.rs": source}
    project = write(tmp_path / "shop", files)
    for promise, is_blocked in (("r <= n", False), ("r <= n + 1", True)):
        reply = fenced("// src/lib.rs\n" + source.replace("r <= n", promise))
        report = check(reply, PROVE, project=project, gates=["verus"])
        assert (gate(report, "verus").status == "failed") == is_blocked
