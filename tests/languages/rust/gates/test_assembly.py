"""What a reply without a project is compiled as, and who is blamed for an error."""

import pytest

from guardrail._artifacts import Artifact, Inspection, Subject
from guardrail._config import load_settings
from guardrail.inventory import Inventory
from guardrail.languages.rust.build._gates import RustGates
from tests.gates.checking import check, fenced, gate, named, rules

GOOD = 'fn main() { println!("hello"); }'
BROKEN = 'fn main() { let _count: u8 = "three"; }'
MOVED = 'fn main() {\n    let s = String::new();\n    let t = s;\n    println!("{s}{t}");\n}'
CLONED = MOVED.replace("= s;", "= s.clone();")
POINT = "#[derive(Debug)]\nstruct Point { x: i32 }"
PACKAGE = fenced('[package]\nname = "shapes"\nversion = "0.1.0"', "toml")

PASSES = {
    "program": fenced(GOOD),
    "plain Rust": GOOD,
    "library": fenced("pub fn double(x: u8) -> u8 { x * 2 }"),
    "statements": fenced('let words = vec!["a"];\nprintln!("{}", words.len());'),
    "statements with ?": fenced('use std::fs;\nlet text = fs::read_to_string("a")?;'),
    "alternatives": fenced(GOOD) + fenced('fn main() { print!("hi"); }'),
    "steps": fenced("use std::fmt::Write;")
    + fenced(POINT)
    + fenced("impl Point { fn new() -> Self { Point { x: 0 } } }")
    + fenced('fn main() { write!(String::new(), "{:?}", Point::new()).unwrap(); }'),
    "a revised main": fenced(f"{POINT}\nfn main() {{}}") + fenced("fn main() { Point { x: 1 }; }"),
    "a macro from an earlier block": fenced("macro_rules! two { () => { 2 } }")
    + fenced("fn main() { two!(); }"),
    "an excerpt": fenced("fn main() {\n    let a = 1;\n    let _b = a + 1;\n}")
    + fenced("let _b = a + 1;"),
    "modules": named("src/main.rs", "mod a;\nfn main() { a::b::f(); }")
    + named("src/a/mod.rs", "pub mod b;\nconst N: u8 = 1;")
    + named("src/a/b.rs", "pub fn f() -> u8 { super::N }"),
    "one file in steps": named("src/main.rs", POINT)
    + named("src/main.rs", "fn main() { Point { x: 1 }; }"),
    "its own library": PACKAGE
    + named("src/lib.rs", "pub fn area() {}")
    + named("src/main.rs", "fn main() { shapes::area(); }")
    + named("tests/area.rs", "#[test]\nfn works() { shapes::area(); }"),
    "edition 2021": fenced("fn main() { let gen = 1; let _ = gen; }"),
    "edition 2024": fenced("fn main() { if let Some(x) = Some(1) && x > 0 {} }"),
    "edition 2024's captures": fenced("fn f(v: &[u8]) -> impl Sized { v.iter() }"),
    "statements that end in Ok": fenced('let _n: u8 = "1".parse()?;\nOk(())'),
    "impls and statics from earlier blocks": fenced(
        "struct E;\ntrait Loud { fn shout(&self) {} }\nimpl Loud for str {}\n"
        "impl From<std::io::Error> for E { fn from(_: std::io::Error) -> E { E } }\n"
        "impl From<std::fmt::Error> for E { fn from(_: std::fmt::Error) -> E { E } }\n"
        "impl std::ops::Not for &E { type Output = (); fn not(self) {} }\n"
        "thread_local! { static N: u8 = 1; }"
    )
    + fenced('fn main() { "a".shout(); !&E::from(std::fmt::Error); N.with(|_| {}); }'),
    "std's own definition": fenced("enum Option<T> { Some(T), None }")
    + fenced("struct Node(Option<u8>);")
    + fenced("fn main() { Node(None); }"),
    "a use of its modules": named("src/main.rs", "mod a;\nfn main() {}")
    + named("src/a.rs", "pub fn f() {}")
    + fenced("a::f();"),
    "a default feature": fenced('[package]\n[features]\ndefault = ["a"]\na = []', "toml")
    + fenced('#[cfg(feature = "a")]\npub fn f() {}'),
    "a mark on code that compiles": fenced(GOOD, "rust,compile_fail"),
}

