"""Large, deep and senseless input gives an answer or a clear refusal."""

# ruff: noqa: SIM905
import pytest
from hypothesis import given
from hypothesis import strategies as st

from guardrail import Guard, _limits
from guardrail.edge import subjects_at
from guardrail.languages.rust.names import _parallel
from tests.languages.rust.judging import (
    fenced,
    manifest,
    of_paths,
    of_reply,
    rules,
    write,
)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (fenced("fn f() { " + "(" * 1001 + ")" * 1001 + " }"), "nested brackets"),
        (fenced("use a" + "::b" * 1001 + "::*;"), "segments in a path"),
        (fenced("".join(f"use name_{n}::A;" for n in range(2001))), "distinct names"),
        ("[dependencies]\n" + "".join(f'n{n} = "1"\n' for n in range(2001)), "distinct names"),
    ],
    ids=["nesting", "path", "names in code", "names in a manifest"],
)
def test_past_a_limit_the_verdict_says_why_and_keeps_what_was_found(text, cause, tmp_path):
    real = tmp_path / "crates.txt"
    real.write_text("".join(f"name_{n}\nn{n}\n" for n in range(2001)))
    guard = Guard(inventory=real, audit=False)
    report = guard.check(text)
    assert (report.verdict, {gate.status for gate in report.gates}) == ("unverified", {"skipped"})
    assert f"too many {cause}" in report.unchecked[0]
    report = guard.check(fenced("use zork::A;") + text)
    assert (report.verdict, report.findings[0].name) == ("blocked", "zork")
    assert f"too many {cause}" in report.unchecked[0]


def test_the_names_around_brackets_that_are_too_deep_count():
    code = "use zork::A;\nfn f() { " + "(" * 1500 + ")" * 1500 + " }\nuse blorb::A;"
    assert rules(of_reply(fenced(code))).keys() == {"zork", "blorb"}


def test_too_many_files_are_not_read(tmp_path, monkeypatch):
    monkeypatch.setattr(_limits, "FILES", 2)
    read, subject = subjects_at(
        [write(tmp_path, dict.fromkeys(["a.rs", "b.rs", "c.rs"], ""))], None
    )
    assert [(a.kind, a.text[:14]) for a in subject.artifacts] == [("unreadable", "too many files")]
    assert len(read.artifacts) == 2


@pytest.mark.parametrize(
    "code",
    [
        "mod m { " * 990 + "use zork::A;" + "}" * 990,
        "mod m { use super::*; " * 300 + "extern crate zork;" + "}" * 300,
        'const S: &str = "' + "(" * 5000 + '"; use zork::A;',
        "fn f() { zork::g()" + ".a()" * 40_000 + "; }",
        "use zork::a0;" + "".join(f"use a{n}::a{n + 1}; use a{n}::*;" for n in range(300)),
    ],
    ids=["modules", "globs", "brackets in a string", "method chain", "imports"],
)
def test_depth_within_the_limits_loses_no_name(code):
    assert "zork" in rules(of_reply(fenced(code)))


@pytest.mark.parametrize(
    "code",
    [
        "mod near {}" + "mod m { use super::*; " * 900 + "fn f() { USES }" + "}" * 900,
        "".join(f"macro_rules! m{n} {{ () => {{ m{n + 1}!(); }} }}" for n in range(900))
        + "macro_rules! m900 { () => { use inner::*; } }"
        + "mod inner { pub mod near {} } m0!(); fn f() { USES }",
        "".join(f"mod m{n} {{ pub use crate::m{n + 1}::*; }}" for n in range(900))
        + "mod m900 { pub use crate::m0::*; pub mod near {} }"
        + "mod last { use crate::m1::*; fn f() { USES } }",
    ],
    ids=["modules", "a chain of macros", "a ring of globs"],
)
def test_a_name_is_followed_to_the_far_end(code):
    assert rules(of_reply(fenced(code.replace("USES", "near::f(); zork::g()")))).keys() == {"zork"}


@pytest.mark.parametrize("helper", [_parallel._HELPER, "raise SystemExit(1)"])
def test_a_large_project_is_shared_out_and_survives_a_failing_helper(tmp_path, monkeypatch, helper):
    monkeypatch.setattr(_parallel, "_START_UP", 1)
    monkeypatch.setattr(_parallel, "_cores", lambda: 2)
    monkeypatch.setattr(_parallel, "_HELPER", helper)
    files = {f"src/m{n}.rs": f"mod a {{ use super::*; use zork{n}::A; }}" for n in range(6)}
    write(tmp_path, {"Cargo.toml": manifest(), **files})
    assert sorted(rules(of_paths(tmp_path))) == [f"zork{n}" for n in range(6)]


PIECES = [
    *"use mod fn impl pub as self super crate struct m! include! zork std Up r# $a # serde".split(),
    *"{ } ( ) [ ] < > ; , * = ! \" ' /* */ // :: :: é \\ \ud800 \0 with= \n".split(" "),
    *("extern crate", "macro_rules! m", "cargo add", "\n// src/a.rs\n"),
    *("\n```\n", "\n```toml\n[dependencies]\n", "\n```rust\n"),
]  # fmt: skip


@given(st.lists(st.lists(st.sampled_from(PIECES), max_size=30), min_size=10, max_size=10))
def test_any_run_of_tokens_is_read_and_findings_point_at_their_names(runs):
    for pieces in runs:
        text = "```rust\n" + " ".join(pieces)
        for finding in of_reply(text).findings:
            assert 1 <= finding.line <= text.count("\n") + 1
            assert finding.column >= 1