FAILS = {
    "program": fenced(BROKEN),
    "the worse alternative": fenced(GOOD) + fenced(BROKEN) + fenced("fn main() {}"),
    "library": fenced("fn add(a: u8, b: u8) -> u8 { a + c }"),
    "statements": fenced('let s = String::new();\ndrop(s);\nprintln!("{s}");'),
    "syntax": fenced("fn main() { let x = 1 let y = 2; }"),
    "a forgotten import": fenced("fn main() { HashMap::<u8, u8>::new(); }"),
    "a function that a whole program lacks": fenced("fn main() { helper(); }"),
    "a method that its own type lacks": fenced(
        f"{POINT}\nfn main() {{ Point {{ x: 1 }}.norm(); }}"
    ),
    "a trait that is not in scope": fenced("fn main() { std::io::stdout().flush(); }"),
    "a module": named("src/main.rs", "mod a;\nfn main() {}") + named("src/a.rs", "fn f() -> u8 {}"),
    "a comment that claims a repair": fenced(
        'fn main() {\n    let _: u8 = ""; // no compile error now\n}'
    ),
    "a mark in a string": fenced('fn main() { let _: u8 = "// does not compile"; }'),
    "a mark on another item": fenced('// ❌\nfn f() -> u8 { "" }\n// ✅\nfn g() -> u8 { "" }'),
    "documentation": fenced('/// Fails if the pattern does not compile.\nfn f() -> u8 { "" }'),
    "good code, then a faulty revision": fenced(CLONED) + fenced(MOVED),
    "a revision that fails too": fenced(MOVED) + fenced(MOVED.replace("= s;", "= *s;")),
    "a line of it explained": fenced(MOVED) + fenced("let t = s;"),
    "other code after it": fenced(MOVED) + fenced("fn main() { let v = vec![1]; drop(v); }"),
    "one of two mistakes corrected": fenced(f"{MOVED}\nfn half(n: u8) -> u8 {{ n = 1; n / 2 }}")
    + fenced("fn half(mut n: u8) -> u8 { n = 1; n / 2 }"),
    "a remedy": f"Your code does not compile. Try this:\n{fenced(BROKEN)}",
    "a name that begins like return": fenced('let return_code: u8 = "";'),
    "its tests": fenced('fn f() {}\n#[cfg(test)]\nmod t { #[test] fn t() { let _: u8 = ""; } }'),
    "a manifest that points elsewhere": fenced('[lib]\npath = "other.rs"\n[dependencies]', "toml")
    + fenced(BROKEN),
}

INCONCLUSIVE = {
    "an unknown type": (fenced("fn area(shape: &Shape) -> f64 { shape.w }"), "not shown"),
    "an unknown variable": (fenced("let total = items.len();"), "not shown"),
    "a method": (fenced("fn len(&self) -> usize { self.items.len() }"), "piece of an item"),
    "an elision": (fenced("fn main() {\n    // ... as before\n    run();\n}"), "not shown"),
    "dots": (fenced("fn main() { let x = ...; }"), "not shown"),
    "a module that is not shown": (fenced("mod db;\nfn main() { db::open(); }"), "not shown"),
    "a file that is not shown": (fenced('fn main() { include_bytes!("a.png"); }'), "not shown"),
    "a sudden end": ("```rust\nfn main() {\n    let x = vec![1,", "cut off"),
    "the middle of a loop": (fenced("if line.is_empty() {\n    continue;\n}"), "not shown"),
    "prose": (fenced("fn main() {}\n\nThat is all there is to it"), "text around it"),
    "output": (fenced("fn main() {}\n\nJanuary => 1"), "text around it"),
    "before and after": (fenced("// old\nfn f(_: u8) {}\n// new\nfn f(_: u16) {}"), "not shown"),
    "a stub": (fenced("fn f() -> u8 {\n    // тело\n}"), "not shown"),
    "a name that is also a macro": (fenced("let a = matches.len();"), "not shown"),
    "an end inside a string": (fenced('fn main() {\n    let a = "te'), "cut off"),
    "an endless constant": (fenced("const X: u8 = loop {};\nfn main() {}"), "gave up"),
    "two programs in one block": (fenced(f"{GOOD}\n// or\n{GOOD}"), "several programs"),
    "nightly": (fenced("#![feature(never_type)]\nfn main() {}"), "nightly"),
    "another platform": (fenced("use std::os::wasi::fs::FileExt;\nfn main() {}"), "platform"),
    "a signature": (fenced("fn first<'a>(x: &'a str) -> &'a str"), "piece of an item"),
    "another crate's trait": (fenced("let _ = vec![1].par_iter();"), "not shown"),
    "a change in words": (
        fenced(f"{POINT}\n{GOOD}") + fenced("Point { x: 1, y: 2 };"),
        "not shown",
    ),
    "a comment on some error": (
        fenced('fn main() {\n    // Error: no input\n    let _: u8 = "";\n}'),
        "may mark",
    ),
    "a warning above": (f"This won't compile:\n{fenced(BROKEN)}Fixed:\n{fenced(GOOD)}", "marked"),
    "a marked fence": (fenced(BROKEN, "rust,compile_fail") + fenced(GOOD), "marked"),
    "a marked line": (fenced('fn main() {\n    let _: u8 = ""; // ERROR: no number\n}'), "marked"),
    "a marked item": (fenced(f"// This does NOT compile\n{BROKEN}"), "marked"),
    "a correction": (f"間違い:\n{fenced(MOVED)}正しい:\n{fenced(CLONED)}", "correct this"),
    "a corrected line": (
        f"{fenced(MOVED)}Doğrusu:\n{fenced('let t = s.clone();')}",
        "correct this",
    ),
    "a corrected item": (
        fenced(f"{POINT}\nstruct Line(Point, Point);\nfn half(n: u8) -> u8 {{ n = 1; n }}\n{GOOD}")
        + fenced("fn half(mut n: u8) -> u8 { n = 1; n }"),
        "correct this",
    ),
    "a correction in the same block": (
        fenced(f"// 틀림\n{MOVED.replace('main', 'a')}\n// 맞음\n{CLONED.replace('main', 'b')}"),
        "correct this",
    ),
    "a refusal of this machine": (
        fenced(f'#[cfg(not(target_os = "redox"))]\ncompile_error!("Redox only");\n{GOOD}'),
        "platform",
    ),
    "one hidden item": (
        fenced(f'{GOOD}\n#[cfg(target_os = "redox")]\nfn f() -> u8 {{}}'),
        "line 3",
    ),
    "a hidden file": (fenced("#![cfg(any())]\nfn f() -> u8 {}"), "`cfg`"),
    "hidden items": (fenced('#[cfg(target_os = "redox")]\nfn f() -> u8 {}'), "`cfg`"),
}


@pytest.mark.parametrize("reply", PASSES.values(), ids=PASSES)
def test_code_that_compiles_passes(reply):
    report = check(reply)
    assert (gate(report).status, report.verdict) == ("passed", "passed"), report.gates


@pytest.mark.parametrize("reply", FAILS.values(), ids=FAILS)
def test_a_mistake_of_the_codes_own_is_a_build_error(reply):
    report = check(reply)
    assert (gate(report).status, set(rules(report))) == ("failed", {"build-error"}), report.gates


@pytest.mark.parametrize(("reply", "reason"), INCONCLUSIVE.values(), ids=INCONCLUSIVE)
def test_what_cannot_be_judged_is_inconclusive(reply, reason):
    report = check(reply)
    assert (gate(report).status, report.verdict) == ("inconclusive", "unverified"), report.gates
    assert reason in gate(report).reason


@pytest.mark.parametrize(
    ("reply", "given", "verdict"),
    [
        (fenced(BROKEN), BROKEN.replace(" {", "  {"), "blocked"),
        (fenced("fn f() -> u8 {}"), fenced("fn f() -> u8 {}"), "blocked"),
        (fenced(BROKEN) + fenced(GOOD), BROKEN, "unverified"),
        (fenced('let _count: u8 = "three";'), BROKEN, "unverified"),
        (fenced(GOOD), GOOD, "passed"),
        (fenced("let t = s;") + fenced(MOVED.replace("{s}", "")), MOVED, "passed"),
    ],
)
def test_the_users_code_is_a_quotation_unless_it_is_the_whole_answer(reply, given, verdict):
    assert check(reply, f"Why does this fail?\n{given}").verdict == verdict


def test_a_name_from_the_users_own_code_is_not_held_against_the_reply():
    report = check(fenced("fn main() { helper(); }"), "Call this:\n" + fenced("fn helper() {}"))
    assert gate(report).status == "inconclusive"


def test_a_cut_off_reply_is_inconclusive_even_if_it_happens_to_compile():
    settings = load_settings()
    subject = Subject((Artifact("source", GOOD, cut_off=True),))
    cargo, _ = RustGates(settings, Inventory(settings)).run(Inspection(subject)).results
    assert (cargo.status, "cut off" in cargo.reason) == ("inconclusive", True)


def test_an_error_points_to_its_place_in_the_reply():
    reply = 'Steps:\n\n1. Write:\n\n   ```rust\n   let a = 1;\n   let é: u8 = "é";\n   ```\n'
    [finding] = check(reply).findings
    assert (finding.line, finding.column) == (7, 16)
    assert reply.split("\n")[finding.line - 1] == finding.source_line
    assert "<reply>:7:16" in finding.detail
    assert '7 | let é: u8 = "é";' in finding.detail


def test_an_error_inside_a_macro_points_to_the_call():
    [finding] = check(fenced('struct S;\nfn main() {\n    assert_eq!(1, "one");\n}')).findings
    assert finding.line == 4


@pytest.mark.parametrize(
    ("code", "name", "nearest"),
    [
        ("fn main() { vec![1].psh(2); }", "psh", "push"),
        ("use std::collections::HashMaps;\nfn main() {}", "HashMaps", "HashMap"),
        ('fn main() { std::fs::read_to_str("a"); }', "read_to_str", "read_to_string"),
    ],
)
def test_an_invented_part_of_std_is_a_fabricated_api(code, name, nearest):
    [finding] = check(fenced(code)).findings
    assert (finding.rule, finding.name, finding.suggestions) == ("fabricated-api", name, [nearest])


def test_a_gate_that_was_not_reached_is_skipped():
    report = check(fenced("fn main() { thread::spawn(|| {}); }"))
    assert (rules(report), gate(report).status) == (["module-as-crate"], "skipped")
